//! `scope claims` and `scope release`.

use super::Shell;
use super::args::Release;
use crate::domain::fleet::release::ClaimFilter;
use crate::error::Result;
use crate::ops::fleet::{listing, release};

impl Shell {
    pub fn claims(&mut self, all: bool) -> Result<()> {
        self.show(&listing::list(&self.invocation.open()?, all)?)
    }

    pub fn release(&mut self, Release { files, file, session, issue }: Release) -> Result<()> {
        let filter = ClaimFilter { session: session.as_deref(), issue: issue.as_deref() };
        self.show(&release::matching(&self.invocation.open()?, &[files, file].concat(), filter)?)
    }
}
