//! Bringing in work that another tool recorded.
//!
//! A reader (`scope_mcp`, `beads`) turns a file into [`Work`] and never sees the log. `record`
//! then turns that into ordinary project events, in one transaction.

pub mod record;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub use self::record::ImportReport;
use super::audit::{self, Copied};
use super::{Context, Invocation};
use crate::base::{limits, text};
use crate::domain::import::Work;
use crate::domain::project::rows::{FIRST_TRACK, Track};
use crate::domain::project::tracks;
use crate::domain::{State, refuse};
use crate::error::Result;
use crate::integrations::{beads, scope_mcp, sqlite, unreadable};

const OLD_FOLDER: &str = ".scope-mcp";
const OLD_FILE: &str = "state.db";

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum ImportOutcome {
    /// The file was one of `scope`'s own exports.
    Restored(Copied),
    Recorded(ImportReport),
}

pub fn run(context: &Context, path: &Path) -> Result<ImportOutcome> {
    let path = context.invocation.finder.expand_from(&context.invocation.folder, path);
    if audit::is_export(&path) {
        return audit::restore(context, &path).map(ImportOutcome::Restored);
    }
    let path = locate(&path)?;
    if same_file::is_same_file(&path, &context.workspace.log).unwrap_or(false) && sqlite::is(&path)
    {
        let setting = context.workspace.why;
        let fix = match setting {
            "--db" => "Leave --db out, or give it a new file".to_owned(),
            _ => format!(
                "Unset {setting}, here and in your harness's configuration, or point SCOPE_DB at \
                 a new file"
            ),
        };
        refuse!(
            UnreadableImport,
            "{setting} names the old database as scope's own log, so there is nowhere to import \
             it to. {fix}. Then run: scope import {}",
            quoted(&path)
        );
    }
    let work = read(&path)?;
    // `--track` may name one that the import is to begin.
    let own =
        Invocation { track: None, ..context.invocation.clone() }.at(context.workspace.clone());
    let track = context.invocation.track.as_deref();
    own.write(|tx| record::record(tx, track, &work)).map(ImportOutcome::Recorded)
}

/// Tells the kind of file from its content.
fn read(path: &Path) -> Result<Work> {
    if sqlite::is(path) {
        return scope_mcp::read(path);
    }
    let text = read_text(path)?;
    match text.trim_start().chars().next() {
        None => {
            refuse!(UnreadableImport, "{} is empty, so there is nothing to import", path.display())
        }
        Some('{' | '[') => beads::read(&text),
        Some(_) => refuse!(
            UnreadableImport,
            "{} is neither a scope-mcp database nor a beads export: line {} is not a JSON object",
            path.display(),
            text.lines().take_while(|line| line.trim().is_empty()).count() + 1
        ),
    }
}

fn locate(path: &Path) -> Result<PathBuf> {
    let choices = [path.to_owned(), path.join(OLD_FOLDER).join(OLD_FILE), path.join(OLD_FILE)];
    match choices.iter().find(|choice| choice.is_file()) {
        // SQLite keeps the WAL beside the real file, and not beside a link to it.
        Some(file) => dunce::canonicalize(file).map_err(unreadable(file)),
        None => {
            fs::metadata(path).map_err(unreadable(path))?;
            refuse!(
                UnreadableImport,
                "{} is not a file, and holds no {OLD_FOLDER}/{OLD_FILE}",
                path.display(),
                hint = "Name a scope-mcp database or a file from `bd export`"
            )
        }
    }
}

fn read_text(path: &Path) -> Result<String> {
    let text = File::open(path).and_then(|file| limits::read_text(file, limits::IMPORT));
    Ok(text::without_bom(&text.map_err(unreadable(path))?).to_owned())
}

/// The path as one word of a shell command.
pub fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), Into::into)
}

/// scope-mcp's database, if there is one here while the log has no work. Claims are not work.
pub fn hint(context: &Context) -> Option<PathBuf> {
    let here = context.invocation.finder.expand(&context.invocation.folder);
    let olds =
        [&here, &context.workspace.root].map(|folder| folder.join(OLD_FOLDER).join(OLD_FILE));
    let old = olds.iter().find(|old| old.is_file())?;
    let is_empty = |state: &State| {
        (FIRST_TRACK..=tracks::last(state)).all(|id| !state.get::<Track>(id).has_work())
    };
    context.log.view(is_empty).ok()?.then(|| old.components().collect())
}
