//! Reading tests from what a task prints, a line at a time, since only the end of that is kept.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexSet};

use super::tap::Tap;
use super::{FAILURES, NAMED, TestResults, extend_message, pattern, summaries};
use crate::domain::checks::test_list::{TestCounts, TestStatus};

/// What is read of one line.
const LINE: usize = 4_096;
/// How a tool says that it did not run a task again.
const PARTIAL: [&str; 4] =
    [": cache hit, ", "[local cache]", "[remote cache]", "[existing outputs match"];

type Handler = fn(&mut Console, &Captures);

/// The first pattern that matches a line decides what it means.
const LINES: [(&str, Handler); 19] = [
    // libtest
    (r"^ +Running (?:unittests )?(\S+) \(.*[/\\](\w+)-\w+(?:\.exe)?\)$", |it, found| {
        it.abandon_suite();
        it.suite = format!("{} {}", &found[2], found[1].replace('\\', "/"))
    }),
    (r"^running (\d+) tests?$", |it, found| {
        it.abandon_suite();
        it.announced = found[1].parse().ok()
    }),
    (r"^ +(Doc-tests \S+)$", |it, found| {
        it.abandon_suite();
        it.suite = found[1].into()
    }),
    (r"^test result: \w+\. (.*); \d+ measured", |it, found| {
        it.end_suite(Some(summaries::counts(&found[1])))
    }),
    (
        r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)(?:,|$)",
        |it, found| it.case(&found[1], &found[2]),
    ),
    (r"^---- (.+) stdout ----$", |it, found| it.failure(&found[1])),
    // nextest
    (r"^ +(?:TRY \d+ )?(PASS|FAIL|SKIP|LEAK|TIMEOUT|SIG[A-Z]+) \[[ \d.s]+\] (?:\(.*?\) )?(.+)$", {
        |it, found| it.nextest(&found[2], &found[1])
    }),
    // go
    (r"^=== (?:RUN|CONT|NAME) +(\S+)$", |it, found| it.about = Some(found[1].into())),
    (r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", |it, found| it.case(&found[2], &found[1])),
    (r"^(?:ok  |FAIL|\?   )\t(\S+)(.*)$", |it, found| it.end_package(&found[1], &found[2])),
    (r#"^\{"Time":.*"Action":"output".*"Output":(".*")[^"]*(?:"\w+":"\w+")?\}$"#, |it, found| {
        it.line(serde_json::from_str::<String>(&found[1]).unwrap_or_default().trim_end())
    }),
    // unittest, which may put a docstring or the test's own output before the result
    (r"^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)", |it, found| it.failure(&unittest_name(found))),
    (r"^(\w+) \((\w+\.[\w.]+)\)(?:$| \.\.\. ?(.*))", |it, found| {
        it.awaited = Some(unittest_name(found));
        it.unittest_result(found.get(3).map_or("", |it| it.as_str()));
    }),
    (r"^Ran (\d+) tests? in [\d.]+s$", |it, found| it.ran = found[1].parse().ok()),
    (r"^(?:OK|FAILED|NO TESTS RAN)(?: \(\w[a-z ]*=.*\))?$", |it, found| it.end_unittest(&found[0])),
    // pytest, as make echoes it or as it begins
    (r"^(?:\S+ -m |\w+ run )?\S*pytest(?: |$)|^=+ test session starts", |it, _| {
        it.expects_results = true
    }),
    // ctest
    (r"^ *\d+/\d+ Test +#\d+: (.+?) [. *]*(Passed|Failed|Skipped|Not Run|Exce|Timeout)", {
        |it, found| it.results.add(&[&found[1]], status(&found[2]), "")
    }),
    (r"^No tests were found!!!$", |it, _| _ = it.results.list()),
    // Gradle, whose reports then still hold
    (r"^> Task \S*[tT]est UP-TO-DATE$", |it, _| it.reports_still_hold = true),
];

#[derive(Default)]
pub struct Console {
    results: TestResults,
    unfinished_line: Vec<u8>,
    tap: Tap,
    /// The sum of the summaries of runners that name no test.
    counted: Option<TestCounts>,
    is_partial: bool,
    /// Whether a runner has begun that always reports, unless something ends it early.
    expects_results: bool,
    /// How many tests libtest said it would run, until it has said how they went.
    announced: Option<u64>,
    pub reports_still_hold: bool,
    /// How often pytest has summed up. A run that a test starts does so unseen.
    pub pytest_runs: usize,
    /// nextest repeats libtest's lines, and its own failures.
    is_nextest: bool,

    /// The suite that is being reported, and its tests so far.
    suite: String,
    cases: indexmap::IndexMap<String, TestStatus>,
    messages: HashMap<String, String>,
    /// The test that the next lines are about.
    about: Option<String>,
    /// unittest's test whose result is still to come, and its count of tests.
    awaited: Option<String>,
    ran: Option<u64>,
}

fn status(word: &str) -> TestStatus {
    match word {
        "ok" | "PASS" | "LEAK" | "Passed" => TestStatus::Passed,
        "ignored" | "SKIP" | "Skipped" | "Not Run" => TestStatus::Skipped,
        _ => TestStatus::Failed,
    }
}

/// Python 3.11 added the method to the class.
fn unittest_name(found: &Captures) -> String {
    let class = found[2].strip_suffix(&format!(".{}", &found[1])).unwrap_or(&found[2]);
    format!("{class}::{}", &found[1])
}

/// unittest gives an import that failed, or a class's set-up, as if it were a test.
fn is_loading(name: &str) -> bool {
    name.starts_with("unittest.loader.") || name.contains("::setUp") || name.contains("::tearDown")
}

impl Console {
    pub fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = LINE.saturating_sub(self.unfinished_line.len());
            self.unfinished_line.extend(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                let bytes = std::mem::take(&mut self.unfinished_line);
                let line = String::from_utf8_lossy(&bytes);
                let plain = anstream::adapter::strip_str(&line).to_string();
                self.line(crate::base::text::without_bom(&plain).trim_end());
            }
        }
    }

    fn line(&mut self, line: &str) {
        static ANY: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(LINES.map(|it| it.0)).expect("the patterns are valid"));
        static EACH: [std::sync::OnceLock<Regex>; LINES.len()] =
            [const { std::sync::OnceLock::new() }; _];
        if let Some(at) = ANY.is_match(line).then(|| ANY.matches(line).iter().next()).flatten() {
            let (source, handle) = LINES[at];
            let found = EACH[at].get_or_init(|| pattern(source)).captures(line);
            return found.iter().for_each(|found| handle(self, found));
        }
        if let Some(counts) = summaries::read(line) {
            self.pytest_runs += usize::from(line.contains(" in "));
            self.counted = Some(self.counted.unwrap_or_default() + counts);
        }
        self.is_partial |= PARTIAL.iter().any(|sign| line.contains(sign));
        self.unittest_result(line);
        self.tap.line(line);
        if line == "failures:" || line.starts_with("=====") || line.starts_with("stack backtrace") {
            self.about = None;
        } else if let Some(test) = &self.about
            && !(line.trim_matches('-').is_empty() || line == "FAIL" || line.starts_with("note: "))
            && (self.messages.len() < 10 * FAILURES || self.messages.contains_key(test))
        {
            extend_message(self.messages.entry(test.clone()).or_default(), line);
        }
    }

    fn case(&mut self, name: &str, word: &str) {
        let status = status(word);
        if !self.is_nextest && self.cases.len() < NAMED {
            self.cases.insert(name.into(), status);
        }
        if status != TestStatus::Failed {
            self.messages.remove(name);
        }
        self.about = (status == TestStatus::Failed && word == "FAIL").then(|| name.into());
    }

    /// The heading of a failure's details, which even a quiet run prints.
    fn failure(&mut self, name: &str) {
        if !self.is_nextest {
            self.cases.entry(name.into()).or_insert(TestStatus::Failed);
            self.about = Some(name.into());
        }
    }

    fn nextest(&mut self, test: &str, word: &str) {
        self.is_nextest = false;
        self.case(&test.replacen(' ', "::", 1), word);
        self.is_nextest = true;
    }

    fn unittest_result(&mut self, line: &str) {
        let Some(name) = self.awaited.take() else { return };
        match line.rsplit(" ... ").next().unwrap_or(line) {
            "ok" => self.case(&name, "ok"),
            "FAIL" | "ERROR" | "unexpected success" => self.case(&name, "FAILED"),
            "expected failure" => self.case(&name, "SKIP"),
            skipped if skipped.starts_with("skipped ") => self.case(&name, "SKIP"),
            _ => self.awaited = Some(name),
        }
    }

    fn end_unittest(&mut self, verdict: &str) {
        let Some(ran) = self.ran.take() else { return };
        let skipped = summaries::counts(&verdict.replace("expected failures", "skipped")).skipped;
        let all = self.cases.len();
        self.cases.retain(|name, _| !is_loading(name));
        let failed = self.cases.values().filter(|it| **it == TestStatus::Failed).count() as u64;
        let others = skipped.saturating_add(failed + (all - self.cases.len()) as u64);
        self.end_suite(Some(TestCounts { passed: ran.saturating_sub(others), failed, skipped }));
    }

    fn end_package(&mut self, package: &str, rest: &str) {
        // Without -v, a package that passes names none of its tests.
        if !self.cases.is_empty() || rest.contains("[no test") {
            self.suite = package.into();
            self.end_suite(None);
        }
    }

    /// Ends a suite whose process did so before its tests. Those that are left count as skipped.
    fn abandon_suite(&mut self) {
        if let Some(announced) = self.announced.filter(|_| !self.is_nextest) {
            let ran = self.cases.values().filter(|it| **it != TestStatus::Skipped).count() as u64;
            self.end_suite(Some(TestCounts {
                skipped: announced.saturating_sub(ran),
                ..TestCounts::default()
            }));
        }
    }

    /// `counts` is the runner's own sum, which may have tests that were not named.
    fn end_suite(&mut self, counts: Option<TestCounts>) {
        if self.is_nextest {
            return;
        }
        let (suite, mut named) = (std::mem::take(&mut self.suite), TestCounts::default());
        for (name, status) in self.cases.drain(..) {
            let parts = name.split("::").flat_map(|part| match counts {
                None => part.split('/').collect(),
                Some(_) => vec![part],
            });
            let path: Vec<_> = [suite.as_str()].into_iter().chain(parts).collect();
            self.results.add(&path, status, self.messages.get(&name).map_or("", String::as_str));
            *named.of(status) += 1;
        }
        self.results.add_unnamed(counts.unwrap_or_default().without(named));
        (self.about, self.awaited, self.announced) = (None, None, None);
        self.messages.clear();
    }

    /// `read_reports` returns whether there were any. If so, the runners' sums are not needed.
    pub fn finish(mut self, read_reports: impl FnOnce(&mut TestResults) -> bool) -> TestResults {
        self.feed(b"\n");
        self.abandon_suite();
        if std::mem::take(&mut self.is_nextest) || !self.cases.is_empty() {
            self.end_suite(Some(TestCounts::default()));
        }
        let mut results = self.results;
        self.tap.finish(&mut results);
        if let (false, Some(counts)) = (read_reports(&mut results), self.counted) {
            results.add_unnamed(counts);
        }
        if self.expects_results {
            results.list();
        }
        if self.is_partial {
            results.list().is_partial = true;
        }
        results
    }
}
