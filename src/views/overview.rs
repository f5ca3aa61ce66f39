//! The status as a person reads it.

use super::styled::{BAD, BOLD, DIM, PLAIN, Styled};
use super::{parts, status, steering};
use crate::base::text::{self, block, count, name};
use crate::domain::project::rows::Status;
use crate::ops::project::status::StatusReport;

/// `needs` is how many items the inbox has.
pub fn overview(status: &StatusReport, needs: usize) -> Styled {
    let (more, track, mut out) = (&status.more, &status.more.track, Styled::default());
    match more.as_of {
        Some(_) if status.seq == 0 => {
            return "Nothing had been recorded by then.".to_owned().into();
        }
        Some(at) => out.line(DIM, format!("As of event {}, {at}:", status.seq)),
        None => &mut out,
    };
    if !more.is_only_track {
        out.line(DIM, format!("Track {} (#{})", name(track.name()), status.track_number));
    }
    if track.has_work() {
        work(&mut out, status, needs);
    } else {
        out.line(PLAIN, "No project is recorded here yet. `scope start OBJECTIVE` begins one.");
    }
    if !status.other_open_tracks.is_empty() {
        let names = text::names(status.other_open_tracks.iter().rev(), 5);
        out.line(
            DIM,
            format!("Other open tracks: {names}. `scope status --track NAME` shows one."),
        );
    }
    out.put(PLAIN, status::footer(status, 20));
    out
}

fn work(out: &mut Styled, status: &StatusReport, needs: usize) {
    let (more, track) = (&status.more, &status.more.track);
    out.line(BOLD, format!("Progress: {}.", parts::goal_counts(&more.counts)));
    out.put(PLAIN, String::from_iter(track.completion.as_ref().map(parts::completion)));
    if needs > 0 {
        out.line(BAD, format!("Needs you: {}. `scope inbox` lists them.", count(needs, "item")));
    }
    let list = |out: &mut Styled, heading: &str, items: String| {
        if !items.is_empty() {
            out.line(BOLD, format!("{heading}:")).put(PLAIN, items);
        }
    };
    let blocks =
        |items: &[String]| String::from_iter(items.iter().map(|it| block(it, parts::ITEM)));
    let active =
        more.active.iter().map(|it| block(&super::brief::held(it, more.position.now), 600));
    list(out, "In progress", active.collect());
    list(
        out,
        &parts::objective_heading(track),
        String::from_iter(track.objective.iter().map(|it| block(it, 1_500))),
    );
    let others = Vec::from_iter(status.goals.iter().filter(|it| it.status != Status::Active));
    if !others.is_empty() {
        out.line(BOLD, if more.active.is_empty() { "Goals:" } else { "Other goals:" });
        others.iter().for_each(|it| steering::goal_with_doubts(out, it));
    }
    if more.counts.total == 0 {
        out.line(DIM, "`scope goal add TITLE` adds a goal.");
    } else if more.counts.total > status.goals.len() {
        out.line(DIM, format!("`scope goal list` shows all {}.", more.counts.total));
    }
    if more.active.is_empty() && more.position.written.is_some() {
        list(out, "Next action", block(&more.position.next_action, 1_500));
    }
    list(out, "Open questions", blocks(&more.blockers.items));
    list(out, "Recent decisions", blocks(&more.decisions.items));
    let scope = parts::scope_summary(&track.documents).unwrap_or("none recorded".into());
    out.line(PLAIN, format!("Scope: {scope}. {}", parts::coverage(&status.coverage)));
}
