//! The push that a hook starts.

use std::process::{Command, Stdio};

use super::push::{PushRequest, push};
use super::settings::{self, DEFAULT_REMOTE};
use crate::error::{Error, Result};
use crate::ops::{Context, faults};

/// Starts a push that outlives the hook, if the user has asked for that.
pub fn start(context: &Context) -> Result<()> {
    if !settings::pushes_from_hooks(&context.workspace) {
        return Ok(());
    }
    let spawn = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(
            context
                .invocation
                .finder
                .named_log()
                .iter()
                .flat_map(|it| ["--db".as_ref(), it.as_os_str()]),
        );
        command.args(["push", "--from-hook", DEFAULT_REMOTE]).current_dir(&context.workspace.root);
        command
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    };
    spawn().map(drop).map_err(Error::io("start `scope push`"))
}

/// The push that [`start`] begins. Nobody reads its output, so `scope doctor` shows a failure.
pub fn run(context: &Context, request: &PushRequest) {
    // Without a terminal, ssh cannot ask for a passphrase in the middle of the agent's screen.
    #[cfg(unix)]
    let _ = rustix::process::setsid();
    if let Err(error) = push(context, request) {
        let (finder, message) =
            (&context.invocation.finder, format!("the automatic push failed: {error}"));
        faults::record(finder, Some(&context.workspace), None, &message);
    }
}
