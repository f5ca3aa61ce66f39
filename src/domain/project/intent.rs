//! What a track is for: its objective and its scope documents.

use super::events::*;
use super::rows::TITLE;
use super::{Events, TrackView, tracks};
use crate::base::text;
use crate::domain::steering::stops;
use crate::domain::{Result, TrackId, refuse};

pub const DEFAULT_SCOPE_FILE: &str = "SCOPE.md";

pub struct Init<'a> {
    pub objective: Option<&'a str>,
    pub scope_file: Option<&'a str>,
    pub reset: bool,
    pub track: Option<&'a str>,
}

/// Returns the track that the caller ends up on, and the events for it.
pub fn init(current: &TrackView, request: &Init) -> Result<(TrackId, Events)> {
    let TrackView { state, caller, .. } = *current;
    if let Some(number) =
        request.track.filter(|name| name.starts_with('#') && tracks::chosen(state, name).is_ok())
    {
        refuse!(
            BadArgument,
            "a track is joined by name",
            hint = "To work on track {number}, use `scope call --track '{number}'`"
        );
    }
    let unused = tracks::last(state) + 1;
    let asked =
        request.track.map_or(current.id, |name| tracks::named(state, name).unwrap_or(unused));
    let mut view = TrackView::new(state, caller, asked);
    let name = request.track.unwrap_or(view.track.name()).to_owned();

    let known = view.track.objective.as_deref();
    let is_new = request.objective.is_some_and(|new| known.is_none_or(|old| !text::same(old, new)));
    let is_joining = request.track.is_some() && view.track.has_work();
    if request.objective.is_none() && !is_joining && !(request.reset && known.is_some()) {
        refuse!(
            BadArgument,
            "init_project needs `objective`: what the work is for, in a sentence or two"
        );
    }
    if is_new || request.reset {
        stops::guard(state, caller.by)?;
    }
    if is_new && view.track.completion.is_some() {
        view = TrackView::new(state, caller, unused);
    }
    if is_new {
        tracks::guard_track(&view, "A new objective")?;
    } else if request.reset {
        tracks::guard_track(&view, "A reset")?;
    }

    let mut events = Events::new();
    if view.id == unused {
        events.push(TrackStarted { name: name.clone() }.into());
    }
    if request.track.is_some() && (view.id == unused || !tracks::has_joined(&view)) {
        events.push(TrackJoined { name }.into());
    }
    if request.reset && view.track.has_work() {
        events.push(WorkReset {}.into());
    }
    let kept_file = view.track.scope_file.as_deref();
    let scope_file = request.scope_file.or(kept_file).unwrap_or(DEFAULT_SCOPE_FILE);
    let objective = if is_new { request.objective } else { view.track.objective.as_deref() };
    if let Some(objective) = objective.filter(|_| is_new || Some(scope_file) != kept_file) {
        events.push(
            ObjectiveSet { objective: objective.into(), scope_file: scope_file.into() }.into(),
        );
    }
    Ok((view.id, events))
}

pub fn record_base(view: &TrackView, title: Option<&str>, text: &str) -> Result<Events> {
    if view.track.documents.len() == 1 && repeats_last(view, title, text) {
        return Ok(Events::new());
    }
    tracks::guard_track(view, "A new base scope")?;
    Ok(first_base(view, title, text))
}

/// Where there is no scope yet, it replaces nobody's work.
pub fn first_base(view: &TrackView, title: Option<&str>, text: &str) -> Events {
    let base = ScopeRecorded { title: title.map(Into::into), text: text.into() };
    [base.into()].into_iter().chain(reopen(view)).collect()
}

pub fn add_addendum(view: &TrackView, title: Option<&str>, text: &str) -> Result<Events> {
    if view.track.documents.is_empty() {
        refuse!(
            NoScope,
            "an addendum needs a base scope, and none is recorded",
            hint = "Call record_scope first"
        );
    }
    if view.track.documents.len() > 1 && repeats_last(view, title, text) {
        return Ok(Events::new());
    }
    let addendum = AddendumAdded { title: title.map(Into::into), text: text.into() };
    Ok([addendum.into()].into_iter().chain(reopen(view)).collect())
}

/// A retried call must not make all coverage stale.
fn repeats_last(view: &TrackView, title: Option<&str>, text: &str) -> bool {
    view.track.documents.last().is_some_and(|last| {
        let title = title.map(|title| text::clip(title, TITLE));
        view.document_text(last).is_some_and(|it| it.lines().eq(text.lines()))
            && (title.is_none() || title.as_deref() == last.title.as_deref())
    })
}

/// New work on a completed track puts its completion in question.
pub fn reopen(view: &TrackView) -> Option<ProjectEvent> {
    view.track.completion.is_some().then(|| ProjectReopened {}.into())
}
