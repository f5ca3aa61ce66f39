//! `scope report`.

use std::path::PathBuf;

use super::{Passed, Shell};
use crate::error::{Error, Result};
use crate::ops::report;
use crate::ops::report::destination;
use crate::views::report::{Format, Report, of_track};

#[derive(clap::Args)]
pub struct Options {
    /// Write to this file, and not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// A self-contained page, or text for a pull request
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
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
        let report = Report::new(report::gather(&context, of_track)?);
        let content = report.render(options.format);
        match options.output.filter(|path| path.as_os_str() != "-") {
            Some(path) => {
                destination::write(&context.workspace, &path, &content)?;
                let warning =
                    if report.damage.is_some() { " The log fails verification." } else { "" };
                self.out.line(format!("Wrote {}.{warning}", path.display()))?;
            }
            None => self.out.line(content)?,
        }
        Ok(report.damage.is_none())
    }
}
