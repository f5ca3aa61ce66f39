//! The process that runs one job, from its first event to its receipt.
//!
//! It is a process of its own so that a job outlives the call that started it, and so that a
//! server which is killed outright still has its jobs ended: the runner sees its stdin close.

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Shelf, Survey, make};
use crate::checks::CheckEvent;
use crate::checks::catalog::Task;
use crate::checks::events::{Outcome, TaskFinished, TaskStarted};
use crate::checks::gate::{Job, Standing};
use crate::checks::rows::{Latest, latest_key};
use crate::error::{Error, Result, refuse};
use crate::log::{Actor, Seq};
use crate::ops::{Context, Door};
use crate::presence::Process;
use crate::text;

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
    /// Whether the job ends when stdin does.
    pub is_tied: bool,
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
    _lock: File,
}

pub fn main(mut door: Door) -> Result<()> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let order: Order = serde_json::from_str(&line)
        .map_err(|_| Error::Usage("this command is scope's own; use `scope task run`".into()))?;
    (door.by, door.folder) = (order.by.clone(), order.folder.clone());
    door.finder.remote = order.remote.clone().map(Ok);
    let started = door.open().and_then(|context| Ok((start(&context, &order)?, context)));
    let answer = match &started {
        Ok((Ok(Started { job, .. }) | Err(job), _)) => Answer::Job(*job),
        Err(Error::Store(error)) => Answer::StoreFailed(error.to_string()),
        Err(error) => Answer::Refused(error.to_string()),
    };
    // If the caller has gone, the job finds that out for itself.
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(answer));
    let Ok((Ok(started), context)) = started else { return Ok(()) };
    let receipt = run(&context, &started, order.is_tied);
    context.transact(|tx| tx.emit_checks([receipt.clone()]))?;
    Shelf::of(&context.place).tidy();
    Ok(())
}

/// The inner error is the job that is already running this task.
fn start(context: &Context, order: &Order) -> Result<Result<Started, Seq>> {
    let survey = Survey::take(context)?;
    let (task, id) = (survey.task(&order.task)?, text::name(&order.task));
    if let Some(why) = task.unrunnable {
        refuse!("task {id} cannot be run: {why}");
    } else if order
        .manifest_digest
        .as_ref()
        .is_some_and(|given| !given.eq_ignore_ascii_case(&task.manifest_digest))
    {
        refuse!(
            "the manifest_digest is stale: the definition of {id} has changed. Call task_list again, or leave the digest out"
        );
    }
    let bound = survey.snapshot.bind(&survey.catalog, task);
    let started = context.write(|tx| {
        let (standing, failed, lacking) = survey.judge(tx.update, &tx.by, |judge| {
            let failed = judge.failed_prerequisite(task).cloned();
            (judge.standing(task), failed, judge.lacking_prerequisites(task))
        });
        if let Standing::Running(job) = standing {
            return Ok(Err(job));
        } else if let Some(earlier) = failed {
            refuse!("task {id} is blocked: its prerequisite {} has failed on this content. Fix that and run it first", text::name(&earlier.id));
        }
        let unfinished = tx.update.find::<Latest>(latest_key(&tx.by, &task.id)).filter(|latest| !latest.is_finished);
        let abandoned = unfinished.and_then(|latest| Job::find(tx.update, latest.job)).map(|job| job.abandoned());
        let job = tx.update.head().seq + 1 + Seq::from(abandoned.is_some());
        let event = TaskStarted { goal: tx.board().own_goal().map(Into::into), ..bound.clone() };
        tx.emit_checks(abandoned.map(CheckEvent::from).into_iter().chain([event.clone().into()]))?;
        // Taken before the commit, so that nobody sees the job without its runner.
        let lock = survey.shelf.hold(job).map_err(crate::log::LogError::io("write", &survey.shelf.dir))?;
        Ok(Ok(Started { job, task: task.clone(), event, lacking, _lock: lock }))
    })?;
    bound
        .parts
        .keys()
        .filter_map(|part| survey.snapshot.parts.get(part))
        .for_each(|part| survey.shelf.keep_list(part));
    Ok(started)
}

fn run(
    context: &Context,
    Started { job, task, event, lacking, .. }: &Started,
    is_tied: bool,
) -> TaskFinished {
    let began = Instant::now();
    let (outcome, exit_code, reason) = match execute(context, *job, task, is_tied) {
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
    let after = (outcome != Outcome::Aborted).then(|| Survey::take(context).ok()).flatten();
    let content_after = after.and_then(|after| {
        Some(after.snapshot.bind(&after.catalog, after.catalog.task(&task.id)?).content)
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
    job: Seq,
    task: &Task,
    is_tied: bool,
) -> io::Result<Result<ExitStatus, (Outcome, String)>> {
    let (shelf, folder) = (Shelf::of(&context.place), context.place.root.join(&task.workspace));
    let (program, arguments) = task.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // Unlike `Command`, this also finds Windows' `npm.cmd`.
    let program = which::which_in(program, std::env::var_os("PATH"), &folder).map_err(|_| {
        shelf.keep_output(job, format!("{program} was not found on PATH\n").as_bytes());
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
    let is_make = task.source == "make";
    if is_make {
        make::in_english(&mut command);
    }
    let mut child = in_own_group(&mut command).spawn()?;
    drop(command);
    let _ = context.log.store.put_note(
        &group_key(job),
        serde_json::json!((child.id(), Process::with_pid(child.id()))).to_string().as_bytes(),
    );

    let (copying, copied) = mpsc::channel::<()>();
    let keeper = shelf.clone();
    thread::spawn(move || (keeper.keep_output(job, output), drop(copying)));
    let lifeline = is_tied.then(|| thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink())));
    let timeout = task.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let deadline = Instant::now() + Duration::from_secs(timeout.into());
    let ending = loop {
        if let Some(status) = child.try_wait()? {
            break Ok(status);
        } else if shelf.is_cancelled(job) {
            break Err((Outcome::Aborted, "cancelled".to_owned()));
        } else if lifeline.as_ref().is_some_and(|lifeline| lifeline.is_finished()) {
            break Err((Outcome::Aborted, "its caller ended".to_owned()));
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
        && shelf.output(job).is_some_and(|output| make::did_nothing(&output, &task.name))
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
