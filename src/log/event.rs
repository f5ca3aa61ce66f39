//! Events: what a record says, and who said it.

use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codec::{Malformed, Reader, Writer};
use super::record::{Header, LogId};
use super::{Head, LogError, Record, Result, Seq, Time};

/// A number that groups events, such as those of one line of work. 0 is no group.
pub type TrackId = u64;

/// Who records events: any struct with named fields. It is stored in each event's body, where a
/// redaction reaches it.
pub trait Author: Serialize + DeserializeOwned + Clone + 'static {}

impl<T: Serialize + DeserializeOwned + Clone + 'static> Author for T {}

/// The [`Author`] of a log that does not say who recorded what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Anonymous {}

/// A kind of event, at the version that the program writes.
#[non_exhaustive]
pub struct Kind {
    /// Its name in the log.
    pub name: &'static str,
    /// From 1.
    pub version: u64,
    /// Whether a reader that does not know it would give wrong answers by skipping it.
    pub required: bool,
    upcast: Option<fn(u64, Value) -> Value>,
}

impl Kind {
    /// A kind whose older versions, if it has any, can be read as they are.
    pub const fn new(name: &'static str, version: u64, required: bool) -> Kind {
        Kind { name, version, required, upcast: None }
    }

    /// `upcast` takes a version and data of that version, and gives the data of the next. It runs
    /// on reading, as often as needed. What is stored never changes.
    pub const fn upcasting(self, upcast: fn(u64, Value) -> Value) -> Kind {
        Kind { upcast: Some(upcast), ..self }
    }
}

/// What one kind of event says. [`events!`](super::events) implements it.
///
/// It may hold text, booleans, 64-bit signed integers, lists and structs, but no floating-point
/// number, since those have no one encoding to hash. A field that is `None` is left out.
pub trait EventData: Serialize + DeserializeOwned {
    /// Its kind.
    const KIND: Kind;
}

/// An event that has been decided but has no place in the log yet.
#[derive(Clone)]
pub struct Draft {
    pub(crate) kind: &'static Kind,
    pub(crate) happened: Option<Time>,
    pub(crate) data: Result<Value, String>,
}

/// An event in a log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event<A = Anonymous> {
    /// Its number.
    pub seq: Seq,
    /// When it was recorded. This never decreases along a log.
    pub at: Time,
    /// When it really happened, if it was imported or an earlier event is dated ahead of the
    /// clock. Unlike `at`, this may go backwards.
    pub happened: Option<Time>,
    /// Its group.
    pub track: TrackId,
    /// The name of its [`Kind`].
    pub kind: String,
    /// The version of the kind that it was written in.
    pub version: u64,
    /// As [`Kind::required`].
    pub required: bool,
    /// Who recorded it.
    pub by: A,
    /// As it was written. [`Event::parse`] gives it a type.
    pub data: Value,
}

impl<A> Event<A> {
    /// When it happened, as nearly as is known.
    pub fn when(&self) -> Time {
        self.happened.unwrap_or(self.at)
    }

    /// The data as `T`, upcast if it is of an older version. `None` for another kind, and for a
    /// newer version that no longer fits `T`: had that been required, the fold would have stopped.
    pub fn parse<T: EventData>(&self) -> Result<Option<T>> {
        let Kind { name, version, upcast, .. } = T::KIND;
        let parsed = match upcast.filter(|_| self.version < version) {
            _ if self.kind != name => return Ok(None),
            Some(step) => {
                T::deserialize((self.version..version).fold(self.data.clone(), |it, v| step(v, it)))
            }
            None => T::deserialize(&self.data),
        };
        match parsed {
            Ok(data) => Ok(Some(data)),
            Err(_) if self.version > version => Ok(None),
            Err(error) => {
                let why = format!("it is not a valid {name}: {error}");
                Err(LogError::BadRecord { seq: self.seq, why })
            }
        }
    }
}

impl<A: Author> Event<A> {
    pub(crate) fn decode(record: &Record) -> Result<Self> {
        let header = &record.header;
        let bad = |why| record.undecodable(why);
        let (mut from, mut happened, mut by, mut data) = (Reader(&record.body), None, None, None);
        let read = from.map(|key, from| {
            match key {
                "at" => happened = from.value(1)?.as_i64().map(Time),
                "by" => by = Some(decode_author(from)?),
                "data" => data = Some(from.value(1)?),
                _ => _ = from.value(1)?,
            }
            Ok(())
        });
        read.and_then(|()| from.end()).map_err(bad)?;
        Ok(Event {
            seq: header.seq,
            at: header.at,
            happened,
            track: header.track,
            kind: header.kind.clone(),
            version: header.version,
            required: header.required,
            by: by.ok_or_else(|| bad("it has no actor"))?,
            data: data.ok_or_else(|| bad("it has no data"))?,
        })
    }

    /// The record that follows `head`. `by` is from [`author_bytes`].
    pub(super) fn seal(
        &self,
        log: &LogId,
        head: Head,
        [operation, salt]: [[u8; 16]; 2],
        ends_operation: bool,
        by: &[u8],
    ) -> Result<Record> {
        let header = Header {
            seq: self.seq,
            prev: head.hash,
            at: self.at,
            operation,
            ends_operation,
            required: self.required,
            track: self.track,
            kind: self.kind.clone(),
            version: self.version,
            digest: Default::default(),
        };
        Ok(Record::seal(log, header, salt, self.body(by)?))
    }

    #[cfg(test)]
    pub(crate) fn encode_body(&self) -> Result<Vec<u8>> {
        self.body(&author_bytes(self)?)
    }

    fn body(&self, by: &[u8]) -> Result<Vec<u8>> {
        let mut out = Writer(Vec::with_capacity(512));
        out.map(2 + usize::from(self.happened.is_some()));
        if let Some(at) = self.happened {
            out.text("at");
            out.value(&at.0.into(), 1).map_err(|why| self.unfit(why))?;
        }
        out.text("by");
        out.bytes(by);
        out.text("data");
        out.value(&self.data, 1).map_err(|why| self.unfit(why))?;
        Ok(out.0)
    }

    fn unfit(&self, why: &str) -> LogError {
        LogError::Unstorable { kind: self.kind.clone(), why: why.into() }
    }
}

/// The event's author as its body holds that. The events of a batch share it.
pub(super) fn author_bytes<A: Author>(event: &Event<A>) -> Result<Vec<u8>> {
    let by = tree(&event.by).ok().filter(Value::is_object);
    let by = by.ok_or_else(|| event.unfit("its author is not a struct with named fields"))?;
    let mut out = Writer::default();
    out.value(&by, 1).map_err(|why| event.unfit(why))?;
    Ok(out.0)
}

/// With no map built on the way, since a fold does this for every event.
fn decode_author<A: Author>(from: &mut Reader) -> Result<A, Malformed> {
    let mut fields = Vec::with_capacity(8);
    from.map(|key, from| from.value(2).map(|value| fields.push((key, value))))?;
    let fields = MapDeserializer::<_, serde_json::Error>::new(fields.into_iter());
    A::deserialize(fields).map_err(|_| "its actor has the wrong form")
}

impl Draft {
    /// A draft of one event.
    pub fn of<T: EventData>(data: &T) -> Draft {
        Draft::new(const { &T::KIND }, data)
    }

    /// Says when it really happened, if that was before it is recorded.
    pub fn happened(self, happened: Option<Time>) -> Draft {
        Draft { happened, ..self }
    }

    pub(crate) fn new(kind: &'static Kind, data: &impl Serialize) -> Draft {
        Draft { kind, happened: None, data: tree(data) }
    }

    pub(super) fn placed<A>(self, seq: Seq, at: Time, track: TrackId, by: A) -> Result<Event<A>> {
        let Draft { kind: &Kind { name, version, required, .. }, happened, data } = self;
        let data = data.map_err(|why| LogError::Unstorable { kind: name.into(), why })?;
        Ok(Event { seq, at, happened, track, kind: name.to_owned(), version, required, by, data })
    }
}

/// Absent fields are left out, so that adding an optional field changes no existing bytes.
fn tree(data: &impl Serialize) -> Result<Value, String> {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(prune),
            Value::Object(map) => {
                map.retain(|_, value| !value.is_null());
                map.values_mut().for_each(prune);
            }
            _ => {}
        }
    }
    let mut value = serde_json::to_value(data).map_err(|error| error.to_string())?;
    prune(&mut value);
    Ok(value)
}
