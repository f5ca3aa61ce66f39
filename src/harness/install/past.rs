//! What was in a file before, which tells `scope`'s entries from the user's.

use std::path::Path;

use super::content::{self, Content};
use super::ledger::{self, Ledger};
use super::{Program, Site, json};

#[derive(Default)]
pub struct Past {
    /// The file without `scope`'s entries. What is in here is never taken out.
    pub original: String,
    /// What the last install would have written into an empty file. Where an entry differs from
    /// this, the user has changed it.
    pub offered: String,
    /// Whether the ledger says so. Otherwise it is inferred.
    pub is_recorded: bool,
}

impl Past {
    /// What the user has been offered, and so may have withdrawn. An inferred install may be an
    /// older one that offered less.
    pub fn declinable(&self) -> &str {
        if self.is_recorded { &self.offered } else { "" }
    }

    /// `earlier` is the site's [`unrecorded_install`].
    pub fn of(site: &Site, path: &Path, text: Option<&str>, earlier: Option<&Program>) -> Past {
        let Some(text) = text else { return Past::default() };
        match (Ledger::new(&site.user_dir).entry(path), earlier) {
            (Some(entry), _) => Past {
                original: entry.original.unwrap_or_default(),
                offered: entry.offered.unwrap_or(entry.installed),
                is_recorded: true,
            },
            (None, Some(program)) => Past {
                offered: site
                    .files(program)
                    .get(path)
                    .map(|it| content::offer(it))
                    .unwrap_or_default(),
                ..Past::default()
            },
            (None, None) => Past { original: text.to_owned(), ..Past::default() },
        }
    }
}

/// The program of an install that the ledger does not know, such as a teammate's. Its hooks give it
/// away, since only `scope install` writes them in that form.
pub fn unrecorded_install(site: &Site) -> Option<Program> {
    let pieces = site.pieces(&Program::by_name());
    let Some(hooks) = pieces.iter().find(|piece| matches!(piece.content, Content::Hooks(..)))
    else {
        // There are only skills, whose own text has to do.
        return Some(Program::by_name());
    };
    if Ledger::new(&site.user_dir).entry(&hooks.path).is_some() {
        return None;
    }
    let text = ledger::read(&hooks.path).ok()??;
    super::hooks::own(&json::value(&text).ok()?, site.harness).pop().map(|hook| hook.program)
}
