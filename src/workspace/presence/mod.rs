//! The facts about whether a session is still at work: the notes that it leaves, and its processes.

mod process;

use serde::{Deserialize, Serialize};

use super::notes::{self, Note, Notes};
use crate::base::time::Time;
use crate::domain::fleet::presence::{self, Presence, Process, Sighting, Signs};
use crate::domain::{Actor, Log, SessionId, State};
use crate::log::Result;

/// By the actor's id.
impl Note for Presence {
    const KIND: &str = "presence";
}

/// By process: the session that `/clear` last gave it.
#[derive(Serialize, Deserialize)]
struct Cleared(SessionId);

impl Note for Cleared {
    const KIND: &str = "cleared";

    fn decode(bytes: &[u8]) -> Option<Cleared> {
        Some(Cleared(String::from_utf8_lossy(bytes).as_ref().into()))
    }

    fn encode(&self) -> Vec<u8> {
        self.0.as_bytes().to_vec()
    }
}

/// Releases share these keys, so the fields stay sorted, as `json!` leaves them.
fn id_of(process: &Process) -> String {
    serde_json::json!(process).to_string()
}

fn held_key(process: &Process) -> String {
    format!("held/{}", id_of(process))
}

impl Signs for State<'_> {
    fn reported(&self, id: &str) -> Option<(Presence, Time)> {
        notes::in_state(self, id)
    }

    fn is_running(&self, process: &Process) -> Option<bool> {
        process.is_running().or_else(|| self.is_held(&held_key(process)))
    }

    fn runs_command(&self, process: &Process, millis: i64) -> bool {
        process.runs_command_younger_than(millis)
    }

    fn cleared(&self, process: &Process) -> Option<(SessionId, Time)> {
        notes::in_state(self, &id_of(process)).map(|(Cleared(session), at)| (session, at))
    }
}

/// The [`presence::Watch`] that looks at the real notes and processes.
pub fn sight(state: &State, actor: &Actor, active: Time) -> Sighting {
    presence::sight(state, actor, active, state.now())
}

/// The notes that [`sight`] reads of an actor whose session is this process.
pub fn note_keys(by: &Actor, process: Option<&Process>) -> Vec<String> {
    let ids = by.id().into_iter().chain(by.session.as_deref().map(Into::into));
    let cleared = process.map(|it| notes::key::<Cleared>(&id_of(it)));
    ids.map(|id| notes::key::<Presence>(&id)).chain(cleared).collect()
}

pub fn of(notes: Notes, id: &str) -> Option<Presence> {
    notes.get(id).map(|(presence, _)| presence)
}

/// Records a sign of life. Returns whether the store already knew of the session.
pub fn report(notes: Notes, id: &str, change: impl Fn(&mut Presence)) -> Result<bool> {
    let mut was_known = false;
    notes.change(id, |known: Option<Presence>| {
        was_known = known.is_some();
        let mut presence = known.unwrap_or_default();
        change(&mut presence);
        Some(presence)
    })?;
    Ok(was_known)
}

/// Records that `/clear` has given this process a new session, which ends its earlier ones.
pub fn report_cleared(notes: Notes, by: &Actor, process: Option<Process>) {
    if let (Some(process), Some(session)) = (process, &by.session) {
        // A failure shows when the new session's presence is reported.
        let _ = notes.put(&id_of(&process), &Cleared(session.clone()));
    }
}

/// Lets a sandbox that cannot see this server's pid tell whether it lives.
pub fn hold(log: &Log, server: &Process) {
    log.store.hold(&held_key(server));
}

/// False if it cannot be told.
pub fn is_dead(log: &Log, process: &Process) -> bool {
    process.is_running().or_else(|| log.store.is_held(&held_key(process))) == Some(false)
}
