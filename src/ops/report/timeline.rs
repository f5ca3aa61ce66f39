//! One pass over the events, which keeps the latest of them and only counts the rest.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};

use indexmap::IndexMap;

use super::model::{Happening, Item, NAME, Part, Session, Tone, joined, minute};
use crate::base::text;
use crate::base::time::Time;
use crate::domain::fleet::{FleetEvent, WHOLE_PROJECT};
use crate::domain::project::events::GoalCompleted;
use crate::domain::{Actor, Event, EventData, TrackId};
use crate::error::{Error, Result};
use crate::log::Seq;
use crate::ops::{Context, history};

const SESSIONS: usize = 40;
const EVENTS: usize = 30;
const COLLISIONS: usize = 100;

/// All that is kept of a session that is not among the latest, in case it returns.
struct Tally {
    first: Time,
    events: usize,
    completed: usize,
}

/// The sessions, and the collisions prevented in the whole project.
pub fn read(
    context: &Context,
    until: Seq,
    track: TrackId,
    is_only_track: bool,
) -> Result<(Part<Session>, Part<Item>)> {
    let hasher = RandomState::new();
    let mut tallies = HashMap::<u64, Tally>::new();
    let mut latest = IndexMap::<u64, (Actor, VecDeque<Happening>)>::new();
    let (mut collisions, mut denials) = (VecDeque::new(), 0);
    context.log.scan::<Error>(0, until, |record| {
        if ![track, WHOLE_PROJECT].contains(&record.header.track) {
            return Ok(());
        }
        let event = Event::decode(&record)?;
        if let Some(collision) = collision(&event) {
            collisions.push_front(collision);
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
        let words = history::describe(&event, NAME).into_iter().next().unwrap_or_default();
        events.push_front(Happening {
            seq: event.seq,
            at: event.when(),
            text: text::line(&words, 2 * NAME),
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
        let detail = joined([&by.harness, &by.branch].into_iter().flatten().cloned());
        Session {
            name: name(&by),
            detail: text::line(&detail, NAME),
            first: tally.first,
            last: events.front().map_or(tally.first, |event| event.at),
            completed: tally.completed,
            events: Part { shown: events.into_iter().rev().collect(), total: tally.events },
        }
    });
    Ok((
        Part { shown: sessions.collect(), total: tallies.len() },
        Part { shown: collisions.into(), total: denials },
    ))
}

fn collision(event: &Event) -> Option<Item> {
    let FleetEvent::EditDenied(denial) = FleetEvent::parse(event).ok()?? else { return None };
    let detail = joined([
        format!("{} was kept off the work of {}", name(&event.by), name(&denial.holder)),
        if denial.reason == "held" { String::new() } else { denial.reason },
        minute(event.when()),
    ]);
    Some(Item::new(Tone::Good, "prevented", denial.claim.file.shown(), &detail))
}

pub fn name(by: &Actor) -> String {
    by.id().as_deref().map_or("no session".to_owned(), short)
}

/// Some harnesses' ids begin with the time, so a long one goes by its end.
pub fn short(id: &str) -> String {
    let end = |part: &str| {
        let length = part.chars().count();
        part.chars().skip(if length > 24 { length - 8 } else { 0 }).collect::<String>()
    };
    text::line(&id.splitn(2, '#').map(end).collect::<Vec<_>>().join("#"), NAME)
}
