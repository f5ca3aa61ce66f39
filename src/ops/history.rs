//! Reading the events themselves.

use serde::Serialize;
use serde_json::Value;

use super::Context;
use crate::base::text;
use crate::base::time::{Period, Time};
use crate::domain::{Event, PROJECTION, TrackId};
use crate::error::{Error, Result};
use crate::log::{Record, Seq};

/// A point in the history, as a person names it.
#[derive(Clone, Copy, Debug)]
pub enum SeqOrTime {
    Seq(Seq),
    Time(Period),
}

impl std::str::FromStr for SeqOrTime {
    type Err = String;

    fn from_str(text: &str) -> Result<SeqOrTime, String> {
        match text.trim().trim_start_matches('#').parse() {
            Ok(seq) => Ok(SeqOrTime::Seq(seq)),
            Err(_) => Period::parse(text, Time::now()).map(SeqOrTime::Time),
        }
    }
}

impl SeqOrTime {
    /// The last event before this moment.
    pub fn before(self, context: &Context) -> Result<Seq> {
        Ok(match self {
            SeqOrTime::Seq(seq) => seq.saturating_sub(1),
            SeqOrTime::Time(period) => context.log.seq_at(period.first.plus(-1))?,
        })
    }

    /// The last event up to and including this moment.
    pub fn through(self, context: &Context) -> Result<Seq> {
        Ok(match self {
            SeqOrTime::Seq(seq) => seq,
            SeqOrTime::Time(period) => context.log.seq_at(period.last)?,
        })
    }
}

#[derive(Default)]
pub struct Filter {
    pub kinds: Vec<String>,
    pub goal: Option<String>,
    pub session: Option<String>,
    pub track: Option<TrackId>,
}

/// The stored name of a kind that a person typed.
pub fn kind(typed: &str) -> Result<String> {
    let name = heck::ToSnakeCase::to_snake_case(typed);
    if PROJECTION.kinds().any(|kind| kind.name == name) {
        return Ok(name);
    }
    let known: Vec<_> = PROJECTION.kinds().map(|kind| kind.name).collect();
    Err(Error::Usage(format!(
        "there is no kind {}. The kinds are {}",
        text::name(typed),
        known.join(", ")
    )))
}

/// The track that `--track` names. Without it, the history is that of all tracks.
pub fn chosen_track(context: &Context) -> Result<Option<TrackId>> {
    context.invocation.track.as_ref().map(|_| context.read(|view| Ok(view.id))).transpose()
}

impl Filter {
    /// The event, if it passes. A body is decoded only when the header has passed.
    pub fn select(&self, record: &Record) -> Result<Option<Event>> {
        let header = &record.header;
        let wanted = (self.kinds.is_empty() || self.kinds.contains(&header.kind))
            && self.track.is_none_or(|track| track == header.track);
        let event = wanted.then(|| Event::decode(record)).transpose()?;
        Ok(event.filter(|event| {
            self.goal.as_deref().is_none_or(|goal| concerns(event, goal))
                && self.session.as_deref().is_none_or(|session| event.by.answers_to(session))
        }))
    }
}

fn concerns(event: &Event, goal: &str) -> bool {
    let listed = event.data["goals"].as_array().into_iter().flatten();
    event.data["goal"] == goal || listed.into_iter().any(|each| *each == goal || each["id"] == goal)
}

/// One line of `scope replay --json`.
#[derive(Serialize)]
pub struct Entry<'a> {
    seq: Seq,
    hash: String,
    prev: String,
    at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    happened_at: Option<String>,
    kind: &'a str,
    version: u64,
    track: TrackId,
    #[serde(flatten)]
    by: &'a crate::domain::Actor,
    data: &'a Value,
}

impl<'a> Entry<'a> {
    pub fn new(record: &Record, event: &'a Event) -> Entry<'a> {
        Entry {
            seq: event.seq,
            hash: hex::encode(record.hash),
            prev: hex::encode(record.header.prev),
            at: event.at.exact(),
            happened_at: event.happened.map(Time::exact),
            kind: &event.kind,
            version: event.version,
            track: event.track,
            by: &event.by,
            data: &event.data,
        }
    }
}
