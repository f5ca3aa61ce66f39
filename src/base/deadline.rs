//! The moment by which this process must have stopped waiting, if it has one.
//!
//! A harness ends a hook that takes too long, and the agent is then told nothing. A limit on each
//! wait is not enough, since a hook waits many times. So every wait also ends at this deadline.

use std::process::{Command, Output, Stdio};
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

static DEADLINE: OnceLock<Instant> = OnceLock::new();
static ABANDONED: OnceLock<String> = OnceLock::new();

pub fn set(deadline: Instant) {
    DEADLINE.get_or_init(|| deadline);
}

/// When a wait that begins now must end.
pub fn after(patience: Duration) -> Instant {
    let own = Instant::now() + patience;
    DEADLINE.get().map_or(own, |deadline| own.min(*deadline))
}

/// How much of `patience` there is time for.
pub fn left_of(patience: Duration) -> Duration {
    DEADLINE.get().map_or(patience, |it| patience.min(it.saturating_duration_since(Instant::now())))
}

/// As [`Command::output`], but a program that is still running at the deadline is killed.
pub fn output(command: &mut Command) -> io::Result<Output> {
    let Some(deadline) = DEADLINE.get() else { return command.output() };
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (pipe, (sender, receiver)) = (child.stdout.take(), mpsc::channel());
    thread::Builder::new().spawn(move || {
        let mut stdout = Vec::new();
        let read = pipe.map(|mut pipe| io::copy(&mut pipe, &mut stdout)).transpose();
        sender.send(read.map(|_| stdout))
    })?;
    match receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        Ok(stdout) => Ok(Output { status: child.wait()?, stdout: stdout?, stderr: Vec::new() }),
        Err(_) => {
            ABANDONED.get_or_init(|| command.get_program().display().to_string());
            child.kill().and(Err(io::ErrorKind::TimedOut.into()))
        }
    }
}

/// Fails if a program was killed. Its callers have carried on as if it had found nothing.
pub fn check() -> Result<(), String> {
    ABANDONED.get().map_or(Ok(()), |program| Err(format!("{program} did not answer in time")))
}
