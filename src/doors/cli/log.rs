//! Commands about the log as a whole.

use std::io::{self, IsTerminal};
use std::path::Path;

use super::args::Verify;
use super::{Passed, Shell};
use crate::base::limits;
use crate::error::{Error, Result};
use crate::ops::audit::{self, VerifyRequest};
use crate::ops::import;
use crate::views::audit::SECRET_PROMPT;

impl Shell {
    pub fn verify(&mut self, options: Verify) -> Result<Passed> {
        let Verify { file, anchor, git, allow_redacted } = options;
        let request =
            VerifyRequest { export: file.as_deref(), anchors: &anchor, git, allow_redacted };
        let verification = audit::verify(&self.invocation.open()?, request)?;
        self.show(&verification).map(|()| verification.flaw.is_none())
    }

    pub fn rebuild(&mut self) -> Result<()> {
        self.show(&audit::rebuild(&self.invocation.open()?.log)?)
    }

    pub fn anchor(&mut self) -> Result<()> {
        self.show(&audit::anchor(&self.invocation.open()?.log)?)
    }

    pub fn export(&mut self) -> Result<()> {
        audit::export(&self.invocation.open()?.log, |line| Ok(self.out.line(line)?))
    }

    pub fn import(&mut self, path: &Path) -> Result<()> {
        self.show(&import::run(&self.invocation.open()?, path)?)
    }

    pub fn redact(&mut self, is_withdrawn: bool) -> Result<()> {
        if is_withdrawn {
            return self.show(&audit::redact_withdrawn(&self.invocation.open()?)?);
        } else if io::stdin().is_terminal() {
            self.out.line(SECRET_PROMPT)?;
            self.out.flush()?;
        }
        let secret = limits::read_text(io::stdin(), limits::TEXT)
            .map_err(|error| Error::Usage(format!("cannot read the secret on stdin: {error}")))?;
        self.show(&audit::redact(&self.invocation.open()?, &secret)?)
    }

    pub fn recover(&mut self) -> Result<()> {
        self.show(&audit::recover(&self.invocation.open()?)?)
    }
}
