//! What the project and the user have chosen. What would let a repository act for the user is in
//! git's own configuration, which no clone or pull brings along.

use serde::Deserialize;

use crate::base::text;
use crate::domain::{Refusal, refusal, refuse};
use crate::error::Result;
use crate::integrations::git_remote::Remote;
use crate::workspace::{Git, Workspace, config};

pub const DEFAULT_REMOTE: &str = "origin";

/// `[share]` in `scope.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ShareSettings {
    branch_prefix: Option<String>,
}

pub fn git_of(workspace: &Workspace) -> Result<&Git, Refusal> {
    let outside = || {
        refusal!(
            CannotExchange,
            "this is not a git repository, so it has no remote",
            hint = "`scope export` writes the log to a file"
        )
    };
    workspace.git.as_ref().ok_or_else(outside)
}

/// With its last slash. An error is a mistake in the settings.
pub fn branch_prefix(workspace: &Workspace) -> Result<Option<String>, String> {
    let settings: ShareSettings = config::section(&workspace.root, "share")?;
    let Some(prefix) = settings.branch_prefix else { return Ok(None) };
    let prefix = prefix.trim().trim_start_matches("refs/heads/").trim_matches('/');
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('-')
            && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
    };
    if !prefix.split('/').all(is_plain) {
        return Err(format!(
            "branch_prefix in {} is {}, which cannot begin a branch's name. Use letters, digits, - \
             and _ between slashes, as in \"claude/scope/\"",
            config::FILE,
            text::name(prefix),
        ));
    }
    Ok(Some(format!("{prefix}/")))
}

pub fn remote<'a>(workspace: &'a Workspace, name: &'a str) -> Result<Remote<'a>> {
    let git = git_of(workspace)?;
    let prefix = branch_prefix(workspace).map_err(|why| refusal!(BadArgument, "{why}"))?;
    if name.trim().is_empty() {
        refuse!(BadArgument, "the remote's name is empty");
    }
    Ok(Remote::new(git, &workspace.root, name, prefix))
}

pub fn trusts_receipts(workspace: &Workspace) -> bool {
    workspace.git.as_ref().is_some_and(|git| git.is_on("scope.trustReceipts"))
}

pub fn pushes_from_hooks(workspace: &Workspace) -> bool {
    workspace.git.as_ref().is_some_and(|git| git.is_on("scope.autoPush"))
}
