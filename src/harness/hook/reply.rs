//! A hook's answer.

use serde_json::{Value, json};

use crate::domain::hook::HookEvent;

#[derive(Clone)]
pub struct HookReply {
    /// For the model.
    pub context: Option<String>,
    /// For the user.
    pub warning: Option<String>,
    /// Why the tool call must not run. No reply ever approves one.
    pub denial: Option<String>,
    /// Why the turn must not end.
    pub objection: Option<String>,
    /// Replaces the tool call's input.
    pub input: Option<Value>,
}

impl HookReply {
    pub fn in_usual_form(self, event: HookEvent) -> Value {
        let event = match event {
            HookEvent::SessionStart => "SessionStart",
            HookEvent::PromptSubmit => "UserPromptSubmit",
            HookEvent::PostToolUse => "PostToolUse",
            _ => "PreToolUse",
        };
        let Some(reason) = self.denial else { return self.nested(event, "updatedInput") };
        // Codex drops a denial that has a key it does not know, so a denial says nothing else.
        json!({"hookSpecificOutput": {
            "hookEventName": event,
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }})
    }

    /// All but a denial, with the harness's names for the event and for a tool's input.
    pub fn nested(self, event: &str, input_key: &str) -> Value {
        let (mut reply, context) = (Value::Null, self.context.map(Value::from));
        for (key, value) in [("additionalContext", context), (input_key, self.input)] {
            if let Some(value) = value {
                reply["hookSpecificOutput"]["hookEventName"] = event.into();
                reply["hookSpecificOutput"][key] = value;
            }
        }
        if let Some(reason) = self.objection {
            (reply["decision"], reply["reason"]) = ("block".into(), reason.into());
        }
        if let Some(warning) = self.warning {
            reply["systemMessage"] = warning.into();
        }
        reply
    }
}
