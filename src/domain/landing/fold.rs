//! Events into stretches of work, completions and landings. It runs before the fold of goals.

use super::events::LandingEvent;
use super::rows::{Done, LandedFailures, Mark, Outstanding, Stretch, Stretches, Underway};
use crate::domain::project::ProjectEvent;
use crate::domain::project::events::{GoalCompleted, GoalStarted};
use crate::domain::project::rows::{Plan, Track, goal_key};
use crate::domain::project::versions::GoalVersions;
use crate::domain::version::Written;
use crate::domain::{Actor, Event, GoalId, State, TrackId};
use crate::log::Result;

/// A goal that has changed hands more often than this is known by its latest stretches.
const STRETCHES_KEPT: usize = 50;

pub fn apply(
    state: &mut State,
    event: &Event,
    written: &Written,
    project: Option<&ProjectEvent>,
) -> Result<()> {
    use ProjectEvent as E;
    let key = |goal: &str| goal_key(event.track, goal);
    match project {
        Some(E::GoalStarted(started)) => start(state, event, started),
        Some(E::GoalCompleted(completed)) => complete(state, event, completed),
        Some(E::GoalReopened(it)) => Done::forget(state, event.track, &it.goal),
        Some(E::GoalsDropped(it)) => {
            it.goals.iter().for_each(|it| state.remove::<Stretches>(key(it)))
        }
        Some(E::WorkReset(_)) => {
            state.remove_all::<Stretches>(key(""));
            state.remove_all::<Done>(key(""));
            state.remove_all::<Outstanding>(key(""));
        }
        Some(_) => {}
        None => {
            let Some(LandingEvent::GoalLanded(it)) = LandingEvent::parse(event)? else {
                return Ok(());
            };
            // Another clone may speak of a completion that does not stand.
            let ending = GoalVersions::of(state, event.track, &it.goal).last_ending();
            let is_of_it = written
                .origin
                .as_ref()
                .is_none_or(|origin| origin.known_of(&it.goal).ending == ending);
            if is_of_it && state.find::<Done>(key(&it.goal)).is_some() {
                let done = state.edit::<Done>(key(&it.goal));
                (done.landed, done.landed_at) = (Some(it.commits), it.commit);
                state.remove::<Outstanding>(key(&it.goal));
            }
            let failures = &mut state.edit::<LandedFailures>("").0;
            failures.retain(|task, _| it.receipts.iter().all(|passed| passed.task != *task));
            failures.extend(it.accepted_failures.into_iter().map(|it| (it.task, it.job)));
        }
    }
    Ok(())
}

fn is_open(state: &State, event: &Event, goal: &str) -> bool {
    state.get::<Plan>(event.track).is_unfinished(goal)
}

/// The goal's last stretch in the event's checkout.
fn last_here<'s>(
    state: &'s mut State,
    event: &Event,
    track: TrackId,
    goal: &str,
) -> Option<&'s mut Stretch> {
    state.find::<Stretches>(goal_key(track, goal))?;
    state.edit::<Stretches>(goal_key(track, goal)).0.iter_mut().rfind(|it| it.is_at(&event.by))
}

fn start(state: &mut State, event: &Event, started: &GoalStarted) {
    let (by, goal) = (&event.by, &started.goal);
    let mark = Mark { head: started.commit.clone(), snapshot: started.snapshot.clone() };
    let is_held_here = |state: &State, track: TrackId, goal: &GoalId| {
        state.get::<Track>(track).holds.get(goal).is_some_and(|it| it.by.checkout == by.checkout)
    };
    if mark.content().is_none() || !is_open(state, event, goal) {
        return;
    }
    let checkout = by.checkout.as_deref().unwrap_or_default();
    let mut others = state.get::<Underway>(checkout).goals.clone();
    others.retain(|(track, other)| {
        let is_held = is_held_here(state, *track, other);
        let is_own = (*track, other) == (event.track, goal);
        match last_here(state, event, *track, other).filter(|it| it.to.is_none() && !is_own) {
            Some(stretch) if is_held => stretch.is_shared = true,
            Some(stretch) => stretch.to = Some(mark.clone()),
            None => {}
        }
        is_held && !is_own
    });
    let is_shared = !others.is_empty();
    others.push((event.track, goal.clone()));
    state.edit::<Underway>(checkout).goals = others;

    // With nothing in between, the last stretch goes on.
    let last = last_here(state, event, event.track, goal);
    if let Some(stretch) =
        last.filter(|it| !it.is_completed && it.to.as_ref().is_none_or(|to| *to == mark))
    {
        stretch.workers.retain(|it| !it.is(by));
        stretch.workers.push(by.clone());
        (stretch.to, stretch.is_shared) = (None, stretch.is_shared || is_shared);
        return;
    }
    let all = &mut state.edit::<Stretches>(goal_key(event.track, goal)).0;
    let (seq, since) = (event.seq, event.when());
    all.push(Stretch {
        workers: vec![by.clone()],
        seq,
        since,
        from: mark,
        is_shared,
        ..Stretch::default()
    });
    all.drain(..all.len().saturating_sub(STRETCHES_KEPT));
}

fn complete(state: &mut State, event: &Event, completed: &GoalCompleted) {
    let (Event { track, seq, by, .. }, goal) = (event, &completed.goal);
    let key = goal_key(*track, goal);
    let Some(work) = completed.work.clone().filter(|_| is_open(state, event, goal)) else { return };
    let mark = Mark { head: completed.commit.clone(), snapshot: work.snapshot.clone() };
    if let Some(stretch) = last_here(state, event, *track, goal) {
        stretch.to.get_or_insert(mark.clone());
        stretch.is_completed = true;
    }
    state.edit::<Underway>(by.checkout.as_deref().unwrap_or_default()).last = Some((*seq, mark));
    if !work.changes.is_empty() {
        state.edit::<Outstanding>(&key);
    }
    let (track, seq, at) = (*track, *seq, event.when());
    let worker = work.done_by.clone().unwrap_or(by.clone());
    let by = Actor { pulled_from: by.pulled_from.clone().or(worker.pulled_from.clone()), ..worker };
    *state.edit(key) =
        Done { track, goal: goal.clone(), seq, at, by, work, landed: None, landed_at: None };
}
