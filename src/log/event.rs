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

    pub(crate) fn encoded(self) -> Result<Encoded> {
        let Draft { kind, happened, data } = self;
        Ok(Encoded { kind, happened, data: encode_field(kind, data)? })
    }
}

/// A draft whose data has the bytes that its record will hold.
pub(crate) struct Encoded {
    kind: &'static Kind,
    happened: Option<Time>,
    data: Vec<u8>,
}

impl Encoded {
    /// The events of a batch share them.
    pub fn author_bytes(&self, by: &impl Author) -> Result<Vec<u8>> {
        let by = tree(by).ok().filter(Value::is_object);
        encode_field(
            self.kind,
            by.ok_or_else(|| "its author is not a struct with named fields".into()),
        )
    }

    /// A record that is not yet in a chain. `real` is the time, if `at` is not.
    pub fn record(
        &self,
        seq: Seq,
        at: Time,
        real: Option<Time>,
        track: TrackId,
        by: &[u8],
    ) -> Record {
        let (&Kind { name, version, required, .. }, happened) = (self.kind, self.happened.or(real));
        let mut body = Writer(Vec::with_capacity(32 + by.len() + self.data.len()));
        body.map(2 + usize::from(happened.is_some()));
        if let Some(time) = happened {
            body.text("at");
            body.int_value(time.0);
        }
        body.text("by");
        body.bytes(by);
        body.text("data");
        body.bytes(&self.data);
        let header =
            Header { seq, at, required, track, kind: name.into(), version, ..Header::default() };
        Record { header, body: body.0, ..Record::default() }
    }
}

fn encode_field(kind: &Kind, value: Result<Value, String>) -> Result<Vec<u8>> {
    let mut out = Writer(Vec::with_capacity(256));
    let written = value.and_then(|value| Ok(out.value(&value, 1)?));
    written.map(|()| out.0).map_err(|why| LogError::Unstorable { kind: kind.name.into(), why })
}

/// Absent fields are left out, so that adding an optional field changes no existing bytes.
fn tree(data: &impl Serialize) -> Result<Value, String> {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(prune),
            Value::Object(map) => {
                if map.values().any(Value::is_null) {
                    map.retain(|_, value| !value.is_null());
                }
                map.values_mut().for_each(prune);
            }
            _ => {}
        }
    }
    let mut value = serde_json::to_value(data).map_err(|error| error.to_string())?;
    prune(&mut value);
    Ok(value)
}
