//! Where each harness keeps its configuration, and what `scope` needs in it.

use std::env;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::forward::Variables;
use super::{Content, Piece, Program};
use crate::domain::refuse;
use crate::doors::tools::TOOLS;
use crate::error::Result;
use crate::harness::Harness;
use crate::ops::operation::Effect;
use crate::workspace::{Finder, file};

pub const SKILLS: [(&str, &str); 2] = [
    ("save-checkpoint", include_str!("../../../skills/save-checkpoint/SKILL.md")),
    ("resume-work", include_str!("../../../skills/resume-work/SKILL.md")),
];
/// Claude Code fires this in place of `Stop` when a turn ends in an API error.
const FAILED_TURN: &str = "StopFailure";
const TIMEOUT_SECONDS: u32 = 15;
pub const DSH_ON_WINDOWS: &str = "On Windows, dsh confines hooks to the folder that it was launched in. For other workspaces, \
    you would have to add the row `- id: sandbox-policy` with `config: {mode: danger-full-access}` to cordis.patch.yml. \
    That takes the sandbox off everything that runs outside a session, so scope leaves the choice to you.";

#[derive(Clone)]
pub struct Site {
    pub harness: Harness,
    /// The harness's own folder for this user.
    pub home: PathBuf,
    /// Set for a project's files.
    pub project: Option<PathBuf>,
    /// One of dsh's profiles, instead of all of them.
    pub profile: Option<String>,
    /// The project that the command runs in, whose checks say which variables the server needs.
    pub workspace: Option<PathBuf>,
    pub user_dir: PathBuf,
    /// Claude Code's file of servers, which is beside its folder unless that was moved.
    pub(super) claude_servers: PathBuf,
}

impl Site {
    pub fn of_user(finder: &Finder, harness: Harness) -> Result<Site> {
        let (Some(user), Some(user_dir)) = (&finder.home, finder.user_dir()) else {
            refuse!(CannotInstall, "there is no home directory", hint = "Set HOME")
        };
        let moved = |name| {
            env::var_os(name)
                .filter(|path| !path.is_empty())
                .map(|path| finder.expand(Path::new(&path)))
        };
        let home = match harness {
            Harness::Claude => moved("CLAUDE_CONFIG_DIR"),
            Harness::Codex => moved("CODEX_HOME"),
            Harness::Gemini => moved("GEMINI_CLI_HOME").map(|parent| parent.join(".gemini")),
            Harness::Dsh => moved("DSH_HOME"),
        };
        let claude_servers = home.as_ref().unwrap_or(user).join(".claude.json");
        let home = home.unwrap_or_else(|| user.join(format!(".{}", harness.name())));
        Ok(Site {
            harness,
            home,
            project: None,
            profile: None,
            workspace: None,
            user_dir,
            claude_servers,
        })
    }

    pub fn in_project(&self, root: Option<&Path>) -> Site {
        Site { project: root.map(Path::to_owned), ..self.clone() }
    }

    pub fn for_workspace(self, root: Option<&Path>) -> Site {
        Site { workspace: root.map(Path::to_owned), ..self }
    }

    pub fn in_profile(&self, profile: Option<&str>) -> Site {
        Site {
            profile: profile.filter(|_| self.harness == Harness::Dsh).map(Into::into),
            ..self.clone()
        }
    }

    /// The command, `install` or `uninstall`, for just this site.
    pub(super) fn command(&self, verb: &str) -> String {
        let profile = self.profile.as_ref().map(|name| format!(" --profile {name}"));
        let flag = profile.or(self.project.as_ref().map(|_| " --project".into()));
        format!("`scope {verb} {}{}`", self.harness.name(), flag.unwrap_or_default())
    }

    /// dsh reads only skills from a project.
    pub(super) fn has_hooks_file(&self) -> bool {
        self.harness != Harness::Dsh || self.project.is_none()
    }

    pub fn is_found(&self) -> bool {
        self.home.is_dir() || self.folder().is_dir() || which::which(self.harness.name()).is_ok()
    }

    pub fn profiles(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.home.join("profiles")).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| {
            self.harness == Harness::Dsh
                && entry.path().is_dir()
                && entry.file_name() != "node_modules"
        });
        let mut names: Vec<_> =
            folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// Whether the project's files would be the user's own, as they are in the home folder.
    pub fn overlaps_user(&self, finder: &Finder) -> bool {
        self.project.is_some()
            && (self.project == finder.home
                || file::resolve(&self.folder()) == file::resolve(&self.home))
    }

    /// The folder that is installed into.
    pub fn folder(&self) -> PathBuf {
        self.project
            .as_ref()
            .map_or(self.home.clone(), |root| root.join(format!(".{}", self.harness.name())))
    }

    pub fn pieces(&self, program: &Program) -> Vec<Piece> {
        let program = if self.project.is_some() { Program::by_name() } else { program.clone() };
        let (folder, hooks) = (self.folder(), Content::Hooks(self.harness, self.hooks(&program)));
        let variables = Variables::of(self);
        let settings = folder.join("settings.json");
        let mut pieces = match self.harness {
            Harness::Claude => {
                let servers = self
                    .project
                    .as_ref()
                    .map_or(self.claude_servers.clone(), |root| root.join(".mcp.json"));
                let harmless = TOOLS.iter().filter(|tool| tool.effect != Effect::Runs);
                let approvals = Content::Approvals(
                    harmless.map(|tool| format!("mcp__scope__{}", tool.name)).collect(),
                );
                vec![
                    (servers, Content::JsonServer(program, variables)),
                    (settings.clone(), hooks),
                    (settings, approvals),
                ]
            }
            Harness::Codex => vec![
                (folder.join("config.toml"), Content::TomlServer(program, variables)),
                (folder.join("hooks.json"), hooks),
            ],
            Harness::Gemini => {
                vec![(settings.clone(), Content::JsonServer(program, variables)), (settings, hooks)]
            }
            Harness::Dsh if !self.has_hooks_file() => Vec::new(),
            Harness::Dsh => {
                let layer = self
                    .profile
                    .as_ref()
                    .map_or(folder.clone(), |profile| folder.join("profiles").join(profile));
                let hooks_file = layer.join(super::patch::HOOKS_FILE);
                let rows = Content::PatchRows(program, hooks_file.display().to_string());
                vec![(hooks_file, hooks), (layer.join("cordis.patch.yml"), rows)]
            }
        };
        pieces.extend(SKILLS.map(|(name, text)| {
            (folder.join("skills").join(name).join("SKILL.md"), Content::Skill(text))
        }));
        pieces.into_iter().map(|(path, content)| Piece { path, content }).collect()
    }

    pub(super) fn files(&self, program: &Program) -> IndexMap<PathBuf, Vec<Content>> {
        let mut files = IndexMap::<_, Vec<_>>::new();
        self.pieces(program)
            .into_iter()
            .for_each(|piece| files.entry(piece.path).or_default().push(piece.content));
        files
    }

    fn hooks(&self, program: &Program) -> Vec<(&'static str, Value)> {
        const USUAL: &[&str] = &[
            "SessionStart",
            "UserPromptSubmit",
            "PreToolUse",
            "Stop",
            "SubagentStop",
            "PreCompact",
            "SessionEnd",
        ];
        let (events, edit_tools, other_tools): (&[_], _, _) = match self.harness {
            Harness::Claude => {
                (USUAL, "Write|Edit|MultiEdit|NotebookEdit", "Bash|mcp__(plugin_scope_)?scope__.*")
            }
            Harness::Codex => (USUAL, "apply_patch", "Bash|mcp__scope__.*"),
            Harness::Gemini => (
                &[
                    "SessionStart",
                    "BeforeAgent",
                    "BeforeTool",
                    "AfterTool",
                    "AfterAgent",
                    "PreCompress",
                    "SessionEnd",
                ],
                "write_file|replace",
                "run_shell_command|mcp_scope_.*",
            ),
            Harness::Dsh => (
                &[
                    "UserPromptSubmit",
                    "PreToolUse",
                    "PostToolUse",
                    "Stop",
                    "SubagentStart",
                    "SubagentStop",
                ],
                "write|edit|str_replace_editor",
                "bash|subagent|mcp__scope__.*",
            ),
        };
        let group = |event: &str| {
            let timeout = match (self.harness, event) {
                (Harness::Gemini, _) => TIMEOUT_SECONDS * 1_000,
                (Harness::Codex, "SessionEnd") => 3,
                _ => TIMEOUT_SECONDS,
            };
            let named = (event == FAILED_TURN).then_some("stop");
            let command = program.hook(self.harness, named, cfg!(windows));
            let hook = json!({"type": "command", "command": command, "timeout": timeout});
            let mut group = json!({"hooks": [hook]});
            match event {
                "PreToolUse" | "BeforeTool" => {
                    group["matcher"] = format!("^({edit_tools}|{other_tools})$").into()
                }
                "PostToolUse" | "AfterTool" => {
                    group["matcher"] = format!("^({edit_tools})$").into()
                }
                _ => {}
            }
            group
        };
        let failed_turn = (self.harness == Harness::Claude).then_some(FAILED_TURN);
        events.iter().copied().chain(failed_turn).map(|event| (event, group(event))).collect()
    }

    /// What the user should know after an install, or has to do.
    pub(super) fn steps(&self, program: &Program) -> Vec<String> {
        let (harness, in_project) = (self.harness, self.project.is_some());
        let is_dsh = harness == Harness::Dsh && !in_project;
        let needed = Variables::of(self).needed;
        let forwarded = format!(
            "This project's checks need {}. The server gets them from the environment that you start {} in.",
            needed.join(", "),
            harness.name()
        );
        let steps = [
            (!needed.is_empty(), forwarded.as_str()),
            (
                harness == Harness::Claude,
                "Every scope tool but task_run is pre-approved, since they write only to the log and, with a key, to Linear. A rule that you remove stays removed.",
            ),
            (
                harness == Harness::Claude && in_project,
                "Start Claude Code at the top of the project, trust the folder, and approve the scope server.",
            ),
            (
                harness == Harness::Codex,
                "Trust the hooks with /hooks in Codex. Until then it skips them silently.",
            ),
            (
                harness == Harness::Codex,
                "claim and release are pre-approved, since with a Linear key they post comments. An approval that you remove stays removed.",
            ),
            (harness == Harness::Codex && in_project, "Trust the project in Codex."),
            (
                harness == Harness::Gemini,
                "Trust the folder in Gemini CLI. It asks before each tool, and hides them when headless unless you allow them.",
            ),
            (
                harness == Harness::Dsh && in_project,
                "dsh reads only skills from a project. For the server and hooks, run `scope install dsh`.",
            ),
            (
                is_dsh,
                "dsh asks no approval for MCP tools, so task_run is left out; agents can use `scope task run`.",
            ),
            (
                is_dsh,
                "Launch dsh in the project: its hooks can write nowhere else. A build without the hooks bridge, such as 0.2.1, stays at level B.",
            ),
            (
                is_dsh && lacks_sandbox(),
                "Install bubblewrap. Without a sandbox, dsh skips hooks silently.",
            ),
            (is_dsh && cfg!(windows), DSH_ON_WINDOWS),
            (
                is_dsh && program.0.starts_with("/tmp/"),
                "Move scope out of /tmp and install again: dsh's hooks cannot see that folder.",
            ),
            (
                in_project && !Program::by_name().exists(),
                "Put scope on PATH: the project's files call it by name.",
            ),
            (true, "Restart any running session."),
        ];
        steps.into_iter().filter(|(applies, _)| *applies).map(|(_, step)| step.to_owned()).collect()
    }
}

fn lacks_sandbox() -> bool {
    cfg!(target_os = "linux") && which::which("bwrap").is_err()
}
