//! The files that sessions have edited lately. Editing a held file records no event, so this is
//! kept in notes.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexSet;

use super::messages;
use crate::base::text;
use crate::base::time::Time;
use crate::domain::fleet::events::{ClaimId, File};
use crate::domain::fleet::rules::DEFAULT_TTL_SECONDS;
use crate::domain::fleet::{Claim, ClaimsView, Editors, UnclaimedDenials};
use crate::domain::project::TrackView;
use crate::domain::{Actor, SessionId};
use crate::log::Note;
use crate::ops::Context;

const EDITS_KEPT: usize = 64;
/// A next action is far behind after this many files, or this many edits.
const FILES_BEHIND: usize = 5;
const EDITS_BEHIND: usize = 20;

type Edits = Vec<(Time, String)>;

fn key(checkout: Option<&str>, session: &str) -> String {
    format!("edits/{}/{session}", checkout.unwrap_or_default())
}

fn parse(note: Option<Note>) -> Edits {
    note.and_then(|note| serde_json::from_slice(&note.bytes).ok()).unwrap_or_default()
}

pub fn note(context: &Context, files: &[File]) {
    let Some(session) = &context.by.session else { return };
    let key = key(Some(&context.workspace.checkout()), session);
    let edit = |file: &File| (Time::now(), text::clip(&file.path, 300).into_owned());
    // A failure to write here has already been reported as a failure to claim.
    let _ = context.log.store.change_note(&key, &mut |json| {
        let mut edits: Edits = serde_json::from_slice(json.unwrap_or_default()).unwrap_or_default();
        edits.extend(files.iter().map(edit));
        edits.drain(..edits.len().saturating_sub(EDITS_KEPT));
        serde_json::to_vec(&edits).ok()
    });
}

fn since(view: &TrackView, session: &str, checkout: Option<&str>, time: Time) -> Edits {
    let mut edits = parse(view.state.note(&key(checkout, session)));
    edits.retain(|(at, _)| *at >= time && !at.is_ahead_of(view.state.now()));
    edits
}

/// The files edited since the goal's next action was written, newest first. Sessions that are
/// busy with other goals are left out.
pub fn edited_since_written(view: &TrackView, goal: Option<&str>) -> Vec<String> {
    let Some(written) = view.position(goal).written.clone() else { return Vec::new() };
    let hold = goal.and_then(|goal| view.track.holds.get(goal));
    let checkout = hold.map_or(&written.checkout, |hold| &hold.by.checkout).as_deref();
    let is_elsewhere = |session: &SessionId| {
        let holds =
            |hold: &crate::domain::project::rows::Hold| hold.by.session.as_ref() == Some(session);
        !hold.is_some_and(holds) && view.track.holds.values().any(holds)
    };
    let editors = view.state.get::<Editors>(checkout.unwrap_or_default());
    let sessions = editors.0.iter().filter(|session| !is_elsewhere(session));
    let mut edits: Edits =
        sessions.flat_map(|session| since(view, session, checkout, written.at)).collect();
    edits.sort();
    edits.into_iter().rev().map(|(_, path)| path).collect::<IndexSet<_>>().into_iter().collect()
}

/// The files of the caller's checkout that were edited lately and have no claim, each as if its
/// last editor held it. A goal's claims end with it, often before its work is committed.
pub fn unclaimed(view: &ClaimsView, any_case: bool) -> Vec<Rc<Claim>> {
    let checkout = view.by.checkout.clone().unwrap_or_default();
    let editors = view.state.get::<Editors>(&checkout);
    let of_session = |session: &SessionId| {
        let edits = parse(view.state.note(&key(Some(&checkout), session)));
        edits.into_iter().map(|(at, path)| (at, path, session.clone())).collect::<Vec<_>>()
    };
    let mut edits: Vec<_> = editors.0.iter().flat_map(of_session).collect();
    edits.sort();
    let last: BTreeMap<_, _> = edits.into_iter().map(|(at, path, by)| (path, (at, by))).collect();
    let denied = view.state.get::<UnclaimedDenials>(&checkout);
    let claims = last.into_iter().map(|(path, (at, session))| Claim {
        id: ClaimId {
            file: File { path: path.clone(), any_case },
            checkout: checkout.clone(),
            explicit: false,
        },
        issue: format!("adhoc:{session}"),
        by: Actor { session: Some(session), checkout: Some(checkout.clone()), ..Actor::default() },
        since: at,
        renewed: at,
        ttl_seconds: DEFAULT_TTL_SECONDS,
        denied: denied.about(&path, at),
    });
    let is_free = |edit: &Claim| !view.overlapping(&edit.id.file).iter().any(|it| view.is_here(it));
    claims.filter(is_free).map(Rc::new).collect()
}

/// Asks, once for each next action, that it be brought up to date.
pub fn reminder(context: &Context) -> crate::error::Result<Option<String>> {
    let Some(session) = &context.by.session else { return Ok(None) };
    let behind = context.read(|view| {
        let mut holds = view.track.holds.iter();
        let anonymous =
            || holds.find(|(_, hold)| hold.by.session.is_none()).map(|(goal, _)| goal.as_str());
        let Some(goal) = view.own_goal().or_else(anonymous) else { return Ok(None) };
        let Some(written) = view.position(Some(goal)).written.clone() else { return Ok(None) };
        let edits = since(view, session, view.caller.by.checkout.as_deref(), written.at);
        let files = edits.iter().map(|(_, path)| path).collect::<IndexSet<_>>().len();
        Ok((files >= FILES_BEHIND || edits.len() >= EDITS_BEHIND)
            .then_some((written, (edits.len(), files))))
    })?;
    Ok(behind.filter(|(written, _)| messages::is_news(context, "reminded", written.seq)).map(|(written, (edits, files))| {
        format!(
            "[scope] Your saved next action was written {}, and you have made {edits} edits to {} since. Call checkpoint with a new next_action.",
            written.at.ago(Time::now()),
            text::count(files, "file")
        )
    }))
}
