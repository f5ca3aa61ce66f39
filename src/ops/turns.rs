//! What happens at the boundaries of an agent's turns.

use super::Context;
use super::fleet::{project_index, release};
use super::sharing::automatic;
use crate::base::time::{DAY, Time};
use crate::domain::fleet::release::Selection;
use crate::domain::project::checkpoint;
use crate::error::Result;

/// Notes about sessions that have been silent this long are cleared away.
const NOTES_KEPT: i64 = 30 * DAY;

/// Returns whether it has changed.
pub fn save_position(context: &Context, trigger: &str) -> Result<bool> {
    context.write(|tx| tx.emit(checkpoint::automatic(&tx.view(), trigger)))
}

pub fn end_turn(context: &Context) -> Result<()> {
    if save_position(context, "stop")? { automatic::start(context) } else { Ok(()) }
}

pub fn end_session(context: &Context) -> Result<()> {
    save_position(context, "session-end")?;
    release_session(context)?;
    let long_ago = Time::now().plus(-NOTES_KEPT);
    context.log.store.forget_notes(long_ago);
    project_index::forget_sessions(&context.invocation, long_ago);
    if context.log.head()?.seq > 0 { automatic::start(context) } else { Ok(()) }
}

/// Frees the claims of the caller's session and its subagents.
pub fn release_session(context: &Context) -> Result<()> {
    release::in_log(context, Selection::OwnSession).map(drop)
}
