//! Before a tool call: guarding files, and making sure that `scope`'s tools know their caller.

use std::path::{Path, PathBuf};

use super::{CallerArguments, ForModel, HookDenial, HookRun};
use crate::base::{limits, text};
use crate::domain::State;
use crate::domain::fleet::adhoc_issue;
use crate::domain::fleet::presence::Presence;
use crate::domain::fleet::rules::Access;
use crate::domain::hook::Identification;
use crate::domain::steering::stops;
use crate::error::advised;
use crate::harness::hook::{ToolCall, tool_call};
use crate::ops::fleet::{edits, messages};
use crate::ops::operation::Effect;
use crate::ops::{Context, Invocation};
use crate::workspace::file::Target;
use crate::workspace::shell::lexer::{Token, lex};
use crate::workspace::{Git, Workspace, file, shell};

type PresenceChange<'a> = &'a dyn Fn(&mut Presence);

impl HookRun<'_> {
    pub fn before_tool(&mut self, presence: PresenceChange) -> Result<(), String> {
        let HookRun { context, payload, .. } = *self;
        let name = payload.tool_name.as_deref().ok_or("the payload has no tool_name")?;
        let call = tool_call(self.harness, name, &payload.tool_input);
        // A command that calls a tool is told in that tool's reply, before the call has its effect.
        let (is_work, is_told_here) = match &call {
            ToolCall::Shell { command, .. } => {
                (!saves_position(command), !command.contains("scope call"))
            }
            ToolCall::Edit(_) | ToolCall::Spawn(_) => (true, true),
            _ => (false, false),
        };
        let look = |state: &State| {
            (stops::halt(state, &context.by), messages::waiting_in(state, &context.by))
        };
        // The guard reads it again.
        context
            .log
            .store
            .read_twice(matches!(call, ToolCall::Edit(_)) && context.workspace.git.is_some());
        // A log that cannot be read is reported by the guard.
        let (halt, news) =
            is_work.then(|| context.log.view(look).ok()).flatten().unwrap_or_default();
        if let Some(halt) = halt {
            // The denial gives the reason itself.
            let mut news = news;
            news.iter_mut()
                .flat_map(|it| &mut it.mail)
                .for_each(|mail| mail.said.retain(|it| it.kind != "work_stopped"));
            self.answer.denial = Some(HookDenial::Stopped(halt, news));
            return Ok(());
        } else if is_told_here && self.speaks_before_tool {
            self.answer.context.extend(news.map(Box::new).map(ForModel::News));
        }
        match call {
            ToolCall::Malformed => {
                Err(format!("the input of {} names no file or command", text::name(name)))
            }
            // Such a path is on another machine.
            _ if payload.tool_target_is_remote == Some(true) => Ok(()),
            ToolCall::Edit(paths) => self.edit(&paths, presence),
            ToolCall::Shell { command, dialect, folder } => {
                self.shell(command, dialect, folder, presence)
            }
            ToolCall::Own(name) => {
                let tool = context.invocation.tools.iter().find(|tool| tool.name == name);
                tool.into_iter().for_each(|tool| self.identify(tool.effect));
                Ok(())
            }
            ToolCall::Spawn(note) => note(&context.by, context.notes()).map_err(|it| advised(&it)),
            ToolCall::Other => Ok(()),
        }
    }

    fn shell(
        &mut self,
        command: &str,
        dialect: shell::Dialect,
        folder: Option<&str>,
        presence: PresenceChange,
    ) -> Result<(), String> {
        let Invocation { finder, folder: cwd, .. } = &self.context.invocation;
        let folder = finder.expand_from(cwd, Path::new(folder.unwrap_or(".")));
        let effects = shell::effects(command, dialect, &folder, finder.home.as_deref());
        self.answer.is_workdir_unknown = self.harness.spec().habits.hides_workdir;
        self.answer.denial =
            effects.purges.iter().find_map(|it| log_under(it)).map(HookDenial::LosesLog);
        let sweeps = effects.sweeps.into_iter().map(|(it, within)| (within, Access::Sweep(it)));
        let mut fault = Ok(());
        for (targets, access) in [(effects.writes, Access::Write)].into_iter().chain(sweeps) {
            if self.answer.denial.is_none() {
                fault = fault.and(self.guard(&Vec::from_iter(targets), access, presence));
            }
        }
        fault
    }

    /// The files that the call edits, if it is an edit.
    pub fn edited_targets(&self) -> Vec<Target> {
        let name = self.payload.tool_name.as_deref().unwrap_or_default();
        match tool_call(self.harness, name, &self.payload.tool_input) {
            ToolCall::Edit(paths) => self.targets(&paths).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    fn targets(&self, paths: &[&str]) -> Result<Vec<Target>, String> {
        let (HookRun { context, harness, payload, .. }, most) = (self, limits::PATHS);
        if paths.len() > most || paths.iter().any(|it| it.len() > limits::PATH || it.contains('\0'))
        {
            return Err(format!(
                "the edit names an impossible path, or more than the limit of {most} paths"
            ));
        }
        let Invocation { finder, folder, .. } = &context.invocation;
        let folder = payload.workspace_cwd.as_deref().map_or(folder.as_path(), Path::new);
        let target = |path: &&str| {
            let path = harness.edited_path(path, &payload.tool_input, folder);
            Target { path: file::resolve(&finder.expand_from(folder, &path)), is_folder: false }
        };
        Ok(paths.iter().map(target).collect())
    }

    fn edit(&mut self, paths: &[&str], presence: PresenceChange) -> Result<(), String> {
        let (context, targets) = (self.context, self.targets(paths)?);
        let issue = context.by.session.as_ref().map(|session| {
            let named = std::env::var("SCOPED_ISSUE_ID").map(|it| text::line(&it, limits::ID));
            named.ok().filter(|issue| !issue.is_empty()).unwrap_or_else(|| adhoc_issue(session))
        });
        self.guard(&targets, issue.as_deref().map_or(Access::Write, Access::Edit), presence)
    }

    fn guard(
        &mut self,
        targets: &[Target],
        access: Access,
        presence: PresenceChange,
    ) -> Result<(), String> {
        let context = self.context;
        let guarded = edits::guard(context, targets, access, presence);
        // A session that has lost its goal must hear that first, or it would take the goal back.
        let with_news =
            |it| HookDenial::Claimed(Box::new(it), messages::waiting(&context.log, &context.by));
        self.answer.denial = guarded.denial.map(with_news);
        if self.speaks_before_tool {
            self.answer.context.extend(guarded.notice.map(ForModel::Notice));
        } else if let Some(notice) = guarded.notice {
            messages::postpone(context.notes(), &context.by, &(self.wording.notice)(&notice));
            self.answer.postponed = Some(notice);
        }
        guarded.fault.map_or(Ok(()), Err)
    }

    /// The server cannot tell who calls it, so the hook has to.
    fn identify(&mut self, effect: Effect) {
        let Context { invocation, by, workspace: Workspace { root, .. }, .. } = self.context;
        let (Some(session_id), input) = (by.id(), &self.payload.tool_input) else { return };
        let filled = |given: &&str| !given.trim().is_empty();
        let given_id = input["session_id"].as_str().or(input["sessionId"].as_str()).filter(filled);
        let given_workspace = input["workspace"].as_str().filter(filled);
        // The shell may have wandered out of the session's project.
        let is_inside = invocation.finder.find(&invocation.folder).is_ok_and(|it| it.root == *root);
        let folder = if is_inside { &invocation.folder } else { root };
        let workspace = given_workspace.map_or(folder.to_string_lossy(), Into::into).into_owned();
        let how = self.identification();
        if how == Identification::Hook {
            let mut input = input.as_object().cloned().unwrap_or_default();
            input.insert("session_id".to_owned(), session_id.into());
            input.insert("workspace".to_owned(), workspace.into());
            self.answer.input = Some(input.into());
        } else if effect != Effect::Reads && how.falls_short(by, given_id, given_workspace) {
            self.answer.denial =
                Some(HookDenial::Unidentified(CallerArguments { session_id, workspace }));
        }
    }
}

/// The folder of a log that would go with the ignored files under `path`.
fn log_under(path: &Path) -> Option<PathBuf> {
    file::existing_part(path).ancestors().find_map(Git::at)?.logs_under(path).pop()
}

/// Whether the command is nothing but what a stopped agent may still do.
fn saves_position(command: &str) -> bool {
    let Some(tokens) = command.contains("scope").then(|| lex(command, None)).flatten() else {
        return false;
    };
    tokens.split(|it| *it == Token::Then).all(|tokens| {
        let (mut tokens, mut words) = (tokens.iter(), Vec::new());
        while let Some(token) = tokens.next() {
            match token {
                Token::Word(option) if option == "--track" => _ = tokens.next(),
                Token::Redirect if matches!(tokens.next(), Some(Token::Word(_))) => {}
                Token::Word(option) if option.starts_with("--") => {}
                Token::Word(word) => words.push(word.as_str()),
                _ => return false,
            }
        }
        match words[..] {
            [] | ["cd", _] => true,
            [program, "call", "checkpoint", ..] | [program, "status"] => {
                Path::new(program).file_stem().is_some_and(|it| it == "scope")
            }
            _ => false,
        }
    })
}
