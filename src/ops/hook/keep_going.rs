//! Sending an agent back to its goal when it ends its turn.

use super::duplicates;
use crate::domain::steering::keep_going::{self, AtStop, HookSettings, Turns};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::project::parts::{GoalCard, WhereLeft};
use crate::ops::project::traces::{self, Traces};
use crate::workspace::config;
use crate::workspace::notes::Note;

/// By actor.
impl Note for Turns {
    const KIND: &str = "turns";
}

/// What is left of the goal that an agent is sent back to.
pub struct Unfinished {
    pub goal: GoalCard,
    pub position: WhereLeft,
    pub traces: Traces,
}

/// After a word from the user, an agent has all its turns again.
pub fn begin_anew(context: &Context) {
    let id = context.by.id().unwrap_or_default();
    let _ = context.notes().change(&id, |turns: Option<Turns>| turns.map(|_| Turns::default()));
}

/// `origin` is the install that the hook belongs to.
pub fn at_stop(context: &Context, origin: Option<&str>) -> Result<Option<Unfinished>> {
    // `scope doctor` reports a mistake in the settings.
    let settings: HookSettings =
        config::section(&context.workspace.root, "hooks").unwrap_or_default();
    let Some(id) = context.by.id().filter(|_| settings.keep_going) else { return Ok(None) };
    if origin.is_some_and(|it| duplicates::is_answered(context, "keep going", it)) {
        return Ok(None);
    }
    let (turns, _) = context.notes().get(&id).unwrap_or_default();
    let sent_back = context.write(|tx| {
        match keep_going::at_stop(&tx.view(), turns, settings.keep_going_limit) {
            AtStop::Rest => Ok(None),
            AtStop::LetGo(event) => tx.emit_steering(event).map(|()| None),
            AtStop::SendBack(goal, turns) => {
                let view = tx.view();
                let failing = traces::traces(&view, &goal).unwrap_or_default().failing;
                let (position, traces) =
                    (WhereLeft::of(&view, Some(&goal)), Traces { failing, ..Traces::default() });
                Ok(Some((Unfinished { goal: GoalCard::of(&view, &goal), position, traces }, turns)))
            }
        }
    })?;
    // A turn that cannot be counted is not forced, or the agent might never be let go.
    sent_back.map(|(left, turns)| Ok(context.notes().put(&id, &turns).map(|()| left)?)).transpose()
}
