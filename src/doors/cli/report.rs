//! `scope report`.

use std::path::PathBuf;

use super::{Passed, Shell};
use crate::error::{Error, Result};
use crate::ops::arguments::Id;
use crate::ops::report;
use crate::ops::report::destination;
use crate::ops::report::evidence::{self, Covering};
use crate::views::report::{Format, Report, of_track, of_work};

#[derive(clap::Args)]
pub struct Options {
    /// Write to this file, and not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// A self-contained page, or text for a pull request
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,

    /// Only the evidence for this goal's work
    #[arg(long, value_name = "ID")]
    goal: Option<Id>,

    /// Only the evidence for the work since the branch left this revision
    #[arg(long, value_name = "REF", conflicts_with = "goal")]
    base: Option<Id>,
}

impl Shell {
    /// A log that fails verification still gets its report, but the command fails.
    pub fn write_report(&mut self, options: Options) -> Result<Passed> {
        if self.json {
            return Err(Error::Usage(
                "a report is HTML or Markdown. For JSON, use `scope status --json`".into(),
            ));
        }
        let context = self.invocation.open()?;
        let covering = options
            .goal
            .as_deref()
            .map(Covering::Goal)
            .or(options.base.as_deref().map(Covering::Base));
        let (content, is_damaged) = match covering {
            Some(covering) => {
                let evidence = evidence::gather(&context, &covering)?;
                (of_work(&evidence, options.format), evidence.damage.is_some())
            }
            None => {
                let report = Report::new(report::gather(&context, of_track)?);
                (report.render(options.format), report.damage.is_some())
            }
        };
        match options.output.filter(|path| path.as_os_str() != "-") {
            Some(path) => {
                destination::write(&context.workspace, &path, &content)?;
                let warning = if is_damaged { " The log fails verification." } else { "" };
                self.out.line(format!("Wrote {}.{warning}", path.display()))?;
            }
            None => self.out.line(content)?,
        }
        Ok(!is_damaged)
    }
}
