//! Setting the list of goals.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::events::*;
use super::rows::{Goal, Plan, Status, goal_key};
use super::{Events, TrackView, intent, tracks};
use crate::base::{limits, text};
use crate::domain::steering::stops;
use crate::domain::{GoalId, Result, State, TaskId, TrackId, refuse};

/// One goal of a request. What is left out keeps its value.
#[derive(Clone, Debug, Default)]
pub struct GoalChange {
    pub id: GoalId,
    pub title: Option<String>,
    pub description: Option<String>,
    pub status: Option<Status>,
    pub depends_on: Option<Vec<GoalId>>,
    pub checks: Option<Vec<TaskId>>,
}

#[derive(Default)]
pub struct PlanChange {
    pub events: Events,
    pub added: usize,
    pub changed: usize,
    pub dropped: Vec<GoalId>,
    /// Known goals that were given another title or description.
    pub rewritten: Vec<GoalId>,
    /// The goal that the request marked active. It is started once the events have been applied.
    pub start: Option<GoalId>,
    /// Goals whose requested status was not taken, each with why.
    pub unmoved: Vec<(GoalId, String)>,
}

pub fn set_goals(
    view: &TrackView,
    changes: &[GoalChange],
    merge: bool,
    commit: Option<String>,
) -> Result<PlanChange> {
    stops::guard(view.state, view.caller.by)?;
    let plan = view.plan();
    let mut outcome = PlanChange::default();
    let mut listed = IndexMap::new();
    let mut specs = Vec::new();
    let mut moves = Events::new();
    check_count(changes.len())?;
    for change in changes {
        let old = spec_of(view.state, view.id, &change.id);
        let status = plan.status(&change.id);
        let spec = changed_spec(change, old.as_ref(), status)?;
        if listed.insert(change.id.as_str(), spec.depends_on.clone()).is_some() {
            refuse!(
                BadArgument,
                "goal {} is listed twice",
                text::name(&change.id),
                hint = "Give each goal its own id"
            );
        }
        moves.extend(move_goal(view, change, status.unwrap_or_default(), &mut outcome));
        let is_redescribed =
            |old: &GoalSpec| old.description.is_some() && old.description != spec.description;
        if old
            .as_ref()
            .is_some_and(|old| !text::same(&old.title, &spec.title) || is_redescribed(old))
        {
            outcome.rewritten.push(spec.id.clone());
        }
        if old.as_ref() != Some(&spec) {
            *(if old.is_some() { &mut outcome.changed } else { &mut outcome.added }) += 1;
            specs.push(spec);
        }
    }

    let stays =
        |id: &str| merge || listed.contains_key(id) || plan.status(id) == Some(Status::Completed);
    let (kept, dropped): (Vec<_>, Vec<_>) =
        plan.0.keys().map(GoalId::as_str).partition(|id| stays(id));
    outcome.dropped = dropped.into_iter().map(Into::into).collect();
    let appended: IndexSet<&str> = kept.into_iter().chain(listed.keys().copied()).collect();
    check_count(appended.len())?;
    check_dependencies(&plan, &listed, &appended)?;
    tracks::guard_goals(view, "Dropping goals", &outcome.dropped)?;
    // Every plan has a g1, so an unrelated one would otherwise overwrite this one id by id.
    tracks::guard_goals(view, "Rewriting goals", &outcome.rewritten)?;

    // A full list also gives the order. Completed goals that it leaves out come first.
    let unlisted = appended.iter().copied().filter(|id| !listed.contains_key(id));
    let order: Vec<&str> = unlisted.chain(listed.keys().copied()).collect();
    let order = (!merge && !appended.iter().eq(&order))
        .then(|| order.into_iter().map(Into::into).collect());

    if !outcome.dropped.is_empty() {
        outcome.events.push(GoalsDropped { goals: outcome.dropped.clone() }.into());
    }
    if !specs.is_empty() || order.is_some() {
        outcome.events.push(GoalsSet { goals: specs, order, commit }.into());
    }
    outcome.events.extend(moves);
    if outcome.added > 0 {
        outcome.events.extend(intent::reopen(view));
    }
    Ok(outcome)
}

pub fn check_count(goals: usize) -> Result<()> {
    if goals > limits::GOALS {
        refuse!(
            OverLimit,
            "{goals} goals are over the limit of {} on a track",
            limits::GOALS,
            hint = "Use fewer, larger goals"
        );
    }
    Ok(())
}

/// The goal as it now reads.
pub fn spec_of(state: &State, track: TrackId, id: &str) -> Option<GoalSpec> {
    let depends_on = state.get::<Plan>(track).0.get(id)?.depends_on.clone();
    let goal = state.get::<Goal>(goal_key(track, id));
    Some(GoalSpec {
        id: id.into(),
        title: goal.title.clone(),
        description: goal.description.clone(),
        depends_on,
        checks: Some(goal.checks.clone()).filter(|checks| !checks.is_empty()),
    })
}

fn changed_spec(
    change: &GoalChange,
    old: Option<&GoalSpec>,
    status: Option<Status>,
) -> Result<GoalSpec> {
    let id = text::name(&change.id);
    if let (Some(old), Some(Status::Completed)) = (old, status) {
        let differs = |new: &Option<String>, old: &str| {
            new.as_deref().is_some_and(|new| !text::same(new, old))
        };
        if differs(&change.title, &old.title)
            || differs(&change.description, old.description.as_deref().unwrap_or_default())
        {
            refuse!(
                AlreadyCompleted,
                "goal {id} is completed, and its id and evidence belong to this work:\n\
             {}Give the new work a new id",
                text::block(&old.title, 300),
                hint = "To keep {id} in the list, send only its id"
            );
        }
        let checks = change.checks.as_deref();
        if checks.is_some_and(|new| new != old.checks.as_deref().unwrap_or_default()) {
            refuse!(
                AlreadyCompleted,
                "goal {id} is completed, and keeps the checks that it was completed with",
                hint = "Send only its id. If one of them no longer exists, complete_project \
             needs force"
            );
        }
        return Ok(old.clone());
    }
    if change.status == Some(Status::Completed) {
        refuse!(
            BadArgument,
            "set_goals cannot complete goal {id}",
            hint = "Leave its status out, then call complete_goal with the evidence"
        );
    }
    if old.is_none() && change.title.is_none() {
        refuse!(BadArgument, "goal {id} is new, so it needs a title");
    }
    let old = old.cloned().unwrap_or_default();
    let description = change.description.clone().or(old.description);
    let depends_on: IndexSet<_> =
        change.depends_on.clone().unwrap_or(old.depends_on).into_iter().collect();
    Ok(GoalSpec {
        id: change.id.clone(),
        title: change.title.clone().unwrap_or(old.title),
        description: description.filter(|text| !text.is_empty()),
        depends_on: depends_on.into_iter().collect(),
        checks: change.checks.clone().or(old.checks).filter(|checks| !checks.is_empty()),
    })
}

/// Models resend whole lists with stale statuses, so one that cannot be taken is reported and
/// does not fail the call.
fn move_goal(
    view: &TrackView,
    change: &GoalChange,
    now: Status,
    outcome: &mut PlanChange,
) -> Option<ProjectEvent> {
    let (goal, wanted) = (&change.id, change.status.filter(|wanted| *wanted != now)?);
    let obstacle = match (view.rival(goal), view.track.blockers_of(goal).next(), &outcome.start) {
        _ if now == Status::Completed => Some("it is completed".to_owned()),
        (Some((hold, _)), ..) => Some(format!("it is held by {}", hold.by.name())),
        (_, Some(number), _) => Some(format!("blocker #{number} is open")),
        (.., Some(first)) if wanted == Status::Active => {
            Some(format!("only one goal can be yours, and {} comes first", text::name(first)))
        }
        _ => None,
    };
    if let Some(why) = obstacle {
        outcome.unmoved.push((goal.clone(), why));
    } else if wanted == Status::Active {
        outcome.start = Some(goal.clone());
    } else {
        return Some(GoalParked { goal: goal.clone(), blocked: wanted == Status::Blocked }.into());
    }
    None
}

fn check_dependencies(
    plan: &Plan,
    listed: &IndexMap<&str, Vec<GoalId>>,
    all: &IndexSet<&str>,
) -> Result<()> {
    let mut graph = HashMap::new();
    for &id in all.iter().filter(|id| plan.status(id) != Some(Status::Completed)) {
        let needs = listed.get(id).or(plan.0.get(id).map(|step| &step.depends_on));
        let needs = needs.map_or(&[][..], Vec::as_slice);
        if let Some(unknown) = needs.iter().find(|need| !all.contains(need.as_str())) {
            let why = if plan.0.contains_key(unknown) {
                "which this call would drop"
            } else {
                "which is not a goal"
            };
            refuse!(
                UnknownGoal,
                "goal {} depends on {}, {why}",
                text::name(id),
                text::name(unknown),
                hint = "List that goal too, or take it out of depends_on"
            );
        }
        graph.insert(id, needs);
    }
    let needs = |id| graph.get(id).copied().unwrap_or_default().iter().map(|it| &**it);
    if let Some(cycle) = crate::base::graph::depth_first(all.iter().copied(), needs).cycle {
        let shown: Vec<_> =
            cycle.iter().take(50).chain(cycle.first()).map(|id| text::name(id)).collect();
        refuse!(
            DependencyCycle,
            "depends_on forms a cycle of {}: {}",
            text::count(cycle.len(), "goal"),
            shown.join(" -> "),
            hint = "Remove one of these dependencies"
        );
    }
    Ok(())
}
