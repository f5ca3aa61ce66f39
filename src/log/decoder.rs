//! Records into events, for a reader that goes through many.

use serde::de::value::MapDeserializer;
use serde_json::Value;

use super::codec::{Malformed, Reader};
use super::{Author, Event, Record, Result, Time};

/// How many kinds have their last data kept.
const KINDS: usize = 64;

/// Building an event's data and author, and freeing them, costs more than folding it. So each event is
/// written over the last of its kind, which mostly has the same shape, and an author that repeats
/// is kept.
pub struct Decoder<A> {
    /// With the name of its kind.
    data: Vec<(String, Value)>,
    /// With its bytes.
    author: Option<(Vec<u8>, A)>,
}

impl<A: Author> Decoder<A> {
    pub fn new() -> Self {
        Decoder { data: Vec::new(), author: None }
    }

    pub fn lend<T>(&mut self, record: &Record, visit: impl FnOnce(&Event<A>) -> T) -> Result<T> {
        let (event, author) = self.decode(record)?;
        let answer = visit(&event);
        self.data.truncate(KINDS);
        self.data.push((event.kind, event.data));
        self.author = Some((author, event.by));
        Ok(answer)
    }

    /// Also gives the bytes of its author.
    pub fn decode(&mut self, record: &Record) -> Result<(Event<A>, Vec<u8>)> {
        let (header, bad) = (&record.header, |why| record.undecodable(why));
        let last = self.data.iter().position(|(kind, _)| *kind == header.kind);
        let (kind, mut data) =
            last.map_or_else(|| (header.kind.clone(), Value::Null), |at| self.data.swap_remove(at));
        let (mut from, mut happened, mut by, mut has_data) =
            (Reader(&record.body), None, None, false);
        let read = from.map(|key, from| {
            match key {
                "at" => happened = from.value(1)?.as_i64().map(Time),
                "by" => by = Some(self.author(from)?),
                "data" => has_data = from.value_over(&mut data, 1).map(|()| true)?,
                _ => _ = from.value(1)?,
            }
            Ok(())
        });
        read.and_then(|()| from.end()).map_err(bad)?;
        let (author, by) = by.ok_or_else(|| bad("it has no actor"))?;
        let event = Event {
            seq: header.seq,
            at: header.at,
            happened,
            track: header.track,
            kind,
            version: header.version,
            required: header.required,
            by,
            data: has_data.then_some(data).ok_or_else(|| bad("it has no data"))?,
        };
        Ok((event, author))
    }

    fn author(&mut self, from: &mut Reader) -> Result<(Vec<u8>, A), Malformed> {
        let start = from.0;
        if let Some(last) = self.author.take().filter(|(bytes, _)| start.starts_with(bytes)) {
            from.0 = &start[last.0.len()..];
            return Ok(last);
        }
        let mut fields = Vec::with_capacity(8);
        from.map(|key, from| from.value(2).map(|value| fields.push((key, value))))?;
        let fields = MapDeserializer::<_, serde_json::Error>::new(fields.into_iter());
        let by = A::deserialize(fields).map_err(|_| "its actor has the wrong form")?;
        Ok((start[..start.len() - from.0.len()].to_vec(), by))
    }
}
