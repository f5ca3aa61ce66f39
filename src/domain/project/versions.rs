//! Which events stand, where clones have changed one thing without knowing of each other.
//!
//! Every answer here depends on the set of events, and not on the order in which they came.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::ProjectEvent;
use super::events::GoalSpec;
use super::rows::{Hold, goal_key};
use crate::base::text;
use crate::domain::version::{Authored, KnownOfGoal, Version};
use crate::domain::{CloneId, GoalId, State, TrackId};

/// By track.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TrackVersions {
    /// Each reset, with how many its writer knew of, itself included. Two that knew nothing of
    /// each other count as one.
    pub resets: Vec<(Authored, u64)>,
    /// By clone, with an empty name for this one: its last event that a reset would clear.
    pub work: BTreeMap<CloneId, Authored>,
}

/// By track: the last list of the goals in order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GoalOrder(pub Version, pub IndexSet<GoalId>);

/// By [`goal_key`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GoalVersions {
    /// Each time that it was set, oldest first.
    pub sets: Vec<Setting>,
    /// Each time that it was dropped, oldest first.
    pub drops: Vec<Authored>,
    /// The one that stands is last.
    pub endings: Vec<Ending>,
    /// The last event that started it, or took it from whoever had it.
    pub moved: Authored,
    pub holder: Holder,
    /// The last event that shows it to be wanted, which outweighs an earlier drop.
    pub wanted: Authored,
    /// The event that added it, and its place among that event's goals.
    pub added: (Version, usize),
    /// The last acceptance, after the completion that it is of.
    pub accepted: (Version, Version),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Setting {
    pub by: Authored,
    /// Digests, which are never stored outside the cache.
    pub title: u64,
    pub words: u64,
    /// The completion that its writer knew of.
    pub after: Option<Version>,
}

/// A completion, or a reopening.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ending {
    /// The last time that its writer knew the goal to be set. That ranks it, before its own version.
    pub of_set: Version,
    pub by: Authored,
    pub completes: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Holder {
    #[default]
    Nobody,
    MarkedBlocked,
    Agent(Box<Hold>),
}

crate::log::tables! {
    TrackVersions = "track_versions",
    GoalOrder = "goal_order",
    GoalVersions = "goal_versions",
}

/// Whether the writer of some event knew of this one.
pub type Knows<'a> = &'a dyn Fn(&Authored) -> bool;

fn digest(parts: impl IntoIterator<Item: AsRef<str>>) -> u64 {
    let mut hasher = blake3::Hasher::new();
    parts.into_iter().for_each(|it| _ = hasher.update(it.as_ref().as_bytes()).update(&[0xff]));
    hasher.finalize().as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes)
}

/// The key of a `Winner` that outlasts a reset.
pub fn track_key(track: TrackId, name: &str) -> String {
    format!("{track}/{name}")
}

/// The key of a `Winner` that a reset clears.
pub fn work_key(track: TrackId, name: &str) -> String {
    format!("{track}/work/{name}")
}

pub fn coverage_key(track: TrackId, requirement: &str) -> String {
    work_key(track, &format!("coverage/{:x}", digest([text::fold(requirement)])))
}

impl ProjectEvent {
    /// Whether a reset clears what it records.
    pub fn is_work(&self) -> bool {
        use ProjectEvent as E;
        !matches!(
            self,
            E::TrackStarted(_)
                | E::TrackJoined(_)
                | E::ObjectiveSet(_)
                | E::ScopeRecorded(_)
                | E::AddendumAdded(_)
        )
    }

    /// The goals whose words or status it changes.
    pub fn goals(&self) -> Vec<&GoalId> {
        use ProjectEvent as E;
        match self {
            E::GoalsSet(it) => it.goals.iter().map(|it| &it.id).collect(),
            E::GoalsDropped(it) => it.goals.iter().collect(),
            E::GoalStarted(it) => vec![&it.goal],
            E::GoalParked(it) => vec![&it.goal],
            E::GoalCompleted(it) => vec![&it.goal],
            E::GoalReopened(it) => vec![&it.goal],
            E::GoalAccepted(it) => vec![&it.goal],
            E::BlockerRecorded(it) => it.goal.iter().collect(),
            E::BlockerResolved(it) => it.goal.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl TrackVersions {
    pub fn work_unknown(&self, knows: Knows) -> Option<&Authored> {
        self.work.values().find(|it| !knows(it))
    }

    pub fn resets_known(&self, knows: Knows) -> u64 {
        self.resets.iter().filter(|(by, _)| knows(by)).map(|(_, count)| *count).max().unwrap_or(0)
    }
}

impl Setting {
    pub fn of(spec: &GoalSpec, by: Authored, after: Option<Version>) -> Setting {
        let words = [spec.title.as_str(), spec.description.as_deref().unwrap_or_default()];
        let checks = spec.checks.iter().flatten().map(|it| it.as_str());
        Setting {
            by,
            title: digest([&spec.title]),
            words: digest(words.into_iter().chain(checks)),
            after,
        }
    }
}

impl GoalVersions {
    pub fn of(state: &State, track: TrackId, goal: &str) -> Rc<GoalVersions> {
        state.get(goal_key(track, goal))
    }

    /// `restoring` is the goal as a person sets it, which brings a dropped one back if it has the
    /// same title.
    pub fn known(&self, knows: Knows, restoring: Option<&GoalSpec>) -> KnownOfGoal {
        let set = self.sets.iter().rfind(|it| knows(&it.by));
        let version = set.map(|it| it.by.version);
        let is_dropped = self.drops.iter().rfind(|it| knows(it)).map(|it| it.version) > version;
        let is_restored =
            restoring.zip(set).is_some_and(|(new, old)| digest([&new.title]) == old.title);
        KnownOfGoal {
            set: version,
            ending: self.endings.iter().rfind(|it| knows(&it.by)).map(|it| it.by.version),
            dropped: is_dropped.then_some(true),
            replaced: (is_dropped && !is_restored).then_some(true),
        }
    }

    pub fn last_set(&self) -> Version {
        self.sets.last().map(|it| it.by.version).unwrap_or_default()
    }

    pub fn last_drop(&self) -> Version {
        self.drops.last().map(|it| it.version).unwrap_or_default()
    }

    pub fn last_ending(&self) -> Option<Version> {
        self.endings.last().map(|it| it.by.version)
    }

    /// A completion is of the words and checks that its writer knew. If another clone has changed
    /// them meanwhile, the goal as it now reads has not been done.
    pub fn is_completed(&self) -> bool {
        self.endings.last().filter(|it| it.completes).is_some_and(|ending| {
            let done =
                self.sets.iter().find(|it| it.by.version == ending.of_set).map(|it| it.words);
            let mut later = self.sets.iter().filter(|it| it.by.version > ending.of_set);
            later.all(|it| Some(it.words) == done || it.after == Some(ending.by.version))
        })
    }

    pub fn exists(&self) -> bool {
        self.is_completed() || self.wanted.version > self.last_drop()
    }
}

impl GoalOrder {
    /// Goals are in the order of this.
    pub fn place(&self, id: &GoalId, goal: &GoalVersions) -> (Version, usize) {
        let listed = self.1.get_index_of(id).filter(|_| goal.added.0 <= self.0);
        listed.map_or(goal.added, |index| (self.0, index))
    }
}
