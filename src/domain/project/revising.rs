//! Changing one goal at a time, as a person does.

use super::events::*;
use super::plan::{self, GoalChange};
use super::rows::{Dropped, goal_key};
use super::{Events, TrackView, intent};
use crate::base::text::{self, name};
use crate::domain::{GoalId, Result, refuse};

/// `g` and the next number that no goal, even a dropped one, has had.
pub fn unused_id(view: &TrackView) -> GoalId {
    let plan = view.plan();
    let ids = (plan.0.len() + 1..).map(|number| GoalId::from(format!("g{number}")));
    let is_dropped = |id: &GoalId| view.state.find::<Dropped>(goal_key(view.id, id)).is_some();
    ids.into_iter().find(|id| plan.status(id).is_none() && !is_dropped(id)).unwrap_or_default()
}

/// Changes with the goal's words, dependencies and checks, with each completion, and with its holder.
pub fn stamp(view: &TrackView, goal: &str) -> String {
    let completed = view.goal(goal).evidence.as_ref().map(|it| it.at);
    let facts = serde_json::json!([
        plan::spec_of(view.state, view.id, goal),
        completed,
        view.track.holds.get(goal).map(|it| it.seq)
    ]);
    blake3::hash(facts.to_string().as_bytes()).to_hex()[..16].into()
}

/// Refuses to act on a goal that is no longer as somebody saw it.
pub fn guard_stamp(view: &TrackView, goal: &str, seen: Option<&str>) -> Result<()> {
    view.known(goal)?;
    if seen.is_some_and(|it| it != stamp(view, goal)) {
        refuse!(
            Outdated,
            "goal {} has changed since you saw it",
            name(goal),
            hint = "Look at it again, and repeat this if you still mean it"
        );
    }
    Ok(())
}

/// `commit` is the checkout's HEAD.
pub fn add(view: &TrackView, goal: GoalChange, commit: Option<String>) -> Result<Events> {
    if view.plan().status(&goal.id).is_some() {
        refuse!(
            BadArgument,
            "there is already a goal {}",
            view.label(&goal.id),
            hint = "Leave --id out, or use `scope goal edit`"
        );
    }
    change(view, &[goal], commit)
}

pub fn edit(view: &TrackView, goal: GoalChange) -> Result<Events> {
    unfinished(view, &goal.id)?;
    change(view, &[goal], None)
}

fn change(view: &TrackView, goals: &[GoalChange], commit: Option<String>) -> Result<Events> {
    let needed = goals.iter().flat_map(|goal| goal.depends_on.iter().flatten());
    let mut needed = needed.filter(|id| goals.iter().all(|goal| goal.id != **id));
    needed.try_for_each(|id| view.known(id).map(drop))?;
    Ok(plan::set_goals(view, goals, true, commit)?.events)
}

fn unfinished(view: &TrackView, goal: &str) -> Result<Status> {
    let (status, word) = (view.known(goal)?, text::for_shell(goal));
    if status == Status::Completed {
        refuse!(
            AlreadyCompleted,
            "goal {} is completed",
            name(goal),
            hint = "`scope goal reopen {word} --reason TEXT` sends it back"
        );
    }
    Ok(status)
}

/// Puts the goal before another, or first.
pub fn reorder(view: &TrackView, goal: &str, before: Option<&str>) -> Result<Events> {
    before.into_iter().chain([goal]).try_for_each(|id| view.known(id).map(drop))?;
    let plan = view.plan();
    let mut order = Vec::from_iter(plan.0.keys().filter(|id| **id != goal).cloned());
    let at = before.map_or(Some(0), |before| order.iter().position(|id| *id == before));
    let Some(at) = at else { return Ok(Events::new()) };
    order.insert(at, goal.into());
    let is_same = plan.0.keys().eq(&order);
    Ok(Vec::from_iter(
        (!is_same).then(|| GoalsSet { goals: Vec::new(), order: Some(order), commit: None }.into()),
    ))
}

pub fn drop_goal(view: &TrackView, goal: &str) -> Result<Events> {
    unfinished(view, goal)?;
    super::tracks::guard_goals(view, "Dropping a goal", &[goal.into()])?;
    Ok(vec![GoalsDropped { goals: vec![goal.into()] }.into()])
}

/// Brings a dropped goal back, with those of its dependencies and dependents that are still there.
pub fn restore(view: &TrackView, goal: &str) -> Result<Events> {
    let plan = view.plan();
    let Some(dropped) = view.state.find::<Dropped>(goal_key(view.id, goal)) else {
        let keys = view.state.scan::<Dropped>(goal_key(view.id, ""));
        let ids = keys.iter().map(|(_, it)| it.spec.id.as_str());
        refuse!(
            UnknownGoal,
            "no goal {} has been dropped.{}",
            name(goal),
            text::suggestion(goal, ids)
        );
    };
    let GoalSpec { id, title, description, mut depends_on, checks } = dropped.spec.clone();
    depends_on.retain(|id| plan.status(id).is_some());
    let dependents = plan.unfinished().filter(|(id, _)| dropped.dependents.contains(id));
    let dependents = dependents.map(|(dependent, step)| GoalChange {
        id: dependent.clone(),
        depends_on: Some([&step.depends_on[..], std::slice::from_ref(&id)].concat()),
        ..GoalChange::default()
    });
    let restored = GoalChange {
        id: id.clone(),
        title: Some(title),
        description,
        status: None,
        depends_on: Some(depends_on),
        checks,
    };
    change(view, &Vec::from_iter([restored].into_iter().chain(dependents)), None)
}

/// Takes the goal from whoever has it, so that it can be handed out again.
pub fn release(view: &TrackView, goal: &str) -> Result<Events> {
    let is_free = unfinished(view, goal)? == Status::Pending;
    super::goals::guard_holder(view, goal)?;
    if let Some(number) = view.track.blockers_of(goal).next() {
        refuse!(
            NotReady,
            "goal {} waits for an answer",
            name(goal),
            hint = "Give it with `scope answer {number} TEXT`"
        );
    }
    Ok(Vec::from_iter((!is_free).then(|| GoalParked { goal: goal.into(), blocked: false }.into())))
}

pub fn reopen(view: &TrackView, goal: &str, reason: &str) -> Result<Events> {
    if view.known(goal)? != Status::Completed {
        let word = text::for_shell(goal);
        refuse!(
            BadArgument,
            "goal {} is not completed",
            name(goal),
            hint = "`scope tell TEXT --goal={word}` reaches whoever works on it"
        );
    }
    let reopened = GoalReopened { goal: goal.into(), reason: reason.into() };
    Ok([reopened.into()].into_iter().chain(intent::reopen(view)).collect())
}

pub fn accept(view: &TrackView, goal: &str) -> Result<Events> {
    view.known(goal)?;
    match &view.goal(goal).evidence {
        Some(evidence) if evidence.accepted_by.is_some() => Ok(Events::new()),
        Some(_) if view.plan().0[goal].needs_review => {
            Ok(vec![GoalAccepted { goal: goal.into() }.into()])
        }
        Some(_) => refuse!(BadArgument, "goal {} has no doubt or override to accept", name(goal)),
        None => refuse!(
            BadArgument,
            "goal {} is not completed, so there is nothing to accept",
            name(goal)
        ),
    }
}
