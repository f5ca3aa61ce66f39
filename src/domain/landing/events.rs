//! The stored events of landing. An older release may skip them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::text::{self, name, names};
use crate::domain::project::events::Proof;
use crate::domain::{GoalId, events};

events!(LandingEvent {
    GoalLanded = "goal_landed", version 1, required false;
});

/// A completed goal's work is in the target branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalLanded {
    pub goal: GoalId,
    /// The target branch.
    pub into: Option<String>,
    /// The goal's own commits.
    pub commits: Vec<String>,
    /// What `scope land` moved the target to. Absent if the work got there in another way.
    pub commit: Option<String>,
    /// The checks that had passed on that commit.
    pub receipts: Vec<Proof>,
    /// The checks that had failed on it, but only as a person had accepted.
    pub accepted_failures: Vec<Proof>,
    /// True if git does not show it, and a person says so.
    pub on_trust: Option<bool>,
}

impl LandingEvent {
    pub fn describe(&self) -> Vec<String> {
        let Self::GoalLanded(it) = self;
        let (goal, into) = (name(&it.goal), it.into.as_deref().map_or("the target".into(), name));
        let headline = match &it.commit {
            Some(commit) => format!("landed {goal} on {into} at {}", name(text::head(commit, 12))),
            None if it.on_trust == Some(true) => format!("accepted {goal} as landed on {into}"),
            None => format!("found {goal} landed on {into}"),
        };
        let lists =
            [("checked by", &it.receipts), ("with accepted failures of", &it.accepted_failures)];
        let lists = lists.into_iter().filter(|(_, all)| !all.is_empty());
        let lists = lists
            .map(|(label, all)| format!("{label} {}", names(all.iter().map(|it| &it.task), 10)));
        [headline].into_iter().chain(lists).collect()
    }
}
