//! Cursor. This follows its documentation and public captures, and has not been run in it.

use std::path::Path;

use serde_json::{Value, json};

use super::hook::{HookReply, Likeness, Payload, ToolCall};
use super::install::hooks::{FlatForm, HookTable};
use super::install::server::JsonServer;
use super::install::{Piece, Program, Site, json};
use super::{Harness, NOT_RUN, Offer, Spec, id_in};
use crate::domain::Actor;
use crate::domain::hook::{HookEvent, HookHabits, Identification};
use crate::workspace::shell::Dialect;

static SPEC: Spec = Spec {
    name: "cursor",
    title: "Cursor",
    folder: ".cursor",
    offer: Offer::WhenNamed,
    borrows_hooks_of: &["claude"],
    // One name that it does not know voids the whole file.
    events: &[
        ("sessionStart", HookEvent::SessionStart),
        ("beforeSubmitPrompt", HookEvent::PromptSubmit),
        ("preToolUse", HookEvent::PreToolUse),
        ("postToolUse", HookEvent::PostToolUse),
        ("stop", HookEvent::Stop),
        ("preCompact", HookEvent::PreCompact),
        ("sessionEnd", HookEvent::SessionEnd),
    ],
    habits: HookHabits {
        // No account shows that it rewrites the input of an MCP call.
        identification: Identification::Model,
        takes_context_before_tool: false,
        hides_workdir: true,
        may_drop_prompt_context: true,
        ends_compaction_silently: true,
        ..HookHabits::USUAL
    },
    caveat: Some(NOT_RUN),
    needs_json_reply: true,
    ..Spec::USUAL
};

pub struct Cursor;

impl Harness for Cursor {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    /// It marks its shell, but does not name the session.
    fn shell_caller(&self) -> Option<Actor> {
        id_in("CURSOR_AGENT").map(|_| Actor::default())
    }

    fn likeness(&self, payload: &Payload) -> Likeness {
        if payload.cursor_version.is_some() { Likeness::Marked } else { Likeness::Unlike }
    }

    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>> {
        Some(match name {
            "Write" | "StrReplace" | "Delete" | "ApplyPatch" | "EditNotebook" => {
                ToolCall::any_edit(input)
            }
            "Shell" => ToolCall::shell(input, Dialect::NATIVE),
            _ => {
                // The server is not named, and another may have a tool such as `release`.
                let tool = name.strip_prefix("MCP:")?;
                let is_telling = |key: &&str| !input[key].is_null();
                let is_own =
                    tool.contains('_') || ["issue_id", "next_action"].iter().any(is_telling);
                if is_own { ToolCall::Own(tool) } else { ToolCall::Other }
            }
        })
    }

    /// Its own form and Claude Code's together, since it may be running either's hooks.
    fn render(&self, event: HookEvent, reply: HookReply) -> Value {
        if let Some(reason) = reply.denial.clone() {
            let mut denial = reply.in_usual_form(event);
            denial["permission"] = "deny".into();
            (denial["user_message"], denial["agent_message"]) = (json!(reason), json!(reason));
            return denial;
        }
        let mut rendered = json!({});
        if event == HookEvent::PromptSubmit {
            rendered["continue"] = true.into();
        }
        for (key, text) in
            [("additional_context", reply.context), ("followup_message", reply.objection)]
        {
            if let Some(text) = text {
                rendered[key] = text.into();
            }
        }
        rendered
    }

    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece> {
        let form = FlatForm { timeout_key: "timeout", windows_key: None };
        vec![
            Piece::new(site.folder().join("mcp.json"), JsonServer::new(site, program)),
            Piece::new(site.folder().join("hooks.json"), HookTable::flat(&SPEC, program, form)),
        ]
    }

    fn syntax_flaw(&self, path: &Path, text: &str) -> Option<String> {
        let lacks_version = path.ends_with("hooks.json")
            && json::value(text).is_ok_and(|it| it["version"].is_null());
        json::flaw(path, text, true).or(lacks_version.then(|| "it has no \"version\": 1".into()))
    }

    fn steps(&self, _: &Site, _: &Program) -> Vec<(bool, &'static str)> {
        vec![(true, NOT_RUN), (true, "Enable the scope server in Cursor's MCP settings.")]
    }
}
