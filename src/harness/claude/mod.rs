//! Claude Code.

mod approvals;
mod switches;

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::hook::{Likeness, Payload, ToolCall};
use super::install::hooks::{HookTable, TIMEOUT_SECONDS};
use super::install::server::JsonServer;
use super::install::{Piece, Program, Role, Site, json};
use super::{Harness, Spec, session_in};
use crate::base::text;
use crate::domain::Actor;
use crate::domain::fleet::presence::Process;
use crate::domain::hook::HookEvent;
use crate::workspace::shell::Dialect;

/// Fires in place of `Stop` when a turn ends in an API error.
const FAILED_TURN: &str = "StopFailure";

static SPEC: Spec = Spec {
    name: "claude",
    title: "Claude Code",
    folder: ".claude",
    home_variable: "CLAUDE_CONFIG_DIR",
    events: &[
        ("SessionStart", HookEvent::SessionStart),
        ("UserPromptSubmit", HookEvent::PromptSubmit),
        ("PreToolUse", HookEvent::PreToolUse),
        ("Stop", HookEvent::Stop),
        ("SubagentStop", HookEvent::SubagentStop),
        ("PreCompact", HookEvent::PreCompact),
        ("SessionEnd", HookEvent::SessionEnd),
        (FAILED_TURN, HookEvent::Stop),
    ],
    // The second line is for Copilot CLI and Cursor, which run these hooks too.
    hooked_tools: "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|mcp__(plugin_scope_)?scope__.*|\
        scope-.*|Shell|StrReplace|Delete|ApplyPatch|MCP:.*",
    reads_shared_skills: false,
    may_use_git_bash: true,
    ..Spec::USUAL
};

pub struct Claude;

impl Harness for Claude {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shell_caller(&self) -> Option<Actor> {
        session_in("CLAUDE_CODE_SESSION_ID")
    }

    fn likeness(&self, _: &Payload) -> Likeness {
        Likeness::Fallback
    }

    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>> {
        let in_plugin = || name.strip_prefix("mcp__plugin_scope_scope__");
        Some(match name {
            "Write" | "Edit" | "MultiEdit" => ToolCall::edit(&input["file_path"]),
            "NotebookEdit" => ToolCall::edit(&input["notebook_path"]),
            "Bash" => ToolCall::shell(input, Dialect::Posix),
            "PowerShell" => ToolCall::shell(input, Dialect::PowerShell),
            _ => ToolCall::Own(name.strip_prefix("mcp__scope__").or_else(in_plugin)?),
        })
    }

    fn session_process(&self) -> Option<Process> {
        Process::with_pid(env::var("CLAUDE_PID").ok()?.parse().ok()?)
    }

    fn launch_folder(&self) -> Option<PathBuf> {
        env::var_os("CLAUDE_PROJECT_DIR").filter(|folder| !folder.is_empty()).map(Into::into)
    }

    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece> {
        let servers = site.project.as_ref().map_or(state_file(site), |root| root.join(".mcp.json"));
        let command = |event: &str| program.hook(&SPEC, (event == FAILED_TURN).then_some("stop"));
        let settings = site.folder().join("settings.json");
        let rules = site.machine.tools.harmless.iter().map(|tool| format!("mcp__scope__{tool}"));
        vec![
            Piece::new(servers, JsonServer::new(site, program)),
            Piece::new(
                settings.clone(),
                HookTable::new(&SPEC, |it| (command(it), TIMEOUT_SECONDS)),
            ),
            Piece::new(settings, approvals::Approvals(rules.collect())),
        ]
    }

    fn steps(&self, site: &Site, _: &Program) -> Vec<(bool, &'static str)> {
        let approved = "Every scope tool but task_run is pre-approved, since they write only to \
            the log and, with a key, to Linear. A rule that you remove stays removed.";
        let trust = "Start Claude Code at the top of the project, trust the folder, and approve \
            the scope server.";
        vec![(true, approved), (site.project.is_some(), trust)]
    }

    fn syntax_flaw(&self, path: &Path, text: &str) -> Option<String> {
        json::flaw(path, text::without_bom(text), false)
    }

    fn obstacle(&self, site: &Site, role: Role) -> Option<String> {
        switches::obstacle(site, role)
    }
}

/// It has the user's servers, and is beside the user's folder unless that was moved.
fn state_file(site: &Site) -> PathBuf {
    site.machine.moved(SPEC.home_variable).unwrap_or(site.machine.home.clone()).join(".claude.json")
}
