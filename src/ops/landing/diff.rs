//! A goal's change, to be read.

use serde::Serialize;

use super::{survey, work};
use crate::base::text;
use crate::domain::landing::rows::Done;
use crate::domain::project::events::Work;
use crate::domain::project::rows::Status;
use crate::domain::refuse;
use crate::error::Result;
use crate::ops::Context;
use crate::workspace::git_diffs::FileStat;

#[derive(Default, Serialize)]
pub struct GoalDiff {
    pub diff: String,
    pub files: Vec<FileStat>,
    /// Whether other work may be in it, or some of the goal's be missing.
    pub approximate: bool,
}

/// What a goal in progress has done so far.
fn so_far(context: &Context, goal: &str) -> Result<Option<Work>> {
    let (track, worker) = context.read(|view| Ok((view.id, view.goal(goal).worker.clone())))?;
    let Some((worker, _)) = worker else { return Ok(Some(Work::default())) };
    let Some(checkout) = context.checkout_of(&worker) else {
        refuse!(NoWorkspace, "the checkout of goal {} is not on this machine", text::name(goal));
    };
    let there = context.moved_to(checkout, track);
    work::of_goal(&there, goal, &work::mark(&there))
}

pub fn of_goal(context: &Context, goal: &str) -> Result<GoalDiff> {
    let (status, done) =
        context.read(|view| Ok((view.known(goal)?, Done::find(view.state, view.id, goal))))?;
    let work = match status {
        Status::Completed => done.as_ref().map(|it| it.work.clone()),
        _ => so_far(context, goal)?,
    };
    let name = text::name(goal);
    let (Some(git), Some(work)) = (&context.workspace.git, work) else {
        refuse!(
            NothingRecorded,
            "it is not known which changes are goal {name}'s: it was done outside a repository, \
             imported, or completed by an older scope"
        );
    };
    let read = |ends: Vec<(String, String, Option<Vec<String>>)>, approximate| {
        let mut whole = GoalDiff { approximate, ..GoalDiff::default() };
        for (from, to, files) in ends {
            whole.diff += &git.diff(&from, &to, files.as_deref())?;
            whole.files.extend(git.stats(&from, &to, files.as_deref())?);
        }
        Some(whole)
    };
    let ends = work.changes.iter().map(|it| (it.base.clone(), it.tip.clone(), it.files.clone()));
    // git clears snapshots away after some weeks, and then the commits are all there is.
    let from_commits = || {
        survey::take(context);
        let commits =
            Some(context.landing().commits(done.as_ref()?)).filter(|it| !it.is_empty())?;
        read(commits.into_iter().map(|it| (format!("{it}^"), it, None)).collect(), true)
    };
    match read(ends.collect(), work.is_approximate()).or_else(from_commits) {
        Some(diff) => Ok(diff),
        None => refuse!(UnknownRevision, "the commits of goal {name} are not in this repository"),
    }
}
