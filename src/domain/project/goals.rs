//! Starting, handing over and completing goals.

use std::collections::BTreeSet;

use serde::Serialize;

use super::events::*;
use super::rows::{CheckoutWork, Goal, Origin, Plan, Status};
use super::{Events, TrackView, intent};
use crate::base::text;
use crate::domain::steering::stops;
use crate::domain::{Actor, GoalId, Result, Revision, TaskId, checks, refuse};

/// The checkout as it stands when a goal starts or ends.
#[derive(Default)]
pub struct CheckoutState {
    pub revision: Revision,
    /// A commit with what is not committed, if there is any.
    pub snapshot: Option<String>,
    pub settings: BTreeSet<String>,
}

/// What the checks say about a completion.
#[derive(Default)]
pub struct Findings {
    pub proofs: Vec<Proof>,
    /// Only `force` gets past these.
    pub objections: Vec<String>,
    /// Whether any of them is over a check that failed.
    pub has_failure: bool,
    /// An explanation gets past these too.
    pub explainable: Vec<String>,
    pub review: Review,
    /// The checks that the changes call for, and that have not passed.
    pub not_run: Vec<TaskId>,
    /// These stop nothing, but count as overrides.
    pub weakenings: Vec<String>,
    /// Whether a task failed during the goal and has not run since.
    pub has_unmended_failure: bool,
}

/// Gives `goal` to the caller, from whoever has it, and parks the caller's previous goal.
pub fn start(
    view: &TrackView,
    goal: &str,
    checkout: &CheckoutState,
    is_automatic: bool,
) -> Result<Events> {
    stops::guard(view.state, view.caller.by)?;
    let name = text::name(goal);
    if view.known(goal)? == Status::Completed {
        refuse!(
            AlreadyCompleted,
            "goal {name} is completed",
            hint = "For more work on it, add a goal with set_goals and merge: true"
        );
    }
    let previous = view.own_goal();
    if previous == Some(goal) {
        return Ok(intent::reopen(view).into_iter().collect());
    }
    let plan = view.plan();
    let from = view.track.holds.get(goal).map(|hold| hold.by.clone());
    let stops = |it: &Wait| {
        it.is_stopped || (from.is_none() && !(it.blockers.is_empty() && it.dependencies.is_empty()))
    };
    if let Some(wait) = waits_for(view, &plan, goal).filter(stops) {
        refuse!(
            NotReady,
            "goal {name} is not ready: it {}",
            wait.phrase("is "),
            hint = "Settle that first, or call next_goal with no goal_id"
        );
    }
    let parked = previous.map(|goal| GoalParked { goal: goal.into(), blocked: false }.into());
    let started = GoalStarted {
        goal: goal.into(),
        from,
        commit: checkout.revision.commit.clone(),
        uncommitted: checkout.revision.uncommitted.clone(),
        settings: Some(checkout.settings.clone()).filter(|settings| !settings.is_empty()),
        automatic: is_automatic.then_some(true),
        snapshot: checkout.snapshot.clone(),
    };
    Ok(parked.into_iter().chain([started.into()]).chain(intent::reopen(view)).collect())
}

/// Why an unfinished goal is not available.
#[derive(Serialize)]
pub struct Wait {
    /// With how it was last seen.
    holder: Option<(Actor, &'static str)>,
    blockers: Vec<u64>,
    is_blocked: bool,
    pub is_stopped: bool,
    dependencies: Vec<GoalId>,
    /// Those of them that are completed, and have yet to land.
    unlanded: Vec<GoalId>,
}

/// `None` if it is available, or completed.
pub fn waits_for(view: &TrackView, plan: &Plan, goal: &str) -> Option<Wait> {
    let step = plan.0.get(goal).filter(|step| step.status != Status::Completed)?;
    let hold = view.track.holds.get(goal);
    let wait = Wait {
        holder: hold.map(|hold| (hold.by.clone(), view.sight(hold).liveness.label())),
        blockers: view.track.blockers_of(goal).collect(),
        is_stopped: view.is_stopped(goal),
        is_blocked: step.status == Status::Blocked,
        dependencies: view.awaited(plan, step).cloned().collect(),
        unlanded: step.depends_on.iter().filter(|it| view.must_land(it)).cloned().collect(),
    };
    let waits = wait.is_stopped
        || wait.is_blocked
        || !wait.blockers.is_empty()
        || !wait.dependencies.is_empty();
    (hold.is_some() || waits).then_some(wait)
}

impl Wait {
    /// As a phrase that follows the goal's name. `is` is its verb, or nothing.
    pub fn phrase(&self, is: &str) -> String {
        if self.is_stopped {
            return format!("{is}stopped until a person resumes it");
        } else if let Some((holder, liveness)) = &self.holder {
            return format!("{is}held by {} ({liveness})", holder.name());
        }
        let blockers = text::names(self.blockers.iter().map(|number| format!("#{number}")), 10);
        let stopped = match blockers.is_empty() {
            false => Some(format!("{is}stopped by blocker {blockers}")),
            true => self.is_blocked.then(|| "was marked blocked in set_goals".to_owned()),
        };
        let unfinished = self.dependencies.iter().filter(|it| !self.unlanded.contains(it));
        let awaited =
            [(text::names(unfinished, 10), ""), (text::names(&self.unlanded, 10), " to land")];
        let awaited = awaited.into_iter().filter(|(goals, _)| !goals.is_empty());
        let awaited = awaited.map(|(goals, what)| format!("waits for {goals}{what}"));
        stopped.into_iter().chain(awaited).collect::<Vec<_>>().join(" and ")
    }
}

/// Refuses a named session that would speak for a goal that another live session holds.
pub fn guard_holder(view: &TrackView, goal: &str) -> Result<()> {
    match view.rival(goal) {
        Some((hold, _)) if view.caller.by.session.is_some() => {
            refuse!(
                HeldByAnother,
                "goal {} is held by {}",
                text::name(goal),
                hold.by.name(),
                hint = "To take it over, call next_goal with its goal_id"
            )
        }
        _ => Ok(()),
    }
}

pub fn complete(
    view: &TrackView,
    completed: GoalCompleted,
    mut findings: Findings,
    settings: &BTreeSet<String>,
    force: bool,
) -> Result<Events> {
    view.known(&completed.goal)?;
    if let Some(promise) = &view.goal(&completed.goal).promise
        && (!promise.checks.is_empty() || findings.has_unmended_failure)
    {
        findings.weakenings.extend(weakenings(&promise.settings, settings));
    }
    match &view.goal(&completed.goal).evidence {
        Some(known) if known.validation == completed.validation => Ok(Events::new()),
        Some(known) => refuse!(
            AlreadyCompleted,
            "goal {} was completed at {}, and keeps that evidence:\n{}\
             For more work on it, add a goal with set_goals and merge: true",
            text::name(&completed.goal),
            known.at,
            text::block(&known.validation, 400)
        ),
        None => {
            stops::guard(view.state, view.caller.by)?;
            if view.is_stopped(&completed.goal) && !view.caller.by.is_at_shell() {
                let goal = text::name(&completed.goal);
                refuse!(Stopped, "goal {goal} is stopped until a person resumes it");
            }
            guard_holder(view, &completed.goal)?;
            judged(view, completed, findings, force)
        }
    }
}

fn judged(
    view: &TrackView,
    mut completed: GoalCompleted,
    findings: Findings,
    force: bool,
) -> Result<Events> {
    let Findings {
        proofs,
        mut objections,
        mut explainable,
        weakenings,
        mut review,
        not_run,
        has_failure,
        ..
    } = findings;
    explainable.retain(|_| completed.explanation.is_none());
    if objections.is_empty() && !explainable.is_empty() && !force {
        refuse!(
            ChecksInDoubt,
            "goal {} is not complete, because its checks are in doubt:\n{}Put that right and run \
             the checks again",
            text::name(&completed.goal),
            String::from_iter(explainable.iter().map(|it| text::block(it, 2_500))),
            hint = "If it is meant, give complete_goal an `explanation`. The goal then completes \
                as asserted, for a person to accept."
        );
    }
    if !objections.is_empty() && !force {
        let list: String =
            objections.iter().take(20).map(|objection| format!("- {objection}\n")).collect();
        let list = list + &checks::advice(&objections);
        refuse!(
            ChecksNotPassed,
            "goal {} is not complete, because of {}:\n{list}{} with task_run",
            text::name(&completed.goal),
            text::count(objections.len(), "check"),
            if has_failure { "Fix what fails and run the checks" } else { "Run the checks" },
            hint = "With force: true it completes anyway, and is recorded as overridden."
        );
    }
    objections.extend(explainable);
    objections.extend(
        view.goal(&completed.goal)
            .dropped_checks()
            .map(|check| format!("check {} was removed after the goal started", text::name(check))),
    );
    // What counts as an override is not said twice.
    review.doubts.retain(|it| weakenings.is_empty() || it.code != "checks_weakened");
    objections.extend(weakenings);
    completed.proofs = Some(proofs).filter(|it| !it.is_empty() && review.doubts.is_empty());
    completed.review = Some(review).filter(|it| *it != Review::default());
    completed.not_run = Some(not_run).filter(|it| !it.is_empty());
    completed.overridden = Some(objections).filter(|objections| !objections.is_empty());
    Ok(vec![completed.into()])
}

/// Where the goal's work began, and where earlier work that it answers for did.
pub fn origins(view: &TrackView, goal: &str) -> (Origin, Option<Origin>) {
    let (goal, work) = (view.goal(goal), CheckoutWork::of(view.state, view.caller.by));
    if let Some(origin) = &goal.origin {
        return (origin.clone(), goal.inherited.clone());
    }
    // A goal can be completed without having been started.
    let since = |(seq, revision)| Origin { seq, revision, ..Origin::default() };
    let last = work.completed.clone().filter(|(seq, _)| *seq > goal.added);
    (
        work.unreviewed.clone().unwrap_or(since(last.unwrap_or((
            goal.added,
            Revision { commit: goal.added_at.clone(), uncommitted: None },
        )))),
        None,
    )
}

/// The start of a setting that gives every goal a check.
pub const EVERY_GOAL: &str = "goals.checks ";

/// The goal's own checks, and those that every goal has now or had when this one started.
pub fn required_checks(goal: &Goal, settings: &BTreeSet<String>) -> Vec<TaskId> {
    let settings = goal.promise.iter().flat_map(|it| &it.settings).chain(settings);
    let common = settings.filter_map(|it| it.strip_prefix(EVERY_GOAL)).map(TaskId::from);
    goal.checks.iter().cloned().chain(common).collect()
}

/// Entries under these keys loosen the checks. The others tighten them.
const LOOSENING: [&str; 3] = ["exclude", "ignore", "outputs"];

/// The ways in which the `[tasks]` settings `now` ask less than they did `then`.
pub fn weakenings(then: &BTreeSet<String>, now: &BTreeSet<String>) -> Vec<String> {
    let loosens = |term: &&String| LOOSENING.iter().any(|key| term.starts_with(key));
    let gained =
        now.difference(then).filter(loosens).map(|term| format!("scope.toml gained: {term}"));
    let lost = then
        .difference(now)
        .filter(|term| !loosens(term))
        .map(|term| format!("scope.toml lost or changed: {term}"));
    gained.chain(lost).collect()
}
