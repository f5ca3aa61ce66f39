//! Decisions and blockers.

use super::TrackView;
use super::events::{BlockerRecorded, BlockerResolved, DecisionRecorded};
use super::rows::Status;
use crate::base::text;
use crate::domain::{Result, refuse};

pub fn decide(view: &TrackView, text: &str, supersedes: Option<u64>) -> Result<DecisionRecorded> {
    let recorded = view.track.decisions;
    if let Some(old) = supersedes {
        match view.decision(old).map(|decision| decision.superseded_by) {
            Some(None) => {}
            Some(Some(newer)) => {
                refuse!(
                    AlreadySuperseded,
                    "decision #{old} was already superseded by #{newer}",
                    hint = "Supersede that one"
                )
            }
            None => refuse!(
                UnknownDecision,
                "there is no decision #{old} to supersede: this track has {}, numbered from 1",
                text::count(recorded, "decision")
            ),
        }
    }
    let goal = view.own_goal().map(Into::into);
    Ok(DecisionRecorded {
        number: recorded + 1,
        text: text.into(),
        supersedes,
        for_project: None,
        goal,
    })
}

pub fn block(view: &TrackView, text: &str, goal: Option<&str>) -> Result<BlockerRecorded> {
    if let Some(goal) = goal
        && view.known(goal)? == Status::Completed
    {
        refuse!(
            AlreadyCompleted,
            "goal {} is completed, so nothing can stop it",
            text::name(goal),
            hint = "Leave goal_id out"
        );
    }
    goal.map_or(Ok(()), |goal| super::goals::guard_holder(view, goal))?;
    // An event holds no larger integer.
    if view.track.blockers >= i64::MAX.unsigned_abs() {
        refuse!(
            OverLimit,
            "this track has used the last number for a blocker",
            hint = "Start another track"
        );
    }
    Ok(BlockerRecorded {
        number: view.track.blockers + 1,
        text: text.into(),
        goal: goal.map(Into::into),
    })
}

/// `None` if the blocker is already resolved.
pub fn resolve(
    view: &TrackView,
    number: u64,
    answer: Option<&str>,
) -> Result<Option<BlockerResolved>> {
    let open = &view.track.open_blockers;
    if !(1..=view.track.blockers).contains(&number) {
        let numbers = text::names(open.keys().map(|number| format!("#{number}")), 20);
        let numbers = if open.is_empty() { "none" } else { &numbers };
        refuse!(UnknownBlocker, "there is no blocker #{number}. Open blockers: {numbers}");
    }
    if answer.is_some() && !open.contains_key(&number) {
        refuse!(
            AlreadyCompleted,
            "blocker #{number} is already resolved, so the answer was not recorded",
            hint = "record_decision or tell can carry it",
            person = "`scope decide TEXT` or `scope tell TEXT` can carry it"
        );
    }
    Ok(open.get(&number).map(|blocker| BlockerResolved {
        number,
        goal: blocker.goal.clone(),
        answer: answer.map(Into::into),
    }))
}
