//! What needs a person, in the whole project.

use crate::domain::steering::inbox::{self, Inbox, Surroundings};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::landing::survey;
use crate::tasks::settings;

/// It also asks git what has landed.
pub fn surroundings(context: &Context) -> Surroundings {
    survey::take(context);
    // The other machines that share a database have branches of their own.
    let git = context.workspace.git.as_ref().filter(|_| context.remote.is_none());
    let branches = git
        .and_then(|git| git.line(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]));
    let checkouts = context.checkouts().into_iter();
    Surroundings {
        checkouts: checkouts.map(|(id, it)| (id, it.root.display().to_string())).collect(),
        branches: branches
            .map(|all| all.lines().map(Into::into).chain(context.by.branch.clone()).collect()),
        settings: settings::read(&context.workspace.root),
    }
}

pub fn inbox(context: &Context) -> Result<Inbox> {
    let around = surroundings(context);
    context.read(|view| Ok(inbox::inbox(view, &around)))
}
