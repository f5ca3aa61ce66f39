//! One run of a task, and the receipt that ends it.

use super::events::{Outcome, TaskFinished, TaskStarted};
use super::rows::{KnownResult, LatestJob, ReceiptEvent, latest_key};
use crate::base::text;
use crate::base::time::Time;
use crate::domain::{Actor, JobId, Result, State, refuse};

#[derive(Clone)]
pub struct Job {
    pub id: JobId,
    pub by: Actor,
    pub at: Time,
    pub started: TaskStarted,
    pub finished: Option<TaskFinished>,
}

impl Job {
    pub fn find(state: &State, id: JobId) -> Option<Job> {
        let event = (1..=state.head().seq).contains(&id.0).then(|| state.event(id.0))??;
        let receipt = state.find::<ReceiptEvent>(id).and_then(|receipt| state.event(receipt.0));
        let finished = receipt.and_then(|it| it.parse().ok()?);
        Some(Job { id, at: event.when(), started: event.parse().ok()??, by: event.by, finished })
    }

    /// The task's last job in the actor's checkout.
    pub fn latest(state: &State, by: &Actor, task: &str) -> Option<Job> {
        Job::find(state, state.find::<LatestJob>(latest_key(by, task))?.job)
    }

    /// A receipt that shows nothing yet of the content after the run.
    pub fn receipt(id: JobId, started: &TaskStarted, outcome: Outcome) -> TaskFinished {
        let TaskStarted { task, content, goal, .. } = started.clone();
        let (exit_code, reason, duration_ms, content_after, ran_before) = Default::default();
        TaskFinished {
            job: id,
            task,
            outcome,
            exit_code,
            reason,
            duration_ms,
            content,
            content_after,
            ran_before,
            goal,
            tests: None,
            tests_digest: None,
        }
    }

    /// Whether the receipt is of this job, and not of one with its number in a log since replaced.
    pub fn is_ended_by(&self, receipt: &TaskFinished) -> bool {
        (self.id, &self.started.content, &self.started.goal)
            == (receipt.job, &receipt.content, &receipt.goal)
    }

    /// The receipt for a job whose runner has gone, and has perhaps `kept` one that it could not
    /// record. A success that comes late must not hide a newer failure on the same content.
    pub fn left_over(&self, state: &State, kept: Option<TaskFinished>) -> TaskFinished {
        let newer = state.find::<KnownResult>(&self.started.content).filter(|it| it.job > self.id);
        let has_failed_since = newer.is_some_and(|it| it.outcome == Outcome::Failed);
        let counts = |kept: &TaskFinished| {
            self.is_ended_by(kept) && !(has_failed_since && kept.outcome == Outcome::Succeeded)
        };
        kept.filter(counts).unwrap_or_else(|| TaskFinished {
            reason: Some("its runner died".to_owned()),
            ..Job::receipt(self.id, &self.started, Outcome::Aborted)
        })
    }

    /// Refuses a caller that did not start the job, or that takes it for another.
    pub fn guard(
        &self,
        by: &Actor,
        task: Option<&str>,
        manifest_digest: Option<&str>,
    ) -> Result<()> {
        let differs = |given: Option<&str>, real: &str| given.is_some_and(|given| given != real);
        let Job { id, started, .. } = self;
        if !self.by.works_with(by) || self.by.checkout != by.checkout {
            refuse!(
                HeldByAnother,
                "job {id} was started by {}, or in another checkout",
                self.by.name(),
                hint = "verification_gate shows how it ended"
            );
        } else if differs(task, &started.task) || differs(manifest_digest, &started.manifest_digest)
        {
            refuse!(
                BadArgument,
                "job {id} ran {}, not the task or digest given",
                text::name(&started.task),
                hint = "The job_id alone is enough"
            );
        }
        Ok(())
    }
}
