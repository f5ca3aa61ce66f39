//! What the receipts say about completing a goal or a project.

use indexmap::IndexSet;

use super::changes::{self, Since};
use super::{Survey, gate, receipts};
use crate::checks::catalog::Goal;
use crate::checks::events::Outcome;
use crate::checks::gate::Standing;
use crate::checks::rows::EverFailed;
use crate::error::{Error, Result};
use crate::ops::Context;
use crate::project::Board;
use crate::project::events::Proof;
use crate::project::goals::Findings;
use crate::project::rows::{AFFECTED, Basis, Status};
use crate::text;

/// The facts that a completion is judged by, gathered before the log is locked.
#[derive(Default)]
pub struct Inquiry {
    survey: Option<Survey>,
    goal: Option<String>,
    /// The tasks that must have passed.
    required: IndexSet<String>,
    /// What is wrong whatever the receipts say.
    objections: Vec<String>,
    /// The goal's checks as they were when this was gathered.
    pub checks: Vec<String>,
}

impl Inquiry {
    pub fn for_goal(context: &Context, id: &str) -> Result<Inquiry> {
        receipts::record_kept(context);
        let (goal, any_failed) = context
            .read(|board| Ok((board.goal(id), !board.state.get::<EverFailed>("").0.is_empty())))?;
        let mut inquiry =
            Inquiry { goal: Some(id.into()), checks: goal.checks.clone(), ..Inquiry::default() };
        if goal.evidence.is_none() && (any_failed || !goal.checks.is_empty()) {
            inquiry.gather(
                context,
                goal.checks
                    .iter()
                    .map(|check| (check.clone(), goal.start_commit.clone()))
                    .collect(),
            )?;
        }
        Ok(inquiry)
    }

    /// The checks of every completed goal, on the final content.
    pub fn for_project(context: &Context) -> Result<Inquiry> {
        receipts::record_kept(context);
        let checks = context.read(|board| {
            let plan = board.plan();
            let done = plan.0.iter().filter(|(_, step)| {
                step.status == Status::Completed && step.basis != Basis::Asserted
            });
            let mut checks = IndexSet::new();
            for goal in
                done.map(|(id, _)| board.goal(id)).filter(|_| board.track.completion.is_none())
            {
                let since =
                    |check: &String| goal.start_commit.clone().filter(|_| check == AFFECTED);
                checks.extend(goal.checks.iter().map(|check| (check.clone(), since(check))));
            }
            Ok(checks)
        })?;
        let mut inquiry = Inquiry::default();
        if !checks.is_empty() {
            inquiry.gather(context, checks)?;
        }
        Ok(inquiry)
    }

    /// Each check comes with the commit that `affected` is counted from.
    fn gather(
        &mut self,
        context: &Context,
        checks: IndexSet<(String, Option<String>)>,
    ) -> Result<()> {
        let survey = match Survey::take(context) {
            // As an objection it can be overridden.
            Err(Error::Refused(why)) => {
                self.objections.push(why);
                return Ok(());
            }
            survey => survey?,
        };
        if !checks.is_empty() {
            let diagnostics = survey.catalog.diagnostics.iter();
            self.objections.extend(diagnostics.map(|it| {
                format!("{} cannot be used: {}", text::name(&it.file), text::line(&it.message, 200))
            }));
        }
        for (check, commit) in checks {
            if check != AFFECTED {
                self.required.insert(check);
                continue;
            }
            let (changed, _) = changes::from_git(context, &Since::Commit(commit))?;
            let plan =
                survey.catalog.plan(survey.catalog.affecting(changed).as_deref(), Goal::Verify);
            if plan.tasks.is_empty() {
                self.objections
                    .push("the project has no checks. Declare one in scope.toml".to_owned());
            }
            self.required.extend(plan.tasks.iter().map(|(task, _)| task.id.clone()));
        }
        self.survey = Some(survey);
        Ok(())
    }

    pub fn findings(&self, board: &Board) -> Findings {
        let mut findings = Findings { objections: self.objections.clone(), ..Findings::default() };
        let Some(survey) = &self.survey else { return findings };
        survey.judge(board.state, board.caller.by, |judge| {
            for id in &self.required {
                let name = text::name(id);
                match survey.catalog.task(id).map(|task| (task, judge.standing(task))) {
                    Some((_, Standing::Passed(job))) => {
                        findings.proofs.push(Proof { task: id.clone(), job })
                    }
                    Some((task, Standing::Stale(job))) => {
                        findings.objections.push(format!(
                            "{name} is stale: {}",
                            gate::why_stale(survey, judge, task, job)
                        ));
                    }
                    Some((_, standing)) => {
                        findings.objections.push(format!("{name}: {}", standing.label()))
                    }
                    None => findings.objections.push(format!("{name} is not a declared task")),
                }
            }
            let failed = board.state.get::<EverFailed>("");
            let unmended = failed
                .0
                .iter()
                .filter(|id| !self.required.contains(*id))
                .filter_map(|id| judge.last_receipt(id));
            for job in unmended.filter(|job| {
                job.outcome == Outcome::Failed && job.goal.is_some() && job.goal == self.goal
            }) {
                findings.has_unmended_failure = true;
                if survey.catalog.task(&job.task).is_none_or(|task| task.unrunnable.is_some()) {
                    findings
                        .weakenings
                        .push(format!("{} failed and was then removed", text::name(&job.task)));
                }
            }
            if self.required.is_empty() {
                let tasks = failed.0.iter().filter_map(|id| survey.catalog.task(id));
                let failing = tasks.filter(|task| {
                    task.automatic
                        && matches!(judge.standing(task), Standing::Failed(_, Outcome::Failed))
                });
                findings.objections.extend(
                    failing.map(|task| {
                        format!("{} failed on the current content", text::name(&task.id))
                    }),
                );
            }
        });
        findings
    }
}
