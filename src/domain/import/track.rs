//! Choosing the track for imported work.

use super::work::{SourceGoal, Work};
use crate::base::{limits, text};
use crate::domain::project::rows::{FIRST_TRACK, Imported, Track};
use crate::domain::project::tracks;
use crate::domain::{GoalId, Result, State, TrackId, refuse};

/// Two projects can use the same ids, so a goal is the same only if it was created then too.
pub fn earlier_import(state: &State, work: &Work) -> Option<TrackId> {
    (FIRST_TRACK..=tracks::last(state)).rev().find(|track| {
        let known = state.get::<Imported>(track);
        let is_known = |(id, item): (&GoalId, &SourceGoal)| {
            known.goals.get(id).is_some_and(|seen| seen.created == item.created)
        };
        known.format == work.format
            && known.digest == work.digest
            && (work.digest.is_some() || work.goals.iter().any(is_known))
    })
}

/// A track with no work, and its name if it has to be started.
pub fn destination(
    state: &State,
    own: TrackId,
    choice: Option<&str>,
    format: &str,
) -> Result<(TrackId, Option<String>)> {
    let is_free = |track: TrackId| !state.get::<Track>(track).has_work();
    let unused = tracks::last(state) + 1;
    let Some(name) = choice.map(str::trim) else {
        if is_free(own) {
            return Ok((own, None));
        }
        let mut names = (1..).map(|n| if n == 1 { format.into() } else { format!("{format}-{n}") });
        return Ok((unused, names.find(|name| tracks::named(state, name).is_none())));
    };
    match tracks::chosen(state, name) {
        Ok(track) if is_free(track) => Ok((track, None)),
        Ok(_) => refuse!(
            WouldReplaceWork,
            "track {} has work already",
            text::name(name),
            hint = "Give --track a new name"
        ),
        Err(error) if name.starts_with('#') => Err(error),
        Err(_) if name.is_empty() || name.len() > limits::ID || name.contains(text::is_active) => {
            refuse!(BadArgument, "a track's name is one line of 1 to {} bytes", limits::ID)
        }
        Err(_) => Ok((unused, Some(name.into()))),
    }
}
