//! The branch that everyone builds on.

use serde::Deserialize;

use crate::base::text;
use crate::workspace::git_refs::Branches;
use crate::workspace::{Workspace, config};

/// `[land]` in `scope.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LandSettings {
    into: Option<String>,
    pub required: bool,
}

impl LandSettings {
    pub fn read(workspace: &Workspace) -> Result<LandSettings, String> {
        config::section(&workspace.root, "land")
    }
}

pub struct Target {
    pub name: String,
    pub branches: Branches,
}

impl Target {
    /// `None` outside a repository, or if no branch is named and none has a usual name.
    pub fn find(workspace: &Workspace) -> Result<Option<Target>, String> {
        let (settings, Some(git)) = (LandSettings::read(workspace)?, &workspace.git) else {
            return Ok(None);
        };
        let branches = git.branches();
        let named = settings.into.as_deref().map(|it| it.trim().trim_start_matches("refs/heads/"));
        if let Some(name) = named.filter(|it| branches.tips(it).is_empty()) {
            return Err(format!(
                "{} says to land into {}, and there is no such branch",
                config::FILE,
                text::name(name)
            ));
        }
        let name = named.or(branches.default_branch()).map(String::from);
        Ok(name.map(|name| Target { name, branches }))
    }

    /// Those of the branch and of its remote-tracking branch.
    pub fn tips(&self) -> Vec<String> {
        self.branches.tips(&self.name)
    }
}
