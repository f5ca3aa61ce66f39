//! Tools for decisions, blockers and checkpoints.

use schemars::JsonSchema;
use serde::Deserialize;

use super::goals::next_step;
use crate::base::text;
use crate::domain::project::events::Progress;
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
    type Reply = String;

    const NAME: &str = "record_decision";
    const ABOUT: &str = "Store a decision and its reason, so that later contexts keep to it.";

    fn run(self, context: &Context) -> Result<String> {
        context.write(|tx| {
            let decision = notes::decide(&tx.view(), &self.text, self.supersedes)?;
            let instead =
                self.supersedes.map(|old| format!(", superseding #{old}")).unwrap_or_default();
            let reply = format!("Decision #{} recorded{instead}.", decision.number);
            tx.emit([decision])?;
            Ok(reply)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct RecordBlocker {
    text: Text,
    /// The goal it stops
    goal_id: Option<Id>,
}

impl Operation for RecordBlocker {
    type Reply = String;

    const NAME: &str = "record_blocker";
    const ABOUT: &str = "Store an unresolved problem.";

    fn run(self, context: &Context) -> Result<String> {
        context.write(|tx| {
            let blocker = notes::block(&tx.view(), &self.text, self.goal_id.as_deref())?;
            let number = blocker.number;
            tx.emit([blocker])?;
            let reply = format!(
                "Blocker #{number} recorded. Close it with resolve_blocker and seq: {number}."
            );
            Ok(match self.goal_id.as_deref() {
                Some(goal) => format!(
                    "{reply}\nGoal {} is blocked.\n{}",
                    text::name(goal),
                    next_step(&tx.view())
                ),
                None => reply,
            })
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ResolveBlocker {
    /// The blocker's number
    seq: u64,
}

impl Operation for ResolveBlocker {
    type Reply = String;

    const NAME: &str = "resolve_blocker";
    const ABOUT: &str = "Close a blocker.";

    fn run(self, context: &Context) -> Result<String> {
        context.write(|tx| {
            let Some(resolved) = notes::resolve(&tx.view(), self.seq)? else {
                return Ok(format!("Blocker #{} was already resolved.", self.seq));
            };
            tx.emit([resolved.clone()])?;
            let (view, reply) = (tx.view(), format!("Blocker #{} resolved.", self.seq));
            let plan = view.plan();
            let goal = resolved.goal.and_then(|goal| plan.0.get_key_value(&goal));
            let Some((goal, step)) = goal.filter(|(_, step)| step.status != Status::Completed)
            else {
                return Ok(reply);
            };
            Ok(match goals::waits_for(&view, &plan, goal, step).as_str() {
                "" => format!(
                    "{reply} Goal {} is available again.\n{}",
                    text::name(goal),
                    next_step(&view)
                ),
                why => format!("{reply} Goal {} {why}.", text::name(goal)),
            })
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

impl Operation for Checkpoint {
    type Reply = String;

    const NAME: &str = "checkpoint";
    const ABOUT: &str =
        "Save your position for a fresh context. Fields left out are kept or derived.";

    fn run(self, context: &Context) -> Result<String> {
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
            let saved = checkpoint::explicit(&tx.view(), goal.as_deref(), given.clone(), &dead_ends);
            let outcome = if tx.emit(saved)? { "saved" } else { "unchanged" };
            let view = tx.view();
            if !view.track.has_work() {
                return Ok("Nothing to save: the project is empty. Give a next_action, or call init_project.".into());
            }
            let owner = goal.as_deref().map_or("the project".into(), |goal| format!("goal {}", text::name(goal)));
            let (action, _) = view.next_action(goal.as_deref());
            Ok(format!("Checkpoint {outcome} for {owner}. Next action:\n{}", text::block(&action, 300)))
        })
    }
}
