//! A hook's answer, in the form that each harness honours.

use serde_json::{Value, json};

use super::payload::Event;
use crate::harness::Harness;
use crate::ops::fleet::messages::News;
use crate::views::guard;

#[derive(Debug, Default)]
pub struct Reply {
    /// For the model.
    pub context: Option<String>,
    /// For the user.
    pub warning: Option<String>,
    /// Why the tool call must not run. No reply ever approves one.
    pub denial: Option<String>,
    /// Replaces the tool call's input.
    pub input: Option<Value>,
    /// The news that `context` or `denial` carries.
    pub news: Option<News>,
}

impl Reply {
    pub fn add_context(&mut self, more: impl Into<Option<String>>) {
        let parts: Vec<_> = self.context.take().into_iter().chain(more.into()).collect();
        self.context = (!parts.is_empty()).then(|| parts.join("\n"));
    }

    pub fn add_news(&mut self, news: Option<News>) {
        self.add_context(news.as_ref().map(guard::news));
        self.news = news;
    }

    /// `None` when there is nothing to say.
    pub fn render(self, harness: Harness, event: Event) -> Option<Value> {
        let is_gemini = harness == Harness::Gemini;
        let event_name = match (event, is_gemini) {
            (Event::SessionStart, _) => "SessionStart",
            (Event::PromptSubmit, true) => "BeforeAgent",
            (Event::PromptSubmit, false) => "UserPromptSubmit",
            (Event::PostToolUse, true) => "AfterTool",
            (Event::PostToolUse, false) => "PostToolUse",
            (_, true) => "BeforeTool",
            (_, false) => "PreToolUse",
        };
        // Codex drops a denial that has a key it does not know, so a denial says nothing else.
        if let Some(reason) = self.denial {
            return Some(match is_gemini {
                true => json!({"decision": "deny", "reason": reason}),
                false => json!({"hookSpecificOutput": {
                    "hookEventName": event_name, "permissionDecision": "deny", "permissionDecisionReason": reason,
                }}),
            });
        }
        let mut reply = Value::Null;
        let input_key = if is_gemini { "tool_input" } else { "updatedInput" };
        for (key, value) in
            [("additionalContext", self.context.map(Value::from)), (input_key, self.input)]
        {
            if let Some(value) = value {
                reply["hookSpecificOutput"]["hookEventName"] = event_name.into();
                reply["hookSpecificOutput"][key] = value;
            }
        }
        if let Some(warning) = self.warning {
            reply["systemMessage"] = warning.into();
        }
        Some(reply).filter(|reply| !reply.is_null())
    }
}
