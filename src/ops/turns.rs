//! What happens at the boundaries of an agent's turns.

use super::{Context, brief};
use crate::error::Result;
use crate::project::checkpoint;
use crate::time::{DAY, Time};

/// Notes about sessions that have been silent this long are cleared away.
const NOTES_KEPT: i64 = 30 * DAY;

fn briefed_key(context: &Context) -> String {
    format!("briefed/{}", context.by.session.as_deref().unwrap_or_default())
}

/// The brief in at most `budget` bytes, if there is anything to say.
pub fn brief(context: &Context, budget: usize) -> Result<Option<String>> {
    let brief = context.read(|board| Ok(brief::brief(board, budget)))?;
    if brief.is_some() {
        // Where this cannot be noted the brief is repeated, which beats losing it.
        let _ = context.log.store.put_note(&briefed_key(context), b"");
    }
    Ok(brief)
}

pub fn is_briefed(context: &Context) -> bool {
    context.log.store.note(&briefed_key(context)).is_some()
}

pub fn save_position(context: &Context, trigger: &str) -> Result<()> {
    context.write(|tx| tx.emit(checkpoint::automatic(&tx.board(), trigger)).map(drop))
}

pub fn end_session(context: &Context) -> Result<()> {
    save_position(context, "session-end")?;
    context.log.store.forget_notes(Time::now().plus(-NOTES_KEPT));
    Ok(())
}
