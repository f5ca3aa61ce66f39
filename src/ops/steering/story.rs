//! The list of goals, and one goal's whole story.

use serde::Serialize;
use serde_json::Value;

use crate::domain::project::rows::GoalCounts;
use crate::domain::steering::mail::{self, Said};
use crate::domain::{Event, describe};
use crate::error::Result;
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

pub fn show(context: &Context, id: &str) -> Result<GoalStory> {
    survey::take(context);
    let (mut story, track, goal) = context.read(|view| {
        view.known(id)?;
        let (plan, position) = (view.plan(), view.position(Some(id)));
        let story = GoalStory {
            goal: status::goal_report(view, &plan, (&id.into(), &plan.0[id])),
            next_action: position.given.next_action.clone(),
            dead_ends: position.dead_ends.clone(),
            notes: mail::notes(view, Some(id), usize::MAX),
            history: Vec::new(),
            events: Vec::new(),
        };
        Ok((story, view.id, view.goal(id)))
    })?;
    let (filter, mut workers) = (Filter { goal: Some(id.into()), ..Filter::default() }, Vec::new());
    let receipts = Filter { kinds: vec!["task_finished".into()], ..Filter::default() };
    let proofs = goal.evidence.as_ref().map_or(&[][..], |it| &it.proofs);
    context.log.scan(goal.added.saturating_sub(1), u64::MAX, |record| -> Result<()> {
        let Some(mut event) = filter.select(&record)? else {
            // A check that somebody else ran can be its proof too.
            let receipt = receipts.select(&record)?;
            story.events.extend(
                receipt.filter(|it| proofs.iter().any(|proof| it.data["job"] == proof.job.0)),
            );
            return Ok(());
        };
        workers
            .extend((event.track == track && event.kind == "goal_started").then(|| event.by.id()));
        // A receipt is on no track, and another track may have a goal of this id.
        let is_its = event.track == track
            || (event.kind == "task_finished" && workers.contains(&event.by.id()));
        let is_automatic = event.data["trigger"].as_str().is_some_and(|it| it != "call");
        if let Some(goals) = event.data.get_mut("goals").and_then(Value::as_array_mut) {
            goals.retain(|it| *it == id || it["id"] == id);
        }
        story.events.extend((is_its && !is_automatic).then_some(event));
        Ok(())
    })?;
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
