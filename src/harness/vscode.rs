//! The agent in Visual Studio Code. This follows its documentation, and has not been run in it.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::copilot::Copilot;
use super::hook::{HookReply, Likeness, Payload, ToolCall};
use super::install::hooks::{FlatForm, HookTable};
use super::install::server::{JsonServer, ServerForm};
use super::install::{Machine, Piece, Program, Site, json};
use super::{Harness, NOT_RUN, Offer, Spec, id_in};
use crate::domain::Actor;
use crate::domain::hook::{HookEvent, HookHabits};
use crate::workspace::shell::Dialect;

static SPEC: Spec = Spec {
    name: "vscode",
    title: "Visual Studio Code",
    folder: ".vscode",
    offer: Offer::WhenNamed,
    server: ServerForm {
        key: "servers",
        extra: Some(("type", || "stdio".into())),
        ..ServerForm::USUAL
    },
    borrows_hooks_of: &["claude", "copilot"],
    events: &[
        ("SessionStart", HookEvent::SessionStart),
        ("UserPromptSubmit", HookEvent::PromptSubmit),
        ("PreToolUse", HookEvent::PreToolUse),
        ("PostToolUse", HookEvent::PostToolUse),
        ("Stop", HookEvent::Stop),
        ("SubagentStop", HookEvent::SubagentStop),
        ("PreCompact", HookEvent::PreCompact),
    ],
    habits: HookHabits {
        hides_workdir: true,
        may_drop_prompt_context: true,
        ends_compaction_silently: true,
        ..HookHabits::USUAL
    },
    why_silent: "Trust the workspace, and look in the output channel for hooks",
    caveat: Some(NOT_RUN),
    ..Spec::USUAL
};

pub struct VsCode;

impl Harness for VsCode {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    /// It marks its terminal, but does not name the session.
    fn shell_caller(&self) -> Option<Actor> {
        id_in("AI_AGENT")
            .filter(|it| it.starts_with("github_copilot_vscode"))
            .map(|_| Actor::default())
    }

    fn likeness(&self, payload: &Payload) -> Likeness {
        let is_dated = payload.timestamp.as_ref().is_some_and(Value::is_string)
            && payload.permission_mode.is_none();
        if payload.camel_event.is_some()
            || payload.transcript_has("copilot-chat")
            || (is_dated && has_own_tool(payload))
        {
            Likeness::Marked
        } else if is_dated {
            Likeness::Possible
        } else {
            Likeness::Unlike
        }
    }

    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>> {
        let paths = |list: &'a Value| {
            let path = |item: &'a Value| item.as_str().or(item["filePath"].as_str());
            let paths = Vec::from_iter(json::items(list).iter().filter_map(path));
            if paths.is_empty() { ToolCall::Malformed } else { ToolCall::Edit(paths) }
        };
        Some(match name {
            "create_file"
            | "replace_string_in_file"
            | "insert_edit_into_file"
            | "edit_notebook_file"
            | "apply_patch" => ToolCall::any_edit(input),
            "multi_replace_string_in_file" => paths(&input["replacements"]),
            "editFiles" => paths(&input["files"]),
            "run_in_terminal" => ToolCall::shell(input, Dialect::NATIVE),
            _ => ToolCall::Own(name.strip_prefix("mcp_scope_")?),
        })
    }

    /// It reads the objection to a stop from the nested form.
    fn render(&self, event: HookEvent, reply: HookReply) -> Value {
        let mut rendered = reply.clone().in_usual_form(event);
        if let Some(reason) = reply.objection {
            rendered["hookSpecificOutput"] =
                serde_json::json!({"hookEventName": "Stop", "decision": "block", "reason": reason});
        }
        rendered
    }

    fn home(&self, machine: &Machine) -> PathBuf {
        let settings = match std::env::consts::OS {
            "macos" => machine.home.join("Library/Application Support"),
            "windows" => machine.moved("APPDATA").unwrap_or(machine.home.join("AppData/Roaming")),
            _ => machine.xdg_config(),
        };
        settings.join("Code/User")
    }

    /// It takes skills and hooks from Copilot CLI's usual folders.
    fn skills_parent(&self, site: &Site) -> PathBuf {
        Site { harness: &Copilot, home: site.machine.home.join(".copilot"), ..site.clone() }
            .folder()
    }

    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece> {
        let form = FlatForm { timeout_key: "timeout", windows_key: Some("windows") };
        let hooks = self.skills_parent(site).join("hooks/scope-vscode.json");
        vec![
            Piece::new(site.folder().join("mcp.json"), JsonServer::new(site, program)),
            Piece::new(hooks, HookTable::flat(&SPEC, program, form)),
        ]
    }

    fn steps(&self, _: &Site, _: &Program) -> Vec<(bool, &'static str)> {
        vec![(true, NOT_RUN), (true, "Trust the scope server when VS Code asks.")]
    }

    fn syntax_flaw(&self, _: &Path, _: &str) -> Option<String> {
        None
    }
}

fn has_own_tool(payload: &Payload) -> bool {
    // Gemini CLI names MCP tools in the same way.
    let call = payload.tool_name.as_ref().and_then(|name| VsCode.tool_call(name, &Value::Null));
    call.is_some_and(|call| !matches!(call, ToolCall::Own(_)))
}
