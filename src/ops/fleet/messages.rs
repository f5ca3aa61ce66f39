//! What a session has to be told at the next chance, once.

use crate::log::{Actor, State};
use crate::ops::Context;
use crate::presence::who;
use crate::project::Board;
use crate::project::rows::{TakenOver, Track, Tracks};
use crate::text;

/// The goal that `holder` has on any open track: its id, and its label.
pub fn goal_of(context: &Context, holder: &Actor) -> Option<(String, String)> {
    let find = |board: &Board| {
        board.state.get::<Tracks>("").open.iter().find_map(|&id| {
            let track = board.state.get::<Track>(id);
            let (goal, _) = track
                .holds
                .iter()
                .find(|(_, hold)| hold.by.session.is_some() && hold.by.works_with(holder))?;
            Some((goal.clone(), Board::new(board.state, board.caller, id).label(goal)))
        })
    };
    context.read(|board| Ok(find(board))).ok()?
}

fn key(context: &Context, what: &str) -> Option<String> {
    Some(format!("{what}/{}", context.by.id()?))
}

/// Keeps a message for a harness that cannot take one before a tool call.
pub fn postpone(context: &Context, message: &str) {
    if let Some(key) = key(context, "postponed") {
        let _ = context.log.store.change_note(&key, &mut |earlier| {
            let earlier = earlier.filter(|bytes| bytes.len() < 2_000).unwrap_or_default();
            Some([earlier, message.as_bytes()].concat())
        });
    }
}

/// Whether the caller has yet to hear of `version` of a thing. After this call it has.
pub fn is_news(context: &Context, what: &str, version: u64) -> bool {
    let Some(key) = key(context, what) else { return false };
    let (version, mut is_new) = (version.to_le_bytes(), false);
    let noted = context.log.store.change_note(&key, &mut |told| {
        is_new = told != Some(&version);
        is_new.then(|| version.to_vec())
    });
    // If it cannot be noted as told, it would be told at every turn.
    is_new && noted.is_ok()
}

/// Everything that is waiting for the caller. None of it is worth failing a call for.
pub fn collect(context: &Context) -> Option<String> {
    let (id, postponed) = (context.by.id()?, key(context, "postponed")?);
    let mut waiting = String::new();
    let taken = context.log.store.change_note(&postponed, &mut |bytes| {
        waiting = String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
        (!waiting.is_empty()).then(Vec::new)
    });
    let mut out = taken.map(|()| waiting).unwrap_or_default();
    let lost = context.log.view(|state: &State| state.find::<TakenOver>(&id)).ok().flatten();
    if let Some(lost) = lost.filter(|lost| is_news(context, "taken-over", lost.seq)) {
        out += &format!(
            "[scope] Your goal {} was taken over by {}, with its files. Stop working on it, and call next_goal.",
            text::name(&lost.goal),
            who(&lost.by)
        );
    }
    Some(out).filter(|out| !out.is_empty())
}
