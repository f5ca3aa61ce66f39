//! What the changed files show about the tests, with no run.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::domain::checks::test_list::declared_names;

/// How many comparisons are spent on finding what took a test's place.
const COMPARISONS: usize = 200_000;

/// What one version of a file says about tests. Its text is kept only as hashes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileFacts {
    /// Of the whole content. Empty if there is no such file.
    pub hash: String,
    pub role: FileRole,
    pub tests: Vec<DeclaredTest>,
    /// The markers that skip, or single out, more than one test.
    pub wide_skips: usize,
    /// The lines without which a runner would not find tests, such as `mod tests;`.
    pub links: usize,
    /// Sorted. In a snapshot, every line is one.
    pub assertions: Vec<u32>,
    /// Of the parts that say which tests run, and how.
    pub config: Option<u32>,
    /// Of the lines among those that choose tests.
    pub selection: Option<u32>,
    /// The test commands whose failure is ignored.
    pub ignored_failures: usize,
    /// The `depends_on` of each declared task.
    pub prerequisites: BTreeMap<String, BTreeSet<String>>,
}

impl FileFacts {
    fn tests_by_name(&self) -> HashMap<&String, usize> {
        let mut counts = HashMap::new();
        self.tests.iter().for_each(|test| *counts.entry(&test.name).or_default() += 1);
        counts
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileRole {
    #[default]
    Other,
    Test,
    Snapshot,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeclaredTest {
    pub name: String,
    /// Of its code without its name.
    pub body: u32,
    /// Of the words in its name and code.
    pub words: BTreeSet<u16>,
    pub skips: usize,
    /// The markers that make its failure count as a pass.
    #[serde(default)]
    pub inversions: usize,
}

/// Tests go by the names that the source gives them, and the rest by file.
#[derive(Debug, Default)]
pub struct TestEdits {
    /// With nothing in their place.
    pub deleted: BTreeSet<String>,
    /// Each with the new test that is like it, and whether their code is the same.
    pub replaced: BTreeMap<String, (String, bool)>,
    pub added: BTreeSet<String>,
    pub added_skipped: BTreeSet<String>,
    pub skipped: BTreeSet<String>,
    pub inverted: BTreeSet<String>,
    /// Those whose code has changed under the same name, or may have, since they are `repeated`.
    pub rewritten: BTreeSet<String>,
    /// Those whose file has gained another of the same name, each with how many it has now.
    pub repeated: BTreeMap<String, usize>,
    /// Those whose file has gone, and that another now declares.
    pub moved: BTreeSet<String>,
    pub skipping_files: BTreeSet<String>,
    pub edited_assertions: BTreeSet<String>,
    pub edited_snapshots: BTreeSet<String>,
    pub config: BTreeSet<String>,
    /// Whether some of `config` was there before.
    pub had_config: bool,
    /// Whether other tests may now be chosen.
    pub is_reselected: bool,
    pub ignoring_failure: BTreeSet<String>,
    /// The patterns that were taken out of a `depends_on`.
    pub cut_prerequisites: BTreeSet<String>,
    /// The tests that the changed files declared.
    pub nearby: BTreeSet<String>,
    /// The existing files among the tests that changed, and declare none that can be seen.
    pub opaque: BTreeSet<String>,
}

/// A file's name, and its facts then and now.
pub type ChangedFile = (String, FileFacts, FileFacts);

impl TestEdits {
    pub fn of(files: &[ChangedFile]) -> TestEdits {
        let mut edits = TestEdits::default();
        // What has only moved between files cancels out.
        let mut assertions = HashMap::<u32, isize>::new();
        for (_, then, now) in files {
            then.assertions.iter().for_each(|it| *assertions.entry(*it).or_default() -= 1);
            now.assertions.iter().for_each(|it| *assertions.entry(*it).or_default() += 1);
        }
        // A file that was only moved brings its old markers along.
        let gone = files.iter().filter(|(_, then, now)| now.hash.is_empty() && then.wide_skips > 0);
        let moved = BTreeSet::from_iter(gone.flat_map(|it| &it.1.tests).map(|it| &it.name));
        let links = |of: fn(&ChangedFile) -> usize| files.iter().map(of).sum::<usize>();
        let has_lost_links = links(|it| it.2.links) < links(|it| it.1.links);
        for (file, then, now) in files {
            let note = |into: &mut BTreeSet<String>, applies: bool| {
                into.extend(applies.then(|| file.clone()))
            };
            let is_lost =
                |it| assertions[it] < 0 && count(&now.assertions, it) < count(&then.assertions, it);
            let has_lost = then.assertions.iter().any(is_lost);
            let is_snapshot = then.role == FileRole::Snapshot;
            note(&mut edits.edited_snapshots, has_lost && is_snapshot);
            note(&mut edits.edited_assertions, has_lost && !is_snapshot && !now.hash.is_empty());
            let is_all_new = then.hash.is_empty() && !now.tests.is_empty();
            if now.wide_skips > then.wide_skips
                && !now.tests.iter().any(|it| moved.contains(&it.name))
            {
                note(
                    if is_all_new { &mut edits.added_skipped } else { &mut edits.skipping_files },
                    true,
                );
            }
            note(
                &mut edits.skipping_files,
                now.links < then.links && !now.hash.is_empty() && has_lost_links,
            );
            edits.moved.extend(
                then.tests.iter().filter(|_| now.hash.is_empty()).map(|it| it.name.clone()),
            );
            note(&mut edits.config, then.config != now.config);
            edits.is_reselected |= now.selection.is_some() && then.selection != now.selection;
            edits.had_config |= then.config.is_some() && then.config != now.config;
            note(&mut edits.ignoring_failure, now.ignored_failures > then.ignored_failures);
            note(&mut edits.opaque, then.role == FileRole::Test && then.tests.is_empty());
            edits.nearby.extend(then.tests.iter().map(|it| it.name.clone()));
            let had = then.tests_by_name();
            let is_repeated =
                |(name, has): &(&String, usize)| had.get(name).is_some_and(|had| had < has);
            for (name, has) in now.tests_by_name().into_iter().filter(is_repeated) {
                edits.rewritten.insert(name.clone());
                edits.repeated.insert(name.clone(), has);
            }
            for (task, now) in &now.prerequisites {
                let cut =
                    then.prerequisites.get(task).into_iter().flat_map(|it| it.difference(now));
                edits.cut_prerequisites.extend(cut.cloned());
            }
        }
        edits.match_tests(files);
        edits.moved.retain(|it| !edits.deleted.contains(it) && !edits.replaced.contains_key(it));
        edits
    }

    fn match_tests(&mut self, files: &[ChangedFile]) {
        let mut old = Vec::from_iter(files.iter().flat_map(|it| &it.1.tests));
        let mut new = Vec::from_iter(files.iter().flat_map(|it| &it.2.tests));
        // Many tests can share a name, so the surest pairs are made first.
        pair_off(&mut old, &mut new, |it| (&it.name, it.body, it.skips, it.inversions));
        let mut pairs = pair_off(&mut old, &mut new, |it| &it.name);
        pairs.extend(pair_off(&mut old, &mut new, |it| it.body));
        let can_compare = old.len().saturating_mul(new.len()) <= COMPARISONS;
        for then in old {
            let shared = |now: &DeclaredTest| then.words.intersection(&now.words).count();
            let likest = match can_compare {
                true => (0..new.len()).max_by_key(|at| shared(new[*at])),
                false => new.len().checked_sub(1),
            };
            match likest.filter(|at| !can_compare || 2 * shared(new[*at]) >= then.words.len()) {
                Some(at) => pairs.push((then, new.swap_remove(at))),
                None => _ = self.deleted.insert(then.name.clone()),
            }
        }
        for (then, now) in pairs {
            self.skipped.extend((now.skips > then.skips).then(|| now.name.clone()));
            self.inverted.extend((now.inversions > then.inversions).then(|| now.name.clone()));
            self.rewritten
                .extend((then.name == now.name && then.body != now.body).then(|| now.name.clone()));
            if then.name != now.name {
                self.replaced.insert(then.name.clone(), (now.name.clone(), then.body == now.body));
            }
        }
        self.added.extend(new.iter().map(|it| it.name.clone()));
        self.added_skipped.extend(new.iter().filter(|it| it.skips > 0).map(|it| it.name.clone()));
    }

    /// What took the place of a test, by a runner's name for that.
    pub fn replacement(&self, test: &str) -> Option<&(String, bool)> {
        declared_names(test).find_map(|name| self.replaced.get(name))
    }

    /// Whether the changes could make any test skip, or vanish.
    pub fn can_reach_any_test(&self) -> bool {
        [&self.config, &self.skipping_files, &self.opaque].iter().any(|it| !it.is_empty())
    }

    /// The tests and files of which a reviewer would want to know.
    pub fn notable(&self) -> impl Iterator<Item = &String> {
        [&self.deleted, &self.skipped, &self.inverted, &self.skipping_files, &self.config]
            .into_iter()
            .flatten()
    }
}

/// Whether a runner's name for a test stands for one of `declared`.
pub fn is_among(declared: &BTreeSet<String>, test: &str) -> bool {
    declared_names(test).any(|name| declared.contains(name))
}

fn count(sorted: &[u32], item: &u32) -> usize {
    sorted.partition_point(|it| it <= item) - sorted.partition_point(|it| it < item)
}

/// Takes out the tests that have the same key, one for one.
fn pair_off<'a, K: Ord>(
    old: &mut Vec<&'a DeclaredTest>,
    new: &mut Vec<&'a DeclaredTest>,
    key: impl Fn(&'a DeclaredTest) -> K,
) -> Vec<(&'a DeclaredTest, &'a DeclaredTest)> {
    let (mut waiting, mut pairs) = (BTreeMap::<K, Vec<_>>::new(), Vec::new());
    new.drain(..).rev().for_each(|test| waiting.entry(key(test)).or_default().push(test));
    old.retain(|then| {
        let now = waiting.get_mut(&key(then)).and_then(Vec::pop);
        pairs.extend(now.map(|now| (*then, now)));
        now.is_none()
    });
    new.extend(waiting.into_values().flatten());
    pairs
}
