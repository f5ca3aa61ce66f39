//! Which track a caller is on, and what it may replace there.

use std::rc::Rc;

use super::TrackView;
use super::rows::*;
use crate::base::text;
use crate::domain::fleet::presence::Liveness;
use crate::domain::{Actor, GoalId, Result, State, TrackId, refuse};

pub fn last(state: &State) -> TrackId {
    state.get::<Tracks>("").last.max(FIRST_TRACK)
}

pub fn named(state: &State, name: &str) -> Option<TrackId> {
    let newest = state.find::<Named>(name).map(|named| named.0);
    newest.or((name == DEFAULT_TRACK).then_some(FIRST_TRACK))
}

/// Its name, or its number once a newer track has taken the name.
pub fn label(state: &State, id: TrackId) -> String {
    let name = state.get::<Track>(id).name().to_owned();
    if named(state, &name) == Some(id) { name } else { format!("#{id}") }
}

/// The track that a person chose, by name or else by number.
pub fn chosen(state: &State, choice: &str) -> Result<TrackId> {
    let numbered =
        || choice.trim_start_matches('#').parse().ok().filter(|n| (1..=last(state)).contains(n));
    match named(state, choice).or_else(numbered) {
        Some(track) => Ok(track),
        None => refuse!(
            UnknownTrack,
            "there is no track {}.{} `scope tracks` lists them",
            text::name(choice),
            text::suggestion(
                choice,
                state.scan::<Named>("").iter().map(|it| it.0.as_str()).chain([DEFAULT_TRACK])
            )
        ),
    }
}

/// The session's track, else its branch's here or in another clone, else the default. `renamed` has the earlier names of
/// the branch, newest first.
pub fn bound(state: &State, by: &Actor, renamed: &[String]) -> TrackId {
    let earlier = renamed.iter().map(|name| Actor { branch: Some(name.clone()), ..by.clone() });
    let branches: Vec<_> =
        [by.clone()].into_iter().chain(earlier).map(|it| branch_key(&it)).collect();
    let sessions =
        by.id().into_iter().chain(by.session.as_deref().map(Into::into)).map(|id| session_key(&id));
    let applies = |it: &Rc<Binding>| it.only_on.as_ref().is_none_or(|on| branches.contains(on));
    let binding = sessions.chain(branches.clone()).find_map(|key| state.find(key).filter(applies));
    let pulled = || {
        let binding = state.find(pulled_branch_key(by.branch.as_ref()?))?;
        let begun_by = state.get::<Track>(FIRST_TRACK).begun_by.clone();
        begun_by.is_none_or(|it| branch_key(&it) != branch_key(by)).then_some(binding)
    };
    let binding = binding.or_else(pulled);
    let name = binding.as_ref().map_or(DEFAULT_TRACK, |binding| &binding.name);
    named(state, name).unwrap_or(FIRST_TRACK)
}

/// Whether asking to join would change nothing.
pub fn has_joined(view: &TrackView) -> bool {
    let by = view.caller.by;
    let wanted = Binding { name: view.track.name().to_owned(), only_on: None };
    let mut keys = by.id().map(|id| session_key(&id)).into_iter().chain([branch_key(by)]);
    let begun_here = view.track.begun_by.as_ref().is_none_or(|first| first.checkout == by.checkout);
    keys.all(|key| *view.state.get::<Binding>(key) == wanted)
        && (is_member(view) || (begun_here && foreign_goal(view, view.plan().0.keys()).is_none()))
}

fn is_member(view: &TrackView) -> bool {
    view.caller.by.checkout.as_ref().is_some_and(|id| view.track.joined.contains(id))
}

fn foreign_goal<'a>(
    view: &TrackView,
    goals: impl IntoIterator<Item = &'a GoalId>,
) -> Option<&'a GoalId> {
    let plan = view.plan();
    let mut unfinished = goals.into_iter().filter(|id| plan.status(id) != Some(Status::Completed));
    unfinished.find(|id| view.goal(id).checkout != view.caller.by.checkout)
}

/// Refuses `act`, which would replace the whole of the track's work, if that is someone else's.
pub fn guard_track(view: &TrackView, act: &str) -> Result<()> {
    let Some(first) = view.track.begun_by.as_ref().filter(|_| view.track.completion.is_none())
    else {
        return Ok(());
    };
    let working =
        |goal: &&GoalId| view.rival(goal).is_some_and(|(_, it)| it.liveness == Liveness::Working);
    guard_holds(view, act, view.track.holds.keys().filter(working))?;
    if first.checkout != view.caller.by.checkout && !is_member(view) {
        let branch = first.branch.as_deref().map(|it| format!(", on branch {}", text::name(it)));
        return refusal(
            view,
            act,
            format!("it was begun in another checkout{}", branch.unwrap_or_default()),
        );
    }
    guard_checkouts(view, act, view.plan().0.keys())
}

/// Refuses `act`, which would drop or replace `goals`, if one of them is someone else's.
pub fn guard_goals(view: &TrackView, act: &str, goals: &[GoalId]) -> Result<()> {
    // The plan is a person's to change, and whoever is affected is told.
    if view.caller.by.person.is_some() {
        return Ok(());
    }
    guard_holds(view, act, goals)?;
    guard_checkouts(view, act, goals)
}

fn guard_holds<'a>(
    view: &TrackView,
    act: &str,
    goals: impl IntoIterator<Item = &'a GoalId>,
) -> Result<()> {
    match goals.into_iter().find_map(|goal| Some((goal, view.rival(goal)?))) {
        Some((goal, (hold, seen))) => {
            let (goal, seen) = (text::name(goal), seen.last_seen.ago(view.state.now()));
            refusal(
                view,
                act,
                format!("goal {goal} is held by {}, last seen {seen}", hold.by.name()),
            )
        }
        None => Ok(()),
    }
}

fn guard_checkouts<'a>(
    view: &TrackView,
    act: &str,
    goals: impl IntoIterator<Item = &'a GoalId>,
) -> Result<()> {
    match foreign_goal(view, goals).filter(|_| !is_member(view)) {
        Some(goal) => {
            refusal(view, act, format!("goal {} was begun in another checkout", text::name(goal)))
        }
        None => Ok(()),
    }
}

fn refusal(view: &TrackView, act: &str, why: String) -> Result<()> {
    let name = text::name(view.track.name());
    let objective = view
        .track
        .objective
        .as_deref()
        .map(|it| format!("Its objective:\n{}", text::block(it, 300)));
    if view.caller.by.person.is_some() {
        refuse!(
            WouldReplaceWork,
            "{act} would replace unfinished work on track {name}: {why}",
            hint = "`scope amend TEXT` extends that work, and `scope start --track NAME` begins \
                separate work"
        );
    }
    refuse!(
        WouldReplaceWork,
        "{act} would replace unfinished work on track {name}: {why}.\n{}\
         Ways on:\n\
         - For separate work, start a track: init_project with your objective \
             and a new `track` name.\n\
         - To extend this work, add an addendum with add_scope_addendum, \
             and goals with set_goals and merge: true.\n\
         - To share this work, join it: init_project with track: {name} and no objective.",
        objective.unwrap_or_default()
    )
}

/// The option that chooses the track, with a space before it.
pub fn option(state: &State, id: TrackId) -> String {
    format!(" --track={}", text::for_shell(&label(state, id)))
}
