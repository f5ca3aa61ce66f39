//! The log as JSON Lines. Every field is there once and readable, and the bytes are rebuilt from
//! those fields, so what a person reads is what the hashes cover.

use std::io::{BufRead, Read};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::record::{Hash, Header, LogId};
use super::{Author, EventData, Log, LogError, Record, RecordsRedacted, Result, Seq, codec};
use crate::base::json::Budget;
use crate::base::text;
use crate::base::time::Time;
use crate::log::TrackId;

/// An event holds at most one 16 MiB message, which JSON's escapes can make six times longer.
const LONGEST_LINE: u64 = 128 << 20;

/// The first line. It names the head, so that a file cut short is noticed.
#[derive(Serialize, Deserialize)]
pub struct Preamble {
    pub scope_export: u32,
    #[serde(with = "hex")]
    pub log_id: LogId,
    pub events: Seq,
    #[serde(with = "hex")]
    pub head: Hash,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    seq: Seq,
    at: String,
    kind: String,
    version: u64,
    track: TrackId,
    body: Body,
    required: bool,
    ends_operation: bool,
    #[serde(with = "hex")]
    operation: [u8; 16],
    #[serde(with = "hex")]
    salt: [u8; 16],
    #[serde(with = "hex")]
    digest: Hash,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced: Option<Replaced>,
    #[serde(with = "hex")]
    prev: Hash,
    #[serde(with = "hex")]
    hash: Hash,
}

#[derive(Serialize, Deserialize)]
struct Replaced(#[serde(with = "hex")] Hash);

#[derive(Serialize)]
struct Body(Value);

impl<'de> Deserialize<'de> for Body {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Body, D::Error> {
        Budget::for_event().read(from).map(Body)
    }
}

impl Line {
    pub fn of(record: Record) -> Result<Line> {
        let body = codec::decode_tree(&record.body).map_err(|why| record.undecodable(why))?;
        let Record { header, hash, salt, replaced, .. } = record;
        Ok(Line {
            seq: header.seq,
            at: header.at.exact(),
            kind: header.kind,
            version: header.version,
            track: header.track,
            body: Body(body),
            required: header.required,
            ends_operation: header.ends_operation,
            operation: header.operation,
            salt,
            digest: header.digest,
            replaced: replaced.map(Replaced),
            prev: header.prev,
            hash,
        })
    }

    fn stored(self) -> Result<Vec<u8>, String> {
        let header = Header {
            seq: self.seq,
            prev: self.prev,
            at: Time::from_exact(&self.at)
                .ok_or("its time is not in the form that scope writes")?,
            operation: self.operation,
            ends_operation: self.ends_operation,
            required: self.required,
            track: self.track,
            kind: self.kind,
            version: self.version,
            digest: self.digest,
        };
        let (replaced, body) = (self.replaced.map(|it| it.0), codec::encode_tree(&self.body.0)?);
        Ok(Record { header, hash: self.hash, salt: self.salt, replaced, body }.encode())
    }
}

impl<A: Author> Log<A> {
    /// Gives `put` each line of the export, without its line end. The export holds all that is
    /// needed to check the hashes. After an error, what was given is to be thrown away.
    pub fn export<E: From<LogError>>(
        &self,
        mut put: impl FnMut(String) -> Result<(), E>,
    ) -> Result<(), E> {
        let (log_id, head) = (self.id()?, self.head()?);
        let mut put =
            |line: serde_json::Result<String>| put(line.expect("an export is plain data"));
        let preamble = Preamble { scope_export: 1, log_id, events: head.seq, head: head.hash };
        put(serde_json::to_string(&preamble))?;
        self.scan(0, head.seq, |record| put(serde_json::to_string(&Line::of(record)?)))?;
        // What was given before a redaction may hold its secret.
        let is_redaction = |record: &Record| record.header.kind == RecordsRedacted::KIND.name;
        let check = |record| if is_redaction(&record) { Err(LogError::Moved) } else { Ok(()) };
        Ok(self.scan(head.seq, Seq::MAX, check).map(drop)?)
    }
}

/// Gives an export's records, each checked against its own hashes.
pub struct ExportReader<R> {
    from: R,
    pub preamble: Preamble,
    line: u64,
    seq: Seq,
}

/// Whether a file that starts with these bytes is an export.
pub fn is_export(start: &[u8]) -> bool {
    String::from_utf8_lossy(start)
        .lines()
        .find(|line| !text::without_bom(line).trim().is_empty())
        .is_some_and(|line| line.contains("\"scope_export\""))
}

impl<R: BufRead> ExportReader<R> {
    pub fn new(from: R) -> Result<ExportReader<R>, String> {
        let preamble = Preamble { scope_export: 0, log_id: [0; 16], events: 0, head: [0; 32] };
        let mut reader = ExportReader { from, preamble, line: 0, seq: 0 };
        let Body(first) = reader.parse_line()?.ok_or("it is empty")?;
        // Another format may have other fields.
        if let Some(newer) = first["scope_export"].as_u64().filter(|format| *format != 1) {
            return Err(format!("it is an export of format {newer}. Upgrade scope"));
        }
        reader.preamble = Preamble::deserialize(first).map_err(|error| reader.malformed(error))?;
        Ok(reader)
    }

    fn malformed(&self, why: impl ToString) -> String {
        format!("line {} is malformed: {}", self.line, text::line(&why.to_string(), 200))
    }

    fn parse_line<T: serde::de::DeserializeOwned>(&mut self) -> Result<Option<T>, String> {
        loop {
            let mut line = String::with_capacity(2 << 10);
            self.line += 1;
            let read = (&mut self.from).take(LONGEST_LINE).read_line(&mut line);
            let line = text::without_bom(&line);
            if read.map_err(|error| self.malformed(error))? == 0 {
                return Ok(None);
            } else if !line.trim().is_empty() {
                return serde_json::from_str(line).map(Some).map_err(|error| self.malformed(error));
            }
        }
    }

    #[cfg(feature = "fuzzing")]
    pub fn next(&mut self) -> Result<Option<Record>> {
        let (id, seq) = (self.preamble.log_id, self.seq + 1);
        self.next_stored()?.map(|it| Record::open(&id, seq, &it)).transpose()
    }

    pub(super) fn next_stored(&mut self) -> Result<Option<Vec<u8>>> {
        let seq = self.seq + 1;
        let bad = |why| LogError::BadRecord { seq, why };
        let Some(line) = self.parse_line::<Line>().map_err(bad)? else {
            let is_whole = self.seq == self.preamble.events;
            return if is_whole {
                Ok(None)
            } else {
                Err(bad(format!(
                    "it is missing: the file was cut short of its {} events",
                    self.preamble.events
                )))
            };
        };
        let stored = line.stored().map_err(bad)?;
        let record = Record::open(&self.preamble.log_id, seq, &stored)?;
        if seq > self.preamble.events
            || (seq == self.preamble.events && record.hash != self.preamble.head)
        {
            return Err(bad("it does not match the head that the first line names".to_owned()));
        }
        self.seq = seq;
        Ok(Some(stored))
    }
}
