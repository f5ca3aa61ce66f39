//! The stored events of a track. A field may be added if it is optional; any other change needs a
//! new version of the kind.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::time::Time;
use crate::domain::{Actor, GoalId, JobId, TaskId, events};

events!(ProjectEvent {
    TrackStarted = "track_started", version 1, required true;
    TrackJoined = "track_joined", version 1, required true;
    ObjectiveSet = "objective_set", version 1, required true;
    WorkReset = "work_reset", version 1, required true;
    ScopeRecorded = "scope_recorded", version 1, required true;
    AddendumAdded = "addendum_added", version 1, required true;
    GoalsSet = "goals_set", version 1, required true;
    GoalsDropped = "goals_dropped", version 1, required true;
    GoalStarted = "goal_started", version 1, required true;
    GoalParked = "goal_parked", version 1, required true;
    GoalCompleted = "goal_completed", version 1, required true;
    DecisionRecorded = "decision_recorded", version 1, required true;
    BlockerRecorded = "blocker_recorded", version 1, required true;
    BlockerResolved = "blocker_resolved", version 1, required true;
    CheckpointSaved = "checkpoint_saved", version 1, required true;
    CoverageRecorded = "coverage_recorded", version 1, required true;
    ProjectCompleted = "project_completed", version 1, required true;
    ProjectReopened = "project_reopened", version 1, required true;
    WorkImported = "work_imported", version 1, required false;
    GoalReopened = "goal_reopened", version 1, required true;
    GoalAccepted = "goal_accepted", version 1, required false;
    TrackClosed = "track_closed", version 1, required false;
});

/// The record's track begins, and takes this name from any earlier track.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrackStarted {
    pub name: String,
}

/// The actor's session and branch now work on the track of this name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrackJoined {
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ObjectiveSet {
    pub objective: String,
    pub scope_file: String,
}

/// Goals, decisions, blockers, positions and coverage start again. The scope stays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkReset {}

/// A base scope, which supersedes all earlier scope documents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScopeRecorded {
    pub title: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AddendumAdded {
    pub title: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalsSet {
    /// The new and the changed goals, each in full. New ones go to the end.
    pub goals: Vec<GoalSpec>,
    /// Every goal's id, if the order changed.
    pub order: Option<Vec<GoalId>>,
    /// The checkout's HEAD.
    pub commit: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalSpec {
    pub id: GoalId,
    pub title: String,
    pub description: Option<String>,
    pub depends_on: Vec<GoalId>,
    /// The ids of the tasks that must pass, or `affected`.
    pub checks: Option<Vec<TaskId>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalsDropped {
    pub goals: Vec<GoalId>,
}

/// The actor now holds the goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalStarted {
    pub goal: GoalId,
    /// The previous holder, if this is a handover.
    pub from: Option<Actor>,
    /// The checkout's HEAD.
    pub commit: Option<String>,
    /// The digest of the list of files that differed from it, if any did.
    pub uncommitted: Option<String>,
    /// What `scope.toml` says of tasks, if anything.
    #[serde(rename = "terms")]
    pub settings: Option<BTreeSet<String>>,
    /// True if it was handed out with the completion of another, and not asked for.
    pub automatic: Option<bool>,
    /// A commit on top of HEAD, on no branch, with what was not committed.
    pub snapshot: Option<String>,
}

/// A completed goal is pending again, and its completion no longer counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalReopened {
    pub goal: GoalId,
    pub reason: String,
}

/// A person signs off the doubts and overrides of a completion. Its basis stays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalAccepted {
    pub goal: GoalId,
}

/// The track is no longer open, until work on it goes on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrackClosed {}

/// Nobody holds the goal any more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalParked {
    pub goal: GoalId,
    /// Blocked if true, and otherwise pending.
    pub blocked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalCompleted {
    pub goal: GoalId,
    pub validation: String,
    pub notes: Option<String>,
    /// The checkout's HEAD.
    pub commit: Option<String>,
    /// The digest of the list of files that differed from it, if any did.
    pub uncommitted: Option<String>,
    /// The checks that had passed on the content. Absent if there is a doubt, so that no release
    /// takes the goal for verified.
    pub proofs: Option<Vec<Proof>>,
    /// What `force` overrode, and how the checks were weakened after the goal started.
    pub overridden: Option<Vec<String>>,
    pub review: Option<Review>,
    /// The caller's answer to the doubts.
    pub explanation: Option<String>,
    /// The checks that the changes called for, and that had not passed.
    pub not_run: Option<Vec<TaskId>>,
    /// Absent outside a repository.
    pub work: Option<Work>,
}

/// What a goal did to the repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    /// A commit on top of HEAD, on no branch, with what was not committed.
    pub snapshot: Option<String>,
    /// One for each stretch of work that changed anything, oldest first.
    pub changes: Vec<Change>,
    /// The runs that had failed on the completed content.
    pub failing: Vec<Proof>,
    /// Set if it was done in another checkout than the one that it was completed from.
    pub done_by: Option<Actor>,
}

/// The difference between two commits, which may be snapshots.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// The content at the start, with whatever was merged in from others.
    pub base: String,
    /// The content at the end.
    pub tip: String,
    /// HEAD at the start.
    pub first_head: Option<String>,
    /// HEAD at the end.
    pub last_head: Option<String>,
    /// The commits that were made for it, oldest first.
    pub commits: Vec<String>,
    /// Set if other work lies between the two as well: the files that are taken to be the goal's.
    pub files: Option<Vec<String>>,
}

/// What was found by comparing the end of some work with its start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// Each is a reason why the work is not verified.
    pub doubts: Vec<Finding>,
    /// These are for a reviewer to see, and withhold nothing.
    pub remarks: Vec<Finding>,
    pub evidence: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub code: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub task: TaskId,
    pub job: JobId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DecisionRecorded {
    pub number: u64,
    pub text: String,
    pub supersedes: Option<u64>,
    /// True if it holds on every track.
    pub for_project: Option<bool>,
    /// The goal that the actor held.
    pub goal: Option<GoalId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BlockerRecorded {
    pub number: u64,
    pub text: String,
    /// The goal that it stops.
    pub goal: Option<GoalId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BlockerResolved {
    pub number: u64,
    pub goal: Option<GoalId>,
    pub answer: Option<String>,
}

/// A goal's position, or the project's if there is no goal. The top-level fields are those that
/// the caller gave; they stand until they are given again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckpointSaved {
    pub goal: Option<GoalId>,
    /// `call`, or the hook that saved it.
    pub trigger: String,
    #[serde(flatten)]
    pub given: Progress,
    /// Added to those already known.
    pub dead_ends: Vec<String>,
    /// Summaries of the state, for the fields that nobody has given.
    pub derived: Progress,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub next_action: Option<String>,
    pub work_completed: Option<String>,
    pub important_decisions: Option<String>,
    pub validation_state: Option<String>,
    pub unresolved_issues: Option<String>,
}

/// Each item replaces the one with the same requirement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CoverageRecorded {
    pub items: Vec<CoverageItem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CoverageItem {
    pub requirement: String,
    pub status: Covered,
    pub note: Option<String>,
    /// The goals that fulfil it.
    pub goals: Option<Vec<GoalId>>,
    /// The number of the scope document that asks for it.
    pub document: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Covered {
    Fulfilled,
    Deferred,
    Missing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectCompleted {
    /// The objections that `force` overrode.
    pub overridden: Vec<String>,
    /// What a reviewer should know.
    pub remarks: Option<Vec<Finding>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectReopened {}

/// Ends an import, and says what it took so that the next one does not take it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkImported {
    /// `scope-mcp` or `beads`.
    pub format: String,
    /// Of the content, for a source that is imported whole.
    pub digest: Option<String>,
    /// The new and the changed goals, as the source had them.
    pub goals: Vec<ImportedGoal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ImportedGoal {
    pub id: GoalId,
    pub created: Option<Time>,
    /// Of its title, description and dependencies.
    pub digest: String,
    pub status: Status,
}

impl Review {
    /// Each finding, after what kind it is. The answer to the doubts follows them.
    pub fn lines(&self, explanation: Option<&str>) -> Vec<String> {
        let lines = |kind, all: &[Finding]| {
            Vec::from_iter(all.iter().map(|it| format!("{kind}: {}", it.text)))
        };
        let explanation = Vec::from_iter(explanation.map(|text| format!("explanation: {text}")));
        [
            lines("doubt", &self.doubts),
            explanation,
            lines("remark", &self.remarks),
            lines("evidence", &self.evidence),
        ]
        .concat()
    }
}

impl Work {
    pub fn id(&self) -> String {
        let ends = self.changes.iter().map(|it| (&it.base, &it.tip, &it.files));
        blake3::hash(serde_json::json!(Vec::from_iter(ends)).to_string().as_bytes()).to_hex()[..32]
            .into()
    }

    pub fn commits(&self) -> Vec<String> {
        self.changes.iter().flat_map(|it| it.commits.clone()).collect()
    }

    pub fn is_approximate(&self) -> bool {
        self.changes.iter().any(|it| it.files.is_some())
    }
}

impl Covered {
    pub fn label(self) -> &'static str {
        match self {
            Covered::Fulfilled => "fulfilled",
            Covered::Deferred => "deferred",
            Covered::Missing => "missing",
        }
    }
}

impl Progress {
    /// These fields, with `earlier` filling the gaps. A blank one clears.
    pub fn over(self, earlier: Progress) -> Progress {
        let pick = |new: Option<String>, old| new.or(old).filter(|text| !text.trim().is_empty());
        Progress {
            next_action: pick(self.next_action, earlier.next_action),
            work_completed: pick(self.work_completed, earlier.work_completed),
            important_decisions: pick(self.important_decisions, earlier.important_decisions),
            validation_state: pick(self.validation_state, earlier.validation_state),
            unresolved_issues: pick(self.unresolved_issues, earlier.unresolved_issues),
        }
    }

    /// The fields other than the next action that are set, each with its label.
    pub fn notes(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let fields = [
            ("work completed", &self.work_completed),
            ("validation", &self.validation_state),
            ("unresolved", &self.unresolved_issues),
            ("decisions", &self.important_decisions),
        ];
        fields.into_iter().filter_map(|(label, text)| Some((label, text.as_deref()?)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Pending,
    Active,
    Completed,
    Blocked,
}
