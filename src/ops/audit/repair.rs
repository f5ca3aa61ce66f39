//! Mending caches, and saving what is intact of a damaged log.

use std::path::PathBuf;

use serde::Serialize;

use super::verify::damage_to_file;
use crate::base::private;
use crate::domain::{Log, PROJECTION, refuse};
use crate::error::Result;
use crate::log::export::Line;
use crate::log::{LogError, Recovery, Seq, Verdict, sibling};
use crate::ops::{Context, stores};

#[derive(Serialize)]
pub struct Rebuilt {
    pub events: Seq,
    pub head: String,
}

pub fn rebuild(log: &Log) -> Result<Rebuilt> {
    let head = log.rebuild()?;
    Ok(Rebuilt { events: head.seq, head: hex::encode(head.hash) })
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Recovered {
    NotDamaged {
        recovered: bool,
    },
    Saved {
        events: Seq,
        /// The last event that there is any sign of, if it is lost.
        last_seen_seq: Option<Seq>,
        original: String,
        recovered: bool,
        stranded: usize,
        /// Where the stranded events can be read.
        #[serde(skip)]
        file: Option<PathBuf>,
    },
}

pub fn recover(context: &Context) -> Result<Recovered> {
    if let Some(address) = &context.remote {
        refuse!(
            WrongStore,
            "recover mends a file, and this log is in {address}",
            hint = "Restore the database from its backup, or import an export"
        );
    }

    let is_sound = || damage_to_file(context).map(|damage| damage.is_none());
    let first_bad = match context.log.verify() {
        Ok(Verdict { damage: None, .. }) if is_sound()? => {
            return Ok(Recovered::NotDamaged { recovered: false });
        }
        Ok(Verdict { damage: Some(damage @ LogError::BadCache(_)), .. }) if is_sound()? => {
            refuse!(Damaged, "{}", crate::error::advised(&damage))
        }
        Ok(verdict) => verdict.first_bad_seq(),
        // Only trying can tell a copy whose first bytes are gone from a stranger's file.
        Err(LogError::Foreign { .. }) => None,
        Err(error) => return Err(error.into()),
    };
    let recovery = stores::file(&context.invocation, &context.workspace).recover(&PROJECTION)?;
    let (events, file) = (recovery.kept, save_stranded(&recovery)?);
    if events == 0 {
        let later = file.map(|file| format!(" Later events can be read in {}.", file.display()));
        let why = format!(
            "{} is unchanged: not even its first event can be verified, so there is nothing to \
             recover.{} To go on, move that file away, and `scope import` an export if you have \
             one",
            context.workspace.log.display(),
            later.unwrap_or_default()
        );
        return Err(LogError::Other(why).into());
    }
    context.log.rebuild()?;
    let last_seen = recovery.stranded.last().map(|record| record.header.seq).max(first_bad);
    Ok(Recovered::Saved {
        events,
        last_seen_seq: last_seen.filter(|seq| *seq > events),
        original: recovery.original.display().to_string(),
        recovered: true,
        stranded: recovery.stranded.len(),
        file,
    })
}

fn save_stranded(recovery: &Recovery) -> Result<Option<PathBuf>> {
    let line = |record| Some(serde_json::to_string(&Line::of(record).ok()?).ok()? + "\n");
    let lines: String = recovery.stranded.iter().cloned().filter_map(line).collect();
    if lines.is_empty() {
        return Ok(None);
    }
    let file = sibling(&recovery.original, "jsonl");
    private::replace(&file, lines.as_bytes()).map_err(LogError::io("write", &file))?;
    Ok(Some(file))
}
