//! Whether tasks have passed on the present content.

use std::collections::HashSet;

use serde::Serialize;

use super::catalog::{Catalog, Task};
use super::events::{Outcome, TaskFinished, TaskStarted};
use super::rows::{Known, Latest, Receipt, latest_key};
use super::snapshot::Snapshot;
use crate::log::{Actor, Event, Seq, State};

/// The receipts as one checkout sees them, and the facts from outside the log.
pub struct Judge<'a> {
    pub state: &'a State<'a>,
    pub by: &'a Actor,
    pub catalog: &'a Catalog,
    pub snapshot: &'a Snapshot,
    /// Whether the runner of an unfinished job still lives.
    pub is_running: &'a dyn Fn(Seq) -> bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Passed(Seq),
    Failed(Seq, Outcome),
    Running(Seq),
    /// It has run here, but on other content.
    Stale(Seq),
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Pending,
    Stale,
    Failed,
}

pub struct Job {
    pub event: Event,
    pub started: TaskStarted,
    pub finished: Option<TaskFinished>,
}

impl Job {
    pub fn find(state: &State, job: Seq) -> Option<Job> {
        let event = (1..=state.head().seq).contains(&job).then(|| state.event(job))??;
        let started = serde_json::from_value(event.data.clone())
            .ok()
            .filter(|_| event.kind == TaskStarted::KIND.name)?;
        let receipt = state.find::<Receipt>(job).and_then(|receipt| state.event(receipt.0));
        Some(Job {
            event,
            started,
            finished: receipt.and_then(|it| serde_json::from_value(it.data).ok()),
        })
    }

    /// The receipt of a job whose runner died before it could write one.
    pub fn abandoned(&self) -> TaskFinished {
        let TaskStarted { task, content, goal, .. } = self.started.clone();
        let (outcome, reason) = (Outcome::Aborted, Some("its runner died".to_owned()));
        TaskFinished {
            job: self.event.seq,
            task,
            outcome,
            exit_code: None,
            reason,
            duration_ms: 0,
            content,
            content_after: None,
            goal,
        }
    }
}

impl Judge<'_> {
    pub fn standing(&self, task: &Task) -> Standing {
        let content = self.snapshot.bind(self.catalog, task).content;
        let latest = self.state.find::<Latest>(latest_key(self.by, &task.id));
        if let Some(job) =
            latest.as_ref().filter(|latest| !latest.is_finished).map(|latest| latest.job)
        {
            if (self.is_running)(job) {
                return Standing::Running(job);
            } else if Job::find(self.state, job).is_some_and(|job| job.started.content == content) {
                return Standing::Failed(job, Outcome::Aborted);
            }
        }
        match self.state.find::<Known>(content).as_deref() {
            Some(Known { job, outcome: Outcome::Succeeded }) => Standing::Passed(*job),
            Some(Known { job, outcome }) => Standing::Failed(*job, *outcome),
            None => latest.map_or(Standing::Missing, |latest| Standing::Stale(latest.job)),
        }
    }

    /// A task that `task` builds on, however indirectly, and that has failed on this content.
    pub fn failed_prerequisite(&self, task: &Task) -> Option<&Task> {
        let (mut waiting, mut seen) = (task.depends_on.iter().collect::<Vec<_>>(), HashSet::new());
        while let Some(id) = waiting.pop() {
            let Some(earlier) = self.catalog.task(id).filter(|_| seen.insert(id)) else { continue };
            if matches!(
                self.standing(earlier),
                Standing::Failed(_, Outcome::Failed | Outcome::Unavailable)
            ) {
                return Some(earlier);
            }
            waiting.extend(&earlier.depends_on);
        }
        None
    }
}

impl Standing {
    /// What this means for the gate, and the code for it.
    pub fn verdict(&self) -> (Verdict, Option<&'static str>) {
        match self {
            Standing::Passed(_) => (Verdict::Passed, None),
            Standing::Failed(_, Outcome::Aborted) => (Verdict::Failed, Some("task_aborted")),
            Standing::Failed(_, Outcome::Unavailable) => {
                (Verdict::Failed, Some("task_unavailable"))
            }
            Standing::Failed(..) => (Verdict::Failed, Some("task_failed")),
            Standing::Running(_) => (Verdict::Pending, Some("task_running")),
            Standing::Stale(_) => (Verdict::Stale, Some("receipt_stale")),
            Standing::Missing => (Verdict::Pending, Some("receipt_missing")),
        }
    }

    pub fn label(&self) -> &'static str {
        match self {
            Standing::Passed(_) => "passed",
            Standing::Failed(_, outcome) => outcome.label(),
            Standing::Running(_) => "running",
            Standing::Stale(_) => "stale",
            Standing::Missing => "not run",
        }
    }
}
