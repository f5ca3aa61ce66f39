//! What a session has to be told at the next chance, once. The notes go by the actor's id.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::domain::project::rows::TakenOver;
use crate::domain::steering::mail::{self, Delivery};
use crate::domain::steering::rows::Mail;
use crate::domain::{Actor, Log, State};
use crate::error::Result;
use crate::log::Seq;
use crate::ops::Context;
use crate::workspace::notes;
use crate::workspace::notes::{Note, Notes};

/// Messages that have piled up past this many bytes give way to the next.
const POSTPONED_KEPT: usize = 2_000;

#[derive(Default, Serialize, Deserialize)]
struct Postponed(String);

impl Note for Postponed {
    const KIND: &str = "postponed";

    fn decode(bytes: &[u8]) -> Option<Postponed> {
        Some(Postponed(String::from_utf8_lossy(bytes).into_owned()))
    }

    fn encode(&self) -> Vec<u8> {
        self.0.as_bytes().to_vec()
    }
}

/// Notes of the last event of some kind that an actor was told about.
macro_rules! told {
    ($($name:ident = $kind:literal),*) => {$(
        #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
        pub struct $name(pub Seq);

        impl Note for $name {
            const KIND: &str = $kind;

            fn decode(bytes: &[u8]) -> Option<$name> {
                Some($name(Seq::from_le_bytes(bytes.try_into().ok()?)))
            }

            fn encode(&self) -> Vec<u8> {
                self.0.to_le_bytes().to_vec()
            }
        }
    )*};
}

told!(Reminded = "reminded", ToldOfTakeover = "taken-over", Heard = "heard");

/// How many of the events that an actor has read are remembered.
const READ_KEPT: usize = 200;

/// What an actor has been shown whole, of what its goal asks for.
#[derive(Default, Serialize, Deserialize)]
pub struct Read {
    /// The scope documents up to this event.
    pub scope_through: Seq,
    pub events: BTreeSet<Seq>,
}

impl Note for Read {
    const KIND: &str = "read";
}

pub fn note_read(context: &Context, scope_through: Seq, events: impl IntoIterator<Item = Seq>) {
    let events = Vec::from_iter(events);
    if !context.workspace.is_project() || (scope_through == 0 && events.is_empty()) {
        return;
    }
    // What cannot be noted is shown again.
    let _ = context.notes().change(&context.by.id().unwrap_or_default(), |read: Option<Read>| {
        let mut read = read.unwrap_or_default();
        read.events.extend(&events);
        Some(Read {
            scope_through: read.scope_through.max(scope_through),
            events: read.events.into_iter().rev().take(READ_KEPT).collect(),
        })
    });
}

/// Keeps a message for a harness that cannot take one before a tool call.
pub fn postpone(notes: Notes, by: &Actor, message: &str) {
    let Some(id) = by.id() else { return };
    let _ = notes.change(&id, |earlier: Option<Postponed>| {
        let earlier = earlier.filter(|it| it.0.len() < POSTPONED_KEPT).unwrap_or_default();
        Some(Postponed(earlier.0 + message))
    });
}

/// Whether the actor has yet to be told this. After this call it has been.
pub fn is_news<T: Note + Copy + PartialEq>(notes: Notes, id: &str, told: T) -> bool {
    let mut is_new = false;
    let noted = notes.change(id, |earlier| {
        is_new = earlier != Some(told);
        is_new.then_some(told)
    });
    // If it cannot be noted as told, it would be told at every turn.
    is_new && noted.is_ok()
}

/// What is waiting for a caller. It goes on waiting until it is marked as delivered.
#[derive(Debug)]
pub struct News {
    id: String,
    pub postponed: String,
    pub taken_over: Option<TakenOver>,
    pub mail: Option<Delivery>,
}

/// The event up to which the actor has been told all that is for it.
pub fn heard(state: &State, by: &Actor) -> Option<Seq> {
    notes::in_state(state, &by.id()?).map(|(Heard(seq), _)| seq)
}

/// None of it is worth failing a call for.
pub fn waiting(log: &Log, by: &Actor) -> Option<News> {
    by.session.as_ref()?;
    log.view(|state| waiting_in(state, by)).ok()?
}

/// The notes that [`waiting_in`] reads.
pub fn note_keys(id: &str) -> [String; 3] {
    [notes::key::<Postponed>(id), notes::key::<ToldOfTakeover>(id), notes::key::<Heard>(id)]
}

pub fn waiting_in(state: &State, by: &Actor) -> Option<News> {
    let id = by.id()?;
    let (Postponed(postponed), _) = notes::in_state(state, &id).unwrap_or_default();
    let is_untold =
        |seq| notes::in_state(state, &id).is_none_or(|(ToldOfTakeover(told), _)| told != seq);
    let taken_over =
        state.find::<TakenOver>(&id).as_deref().filter(|lost| is_untold(lost.seq)).cloned();
    let mail =
        state.find::<Mail>("").and_then(|_| mail::next_delivery(state, by, heard(state, by)));
    (!postponed.is_empty() || taken_over.is_some() || mail.is_some()).then_some(News {
        id,
        postponed,
        taken_over,
        mail,
    })
}

/// A new session's brief has told it how things stand, so its mail begins here.
pub fn begin_mail(context: &Context) -> Result<()> {
    let Some(id) = context.by.id() else { return Ok(()) };
    let start = context.log.view(|state| {
        let first_letter = mail::waiting(state, &context.by, None)
            .into_iter()
            .flatten()
            .map(|it| it.seq - 1)
            .min();
        heard(state, &context.by).is_none().then(|| first_letter.unwrap_or(state.head().seq))
    })?;
    Ok(start.map_or(Ok(()), |seq| context.notes().put(&id, &Heard(seq)))?)
}

impl News {
    /// Also leaves out what a call beside this one has delivered meanwhile. If it cannot be marked,
    /// the news is told again, which beats losing it.
    pub fn mark_delivered(&mut self, context: &Context) {
        let notes = context.notes();
        if let Some(lost) = &self.taken_over {
            is_news(notes, &self.id, ToldOfTakeover(lost.seq));
        }
        if let Some(mail) = &mut self.mail {
            let mut before = 0;
            let _ = notes.change(&self.id, |heard: Option<Heard>| {
                before = heard.map_or(0, |it| it.0);
                Some(Heard(before.max(mail.through)))
            });
            mail.said.retain(|it| it.seq > before);
            note_read(context, 0, mail.said.iter().filter(|it| it.is_whole()).map(|it| it.seq));
        }
        if !self.postponed.is_empty() {
            // More may have been added meanwhile.
            let _ = notes.change(&self.id, |all: Option<Postponed>| {
                Some(Postponed(all?.0.strip_prefix(&self.postponed)?.to_owned()))
            });
        }
    }
}
