//! The folded state of landing.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::base::time::Time;
use crate::domain::project::events::Work;
use crate::domain::project::rows::goal_key;
use crate::domain::{Actor, GoalId, JobId, State, TaskId, TrackId};
use crate::log::Seq;

/// A checkout at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub head: Option<String>,
    /// A commit on top of it with what was not committed, if there was any.
    pub snapshot: Option<String>,
}

/// A stretch of work on one goal in one checkout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stretch {
    /// Who worked on it, the latest last.
    pub workers: Vec<Actor>,
    pub seq: Seq,
    pub since: Time,
    pub from: Mark,
    /// `None` until the goal is completed, or the checkout turns to another.
    pub to: Option<Mark>,
    /// Whether another goal was being worked on there meanwhile.
    pub is_shared: bool,
    /// Whether a completion ended it. What follows may have to land apart from it.
    pub is_completed: bool,
}

/// By [`goal_key`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stretches(pub Vec<Stretch>);

/// By checkout.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Underway {
    /// The goals that have an open stretch there.
    pub goals: Vec<(TrackId, GoalId)>,
    /// The last completion there.
    pub last: Option<(Seq, Mark)>,
}

/// By [`goal_key`]: a goal that was completed in a repository.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Done {
    pub track: TrackId,
    pub goal: GoalId,
    pub seq: Seq,
    pub at: Time,
    /// With the checkout and the branch of the work.
    pub by: Actor,
    pub work: Work,
    /// Its commits, once the log says that it has landed.
    pub landed: Option<Vec<String>>,
    /// What `scope land` moved the target to.
    pub landed_at: Option<String>,
}

/// By [`goal_key`]: there is work, and the log does not say that it has landed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outstanding;

/// One row for the project: the accepted failures that are in the target, each with its last run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LandedFailures(pub BTreeMap<TaskId, JobId>);

crate::log::tables! {
    Stretches = "stretches",
    Underway = "underway",
    Done = "done",
    Outstanding = "outstanding",
    LandedFailures = "landed_failures",
}

impl Mark {
    /// The commit that has all of its content.
    pub fn content(&self) -> Option<&str> {
        self.snapshot.as_deref().or(self.head.as_deref())
    }
}

impl Stretch {
    pub fn is_at(&self, place: &Actor) -> bool {
        self.workers.last().is_some_and(|it| it.checkout == place.checkout)
    }
}

impl Done {
    pub fn find(state: &State, track: TrackId, goal: &str) -> Option<Rc<Done>> {
        state.find(goal_key(track, goal))
    }

    pub fn forget(state: &mut State, track: TrackId, goal: &str) {
        state.remove::<Done>(goal_key(track, goal));
        state.remove::<Outstanding>(goal_key(track, goal));
    }

    /// Those of every track that are [`Outstanding`], oldest first.
    pub fn outstanding(state: &State) -> Vec<Done> {
        let keys = state.scan::<Outstanding>("").into_iter().map(|(key, _)| key);
        let mut all =
            Vec::from_iter(keys.filter_map(|key| state.find::<Done>(key).as_deref().cloned()));
        all.sort_by_key(|it| it.seq);
        all
    }
}
