//! Exports, and bringing one copy of a log into another.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::path::Path;

use serde::Serialize;

use crate::base::text;
use crate::domain::{Log, PROJECTION, refusal, refuse};
use crate::error::{Error, Result};
use crate::log::{Anchor, Comparison, Folded, Head, LogError, Seq, Source, Verdict, export, spool};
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
    Ok(open_export(path)?.verify(&PROJECTION, anchors, io::sink())?.0)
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
    // On the log's disk, since a temporary folder may be in memory.
    let near = context.workspace.log.ancestors().find(|it| it.is_dir()).map(tempfile::tempfile_in);
    let failed = || Error::io("use a temporary file");
    let mut spool =
        near.and_then(Result::ok).map_or_else(tempfile::tempfile, Ok).map_err(failed())?;
    let reader = open_export(path)?;
    let (id, events) = (reader.preamble.log_id, reader.preamble.events);
    let (verdict, folded) = reader.verify(&PROJECTION, &[], &spool)?;
    if let Some(damage) = verdict.damage {
        refuse!(
            Damaged,
            "nothing was imported, since the export fails verification: {}",
            damage.to_string()
        );
    }
    spool.rewind().map_err(failed())?;
    let mut records = BufReader::with_capacity(1 << 16, spool);
    context.workspace.create_checkout_id();
    stores::pin(&context.workspace, context.remote.as_ref());
    copy_into(&context.log, id, events, &mut || spool::next(&mut records), Some(folded))
}

/// Brings another copy of the log into `log`.
pub fn copy_into(
    log: &Log,
    id: [u8; 16],
    events: Seq,
    source: Source,
    folded: Option<Folded>,
) -> Result<Copied> {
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
    Ok(copied(
        events - from.seq,
        replaced.len(),
        log.extend(from, replaced, (source, events), folded)?,
    ))
}
