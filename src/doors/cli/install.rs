//! `scope install` and `scope uninstall`.

use clap::builder::PossibleValue;

use super::args::Targets;
use super::{Passed, Shell};
use crate::error::Result;
use crate::harness::install::Direction;
use crate::harness::{self, Harness};
use crate::ops::install::{self, Install};

impl clap::ValueEnum for &'static dyn Harness {
    fn value_variants<'a>() -> &'a [Self] {
        harness::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(self.spec().title))
    }
}

impl Shell {
    pub fn print_entry(&mut self) -> Result<()> {
        Ok(self.out.line(format!("{:#}", install::server_entry()?))?)
    }

    pub fn install(&mut self, targets: Targets, direction: Direction) -> Result<Passed> {
        let Targets { harnesses, project: in_project, profile: profiles, dry_run } = targets;
        let install = Install { direction, harnesses, in_project, profiles, dry_run };
        let installation = install.run(&self.invocation)?;
        self.show(&installation).map(|()| installation.is_complete())
    }
}
