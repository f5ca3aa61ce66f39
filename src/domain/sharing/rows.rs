//! The folded state of sharing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::events::PeerTrack;
use crate::base::text;
use crate::base::time::Time;
use crate::domain::version::{Authored, EventOrigin, Version};
use crate::domain::{CloneId, GoalId, State, TrackId};
use crate::log::Seq;

/// What a clash is about, if two clones gave one goal different words.
pub const OVER_WORDS: &str = "words";
const LABELS_PER_PAGE: u64 = 256;

/// By clone: its chain as far as it has been read. See `ChainPulled` for the fields.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Peer {
    pub seq: Seq,
    pub hash: String,
    pub at: Time,
    pub clock: i64,
    pub knows: BTreeMap<CloneId, Seq>,
    pub tracks: BTreeMap<TrackId, PeerTrack>,
    /// By remote: how long the chain was there.
    pub seen_on: BTreeMap<String, Seq>,
}

/// By [`label_key`]: some of a clone's numbers, each with its event in this log.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LabelPage(pub BTreeMap<u64, Seq>);

/// By [`origin_key`]: the event that adopted it, and the clone that this names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Adopted(pub Seq, pub CloneId);

/// One row for the project, if it has forked: the name under which it is pushed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ForkName(pub CloneId);

/// By track.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Clashes {
    pub open: Vec<Clash>,
    /// By goal, with an empty id for the track: how far a person has seen them.
    pub settled: BTreeMap<GoalId, Version>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Clash {
    pub about: String,
    pub goal: Option<GoalId>,
    pub version: Version,
    pub seq: Seq,
}

crate::log::tables! {
    Peer = "peer",
    LabelPage = "labels",
    Adopted = "adopted",
    ForkName = "fork",
    Clashes = "clashes",
}

impl Peer {
    pub fn knows_of(&self, event: &Authored) -> bool {
        let clone = event.pulled_from.as_deref().unwrap_or_default();
        event.version == Version::default() || self.knows.get(clone) >= Some(&event.version.seq())
    }
}

pub fn label_key(clone: &CloneId, kind: &str, number: u64) -> String {
    format!("{clone}/{kind}/{}", number / LABELS_PER_PAGE)
}

/// The same for a record under any name of its log. It sorts in the order of the chain.
pub fn origin_key(origin: &EventOrigin) -> String {
    format!("{}/{:08}/{}", text::head(&origin.log, 8), origin.seq, text::head(&origin.hash, 24))
}

/// The name under which this log is pushed.
pub fn own_name(state: &State) -> CloneId {
    state.find::<ForkName>("").map_or_else(|| hex::encode(state.log_id()).into(), |it| it.0.clone())
}

/// The event of this log that is, or that adopted, the one with this origin. With it comes the name
/// by which its clone is known here, which is empty for this one.
pub fn held_here(state: &State, origin: &EventOrigin) -> Option<(Seq, CloneId)> {
    if origin.log.log_id() == Some(state.log_id()) && state.has_record(origin.seq, &origin.hash) {
        return Some((origin.seq, CloneId::default()));
    }
    state.find::<Adopted>(origin_key(origin)).map(|it| (it.0, it.1.clone()))
}
