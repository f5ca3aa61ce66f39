//! What a session has to be told at the next chance, once.

use crate::base::text;
use crate::domain::project::TrackView;
use crate::domain::project::rows::{TakenOver, Track, Tracks};
use crate::domain::{Actor, State};
use crate::log::Seq;
use crate::ops::Context;
use crate::workspace::presence::who;

/// The goal that `holder` has on any open track: its id, and its label.
pub fn goal_of(context: &Context, holder: &Actor) -> Option<(String, String)> {
    let find = |view: &TrackView| {
        view.state.get::<Tracks>("").open.iter().find_map(|&id| {
            let track = view.state.get::<Track>(id);
            let (goal, _) = track
                .holds
                .iter()
                .find(|(_, hold)| hold.by.session.is_some() && hold.by.works_with(holder))?;
            Some((goal.to_string(), TrackView::new(view.state, view.caller, id).label(goal)))
        })
    };
    context.read(|view| Ok(find(view))).ok()?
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

/// What is waiting for a caller. It goes on waiting until it is marked as delivered.
#[derive(Debug)]
pub struct News {
    pub text: String,
    postponed: Vec<u8>,
    taken_over: Option<Seq>,
}

/// None of it is worth failing a call for.
pub fn waiting(context: &Context) -> Option<News> {
    let note = |what| Some(context.log.store.note(&key(context, what)?)?.bytes);
    let (id, postponed) = (context.by.id()?, note("postponed").unwrap_or_default());
    let mut text = String::from_utf8_lossy(&postponed).into_owned();
    let lost = context.log.view(|state: &State| state.find::<TakenOver>(&id)).ok().flatten();
    let lost = lost.filter(|lost| note("taken-over") != Some(lost.seq.to_le_bytes().into()));
    if let Some(lost) = &lost {
        text += &format!(
            "[scope] Your goal {} was taken over by {}, with its files. Stop working on it, and \
             call next_goal.",
            text::name(&lost.goal),
            who(&lost.by)
        );
    }
    (!text.is_empty()).then(|| News { text, postponed, taken_over: lost.map(|lost| lost.seq) })
}

impl News {
    /// If this fails the news is told again, which beats losing it.
    pub fn mark_delivered(self, context: &Context) {
        self.taken_over.map(|seq| is_news(context, "taken-over", seq));
        if let Some(key) = key(context, "postponed").filter(|_| !self.postponed.is_empty()) {
            // More may have been added meanwhile.
            let _ = context.log.store.change_note(&key, &mut |bytes| {
                Some(bytes?.strip_prefix(&self.postponed[..])?.to_vec())
            });
        }
    }
}
