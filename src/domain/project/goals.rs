//! Starting, handing over and completing goals.

use std::collections::BTreeSet;

use super::events::*;
use super::rows::{Plan, Status, Step};
use super::{Events, TrackView, intent};
use crate::base::text;
use crate::domain::{Result, refuse};

/// The checkout as it stands when a goal starts or ends.
#[derive(Default)]
pub struct CheckoutState {
    pub commit: Option<String>,
    pub terms: BTreeSet<String>,
}

/// What the checks say about a completion.
#[derive(Default)]
pub struct Findings {
    pub proofs: Vec<Proof>,
    /// Only `force` gets past these.
    pub objections: Vec<String>,
    /// These stop nothing, but count as overrides.
    pub weakenings: Vec<String>,
    /// Whether a task failed during the goal and has not run since.
    pub has_unmended_failure: bool,
}

/// Gives `goal` to the caller, from whoever has it, and parks the caller's previous goal.
pub fn start(view: &TrackView, goal: &str, outset: &CheckoutState) -> Result<Events> {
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
    let is_stopped = view.track.blockers_of(goal).next().is_some()
        || plan.awaited(&plan.0[goal]).next().is_some();
    if is_stopped && from.is_none() {
        refuse!(
            NotReady,
            "goal {name} is not ready: it {}",
            waits_for(view, &plan, goal, &plan.0[goal]),
            hint = "Settle that first, or call next_goal with no goal_id"
        );
    }
    let parked = previous.map(|goal| GoalParked { goal: goal.into(), blocked: false }.into());
    let started = GoalStarted {
        goal: goal.into(),
        from,
        commit: outset.commit.clone(),
        terms: Some(outset.terms.clone()).filter(|terms| !terms.is_empty()),
    };
    Ok(parked.into_iter().chain([started.into()]).chain(intent::reopen(view)).collect())
}

/// Why an unfinished goal is not available, as a phrase that follows its name.
pub fn waits_for(view: &TrackView, plan: &Plan, goal: &str, step: &Step) -> String {
    if let Some(hold) = view.track.holds.get(goal) {
        return format!("is held by {} ({})", hold.by.name(), view.sight(hold).liveness.label());
    }
    let mut reasons = Vec::new();
    let blockers = text::names(view.track.blockers_of(goal).map(|number| format!("#{number}")), 10);
    if !blockers.is_empty() {
        reasons.push(format!("is stopped by blocker {blockers}"));
    } else if step.status == Status::Blocked {
        reasons.push("was marked blocked in set_goals".to_owned());
    }
    let awaited = text::names(plan.awaited(step), 10);
    if !awaited.is_empty() {
        reasons.push(format!("waits for {awaited}"));
    }
    reasons.join(" and ")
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
    findings: Findings,
    force: bool,
) -> Result<Events> {
    view.known(&completed.goal)?;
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
        None => guard_holder(view, &completed.goal)
            .and_then(|()| judged(view, completed, findings, force)),
    }
}

fn judged(
    view: &TrackView,
    mut completed: GoalCompleted,
    findings: Findings,
    force: bool,
) -> Result<Events> {
    let Findings { proofs, mut objections, weakenings, .. } = findings;
    if !objections.is_empty() && !force {
        let list: String =
            objections.iter().take(20).map(|objection| format!("- {objection}\n")).collect();
        refuse!(
            ChecksNotPassed,
            "goal {} is not complete, because of {}:\n{list}Fix what fails and run \
             the checks with task_run",
            text::name(&completed.goal),
            text::count(objections.len(), "check"),
            hint = "With force: true it completes anyway, and is recorded as overridden."
        );
    }
    objections.extend(
        view.goal(&completed.goal)
            .dropped_checks()
            .map(|check| format!("check {} was removed after the goal started", text::name(check))),
    );
    objections.extend(weakenings);
    completed.proofs = Some(proofs).filter(|proofs| !proofs.is_empty());
    completed.overridden = Some(objections).filter(|objections| !objections.is_empty());
    Ok(vec![completed.into()])
}
