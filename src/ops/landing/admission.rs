//! Whether a branch is fit to be merged, and the target's checkout fit to be moved.

use std::collections::HashSet;

use super::search::{self, Search};
use super::target::Target;
use super::work;
use crate::base::text::{for_shell, name, names};
use crate::domain::fleet::events::File;
use crate::domain::landing::queue::{self, Unfinished};
use crate::domain::landing::rows::{Done, Mark, Stretches};
use crate::domain::project::rows::{FIRST_TRACK, Plan, goal_key};
use crate::domain::project::tracks;
use crate::domain::{State, refuse};
use crate::error::Result;
use crate::ops::Context;
use crate::tasks::revisions::Present;
use crate::workspace::{Git, Workspace};

/// The checkout that has the branch.
pub fn checkout_of(context: &Context, branch: &str) -> Option<Workspace> {
    context.checkouts().into_values().find(|it| it.branch().as_deref() == Some(branch))
}

/// Where a goal's branch is merged and checked: the checkout that has it, which is its own unless
/// it has been moved.
pub fn site(context: &Context, done: &Done) -> Result<(Context, Git)> {
    let branch = context.landing().branch(done);
    let is_gone = |git: &Git| branch.as_ref().is_none_or(|it| git.branches().tip(it).is_none());
    // Its branch may have been renamed.
    let own = || {
        let own = context.checkout_of(&done.by)?;
        (own.git.iter().all(is_gone) && own.branch() != context.landing().into).then_some(own)
    };
    let found = branch.as_ref().and_then(|it| checkout_of(context, it)).or_else(own);
    match found.and_then(|it| Some((it.git.clone()?, it))) {
        Some((git, workspace)) => Ok((context.moved_to(workspace, done.track), git)),
        None => {
            let branch = for_shell(branch.as_deref().unwrap_or("BRANCH"));
            refuse!(
                CannotLand,
                "no checkout here has the branch of goal {}, and its checks need one",
                name(&done.goal),
                hint = "Add one with `git worktree add FOLDER {branch}`"
            )
        }
    }
}

/// The commit that the checkout is at, with nothing on top of it.
pub fn clean_head(site: &Context, git: &Git) -> Result<String> {
    let (present, folder) = (Present::take(&site.workspace), site.workspace.root.display());
    if let Some(what) = git.operation_underway() {
        refuse!(CannotLand, "a {what} is under way in {folder}", hint = "Finish or abort it");
    }
    match present.revision.commit.clone() {
        Some(head) if present.uncommitted().is_empty() => Ok(head),
        _ => refuse!(
            CannotLand,
            "there is uncommitted work in {folder}: {}",
            names(present.uncommitted(), 10),
            hint = "Commit it first"
        ),
    }
}

/// All the goals that would land with `done`, oldest first, if they may.
pub fn carried(
    site: &Context,
    git: &Git,
    target: &Target,
    old: &str,
    head: &str,
    done: &Done,
) -> Result<Vec<Done>> {
    let (landing, goals) = (site.landing(), site.log.view(Done::outstanding)?);
    let search = Search::new(git, head, &target.branches, &landing, &goals);
    let is_carried = |it: &&Done| landing.has_landed(it) == Some(false) && search.finds(it);
    let carried = Vec::from_iter(goals.iter().filter(is_carried).cloned());
    if !carried.iter().any(|it| it.seq == done.seq) {
        let (folder, word) = (site.workspace.root.display(), for_shell(&done.goal));
        refuse!(
            CannotLand,
            "not all of the work of goal {} is in what is committed in {folder}",
            name(&done.goal),
            hint = "`scope goal show {word} --diff` shows it. Commit it there, or if it was changed \
                on purpose, merge the branch with git and then run `scope goal accept {word}`"
        );
    }
    let unfinished = unfinished(site, git, old, head, &goals)?;
    site.read(|view| Ok(queue::admit(view, &carried, &unfinished)?))?;
    Ok(carried)
}

/// The unfinished goals that have commits between the target and `head`.
fn unfinished(
    site: &Context,
    git: &Git,
    old: &str,
    head: &str,
    completed: &[Done],
) -> Result<Vec<Unfinished>> {
    let begun = site.log.view(|state: &State| {
        let mut begun = Vec::new();
        for track in FIRST_TRACK..=tracks::last(state) {
            for (goal, _) in state.get::<Plan>(track).unfinished() {
                begun.extend(
                    state.find::<Stretches>(goal_key(track, goal)).map(|_| (track, goal.clone())),
                );
            }
        }
        begun
    })?;
    let (landing, now) = (site.landing(), Mark { head: Some(head.into()), snapshot: None });
    let on_branch =
        HashSet::<_>::from_iter(git.commits(head, Some(old)).into_iter().map(|it| it.0));
    let of_completed = HashSet::<_>::from_iter(completed.iter().flat_map(|it| landing.commits(it)));
    let changes = completed
        .iter()
        .filter(|it| landing.branch(it) == site.by.branch)
        .flat_map(|it| &it.work.changes);
    let their_files = std::cell::LazyCell::new(|| {
        HashSet::<_>::from_iter(changes.flat_map(|it| search::paths(git, it)))
    });
    let mut found = Vec::new();
    for (track, goal) in begun {
        let changes = work::here(&site.moved_to(site.workspace.clone(), track), &goal, &now)?;
        let mut commits = Vec::from_iter(changes.iter().flat_map(|it| it.commits.clone()));
        commits.retain(|it| on_branch.contains(it));
        // A commit that takes up a completed goal's work is that goal's, unless it has more.
        let mut files = changes.iter().flat_map(|it| search::paths(git, it));
        if !commits.is_empty()
            && (commits.iter().any(|it| !of_completed.contains(it))
                || files.any(|it| !their_files.contains(&it)))
        {
            found.push(Unfinished { goal, commits });
        }
    }
    Ok(found)
}

/// Refuses to move the target's checkout from `old` to `new` over somebody's changed or held files.
pub fn guard_target(context: &Context, checkout: &Workspace, old: &str, new: &str) -> Result<()> {
    let (folder, Some(git)) = (checkout.root.display(), &checkout.git) else { return Ok(()) };
    if let Some(what) = git.operation_underway() {
        refuse!(
            CannotLand,
            "a {what} is under way in {folder}, which has the target",
            hint = "Finish or abort it"
        );
    }
    let moving = git.changed_between(&checkout.root, old, new);
    let changed = Present::take(checkout);
    let changed = names(moving.iter().filter(|it| changed.uncommitted().contains(*it)), 10);
    if !changed.is_empty() {
        refuse!(
            CannotLand,
            "the target is checked out in {folder}, where landing would overwrite changes to {changed}",
            hint = "Commit or stash them first"
        );
    }
    let held = context.invocation.at(checkout.clone()).claims(|view| {
        let live = view.live().into_iter().filter(|(it, _)| view.is_here(it));
        let mut live =
            live.filter(|(_, it)| it.holder.session.is_none() || !it.holder.works_with(view.by));
        live.find_map(|(claim, standing)| {
            let file = &claim.id.file;
            let path =
                moving.iter().find(|it| file.covers(&File { path: it.to_string(), ..*file }))?;
            Some((name(path), standing.holder.name()))
        })
    })?;
    match held {
        Some((file, holder)) => refuse!(
            HeldByAnother,
            "the target is checked out in {folder}, where landing would change {file}, which {holder} holds",
            hint = "Land once it has been released"
        ),
        None => Ok(()),
    }
}
