//! What a fresh context is told.

use std::cmp::Reverse;

use super::parts::{self, Excerpt, GoalCard, WhereLeft};
use crate::base::time::Time;
use crate::domain::Actor;
use crate::domain::project::rows::{GoalCounts, Track};
use crate::domain::project::{Focus, TrackView};

pub struct Brief {
    pub other_tracks: Vec<String>,
    /// `None` if the caller's track has none.
    pub work: Option<BriefWork>,
}

pub struct BriefWork {
    pub track: Track,
    pub focus: Focus,
    pub goal: Option<GoalCard>,
    pub position: WhereLeft,
    pub counts: GoalCounts,
    pub blockers: Excerpt<String>,
    pub decisions: Vec<String>,
    pub evidence: Vec<String>,
    /// Those of this checkout first.
    pub others: Vec<OthersGoal>,
}

pub struct OthersGoal {
    pub goal: GoalCard,
    pub by: Actor,
    pub liveness: &'static str,
    pub last_seen: Time,
    pub next_action: Option<String>,
}

/// `None` if there is nothing to say.
pub fn brief(view: &TrackView) -> Option<Brief> {
    let work = view.track.has_work().then(|| {
        let focus = view.focus();
        BriefWork {
            track: Track::clone(&view.track),
            goal: focus.goal().map(|goal| GoalCard::of(view, goal)),
            position: WhereLeft::of(view, focus.goal()),
            counts: view.plan().counts(),
            blockers: parts::blockers(view, 5),
            decisions: view.decision_lines().take(6).collect(),
            evidence: view.evidence_lines().take(3).collect(),
            others: held_by_others(view, focus.goal()),
            focus,
        }
    });
    let other_tracks = parts::other_tracks(view);
    (work.is_some() || !other_tracks.is_empty()).then_some(Brief { other_tracks, work })
}

fn held_by_others(view: &TrackView, shown: Option<&str>) -> Vec<OthersGoal> {
    let holds = view.track.holds.iter().filter(|_| view.track.completion.is_none());
    let mut holds: Vec<_> = holds.filter(|(goal, _)| Some(goal.as_str()) != shown).collect();
    holds.sort_by_key(|(_, hold)| (hold.by.checkout != view.caller.by.checkout, Reverse(hold.seq)));
    let held = holds.into_iter().take(6).map(|(goal, hold)| {
        let seen = view.sight(hold);
        OthersGoal {
            goal: GoalCard::of(view, goal),
            by: hold.by.clone(),
            liveness: seen.liveness.label(),
            last_seen: seen.last_seen,
            next_action: view.position(Some(goal)).given.next_action.clone(),
        }
    });
    held.collect()
}
