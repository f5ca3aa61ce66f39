//! The part of the fold that binds sessions and branches to tracks.

use super::events::{ProjectEvent, TrackJoined};
use super::rows::{Binding, Track, Tracks, branch_key, pulled_branch_key, session_key};
use super::tracks;
use crate::domain::{Actor, Event, State};

/// `data` is `None` for an event of another domain, such as an edit's claim.
pub fn apply(state: &mut State, event: &Event, data: Option<&ProjectEvent>) {
    use ProjectEvent as E;
    let by = &event.by;
    let is_beginning = matches!(
        data,
        Some(E::ObjectiveSet(_) | E::ScopeRecorded(_) | E::GoalsSet(_) | E::GoalStarted(_))
    );
    if by.pulled_from.is_some() {
        if let Some(branch) = by.branch.as_ref().filter(|_| is_beginning) {
            let name = state.get::<Track>(event.track).name().to_owned();
            *state.edit(pulled_branch_key(branch)) = Binding { name, only_on: None };
        }
        return;
    }
    match data {
        Some(E::TrackStarted(_)) => return,
        Some(E::TrackJoined(TrackJoined { name })) => {
            for key in by.id().map(|id| session_key(&id)).into_iter().chain([branch_key(by)]) {
                *state.edit(key) = Binding { name: name.clone(), only_on: None };
            }
            return;
        }
        _ if is_beginning => settle(state, event),
        Some(E::CheckpointSaved(it)) if it.given.next_action.is_some() => settle(state, event),
        _ => {}
    }
    follow_branch(state, by);
}

/// Keeps a session on the track where it has begun to work.
fn settle(state: &mut State, event: &Event) {
    let Some(key) = event.by.id().map(|id| session_key(&id)) else { return };
    let name = state.get::<Track>(event.track).name().to_owned();
    let binding = Binding { name, only_on: Some(branch_key(&event.by)) };
    if state.find::<Binding>(&key).is_none_or(|known| known.only_on.is_some() && *known != binding)
    {
        *state.edit(key) = binding;
    }
}

/// Agents often join a track and only then make its branch. The new branch is bound too, and the
/// old one goes back to any open track that was begun on it.
fn follow_branch(state: &mut State, by: &Actor) -> Option<()> {
    by.branch.as_deref().filter(|branch| !["main", "master"].contains(branch))?;
    let joined = state.find::<Binding>(session_key(&by.id()?)).filter(|it| it.only_on.is_none())?;
    state.find::<Binding>(branch_key(by)).is_none().then_some(())?;
    let own = tracks::named(state, &joined.name)?;
    let first = state.get::<Track>(own).begun_by.clone().filter(|it| it.checkout == by.checkout)?;
    let open = state.get::<Tracks>("");
    let others: Vec<_> =
        open.open.iter().filter(|id| **id != own).map(|id| state.get::<Track>(id)).collect();
    let begun_on = |key: String| {
        others.iter().find(|it| it.begun_by.as_ref().is_some_and(|by| branch_key(by) == key))
    };
    if begun_on(branch_key(by)).is_none() {
        *state.edit(branch_key(by)) = Binding::clone(&joined);
        let earlier = begun_on(branch_key(&first))?;
        state.edit::<Binding>(branch_key(&first)).name = earlier.name().to_owned();
    }
    Some(())
}
