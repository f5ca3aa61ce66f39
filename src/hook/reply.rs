//! A hook's answer, in the form that each harness honours.

use serde_json::{Value, json};

use super::payload::Event;
use crate::harness::Harness;

#[derive(Debug, Default)]
pub struct Reply {
    /// For the model.
    pub context: Option<String>,
    /// For the user.
    pub warning: Option<String>,
}

impl Reply {
    /// `None` when there is nothing to say.
    pub fn render(self, harness: Harness, event: Event) -> Option<Value> {
        let event_name = match (event, harness) {
            (Event::SessionStart, _) => "SessionStart",
            (Event::PromptSubmit, Harness::Gemini) => "BeforeAgent",
            (Event::PromptSubmit, _) => "UserPromptSubmit",
            (_, Harness::Gemini) => "BeforeTool",
            _ => "PreToolUse",
        };
        let mut reply = Value::Null;
        if let Some(context) = self.context {
            reply["hookSpecificOutput"] =
                json!({"hookEventName": event_name, "additionalContext": context});
        }
        if let Some(warning) = self.warning {
            reply["systemMessage"] = warning.into();
        }
        Some(reply).filter(|reply| !reply.is_null())
    }
}
