//! Attaching `scope` to the harnesses, and detaching it.
//!
//! A [`Site`] is one harness's configuration, per user or in a project. It has [`Piece`]s: files,
//! each with a [`Content`] that can be merged into the file's text and taken out again. The
//! `ledger` records what a file held before, and that `Past` tells `scope`'s entries from the user's.

mod change;
mod codex_trust;
mod command;
mod content;
mod endings;
mod forward;
pub mod health;
mod hooks;
mod json;
mod layers;
mod ledger;
mod past;
mod patch;
mod server;
mod sharing;
mod site;
mod switches;
mod syntax;
mod toml;

use std::path::PathBuf;

use change::Change;
pub use command::Program;
use content::{Content, Role};
use indexmap::IndexSet;
pub use json::server_entry;
use serde::Serialize;
pub use sharing::all_sites;
pub use site::Site;

pub struct Piece {
    pub path: PathBuf,
    content: Content,
}

#[derive(Serialize)]
pub struct Outcome {
    pub harness: &'static str,
    /// `A`, `B` or `C`, or null if the server is not registered.
    pub level: Option<char>,
    pub files: Vec<Change>,
    /// What the user should know, or has to do.
    pub steps: Vec<String>,
}

pub fn level_meaning(level: Option<char>) -> &'static str {
    match level {
        Some('A') => "level A (hooks, skills and MCP)",
        Some('B') => "level B (skills and MCP)",
        Some(_) => "level C (MCP only)",
        None => "not attached",
    }
}

fn level(has: impl Fn(Role) -> bool) -> Option<char> {
    has(Role::Server).then(|| match (has(Role::Skill), has(Role::Hooks)) {
        (true, true) => 'A',
        (true, false) => 'B',
        _ => 'C',
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Install,
    Uninstall,
}

/// A file that cannot be changed is left alone and named, and the others still are. `known` are the
/// sites that may share files with these.
pub fn apply(
    sites: &[Site],
    mut known: Vec<Site>,
    program: &Program,
    direction: Direction,
    dry_run: bool,
) -> Vec<Outcome> {
    let is_install = direction == Direction::Install;
    let apply_to = |site: &Site| {
        let with_skills = is_install || !site.skills_stay(sites);
        let mut files = change::site(site, &known, program, direction, with_skills, dry_run);
        if !is_install {
            // In a dry run it still looks installed.
            known.retain(|it| (it.harness, &it.project) != (site.harness, &site.project));
        }
        let pieces = site.pieces(program);
        let obstacles = if is_install { switches::obstacles(site) } else { Vec::new() };
        let works = |role| {
            let mut needed =
                pieces.iter().filter(|it| it.content.roles().contains(&role)).peekable();
            let is_in_place = |piece: &Piece| {
                let path = piece.path.display().to_string();
                // A skill of the user's own under this name still does the job.
                (role == Role::Skill && piece.path.is_file())
                    || files.iter().any(|file| file.path == path && file.is_sound())
            };
            needed.peek().is_some() && needed.all(is_in_place)
        };
        let level =
            level(|role| is_install && works(role) && obstacles.iter().all(|it| it.role != role));
        // A profile keeps its own rows until those for all profiles are in place.
        for profile in site.covered().iter().filter(|_| !is_install || level.is_some()) {
            files.extend(change::site(profile, &[], program, Direction::Uninstall, false, dry_run));
        }
        let mut steps: Vec<_> = files.iter().flat_map(|file| file.notes.clone()).collect();
        let flaws = files.iter().filter_map(|file| file.flaw.as_ref());
        let troubles: IndexSet<_> = flaws.chain(obstacles.iter().map(|it| &it.why)).collect();
        steps.extend(troubles.iter().map(|why| format!("{why}.")));
        if is_install {
            steps.extend(site.steps(program));
        } else if !with_skills {
            steps.push("The skills stay, since another profile uses them.".to_owned());
        }
        Outcome { harness: site.harness.name(), level, files, steps }
    };
    sites.iter().map(apply_to).collect()
}
