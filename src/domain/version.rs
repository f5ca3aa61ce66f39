//! The order of events that every clone agrees on, whatever order it learnt of them in.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CloneId, Event, GoalId, State};
use crate::base::time::Time;
use crate::log::{LogError, Result, Seq};

/// The key of an adopted event's `data` that holds its [`EventOrigin`].
pub const ORIGIN: &str = "origin";

/// A clock, the recorded time, the event's number, and a number made from its checkout's id.
///
/// The clock is the recorded time, unless its writer had adopted an event with a later clock. So an
/// event comes after all that its writer knew of, however wrong the machines' clocks are.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Version(pub i64, pub Time, pub Seq, pub u32);

impl Version {
    pub const LATEST: Version = Version(i64::MAX, Time(i64::MAX), Seq::MAX, u32::MAX);

    /// Of an event that was first recorded in its own log, after events up to `adopted_clock`.
    pub fn of(event: &Event, adopted_clock: i64) -> Version {
        let checkout = event.by.checkout.as_deref().unwrap_or_default().bytes();
        let checkout = checkout.fold(0u32, |sum, it| sum.wrapping_mul(31).wrapping_add(it.into()));
        Version(event.at.0.max(adopted_clock.saturating_add(1)), event.at, event.seq, checkout)
    }

    pub fn clock(self) -> i64 {
        self.0
    }

    pub fn seq(self) -> Seq {
        self.2
    }
}

/// A version, and the clone that wrote it. `None` is this one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Authored {
    pub version: Version,
    pub pulled_from: Option<CloneId>,
}

/// Where an adopted event was first recorded, and what its writer knew then.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EventOrigin {
    pub log: CloneId,
    pub seq: Seq,
    pub hash: String,
    pub version: Version,
    /// How many times the track had been reset.
    pub resets: Option<u64>,
    /// What it knew of each goal that the event names.
    pub goals: Option<BTreeMap<GoalId, KnownOfGoal>>,
    /// True for coverage that was recorded without a scope document that stands.
    pub stale: Option<bool>,
    /// The question that it answers or the decision that it supersedes, as an event of this log.
    pub about: Option<Seq>,
    /// That of the decision for every track which it supersedes. A reset ends its number.
    pub supersedes: Option<Version>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KnownOfGoal {
    /// The last event that set it.
    pub set: Option<Version>,
    /// The completion or reopening that stood.
    pub ending: Option<Version>,
    /// True if it had been dropped since it was set.
    pub dropped: Option<bool>,
    /// True if the event gives a dropped goal's id to other work.
    pub replaced: Option<bool>,
}

impl EventOrigin {
    /// `None` for an event that was first recorded in its own log.
    pub fn of(event: &Event) -> Result<Option<EventOrigin>> {
        let parsed = event.by.pulled_from.as_ref().map(|_| Self::deserialize(&event.data[ORIGIN]));
        parsed.transpose().map_err(|error| LogError::BadRecord {
            seq: event.seq,
            why: format!("its origin is not valid: {error}"),
        })
    }

    pub fn known_of(&self, goal: &GoalId) -> KnownOfGoal {
        self.goals.as_ref().and_then(|it| it.get(goal)).copied().unwrap_or_default()
    }
}

/// One row for the project: the latest clock of any adopted event.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AdoptedClock(pub i64);

/// By track and a name: the event that last won a value which is replaced whole.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Winner(pub Authored);

crate::log::tables! {
    AdoptedClock = "adopted_clock",
    Winner = "winner",
}

/// How an event that is being folded stands among those of all clones.
pub struct Written {
    pub by: Authored,
    pub origin: Option<EventOrigin>,
    /// Whether the log has adopted anything. Until it has, every event comes after all others.
    pub is_shared: bool,
}

impl Written {
    pub fn of(state: &State, event: &Event) -> Result<Written> {
        let (origin, clock) = (EventOrigin::of(event)?, state.find::<AdoptedClock>(""));
        let own = || Version::of(event, clock.as_ref().map_or(0, |it| it.0));
        let version = origin.as_ref().map_or_else(own, |it| it.version);
        let by = Authored { version, pulled_from: event.by.pulled_from.clone() };
        Ok(Written { by, is_shared: origin.is_some() || clock.is_some(), origin })
    }

    pub fn version(&self) -> Version {
        self.by.version
    }

    /// Makes the event the [`Winner`] of `key`, unless a later one is. Returns whether it did.
    pub fn wins(&self, state: &mut State, key: &str) -> bool {
        let is_later = state.get::<Winner>(key).0.version <= self.version();
        if is_later {
            *state.edit(key) = Winner(self.by.clone());
        }
        is_later
    }
}
