//! Tools for the objective and the scope documents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::status::{Extent, StatusReport};
use crate::domain::project::{ProjectEvent, TrackView, completion, intent, rows};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::arguments::{Id, LongText, Text};
use crate::ops::fleet::messages;
use crate::ops::operation::{Effect, Operation};

#[derive(Deserialize, JsonSchema)]
pub struct InitProject {
    objective: Option<Text>,
    scope_file: Option<Text>,
    /// Clear the work, keep the scope
    reset: Option<bool>,
    /// Start or join a separate line of work
    track: Option<Id>,
}

#[derive(Serialize)]
pub struct Initialised {
    #[serde(skip)]
    pub events: Vec<ProjectEvent>,
    pub earlier_objective: Option<String>,
    pub status: StatusReport,
}

impl Operation for InitProject {
    type Reply = Initialised;

    const NAME: &str = "init_project";
    const ABOUT: &str = "Record the objective and get the current position. Safe to repeat.";

    fn run(self, context: &Context) -> Result<Initialised> {
        let request = intent::Init {
            objective: self.objective.as_deref(),
            scope_file: self.scope_file.as_deref(),
            reset: self.reset.unwrap_or(false),
            track: self.track.as_deref(),
        };
        context.write(|tx| {
            let (track, events) = intent::init(&tx.view(), &request)?;
            tx.track = track;
            let earlier_objective = tx.view().track.objective.clone();
            tx.emit(events.clone())?;
            let status = StatusReport::of(&tx.view(), Extent::Summary);
            Ok(Initialised { events, earlier_objective, status })
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct RecordScope {
    text: LongText,
    title: Option<Text>,
}

impl Operation for RecordScope {
    type Reply = DocumentStored;

    const NAME: &str = "record_scope";
    const ABOUT: &str =
        "Store the accepted base scope. It supersedes any earlier base and addenda.";

    fn run(self, context: &Context) -> Result<DocumentStored> {
        store_document(context, |view| intent::record_base(view, self.title.as_deref(), &self.text))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct AddScopeAddendum {
    text: LongText,
    title: Option<Text>,
}

impl Operation for AddScopeAddendum {
    type Reply = DocumentStored;

    const NAME: &str = "add_scope_addendum";
    const ABOUT: &str = "Append an accepted change to the scope. Reopens a completed project.";

    fn run(self, context: &Context) -> Result<DocumentStored> {
        store_document(context, |view| {
            intent::add_addendum(view, self.title.as_deref(), &self.text)
        })
    }
}

#[derive(Serialize)]
pub struct DocumentStored {
    pub is_base: bool,
    pub number: u64,
    pub is_new: bool,
    /// How many earlier documents it takes the place of.
    pub superseded: usize,
    pub reopened: bool,
    pub stale_coverage: usize,
    pub has_goals: bool,
}

fn store_document(
    context: &Context,
    rule: impl Fn(&TrackView) -> crate::domain::Result<Vec<ProjectEvent>>,
) -> Result<DocumentStored> {
    context.write(|tx| {
        let before = tx.view().track.clone();
        let is_new = tx.emit(rule(&tx.view())?)?;
        let view = tx.view();
        let is_base = view.track.documents.len() == 1;
        Ok(DocumentStored {
            is_base,
            number: view.track.documents.last().map_or(0, |document| document.number),
            is_new,
            superseded: if is_base { before.documents.len() } else { 0 },
            reopened: before.completion.is_some(),
            stale_coverage: completion::counts(&view).stale,
            has_goals: !view.plan().0.is_empty(),
        })
    })
}

#[derive(Serialize)]
pub struct EffectiveScope {
    pub scope_file: Option<String>,
    pub documents: Vec<rows::Document>,
    /// That of each document, if it was asked for.
    pub texts: Vec<Option<String>>,
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
pub struct GetEffectiveScope {
    /// false: only the index
    include_text: Option<bool>,
    offset: Option<usize>,
}

impl Operation for GetEffectiveScope {
    type Reply = EffectiveScope;

    const NAME: &str = "get_effective_scope";
    const ABOUT: &str = "Read the base scope and its addenda, in order.";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, context: &Context) -> Result<EffectiveScope> {
        let scope = context.read(|view| {
            let documents = view.track.documents.clone();
            let text =
                |it| self.include_text.unwrap_or(true).then(|| view.document_text(it)).flatten();
            Ok(EffectiveScope {
                scope_file: view.track.scope_file.clone(),
                texts: documents.iter().map(text).collect(),
                documents,
                offset: self.offset.unwrap_or(0),
            })
        })?;
        if let Some(newest) = scope.documents.last().filter(|_| self.include_text != Some(false)) {
            messages::note_read(context, newest.seq, []);
        }
        Ok(scope)
    }
}
