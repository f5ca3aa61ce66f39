//! Whether a session is still at work.
//!
//! Presence is not history, so it is kept in the store's notes. The rules receive it as a
//! [`Sighting`], and whatever they conclude from it becomes an event.

mod process;

pub use process::Process;
use serde::{Deserialize, Serialize};

use crate::base::time::{MINUTE, Time};
use crate::domain::{Actor, State};
use crate::log::{Note, Store};

/// A session that cannot be shown alive counts as idle after this long without a sign.
pub const SILENCE: i64 = 10 * MINUTE;
/// The same for one whose process runs. An interrupted turn fires no hook, but neither does reading.
pub const LONG_SILENCE: i64 = 30 * MINUTE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    #[default]
    Working,
    Over,
    /// The session itself has ended.
    Ended,
}

/// What a session's hooks and calls last reported. Stored as JSON, so that releases can differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Presence {
    pub turn: Turn,
    /// A process that lives exactly as long as the session does.
    pub process: Option<Process>,
    /// A process that the session cannot outlive but that may outlive it, such as its server.
    pub host: Option<Process>,
    /// Whether a subagent has been seen since `subagents_ended`.
    pub has_subagents: bool,
    /// When the harness last said that none of its subagents was running.
    pub subagents_ended: Option<Time>,
    /// How many milliseconds its last tool call said that it might take.
    pub call_timeout: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// In the middle of a turn.
    Working,
    /// Between turns or long silent, with a process that still runs.
    Idle,
    /// Between turns or long silent, and nothing shows that it is alive.
    Away,
    /// Ended, or its process is dead.
    Gone,
}

impl Liveness {
    pub fn is_live(self) -> bool {
        matches!(self, Liveness::Working | Liveness::Idle)
    }

    pub fn label(self) -> &'static str {
        match self {
            Liveness::Working => "working",
            Liveness::Idle | Liveness::Away => "idle",
            Liveness::Gone => "gone",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Sighting {
    pub liveness: Liveness,
    pub last_seen: Time,
    pub process: Option<Process>,
}

/// Reports on the actor of an event recorded at the given time.
pub type Watch = fn(&State, &Actor, Time) -> Sighting;

fn key(id: &str) -> String {
    format!("presence/{id}")
}

fn parse(note: Note) -> Option<(Presence, Time)> {
    Some((serde_json::from_slice(&note.bytes).ok()?, note.at))
}

pub fn of(store: &dyn Store, id: &str) -> Option<Presence> {
    store.note(&key(id)).and_then(parse).map(|(presence, _)| presence)
}

/// Records a sign of life. Returns whether the store already knew of the session.
pub fn report(
    store: &dyn Store,
    id: &str,
    change: impl Fn(&mut Presence),
) -> crate::log::Result<bool> {
    let mut was_known = false;
    store.change_note(&key(id), &mut |bytes| {
        let known: Option<Presence> = bytes.and_then(|bytes| serde_json::from_slice(bytes).ok());
        was_known = known.is_some();
        let mut presence = known.unwrap_or_default();
        change(&mut presence);
        serde_json::to_vec(&presence).ok()
    })?;
    Ok(was_known)
}

/// What is known of `actor`, which last recorded an event at `active`.
pub fn sight(state: &State, actor: &Actor, active: Time) -> Sighting {
    let (Some(session), Some(id)) = (&actor.session, actor.id()) else {
        return Sighting { liveness: Liveness::Away, last_seen: active, process: None };
    };
    let find = |id: &str| state.note(&key(id)).and_then(parse);
    let (own, noted) = find(&id).unwrap_or_default();
    // A subagent has turns of its own, but lives and dies with its session.
    let whole =
        if actor.agent.is_some() { find(session).unwrap_or_default().0 } else { own.clone() };
    let now = state.now();
    let last_seen = if noted.age(now) < active.age(now) { noted } else { active };
    let process = own.process.or(whole.process);
    let running = |process: &Option<Process>| {
        let process = process.as_ref()?;
        process.is_running().or_else(|| state.is_held(&held_key(process)))
    };
    let alive = running(&process).or_else(|| {
        [&own.host, &whole.host].into_iter().find_map(running).filter(|running| !running)
    });
    let cleared = process.as_ref().and_then(|process| state.note(&cleared_key(process)));
    let is_replaced =
        cleared.is_some_and(|note| note.at >= noted && note.bytes != session.as_bytes());
    // An interrupted subagent sends no last word, so its process alone does not keep it at work.
    let vouching = process.as_ref().filter(|_| alive == Some(true) && whole.turn == Turn::Working);
    let silence = last_seen.age(now);
    let is_at_work = || match vouching {
        _ if silence < SILENCE.saturating_add(own.call_timeout) => true,
        Some(process) => silence < LONG_SILENCE || process.runs_command_younger_than(silence),
        None => false,
    };
    let subagents_ended = whole.subagents_ended.filter(|at| !at.is_ahead_of(now));
    let liveness = match (own.turn, alive) {
        (Turn::Ended, _) | (_, Some(false)) => Liveness::Gone,
        _ if whole.turn == Turn::Ended || is_replaced => Liveness::Gone,
        _ if actor.agent.is_some() && subagents_ended >= Some(last_seen) => Liveness::Gone,
        (Turn::Working, _) if is_at_work() => Liveness::Working,
        (Turn::Working, _) if vouching.is_some() => Liveness::Idle,
        (Turn::Over, Some(true)) => Liveness::Idle,
        _ => Liveness::Away,
    };
    Sighting { liveness, last_seen, process }
}

/// A server holds this key, which shows a sandbox that cannot see its pid whether it lives.
pub fn held_key(process: &Process) -> String {
    format!("held/{}", serde_json::json!(process))
}

fn cleared_key(process: &Process) -> String {
    format!("cleared/{}", serde_json::json!(process))
}

/// Records that `/clear` has given this process a new session, which ends its earlier ones.
pub fn report_cleared(store: &dyn Store, by: &Actor, process: Option<Process>) {
    if let (Some(process), Some(session)) = (process, &by.session) {
        // A failure shows when the new session's presence is reported.
        let _ = store.put_note(&cleared_key(&process), session.as_bytes());
    }
}

/// How a holder is named in a reply.
pub fn who(actor: &Actor) -> String {
    match actor.id() {
        Some(id) => format!("session {}", crate::base::text::name(&id)),
        None => "a caller with no session id".to_owned(),
    }
}
