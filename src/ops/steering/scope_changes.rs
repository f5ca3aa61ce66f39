//! Seeing to it that no goal is verified against a scope that its agent never read.

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::domain::checks::review::signs::{Sign, Signs};
use crate::domain::project::events::Finding;
use crate::domain::project::rows::{Document, Status};
use crate::domain::refuse;
use crate::domain::steering::mail;
use crate::error::Result;
use crate::log::Seq;
use crate::ops::Context;
use crate::ops::fleet::messages::{heard, is_news};
use crate::workspace::notes::Note;
use crate::workspace::presence;

/// By actor: the event of the newest scope document that it has been shown.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct ScopeRead(Seq);

impl Note for ScopeRead {
    const KIND: &str = "scope-read";
}

pub fn note_read(context: &Context, through: Seq) {
    if context.workspace.is_project() {
        is_news(context.notes(), &context.by.id().unwrap_or_default(), ScopeRead(through));
    }
}

/// For a goal that is about to be completed, deals with the scope documents that the caller has not
/// seen. A session with hooks is refused, this once. For any other caller, they are a doubt.
pub fn doubts(context: &Context, goal: &str) -> Result<Vec<Finding>> {
    let (id, notes) = (context.by.id().unwrap_or_default(), context.notes());
    let read = notes.get(&id).map(|(ScopeRead(seq), _)| seq);
    let unread = context.read(|view| {
        let is_open = view.plan().status(goal).is_some_and(|it| it != Status::Completed);
        let unread = mail::unread_documents(
            view,
            goal,
            read.max(heard(view.state, &context.by)).unwrap_or(0),
        );
        let opening = |it: Document| {
            (
                it.seq,
                format!(
                    "#{} {}",
                    it.number,
                    text::line(&view.document_text(&it).unwrap_or_default(), 180)
                ),
            )
        };
        Ok(Vec::from_iter(unread.into_iter().filter(|_| is_open).map(opening)))
    })?;
    if let Some((newest, _)) = unread.last()
        && presence::of(notes, &id).is_some_and(|it| it.has_hooks)
    {
        note_read(context, *newest);
        refuse!(
            Outdated,
            "goal {} is not complete, because the scope has changed since it started:\n{}",
            text::name(goal),
            String::from_iter(unread.iter().take(10).map(|it| text::block(&it.1, 300))),
            hint = "Read that with get_effective_scope, see that the work meets it, and call \
                complete_goal again"
        );
    }
    let mut signs = Signs::default();
    signs.add(Sign::ScopeChanged, unread.into_iter().map(|it| it.1));
    Ok(signs.review().doubts)
}
