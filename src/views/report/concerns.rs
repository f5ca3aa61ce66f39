//! What needs the person, and how the checks stand on the present content.

use std::collections::BTreeSet;

use super::model::{Concern, Item, Part, Tone, count, joined};
use crate::base::text::{name, names};
use crate::domain::checks::{Judge, TaskStanding};
use crate::domain::project::events::{BlockerRecorded, Covered};
use crate::domain::project::rows::{AFFECTED, FIRST_TRACK};
use crate::domain::project::{TrackView, completion, goals, tracks};
use crate::ops::checks::CheckInputs;
use crate::ops::report::CheckoutFacts;

/// Each kind is cut by itself, so that a flood of one cannot hide another.
const OF_A_KIND: usize = 25;
const CHECKS: usize = 200;

/// The checks, and the concerns.
pub fn find(view: &TrackView, checkout: &CheckoutFacts) -> (Part<Item>, Part<Concern>) {
    let checks = checkout.inputs.as_ref().map(|it| checks(view, it)).unwrap_or_default();
    let unmet = checks.iter().filter(|check| check.tone <= Tone::Warn).map(|check| {
        Item::new(check.tone, check.label, &format!("Check {}", check.text), &check.detail)
    });
    let kinds = [
        blockers(view),
        blockers_elsewhere(view),
        Part::of(overrides(view, checkout), OF_A_KIND),
        Part::of(doubts(view), OF_A_KIND),
        Part::of(unmet, OF_A_KIND),
        Part::of(obstacles(checkout), OF_A_KIND),
        Part::of(gaps(view), OF_A_KIND),
    ];
    // The kinds take turns past the first few, since each format may cut the list again.
    let total = kinds.iter().map(|kind| kind.total).sum();
    let ranked = kinds.into_iter().flat_map(|kind| kind.shown.into_iter().enumerate());
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|(rank, _)| rank / 3);
    let shown = ranked.into_iter().map(|(_, concern)| concern).collect();
    (Part::of(checks, CHECKS), Part { shown, total })
}

fn blockers(view: &TrackView) -> Part<Concern> {
    let open = &view.track.open_blockers;
    let shown = open.iter().take(OF_A_KIND).filter_map(|(number, blocker)| {
        let BlockerRecorded { text, goal, .. } = view.stored(blocker.seq)?;
        let stops = goal.map(|goal| format!("stops {}", view.label(&goal))).unwrap_or_default();
        Some(Item::new(Tone::Bad, "blocker", &text, &joined([format!("Blocker {number}"), stops])))
    });
    Part { shown: shown.collect(), total: open.len() }
}

/// A report is of one track, but a person must not miss that another is stuck.
fn blockers_elsewhere(view: &TrackView) -> Part<Concern> {
    let mut all = Part::default();
    for id in (FIRST_TRACK..=tracks::last(view.state)).filter(|id| *id != view.id) {
        let Part { shown, total } = blockers(&TrackView::new(view.state, view.caller, id));
        let track = format!("on track {}", name(&tracks::label(view.state, id)));
        all.shown.extend(
            shown.into_iter().map(|it| Item { detail: joined([it.detail, track.clone()]), ..it }),
        );
        all.shown.truncate(OF_A_KIND);
        all.total += total;
    }
    all
}

fn overrides(view: &TrackView, checkout: &CheckoutFacts) -> Vec<Concern> {
    let concern = |label, text: &str, facts: &[String]| {
        (!facts.is_empty()).then(|| Item::new(Tone::Warn, label, text, &facts.join("; ")))
    };
    let forced = view.track.completion.as_ref().and_then(|completion| {
        concern("overridden", "The project was completed by force", &completion.overridden)
    });
    let plan = view.plan();
    let goals = plan.0.keys().filter_map(|id| {
        let goal = view.goal(id);
        if let Some(evidence) = &goal.evidence {
            return concern("overridden", &view.label(id), &evidence.overridden);
        }
        let mut facts = goals::weakenings(&goal.promise.as_ref()?.settings, &checkout.settings);
        facts.extend(goal.dropped_checks().map(|it| format!("check {} was removed", name(it))));
        concern("weakened", &view.label(id), &facts)
    });
    forced.into_iter().chain(goals).collect()
}

/// Each with the agent's answer beside it.
fn doubts(view: &TrackView) -> Vec<Concern> {
    let plan = view.plan();
    let of_goals = plan.0.keys().filter_map(|id| {
        let goal = view.goal(id);
        let evidence = goal.evidence.as_ref().filter(|it| !it.review.doubts.is_empty())?;
        let doubts = joined(evidence.review.doubts.iter().map(|it| it.text.clone()));
        let answer = evidence
            .explanation
            .as_ref()
            .map_or("No explanation was given".into(), |it| format!("Explanation: {it}"));
        Some(Item::new(Tone::Warn, "doubt", &format!("{}: {doubts}", view.label(id)), &answer))
    });
    let remarks = view.track.completion.iter().flat_map(|it| &it.remarks);
    let remarks = remarks.filter(|it| it.code != "unanswered_document");
    of_goals.chain(remarks.map(|it| Item::new(Tone::Warn, "remark", &it.text, ""))).collect()
}

/// The tasks that a plan may choose, that a goal names or that have failed, the worst first.
fn checks(view: &TrackView, inputs: &CheckInputs) -> Vec<Item> {
    let named: BTreeSet<_> =
        view.plan().0.keys().flat_map(|id| view.goal(id).checks.clone()).collect();
    let unknown = named.iter().filter(|id| *id != AFFECTED && inputs.catalog.task(id).is_none());
    let mut checks: Vec<_> = unknown
        .map(|id| Item::new(Tone::Warn, "unknown", id, "A goal names it, but it is not declared"))
        .collect();
    let judge = Judge::new(view.state, view.caller.by, inputs);
    let mut explanations = 0..CHECKS;
    for task in &inputs.catalog.tasks {
        let standing = judge.standing(&task.id);
        let on_content = |job| format!("On the present content, in job {job}");
        let (tone, detail) = match standing {
            TaskStanding::Failed(job, _) => (Tone::Bad, on_content(job)),
            _ if !task.automatic && !named.contains(&task.id) => continue,
            TaskStanding::Passed(job) => (Tone::Good, on_content(job)),
            TaskStanding::Stale(job) => {
                let why = explanations.next().and_then(|_| judge.why_stale(job));
                (Tone::Warn, why.unwrap_or_default())
            }
            TaskStanding::Running(job) => (Tone::Busy, format!("Job {job}")),
            TaskStanding::Missing => (Tone::Plain, String::new()),
        };
        checks.push(Item::new(tone, standing.label(), &task.id, &detail));
    }
    checks.sort_by_key(|check| check.tone);
    checks
}

/// What keeps checks from being judged at all.
fn obstacles(checkout: &CheckoutFacts) -> impl Iterator<Item = Concern> {
    let concern = |text: &str, why: &str| Item::new(Tone::Warn, "checks", text, why);
    let diagnostics = checkout.inputs.iter().flat_map(|inputs| &inputs.catalog.diagnostics);
    let refusal = checkout.refusal.iter().map(move |why| concern("Checks cannot be judged", why));
    refusal.chain(
        diagnostics.map(move |it| concern(&format!("{} cannot be used", it.file), &it.message)),
    )
}

fn gaps(view: &TrackView) -> Vec<Concern> {
    let (coverage, mut gaps) = (view.coverage(), Vec::new());
    if coverage.0.is_empty() && view.track.has_work() {
        let why = "Nothing shows yet that the goals fulfil the scope";
        gaps.push(Item::new(Tone::Warn, "coverage", "No coverage is recorded", why));
    }
    for document in completion::unanswered(view).iter().filter(|_| !coverage.0.is_empty()) {
        gaps.push(Item::new(
            Tone::Warn,
            "unanswered",
            &format!("Scope document {document}"),
            "No coverage item answers it",
        ));
    }
    let stale = coverage.0.values().filter(|(_, seq)| completion::is_stale(view, *seq));
    let stale: Vec<_> = stale.map(|(item, _)| &item.requirement).collect();
    if !stale.is_empty() {
        let text =
            format!("{} not checked since the scope changed", count(stale.len(), "requirement"));
        gaps.push(Item::new(Tone::Warn, "stale", &text, &names(stale, 3)));
    }
    gaps.extend(coverage.0.values().filter_map(|(item, _)| {
        let (tone, why) = match (item.status, &item.note) {
            (Covered::Missing, note) => (
                Tone::Bad,
                joined(["Required by the scope".into(), note.clone().unwrap_or_default()]),
            ),
            (Covered::Deferred, None) => (Tone::Warn, "No reason is given".to_owned()),
            _ => return None,
        };
        Some(Item::new(tone, item.status.label(), &item.requirement, &why))
    }));
    gaps
}
