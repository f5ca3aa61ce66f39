//! The folded state of checks.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::events::{CheckEvent, Outcome};
use crate::domain::{Actor, Event, JobId, State, TaskId};
use crate::log::{Result, Seq};

/// By content digest, which covers the task too: the newest result for it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KnownResult {
    pub job: JobId,
    pub outcome: Outcome,
}

/// By [`latest_key`]: the task's last job in that checkout.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LatestJob {
    pub job: JobId,
    pub is_finished: bool,
}

/// By job: the event that is its receipt.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReceiptEvent(pub Seq);

/// One row for the project: the tasks that have ever failed. While it is empty, completing a
/// goal needs no snapshot.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EverFailed(pub BTreeSet<TaskId>);

crate::log::tables! {
    KnownResult = "known",
    LatestJob = "latest",
    ReceiptEvent = "receipt",
    EverFailed = "failed",
}

pub fn latest_key(by: &Actor, task: &str) -> String {
    format!("{}/{task}", by.checkout.as_deref().unwrap_or_default())
}

pub fn apply(state: &mut State, event: &Event) -> Result<()> {
    match CheckEvent::parse(event)? {
        Some(CheckEvent::TaskStarted(it)) => {
            *state.edit(latest_key(&event.by, &it.task)) =
                LatestJob { job: JobId(event.seq), is_finished: false };
        }
        Some(CheckEvent::TaskFinished(it)) => {
            *state.edit(it.job) = ReceiptEvent(event.seq);
            let key = latest_key(&event.by, &it.task);
            if state.get::<LatestJob>(&key).job == it.job {
                state.edit::<LatestJob>(key).is_finished = true;
            }
            // A success must hold for one content. A failure counts against both, so that a test
            // cannot hide its failure by leaving a file behind.
            let counts = it.outcome != Outcome::Succeeded || it.is_proof();
            let after = it.content_after.iter().filter(|_| it.outcome == Outcome::Failed);
            for content in [&it.content].into_iter().chain(after).filter(|_| counts) {
                *state.edit(content) = KnownResult { job: it.job, outcome: it.outcome };
            }
            if it.outcome == Outcome::Failed && !state.get::<EverFailed>("").0.contains(&it.task) {
                state.edit::<EverFailed>("").0.insert(it.task);
            }
        }
        None => {}
    }
    Ok(())
}
