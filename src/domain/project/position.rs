//! A goal's working state. Each part of it goes to the latest event that gives or clears that part.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::events::{CheckpointSaved, Progress};
use crate::base::time::Time;
use crate::domain::version::Version;
use crate::domain::{CheckoutId, CloneId};
use crate::log::{Seq, codec};

/// A position keeps this many of the newest dead ends. The log keeps them all.
const DEAD_ENDS: usize = 20;

/// By `goal_key`, with an empty goal for the project's own.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    pub given: Progress,
    pub dead_ends: Vec<String>,
    pub derived: Progress,
    pub saved: Option<Stamp>,
    /// When the given next action was written, which automatic checkpoints do not move.
    pub written: Option<Stamp>,
    /// The other clones that have given some of it.
    pub pulled_from: BTreeSet<CloneId>,
    versions: PartVersions,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct PartVersions {
    /// In the order of [`parts`].
    given: [Version; 5],
    dead_ends: Vec<Version>,
    saved: Version,
    cleared: Version,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stamp {
    pub seq: Seq,
    pub at: Time,
    pub checkout: Option<CheckoutId>,
    pub branch: Option<String>,
    pub pulled_from: Option<CloneId>,
}

crate::log::tables! {
    Position = "position",
}

fn parts(it: &mut Progress) -> [&mut Option<String>; 5] {
    [
        &mut it.next_action,
        &mut it.work_completed,
        &mut it.important_decisions,
        &mut it.validation_state,
        &mut it.unresolved_issues,
    ]
}

impl Position {
    pub fn save(&mut self, mut saved: CheckpointSaved, stamp: Stamp, version: Version) {
        let versions = &mut self.versions;
        if version < versions.cleared {
            return;
        } else if saved.given != Progress::default() || !saved.dead_ends.is_empty() {
            self.pulled_from.extend(stamp.pulled_from.clone());
        }
        if saved.given.next_action.is_some() && versions.given[0] <= version {
            self.written = Some(stamp.clone());
        }
        let known = parts(&mut self.given).into_iter().zip(&mut versions.given);
        for ((part, since), new) in known.zip(parts(&mut saved.given)) {
            if new.is_some() && *since <= version {
                // A blank one clears.
                (*part, *since) = (new.take().filter(|text| !text.trim().is_empty()), version);
            }
        }
        let at = versions.dead_ends.partition_point(|it| *it <= version);
        versions.dead_ends.splice(at..at, saved.dead_ends.iter().map(|_| version));
        self.dead_ends.splice(at..at, saved.dead_ends);
        if versions.saved <= version {
            (self.derived, self.saved, versions.saved) = (saved.derived, Some(stamp), version);
        }
        self.forget_dead_ends(self.dead_ends.len().saturating_sub(DEAD_ENDS));
    }

    /// Clears what was given before `version`, but not the dead ends.
    pub fn outdate(&mut self, version: Version) {
        if self.versions.given[0] < version {
            self.written = None;
        }
        let known = parts(&mut self.given).into_iter().zip(&mut self.versions.given);
        for (part, since) in known.filter(|(_, since)| **since < version) {
            (*part, *since) = (None, version);
        }
    }

    /// Clears all that was saved before `version`.
    pub fn clear(&mut self, version: Version) {
        self.outdate(version);
        self.forget_dead_ends(self.versions.dead_ends.partition_point(|it| *it < version));
        if self.versions.saved < version {
            (self.derived, self.saved, self.pulled_from) = Default::default();
        }
        self.versions.cleared = self.versions.cleared.max(version);
    }

    fn forget_dead_ends(&mut self, oldest: usize) {
        self.dead_ends.drain(..oldest);
        self.versions.dead_ends.drain(..oldest);
    }

    /// Covers what the position says and where it was saved, but not when or by whom. It is never
    /// stored: an unsalted hash of the text would outlive a redaction.
    pub fn hash(&self) -> blake3::Hash {
        let place = self.saved.as_ref().map(|stamp| (&stamp.checkout, &stamp.branch));
        blake3::hash(&codec::encode_row(&(&self.given, &self.dead_ends, &self.derived, place)))
    }
}
