//! What a harness sends to a hook.

use std::io::{self, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::base::json::Nesting;
use crate::base::time::DAY;
use crate::base::{json, limits, text};
use crate::domain::Actor;
use crate::harness::Harness;

/// What is not kept costs no memory, so a tool's response may hold any number of values.
#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
pub struct Payload {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    agent_id: Option<String>,
    pub cwd: Option<String>,
    pub source: Option<String>,
    #[serde(deserialize_with = "json::optional_field")]
    pub prompt: Option<Value>,
    pub tool_name: Option<String>,
    #[serde(deserialize_with = "json::field")]
    pub tool_input: Value,
    /// Where a patch that came through the shell applies.
    pub workspace_cwd: Option<String>,
    pub tool_target_is_remote: Option<bool>,
    /// What goes on running after a Stop.
    #[serde(deserialize_with = "json::optional_field")]
    pub background_tasks: Option<Value>,
    /// The end of what the model said in the turn.
    #[serde(rename = "last_assistant_message", alias = "prompt_response")]
    #[serde(deserialize_with = "json::optional_field")]
    pub last_words: Option<Value>,
    pub transcript_path: Option<String>,
    pub turn_id: Option<IgnoredAny>,
    #[serde(deserialize_with = "json::optional_field")]
    pub timestamp: Option<Value>,
    pub permission_mode: Option<IgnoredAny>,
    pub tool_use_id: Option<IgnoredAny>,
    pub cursor_version: Option<IgnoredAny>,
    #[serde(deserialize_with = "json::field")]
    workspace_roots: Value,
    /// Where a subagent has a session id of its own.
    parent_agent_id: Option<String>,

    // Other spellings, which `parse` moves to the fields above. As aliases, they would make a
    // payload that has both an error.
    conversation_id: Option<String>,
    #[serde(rename = "hookEventName")]
    pub camel_event: Option<String>,
    #[serde(rename = "sessionId")]
    camel_session: Option<String>,
    #[serde(rename = "agentId")]
    camel_agent: Option<String>,
    #[serde(rename = "parentAgentId")]
    camel_parent: Option<String>,
    #[serde(rename = "toolName")]
    camel_tool: Option<String>,
    #[serde(rename = "toolArgs", deserialize_with = "json::optional_field")]
    camel_input: Option<Value>,
}

/// Reads to the end of the payload, since whoever sent it may keep the pipe open.
pub fn read(from: impl Read) -> io::Result<String> {
    let payload = OneValue { from, nesting: Nesting::default(), has_ended: false };
    limits::read_text(payload, limits::HOOK_PAYLOAD)
}

/// Ends with the read that closes the first bracket.
struct OneValue<R> {
    from: R,
    nesting: Nesting,
    has_ended: bool,
}

impl<R: Read> Read for OneValue<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if self.has_ended { 0 } else { self.from.read(buffer)? };
        let nesting = &mut self.nesting;
        self.has_ended |= buffer[..length]
            .iter()
            .any(|&byte| nesting.step(byte) && nesting.depth == 0 && matches!(byte, b'}' | b']'));
        Ok(length)
    }
}

impl Payload {
    pub fn parse(input: &str) -> Result<Payload, String> {
        let input = text::without_bom(input).trim_start();
        // serde would also fill the fields from an array, by position.
        if !input.starts_with('{') {
            return Err("the payload on stdin is not a JSON object".to_owned());
        }
        serde_json::from_str(&text::mend_surrogates(input))
            .map(Payload::in_usual_spelling)
            .map_err(|error| format!("the payload on stdin is malformed: {error}"))
    }

    fn in_usual_spelling(mut self) -> Payload {
        self.hook_event_name = self.hook_event_name.or(self.camel_event.clone());
        let session = self.session_id.or(self.camel_session.take()).or(self.conversation_id.take());
        self.session_id = self.parent_agent_id.take().or(self.camel_parent.take()).or(session);
        self.agent_id = self.agent_id.or(self.camel_agent.take());
        self.tool_name = self.tool_name.or(self.camel_tool.take());
        let input = self.camel_input.take().unwrap_or(self.tool_input);
        // Some send the arguments as the model wrote them, in a string.
        let decoded = input.as_str().and_then(|it| json::parse(it).ok()).filter(Value::is_object);
        self.tool_input = decoded.unwrap_or(input);
        self
    }

    /// Where the agent is.
    pub fn folder(&self) -> Option<&str> {
        let folders = [self.cwd.as_deref(), self.workspace_roots[0].as_str()];
        folders.into_iter().flatten().find(|folder| !folder.is_empty())
    }

    pub fn transcript_has(&self, part: &str) -> bool {
        self.transcript_path.as_ref().is_some_and(|path| path.contains(part))
    }

    /// How long a shell call says that it may take, in milliseconds.
    pub fn call_timeout(&self) -> i64 {
        let input = &self.tool_input;
        let stated = ["timeout", "timeoutMs"].into_iter().find_map(|key| input[key].as_i64());
        stated.filter(|_| input["run_in_background"] != true).unwrap_or(0).clamp(0, DAY)
    }

    pub fn actor(&self, harness: &dyn Harness) -> Actor {
        let id = |id: &Option<String>| {
            Some(text::line(id.as_deref()?, limits::ID / 2 - 1)).filter(|id| !id.is_empty())
        };
        let session = id(&self.session_id);
        // A subagent with a session of its own may repeat that as its agent id.
        let agent =
            id(&self.agent_id).filter(|agent| session.as_ref().is_some_and(|it| it != agent));
        Actor {
            harness: Some(harness.name().into()),
            session: session.map(Into::into),
            agent,
            ..Actor::default()
        }
    }
}
