//! dsh gives a subagent a session of its own and never names its parent. The parent is taken to be
//! the session that had just called the `subagent` tool, so that the two do not block each other.

use serde::{Deserialize, Serialize};

use crate::base::time::{MINUTE, Time};
use crate::domain::Actor;
use crate::workspace::notes::{Note, Notes};

/// A session's id, under [`EXPECTING`] and then under its child's.
#[derive(Serialize, Deserialize)]
struct ParentSession(String);

const EXPECTING: &str = "expecting";

impl Note for ParentSession {
    const KIND: &str = "dsh";

    fn decode(bytes: &[u8]) -> Option<Self> {
        String::from_utf8(bytes.to_vec()).ok().map(ParentSession)
    }

    fn encode(&self) -> Vec<u8> {
        self.0.clone().into()
    }
}

pub fn expect_child(by: &Actor, notes: Notes) -> crate::log::Result<()> {
    notes.put(EXPECTING, &ParentSession(by.session.as_deref().unwrap_or_default().into()))
}

pub fn as_subagent(by: &Actor, notes: Notes) -> Option<Actor> {
    let child = by.session.as_deref().filter(|id| !id.starts_with("session-"))?;
    let id = format!("parent/{child}");
    let adopt = || {
        notes.get::<ParentSession>(EXPECTING).filter(|(parent, at)| {
            at.age(Time::now()) < MINUTE && parent.0 != child && notes.put(&id, parent).is_ok()
        })
    };
    let (ParentSession(parent), _) = notes.get(&id).or_else(adopt)?;
    Some(Actor { session: Some(parent.into()), agent: Some(child.into()), ..by.clone() })
}
