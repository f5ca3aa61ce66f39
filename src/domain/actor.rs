//! Who acts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CheckoutId, CloneId, SessionId};
use crate::base::text;

/// Who acted, and where. Everything may be unknown.
///
/// Callers choose these strings, so they live in the body, where a redaction can reach them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Actor {
    /// The agent program, or `cli` for a shell.
    pub harness: Option<String>,
    pub session: Option<SessionId>,
    /// The subagent within the session.
    pub agent: Option<String>,
    /// The id of the worktree or clone.
    pub checkout: Option<CheckoutId>,
    pub branch: Option<String>,
    /// git's `user.name`, for a person who uses the commands that steer. Empty if git has none.
    pub person: Option<String>,
    /// The clone in which it acted, if the event was adopted from there.
    pub pulled_from: Option<CloneId>,
}

impl Actor {
    /// The `harness` of a caller at a shell.
    pub const SHELL: &str = "cli";

    /// Whether it came over MCP with no session id, and so could be any of the sessions.
    pub fn is_unidentified(&self) -> bool {
        self.session.is_none() && self.harness.as_deref() != Some(Actor::SHELL)
    }

    /// Whether it is at a shell that is no agent's.
    pub fn is_at_shell(&self) -> bool {
        self.session.is_none() && !self.is_unidentified()
    }

    /// The session, with the subagent after a `#`. This is the form that `session_id` takes.
    pub fn id(&self) -> Option<String> {
        let session = self.session.as_ref()?;
        Some(self.agent.as_ref().map_or(session.to_string(), |agent| format!("{session}#{agent}")))
    }

    /// Its id, kept apart from the same one in any other clone.
    pub fn key(&self) -> Option<String> {
        Some(self.id()? + &String::from_iter(self.pulled_from.iter().map(|it| format!("@{it}"))))
    }

    pub fn set_id(&mut self, id: &str) {
        let parts =
            id.split_once('#').filter(|(session, agent)| !session.is_empty() && !agent.is_empty());
        self.session = Some(parts.map_or(id, |(session, _)| session).into());
        self.agent = parts.map(|(_, agent)| agent.to_owned());
    }

    /// Whether a person could mean this actor by `name`: its session, its whole id, or a part of
    /// that long enough to be no accident.
    pub fn answers_to(&self, name: &str) -> bool {
        self.session.as_deref() == Some(name)
            || self.id().is_some_and(|id| {
                id == name || short_id(&id) == name || (name.len() >= 8 && id.contains(name))
            })
    }

    /// How it is named in every view: an agent by its harness, the start of its id and its branch.
    pub fn name(&self) -> String {
        let named =
            |before: &str, it: &String| format!("{before}{}", text::name(&text::clip(it, 60)));
        let harness =
            self.harness.as_ref().filter(|it| *it != Actor::SHELL).map(|it| named("", it) + " ");
        let branch = self.branch.as_ref().map(|it| named(" on ", it)).unwrap_or_default();
        let name = match (self.id(), self.person.as_deref()) {
            (Some(id), _) => {
                format!("{}session {}{branch}", harness.unwrap_or_default(), short_id(&id))
            }
            (None, Some("")) => "a person".to_owned(),
            (None, Some(person)) => format!("{} (a person)", text::name(person)),
            (None, None) => "a caller with no session id".to_owned(),
        };
        name + &String::from_iter(self.pulled_from.iter().map(|it| format!(" in {}", it.name())))
    }

    /// Whether both are the same session and subagent. All anonymous callers of a clone are one.
    pub fn is(&self, other: &Actor) -> bool {
        self.has_session_of(other) && self.agent == other.agent
    }

    /// Whether both are the same, or one is the other's subagent.
    pub fn works_with(&self, other: &Actor) -> bool {
        self.has_session_of(other)
            && (self.agent == other.agent || self.agent.is_none() || other.agent.is_none())
    }

    fn has_session_of(&self, other: &Actor) -> bool {
        self.session == other.session && self.pulled_from == other.pulled_from
    }
}

/// The start of a long id, and of its subagent's.
pub fn short_id(id: &str) -> String {
    let start = |part| match part {
        short if str::len(short) <= 20 => short,
        // Such a UUID begins with the time, and those of one minute have the same eight digits.
        timed if timed.get(13..15) == Some("-7") => text::head(timed, 13),
        long if long.bytes().take(8).all(|it| it.is_ascii_hexdigit()) => text::head(long, 8),
        long => text::head(long, 20),
    };
    text::name(&Vec::from_iter(id.splitn(2, '#').map(start)).join("#"))
}
