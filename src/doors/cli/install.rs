//! `scope install` and `scope uninstall`.

use std::path::Path;

use serde_json::json;

use super::args::Targets;
use super::output::{BAD, BOLD, DIM, GOOD, PLAIN};
use super::{Passed, Shell};
use crate::base::text;
use crate::domain::{refusal, refuse};
use crate::error::{Error, Result};
use crate::harness::install::{Direction, Outcome, Program, Site};
use crate::harness::{Harness, install};

fn this_program() -> Result<Program> {
    Program::this().map_err(|error| {
        Error::from(refusal!(CannotInstall, "cannot tell where this program is: {error}"))
    })
}

impl Shell {
    /// The entry for any other MCP client.
    pub fn print_entry(&mut self) -> Result<()> {
        Ok(self.out.line(format!(
            "{:#}",
            json!({"mcpServers": {"scope": install::server_entry(&this_program()?)}})
        ))?)
    }

    pub fn install(&mut self, targets: &Targets, direction: Direction) -> Result<Passed> {
        let program = this_program()?;
        let root = match self.invocation.open() {
            Ok(context) => Some(context.workspace.root),
            Err(error) if targets.project => return Err(error),
            // An install for the user works from anywhere.
            Err(_) => None,
        };
        let sites = self.sites(targets, root.as_deref(), direction)?;
        let known = install::all_sites(&self.invocation.finder, root.as_deref());
        let outcomes = install::apply(&sites, known, &program, direction, targets.dry_run);
        if self.json {
            self.out.json(&json!({"dry_run": targets.dry_run, "harnesses": outcomes}))?;
        } else {
            outcomes.iter().try_for_each(|outcome| self.show_outcome(outcome, targets.dry_run))?;
            match (targets.dry_run, direction) {
                (true, _) => self.out.line("Nothing was written: this was a dry run.")?,
                (false, Direction::Uninstall) => self.out.line("No log was touched.")?,
                (false, Direction::Install) => {
                    self.out.line("`scope doctor` shows whether it all works.")?
                }
            }
        }
        Ok(outcomes.iter().flat_map(|outcome| &outcome.files).all(|file| file.problem.is_none()))
    }

    fn sites(
        &self,
        targets: &Targets,
        root: Option<&Path>,
        direction: Direction,
    ) -> Result<Vec<Site>> {
        let named = if targets.harnesses.is_empty() && !targets.profile.is_empty() {
            &[Harness::Dsh]
        } else {
            &targets.harnesses[..]
        };
        if !targets.profile.is_empty() && !named.contains(&Harness::Dsh) {
            return Err(Error::Usage("--profile is only for dsh".into()));
        }
        let mut sites = Vec::new();
        for harness in
            Harness::ALL.into_iter().filter(|harness| named.is_empty() || named.contains(harness))
        {
            let site = Site::of_user(&self.invocation.finder, harness)?.for_workspace(root);
            let site = site.in_project(root.filter(|_| targets.project));
            if site.overlaps_user(&self.invocation.finder) {
                refuse!(
                    CannotInstall,
                    "{} is your own configuration, and no project's",
                    site.folder().display(),
                    hint = "Run this in a project, or leave out --project"
                );
            }
            let profiles = site.profiles();
            if harness == Harness::Dsh && !targets.profile.is_empty() {
                if let Some(unknown) = targets.profile.iter().find(|name| !profiles.contains(name))
                {
                    refuse!(
                        CannotInstall,
                        "dsh has no profile {}. In {} it has: {}",
                        text::name(unknown),
                        site.home.display(),
                        text::names(&profiles, 20)
                    );
                }
                let named: Vec<_> =
                    targets.profile.iter().map(|name| site.in_profile(Some(name))).collect();
                match direction {
                    // Rows both in a profile and for all profiles would be mounted twice.
                    Direction::Install if site.has_own_rows() => sites.push(site),
                    Direction::Uninstall
                        if site.has_own_rows() && !named.iter().all(Site::has_own_rows) =>
                    {
                        refuse!(
                            CannotInstall,
                            "scope is installed for all of dsh's profiles",
                            hint = "Run `scope uninstall dsh`, and then install with --profile in those that \
             keep it"
                        )
                    }
                    _ => sites.extend(named),
                }
            } else if !named.is_empty() || site.is_found() {
                sites.push(site);
            }
        }
        if sites.is_empty() && direction == Direction::Install {
            refuse!(
                CannotInstall,
                "no harness was found",
                hint = "Name one (claude, codex, gemini or dsh), or use --print for another MCP \
             client"
            );
        }
        Ok(sites)
    }

    fn show_outcome(&mut self, outcome: &Outcome, dry_run: bool) -> Result<()> {
        self.out.styled_line(
            BOLD,
            format!("{}: {}", outcome.harness, install::level_meaning(outcome.level)),
        )?;
        for file in &outcome.files {
            let problem = file.problem.as_ref().map(|why| format!(": {why}"));
            let style = if problem.is_some() {
                BAD
            } else if file.diff.is_empty() {
                DIM
            } else {
                PLAIN
            };
            self.out.styled_line(
                style,
                format!("  {:10} {}{}", file.outcome, file.path, problem.unwrap_or_default()),
            )?;
            if let Some(backup) = &file.backup {
                self.out.styled_line(DIM, format!("  {:10} {backup}", "backup"))?;
            }
            for line in file.diff.lines().filter(|_| dry_run) {
                self.out.styled_line(
                    if line.starts_with('+') {
                        GOOD
                    } else if line.starts_with('-') {
                        BAD
                    } else {
                        DIM
                    },
                    line,
                )?;
            }
        }
        Ok(outcome.steps.iter().try_for_each(|step| self.out.line(format!("  - {step}")))?)
    }
}
