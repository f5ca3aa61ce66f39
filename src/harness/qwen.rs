//! Qwen Code, which has Gemini CLI's settings and Claude Code's hooks.

use std::path::Path;

use serde_json::Value;

use super::gemini::switches::unlisted_server;
use super::hook::{Likeness, Payload, ToolCall};
use super::install::hooks::{HookTable, TIMEOUT_SECONDS};
use super::install::server::{JsonServer, ServerForm};
use super::install::switches::{Layers, paths, read};
use super::install::{Piece, Program, Role, Site, json};
use super::{Harness, Spec, hook_runner, id_in, session_in};
use crate::domain::Actor;
use crate::domain::fleet::presence::Process;
use crate::domain::hook::{HookEvent, HookHabits, Identification};
use crate::workspace::shell::Dialect;

const SETTINGS: &str = "settings.json";
const SESSION: &str = "QWEN_CODE_SESSION_ID";

static SPEC: Spec = Spec {
    name: "qwen",
    title: "Qwen Code",
    folder: ".qwen",
    home_variable: "QWEN_HOME",
    // Otherwise the model has to search for a tool before it can call it.
    server: ServerForm { extra: Some(("alwaysLoadTools", || true.into())), ..ServerForm::USUAL },
    events: &[
        ("SessionStart", HookEvent::SessionStart),
        ("UserPromptSubmit", HookEvent::PromptSubmit),
        ("PreToolUse", HookEvent::PreToolUse),
        ("Stop", HookEvent::Stop),
        ("SubagentStop", HookEvent::SubagentStop),
        ("PreCompact", HookEvent::PreCompact),
        ("SessionEnd", HookEvent::SessionEnd),
    ],
    hooked_tools: "write_file|edit|notebook_edit|run_shell_command|monitor|mcp__scope__.*",
    habits: HookHabits {
        identification: Identification::Launch,
        takes_context_before_tool: false,
        prompts_after_tools: true,
        ..HookHabits::USUAL
    },
    ..Spec::USUAL
};

pub struct Qwen;

impl Harness for Qwen {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shell_caller(&self) -> Option<Actor> {
        session_in(SESSION)
    }

    fn launch_session(&self) -> Option<String> {
        id_in(SESSION)
    }

    fn likeness(&self, payload: &Payload) -> Likeness {
        let is_marked = payload.timestamp.is_some() && payload.permission_mode.is_some();
        if is_marked { Likeness::Marked } else { Likeness::Unlike }
    }

    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>> {
        Some(match name {
            "write_file" | "edit" | "notebook_edit" => ToolCall::any_edit(input),
            "run_shell_command" | "monitor" => ToolCall::shell(input, Dialect::NATIVE),
            _ => ToolCall::Own(name.strip_prefix("mcp__scope__")?),
        })
    }

    fn host_process(&self) -> Option<Process> {
        hook_runner("QWEN_PROJECT_DIR")
    }

    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece> {
        let hooks = HookTable::new(&SPEC, |_| (program.hook(&SPEC, None), TIMEOUT_SECONDS));
        let settings = site.folder().join(SETTINGS);
        vec![
            Piece::new(settings.clone(), JsonServer::new(site, program)),
            Piece::new(settings, hooks),
        ]
    }

    fn steps(&self, site: &Site, _: &Program) -> Vec<(bool, &'static str)> {
        vec![
            (true, "Qwen Code asks before each of scope's tools, until you allow the server."),
            (site.project.is_some(), "Trust the folder, and approve the project's scope server."),
        ]
    }

    fn syntax_flaw(&self, path: &Path, text: &str) -> Option<String> {
        json::flaw(path, text, true)
    }

    fn obstacle(&self, site: &Site, role: Role) -> Option<String> {
        let layers = Layers::read(paths(site, SETTINGS), read);
        match role {
            Role::Server => unlisted_server(&layers),
            Role::Hooks => layers.hooks_off(&["disableAllHooks"], true),
            _ => None,
        }
    }
}
