//! Comparing a source's goals with a track's.

use indexmap::IndexMap;

use super::work::{Dated, SourceGoal, Work, digest};
use crate::base::graph::depth_first;
use crate::base::text;
use crate::domain::project::events::*;
use crate::domain::project::rows::{Imported, Status};
use crate::domain::project::{TrackView, plan};
use crate::domain::{GoalId, Result};

const EDITS_REPLACED: &str = "it had been edited on the track, and the source's title, description \
                              and dependencies replace that";

/// How the source's goals differ from what was last imported. What the source has not changed
/// stays as the track has it, even if it was edited or dropped there.
#[derive(Default)]
pub struct GoalDiff<'w> {
    pub events: Vec<Dated>,
    /// Those whose status has changed.
    pub moved: Vec<&'w SourceGoal>,
    pub seen: Vec<ImportedGoal>,
    pub added: usize,
    pub changed: usize,
    pub blocked: usize,
    pub left_out: Vec<String>,
}

pub fn compare<'w>(view: &TrackView, work: &'w Work) -> Result<GoalDiff<'w>> {
    let (plan, known) = (view.plan(), view.state.get::<Imported>(view.id));
    let (mut diff, mut specs) = (GoalDiff::default(), IndexMap::new());
    let goal = |id: &str| format!("goal {}", text::name(id));
    let edge = |id: &str, on: &str| format!("{}, on {}", goal(id), text::name(on));
    let mut lose = |place: String, what: &str| diff.left_out.push(format!("{place}: {what}"));
    for (id, item) in &work.goals {
        let is_unfinished = || plan.status(id).is_some_and(|status| status != Status::Completed);
        if item.is_deleted && !(known.goals.contains_key(id) && is_unfinished()) {
            continue;
        }
        let mut spec = item.spec.clone();
        spec.depends_on.retain(|on| {
            let exists = work.goals.contains_key(on) || known.goals.contains_key(on);
            if !exists {
                lose(edge(id, on), "the dependency is not in the source");
            }
            exists
        });
        let (created, status) = (item.created, item.status);
        let now = ImportedGoal { id: id.clone(), created, digest: digest(&spec), status };
        let before = known.goals.get(id);
        match (before, plan.status(id)) {
            (Some(before), _) if *before == now => continue,
            (None, Some(_)) => {
                lose(goal(id), "skipped, as the track has its own goal with this id")
            }
            (Some(_), None) => lose(goal(id), "it has changed, but was dropped from the track"),
            (Some(_), Some(Status::Completed)) => {
                lose(goal(id), "it has changed, but is completed on the track");
            }
            _ => {
                diff.added += usize::from(before.is_none());
                diff.changed += usize::from(before.is_some());
                diff.blocked += usize::from(status == Status::Blocked);
                if before.is_none_or(|before| before.digest != now.digest) {
                    let current = plan::spec_of(view.state, view.id, id);
                    let current = current.map(|it| digest(&GoalSpec { checks: None, ..it }));
                    let differs = |it: &ImportedGoal| {
                        current.is_some_and(|on| on != it.digest && on != now.digest)
                    };
                    if before.is_some_and(differs) {
                        lose(goal(id), EDITS_REPLACED);
                    }
                    spec.checks = Some(view.goal(id).checks.clone()).filter(|it| !it.is_empty());
                    spec.depends_on
                        .retain(|on| plan.0.contains_key(on) || !known.goals.contains_key(on));
                    specs.insert(id.clone(), (created.filter(|_| before.is_none()), spec));
                }
                if before.is_none_or(|before| before.status != status) {
                    diff.moved.push(item);
                }
                diff.seen.push(now);
            }
        }
    }
    plan::check_count(plan.0.len() + diff.added)?;

    // A completed goal waits for nothing, so it can be in no cycle.
    let mut graph: IndexMap<_, _> =
        plan.unfinished().map(|(id, step)| (id.as_str(), &step.depends_on[..])).collect();
    graph.extend(specs.iter().map(|(id, (_, spec))| (id.as_str(), &spec.depends_on[..])));
    for item in diff.moved.iter().filter(|item| item.status == Status::Completed) {
        graph.insert(&item.spec.id, &[]);
    }
    let needs = |id| graph.get(id).copied().unwrap_or_default().iter().map(|it| it.as_str());
    let closing = depth_first(graph.keys().copied(), needs).closing;
    for (id, on) in Vec::from_iter(closing.iter().map(|&(a, b)| (GoalId::from(a), GoalId::from(b))))
    {
        lose(edge(&id, &on), "the dependency closes a cycle");
        let current = || (None, plan::spec_of(view.state, view.id, &id).unwrap_or_default());
        specs.entry(id.clone()).or_insert_with(current).1.depends_on.retain(|it| *it != on);
    }
    for (at, spec) in specs.into_values() {
        match diff.events.last_mut() {
            Some((then, ProjectEvent::GoalsSet(set))) if *then == at => set.goals.push(spec),
            _ => diff
                .events
                .push((at, GoalsSet { goals: vec![spec], order: None, commit: None }.into())),
        }
    }
    Ok(diff)
}

/// Completions come first and oldest first, so that the recent evidence is the most recent.
pub fn moves(view: &TrackView, mut items: Vec<&SourceGoal>, format: &str) -> Vec<Dated> {
    let plan = view.plan();
    items.retain(|item| plan.status(&item.spec.id) != Some(item.status));
    items.sort_by_key(|item| (item.status != Status::Completed, item.moved));
    let event = |item: &SourceGoal| -> ProjectEvent {
        let goal = item.spec.id.clone();
        match item.status {
            Status::Completed => GoalCompleted {
                goal,
                validation: (item.validation.clone())
                    .unwrap_or_else(|| format!("Completed in {format}, with no evidence given")),
                notes: item.notes.clone(),
                commit: None,
                ..GoalCompleted::default()
            }
            .into(),
            Status::Active => GoalStarted {
                goal,
                from: None,
                commit: None,
                uncommitted: None,
                settings: None,
                automatic: None,
                snapshot: None,
            }
            .into(),
            status => GoalParked { goal, blocked: status == Status::Blocked }.into(),
        }
    };
    items.into_iter().map(|item| (item.moved, event(item))).collect()
}
