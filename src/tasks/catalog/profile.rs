//! What plans need to know of an ecosystem.

use serde::{Serialize, Serializer};

use super::layout;
use super::scripts::words::is_among;

/// Its lists have spaces between their items.
#[derive(Debug)]
pub struct Profile {
    /// The first part of its tasks' ids.
    pub name: &'static str,
    /// What marks a folder as a project: a file's name, `*.extension`, or `folder/`.
    pub(super) manifests: &'static str,
    pub(super) lockfiles: &'static str,
    /// The extensions of the files that its tests cover, the main one first. A tool that runs
    /// commands in any language has none.
    pub(super) sources: &'static str,
    /// The programs by which a script is known to run its tests. One that also does other work
    /// is given as `PROGRAM:test`.
    pub(super) programs: &'static str,
    /// What its tools leave beside a manifest, or with `**/` anywhere.
    pub(super) by_products: &'static str,
    pub(super) sight: Sight,
    /// Whether its project at the root is planned for every file that no member owns. Any other
    /// project is local.
    pub(super) answers_for_root: bool,
    /// Whether every member can use what the root depends on.
    pub(super) hoists: bool,
    /// Whether its tool rebuilds only what has a newer time.
    pub(super) goes_by_mtime: bool,
    /// Whether a manifest in a folder of tests is a real project, whatever its name.
    pub(super) has_projects_among_tests: bool,
}

/// Which members' files a task reads, besides those of its dependencies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sight {
    Own,
    /// Its own and those nested in it.
    Beneath,
    /// The same, and at the root every lockfile too, since it can run any tool.
    Anything,
}

impl Profile {
    pub(super) const PLAIN: Profile = Profile {
        name: "",
        manifests: "",
        lockfiles: "",
        sources: "",
        programs: "",
        by_products: "",
        sight: Sight::Beneath,
        answers_for_root: false,
        hoists: false,
        goes_by_mtime: false,
        has_projects_among_tests: false,
    };
    /// For a tool that runs commands in any language.
    pub(super) const RUNNER: Profile = Profile { sight: Sight::Anything, ..Profile::PLAIN };

    pub(super) fn is_neutral(&self) -> bool {
        self.sources.is_empty()
    }

    pub(super) fn is_source(&self, file: &str) -> bool {
        let extension = layout::extension(file);
        self.sources.split_whitespace().any(|it| it.eq_ignore_ascii_case(extension))
    }

    pub(super) fn is_manifest(&self, file: &str) -> bool {
        let name = layout::file_name(file);
        let mut manifests = self.manifests.split_whitespace();
        manifests.any(|it| it.strip_prefix('*').map_or(it == name, |end| name.ends_with(end)))
    }

    pub(super) fn owns(&self, file: &str) -> bool {
        self.is_source(file)
            || self.is_manifest(file)
            || is_among(self.lockfiles, layout::file_name(file))
    }
}

impl PartialEq for Profile {
    fn eq(&self, other: &Profile) -> bool {
        self.name == other.name
    }
}

impl Serialize for Profile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}
