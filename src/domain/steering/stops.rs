//! Stopping an agent, and letting it go on.

use super::events::{Addressee, WorkResumed, WorkStopped};
use super::rows::{Stop, Stops};
use crate::base::text;
use crate::domain::project::tracks;
use crate::domain::{Actor, Result, State, TrackId, refuse};

/// A stop, for the one that it holds back.
#[derive(Clone, Debug)]
pub struct Halt {
    pub author: String,
    pub reason: String,
}

impl Halt {
    pub fn of(state: &State, stop: &Stop) -> Halt {
        let event = state.event(stop.seq);
        let stopped = event.as_ref().and_then(|it| it.parse::<WorkStopped>().ok()?);
        Halt {
            author: event.map(|it| it.by.name()).unwrap_or_default(),
            reason: stopped.map(|it| it.reason).unwrap_or_default(),
        }
    }

    pub fn text(&self) -> String {
        format!(
            "your work was stopped by {}. The recorded reason:\n{}Save your position with the \
             checkpoint tool or `scope call checkpoint`, and end your turn. Only a person can let \
             you go on",
            self.author,
            text::block(&self.reason, 1_500)
        )
    }
}

pub fn halt(state: &State, by: &Actor) -> Option<Halt> {
    let stops = state.get::<Stops>("");
    stops.0.iter().rfind(|stop| stop.holds_back(by)).map(|stop| Halt::of(state, stop))
}

pub fn guard(state: &State, by: &Actor) -> Result<()> {
    match halt(state, by) {
        Some(halt) => refuse!(Stopped, "{}", halt.text()),
        None => Ok(()),
    }
}

/// Whether the goal may not be handed out. `holder` is who has it.
pub fn covers_goal(state: &State, track: TrackId, goal: &str, holder: Option<&Actor>) -> bool {
    state.get::<Stops>("").0.iter().any(|stop| match &stop.of.goal {
        Some(stopped) => stop.track == track && stopped == goal,
        None => stop.of.is_everyone() || holder.is_some_and(|it| stop.holds_back(it)),
    })
}

pub fn resume(state: &State, track: TrackId, of: &Addressee) -> Result<WorkResumed> {
    let stops = state.get::<Stops>("");
    if stops.0.is_empty() {
        refuse!(NotStopped, "nothing is stopped");
    } else if !of.is_everyone() && !stops.0.iter().any(|stop| stop.is_of(track, of)) {
        let command = |it: &Stop| match it.track == track || it.of.goal.is_none() {
            true => format!("`scope resume {}`", it.of.options()),
            false => {
                format!("`scope{} resume {}`", tracks::option(state, it.track), it.of.options())
            }
        };
        let others = Vec::from_iter(stops.0.iter().take(10).map(command));
        refuse!(
            NotStopped,
            "there is no stop for {} alone. Try {}",
            of.name(),
            others.join(" or ")
        );
    }
    Ok(WorkResumed { of: of.clone() })
}
