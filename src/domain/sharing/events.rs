//! The stored events of sharing. An adopted event is not among them: it keeps its own kind.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::text::{self, count};
use crate::base::time::Time;
use crate::domain::fleet::FleetEvent;
use crate::domain::version::Version;
use crate::domain::{CloneId, EventData, GoalId, TrackId, events};
use crate::log::Seq;

// A release that skipped a pull would take the adopted receipts and completions for its own.
events!(SharingEvent {
    ChainPulled = "chain_pulled", version 1, required true;
    LogForked = "log_forked", version 1, required false;
    ClashFound = "clash_found", version 1, required false;
    ClashesSettled = "clashes_settled", version 1, required false;
});

/// Ends the adoption of a stretch of another clone's chain, with what the next one has to know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChainPulled {
    pub log: CloneId,
    /// The remote's name, or a digest of its address.
    pub remote: String,
    /// The last record that was read.
    pub seq: Seq,
    pub hash: String,
    pub at: Time,
    pub adopted: u64,
    /// The latest clock among the events that it had adopted.
    pub clock: i64,
    /// By clone, with an empty name for this one: the last of its events that was in the stretch.
    pub knows: BTreeMap<CloneId, Seq>,
    /// Its tracks that the stretch has events on, by its own numbers.
    pub tracks: BTreeMap<TrackId, PeerTrack>,
    /// By its track and a kind of label: each of its numbers, with the event of this log.
    pub labels: BTreeMap<String, Vec<(u64, Seq)>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeerTrack {
    /// Its number in this log.
    pub here: TrackId,
    /// How many scope documents it has had there.
    pub documents: u64,
}

/// This log is a copy of one that has been pushed further, and is pushed under this name now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogForked {
    pub name: CloneId,
}

/// Two clones changed one thing without knowing of each other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClashFound {
    /// What was changed, as a code.
    pub about: String,
    pub goal: Option<GoalId>,
    /// That of the later change.
    pub version: Version,
    /// What stands, and what was set aside.
    pub text: String,
}

/// A person has seen the clashes over a goal, or those over no goal, up to this version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClashesSettled {
    pub goal: Option<GoalId>,
    pub version: Version,
}

/// Whether events of this kind speak only of their own clone. Their bodies are never pushed.
pub fn is_local(kind: &str) -> bool {
    [ChainPulled::KIND.name, LogForked::KIND.name, "track_joined", "agent_let_go"].contains(&kind)
        || FleetEvent::KINDS.iter().any(|it| it.name == kind)
}

impl SharingEvent {
    pub fn describe(&self, max: usize) -> Vec<String> {
        vec![match self {
            Self::ChainPulled(it) => {
                format!(
                    "adopted {} from {}, up to its event {}",
                    count(it.adopted, "event"),
                    it.log.name(),
                    it.seq
                )
            }
            Self::LogForked(it) => format!("went on as {}", it.name.name()),
            Self::ClashFound(it) => {
                format!("clash: {}", text::line(&it.text, max.saturating_mul(3)))
            }
            Self::ClashesSettled(it) => {
                format!(
                    "settled the clashes over {}",
                    it.goal.as_deref().map_or("the track".into(), text::name)
                )
            }
        }]
    }
}
