//! A change as the lines that it adds and removes.
//!
//! A rebase or a squash makes new commits, and later edits hide a change from the files. But some
//! commit still adds each of its lines to the same file, and some commit removes each that it
//! removed.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

/// One line that comes or goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Edit {
    file: u64,
    line: u64,
    is_added: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Edits(BTreeSet<Edit>);

#[derive(Default)]
pub struct Patch {
    /// How often each line of each file is added, less how often it is removed.
    balance: BTreeMap<(u64, u64), i64>,
    lines: BTreeSet<Edit>,
    /// The ids and modes of the files, which is all that is known of one that is binary or empty.
    outlines: BTreeSet<Edit>,
    /// The words of its lines, which a formatter leaves as they are.
    words: BTreeSet<Edit>,
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.trim_end().hash(&mut hasher);
    hasher.finish()
}

impl Patch {
    /// From git's output, with whole ids and with no renames.
    pub fn parse(diff: &str) -> Patch {
        let (mut patch, mut file, mut is_in_hunk) = (Patch::default(), 0, false);
        for line in diff.split('\n') {
            let edit = |text, is_added| Edit { file, line: hash(text), is_added };
            match line.split_at_checked(1) {
                _ if line.starts_with("diff --git ") => (file, is_in_hunk) = (hash(line), false),
                Some(("@", _)) => is_in_hunk = true,
                Some((sign @ ("+" | "-"), text)) if is_in_hunk => {
                    let words = text
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .filter(|it| !it.is_empty());
                    patch.words.extend(words.map(|word| edit(word, sign == "+")));
                    let edit = edit(text, sign == "+");
                    *patch.balance.entry((file, edit.line)).or_default() +=
                        if edit.is_added { 1 } else { -1 };
                    patch.lines.insert(edit);
                }
                _ if line.starts_with("new mode ") => _ = patch.outlines.insert(edit(line, true)),
                _ => {
                    let ids = line.strip_prefix("index ").and_then(|it| it.split(' ').next());
                    let new =
                        ids.and_then(|it| it.split_once("..")).map(|(_, new)| edit(new, true));
                    patch.outlines.extend(new);
                }
            }
        }
        patch
    }

    /// What any commits that make this change have to do. git may pair the same lines up in
    /// another way there, so a line that only moves counts only if its file has no other change.
    pub fn essence(&self) -> Edits {
        let net = self.balance.iter().filter(|(_, count)| **count != 0);
        let net = net.map(|(&(file, line), count)| Edit { file, line, is_added: *count > 0 });
        let mut essence = Edits(net.collect());
        for weaker in [&self.lines, &self.outlines] {
            let known = essence.by_file();
            essence.0.extend(weaker.iter().filter(|it| !known.contains_key(&it.file)));
        }
        essence
    }

    /// The words that it brings into each file, or takes out.
    pub fn gist(&self) -> Edits {
        let is_net = |it: &&Edit| !self.words.contains(&Edit { is_added: !it.is_added, ..**it });
        Edits(self.words.iter().filter(is_net).copied().collect())
    }

    fn has(&self, edit: &Edit) -> bool {
        self.lines.contains(edit) || self.outlines.contains(edit)
    }
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn overlaps(&self, patch: &Patch) -> bool {
        let blank = hash("");
        self.0.iter().any(|it| {
            patch.has(it) && (it.line != blank || self.0.iter().all(|it| it.line == blank))
        })
    }

    /// Keeps those that `patch` makes too.
    pub fn within(mut self, patch: &Patch) -> Edits {
        self.0.retain(|it| patch.has(it));
        self
    }

    pub fn among(&self, others: &Edits) -> Edits {
        Edits(&self.0 & &others.0)
    }

    /// Takes out those that `patch` makes.
    pub fn strike(&mut self, patch: &Patch) {
        self.0.retain(|it| !patch.has(it));
    }

    /// Takes out the words that `patch` brings or takes. Returns whether there were any.
    pub fn strike_words(&mut self, patch: &Patch) -> bool {
        let before = self.0.len();
        self.0.retain(|it| !patch.words.contains(it));
        self.0.len() < before
    }

    /// Whether these words are at most a quarter of `all`, in each file that has any of `lines`.
    pub fn are_few_of(&self, all: &Edits, lines: &Edits) -> bool {
        let (left, all) = (self.by_file(), all.by_file());
        lines
            .by_file()
            .keys()
            .all(|file| all.get(file).is_some_and(|all| 4 * left.get(file).unwrap_or(&0) <= *all))
    }

    fn by_file(&self) -> BTreeMap<u64, usize> {
        let mut counts = BTreeMap::new();
        self.0.iter().for_each(|it| *counts.entry(it.file).or_default() += 1);
        counts
    }
}
