//! Tools for coverage and for completing the project.

use schemars::JsonSchema;
use serde::Deserialize;

use super::status;
use crate::base::text;
use crate::domain::project::events::{CoverageItem, Covered};
use crate::domain::project::{TrackView, completion};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::arguments::Text;
use crate::ops::checks::proof::RequiredChecks;
use crate::ops::operation::Operation;
use crate::views::reply::{REPLY_ROOM, page};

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
    type Reply = String;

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
            tx.emit(completion::cover(&tx.view(), &items))?;
            let view = tx.view();
            let mut reply = format!("Coverage: {}.\n", status::coverage_counts(&view));
            if items.is_empty() {
                let (total, offset) = (view.coverage().0.len(), self.offset.unwrap_or(0));
                reply += &page(
                    lines(&view, offset).into_iter(),
                    offset,
                    total,
                    usize::MAX,
                    REPLY_ROOM - 8_000,
                );
            }
            let objections = completion::objections(&view);
            if view.track.completion.is_none() {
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

fn lines(view: &TrackView, offset: usize) -> Vec<String> {
    let coverage = view.coverage();
    let items = coverage.0.values().skip(offset).take(2_000);
    items
        .map(|(item, seq)| {
            let stale = if completion::is_stale(view, *seq) { ", stale" } else { "" };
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
    type Reply = String;

    const NAME: &str = "complete_project";
    const ABOUT: &str = "Complete the project, or learn what is left.";

    fn run(self, context: &Context) -> Result<String> {
        let required = RequiredChecks::for_project(context)?;
        context.write(|tx| {
            let completed = completion::complete(
                &tx.view(),
                &required.findings(&tx.view()).objections,
                self.force.unwrap_or(false),
            )?;
            let mut reply =
                if tx.emit(completed)? { String::new() } else { "Nothing changed. ".to_owned() };
            let view = tx.view();
            reply += &status::completion(&view);
            reply += &format!("Goals: {}.\n", status::goal_counts(&view.plan()));
            reply += &format!("Coverage: {}.\n", status::coverage_counts(&view));
            let coverage = view.coverage();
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
            Ok(reply + &status::evidence(&view))
        })
    }
}
