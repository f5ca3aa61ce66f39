//! Who acts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CheckoutId, SessionId};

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
}

impl Actor {
    /// The `harness` of a caller at a shell.
    pub const SHELL: &str = "cli";

    /// Whether it came over MCP with no session id, and so could be any of the sessions.
    pub fn is_unidentified(&self) -> bool {
        self.session.is_none() && self.harness.as_deref() != Some(Actor::SHELL)
    }

    /// The session, with the subagent after a `#`. This is the form that `session_id` takes.
    pub fn id(&self) -> Option<String> {
        let session = self.session.as_ref()?;
        Some(self.agent.as_ref().map_or(session.to_string(), |agent| format!("{session}#{agent}")))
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
            || self.id().is_some_and(|id| id == name || (name.len() >= 8 && id.contains(name)))
    }

    /// How it is named in a reply.
    pub fn name(&self) -> String {
        match self.id() {
            Some(id) => format!("session {}", crate::base::text::name(&id)),
            None => "a caller with no session id".to_owned(),
        }
    }

    /// Whether both are the same session and subagent. All anonymous callers are one.
    pub fn is(&self, other: &Actor) -> bool {
        self.session == other.session && self.agent == other.agent
    }

    /// Whether both are the same, or one is the other's subagent.
    pub fn works_with(&self, other: &Actor) -> bool {
        self.session == other.session
            && (self.agent == other.agent || self.agent.is_none() || other.agent.is_none())
    }
}
