//! The hook command. Whatever happens it exits 0, because any other status blocks the agent; a
//! fault lets the work go on, and is made visible.

mod payload;
mod reply;

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use self::payload::{Event, Payload};
use self::reply::Reply;
use crate::error::Result;
use crate::harness::Harness;
use crate::ops::{Context, Door, faults, turns};
use crate::place::Place;
use crate::presence::{Presence, Turn};
use crate::{limits, panics, text};

/// The longest wait for the lock. A hook may wait twice, to read and then to write, and both fit
/// well inside the timeout that hooks are installed with.
const PATIENCE: Duration = Duration::from_secs(4);
/// Codex ends this hook after three seconds.
const PATIENCE_AT_SESSION_END: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Invocation {
    pub event: Option<String>,
    pub harness: Option<Harness>,
    /// What was wrong with the command line, if anything.
    pub misuse: Option<String>,
}

/// What is known so far, kept outside the code that may fail so that a fault can be reported.
struct Run {
    door: Door,
    harness: Harness,
    event: Event,
    place: Option<Place>,
    reply: Reply,
}

pub fn run(door: Door, invocation: Invocation) {
    let mut run = Run {
        door,
        harness: Harness::Claude,
        event: Event::Other,
        place: None,
        reply: Reply::default(),
    };
    let outcome = panics::catch(|| run.handle(invocation));
    if let Err(fault) = outcome.unwrap_or_else(|panic| Err(format!("internal error: {panic}"))) {
        let _ = writeln!(io::stderr(), "scope hook: {}", text::line(&fault, 1_000));
        let session = run.door.by.session.as_deref();
        if panics::catch(|| faults::record(&run.door.finder, run.place.as_ref(), session, &fault))
            != Ok(false)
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
    fn handle(&mut self, invocation: Invocation) -> Result<(), String> {
        let input = match io::stdin() {
            stdin if stdin.is_terminal() => Ok(String::new()),
            stdin => limits::read_text(stdin, limits::HOOK_PAYLOAD),
        };
        if std::env::var("SCOPE_OFF")
            .is_ok_and(|value| !["", "0", "false"].contains(&&*value.to_lowercase()))
        {
            return Ok(());
        }
        let named = invocation.event.as_deref().map(|name| {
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
        self.harness = invocation.harness.unwrap_or_else(|| known.harness());
        self.door.by = known.actor(self.harness);
        if let Some(cwd) = known.cwd.as_deref().filter(|cwd| !cwd.is_empty()) {
            self.door.folder = cwd.into();
        }
        let place = self.door.finder.find(&self.door.folder).map_err(|error| error.to_string());
        self.place = place.clone().ok();
        if self.place.as_ref().is_some_and(Place::hooks_are_off) {
            return Ok(());
        }

        invocation.misuse.map_or(Ok(()), Err)?;
        let payload = payload?;
        self.event = match (named, &payload.hook_event_name) {
            (Some(named), _) => named?,
            // Harnesses gain events, and a hook may be attached to any of them.
            (None, Some(name)) => Event::named(name).unwrap_or(Event::Other),
            (None, None) => {
                return Err("no event was named, and the payload has no hook_event_name".into());
            }
        };
        self.door.patience =
            if self.event == Event::SessionEnd { PATIENCE_AT_SESSION_END } else { PATIENCE };
        if self.event == Event::Other {
            return Ok(());
        }
        let context = self.door.at(place?);
        let (outcome, reported) = context.attending(self.presence(&payload), || self.act(&context));
        outcome.and(reported).map_err(|error| error.to_string())
    }

    /// What this event shows about the session.
    fn presence(&self, payload: &Payload) -> impl Fn(&mut Presence) + use<> {
        let turn = match self.event {
            // Compaction can come in the middle of a turn, and dsh's SessionStart after one began.
            Event::SessionStart
                if payload.source.as_deref() == Some("compact") || self.harness == Harness::Dsh =>
            {
                None
            }
            Event::PreCompact | Event::Other => None,
            Event::PromptSubmit | Event::PreToolUse | Event::SubagentStart => Some(Turn::Working),
            Event::SessionStart | Event::Stop => Some(Turn::Over),
            Event::SessionEnd | Event::SubagentStop => Some(Turn::Ended),
        };
        let (process, host) = (self.harness.session_process(), self.harness.host_process());
        move |presence| {
            presence.turn = turn.unwrap_or(presence.turn);
            presence.process = process.clone();
            // This hook shows that the session has outlived a dead server after all.
            presence.host = presence
                .host
                .take()
                .filter(|host| host.is_running() != Some(false))
                .or(host.clone());
        }
    }

    fn act(&mut self, context: &Context) -> Result<()> {
        match self.event {
            Event::SessionStart => self.reply.context = turns::brief(context, limits::BRIEF)?,
            Event::PromptSubmit if !turns::is_briefed(context) => {
                self.reply.context = turns::brief(context, limits::BRIEF)?;
            }
            Event::Stop => turns::save_position(context, "stop")?,
            Event::PreCompact => turns::save_position(context, "pre-compact")?,
            Event::SessionEnd => turns::end_session(context)?,
            _ => {}
        }
        Ok(())
    }
}
