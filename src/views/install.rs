//! What `scope install` and `scope uninstall` did.

use super::styled::{BAD, BOLD, DIM, GOOD, PLAIN, Show, Styled};
use crate::harness::install::{ConfigChange, Direction, FileOutcome, Level};
use crate::ops::install::Installation;

pub fn level(level: Option<Level>) -> &'static str {
    match level {
        Some(Level::A) => "level A (hooks, skills and MCP)",
        Some(Level::B) => "level B (skills and MCP)",
        Some(Level::C) => "level C (MCP only)",
        Some(Level::D) => "level D (instructions for the shell)",
        None => "not attached",
    }
}

impl Show for Installation {
    fn show(&self) -> Styled {
        let mut out = Styled::default();
        for site in &self.harnesses {
            out.line(BOLD, format!("{}: {}", site.harness, level(site.level)));
            site.files.iter().for_each(|file| show_file(&mut out, file, self.dry_run));
            site.steps.iter().for_each(|step| _ = out.line(PLAIN, format!("  - {step}")));
        }
        if let Some(copy) = &self.copied_to {
            let why = "This scope is in a package manager's cache, so the hooks get a copy";
            out.line(PLAIN, format!("{why}: {copy}. After an upgrade, run `scope install` again."));
        }
        let last = match self.direction {
            _ if self.dry_run => "Nothing was written: this was a dry run.",
            Direction::Uninstall => "No log was touched.",
            Direction::Install => "`scope doctor` shows whether it all works.",
        };
        out.line(PLAIN, last);
        out
    }
}

fn show_file(out: &mut Styled, file: &ConfigChange, with_diff: bool) {
    let (style, outcome) = match file.outcome {
        FileOutcome::Created => (PLAIN, "created"),
        FileOutcome::Updated => (PLAIN, "updated"),
        FileOutcome::Removed => (PLAIN, "removed"),
        FileOutcome::Unchanged => (DIM, "unchanged"),
        FileOutcome::LeftAlone => (BAD, "left alone"),
    };
    let problem = file.problem.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
    out.line(style, format!("  {outcome:10} {}{problem}", file.path));
    if let Some(backup) = &file.backup {
        out.line(DIM, format!("  {:10} {backup}", "backup"));
    }
    for line in file.diff.lines().filter(|_| with_diff) {
        let style = match line.chars().next() {
            Some('+') => GOOD,
            Some('-') => BAD,
            _ => DIM,
        };
        out.line(style, line);
    }
}
