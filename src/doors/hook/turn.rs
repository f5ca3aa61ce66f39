//! What each event does, once the hook knows its project and its caller.

use serde_json::json;

use super::payload::{Event, Payload};
use super::pre_tool::PreTool;
use super::reply::Reply;
use super::tools;
use crate::base::{limits, text};
use crate::domain::fleet::presence::{Presence, Turn};
use crate::error::Result;
use crate::harness::Harness;
use crate::ops::fleet::{messages, project_index, recent_edits};
use crate::ops::{Context, turns};
use crate::views::guard;
use crate::workspace::presence;

pub struct Handler<'a> {
    pub context: &'a Context,
    pub harness: Harness,
    pub event: Event,
    pub payload: &'a Payload,
}

impl Handler<'_> {
    pub fn handle(&self, reply: &mut Reply) -> Result<(), String> {
        let Handler { context, harness, event, payload } = *self;
        let presence = self.presence();
        let (outcome, reported) = context.with_presence(&presence, || match event {
            Event::PreToolUse => {
                PreTool { context, harness, presence: &presence, reply }.handle(payload)
            }
            _ => self.at_boundary(reply).map_err(|error| error.to_string()),
        });
        // The session's claims in other projects go by its presence there.
        if !matches!(event, Event::PreToolUse | Event::PostToolUse | Event::PreCompact) {
            for other in project_index::of_caller(context) {
                let _ = other.with_presence(&presence, || {
                    (event == Event::SessionEnd).then(|| turns::release_session(&other))
                });
            }
        }
        outcome.and(reported.map_err(|error| error.to_string()))
    }

    /// What this event shows about the session.
    fn presence(&self) -> impl Fn(&mut Presence) {
        let turn = match self.event {
            // Compaction can come in the middle of a turn, and dsh's SessionStart after one began.
            Event::SessionStart
                if self.payload.source.as_deref() == Some("compact")
                    || self.harness == Harness::Dsh =>
            {
                None
            }
            Event::PreCompact | Event::PostToolUse | Event::Other => None,
            Event::PromptSubmit | Event::PreToolUse | Event::SubagentStart => Some(Turn::Working),
            Event::SessionStart | Event::Stop => Some(Turn::Over),
            Event::SubagentStop
                if self.context.by.agent.is_none() && self.harness != Harness::Dsh =>
            {
                None
            }
            Event::SessionEnd | Event::SubagentStop => Some(Turn::Ended),
        };
        let (process, host) = (self.harness.session_process(), self.harness.host_process());
        let is_dead = |host: &_| presence::is_dead(&self.context.log, host);
        let is_quiet =
            self.event == Event::Stop && self.payload.background_tasks == Some(json!([]));
        let call_timeout = tools::timeout(&self.payload.tool_input);
        move |presence| {
            presence.call_timeout = if turn.is_some() { call_timeout } else { 0 };
            if is_quiet && std::mem::take(&mut presence.has_subagents) {
                presence.subagents_ended = Some(crate::base::time::Time::now());
            }
            presence.turn = turn.unwrap_or(presence.turn);
            presence.process = process.clone();
            // This hook shows that the session has outlived a dead server after all.
            presence.host = presence.host.take().filter(|host| !is_dead(host)).or(host.clone());
        }
    }

    fn at_boundary(&self, reply: &mut Reply) -> Result<()> {
        let context = self.context;
        match self.event {
            // dsh does not wait for this hook, so its brief goes out with the first prompt.
            Event::SessionStart if self.harness == Harness::Dsh => {}
            Event::SessionStart => {
                if self.payload.source.as_deref() == Some("clear") {
                    presence::report_cleared(
                        context.notes(),
                        &context.by,
                        self.harness.session_process(),
                    );
                }
                reply.add_context(turns::brief(context, limits::BRIEF)?);
            }
            Event::PromptSubmit => self.prompt(reply)?,
            Event::PostToolUse => reply.add_news(messages::waiting(&context.log, &context.by)),
            Event::Stop => turns::save_position(context, "stop")?,
            Event::PreCompact => turns::save_position(context, "pre-compact")?,
            Event::SessionEnd => turns::end_session(context)?,
            _ => {}
        }
        Ok(())
    }

    fn prompt(&self, reply: &mut Reply) -> Result<()> {
        let context = self.context;
        let is_dsh = self.harness == Harness::Dsh;
        // dsh submits injected context as a prompt too.
        if is_dsh
            && self
                .payload
                .prompt
                .as_ref()
                .and_then(|it| it.as_str())
                .is_some_and(|it| it.trim_start().starts_with("[scope]"))
        {
            return Ok(());
        }
        // dsh drops injected context at a compaction without notice, so this line is repeated.
        let identity = context.by.id().filter(|_| is_dsh).map(|id| {
            let values = json!({"session_id": id, "workspace": text::clip(&context.invocation.folder.to_string_lossy(), 1_000)});
            format!("[scope] Pass {values} to scope's tools. If you have lost your place, call status.")
        });
        reply.add_news(messages::waiting(&context.log, &context.by));
        let said = reply.context.iter().chain(&identity);
        let taken: usize = said.map(|it| it.len().min(2_000) + 1).sum();
        if !turns::is_briefed(context) && (context.by.agent.is_none() || is_dsh) {
            reply.add_context(turns::brief(context, limits::BRIEF - taken)?);
        } else {
            reply.add_context(recent_edits::reminder(context)?.as_ref().map(guard::reminder));
        }
        if turns::is_briefed(context) {
            reply.add_context(identity);
        }
        Ok(())
    }
}
