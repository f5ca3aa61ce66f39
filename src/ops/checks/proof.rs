//! What the receipts say about completing a goal or a project.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::changes::{self, Since};
use super::review::{self, Subject, WorkReview};
use super::{CheckInputs, receipts};
use crate::base::text;
use crate::domain::checks::events::Outcome;
use crate::domain::checks::rows::EverFailed;
use crate::domain::checks::{Judge, NO_CHECKS, completion};
use crate::domain::project::events::Proof;
use crate::domain::project::goals::Findings;
use crate::domain::project::rows::{AFFECTED, Evidence, Status};
use crate::domain::project::{TrackView, goals};
use crate::domain::{GoalId, TaskId, refuse};
use crate::error::{Error, Result};
use crate::ops::Context;
use crate::tasks::catalog::{PlanGoal, Purpose, Task};
use crate::tasks::settings;

/// The facts that a completion is judged by, gathered before the log is locked.
#[derive(Default)]
pub struct RequiredChecks {
    inputs: Option<CheckInputs>,
    goal: Option<GoalId>,
    /// The tasks that must have passed.
    required: IndexSet<TaskId>,
    /// What is wrong whatever the receipts say.
    objections: Vec<String>,
    review: WorkReview,
    /// The goal's checks as they were when this was gathered.
    pub checks: Vec<TaskId>,
}

impl RequiredChecks {
    pub fn for_goal(
        context: &Context,
        id: &str,
        settings: &BTreeSet<String>,
    ) -> Result<RequiredChecks> {
        receipts::record_kept(context);
        let (goal, is_open, any_failed) = context.read(|view| {
            let is_open = view.plan().status(id).is_some_and(|it| it != Status::Completed);
            Ok((view.goal(id), is_open, !view.state.get::<EverFailed>("").0.is_empty()))
        })?;
        let mut required = RequiredChecks {
            goal: Some(id.into()),
            checks: goal.checks.clone(),
            ..RequiredChecks::default()
        };
        if !is_open {
            return Ok(required);
        }
        let checks = goals::required_checks(&goal, settings);
        required.gather(
            context,
            checks.iter().map(|check| (check.clone(), goal.start_commit.clone())).collect(),
        )?;
        // Such a goal needs the content only in order to be verified.
        if checks.is_empty() && !any_failed {
            required.objections.clear();
        }
        if let Some(inputs) = &required.inputs {
            let subject =
                Subject { named: required.required.clone(), ..Subject::of_goal(context, id)? };
            required.review = review::review(context, inputs, &subject)?;
        }
        Ok(required)
    }

    /// Whether the project is known to declare no test.
    pub fn lacks_tests(&self) -> bool {
        let is_test = |task: &Task| task.purpose == Purpose::Test && task.unrunnable.is_none();
        self.inputs.as_ref().is_some_and(|it| !it.catalog.tasks.iter().any(is_test))
    }

    /// The checks of every completed goal, on the final content.
    pub fn for_project(context: &Context) -> Result<RequiredChecks> {
        receipts::record_kept(context);
        let settings = settings::read(&context.workspace.root);
        let checks = context.read(|view| {
            let (plan, mut checks) = (view.plan(), IndexSet::new());
            for id in plan.0.keys().filter(|_| view.track.completion.is_none()) {
                let goal = view.goal(id);
                if goal.evidence.as_ref().is_some_and(Evidence::binds_project) {
                    let since =
                        |check: &TaskId| goal.start_commit.clone().filter(|_| check == AFFECTED);
                    let required = goals::required_checks(&goal, &settings);
                    checks.extend(required.iter().map(|check| (check.clone(), since(check))));
                }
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

    /// The runs that have failed on the content.
    pub fn failing(&self, view: &TrackView) -> Vec<Proof> {
        let Some(inputs) = &self.inputs else { return Vec::new() };
        let judge = Judge::new(view.state, view.caller.by, inputs);
        let failed = |task: &TaskId| {
            let run = judge.result(task).filter(|it| it.outcome == Outcome::Failed)?;
            Some(Proof { task: task.clone(), job: run.job })
        };
        view.state.get::<EverFailed>("").0.iter().filter_map(failed).collect()
    }

    pub fn findings(&self, view: &TrackView) -> Result<Findings> {
        let Some(inputs) = &self.inputs else {
            return Ok(Findings { objections: self.objections.clone(), ..Findings::default() });
        };
        let (judge, WorkReview { reviewed, planned, jobs }) =
            (Judge::new(view.state, view.caller.by, inputs), &self.review);
        let mut findings =
            completion::findings(&judge, &self.required, self.goal.as_ref(), reviewed);
        findings.objections.splice(..0, self.objections.iter().cloned());
        if self.required.is_empty() {
            completion::add_planned(&mut findings, &judge, planned);
        }
        // The tests of a run that ended after the review have not been looked at.
        if self.goal.is_some() && findings.proofs.iter().any(|proof| !jobs.contains(&proof.job)) {
            refuse!(Outdated, "a check ended just now", hint = "Call complete_goal again");
        }
        Ok(findings)
    }
}
