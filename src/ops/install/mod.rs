//! Attaching `scope` to the harnesses, and detaching it.
//!
//! A [`Site`] is one harness's configuration, per user or in a project. It has [`Piece`]s: files,
//! each with a [`Content`] that can be merged into the file's text and taken out again. Nothing
//! here knows what a file held before; the `ledger` does.

mod command;
mod content;
pub mod health;
mod json;
mod ledger;
mod patch;
mod site;
mod toml;

use std::path::PathBuf;

pub use command::Program;
use content::{Content, Role};
pub use json::server_entry;
use serde::Serialize;
pub use site::Site;

use self::ledger::Ledger;

pub struct Piece {
    pub path: PathBuf,
    content: Content,
}

/// What happened, or would happen, to one file.
#[derive(Serialize)]
pub struct Change {
    pub path: String,
    /// `created`, `updated`, `removed`, `unchanged` or `left alone`.
    pub outcome: &'static str,
    pub problem: Option<String>,
    pub backup: Option<String>,
    #[serde(skip)]
    pub diff: String,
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

/// A file that cannot be changed is left alone and named, and the others still are.
pub fn apply(site: &Site, program: &Program, direction: Direction, dry_run: bool) -> Outcome {
    let ledger = Ledger::new(&site.user_dir);
    let mut files: Vec<Change> = Vec::new();
    let mut failed = Vec::new();
    for (path, contents) in site.files(program) {
        let change =
            change_file(&ledger, &path, &contents, direction, dry_run).unwrap_or_else(|problem| {
                // A skill of the user's own under this name still does the job.
                failed.extend(
                    contents
                        .iter()
                        .flat_map(Content::roles)
                        .filter(|role| *role != Role::Skill || !path.is_file()),
                );
                Change {
                    path: path.display().to_string(),
                    outcome: "left alone",
                    problem: Some(problem),
                    backup: None,
                    diff: String::new(),
                }
            });
        files.push(change);
    }
    let offered: Vec<_> =
        site.pieces(program).iter().flat_map(|piece| piece.content.roles()).collect();
    let is_install = direction == Direction::Install;
    Outcome {
        harness: site.harness.name(),
        level: level(|role| is_install && offered.contains(&role) && !failed.contains(&role)),
        files,
        steps: if is_install { site.steps(program) } else { Vec::new() },
    }
}

fn change_file(
    ledger: &Ledger,
    path: &std::path::Path,
    contents: &[Content],
    direction: Direction,
    dry_run: bool,
) -> Result<Change, String> {
    let before = ledger::read(path)?;
    let entry = ledger.entry(path).filter(|entry| Some(&entry.installed) == before.as_ref());
    let without =
        |text: Option<String>| contents.iter().try_fold(text, |text, content| content.remove(text));
    let after = match (direction, &entry) {
        (Direction::Install, _) => contents.iter().try_fold(before.clone(), |text, content| {
            content.merge(text, entry.is_some()).map(Some)
        })?,
        // Untouched since it was installed, so it can be put back to the byte.
        (Direction::Uninstall, Some(entry)) => entry.original.clone(),
        (Direction::Uninstall, None) => without(before.clone())?,
    };
    let outcome = match (&before, &after) {
        _ if before == after => "unchanged",
        (None, _) => "created",
        (_, None) => "removed",
        _ => "updated",
    };
    let (name, mut backup) = (path.display().to_string(), None);
    if before != after && !dry_run {
        let write = || {
            let backup = before
                .as_deref()
                .filter(|_| entry.is_none())
                .map(|text| ledger.back_up(path, text))
                .transpose()?;
            match (direction, &after) {
                (Direction::Install, Some(installed)) => {
                    let was_installed = ledger.entry(path).is_some();
                    let original = match entry {
                        Some(entry) => entry.original,
                        None if was_installed => without(before.clone()).unwrap_or(before.clone()),
                        None => before.clone(),
                    };
                    ledger.install(path, original, installed)?;
                }
                _ => ledger.uninstall(path, after.as_deref())?,
            }
            std::io::Result::Ok(backup)
        };
        backup = write().map_err(|error| format!("it cannot be written: {error}"))?;
    }
    let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
    // No context lines: these files hold keys and tokens.
    let diff = similar::TextDiff::from_lines(&before, &after)
        .unified_diff()
        .context_radius(0)
        .header(&name, &name)
        .to_string();
    Ok(Change {
        path: name,
        outcome,
        problem: None,
        backup: backup.map(|path| path.display().to_string()),
        diff,
    })
}
