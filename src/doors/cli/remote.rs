//! `scope remote`.

use std::time::Instant;

use serde_json::json;

use super::Shell;
use super::args::Remote;
use crate::base::text::count;
use crate::error::{Error, Result};
use crate::log::Address;
use crate::ops::remote;

impl Shell {
    pub fn remote(&mut self, command: Remote) -> Result<()> {
        match command {
            Remote::Connect { url, project, archive_local } => {
                let workspace = self.invocation.open()?.workspace;
                let saved = workspace.connection().ok().flatten().map(|saved| saved.project);
                let project = project
                    .or(std::env::var("SCOPE_PROJECT").ok())
                    .or(saved)
                    .unwrap_or_else(|| workspace.default_project());
                let moved = remote::connect(
                    &self.invocation,
                    &Address::parse(&url, &project).map_err(Error::Usage)?,
                    archive_local,
                )?;
                let mut words = format!(
                    "Connected to {}. Moved {} there; it has {}.",
                    moved.remote,
                    count(moved.copied, "event"),
                    moved.events
                );
                words.extend(
                    moved
                        .archived
                        .as_ref()
                        .map(|path| format!("\nThe local log is kept as {}.", path.display())),
                );
                self.report(&moved, words)
            }
            Remote::Disconnect => {
                let moved = remote::disconnect(&self.invocation)?;
                let words = format!(
                    "Disconnected from {}, which keeps its copy. The local log has {}.",
                    moved.remote,
                    count(moved.events, "event")
                );
                self.report(&moved, words)
            }
            Remote::Status => {
                let (context, began) = (self.invocation.open()?, Instant::now());
                let (head, place) = (context.log.head()?, context.log_name());
                let report = json!({"connected": context.remote.is_some(), "log": place, "events": head.seq, "head": hex::encode(head.hash)});
                let words = match context.remote {
                    Some(_) => format!(
                        "Connected to {place}: {}, head {}, read in {} ms.",
                        count(head.seq, "event"),
                        hex::encode(head.hash),
                        began.elapsed().as_millis()
                    ),
                    None => format!("Not connected. The log is {place}."),
                };
                self.report(&report, words)
            }
        }
    }
}

/// Errors quote arguments, and an address may hold a password.
pub fn without_passwords(message: &str, arguments: &[std::ffi::OsString]) -> String {
    let addresses = arguments
        .iter()
        .filter_map(|argument| argument.to_str()?.split_once("://"))
        .map(|(_, rest)| rest);
    addresses
        .filter(|rest| rest.contains(['@', '=']))
        .fold(message.to_owned(), |message, rest| message.replace(rest, "…"))
}
