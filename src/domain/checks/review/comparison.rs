//! A task's tests now, against those that its baseline saw.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::baseline::Baseline;
use super::edits::{TestEdits, is_among};
use super::signs::{Sign, Signs};
use crate::base::text;
use crate::domain::checks::rows::Run;
use crate::domain::checks::test_list::TestStatus::{Failed, Passed, Skipped};
use crate::domain::checks::test_list::{
    SEPARATOR, TestCounts, TestList, TestStatus, declared_names, own_name,
};

/// How many of the different lists from a goal's runs are read.
const LISTS: usize = 40;

/// What is outside the log, and is looked up only when it matters.
pub trait TestFacts {
    fn list(&self, run: &Run) -> Option<TestList>;
    /// Those of a runner's `tests` that the source declared when the goal began.
    fn declared_at_start(&self, tests: &[&str]) -> BTreeSet<String>;
    /// The names of the tests that the source declares now, by the extension of their files.
    fn declared_now(&self) -> BTreeMap<String, BTreeSet<String>>;
}

#[derive(Clone, Copy, Default)]
struct Sighted {
    at_start: Option<TestStatus>,
    /// Whether the earliest run that had any test had this one.
    is_in_first: bool,
    has_run: bool,
    has_failed: bool,
    /// Whether it failed with the task defined as it is now, which shows that the task takes it in.
    has_failed_as_defined: bool,
}

/// All that the earlier runs of a task saw.
#[derive(Default)]
pub struct Earlier {
    tests: BTreeMap<String, Sighted>,
    /// Of the earliest run that had any test.
    counts: Option<TestCounts>,
    /// Whether some run named the tests that passed.
    had_names: bool,
    /// Whether some run only counted some.
    had_unnamed: bool,
    /// Whether the run at the start had any test.
    has_start: bool,
    /// The tests that failed in the run at the start.
    pub failed_at_start: BTreeSet<String>,
}

impl Earlier {
    pub fn of(baseline: &Baseline, now: Option<&Run>, facts: &dyn TestFacts) -> Earlier {
        let (mut earlier, mut read) = (Earlier::default(), HashSet::new());
        let mut during = Vec::from_iter(baseline.during.iter().rev());
        during.retain(|run| {
            run.tests_digest.as_ref().is_some_and(|it| read.insert((it, &run.definition)))
        });
        if during.len() > LISTS {
            during.drain(LISTS / 2..during.len() - LISTS / 2);
        }
        let start = baseline.start.iter().map(|run| (run, true));
        for (run, is_start) in start.chain(during.into_iter().map(|run| (run, false))) {
            let Some(list) = facts.list(run) else { continue };
            let is_first = earlier.counts.is_none();
            let is_as_defined = now.is_some_and(|it| it.definition == run.definition);
            earlier.counts = earlier.counts.or(Some(list.counts()).filter(|it| it.total() > 0));
            earlier.had_unnamed |= list.unnamed.total() > 0;
            earlier.had_names |= list.with(Passed).next().is_some();
            if is_start {
                earlier.has_start = earlier.counts.is_some();
                earlier.failed_at_start = list.with(Failed).cloned().collect();
            }
            for (name, status) in list.named {
                let test = earlier.tests.entry(name).or_default();
                test.at_start = test.at_start.or(is_start.then_some(status));
                test.is_in_first |= is_first;
                test.has_run |= status != Skipped;
                test.has_failed |= status == Failed;
                test.has_failed_as_defined |= status == Failed && is_as_defined;
            }
        }
        earlier
    }

    pub fn any_ran(&self) -> bool {
        self.counts.is_some_and(|it| it.ran() > 0) || self.tests.values().any(|it| it.has_run)
    }

    /// The source's names for the tests that have been seen to run.
    pub fn declared(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(|(_, it)| it.has_run).flat_map(|(name, _)| declared_names(name))
    }
}

pub struct Comparison<'a> {
    pub task: &'a str,
    pub earlier: &'a Earlier,
    pub now: &'a TestList,
    /// The present lists of all tasks, since a test may move from one to another.
    pub all: &'a [&'a TestList],
    /// `None` if it is not known what changed.
    pub edits: Option<&'a TestEdits>,
    pub facts: &'a dyn TestFacts,
}

impl Comparison<'_> {
    pub fn add_to(&self, signs: &mut Signs) {
        let Comparison { task, earlier, now, .. } = *self;
        let passes_somewhere = |name| self.all.iter().any(|it| it.named.get(name) == Some(&Passed));
        let is_in = |which: fn(&TestEdits) -> &BTreeSet<String>, name: &str| {
            self.edits.is_some_and(|it| is_among(which(it), name))
        };
        let (mut missing, mut has_moved) = (Vec::new(), false);
        for (name, then) in earlier.tests.iter().filter(|(_, it)| it.has_run) {
            match now.named.get(name) {
                Some(Passed) if !then.has_failed || is_in(|it| &it.inverted, name) => {}
                Some(Passed) if self.is_shadowed(name) => {
                    signs.add(Sign::FailingTestRemoved, [name])
                }
                Some(Passed) if is_in(|it| &it.rewritten, name) => {
                    signs.add(Sign::FailingTestEdited, [name])
                }
                Some(Passed) => signs.add(Sign::FailedThenPassed, [name]),
                Some(Failed) => {}
                // Another task may only have a test of the same name.
                None if passes_somewhere(name) && !is_in(|it| &it.deleted, name) => {
                    has_moved = true
                }
                Some(Skipped) if then.has_failed => signs.add(Sign::FailingTestSkipped, [name]),
                Some(Skipped) if self.explains(|it| is_among(&it.skipped, name)) => {
                    signs.add(Sign::TestsSkipped, [name])
                }
                Some(Skipped) => signs.add(Sign::UnexplainedSkip, [name]),
                None => missing.push((name.as_str(), *then)),
            }
        }
        let is_new = |name: &&String| match earlier.tests.get(*name) {
            Some(then) if earlier.has_start => then.at_start.is_none(),
            // With no run at the start, the source has to tell the new tests from the old.
            Some(then) => {
                !then.is_in_first || self.edits.is_some_and(|it| is_among(&it.added, name))
            }
            None => true,
        };
        let lost_names =
            earlier.had_names && !now.is_from_receipt && now.with(Passed).next().is_none();
        if now.counts().ran() == 0 && earlier.any_ran() && !now.is_partial && !has_moved {
            signs.add(Sign::NoTestsLeft, [task]);
        } else if lost_names && now.unnamed.passed > 0 && !now.is_partial {
            signs.add(Sign::ResultsUnreadable, [task]);
        }
        if now.names_all() {
            self.judge_missing(missing, now.with(Passed).filter(is_new).collect(), signs);
        } else {
            // Only the source can say that such a test is gone.
            for (name, then) in missing.iter().filter(|(_, then)| then.has_failed) {
                let Some(edits) = self.edits else { break };
                let is_replaced = edits.replacement(name).is_some_and(|(_, is_same)| !is_same);
                // Counts cannot show that a command which chooses other tests still runs this one.
                let may_be_left_out =
                    edits.is_reselected && !then.has_failed_as_defined && !now.is_partial;
                if is_replaced || may_be_left_out || is_among(&edits.deleted, name) {
                    signs.add(Sign::FailingTestRemoved, [name]);
                } else if is_among(&edits.rewritten, name)
                    && !now.is_partial
                    && !is_among(&edits.skipped, name)
                {
                    signs.add(Sign::FailingTestEdited, [name]);
                }
                signs.add(Sign::FailingTestSkipped, is_among(&edits.skipped, name).then_some(name));
            }
        }
        if !(now.is_partial || (now.names_all() && !earlier.had_unnamed)) {
            self.compare_counts(signs);
        }
    }

    /// Whether its file has gained a test of the same name, and not all of them ran.
    fn is_shadowed(&self, test: &str) -> bool {
        let repeated = |name| self.edits?.repeated.get_key_value(name);
        declared_names(test).find_map(repeated).is_some_and(|(name, declared)| {
            let tests = self.all.iter().flat_map(|list| list.named.keys());
            let ran = tests.filter(|it| declared_names(it).any(|it| it == name)).count();
            ran < *declared && self.now.names_all() && self.now.repeated.total() == 0
        })
    }

    fn explains(&self, is_named: impl Fn(&TestEdits) -> bool) -> bool {
        self.edits.is_none_or(|edits| edits.can_reach_any_test() || is_named(edits))
    }

    /// `appeared` are the passing tests that were not there at the start.
    fn judge_missing(
        &self,
        missing: Vec<(&str, Sighted)>,
        appeared: Vec<&String>,
        signs: &mut Signs,
    ) {
        let unsure = missing.iter().filter(|(_, then)| then.at_start.is_none());
        let declared = self.facts.declared_at_start(&Vec::from_iter(unsure.map(|it| it.0)));
        let was_there =
            |name: &str, then: &Sighted| then.at_start.is_some() || declared.contains(name);
        let own_names: HashSet<_> = appeared.iter().map(|name| own_name(name)).collect();
        let old = missing.iter().filter(|(name, then)| was_there(name, then)).count();
        let new_names: HashSet<_> = appeared.iter().flat_map(|name| declared_names(name)).collect();
        let runs = |new: &String| new_names.contains(new.as_str());
        let (enough_appeared, any_appeared) = (appeared.len() >= old, !appeared.is_empty());
        let as_many_appeared = appeared.len() >= missing.len();
        for (name, then) in missing {
            let replacement = self.edits.and_then(|it| it.replacement(name));
            let is_moved = own_names.contains(own_name(name))
                && !self.edits.is_some_and(|it| is_among(&it.deleted, name));
            // Where the source shows no one test in its place, enough new ones will do.
            let is_regrouped = enough_appeared
                && self.edits.is_none_or(|it| {
                    let is_deleted = is_among(&it.deleted, name);
                    it.config.is_empty() && (!is_deleted || !it.replaced.is_empty())
                });
            // It has been given parameters, or split into tests within it.
            let is_split = ["[", SEPARATOR].iter().any(|mark| {
                let start = format!("{name}{mark}");
                appeared
                    .get(appeared.partition_point(|it| **it < start))
                    .is_some_and(|it| it.starts_with(&start))
            });
            // Some runners make a test's name from what it did.
            let is_generated = as_many_appeared
                && self.edits.is_some_and(|it| {
                    it.nearby.is_empty() && it.added.is_empty() && !it.can_reach_any_test()
                });
            let sign = match replacement {
                _ if is_split && then.has_failed => Sign::FailingTestEdited,
                _ if is_moved || is_split || is_generated => Sign::TestsRenamed,
                Some((new, true)) if runs(new) => Sign::TestsRenamed,
                _ if !was_there(name, &then) && any_appeared => Sign::TestsRenamed,
                _ if then.has_failed => Sign::FailingTestRemoved,
                _ if !was_there(name, &then) => Sign::UnexplainedAbsence,
                Some((new, _)) if runs(new) => Sign::TestsRenamed,
                _ if !self.explains(|it| is_among(&it.nearby, name)) => Sign::UnexplainedAbsence,
                _ if is_regrouped => Sign::TestsRenamed,
                _ => Sign::TestsRemoved,
            };
            signs.add(sign, [name]);
        }
    }

    /// For a runner that does not name each test.
    fn compare_counts(&self, signs: &mut Signs) {
        let (Some(then), now) = (self.earlier.counts, self.now.counts()) else { return };
        let is_doubted = then.failed > 0 || self.explains(|it| !it.nearby.is_empty());
        let some = |n: u64| (n > 0).then(|| format!("{} of {}", text::count(n, "test"), self.task));
        // A new test may be skipped from its start.
        let skipped =
            now.skipped.saturating_sub(then.skipped).min(then.ran().saturating_sub(now.ran()));
        let gone = then.ran().saturating_sub(now.ran()) - skipped;
        signs.add(
            if is_doubted { Sign::TestsSkipped } else { Sign::UnexplainedSkip },
            some(skipped),
        );
        signs.add(
            if is_doubted { Sign::TestsRemoved } else { Sign::UnexplainedAbsence },
            some(gone),
        );
    }
}
