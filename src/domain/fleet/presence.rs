//! Whether a session is still at work.
//!
//! Presence is not history. The rules receive it as a [`Sighting`], and whatever they conclude
//! from it becomes an event.

use serde::{Deserialize, Serialize};

use crate::base::time::{MINUTE, Time};
use crate::domain::{Actor, SessionId, State};

/// A session that cannot be shown alive counts as idle after this long without a sign.
pub const SILENCE: i64 = 10 * MINUTE;

/// The same for one whose process runs. An interrupted turn fires no hook, but nor does reading.
pub const LONG_SILENCE: i64 = 30 * MINUTE;

/// News of another clone comes only when it pushes and this one pulls.
const SILENCE_OF_A_CLONE: i64 = 180 * MINUTE;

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
    /// Whether a hook has been seen to fire for it.
    pub has_hooks: bool,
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

impl Serialize for Liveness {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.label())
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// Tells it from a later process with the same pid.
    pub started: u64,
    /// The host and pid namespace in which `pid` has its meaning.
    pub space: String,
    /// Tells this run of the machine from earlier ones.
    pub boot: String,
}

/// The facts that [`sight`] goes by. Some are costly to find, so it asks only for those it needs.
pub trait Signs {
    /// What the session or subagent with this id last reported, and when.
    fn reported(&self, id: &str) -> Option<(Presence, Time)>;

    /// `None` if it cannot be told.
    fn is_running(&self, process: &Process) -> Option<bool>;

    /// Whether something that it started in the last `millis` still runs.
    fn runs_command(&self, process: &Process, millis: i64) -> bool;

    /// The session that `/clear` last gave the process, and when.
    fn cleared(&self, process: &Process) -> Option<(SessionId, Time)>;
}

/// What is known of `actor`, which last recorded an event at `active`.
pub fn sight(signs: &impl Signs, actor: &Actor, active: Time, now: Time) -> Sighting {
    if actor.pulled_from.is_some() {
        let is_recent = active.age(now) < SILENCE_OF_A_CLONE;
        let liveness = if is_recent { Liveness::Working } else { Liveness::Away };
        return Sighting { liveness, last_seen: active, process: None };
    }
    let (Some(session), Some(id)) = (&actor.session, actor.id()) else {
        return Sighting { liveness: Liveness::Away, last_seen: active, process: None };
    };
    let (own, noted) = signs.reported(&id).unwrap_or_default();
    // A subagent has turns of its own, but lives and dies with its session.
    let whole = match actor.agent {
        Some(_) => signs.reported(session).unwrap_or_default().0,
        None => own.clone(),
    };
    let last_seen = if noted.age(now) < active.age(now) { noted } else { active };
    let process = own.process.or(whole.process);
    let running = |process: &Option<Process>| signs.is_running(process.as_ref()?);
    let alive = running(&process).or_else(|| {
        [&own.host, &whole.host].into_iter().find_map(running).filter(|running| !running)
    });
    let cleared = process.as_ref().and_then(|process| signs.cleared(process));
    let is_replaced = cleared.is_some_and(|(newest, at)| at >= noted && newest != *session);
    // An interrupted subagent sends no last word, so its process alone does not keep it at work.
    let vouching = process.as_ref().filter(|_| alive == Some(true) && whole.turn == Turn::Working);
    let silence = last_seen.age(now);
    let is_at_work = || match vouching {
        _ if silence < SILENCE.saturating_add(own.call_timeout) => true,
        Some(process) => silence < LONG_SILENCE || signs.runs_command(process, silence),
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
