//! The stored events of checks. They hold no output, command, environment or absolute path.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{text, time};
use crate::domain::{GoalId, JobId, TaskId, events};

events!(CheckEvent {
    TaskStarted = "task_started", version 1, required false;
    TaskFinished = "task_finished", version 1, required false;
});

/// A job begins. It is known by this event's number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskStarted {
    pub task: TaskId,
    pub manifest_digest: String,
    pub platform: String,
    /// The digest of each part of the project that the task can depend on.
    pub parts: BTreeMap<String, String>,
    /// The digest of all of the above.
    pub content: String,
    /// The goal that the actor held.
    pub goal: Option<GoalId>,
    /// The checkout's HEAD.
    pub commit: Option<String>,
    /// The digest of the list of files that differed from it, if any did.
    pub uncommitted: Option<String>,
}

/// A job's receipt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskFinished {
    pub job: JobId,
    pub task: TaskId,
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
    /// Why there is no exit code.
    pub reason: Option<String>,
    pub duration_ms: i64,
    pub content: String,
    /// The same digest after the run. A success counts only if the two are equal.
    pub content_after: Option<String>,
    /// Its prerequisites that had not last run in this checkout, with success, on this content. A
    /// success counts only if there are none.
    pub ran_before: Option<Vec<TaskId>>,
    pub goal: Option<GoalId>,
    /// Absent if the tests' results could not be read.
    pub tests: Option<TestSummary>,
    /// Of the list of every test and its result, which is kept outside the chain.
    pub tests_digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestSummary {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
    /// At most 20.
    pub failed_names: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    Failed,
    /// Cancelled, or its runner died.
    #[default]
    Aborted,
    /// Its program could not be started, or make had nothing to do.
    Unavailable,
}

impl Outcome {
    pub fn label(self) -> &'static str {
        match self {
            Outcome::Succeeded => "succeeded",
            Outcome::Failed => "failed",
            Outcome::Aborted => "aborted",
            Outcome::Unavailable => "unavailable",
        }
    }
}

impl TaskFinished {
    /// Whether the content stood still while the task ran.
    pub fn is_steady(&self) -> bool {
        self.content_after.as_ref() == Some(&self.content)
    }

    /// Whether it shows that the task passes on its content.
    pub fn is_proof(&self) -> bool {
        self.outcome == Outcome::Succeeded && self.is_steady() && self.ran_before.is_none()
    }

    /// "it ran before scope:build", if it did.
    pub fn early_start(&self) -> Option<String> {
        Some(format!("it ran before {}", text::names(self.ran_before.as_ref()?, 5)))
    }

    /// "failed (exit 1) in 3 s".
    pub fn summary(&self) -> String {
        let exit = self.exit_code.filter(|code| *code != 0).map(|code| format!("exit {code}"));
        let unsteady = (self.outcome == Outcome::Succeeded && !self.is_steady())
            .then(|| "but its inputs changed meanwhile".into());
        let why = exit
            .or(self.reason.clone())
            .or(unsteady)
            .or(self
                .early_start()
                .map(|early_start| format!("but {early_start}, so it does not count")))
            .map(|why| format!(" ({})", text::line(&why, 200)));
        let took = match self.duration_ms {
            short @ ..10_000 => format!("{:.1} s", short as f32 / 1e3),
            long => time::span(long),
        };
        let tests = self.tests.as_ref().map(|it| format!(": {}", it.phrase())).unwrap_or_default();
        format!("{}{} in {took}{tests}", self.outcome.label(), why.unwrap_or_default())
    }
}

impl CheckEvent {
    /// The event in words, for a person who reads the history.
    pub fn describe(&self) -> Vec<String> {
        vec![match self {
            CheckEvent::TaskStarted(it) => format!("ran {}", text::name(&it.task)),
            CheckEvent::TaskFinished(it) => format!("{} {}", text::name(&it.task), it.summary()),
        }]
    }
}

impl TestSummary {
    /// "3 tests passed, 1 failed".
    fn phrase(&self) -> String {
        let others = [(self.failed, "failed"), (self.skipped, "skipped")];
        let others = others.iter().filter(|(n, _)| *n > 0).map(|(n, how)| format!(", {n} {how}"));
        format!("{} passed{}", text::count(self.passed, "test"), String::from_iter(others))
    }
}
