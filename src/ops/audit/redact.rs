//! Removing a secret from the log and from all that is kept beside it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::text;
use crate::base::time::{DAY, Time};
use crate::domain::sharing::withdrawal::SHORTEST_SECRET;
use crate::domain::version::AdoptedClock;
use crate::domain::{Actor, refuse};
use crate::error::Result;
use crate::integrations::git_remote;
use crate::log::{LogError, Secret, Seq};
use crate::ops::fleet::project_index;
use crate::ops::sharing::withdrawn::Withdrawn;
use crate::ops::{Context, faults};
use crate::tasks::job_files::JobFiles;
use crate::workspace::Workspace;

#[derive(Default, serde::Serialize)]
pub struct Redaction {
    pub events: Vec<Seq>,
    pub task_outputs: usize,
    /// Copies of the log that were set aside, and that still hold it.
    pub still_in: Vec<PathBuf>,
    /// Whether the branch's name holds it. Every event records that name.
    pub in_branch: bool,
    /// Whether the log has been pushed or has pulled, so that other clones may have it.
    #[serde(skip)]
    pub is_shared: bool,
}

/// Removes what other clones have withdrawn.
pub fn redact_withdrawn(context: &Context) -> Result<Redaction> {
    let secrets = Withdrawn::load(context)?.take_held(context)?;
    if secrets.is_empty() {
        refuse!(
            NothingRecorded,
            "this log holds no secret that another clone is known to have withdrawn"
        );
    }
    secrets.iter().try_fold(Redaction::default(), |mut all, secret| {
        let one = remove(context, secret)?;
        all.events.extend(one.events);
        all.events.sort();
        all.events.dedup();
        let (task_outputs, in_branch) =
            (all.task_outputs + one.task_outputs, all.in_branch || one.in_branch);
        all.still_in.extend(one.still_in);
        Ok(Redaction { task_outputs, in_branch, is_shared: true, ..all })
    })
}

pub fn redact(context: &Context, input: &str) -> Result<Redaction> {
    let secret = text::without_bom(input).trim();
    if secret.chars().count() < SHORTEST_SECRET {
        refuse!(
            BadArgument,
            "give the secret on stdin, with at least {SHORTEST_SECRET} characters"
        );
    }
    let done = remove(context, secret)?;
    if done.events.is_empty() && done.task_outputs == 0 && secret.contains('\n') {
        refuse!(
            BadArgument,
            "those lines, taken together, are in no event and no saved task output",
            hint = "If they are several secrets, redact each by itself"
        );
    }
    Ok(done)
}

fn remove(context: &Context, text: &str) -> Result<Redaction> {
    let (secret, workspace) = (Secret::new(text, context.log.head()?.seq), &context.workspace);
    // The caller's own session or branch may be what holds the secret.
    let Actor { harness, checkout, .. } = context.by.clone();
    let by = Actor { harness, checkout, ..Actor::default() };
    let events = match context.log.remove_secret(&secret, &by) {
        Err(why @ LogError::Forbidden { .. }) => {
            let how = "Redact as the owner: SCOPE_PROJECT=NAME scope --db OWNER_URL redact";
            Err(LogError::Other(format!("{why}. {how}")))
        }
        events => events,
    }?;
    // Done even if the log had none, so that a second run finishes one that was killed.
    context.log.store.forget_notes(Time::now().plus(DAY));
    project_index::forget_project(&context.invocation, workspace);
    faults::forget(&context.invocation.finder, workspace, |message| secret.is_in(message));
    let job_files = JobFiles::of(workspace);
    let task_outputs = job_files
        .redact_kept(&secret)
        .and_then(|()| job_files.redact(&secret))
        .map_err(LogError::io("write", &job_files.dir))?;
    let is_shared = workspace.git.iter().any(git_remote::has_exchanged)
        || context.log.view(|state| state.find::<AdoptedClock>("").is_some())?;
    if is_shared {
        Withdrawn::load(context)?.remember(context, text, None)?;
    }
    let mut still_in = copies_set_aside(workspace);
    still_in
        .retain(|path| fs::read(path).is_ok_and(|it| secret.is_in(&String::from_utf8_lossy(&it))));
    let in_branch = context.by.branch.as_deref().is_some_and(|branch| secret.is_in(branch));
    Ok(Redaction { events, task_outputs, still_in, in_branch, is_shared })
}

fn copies_set_aside(workspace: &Workspace) -> Vec<PathBuf> {
    let starts = ["damaged-", "set-aside-"].map(|kind| workspace.beside_log(kind));
    let is_copy = |path: &PathBuf| {
        starts.iter().any(|start| path.to_string_lossy().starts_with(&*start.to_string_lossy()))
    };
    let beside = fs::read_dir(workspace.log.parent().unwrap_or(Path::new(".")));
    beside.into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_copy).collect()
}
