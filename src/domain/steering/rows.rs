//! The folded state of steering. A hook reads it on every call, so it holds no text.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::events::Addressee;
use crate::base::time::Time;
use crate::domain::project::rows::Pointer;
use crate::domain::version::Version;
use crate::domain::{Actor, JobId, TrackId};
use crate::log::Seq;

/// By id: a session or subagent that has recorded something.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Agent {
    /// As it last appeared.
    pub by: Actor,
    pub first_seq: Seq,
    pub last_at: Time,
    /// The last track that it worked on.
    pub track: Option<TrackId>,
    /// Its last event that was more than bookkeeping.
    pub worked_seq: Seq,
    pub worked_at: Time,
    pub last_job: Option<JobId>,
    /// The last time that the Stop hook gave up sending it back to work.
    pub let_go: Option<Seq>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Audience {
    Everyone,
    Track(TrackId),
    Agent(String),
}

/// An event that agents are to be told of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Letter {
    pub event: Pointer,
    pub author: Option<String>,
    pub audience: Audience,
}

/// One row for the project: the latest letters, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mail {
    pub letters: VecDeque<Letter>,
    /// Agents' decisions. They are many, and must not push the others out.
    pub routine: VecDeque<Letter>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Stop {
    pub seq: Seq,
    pub track: TrackId,
    pub of: Addressee,
    /// For a goal, who had it.
    pub holder: Option<Actor>,
    pub version: Version,
}

/// One row for the project: the stops that are in force.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stops(pub Vec<Stop>);

crate::log::tables! {
    Agent = "agent",
    Mail = "mail",
    Stops = "stops",
}

impl Stop {
    /// Whether it was made for exactly this addressee.
    pub fn is_of(&self, track: TrackId, of: &Addressee) -> bool {
        self.of == *of && (of.goal.is_none() || self.track == track)
    }

    /// A person at a shell is never stopped. A session's stop covers its subagents.
    pub fn holds_back(&self, by: &Actor) -> bool {
        let is_within =
            |id: &String| by.id().as_ref() == Some(id) || by.session.as_deref() == Some(id);
        let is_holder = |it: &Actor| it.is(by) || it.id().as_ref().is_some_and(is_within);
        !by.is_at_shell()
            && (self.of.is_everyone()
                || self.of.session.iter().any(is_within)
                || self.holder.iter().any(is_holder))
    }
}
