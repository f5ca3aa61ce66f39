//! Recording the imported work that its track does not have yet.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::domain::import::{Dated, Work, compare, destination, earlier_import, moves};
use crate::domain::project::events::{TrackStarted, WorkImported};
use crate::domain::project::{intent, tracks};
use crate::domain::{Draft, TrackId};
use crate::error::Result;
use crate::ops::Tx;

#[derive(Default, Serialize)]
pub struct ImportReport {
    pub format: &'static str,
    pub track: String,
    pub track_number: TrackId,
    pub new_track: bool,
    /// Whether the caller works on that track.
    pub joined: bool,
    /// Whether the track had this source already.
    pub repeated: bool,
    pub events: usize,
    pub goals_added: usize,
    pub goals_changed: usize,
    /// How many of those the source holds back.
    pub goals_blocked: usize,
    /// By kind of event.
    pub recorded: BTreeMap<&'static str, usize>,
    pub left_out: Vec<String>,
}

pub fn record(tx: &mut Tx, choice: Option<&str>, work: &Work) -> Result<ImportReport> {
    let own = tx.track;
    let earlier = earlier_import(tx.update, work);
    let (track, new_name) = match earlier {
        Some(track) => (track, None),
        None => destination(tx.update, own, choice, work.format)?,
    };
    // The importing session has done none of this work, so it must not hold the active goals.
    (tx.track, tx.by.session, tx.by.agent) = (track, None, None);
    let mut report = ImportReport {
        format: work.format,
        track: tracks::label(tx.update, track),
        track_number: track,
        joined: track == own,
        repeated: earlier.is_some(),
        left_out: work.left_out.clone(),
        ..ImportReport::default()
    };
    if report.repeated && work.digest.is_some() {
        return Ok(report);
    }
    let goals = compare(&tx.view(), work)?;
    (report.goals_added, report.goals_changed) = (goals.added, goals.changed);
    report.goals_blocked = goals.blocked;
    report.left_out.extend(goals.left_out);
    let parts = [&work.intent, &work.notes, &work.ending];
    if goals.seen.is_empty() && parts.iter().all(|part| part.is_empty()) {
        return Ok(report);
    }
    if let Some(name) = new_name {
        (report.track, report.new_track) = (name.clone(), true);
        emit(tx, &mut report, [(None, TrackStarted { name }.into())])?;
    }
    let reopening = intent::reopen(&tx.view()).filter(|_| report.goals_added > 0);
    emit(tx, &mut report, reopening.map(|event| (None, event)))?;
    emit(tx, &mut report, work.intent.iter().cloned())?;
    emit(tx, &mut report, goals.events)?;
    emit(tx, &mut report, work.notes.iter().cloned())?;
    let moves = moves(&tx.view(), goals.moved, work.format);
    emit(tx, &mut report, moves)?;
    emit(tx, &mut report, work.ending.iter().cloned())?;
    let mark =
        WorkImported { format: work.format.into(), digest: work.digest.clone(), goals: goals.seen };
    emit(tx, &mut report, [(None, mark.into())])?;
    Ok(report)
}

fn emit(
    tx: &mut Tx,
    report: &mut ImportReport,
    events: impl IntoIterator<Item = Dated>,
) -> Result<()> {
    for (happened, event) in events {
        let draft = Draft::from(event).happened(happened);
        report.events += 1;
        *report.recorded.entry(draft.kind.name).or_default() += 1;
        tx.update.emit(&tx.by, tx.track, [draft])?;
    }
    Ok(())
}
