//! Decisions and blockers.

use super::Board;
use super::events::{BlockerRecorded, BlockerResolved, DecisionRecorded};
use super::rows::Status;
use crate::error::{Result, refuse};
use crate::text;

pub fn decide(board: &Board, text: &str, supersedes: Option<u64>) -> Result<DecisionRecorded> {
    let recorded = board.track.decisions;
    if let Some(old) = supersedes {
        match board.decision(old).map(|decision| decision.superseded_by) {
            Some(None) => {}
            Some(Some(newer)) => {
                refuse!("decision #{old} was already superseded by #{newer}. Supersede that one")
            }
            None => refuse!(
                "there is no decision #{old} to supersede: this track has {}, numbered from 1",
                text::count(recorded, "decision")
            ),
        }
    }
    let goal = board.own_goal().map(Into::into);
    Ok(DecisionRecorded { number: recorded + 1, text: text.into(), supersedes, goal })
}

pub fn block(board: &Board, text: &str, goal: Option<&str>) -> Result<BlockerRecorded> {
    if let Some(goal) = goal
        && board.known(goal)? == Status::Completed
    {
        refuse!(
            "goal {} is completed, so nothing can stop it. Leave goal_id out",
            text::name(goal)
        );
    }
    goal.map_or(Ok(()), |goal| super::goals::guard_holder(board, goal))?;
    // An event holds no larger integer.
    if board.track.blockers >= i64::MAX.unsigned_abs() {
        refuse!("this track has used the last number for a blocker. Start another track");
    }
    Ok(BlockerRecorded {
        number: board.track.blockers + 1,
        text: text.into(),
        goal: goal.map(Into::into),
    })
}

/// `None` if the blocker is already resolved.
pub fn resolve(board: &Board, number: u64) -> Result<Option<BlockerResolved>> {
    let open = &board.track.open_blockers;
    if !(1..=board.track.blockers).contains(&number) {
        let numbers = text::names(open.keys().map(|number| format!("#{number}")), 20);
        let numbers = if open.is_empty() { "none" } else { &numbers };
        refuse!("there is no blocker #{number}. Open blockers: {numbers}");
    }
    Ok(open.get(&number).map(|blocker| BlockerResolved { number, goal: blocker.goal.clone() }))
}
