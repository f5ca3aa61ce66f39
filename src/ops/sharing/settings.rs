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

pub fn remote<'a>(workspace: &'a Workspace, name: &'a str) -> Result<Remote<'a>> {
    let git = git_of(workspace)?;
    let settings: ShareSettings =
        config::section(&workspace.root, "share").map_err(|why| refusal!(BadArgument, "{why}"))?;
    let prefix = settings
        .branch_prefix
        .as_deref()
        .map(|it| it.trim().trim_start_matches("refs/heads/").trim_matches('/'));
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('-')
            && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
    };
    if let Some(prefix) = prefix.filter(|it| !it.split('/').all(is_plain)) {
        refuse!(
            BadArgument,
            "branch_prefix in {} is {}, which cannot begin a branch's name",
            config::FILE,
            text::name(prefix),
            hint = "Use letters, digits, - and _ between slashes, as in \"claude/scope/\""
        );
    } else if name.trim().is_empty() {
        refuse!(BadArgument, "the remote's name is empty");
    }
    Ok(Remote::new(git, &workspace.root, name, prefix.map(|it| format!("{it}/"))))
}

fn is_on(workspace: &Workspace, key: &str) -> bool {
    let value = || workspace.git.as_ref()?.line(&["config", "--type=bool", key]);
    value().is_some_and(|it| it == "true")
}

pub fn trusts_receipts(workspace: &Workspace) -> bool {
    is_on(workspace, "scope.trustReceipts")
}

pub fn pushes_from_hooks(workspace: &Workspace) -> bool {
    is_on(workspace, "scope.autoPush")
}
