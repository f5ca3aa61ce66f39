//! What the board shows and does. It is made of the other operations.

pub mod action;
pub mod integrity;
pub mod review;

use std::collections::{BTreeMap, BTreeSet};

use super::Context;
use super::fleet::listing::{self, ClaimReport};
use super::project::status::{GoalReport, goal_report};
use super::steering::agents::{self, AgentReport};
use super::steering::inbox::surroundings;
use crate::base::text;
use crate::base::time::Time;
use crate::domain::fleet::ClaimsView;
use crate::domain::project::rows::{FIRST_TRACK, GoalCounts, Status, Step, Tracks};
use crate::domain::project::{TrackView, revising, tracks};
use crate::domain::steering::events::Addressee;
use crate::domain::steering::inbox::{self, InboxItem, Surroundings};
use crate::domain::steering::rows::Stops;
use crate::domain::{Event, GoalId, TrackId};
use crate::error::Result;
use crate::log::{Head, Seq};

const EVENTS: usize = 10;
const NEEDS: usize = 100;
/// How many of the latest tracks can be switched to, beside the open ones.
const TRACKS: usize = 20;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct BoardQuery {
    /// Only the goals that have each of these words.
    pub words: String,
    /// As it stood after this event.
    pub at: Option<Seq>,
    /// How many goals of each column.
    pub most: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    Waiting,
    Ready,
    Active,
    Blocked,
    Done,
}

pub struct Column {
    pub lane: Lane,
    pub total: usize,
    pub goals: Vec<GoalReport>,
}

pub struct Board {
    pub project: String,
    pub head: Head,
    pub now: Time,
    pub track: TrackId,
    pub tracks: BTreeMap<TrackId, String>,
    pub objective: Option<String>,
    pub is_complete: bool,
    pub counts: GoalCounts,
    /// Each with its goal's stamp.
    pub needs: Vec<(InboxItem, Option<String>)>,
    pub needs_in_all: usize,
    pub stops: Vec<Addressee>,
    pub columns: Vec<Column>,
    pub agents: Vec<AgentReport>,
    pub claims: Vec<ClaimReport>,
    /// The latest, newest first.
    pub events: Vec<Event>,
}

pub fn gather(context: &Context, query: &BoardQuery) -> Result<Board> {
    let around = if query.at.is_none() { surroundings(context) } else { Surroundings::default() };
    let project = context.workspace.root.file_name().unwrap_or_default().to_string_lossy();
    context.read_then(query.at, |view| {
        let (state, head) = (view.state, view.state.head());
        let mut items = inbox::inbox(view, &around).items;
        // Whether a session had gone is not part of the history.
        items.retain(|it| query.at.is_none() || it.kind != inbox::Need::Abandoned);
        let stamped = |item: &InboxItem| {
            let view = TrackView::new(state, view.caller, item.track_id);
            (item.clone(), item.goal.as_ref().map(|goal| revising::stamp(&view, goal)))
        };
        let (last, open) = (tracks::last(state), state.get::<Tracks>(""));
        let latest = (FIRST_TRACK..=last).rev().take(TRACKS);
        let listed = latest.chain(open.open.iter().rev().copied().take(100)).chain([view.id]);
        Ok(Board {
            project: project.to_string(),
            head,
            now: state.now(),
            track: view.id,
            tracks: listed.map(|id| (id, tracks::label(state, id))).collect(),
            objective: view.track.objective.clone(),
            is_complete: view.track.completion.is_some(),
            counts: view.plan().counts(),
            needs: items.iter().take(NEEDS).map(stamped).collect(),
            needs_in_all: items.len(),
            stops: state.get::<Stops>("").0.iter().map(|it| it.of.clone()).collect(),
            columns: columns(view, query),
            agents: agents::roster(view).agents,
            claims: listing::live(
                &ClaimsView::new(state, view.caller.by, view.caller.watch),
                None,
                |_| true,
            ),
            events: (1..=head.seq).rev().take(EVENTS).filter_map(|seq| state.event(seq)).collect(),
        })
    })
}

/// Whether the goal's id, title or description has each of the words.
pub fn matches(view: &TrackView, id: &str, words: &str) -> bool {
    words.trim().is_empty() || {
        let goal = view.goal(id);
        let text = text::fold(&format!(
            "{id} {} {}",
            goal.title,
            goal.description.as_deref().unwrap_or_default()
        ));
        text::fold(words).split(' ').all(|word| text.contains(word))
    }
}

fn columns(view: &TrackView, query: &BoardQuery) -> Vec<Column> {
    let plan = view.plan();
    let stops = view.state.get::<Stops>("");
    let stopped = BTreeSet::from_iter(
        stops.0.iter().filter(|it| it.track == view.id).flat_map(|it| &it.of.goal),
    );
    let lane = |id: &GoalId, step: &Step| match step.status {
        Status::Completed => Lane::Done,
        Status::Blocked => Lane::Blocked,
        _ if stopped.contains(id) => Lane::Blocked,
        Status::Active => Lane::Active,
        Status::Pending if view.awaited(&plan, step).next().is_some() => Lane::Waiting,
        Status::Pending => Lane::Ready,
    };
    let found = plan.0.iter().filter(|(id, _)| matches(view, id, &query.words));
    let found = Vec::from_iter(found.map(|(id, step)| (lane(id, step), id, step)));
    let column = |wanted| {
        let mut goals =
            Vec::from_iter(found.iter().filter(|it| it.0 == wanted).map(|it| (it.1, it.2)));
        if wanted == Lane::Done {
            goals.sort_by_cached_key(|(id, step)| {
                (step.needs_review, view.track.lately_done.iter().position(|it| it == *id))
            });
            goals.reverse();
        }
        let shown = goals.iter().take(query.most).map(|it| goal_report(view, &plan, *it));
        Column { lane: wanted, total: goals.len(), goals: shown.collect() }
    };
    [Lane::Waiting, Lane::Ready, Lane::Active, Lane::Blocked, Lane::Done].map(column).into()
}
