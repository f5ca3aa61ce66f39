//! Exports, and bringing one copy of a log into another.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Serialize;

use crate::base::text;
use crate::domain::{Log, PROJECTION, refusal, refuse};
use crate::error::{Error, Result};
use crate::log::{Anchor, Comparison, Head, LogError, Seq, Source, Verdict, export};
use crate::ops::{Context, stores};

const KEEP_BOTH: &str = "Nothing was changed. To keep both, import into a new log with --db PATH";

/// Gives each line of the export in turn.
pub fn export(log: &Log, put: impl FnMut(String) -> Result<()>) -> Result<()> {
    match log.export(put) {
        Err(Error::Store(LogError::Moved)) => refuse!(
            Outdated,
            "a redaction ran during the export",
            hint = "Delete what was written, and export again"
        ),
        outcome => outcome,
    }
}

pub fn is_export(path: &Path) -> bool {
    let start = |file| BufReader::new(file).fill_buf().is_ok_and(export::is_export);
    path.is_file() && File::open(path).is_ok_and(start)
}

fn open_export(path: &Path) -> Result<export::ExportReader<impl BufRead + use<>>> {
    let file = File::open(path).map_err(|error| error.to_string());
    let reader =
        file.and_then(|file| export::ExportReader::new(BufReader::with_capacity(1 << 16, file)));
    let path = path.display();
    reader.map_err(|why| {
        refusal!(UnreadableImport, "{path} cannot be read as an export of scope: {why}").into()
    })
}

pub fn verify_export(path: &Path, anchors: &[Anchor]) -> Result<Verdict> {
    let mut reader = open_export(path)?;
    let id = reader.preamble.log_id;
    Ok(Verdict::of_records(&PROJECTION, id, anchors, &mut || reader.next())?)
}

#[derive(Serialize)]
pub struct Copied {
    pub added: Seq,
    pub events: Seq,
    pub head: String,
    /// How many of the events that were there already now have a redacted body.
    pub redacted: usize,
}

pub fn restore(context: &Context, path: &Path) -> Result<Copied> {
    if let Some(damage) = verify_export(path, &[])?.damage {
        refuse!(
            Damaged,
            "nothing was imported, since the export fails verification: {}",
            damage.to_string()
        );
    }
    let mut reader = open_export(path)?;
    let (id, events) = (reader.preamble.log_id, reader.preamble.events);
    context.workspace.create_checkout_id();
    stores::pin(&context.workspace, context.remote.as_ref());
    copy_into(&context.log, id, events, &mut || reader.next())
}

/// Brings another copy of the log into `log`.
pub fn copy_into(log: &Log, id: [u8; 16], events: Seq, source: Source) -> Result<Copied> {
    let copied = |added, redacted, head: Head| Copied {
        added,
        events: head.seq,
        head: hex::encode(head.hash),
        redacted,
    };
    let head = log.head()?;
    let (from, replaced) = match log.compare(&id, events, source)? {
        Comparison::Continues(head, replaced) => (head, replaced),
        Comparison::Unrelated if events > 0 && stores::is_as_good_as_empty(log)? => {
            log.start_over(head, id)?;
            Default::default()
        }
        Comparison::Unrelated if events > 0 => {
            refuse!(
                Diverged,
                "this is another log: the two differ from event 1",
                hint = "{KEEP_BOTH}"
            )
        }
        Comparison::Forks(seq) => refuse!(
            Diverged,
            "this is a fork: both have the same first {}, and differ from event {seq}",
            text::count(seq - 1, "event"),
            hint = "{KEEP_BOTH}"
        ),
        _ => return Ok(copied(0, 0, head)),
    };
    Ok(copied(events - from.seq, replaced.len(), log.extend(from, replaced, source)?))
}
