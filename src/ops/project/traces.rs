//! What shows of a goal's work, apart from what its agent saved.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::domain::checks::job::Job;
use crate::domain::checks::rows::LatestJob;
use crate::domain::project::TrackView;
use crate::domain::{Actor, CheckoutId, TaskId};
use crate::ops::Context;
use crate::ops::fleet::recent_edits;
use crate::workspace::notes::{self, Note};

#[derive(Default, Serialize)]
pub struct Traces {
    /// Newest first, and only if no next action was written.
    pub edited: Vec<String>,
    /// Each check whose last run failed, with the tests that did.
    pub failing: Vec<(TaskId, Vec<String>)>,
    /// The checkout that has the work, if that is another.
    pub elsewhere: Option<Place>,
    pub last_words: Option<String>,
}

/// Where somebody worked.
#[derive(Serialize)]
pub struct Place {
    checkout: Option<CheckoutId>,
    /// `None` if it is not on this machine.
    folder: Option<String>,
    branch: Option<String>,
}

impl Place {
    pub fn of(by: &Actor) -> Place {
        Place { checkout: by.checkout.clone(), folder: None, branch: by.branch.clone() }
    }

    /// Looks for its folder, which is not to be done while the log is held.
    pub fn locate(&mut self, context: &Context) {
        let checkout = self.checkout.as_ref().and_then(|it| context.checkouts().remove(it));
        self.folder = checkout.map(|it| it.root.display().to_string());
    }

    /// What is recorded or passed around does not say where a folder is.
    pub fn words(&self, has_folder: bool) -> String {
        let folder = self.folder.as_deref().unwrap_or("a checkout that is not on this machine");
        let folder = if has_folder { folder } else { "its checkout" };
        let branch = self.branch.as_ref().map(|it| format!(", on branch {it}"));
        format!("{folder}{}", branch.unwrap_or_default())
    }
}

/// By actor: the end of what it said in its last turn.
#[derive(Serialize, Deserialize)]
struct LastWords(String);

impl Note for LastWords {
    const KIND: &str = "last-words";
}

pub fn note_last_words(context: &Context, words: &str) {
    let end = &words[text::head(words, words.len().saturating_sub(500)).len()..];
    let holds_goal = || context.read(|view| Ok(view.own_goal().is_some())).unwrap_or(false);
    if let Some(id) = context.by.id().filter(|_| !end.trim().is_empty() && holds_goal()) {
        let _ = context.notes().put(&id, &LastWords(end.into()));
    }
}

/// `None` if work on the goal has not begun.
pub fn traces(view: &TrackView, goal: &str) -> Option<Traces> {
    let (state, saved, row) = (view.state, view.position(Some(goal)), view.goal(goal));
    let (by, since) = row.worker.as_ref()?;
    let began = row.origin.as_ref().map_or(u64::MAX, |it| it.seq);
    let checkout = by.checkout.as_ref()?;
    let latest = state.scan::<LatestJob>(format!("{checkout}/")).into_iter().map(|(_, it)| it);
    let latest = latest.filter(|it| it.failures > 0 && it.job.0 > began);
    let failing = latest.filter_map(|it| Job::find(state, it.job)?.finished).take(5);
    let session = by.session.as_ref().filter(|_| saved.written.is_none());
    let edits =
        session.map(|it| recent_edits::find(state, checkout, it).since(*since, state.now()));
    let edited = IndexSet::<_>::from_iter(edits.into_iter().flatten().rev().map(|(_, path)| path));
    let words = by.id().and_then(|id| notes::in_state::<LastWords>(state, &id));
    let is_latest = |at| at >= *since && saved.written.as_ref().is_none_or(|it| it.at < at);
    Some(Traces {
        edited: edited.into_iter().collect(),
        failing: failing
            .map(|it| (it.task, it.tests.map(|it| it.failed_names).unwrap_or_default()))
            .collect(),
        elsewhere: (by.checkout != view.caller.by.checkout).then(|| Place::of(by)),
        last_words: words.filter(|(_, at)| is_latest(*at)).map(|(LastWords(words), _)| words),
    })
}
