//! The process that runs one job, from its first event to its receipt.
//!
//! It is a process of its own so that a job outlives the call that started it, and so that a
//! server which is killed outright still has its jobs ended: the runner sees its stdin close.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{CheckInputs, receipts};
use crate::base::text;
use crate::domain::checks::events::{Outcome, TaskFinished, TaskStarted};
use crate::domain::checks::gate::{Job, Standing};
use crate::domain::checks::rows::{Latest, latest_key};
use crate::domain::fleet::presence::Process;
use crate::domain::{Actor, refuse};
use crate::error::{Error, Result};
use crate::log::{LogError, Seq};
use crate::ops::{Context, Invocation, Tx};
use crate::tasks::catalog::Task;
use crate::tasks::job_files::JobFiles;
use crate::tasks::{environment, make_output};

const DEFAULT_TIMEOUT_SECONDS: u32 = 30 * 60;
const POLL: Duration = Duration::from_millis(10);
/// Between asking a task to end and making it.
const GRACE: Duration = Duration::from_millis(500);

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
pub enum Answer {
    Job(Seq),
    Refused(String),
    StoreFailed(String),
}

struct Started {
    job: Seq,
    task: Task,
    event: TaskStarted,
    /// The prerequisites that should have run first.
    lacking: Vec<String>,
    /// The environment variables that the task needs.
    variables: BTreeSet<String>,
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
        Ok((Ok(Started { job, .. }) | Err(job), _)) => Answer::Job(*job),
        Err(error @ Error::Store(_)) => Answer::StoreFailed(error.to_string()),
        Err(error) => Answer::Refused(error.to_string()),
    };
    // If the caller has gone, the job finds that out for itself.
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(answer));
    let Ok((Ok(started), context)) = started else { return Ok(()) };
    let receipt = run(&context, &started, order.is_tied);
    JobFiles::of(&context.workspace).tidy();
    receipts::record(&context, &receipt, started.lock)
}

/// The inner error is the job that is already running this task.
fn start(context: &Context, order: &Order) -> Result<Result<Started, Seq>> {
    let inputs = CheckInputs::take(context)?;
    let (task, id) = (inputs.task(&order.task)?, text::name(&order.task));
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
    let bound = inputs.snapshot.bind(&inputs.catalog, task);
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
    parts.for_each(|part| inputs.job_files.keep_list(part));
    Ok(Ok(Started { job, task: task.clone(), event, lacking, variables, lock }))
}

/// A job's number, its first event, and the prerequisites that it lacks.
type Begun = (Seq, TaskStarted, Vec<String>);

/// Records the start of a job. The inner error is the job that is already running this task.
fn begin(
    context: &Context,
    tx: &mut Tx,
    inputs: &CheckInputs,
    task: &Task,
    bound: &TaskStarted,
    objection: Option<&str>,
) -> Result<Result<Begun, Seq>> {
    let (standing, failed, lacking) = inputs.judge(tx.update, &tx.by, |judge| {
        let failed = judge.failed_prerequisite(task).map(|earlier| text::name(&earlier.id));
        (judge.standing(task), failed, judge.lacking_prerequisites(task))
    });
    if let Standing::Running(job) = standing {
        return Ok(Err(job));
    } else if let Some(objection) = objection {
        refuse!(MissingVariable, "{objection}");
    } else if let Some(earlier) = failed {
        refuse!(
            PrerequisiteFailed,
            "task {} is blocked: its prerequisite {earlier} has failed on this \
             content",
            text::name(&task.id),
            hint = "Fix that and run it first"
        );
    }
    let latest = tx.update.find::<Latest>(latest_key(&tx.by, &task.id));
    let unfinished =
        latest.filter(|it| !it.is_finished).and_then(|it| Job::find(tx.update, it.job));
    let left = unfinished.map(|job| receipts::left_by(context, tx.update, &job));
    let job = tx.update.head().seq + 1 + Seq::from(left.is_some());
    let event = TaskStarted { goal: tx.view().own_goal().map(Into::into), ..bound.clone() };
    tx.emit_checks(left)?;
    tx.emit_checks([event.clone()])?;
    Ok(Ok((job, event, lacking)))
}

fn run(context: &Context, started: &Started, is_tied: bool) -> TaskFinished {
    let Started { job, task, event, lacking, .. } = started;
    let began = Instant::now();
    let (outcome, exit_code, reason) = match execute(context, started, is_tied) {
        Ok(Ok(status)) if status.success() => (Outcome::Succeeded, Some(0), None),
        Ok(Ok(status)) => (
            Outcome::Failed,
            status.code(),
            status.code().is_none().then(|| "killed by a signal".to_owned()),
        ),
        Ok(Err((outcome, reason))) => (outcome, None, Some(reason)),
        Err(error) => (
            Outcome::Unavailable,
            None,
            Some(format!("its program could not be started: {}", error.kind())),
        ),
    };
    let duration_ms = began.elapsed().as_millis().try_into().unwrap_or(i64::MAX);
    let after = (outcome != Outcome::Aborted).then(|| CheckInputs::take(context).ok()).flatten();
    let content_after = after.and_then(|after| {
        Some(after.snapshot.content(&after.catalog, after.catalog.task(&task.id)?))
    });
    let TaskStarted { task, content, goal, .. } = event.clone();
    TaskFinished {
        job: *job,
        task,
        outcome,
        exit_code,
        reason,
        duration_ms,
        content,
        content_after,
        ran_before: Some(lacking.clone()).filter(|it| !it.is_empty()),
        goal,
    }
}

/// The inner error is why the task was stopped, or why its status says nothing.
fn execute(
    context: &Context,
    &Started { job, ref task, ref variables, .. }: &Started,
    is_tied: bool,
) -> io::Result<Result<ExitStatus, (Outcome, String)>> {
    let (job_files, folder) =
        (JobFiles::of(&context.workspace), context.workspace.root.join(&task.workspace));
    let (program, arguments) = task.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // Unlike `Command`, this also finds Windows' `npm.cmd`.
    let program = which::which_in(program, std::env::var_os("PATH"), &folder).map_err(|_| {
        job_files.keep_output(job, format!("{program} was not found on PATH\n").as_bytes());
        io::ErrorKind::NotFound
    })?;
    let (output, input) = io::pipe()?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(input.try_clone()?)
        .stderr(input);
    environment::leave_git_hook(&mut command, variables);
    let is_make = task.source == "make";
    if is_make {
        make_output::in_english(&mut command);
    }
    let mut child = in_own_group(&mut command).spawn()?;
    drop(command);
    let _ = context.log.store.put_note(
        &group_key(job),
        serde_json::json!((child.id(), Process::with_pid(child.id()))).to_string().as_bytes(),
    );

    let (copying, copied) = mpsc::channel::<()>();
    let keeper = job_files.clone();
    thread::spawn(move || (keeper.keep_output(job, output), drop(copying)));
    let mut lifeline =
        is_tied.then(|| thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink())));
    let timeout = task.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let deadline = Instant::now() + Duration::from_secs(timeout.into());
    let ending = loop {
        if let Some(status) = child.try_wait()? {
            break Ok(status);
        } else if job_files.is_cancelled(job) {
            break Err((Outcome::Aborted, "cancelled".to_owned()));
        } else if let Some(ended) = lifeline.take_if(|lifeline| lifeline.is_finished()) {
            let was_told = matches!(ended.join(), Ok(Ok(1..)));
            let why = if was_told { "cancelled" } else { "its caller ended" };
            break Err((Outcome::Aborted, why.to_owned()));
        } else if Instant::now() >= deadline {
            break Err((Outcome::Failed, format!("timed out after {timeout} s")));
        }
        thread::sleep(POLL);
    };
    end_group(&mut child);
    // A daemon that left the group may keep the pipe open for ever.
    let _ = copied.recv_timeout(GRACE);
    if is_make
        && ending.as_ref().is_ok_and(ExitStatus::success)
        && job_files.output(job).is_some_and(|output| make_output::did_nothing(&output, &task.name))
    {
        return Ok(Err((
            Outcome::Unavailable,
            "make had nothing to do, so nothing was checked".to_owned(),
        )));
    }
    Ok(ending)
}

pub fn in_own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        command, 0x200, /* CREATE_NEW_PROCESS_GROUP */
    );
    command
}

/// Ends the task and whatever it started.
fn end_group(child: &mut Child) {
    let asked = Instant::now();
    signal_group(child.id(), false);
    while matches!(child.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
        thread::sleep(POLL);
    }
    signal_group(child.id(), true);
    let _ = child.wait();
}

fn group_key(job: Seq) -> String {
    format!("job/{job}")
}

/// Ends the task of a runner that died.
pub fn end_orphan(context: &Context, job: Seq) {
    let group = context
        .log
        .store
        .note(&group_key(job))
        .and_then(|note| serde_json::from_slice::<(u32, Process)>(&note.bytes).ok());
    if let Some((leader, _)) = group.filter(|(_, process)| process.is_running() == Some(true)) {
        signal_group(leader, true);
    }
}

/// Failing means that the group has already gone.
fn signal_group(leader: u32, by_force: bool) {
    #[cfg(unix)]
    if let Some(group) = i32::try_from(leader).ok().and_then(rustix::process::Pid::from_raw) {
        use rustix::process::{Signal, kill_process_group};
        let _ = kill_process_group(group, if by_force { Signal::KILL } else { Signal::TERM });
    }
    #[cfg(windows)]
    let _ = Command::new("taskkill")
        .args(["/T", "/PID", &leader.to_string()])
        .args(by_force.then_some("/F"))
        .output();
}
