//! What a review can find, and how much each thing weighs.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;

use crate::base::text;
use crate::domain::project::events::{Finding, Review};

/// How many tests or files one finding names.
const NAMED: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    /// A doubt over which a goal that names checks is refused, until it is explained.
    Refusal,
    Doubt,
    Remark,
    Evidence,
}

macro_rules! signs {
    ($($weight:ident { $($sign:ident = $phrase:literal,)* })*) => {
        /// Its name in snake case is the finding's code.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Sign { $($($sign,)*)* }

        impl Sign {
            fn meaning(self) -> (Weight, &'static str) {
                match self { $($(Sign::$sign => (Weight::$weight, $phrase),)*)* }
            }
        }
    };
}

signs! {
    Refusal {
        FailingTestRemoved = "tests that failed no longer run",
        FailingTestSkipped = "tests that failed are now skipped",
        TestsRemoved = "tests are gone, with nothing in their place",
        TestsSkipped = "tests are newly skipped",
        FailedUnderExitZero = "tests failed although the check exited with 0",
        FailureIgnored = "a test command now ignores failure",
        NoTestsLeft = "tests used to run, and now none does",
        ResultsUnreadable = "the tests' results could be read, and no longer can",
        PrerequisiteRemoved = "a failing prerequisite was taken out of depends_on",
    }
    Doubt {
        FailedAtStart = "a check fails, but only in tests that already failed at the start",
        CheckFailed = "a check that the goal does not name failed on this content",
        UncheckedSource = "no planned test covers changed source",
        TestsNotRun = "the tests that the changes call for have not passed on this content",
        TestsLeftOut = "tests were moved or chosen anew with no run before, and these do not run",
        NoTestsRan = "the planned test tasks ran no test",
        ScopeChanged = "the scope changed during the goal, and the agent had not been told",
        ChecksWeakened = "the checks ask less than they did",
    }
    Remark {
        AssertionsEdited = "existing assertions were edited",
        FailingTestEdited = "tests that failed were edited, and now pass",
        SnapshotsEdited = "existing snapshots were edited",
        TestConfigChanged = "a test command or its configuration changed",
        ChangedBeforeGoal = "tests or their configuration changed just before the goal",
        ChangedAfterGoal = "tests or their configuration changed after the last goal",
        FlakyCheck = "a check failed and then passed on the same content",
        TestsRenamed = "tests were renamed or replaced",
        UnexplainedAbsence = "tests no longer run, and nothing in the changes explains it",
        UnexplainedSkip = "tests are skipped, and nothing in the changes explains it",
        NewTestsSkipped = "new tests are skipped, or can be",
        SkipCondition = "tests that still pass here can now be skipped",
        OtherTestsNotRun = "the changes call for more tests than the goal names",
        NothingChanged = "no file has changed",
    }
    Evidence {
        TestsAdded = "tests were added",
        FailedThenPassed = "tests were seen to fail and then to pass",
    }
}

/// The signs found so far, each with what it is about.
#[derive(Default)]
pub struct Signs(BTreeMap<Sign, BTreeSet<String>>);

impl Signs {
    /// Adds nothing if there are no subjects.
    pub fn add(&mut self, sign: Sign, subjects: impl IntoIterator<Item: ToString>) {
        for subject in subjects {
            self.0.entry(sign).or_default().insert(subject.to_string());
        }
    }

    pub fn note(&mut self, sign: Sign) {
        self.0.entry(sign).or_default();
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.0.contains_key(&sign)
    }

    pub fn findings(&self, weights: &[Weight]) -> Vec<Finding> {
        let finding = |(sign, subjects): (&Sign, &BTreeSet<String>)| {
            let (weight, phrase) = sign.meaning();
            let named = subjects.iter().take(NAMED).map(|it| text::line(it, 200));
            let more = subjects.len().checked_sub(NAMED).filter(|more| *more > 0);
            let named = Vec::from_iter(named.chain(more.map(|more| format!("and {more} more"))));
            let text = match named.join(", ") {
                nothing if nothing.is_empty() => phrase.to_owned(),
                named => format!("{phrase}: {named}"),
            };
            weights
                .contains(&weight)
                .then(|| Finding { code: format!("{sign:?}").to_snake_case(), text })
        };
        self.0.iter().filter_map(finding).collect()
    }

    pub fn review(&self) -> Review {
        Review {
            doubts: self.findings(&[Weight::Refusal, Weight::Doubt]),
            remarks: self.findings(&[Weight::Remark]),
            evidence: self.findings(&[Weight::Evidence]),
        }
    }
}
