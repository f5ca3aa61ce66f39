use super::{Console, TestResults, capture};
use crate::domain::checks::test_list::{TestCounts, TestStatus};

/// "+passed -failed ?skipped", and the counts of the unnamed.
fn outline(results: TestResults) -> String {
    let Some(list) = results.list else { return "unread".into() };
    let mark = |status: &TestStatus| ["+", "?", "-"][*status as usize];
    let named = list.named.iter().map(|(name, status)| format!("{}{name}", mark(status)));
    let TestCounts { passed, failed, skipped } = list.unnamed;
    let unnamed = (list.unnamed.total() > 0).then(|| format!("{passed}+ {failed}- {skipped}?"));
    Vec::from_iter(named.chain(unnamed)).join(", ")
}

fn printed(output: &str) -> String {
    let read = |output: &str, size| {
        let mut console = Console::default();
        output.as_bytes().chunks(size).for_each(|piece| console.feed(piece));
        outline(console.finish(|_| false))
    };
    let coloured = format!("\u{feff}{}", output.replace('\n', "\x1b[0m\r\n"));
    assert_eq!(read(&coloured, 3), read(output, 1 << 14));
    read(output, 1 << 14)
}

fn reported(report: &str) -> String {
    let mut results = TestResults::default();
    capture::read_report(report.as_bytes(), "/project".as_ref(), &mut results);
    outline(results)
}

#[test]
fn libtest_names_hold_no_line_and_what_output_hides_is_counted() {
    let output = "     Running unittests src/lib.rs (target/debug/deps/sum-0f3a)
test a::one ... ok
test two - should panic ... ok
test three ... its own output
ok
test result: ok. 3 passed; 0 failed; 0 ignored; 0 measured; 2 filtered out; finished in 0.00s
   Doc-tests sum
test src/lib.rs - add (line 12) ... ignored
test result: ok. 0 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s
";
    let named =
        "?Doc-tests sum > src/lib.rs - add, +sum src/lib.rs > a > one, +sum src/lib.rs > two";
    assert_eq!(printed(output), format!("{named}, 1+ 0- 0?"));
}

#[test]
fn what_cannot_be_loaded_is_no_test() {
    let unittest = "test_a (unittest.loader._FailedTest.test_a) ... ERROR
ERROR: test_a (unittest.loader._FailedTest.test_a)
Ran 1 test in 0.000s
FAILED (errors=1)
";
    assert_eq!(printed(unittest), "");
    assert_eq!(printed("FAIL\tsum [build failed]\n"), "unread");
    assert_eq!(printed("TAP version 13\nnot ok 1 - /my project/a.test.js\n1..1\n"), "");
    assert_eq!(printed("1 error in 0.10s\n"), "");
    let pytest =
        "<testcase classname='' name='test_a'><error message='collection failure'/></testcase>";
    assert_eq!(reported(&format!("<testsuite>{pytest}</testsuite>")), "");
}

#[test]
fn go_subtests_belong_to_their_package() {
    let output = "=== RUN   TestA\n--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\nFAIL\n\
                  FAIL\tm/a\t0.1s\n--- PASS: TestA (0.00s)\nok  \tm/b\t(cached)\n";
    assert_eq!(printed(output), "-m/a > TestA, -m/a > TestA > x, +m/b > TestA");
    assert_eq!(printed("?   \tm\t[no test files]\n"), "");
}

#[test]
fn tap_needs_a_plan_and_counts_no_suite() {
    let points =
        "    ok 1 - in\n    not ok 2 - later # TODO\n    1..2\nok 1 - suite\nnot ok 2 out\n";
    assert_eq!(printed(points), "-out, +suite > in, ?suite > later");
    assert_eq!(printed("ok 1 - connected\nok\n"), "unread");
    assert_eq!(reported("1..1\r\nok 1 # skip\r\n"), "?1");
}

#[test]
fn a_runner_that_names_no_test_is_counted() {
    for summary in [
        "==== 1 failed, 2 passed, 3 skipped, 1 warning in 0.12s ====",
        "Tests:       1 failed, 3 skipped, 2 passed, 6 total",
        "web:test:       Tests  1 failed | 2 passed | 3 skipped (6)",
        "  2 passing (3ms)\n  3 pending\n  1 failing",
        "ℹ tests 6\nℹ pass 2\nℹ fail 1\nℹ skipped 3",
        "6 examples, 1 failure, 3 pending",
        "2 doctests, 4 tests, 1 failure, 3 skipped",
        "6 runs, 9 assertions, 1 failures, 0 errors, 3 skips",
        "Tests: 6, Assertions: 9, Errors: 1, Skipped: 3.",
        "Failed!  - Failed:     1, Passed:     2, Skipped:     3, Total:     6, Duration: 5 ms",
        "[ERROR] Tests run: 6, Failures: 1, Errors: 0, Skipped: 3",
    ] {
        assert_eq!(printed(summary), "2+ 1- 3?", "{summary}");
    }
}

#[test]
fn junit_suites_may_nest_and_a_cut_report_keeps_its_failures() {
    let cases = "<testcase classname='A' name='a &amp; b'/><testsuite>\
                 <testcase classname='B' name='c'><failure>no</failure></testcase>\
                 <testcase name='d'><skipped/></testcase>";
    let whole =
        format!("\u{feff}\n<?xml version='1.0'?><testsuite>{cases}</testsuite></testsuite>");
    assert_eq!(reported(&whole), "+A > a & b, -B > c, ?d");
    assert_eq!(reported(&format!("<testsuite>{cases}<testc")), "+A > a & b, -B > c, ?d");
    assert_eq!(reported("<html></html>"), "unread");
    assert_eq!(reported("{\"other\": 1}"), "unread");
}

#[test]
fn tests_of_one_name_are_all_counted_and_the_worst_stands() {
    let mut console = Console::default();
    console.feed(b"1..3\nok - a\nnot ok - a\nok - a\n");
    let list = console.finish(|_| false).list.unwrap();
    assert_eq!(list.counts(), TestCounts { passed: 2, failed: 1, skipped: 0 });
    assert_eq!(list.summary().failed_names, ["a"]);
}

#[test]
fn a_runner_that_was_ended_early_has_not_run_its_tests() {
    assert_eq!(printed("running 3 tests\ntest a ... ok\n"), "+a, 0+ 0- 2?");
    assert_eq!(printed(".venv/bin/python -m pytest -q\n"), "");
    assert_eq!(printed("pip install pytest\n"), "unread");
}
