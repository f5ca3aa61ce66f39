//! How far the work has moved on since a next action was written.

use indexmap::IndexSet;

use super::TrackView;
use super::rows::Hold;
use crate::base::time::Time;
use crate::domain::SessionId;
use crate::domain::fleet::Editors;
use crate::domain::fleet::recent_edits::FindEdits;
use crate::log::Seq;

/// A next action is far behind after this many files, or this many edits.
const FILES_BEHIND: usize = 5;
const EDITS_BEHIND: usize = 20;

/// A next action that the caller's edits have left far behind.
#[derive(Debug)]
pub struct Behind {
    /// The event that wrote it.
    pub seq: Seq,
    pub written: Time,
    pub edits: usize,
    pub files: usize,
}

/// The files edited since the goal's next action was written, newest first. Sessions that are
/// busy with other goals are left out.
pub fn since_written(view: &TrackView, find: FindEdits, goal: Option<&str>) -> Vec<String> {
    let Some(written) = view.position(goal).written.clone() else { return Vec::new() };
    let hold = goal.and_then(|goal| view.track.holds.get(goal));
    let checkout = hold.map_or(&written.checkout, |hold| &hold.by.checkout);
    let checkout = checkout.as_deref().unwrap_or_default();
    let is_elsewhere = |session: &SessionId| {
        let holds = |hold: &Hold| hold.by.session.as_ref() == Some(session);
        !hold.is_some_and(holds) && view.track.holds.values().any(holds)
    };
    let editors = view.state.get::<Editors>(checkout);
    let sessions = editors.0.iter().filter(|session| !is_elsewhere(session));
    let since = |session| find(view.state, checkout, session).since(written.at, view.state.now());
    let mut edits: Vec<_> = sessions.flat_map(since).collect();
    edits.sort();
    edits.into_iter().rev().map(|(_, path)| path).collect::<IndexSet<_>>().into_iter().collect()
}

/// Goes by the caller's goal, or else by one that a caller with no session id holds.
pub fn behind(view: &TrackView, find: FindEdits) -> Option<Behind> {
    let by = view.caller.by;
    let mut holds = view.track.holds.iter();
    let anonymous = || Some(holds.find(|(_, hold)| hold.by.session.is_none())?.0.as_str());
    let written = view.position(Some(view.own_goal().or_else(anonymous)?)).written.clone()?;
    let edits = find(view.state, by.checkout.as_deref().unwrap_or_default(), by.session.as_ref()?);
    let edits = edits.since(written.at, view.state.now());
    let files = edits.iter().map(|(_, path)| path).collect::<IndexSet<_>>().len();
    let behind = Behind { seq: written.seq, written: written.at, edits: edits.len(), files };
    (files >= FILES_BEHIND || behind.edits >= EDITS_BEHIND).then_some(behind)
}
