//! Whether a branch is fit to be merged, and the target's checkout fit to be moved.

use std::collections::HashSet;

use super::search::{self, Search};
use super::target::Target;
use super::work;
use crate::base::text::{name, names};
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
    let own = || {
        context
            .checkouts()
            .remove(done.by.checkout.as_ref()?)
            .filter(|it| it.branch() != context.landing().into)
    };
    let found = done.by.branch.as_ref().and_then(|it| checkout_of(context, it)).or_else(own);
    match found.and_then(|it| Some((it.git.clone()?, it))) {
        Some((git, workspace)) => Ok((context.moved_to(workspace, done.track), git)),
        None => {
            let branch =
                crate::base::text::for_shell(done.by.branch.as_deref().unwrap_or("BRANCH"));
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
    let is_carried = |it: &&Done| {
        // What became of its uncommitted lines is the branch's own affair.
        let is_behind = || {
            let mut heads = it.work.changes.iter().flat_map(|it| &it.last_head);
            it.by.branch == site.by.branch
                && heads.all(|it| git.includes(head, it))
                && has_its_files(git, it, head)
        };
        landing.has_landed(it) == Some(false) && (search.finds(it) || is_behind())
    };
    let carried = Vec::from_iter(goals.iter().filter(is_carried).cloned());
    if !carried.iter().any(|it| it.seq == done.seq) {
        let (folder, word) =
            (site.workspace.root.display(), crate::base::text::for_shell(&done.goal));
        refuse!(
            CannotLand,
            "the work of goal {} is not in what is committed in {folder}",
            name(&done.goal),
            hint = "Commit it there. If it has landed in a form that cannot be recognised, say so \
                with `scope goal accept {word}`"
        );
    }
    let unfinished = unfinished(site, git, old, head, &goals)?;
    site.read(|view| Ok(queue::admit(view, &carried, &unfinished)?))?;
    Ok(carried)
}

fn has_its_files(git: &Git, done: &Done, head: &str) -> bool {
    done.work.changes.iter().all(|change| {
        git.stats(&change.base, head, Some(&search::paths(git, change)))
            .is_some_and(|it| !it.is_empty())
    })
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
                let stretches = state.get::<Stretches>(goal_key(track, goal));
                let places =
                    stretches.0.iter().filter_map(|it| it.workers.last()?.checkout.clone());
                begun.extend(
                    HashSet::<_>::from_iter(places).into_iter().map(|it| (track, goal.clone(), it)),
                );
            }
        }
        begun
    })?;
    let (checkouts, landing) = (site.checkouts(), site.landing());
    let on_branch =
        HashSet::<_>::from_iter(git.commits(head, Some(old)).into_iter().map(|it| it.0));
    let of_completed = HashSet::<_>::from_iter(completed.iter().flat_map(|it| landing.commits(it)));
    let changes = completed
        .iter()
        .filter(|it| it.by.branch == site.by.branch)
        .flat_map(|it| &it.work.changes);
    let their_files = std::cell::LazyCell::new(|| {
        HashSet::<_>::from_iter(changes.flat_map(|it| search::paths(git, it)))
    });
    let mut found = Vec::new();
    for (track, goal, checkout) in begun {
        let Some(there) = checkouts.get(&checkout).map(|it| site.moved_to(it.clone(), track))
        else {
            continue;
        };
        let now = Mark { head: there.head_commit(), snapshot: None };
        let Some(work) = work::of_goal(&there, &goal, &now)? else { continue };
        let mut commits = work.commits();
        commits.retain(|it| on_branch.contains(it));
        // A commit that takes up a completed goal's work is that goal's, unless it has more.
        let mut files = work.changes.iter().flat_map(|it| search::paths(git, it));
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
