//! Running one task's command, and keeping its output.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::catalog::Task;
use super::job_files::JobFiles;
use super::process_group::{self, GRACE, POLL};
use super::results::{Capture, Console};
use super::{environment, make_output};
use crate::domain::JobId;
use crate::domain::checks::events::Outcome;

const DEFAULT_TIMEOUT_SECONDS: u32 = 30 * 60;

pub struct Execution<'a> {
    pub job: JobId,
    pub task: &'a Task,
    pub root: &'a Path,
    pub job_files: &'a JobFiles,
    /// The environment variables that the task needs.
    pub variables: &'a BTreeSet<String>,
    /// Whether it ends when this process's stdin does.
    pub is_tied: bool,
    /// `None` if its tests are not asked for.
    pub capture: Option<&'a Capture<'a>>,
}

pub struct RunEnd {
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
    /// Why there is no exit code.
    pub reason: Option<String>,
}

fn cut_short(outcome: Outcome, reason: impl Into<String>) -> RunEnd {
    RunEnd { outcome, exit_code: None, reason: Some(reason.into()) }
}

impl From<ExitStatus> for RunEnd {
    fn from(status: ExitStatus) -> RunEnd {
        let outcome = if status.success() { Outcome::Succeeded } else { Outcome::Failed };
        let reason = status.code().is_none().then(|| "killed by a signal".to_owned());
        RunEnd { outcome, exit_code: status.code(), reason }
    }
}

impl Execution<'_> {
    /// `began` is given the id of the task's process.
    pub fn run(&self, began: impl FnOnce(u32)) -> (RunEnd, Console) {
        let console = Arc::<Mutex<Console>>::default();
        let end =
            self.try_run(began, self.capture.map(|_| console.clone())).unwrap_or_else(|error| {
                let why = format!("its program could not be started: {}", error.kind());
                cut_short(Outcome::Unavailable, why)
            });
        let mut console = console.lock().unwrap_or_else(PoisonError::into_inner);
        (end, std::mem::take(&mut console))
    }

    fn command(&self) -> io::Result<Command> {
        let folder = self.root.join(&self.task.workspace);
        let words = self.capture.map_or_else(|| self.task.command.clone(), Capture::arguments);
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let Some(program) = environment::find_program(program, &folder) else {
            let message = format!("{program} was not found on PATH\n");
            self.job_files.keep_output(self.job, message.as_bytes(), |_| ());
            return Err(io::ErrorKind::NotFound.into());
        };
        let mut command = Command::new(program);
        match &words[..] {
            // cmd does not read the usual quoting. With /S it only drops the outer quotes.
            #[cfg(windows)]
            [cmd, flag, script] if cmd == "cmd" && flag.eq_ignore_ascii_case("/C") => {
                std::os::windows::process::CommandExt::raw_arg(
                    &mut command,
                    format!("/S /C \"{script}\""),
                )
            }
            _ => command.args(arguments),
        };
        command.current_dir(folder).stdin(Stdio::null());
        command.envs(environment::missing_extensions().map(|it| ("PATHEXT", it)));
        environment::leave_git_hook(&mut command, self.variables);
        self.capture.iter().for_each(|capture| capture.request(&mut command));
        Ok(command)
    }

    fn try_run(
        &self,
        began: impl FnOnce(u32),
        console: Option<Arc<Mutex<Console>>>,
    ) -> io::Result<RunEnd> {
        let Execution { job, task, job_files, .. } = *self;
        let ((output, input), mut command) = (io::pipe()?, self.command()?);
        command.stdout(input.try_clone()?).stderr(input);
        let is_make = task.source == "make";
        if is_make {
            make_output::in_english(&mut command);
        }
        let mut leader = process_group::spawn(command)?;
        began(leader.id());

        let ((copying, copied), keeper) = (mpsc::channel::<()>(), job_files.clone());
        let read = move |bytes: &[u8]| {
            if let Some(Ok(mut console)) = console.as_ref().map(|it| it.lock()) {
                console.feed(bytes);
            }
        };
        thread::spawn(move || (keeper.keep_output(job, output, read), drop(copying)));
        let ending = self.wait(&mut leader);
        process_group::end(&mut leader);
        // A daemon that left the group may keep the pipe open for ever.
        let _ = copied.recv_timeout(GRACE);

        let did_nothing = |output: String| make_output::did_nothing(&output, &task.name);
        let ending = ending?;
        if is_make && ending.exit_code == Some(0) && job_files.output(job).is_some_and(did_nothing)
        {
            let why = "make had nothing to do, so nothing was checked";
            return Ok(cut_short(Outcome::Unavailable, why));
        }
        Ok(ending)
    }

    fn wait(&self, leader: &mut process_group::Leader) -> io::Result<RunEnd> {
        let drain = || io::copy(&mut io::stdin(), &mut io::sink());
        let mut lifeline = self.is_tied.then(|| thread::spawn(drain));
        let timeout = self.task.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let deadline = Instant::now() + Duration::from_secs(timeout.into());
        Ok(loop {
            if let Some(status) = leader.try_wait()? {
                break status.into();
            } else if self.job_files.is_cancelled(self.job) {
                break cut_short(Outcome::Aborted, "cancelled");
            } else if let Some(ended) = lifeline.take_if(|lifeline| lifeline.is_finished()) {
                let was_told = matches!(ended.join(), Ok(Ok(1..)));
                let why = if was_told { "cancelled" } else { "its caller ended" };
                break cut_short(Outcome::Aborted, why);
            } else if Instant::now() >= deadline {
                break cut_short(Outcome::Failed, format!("timed out after {timeout} s"));
            }
            self.capture.iter().for_each(|capture| capture.collect());
            thread::sleep(POLL);
        })
    }
}
