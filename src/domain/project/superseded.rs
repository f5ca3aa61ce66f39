//! Whether what an event recorded still stands.

use std::collections::BTreeSet;

use super::events::GoalSpec;
use super::rows::Status;
use super::{ProjectEvent, TrackView, plan};
use crate::domain::Event;

/// Says how much of a list no longer stands, if any of it.
fn outdated<T>(items: &[T], stands: impl Fn(&T) -> bool, how: &str) -> Option<String> {
    match items.iter().filter(|item| !stands(item)).count() {
        0 => None,
        all if all == items.len() => Some(how.to_owned()),
        some => Some(format!("{some} of {} {how}", items.len())),
    }
}

/// Why the event no longer stands, if it does not.
pub fn superseded(view: &TrackView, event: &Event) -> Option<String> {
    let (track, gone) = (&view.track, || Some("cleared by a reset".to_owned()));
    match ProjectEvent::parse(event).ok()?? {
        ProjectEvent::DecisionRecorded(it) => {
            match view.decision(it.number).filter(|known| known.seq == event.seq) {
                Some(known) => {
                    known.superseded_by.map(|newer| format!("superseded by decision #{newer}"))
                }
                None => gone(),
            }
        }
        ProjectEvent::ScopeRecorded(_) | ProjectEvent::AddendumAdded(_) => track
            .documents
            .iter()
            .all(|it| it.seq != event.seq)
            .then(|| "superseded by a later base scope".into()),
        ProjectEvent::ObjectiveSet(it) => {
            (track.objective != Some(it.objective)).then(|| "superseded".into())
        }
        ProjectEvent::BlockerRecorded(it) => track
            .open_blockers
            .get(&it.number)
            .is_none_or(|open| open.seq != event.seq)
            .then(|| "resolved".into()),
        ProjectEvent::GoalCompleted(it)
            if view.plan().status(&it.goal) != Some(Status::Completed) =>
        {
            gone()
        }
        ProjectEvent::GoalsSet(it) => {
            let stands = |goal: &GoalSpec| {
                plan::spec_of(view.state, view.id, &goal.id).is_some_and(|now| {
                    now.title == goal.title && now.description == goal.description
                })
            };
            outdated(&it.goals, stands, "dropped or changed")
        }
        ProjectEvent::CoverageRecorded(it) => {
            let coverage = view.coverage();
            let standing: BTreeSet<_> = coverage
                .0
                .values()
                .filter(|(_, seq)| *seq == event.seq)
                .map(|(item, _)| &item.requirement)
                .collect();
            outdated(&it.items, |item| standing.contains(&item.requirement), "superseded")
        }
        ProjectEvent::CheckpointSaved(it) if it.given.next_action.is_some() => view
            .position(it.goal.as_deref())
            .written
            .as_ref()
            .is_none_or(|it| it.seq != event.seq)
            .then(|| "its next action is superseded".into()),
        _ => None,
    }
}
