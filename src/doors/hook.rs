//! The hook command. Whatever happens it exits 0, because any other status blocks the agent.

use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use crate::base::{panics, text};
use crate::domain::hook::HookEvent;
use crate::harness::Harness;
use crate::harness::hook::{Payload, event_named, payload, sender};
use crate::ops::Invocation;
use crate::ops::hook::{self, HookAnswer, HookRequest};
use crate::views;

#[derive(Default)]
pub struct HookArguments {
    pub event: Option<String>,
    pub harness: Option<&'static dyn Harness>,
    pub origin: Option<String>,
    /// What was wrong with the command line, if anything.
    pub misuse: Option<String>,
}

pub fn run(invocation: Invocation, arguments: HookArguments) {
    panics::LAST_RESORT.store(0, std::sync::atomic::Ordering::Relaxed);
    let (began, named) = (Instant::now(), arguments.event.as_deref());
    let payload = panics::catch(|| read(named)).unwrap_or_else(hook::internal_error);
    let off = std::env::var("SCOPE_OFF").unwrap_or_default().to_lowercase();

    let event = payload.as_ref().map_err(String::clone).and_then(|it| event(named, it));
    let (event, payload) = (arguments.misuse.map_or(event, Err), payload.unwrap_or_default());
    let harness = sender(&payload, arguments.harness);
    // A harness that runs another's hooks beside its own has two installs.
    let lender = arguments.harness.filter(|named| *named != harness);
    let origin = arguments.origin.map(|origin| origin + lender.map_or("", Harness::name));
    let request = HookRequest {
        harness,
        is_borrowed: arguments.harness != Some(harness),
        event,
        payload,
        origin,
        began,
    };
    let answer = match &*off {
        "" | "0" | "false" => hook::run(invocation, &request, &views::hook::WORDING),
        _ => HookAnswer::default(),
    };
    // A harness that has stopped listening cannot be told anything else either.
    if let Some(fault) = &answer.fault {
        let _ = writeln!(io::stderr(), "scope hook: {}", text::line(fault, 1_000));
    }
    let event = request.event.unwrap_or(HookEvent::Other);
    let reply = panics::catch(|| harness.render(event, views::hook::reply(answer)));
    if let Some(reply) = reply.ok().filter(|reply| !reply.is_null()) {
        let _ = writeln!(io::stdout(), "{}", text::printable(&reply.to_string()));
    }
}

fn read(named: Option<&str>) -> Result<Payload, String> {
    let stdin = io::stdin();
    let input = if stdin.is_terminal() { Ok(String::new()) } else { payload::read(stdin) };
    // A person can try the others by hand, with no payload.
    let needs_one = || named.and_then(event_named).is_none_or(|it| it == HookEvent::PreToolUse);
    match input {
        Err(error) => Err(format!("cannot read the payload on stdin: {error}")),
        Ok(input) if !input.trim().is_empty() => Payload::parse(&input),
        Ok(_) if needs_one() => Err("there is no payload on stdin".to_owned()),
        Ok(_) => Ok(Payload::default()),
    }
}

fn event(named: Option<&str>, payload: &Payload) -> Result<HookEvent, String> {
    match (named, &payload.hook_event_name) {
        (Some(name), _) => event_named(name).ok_or_else(|| {
            format!("there is no hook event {}; see `scope hook --help`", text::name(name))
        }),
        // Harnesses gain events, and a hook may be attached to any of them.
        (None, Some(name)) => Ok(event_named(name).unwrap_or(HookEvent::Other)),
        (None, None) => Err("no event was named, and the payload has no hook_event_name".into()),
    }
}
