//! Where a track stands.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::brief::{OthersGoal, held_by_others};
use super::parts::{self, Excerpt, GoalCard, WhereLeft};
use crate::base::time::Time;
use crate::domain::landing::rows::Done;
use crate::domain::project::completion::{self, CoverageCounts};
use crate::domain::project::events::{BlockerRecorded, Finding, Review};
use crate::domain::project::goals::{self, Wait};
use crate::domain::project::rows::{
    Basis, Blocker, FIRST_TRACK, GoalCounts, Plan, Status, Step, Track,
};
use crate::domain::project::{TrackView, tracks};
use crate::domain::{CloneId, GoalId, TaskId, TrackId, refuse};
use crate::error::Result;
use crate::log::Seq;
use crate::ops::fleet::listing::{self, Listing};
use crate::ops::history::SeqOrTime;
use crate::ops::landing::survey;
use crate::ops::operation::{Effect, Operation};
use crate::ops::{Context, import};

pub const GOALS_SHOWN: usize = 30;
/// More than fit in one reply.
const PAGE: usize = 2_500;

#[derive(Deserialize, JsonSchema)]
pub struct GetStatus {
    /// List the goals from here
    offset: Option<usize>,
    /// Claims of every project
    all: Option<bool>,
}

impl Operation for GetStatus {
    type Reply = StatusReport;
    const NAME: &str = "status";
    const ABOUT: &str =
        "Where the project stands: goal, next action, evidence, blockers, decisions, claims.";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, context: &Context) -> Result<StatusReport> {
        let extent = self.offset.map_or(Extent::Summary, Extent::GoalsFrom);
        status(context, extent, None, self.all.unwrap_or(false))
    }
}

/// How much of the long lists is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Summary,
    GoalsFrom(usize),
}

/// The status now, with the claims, or as it stood `at` some point.
pub fn status(
    context: &Context,
    extent: Extent,
    at: Option<SeqOrTime>,
    all_projects: bool,
) -> Result<StatusReport> {
    let seq = at.map(|at| at.through(context)).transpose()?;
    if let Some(seq) = seq
        && let last = context.log.head()?.seq
        && seq > last
    {
        let last = crate::base::text::count(last, "event");
        refuse!(UnknownEvent, "there is no event {seq}: the log has {last}");
    }
    if seq.is_none() {
        survey::take(context);
    }
    let mut report = context.read_as_of(seq, |view| {
        let mut report = StatusReport::of(view, extent);
        report.more.as_of = seq.map(|_| view.state.head().at);
        Ok(report)
    })?;
    if seq.is_none() && !matches!(extent, Extent::GoalsFrom(_)) {
        report.claims = Some(listing::list(context, all_projects)?);
        report.more.all_projects = all_projects;
        report.more.unadopted = context.workspace.ignored.clone();
        report.more.importable = import::hint(context);
    }
    Ok(report)
}

#[derive(Serialize)]
pub struct StatusReport {
    track: String,
    pub track_number: TrackId,
    /// The last event that this status reflects.
    pub seq: Seq,
    objective: Option<String>,
    scope_file: Option<String>,
    scope_revision: Option<u64>,
    pub current_goal: Option<GoalId>,
    next_action: Option<String>,
    dead_ends: Vec<String>,
    last_checkpoint_at: Option<String>,
    pub goals: Vec<GoalReport>,
    open_blockers: Vec<BlockerReport>,
    pub coverage: CoverageCounts,
    completed_at: Option<String>,
    overridden: Vec<String>,
    /// Those made when the project was completed.
    remarks: Vec<Finding>,
    pub other_open_tracks: Vec<String>,
    /// Absent from a past status: whether a claim stood then depends on presence, which is not
    /// kept.
    #[serde(flatten)]
    pub claims: Option<Listing>,
    #[serde(skip)]
    pub more: StatusDetails,
}

/// What only the text shows.
pub struct StatusDetails {
    pub extent: Extent,
    pub track: Track,
    pub is_only_track: bool,
    /// The current goal, or else the next ready one.
    pub subject: Option<GoalCard>,
    pub position: WhereLeft,
    pub active: Vec<OthersGoal>,
    pub counts: GoalCounts,
    pub evidence: Vec<String>,
    pub blockers: Excerpt<String>,
    pub decisions: Excerpt<String>,
    /// For a past status, when its last event was recorded.
    pub as_of: Option<Time>,
    pub all_projects: bool,
    /// A `.scope` folder that is passed over.
    pub unadopted: Option<PathBuf>,
    /// scope-mcp's state, while the log has no work.
    pub importable: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct GoalReport {
    id: GoalId,
    title: String,
    pub status: Status,
    pub depends_on: Vec<GoalId>,
    description: Option<String>,
    pub held_by: Option<String>,
    pub validation: Option<String>,
    checks: Vec<TaskId>,
    /// Null until it is completed.
    pub basis: Option<Basis>,
    pub overridden: Vec<String>,
    /// Its doubts, remarks and evidence.
    #[serde(flatten)]
    pub review: Review,
    pub explanation: Option<String>,
    not_run: Vec<TaskId>,
    /// The person who signed off its doubts or override.
    pub accepted_by: Option<String>,
    /// The other clone in which it was completed, and in which its checks passed if they did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_in: Option<CloneId>,
    /// Whether it was sent back, and has not been completed since.
    pub reopened: bool,
    /// Those of its dependencies that are so.
    pub reopened_dependencies: Vec<GoalId>,
    /// Those of a completed goal, oldest first.
    pub commits: Vec<String>,
    /// Whether its work has been in the target branch. Null if there is nothing to land.
    pub landed: Option<bool>,
    /// Whether it has not, and committing it is not all that it takes.
    #[serde(skip)]
    pub awaits_landing: bool,
    #[serde(skip)]
    pub card: GoalCard,
    #[serde(skip)]
    pub wait: Option<Wait>,
}

#[derive(Serialize)]
struct BlockerReport {
    seq: u64,
    goal_id: Option<GoalId>,
    text: Option<String>,
}

impl StatusReport {
    pub fn of(view: &TrackView, extent: Extent) -> StatusReport {
        let (track, plan, current_goal) = (&view.track, view.plan(), view.current_goal());
        let subject = current_goal.clone().or_else(|| view.focus().goal().map(Into::into));
        let position = WhereLeft::of(view, subject.as_deref());
        let (skipped, most) = match extent {
            Extent::Whole => (0, usize::MAX),
            Extent::Summary => (0, GOALS_SHOWN),
            Extent::GoalsFrom(offset) => (offset, PAGE),
        };
        let hides_completed = extent == Extent::Summary && plan.0.len() > GOALS_SHOWN;
        let goals =
            plan.0.iter().filter(|(_, it)| !hides_completed || it.status != Status::Completed);
        let blocker = |(number, it): (&u64, &Blocker)| BlockerReport {
            seq: *number,
            goal_id: it.goal.clone(),
            text: view.stored(it.seq).map(|it: BlockerRecorded| it.text),
        };
        StatusReport {
            track: track.name().to_owned(),
            track_number: view.id,
            seq: view.state.head().seq,
            objective: track.objective.clone(),
            scope_file: track.scope_file.clone(),
            scope_revision: track.documents.last().map(|document| document.number),
            current_goal,
            next_action: track.has_work().then(|| position.next_action.clone()),
            dead_ends: position.dead_ends.clone(),
            last_checkpoint_at: track.last_checkpoint.map(Time::exact),
            goals: goals.skip(skipped).take(most).map(|it| goal_report(view, &plan, it)).collect(),
            open_blockers: track.open_blockers.iter().take(most).map(blocker).collect(),
            coverage: completion::counts(view),
            completed_at: track.completion.as_ref().map(|completion| completion.at.exact()),
            overridden: track.completion.iter().flat_map(|it| it.overridden.clone()).collect(),
            remarks: track.completion.iter().flat_map(|it| it.remarks.clone()).collect(),
            other_open_tracks: parts::other_tracks(view),
            claims: None,
            more: StatusDetails {
                extent,
                track: Track::clone(track),
                is_only_track: tracks::last(view.state) <= FIRST_TRACK,
                subject: subject.map(|goal| GoalCard::of(view, &goal)),
                position,
                active: held_by_others(view, None, 100),
                counts: plan.counts(),
                evidence: view.evidence_lines().collect(),
                blockers: parts::blockers(view, 8),
                decisions: Excerpt::of(view.decision_lines(), 8, track.decisions as usize),
                as_of: None,
                all_projects: false,
                unadopted: None,
                importable: None,
            },
        }
    }
}

pub fn goal_report(view: &TrackView, plan: &Plan, (id, step): (&GoalId, &Step)) -> GoalReport {
    let (goal, hold) = (view.goal(id), view.track.holds.get(id));
    let is_anonymous = hold.is_some_and(|hold| hold.by.session.is_none());
    let (landing, done) = (
        view.caller.landing,
        goal.evidence.as_ref().and_then(|_| Done::find(view.state, view.id, id)),
    );
    let landed = done.as_ref().and_then(|it| landing.has_landed(it));
    GoalReport {
        commits: done.iter().flat_map(|it| landing.commits(it)).collect(),
        landed,
        awaits_landing: landed == Some(false) && !done.is_some_and(|it| landing.is_on_target(&it)),
        id: id.clone(),
        title: goal.title.clone(),
        status: step.status,
        depends_on: step.depends_on.clone(),
        description: goal.description.clone(),
        held_by: hold.and_then(|hold| hold.by.id()),
        validation: goal.evidence.as_ref().map(|evidence| evidence.validation.clone()),
        checks: goal.checks.clone(),
        basis: goal.evidence.as_ref().map(|_| step.basis),
        overridden: goal.evidence.iter().flat_map(|it| it.overridden.clone()).collect(),
        review: goal.evidence.as_ref().map(|it| it.review.clone()).unwrap_or_default(),
        explanation: goal.evidence.as_ref().and_then(|it| it.explanation.clone()),
        not_run: goal.evidence.iter().flat_map(|it| it.not_run.clone()).collect(),
        accepted_by: goal.evidence.as_ref().and_then(|it| it.accepted_by.as_ref()).map(|by| {
            let is_plain = |name: &String| !name.is_empty() && by.pulled_from.is_none();
            by.person.clone().filter(is_plain).unwrap_or_else(|| by.name())
        }),
        completed_in: goal.evidence.as_ref().and_then(|it| it.pulled_from.clone()),
        reopened: step.is_reopened,
        reopened_dependencies: step
            .depends_on
            .iter()
            .filter(|id| plan.0.get(*id).is_some_and(|it| it.is_reopened))
            .cloned()
            .collect(),
        card: GoalCard::of(view, id),
        wait: goals::waits_for(view, plan, id).filter(|_| !is_anonymous),
    }
}

#[derive(Serialize)]
pub struct TrackListing {
    pub tracks: Vec<TrackReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TrackState {
    Open,
    Completed,
    Empty,
}

#[derive(Serialize)]
pub struct TrackReport {
    pub number: TrackId,
    pub name: String,
    /// Whether the caller is on it.
    pub current: bool,
    pub state: TrackState,
    pub closed: bool,
    pub objective: Option<String>,
    pub branch: Option<String>,
    pub goals: usize,
    pub completed_goals: usize,
}

pub fn all_tracks(current: &TrackView) -> TrackListing {
    let views = (FIRST_TRACK..=tracks::last(current.state))
        .map(|id| TrackView::new(current.state, current.caller, id));
    let tracks = views
        .map(|view| TrackReport {
            number: view.id,
            name: view.track.name().to_owned(),
            current: view.id == current.id,
            state: match view.track.completion {
                Some(_) => TrackState::Completed,
                None if view.track.has_work() => TrackState::Open,
                None => TrackState::Empty,
            },
            closed: view.track.is_closed,
            objective: view.track.objective.clone(),
            branch: view.track.begun_by.as_ref().and_then(|by| by.branch.clone()),
            goals: view.plan().0.len(),
            completed_goals: view.plan().count(Status::Completed),
        })
        .collect();
    TrackListing { tracks }
}
