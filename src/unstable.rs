//! What the benchmarks need from inside. It can change or go in any release.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::domain::fleet::events::ClaimsRenewed;
use crate::domain::{Actor, Draft, Log, PROJECTION};
use crate::log::codec;
use crate::ops::Invocation;
use crate::ops::checks::CheckInputs;
use crate::workspace::Finder;

/// A session, a track, a kind and its data.
pub type RawEvent = (String, u64, &'static str, Value);

/// Appends events as one operation, with no rule applied, to `log` or else to the project's own.
pub fn append(project: &Path, log: Option<PathBuf>, events: &[RawEvent]) -> Result<(), String> {
    let context = Invocation { folder: project.into(), ..Invocation::new(Finder::new(log)) }
        .open()
        .map_err(|error| error.to_string())?;
    let appended = context.transact(|tx| {
        let mut by = tx.by.clone();
        by.harness = Some("claude".into());
        for (session, track, kind, data) in events {
            let Some(kind) = PROJECTION.kinds().find(|known| known.name == *kind) else {
                crate::domain::refuse!(UnknownEvent, "there is no kind {kind}")
            };
            by.set_id(session);
            tx.update.emit(&by, *track, [Draft::new(kind, data)])?;
        }
        Ok(())
    });
    appended.map_err(|error| error.to_string())
}

/// Appends events one at a time to the project's log, keeping it open.
pub fn keep_appending(project: &Path, count: usize) -> Result<(), String> {
    let workspace = Finder::new(None).find(project).map_err(|error| error.to_string())?;
    let (log, by) = (Log::keep_open(workspace.log, &PROJECTION), Actor::default());
    let appended = (0..count).try_for_each(|_| {
        log.append(&by, [Draft::of(&ClaimsRenewed { claims: Vec::new() })]).map(drop)
    });
    appended.map_err(|error| error.to_string())
}

pub fn checkout(project: &Path, log: Option<PathBuf>) -> Result<String, String> {
    Finder::new(log)
        .find(project)
        .map(|place| place.checkout().to_string())
        .map_err(|error| error.to_string())
}

pub fn decode_body(body: &[u8]) -> Option<Value> {
    codec::decode_tree(body).ok()
}

/// Takes a content snapshot, and returns how many files it has.
pub fn snapshot(project: &Path) -> Result<usize, String> {
    let inputs = Invocation { folder: project.into(), ..Invocation::new(Finder::new(None)) }
        .open()
        .and_then(|context| CheckInputs::take(&context.workspace));
    Ok(inputs
        .map_err(|error| error.to_string())?
        .snapshot
        .parts
        .values()
        .map(|part| part.files.len())
        .sum())
}
