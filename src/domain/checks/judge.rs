//! How each task stands on the present content.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::events::{Outcome, TaskFinished, TaskStarted};
use super::job::Job;
use super::rows::{KnownResult, LastRun, LatestJob, Run, latest_key, pulled_key};
use crate::base::{graph, text};
use crate::domain::{Actor, CloneId, JobId, Result, State, TaskId, refuse};

/// What a checkout declares and holds. It is gathered before the log is opened.
pub trait TaskFacts {
    fn task(&self, id: &str) -> Option<TaskInfo<'_>>;
    /// The digest that a receipt of the task needs in order to count.
    fn content(&self, id: &str) -> Option<String>;
    /// What a run of the task would be bound to.
    fn binding(&self, id: &str) -> Option<TaskStarted>;
    /// The files of a part that differ from when it had this digest, if that is still known.
    fn changed_since(&self, part: &str, digest: Option<&str>) -> Option<Vec<String>>;
    /// Whether the runner of an unfinished job still lives.
    fn is_running(&self, job: JobId) -> bool;
    /// Whether the user lets another clone's receipt count, where there is none from this one.
    fn trusts_pulled_receipts(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub struct TaskInfo<'a> {
    pub depends_on: &'a [TaskId],
    pub is_runnable: bool,
    /// Whether a plan may choose it.
    pub is_automatic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskStanding {
    Passed(JobId),
    Failed(JobId, Outcome),
    Running(JobId),
    /// It has run here, but on other content.
    Stale(JobId),
    Missing,
}

/// The receipts as one checkout sees them.
pub struct Judge<'a> {
    pub state: &'a State<'a>,
    pub by: &'a Actor,
    pub facts: &'a dyn TaskFacts,
}

impl<'a> Judge<'a> {
    pub fn new(state: &'a State<'a>, by: &'a Actor, facts: &'a dyn TaskFacts) -> Judge<'a> {
        Judge { state, by, facts }
    }

    pub fn standing(&self, task: &str) -> TaskStanding {
        let latest = self.state.find::<LatestJob>(latest_key(self.by, task));
        // A task that never ran needs no content digest. Each of those reads all that its task depends
        // on, which for a long chain of members would be quadratic.
        let has_run = latest.is_some() || self.state.find::<LastRun>(task).is_some();
        let Some(content) = has_run.then(|| self.facts.content(task)).flatten() else {
            return TaskStanding::Missing;
        };
        if let Some(job) = latest.as_ref().filter(|it| !it.is_finished).map(|it| it.job) {
            if self.facts.is_running(job) {
                return TaskStanding::Running(job);
            } else if Job::find(self.state, job).is_some_and(|job| job.started.content == content) {
                return TaskStanding::Failed(job, Outcome::Aborted);
            }
        }
        match self.known(&content).as_deref() {
            Some(KnownResult { job, outcome: Outcome::Succeeded, .. }) => {
                TaskStanding::Passed(*job)
            }
            Some(KnownResult { job, outcome, .. }) => TaskStanding::Failed(*job, *outcome),
            None => latest.map_or(TaskStanding::Missing, |it| TaskStanding::Stale(it.job)),
        }
    }

    /// The newest run on the present content that passed or failed, whatever has been started
    /// since.
    pub fn result(&self, task: &str) -> Option<Run> {
        let job = self.known(&self.facts.content(task)?)?.decided_by?;
        Some(Run::clone(&*self.state.find(job)?))
    }

    fn known(&self, content: &str) -> Option<Rc<KnownResult>> {
        let pulled = || self.state.find(pulled_key(content));
        self.state
            .find(content)
            .or_else(|| pulled().filter(|_| self.facts.trusts_pulled_receipts()))
    }

    /// The other clone in which the job behind a standing ran.
    pub fn pulled_from(&self, standing: &TaskStanding) -> Option<CloneId> {
        let (TaskStanding::Passed(job) | TaskStanding::Failed(job, _)) = standing else {
            return None;
        };
        self.state.get::<Run>(job).pulled_from.clone()
    }

    /// The receipt of the task's last job in this checkout, if that has ended.
    pub fn last_receipt(&self, task: &str) -> Option<TaskFinished> {
        Job::latest(self.state, self.by, task)?.finished
    }

    fn depends_on(&self, task: &str) -> &'a [TaskId] {
        self.facts.task(task).map_or(&[], |task| task.depends_on)
    }

    /// The tasks that `task` builds on, however indirectly.
    fn prerequisites(&self, task: &str) -> Vec<&'a TaskId> {
        graph::reach(self.depends_on(task), |id| self.depends_on(id)).map(|(id, _)| id).collect()
    }

    /// Whether what the task leaves behind in this checkout, which no snapshot covers, was made
    /// from the present content. An older receipt for the same content does not show that.
    fn is_in_place(&self, task: &str) -> bool {
        self.facts.task(task).is_none_or(|task| !task.is_runnable)
            || self.last_receipt(task).is_some_and(|it| {
                it.outcome == Outcome::Succeeded
                    && it.ran_before.is_none()
                    && it.content_after == self.facts.content(task)
            })
    }

    /// Refuses a task whose prerequisite has failed. Otherwise gives those that should run here
    /// first, without which a success does not count.
    pub fn admit(&self, task: &str) -> Result<Vec<TaskId>> {
        let prerequisites = self.prerequisites(task);
        let has_failed = |id: &&&TaskId| {
            let standing = self.standing(id);
            matches!(standing, TaskStanding::Failed(_, Outcome::Failed | Outcome::Unavailable))
        };
        if let Some(earlier) = prerequisites.iter().find(has_failed) {
            refuse!(
                PrerequisiteFailed,
                "task {} is blocked: its prerequisite {} has failed on this content",
                text::name(task),
                text::name(earlier),
                hint = "Fix that and run it first"
            );
        }
        Ok(prerequisites.into_iter().filter(|id| !self.is_in_place(id)).cloned().collect())
    }

    /// What to run so that all of a plan passes, in its order. A failed task's prerequisites run
    /// again, since what they made may have been deleted.
    pub fn still_to_run(&self, plan: &[(TaskId, TaskStanding)]) -> Vec<TaskId> {
        // By prerequisite: whether it must run even if it is in place.
        let (mut needed, mut ids) = (HashMap::<&TaskId, bool>::new(), Vec::new());
        for (task, standing) in plan.iter().rev() {
            let has_passed = matches!(standing, TaskStanding::Passed(_));
            let need = needed.get(task).copied();
            if !has_passed || need.is_some_and(|must| must || !self.is_in_place(task)) {
                ids.push(task.clone());
            }
            if !has_passed || need.is_some() {
                let must = need == Some(true) || matches!(standing, TaskStanding::Failed(..));
                self.depends_on(task).iter().for_each(|id| *needed.entry(id).or_default() |= must);
            }
        }
        ids.reverse();
        ids
    }

    /// What has changed since `job`.
    pub fn why_stale(&self, job: JobId) -> Option<String> {
        let Job { started: then, finished, .. } = Job::find(self.state, job)?;
        let now = self.facts.binding(&then.task)?;
        let parts = then.parts.keys().chain(now.parts.keys());
        let parts = parts.filter(|part| then.parts.get(*part) != now.parts.get(*part));
        let files = |part: &String| {
            let files = self.facts.changed_since(part, then.parts.get(part).map(String::as_str));
            files.unwrap_or_else(|| vec![format!("{part}/*")])
        };
        let changed = text::names(parts.flat_map(files).collect::<BTreeSet<_>>(), 5);
        let early_start = finished.as_ref().and_then(TaskFinished::early_start);
        let during = finished.is_some_and(|it| it.content_after.is_some() && !it.is_steady());
        Some(match changed {
            files if !files.is_empty() && during => format!(
                "{files} changed during or after the run; if the task writes it, ignore it or \
                 list it under outputs in scope.toml"
            ),
            files if !files.is_empty() => format!("{files} changed"),
            _ if then.manifest_digest != now.manifest_digest => {
                "the task's definition changed".to_owned()
            }
            _ if then.platform != now.platform => {
                format!("it ran on {}", text::name(&then.platform))
            }
            _ => early_start.unwrap_or_else(|| "its inputs changed during the run".to_owned()),
        })
    }
}

impl TaskStanding {
    pub fn label(&self) -> &'static str {
        match self {
            TaskStanding::Passed(_) => "passed",
            TaskStanding::Failed(_, outcome) => outcome.label(),
            TaskStanding::Running(_) => "running",
            TaskStanding::Stale(_) => "stale",
            TaskStanding::Missing => "not run",
        }
    }
}
