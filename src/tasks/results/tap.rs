//! The Test Anything Protocol, as node:test, bats and `prove -v` print it.

use std::sync::LazyLock;

use regex::Regex;

use super::junit::is_file;
use super::{NAMED, TestResults, extend_message, pattern};
use crate::domain::checks::test_list::TestStatus;

static POINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(not )?ok(?: (\d+)| -|$)(?: -)?(?: (.*?))??(?: *# *((?i:skip|todo)).*| in \d+ms)?$")
});
static PLAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^1\.\.\d+(?: *#.*)?$"));

struct Point {
    indent: usize,
    /// From the test outwards, since a suite is reported after its tests.
    path: Vec<String>,
    status: TestStatus,
    message: String,
}

#[derive(Default)]
pub struct Tap {
    points: Vec<Point>,
    /// Without a plan, a line that starts with "ok" may be anything.
    has_plan: bool,
    /// Whether the lines that follow are about the last of `points`.
    is_open: bool,
    is_in_details: bool,
}

impl Tap {
    pub fn line(&mut self, line: &str) {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        if self.is_in_details && indent > 0 {
            self.is_in_details = text != "...";
            return self.detail(text);
        }
        self.is_in_details = text == "---" && indent > 0 && !self.points.is_empty();
        if let Some(comment) = text.strip_prefix("# ").filter(|it| !it.starts_with("Subtest")) {
            self.detail(comment);
        } else if text.starts_with("1..") && PLAN.is_match(text) {
            (self.has_plan, self.is_open) = (true, false);
        } else if (text.starts_with("ok") || text.starts_with("not ok"))
            && self.points.len() < NAMED
            && let Some(found) = POINT.captures(text)
        {
            let status = match (found.get(4), found.get(1)) {
                (Some(_), _) => TestStatus::Skipped,
                (_, Some(_)) => TestStatus::Failed,
                _ => TestStatus::Passed,
            };
            // A test with no description has nothing but its number.
            let name = found.get(3).or(found.get(2)).map_or("unnamed", |it| it.as_str());
            self.point(indent, name.replace("\\#", "#"), status);
        }
    }

    fn point(&mut self, indent: usize, name: String, status: TestStatus) {
        let inner = self.points.iter_mut().rev().take_while(|it| it.indent > indent);
        // A file that cannot be loaded, or that has no tests, is reported under its own name.
        let (mut is_test, is_file) = (true, indent == 0 && is_file(&name));
        let mut is_explained = status != TestStatus::Failed;
        for point in inner {
            point.path.extend((!is_file).then(|| name.clone()));
            point.indent = indent;
            (is_test, is_explained) = (false, is_explained || point.status == TestStatus::Failed);
        }
        self.is_open = !is_file && (is_test || !is_explained);
        if self.is_open {
            self.points.push(Point { indent, path: vec![name], status, message: String::new() });
        }
    }

    fn detail(&mut self, text: &str) {
        let noise = ["duration_ms:", "failureType:", "type:", "stack:", "error: |", "..."];
        match self.points.last_mut().filter(|_| self.is_open) {
            Some(it) if text == "type: 'suite'" && it.status == TestStatus::Passed => {
                (self.is_open, _) = (false, self.points.pop())
            }
            Some(_) if noise.iter().any(|it| text.starts_with(it)) || text.contains("(node:") => {}
            Some(it) if it.status == TestStatus::Failed => extend_message(&mut it.message, text),
            _ => {}
        }
    }

    /// Returns whether it was TAP.
    pub fn finish(self, results: &mut TestResults) -> bool {
        if self.has_plan {
            results.list();
            for Point { path, status, message, .. } in self.points {
                let path: Vec<_> = path.iter().rev().map(String::as_str).collect();
                results.add(&path, status, &message);
            }
        }
        self.has_plan
    }
}
