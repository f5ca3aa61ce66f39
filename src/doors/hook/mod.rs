//! The hook command. Whatever happens it exits 0, because any other status blocks the agent; a
//! fault lets the work go on, and is made visible.

mod duplicates;
mod gemini;
pub mod payload;
mod pre_tool;
mod reply;
mod subagents;
pub mod tools;
mod turn;

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use self::payload::{Event, Payload};
use self::reply::Reply;
use self::turn::Handler;
use crate::base::{deadline, panics, text};
use crate::harness::Harness;
use crate::harness::install::health;
use crate::ops::{Invocation, faults, remote};
use crate::workspace::Workspace;

/// The longest that one wait for a lock may take.
const PATIENCE: Duration = Duration::from_secs(4);
/// For all of a hook's waits together. Hooks are installed with a timeout of 15 seconds.
const TIME_ALLOWED: Duration = Duration::from_secs(10);
/// Codex ends this hook after three seconds.
const TIME_ALLOWED_AT_SESSION_END: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct HookArguments {
    pub event: Option<String>,
    pub harness: Option<Harness>,
    pub origin: Option<String>,
    /// What was wrong with the command line, if anything.
    pub misuse: Option<String>,
}

/// What is known so far, kept outside the code that may fail so that a fault can be reported.
struct Run {
    invocation: Invocation,
    harness: Harness,
    event: Event,
    workspace: Option<Workspace>,
    reply: Reply,
}

pub fn run(mut invocation: Invocation, arguments: HookArguments) {
    panics::LAST_RESORT.store(0, std::sync::atomic::Ordering::Relaxed);
    invocation.is_hook = true;
    let mut run = Run {
        invocation,
        harness: Harness::Claude,
        event: Event::Other,
        workspace: None,
        reply: Reply::default(),
    };
    let outcome = panics::catch(|| run.handle(arguments));
    if let Err(fault) = outcome.unwrap_or_else(|panic| Err(format!("internal error: {panic}"))) {
        let _ = writeln!(io::stderr(), "scope hook: {}", text::line(&fault, 1_000));
        let session = run.invocation.by.session.as_deref();
        if panics::catch(|| {
            faults::record(&run.invocation.finder, run.workspace.as_ref(), session, &fault)
        }) != Ok(false)
        {
            let fault = text::line(&fault, 600);
            run.reply.warning = Some(format!(
                "A scope hook failed and let the work go on: {fault}. See `scope doctor`."
            ));
        }
    }
    if let Some(reply) = run.reply.render(run.harness, run.event) {
        // A harness that has stopped listening cannot be told anything else either.
        let _ = writeln!(io::stdout(), "{}", text::printable(&reply.to_string()));
    }
}

impl Run {
    fn handle(&mut self, arguments: HookArguments) -> Result<(), String> {
        let began = Instant::now();
        let input = match io::stdin() {
            stdin if stdin.is_terminal() => Ok(String::new()),
            stdin => payload::read(stdin),
        };
        if std::env::var("SCOPE_OFF")
            .is_ok_and(|value| !["", "0", "false"].contains(&&*value.to_lowercase()))
        {
            return Ok(());
        }
        let named = arguments.event.as_deref().map(|name| {
            Event::named(name).ok_or_else(|| {
                format!("there is no hook event {}; see `scope hook --help`", text::name(name))
            })
        });
        let payload = match input {
            Err(error) => Err(format!("cannot read the payload on stdin: {error}")),
            Ok(input) if !input.trim().is_empty() => Payload::parse(&input),
            // A person can try these by hand, with no payload.
            Ok(_) if matches!(named, Some(Ok(event)) if event != Event::PreToolUse) => {
                Ok(Payload::default())
            }
            Ok(_) => Err("there is no payload on stdin".to_owned()),
        };
        let blank = Payload::default();
        let known = payload.as_ref().unwrap_or(&blank);
        let event = arguments.event.as_deref().or(known.hook_event_name.as_deref());
        let is_last = event.and_then(Event::named) == Some(Event::SessionEnd);
        deadline::set(began + if is_last { TIME_ALLOWED_AT_SESSION_END } else { TIME_ALLOWED });
        self.harness = arguments.harness.unwrap_or_else(|| known.harness());
        self.invocation.by = known.actor(self.harness);
        if let Some(cwd) = known.cwd.as_deref().filter(|cwd| !cwd.is_empty()) {
            self.invocation.folder = cwd.into();
        }
        self.invocation.folder = self.invocation.finder.expand(&self.invocation.folder);
        // The agent may have removed the folder that it was in.
        let folder = self
            .invocation
            .folder
            .ancestors()
            .find(|folder| folder.is_dir())
            .unwrap_or(&self.invocation.folder);
        let workspace = self.invocation.finder.find(folder).map_err(|error| error.to_string());
        self.workspace = workspace.clone().ok();
        if self.workspace.as_ref().is_some_and(Workspace::hooks_are_off) {
            return Ok(());
        }

        arguments.misuse.map_or(Ok(()), Err)?;
        let payload = payload?;
        self.event = match (named, &payload.hook_event_name) {
            (Some(named), _) => named?,
            // Harnesses gain events, and a hook may be attached to any of them.
            (None, Some(name)) => Event::named(name).unwrap_or(Event::Other),
            (None, None) => {
                return Err("no event was named, and the payload has no hook_event_name".into());
            }
        };
        self.invocation.patience = PATIENCE;
        if self.event == Event::Other {
            return Ok(());
        }
        let mut context = self.invocation.at(workspace?);
        if let Some(own) = self.harness.launch_folder().and_then(|it| context.project_of(&it)) {
            if own.workspace.hooks_are_off() {
                return Ok(());
            }
            context = own;
        }
        // Codex strips its server's environment, so only a hook can tell it of the database.
        if context.workspace.is_project() {
            remote::pin(&context);
        }
        if let Some(subagent) =
            (self.harness == Harness::Dsh).then(|| subagents::as_subagent(&context)).flatten()
        {
            self.invocation.by = subagent;
            context = self.invocation.at(context.workspace);
        }
        let outcome = Handler {
            context: &context,
            harness: self.harness,
            event: self.event,
            payload: &payload,
        }
        .handle(&mut self.reply);
        if matches!(self.event, Event::SessionStart | Event::PromptSubmit | Event::Stop)
            && context.by.session.is_some()
        {
            health::note_fired(&context, self.harness);
        }
        let event = format!("{:?} {:?}", self.event, payload.source);
        let is_repeated = |origin: &String| {
            self.event != Event::PreToolUse && duplicates::is_answered(&context, &event, origin)
        };
        self.reply.context.take_if(|_| arguments.origin.as_ref().is_some_and(is_repeated));
        let is_told = self.reply.context.is_some() || self.reply.denial.is_some();
        if let Some(news) = self.reply.news.take().filter(|_| is_told) {
            news.mark_delivered(context.notes());
        }
        outcome.and(deadline::check())
    }
}
