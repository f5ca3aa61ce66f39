//! Getting every job's receipt into the log, once.
//!
//! A runner first keeps its receipt in a file beside the log. If it then cannot record it, whoever
//! next asks about the job in that checkout does.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::private;
use crate::domain::checks::events::TaskFinished;
use crate::domain::checks::job::Job;
use crate::domain::fleet::presence::Process;
use crate::domain::{JobId, State};
use crate::error::Result;
use crate::log::LogError;
use crate::ops::Context;
use crate::tasks::job_files::JobFiles;
use crate::tasks::process_group;
use crate::workspace::notes::Note;

/// The seconds between a runner's attempts.
const PAUSES: [u64; 7] = [1, 2, 4, 8, 15, 30, 60];

fn dir(context: &Context) -> PathBuf {
    context.workspace.beside_log("receipts")
}

fn file(context: &Context, job: JobId) -> PathBuf {
    dir(context).join(job.to_string())
}

/// The runner's part. `lock` is what shows the job as running.
pub fn record(context: &Context, receipt: &TaskFinished, lock: File) -> Result<()> {
    let path = file(context, receipt.job);
    let is_kept =
        private::replace(&path, serde_json::json!(receipt).to_string().as_bytes()).is_ok();
    let attempt = |context: &Context| {
        context.transact(|tx| {
            // An attempt that reported failure may have landed.
            let job = Job::find(tx.update, receipt.job).filter(|job| job.finished.is_none());
            tx.emit_checks(job.filter(|job| job.is_ended_by(receipt)).map(|_| receipt.clone()))
        })
    };
    let mut outcome = attempt(context);
    // The caller need not wait for more attempts: it makes its own, and sees why that fails.
    let _lock = (!is_kept).then_some(lock);
    for pause in PAUSES {
        if outcome.is_ok() {
            break;
        }
        std::thread::sleep(Duration::from_secs(pause));
        // A store that has given up on its database does not try again.
        let context = &context.invocation.at(context.workspace.clone());
        outcome = if is_kept { settle(context, receipt.job).map(drop) } else { attempt(context) };
    }
    outcome.map(|()| discard(context, receipt.job))
}

/// The receipt for a job whose runner has gone without recording one.
pub fn left_by(context: &Context, state: &State, job: &Job) -> TaskFinished {
    let kept = fs::read(file(context, job.id)).ok();
    job.left_over(state, kept.and_then(|json| serde_json::from_slice(&json).ok()))
}

pub fn discard(context: &Context, job: JobId) {
    // One that stays is passed over, as its job has a receipt.
    let _ = fs::remove_file(file(context, job));
}

/// The job as it stands, having been given its receipt if it is this checkout's and has no runner.
pub fn settle(context: &Context, job: JobId) -> Result<Option<Job>> {
    let job_files = JobFiles::of(&context.workspace);
    let settled = context.transact(|tx| {
        let Some(mut found) = Job::find(tx.update, job) else { return Ok((None, false)) };
        let is_left = found.finished.is_none()
            && !job_files.is_running(job)
            && found.by.checkout == tx.by.checkout;
        if is_left {
            let receipt = left_by(context, tx.update, &found);
            tx.emit_checks([found.finished.insert(receipt).clone()])?;
        }
        Ok((Some(found), is_left))
    });
    let (found, was_left) = settled.map_err(|error| match file(context, job).exists() {
        true => LogError::Other(format!(
            "{error}. The receipt of job {job} is kept, and counts once the log can be written"
        ))
        .into(),
        false => error,
    })?;
    if was_left {
        end_orphan(context, job);
    }
    if found.as_ref().is_some_and(|job| job.finished.is_some()) {
        discard(context, job);
    }
    Ok(found)
}

/// Records what runners had to leave. Where that fails again, the job is judged as aborted.
pub fn record_kept(context: &Context) {
    let kept = fs::read_dir(dir(context)).into_iter().flatten().flatten();
    for job in kept.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        let _ = settle(context, JobId(job));
    }
}

/// By job: the process that leads its task's group.
#[derive(Serialize, Deserialize)]
pub struct TaskProcess(pub u32, pub Option<Process>);

impl Note for TaskProcess {
    const KIND: &str = "job";
}

/// Ends the task of a runner that died.
fn end_orphan(context: &Context, job: JobId) {
    if let Some((TaskProcess(leader, Some(process)), _)) = context.notes().get(&job.to_string())
        && process.is_running() == Some(true)
    {
        process_group::end_orphan(leader);
    }
}
