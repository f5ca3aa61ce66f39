//! The process that runs one job, from its first event to its receipt.
//!
//! It is a process of its own so that a job outlives the call that started it, and so that a
//! server which is killed outright still has its jobs ended: the runner sees its stdin close.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::thread;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{CheckInputs, receipts, review};
use crate::base::text;
use crate::domain::checks::events::{Outcome, TaskFinished, TaskStarted};
use crate::domain::checks::job::Job;
use crate::domain::checks::{Judge, TaskFacts, TaskStanding};
use crate::domain::fleet::presence::Process;
use crate::domain::steering::stops;
use crate::domain::{Actor, JobId, Revision, TaskId, refuse};
use crate::error::{Error, Result};
use crate::log::{LogError, Seq};
use crate::ops::{Context, Invocation, Tx};
use crate::tasks::catalog::{Purpose, Task};
use crate::tasks::execution::{Execution, RunEnd};
use crate::tasks::job_files::JobFiles;
use crate::tasks::kept::Kept;
use crate::tasks::process_group::POLL;
use crate::tasks::results::{Capture, TestResults};
use crate::tasks::revisions::Present;
use crate::tasks::{environment, mtimes};

/// The first line of the runner's stdin. It names a task, and can carry no command.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub task: String,
    pub manifest_digest: Option<String>,
    pub by: Actor,
    pub folder: PathBuf,
    /// Sent here and not on the command line, where others could read its password.
    pub remote: Option<crate::log::Address>,
    /// Whether the job ends when stdin does. Anything more on stdin says that it was cancelled.
    pub is_tied: bool,
    /// Absent if the server is an older `scope` than its runner.
    #[serde(default)]
    pub is_served: bool,
}

/// The only line of the runner's stdout.
#[derive(Serialize, Deserialize)]
pub enum RunnerAnswer {
    Job(JobId),
    Refused(String),
    StoreFailed(String),
}

struct Started {
    job: JobId,
    task: Task,
    event: TaskStarted,
    /// The prerequisites that should have run first.
    lacking: Vec<TaskId>,
    /// The environment variables that the task needs.
    variables: BTreeSet<String>,
    /// The files that the task can depend on.
    inputs: Vec<String>,
    lock: File,
}

pub fn main(mut invocation: Invocation) -> Result<()> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let order: Order = serde_json::from_str(&line)
        .map_err(|_| Error::Usage("this command is scope's own; use `scope task run`".into()))?;
    (invocation.by, invocation.folder) = (order.by.clone(), order.folder.clone());
    invocation.finder.remote = order.remote.clone().map(Ok);
    let started = invocation.open().and_then(|context| Ok((start(&context, &order)?, context)));
    let answer = match &started {
        Ok((Ok(Started { job, .. }) | Err(job), _)) => RunnerAnswer::Job(*job),
        Err(error @ Error::Store(_)) => RunnerAnswer::StoreFailed(error.to_string()),
        Err(error) => RunnerAnswer::Refused(error.to_string()),
    };
    // If the caller has gone, the job finds that out for itself.
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(answer));
    let Ok((Ok(started), context)) = started else { return Ok(()) };
    let receipt = run(&context, &started, order.is_tied);
    let needed = || {
        Some(
            review::needed_lists(&context)
                .ok()?
                .into_iter()
                .chain(receipt.tests_digest.clone())
                .collect(),
        )
    };
    JobFiles::of(&context.workspace).tidy(needed);
    receipts::record(&context, &receipt, started.lock)
}

/// The inner error is the job that is already running this task.
fn start(context: &Context, order: &Order) -> Result<Result<Started, JobId>> {
    let inputs = CheckInputs::take(&context.workspace)?;
    let (task, id) = (inputs.declared(&order.task)?, text::name(&order.task));
    if let Some(why) = task.unrunnable {
        refuse!(CannotRun, "task {id} cannot be run: {why}");
    } else if order
        .manifest_digest
        .as_ref()
        .is_some_and(|given| !given.eq_ignore_ascii_case(&task.manifest_digest))
    {
        refuse!(
            Outdated,
            "the manifest_digest is stale: the definition of {id} has changed",
            hint = "Call task_list again, or leave the digest out"
        );
    }
    let Revision { commit, uncommitted } = Present::take(&context.workspace).revision;
    let bound = TaskStarted { commit, uncommitted, ..inputs.snapshot.bind(&inputs.catalog, task) };
    let variables = inputs.catalog.variables(task);
    let objection = environment::objection(&task.id, &variables, order.is_served);
    receipts::record_kept(context);
    let began = Instant::now();
    let (job, event, lacking, lock) = loop {
        // The lock is taken before the commit, so that nobody sees the job without its runner.
        // The decision may run again, with the log locked, so it first lets go and never waits.
        let (mut lock, mut is_taken) = (None, false);
        let begun = context.write(|tx| {
            (lock, is_taken) = (None, false);
            let begun = begin(context, tx, &inputs, task, &bound, objection.as_deref())?;
            if let Ok((job, ..)) = begun {
                let held = inputs.job_files.hold(job);
                is_taken = held.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock);
                lock = Some(held.map_err(LogError::io("lock a file in", &inputs.job_files.dir))?);
            }
            Ok(begun)
        });
        // A runner whose own commit was cut off has the number until its next attempt.
        if is_taken && began.elapsed() < context.invocation.patience {
            thread::sleep(POLL);
            continue;
        }
        match (begun?, lock) {
            (Ok((job, event, lacking)), Some(lock)) => break (job, event, lacking, lock),
            (Ok((job, ..)) | Err(job), _) => return Ok(Err(job)),
        }
    };
    // A log that was since replaced may have had a job of this number.
    receipts::discard(context, job);
    let parts = bound.parts.keys().filter_map(|part| inputs.snapshot.parts.get(part));
    parts.clone().for_each(|part| inputs.job_files.keep_list(part));
    let files = parts.flat_map(|part| &part.files).map(|(name, _)| name.clone()).collect();
    mtimes::freshen(&context.workspace.root, &inputs.catalog, &inputs.snapshot, task);
    Ok(Ok(Started { job, task: task.clone(), event, lacking, variables, inputs: files, lock }))
}

/// A job's number, its first event, and the prerequisites that it lacks.
type Begun = (JobId, TaskStarted, Vec<TaskId>);

/// Records the start of a job. The inner error is the job that is already running this task.
fn begin(
    context: &Context,
    tx: &mut Tx,
    inputs: &CheckInputs,
    task: &Task,
    bound: &TaskStarted,
    objection: Option<&str>,
) -> Result<Result<Begun, JobId>> {
    stops::guard(tx.update, &tx.by)?;
    let judge = Judge::new(tx.update, &tx.by, inputs);
    if let TaskStanding::Running(job) = judge.standing(&task.id) {
        return Ok(Err(job));
    } else if let Some(objection) = objection {
        refuse!(MissingVariable, "{objection}");
    }
    let lacking = judge.admit(&task.id)?;
    let unfinished = Job::latest(tx.update, &tx.by, &task.id).filter(|it| it.finished.is_none());
    let left = unfinished.map(|job| receipts::left_by(context, tx.update, &job));
    let job = JobId(tx.update.head().seq + 1 + Seq::from(left.is_some()));
    let event = TaskStarted { goal: tx.view().own_goal().map(Into::into), ..bound.clone() };
    tx.emit_checks(left)?;
    tx.emit_checks([event.clone()])?;
    Ok(Ok((job, event, lacking)))
}

fn run(context: &Context, started: &Started, is_tied: bool) -> TaskFinished {
    let &Started { job, ref task, ref variables, .. } = started;
    let (root, job_files) = (&context.workspace.root, &JobFiles::of(&context.workspace));
    let began = Instant::now();
    let may_test =
        matches!(task.purpose, Purpose::Test | Purpose::Other) || !task.reports.is_empty();
    let (folder, inputs) =
        (job_files.reports(&context.workspace.checkout(), &task.id), started.inputs.iter());
    let capture = may_test
        .then(|| Capture::new(task, root, folder, inputs.map(String::as_str)).ok())
        .flatten();
    let (RunEnd { outcome, exit_code, reason }, console) =
        Execution { job, task, root, job_files, variables, is_tied, capture: capture.as_ref() }
            .run(|pid| {
                let process = receipts::TaskProcess(pid, Process::with_pid(pid));
                let _ = context.notes().put(&job.to_string(), &process);
            });
    let duration_ms = began.elapsed().as_millis().try_into().unwrap_or(i64::MAX);
    let TestResults { list, failures } = capture.map(|it| it.finish(console)).unwrap_or_default();
    let list = list.filter(|_| matches!(outcome, Outcome::Succeeded | Outcome::Failed));
    let kept = list.as_ref().map(Kept::of).inspect(|kept| job_files.keep(kept));
    job_files.keep_failures(job, &failures);
    let after = (outcome != Outcome::Aborted).then(|| CheckInputs::take(&context.workspace).ok());
    TaskFinished {
        exit_code,
        reason,
        duration_ms,
        tests: list.map(|list| list.summary()),
        tests_digest: kept.map(|kept| kept.digest),
        content_after: after.flatten().and_then(|after| after.content(&task.id)),
        ran_before: Some(started.lacking.clone()).filter(|it| !it.is_empty()),
        ..Job::receipt(job, &started.event, outcome)
    }
}
