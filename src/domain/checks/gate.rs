//! Whether the planned tasks have passed on the present content.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::events::Outcome;
use super::{Judge, TaskStanding};
use crate::domain::{CloneId, TaskId};

const STALE_EXPLAINED: usize = 50;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateVerdict {
    Passed,
    Pending,
    Stale,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    TaskAborted,
    TaskUnavailable,
    TaskFailed,
    TaskRunning,
    ReceiptStale,
    ReceiptMissing,
    EmptyPlan,
    DiscoveryDiagnostics,
    UnlistedChanges,
    PlanChanged,
    ReceiptUnknown,
    UnstagedChanges,
}

/// What the gate is asked about.
#[derive(Default)]
pub struct GateRequest {
    /// In the order in which to run them.
    pub planned: Vec<TaskId>,
    /// Those that only changes which the caller did not list call for.
    pub unlisted: Vec<TaskId>,
    pub plan_digest: String,
    /// Where the changed files came from.
    pub changes: String,
    /// What is wrong whatever the receipts say.
    pub objections: Vec<ReasonCode>,
}

#[derive(Serialize)]
pub struct Gate {
    pub verdict: GateVerdict,
    pub reason_codes: IndexSet<ReasonCode>,
    plan_digest: String,
    pub changes: String,
    required_task_ids: Vec<TaskId>,
    missing_task_ids: Vec<TaskId>,
    running_task_ids: Vec<TaskId>,
    failed_task_ids: Vec<TaskId>,
    stale_task_ids: Vec<TaskId>,
    /// What to run, in order.
    pub next_task_ids: Vec<TaskId>,
    /// Tests of the affected members that no plan chooses. `require` in `scope.toml` brings one in.
    pub skipped_task_ids: Vec<TaskId>,
    /// For each stale task, the change that made it so.
    pub stale_because: IndexMap<TaskId, String>,
    /// For each task that stands on another clone's receipt, that clone.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub pulled_from: IndexMap<TaskId, CloneId>,
    #[serde(skip)]
    pub standings: Vec<(TaskId, TaskStanding)>,
}

impl Gate {
    pub fn decide(judge: &Judge, request: &GateRequest, skipped_task_ids: Vec<TaskId>) -> Gate {
        let tasks = request.planned.iter().chain(&request.unlisted);
        let standings: Vec<_> = tasks.map(|id| (id.clone(), judge.standing(id))).collect();
        let unlisted = &standings[request.planned.len()..];
        let hides_some = unlisted.iter().any(|(_, standing)| reason(standing).is_some());

        let mut reason_codes: IndexSet<_> =
            standings.iter().filter_map(|it| reason(&it.1)).collect();
        reason_codes.extend(standings.is_empty().then_some(ReasonCode::EmptyPlan));
        reason_codes.extend(hides_some.then_some(ReasonCode::UnlistedChanges));
        reason_codes.extend(&request.objections);

        let explained = standings.iter().filter_map(|(id, standing)| match standing {
            TaskStanding::Stale(job) => Some((id.clone(), judge.why_stale(*job)?)),
            _ => None,
        });
        let ids = |wanted: fn(&TaskStanding) -> bool| {
            standings.iter().filter(|(_, it)| wanted(it)).map(|(id, _)| id.clone()).collect()
        };
        Gate {
            verdict: reason_codes.iter().map(verdict).max().unwrap_or(GateVerdict::Passed),
            reason_codes,
            plan_digest: request.plan_digest.clone(),
            changes: request.changes.clone(),
            required_task_ids: ids(|_| true),
            missing_task_ids: ids(|it| *it == TaskStanding::Missing),
            running_task_ids: ids(|it| matches!(it, TaskStanding::Running(_))),
            failed_task_ids: ids(|it| matches!(it, TaskStanding::Failed(..))),
            stale_task_ids: ids(|it| matches!(it, TaskStanding::Stale(_))),
            next_task_ids: judge.still_to_run(&standings),
            skipped_task_ids,
            stale_because: explained.take(STALE_EXPLAINED).collect(),
            pulled_from: standings
                .iter()
                .filter_map(|(id, it)| Some((id.clone(), judge.pulled_from(it)?)))
                .collect(),
            standings,
        }
    }
}

fn reason(standing: &TaskStanding) -> Option<ReasonCode> {
    Some(match standing {
        TaskStanding::Passed(_) => return None,
        TaskStanding::Failed(_, Outcome::Aborted) => ReasonCode::TaskAborted,
        TaskStanding::Failed(_, Outcome::Unavailable) => ReasonCode::TaskUnavailable,
        TaskStanding::Failed(..) => ReasonCode::TaskFailed,
        TaskStanding::Running(_) => ReasonCode::TaskRunning,
        TaskStanding::Stale(_) => ReasonCode::ReceiptStale,
        TaskStanding::Missing => ReasonCode::ReceiptMissing,
    })
}

fn verdict(reason: &ReasonCode) -> GateVerdict {
    use ReasonCode::*;
    match reason {
        TaskAborted | TaskUnavailable | TaskFailed => GateVerdict::Failed,
        ReceiptStale | PlanChanged | ReceiptUnknown | UnstagedChanges => GateVerdict::Stale,
        TaskRunning | ReceiptMissing | EmptyPlan | DiscoveryDiagnostics | UnlistedChanges => {
            GateVerdict::Pending
        }
    }
}
