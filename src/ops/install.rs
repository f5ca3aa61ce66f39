//! Choosing where to install or uninstall, and doing it.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::Invocation;
use super::operation::Effect;
use crate::domain::{refusal, refuse};
use crate::error::{Error, Result};
use crate::harness::install::{
    self, Direction, Machine, Program, Site, SiteChanges, ToolNames, lasting,
};
use crate::harness::{ALL, Harness, Offer};

pub struct Install {
    pub direction: Direction,
    /// None stands for every one that is found.
    pub harnesses: Vec<&'static dyn Harness>,
    pub in_project: bool,
    pub profiles: Vec<String>,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct Installation {
    #[serde(skip)]
    pub direction: Direction,
    pub dry_run: bool,
    pub harnesses: Vec<SiteChanges>,
    /// Where the binary is kept, if it was run from a package manager's cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copied_to: Option<String>,
}

impl Installation {
    pub fn is_complete(&self) -> bool {
        self.harnesses.iter().flat_map(|site| &site.files).all(|file| file.problem.is_none())
    }
}

impl Install {
    pub fn run(mut self, invocation: &Invocation) -> Result<Installation> {
        let (mut program, direction, dry_run) = (this_program()?, self.direction, self.dry_run);
        let root = match invocation.open() {
            Ok(context) => Some(context.workspace.root),
            Err(error) if self.in_project || self.harnesses.iter().any(is_only_in_project) => {
                return Err(error);
            }
            // An install for the user works from anywhere.
            Err(_) => None,
        };
        if !self.profiles.is_empty() {
            let able: Vec<_> = ALL.iter().copied().filter(|it| it.spec().has_profiles).collect();
            if self.harnesses.is_empty() {
                self.harnesses = able;
            } else if !self.harnesses.iter().any(|it| able.contains(it)) {
                return Err(Error::Usage(format!("--profile is only for {}", either(&able))));
            }
        }
        let machine = machine(invocation, root)?;
        let sites = self.sites(&machine)?;
        let names_path =
            direction == Direction::Install && sites.iter().any(|it| it.project.is_none());
        let place = lasting::place_for(&program, &machine).filter(|_| names_path);
        if let Some(place) = &place {
            if !dry_run && let Err(error) = lasting::copy(&program, place) {
                refuse!(CannotInstall, "cannot copy this program to {}: {error}", place.display());
            }
            program = Program(place.display().to_string());
        }
        let harnesses = install::apply(&machine, &sites, &program, direction, dry_run);
        Ok(Installation { direction, dry_run, harnesses, copied_to: place.map(|_| program.0) })
    }

    fn sites<'a>(&self, machine: &'a Machine) -> Result<Vec<Site<'a>>> {
        let (named, mut sites) = (&self.harnesses, Vec::new());

        for &harness in ALL.iter().filter(|harness| named.is_empty() || named.contains(harness)) {
            let in_project = self.in_project || (!named.is_empty() && is_only_in_project(&harness));
            let site =
                machine.site(harness).in_project(machine.root.as_deref().filter(|_| in_project));
            if site.overlaps_user() {
                refuse!(
                    CannotInstall,
                    "{} is your own configuration, and no project's",
                    site.folder().display(),
                    hint = "Run this in a project, or leave out --project"
                );
            } else if harness.spec().has_profiles && !self.profiles.is_empty() {
                sites.extend(site.layers_for(&self.profiles, self.direction)?);
            } else if !named.is_empty() || site.is_offered() {
                sites.push(site);
            }
        }
        if sites.is_empty() && self.direction == Direction::Install {
            let names = either(ALL);
            refuse!(
                CannotInstall,
                "no harness was found",
                hint = "Name one ({names}), or use --print for another MCP client"
            );
        }
        Ok(sites)
    }
}

fn is_only_in_project(harness: &&dyn Harness) -> bool {
    harness.spec().offer == Offer::InProject
}

/// The entry for any other MCP client.
pub fn server_entry() -> Result<Value> {
    Ok(json!({"mcpServers": {"scope": install::server_entry(&this_program()?)}}))
}

pub(super) fn machine(invocation: &Invocation, root: Option<PathBuf>) -> Result<Machine> {
    let names = |is_wanted: fn(Effect) -> bool| {
        invocation.tools.iter().filter(|it| is_wanted(it.effect)).map(|it| it.name).collect()
    };
    let (harmless, posting) = (names(|it| it != Effect::Runs), names(|it| it == Effect::Posts));
    Machine::new(&invocation.finder, root, ToolNames { harmless, posting })
}

fn this_program() -> Result<Program> {
    let lost = |error| refusal!(CannotInstall, "cannot tell where this program is: {error}");
    Ok(Program::this().map_err(lost)?)
}

fn either(harnesses: &[&dyn Harness]) -> String {
    let names = Vec::from_iter(harnesses.iter().map(|harness| harness.name())).join(", ");
    names.rsplit_once(", ").map_or(names.clone(), |(rest, last)| format!("{rest} or {last}"))
}
