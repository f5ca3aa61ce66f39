//! Coverage of the scope, and declaring the project complete.

use indexmap::IndexMap;
use serde::Serialize;

use super::TrackView;
use super::events::{CoverageItem, CoverageRecorded, Covered, ProjectCompleted};
use crate::base::text;
use crate::domain::{Result, checks, refuse};
use crate::log::Seq;

/// Whether an item recorded by event `seq` has not been looked at since the scope last changed.
pub fn is_stale(view: &TrackView, seq: Seq) -> bool {
    view.track.documents.last().is_some_and(|newest| newest.seq > seq)
}

#[derive(Clone, Copy, Serialize)]
pub struct CoverageCounts {
    pub fulfilled: usize,
    pub deferred: usize,
    pub missing: usize,
    pub stale: usize,
}

pub fn counts(view: &TrackView) -> CoverageCounts {
    let coverage = view.coverage();
    let with = |status| coverage.0.values().filter(|(item, _)| item.status == status).count();
    CoverageCounts {
        fulfilled: with(Covered::Fulfilled),
        deferred: with(Covered::Deferred),
        missing: with(Covered::Missing),
        stale: coverage.0.values().filter(|(_, seq)| is_stale(view, *seq)).count(),
    }
}

/// `None` if every item already stands as given.
pub fn cover(view: &TrackView, items: &[CoverageItem]) -> Option<CoverageRecorded> {
    let coverage = view.coverage();
    let items: IndexMap<_, _> =
        items.iter().map(|item| (text::fold(&item.requirement), item)).collect();
    let changed = items.into_iter().filter_map(|(key, item)| {
        let known = coverage.0.get(&key);
        // Confirming an item keeps its note. With another status the note would mislead.
        let kept = known
            .filter(|(old, _)| old.status == item.status)
            .and_then(|(old, _)| old.note.clone());
        let item = CoverageItem { note: item.note.clone().or(kept), ..item.clone() };
        known.is_none_or(|(old, seq)| *old != item || is_stale(view, *seq)).then_some(item)
    });
    let items: Vec<_> = changed.collect();
    (!items.is_empty()).then_some(CoverageRecorded { items })
}

/// What stands between the track and completion: each as a fact, and the way to settle it.
pub fn objections(view: &TrackView) -> Vec<(String, &'static str)> {
    let (plan, coverage) = (view.plan(), view.coverage());
    let items = |wanted: &dyn Fn(&CoverageItem, Seq) -> bool| -> Vec<String> {
        let found = coverage.0.values().filter(|(item, seq)| wanted(item, *seq));
        found.map(|(item, _)| text::line(&item.requirement, 120)).collect()
    };
    let lists = [
        (
            "unfinished goal",
            plan.unfinished().map(|(id, _)| id.to_string()).collect(),
            "finish them with complete_goal",
        ),
        (
            "open blocker",
            view.track.open_blockers.keys().map(|number| format!("#{number}")).collect(),
            "close them with resolve_blocker",
        ),
        (
            "missing requirement",
            items(&|item, _| item.status == Covered::Missing),
            "fulfil them, or defer them with a note",
        ),
        (
            "stale coverage item",
            items(&|_, seq| is_stale(view, seq)),
            "the scope has changed since; check them and send them to coverage again, deferring \
             any that no longer apply",
        ),
        (
            "deferred requirement",
            items(&|item, _| item.status == Covered::Deferred && item.note.is_none()),
            "send them to coverage with the reason as `note`",
        ),
    ];
    let mut found: Vec<_> = (lists.into_iter().filter(|(_, names, _)| !names.is_empty()))
        .map(|(noun, names, fix)| {
            let lacking = if noun.starts_with("deferred") { " with no reason" } else { "" };
            (
                format!("{}{lacking}: {}", text::count(names.len(), noun), text::names(&names, 20)),
                fix,
            )
        })
        .collect();
    if coverage.0.is_empty() {
        found.push((
            "no coverage recorded".to_owned(),
            "map each requirement of the scope with coverage",
        ));
    }
    found
}

/// `None` if the track is already complete.
pub fn complete(
    view: &TrackView,
    unmet_checks: &[String],
    force: bool,
) -> Result<Option<ProjectCompleted>> {
    if view.track.completion.is_some() {
        return Ok(None);
    }
    if !view.track.has_work() {
        refuse!(
            NothingRecorded,
            "there is no project to complete",
            hint = "Start one with init_project"
        );
    }
    let mut objections = objections(view);
    objections.extend(unmet_checks.iter().take(20).map(|check| {
        (format!("check {check}"), "the goals' checks must pass on the final content")
    }));
    if !objections.is_empty() && !force {
        let list: String =
            objections.iter().map(|(fact, fix)| format!("- {fact} ({fix})\n")).collect();
        let list = list + &checks::advice(unmet_checks);
        refuse!(
            ProjectIncomplete,
            "the project is not complete:\n{list}With force: true it completes anyway, and these \
             are recorded as overridden."
        );
    }
    if !objections.is_empty() {
        super::tracks::guard_track(view, "Completing by force")?;
    }
    Ok(Some(ProjectCompleted {
        overridden: objections.into_iter().map(|(fact, _)| fact).collect(),
    }))
}
