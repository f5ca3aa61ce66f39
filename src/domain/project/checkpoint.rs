//! Saving a position, unless it is the one already saved.

use super::events::{CheckpointSaved, Progress};
use super::rows::{Position, Stamp, Status};
use super::{Focus, TrackView, goals};
use crate::base::text;
use crate::domain::version::Version;
use crate::domain::{GoalId, Result, refuse};

/// The size of each derived summary, which keeps a checkpoint from growing with the project.
const SUMMARY: usize = 200;

/// The goal that an explicit checkpoint is for: the one named, else the one a resume would serve.
pub fn target(view: &TrackView, named: Option<&str>) -> Result<Option<GoalId>> {
    let Some(named) = named.filter(|_| !view.plan().0.is_empty()) else {
        let by = view.caller.by;
        let mut holds = view.track.holds.iter();
        let parents = holds.find(|(_, hold)| hold.by.agent.is_none() && hold.by.works_with(by));
        // After a blocker, a checkpoint is about the goal that it stopped.
        let stalled =
            view.track.stalled.iter().find(|(_, holder)| holder.is(by)).map(|(goal, _)| goal);
        let near =
            view.own_goal().or(stalled.or(parents.map(|(goal, _)| goal)).map(GoalId::as_str));
        let near = near.filter(|_| view.track.completion.is_none());
        return Ok(near.map(Into::into).or_else(|| view.focus().goal().map(Into::into)));
    };
    // scope-mcp took free text here, and models write "g1: Parse the file" or just the title.
    let plan = view.plan();
    let first_word = named.split([':', ' ']).next().unwrap_or(named);
    let by_id = [named, first_word].into_iter().find(|id| plan.0.contains_key(*id));
    let by_title =
        || plan.0.keys().map(GoalId::as_str).find(|id| text::same(&view.goal(id).title, named));
    let goal = by_id.or_else(by_title).unwrap_or(named);
    if view.known(goal)? == Status::Completed {
        refuse!(
            AlreadyCompleted,
            "goal {} is completed, so a position saved for it would never be served",
            text::name(goal),
            hint = "Leave current_goal out"
        );
    }
    goals::guard_holder(view, goal)?;
    Ok(Some(goal.into()))
}

pub fn explicit(
    view: &TrackView,
    goal: Option<&str>,
    given: Progress,
    dead_ends: &[String],
) -> Option<CheckpointSaved> {
    let old = view.position(goal);
    let dead_ends: indexmap::IndexSet<_> =
        dead_ends.iter().filter(|it| !old.dead_ends.contains(it)).collect();
    let dead_ends = dead_ends.into_iter().cloned().collect();
    let derived = derive(view, goal, &given.clone().over(old.given.clone()));
    let saved = CheckpointSaved {
        goal: goal.map(Into::into),
        trigger: "call".into(),
        given,
        dead_ends,
        derived,
    };
    let is_empty =
        !view.track.has_work() && saved.given == Progress::default() && saved.dead_ends.is_empty();
    (!is_empty && differs(view, &old, &saved, true)).then_some(saved)
}

/// What a hook saves at a turn boundary. It leaves other sessions' positions alone.
pub fn automatic(view: &TrackView, trigger: &str) -> Option<CheckpointSaved> {
    if !view.track.has_work() {
        return None;
    }
    let focus = view.focus();
    let held = match (&focus, focus.goal().and_then(|goal| view.track.holds.get(goal))) {
        (Focus::Own(_), _) => true,
        // The session's own tool calls may have come without its id.
        (_, Some(hold))
            if hold.by.session.is_none() && hold.by.checkout == view.caller.by.checkout =>
        {
            true
        }
        _ if view.track.holds.is_empty() => false,
        _ => return None,
    };
    let (goal, old) = (focus.goal(), view.position(focus.goal()));
    let saved = CheckpointSaved {
        goal: goal.map(Into::into),
        trigger: trigger.into(),
        given: Progress::default(),
        dead_ends: Vec::new(),
        derived: derive(view, goal, &old.given),
    };
    // If place counted for work that nobody holds, two worktrees would take turns to save it.
    differs(view, &old, &saved, held).then_some(saved)
}

fn differs(view: &TrackView, old: &Position, saved: &CheckpointSaved, place_counts: bool) -> bool {
    let by = view.caller.by;
    let here =
        Stamp { checkout: by.checkout.clone(), branch: by.branch.clone(), ..Stamp::default() };
    let mut new = old.clone();
    let stamp = old.saved.clone().filter(|_| !place_counts).unwrap_or(here);
    new.save(saved.clone(), stamp, Version::LATEST);
    new.hash() != old.hash()
}

fn derive(view: &TrackView, goal: Option<&str>, given: &Progress) -> Progress {
    let plan = view.plan();
    let unless = |given: &Option<String>, summary: &dyn Fn() -> Option<String>| {
        given.is_none().then(summary).flatten().map(|summary| text::line(&summary, SUMMARY))
    };
    let blockers = view.track.open_blockers.len();
    Progress {
        next_action: unless(&given.next_action, &|| Some(view.derived_action(goal))),
        work_completed: unless(&given.work_completed, &|| {
            Some(format!(
                "{} of {} completed",
                plan.count(Status::Completed),
                text::count(plan.0.len(), "goal")
            ))
        }),
        important_decisions: unless(&given.important_decisions, &|| view.decision_lines().next()),
        validation_state: unless(&given.validation_state, &|| view.evidence_lines().next()),
        unresolved_issues: unless(&given.unresolved_issues, &|| {
            Some(format!(
                "{}: {}",
                text::count(blockers, "open blocker"),
                view.blocker_lines().next()?
            ))
        }),
    }
}
