//! Starting, handing over and completing goals.

use super::events::*;
use super::rows::{Plan, Status, Step};
use super::{Board, Events, intent};
use crate::error::{Result, refuse};
use crate::presence::{Liveness, who};
use crate::text;

/// Gives `goal` to the caller, from whoever has it, and parks the caller's previous goal.
pub fn start(board: &Board, goal: &str, commit: Option<&str>) -> Result<Events> {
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
    let started = GoalStarted { goal: goal.into(), from, commit: commit.map(Into::into) };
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

/// Refuses a named session that would speak for a goal on which another is working.
pub fn guard_holder(board: &Board, goal: &str) -> Result<()> {
    match board.rival(goal) {
        Some((hold, seen))
            if seen.liveness == Liveness::Working && board.caller.by.session.is_some() =>
        {
            refuse!(
                "goal {} is held by {}, which is working on it. To take it over, call next_goal with its goal_id",
                text::name(goal),
                who(&hold.by)
            )
        }
        _ => Ok(()),
    }
}

pub fn complete(board: &Board, completed: GoalCompleted) -> Result<Events> {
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
        None => guard_holder(board, &completed.goal).map(|()| vec![completed.into()]),
    }
}
