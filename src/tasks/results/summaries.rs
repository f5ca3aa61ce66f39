//! The lines with which runners count their tests. They are all that is known of a runner that was
//! neither asked for a report nor names each test.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::pattern;
use crate::domain::checks::test_list::TestCounts;

const SUMMARIES: [&str; 11] = [
    // pytest
    r"^[= ]*(?:\d+ [a-z]+(?:, )?|no tests ran)+ in [\d.]+s(?: \(.*\))?[= ]*$",
    // jest and vitest, also behind an orchestrator's prefix
    r"(?:^|: )Tests: +(?:\d+ [a-z]+, )*\d+ total$",
    r"(?:^|: ) +Tests  \d+ [a-z]+(?: \| \d+ [a-z ]+)* \(\d+\)$",
    // mocha
    r"^  \d+ (?:passing \(\w+\)|failing|pending)$",
    // node:test
    r"^ℹ (?:pass|fail|skipped|todo) \d+$",
    // rspec and ExUnit
    r"^(?:\d+ doctests?, )?\d+ (?:example|test)s?, \d+ failures?",
    // minitest
    r"^\d+ runs, \d+ assertions, ",
    // phpunit
    r"^OK \(\d+ tests?, \d+ assertions?\)$",
    r"^Tests: \d+, Assertions: \d+",
    // dotnet
    r"^(?:Passed|Failed|Skipped)! +- Failed: ",
    // Maven's last line, which has no time
    r"^\[[A-Z]+\] Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+$",
];

pub fn read(line: &str) -> Option<TestCounts> {
    static ANY: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(SUMMARIES).expect("the patterns are valid"));
    ANY.is_match(line).then(|| counts(line))
}

/// From words and numbers in either order: "2 passed", "Failed: 1", "skipped=3".
pub fn counts(line: &str) -> TestCounts {
    static PAIR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(\d+) ([a-z]+)|([A-Za-z]+)(?:: +|=| )(\d+)(?:[,.)]|$)"));
    let (mut counts, mut total) = (TestCounts::default(), 0_u64);
    for pair in PAIR.captures_iter(line) {
        let part = |a, b| pair.get(a).or(pair.get(b)).map_or("", |it| it.as_str());
        let count = match &*part(2, 3).to_lowercase() {
            "passed" | "passing" | "pass" | "xpassed" => &mut counts.passed,
            "failed" | "failing" | "fail" | "failure" | "failures" => &mut counts.failed,
            // Here they are mostly files that could not be loaded.
            "errors" if !line.contains(" in ") && !line.contains(" outside ") => &mut counts.failed,
            "skipped" | "skips" | "pending" | "todo" | "xfailed" | "deselected" | "ignored"
            | "incomplete" | "excluded" | "filtered" => &mut counts.skipped,
            "test" | "tests" | "doctest" | "doctests" | "example" | "examples" | "run" | "runs" => {
                &mut total
            }
            _ => continue,
        };
        *count = count.saturating_add(part(1, 4).parse().unwrap_or(0));
    }
    TestCounts { passed: counts.passed + total.saturating_sub(counts.total()), ..counts }
}
