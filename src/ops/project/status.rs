//! Where a track stands, in words and as data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::intent::heading;
use crate::base::text;
use crate::base::text::{block, count};
use crate::base::time::Time;
use crate::domain::TrackId;
use crate::domain::project::events::Covered;
use crate::domain::project::rows::{Plan, Stamp, Step, Tracks};
use crate::domain::project::{Focus, TrackView, completion, goals, rows, tracks};
use crate::error::Result;
use crate::log::Seq;
use crate::ops::Context;
use crate::ops::fleet::{listing, recent_edits};
use crate::ops::operation::{Effect, Operation};
use crate::views;
use crate::views::reply::{REPLY_ROOM, page};

const GOALS_SHOWN: usize = 30;
const ITEM: usize = 400;

#[derive(Deserialize, JsonSchema)]
pub struct Status {
    /// List the goals from here
    offset: Option<usize>,
    /// Claims of every project
    all: Option<bool>,
}

impl Operation for Status {
    type Reply = String;

    const NAME: &str = "status";
    const ABOUT: &str =
        "Where the project stands: goal, next action, evidence, blockers, decisions, claims.";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, context: &Context) -> Result<String> {
        let status = context.read(|view| Ok(text(view, self.offset)))?;
        if self.offset.is_some() {
            return Ok(status);
        }
        let all = self.all.unwrap_or(false);
        let most = (REPLY_ROOM.saturating_sub(status.len()) / 300).min(if all { 100 } else { 20 });
        Ok(status + &views::claims::summary(&listing::list(context, all)?, most) + &hints(context))
    }
}

/// What the user should know about where the log is.
pub fn hints(context: &Context) -> String {
    let ignored = context.workspace.ignored.as_deref().map(crate::workspace::not_adopted);
    ignored.map(|why| format!("Note: {why}.\n")).unwrap_or_default()
        + &crate::ops::import::hint(context).as_deref().map(views::import::hint).unwrap_or_default()
}

/// The goal that a status is about, and whether work on it has begun.
fn subject(view: &TrackView) -> (Option<String>, bool) {
    match view.focus() {
        Focus::Own(goal) => (Some(goal), true),
        Focus::Left(goals) => (goals.into_iter().next(), true),
        focus => {
            // A person looking on has no goal, and wants to see the one being worked on.
            let by = view.caller.by;
            let holds = view
                .track
                .holds
                .iter()
                .filter(|_| by.session.is_none() && view.track.completion.is_none());
            match holds.max_by_key(|(_, hold)| (hold.by.checkout == by.checkout, hold.seq)) {
                Some((goal, _)) => (Some(goal.clone()), true),
                None => (focus.goal().map(Into::into), false),
            }
        }
    }
}

pub fn current_goal(view: &TrackView) -> Option<String> {
    let (goal, begun) = subject(view);
    goal.filter(|_| begun)
}

/// The whole status, or with `offset` just the goals from there on.
pub fn text(view: &TrackView, offset: Option<usize>) -> String {
    let (track, plan) = (&view.track, view.plan());
    let counts = format!("Goals: {}.\n", goal_counts(&plan));
    if let Some(offset) = offset {
        let lines = plan.0.iter().skip(offset).map(|(id, step)| goal_line(view, &plan, id, step));
        return counts + &page(lines, offset, plan.0.len(), usize::MAX, REPLY_ROOM);
    }
    let mut out = String::new();
    if tracks::last(view.state) > rows::FIRST_TRACK {
        out += &format!("Track: {} (#{})\n", text::name(track.name()), view.id);
    }
    if !track.has_work() {
        return out
            + "No project is recorded here yet. Begin with init_project.\n"
            + &other_tracks(view);
    }
    out += &match &track.objective {
        Some(objective) => format!("Objective:\n{}", block(objective, 1_500)),
        None => "Objective: none recorded. Call init_project.\n".to_owned(),
    };
    out += &completion(view);
    let (goal, begun) = subject(view);
    if let Some(goal) = &goal {
        let label = if begun { "Current goal" } else { "Next ready goal" };
        out += &format!("{label}:\n{}", block(&view.label(goal), 600));
    }
    out += &position(view, goal.as_deref());
    out += &counts;
    let brief_list = plan.0.len() > GOALS_SHOWN;
    let listed =
        plan.0.iter().filter(|(_, step)| !brief_list || step.status != rows::Status::Completed);
    out +=
        &page(listed.map(|(id, step)| goal_line(view, &plan, id, step)), 0, 0, GOALS_SHOWN, 5_000);
    if brief_list || out.len() > 5_000 {
        out += &format!("[For all {} goals, call status with offset: 0.]\n", plan.0.len());
    }
    out += &evidence(view);
    out += &list("Open blockers", view.blocker_lines(), track.open_blockers.len(), 8);
    out += &list("Recent decisions", view.decision_lines(), track.decisions as usize, 8);
    out += &format!("Coverage: {}.\n", coverage_counts(view));
    out += &scope(view);
    out + &other_tracks(view)
}

fn goal_line(view: &TrackView, plan: &Plan, id: &str, step: &Step) -> String {
    let is_plain = step.status == rows::Status::Completed
        || view.track.holds.get(id).is_some_and(|hold| hold.by.session.is_none());
    let why = if is_plain { String::new() } else { goals::waits_for(view, plan, id, step) };
    let why = if why.is_empty() { why } else { format!(" ({})", why.trim_start_matches("is ")) };
    let goal = view.goal(id);
    let (status, checks) = match step.status {
        rows::Status::Completed => (format!("completed, {}", step.basis.label()), String::new()),
        status => (
            status.label().to_owned(),
            checks_of(&goal).map(|checks| format!(" ({checks})")).unwrap_or_default(),
        ),
    };
    block(&format!("[{status}] {}{why}{checks}", view.label(id)), 800)
}

/// "checks: cargo:test", and any that were taken away.
pub fn checks_of(goal: &rows::Goal) -> Option<String> {
    let lists = [
        ("checks", text::names(&goal.checks, 5)),
        ("overridden by removing", text::names(goal.dropped_checks(), 5)),
    ];
    let lists: Vec<_> = lists
        .iter()
        .filter(|(_, list)| !list.is_empty())
        .map(|(label, list)| format!("{label}: {list}"))
        .collect();
    Some(lists.join("; ")).filter(|text| !text.is_empty())
}

fn scope(view: &TrackView) -> String {
    let file = text::name(view.track.scope_file.as_deref().unwrap_or("SCOPE.md"));
    let Some(summary) = view.scope_summary() else {
        return format!("Scope: no base scope is recorded; read {file}.\n");
    };
    let documents = view.track.documents.iter().enumerate();
    let newest = documents.skip(view.track.documents.len().saturating_sub(6));
    let index: String =
        newest.map(|(index, document)| block(&heading(index, document), ITEM)).collect();
    format!("Scope: {summary} (scope file {file}). get_effective_scope has the text.\n{index}")
}

/// A goal's next action, dead ends and notes, or the project's.
pub fn position(view: &TrackView, goal: Option<&str>) -> String {
    let (action, written) = view.next_action(goal);
    let mut out = format!(
        "Next action{}:\n{}",
        provenance(written.as_ref(), view.state.now()),
        long_block(&action, 10_000)
    );
    let edited = text::names(recent_edits::edited_since_written(view, goal), 20);
    out += &list(
        "Files edited since then",
        Some(edited).filter(|it| !it.is_empty()).into_iter(),
        0,
        1,
    );
    let dead_ends = dead_ends(view, goal);
    out += &list("Dead ends (tried, and failed)", dead_ends.iter().cloned(), dead_ends.len(), 8);
    let position = view.position(goal);
    out += &list(
        "Notes",
        position.given.notes().map(|(label, note)| format!("{label}: {note}")),
        0,
        4,
    );
    if let Some(at) = position.saved.as_ref().map(|saved| saved.at).or(view.track.last_checkpoint) {
        out += &format!("Last checkpoint: {at} ({}).\n", at.ago(view.state.now()));
    }
    out
}

/// Text that has to be read whole, so a cut is pointed out.
pub fn long_block(text: &str, max: usize) -> String {
    let shown = block(text, max);
    if shown.len() + 8 < max {
        return shown;
    }
    format!("{shown}[Cut from {} bytes. `scope status --json` has it whole.]\n", text.len())
}

/// The goal's dead ends and then the project's, newest first.
pub fn dead_ends(view: &TrackView, goal: Option<&str>) -> Vec<String> {
    let owners = goal.map(Some).into_iter().chain([None]);
    owners.flat_map(|owner| view.position(owner).dead_ends.clone().into_iter().rev()).collect()
}

/// " (written 5 min ago on branch main)".
pub fn provenance(written: Option<&Stamp>, now: Time) -> String {
    let Some(Stamp { at, branch, .. }) = written else {
        return " (derived from the goals)".to_owned();
    };
    let branch = branch
        .as_deref()
        .map(|branch| format!(" on branch {}", text::name(&text::clip(branch, 100))));
    format!(" (written {}{})", at.ago(now), branch.unwrap_or_default())
}

/// A heading and up to `most` marked items, or nothing if there are none.
pub fn list(
    heading: &str,
    items: impl Iterator<Item = String>,
    total: usize,
    most: usize,
) -> String {
    let items: String = items.take(most).map(|item| block(&item, ITEM)).collect();
    match total {
        _ if items.is_empty() => items,
        total if total > most => {
            format!("{heading} ({most} of {total}; `scope replay` has all):\n{items}")
        }
        _ => format!("{heading}:\n{items}"),
    }
}

pub fn evidence(view: &TrackView) -> String {
    list("Recent evidence", view.evidence_lines(), 0, 5)
}

pub fn completion(view: &TrackView) -> String {
    let Some(rows::Completion { at, overridden }) = &view.track.completion else {
        return String::new();
    };
    if overridden.is_empty() {
        return format!("Project complete since {at}.\n");
    }
    let overridden = list("Overridden", overridden.iter().cloned(), 0, usize::MAX);
    format!("Project complete since {at}, by force.\n{overridden}")
}

fn tally(counts: &[(usize, &str)]) -> String {
    let present = counts.iter().filter(|(n, _)| *n > 0);
    present.map(|(n, label)| format!("{n} {label}")).collect::<Vec<_>>().join(", ")
}

/// "3 goals (2 completed, 1 pending); of the completed, 1 verified, 1 asserted".
pub fn goal_counts(plan: &Plan) -> String {
    use rows::Basis::*;
    use rows::Status::*;
    if plan.0.is_empty() {
        return "no goals".to_owned();
    }
    let statuses =
        [Completed, Active, Blocked, Pending].map(|status| (plan.count(status), status.label()));
    let resting_on = |basis| {
        plan.0.values().filter(|step| step.status == Completed && step.basis == basis).count()
    };
    let bases =
        tally(&[Verified, Asserted, Overridden].map(|basis| (resting_on(basis), basis.label())));
    let bases = if bases.is_empty() { bases } else { format!("; of the completed, {bases}") };
    format!("{} ({}){bases}", count(plan.0.len(), "goal"), tally(&statuses))
}

pub fn coverage_counts(view: &TrackView) -> String {
    let summary = CoverageSummary::of(view);
    let CoverageSummary { fulfilled, deferred, missing, stale } = summary;
    match tally(&[(fulfilled, "fulfilled"), (deferred, "deferred"), (missing, "missing")]) {
        counts if counts.is_empty() => "none recorded".to_owned(),
        counts if stale > 0 => format!("{counts}; {stale} stale"),
        counts => counts,
    }
}

pub fn other_tracks(view: &TrackView) -> String {
    let tracks = view.state.get::<Tracks>("");
    let others = tracks.open.iter().rev().filter(|id| **id != view.id);
    let names = text::names(others.map(|id| tracks::label(view.state, *id)), 5);
    if names.is_empty() {
        return names;
    }
    format!("Other open tracks: {names}. init_project with `track` joins one.\n")
}

#[derive(Serialize)]
pub struct Report {
    track: String,
    track_number: TrackId,
    /// The last event that this status reflects.
    seq: Seq,
    objective: Option<String>,
    scope_file: Option<String>,
    scope_revision: Option<u64>,
    current_goal: Option<String>,
    next_action: Option<String>,
    dead_ends: Vec<String>,
    last_checkpoint_at: Option<String>,
    goals: Vec<GoalReport>,
    open_blockers: Vec<BlockerReport>,
    coverage: CoverageSummary,
    completed_at: Option<String>,
    overridden: Vec<String>,
    other_open_tracks: Vec<String>,
    /// Absent from a past status: whether a claim stood then depends on presence, which is not kept.
    #[serde(flatten)]
    pub claims: Option<listing::Listing>,
}

#[derive(Serialize)]
struct GoalReport {
    id: String,
    title: String,
    status: rows::Status,
    depends_on: Vec<String>,
    description: Option<String>,
    held_by: Option<String>,
    validation: Option<String>,
    checks: Vec<String>,
    /// Null until it is completed.
    basis: Option<rows::Basis>,
    overridden: Vec<String>,
}

#[derive(Serialize)]
struct BlockerReport {
    seq: u64,
    goal_id: Option<String>,
    text: Option<String>,
}

#[derive(Serialize)]
struct CoverageSummary {
    fulfilled: usize,
    deferred: usize,
    missing: usize,
    stale: usize,
}

impl CoverageSummary {
    fn of(view: &TrackView) -> CoverageSummary {
        let coverage = view.coverage();
        let with = |status| coverage.0.values().filter(|(item, _)| item.status == status).count();
        CoverageSummary {
            fulfilled: with(Covered::Fulfilled),
            deferred: with(Covered::Deferred),
            missing: with(Covered::Missing),
            stale: coverage.0.values().filter(|(_, seq)| completion::is_stale(view, *seq)).count(),
        }
    }
}

pub fn report(view: &TrackView) -> Report {
    let track = &view.track;
    let (goal, begun) = subject(view);
    let goal_report = |(id, step): (&String, &Step)| {
        let goal = view.goal(id);
        GoalReport {
            id: id.clone(),
            title: goal.title.clone(),
            status: step.status,
            depends_on: step.depends_on.clone(),
            description: goal.description.clone(),
            checks: goal.checks.clone(),
            basis: goal.evidence.as_ref().map(|_| step.basis),
            overridden: goal.evidence.iter().flat_map(|it| it.overridden.clone()).collect(),
            held_by: track.holds.get(id).and_then(|hold| hold.by.id()),
            validation: goal.evidence.as_ref().map(|evidence| evidence.validation.clone()),
        }
    };
    let blocker_report = |(number, blocker): (&u64, &rows::Blocker)| BlockerReport {
        seq: *number,
        goal_id: blocker.goal.clone(),
        text: view
            .stored(blocker.seq)
            .map(|it: crate::domain::project::events::BlockerRecorded| it.text),
    };
    let open = view.state.get::<Tracks>("");
    let others = open.open.iter().filter(|id| **id != view.id);
    Report {
        track: track.name().to_owned(),
        track_number: view.id,
        claims: None,
        seq: view.state.head().seq,
        objective: track.objective.clone(),
        scope_file: track.scope_file.clone(),
        scope_revision: track.documents.last().map(|document| document.number),
        next_action: track.has_work().then(|| view.next_action(goal.as_deref()).0),
        dead_ends: dead_ends(view, goal.as_deref()),
        current_goal: goal.filter(|_| begun),
        last_checkpoint_at: track.last_checkpoint.map(Time::exact),
        goals: view.plan().0.iter().map(goal_report).collect(),
        open_blockers: track.open_blockers.iter().map(blocker_report).collect(),
        coverage: CoverageSummary::of(view),
        completed_at: track.completion.as_ref().map(|completion| completion.at.exact()),
        overridden: track.completion.iter().flat_map(|it| it.overridden.clone()).collect(),
        other_open_tracks: others.map(|id| tracks::label(view.state, *id)).collect(),
    }
}

#[derive(Serialize)]
pub struct TrackReport {
    pub number: TrackId,
    pub name: String,
    /// Whether the caller is on it.
    pub current: bool,
    /// `open`, `completed` or `empty`.
    pub state: &'static str,
    pub objective: Option<String>,
    pub branch: Option<String>,
    pub goals: usize,
    pub completed_goals: usize,
}

pub fn all_tracks(current: &TrackView) -> Vec<TrackReport> {
    let boards = (rows::FIRST_TRACK..=tracks::last(current.state))
        .map(|id| TrackView::new(current.state, current.caller, id));
    boards
        .map(|view| TrackReport {
            number: view.id,
            name: view.track.name().to_owned(),
            current: view.id == current.id,
            state: match view.track.completion {
                Some(_) => "completed",
                None if view.track.has_work() => "open",
                None => "empty",
            },
            objective: view.track.objective.clone(),
            branch: view.track.begun_by.as_ref().and_then(|by| by.branch.clone()),
            goals: view.plan().0.len(),
            completed_goals: view.plan().count(rows::Status::Completed),
        })
        .collect()
}
