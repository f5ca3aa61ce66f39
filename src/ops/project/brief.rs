//! What a fresh context is told.

use std::cmp::Reverse;

use indexmap::IndexSet;

use super::parts::{self, Excerpt, GoalCard, WhereLeft};
use super::traces::{Traces, traces};
use crate::base::time::Time;
use crate::base::{limits, text};
use crate::domain::Actor;
use crate::domain::project::rows::{Document, GoalCounts, Track};
use crate::domain::project::{Focus, TrackView};
use crate::domain::steering::mail::{self, Said};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::landing::survey;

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
    pub founding_decisions: Vec<String>,
    pub evidence: Vec<String>,
    /// The newest addendum first, and then the base and the other addenda, each with its text.
    pub scope: Vec<(Document, String)>,
    /// Why the goal was sent back, and the answers and messages for it and for the project.
    pub notes: Vec<Said>,
    pub traces: Traces,
    /// Those of this checkout first.
    pub others: Vec<OthersGoal>,
}

fn scope(view: &TrackView) -> Vec<(Document, String)> {
    let all = &view.track.documents;
    let order = IndexSet::<_>::from_iter(
        (0..all.len()).rev().take(1).chain([0]).chain((0..all.len()).rev()).take(10),
    );
    let opening = |it: &Document| {
        Some((it.clone(), text::head(&view.document_text(it)?, limits::BRIEF).to_owned()))
    };
    order.into_iter().filter_map(|at| opening(all.get(at)?)).collect()
}

pub struct OthersGoal {
    pub goal: GoalCard,
    pub by: Actor,
    pub liveness: &'static str,
    pub last_seen: Time,
    pub next_action: Option<String>,
}

/// `None` if there is nothing to say.
pub fn brief(context: &Context) -> Result<Option<Brief>> {
    survey::take_if_required(context);
    let mut brief = context.read(|view| Ok(of_track(view)))?;
    let work = brief.iter_mut().flat_map(|it| &mut it.work);
    work.flat_map(|it| &mut it.traces.elsewhere).for_each(|place| place.locate(context));
    Ok(brief)
}

fn of_track(view: &TrackView) -> Option<Brief> {
    let work = view.track.has_work().then(|| {
        let (focus, decisions) = (view.focus(), Vec::from_iter(view.decision_lines().take(8)));
        BriefWork {
            track: Track::clone(&view.track),
            goal: focus.goal().map(|goal| GoalCard::of(view, goal)),
            position: WhereLeft::of(view, focus.goal()),
            counts: view.plan().counts(),
            blockers: parts::blockers(view, 8),
            founding_decisions: view
                .founding_decision_lines()
                .take(4)
                .filter(|it| !decisions.contains(it))
                .collect(),
            decisions,
            scope: scope(view),
            notes: focus
                .goal()
                .map(Some)
                .into_iter()
                .chain([None])
                .flat_map(|it| mail::notes(view, it, 5))
                .collect(),
            traces: focus.goal().and_then(|goal| traces(view, goal)).unwrap_or_default(),
            evidence: view.evidence_lines().take(3).collect(),
            others: held_by_others(view, focus.goal(), 6),
            focus,
        }
    });
    let other_tracks = parts::other_tracks(view);
    (work.is_some() || !other_tracks.is_empty()).then_some(Brief { other_tracks, work })
}

pub fn held_by_others(view: &TrackView, shown: Option<&str>, most: usize) -> Vec<OthersGoal> {
    let holds = view.track.holds.iter().filter(|_| view.track.completion.is_none());
    let mut holds: Vec<_> = holds.filter(|(goal, _)| Some(goal.as_str()) != shown).collect();
    holds.sort_by_key(|(_, hold)| (hold.by.checkout != view.caller.by.checkout, Reverse(hold.seq)));
    let held = holds.into_iter().take(most).map(|(goal, hold)| {
        let seen = view.sight(hold);
        OthersGoal {
            goal: GoalCard::of(view, goal),
            by: hold.by.clone(),
            liveness: if view.is_stopped(goal) { "stopped" } else { seen.liveness.label() },
            last_seen: seen.last_seen,
            next_action: view.position(Some(goal)).given.next_action.clone(),
        }
    });
    held.collect()
}
