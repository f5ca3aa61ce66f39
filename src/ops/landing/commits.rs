//! Following a goal's work into commits: those that took up what it left uncommitted, and those
//! that an amend or a rebase has put in place of its own.

use std::cell::LazyCell;

use super::search::{patch, paths};
use crate::domain::landing::Seen;
use crate::domain::landing::patch::Patch;
use crate::domain::landing::rows::Done;
use crate::domain::project::events::Change;
use crate::workspace::Git;
use crate::workspace::git_refs::Branches;

/// `checkout` finds the one where the work was done, and `target` is that branch's tip.
pub fn of(
    git: &Git,
    done: &Done,
    branches: &Branches,
    target: Option<&str>,
    checkout: impl FnOnce() -> Option<Git>,
) -> Seen {
    let checkout = LazyCell::new(checkout);
    let own = match &done.by.branch {
        Some(branch) => branches.tip(branch).map(String::from),
        None => checkout.as_ref().and_then(Git::head),
    };
    let on = |tip: Option<&str>, is_its_own| {
        let mut seen = Seen { is_committed: true, ..Seen::default() };
        for change in &done.work.changes {
            let trail = Trail { git, change, tip, is_its_own, checkout: &|| (*checkout).clone() };
            let files = trail.files();
            let (commits, is_whole) = trail.commits(&files);
            seen.commits.extend(Vec::from_iter(
                commits.into_iter().filter(|it| !seen.commits.contains(it)),
            ));
            seen.files.extend(files);
            seen.is_committed &= is_whole;
        }
        seen
    };
    // Once its branch is gone, only the target can show what became of the work.
    let seen = on(own.as_deref().or(target), own.is_some());
    if seen.is_committed {
        return seen;
    }
    // Work is often put on a branch of its own only once it is done.
    let others = checkout
        .iter()
        .flat_map(Git::recent_branches)
        .filter(|it| done.by.branch.as_ref() != Some(it));
    let mut others = others.filter_map(|name| {
        Some(Seen { branch: Some(name.clone()), ..on(Some(branches.tip(&name)?), true) })
    });
    others.find(|it| it.is_committed).unwrap_or(seen)
}

/// One change, and the branch on which it is followed.
struct Trail<'a> {
    git: &'a Git,
    change: &'a Change,
    tip: Option<&'a str>,
    /// If so, what is committed there may have been touched up since.
    is_its_own: bool,
    checkout: &'a dyn Fn() -> Option<Git>,
}

impl Trail<'_> {
    /// Without scratch files: new ones that were deleted, and that git has never had.
    fn files(&self) -> Vec<String> {
        let (git, change) = (self.git, self.change);
        let mut files = paths(git, change);
        let new = change
            .last_head
            .iter()
            .filter(|it| **it != change.tip)
            .flat_map(|head| git.added(head, &change.tip));
        let new = Vec::from_iter(new.filter(|it| files.contains(it)));
        let checkout = (!new.is_empty()).then(self.checkout).flatten();
        let is_gone = |file: &&String| {
            checkout.iter().any(|it| it.root.join(file).symlink_metadata().is_err())
                && !git.has_ever_had(file)
        };
        let gone = Vec::from_iter(new.iter().filter(is_gone));
        if gone.len() < files.len() {
            files.retain(|it| !gone.contains(&it));
        }
        files
    }

    /// The change's commits, and whether they have all of it.
    fn commits(&self, files: &[String]) -> (Vec<String>, bool) {
        let (git, change) = (self.git, self.change);
        let is_rewritten = self.is_its_own
            && self.tip.zip(change.commits.last()).is_some_and(|(tip, it)| !git.includes(tip, it));
        if let Some((commits, true)) =
            is_rewritten.then(|| self.since(change.first_head.as_deref(), &change.base, files))
        {
            return (commits, true);
        }
        let (later, is_whole) = match change.last_head.as_deref() {
            Some(head) if head == change.tip => (Vec::new(), true),
            head => self.since(head, head.unwrap_or(&change.base), files),
        };
        ([&change.commits[..], &later].concat(), is_whole)
    }

    /// The commits after `start` that make the change from `content` on.
    fn since(&self, start: Option<&str>, content: &str, files: &[String]) -> (Vec<String>, bool) {
        let (git, change) = (self.git, self.change);
        let [Some(whole), Some(rest)] =
            [&change.base, content].map(|it| patch(git, it, &change.tip, Some(files)))
        else {
            return (Vec::new(), false);
        };
        let (mut lines, mut words, mut commits) =
            (rest.essence().within(&whole), whole.gist().among(&rest.gist()), Vec::new());
        let all_words = words.clone();
        let tip = self.tip.filter(|it| !lines.is_empty() && start != Some(it));
        let mut near_misses = Vec::new();
        for (commit, diff) in tip.map(|tip| git.diffs(tip, start, files)).unwrap_or_default() {
            let patch = Patch::parse(&diff);
            let (has_lines, has_words) = (lines.overlaps(&patch), words.strike_words(&patch));
            near_misses.extend((has_lines || has_words).then(|| commit.clone()));
            commits.extend(has_lines.then_some(commit));
            lines.strike(&patch);
        }
        // A formatter or a last look may have changed some lines before they were committed.
        let is_waiting =
            |it: Git| it.uncommitted_diff().is_none_or(|it| lines.overlaps(&Patch::parse(&it)));
        match lines.is_empty() {
            false
                if self.is_its_own
                    && words.are_few_of(&all_words, &lines)
                    && !(self.checkout)().is_some_and(is_waiting) =>
            {
                (near_misses, true)
            }
            is_whole => (commits, is_whole),
        }
    }
}
