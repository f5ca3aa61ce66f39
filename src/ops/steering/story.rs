//! The list of goals, and one goal's whole story.

use serde::Serialize;
use serde_json::Value;

use crate::domain::checks::rows::ReceiptEvent;
use crate::domain::project::revising;
use crate::domain::project::rows::GoalCounts;
use crate::domain::steering::mail::{self, Said};
use crate::domain::{Event, EventData, TrackId, describe};
use crate::error::Result;
use crate::log::{RecordsRedacted, Seq};
use crate::ops::Context;
use crate::ops::history::Filter;
use crate::ops::landing::survey;
use crate::ops::project::status::{self, GoalReport};

#[derive(Serialize)]
pub struct GoalListing {
    pub goals: Vec<GoalReport>,
    #[serde(skip)]
    pub counts: GoalCounts,
}

pub fn list(context: &Context) -> Result<GoalListing> {
    survey::take(context);
    context.read(|view| {
        let plan = view.plan();
        let goals = plan.0.iter().map(|it| status::goal_report(view, &plan, it)).collect();
        Ok(GoalListing { goals, counts: plan.counts() })
    })
}

#[derive(Serialize)]
pub struct GoalStory {
    #[serde(flatten)]
    pub goal: GoalReport,
    #[serde(skip)]
    pub stamp: String,
    pub next_action: Option<String>,
    pub dead_ends: Vec<String>,
    /// Why it was sent back, and the answers and messages for it.
    pub notes: Vec<Said>,
    /// Every start, checkpoint, question, receipt and completion.
    history: Vec<Chapter>,
    #[serde(skip)]
    pub events: Vec<Event>,
}

#[derive(Serialize)]
struct Chapter {
    seq: u64,
    at: String,
    by: String,
    kind: String,
    text: String,
    data: Value,
}

/// A goal's events as far as the log has been read, so that a later call need only read on.
#[derive(Default)]
pub struct Reading {
    added: Seq,
    through: Seq,
    /// The ids of those who have started it.
    workers: Vec<Option<String>>,
    events: Vec<Event>,
}

impl Reading {
    fn read_on(
        &mut self,
        context: &Context,
        track: TrackId,
        id: &str,
        added: Seq,
        until: Seq,
    ) -> Result<()> {
        if self.added != added {
            *self = Reading { added, through: added.saturating_sub(1), ..Reading::default() };
        }
        let (filter, is_resumed) =
            (Filter { goal: Some(id.into()), ..Filter::default() }, self.through >= added);
        let mut is_redacted = false;
        context.log.scan(self.through, until, |record| -> Result<()> {
            self.through = record.header.seq;
            is_redacted |= record.header.kind == RecordsRedacted::KIND.name;
            // A receipt is on no track, and another track may have a goal of this id.
            let is_receipt = record.header.kind == "task_finished";
            let event =
                (record.header.track == track || is_receipt).then(|| filter.select(&record));
            let Some(mut event) = event.transpose()?.flatten() else { return Ok(()) };
            self.workers.extend((event.kind == "goal_started").then(|| event.by.id()));
            let is_its = !is_receipt || self.workers.contains(&event.by.id());
            let is_automatic = event.data["trigger"].as_str().is_some_and(|it| it != "call");
            if let Some(goals) = event.data.get_mut("goals").and_then(Value::as_array_mut) {
                goals.retain(|it| *it == id || it["id"] == id);
            }
            self.events.extend((is_its && !is_automatic).then_some(event));
            Ok(())
        })?;
        if is_redacted && is_resumed {
            self.added = 0;
            return self.read_on(context, track, id, added, until);
        }
        Ok(())
    }
}

pub fn show(context: &Context, id: &str) -> Result<GoalStory> {
    survey::take(context);
    tell(context, id, None, &mut Reading::default())
}

/// The story up to now, or up to event `at`.
pub fn tell(
    context: &Context,
    id: &str,
    at: Option<Seq>,
    reading: &mut Reading,
) -> Result<GoalStory> {
    let (mut story, track, added, until) = context.read_then(at, |view| {
        view.known(id)?;
        let (plan, position, goal) = (view.plan(), view.position(Some(id)), view.goal(id));
        // A check that somebody else ran can be its proof too.
        let proofs = goal.evidence.iter().flat_map(|it| &it.proofs);
        let receipts =
            proofs.filter_map(|it| view.state.event(view.state.find::<ReceiptEvent>(it.job)?.0));
        let story = GoalStory {
            goal: status::goal_report(view, &plan, (&id.into(), &plan.0[id])),
            stamp: revising::stamp(view, id),
            next_action: position.given.next_action.clone(),
            dead_ends: position.dead_ends.clone(),
            notes: mail::notes(view, Some(id), usize::MAX),
            history: Vec::new(),
            events: receipts.collect(),
        };
        Ok((story, view.id, goal.added, view.state.head().seq))
    })?;
    reading.read_on(context, track, id, added, until)?;
    story.events.extend(reading.events.iter().cloned());
    story.events.sort_by_key(|it| it.seq);
    story.events.dedup_by_key(|it| it.seq);
    let chapter = |event: &Event| Chapter {
        seq: event.seq,
        at: event.when().exact(),
        by: event.by.name(),
        kind: event.kind.clone(),
        text: describe(event, 2_000).join("\n"),
        data: event.data.clone(),
    };
    Ok(GoalStory { history: story.events.iter().map(chapter).collect(), ..story })
}
