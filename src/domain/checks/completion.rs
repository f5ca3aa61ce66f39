//! What the receipts say about completing a goal or a project.

use indexmap::IndexSet;

use super::events::Outcome;
use super::rows::EverFailed;
use super::{Judge, TaskStanding};
use crate::base::text;
use crate::domain::project::events::Proof;
use crate::domain::project::goals::Findings;
use crate::domain::{GoalId, TaskId};

/// `required` must have passed. Where there are none, no task may be failing.
pub fn findings(judge: &Judge, required: &IndexSet<TaskId>, goal: Option<&GoalId>) -> Findings {
    let mut findings = Findings::default();
    for id in required {
        let name = text::name(id);
        let objection = match judge.standing(id) {
            _ if judge.facts.task(id).is_none() => format!("{name} is not a declared task"),
            TaskStanding::Passed(job) => {
                findings.proofs.push(Proof { task: id.clone(), job });
                continue;
            }
            TaskStanding::Stale(job) => {
                format!("{name} is stale: {}", judge.why_stale(job).unwrap_or_default())
            }
            standing => format!("{name}: {}", standing.label()),
        };
        findings.objections.push(objection);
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
            && matches!(judge.standing(id), TaskStanding::Failed(_, Outcome::Failed))
        {
            findings.objections.push(format!("{name} failed on the current content"));
        }
    }
    findings
}
