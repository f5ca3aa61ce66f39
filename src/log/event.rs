//! Events: what a record says, and who said it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codec::Writer;
use super::decoder::Decoder;
use super::record::Header;
use super::{LogError, Record, Result, Seq, Time};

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
        Ok(Decoder::new().decode(record)?.0)
    }

    /// The event as a record that is not yet in a chain. `by` is from [`author_bytes`].
    pub(super) fn unsealed(&self, by: &[u8]) -> Result<Record> {
        let header = Header {
            seq: self.seq,
            at: self.at,
            required: self.required,
            track: self.track,
            kind: self.kind.clone(),
            version: self.version,
            ..Header::default()
        };
        Ok(Record { header, body: self.body(by)?, ..Record::default() })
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
