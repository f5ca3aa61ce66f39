//! DeepSeek Harness. Its hooks run in a pid namespace of their own, so no process is known.

mod patch;
mod subagents;

use std::path::Path;

use serde_json::Value;

use super::hook::{Likeness, Payload, ToolCall};
use super::install::hooks::{HookTable, TIMEOUT_SECONDS};
use super::install::{Past, Piece, Program, Site, ledger};
use super::{Harness, Spec, session_in};
use crate::domain::Actor;
use crate::domain::hook::{HookEvent, HookHabits, Identification};
use crate::workspace::notes::Notes;
use crate::workspace::shell::Dialect;

const ON_WINDOWS: &str = "On Windows, dsh confines hooks to the folder that it was launched in. \
    For other workspaces, you would have to add the row `- id: sandbox-policy` with `config: \
    {mode: danger-full-access}` to cordis.patch.yml. That takes the sandbox off everything that \
    runs outside a session, so scope leaves the choice to you.";

static SPEC: Spec = Spec {
    name: "dsh",
    title: "DeepSeek Harness",
    folder: ".dsh",
    home_variable: "DSH_HOME",
    events: &[
        ("UserPromptSubmit", HookEvent::PromptSubmit),
        ("PreToolUse", HookEvent::PreToolUse),
        ("PostToolUse", HookEvent::PostToolUse),
        ("Stop", HookEvent::Stop),
        ("SubagentStart", HookEvent::SubagentStart),
        ("SubagentStop", HookEvent::SubagentStop),
    ],
    hooked_tools: "write|edit|str_replace_editor|bash|subagent|mcp__scope__.*",
    habits: HookHabits {
        identification: Identification::Model,
        awaits_start: false,
        takes_context_before_tool: false,
        echoes_context: true,
        has_subagent_sessions: true,
        ..HookHabits::USUAL
    },
    why_silent: "They need a build with the hooks bridge, a sandbox such as bubblewrap, and dsh \
        launched in the project",
    caveat: if cfg!(windows) { Some(ON_WINDOWS) } else { None },
    has_profiles: true,
    confines_hooks: true,
    ..Spec::USUAL
};

pub struct Dsh;

impl Harness for Dsh {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shell_caller(&self) -> Option<Actor> {
        session_in("DSH_SESSION_ID")
    }

    fn likeness(&self, payload: &Payload) -> Likeness {
        let id = payload.session_id.as_deref().unwrap_or_default();
        let is_like = payload.transcript_path.as_deref() == Some("")
            && (id.len() >= 36 || id.starts_with("session-"));
        if is_like { Likeness::Likely } else { Likeness::Unlike }
    }

    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>> {
        Some(match name {
            "write" | "edit" => ToolCall::edit(&input["file_path"]),
            "str_replace_editor" if input["command"] == "view" => ToolCall::Other,
            "str_replace_editor" => ToolCall::edit(&input["path"]),
            "bash" => ToolCall::shell(input, Dialect::Posix),
            "subagent" => ToolCall::Spawn(subagents::expect_child),
            _ => ToolCall::Own(name.strip_prefix("mcp__scope__")?),
        })
    }

    fn as_subagent(&self, by: &Actor, notes: Notes) -> Option<Actor> {
        subagents::as_subagent(by, notes)
    }

    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece> {
        if site.project.is_some() {
            return Vec::new();
        }
        let profile = site.profile.as_ref().map(|name| site.home.join("profiles").join(name));
        let layer = profile.unwrap_or(site.home.clone());
        let hooks = HookTable::new(&SPEC, |_| (program.hook(&SPEC, None), TIMEOUT_SECONDS));
        let hooks_file = layer.join(patch::HOOKS_FILE);
        let rows = patch::PatchRows(program.clone(), hooks_file.display().to_string());
        vec![Piece::new(hooks_file, hooks), Piece::new(layer.join(patch::FILE), rows)]
    }

    fn steps(&self, site: &Site, program: &Program) -> Vec<(bool, &'static str)> {
        let only_skills = "dsh reads only skills from a project. For the server and hooks, run \
            `scope install dsh`.";
        let no_run = "dsh asks no approval for MCP tools, so task_run is left out; agents can use \
            `scope task run`.";
        let launch = "Launch dsh in the project: its hooks can write nowhere else. A build without \
            the hooks bridge, such as 0.2.1, stays at level B.";
        let unseen =
            "Move scope out of /tmp and install again: dsh's hooks cannot see that folder.";
        if site.project.is_some() {
            return vec![(true, only_skills)];
        }
        let lacks_sandbox = cfg!(target_os = "linux") && which::which("bwrap").is_err();
        vec![
            (true, no_run),
            (true, launch),
            (lacks_sandbox, "Install bubblewrap. Without a sandbox, dsh skips hooks silently."),
            (cfg!(windows), ON_WINDOWS),
            (program.0.starts_with("/tmp/"), unseen),
        ]
    }

    fn clash(&self, site: &Site, path: &Path) -> Option<String> {
        path.ends_with(patch::FILE).then(|| site.overlapping().iter().find_map(clash_with))?
    }

    fn is_mounted(&self, site: &Site) -> bool {
        patch_of(site).is_some_and(|(_, text, past)| patch::has_own_rows(&text, &past))
    }
}

fn patch_of(layer: &Site) -> Option<(Piece, String, Past)> {
    let piece = Dsh.pieces(layer, &Program::by_name()).pop()?;
    let text = ledger::read(&piece.path).ok()??;
    let past = layer.past(&piece.path, Some(&text), None);
    Some((piece, text, past))
}

/// Why rows cannot go in a layer that is mounted together with this one.
fn clash_with(layer: &Site) -> Option<String> {
    let (Piece { path, .. }, text, past) = patch_of(layer)?;
    if patch::is_taken(&text, &past) {
        let path = path.display();
        return Some(format!("{path} has another server named scope. Rename or remove it"));
    }
    let (name, fix) = (layer.profile.as_ref()?, layer.command("uninstall"));
    let is_edited = layer.pieces(&Program::by_name()).iter().any(|piece| {
        let text = ledger::read(&piece.path).ok().flatten().unwrap_or_default();
        piece.content.is_edited(&text, &layer.past(&piece.path, Some(&text), None).offered)
    });
    is_edited.then_some(format!(
        "your changes to scope's entries in the profile {name} would be lost. Run {fix} first"
    ))
}
