//! Starting jobs, waiting for them, and reading their receipts.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::receipts;
use super::runner::{Order, RunnerAnswer};
use crate::base::{private, text};
use crate::domain::checks::events::{Outcome, TaskFinished, TestSummary};
use crate::domain::checks::job::Job;
use crate::domain::{CloneId, JobId, TaskId, refusal, refuse};
use crate::error::{Error, Result};
use crate::log::LogError;
use crate::ops::Context;
use crate::tasks::job_files::JobFiles;
use crate::tasks::process_group::{self, Leader, POLL};
use crate::tasks::results::Failure;

const TAIL_LINES: usize = 40;
const TAIL_BYTES: usize = 6_000;

/// The runners that this process has started. Each one's open stdin keeps its job alive.
fn runners() -> MutexGuard<'static, Vec<Leader>> {
    static RUNNERS: Mutex<Vec<Leader>> = Mutex::new(Vec::new());
    let mut runners = RUNNERS.lock().unwrap_or_else(PoisonError::into_inner);
    runners.retain_mut(|runner| matches!(runner.try_wait(), Ok(None)));
    runners
}

/// Ends this process's jobs, and gives them a moment to write their receipts.
pub fn shut_down() {
    runners().iter_mut().for_each(|runner| drop(runner.stdin().take()));
    let began = Instant::now();
    while !runners().is_empty() && began.elapsed() < Duration::from_secs(2) {
        std::thread::sleep(POLL);
    }
}

/// A run without a receipt would be wasted.
pub fn check_recordable(context: &Context) -> Result<()> {
    let workspace = &context.workspace;
    if let Err(cause) = private::check_writable(&workspace.log) {
        return Err(LogError::Other(format!(
            "nothing was run, because its receipt could not be written to {}: {cause}. In a \
             sandbox, use the task_run tool, or let the sandbox write that folder (in Codex, add \
             it to writable_roots). For a new project, `scope init --here` keeps the log in the \
             workspace",
            workspace.log.display()
        ))
        .into());
    }
    Ok(())
}

/// A job, and the runner that was asked for it.
pub struct Asked {
    pub job: JobId,
    runner: u32,
}

impl Asked {
    /// Ends a tied job, but only if this request started it: a runner that found the task already
    /// running has exited.
    pub fn withdraw(&self) {
        let mut runners = runners();
        let runner = runners.iter_mut().find(|runner| runner.id() == self.runner);
        if let Some(mut stdin) = runner.and_then(|runner| runner.stdin().take()) {
            let _ = writeln!(stdin, "cancel");
        }
    }
}

/// Starts a job, or finds the one that is already running the task. A tied job ends with this
/// process.
pub fn start(
    context: &Context,
    task: &str,
    manifest_digest: Option<&str>,
    is_tied: bool,
) -> Result<Asked> {
    check_recordable(context)?;
    let order = Order {
        task: task.into(),
        manifest_digest: manifest_digest.map(Into::into),
        by: context.invocation.by.clone(),
        folder: context.workspace.root.clone(),
        remote: context.remote.clone(),
        is_tied,
        is_served: context.invocation.is_server(),
    };
    let (answer, runner) = ask_runner(context, &order).map_err(|error| {
        Error::from(refusal!(CannotRun, "the task's runner could not be started: {error}"))
    })?;
    match answer {
        RunnerAnswer::Job(job) => Ok(Asked { job, runner }),
        RunnerAnswer::Refused(why) => refuse!(CannotRun, "{why}"),
        RunnerAnswer::StoreFailed(why) => Err(LogError::Other(why).into()),
    }
}

fn ask_runner(context: &Context, order: &Order) -> io::Result<(RunnerAnswer, u32)> {
    // An upgrade may have replaced the file that this server was started from.
    let this = std::env::current_exe()?;
    let mut command = Command::new(if this.exists() || !cfg!(target_os = "linux") {
        this
    } else {
        "/proc/self/exe".into()
    });
    if let Some(db) = context.invocation.finder.named_log() {
        command.arg("--db").arg(db);
    }
    command
        .args(context.invocation.track.iter().map(|track| format!("--track={track}")))
        .args(["task", "runner"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = process_group::spawn(command)?;
    let stdout = child.stdout().take().ok_or(io::ErrorKind::BrokenPipe)?;
    let stdin = child.stdin().as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
    writeln!(stdin, "{}", serde_json::to_string(order)?)?;
    let runner = child.id();
    runners().push(child);
    let mut line = String::new();
    BufReader::new(stdout).read_line(&mut line)?;
    Ok((serde_json::from_str(&line)?, runner))
}

/// The job of this id, which is its number.
pub fn find(context: &Context, id: &str) -> Result<Job> {
    match context.log.view(|state| Job::find(state, JobId(id.parse().ok()?)))? {
        Some(job) => Ok(job),
        None => refuse!(
            UnknownJob,
            "there is no job {}",
            text::name(id),
            hint = "task_run gives a job's id",
            person = "`scope replay --kind task_started` lists them, each under its number"
        ),
    }
}

/// The job once it has ended, or as it stands after `patience` or when the call is cancelled.
pub fn wait(context: &Context, job: JobId, patience: Duration) -> Result<Job> {
    context.invocation.stand_aside();
    let (job_files, began) = (JobFiles::of(&context.workspace), Instant::now());
    while job_files.is_running(job) && began.elapsed() < patience && !is_call_cancelled(context) {
        std::thread::sleep(POLL);
    }
    match receipts::settle(context, job)? {
        Some(job) => Ok(job),
        None => refuse!(UnknownJob, "there is no job {job}"),
    }
}

pub fn is_call_cancelled(context: &Context) -> bool {
    context.invocation.served.as_ref().is_some_and(|served| (served.is_cancelled)())
}

#[derive(Serialize)]
pub struct Receipt {
    content_digest: String,
    duration_ms: Option<i64>,
    exit_code: Option<i32>,
    inputs_unchanged: Option<bool>,
    pub job_id: String,
    manifest_digest: String,
    outcome: &'static str,
    platform: String,
    ran_before: Option<Vec<TaskId>>,
    reason: Option<String>,
    started_at: String,
    pub task_id: TaskId,
    tests: Option<TestSummary>,
    tests_digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pulled_from: Option<CloneId>,
}

impl Receipt {
    pub fn of(job: &Job) -> Receipt {
        let (started, finished) = (job.started.clone(), job.finished.as_ref());
        Receipt {
            content_digest: started.content,
            duration_ms: finished.map(|it| it.duration_ms),
            exit_code: finished.and_then(|it| it.exit_code),
            inputs_unchanged: finished.map(TaskFinished::is_steady),
            job_id: job.id.to_string(),
            manifest_digest: started.manifest_digest,
            outcome: finished.map_or("running", |it| it.outcome.label()),
            platform: started.platform,
            ran_before: finished.and_then(|it| it.ran_before.clone()),
            reason: finished.and_then(|it| it.reason.clone()),
            started_at: job.at.exact(),
            task_id: started.task,
            tests: finished.and_then(|it| it.tests.clone()),
            tests_digest: finished.and_then(|it| it.tests_digest.clone()),
            pulled_from: job.by.pulled_from.clone(),
        }
    }
}

#[derive(Serialize)]
pub struct JobReply {
    #[serde(flatten)]
    pub receipt: Receipt,
    /// The first tests that failed, with their messages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
    /// The last lines of a job that did not succeed.
    #[serde(skip)]
    pub output_tail: Option<String>,
    #[serde(skip)]
    pub finished: Option<TaskFinished>,
    /// Whether the caller started it.
    #[serde(skip)]
    pub is_own: bool,
}

impl JobReply {
    pub fn of(context: &Context, job: Job) -> JobReply {
        let job_files = JobFiles::of(&context.workspace);
        let has_failures = job.finished.iter().flat_map(|it| &it.tests).any(|it| it.failed > 0);
        JobReply {
            receipt: Receipt::of(&job),
            failures: has_failures
                .then(|| job_files.failures(job.id))
                .flatten()
                .unwrap_or_default(),
            output_tail: tail(&job_files, &job),
            is_own: job.by.works_with(&context.by),
            finished: job.finished,
        }
    }
}

/// All that is kept of a job's output.
pub fn output(context: &Context, id: &str) -> Result<String> {
    match JobFiles::of(&context.workspace).output(find(context, id)?.id) {
        Some(output) => Ok(output),
        None => refuse!(UnknownJob, "the output of job {} is no longer kept", text::name(id)),
    }
}

fn tail(job_files: &JobFiles, job: &Job) -> Option<String> {
    job.finished.as_ref().filter(|it| it.outcome != Outcome::Succeeded)?;
    let output = job_files.output(job.id)?;
    let mut lines: Vec<_> = output.lines().rev().take(TAIL_LINES).collect();
    lines.reverse();
    let tail = lines.join("\n");
    let start = text::head(&tail, tail.len().saturating_sub(TAIL_BYTES)).len();
    Some(text::printable(&tail[start..]).into_owned())
}
