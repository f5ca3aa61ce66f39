//! Comparing the end of a piece of work with its start, to see whether its passing checks mean what
//! they seem to.
//!
//! There are two sources. [`baseline`] picks earlier runs, whose tests [`comparison`] looks for
//! among the present ones, and [`edits`] reads the changed files. Each thing found is one of the
//! [`signs`], which says whether it is a doubt, a remark or evidence.

pub mod baseline;
pub mod comparison;
pub mod edits;
pub mod signs;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use self::baseline::Baseline;
use self::comparison::{Comparison, Earlier, TestFacts};
use self::edits::TestEdits;
use self::signs::{Sign, Signs};
use super::events::Outcome;
use super::rows::Run;
use super::test_list::{TestList, TestStatus, declared_names};
use crate::domain::TaskId;

/// A task, with its runs.
#[derive(Default)]
pub struct TaskRecord {
    pub id: TaskId,
    pub baseline: Baseline,
    /// The run that counts for the present content.
    pub now: Option<Run>,
    /// Whether a plan may choose it.
    pub is_check: bool,
    /// Whether it is no longer declared, or no longer runs anything.
    pub is_gone: bool,
    /// Whether it is a test that the changes call for.
    pub is_planned_test: bool,
    pub is_test: bool,
    /// Whether the goal names it.
    pub is_named: bool,
    /// Whether the work itself may have declared it.
    pub is_new: bool,
    /// Whether it was taken out of a `depends_on`.
    pub is_cut: bool,
}

#[derive(Default)]
pub struct Work {
    pub tasks: Vec<TaskRecord>,
    /// `None` if it is not known what changed.
    pub edits: Option<TestEdits>,
    /// What changed between the goal before and this one's start.
    pub edits_before: TestEdits,
    pub is_unchanged: bool,
    /// The changed source files that no planned test covers.
    pub unchecked: Vec<String>,
    /// Whether the planned tests cover some source that the goal's own checks do not.
    pub named_cover_less: bool,
    /// How `scope.toml` asks less than it did, where that does not count as an override.
    pub weakenings: Vec<String>,
}

#[derive(Default)]
pub struct Reviewed {
    pub signs: Signs,
    /// The checks that fail only in tests which failed at the start, each with those tests.
    pub failed_at_start: BTreeMap<TaskId, Vec<String>>,
}

impl TaskRecord {
    fn ended(&self, outcome: Outcome) -> bool {
        self.now.as_ref().is_some_and(|run| run.outcome == outcome)
    }
}

pub fn review(work: &Work, facts: &dyn TestFacts) -> Reviewed {
    let Reviewed { mut signs, mut failed_at_start } = Reviewed::default();
    let present = |task: &TaskRecord| {
        let list = facts.list(task.now.as_ref()?)?;
        // A runner may stop at its first failure.
        Some(TestList { is_partial: list.is_partial || task.ended(Outcome::Failed), ..list })
    };
    let lists: Vec<_> = work.tasks.iter().map(present).collect();
    let (all, nothing) = (Vec::from_iter(lists.iter().flatten()), TestList::default());
    let planned = || work.tasks.iter().zip(&lists).filter(|(task, _)| task.is_planned_test);
    let is_all_known = planned().all(|(_, list)| list.is_some());

    // The tests, by the source's names, about which the runs know better than the changes do.
    let mut judged = HashSet::new();
    for (task, list) in work.tasks.iter().zip(&lists) {
        check_runs(task, list.as_ref(), &mut signs);
        let was_in_use = task.baseline.is_exact || !task.baseline.during.is_empty();
        let has_vanished = task.is_gone && was_in_use && is_all_known;
        if task.now.is_none() && !has_vanished {
            continue;
        }
        let earlier = Earlier::of(&task.baseline, task.now.as_ref(), facts);
        let Some(now) = list.as_ref().or(has_vanished.then_some(&nothing)) else {
            let is_lost = earlier.any_ran() && task.ended(Outcome::Succeeded);
            signs.add(Sign::ResultsUnreadable, is_lost.then_some(&task.id));
            continue;
        };
        let edits = work.edits.as_ref();
        Comparison { task: &task.id, earlier: &earlier, now, all: &all, edits, facts }
            .add_to(&mut signs);
        judged.extend(earlier.declared().filter(|_| now.names_all()).map(str::to_owned));

        let failed = Vec::from_iter(now.with(TestStatus::Failed).cloned());
        let is_all_old = failed.iter().all(|name| earlier.failed_at_start.contains(name));
        if task.ended(Outcome::Failed)
            && !failed.is_empty()
            && is_all_old
            && now.unnamed.failed == 0
        {
            failed_at_start.insert(task.id.clone(), failed);
        }
    }
    for task in
        work.tasks.iter().filter(|it| it.ended(Outcome::Failed) && (it.is_check || it.is_named))
    {
        match failed_at_start.get(&task.id) {
            Some(tests) => signs.add(Sign::FailedAtStart, tests),
            None => signs.add(Sign::CheckFailed, (!task.is_named).then_some(&task.id)),
        }
    }

    if let Some(edits) = &work.edits {
        let is_read = is_all_known && planned().next().is_some();
        signs.add(Sign::FailureIgnored, edits.ignoring_failure.iter().filter(|_| !is_read));
        check_edits(edits, &judged, &all, &mut signs);
        let has_baseline = planned().any(|(task, _)| task.baseline.start.is_some());
        let is_rearranged = edits.is_reselected || !edits.moved.is_empty();
        if is_rearranged && !has_baseline && all.iter().all(|it| it.names_all()) {
            let left_out = left_out(&all, facts).into_iter();
            signs.add(
                Sign::TestsLeftOut,
                left_out.filter(|it| edits.is_reselected || edits.moved.contains(it)),
            );
        }
    }
    let ran_none = |(task, list): (&TaskRecord, &Option<TestList>)| {
        let is_empty = |it: &TestList| it.counts().ran() == 0 && !it.is_partial;
        task.ended(Outcome::Succeeded) && list.as_ref().is_some_and(is_empty)
    };
    if planned().all(ran_none) && !signs.has(Sign::NoTestsLeft) {
        signs.add(Sign::NoTestsRan, planned().map(|(task, _)| &task.id));
    }
    check_reach(work, &mut signs);
    signs.add(Sign::ChecksWeakened, &work.weakenings);
    signs.add(Sign::ChangedBeforeGoal, work.edits_before.notable());
    if work.is_unchanged {
        signs.note(Sign::NothingChanged);
    }
    Reviewed { signs, failed_at_start }
}

/// What a task's runs show, whatever its tests were before.
fn check_runs(task: &TaskRecord, list: Option<&TestList>, signs: &mut Signs) {
    let earlier = || task.baseline.during.iter().chain(&task.baseline.start);
    let last = task.now.as_ref().or(earlier().next());
    if task.is_cut && last.is_some_and(|run| run.outcome == Outcome::Failed) {
        signs.add(Sign::PrerequisiteRemoved, [&task.id]);
    }
    let Some(now) = task.now.as_ref().filter(|_| task.ended(Outcome::Succeeded)) else { return };
    if let Some(list) = list {
        signs.add(Sign::FailedUnderExitZero, list.with(TestStatus::Failed));
        signs.add(Sign::FailedUnderExitZero, (list.unnamed.failed > 0).then_some(&task.id));
    }
    let has_failed = |run: &Run| run.outcome == Outcome::Failed && run.content == now.content;
    signs.add(Sign::FlakyCheck, earlier().any(has_failed).then_some(&task.id));
    let is_redefined = task.is_test && earlier().any(|run| run.definition != now.definition);
    if is_redefined && task.id.starts_with("scope:") {
        signs.add(Sign::TestConfigChanged, [&task.id]);
    }
}

/// What the changed files show. `judged` tests are left to their runs.
fn check_edits(edits: &TestEdits, judged: &HashSet<String>, now: &[&TestList], signs: &mut Signs) {
    let having = |status| -> HashSet<_> {
        now.iter().flat_map(|it| it.with(status)).flat_map(|it| declared_names(it)).collect()
    };
    let (passed, skipped) = (having(TestStatus::Passed), having(TestStatus::Skipped));
    let unjudged = |names: &'_ BTreeSet<String>| {
        Vec::from_iter(names.iter().filter(|it| !judged.contains(*it)).cloned())
    };
    signs.add(Sign::TestsRemoved, unjudged(&edits.deleted));
    for name in &edits.skipped {
        if passed.contains(name.as_str()) && !skipped.contains(name.as_str()) {
            signs.add(Sign::SkipCondition, [name]);
        } else if !(judged.contains(name)
            && (signs.has(Sign::TestsSkipped) || signs.has(Sign::FailingTestSkipped)))
        {
            signs.add(Sign::TestsSkipped, [name]);
        }
    }
    let all_pass =
        !edits.nearby.is_empty() && edits.nearby.iter().all(|it| passed.contains(it.as_str()));
    let sign = if all_pass { Sign::SkipCondition } else { Sign::TestsSkipped };
    signs.add(sign, edits.skipping_files.iter().map(|file| format!("some in {file}")));
    let renamed = edits.replaced.iter().filter(|(old, _)| !judged.contains(*old));
    signs.add(Sign::TestsRenamed, renamed.map(|(old, (new, _))| format!("{old} to {new}")));
    signs.add(Sign::TestsSkipped, &edits.inverted);
    signs.add(Sign::NewTestsSkipped, &edits.added_skipped);
    signs.add(Sign::AssertionsEdited, &edits.edited_assertions);
    signs.add(Sign::SnapshotsEdited, &edits.edited_snapshots);
    signs.add(Sign::TestConfigChanged, &edits.config);
    signs.add(Sign::TestsAdded, &edits.added);
}

/// The declared tests that no run has, in the languages of which some test did run.
fn left_out(now: &[&TestList], facts: &dyn TestFacts) -> Vec<String> {
    let seen = HashSet::<&str>::from_iter(
        now.iter().flat_map(|it| it.named.keys()).flat_map(|it| declared_names(it)),
    );
    let has_run = |name: &String| seen.contains(name.as_str());
    let languages = facts.declared_now().into_values().filter(|names| names.iter().any(has_run));
    // A name that is filled in when the test runs cannot be recognised.
    languages.flatten().filter(|name| !has_run(name) && !name.contains(['$', '%', '{'])).collect()
}

/// Whether the tests that ran are the ones that the changes call for.
fn check_reach(work: &Work, signs: &mut Signs) {
    // A project that never had a test is not doubted for that.
    let has_tests = work.tasks.iter().any(|it| it.is_test && !it.is_gone);
    if has_tests || work.edits.as_ref().is_some_and(|it| it.had_config) {
        signs.add(Sign::UncheckedSource, &work.unchecked);
    }
    let named = || work.tasks.iter().filter(|task| task.is_named);
    if named().next().is_some() {
        let names_a_test = named().any(|task| task.is_test && !task.is_new);
        let is_enough = names_a_test && !work.named_cover_less;
        let left =
            work.tasks.iter().filter(|it| it.is_planned_test && !it.is_named && it.now.is_none());
        let sign = if is_enough { Sign::OtherTestsNotRun } else { Sign::TestsNotRun };
        signs.add(sign, left.map(|task| &task.id));
    }
}
