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

/// How many commits are tried as the one that brought a change in.
const CANDIDATES: usize = 10;

pub fn patch(git: &Git, from: &str, to: &str, files: Option<&[String]>) -> Option<Patch> {
    Some(Patch::parse(&git.diff(from, to, files)?))
}

pub fn paths(git: &Git, change: &Change) -> Vec<String> {
    let stats = git.stats(&change.base, &change.tip, change.files.as_deref());
    stats.into_iter().flatten().map(|it| it.path).collect()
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
        let is_whole = |it: &&Change| it.last_head.as_ref() == Some(&it.tip);
        let is_committed = match self.landing.of(&done.work) {
            Some(seen) => seen.is_committed,
            None => done.work.changes.iter().all(|it| is_whole(&it)),
        };
        // A change with no commit of its own is in how a merge was settled.
        let merges = done.work.changes.iter().filter(|it| it.commits.is_empty()).filter(is_whole);
        let commits = Vec::from_iter(
            self.landing.commits(done).into_iter().chain(merges.map(|it| it.tip.clone())),
        );
        is_committed && !commits.is_empty() && self.git.includes_all(self.tip, &commits)
    }

    /// Which of the lines of the change between `ends` no commit since `start` has, and whether
    /// some commit then had the change itself. `None` if no commit touches its files.
    fn lacking(
        &self,
        ends: [&str; 2],
        start: Option<&str>,
        files: &[String],
    ) -> Option<(Edits, bool)> {
        let diffs = (start != Some(self.tip) && !files.is_empty())
            .then(|| self.git.diffs(self.tip, start, files));
        let diffs = diffs.filter(|it| !it.is_empty())?;
        let all = patch(self.git, ends[0], ends[1], Some(files))?.essence();
        let (mut left, mut candidates) = (all.clone(), Vec::new());
        for (commit, diff) in &diffs {
            let patch = Patch::parse(diff);
            left.strike(&patch);
            candidates.extend((left.is_empty() && all.overlaps(&patch)).then_some(commit.as_str()));
        }
        // The same lines may have been added to another part of the file, by other work.
        let is_there = |commit: &&str| self.git.is_redundant(ends, commit, files) != Some(false);
        let is_found =
            left.is_empty() && candidates.iter().take(CANDIDATES).chain([&self.tip]).any(is_there);
        Some((left, is_found))
    }

    fn has_lines(&self, done: &Done, at: usize) -> bool {
        let (git, change) = (self.git, &done.work.changes[at]);
        let mut files = paths(git, change);
        files.retain(|file| self.landing.of(&done.work).is_none_or(|it| it.files.contains(file)));
        let Some((mut left, is_found)) =
            self.lacking([&change.base, &change.tip], change.first_head.as_deref(), &files)
        else {
            return false;
        };
        if is_found || left.is_empty() {
            return is_found || self.has_whole_branch(done) == Some(true);
        }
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
        let (git, branch) = (self.git, self.branches.tip(&self.landing.branch(done)?)?);
        let commits = self.landing.commits(done);
        let is_committed = self.landing.of(&done.work).is_some_and(|it| it.is_committed);
        commits.last().filter(|last| is_committed && git.includes(branch, last))?;
        let fork = git.fork_point(branch, self.tip)?;
        let files = Vec::from_iter(git.stats(&fork, branch, None)?.into_iter().map(|it| it.path));
        Some(self.lacking([&fork, branch], Some(&fork), &files)?.1)
    }
}
