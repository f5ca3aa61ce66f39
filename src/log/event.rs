//! Events: what a record says, and who said it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::codec::{Malformed, Reader};
use super::record::{Header, LogId};
use super::{Head, LogError, Record, Result, Seq, codec, random_id};
use crate::base::time::Time;
use crate::log::Actor;

/// A track's number, from 1. Events of the whole project have 0.
pub type TrackId = u64;

impl Actor {
    /// Straight from the bytes, since a fold does this for every event.
    fn decode(from: &mut Reader) -> Result<Actor, Malformed> {
        let mut by = Actor::default();
        let Actor { harness, session, agent, checkout, branch } = &mut by;
        from.map(|key, from| {
            let value = from.value(2)?;
            let field = match key {
                "harness" => &mut *harness,
                "session" => session,
                "agent" => agent,
                "checkout" => checkout,
                "branch" => branch,
                _ => return Ok(()),
            };
            *field = Option::deserialize(value).map_err(|_| "its actor is not text")?;
            Ok(())
        })?;
        Ok(by)
    }
}

/// A kind of event, at the version that this release writes.
pub struct Kind {
    pub name: &'static str,
    pub version: u64,
    /// Whether a reader that does not know it would give wrong answers by skipping it.
    pub required: bool,
    #[cfg(test)]
    pub schema: fn(&mut schemars::SchemaGenerator) -> schemars::Schema,
}

/// An event that has been decided but has no place in the log yet.
pub struct Draft {
    pub kind: &'static Kind,
    /// When it really happened, if that was before it is recorded.
    pub happened: Option<Time>,
    pub data: Value,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub seq: Seq,
    pub at: Time,
    /// When it really happened, if it was imported or an earlier event is dated ahead of the
    /// clock. Unlike `at`, this may go backwards.
    pub happened: Option<Time>,
    pub track: TrackId,
    pub kind: String,
    pub version: u64,
    pub required: bool,
    pub by: Actor,
    pub data: Value,
}

impl Event {
    pub fn decode(record: &Record) -> Result<Event> {
        let header = &record.header;
        let bad = |why| record.undecodable(why);
        let (mut from, mut happened, mut by, mut data) = (Reader(&record.body), None, None, None);
        let read = from.map(|key, from| {
            match key {
                "at" => happened = from.value(1)?.as_i64().map(Time),
                "by" => by = Some(Actor::decode(from)?),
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

    /// The time to show for it.
    pub fn when(&self) -> Time {
        self.happened.unwrap_or(self.at)
    }

    /// The record that follows `head`.
    pub(super) fn seal(
        &self,
        log: &LogId,
        head: Head,
        operation: [u8; 16],
        ends_operation: bool,
    ) -> Record {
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
        Record::seal(log, header, random_id(), self.encode_body())
    }

    pub fn encode_body(&self) -> Vec<u8> {
        let entries = [("by", tree(&self.by)), ("data", self.data.clone())];
        let at = self.happened.map(|at| ("at", at.0.into()));
        let body: Map<_, _> =
            at.into_iter().chain(entries).map(|(key, value)| (key.into(), value)).collect();
        codec::encode_tree(&body.into()).expect("events hold shallow trees of integers and text")
    }

    /// The data as `kind`'s type. A newer version that no longer fits the type is skipped: had it
    /// been required, the fold would have stopped before this.
    pub fn parse<T: DeserializeOwned>(&self, kind: &Kind) -> Result<Option<T>> {
        match T::deserialize(&self.data) {
            Ok(data) => Ok(Some(data)),
            Err(_) if self.version > kind.version => Ok(None),
            Err(error) => Err(LogError::BadRecord {
                seq: self.seq,
                why: format!("it is not a valid {}: {error}", kind.name),
            }),
        }
    }
}

impl Draft {
    pub fn new(kind: &'static Kind, data: &impl Serialize) -> Draft {
        Draft { kind, happened: None, data: tree(data) }
    }

    pub(super) fn placed(self, seq: Seq, at: Time, track: TrackId, by: Actor) -> Event {
        let Draft { kind: &Kind { name, version, required, .. }, happened, data } = self;
        Event { seq, at, happened, track, kind: name.to_owned(), version, required, by, data }
    }
}

/// Absent fields are left out, so that adding an optional field changes no existing bytes.
fn tree(data: &impl Serialize) -> Value {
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
    let mut value = serde_json::to_value(data).expect("events are plain data");
    prune(&mut value);
    value
}

/// Declares a domain's events: an enum with a variant for each struct, and their [`Kind`]s.
macro_rules! events {
    ($name:ident { $($data:ident = $kind:literal, version $version:literal, required $required:literal;)* }) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum $name {
            $($data($data),)*
        }

        $(
            impl $data {
                pub const KIND: $crate::log::Kind = $crate::log::Kind {
                    name: $kind,
                    version: $version,
                    required: $required,
                    #[cfg(test)]
                    schema: |generator| generator.subschema_for::<$data>(),
                };
            }

            impl From<$data> for $name {
                fn from(data: $data) -> $name {
                    $name::$data(data)
                }
            }
        )*

        impl $name {
            pub const KINDS: &[$crate::log::Kind] = &[$($data::KIND),*];

            /// `None` for an event of another domain.
            pub fn parse(event: &$crate::log::Event) -> $crate::log::Result<Option<$name>> {
                Ok(match event.kind.as_str() {
                    $($kind => event.parse(&$data::KIND)?.map($name::$data),)*
                    _ => None,
                })
            }
        }

        impl From<$name> for $crate::log::Draft {
            fn from(event: $name) -> $crate::log::Draft {
                match event {
                    $($name::$data(data) => $crate::log::Draft::new(&$data::KIND, &data),)*
                }
            }
        }
    };
}
pub(crate) use events;
