//! Gemini CLI.

mod paths;
pub(super) mod switches;

use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::hook::{HookReply, Likeness, Payload, ToolCall};
use super::install::forward::{ActiveEntry, reference};
use super::install::hooks::{HookTable, TIMEOUT_SECONDS};
use super::install::server::{self, JsonServer};
use super::install::{Machine, Piece, Program, Role, Site, json};
use super::{Harness, Spec, hook_runner, id_in};
use crate::domain::Actor;
use crate::domain::fleet::presence::Process;
use crate::domain::hook::{HookEvent, HookHabits};
use crate::integrations::linear;
use crate::workspace::shell::Dialect;

const SETTINGS: &str = "settings.json";

static SPEC: Spec = Spec {
    name: "gemini",
    title: "Gemini CLI",
    folder: ".gemini",
    home_variable: "GEMINI_CLI_HOME",
    events: &[
        ("SessionStart", HookEvent::SessionStart),
        ("BeforeAgent", HookEvent::PromptSubmit),
        ("BeforeTool", HookEvent::PreToolUse),
        ("AfterTool", HookEvent::PostToolUse),
        ("AfterAgent", HookEvent::Stop),
        ("PreCompress", HookEvent::PreCompact),
        ("SessionEnd", HookEvent::SessionEnd),
    ],
    hooked_tools: "write_file|replace|run_shell_command|mcp_scope_.*",
    habits: HookHabits { takes_context_before_tool: false, ..HookHabits::USUAL },
    // It drops what looks like a secret.
    forwarded: &[linear::KEY],
    ..Spec::USUAL
};

pub struct Gemini;

impl Harness for Gemini {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    /// It marks its shell, but does not name the session.
    fn shell_caller(&self) -> Option<Actor> {
        id_in("GEMINI_CLI").map(|_| Actor::default())
    }

    fn likeness(&self, payload: &Payload) -> Likeness {
        let event = payload.hook_event_name.as_deref().unwrap_or_default();
        let is_named = event.starts_with("Before") || event.starts_with("After");
        match payload.timestamp {
            _ if is_named => Likeness::Marked,
            Some(_) => Likeness::Likely,
            None => Likeness::Unlike,
        }
    }

    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>> {
        Some(match name {
            "write_file" | "replace" => ToolCall::edit(&input["file_path"]),
            "run_shell_command" => ToolCall::shell(input, Dialect::NATIVE),
            _ => ToolCall::Own(name.strip_prefix("mcp_scope_")?),
        })
    }

    fn render(&self, event: HookEvent, reply: HookReply) -> Value {
        let name = SPEC.events.iter().find(|(_, known)| *known == event).map_or("", |it| it.0);
        match reply.denial {
            Some(reason) => json!({"decision": "deny", "reason": reason}),
            None => reply.nested(name, "tool_input"),
        }
    }

    fn session_process(&self) -> Option<Process> {
        hook_runner("GEMINI_SESSION_ID")
    }

    fn edited_path(&self, given: &str, input: &Value, folder: &Path) -> PathBuf {
        paths::corrected(given, input, folder)
    }

    /// The variable names the folder above.
    fn home(&self, machine: &Machine) -> PathBuf {
        machine.moved(SPEC.home_variable).unwrap_or(machine.home.clone()).join(SPEC.folder)
    }

    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece> {
        let hooks = HookTable::new(&SPEC, |_| (program.hook(&SPEC, None), TIMEOUT_SECONDS * 1_000));
        let server = JsonServer::new(site, program);
        let settings = site.folder().join(SETTINGS);
        vec![Piece::new(settings.clone(), server), Piece::new(settings, hooks)]
    }

    fn steps(&self, _: &Site, _: &Program) -> Vec<(bool, &'static str)> {
        let trust = "Trust the folder in Gemini CLI. It asks before each tool, and hides them \
            when headless unless you allow them.";
        vec![(true, trust)]
    }

    fn syntax_flaw(&self, path: &Path, text: &str) -> Option<String> {
        json::flaw(path, text, true)
    }

    fn obstacle(&self, site: &Site, role: Role) -> Option<String> {
        switches::obstacle(site, role)
    }

    fn server_problems(&self, site: &Site) -> Vec<String> {
        let Some(active) = ActiveEntry::find(site, SETTINGS, |text| server::entry(&SPEC, text))
        else {
            return vec![];
        };
        let lack = active.lack(|name| format!("\"{name}\": \"{}\" to its env", reference(name)));
        // It expands the entry twice, the second time inside the value.
        let is_altered = |name: &&String| {
            active.entry["env"][name] == reference(name)
                && env::var(name).is_ok_and(|value| value.contains('$'))
        };
        let altered = site.machine.needed.iter().filter(is_altered).map(|name| {
            format!(
                "{name} has a $ in its value, which Gemini CLI expands on the way to scope's \
                 server. Use a value without one, or run the checks with `scope task run`"
            )
        });
        lack.into_iter().chain(altered).collect()
    }
}
