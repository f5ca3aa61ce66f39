//! What needs a person, in the whole project.

use std::collections::BTreeMap;

use crate::domain::CheckoutId;
use crate::domain::steering::inbox::{self, Inbox, Surroundings};
use crate::error::Result;
use crate::ops::Context;
use crate::tasks::settings;

/// The folders of the project's checkouts on this machine.
pub fn checkouts(context: &Context) -> BTreeMap<CheckoutId, String> {
    let workspace = &context.workspace;
    let others = workspace
        .git
        .iter()
        .flat_map(|git| git.worktrees().chain(git.common.parent().map(Into::into)));
    let others = others.filter_map(|folder| context.invocation.finder.find(&folder).ok());
    others
        .chain([workspace.clone()])
        .map(|it| (it.checkout(), it.root.display().to_string()))
        .collect()
}

pub fn surroundings(context: &Context) -> Surroundings {
    // The other machines that share a database have branches of their own.
    let git = context.workspace.git.as_ref().filter(|_| context.remote.is_none());
    let branches = git
        .and_then(|git| git.line(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]));
    Surroundings {
        checkouts: checkouts(context),
        branches: branches
            .map(|all| all.lines().map(Into::into).chain(context.by.branch.clone()).collect()),
        settings: settings::read(&context.workspace.root),
    }
}

pub fn inbox(context: &Context) -> Result<Inbox> {
    let around = surroundings(context);
    context.read(|view| Ok(inbox::inbox(view, &around)))
}
