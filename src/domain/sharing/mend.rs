//! Repairing a track whose halves were each sound. The repairs are ordinary events, so they reach
//! the other clones like any others.

use super::events::{ClashFound, SharingEvent};
use crate::base::graph;
use crate::base::text::{name, names};
use crate::domain::fleet::presence::{Liveness, Sighting};
use crate::domain::landing::Landing;
use crate::domain::project::events::{GoalSpec, GoalsSet, ProjectReopened};
use crate::domain::project::rows::{Plan, Track};
use crate::domain::project::versions::GoalVersions;
use crate::domain::project::{Caller, ProjectEvent, TrackView, completion, plan};
use crate::domain::{Actor, GoalId, State, TrackId, Update};
use crate::log::Result;

/// Returns how many clashes it has found.
pub fn track(update: &mut Update, by: &Actor, track: TrackId) -> Result<usize> {
    let set = |goals| ProjectEvent::from(GoalsSet { goals, order: None, commit: None });
    let dangling = without_dropped_dependencies(update, track);
    update.emit(by, track, (!dangling.is_empty()).then(|| set(dangling)))?;
    let mut cycles = 0;
    while let Some((spec, clash)) = break_cycle(update, track) {
        update.emit(by, track, [set(vec![spec])])?;
        update.emit(by, track, [SharingEvent::from(clash)])?;
        cycles += 1;
    }
    if is_wrongly_complete(update, by, track) {
        update.emit(by, track, [ProjectEvent::from(ProjectReopened {})])?;
    }
    Ok(cycles)
}

fn without_dropped_dependencies(state: &State, track: TrackId) -> Vec<GoalSpec> {
    let plan = state.get::<Plan>(track);
    let is_there = |id: &GoalId| plan.0.contains_key(id);
    let broken = plan.unfinished().filter(|(_, step)| !step.depends_on.iter().all(is_there));
    let mut specs = Vec::from_iter(broken.filter_map(|(id, _)| plan::spec_of(state, track, id)));
    specs.iter_mut().for_each(|spec| spec.depends_on.retain(is_there));
    specs
}

/// The goal that was set last gives up its dependency.
fn break_cycle(state: &State, track: TrackId) -> Option<(GoalSpec, ClashFound)> {
    let plan = state.get::<Plan>(track);
    let needs = |id: &GoalId| plan.0[id].depends_on.iter().filter(|it| plan.is_unfinished(it));
    let cycle = graph::depth_first(plan.unfinished().map(|it| it.0), needs).cycle?;
    let set = |at: usize| (GoalVersions::of(state, track, cycle[at]).last_set(), cycle[at], at);
    let (version, goal, at) = (0..cycle.len()).map(set).max()?;
    let (needed, mut spec) = (cycle[(at + 1) % cycle.len()], plan::spec_of(state, track, goal)?);
    spec.depends_on.retain(|it| it != needed);
    let text = format!(
        "Dependencies from two clones formed a cycle of {}. Goal {} no longer waits for {}",
        names(&cycle, 10),
        name(goal),
        name(needed)
    );
    Some((spec, ClashFound { about: "cycle".into(), goal: Some(goal.clone()), version, text }))
}

/// Whether it was completed in a clone that did not know of all the work.
fn is_wrongly_complete(state: &State, by: &Actor, track: TrackId) -> bool {
    let watch = |_: &State, _: &Actor, last_seen| Sighting {
        liveness: Liveness::Away,
        last_seen,
        process: None,
    };
    let caller = Caller { by, process: None, watch, landing: &Landing::default() };
    state.get::<Track>(track).completion.as_ref().is_some_and(|it| it.overridden.is_empty())
        && !completion::objections(&TrackView::new(state, caller, track)).is_empty()
}
