//! The agent programs that `scope` knows, and how each shows itself.

pub mod install;

use std::env;

use crate::domain::Actor;
use crate::domain::fleet::presence::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Harness {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// Gemini CLI
    Gemini,
    /// DeepSeek Harness
    Dsh,
}

impl Harness {
    pub const ALL: [Harness; 4] = [Harness::Claude, Harness::Codex, Harness::Gemini, Harness::Dsh];

    pub fn name(self) -> &'static str {
        match self {
            Harness::Claude => "claude",
            Harness::Codex => "codex",
            Harness::Gemini => "gemini",
            Harness::Dsh => "dsh",
        }
    }

    /// From the name that an MCP client gives for itself.
    pub fn of_client(client: &str) -> Option<Harness> {
        Harness::ALL.into_iter().find(|harness| client.starts_with(harness.name()))
    }

    /// For a hook: the process that lives exactly as long as the session.
    pub fn session_process(self) -> Option<Process> {
        match self {
            Harness::Claude => Process::with_pid(env::var("CLAUDE_PID").ok()?.parse().ok()?),
            Harness::Gemini if env::var_os("GEMINI_SESSION_ID").is_some() => {
                Process::ancestor(|name| {
                    !["sh", "bash", "dash", "zsh", "cmd", "pwsh", "powershell"].contains(&name)
                })
            }
            // Codex's terminals share one daemon, and dsh's hooks run in a pid namespace of their own.
            _ => None,
        }
    }

    /// For a hook whose folder follows the shell's `cd`: where the session was started.
    pub fn launch_folder(self) -> Option<std::path::PathBuf> {
        let folder = env::var_os("CLAUDE_PROJECT_DIR").filter(|_| self == Harness::Claude);
        folder.filter(|folder| !folder.is_empty()).map(Into::into)
    }

    /// For a hook: a process whose death ends the session, though its life proves nothing.
    pub fn host_process(self) -> Option<Process> {
        (self == Harness::Codex).then(|| Process::ancestor(|name| name == "codex")).flatten()
    }
}

/// The agent whose shell tool started this process, or else a person.
pub fn shell_caller() -> Actor {
    let variable = |name| {
        env::var(name)
            .ok()
            .map(|id| crate::base::text::line(&id, crate::base::limits::ID))
            .filter(|id| !id.is_empty())
    };
    let sessions = [
        (Harness::Codex, "CODEX_SESSION_ID"),
        (Harness::Dsh, "DSH_SESSION_ID"),
        (Harness::Claude, "CLAUDE_CODE_SESSION_ID"),
    ];
    let Some((harness, session)) =
        sessions.into_iter().find_map(|(harness, name)| Some((harness, variable(name)?)))
    else {
        // Gemini CLI marks its shell, but does not name the session.
        let harness = if variable("GEMINI_CLI").is_some() { "gemini" } else { Actor::SHELL };
        return Actor { harness: Some(harness.into()), ..Actor::default() };
    };
    let agent = variable("CODEX_THREAD_ID")
        .filter(|thread| harness == Harness::Codex && *thread != session);
    Actor {
        harness: Some(harness.name().into()),
        session: Some(session.into()),
        agent,
        ..Actor::default()
    }
}
