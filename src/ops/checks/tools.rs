//! Tools for checks. They reply in JSON, and none takes or returns a command.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::gate::{Claimed, GateReply};
use super::jobs::JobReply;
use super::plan::{Planned, Question, TaskListing};
use super::{CheckInputs, Since, gate, jobs, plan};
use crate::error::Result;
use crate::log::LogError;
use crate::ops::arguments::{Id, Text};
use crate::ops::operation::{Effect, Group, Operation};
use crate::ops::{Context, doctor};
use crate::tasks::catalog::{Catalog, PlanGoal};
use crate::tasks::job_files::JobFiles;

const DEFAULT_WAIT_MS: u64 = 3_000;
/// Inside the 60 s after which one harness abandons a call.
const LONGEST_WAIT_MS: u64 = 50_000;

#[derive(Deserialize, JsonSchema)]
pub struct TaskList {
    offset: Option<usize>,
}

impl Operation for TaskList {
    type Reply = TaskListing;

    const NAME: &str = "task_list";
    const ABOUT: &str = "List the project's declared tasks.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<TaskListing> {
        Ok(plan::list(Catalog::discover(&context.workspace), self.offset.unwrap_or(0)))
    }
}

fn question(changed: Option<Vec<Text>>, base: Option<Id>, goal: Option<PlanGoal>) -> Question {
    Question {
        changed: changed
            .filter(|files| !files.is_empty())
            .map(|files| files.into_iter().map(Into::into).collect()),
        since: base.map_or(Since::Goal, |base| Since::Base(base.into())),
        goal: goal.unwrap_or_default(),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct TaskPlan {
    changed_files: Option<Vec<Text>>,
    base: Option<Id>,
    goal: Option<PlanGoal>,
    offset: Option<usize>,
}

impl Operation for TaskPlan {
    type Reply = Planned;

    const NAME: &str = "task_plan";
    const ABOUT: &str = "Which checks the changes call for, in order. By default: all changes \
        since your goal started.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<Planned> {
        let question = question(self.changed_files, self.base, self.goal);
        let mut planned = plan::plan(context, &CheckInputs::take(&context.workspace)?, &question)?;
        planned.tasks.drain(..self.offset.unwrap_or(0).min(planned.tasks.len()));
        Ok(planned)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct TaskRun {
    task_id: Text,
    manifest_digest: Option<Id>,
    mode: Option<RunMode>,
    wait_ms: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum RunMode {
    #[default]
    Foreground,
    Background,
    Auto,
}

impl Operation for TaskRun {
    type Reply = JobReply;

    const NAME: &str = "task_run";
    const ABOUT: &str =
        "Run a declared task and record its receipt. If it is still running, use task_collect.";
    const EFFECT: Effect = Effect::Runs;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<JobReply> {
        let mode = self.mode.unwrap_or_default();
        // `scope call` exits as soon as it has replied, so a job that it leaves must go on alone.
        let is_served = context.invocation.is_server();
        let asked = jobs::start(
            context,
            self.task_id.trim(),
            self.manifest_digest.as_deref(),
            is_served || mode == RunMode::Foreground,
        )?;
        let patience = match mode {
            RunMode::Foreground if !is_served => Duration::MAX,
            RunMode::Foreground => patience(Some(LONGEST_WAIT_MS)),
            RunMode::Background => Duration::ZERO,
            RunMode::Auto => patience(self.wait_ms),
        };
        let job = jobs::wait(context, asked.job, patience);
        if mode != RunMode::Background && jobs::is_call_cancelled(context) {
            asked.withdraw();
        }
        Ok(JobReply::of(context, job?))
    }
}

fn patience(wait_ms: Option<u64>) -> Duration {
    Duration::from_millis(wait_ms.unwrap_or(DEFAULT_WAIT_MS).min(LONGEST_WAIT_MS))
}

#[derive(Deserialize, JsonSchema)]
pub struct TaskCollect {
    job_id: Id,
    wait_ms: Option<u64>,
    cancel: Option<bool>,
    task_id: Option<Text>,
    manifest_digest: Option<Id>,
}

impl Operation for TaskCollect {
    type Reply = JobReply;

    const NAME: &str = "task_collect";
    const ABOUT: &str = "Wait for your job, or cancel it.";
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<JobReply> {
        let job = jobs::find(context, &self.job_id)?;
        job.guard(&context.by, self.task_id.as_deref(), self.manifest_digest.as_deref())?;
        let cancels = self.cancel == Some(true) && job.finished.is_none();
        if cancels {
            let job_files = JobFiles::of(&context.workspace);
            job_files.ask_to_cancel(job.id).map_err(LogError::io("write", &job_files.dir))?;
        }
        let wait_ms = if cancels { Some(LONGEST_WAIT_MS) } else { self.wait_ms };
        Ok(JobReply::of(context, jobs::wait(context, job.id, patience(wait_ms))?))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct VerificationGate {
    changed_files: Option<Vec<Text>>,
    base: Option<Id>,
    goal: Option<PlanGoal>,
    plan_digest: Option<Id>,
    receipts: Option<Vec<GivenReceipt>>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("type" = "object", "properties" = {"job_id": {"type": "string"}},
        "additionalProperties" = true))]
struct GivenReceipt(Value);

impl Operation for VerificationGate {
    type Reply = GateReply;

    const NAME: &str = "verification_gate";
    const ABOUT: &str =
        "Whether the planned checks have passed on the current content. Needs no arguments.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<GateReply> {
        let receipts = self.receipts.into_iter().flatten().map(|receipt| receipt.0).collect();
        let claimed =
            Claimed { plan_digest: self.plan_digest.map(Into::into), receipts, is_staged: false };
        let question = question(self.changed_files, self.base, self.goal);
        gate::gate(context, &CheckInputs::take(&context.workspace)?, &question, &claimed)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Doctor {}

impl Operation for Doctor {
    type Reply = doctor::Diagnosis;

    const NAME: &str = "doctor";
    const ABOUT: &str = "Examine scope's set-up here.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<doctor::Diagnosis> {
        Ok(doctor::examine(context))
    }
}
