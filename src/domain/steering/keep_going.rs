//! Whether an agent that ends its turn is sent back to its goal.

use serde::{Deserialize, Serialize};

use super::events::AgentLetGo;
use super::rows::Agent;
use super::stops;
use crate::base::text::count;
use crate::domain::GoalId;
use crate::domain::project::TrackView;
use crate::log::Seq;

const IDLE_TURNS: u32 = 3;

/// `[hooks]` in `scope.toml`.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HookSettings {
    pub keep_going: bool,
    /// How often an agent is sent back to one goal.
    pub keep_going_limit: u32,
}

impl Default for HookSettings {
    fn default() -> HookSettings {
        HookSettings { keep_going: false, keep_going_limit: 25 }
    }
}

/// How an agent has been sent back so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Turns {
    /// The event that gave it the goal.
    hold: Seq,
    /// Its last progress, when it was last sent back.
    worked: Seq,
    sent_back: u32,
    /// How many of those in a row have led to no progress.
    idle: u32,
}

#[derive(Debug)]
pub enum AtStop {
    Rest,
    SendBack(GoalId, Turns),
    LetGo(AgentLetGo),
}

pub fn at_stop(view: &TrackView, turns: Turns, limit: u32) -> AtStop {
    let goal = view.own_goal().filter(|_| view.track.completion.is_none());
    let agent = view.caller.by.id().and_then(|id| view.state.find::<Agent>(id));
    let (Some(goal), Some(agent)) = (goal.map(GoalId::from), agent) else { return AtStop::Rest };
    let hold = view.track.holds[&goal].seq;
    let mut turns = if turns.hold == hold { turns } else { Turns { hold, ..Turns::default() } };
    turns.idle = if turns.worked == agent.worked_seq { turns.idle + 1 } else { 0 };
    // A question about no goal may be just what it is waiting on.
    let has_asked =
        view.track.open_blockers.values().any(|it| it.seq > hold && it.by.is(view.caller.by));
    let reason = match stops::halt(view.state, view.caller.by) {
        Some(halt) => format!("on a stop by {}", halt.author),
        None if has_asked => return AtStop::Rest,
        None if turns.sent_back >= limit => format!("at the limit of {}", count(limit, "turn")),
        None if turns.idle >= IDLE_TURNS => format!("after {IDLE_TURNS} turns with no progress"),
        None => {
            let sent_back = turns.sent_back + 1;
            return AtStop::SendBack(goal, Turns { worked: agent.worked_seq, sent_back, ..turns });
        }
    };
    match agent.let_go {
        Some(seq) if seq > agent.worked_seq => AtStop::Rest,
        _ => AtStop::LetGo(AgentLetGo { goal, reason }),
    }
}
