//! Tools for coverage and for completing the project.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::ops::arguments::Text;
use crate::ops::checks::proof::Inquiry;
use crate::ops::registry::{Operation, REPLY_ROOM, page};
use crate::ops::{Context, status};
use crate::project::events::{CoverageItem, Covered};
use crate::project::{Board, completion};
use crate::text;

#[derive(Deserialize, JsonSchema)]
pub struct Coverage {
    items: Option<Vec<Item>>,
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    requirement: Text,
    status: Covered,
    note: Option<Text>,
}

impl Operation for Coverage {
    const NAME: &str = "coverage";
    const ABOUT: &str =
        "Record how each scope requirement is met; a deferral needs a note. Without items, report.";

    fn run(self, context: &Context) -> Result<String> {
        let items: Vec<_> = (self.items.into_iter().flatten())
            .map(|item| CoverageItem {
                requirement: item.requirement.trim().into(),
                status: item.status,
                note: item.note.map(Into::into),
            })
            .collect();
        context.write(|tx| {
            tx.emit(completion::cover(&tx.board(), &items))?;
            let board = tx.board();
            let mut reply = format!("Coverage: {}.\n", status::coverage_counts(&board));
            if items.is_empty() {
                let (total, offset) = (board.coverage().0.len(), self.offset.unwrap_or(0));
                reply += &page(
                    lines(&board, offset).into_iter(),
                    offset,
                    total,
                    usize::MAX,
                    REPLY_ROOM - 8_000,
                );
            }
            let objections = completion::objections(&board);
            if board.track.completion.is_none() {
                reply += if objections.is_empty() {
                    "Next: complete_project."
                } else {
                    "Before complete_project:\n"
                };
                reply.extend(
                    objections
                        .iter()
                        .map(|(fact, fix)| format!("- {} ({fix})\n", text::clip(fact, 1_000))),
                );
            }
            Ok(reply)
        })
    }
}

fn lines(board: &Board, offset: usize) -> Vec<String> {
    let coverage = board.coverage();
    let items = coverage.0.values().skip(offset).take(2_000);
    items
        .map(|(item, seq)| {
            let stale = if completion::is_stale(board, *seq) { ", stale" } else { "" };
            let note =
                item.note.as_deref().map(|note| format!(" (note: {})", text::line(note, 1_000)));
            let line = format!(
                "[{}{stale}] {}{}",
                item.status.label(),
                item.requirement,
                note.unwrap_or_default()
            );
            text::block(&line, 16_000)
        })
        .collect()
}

#[derive(Deserialize, JsonSchema)]
pub struct CompleteProject {
    /// Override; this is logged
    force: Option<bool>,
}

impl Operation for CompleteProject {
    const NAME: &str = "complete_project";
    const ABOUT: &str = "Complete the project, or learn what is left.";

    fn run(self, context: &Context) -> Result<String> {
        let inquiry = Inquiry::for_project(context)?;
        context.write(|tx| {
            let completed = completion::complete(
                &tx.board(),
                &inquiry.findings(&tx.board()).objections,
                self.force.unwrap_or(false),
            )?;
            let mut reply =
                if tx.emit(completed)? { String::new() } else { "Nothing changed. ".to_owned() };
            let board = tx.board();
            reply += &status::completion(&board);
            reply += &format!("Goals: {}.\n", status::goal_counts(&board.plan()));
            reply += &format!("Coverage: {}.\n", status::coverage_counts(&board));
            let coverage = board.coverage();
            let deferred: Vec<_> =
                (coverage.0.values().filter(|(item, _)| item.status == Covered::Deferred))
                    .map(|(item, _)| {
                        format!(
                            "{}: {}",
                            item.requirement,
                            item.note.as_deref().unwrap_or("no reason given")
                        )
                    })
                    .collect();
            reply += &status::list("Deferred", deferred.iter().cloned(), deferred.len(), 20);
            Ok(reply + &status::evidence(&board))
        })
    }
}
