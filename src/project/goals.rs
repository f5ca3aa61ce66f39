//! Starting, handing over and completing goals.

use std::collections::BTreeSet;

use super::events::*;
use super::rows::{Plan, Status, Step};
use super::{Board, Events, intent};
use crate::error::{Result, refuse};
use crate::presence::who;
use crate::text;

/// The checkout as it stands when a goal starts or ends.
#[derive(Default)]
pub struct Outset {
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
pub fn start(board: &Board, goal: &str, outset: &Outset) -> Result<Events> {
    let name = text::name(goal);
    if board.known(goal)? == Status::Completed {
        refuse!(
            "goal {name} is completed. For more work on it, add a goal with set_goals and merge: true"
        );
    }
    let previous = board.own_goal();
    if previous == Some(goal) {
        return Ok(intent::reopen(board).into_iter().collect());
    }
    let plan = board.plan();
    let from = board.track.holds.get(goal).map(|hold| hold.by.clone());
    let is_stopped = board.track.blockers_of(goal).next().is_some()
        || plan.awaited(&plan.0[goal]).next().is_some();
    if is_stopped && from.is_none() {
        refuse!(
            "goal {name} is not ready: it {}. Settle that first, or call next_goal with no goal_id",
            waits_for(board, &plan, goal, &plan.0[goal])
        );
    }
    let parked = previous.map(|goal| GoalParked { goal: goal.into(), blocked: false }.into());
    let started = GoalStarted {
        goal: goal.into(),
        from,
        commit: outset.commit.clone(),
        terms: Some(outset.terms.clone()).filter(|terms| !terms.is_empty()),
    };
    Ok(parked.into_iter().chain([started.into()]).chain(intent::reopen(board)).collect())
}

/// Why an unfinished goal is not available, as a phrase that follows its name.
pub fn waits_for(board: &Board, plan: &Plan, goal: &str, step: &Step) -> String {
    if let Some(hold) = board.track.holds.get(goal) {
        return format!("is held by {} ({})", who(&hold.by), board.sight(hold).liveness.label());
    }
    let mut reasons = Vec::new();
    let blockers =
        text::names(board.track.blockers_of(goal).map(|number| format!("#{number}")), 10);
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
pub fn guard_holder(board: &Board, goal: &str) -> Result<()> {
    match board.rival(goal) {
        Some((hold, _)) if board.caller.by.session.is_some() => {
            refuse!(
                "goal {} is held by {}. To take it over, call next_goal with its goal_id",
                text::name(goal),
                who(&hold.by)
            )
        }
        _ => Ok(()),
    }
}

pub fn complete(
    board: &Board,
    completed: GoalCompleted,
    findings: Findings,
    force: bool,
) -> Result<Events> {
    board.known(&completed.goal)?;
    match &board.goal(&completed.goal).evidence {
        Some(known) if known.validation == completed.validation => Ok(Events::new()),
        Some(known) => refuse!(
            "goal {} was completed at {}, and keeps that evidence:\n{}\
             For more work on it, add a goal with set_goals and merge: true",
            text::name(&completed.goal),
            known.at,
            text::block(&known.validation, 400)
        ),
        None => guard_holder(board, &completed.goal)
            .and_then(|()| judged(board, completed, findings, force)),
    }
}

fn judged(
    board: &Board,
    mut completed: GoalCompleted,
    findings: Findings,
    force: bool,
) -> Result<Events> {
    let Findings { proofs, mut objections, weakenings, .. } = findings;
    if !objections.is_empty() && !force {
        let list: String =
            objections.iter().take(20).map(|objection| format!("- {objection}\n")).collect();
        refuse!(
            "goal {} is not complete, because of {}:\n{list}Fix what fails and run the checks with task_run. \
             With force: true it completes anyway, and is recorded as overridden.",
            text::name(&completed.goal),
            text::count(objections.len(), "check")
        );
    }
    objections.extend(
        board
            .goal(&completed.goal)
            .dropped_checks()
            .map(|check| format!("check {} was removed after the goal started", text::name(check))),
    );
    objections.extend(weakenings);
    completed.proofs = Some(proofs).filter(|proofs| !proofs.is_empty());
    completed.overridden = Some(objections).filter(|objections| !objections.is_empty());
    Ok(vec![completed.into()])
}
