//! The folded state of tracks. What can grow with history has rows of its own, so that no
//! everyday operation loads it. Changing a type here means raising the projection's version.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use super::events::Status;
use super::events::{CoverageItem, Finding, GoalSpec, ImportedGoal, Proof, Review};
pub use super::position::{Position, Stamp};
use crate::base::time::Time;
use crate::domain::version::{Authored, Version};
use crate::domain::{Actor, CheckoutId, CloneId, GoalId, Revision, State, TaskId, TrackId};
use crate::log::Seq;

pub const DEFAULT_TRACK: &str = "default";
/// The default track needs no event to begin it.
pub const FIRST_TRACK: TrackId = 1;
/// The check that stands for whatever a goal's changes call for.
pub const AFFECTED: &str = "affected";
/// How many bytes of a document's title are kept in its row.
pub const TITLE: usize = 200;
pub const DECISIONS_PER_PAGE: u64 = 256;
/// How far a decision's number may be past the last. Imported numbers can have gaps.
pub const DECISION_GAP: u64 = 10_000;

/// One row for the project.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tracks {
    pub last: TrackId,
    /// Those that have work and are not complete.
    pub open: BTreeSet<TrackId>,
}

/// By name: the newest track that has it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Named(pub TrackId);

/// By [`session_key`] or [`branch_key`]: the name of the track that it works on.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub name: String,
    /// Set for a session that worked on the track without joining it. That keeps it there when
    /// someone else binds its branch, but not when it moves to another.
    pub only_on: Option<String>,
}

/// By track.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Track {
    /// Empty for the first track.
    pub name: String,
    pub objective: Option<String>,
    pub objective_from: Option<CloneId>,
    pub scope_file: Option<String>,
    /// Who recorded its first work.
    pub begun_by: Option<Actor>,
    /// The checkouts that asked to join.
    pub joined: BTreeSet<CheckoutId>,
    /// The base and its addenda.
    pub documents: Vec<Document>,
    pub documents_recorded: u64,
    /// The events that recorded coverage in a clone which lacked one of the documents.
    pub stale_coverage: BTreeSet<Seq>,
    /// By goal: who has it. Exactly the active goals.
    pub holds: BTreeMap<GoalId, Hold>,
    /// By blocked goal: who held it, until they start another.
    pub stalled: BTreeMap<GoalId, Actor>,
    /// The last goals completed, oldest first.
    pub lately_done: Vec<GoalId>,
    pub decisions: u64,
    pub blockers: u64,
    pub open_blockers: BTreeMap<u64, Blocker>,
    pub completion: Option<Completion>,
    pub last_checkpoint: Option<Time>,
    pub last_event: Time,
    /// The latest answers to questions that were about no goal.
    pub answers: Vec<Pointer>,
    pub is_closed: bool,
}

/// An event that is served to agents.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pointer {
    pub seq: Seq,
    /// For an answer, the event that asked.
    pub question: Option<Seq>,
}

/// One row for the project: the decisions that stand on every track, each with where it was made.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ProjectDecisions(pub Vec<(TrackId, u64, Seq, Version)>);

/// By [`goal_key`]: what it takes to bring a dropped goal back.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dropped {
    pub spec: GoalSpec,
    pub dependents: Vec<GoalId>,
    pub pulled_from: Option<CloneId>,
    pub notes: Vec<Pointer>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Document {
    /// Counts all of the track's documents, superseded ones too.
    pub number: u64,
    pub seq: Seq,
    pub at: Time,
    pub title: Option<String>,
    pub bytes: usize,
    pub is_base: bool,
    pub by: Authored,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Hold {
    pub by: Actor,
    pub since: Time,
    pub seq: Seq,
    pub is_automatic: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Blocker {
    pub by: Actor,
    pub seq: Seq,
    pub goal: Option<GoalId>,
    pub version: Version,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Completion {
    pub at: Time,
    pub overridden: Vec<String>,
    pub remarks: Vec<Finding>,
}

/// By track: its goals in order, with just enough to choose the next one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Plan(pub IndexMap<GoalId, Step>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Step {
    pub status: Status,
    pub basis: Basis,
    /// Whether it has a doubt or an override that nobody has accepted.
    pub needs_review: bool,
    /// Whether it was sent back, and has not been completed since.
    pub is_reopened: bool,
    pub depends_on: Vec<GoalId>,
}

#[derive(Clone, Copy, Serialize)]
pub struct GoalCounts {
    pub total: usize,
    pub by_status: [(Status, usize); 4],
    /// Of the completed.
    pub by_basis: [(Basis, usize); 3],
}

/// What a completed goal's completion rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Only the agent's word.
    #[default]
    Asserted,
    Verified,
    Overridden,
}

impl ProjectDecisions {
    pub fn version_of(&self, seq: Seq) -> Option<Version> {
        self.0.iter().find(|it| it.2 == seq).map(|it| it.3)
    }
}

impl Basis {
    pub fn label(self) -> &'static str {
        match self {
            Basis::Asserted => "asserted",
            Basis::Verified => "verified",
            Basis::Overridden => "overridden",
        }
    }
}

/// By [`goal_key`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Goal {
    pub title: String,
    pub description: Option<String>,
    /// The other clone that gave it those words.
    pub pulled_from: Option<CloneId>,
    /// The checkout that added it or last started it.
    pub checkout: Option<CheckoutId>,
    /// HEAD when it was first started.
    pub start_commit: Option<String>,
    pub checks: Vec<TaskId>,
    /// Set when it is first started.
    pub promise: Option<Promise>,
    pub evidence: Option<Evidence>,
    /// The event that added it, and HEAD at that time.
    pub added: Seq,
    pub added_at: Option<String>,
    /// Where it was first started.
    pub origin: Option<Origin>,
    /// Where earlier work in that checkout began, if no completion had reviewed it by then.
    pub inherited: Option<Origin>,
    /// Who last started it, and since when they have worked on it.
    pub worker: Option<(Actor, Time)>,
    /// The last change to its title or description, if that came after its last start.
    pub rewritten: Option<Seq>,
    /// Where it was last taken up in another checkout.
    pub moved: Option<Origin>,
    /// The last time that it was sent back.
    pub reopened: Option<Pointer>,
    /// The answers and messages for it, oldest first.
    pub notes: Vec<Pointer>,
}

/// The point from which some work is reviewed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    pub seq: Seq,
    pub revision: Revision,
    /// What `scope.toml` said of tasks. `None` if no goal was started here.
    pub settings: Option<BTreeSet<String>>,
    /// The checkout when the goal before was completed.
    pub previous: Option<Revision>,
    /// HEAD when the goal was added.
    pub set_at: Option<String>,
    pub branch: Option<String>,
}

/// By checkout. It outlives goals and tracks, so that dropping a goal sheds nothing that was done
/// under it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CheckoutWork {
    /// The first start of a goal since the last completion.
    pub unreviewed: Option<Origin>,
    pub completed: Option<(Seq, Revision)>,
}

impl CheckoutWork {
    pub fn of(state: &State, by: &Actor) -> std::rc::Rc<CheckoutWork> {
        state.get(by.checkout.as_deref().unwrap_or_default())
    }
}

/// What was asked of a goal once work on it had begun. To ask less later is an override.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Promise {
    pub checks: BTreeSet<TaskId>,
    pub settings: BTreeSet<String>,
}

impl Goal {
    /// The checks that were taken away after it started.
    pub fn dropped_checks(&self) -> impl Iterator<Item = &TaskId> {
        self.promise
            .iter()
            .flat_map(|promise| &promise.checks)
            .filter(|check| !self.checks.contains(check))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub at: Time,
    pub validation: String,
    pub notes: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub proofs: Vec<Proof>,
    pub overridden: Vec<String>,
    pub review: Review,
    pub explanation: Option<String>,
    pub not_run: Vec<TaskId>,
    pub accepted_by: Option<Actor>,
    /// The other clone in which it was completed.
    pub pulled_from: Option<CloneId>,
}

/// By actor: the last goal that another took from it, so that it can be told.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TakenOver {
    pub goal: GoalId,
    pub by: Actor,
    pub seq: Seq,
}

/// By [`decision_slot`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DecisionPage(pub Vec<Decision>);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Decision {
    pub seq: Seq,
    pub superseded_by: Option<u64>,
}

/// By track: the items by their folded requirement, each with the event that last recorded it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Coverage(pub IndexMap<String, (CoverageItem, Seq)>);

/// By track: the source that was imported into it, as last seen.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Imported {
    pub format: String,
    pub digest: Option<String>,
    pub goals: BTreeMap<GoalId, ImportedGoal>,
}

crate::log::tables! {
    Tracks = "tracks",
    Named = "named",
    Binding = "binding",
    Track = "track",
    Plan = "plan",
    Goal = "goal",
    DecisionPage = "decisions",
    Coverage = "coverage",
    TakenOver = "taken",
    Imported = "imported",
    CheckoutWork = "work",
    ProjectDecisions = "project_decisions",
    Dropped = "dropped",
}

pub fn goal_key(track: TrackId, goal: &str) -> String {
    format!("{track}/{goal}")
}

/// The key of the page that holds decision `number`, and its place there.
pub fn decision_slot(track: TrackId, number: u64) -> (String, usize) {
    let index = number.saturating_sub(1);
    (format!("{track}/{}", index / DECISIONS_PER_PAGE), (index % DECISIONS_PER_PAGE) as usize)
}

pub fn session_key(id: &str) -> String {
    format!("session/{id}")
}

/// For a branch of that name in any other clone.
pub fn pulled_branch_key(branch: &str) -> String {
    format!("pulled/{branch}")
}

pub fn branch_key(actor: &Actor) -> String {
    let (checkout, branch) = (actor.checkout.as_deref(), actor.branch.as_deref());
    format!("branch/{}/{}", checkout.unwrap_or_default(), branch.unwrap_or_default())
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Status::Pending => "pending",
            Status::Active => "active",
            Status::Completed => "completed",
            Status::Blocked => "blocked",
        }
    }
}

impl Evidence {
    /// What it rests on, in words.
    pub fn basis(&self) -> String {
        let basis = match (
            self.overridden.join("; "),
            crate::base::text::names(self.proofs.iter().map(|proof| &proof.task), 3),
        ) {
            (what, _) if !what.is_empty() => format!("overridden: {what}"),
            (_, tasks) if !tasks.is_empty() => format!("verified by {tasks}"),
            _ if self.review.doubts.is_empty() => "asserted".to_owned(),
            _ => format!(
                "asserted, with {}",
                crate::base::text::count(self.review.doubts.len(), "doubt")
            ),
        };
        basis + &CloneId::mark(&self.pulled_from)
    }

    /// Whether the goal's checks had passed or were forced, so that they must pass at the end too.
    pub fn binds_project(&self) -> bool {
        let doubts = &self.review.doubts;
        let had_passed = !doubts.is_empty() && doubts.iter().all(|it| it.code != "failed_at_start");
        had_passed || !self.proofs.is_empty() || !self.overridden.is_empty()
    }

    pub fn findings(&self) -> Vec<String> {
        self.review.lines(self.explanation.as_deref())
    }
}

impl Track {
    pub fn name(&self) -> &str {
        if self.name.is_empty() { DEFAULT_TRACK } else { &self.name }
    }

    pub fn base(&self) -> Option<&Document> {
        self.documents.first().filter(|it| it.is_base)
    }

    pub fn has_work(&self) -> bool {
        self.begun_by.is_some()
    }

    pub fn blockers_of<'a>(&'a self, goal: &'a str) -> impl Iterator<Item = u64> + 'a {
        let stopping =
            self.open_blockers.iter().filter(move |(_, it)| it.goal.as_deref() == Some(goal));
        stopping.map(|(number, _)| *number)
    }
}

impl Plan {
    pub fn status(&self, goal: &str) -> Option<Status> {
        self.0.get(goal).map(|step| step.status)
    }

    pub fn count(&self, status: Status) -> usize {
        self.0.values().filter(|step| step.status == status).count()
    }

    pub fn counts(&self) -> GoalCounts {
        use Basis::*;
        use Status::*;
        let resting_on = |basis| {
            self.0.values().filter(|it| (it.status, it.basis) == (Completed, basis)).count()
        };
        GoalCounts {
            total: self.0.len(),
            by_status: [Completed, Active, Blocked, Pending].map(|it| (it, self.count(it))),
            by_basis: [Verified, Asserted, Overridden].map(|it| (it, resting_on(it))),
        }
    }

    pub fn unfinished(&self) -> impl Iterator<Item = (&GoalId, &Step)> {
        self.0.iter().filter(|(_, step)| step.status != Status::Completed)
    }

    pub fn is_unfinished(&self, goal: &str) -> bool {
        self.status(goal).is_some_and(|it| it != Status::Completed)
    }

    pub fn dependents<'a>(&'a self, goal: &'a GoalId) -> impl Iterator<Item = &'a GoalId> {
        self.0.iter().filter(|(_, step)| step.depends_on.contains(goal)).map(|(id, _)| id)
    }
}
