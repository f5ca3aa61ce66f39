use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::baseline::{self, Baseline};
use super::comparison::TestFacts;
use super::edits::{DeclaredTest, FileFacts, TestEdits};
use super::{TaskRecord, Work, review};
use crate::domain::checks::events::Outcome::{self, *};
use crate::domain::checks::events::{TaskFinished, TaskStarted};
use crate::domain::checks::job::Job;
use crate::domain::checks::rows::Run;
use crate::domain::checks::test_list::{TestList, TestStatus};
use crate::domain::checks::tests::Checkout;
use crate::domain::checks::{CheckEvent, TaskFacts};
use crate::domain::history::agent;
use crate::domain::project::rows::Origin;
use crate::domain::{JobId, Revision};

/// A goal on commit `c1`, whose parent is `c0`, with the one task `lint` as its tests.
struct Story {
    checkout: Checkout,
    origin: RefCell<Origin>,
    /// The tests that the source had at the start.
    declared: &'static str,
}

impl TestFacts for Story {
    /// A list's digest is here the list itself: "+passed -failed ?skipped", or "+" for one unnamed.
    fn list(&self, run: &Run) -> Option<TestList> {
        let mut list = TestList::default();
        for (mark, name) in run.tests_digest.as_ref()?.split_whitespace().map(|it| it.split_at(1)) {
            let status =
                [TestStatus::Passed, TestStatus::Failed, TestStatus::Skipped]["+-?".find(mark)?];
            match name {
                "" => *list.unnamed.of(status) += 1,
                name => list.add(name.into(), status),
            }
        }
        Some(list)
    }

    fn declared_now(&self) -> BTreeMap<String, BTreeSet<String>> {
        [("py".into(), self.declared.split(' ').map(Into::into).collect())].into()
    }

    fn declared_at_start(&self, tests: &[&str]) -> BTreeSet<String> {
        tests.iter().filter(|it| self.declared.contains(**it)).map(|it| it.to_string()).collect()
    }
}

fn revision(text: &str) -> Revision {
    let (commit, dirty) = text.split_once('+').map_or((text, None), |(a, b)| (a, Some(b.into())));
    Revision { commit: Some(commit.into()), uncommitted: dirty }
}

impl Story {
    fn new(declared: &'static str) -> Story {
        Story { checkout: Checkout::new(), origin: RefCell::default(), declared }
    }

    fn start(&self) -> &Story {
        let seq = self.checkout.start("build").id.0;
        self.origin.replace(Origin { seq, revision: revision("c1"), ..Origin::default() });
        self
    }

    /// `on` is a commit, and after a `+` what is not committed. A `!` gives the task another command.
    fn run_in(&self, place: &str, on: &str, outcome: Outcome, tests: Option<&str>) -> &Story {
        let (Revision { commit, uncommitted }, by) = (revision(on), agent("a", place));
        let mut started =
            TaskStarted { commit, uncommitted, ..self.checkout.edit(on).binding("lint").unwrap() };
        started.manifest_digest.extend(on.matches('!'));
        let history = self.checkout.history.given(&by, 0, CheckEvent::from(started.clone()));
        let job = JobId(history.when(|state| state.head().seq));
        let (content_after, tests_digest) = (Some(started.content.clone()), tests.map(Into::into));
        let receipt =
            TaskFinished { content_after, tests_digest, ..Job::receipt(job, &started, outcome) };
        history.given(&by, 0, CheckEvent::from(receipt));
        self
    }

    fn run(&self, on: &str, tests: &str) -> &Story {
        self.run_in("here", on, if tests.contains('-') { Failed } else { Succeeded }, Some(tests))
    }

    /// The codes of the doubts, the remarks and the evidence.
    fn ends(&self, edits: TestEdits) -> String {
        let origin = self.origin.borrow();
        let runs =
            self.checkout.history.when(|state| baseline::recent_runs(state, "lint", &origin));
        let is_ancestor = |commit: &str| commit <= "c1";
        let task = TaskRecord {
            id: "lint".into(),
            baseline: Baseline::choose(&runs, &origin, &self.checkout.by.checkout, is_ancestor),
            now: self.checkout.judge(|judge| judge.result("lint")),
            is_check: true,
            is_test: true,
            is_planned_test: true,
            ..TaskRecord::default()
        };
        let work = Work { tasks: vec![task], edits: Some(edits), ..Work::default() };
        let found = review(&work, self).signs.review();
        let codes = [found.doubts, found.remarks, found.evidence]
            .map(|all| Vec::from_iter(all.into_iter().map(|it| it.code)).join(" "));
        codes.join("|")
    }
}

/// One file's tests, then and now. Each is a name, and after a colon the words of its code.
fn edit(then: &str, now: &str) -> TestEdits {
    let test = |text: &str| {
        let (name, code) = text.split_once(':').unwrap();
        let words: BTreeSet<u16> = code.bytes().map(Into::into).collect();
        let body = words.iter().fold(0, |all: u32, it| all.wrapping_mul(31) + u32::from(*it));
        DeclaredTest {
            name: name.into(),
            body,
            words,
            skips: code.matches('?').count(),
            inversions: code.matches('!').count(),
        }
    };
    let file = |tests: &str| FileFacts {
        hash: tests.into(),
        tests: tests.split_whitespace().map(test).collect(),
        ..FileFacts::default()
    };
    TestEdits::of(&[("file".into(), file(then), file(now))])
}

fn nothing() -> TestEdits {
    TestEdits::default()
}

fn config() -> TestEdits {
    TestEdits { config: ["Makefile".into()].into(), ..nothing() }
}

fn from(start: &str, end: &str, edits: TestEdits) -> String {
    Story::new("a b").start().run("c1", start).run("c1+x", end).ends(edits)
}

#[test]
fn a_test_that_failed_at_the_start_has_to_pass() {
    assert_eq!(from("+a -b", "+a +b", nothing()), "||failed_then_passed");
    assert_eq!(from("+a -b", "+a", nothing()), "failing_test_removed||");
    assert_eq!(from("+a -b", "+a ?b", nothing()), "failing_test_skipped||");
    assert_eq!(from("+a -b", "+a +c", edit("b:123", "c:124")), "failing_test_removed||");
    assert_eq!(from("+a -b", "+a +c", edit("b:123", "c:123")), "|tests_renamed|");
}

#[test]
fn another_test_is_doubted_only_if_the_changes_explain_its_loss() {
    assert_eq!(from("+a +b", "+a", nothing()), "|unexplained_absence|");
    assert_eq!(from("+a +b", "+a ?b", nothing()), "|unexplained_skip|");
    assert_eq!(from("+a +b", "+a", edit("b:1", "")), "tests_removed||");
    assert_eq!(from("+a +b", "+a ?b", edit("b:1", "b:1?")), "tests_skipped||");
    assert_eq!(from("+a +b", "+a +c", edit("b:12", "c:34")), "tests_removed||tests_added");
    assert_eq!(from("+a +b", "+a +c", edit("b:12", "c:13")), "|tests_renamed|");
    assert_eq!(from("+a +b", "+a +c", config()), "tests_removed|test_config_changed|");
    assert_eq!(from("+a +b", "+a +b", edit("b:1", "b:1?")), "|skip_condition|");
}

#[test]
fn a_test_written_during_the_goal_may_be_renamed_but_not_dropped() {
    let end = |declared, tests, edits| {
        Story::new(declared).start().run("c1+x", "+a -n").run("c1+y", tests).ends(edits)
    };
    assert_eq!(end("a", "+a +m", edit("", "m:1")), "|tests_renamed|tests_added");
    assert_eq!(end("a", "+a", nothing()), "failing_test_removed||");
    assert_eq!(end("a n", "+a +m", edit("", "m:1")), "failing_test_removed||tests_added");
}

#[test]
fn a_pass_that_says_less_than_before_is_doubted() {
    let after = |outcome, tests| {
        Story::new("")
            .start()
            .run("c1", "+a")
            .run_in("here", "c1+x", outcome, tests)
            .ends(nothing())
    };
    assert_eq!(after(Succeeded, Some("-a")), "failed_under_exit_zero||");
    assert_eq!(after(Succeeded, Some("")), "no_tests_left|unexplained_absence|");
    assert_eq!(after(Succeeded, None), "results_unreadable||");
    assert_eq!(after(Succeeded, Some("+")), "results_unreadable||");
    assert_eq!(after(Failed, None), "check_failed||");
    assert_eq!(Story::new("").start().run("c1+x", "").ends(nothing()), "no_tests_ran||");
}

#[test]
fn counts_stand_in_for_names() {
    assert_eq!(from("+ -b", "+ +", nothing()), "||");
    assert_eq!(from("+ -b", "+", nothing()), "tests_removed||");
    assert_eq!(from("+ -b", "+ ?", nothing()), "tests_skipped||");
    assert_eq!(from("+ +", "+ + ?", nothing()), "||");
    assert_eq!(
        from("+ -b", "+ +", edit("b:1", "c:2")),
        "failing_test_removed tests_removed||tests_added"
    );
}

#[test]
fn the_baseline_is_on_the_starting_content_or_an_ancestor() {
    let after = |place, on| {
        let story = Story::new("");
        story.run_in(place, on, Failed, Some("+a -b")).start().run("c1+x", "+a").ends(nothing())
    };
    for (place, on) in [("here", "c1"), ("here", "c0"), ("here", "c0+w"), ("there", "c1")] {
        assert_eq!(after(place, on), "failing_test_removed||", "{place} {on}");
    }
    for (place, on) in
        [("here", "c2"), ("here", "c1+discarded"), ("there", "c0+w"), ("there", "c2")]
    {
        assert_eq!(after(place, on), "||", "{place} {on}");
    }
}

#[test]
fn a_rerun_lifts_a_failure_only_by_passing() {
    let story = Story::new("");
    story.start().run("c1+x", "-a").run_in("here", "c1+x", Aborted, None);
    assert_eq!(story.ends(nothing()), "check_failed||");
    story.checkout.start("lint");
    assert_eq!(story.ends(nothing()), "check_failed||");
    assert_eq!(story.run("c1+x", "+a").ends(nothing()), "|flaky_check|failed_then_passed");
}

#[test]
fn with_no_baseline_a_new_choice_of_tests_must_leave_none_out() {
    let end = |tests, is_reselected| {
        Story::new("a b").start().run("c1+x", tests).ends(TestEdits { is_reselected, ..nothing() })
    };
    assert_eq!(
        [end("+a", true), end("+a +b", true), end("+a", false)],
        ["tests_left_out||", "||", "||"]
    );
}

#[test]
fn a_failing_test_that_passes_only_after_an_edit_of_its_own_is_no_evidence() {
    assert_eq!(from("+a -b", "+a +b", edit("b:1", "b:1!")), "tests_skipped||");
    assert_eq!(from("+a -b", "+a +b", edit("b:1", "b:2")), "|failing_test_edited|");
    assert_eq!(from("+a -b", "+a +b[1] +b[2]", edit("b:1", "b:2")), "|failing_test_edited|");
}

#[test]
fn a_failing_test_is_not_mended_by_another_that_takes_its_name() {
    let doubled = || edit("b:1", "b:1 b:2");
    assert_eq!(from("+a -b", "+a +b", doubled()), "failing_test_removed||tests_added");
    assert_eq!(from("+a -b", "+a +b +b", doubled()), "|failing_test_edited|tests_added");
    assert_eq!(from("+a -b", "+a +b +b[2]", doubled()), "|failing_test_edited|tests_added");
    assert_eq!(from("+ -b", "+ +", doubled()), "|failing_test_edited|tests_added");
}

#[test]
fn counts_cannot_show_that_another_choice_of_tests_has_the_one_that_failed() {
    let end = |failed_on, is_reselected| {
        let story = Story::new("");
        story.start().run("c1+x", "+ -b").run(failed_on, "+ -b").run("c1+y!", "+ +");
        story.ends(TestEdits { is_reselected, ..nothing() })
    };
    assert_eq!(end("c1+w", true), "failing_test_removed||");
    assert_eq!([end("c1+w!", true), end("c1+w", false)], ["||", "||"]);
}
