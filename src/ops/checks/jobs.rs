//! Starting jobs, waiting for them, and reading their receipts.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::receipts;
use super::runner::{self, Answer, Order};
use crate::base::{private, text};
use crate::domain::checks::events::{Outcome, TaskFinished};
use crate::domain::checks::gate::Job;
use crate::domain::{refusal, refuse};
use crate::error::{Error, Result};
use crate::log::{LogError, Seq};
use crate::ops::Context;
use crate::tasks::job_files::JobFiles;

const POLL: Duration = Duration::from_millis(10);
const TAIL_LINES: usize = 40;
const TAIL_BYTES: usize = 6_000;

/// The runners that this process has started. Each one's open stdin keeps its job alive.
fn runners() -> MutexGuard<'static, Vec<Child>> {
    static RUNNERS: Mutex<Vec<Child>> = Mutex::new(Vec::new());
    let mut runners = RUNNERS.lock().unwrap_or_else(PoisonError::into_inner);
    runners.retain_mut(|runner| matches!(runner.try_wait(), Ok(None)));
    runners
}

/// Ends this process's jobs, and gives them a moment to write their receipts.
pub fn shut_down() {
    runners().iter_mut().for_each(|runner| drop(runner.stdin.take()));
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
            "nothing was run, because its receipt could not be written to {}: {cause}. In a sandbox, use the \
             task_run tool, or let the sandbox write that folder (in Codex, add it to writable_roots). For a \
             new project, `scope init --here` keeps the log in the workspace",
            workspace.log.display()
        ))
        .into());
    }
    Ok(())
}

/// A job, and the runner that was asked for it.
pub struct Asked {
    pub job: Seq,
    runner: u32,
}

impl Asked {
    /// Ends a tied job, but only if this request started it: a runner that found the task already
    /// running has exited.
    pub fn withdraw(&self) {
        let mut runners = runners();
        let runner = runners.iter_mut().find(|runner| runner.id() == self.runner);
        if let Some(mut stdin) = runner.and_then(|runner| runner.stdin.take()) {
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
        Answer::Job(job) => Ok(Asked { job, runner }),
        Answer::Refused(why) => refuse!(CannotRun, "{why}"),
        Answer::StoreFailed(why) => Err(LogError::Other(why).into()),
    }
}

fn ask_runner(context: &Context, order: &Order) -> io::Result<(Answer, u32)> {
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
    let mut child = runner::in_own_group(&mut command).spawn()?;
    let (Some(mut stdin), Some(stdout)) = (child.stdin.as_ref(), child.stdout.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    writeln!(stdin, "{}", serde_json::to_string(order)?)?;
    let runner = child.id();
    runners().push(child);
    let mut line = String::new();
    BufReader::new(stdout).read_line(&mut line)?;
    Ok((serde_json::from_str(&line)?, runner))
}

/// The job of this id, which is its number.
pub fn find(context: &Context, id: &str) -> Result<Job> {
    match context.log.view(|state| Job::find(state, id.parse().ok()?))? {
        Some(job) => Ok(job),
        None => refuse!(
            UnknownJob,
            "there is no job {}",
            text::name(id),
            hint = "task_run gives a job's id"
        ),
    }
}

/// The job once it has ended, or as it stands after `patience` or when the call is cancelled.
pub fn wait(context: &Context, job: Seq, patience: Duration) -> Result<Job> {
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

pub fn receipt(job: &Job) -> Value {
    let finished = job.finished.as_ref();
    json!({
        "job_id": job.event.seq.to_string(),
        "task_id": job.started.task,
        "outcome": finished.map_or("running", |it| it.outcome.label()),
        "exit_code": finished.and_then(|it| it.exit_code),
        "reason": finished.and_then(|it| it.reason.as_ref()),
        "inputs_unchanged": finished.map(TaskFinished::is_steady),
        "ran_before": finished.and_then(|it| it.ran_before.as_ref()),
        "started_at": job.event.when().exact(),
        "duration_ms": finished.map(|it| it.duration_ms),
        "manifest_digest": job.started.manifest_digest,
        "content_digest": job.started.content,
        "platform": job.started.platform,
    })
}

/// The last lines of a job that did not succeed.
pub fn tail(context: &Context, job: &Job) -> Option<String> {
    job.finished.as_ref().filter(|it| it.outcome != Outcome::Succeeded)?;
    let output = JobFiles::of(&context.workspace).output(job.event.seq)?;
    let mut lines: Vec<_> = output.lines().rev().take(TAIL_LINES).collect();
    lines.reverse();
    let tail = lines.join("\n");
    let start = text::head(&tail, tail.len().saturating_sub(TAIL_BYTES)).len();
    Some(text::printable(&tail[start..]).into_owned())
}
