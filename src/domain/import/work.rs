//! What a source holds, in the terms of a track.

use indexmap::IndexMap;

use crate::base::time::Time;
use crate::base::{limits, text};
use crate::domain::GoalId;
use crate::domain::project::ProjectEvent;
use crate::domain::project::events::GoalSpec;
use crate::domain::project::rows::Status;

/// An event, and when it happened if the source says.
pub type Dated = (Option<Time>, ProjectEvent);

/// The parts are recorded in this order, with the goals' statuses between `notes` and `ending`.
#[derive(Default)]
pub struct Work {
    pub format: &'static str,
    /// Set for a source that is taken whole or not at all. Others are known by their goals.
    pub digest: Option<String>,
    pub intent: Vec<Dated>,
    pub goals: IndexMap<GoalId, SourceGoal>,
    pub notes: Vec<Dated>,
    /// What starting or completing a goal would outdate.
    pub ending: Vec<Dated>,
    pub left_out: Vec<String>,
}

#[derive(Debug, Default)]
pub struct SourceGoal {
    pub spec: GoalSpec,
    pub created: Option<Time>,
    pub status: Status,
    /// It then only changes an unfinished goal that an earlier import added.
    pub is_deleted: bool,
    /// When it took that status.
    pub moved: Option<Time>,
    pub validation: Option<String>,
    pub notes: Option<String>,
}

impl Work {
    pub fn add_goal(&mut self, place: &str, item: SourceGoal) {
        let id = &item.spec.id;
        let why = if id.len() > limits::ID || id.contains(text::is_active) {
            "its id is too long or holds control characters"
        } else if self.goals.contains_key(id) {
            "an earlier goal has its id"
        } else {
            self.goals.insert(id.clone(), item);
            return;
        };
        self.left_out.push(format!("{place}: goal {} is skipped, as {why}", text::name(id)));
    }
}

/// Short, since it only has to tell one version of a source from the next.
pub fn digest(content: &impl serde::Serialize) -> String {
    let json = serde_json::to_vec(content).expect("work is plain data");
    hex::encode(&blake3::hash(&json).as_bytes()[..12])
}
