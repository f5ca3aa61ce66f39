//! Tools for decisions, blockers and checkpoints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::parts::NextStep;
use crate::domain::GoalId;
use crate::domain::project::events::{DecisionRecorded, Progress};
use crate::domain::project::goals::Wait;
use crate::domain::project::rows::Status;
use crate::domain::project::{checkpoint, goals, notes};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::arguments::{Id, Text};
use crate::ops::operation::Operation;

#[derive(Deserialize, JsonSchema)]
pub struct RecordDecision {
    text: Text,
    /// Number of the decision this reverses
    supersedes: Option<u64>,
}

impl Operation for RecordDecision {
    type Reply = DecisionRecorded;

    const NAME: &str = "record_decision";
    const ABOUT: &str = "Store a decision and its reason, so that later contexts keep to it.";

    fn run(self, context: &Context) -> Result<DecisionRecorded> {
        context.write(|tx| {
            let decision = notes::decide(&tx.view(), &self.text, self.supersedes)?;
            tx.emit([decision.clone()]).map(|_| decision)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct RecordBlocker {
    text: Text,
    /// The goal it stops
    goal_id: Option<Id>,
}

#[derive(Serialize)]
pub struct BlockerStored {
    pub number: u64,
    pub stops: Option<(GoalId, NextStep)>,
}

impl Operation for RecordBlocker {
    type Reply = BlockerStored;

    const NAME: &str = "record_blocker";
    const ABOUT: &str = "Store an unresolved problem.";

    fn run(self, context: &Context) -> Result<BlockerStored> {
        context.write(|tx| {
            let blocker = notes::block(&tx.view(), &self.text, self.goal_id.as_deref())?;
            tx.emit([blocker.clone()])?;
            let stops = blocker.goal.map(|goal| (goal, NextStep::of(&tx.view())));
            Ok(BlockerStored { number: blocker.number, stops })
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ResolveBlocker {
    /// The blocker's number
    seq: u64,
    /// How it was settled
    answer: Option<Text>,
}

#[derive(Serialize)]
pub struct BlockerClosed {
    pub number: u64,
    pub was_open: bool,
    /// The unfinished goal that it stopped, and what that still waits for.
    pub goal: Option<GoalId>,
    pub wait: Option<Wait>,
    pub next: NextStep,
}

impl Operation for ResolveBlocker {
    type Reply = BlockerClosed;

    const NAME: &str = "resolve_blocker";
    const ABOUT: &str = "Close a blocker.";

    fn run(self, context: &Context) -> Result<BlockerClosed> {
        context.write(|tx| {
            let resolved = notes::resolve(&tx.view(), self.seq, self.answer.as_deref())?;
            let was_open = tx.emit(resolved.clone())?;
            let (view, plan) = (tx.view(), tx.view().plan());
            let is_unfinished =
                |goal: &GoalId| plan.status(goal).is_some_and(|it| it != Status::Completed);
            let goal = resolved.and_then(|it| it.goal).filter(is_unfinished);
            let wait = goal.as_ref().and_then(|goal| goals::waits_for(&view, &plan, goal));
            Ok(BlockerClosed { number: self.seq, was_open, goal, wait, next: NextStep::of(&view) })
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Checkpoint {
    current_goal: Option<Text>,
    work_completed: Option<Text>,
    important_decisions: Option<Text>,
    validation_state: Option<Text>,
    unresolved_issues: Option<Text>,
    /// The exact next step
    next_action: Option<Text>,
    /// What was tried and failed
    dead_ends: Option<Vec<Text>>,
}

#[derive(Serialize)]
pub struct CheckpointStored {
    pub is_new: bool,
    pub goal: Option<GoalId>,
    /// `None` in an empty project, where there is nothing to save.
    pub next_action: Option<String>,
}

impl Operation for Checkpoint {
    type Reply = CheckpointStored;

    const NAME: &str = "checkpoint";
    const ABOUT: &str =
        "Save your position for a fresh context. Fields left out are kept or derived.";

    fn run(self, context: &Context) -> Result<CheckpointStored> {
        let given = Progress {
            next_action: self.next_action.map(Into::into),
            work_completed: self.work_completed.map(Into::into),
            important_decisions: self.important_decisions.map(Into::into),
            validation_state: self.validation_state.map(Into::into),
            unresolved_issues: self.unresolved_issues.map(Into::into),
        };
        let dead_ends: Vec<_> = self.dead_ends.into_iter().flatten().map(Into::into).collect();
        context.write(|tx| {
            let goal = checkpoint::target(&tx.view(), self.current_goal.as_deref())?;
            let saved =
                checkpoint::explicit(&tx.view(), goal.as_deref(), given.clone(), &dead_ends);
            let is_new = tx.emit(saved)?;
            let view = tx.view();
            let next_action = view.track.has_work().then(|| view.next_action(goal.as_deref()).0);
            Ok(CheckpointStored { is_new, goal, next_action })
        })
    }
}
