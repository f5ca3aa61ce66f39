//! Which track a caller is on, and what it may replace there.

use std::rc::Rc;

use super::Board;
use super::rows::*;
use crate::error::{Result, refuse};
use crate::log::{Actor, State, TrackId};
use crate::presence::{Liveness, who};
use crate::text;

pub fn last(state: &State) -> TrackId {
    state.get::<Tracks>("").last.max(FIRST_TRACK)
}

pub fn named(state: &State, name: &str) -> Option<TrackId> {
    let newest = state.find::<Named>(name).map(|named| named.0);
    newest.or((name == DEFAULT_TRACK).then_some(FIRST_TRACK))
}

/// Its name, or its number once a newer track has taken the name.
pub fn label(state: &State, id: TrackId) -> String {
    let name = state.get::<Track>(id).name().to_owned();
    if named(state, &name) == Some(id) { name } else { format!("#{id}") }
}

/// The track that a person chose, by name or else by number.
pub fn chosen(state: &State, choice: &str) -> Result<TrackId> {
    let numbered =
        || choice.trim_start_matches('#').parse().ok().filter(|n| (1..=last(state)).contains(n));
    match named(state, choice).or_else(numbered) {
        Some(track) => Ok(track),
        None => refuse!("there is no track {}. `scope tracks` lists them", text::name(choice)),
    }
}

/// The session's track, else its branch's, else the default. `renamed` has the earlier names of
/// the branch, newest first.
pub fn bound(state: &State, by: &Actor, renamed: &[String]) -> TrackId {
    let earlier = renamed.iter().map(|name| Actor { branch: Some(name.clone()), ..by.clone() });
    let branches: Vec<_> =
        [by.clone()].into_iter().chain(earlier).map(|it| branch_key(&it)).collect();
    let sessions = by.id().into_iter().chain(by.session.clone()).map(|id| session_key(&id));
    let applies = |it: &Rc<Binding>| it.only_on.as_ref().is_none_or(|on| branches.contains(on));
    let binding = sessions.chain(branches.clone()).find_map(|key| state.find(key).filter(applies));
    let name = binding.as_ref().map_or(DEFAULT_TRACK, |binding| &binding.name);
    named(state, name).unwrap_or(FIRST_TRACK)
}

/// Whether asking to join would change nothing.
pub fn has_joined(board: &Board) -> bool {
    let by = board.caller.by;
    let wanted = Binding { name: board.track.name().to_owned(), only_on: None };
    let mut keys = by.id().map(|id| session_key(&id)).into_iter().chain([branch_key(by)]);
    let begun_here =
        board.track.begun_by.as_ref().is_none_or(|first| first.checkout == by.checkout);
    keys.all(|key| *board.state.get::<Binding>(key) == wanted)
        && (is_member(board)
            || (begun_here && foreign_goal(board, board.plan().0.keys()).is_none()))
}

fn is_member(board: &Board) -> bool {
    board.caller.by.checkout.as_ref().is_some_and(|id| board.track.joined.contains(id))
}

fn foreign_goal<'a>(
    board: &Board,
    goals: impl IntoIterator<Item = &'a String>,
) -> Option<&'a String> {
    let plan = board.plan();
    let mut unfinished = goals.into_iter().filter(|id| plan.status(id) != Some(Status::Completed));
    unfinished.find(|id| board.goal(id).checkout != board.caller.by.checkout)
}

/// Refuses `act`, which would replace the whole of the track's work, if that is someone else's.
pub fn guard_track(board: &Board, act: &str) -> Result<()> {
    let Some(first) = board.track.begun_by.as_ref().filter(|_| board.track.completion.is_none())
    else {
        return Ok(());
    };
    let working =
        |goal: &&String| board.rival(goal).is_some_and(|(_, it)| it.liveness == Liveness::Working);
    guard_holds(board, act, board.track.holds.keys().filter(working))?;
    if first.checkout != board.caller.by.checkout && !is_member(board) {
        let branch = first.branch.as_deref().map(|it| format!(", on branch {}", text::name(it)));
        return refusal(
            board,
            act,
            format!("it was begun in another checkout{}", branch.unwrap_or_default()),
        );
    }
    guard_checkouts(board, act, board.plan().0.keys())
}

/// Refuses `act`, which would drop or replace `goals`, if one of them is someone else's.
pub fn guard_goals(board: &Board, act: &str, goals: &[String]) -> Result<()> {
    guard_holds(board, act, goals)?;
    guard_checkouts(board, act, goals)
}

fn guard_holds<'a>(
    board: &Board,
    act: &str,
    goals: impl IntoIterator<Item = &'a String>,
) -> Result<()> {
    match goals.into_iter().find_map(|goal| Some((goal, board.rival(goal)?))) {
        Some((goal, (hold, seen))) => {
            let (goal, seen) = (text::name(goal), seen.last_seen.ago(board.state.now()));
            refusal(
                board,
                act,
                format!("goal {goal} is held by {}, last seen {seen}", who(&hold.by)),
            )
        }
        None => Ok(()),
    }
}

fn guard_checkouts<'a>(
    board: &Board,
    act: &str,
    goals: impl IntoIterator<Item = &'a String>,
) -> Result<()> {
    match foreign_goal(board, goals).filter(|_| !is_member(board)) {
        Some(goal) => {
            refusal(board, act, format!("goal {} was begun in another checkout", text::name(goal)))
        }
        None => Ok(()),
    }
}

fn refusal(board: &Board, act: &str, why: String) -> Result<()> {
    let name = text::name(board.track.name());
    let objective = board
        .track
        .objective
        .as_deref()
        .map(|it| format!("Its objective:\n{}", text::block(it, 300)));
    refuse!(
        "{act} would replace unfinished work on track {name}: {why}.\n{}\
         Ways on:\n\
         - For separate work, start a track: init_project with your objective and a new `track` name.\n\
         - To extend this work, add an addendum with add_scope_addendum, and goals with set_goals and merge: true.\n\
         - To share this work, join it: init_project with track: {name} and no objective.",
        objective.unwrap_or_default()
    )
}
