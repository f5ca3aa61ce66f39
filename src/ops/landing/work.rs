//! Which changes are a goal's own, and which were only brought in while it was worked on.

use std::collections::{BTreeSet, HashSet};

use super::target::Target;
use crate::base::limits;
use crate::domain::fleet::Editors;
use crate::domain::fleet::events::File;
use crate::domain::landing::patch::Patch;
use crate::domain::landing::rows::{Mark, Stretch, Stretches, Underway};
use crate::domain::project::TrackView;
use crate::domain::project::events::{Change, Work};
use crate::domain::project::rows::{Origin, goal_key};
use crate::domain::{Actor, Revision};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::fleet::recent_edits;
use crate::tasks::revisions::Present;
use crate::workspace::Git;

/// The latest of a stretch's commits are recorded.
const COMMITS_KEPT: usize = 1_000;

/// The files of a checkout that a stretch's own sessions have touched, and that others have.
#[derive(Default)]
struct Touched {
    own: Vec<File>,
    others: Vec<File>,
}

impl Touched {
    fn of(context: &Context, stretch: &Stretch) -> Result<Touched> {
        context.claims(|view| {
            let (mut touched, checkout) =
                (Touched::default(), view.by.checkout.clone().unwrap_or_default());
            let mut add =
                |by: &Actor, file| match stretch.workers.iter().any(|it| it.works_with(by)) {
                    true => touched.own.push(file),
                    false => touched.others.push(file),
                };
            for claim in view.all().filter(|it| view.is_here(it) && it.renewed >= stretch.since) {
                add(&claim.by, claim.id.file.clone());
            }
            for session in &view.state.get::<Editors>(&checkout).0 {
                let by = Actor { session: Some(session.clone()), ..Actor::default() };
                let edits = recent_edits::find(view.state, &checkout, session);
                for (_, path) in edits.since(stretch.since, view.state.now()) {
                    add(&by, File { path, any_case: false });
                }
            }
            touched
        })
    }

    /// Where a session's edits are not known, all that is nobody else's is taken to be its.
    fn is_own(&self, path: &str) -> bool {
        let has = |all: &[File]| all.iter().any(|it| it.covers(&File { path: path.into(), ..*it }));
        if self.own.is_empty() { !has(&self.others) } else { has(&self.own) }
    }
}

/// The caller's checkout as it is now.
pub fn mark(context: &Context) -> Mark {
    let present = Present::take(&context.workspace);
    Mark { snapshot: present.snapshot(&context.workspace), head: present.revision.commit }
}

/// For a goal that was not started in the caller's checkout: what has been done there since it was
/// added or started, or since the last completion.
fn implied_stretch(view: &TrackView, goal: &str, now: &Mark) -> Stretch {
    let (by, row) = (view.caller.by, view.goal(goal));
    let began = row.origin.as_ref().map_or(row.added, |it| it.seq);
    let underway = view.state.get::<Underway>(by.checkout.as_deref().unwrap_or_default());
    let last = underway.last.clone().filter(|(seq, _)| *seq > began);
    let head = row.start_commit.clone().or(row.added_at.clone()).or(now.head.clone());
    let from = last.map_or(Mark { head, snapshot: None }, |(_, mark)| mark);
    let mut holds = view.track.holds.iter().filter(|(id, _)| *id != goal).map(|(_, hold)| &hold.by);
    let is_shared = holds.any(|it| it.checkout == by.checkout && !it.works_with(by));
    let since = view.state.event(began).map(|it| it.when()).unwrap_or_default();
    Stretch { workers: vec![by.clone()], since, from, is_shared, ..Stretch::default() }
}

/// The goal's work, if it ended with the caller's checkout at `now`. `None` outside a repository.
pub fn of_goal(context: &Context, goal: &str, now: &Mark) -> Result<Option<Work>> {
    if context.workspace.git.is_none() || now.content().is_none() {
        return Ok(None);
    }
    let mut work = Work {
        snapshot: now.snapshot.clone(),
        changes: here(context, goal, now)?,
        ..Work::default()
    };
    let (stretches, implied, by) = context.read(|view| {
        let stretches = view.state.get::<Stretches>(goal_key(view.id, goal));
        Ok((stretches, implied_stretch(view, goal, now), view.caller.by.clone()))
    })?;
    if stretches.0.iter().any(|it| it.is_at(&by)) {
        return Ok(Some(work));
    }
    // Its agent may have moved to another checkout, or somebody else may be completing it from afar.
    let worker = stretches.0.last().and_then(|it| it.workers.last());
    let moved = own_change(context, &implied, now)?;
    let there = worker.filter(|it| moved.is_none() || !it.works_with(&by));
    if let Some(there) = there.and_then(|it| context.checkout_of(it)) {
        let there = context.moved_to(there, context.read(|view| Ok(view.id))?);
        let changes = here(&there, goal, &mark(&there))?;
        if !changes.is_empty() {
            let done_by = worker.map(|it| Actor { branch: there.by.branch.clone(), ..it.clone() });
            return Ok(Some(Work { changes, done_by, ..work }));
        }
    }
    work.changes.extend(moved);
    Ok(Some(work))
}

/// The changes that the goal's stretches have made to the caller's checkout, which is at `now`.
pub fn here(context: &Context, goal: &str, now: &Mark) -> Result<Vec<Change>> {
    let (stretches, by) = context.read(|view| {
        Ok((view.state.get::<Stretches>(goal_key(view.id, goal)), view.caller.by.clone()))
    })?;
    let mut changes = Vec::new();
    for stretch in &stretches.0 {
        changes.extend(match stretch.is_at(&by) {
            true => own_change(context, stretch, stretch.to.as_ref().unwrap_or(now))?,
            false => {
                context.workspace.git.as_ref().and_then(|git| merged_change(git, stretch, now))
            }
        });
    }
    Ok(changes)
}

/// Of work in another checkout, only what has been merged into this one.
fn merged_change(git: &Git, stretch: &Stretch, now: &Mark) -> Option<Change> {
    let branch = stretch.workers.last()?.branch.as_deref();
    let end = stretch
        .to
        .as_ref()
        .and_then(|it| it.head.clone())
        .or(branch.map(|it| format!("refs/heads/{it}")))?;
    let from = Mark { snapshot: None, ..stretch.from.clone() };
    let to = Mark { head: git.fork_point(&end, now.head.as_ref()?), snapshot: None };
    change(git, &from, &to, branch, None).filter(|it| !it.commits.is_empty())
}

fn own_change(context: &Context, stretch: &Stretch, to: &Mark) -> Result<Option<Change>> {
    let Some(git) = context.workspace.git.as_ref().filter(|_| stretch.from != *to) else {
        return Ok(None);
    };
    let touched = Touched::of(context, stretch)?;
    let within = context.workspace.root.strip_prefix(&git.root).unwrap_or("".as_ref());
    let is_own = |path: &str| {
        let path = std::path::Path::new(path).strip_prefix(within).ok().and_then(|it| it.to_str());
        path.is_some_and(|it| touched.is_own(it))
    };
    let is_shared = stretch.is_shared || !touched.others.is_empty();
    let branch = stretch.workers.last().and_then(|it| it.branch.as_deref());
    Ok(change(git, &stretch.from, to, branch, is_shared.then_some(&is_own)))
}

/// `is_own` tells the files apart if others have worked in the checkout too.
fn change(
    git: &Git,
    from: &Mark,
    to: &Mark,
    branch: Option<&str>,
    is_own: Option<&dyn Fn(&str) -> bool>,
) -> Option<Change> {
    let (first_head, last_head, tip) =
        (from.head.clone(), to.head.clone(), to.content()?.to_owned());
    let (mut base, mut commits, mut is_exact) = (from.content()?.to_owned(), Vec::new(), true);
    if let Some(head) = to.head.as_deref().filter(|_| from.head != to.head) {
        (base, commits, is_exact) = without_others(git, from, head, branch)?;
    }
    let paths =
        |from: &str, to: &str| git.stats(from, to, None).into_iter().flatten().map(|it| it.path);
    let mut files =
        Vec::from_iter(paths(&base, &tip).filter(|it| is_own.is_none_or(|is_own| is_own(it))));
    if !is_exact {
        let uncommitted = last_head.iter().flat_map(|head| paths(head, &tip));
        let committed = commits.iter().flat_map(|it| paths(&format!("{it}^"), it));
        let touched = HashSet::<_>::from_iter(uncommitted.chain(committed));
        files.retain(|it| touched.contains(it));
    }
    let is_limited = (is_own.is_some() || !is_exact) && files.len() <= limits::PATHS;
    if let Some(head) = last_head.as_ref().filter(|_| is_limited || from.snapshot.is_some()) {
        // Some of them may only commit what was lying there, or what others have done since.
        let patch = Patch::parse(&git.diff(&base, &tip, is_limited.then_some(&files))?).essence();
        let diffs = git.diffs(head, first_head.as_deref(), &files).into_iter();
        let own = diffs.filter(|(_, diff)| patch.overlaps(&Patch::parse(diff))).map(|(id, _)| id);
        let own = HashSet::<_>::from_iter(own);
        commits.retain(|it| own.contains(it));
    }
    commits.drain(..commits.len().saturating_sub(COMMITS_KEPT));
    let is_empty = files.is_empty();
    let files = is_limited.then_some(files);
    (!is_empty).then_some(Change { base, tip, first_head, last_head, commits, files })
}

/// Sorts the commits up to `head` into those that were made for the work and those that were merged
/// in. Gives the starting content with the latter, the former, and whether that sorting is clean.
fn without_others(
    git: &Git,
    from: &Mark,
    head: &str,
    branch: Option<&str>,
) -> Option<(String, Vec<String>, bool)> {
    let start = from.head.as_deref();
    // After a rebase, a reset or a switch, the work no longer builds on where it began.
    let left = start.filter(|it| !git.includes(head, it));
    let copies = left.map(|it| git.copies(it, head)).unwrap_or_default();
    let (made, only_here) = (git.made_here(branch), git.only_on(head, branch));
    let (mut own, mut after_own, mut others) = (Vec::new(), HashSet::new(), BTreeSet::new());
    let mut is_exact = true;
    for (commit, parents) in git.commits(head, start) {
        let is_merge = parents.len() > 1;
        let is_own = !is_merge
            && !copies.contains(&commit)
            && (made.contains(&commit) || only_here.contains(&commit));
        if is_own || parents.iter().any(|it| after_own.contains(it)) {
            is_exact &= is_own || is_merge;
            own.extend(is_own.then(|| commit.clone()));
            after_own.insert(commit);
        } else {
            parents.iter().for_each(|it| _ = others.remove(it));
            others.insert(commit);
        }
    }
    let mut base =
        left.and_then(|it| git.fork_point(it, head)).or(from.content().map(Into::into))?;
    for other in others {
        match merged(git, &base, &other) {
            Some(both) => base = both,
            None => is_exact = false,
        }
    }
    Some((base, own, is_exact))
}

fn merged(git: &Git, base: &str, other: &str) -> Option<String> {
    if git.includes(other, base) {
        return Some(other.into());
    }
    git.loose_commit(&git.merge(base, other).ok()?.tree, &[base, other])
}

/// The goal's starting content with what the target has brought in since, which is not the goal's
/// to answer for. `None` if it has brought nothing, or if some of that was made here.
pub fn start_with_target(context: &Context, goal: &str, origin: &Origin) -> Option<Revision> {
    let (git, start) = (context.workspace.git.as_ref()?, origin.revision.commit.as_deref()?);
    let head = git.head().filter(|head| head != start)?;
    let target = Target::find(&context.workspace).ok()??;
    let tips =
        target.tips().into_iter().filter(|_| context.by.branch.as_ref() != Some(&target.name));
    let fork =
        tips.filter_map(|tip| git.fork_point(&head, &tip)).find(|it| !git.includes(start, it))?;
    let made = git.made_here(context.by.branch.as_deref());
    if git.commits(&fork, Some(start)).iter().any(|(commit, _)| made.contains(commit)) {
        return None;
    }
    let stretches =
        context.read(|view| Ok(view.state.get::<Stretches>(goal_key(view.id, goal)))).ok()?;
    let snapshot = || stretches.0.iter().find(|it| it.seq == origin.seq)?.from.snapshot.clone();
    let content = if origin.revision.uncommitted.is_some() { snapshot()? } else { start.into() };
    Some(Revision { commit: Some(merged(git, &content, &fork)?), uncommitted: None })
}
