//! What the receipts say about completing a goal or a project.

use indexmap::IndexSet;

use super::changes::{self, Since};
use super::{CheckInputs, receipts};
use crate::base::text;
use crate::domain::checks::rows::EverFailed;
use crate::domain::checks::{Judge, NO_CHECKS, completion};
use crate::domain::project::TrackView;
use crate::domain::project::goals::Findings;
use crate::domain::project::rows::{AFFECTED, Basis, Status};
use crate::domain::{GoalId, TaskId};
use crate::error::{Error, Result};
use crate::ops::Context;
use crate::tasks::catalog::PlanGoal;

/// The facts that a completion is judged by, gathered before the log is locked.
#[derive(Default)]
pub struct RequiredChecks {
    inputs: Option<CheckInputs>,
    goal: Option<GoalId>,
    /// The tasks that must have passed.
    required: IndexSet<TaskId>,
    /// What is wrong whatever the receipts say.
    objections: Vec<String>,
    /// The goal's checks as they were when this was gathered.
    pub checks: Vec<TaskId>,
}

impl RequiredChecks {
    pub fn for_goal(context: &Context, id: &str) -> Result<RequiredChecks> {
        receipts::record_kept(context);
        let (goal, any_failed) = context
            .read(|view| Ok((view.goal(id), !view.state.get::<EverFailed>("").0.is_empty())))?;
        let mut required = RequiredChecks {
            goal: Some(id.into()),
            checks: goal.checks.clone(),
            ..RequiredChecks::default()
        };
        if goal.evidence.is_none() && (any_failed || !goal.checks.is_empty()) {
            required.gather(
                context,
                goal.checks
                    .iter()
                    .map(|check| (check.clone(), goal.start_commit.clone()))
                    .collect(),
            )?;
        }
        Ok(required)
    }

    /// The checks of every completed goal, on the final content.
    pub fn for_project(context: &Context) -> Result<RequiredChecks> {
        receipts::record_kept(context);
        let checks = context.read(|view| {
            let plan = view.plan();
            let done = plan.0.iter().filter(|(_, step)| {
                step.status == Status::Completed && step.basis != Basis::Asserted
            });
            let mut checks = IndexSet::new();
            for goal in
                done.map(|(id, _)| view.goal(id)).filter(|_| view.track.completion.is_none())
            {
                let since =
                    |check: &TaskId| goal.start_commit.clone().filter(|_| check == AFFECTED);
                checks.extend(goal.checks.iter().map(|check| (check.clone(), since(check))));
            }
            Ok(checks)
        })?;
        let mut required = RequiredChecks::default();
        if !checks.is_empty() {
            required.gather(context, checks)?;
        }
        Ok(required)
    }

    /// Each check comes with the commit that `affected` is counted from.
    fn gather(
        &mut self,
        context: &Context,
        checks: IndexSet<(TaskId, Option<String>)>,
    ) -> Result<()> {
        let inputs = match CheckInputs::take(&context.workspace) {
            // As an objection it can be overridden.
            Err(Error::Refused(why)) => {
                self.objections.push(why.to_string());
                return Ok(());
            }
            inputs => inputs?,
        };
        let mut diagnostics = IndexSet::new();
        if !checks.is_empty() {
            diagnostics.extend(inputs.catalog.diagnostics.clone());
        }
        for (check, commit) in checks {
            if *check != *AFFECTED {
                self.required.insert(check);
                continue;
            }
            let (changed, _) = changes::from_git(context, &Since::Commit(commit))?;
            let plan =
                inputs.catalog.plan(inputs.catalog.affecting(changed).as_deref(), PlanGoal::Verify);
            if plan.tasks.is_empty() {
                self.objections.push(NO_CHECKS.to_owned());
            }
            self.required.extend(plan.tasks.iter().map(|(task, _)| task.id.clone()));
            diagnostics.extend(plan.diagnostics);
        }
        let unusable = diagnostics.iter().map(|it| {
            format!("{} cannot be used: {}", text::name(&it.file), text::line(&it.message, 200))
        });
        self.objections.splice(..0, unusable);
        self.inputs = Some(inputs);
        Ok(())
    }

    pub fn findings(&self, view: &TrackView) -> Findings {
        let judge = self.inputs.as_ref().map(|it| Judge::new(view.state, view.caller.by, it));
        let judged = judge.map(|it| completion::findings(&it, &self.required, self.goal.as_ref()));
        let mut findings = judged.unwrap_or_default();
        findings.objections.splice(..0, self.objections.iter().cloned());
        findings
    }
}
