//! GitHub Copilot CLI.

use serde_json::Value;

use super::hook::{HookReply, Likeness, Payload, ToolCall};
use super::install::hooks::{FlatForm, HookTable};
use super::install::server::{JsonServer, ServerForm};
use super::install::switches::{Layers, read};
use super::install::{Piece, Program, Role, Site};
use super::{Harness, Spec, hook_runner, id_in, session_in};
use crate::domain::Actor;
use crate::domain::fleet::presence::Process;
use crate::domain::hook::{HookEvent, HookHabits};
use crate::workspace::shell::Dialect;

const MARK: &str = "COPILOT_CLI";

static SPEC: Spec = Spec {
    name: "copilot",
    title: "GitHub Copilot CLI",
    folder: ".copilot",
    project_folder: Some(".github"),
    home_variable: "COPILOT_HOME",
    server: ServerForm { extra: Some(("tools", || ["*"].into())), ..ServerForm::USUAL },
    borrows_hooks_of: &["claude", "vscode"],
    events: &[
        ("sessionStart", HookEvent::SessionStart),
        ("userPromptSubmitted", HookEvent::PromptSubmit),
        ("preToolUse", HookEvent::PreToolUse),
        ("postToolUse", HookEvent::PostToolUse),
        ("agentStop", HookEvent::Stop),
        ("subagentStop", HookEvent::SubagentStop),
        ("preCompact", HookEvent::PreCompact),
        ("sessionEnd", HookEvent::SessionEnd),
    ],
    habits: HookHabits { hides_workdir: true, ends_compaction_silently: true, ..HookHabits::USUAL },
    ..Spec::USUAL
};

pub struct Copilot;

impl Harness for Copilot {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shell_caller(&self) -> Option<Actor> {
        session_in("COPILOT_AGENT_SESSION_ID")
    }

    /// A Claude Code that it starts inherits the variable, but sends no timestamp.
    fn likeness(&self, payload: &Payload) -> Likeness {
        let Some(timestamp) = &payload.timestamp else { return Likeness::Unlike };
        let is_bare = payload.transcript_path.is_none() && payload.tool_use_id.is_none();
        if timestamp.is_number() || payload.transcript_has("session-state") {
            Likeness::Marked
        } else if is_bare || id_in(MARK).is_some() {
            Likeness::Likely
        } else {
            Likeness::Unlike
        }
    }

    /// Claude Code's hooks get Claude Code's names for the tools, with the same inputs.
    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>> {
        Some(match name {
            "create" | "edit" | "apply_patch" | "Write" | "Edit" => ToolCall::any_edit(input),
            "bash" => ToolCall::shell(input, Dialect::Posix),
            "powershell" => ToolCall::shell(input, Dialect::PowerShell),
            "Bash" => ToolCall::shell(input, Dialect::NATIVE),
            _ => ToolCall::Own(name.strip_prefix("scope-")?),
        })
    }

    /// At the start of a session and at a prompt, it reads only the top level. The nested form
    /// stays for VS Code, whose payloads cannot always be told from these.
    fn render(&self, event: HookEvent, reply: HookReply) -> Value {
        let mut rendered = reply.clone().in_usual_form(event);
        if let Some(reason) = reply.denial {
            rendered["permissionDecision"] = "deny".into();
            rendered["permissionDecisionReason"] = reason.into();
        } else {
            for (key, value) in [
                ("additionalContext", reply.context.map(Value::from)),
                ("modifiedArgs", reply.input),
            ] {
                if let Some(value) = value {
                    rendered[key] = value;
                }
            }
        }
        rendered
    }

    fn host_process(&self) -> Option<Process> {
        hook_runner(MARK)
    }

    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece> {
        let servers = if site.project.is_some() { "mcp.json" } else { "mcp-config.json" };
        let form = FlatForm { timeout_key: "timeoutSec", windows_key: Some("powershell") };
        vec![
            Piece::new(site.folder().join(servers), JsonServer::new(site, program)),
            Piece::new(
                site.folder().join("hooks/scope.json"),
                HookTable::flat(&SPEC, program, form),
            ),
        ]
    }

    fn steps(&self, site: &Site, _: &Program) -> Vec<(bool, &'static str)> {
        vec![
            (true, "Copilot CLI asks before scope's tools, unless you pass --allow-tool scope."),
            (site.project.is_some(), "Trust the folder. Headless, that takes --trust-folder."),
        ]
    }

    fn obstacle(&self, site: &Site, role: Role) -> Option<String> {
        let files = [site.folder().join("copilot/settings.json"), site.home.join("settings.json")];
        let layers = Layers::read(files, read);
        match role {
            Role::Server => layers.denial("disabledMcpServers", |name| name == "scope"),
            Role::Hooks => layers.hooks_off(&["disableAllHooks"], true),
            _ => None,
        }
    }
}
