//! The parts of a report that come from one track.

use super::concerns;
use super::model::*;
use crate::base::text;
use crate::domain::GoalId;
use crate::domain::project::events::{Covered, DecisionRecorded};
use crate::domain::project::rows::{Basis, Plan, Status};
use crate::domain::project::{TrackView, completion};
use crate::ops::project::parts::GoalCard;
use crate::ops::report::CheckoutFacts;
use crate::views::parts;

const DOCUMENTS: usize = 50;
const REQUIREMENTS: usize = 500;
const DECISIONS: usize = 200;
/// Every goal is listed, so past this many each says less.
const DETAILED_GOALS: usize = 500;

pub fn of_track(view: &TrackView, checkout: &CheckoutFacts) -> Report {
    let track = &view.track;
    let (checks, concerns) = (concerns::of_checks(view, checkout), concerns::needs(view, checkout));
    let coverage = requirements(view);
    let goal = view.current_goal().or_else(|| view.focus().goal().map(Into::into));
    Report {
        track: text::line(track.name(), NAME),
        objective: track.objective.as_deref().map(|it| text::line(it, TEXT)),
        completed: track.completion.as_ref().map(|it| it.at),
        next_action: (track.has_work() && track.completion.is_none())
            .then(|| text::line(&view.next_action(goal.as_deref()).0, TEXT)),
        concerns,
        goals: goals(view, |_| true),
        checks,
        documents: documents(view),
        fulfilled: coverage.iter().filter(|item| item.tone == Tone::Good).count(),
        coverage: Part::of(coverage, REQUIREMENTS),
        decisions: decisions(view),
        ..Report::default()
    }
}

/// The plan's own order, except that each goal comes after those it depends on.
fn order(plan: &Plan) -> Vec<usize> {
    let needs = plan
        .0
        .values()
        .map(|step| step.depends_on.iter().filter_map(|id| plan.0.get_index_of(id)).collect());
    crate::base::graph::in_turn(&needs.collect::<Vec<_>>())
}

/// Those at the places of the plan that are `wanted`.
pub fn goals(view: &TrackView, wanted: impl Fn(&usize) -> bool) -> Vec<GoalEntry> {
    let plan = view.plan();
    let order = Vec::from_iter(order(&plan).into_iter().filter(wanted));
    let mut places = vec![None; plan.0.len()];
    order.iter().enumerate().for_each(|(place, at)| places[*at] = Some(place));
    let room = if order.len() > DETAILED_GOALS { 100 } else { 4 * TEXT };
    let goal = |(id, step): (&GoalId, &crate::domain::project::rows::Step)| {
        let goal = view.goal(id);
        let stage = match (step.status, step.basis) {
            (Status::Completed, Basis::Verified) => Stage::Verified,
            (Status::Completed, Basis::Asserted) => Stage::Asserted,
            (Status::Completed, Basis::Overridden) => Stage::Overridden,
            (Status::Active, _) => Stage::Active,
            (Status::Blocked, _) => Stage::Blocked,
            (Status::Pending, _) => Stage::Pending,
        };
        let detail = match (&goal.evidence, view.track.holds.get(id)) {
            (Some(it), _) => {
                let basis = (stage != Stage::Asserted).then(|| it.basis());
                let findings = it.findings().into_iter().map(|line| text::line(&line, NAME));
                let accepted =
                    it.accepted_by.as_ref().map(|by| format!("accepted by {}", by.name()));
                joined(
                    basis
                        .into_iter()
                        .chain(accepted)
                        .chain((view.has_landed(id) == Some(false)).then(|| "not landed".into()))
                        .chain([text::line(&it.validation, TEXT)])
                        .chain(findings),
                )
            }
            (None, hold) => joined([
                hold.map(|hold| format!("held by {}", hold.by.name())).unwrap_or_default(),
                parts::checks(&GoalCard::of(view, id)).unwrap_or_default(),
                text::line(goal.description.as_deref().unwrap_or_default(), TEXT),
            ]),
        };
        let after = step.depends_on.iter().filter_map(|id| plan.0.get_index_of(id));
        GoalEntry {
            id: text::line(id, NAME),
            title: text::line(&goal.title, NAME),
            stage,
            after: after.filter_map(|at| places[at]).collect(),
            is_doubted: step.needs_review,
            landed: view.has_landed(id),
            link: None,
            detail: text::line(&detail, room),
        }
    };
    order.iter().filter_map(|at| plan.0.get_index(*at)).map(goal).collect()
}

/// The base and the latest addenda.
fn documents(view: &TrackView) -> Part<Item> {
    let all = &view.track.documents;
    let shown = all.iter().enumerate().filter(|(at, _)| *at == 0 || at + DOCUMENTS > all.len());
    let shown = shown.map(|(at, document)| {
        let opening = view.document_text(document).map(|it| text::line(&it, 400));
        let heading = joined([
            format!("Revision {}", document.number),
            document.title.clone().unwrap_or_default(),
        ]);
        let detail = joined([minute(document.at), opening.unwrap_or_default()]);
        Item::new(Tone::Plain, if at == 0 { "base" } else { "addendum" }, &heading, &detail)
    });
    let gaps = concerns::gaps(view);
    Part { total: all.len() + gaps.len(), shown: gaps.into_iter().chain(shown).collect() }
}

/// The worst first, so that a cut hides only what is in order.
fn requirements(view: &TrackView) -> Vec<Item> {
    let (coverage, documents) = (view.coverage(), &view.track.documents);
    let items = coverage.0.values().map(|(item, seq)| {
        let is_stale = completion::is_stale(view, *seq);
        let (tone, label) = match item.status {
            Covered::Missing => (Tone::Bad, "missing"),
            _ if is_stale => (Tone::Warn, "stale"),
            Covered::Deferred if item.note.is_none() => (Tone::Warn, "deferred"),
            Covered::Deferred => (Tone::Plain, "deferred"),
            Covered::Fulfilled => (Tone::Good, "fulfilled"),
        };
        let judged = match documents.iter().rfind(|document| document.seq < *seq) {
            _ if !is_stale => String::new(),
            Some(then) => format!("{} as of revision {}", item.status.label(), then.number),
            None => format!("{} before the present scope", item.status.label()),
        };
        let detail = joined([
            judged,
            completion::proof(view, item).unwrap_or_default(),
            item.note.clone().unwrap_or_default(),
        ]);
        Item::new(tone, label, &item.requirement, &detail)
    });
    let mut items: Vec<_> = items.collect();
    items.sort_by_key(|item| item.tone);
    items
}

fn decisions(view: &TrackView) -> Part<Item> {
    let newest = (1..=view.track.decisions).rev().take(DECISIONS);
    let shown = newest.filter_map(|number| {
        let decision = view.decision(number)?;
        let event = view.state.event(decision.seq)?;
        let it: DecisionRecorded = serde_json::from_value(event.data.clone()).ok()?;
        let detail = joined([
            format!("Decision {number}"),
            decision.superseded_by.map(|new| format!("superseded by {new}")).unwrap_or_default(),
            it.supersedes.map(|old| format!("supersedes {old}")).unwrap_or_default(),
            it.goal.map(|goal| format!("during {}", text::name(&goal))).unwrap_or_default(),
            minute(event.when()),
        ]);
        let (tone, label) = match decision.superseded_by {
            Some(_) => (Tone::Plain, "superseded"),
            None => (Tone::Good, "stands"),
        };
        Some(Item::new(tone, label, &it.text, &detail))
    });
    Part { shown: shown.collect(), total: view.track.decisions as usize }
}
