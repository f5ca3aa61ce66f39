//! The folded state of checks.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::events::{CheckEvent, Outcome};
use crate::domain::{Actor, CheckoutId, CloneId, Event, JobId, Revision, State, TaskId};
use crate::log::{Result, Seq};

/// By content digest, which covers the task too: the newest result for it. Those of other clones
/// are kept apart, by [`pulled_key`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KnownResult {
    pub job: JobId,
    pub outcome: Outcome,
    /// The newest job that passed or failed. One that was cut short says nothing of the content.
    pub decided_by: Option<JobId>,
}

/// By job: what a review needs of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub job: JobId,
    /// The task's job before this one, in any checkout.
    pub previous: Option<JobId>,
    pub checkout: Option<CheckoutId>,
    pub pulled_from: Option<CloneId>,
    pub revision: Revision,
    pub content: String,
    /// The task's `manifest_digest`.
    pub definition: String,
    /// `Aborted` until it has ended.
    pub outcome: Outcome,
    pub tests_digest: Option<String>,
}

/// By task: its last job in any checkout.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LastRun(pub JobId);

/// By [`latest_key`]: the task's last job in that checkout.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LatestJob {
    pub job: JobId,
    pub is_finished: bool,
    /// How many have failed since the last that passed.
    pub failures: u32,
}

/// By job: the event that is its receipt.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReceiptEvent(pub Seq);

/// One row for the project: the tasks that have ever failed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EverFailed(pub BTreeSet<TaskId>);

crate::log::tables! {
    KnownResult = "known",
    LatestJob = "latest",
    ReceiptEvent = "receipt",
    EverFailed = "failed",
    Run = "run",
    LastRun = "last_run",
}

pub fn latest_key(by: &Actor, task: &str) -> String {
    format!("{}/{task}", by.checkout.as_deref().unwrap_or_default())
}

pub fn pulled_key(content: &str) -> String {
    format!("pulled/{content}")
}

/// Another clone's jobs count in a review, but say nothing of how a task stands here.
pub fn apply(state: &mut State, event: &Event) -> Result<()> {
    let is_pulled = event.by.pulled_from.is_some();
    match CheckEvent::parse(event)? {
        Some(CheckEvent::TaskStarted(it)) => {
            let (job, previous) =
                (JobId(event.seq), state.find::<LastRun>(&it.task).map(|it| it.0));
            *state.edit(&it.task) = LastRun(job);
            if !is_pulled {
                let latest = state.edit::<LatestJob>(latest_key(&event.by, &it.task));
                (latest.job, latest.is_finished) = (job, false);
            }
            *state.edit(job) = Run {
                job,
                previous,
                checkout: event.by.checkout.clone(),
                pulled_from: event.by.pulled_from.clone(),
                revision: Revision { commit: it.commit, uncommitted: it.uncommitted },
                content: it.content,
                definition: it.manifest_digest,
                ..Run::default()
            };
        }
        // No clone can end another's job.
        Some(CheckEvent::TaskFinished(it))
            if is_pulled && state.get::<Run>(it.job).pulled_from != event.by.pulled_from => {}
        Some(CheckEvent::TaskFinished(it)) => {
            *state.edit(it.job) = ReceiptEvent(event.seq);
            let run = state.edit::<Run>(it.job);
            (run.outcome, run.tests_digest) = (it.outcome, it.tests_digest.clone());
            let key = latest_key(&event.by, &it.task);
            if !is_pulled && state.get::<LatestJob>(&key).job == it.job {
                let latest = state.edit::<LatestJob>(key);
                latest.is_finished = true;
                latest.failures = match it.outcome {
                    Outcome::Succeeded => 0,
                    Outcome::Aborted => latest.failures,
                    Outcome::Failed | Outcome::Unavailable => latest.failures.saturating_add(1),
                };
            }
            // A success must hold for one content. A failure counts against both, so that a test
            // cannot hide its failure by leaving a file behind.
            let counts = it.outcome != Outcome::Succeeded || it.is_proof();
            let after = it.content_after.iter().filter(|_| it.outcome == Outcome::Failed);
            for content in [&it.content].into_iter().chain(after).filter(|_| counts) {
                let key = if is_pulled { &pulled_key(content) } else { content };
                let known = state.edit::<KnownResult>(key);
                let decides = matches!(it.outcome, Outcome::Succeeded | Outcome::Failed);
                *known = KnownResult {
                    job: it.job,
                    outcome: it.outcome,
                    decided_by: decides.then_some(it.job).or(known.decided_by),
                };
            }
            if !is_pulled
                && it.outcome == Outcome::Failed
                && !state.get::<EverFailed>("").0.contains(&it.task)
            {
                state.edit::<EverFailed>("").0.insert(it.task);
            }
        }
        None => {}
    }
    Ok(())
}
