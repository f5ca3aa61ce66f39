//! Tools for the objective and the scope documents.

use schemars::JsonSchema;
use serde::Deserialize;

use super::status;
use crate::base::text;
use crate::domain::project::events::ScopeRecorded;
use crate::domain::project::{ProjectEvent, TrackView, completion, intent, rows};
use crate::domain::refuse;
use crate::error::Result;
use crate::ops::Context;
use crate::ops::arguments::{Document, Id, Text};
use crate::ops::operation::{Effect, Operation};
use crate::views::reply::REPLY_ROOM;

#[derive(Deserialize, JsonSchema)]
pub struct InitProject {
    objective: Option<Text>,
    scope_file: Option<Text>,
    /// Clear the work, keep the scope
    reset: Option<bool>,
    /// Start or join a separate line of work
    track: Option<Id>,
}

impl Operation for InitProject {
    type Reply = String;

    const NAME: &str = "init_project";
    const ABOUT: &str = "Record the objective and get the current position. Safe to repeat.";

    fn run(self, context: &Context) -> Result<String> {
        let request = intent::Init {
            objective: self.objective.as_deref(),
            scope_file: self.scope_file.as_deref(),
            reset: self.reset.unwrap_or(false),
            track: self.track.as_deref(),
        };
        context.write(|tx| {
            let (track, events) = intent::init(&tx.view(), &request)?;
            tx.track = track;
            let before = tx.view().track.objective.clone();
            let said: Vec<_> =
                events.iter().filter_map(|event| news(event, before.as_deref())).collect();
            tx.emit(events)?;
            let said = if said.is_empty() {
                "Already initialised; nothing changed.".into()
            } else {
                said.join(" ")
            };
            Ok(format!("{said}\n{}", status::text(&tx.view(), None)))
        })
    }
}

fn news(event: &ProjectEvent, objective_before: Option<&str>) -> Option<String> {
    Some(match event {
        ProjectEvent::TrackStarted(it) => {
            format!("Started a fresh track, {}.", text::name(&it.name))
        }
        ProjectEvent::TrackJoined(it) => {
            format!("This session and branch now work on track {}.", text::name(&it.name))
        }
        ProjectEvent::WorkReset(_) => {
            "Work reset; the scope documents and the history are kept.".into()
        }
        ProjectEvent::ObjectiveSet(it) => match objective_before {
            None => "Objective recorded.".into(),
            Some(before) if before == it.objective => "Scope file recorded.".into(),
            Some(_) => {
                "Objective replaced on this track. Unrelated work is better given a new `track`."
                    .into()
            }
        },
        _ => return None,
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct RecordScope {
    text: Document,
    title: Option<Text>,
}

impl Operation for RecordScope {
    type Reply = String;

    const NAME: &str = "record_scope";
    const ABOUT: &str =
        "Store the accepted base scope. It supersedes any earlier base and addenda.";

    fn run(self, context: &Context) -> Result<String> {
        store_document(context, "Base scope", |view| {
            intent::record_base(view, self.title.as_deref(), &self.text)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct AddScopeAddendum {
    text: Document,
    title: Option<Text>,
}

impl Operation for AddScopeAddendum {
    type Reply = String;

    const NAME: &str = "add_scope_addendum";
    const ABOUT: &str = "Append an accepted change to the scope. Reopens a completed project.";

    fn run(self, context: &Context) -> Result<String> {
        store_document(context, "Addendum", |view| {
            intent::add_addendum(view, self.title.as_deref(), &self.text)
        })
    }
}

fn store_document(
    context: &Context,
    what: &str,
    rule: impl Fn(&TrackView) -> crate::domain::Result<Vec<ProjectEvent>>,
) -> Result<String> {
    context.write(|tx| {
        let before = tx.view().track.clone();
        let is_new = tx.emit(rule(&tx.view())?)?;
        let view = tx.view();
        let number = view.track.documents.last().map_or(0, |document| document.number);
        if !is_new {
            return Ok(format!("{what} already recorded as #{number}; nothing changed."));
        }
        let mut reply = format!("{what} recorded as #{number}.");
        if view.track.documents.len() == 1 && !before.documents.is_empty() {
            reply += &format!(
                " It supersedes {}.",
                text::count(before.documents.len(), "earlier document")
            );
        }
        if before.completion.is_some() {
            reply += " The project is reopened.";
        }
        let stale =
            view.coverage().0.values().filter(|(_, seq)| completion::is_stale(&view, *seq)).count();
        if stale > 0 {
            reply += &format!(" Now stale: {}.", text::count(stale, "coverage item"));
        }
        let next = if view.plan().0.is_empty() {
            "derive goals with set_goals"
        } else {
            "add the goals it needs with set_goals and merge: true"
        };
        Ok(format!("{reply} Next: {next}."))
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct GetEffectiveScope {
    /// false: only the index
    include_text: Option<bool>,
    offset: Option<usize>,
}

impl Operation for GetEffectiveScope {
    type Reply = String;

    const NAME: &str = "get_effective_scope";
    const ABOUT: &str = "Read the base scope and its addenda, in order.";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, context: &Context) -> Result<String> {
        context.read(|view| {
            let Some(summary) = view.scope_summary() else {
                let file = text::name(view.track.scope_file.as_deref().unwrap_or("SCOPE.md"));
                return Ok(format!("No base scope is recorded. Read {file} or ask the user, then call record_scope."));
            };
            let mut whole = String::new();
            for (index, document) in view.track.documents.iter().enumerate() {
                whole += &heading(index, document);
                if self.include_text.unwrap_or(true)
                    && let Some(ScopeRecorded { text, .. }) = view.stored(document.seq)
                {
                    whole += &text::marked(&text);
                }
            }
            let (total, offset) = (whole.len(), self.offset.unwrap_or(0));
            if offset >= total {
                refuse!(BadArgument, "offset {offset} is past the end: the effective scope has {total} bytes");
            }
            Ok(format!("Effective scope: {summary}.\n{}", page(&whole, offset)))
        })
    }
}

/// As many whole lines from `offset` on as fit in a reply. Only a line that is longer than that is
/// split, and its rest is marked again, so that no offset makes stored text begin a line.
fn page(whole: &str, offset: usize) -> String {
    let (before, from) = whole.split_at(text::head(whole, offset).len());
    let mark = if before.is_empty() || before.ends_with('\n') { "" } else { text::MARK };
    let most = text::head(from, REPLY_ROOM);
    if most.len() == from.len() {
        return format!("{mark}{from}");
    }
    let (part, split) = match most.rfind('\n') {
        Some(end) => (&most[..=end], ""),
        None => (most, "\n[That line goes on in the next part.]\n"),
    };
    let (start, end, total) = (before.len(), before.len() + part.len(), whole.len());
    format!(
        "{mark}{part}{split}[Shown bytes {start} to {end} of {total}. For the rest, call again \
         with offset: {end}.]"
    )
}

/// The line that gives a document's provenance.
pub fn heading(index: usize, document: &rows::Document) -> String {
    let kind = if index == 0 { "base" } else { "addendum" };
    let title = document.title.as_deref().map(|title| text::name(&text::line(title, 200)));
    let rows::Document { number, at, bytes, .. } = document;
    format!(
        "[#{number}] {kind} accepted {at}{} ({})\n",
        title.map(|title| format!(" - {title}")).unwrap_or_default(),
        text::count(*bytes, "byte")
    )
}
