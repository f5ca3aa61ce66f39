//! Reading another clone's chain out of git.

use crate::base::{limits, progress, text};
use crate::domain::sharing::adopt::{Foreign, is_shared};
use crate::domain::sharing::events::is_local;
use crate::domain::{CloneId, Event, EventData, PROJECTION};
use crate::error::{self, Error};
use crate::integrations::git_remote::{Objects, Tip};
use crate::log::{Head, LogError, Record, RecordsRedacted, SegmentReader, Seq};

pub enum Fault {
    /// What is wrong with the chain. The others can still be read.
    Chain(String),
    Here(Error),
}

impl From<String> for Fault {
    fn from(why: String) -> Fault {
        Fault::Chain(why)
    }
}

impl Fault {
    /// For a failure over one of the chain's records.
    pub fn of_record(error: LogError) -> Fault {
        Fault::Chain(match error {
            LogError::BadRecord { seq, why } => {
                format!("its event {seq} fails verification: {}", text::line(&why, 400))
            }
            error => error::advised(&error),
        })
    }
}

/// Gives `visit` the records after `known`, a segment at a time, each checked against those before.
/// Only when it returns has the whole been checked.
pub fn read(
    objects: &mut Objects,
    tip: &Tip,
    known: Head,
    mut visit: impl FnMut(Vec<Record>, Head) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut reader = SegmentReader::after(tip.clone.log_id().unwrap_or_default(), known);
    let mut size = 0;
    for commit in objects.commits_after(&tip.commit, known.seq)? {
        let segment = objects.segment(&commit)?;
        size += segment.len();
        if size > limits::CHAIN {
            return Err(format!(
                "what is new in it is over the limit of {}",
                limits::size(limits::CHAIN)
            )
            .into());
        }
        let records = reader.read(commit.span.first, &segment).map_err(Fault::of_record)?;
        for record in &records {
            PROJECTION.admit(record).map_err(Fault::of_record)?;
            if record.body.is_empty() && !is_local(&record.header.kind) && record.header.required {
                return Err(format!("its event {} has no body", record.header.seq).into());
            }
        }
        let head = reader.head();
        if (head.seq, hex::encode(head.hash)) != (commit.span.last, commit.span.hash) {
            return Err(format!(
                "its segment up to event {} is not what its commit says",
                commit.span.last
            )
            .into());
        }
        visit(records, head)?;
        progress::report("events pulled", head.seq, tip.span.as_ref().map_or(0, |it| it.last));
    }
    reader.finish().map_err(Fault::of_record)
}

/// The events among `records` that are for other clones.
pub fn shared<'a>(
    clone: &CloneId,
    records: impl IntoIterator<Item = &'a Record>,
) -> Result<Vec<Foreign>, Fault> {
    let records =
        records.into_iter().filter(|it| !it.body.is_empty() && is_shared(&it.header.kind));
    let events = records.map(|it| Foreign::new(clone, Event::decode(it)?, &it.hash));
    events.collect::<Result<_, _>>().map_err(Fault::of_record)
}

/// The numbers of the records that this one has redacted, if it is a redaction.
pub fn redacted_by(record: &Record) -> Result<Vec<Seq>, LogError> {
    if record.header.kind != RecordsRedacted::KIND.name {
        return Ok(Vec::new());
    }
    let redaction = Event::decode(record)?.parse::<RecordsRedacted>()?;
    Ok(redaction.into_iter().flat_map(|it| it.records).map(|it| it.seq).collect())
}
