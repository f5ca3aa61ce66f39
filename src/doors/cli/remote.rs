//! `scope remote`.

use super::Shell;
use super::args::Remote;
use crate::error::Result;
use crate::ops::remote;

impl Shell {
    pub fn remote(&mut self, command: Remote) -> Result<()> {
        match command {
            Remote::Connect { url, project, archive_local } => {
                self.show(&remote::connect(&self.invocation, &url, project, archive_local)?)
            }
            Remote::Disconnect => self.show(&remote::disconnect(&self.invocation)?),
            Remote::Status => self.show(&remote::status(&self.invocation.open()?)?),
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
