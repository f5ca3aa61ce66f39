//! What an import brought in.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::json;

use super::styled::{Show, Styled};
use crate::base::limits;
use crate::base::text::{self, count};
use crate::ops::import::{ImportOutcome, ImportReport, quoted};

const CAUSES_SHOWN: usize = 10;
const PLACES_SHOWN: usize = 2;

/// Points to scope-mcp's database.
pub fn hint(old: &Path) -> String {
    let old = text::line(&quoted(old), limits::PATH);
    format!("Note: scope-mcp has state here. To bring it over, run: scope import {old}\n")
}

impl Show for ImportOutcome {
    fn show(&self) -> Styled {
        match self {
            ImportOutcome::Restored(copied) => copied.show(),
            ImportOutcome::Recorded(report) => words(report).into(),
        }
    }
}

fn words(report: &ImportReport) -> String {
    let (format, track) = (report.format, text::name(&report.track));
    let mut out = match report.events {
        0 if report.repeated => format!("Nothing new: track {track} already has this work."),
        0 => "Nothing to import: the source holds no work.".to_owned(),
        events => format!(
            "Imported {} from {format} into {}track {track}: {} added, {} changed.",
            count(events, "event"),
            if report.new_track { "a new " } else { "" },
            count(report.goals_added, "goal"),
            report.goals_changed
        ),
    };
    if report.goals_blocked > 0 {
        let goals = count(report.goals_blocked, "goal");
        out += &format!("\nBlocked, as {format} holds them back: {goals}.");
    }
    if !report.joined && (report.events > 0 || report.repeated) {
        let arguments = json!({"track": report.track}).to_string().replace('\'', r"'\''");
        out +=
            &format!("\nYou are on another track. To join: scope call init_project '{arguments}'");
    }
    if !report.left_out.is_empty() {
        out += "\nNot carried over:";
        out.extend(summarise(&report.left_out).iter().map(|line| format!("\n- {line}")));
    }
    out
}

/// Lines of `place: cause` as a few, with the places of each cause together.
fn summarise(lines: &[String]) -> Vec<String> {
    let mut causes = IndexMap::<_, Vec<_>>::new();
    for (place, cause) in lines.iter().map(|line| line.rsplit_once(": ").unwrap_or(("", line))) {
        causes.entry(cause).or_default().push(place);
    }
    let mut summary = Vec::new();
    for (cause, places) in causes.iter().take(CAUSES_SHOWN) {
        let shown = places[..places.len().min(PLACES_SHOWN)].join("; ");
        let more = match places.len().saturating_sub(PLACES_SHOWN) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        summary.push(text::line(&format!("{shown}{more}: {cause}"), 600));
    }
    if causes.len() > CAUSES_SHOWN || causes.values().any(|places| places.len() > PLACES_SHOWN) {
        summary.push(format!("The same command with --json lists all {}.", lines.len()));
    }
    summary
}
