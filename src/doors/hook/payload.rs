//! What a harness sends to a hook.

use std::io::{self, Read};

use heck::ToKebabCase;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::base::json::Nesting;
use crate::base::{json, limits, text};
use crate::domain::Actor;
use crate::harness::Harness;

/// What is not kept costs no memory, so a tool's response may hold any number of values.
#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
pub struct Payload {
    pub hook_event_name: Option<String>,
    session_id: Option<String>,
    agent_id: Option<String>,
    pub cwd: Option<String>,
    pub source: Option<String>,
    #[serde(deserialize_with = "json::optional_field")]
    pub prompt: Option<Value>,
    pub tool_name: Option<String>,
    #[serde(deserialize_with = "json::field")]
    pub tool_input: Value,
    /// Codex: where a patch that came through the shell applies.
    pub workspace_cwd: Option<String>,
    pub tool_target_is_remote: Option<bool>,
    /// Claude Code: what goes on running after a Stop.
    #[serde(deserialize_with = "json::optional_field")]
    pub background_tasks: Option<Value>,
    transcript_path: Option<String>,
    turn_id: Option<IgnoredAny>,
    timestamp: Option<IgnoredAny>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    SessionStart,
    PromptSubmit,
    PreToolUse,
    PostToolUse,
    Stop,
    PreCompact,
    SessionEnd,
    SubagentStart,
    SubagentStop,
    /// One at which `scope` has nothing to do.
    Other,
}

impl Event {
    /// Takes `scope`'s own names and every harness's.
    pub fn named(name: &str) -> Option<Event> {
        Some(match name.to_kebab_case().as_str() {
            "session-start" => Event::SessionStart,
            "prompt-submit" | "user-prompt-submit" | "before-agent" => Event::PromptSubmit,
            "pre-tool-use" | "before-tool" => Event::PreToolUse,
            "stop" | "stop-failure" | "after-agent" => Event::Stop,
            "pre-compact" | "pre-compress" => Event::PreCompact,
            "session-end" => Event::SessionEnd,
            "subagent-start" => Event::SubagentStart,
            "subagent-stop" => Event::SubagentStop,
            "post-tool-use" | "after-tool" => Event::PostToolUse,
            "post-tool-use-failure" | "post-compact" => Event::Other,
            _ => return None,
        })
    }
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
            .map_err(|error| format!("the payload on stdin is malformed: {error}"))
    }

    /// For a hook that was not told its harness. Each one's payloads have a mark of their own.
    pub fn harness(&self) -> Harness {
        let event = self.hook_event_name.as_deref().unwrap_or_default();
        match self.transcript_path.as_deref() {
            _ if self.timestamp.is_some()
                || event.starts_with("Before")
                || event.starts_with("After") =>
            {
                Harness::Gemini
            }
            _ if self.turn_id.is_some() || self.tool_name.as_deref() == Some("apply_patch") => {
                Harness::Codex
            }
            Some("")
                if self
                    .session_id
                    .as_ref()
                    .is_some_and(|id| id.len() >= 36 || id.starts_with("session-")) =>
            {
                Harness::Dsh
            }
            Some(path) if path.contains("rollout-") => Harness::Codex,
            _ => Harness::Claude,
        }
    }

    pub fn actor(&self, harness: Harness) -> Actor {
        let id = |id: &Option<String>| {
            Some(text::line(id.as_deref()?, limits::ID / 2 - 1)).filter(|id| !id.is_empty())
        };
        let session = id(&self.session_id);
        // dsh gives a subagent a session of its own, and repeats that as its agent id.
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
