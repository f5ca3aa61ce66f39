//! The stored events of steering. An older release may skip them, and then does not pass them on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::domain::{GoalId, events};

events!(SteeringEvent {
    MessageSent = "message_sent", version 1, required false;
    WorkStopped = "work_stopped", version 1, required false;
    WorkResumed = "work_resumed", version 1, required false;
    AgentLetGo = "agent_let_go", version 1, required false;
});

/// With neither a goal nor a session, everyone in the project.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Addressee {
    /// Whoever works on this goal of the record's track.
    pub goal: Option<GoalId>,
    /// A session, with any subagent after a `#`.
    pub session: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MessageSent {
    pub text: String,
    #[serde(flatten)]
    pub to: Addressee,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkStopped {
    pub reason: String,
    #[serde(flatten)]
    pub of: Addressee,
}

/// Lifts the stop that has the same addressee, or with everyone all stops.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkResumed {
    #[serde(flatten)]
    pub of: Addressee,
}

/// The Stop hook no longer sends the actor back to its unfinished goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentLetGo {
    pub goal: GoalId,
    /// Why, as it follows "let go".
    pub reason: String,
}

impl Addressee {
    pub fn is_everyone(&self) -> bool {
        *self == Addressee::default()
    }

    pub fn name(&self) -> String {
        match (&self.goal, &self.session) {
            (Some(goal), _) => format!("goal {}", text::name(goal)),
            (_, Some(id)) => format!("session {}", crate::domain::short_id(id)),
            _ => "everyone".to_owned(),
        }
    }

    /// As the options of a command.
    pub fn options(&self) -> String {
        match (&self.goal, &self.session) {
            (Some(goal), _) => format!("--goal={}", text::for_shell(goal)),
            (_, Some(id)) => format!("--session={}", text::for_shell(id)),
            _ => "--all".to_owned(),
        }
    }
}

impl SteeringEvent {
    pub fn describe(&self, max: usize) -> Vec<String> {
        vec![match self {
            Self::MessageSent(it) => {
                format!("told {}: {}", it.to.name(), text::line(&it.text, max))
            }
            Self::WorkStopped(it) => {
                format!("stopped {}: {}", it.of.name(), text::line(&it.reason, max))
            }
            Self::WorkResumed(it) => format!("resumed {}", it.of.name()),
            Self::AgentLetGo(it) => {
                format!("was let go from {} {}", text::name(&it.goal), text::line(&it.reason, max))
            }
        }]
    }
}
