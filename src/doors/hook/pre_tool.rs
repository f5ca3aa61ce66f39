//! Before a tool call: guarding files, and making sure that `scope`'s tools know their caller.

use std::path::Path;

use serde_json::{Value, json};

use super::payload::Payload;
use super::reply::Reply;
use super::tools::{Call, classify};
use super::{gemini, subagents};
use crate::base::{limits, text};
use crate::domain::fleet::adhoc_issue;
use crate::domain::fleet::presence::Presence;
use crate::domain::fleet::rules::Access;
use crate::harness::Harness;
use crate::ops::Context;
use crate::ops::fleet::{edits, messages};
use crate::ops::operation::Effect;
use crate::views::guard;
use crate::workspace::file::Target;
use crate::workspace::{Git, Workspace, file, shell};

pub struct PreTool<'a> {
    pub context: &'a Context,
    pub harness: Harness,
    pub presence: &'a dyn Fn(&mut Presence),
    pub reply: &'a mut Reply,
}

impl PreTool<'_> {
    pub fn handle(&mut self, payload: &Payload) -> Result<(), String> {
        let name = payload.tool_name.as_deref().ok_or("the payload has no tool_name")?;
        let invocation = &self.context.invocation;
        let call = classify(name, &payload.tool_input);
        match call
            .ok_or_else(|| format!("the input of {} names no file or command", text::name(name)))?
        {
            // Such a path is on another machine.
            _ if payload.tool_target_is_remote == Some(true) => Ok(()),
            Call::Edit(paths) => self.edit(&paths, payload),
            Call::Shell { command, folder } => {
                let folder = invocation
                    .finder
                    .expand_from(&invocation.folder, Path::new(folder.unwrap_or(".")));
                let effects = shell::effects(command, &folder, invocation.finder.home.as_deref());
                self.reply.denial = effects.purges.iter().find_map(|path| log_lost(path));
                let sweeps =
                    effects.sweeps.into_iter().map(|(it, within)| (within, Access::Sweep(it)));
                let mut fault = Ok(());
                for (targets, intent) in [(effects.writes, Access::Write)].into_iter().chain(sweeps)
                {
                    if self.reply.denial.is_none() {
                        fault = fault.and(self.guard(&Vec::from_iter(targets), intent));
                    }
                }
                if let Some(denial) =
                    self.reply.denial.as_mut().filter(|_| self.harness == Harness::Codex)
                {
                    *denial += " Relative paths were read from the session's folder; if you meant another workdir, use cd or full paths.";
                }
                fault
            }
            Call::Own(tool) => {
                self.identify(tool.effect, &payload.tool_input);
                Ok(())
            }
            Call::Spawn => subagents::expect_child(self.context).map_err(|error| error.to_string()),
            Call::Other => Ok(()),
        }
    }

    fn edit(&mut self, paths: &[&str], payload: &Payload) -> Result<(), String> {
        if paths.len() > limits::PATHS
            || paths.iter().any(|path| path.len() > limits::PATH || path.contains('\0'))
        {
            return Err(format!(
                "the edit names an impossible path, or more than the limit of {} paths",
                limits::PATHS
            ));
        }
        let invocation = &self.context.invocation;
        let folder =
            payload.workspace_cwd.as_deref().map_or(invocation.folder.as_path(), Path::new);
        let target = |path: &&str| {
            let path = match self.harness {
                Harness::Gemini => gemini::corrected(path, &payload.tool_input, folder),
                _ => path.into(),
            };
            Target {
                path: file::resolve(&invocation.finder.expand_from(folder, &path)),
                is_folder: false,
            }
        };
        let targets: Vec<_> = paths.iter().map(target).collect();
        let Some(session) = &self.context.by.session else {
            return self.guard(&targets, Access::Write);
        };
        let issue = std::env::var("SCOPED_ISSUE_ID")
            .ok()
            .map(|issue| text::line(&issue, limits::ID))
            .filter(|issue| !issue.is_empty());
        self.guard(&targets, Access::Edit(&issue.unwrap_or_else(|| adhoc_issue(session))))
    }

    fn guard(&mut self, targets: &[Target], intent: Access) -> Result<(), String> {
        let verdict = edits::guard(self.context, targets, intent, self.presence);
        // A session that has lost its goal must hear that first, or it would take the goal back.
        if let Some(denial) = verdict.denial {
            self.reply.news = messages::waiting(&self.context.log, &self.context.by);
            let news = self.reply.news.as_ref().map(|news| format!("{}\n", guard::news(news)));
            self.reply.denial = Some(news.unwrap_or_default() + &guard::denial(&denial));
        }
        match (verdict.notice.as_ref().map(guard::notice), self.harness) {
            (Some(notice), Harness::Claude | Harness::Codex) => self.reply.add_context(notice),
            // These two take no context before a tool call.
            (Some(notice), _) => {
                messages::postpone(self.context.notes(), &self.context.by, &notice);
                self.reply.warning = Some(notice);
            }
            (None, _) => {}
        }
        verdict.fault.map_or(Ok(()), Err)
    }

    /// The server cannot tell who calls it, so the hook has to.
    fn identify(&mut self, effect: Effect, input: &Value) {
        let (Some(id), Some(session)) = (self.context.by.id(), &self.context.by.session) else {
            return;
        };
        let given = |snake: &str, camel: &str| {
            input[snake].as_str().or(input[camel].as_str()).filter(|it| !it.trim().is_empty())
        };
        let (given_id, given_workspace) =
            (given("session_id", "sessionId"), given("workspace", "workspace"));
        let is_own = |given: &str| given == id || session == given;
        let Context { invocation, workspace: Workspace { root, .. }, .. } = self.context;
        // The shell may have wandered out of the session's project.
        let is_inside = invocation.finder.find(&invocation.folder).is_ok_and(|it| it.root == *root);
        let folder = if is_inside { &invocation.folder } else { root };
        let workspace = json!(given_workspace.map_or(folder.to_string_lossy(), Into::into));
        let is_lacking = match self.harness {
            Harness::Claude | Harness::Gemini => {
                let mut input = input.as_object().cloned().unwrap_or_default();
                input.extend([
                    ("session_id".to_owned(), json!(id)),
                    ("workspace".to_owned(), workspace),
                ]);
                self.reply.input = Some(input.into());
                return;
            }
            // Rewriting would mean approving the call. Its `_meta` says enough, unless the model
            // has made up an id.
            Harness::Codex => given_id.is_some_and(|given| !is_own(given)),
            Harness::Dsh => !given_id.is_some_and(is_own) || given_workspace.is_none(),
        };
        if is_lacking && effect != Effect::Reads {
            let values = json!({"session_id": id, "workspace": workspace});
            self.reply.denial = Some(format!(
                "[scope] Nothing is wrong: call it again with these arguments added, and on every scope call: {values}"
            ));
        }
    }
}

/// The denial for a command that removes the ignored files under `path`, if a log is among them.
fn log_lost(path: &Path) -> Option<String> {
    let folder = file::existing_part(path).ancestors().find_map(Git::at)?.logs_under(path).pop()?;
    Some(format!(
        "[scope] Denied: this would delete a project's log, with its goals and history. It is in:\n\
         {}Leave that folder out, as with `git clean -fdx -e .scope`. If it is meant to go, ask \
         the user, who can keep a copy with `scope export`.",
        text::block(&folder.to_string_lossy(), 600)
    ))
}
