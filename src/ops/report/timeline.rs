//! One pass over the events, which keeps the latest of them and only counts the rest.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};

use indexmap::IndexMap;

use crate::base::text;
use crate::base::time::Time;
use crate::domain::fleet::events::EditDenied;
use crate::domain::fleet::{FleetEvent, WHOLE_PROJECT};
use crate::domain::project::events::GoalCompleted;
use crate::domain::{Actor, Event, EventData, TrackId};
use crate::error::{Error, Result};
use crate::log::Seq;
use crate::ops::Context;

const SESSIONS: usize = 40;
const EVENTS: usize = 30;
const COLLISIONS: usize = 100;
/// The most bytes of one stored text in an event's headline.
const TEXT: usize = 200;

#[derive(Default)]
pub struct Timeline {
    /// The most recently active first.
    pub sessions: Part<Activity>,
    /// Those prevented in the whole project, newest first.
    pub collisions: Part<Collision>,
}

/// What one session did.
pub struct Activity {
    pub by: Actor,
    pub first: Time,
    pub last: Time,
    pub completed: usize,
    /// The latest, oldest first.
    pub events: Part<Happening>,
}

pub struct Collision {
    pub by: Actor,
    pub at: Time,
    pub denial: EditDenied,
}

pub struct Happening {
    pub seq: Seq,
    pub at: Time,
    pub text: String,
}

/// What is shown of a list, and how long all of it is.
pub struct Part<T> {
    pub shown: Vec<T>,
    pub total: usize,
}

impl<T> Default for Part<T> {
    fn default() -> Part<T> {
        Part { shown: Vec::new(), total: 0 }
    }
}

impl<T> Part<T> {
    pub fn of(all: impl IntoIterator<Item = T>, most: usize) -> Part<T> {
        let mut all = all.into_iter();
        let shown: Vec<_> = all.by_ref().take(most).collect();
        Part { total: shown.len() + all.count(), shown }
    }

    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Part<U> {
        Part { shown: self.shown.into_iter().map(change).collect(), total: self.total }
    }
}

/// All that is kept of a session that is not among the latest, in case it returns.
struct Tally {
    first: Time,
    events: usize,
    completed: usize,
}

pub fn read(
    context: &Context,
    until: Seq,
    track: TrackId,
    is_only_track: bool,
) -> Result<Timeline> {
    let hasher = RandomState::new();
    let mut tallies = HashMap::<u64, Tally>::new();
    let mut latest = IndexMap::<u64, (Actor, VecDeque<Happening>)>::new();
    let (mut collisions, mut denials) = (VecDeque::new(), 0);
    context.log.scan::<Error>(0, until, |record| {
        if ![track, WHOLE_PROJECT].contains(&record.header.track) {
            return Ok(());
        }
        let event = Event::decode(&record)?;
        if let Ok(Some(FleetEvent::EditDenied(denial))) = FleetEvent::parse(&event) {
            collisions.push_front(Collision { by: event.by.clone(), at: event.when(), denial });
            collisions.truncate(COLLISIONS);
            denials += 1;
        }
        let key = hasher.hash_one(event.by.id());
        // Claims and jobs belong to no track, so they go with the sessions that have worked on it.
        if !(is_only_track || event.track == track || tallies.contains_key(&key)) {
            return Ok(());
        }
        let tally =
            tallies.entry(key).or_insert(Tally { first: event.when(), events: 0, completed: 0 });
        tally.events += 1;
        tally.completed += usize::from(event.kind == GoalCompleted::KIND.name);
        let (_, mut events) = latest.shift_remove(&key).unwrap_or_default();
        let words = crate::domain::describe(&event, TEXT).into_iter().next().unwrap_or_default();
        events.push_front(Happening {
            seq: event.seq,
            at: event.when(),
            text: text::line(&words, 2 * TEXT),
        });
        events.truncate(EVENTS);
        latest.insert(key, (event.by, events));
        if latest.len() > SESSIONS {
            latest.shift_remove_index(0);
        }
        Ok(())
    })?;
    let sessions = latest.into_iter().rev().map(|(key, (by, events))| {
        let tally = &tallies[&key];
        Activity {
            by,
            first: tally.first,
            last: events.front().map_or(tally.first, |event| event.at),
            completed: tally.completed,
            events: Part { shown: events.into_iter().rev().collect(), total: tally.events },
        }
    });
    Ok(Timeline {
        sessions: Part { shown: sessions.collect(), total: tallies.len() },
        collisions: Part { shown: collisions.into(), total: denials },
    })
}
