//! Starting a program so that it can be ended together with all that it starts.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

pub const POLL: Duration = Duration::from_millis(10);
/// Between asking a task to end and making it.
pub const GRACE: Duration = Duration::from_millis(500);

pub type Leader = Box<dyn ChildWrapper>;

pub fn spawn(command: Command) -> io::Result<Leader> {
    #[cfg(unix)]
    let group = process_wrap::std::ProcessGroup::leader();
    #[cfg(windows)]
    let group = process_wrap::std::JobObject;
    CommandWrap::from(command).wrap(group).spawn()
}

/// Each step fails only if the group has already gone.
pub fn end(leader: &mut Leader) {
    let asked = Instant::now();
    #[cfg(unix)]
    let _ = leader.signal(rustix::process::Signal::TERM.as_raw());
    while cfg!(unix) && matches!(leader.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
        std::thread::sleep(POLL);
    }
    let _ = leader.kill();
}

/// For a group that another process started, which has died.
pub fn end_orphan(leader: u32) {
    #[cfg(unix)]
    if let Some(group) = i32::try_from(leader).ok().and_then(rustix::process::Pid::from_raw) {
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
    #[cfg(windows)]
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output();
}
