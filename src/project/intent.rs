//! What a track is for: its objective and its scope documents.

use super::events::*;
use super::{Board, Events, tracks};
use crate::error::{Result, refuse};
use crate::log::TrackId;
use crate::text;

const DEFAULT_SCOPE_FILE: &str = "SCOPE.md";

pub struct Init<'a> {
    pub objective: Option<&'a str>,
    pub scope_file: Option<&'a str>,
    pub reset: bool,
    pub track: Option<&'a str>,
}

/// Returns the track that the caller ends up on, and the events for it.
pub fn init(current: &Board, request: &Init) -> Result<(TrackId, Events)> {
    let Board { state, caller, .. } = *current;
    if let Some(number) =
        request.track.filter(|name| name.starts_with('#') && tracks::chosen(state, name).is_ok())
    {
        refuse!(
            "a track is joined by name. To work on track {number}, use `scope call --track '{number}'`"
        );
    }
    let unused = tracks::last(state) + 1;
    let asked =
        request.track.map_or(current.id, |name| tracks::named(state, name).unwrap_or(unused));
    let mut board = Board::new(state, caller, asked);
    let name = request.track.unwrap_or(board.track.name()).to_owned();

    let known = board.track.objective.as_deref();
    let is_new = request.objective.is_some_and(|new| known.is_none_or(|old| !text::same(old, new)));
    let is_joining = request.track.is_some() && board.track.has_work();
    if request.objective.is_none() && !is_joining && !(request.reset && known.is_some()) {
        refuse!("init_project needs `objective`: what the work is for, in a sentence or two");
    }
    if is_new && board.track.completion.is_some() {
        board = Board::new(state, caller, unused);
    }
    if is_new {
        tracks::guard_track(&board, "A new objective")?;
    } else if request.reset {
        tracks::guard_track(&board, "A reset")?;
    }

    let mut events = Events::new();
    if board.id == unused {
        events.push(TrackStarted { name: name.clone() }.into());
    }
    if request.track.is_some() && (board.id == unused || !tracks::has_joined(&board)) {
        events.push(TrackJoined { name }.into());
    }
    if request.reset && board.track.has_work() {
        events.push(WorkReset {}.into());
    }
    let kept_file = board.track.scope_file.as_deref();
    let scope_file = request.scope_file.or(kept_file).unwrap_or(DEFAULT_SCOPE_FILE);
    let objective = if is_new { request.objective } else { board.track.objective.as_deref() };
    if let Some(objective) = objective.filter(|_| is_new || Some(scope_file) != kept_file) {
        events.push(
            ObjectiveSet { objective: objective.into(), scope_file: scope_file.into() }.into(),
        );
    }
    Ok((board.id, events))
}

pub fn record_base(board: &Board, title: Option<&str>, text: &str) -> Result<Events> {
    if board.track.documents.len() == 1 && repeats_last(board, title, text) {
        return Ok(Events::new());
    }
    tracks::guard_track(board, "A new base scope")?;
    let base = ScopeRecorded { title: title.map(Into::into), text: text.into() };
    Ok([base.into()].into_iter().chain(reopen(board)).collect())
}

pub fn add_addendum(board: &Board, title: Option<&str>, text: &str) -> Result<Events> {
    if board.track.documents.is_empty() {
        refuse!("an addendum needs a base scope, and none is recorded. Call record_scope first");
    }
    if board.track.documents.len() > 1 && repeats_last(board, title, text) {
        return Ok(Events::new());
    }
    let addendum = AddendumAdded { title: title.map(Into::into), text: text.into() };
    Ok([addendum.into()].into_iter().chain(reopen(board)).collect())
}

/// A retried call must not make all coverage stale.
fn repeats_last(board: &Board, title: Option<&str>, text: &str) -> bool {
    let last = board.track.documents.last().and_then(|it| board.stored::<ScopeRecorded>(it.seq));
    last.is_some_and(|last| {
        last.text.lines().eq(text.lines()) && (title.is_none() || title == last.title.as_deref())
    })
}

/// New work on a completed track puts its completion in question.
pub fn reopen(board: &Board) -> Option<ProjectEvent> {
    board.track.completion.is_some().then(|| ProjectReopened {}.into())
}
