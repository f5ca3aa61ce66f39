//! Tools for checks. They reply in JSON, and none takes or returns a command.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::gate::{Claimed, Question};
use super::{CheckInputs, Since, gate, jobs};
use crate::base::text;
use crate::domain::checks::gate::{Job, Verdict};
use crate::domain::refuse;
use crate::error::Result;
use crate::log::LogError;
use crate::ops::arguments::{Id, Text};
use crate::ops::operation::{Effect, Group, Operation};
use crate::ops::{Context, doctor};
use crate::tasks::catalog::{Catalog, Goal};
use crate::tasks::job_files::JobFiles;
use crate::views::reply::json_reply;

const DEFAULT_WAIT_MS: u64 = 3_000;
/// Inside the 60 s after which one harness abandons a call.
const LONGEST_WAIT_MS: u64 = 50_000;
const MORE_TASKS: &str = "call again with offset raised by the number of tasks shown";

#[derive(Deserialize, JsonSchema)]
pub struct TaskList {
    offset: Option<usize>,
}

pub fn catalog_json(catalog: &Catalog, offset: usize) -> Value {
    let tasks: Vec<_> = catalog.tasks.iter().skip(offset).map(gate::task_json).collect();
    json!({"members": if offset == 0 { &catalog.members[..] } else { &[] }, "tasks": tasks, "diagnostics": catalog.diagnostics})
}

impl Operation for TaskList {
    type Reply = String;

    const NAME: &str = "task_list";
    const ABOUT: &str = "List the project's declared tasks.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<String> {
        Ok(json_reply(
            catalog_json(&Catalog::discover(&context.workspace.root), self.offset.unwrap_or(0)),
            MORE_TASKS,
        ))
    }
}

fn question(changed: Option<Vec<Text>>, base: Option<Id>, goal: Option<Goal>) -> Question {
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
    goal: Option<Goal>,
    offset: Option<usize>,
}

impl Operation for TaskPlan {
    type Reply = String;

    const NAME: &str = "task_plan";
    const ABOUT: &str = "Which checks the changes call for, in order. By default: all changes since your goal started.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<String> {
        let (inputs, question) =
            (CheckInputs::take(context)?, question(self.changed_files, self.base, self.goal));
        let planned = gate::plan(context, &inputs, &question)?;
        Ok(json_reply(planned.json(&inputs, question.goal, self.offset.unwrap_or(0)), MORE_TASKS))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct TaskRun {
    task_id: Text,
    manifest_digest: Option<Id>,
    mode: Option<Mode>,
    wait_ms: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Foreground,
    Background,
    Auto,
}

impl Operation for TaskRun {
    type Reply = String;

    const NAME: &str = "task_run";
    const ABOUT: &str =
        "Run a declared task and record its receipt. If it is still running, use task_collect.";
    const EFFECT: Effect = Effect::Runs;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<String> {
        let mode = self.mode.unwrap_or_default();
        // `scope call` exits as soon as it has replied, so a job that it leaves must go on alone.
        let is_served = context.invocation.is_server();
        let asked = jobs::start(
            context,
            self.task_id.trim(),
            self.manifest_digest.as_deref(),
            is_served || mode == Mode::Foreground,
        )?;
        let patience = match mode {
            Mode::Foreground if !is_served => Duration::MAX,
            Mode::Foreground => patience(Some(LONGEST_WAIT_MS)),
            Mode::Background => Duration::ZERO,
            Mode::Auto => patience(self.wait_ms),
        };
        let job = jobs::wait(context, asked.job, patience);
        if mode != Mode::Background && jobs::is_call_cancelled(context) {
            asked.withdraw();
        }
        Ok(job_reply(context, &job?))
    }
}

fn patience(wait_ms: Option<u64>) -> Duration {
    Duration::from_millis(wait_ms.unwrap_or(DEFAULT_WAIT_MS).min(LONGEST_WAIT_MS))
}

fn job_reply(context: &Context, job: &Job) -> String {
    let mut reply = jobs::receipt(job);
    let tail = jobs::tail(context, job);
    reply["next"] = match &job.finished {
        None if job.event.by.works_with(&context.by) => "task_collect with this job_id".into(),
        None => "another session is running it; verification_gate will show how it ends".into(),
        Some(it) if it.ran_before.is_some() => "run its prerequisites, and then this again".into(),
        Some(_) if tail.is_some() => {
            format!("fix it and run it again; `scope task output {}` has more", job.event.seq)
                .into()
        }
        Some(_) => "verification_gate".into(),
    };
    reply["output_tail"] = tail.into();
    if let Some(reply) = reply.as_object_mut() {
        reply.retain(|_, value| !value.is_null());
    }
    reply.to_string()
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
    type Reply = String;

    const NAME: &str = "task_collect";
    const ABOUT: &str = "Wait for your job, or cancel it.";
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<String> {
        let Job { event, started, finished } = jobs::find(context, &self.job_id)?;
        let differs = |given: Option<&str>, real: &str| given.is_some_and(|given| given != real);
        if !event.by.works_with(&context.by) || event.by.checkout != context.by.checkout {
            refuse!(
                HeldByAnother,
                "job {} was started by {}, or in another checkout",
                event.seq,
                event.by.name(),
                hint = "verification_gate shows how it ended"
            );
        } else if differs(self.task_id.as_deref(), &started.task)
            || differs(self.manifest_digest.as_deref(), &started.manifest_digest)
        {
            refuse!(
                BadArgument,
                "job {} ran {}, not the task or digest given",
                event.seq,
                text::name(&started.task),
                hint = "The job_id alone is enough"
            );
        }
        let cancels = self.cancel == Some(true) && finished.is_none();
        if cancels {
            let job_files = JobFiles::of(&context.workspace);
            job_files.ask_to_cancel(event.seq).map_err(LogError::io("write", &job_files.dir))?;
        }
        let wait_ms = if cancels { Some(LONGEST_WAIT_MS) } else { self.wait_ms };
        Ok(job_reply(context, &jobs::wait(context, event.seq, patience(wait_ms))?))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct VerificationGate {
    changed_files: Option<Vec<Text>>,
    base: Option<Id>,
    goal: Option<Goal>,
    plan_digest: Option<Id>,
    receipts: Option<Vec<GivenReceipt>>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("type" = "object", "properties" = {"job_id": {"type": "string"}}, "additionalProperties" = true))]
struct GivenReceipt(Value);

impl Operation for VerificationGate {
    type Reply = String;

    const NAME: &str = "verification_gate";
    const ABOUT: &str =
        "Whether the planned checks have passed on the current content. Needs no arguments.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<String> {
        let receipts = self.receipts.into_iter().flatten().map(|receipt| receipt.0).collect();
        let claimed = Claimed { plan_digest: self.plan_digest.map(Into::into), receipts };
        let gate = gate::gate(
            context,
            &CheckInputs::take(context)?,
            &question(self.changed_files, self.base, self.goal),
            &claimed,
        )?;
        let mut reply = json!(gate);
        reply["next"] = match gate.verdict {
            Verdict::Passed => "complete_goal",
            _ if !gate.diagnostics.is_empty() => "fix the files that the diagnostics name",
            _ if gate.standings.is_empty() => "nothing is planned; give base to look further back, or declare a task in scope.toml",
            _ => "task_run each missing, stale or failed task, in the order of required_task_ids",
        }
        .into();
        Ok(json_reply(reply, "`scope task gate --json` has all"))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CapabilitySearch {
    query: Text,
    limit: Option<usize>,
}

impl Operation for CapabilitySearch {
    type Reply = String;

    const NAME: &str = "capability_search";
    const ABOUT: &str = "Find a project task or a scope tool by words.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<String> {
        let query: Vec<_> = words(&self.query).into_iter().take(32).collect();
        // A word in the name counts for more than one in the description.
        let score = |name: &str, about: &str| {
            let hits = |text: &str| {
                let known = words(text);
                let is_like = |a: &String, b: &String| {
                    a == b || (a.len().min(b.len()) >= 4 && (a.starts_with(b) || b.starts_with(a)))
                };
                query.iter().filter(|word| known.iter().any(|known| is_like(known, word))).count()
            };
            (3 * hits(name) + hits(about), std::cmp::Reverse(name.len()))
        };
        let catalog = Catalog::discover(&context.workspace.root);
        let tasks = catalog.tasks.iter().map(|task| {
            let about = format!("{:?} {} {}", task.purpose, task.package_name.as_deref().unwrap_or_default(), task.description.as_deref().unwrap_or_default());
            (score(&task.id, &about), json!({"kind": "task", "id": task.id, "purpose": task.purpose, "automatic": task.automatic}))
        });
        let tools =
            context.invocation.tools.iter().filter(|tool| context.invocation.offers(tool.name));
        let tools = tools.map(|tool| {
            (
                score(tool.name, tool.about),
                json!({"kind": "tool", "id": tool.name, "description": tool.about}),
            )
        });
        let mut found: Vec<_> = tasks.chain(tools).filter(|((points, _), _)| *points > 0).collect();
        found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let results: Vec<_> = found
            .iter()
            .take(self.limit.unwrap_or(5).clamp(1, 10))
            .map(|(_, result)| result)
            .collect();
        Ok(json!({"results": results, "total": found.len()}).to_string())
    }
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    words
        .filter(|word| {
            !["", "a", "an", "the", "to", "of", "and", "or", "for", "in"].contains(&word.as_str())
        })
        .collect()
}

#[derive(Deserialize, JsonSchema)]
pub struct Doctor {}

impl Operation for Doctor {
    type Reply = String;

    const NAME: &str = "doctor";
    const ABOUT: &str = "Examine scope's set-up here.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<String> {
        Ok(json_reply(json!(doctor::examine(context)), "`scope doctor` has all"))
    }
}
