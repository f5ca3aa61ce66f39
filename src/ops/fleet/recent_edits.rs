//! Keeping the files that sessions have edited lately, in notes.

use super::messages::{self, Reminded};
use crate::base::time::Time;
use crate::domain::fleet::events::File;
use crate::domain::fleet::recent_edits::RecentEdits;
use crate::domain::project::TrackView;
use crate::domain::project::edits::{self, Behind};
use crate::domain::{SessionId, State};
use crate::error::Result;
use crate::ops::Context;
use crate::workspace::notes::{self, Note};

/// By checkout and session.
impl Note for RecentEdits {
    const KIND: &str = "edits";
}

pub struct Reminder {
    pub behind: Behind,
    pub now: Time,
}

pub fn note(context: &Context, files: &[File]) {
    let Some(session) = &context.by.session else { return };
    let add = |old: Option<RecentEdits>| Some(old.unwrap_or_default().with(files, Time::now()));
    // A failure to write here has already been reported as a failure to claim.
    let _ = context.notes().change(&format!("{}/{session}", context.workspace.checkout()), add);
}

pub fn find(state: &State, checkout: &str, session: &SessionId) -> RecentEdits {
    notes::in_state(state, &format!("{checkout}/{session}")).unwrap_or_default().0
}

pub fn edited_since_written(view: &TrackView, goal: Option<&str>) -> Vec<String> {
    edits::since_written(view, find, goal)
}

/// Asks, once for each next action, that it be brought up to date.
pub fn reminder(context: &Context) -> Result<Option<Reminder>> {
    let Some(id) = context.by.id() else { return Ok(None) };
    let behind = context.read(|view| Ok(edits::behind(view, find)))?;
    let behind = behind.filter(|it| messages::is_news(context.notes(), &id, Reminded(it.seq)));
    Ok(behind.map(|behind| Reminder { behind, now: Time::now() }))
}
