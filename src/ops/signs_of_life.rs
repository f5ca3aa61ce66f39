//! Reporting the caller's presence around a piece of work.

use super::Invocation;
use crate::domain::fleet::presence::{Presence, Turn};
use crate::domain::{Actor, Log};
use crate::error::Result;
use crate::workspace::notes::Notes;
use crate::workspace::presence;

/// Runs `work` with the presence of `by` reported, and also returns how that went.
///
/// The report comes first, so that nobody sees the work of a session that looks idle. Where there
/// was no log to report to, the work may have created one.
pub fn around<T>(
    log: &Log,
    by: &Actor,
    change: impl Fn(&mut Presence),
    work: impl FnOnce() -> T,
) -> (T, Result<()>) {
    let (notes, Some(id)) = (Notes(log), by.id()) else { return (work(), Ok(())) };
    let reported = presence::report(notes, &id, &change);
    if let Some(session) = by.agent.as_ref().and(by.session.as_ref()) {
        // A parent that waits for its subagent is not silent.
        let _ = presence::report(notes, session, |parent| parent.has_subagents = true);
    }
    let outcome = work();
    let is_known = matches!(reported, Ok(true)) || presence::of(notes, &id).is_some();
    let reported = if is_known { reported } else { presence::report(notes, &id, &change) };
    (outcome, reported.map(drop).map_err(Into::into))
}

/// The same, with what a tool call shows about its caller. If presence cannot be written, neither
/// can the log, and a write will say so itself.
pub fn around_call<T>(log: &Log, invocation: &Invocation, work: impl FnOnce() -> T) -> T {
    let server = invocation.served.as_ref().and_then(|served| served.process.as_ref());
    let at_work = |presence: &mut Presence| {
        presence.turn = Turn::Working;
        presence.host = server.cloned().or(presence.host.take());
    };
    let (outcome, _) = around(log, &invocation.by, at_work, work);
    if let Some(server) = server.filter(|_| invocation.by.session.is_some()) {
        presence::hold(log, server);
    }
    outcome
}
