//! Seeing to it that no goal is verified against what its agent never read.

use crate::base::text;
use crate::domain::checks::review::signs::{Sign, Signs};
use crate::domain::project::events::Finding;
use crate::domain::project::rows::Status;
use crate::domain::refuse;
use crate::domain::steering::mail::{self, Said};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::fleet::messages::{self, Read};
use crate::workspace::presence;

const QUOTED: usize = 10;

/// For a goal that is about to be completed, deals with the changes that the caller has not seen.
/// A session with hooks is refused, this once. For any other caller, they are a doubt.
pub fn doubts(context: &Context, goal: &str) -> Result<Vec<Finding>> {
    let (id, notes) = (context.by.id().unwrap_or_default(), context.notes());
    let (read, _): (Read, _) = notes.get(&id).unwrap_or_default();
    let (unread, has_word) = context.read(|view| {
        if view.plan().status(goal).is_none_or(|it| it == Status::Completed) {
            return Ok((Vec::new(), false));
        }
        let mut changes = mail::changes(view, goal, read.scope_through);
        changes.retain(|it| !read.events.contains(&it.seq));
        let heard = messages::heard(view.state, &context.by);
        Ok((changes, mail::has_word_from_a_person(view.state, &context.by, heard)))
    })?;
    let (goal, has_hooks) =
        (text::name(goal), presence::of(notes, &id).is_some_and(|it| it.has_hooks));
    if has_hooks && !unread.is_empty() {
        let newest = unread.iter().filter(|it| it.kind != "goals_set").map(|it| it.seq).max();
        messages::note_read(context, newest.unwrap_or(0), unread.iter().map(|it| it.seq));
        refuse!(
            Outdated,
            "goal {goal} is not complete, because the scope has changed since it started:\n{}",
            String::from_iter(unread.iter().take(QUOTED).map(Said::quoted)),
            hint = "get_effective_scope has all of it. See that the work meets it, and call \
                complete_goal again"
        );
    } else if has_hooks && has_word {
        // The refusal carries it, as every reply does.
        refuse!(
            Outdated,
            "goal {goal} is not complete, because a person has just said something",
            hint = "See that the work meets it, and call complete_goal again"
        );
    }
    let mut signs = Signs::default();
    signs.add(Sign::ScopeChanged, unread.iter().map(|it| text::line(&it.text, 180)));
    Ok(signs.review().doubts)
}
