//! The agent programs that `scope` attaches to.
//!
//! Each has a module that implements [`Harness`], and a place in [`ALL`]. What they have in common
//! is in [`hook`] and [`install`], which name none of them.

mod agents_md;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod dsh;
mod gemini;
pub mod hook;
pub mod install;
mod opencode;
mod qwen;
mod vscode;

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::hook::{HookReply, Likeness, Payload, ToolCall};
use self::install::server::ServerForm;
use self::install::{Machine, Piece, Program, Role, Site, json};
use crate::base::{limits, text};
use crate::domain::Actor;
use crate::domain::fleet::presence::Process;
use crate::domain::hook::{HookEvent, HookHabits};
use crate::workspace::notes::Notes;

/// Claude Code is first, and a new harness goes last: that order breaks ties in telling who calls.
pub const ALL: &[&dyn Harness] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &dsh::Dsh,
    &qwen::Qwen,
    &opencode::Opencode,
    &copilot::Copilot,
    &vscode::VsCode,
    &cursor::Cursor,
    &agents_md::AgentsMd,
];

const NOT_RUN: &str = "scope has not been run in this program, and follows its documentation. Try \
    an edit of a claimed file before you rely on it.";

/// The plain facts about a harness.
pub struct Spec {
    /// In commands and in the log. Its program has this name.
    pub name: &'static str,
    /// Its MCP client's name starts with this, or with `name`.
    pub title: &'static str,
    /// Its folder, in a project and in the user's home.
    pub folder: &'static str,
    /// Its folder in a project, where that is another.
    pub project_folder: Option<&'static str>,
    pub offer: Offer,
    pub server: ServerForm,
    /// The harnesses whose hooks it runs too.
    pub borrows_hooks_of: &'static [&'static str],
    /// The variable that moves the user's folder.
    pub home_variable: &'static str,
    /// The events that are hooked, by its names for them.
    pub events: &'static [(&'static str, HookEvent)],
    /// A pattern for the tools that a hook has to see.
    pub hooked_tools: &'static str,
    pub habits: HookHabits,
    /// What to do when its hooks never fire.
    pub why_silent: &'static str,
    /// What `scope doctor` always says about it.
    pub caveat: Option<&'static str>,
    /// Where it strips the server's environment, the settings of `scope`'s to ask it for.
    pub forwarded: &'static [&'static str],
    pub has_profiles: bool,
    /// Whether it also finds skills in `.agents`.
    pub reads_shared_skills: bool,
    /// Whether its hooks can write nowhere but in the project.
    pub confines_hooks: bool,
    /// Whether on Windows it runs hooks in Git Bash if there is one, and only else in PowerShell.
    pub may_use_git_bash: bool,
    /// Whether a hook that prints nothing may be taken for a denial.
    pub needs_json_reply: bool,
}

/// When `scope install` attaches a harness.
#[derive(Clone, Copy, PartialEq)]
pub enum Offer {
    WhenFound,
    /// For one that `scope` has never been run in.
    WhenNamed,
    /// When it is named, and always in the project.
    InProject,
}

impl Spec {
    const USUAL: Spec = Spec {
        name: "",
        title: "",
        folder: "",
        project_folder: None,
        offer: Offer::WhenFound,
        server: ServerForm::USUAL,
        borrows_hooks_of: &[],
        home_variable: "",
        events: &[],
        hooked_tools: "",
        habits: HookHabits::USUAL,
        why_silent: "Trust the folder, and restart the session",
        caveat: None,
        forwarded: &[],
        has_profiles: false,
        reads_shared_skills: true,
        confines_hooks: false,
        may_use_git_bash: false,
        needs_json_reply: false,
    };
}

/// An agent program. A method with a body is for those that depart from it.
pub trait Harness: Sync {
    fn spec(&self) -> &'static Spec;

    fn name(&self) -> &'static str {
        self.spec().name
    }

    /// The session and subagent, if its shell tool started this process.
    fn shell_caller(&self) -> Option<Actor>;

    /// The session, if it started this process as its server and tells it that.
    fn launch_session(&self) -> Option<String> {
        None
    }

    /// For telling who runs a hook.
    fn likeness(&self, payload: &Payload) -> Likeness;

    /// `None` if it has no tool of that name which matters.
    fn tool_call<'a>(&self, name: &'a str, input: &'a Value) -> Option<ToolCall<'a>>;

    /// What a hook prints, or null.
    fn render(&self, event: HookEvent, reply: HookReply) -> Value {
        reply.in_usual_form(event)
    }

    /// The process that lives exactly as long as the session.
    fn session_process(&self) -> Option<Process> {
        None
    }

    /// A process whose death ends the session, though its life proves nothing.
    fn host_process(&self) -> Option<Process> {
        None
    }

    /// Where the session was started, if a hook's folder follows the shell's `cd`.
    fn launch_folder(&self) -> Option<PathBuf> {
        None
    }

    /// The caller as its parent's subagent, where the payload does not show that it is one.
    fn as_subagent(&self, _: &Actor, _: Notes) -> Option<Actor> {
        None
    }

    /// The path that an edit will write, for the one that the model gave.
    fn edited_path(&self, given: &str, _input: &Value, _folder: &Path) -> PathBuf {
        given.into()
    }

    /// Its own folder for this user.
    fn home(&self, machine: &Machine) -> PathBuf {
        machine.moved(self.spec().home_variable).unwrap_or(machine.home.join(self.spec().folder))
    }

    /// The folder that has its `skills`.
    fn skills_parent(&self, site: &Site) -> PathBuf {
        site.folder()
    }

    /// What an install writes, besides the skills.
    fn pieces(&self, site: &Site, program: &Program) -> Vec<Piece>;

    /// What the user should know after an install or has to do, each with whether it applies.
    fn steps(&self, site: &Site, program: &Program) -> Vec<(bool, &'static str)>;

    /// Why it will not load a file. An install edits more than it accepts, so as to lose nothing.
    fn syntax_flaw(&self, path: &Path, text: &str) -> Option<String> {
        json::flaw(path, text, false)
    }

    /// The setting of its own that shuts out one part of an install, with the fix.
    fn obstacle(&self, _: &Site, _: Role) -> Option<String> {
        None
    }

    /// Why nothing can be installed in this file, because of what another has.
    fn clash(&self, _: &Site, _: &Path) -> Option<String> {
        None
    }

    /// Called with a file of hooks before it is changed or removed.
    fn before_hooks_change(&self, _: &Site, _: &Path, _text: &str) -> std::io::Result<()> {
        Ok(())
    }

    /// Why it skips hooks that are in the file, with the fix.
    fn skipped_hooks(&self, _: &Site, _: &Path, _text: &str) -> Option<String> {
        None
    }

    /// What an installed server will lack in a site's project, each with its fix.
    fn server_problems(&self, _: &Site) -> Vec<String> {
        Vec::new()
    }

    /// With profiles: whether this one, or the layer for all, has any of `scope`'s entries.
    fn is_mounted(&self, _: &Site) -> bool {
        false
    }
}

impl PartialEq for dyn Harness {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

/// From the name that an MCP client gives for itself.
pub fn of_client(client: &str) -> Option<&'static dyn Harness> {
    let is_its = |spec: &Spec| client.starts_with(spec.name) || client.starts_with(spec.title);
    ALL.iter().copied().find(|harness| is_its(harness.spec()))
}

/// The agent whose shell tool started this process, or else a person.
pub fn shell_caller() -> Actor {
    // Claude Code is asked last, since the agents that it starts inherit its variables.
    let callers = ALL[1..].iter().chain(&ALL[..1]).filter_map(|harness| {
        Some(Actor { harness: Some(harness.name().into()), ..harness.shell_caller()? })
    });
    let named_first = callers.min_by_key(|caller| caller.session.is_none());
    named_first.unwrap_or(Actor { harness: Some(Actor::SHELL.into()), ..Actor::default() })
}

/// The process that runs this hook, where the variable shows that it is the harness.
fn hook_runner(variable: &str) -> Option<Process> {
    const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "cmd", "pwsh", "powershell"];
    env::var_os(variable)?;
    Process::ancestor(|name| !SHELLS.contains(&name))
}

fn id_in(variable: &str) -> Option<String> {
    Some(text::line(&env::var(variable).ok()?, limits::ID)).filter(|id| !id.is_empty())
}

fn session_in(variable: &str) -> Option<Actor> {
    Some(Actor { session: Some(id_in(variable)?.into()), ..Actor::default() })
}
