//! The tests of one run.

use std::collections::BTreeMap;
use std::ops::Add;

use serde::{Deserialize, Serialize};

use super::events::TestSummary;

/// How many failed tests a receipt names.
const FAILED_NAMED: usize = 20;
/// Between the parts of a test's name, such as its file, its class and its own.
pub const SEPARATOR: &str = " > ";

/// From best to worst. Of several tests with one name, the worst stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    Skipped,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestList {
    pub named: BTreeMap<String, TestStatus>,
    /// Those that the runner only counted.
    pub unnamed: TestCounts,
    /// Those that have the name of another.
    pub repeated: TestCounts,
    /// Whether a cache stood in for some of the tests, so that a test's absence means nothing.
    pub is_partial: bool,
    /// Whether this was made from a receipt, in place of a list that is not here.
    #[serde(skip)]
    pub is_from_receipt: bool,
}

impl TestCounts {
    pub fn of(&mut self, status: TestStatus) -> &mut u64 {
        match status {
            TestStatus::Passed => &mut self.passed,
            TestStatus::Skipped => &mut self.skipped,
            TestStatus::Failed => &mut self.failed,
        }
    }

    pub fn ran(self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    pub fn total(self) -> u64 {
        self.ran().saturating_add(self.skipped)
    }

    pub fn without(self, other: TestCounts) -> TestCounts {
        self.combined(other, u64::saturating_sub)
    }

    fn combined(self, other: TestCounts, how: fn(u64, u64) -> u64) -> TestCounts {
        TestCounts {
            passed: how(self.passed, other.passed),
            failed: how(self.failed, other.failed),
            skipped: how(self.skipped, other.skipped),
        }
    }
}

impl Add for TestCounts {
    type Output = TestCounts;

    fn add(self, other: TestCounts) -> TestCounts {
        self.combined(other, u64::saturating_add)
    }
}

impl TestList {
    pub fn add(&mut self, name: String, status: TestStatus) {
        let known = self.named.entry(name).and_modify(|known| {
            *self.repeated.of(status.min(*known)) += 1;
        });
        let known = known.or_insert(status);
        *known = status.max(*known);
    }

    pub fn with(&self, wanted: TestStatus) -> impl Iterator<Item = &String> {
        self.named.iter().filter(move |(_, status)| **status == wanted).map(|(name, _)| name)
    }

    pub fn counts(&self) -> TestCounts {
        let mut named = TestCounts::default();
        self.named.values().for_each(|status| *named.of(*status) += 1);
        named + self.unnamed + self.repeated
    }

    /// Whether a test that is not named here can be taken not to have passed.
    pub fn names_all(&self) -> bool {
        self.unnamed.total() == 0 && !self.is_partial
    }

    pub fn summary(&self) -> TestSummary {
        let TestCounts { passed, failed, skipped } = self.counts();
        let failed_names = self.with(TestStatus::Failed).take(FAILED_NAMED).cloned().collect();
        TestSummary { passed, failed, skipped, failed_names }
    }
}

/// As much as a receipt tells, for when the full list is on another machine or has been evicted.
impl From<&TestSummary> for TestList {
    fn from(&TestSummary { passed, failed, skipped, ref failed_names }: &TestSummary) -> TestList {
        let named = failed_names.iter().map(|name| (name.clone(), TestStatus::Failed)).collect();
        let list = TestList { named, is_from_receipt: true, ..TestList::default() };
        TestList { unnamed: TestCounts { passed, failed, skipped }.without(list.counts()), ..list }
    }
}

/// A test's own name, without its file or class.
pub fn own_name(name: &str) -> &str {
    name.rsplit(SEPARATOR).next().unwrap_or(name)
}

/// The names under which a source file may declare the test: its own and those of the tests
/// around it, each also without its parameters.
pub fn declared_names(name: &str) -> impl Iterator<Item = &str> {
    name.rsplit(SEPARATOR).flat_map(|part| {
        let bare = part.split(['[', '(']).next().unwrap_or(part);
        [part, bare.split(" with data set ").next().unwrap_or(bare).trim_end()]
    })
}
