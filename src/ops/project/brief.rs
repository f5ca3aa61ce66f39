//! What a fresh context is told.

use std::cmp::Reverse;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::parts::{self, Excerpt, GoalCard, WhereLeft};
use crate::base::time::Time;
use crate::base::{limits, text};
use crate::domain::checks::job::Job;
use crate::domain::checks::rows::LatestJob;
use crate::domain::project::rows::{Document, GoalCounts, Track};
use crate::domain::project::{Focus, TrackView};
use crate::domain::steering::mail::{self, Said};
use crate::domain::{Actor, CheckoutId, TaskId};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::fleet::recent_edits;
use crate::ops::steering::inbox;
use crate::workspace::notes::{self, Note};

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
    /// The newest addendum first, and then the base and the other addenda, each with its number.
    pub scope: Vec<(u64, String)>,
    /// Why the goal was sent back, and the answers and messages for it and for the project.
    pub notes: Vec<Said>,
    /// What shows of the goal's work, apart from what was saved.
    pub traces: Traces,
    /// Those of this checkout first.
    pub others: Vec<OthersGoal>,
}

#[derive(Default)]
pub struct Traces {
    /// Newest first, and only if no next action was written.
    pub edited: Vec<String>,
    /// Each check whose last run failed, with the tests that did.
    pub failing: Vec<(TaskId, Vec<String>)>,
    /// The checkout that has the work, if that is another, and its branch.
    pub elsewhere: Option<(String, Option<String>)>,
    pub last_words: Option<String>,
}

/// By actor: the end of what it said in its last turn.
#[derive(Serialize, Deserialize)]
struct LastWords(String);

impl Note for LastWords {
    const KIND: &str = "last-words";
}

pub fn note_last_words(context: &Context, words: &str) {
    let end = &words[text::head(words, words.len().saturating_sub(500)).len()..];
    let holds_goal = || context.read(|view| Ok(view.own_goal().is_some())).unwrap_or(false);
    if let Some(id) = context.by.id().filter(|_| !end.trim().is_empty() && holds_goal()) {
        let _ = context.notes().put(&id, &LastWords(end.into()));
    }
}

fn traces(
    view: &TrackView,
    goal: &str,
    folder_of: impl Fn(&CheckoutId) -> Option<String>,
) -> Option<Traces> {
    let (state, hold) = (view.state, view.track.holds.get(goal));
    let (saved, row) = (view.position(Some(goal)), view.goal(goal));
    let (checkout, began) = (row.checkout.as_ref()?, row.origin.as_ref()?.seq);
    let latest = state
        .scan::<LatestJob>(format!("{checkout}/"))
        .into_iter()
        .filter(|(_, it)| it.failures > 0 && it.job.0 > began);
    let failing = latest.filter_map(|(_, it)| Job::find(state, it.job)?.finished);
    let edits = hold.filter(|_| saved.written.is_none()).and_then(|hold| {
        Some(
            recent_edits::find(state, checkout, hold.by.session.as_ref()?)
                .since(hold.since, state.now()),
        )
    });
    let words = hold.and_then(|hold| {
        notes::in_state::<LastWords>(state, &hold.by.id()?).filter(|(_, at)| {
            *at >= hold.since && saved.written.as_ref().is_none_or(|it| it.at < *at)
        })
    });
    let is_elsewhere = Some(checkout) != view.caller.by.checkout.as_ref();
    let branch = hold.and_then(|it| it.by.branch.clone());
    Some(Traces {
        edited: IndexSet::<_>::from_iter(edits.into_iter().flatten().rev().map(|(_, path)| path))
            .into_iter()
            .collect(),
        failing: failing
            .take(5)
            .map(|it| (it.task, it.tests.map(|it| it.failed_names).unwrap_or_default()))
            .collect(),
        elsewhere: is_elsewhere.then(|| {
            (folder_of(checkout).unwrap_or("a checkout that is not on this machine".into()), branch)
        }),
        last_words: words.map(|(LastWords(words), _)| words),
    })
}

fn scope(view: &TrackView) -> Vec<(u64, String)> {
    let all = &view.track.documents;
    let order = IndexSet::<_>::from_iter(
        (0..all.len()).rev().take(1).chain([0]).chain((0..all.len()).rev()).take(10),
    );
    let opening = |it: &Document| {
        Some((it.number, text::head(&view.document_text(it)?, limits::BRIEF).to_owned()))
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
    let checkouts = std::cell::LazyCell::new(|| inbox::checkouts(context));
    context.read(|view| Ok(of_track(view, |id| checkouts.get(id).cloned())))
}

fn of_track(view: &TrackView, folder_of: impl Fn(&CheckoutId) -> Option<String>) -> Option<Brief> {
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
            traces: focus
                .goal()
                .and_then(|goal| traces(view, goal, &folder_of))
                .unwrap_or_default(),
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
