//! Files that several installs reach through links, as when `.codex/skills` leads to
//! `.claude/skills`. What they have in common goes with the last of them.

use std::path::{Path, PathBuf};

use super::content::{self, Content, Contents, Role};
use super::program::Program;
use super::site::Site;
use crate::harness::Harness;
use crate::workspace::file;

/// Another install's name for a file, and what it has there.
pub struct Sharer {
    harness: &'static dyn Harness,
    pub path: PathBuf,
    contents: Vec<Box<dyn Content>>,
}

/// The installs among `sites` that have this file under another name.
pub fn sharers(path: &Path, sites: &[Site]) -> Vec<Sharer> {
    let (real, mut sharers) = (file::resolve(path), Vec::new());
    for site in sites {
        for (other, contents) in site.files(&Program::by_name()) {
            let is_installed = || {
                site.machine.ledger.entry(&other).is_some()
                    || (site.hooks().is_some() && site.unrecorded_install().is_some())
            };
            if other != path && file::resolve(&other) == real && is_installed() {
                sharers.push(Sharer { harness: site.harness, path: other, contents });
            }
        }
    }
    sharers
}

impl Sharer {
    pub fn uses(&self, content: &dyn Content) -> bool {
        self.contents.iter().any(|own| own.kind() == content.kind())
    }

    /// Why these contents cannot go in the file.
    pub fn clash(&self, site: &Site, contents: &Contents) -> Option<String> {
        let has_hooks = |contents| content::has(contents, Role::Hooks);
        (self.harness != site.harness && has_hooks(&self.contents) && has_hooks(contents)).then(
            || {
                format!(
                    "it is the same file as {}, and each harness would run the other's hooks. \
                 Replace the link with a file",
                    self.path.display()
                )
            },
        )
    }
}
