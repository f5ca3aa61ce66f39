//! The facts about a track that several replies share.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::time::Time;
use crate::domain::project::events::Progress;
use crate::domain::project::rows::{Goal, Stamp, Tracks};
use crate::domain::project::{Focus, TrackView, tracks};
use crate::domain::{CloneId, GoalId, TaskId};
use crate::ops::fleet::recent_edits;

/// The start of a list, and how long all of it is.
#[derive(Serialize)]
pub struct Excerpt<T> {
    pub items: Vec<T>,
    pub total: usize,
}

impl<T> Excerpt<T> {
    pub fn of(items: impl Iterator<Item = T>, most: usize, total: usize) -> Excerpt<T> {
        Excerpt { items: items.take(most).collect(), total }
    }
}

pub fn blockers(view: &TrackView, most: usize) -> Excerpt<String> {
    Excerpt::of(view.blocker_lines(), most, view.track.open_blockers.len())
}

/// The names of the other open tracks, oldest first.
pub fn other_tracks(view: &TrackView) -> Vec<String> {
    let all = view.state.get::<Tracks>("");
    all.open.iter().filter(|id| **id != view.id).map(|id| tracks::label(view.state, *id)).collect()
}

/// What a goal is, whatever its state.
#[derive(Serialize)]
pub struct GoalCard {
    pub id: GoalId,
    pub title: String,
    pub description: Option<String>,
    pub checks: Vec<TaskId>,
    /// Those that were taken away after it started.
    #[serde(skip)]
    pub dropped_checks: Vec<TaskId>,
    #[serde(skip)]
    pub pulled_from: Option<CloneId>,
}

impl GoalCard {
    pub fn of(view: &TrackView, id: &str) -> GoalCard {
        let goal = view.goal(id);
        let Goal { title, description, checks, pulled_from, .. } = Goal::clone(&goal);
        let dropped_checks = goal.dropped_checks().cloned().collect();
        GoalCard { id: id.into(), title, description, checks, dropped_checks, pulled_from }
    }
}

/// Where the work on a goal, or on the project, was left.
#[derive(Serialize)]
pub struct WhereLeft {
    pub next_action: String,
    /// `None` if the action is derived from the goals.
    pub written: Option<Stamp>,
    pub edited_since: Vec<String>,
    /// The goal's and then the project's, newest first.
    pub dead_ends: Vec<String>,
    pub notes: Progress,
    /// The other clones that have given some of the dead ends and notes.
    pub pulled_from: BTreeSet<CloneId>,
    pub last_checkpoint: Option<Time>,
    pub now: Time,
}

impl WhereLeft {
    pub fn of(view: &TrackView, goal: Option<&str>) -> WhereLeft {
        let ((next_action, written), position) = (view.next_action(goal), view.position(goal));
        let dead_ends = |owner| view.position(owner).dead_ends.clone().into_iter().rev();
        WhereLeft {
            next_action,
            written,
            edited_since: recent_edits::edited_since_written(view, goal),
            dead_ends: goal.map(Some).into_iter().chain([None]).flat_map(dead_ends).collect(),
            notes: position.given.clone(),
            pulled_from: &position.pulled_from | &view.position(None).pulled_from,
            last_checkpoint: position.saved.as_ref().map(|it| it.at).or(view.track.last_checkpoint),
            now: view.state.now(),
        }
    }
}

/// Where the caller stands.
#[derive(Serialize)]
pub enum NextStep {
    Continue(GoalCard),
    /// What `next_goal` would give.
    Take(GoalCard),
    /// No goal is to be had, and this is the next action.
    Other(String),
}

impl NextStep {
    pub fn of(view: &TrackView) -> NextStep {
        let focus = view.focus();
        match (focus.goal().map(|goal| GoalCard::of(view, goal)), &focus) {
            (Some(goal), Focus::Own(_)) => NextStep::Continue(goal),
            (Some(goal), _) => NextStep::Take(goal),
            (None, _) => NextStep::Other(view.derived_action(None)),
        }
    }
}
