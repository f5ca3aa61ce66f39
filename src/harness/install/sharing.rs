//! Files that several installs reach through links, as when `.codex/skills` leads to
//! `.claude/skills`. What they have in common goes with the last of them.

use std::mem::discriminant;
use std::path::{Path, PathBuf};

use super::ledger::Ledger;
use super::{Content, Program, Site, past};
use crate::harness::Harness;
use crate::workspace::{Finder, file};

/// Another install's name for a file, and what it has there.
pub struct Sharer {
    pub harness: Harness,
    pub path: PathBuf,
    contents: Vec<Content>,
}

/// Every harness's site for the user, in `root`, and in the projects that were installed into.
pub fn all_sites(finder: &Finder, root: Option<&Path>) -> Vec<Site> {
    let mut roots = finder.user_dir().map(|dir| Ledger::new(&dir).projects()).unwrap_or_default();
    roots.extend(root.map(Path::to_owned));
    let users = Harness::ALL.into_iter().filter_map(|it| Site::of_user(finder, it).ok());
    let places = || [None].into_iter().chain(roots.iter().map(|root| Some(root.as_path())));
    users.flat_map(|user| places().map(move |root| user.in_project(root))).collect()
}

/// The installs among `sites` that have this file under another name.
pub fn sharers(path: &Path, sites: &[Site]) -> Vec<Sharer> {
    let (real, mut sharers) = (file::resolve(path), Vec::new());
    for site in sites {
        for (other, contents) in site.files(&Program::by_name()) {
            let is_installed = || {
                Ledger::new(&site.user_dir).entry(&other).is_some()
                    || (site.has_hooks_file() && past::unrecorded_install(site).is_some())
            };
            if other != path && file::resolve(&other) == real && is_installed() {
                sharers.push(Sharer { harness: site.harness, path: other, contents });
            }
        }
    }
    sharers
}

impl Sharer {
    pub fn uses(&self, content: &Content) -> bool {
        self.contents.iter().any(|own| match (own, content) {
            (Content::Hooks(own, _), Content::Hooks(other, _)) => own == other,
            _ => discriminant(own) == discriminant(content),
        })
    }

    /// Why these contents cannot go in the file.
    pub fn clash(&self, harness: Harness, contents: &[Content]) -> Option<String> {
        let has_hooks = |all: &[Content]| all.iter().any(|it| matches!(it, Content::Hooks(..)));
        (self.harness != harness && has_hooks(&self.contents) && has_hooks(contents)).then(|| {
            format!(
                "it is the same file as {}, and each harness would run the other's hooks. \
                 Replace the link with a file",
                self.path.display()
            )
        })
    }
}
