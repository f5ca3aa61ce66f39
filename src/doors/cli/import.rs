//! `scope import`.

use std::path::Path;

use serde_json::json;

use super::Shell;
use crate::base::text;
use crate::base::text::count;
use crate::error::Result;
use crate::ops::import::{self, Report};

impl Shell {
    pub fn import(&mut self, path: &Path) -> Result<()> {
        let path = &self.invocation.finder.expand(path);
        if crate::ops::audit::is_export(path) {
            return self.restore(path);
        }
        let report = import::run(&self.invocation.open()?, path)?;
        self.report(&report, words(&report))
    }
}

fn words(report: &Report) -> String {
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
        out.extend(import::summarise(&report.left_out).iter().map(|line| format!("\n- {line}")));
    }
    out
}
