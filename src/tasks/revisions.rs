//! What a checkout holds that is not committed, and how two of its states differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;

use super::catalog::is_by_product;
use super::job_files::JobFiles;
use super::kept::Kept;
use super::test_files;
use crate::domain::Revision;
use crate::domain::checks::review::edits::{ChangedFile, FileFacts, is_among};
use crate::domain::checks::test_list::declared_names;
use crate::workspace::Workspace;

/// What git compares with before the first commit.
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/// A larger file is known by its size and time, and is not read for tests.
const LARGEST: u64 = 2 << 20;
/// A larger file that nobody has committed is more likely data or a build's output than work.
const LARGEST_IN_SNAPSHOT: u64 = 16 << 20;
/// How many tests are looked for in the source, and in how many files.
const SOUGHT: usize = 50;

/// The files that differ from a commit. One that was deleted has empty facts.
type Uncommitted = BTreeMap<String, FileFacts>;

/// The checkout as it is now.
#[derive(Default)]
pub struct Present {
    pub revision: Revision,
    list: Option<Kept>,
    names: BTreeSet<String>,
}

impl Present {
    pub fn take(workspace: &Workspace) -> Present {
        let commit = workspace.git.as_ref().and_then(|git| git.head());
        let names = changed_since(workspace, commit.as_deref().unwrap_or(EMPTY_TREE));
        let names = names.unwrap_or_default();
        let files = names.iter().map(|name| (name.clone(), on_disk(workspace, name)));
        let list =
            Some(Uncommitted::from_iter(files)).filter(|it| !it.is_empty()).map(|it| Kept::of(&it));
        let uncommitted = list.as_ref().map(|it| it.digest.clone());
        Present { revision: Revision { commit, uncommitted }, list, names }
    }

    /// The files that differ from HEAD.
    pub fn uncommitted(&self) -> &BTreeSet<String> {
        &self.names
    }

    /// A commit with those files, which git clears away in time. `None` if HEAD has all there is.
    pub fn snapshot(&self, workspace: &Workspace) -> Option<String> {
        let (root, head) = (&workspace.root, self.revision.commit.as_deref());
        let is_taken = |name: &&String| {
            let path = root.join(name);
            let mut folders = path.ancestors().skip(1).take_while(|it| it != root);
            let is_inner = name.ends_with('/') || folders.any(|it| it.join(".git").exists());
            let is_small = |it: fs::Metadata| it.len() <= LARGEST_IN_SNAPSHOT;
            !is_inner && path.symlink_metadata().map_or(true, is_small)
        };
        let names = Vec::from_iter(self.names.iter().filter(is_taken));
        let is_needed = head.is_none() || !names.is_empty();
        workspace.git.as_ref().filter(|_| is_needed)?.snapshot(root, head, &names)
    }

    /// Keeps what a later comparison with this revision needs.
    pub fn keep(&self, workspace: &Workspace) {
        self.list.iter().for_each(|list| JobFiles::of(workspace).keep(list));
    }
}

/// The files that differ from `commit`, committed or not.
pub fn changed_since(workspace: &Workspace, commit: &str) -> Option<BTreeSet<String>> {
    let mut changed = workspace.git.as_ref()?.changed_since(&workspace.root, commit)?;
    changed.retain(|(name, is_tracked)| *is_tracked || !is_by_product(workspace, name));
    Some(changed.into_iter().map(|(name, _)| name).collect())
}

fn facts(name: &str, content: &[u8]) -> FileFacts {
    let hash = blake3::hash(content).to_hex()[..16].to_owned();
    test_files::facts(name, hash, &String::from_utf8_lossy(content))
}

fn on_disk(workspace: &Workspace, name: &str) -> FileFacts {
    let path = workspace.root.join(name);
    let Ok(entry) = path.symlink_metadata() else { return FileFacts::default() };
    let mut content = Vec::new();
    if !entry.is_file()
        || entry.len() > LARGEST
        || File::open(&path).and_then(|file| file.take(LARGEST).read_to_end(&mut content)).is_err()
    {
        let outline =
            format!("{:?}", (entry.len(), entry.modified().ok(), fs::read_link(path).ok()));
        return facts("", outline.as_bytes());
    }
    facts(name, &content)
}

/// The names of the tests that these files declare, by the files' extension.
pub fn declared_in<'a>(
    workspace: &Workspace,
    files: impl Iterator<Item = &'a str>,
) -> BTreeMap<String, BTreeSet<String>> {
    let mut declared = BTreeMap::<_, BTreeSet<_>>::new();
    for file in files.filter(|file| test_files::is_relevant(file)) {
        let tests = on_disk(workspace, file).tests.into_iter().filter(|test| test.skips == 0);
        let extension = file.rsplit('.').next().unwrap_or_default().to_owned();
        declared.entry(extension).or_default().extend(tests.map(|test| test.name));
    }
    declared
}

/// A past state of the checkout.
pub struct Past<'a> {
    workspace: &'a Workspace,
    commit: &'a str,
    /// Empty if the list has been lost, which makes that work count as later work.
    uncommitted: Uncommitted,
}

impl<'a> Past<'a> {
    pub fn of(workspace: &'a Workspace, revision: &'a Revision) -> Option<Past<'a>> {
        let kept: Option<Uncommitted> =
            revision.uncommitted.as_ref().and_then(|it| JobFiles::of(workspace).kept(it));
        let commit = revision
            .commit
            .as_deref()
            .or(kept.as_ref().map(|_| EMPTY_TREE))
            .filter(|it| hex::decode(it).is_ok())?;
        Some(Past { workspace, commit, uncommitted: kept.unwrap_or_default() })
    }

    /// The facts of each file, or `None` if git fails. Of a committed file that has no bearing on
    /// tests, nothing is read.
    fn facts(&self, names: &BTreeSet<String>) -> Option<Vec<FileFacts>> {
        let is_read =
            |name: &&String| test_files::is_relevant(name) && !self.uncommitted.contains_key(*name);
        let (wanted, mut found) = (Vec::from_iter(names.iter().filter(is_read)), BTreeMap::new());
        let read =
            |name: &str, content: &[u8]| _ = found.insert(name.to_owned(), facts(name, content));
        self.workspace
            .git
            .as_ref()?
            .each_file(&self.workspace.root, self.commit, &wanted, LARGEST, read)
            .ok()?;
        let of = |name| self.uncommitted.get(name).cloned().or_else(|| found.remove(name));
        Some(names.iter().map(of).map(Option::unwrap_or_default).collect())
    }

    /// The files that have changed since, or `None` if git cannot tell.
    pub fn changes(&self) -> Option<Vec<ChangedFile>> {
        let mut names = changed_since(self.workspace, self.commit)?;
        names.extend(self.uncommitted.keys().cloned());
        let files = self.facts(&names)?.into_iter().zip(names).filter_map(|(then, name)| {
            let now = on_disk(self.workspace, &name);
            let is_same = self.uncommitted.contains_key(&name) && then.hash == now.hash;
            (!is_same).then_some((name, then, now))
        });
        Some(files.collect())
    }

    /// The files with a bearing on tests that changed between this and a later state.
    pub fn changes_until(&self, later: &Past) -> Vec<ChangedFile> {
        let git = self.workspace.git.iter().filter(|_| self.commit != later.commit);
        let committed = git
            .flat_map(|git| git.changed_between(&self.workspace.root, self.commit, later.commit));
        let uncommitted = self.uncommitted.keys().chain(later.uncommitted.keys()).cloned();
        let names =
            committed.chain(uncommitted).filter(|name| test_files::is_relevant(name)).collect();
        let facts =
            self.facts(&names).into_iter().flatten().zip(later.facts(&names).into_iter().flatten());
        let files = names.into_iter().zip(facts).map(|(name, (then, now))| (name, then, now));
        files.filter(|(_, then, now)| then.hash != now.hash).collect()
    }

    /// Those of a runner's `tests` that the source declared.
    pub fn declared(&self, tests: &[&str]) -> BTreeSet<String> {
        let (sought, rest) = tests.split_at(tests.len().min(SOUGHT));
        let words = sought.iter().flat_map(|test| declared_names(test).take(4));
        let words = BTreeSet::from_iter(words.filter(|word| !word.is_empty()));
        let git = self.workspace.git.iter().filter(|_| !words.is_empty());
        let files = git.flat_map(|git| git.files_with(&self.workspace.root, self.commit, &words));
        let files = files.filter(|name| test_files::is_relevant(name)).take(10 * SOUGHT);
        let facts = self.facts(&files.chain(self.uncommitted.keys().cloned()).collect());
        let declared =
            facts.into_iter().flatten().flat_map(|it| it.tests).map(|it| it.name).collect();
        // So many tests were hardly all written and then removed within one goal.
        let found = sought.iter().filter(|test| is_among(&declared, test)).chain(rest);
        found.map(|test| test.to_string()).collect()
    }
}
