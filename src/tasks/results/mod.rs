//! Learning the result of each test in a run, without changing what the run does.
//!
//! [`Capture`] asks the runners for reports and collects them, and [`Console`] reads what the task
//! prints. Both add to one [`TestResults`].

mod capture;
mod console;
mod json;
mod junit;
mod requests;
mod summaries;
mod tap;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use capture::Capture;
#[cfg(feature = "fuzzing")]
pub use capture::read_report;
pub use console::Console;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::patterns::pattern;
use crate::base::text;
use crate::domain::checks::test_list::{SEPARATOR, TestCounts, TestList, TestStatus};

/// Past this many, tests are only counted.
const NAMED: usize = 500_000;
const NAME: usize = 300;
const FAILURES: usize = 10;
const MESSAGE: usize = 800;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    pub message: String,
}

#[derive(Default)]
pub struct TestResults {
    /// `None` until some runner has been understood.
    pub list: Option<TestList>,
    /// The first few.
    pub failures: Vec<Failure>,
}

impl TestResults {
    fn list(&mut self) -> &mut TestList {
        self.list.get_or_insert_default()
    }

    /// `path` goes from the outermost suite to the test's own name.
    fn add(&mut self, path: &[&str], status: TestStatus, message: &str) {
        let name = name(path);
        if status == TestStatus::Failed && self.failures.len() < FAILURES {
            let message = text::clip(message.trim_matches('\n').trim_end(), MESSAGE).into_owned();
            self.failures.push(Failure { name: name.clone(), message });
        }
        match self.list() {
            full if full.named.len() >= NAMED => *full.unnamed.of(status) += 1,
            list => list.add(name, status),
        }
    }

    fn add_unnamed(&mut self, counts: TestCounts) {
        self.list().unnamed = self.list().unnamed + counts;
    }
}

/// Without what changes when the lines above a test do, or from one run to the next.
fn name(path: &[&str]) -> String {
    static UNSTEADY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r" \(line \d+\)|(\.[a-z]{1,4})(?::\d+)+\b|(0x)[0-9a-f]{8,}"));
    let parts: Vec<_> = path.iter().map(|part| part.trim()).filter(|it| !it.is_empty()).collect();
    let joined = parts.join(SEPARATOR);
    let name = UNSTEADY.replace_all(&joined, "$1$2");
    if name.len() <= NAME {
        return name.into_owned();
    }
    // Two long names may differ only at their ends.
    format!("{} {}", text::clip(&name, NAME - 9), &blake3::hash(name.as_bytes()).to_hex()[..8])
}

/// Adds a line to a failure's message, up to the limit.
fn extend_message(message: &mut String, line: &str) {
    if message.len() <= MESSAGE {
        message.extend([text::head(line, MESSAGE), "\n"]);
    }
}
