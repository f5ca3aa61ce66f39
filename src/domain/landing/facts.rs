//! What git was found to say of the goals that the log does not know to have landed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::rows::Done;
use crate::domain::project::events::Work;

/// The default is for a caller that has not looked.
#[derive(Clone, Debug, Default)]
pub struct Landing {
    /// The target branch, if there is one.
    pub into: Option<String>,
    /// Whether a goal waits until its dependencies have landed.
    pub is_required: bool,
    /// By [`Work::id`].
    pub seen: BTreeMap<String, Seen>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// With those that have since taken up what was uncommitted.
    pub commits: Vec<String>,
    /// Whether they hold all of the work.
    pub is_committed: bool,
    pub is_landed: bool,
    /// The branch that has them, if that is not the one that the goal was completed on.
    pub branch: Option<String>,
    /// The files that it changes, without any that it left lying about and that are gone now.
    pub files: Vec<String>,
    /// Where its branch and the target were. Nothing can have changed until one of them has moved.
    pub branch_at: Option<String>,
    pub target_at: Vec<String>,
}

impl Landing {
    pub fn of(&self, work: &Work) -> Option<&Seen> {
        self.seen.get(&work.id())
    }

    /// `None` if there is nothing to land, or nowhere to land it.
    pub fn has_landed(&self, done: &Done) -> Option<bool> {
        match &done.landed {
            Some(_) => Some(true),
            None if done.work.changes.is_empty() || self.into.is_none() => None,
            None => Some(self.of(&done.work).is_some_and(|it| it.is_landed)),
        }
    }

    pub fn commits(&self, done: &Done) -> Vec<String> {
        let seen = || Some(self.of(&done.work)?.commits.clone());
        done.landed.clone().or_else(seen).unwrap_or_else(|| done.work.commits())
    }

    pub fn branch(&self, done: &Done) -> Option<String> {
        self.of(&done.work).and_then(|it| it.branch.clone()).or(done.by.branch.clone())
    }

    /// Whether it was done on the target, where committing it is all that landing takes.
    pub fn is_on_target(&self, done: &Done) -> bool {
        self.into.is_some() && self.into == self.branch(done)
    }
}
