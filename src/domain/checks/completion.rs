//! What the receipts say about completing a goal or a project.

use indexmap::IndexSet;

use super::events::Outcome;
use super::review::Reviewed;
use super::review::signs::Weight;
use super::rows::EverFailed;
use super::{Judge, TaskStanding};
use crate::base::text;
use crate::domain::project::events::{Finding, Proof};
use crate::domain::project::goals::Findings;
use crate::domain::{GoalId, JobId, TaskId};

/// `required` must have passed. Where there are none, no task may be failing.
pub fn findings(
    judge: &Judge,
    required: &IndexSet<TaskId>,
    goal: Option<&GoalId>,
    reviewed: &Reviewed,
) -> Findings {
    let mut findings = Findings { review: reviewed.signs.review(), ..Findings::default() };
    if !required.is_empty() {
        findings
            .explainable
            .extend(reviewed.signs.findings(&[Weight::Refusal]).into_iter().map(|it| it.text));
    }
    let object = |findings: &mut Findings, id: &TaskId, objection: String| match reviewed
        .failed_at_start
        .get(id)
    {
        Some(tests) => findings.explainable.push(format!(
            "{objection}, but only in tests that already failed when the goal started: {}",
            text::names(tests, 10)
        )),
        None => {
            findings.has_failure |=
                judge.result(id).is_some_and(|it| it.outcome == Outcome::Failed);
            findings.objections.push(objection)
        }
    };
    for id in required {
        let name = text::name(id);
        let objection = match judge.standing(id) {
            _ if judge.facts.task(id).is_none() => format!("{name} is not a declared task"),
            TaskStanding::Passed(job) => {
                prove(&mut findings, judge, id, job);
                continue;
            }
            TaskStanding::Stale(job) => {
                format!("{name} is stale: {}", judge.why_stale(job).unwrap_or_default())
            }
            standing => format!("{name}: {}", standing.label()),
        };
        object(&mut findings, id, objection);
    }
    for id in judge.state.get::<EverFailed>("").0.iter().filter(|id| !required.contains(*id)) {
        let (task, name) = (judge.facts.task(id), text::name(id));
        let last = judge.last_receipt(id).filter(|it| it.outcome == Outcome::Failed);
        if last.is_some_and(|it| goal.is_some() && it.goal.as_ref() == goal) {
            findings.has_unmended_failure = true;
            if task.is_none_or(|task| !task.is_runnable) {
                findings.weakenings.push(format!("{name} failed and was then removed"));
            }
        }
        if required.is_empty()
            && task.is_some_and(|task| task.is_automatic)
            && judge.result(id).is_some_and(|run| run.outcome == Outcome::Failed)
        {
            object(&mut findings, id, format!("{name} failed on the current content"));
        }
    }
    findings
}

fn prove(findings: &mut Findings, judge: &Judge, task: &TaskId, job: JobId) {
    findings.proofs.push(Proof { task: task.clone(), job });
    findings.review.remarks.extend(judge.pulled_from(&TaskStanding::Passed(job)).map(|clone| {
        let text = format!("{} passed in {}, and was not run here", text::name(task), clone.name());
        Finding { code: "pulled_receipt".into(), text }
    }));
}

/// A goal that names no checks has proof if all that its changes call for has passed.
pub fn add_planned(findings: &mut Findings, judge: &Judge, planned: &[TaskId]) {
    for id in planned {
        match judge.standing(id) {
            TaskStanding::Passed(job) => prove(findings, judge, id, job),
            _ => findings.not_run.push(id.clone()),
        }
    }
    if !findings.not_run.is_empty() {
        findings.proofs.clear();
    }
}
