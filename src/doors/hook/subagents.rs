//! dsh gives a subagent a session of its own and never names its parent. The parent is taken to be
//! the session that had just called the `subagent` tool, so that the two do not block each other.

use crate::base::time::{MINUTE, Time};
use crate::domain::Actor;
use crate::error::Result;
use crate::log::Note;
use crate::ops::Context;

const EXPECTED: &str = "dsh/expecting";

pub fn expect_child(context: &Context) -> Result<()> {
    Ok(context
        .log
        .store
        .put_note(EXPECTED, context.by.session.as_deref().unwrap_or_default().as_bytes())?)
}

/// The caller as its parent's subagent, if it is one.
pub fn as_subagent(context: &Context) -> Option<Actor> {
    let child = context.by.session.as_ref().filter(|id| !id.starts_with("session-"))?;
    let (store, key) = (&context.log.store, format!("dsh/parent/{child}"));
    let adopt = || {
        let is_recent =
            |note: &Note| note.at.age(Time::now()) < MINUTE && note.bytes != child.as_bytes();
        store
            .note(EXPECTED)
            .filter(|note| is_recent(note) && store.put_note(&key, &note.bytes).is_ok())
    };
    let parent = String::from_utf8(store.note(&key).or_else(adopt)?.bytes).ok()?;
    Some(Actor {
        session: Some(parent.into()),
        agent: Some(child.to_string()),
        ..context.invocation.by.clone()
    })
}
