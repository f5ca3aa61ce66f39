//! Codex.

mod config;
mod trust;

use std::io;
use std::path::Path;

use serde_json::Value;

use super::hook::{Likeness, Payload, ToolCall};
use super::install::forward::Variables;
use super::install::hooks::{HookTable, TIMEOUT_SECONDS};
use super::install::{Piece, Program, Role, Site, json};
use super::{Harness, Spec, id_in, session_in};
use crate::base::text;
use crate::domain::Actor;
use crate::domain::fleet::presence::Process;
use crate::domain::hook::{HookEvent, HookHabits, Identification};
use crate::integrations::linear;
use crate::workspace::shell::Dialect;

static SPEC: Spec = Spec {
    name: "codex",
    title: "Codex",
    folder: ".codex",
    home_variable: "CODEX_HOME",
    events: &[
        ("SessionStart", HookEvent::SessionStart),
        ("UserPromptSubmit", HookEvent::PromptSubmit),
        ("PreToolUse", HookEvent::PreToolUse),
        ("Stop", HookEvent::Stop),
        ("SubagentStop", HookEvent::SubagentStop),
        ("PreCompact", HookEvent::PreCompact),
        ("SessionEnd", HookEvent::SessionEnd),
    ],
    hooked_tools: "apply_patch|Bash|mcp__scope__.*",
    // To rewrite a call, a hook would have to approve it.
    habits: HookHabits {
        identification: Identification::Meta,
        hides_workdir: true,
        ..HookHabits::USUAL
    },
    why_silent: "Trust them with /hooks in Codex",
    // It passes on almost nothing, and the server must use the log that the hooks do.
    forwarded: &["SCOPE_DB", "SCOPE_MCP_DB", "SCOPE_PROJECT", linear::KEY, "LINEAR_API_URL"],
    ..Spec::USUAL
};

pub struct Codex;

impl Harness for Codex {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shell_caller(&self) -> Option<Actor> {
        let caller = session_in("CODEX_SESSION_ID")?;
        let agent = id_in("CODEX_THREAD_ID").filter(|id| caller.session.as_deref() != Some(id));
        Some(Actor { agent, ..caller })
    }

    fn likeness(&self, payload: &Payload) -> Likeness {
        let is_marked = payload.turn_id.is_some()
            || payload.tool_name.as_deref() == Some("apply_patch")
            || payload.transcript_has("rollout-");
        if is_marked { Likeness::Marked } else { Likeness::Unlike }
    }

    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>> {
        Some(match name {
            "apply_patch" => ToolCall::patch(&input["command"]),
            "Bash" => ToolCall::shell(input, Dialect::NATIVE),
            _ => ToolCall::Own(name.strip_prefix("mcp__scope__")?),
        })
    }

    /// Its terminals share one daemon.
    fn host_process(&self) -> Option<Process> {
        Process::ancestor(|name| name == "codex")
    }

    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece> {
        let timeout = |event: &str| if event == "SessionEnd" { 3 } else { TIMEOUT_SECONDS };
        let hooks = HookTable::new(&SPEC, |event| (program.hook(&SPEC, None), timeout(event)));
        let (program, posting) = (program.clone(), site.machine.tools.posting.clone());
        let server = config::TomlServer { program, variables: Variables::of(site), posting };
        let folder = site.folder();
        vec![
            Piece::new(folder.join(config::FILE), server),
            Piece::new(folder.join("hooks.json"), hooks),
        ]
    }

    fn steps(&self, site: &Site, _: &Program) -> Vec<(bool, &'static str)> {
        let approved = "claim and release are pre-approved, since with a Linear key they post \
            comments. An approval that you remove stays removed.";
        vec![
            (true, "Trust the hooks with /hooks in Codex. Until then it skips them silently."),
            (true, approved),
            (site.project.is_some(), "Trust the project in Codex."),
        ]
    }

    fn syntax_flaw(&self, path: &Path, text: &str) -> Option<String> {
        let unknown_key = || {
            let file = json::value(text).ok()?;
            let key = file.as_object()?.keys().find(|it| *it != "hooks" && *it != "description")?;
            Some(format!("it has the key {}", text::name(key)))
        };
        match path.extension()?.to_str()? {
            "toml" => config::value(text).err(),
            "json" => json::flaw(path, text, false).or_else(unknown_key),
            _ => None,
        }
    }

    fn obstacle(&self, site: &Site, role: Role) -> Option<String> {
        config::obstacle(site, role)
    }

    fn before_hooks_change(&self, site: &Site, path: &Path, text: &str) -> io::Result<()> {
        trust::remember(site, path, text)
    }

    fn skipped_hooks(&self, site: &Site, path: &Path, text: &str) -> Option<String> {
        trust::skipped(site, path, text)
    }

    fn server_problems(&self, site: &Site) -> Vec<String> {
        config::problems(site)
    }
}
