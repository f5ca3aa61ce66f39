//! Whether tasks have passed on the present content.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::events::{Outcome, TaskFinished, TaskStarted};
use super::rows::{Known, Latest, Receipt, latest_key};
use crate::domain::{Actor, Event, EventData, State};
use crate::log::Seq;
use crate::tasks::catalog::{Catalog, Task};
use crate::tasks::snapshot::Snapshot;

/// The receipts as one checkout sees them, and the facts from outside the log.
pub struct Judge<'a> {
    pub state: &'a State<'a>,
    pub by: &'a Actor,
    pub catalog: &'a Catalog,
    pub snapshot: &'a Snapshot,
    /// Whether the runner of an unfinished job still lives.
    pub is_running: &'a dyn Fn(Seq) -> bool,
    /// The tasks that have been started in any checkout, once that has been asked.
    pub ever_run: OnceCell<HashSet<String>>,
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
            ran_before: None,
            goal,
        }
    }
}

impl Judge<'_> {
    pub fn standing(&self, task: &Task) -> Standing {
        let latest = self.state.find::<Latest>(latest_key(self.by, &task.id));
        if latest.is_none() && !self.has_ever_run(task) {
            return Standing::Missing;
        }
        let content = self.snapshot.content(self.catalog, task);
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

    /// A task that never ran needs no content digest. Each of those reads all that its task depends
    /// on, which for a long chain of members would be quadratic.
    fn has_ever_run(&self, task: &Task) -> bool {
        let tasks = || {
            let keys = self.state.scan::<Latest>("").into_iter().map(|(key, _)| key);
            keys.filter_map(|key| Some(key.split_once('/')?.1.to_owned())).collect()
        };
        self.ever_run.get_or_init(tasks).contains(&task.id)
    }

    /// The receipt of the task's last job in this checkout, if that has ended.
    pub fn last_receipt(&self, task: &str) -> Option<TaskFinished> {
        let latest = self.state.find::<Latest>(latest_key(self.by, task))?;
        Job::find(self.state, latest.job)?.finished
    }

    /// The tasks that `task` builds on, however indirectly.
    fn prerequisites(&self, task: &Task) -> Vec<&Task> {
        let (mut waiting, mut seen) = (task.depends_on.iter().collect::<Vec<_>>(), HashSet::new());
        let mut found = Vec::new();
        while let Some(id) = waiting.pop() {
            let Some(earlier) = self.catalog.task(id).filter(|_| seen.insert(id)) else { continue };
            waiting.extend(&earlier.depends_on);
            found.push(earlier);
        }
        found
    }

    pub fn failed_prerequisite(&self, task: &Task) -> Option<&Task> {
        self.prerequisites(task).into_iter().find(|earlier| {
            matches!(
                self.standing(earlier),
                Standing::Failed(_, Outcome::Failed | Outcome::Unavailable)
            )
        })
    }

    /// Whether what the task leaves behind in this checkout, which no snapshot covers, was made
    /// from the present content. An older receipt for the same content does not show that.
    fn is_in_place(&self, task: &Task) -> bool {
        task.unrunnable.is_some()
            || self.last_receipt(&task.id).is_some_and(|it| {
                it.outcome == Outcome::Succeeded
                    && it.ran_before.is_none()
                    && it.content_after == Some(self.snapshot.content(self.catalog, task))
            })
    }

    /// The prerequisites that have to run here before a success of `task` can count.
    pub fn lacking_prerequisites(&self, task: &Task) -> Vec<String> {
        let lacking = self.prerequisites(task).into_iter().filter(|it| !self.is_in_place(it));
        lacking.map(|it| it.id.clone()).collect()
    }

    /// What to run so that all of a plan passes, in its order. A failed task's prerequisites run
    /// again, since what they made may have been deleted.
    pub fn still_to_run(&self, plan: &[(&Task, &Standing)]) -> Vec<String> {
        // By prerequisite: whether it must run even if it is in place.
        let (mut needed, mut ids) = (HashMap::<&String, bool>::new(), Vec::new());
        for (task, standing) in plan.iter().rev() {
            let (has_passed, need) =
                (matches!(standing, Standing::Passed(_)), needed.get(&task.id).copied());
            if !has_passed || need.is_some_and(|must| must || !self.is_in_place(task)) {
                ids.push(task.id.clone());
            }
            if !has_passed || need.is_some() {
                let must = need == Some(true) || matches!(standing, Standing::Failed(..));
                task.depends_on.iter().for_each(|id| *needed.entry(id).or_default() |= must);
            }
        }
        ids.reverse();
        ids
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
