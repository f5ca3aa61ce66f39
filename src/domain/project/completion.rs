//! Coverage of the scope, and declaring the project complete.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use super::TrackView;
use super::events::{CoverageItem, CoverageRecorded, Covered, Finding, ProjectCompleted};
use super::rows::{Basis, Document, Status};
use super::versions::coverage_key;
use crate::base::text;
use crate::domain::sharing::rows::{Clashes, OVER_WORDS};
use crate::domain::steering::stops;
use crate::domain::version::Winner;
use crate::domain::{CloneId, GoalId, Result, checks, refuse};
use crate::log::Seq;

/// Whether an item recorded by event `seq` has not been looked at since the scope last changed.
pub fn is_stale(view: &TrackView, seq: Seq) -> bool {
    view.track.documents.iter().any(|it| it.seq > seq) || view.track.stale_coverage.contains(&seq)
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
pub fn cover(view: &TrackView, items: &[CoverageItem]) -> Result<Option<CoverageRecorded>> {
    items
        .iter()
        .flat_map(|item| item.goals.iter().flatten())
        .try_for_each(|goal| view.known(goal).map(drop))?;
    let numbers = Vec::from_iter(view.track.documents.iter().map(|it| it.number));
    if let Some(unknown) =
        items.iter().filter_map(|item| item.document).find(|it| !numbers.contains(it))
    {
        refuse!(
            BadArgument,
            "the effective scope has no document #{unknown}",
            hint = "status lists the documents, each with its number"
        );
    }
    let coverage = view.coverage();
    let items: IndexMap<_, _> =
        items.iter().map(|item| (text::fold(&item.requirement), item)).collect();
    let changed = items.into_iter().filter_map(|(key, item)| {
        let known = coverage.0.get(&key);
        // Confirming an item keeps its note. With another status the note would mislead.
        let kept = known
            .filter(|(old, _)| old.status == item.status)
            .and_then(|(old, _)| old.note.clone());
        let goals = item.goals.clone().or_else(|| known?.0.goals.clone());
        let document =
            item.document.or_else(|| known?.0.document).filter(|it| numbers.contains(it));
        let item =
            CoverageItem { note: item.note.clone().or(kept), goals, document, ..item.clone() };
        known.is_none_or(|(old, seq)| *old != item || is_stale(view, *seq)).then_some(item)
    });
    let items: Vec<_> = changed.collect();
    Ok((!items.is_empty()).then_some(CoverageRecorded { items }))
}

/// The goals to which two clones gave different words, so that what names them may mean either.
fn clashing(view: &TrackView) -> BTreeSet<GoalId> {
    let clashes = view.state.get::<Clashes>(view.id);
    clashes
        .open
        .iter()
        .filter(|it| it.about == OVER_WORDS)
        .filter_map(|it| it.goal.clone())
        .collect()
}

/// The mark of the clone that recorded an item.
pub fn mark(view: &TrackView, item: &CoverageItem) -> String {
    CloneId::mark(&view.state.get::<Winner>(coverage_key(view.id, &item.requirement)).0.pulled_from)
}

/// What an item rests on, by the goals that it names: the weakest basis, and which have it.
pub fn proof(view: &TrackView, item: &CoverageItem) -> Option<String> {
    let (plan, goals) = (view.plan(), item.goals.as_ref().filter(|it| !it.is_empty())?);
    let clashing = clashing(view);
    let standing = |id: &&GoalId| match plan.0.get(*id) {
        None => (0, "dropped"),
        Some(_) if clashing.contains(*id) => (1, "in a clash"),
        Some(step) if step.status != Status::Completed => (1, "not completed"),
        Some(step) if step.basis == Basis::Overridden => (2, "overridden"),
        Some(step) if step.basis == Basis::Asserted => (3, "asserted"),
        Some(_) => (4, "verified"),
    };
    let weakest = goals.iter().map(|id| standing(&id)).min()?;
    Some(format!(
        "{}: {}",
        weakest.1,
        text::names(goals.iter().filter(|id| standing(id) == weakest), 10)
    ))
}

/// The scope documents that no item answers, as "#2 (title)". A scope of one document is answered
/// by any item.
pub fn unanswered(view: &TrackView) -> Vec<String> {
    let (coverage, documents) = (view.coverage(), &view.track.documents);
    let answers =
        |item: &CoverageItem, number| documents.len() == 1 || item.document == Some(number);
    let left = documents
        .iter()
        .filter(|it| !coverage.0.values().any(|(item, _)| answers(item, it.number)));
    let title =
        |it: &Document| it.title.clone().or_else(|| view.document_text(it)).unwrap_or_default();
    let mark = |it: &Document| CloneId::mark(&it.by.pulled_from);
    left.map(|it| format!("#{}{} ({})", it.number, mark(it), text::line(&title(it), 60))).collect()
}

/// What stands between the track and completion: each as a fact, and the way to settle it.
pub fn objections(view: &TrackView) -> Vec<(String, &'static str)> {
    let (plan, coverage) = (view.plan(), view.coverage());
    let items = |wanted: &dyn Fn(&CoverageItem, Seq) -> bool| -> Vec<String> {
        let found = coverage.0.values().filter(|(item, seq)| wanted(item, *seq));
        found.map(|(item, _)| text::line(&item.requirement, 120) + &mark(view, item)).collect()
    };
    let lists = [
        (
            "unfinished goal",
            plan.unfinished().map(|(id, _)| id.to_string()).collect(),
            "finish them with complete_goal",
        ),
        (
            "clashing goal",
            clashing(view).iter().map(GoalId::to_string).collect(),
            "a person has to look at them in `scope inbox`",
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

/// The facts from outside the log by which a project's completion is judged.
#[derive(Clone, Default)]
pub struct Closing {
    pub unmet_checks: Vec<String>,
    pub remarks: Vec<Finding>,
    /// Whether a scope document that no item answers is an objection, and not only a remark.
    pub covers_every_document: bool,
    /// The goals whose work is not in the content, each with where it is.
    pub absent_work: Vec<(GoalId, String)>,
}

/// `None` if the track is already complete.
pub fn complete(
    view: &TrackView,
    Closing { unmet_checks, mut remarks, covers_every_document, absent_work }: Closing,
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
    stops::guard(view.state, view.caller.by)?;
    let mut objections = objections(view);
    objections.extend(unmet_checks.iter().take(20).map(|check| {
        (format!("check {check}"), "the goals' checks must pass on the final content")
    }));
    for document in unanswered(view).into_iter().take(50) {
        let text = format!("no coverage item answers scope document {document}");
        match covers_every_document {
            true => objections.push((text, "give an item its number as `document`")),
            false => remarks.push(Finding { code: "unanswered_document".into(), text }),
        }
    }
    for (goal, place) in absent_work.into_iter().take(50) {
        let text =
            format!("the work of goal {} is not in this checkout: {place}", text::name(&goal));
        match view.caller.landing.is_required {
            true => objections.push((text, "land it with `scope land`, and bring the target in")),
            false => remarks.push(Finding { code: "unlanded_goal".into(), text }),
        }
    }
    if !objections.is_empty() && !force {
        let list: String =
            objections.iter().map(|(fact, fix)| format!("- {fact} ({fix})\n")).collect();
        let list = list + &checks::advice(&unmet_checks);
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
        remarks: Some(remarks).filter(|it| !it.is_empty()),
    }))
}
