//! Looking for a goal's work in the history of a commit.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::domain::landing::Landing;
use crate::domain::landing::patch::{Edits, Patch};
use crate::domain::landing::rows::Done;
use crate::domain::project::events::Change;
use crate::log::Seq;
use crate::workspace::Git;
use crate::workspace::git_refs::Branches;

/// How many of the goals that followed in a checkout may have overwritten one's lines.
const FOLLOWERS: usize = 10;

fn patch(git: &Git, from: &str, to: &str, files: Option<&[String]>) -> Option<Patch> {
    Some(Patch::parse(&git.diff(from, to, files)?))
}

pub fn paths(git: &Git, change: &Change) -> Vec<String> {
    let stats = git.stats(&change.base, &change.tip, change.files.as_deref());
    stats.into_iter().flatten().map(|it| it.path).collect()
}

/// The commits of a change, with those on the way to `later` that have taken up what was not yet
/// committed, and whether they have all of it. `checkout` is where it was made.
pub fn commits(
    git: &Git,
    change: &Change,
    later: Option<&str>,
    checkout: impl Fn() -> Option<Git>,
) -> (Vec<String>, bool) {
    let (mut commits, files) = (change.commits.clone(), change.files.as_deref());
    if change.last_head.as_ref() == Some(&change.tip) {
        return (commits, true);
    }
    let Some(whole) = patch(git, &change.base, &change.tip, files) else { return (commits, false) };
    let loose = change.last_head.as_ref().and_then(|head| patch(git, head, &change.tip, files));
    let all = loose.map_or(whole.essence(), |it| it.essence().within(&whole));
    let mut left = all.clone();
    let later = later.filter(|it| !all.is_empty() && change.last_head.as_deref() != Some(it));
    let diffs = later.map(|tip| git.diffs(tip, change.last_head.as_deref(), &paths(git, change)));
    for (commit, diff) in diffs.into_iter().flatten() {
        let patch = Patch::parse(&diff);
        commits.extend(left.overlaps(&patch).then_some(commit));
        left.strike(&patch);
    }
    // A formatter or a last look may have changed some lines before they were committed.
    let is_waiting =
        |it: Git| it.uncommitted_diff().is_none_or(|it| left.overlaps(&Patch::parse(&it)));
    (commits, left.is_empty() || (left.are_few_of(&all) && !checkout().is_some_and(is_waiting)))
}

pub struct Search<'a> {
    git: &'a Git,
    /// The commit whose history is searched.
    tip: &'a str,
    branches: &'a Branches,
    landing: &'a Landing,
    /// The goals that may have followed those that are sought, oldest first.
    goals: &'a [Done],
    known: RefCell<HashMap<Seq, bool>>,
}

impl<'a> Search<'a> {
    pub fn new(
        git: &'a Git,
        tip: &'a str,
        branches: &'a Branches,
        landing: &'a Landing,
        goals: &'a [Done],
    ) -> Search<'a> {
        Search { git, tip, branches, landing, goals, known: RefCell::default() }
    }

    /// Whether the work has been in that history, whatever has followed it.
    pub fn finds(&self, done: &Done) -> bool {
        let known = self.known.borrow().get(&done.seq).copied();
        let found = known.unwrap_or_else(|| {
            self.has_commits(done)
                || (0..done.work.changes.len()).all(|at| self.has_lines(done, at))
        });
        self.known.borrow_mut().insert(done.seq, found);
        found
    }

    fn has_commits(&self, done: &Done) -> bool {
        let is_whole = |it: &Change| it.last_head.as_ref() == Some(&it.tip);
        let is_committed = match self.landing.of(&done.work) {
            Some(seen) => seen.is_committed,
            None => done.work.changes.iter().all(is_whole),
        };
        let commits = self.landing.commits(done);
        let ends =
            done.work.changes.iter().filter_map(|it| it.commits.last()).chain(commits.last());
        is_committed
            && !commits.is_empty()
            && ends.into_iter().all(|it| self.git.includes(self.tip, it))
    }

    /// Which of the edits no commit since `start` makes.
    fn lacking(&self, mut edits: Edits, start: Option<&str>, files: &[String]) -> Option<Edits> {
        let diffs = self.git.diffs(self.tip, start, files);
        diffs.iter().for_each(|(_, diff)| edits.strike(&Patch::parse(diff)));
        (!diffs.is_empty()).then_some(edits)
    }

    fn has_lines(&self, done: &Done, at: usize) -> bool {
        let (git, change) = (self.git, &done.work.changes[at]);
        let start = change.first_head.as_deref();
        let left = (start != Some(self.tip))
            .then(|| patch(git, &change.base, &change.tip, change.files.as_deref()));
        let left =
            left.flatten().and_then(|it| self.lacking(it.essence(), start, &paths(git, change)));
        let Some(mut left) = left else { return false };
        // A line that later work took back need never have been committed.
        let undo = |left: &mut Edits, later: &Change| {
            patch(git, &later.tip, &later.base, later.files.as_deref())
                .iter()
                .for_each(|it| left.strike(it));
        };
        done.work.changes[at + 1..].iter().for_each(|later| undo(&mut left, later));
        let follows = |it: &&Done| it.seq > done.seq && it.by.checkout == done.by.checkout;
        for later in self.goals.iter().filter(follows).take(FOLLOWERS) {
            if !left.is_empty() && self.finds(later) {
                later.work.changes.iter().for_each(|it| undo(&mut left, it));
            }
        }
        left.is_empty() || self.has_whole_branch(done) == Some(true)
    }

    /// Whether the branch went on from the goal's commits, as after a review, and was then squashed.
    fn has_whole_branch(&self, done: &Done) -> Option<bool> {
        let (git, branch) = (self.git, self.branches.tip(done.by.branch.as_ref()?)?);
        let commits = self.landing.commits(done);
        let is_committed = self.landing.of(&done.work).is_some_and(|it| it.is_committed);
        commits
            .last()
            .filter(|last| is_committed && *last != branch && git.includes(branch, last))?;
        let fork = git.fork_point(branch, self.tip)?;
        let files = Vec::from_iter(git.stats(&fork, branch, None)?.into_iter().map(|it| it.path));
        let whole = patch(git, &fork, branch, None)?.essence();
        Some(!whole.is_empty() && self.lacking(whole, Some(&fork), &files)?.is_empty())
    }
}
