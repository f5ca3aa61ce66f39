//! opencode. It has no hook commands, so a plugin turns its events into the usual payloads.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::hook::{Likeness, Payload, ToolCall};
use super::install::server::{JsonServer, ServerForm};
use super::install::switches::{Layers, read, shut_out};
use super::install::{Content, Machine, Past, Piece, Program, Role, Site};
use super::{Harness, Spec, hook_runner, id_in, session_in};
use crate::domain::Actor;
use crate::domain::fleet::presence::Process;
use crate::domain::hook::HookHabits;
use crate::workspace::shell::Dialect;

const PLUGIN: &str = include_str!("plugin.js");
/// Starts the plugin's line that names the binary.
const PROGRAM: &str = "const SCOPE = ";

static SPEC: Spec = Spec {
    name: "opencode",
    title: "opencode",
    folder: ".opencode",
    server: ServerForm {
        key: "mcp",
        extra: Some(("type", || "local".into())),
        has_command_list: true,
    },
    habits: HookHabits {
        takes_context_before_tool: false,
        can_be_sent_back: false,
        ..HookHabits::USUAL
    },
    why_silent: "Start it without --pure, which leaves plugins out",
    ..Spec::USUAL
};

pub struct Opencode;

impl Harness for Opencode {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    /// The plugin names the session.
    fn shell_caller(&self) -> Option<Actor> {
        session_in("OPENCODE_SESSION_ID").or(id_in("OPENCODE").map(|_| Actor::default()))
    }

    fn likeness(&self, _: &Payload) -> Likeness {
        Likeness::Unlike
    }

    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>> {
        Some(match name {
            "write" | "edit" | "apply_patch" => ToolCall::any_edit(input),
            "bash" => ToolCall::shell(input, Dialect::Posix),
            _ => ToolCall::Own(name.strip_prefix("scope_")?),
        })
    }

    fn host_process(&self) -> Option<Process> {
        hook_runner("OPENCODE")
    }

    fn home(&self, machine: &Machine) -> PathBuf {
        machine.xdg_config().join(SPEC.name)
    }

    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece> {
        vec![
            Piece::new(settings(site), JsonServer::new(site, program)),
            Piece::new(site.folder().join("plugins/scope.js"), Plugin(program.clone())),
        ]
    }

    fn steps(&self, _: &Site, _: &Program) -> Vec<(bool, &'static str)> {
        let unasked = "opencode runs MCP tools unasked, task_run among them. To be asked, set \
            \"scope_task_run\": \"ask\" under its permission.";
        vec![(true, unasked)]
    }

    /// It takes comments and trailing commas in any file.
    fn syntax_flaw(&self, _: &Path, _: &str) -> Option<String> {
        None
    }

    fn obstacle(&self, site: &Site, role: Role) -> Option<String> {
        let layers = Layers::read([settings(site), settings(&site.in_project(None))], read);
        let path = layers.switched("mcp.scope.enabled", false).filter(|_| role == Role::Server)?;
        Some(shut_out(path, "Remove its mcp.scope.enabled"))
    }
}

/// It reads both files. An install stays with the one that it chose.
fn settings(site: &Site) -> PathBuf {
    let folder = site.project.as_ref().unwrap_or(&site.home);
    let files = ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let chosen = files.iter().find(|path| site.machine.ledger.entry(path).is_some());
    chosen.or(files.iter().find(|path| path.exists())).unwrap_or(&files[0]).clone()
}

struct Plugin(Program);

impl Plugin {
    /// Of any release.
    fn is_own(text: &str) -> bool {
        text.lines().next() == PLUGIN.lines().next()
    }
}

impl Content for Plugin {
    fn roles(&self) -> &'static [Role] {
        &[Role::Hooks]
    }

    fn merge(&self, text: &str, _: &Past) -> Result<String, String> {
        if !text.is_empty() && !Plugin::is_own(text) {
            return Err("it is another plugin of that name. Rename it to get scope's".to_owned());
        }
        let line = |program: &Program| format!("{PROGRAM}{};", Value::from(program.0.as_str()));
        Ok(PLUGIN.replacen(&line(&Program::by_name()), &line(&self.0), 1))
    }

    fn remove(&self, text: &str, _: &Past) -> Result<String, String> {
        Ok(if Plugin::is_own(text) { "" } else { text }.to_owned())
    }

    fn programs(&self, text: &str, _: &Past) -> Vec<Program> {
        let quoted = text.lines().filter_map(|line| line.strip_prefix(PROGRAM)?.strip_suffix(';'));
        quoted.filter_map(|it| serde_json::from_str(it).ok()).map(Program).collect()
    }

    fn is_whole_file(&self) -> bool {
        true
    }
}
