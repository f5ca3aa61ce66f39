//! What may be landed, and what its checks have to show.

use std::collections::BTreeSet;

use super::Landing;
use super::events::GoalLanded;
use super::rows::{Done, LandedFailures};
use crate::base::text::{self, for_shell, name, names};
use crate::domain::checks::test_list::{TestList, TestStatus};
use crate::domain::project::rows::{AFFECTED, Goal, Plan, Status, goal_key};
use crate::domain::project::{TrackView, goals, tracks};
use crate::domain::steering::stops;
use crate::domain::{GoalId, JobId, Result, TaskId, refuse};

/// What an unfinished goal has on the branch.
pub struct Unfinished {
    pub goal: GoalId,
    pub commits: Vec<String>,
}

/// The work of the goal that was named. `None` if there is nothing left to land.
pub fn named(view: &TrackView, goal: &str) -> Result<Option<Done>> {
    if view.known(goal)? != Status::Completed {
        refuse!(NotReady, "goal {} is not completed, so it cannot land", name(goal));
    }
    let Some(done) = Done::find(view.state, view.id, goal) else {
        refuse!(
            NothingRecorded,
            "the completion of goal {} does not say which work is its",
            name(goal),
            hint = "It was imported or made by an older scope. Merge its branch with git"
        );
    };
    Ok((view.caller.landing.has_landed(&done) == Some(false)).then(|| Done::clone(&done)))
}

/// `carried` are all the completed goals that would land with the branch.
pub fn admit(view: &TrackView, carried: &[Done], unfinished: &[Unfinished]) -> Result<()> {
    stops::guard(view.state, view.caller.by)?;
    for Done { track, goal, seq, .. } in carried {
        if Done::find(view.state, *track, goal).is_none_or(|now| now.seq != *seq) {
            refuse!(Outdated, "goal {} was sent back just now", name(goal));
        } else if stops::covers_goal(view.state, *track, goal, None)
            && !view.caller.by.is_at_shell()
        {
            refuse!(Stopped, "goal {} is stopped until a person resumes it", name(goal));
        } else if view.state.get::<Plan>(track).0.get(goal).is_some_and(|it| it.needs_review) {
            let row = view.state.get::<Goal>(goal_key(*track, goal));
            let doubts = row.evidence.iter().flat_map(|it| &it.review.doubts).map(|it| &it.text);
            let facts = row.evidence.iter().flat_map(|it| &it.overridden).chain(doubts);
            let choice =
                if *track == view.id { String::new() } else { tracks::option(view.state, *track) };
            let word = for_shell(goal);
            refuse!(
                ChecksInDoubt,
                "goal {} has doubts or an override that nobody has accepted:\n{}",
                name(goal),
                String::from_iter(facts.take(5).map(|it| text::block(it, 500))),
                hint = "A person signs them off with `scope{choice} goal accept {word}`"
            );
        }
    }
    if let Some(Unfinished { goal, commits }) = unfinished.first() {
        refuse!(
            NotReady,
            "the branch also holds commits of goal {}, which is not completed: {}",
            name(goal),
            names(commits.iter().map(|it| text::head(it, 12)), 10),
            hint = "Land them together once it is"
        );
    }
    Ok(())
}

/// The tasks that the goals name: those that land now, and those whose work is there already.
pub fn named_checks(
    view: &TrackView,
    carried: &[Done],
    settings: &BTreeSet<String>,
) -> Vec<TaskId> {
    let done = view.state.scan::<Done>(goal_key(view.id, ""));
    let landed = done.iter().map(|(_, it)| &**it);
    let landed = landed.filter(|it| view.caller.landing.has_landed(it) == Some(true));
    let rows =
        carried.iter().chain(landed).map(|it| view.state.get::<Goal>(goal_key(it.track, &it.goal)));
    let checks = rows.flat_map(|goal| goals::required_checks(&goal, settings));
    BTreeSet::from_iter(checks.filter(|it| it != AFFECTED)).into_iter().collect()
}

/// The failed runs of `task` that a person has signed off.
pub fn accepted_runs(view: &TrackView, carried: &[Done], task: &str) -> Vec<JobId> {
    let is_accepted = |done: &&Done| {
        let goal = view.state.get::<Goal>(goal_key(done.track, &done.goal));
        goal.evidence.as_ref().is_some_and(|it| it.accepted_by.is_some())
    };
    let own = carried.iter().filter(is_accepted).flat_map(|it| &it.work.failing);
    let landed = view.state.get::<LandedFailures>("").0.get(task).copied();
    own.filter(|it| it.task == task).map(|it| it.job).chain(landed).collect()
}

/// The tests of a failed run that fail in none of the `accepted` runs, or `None` if it fails in no
/// new way. A failure that names no test passes only for another of that kind.
pub fn new_failures(run: &TestList, accepted: &[TestList]) -> Option<Vec<String>> {
    let is_known =
        |test: &&String| accepted.iter().any(|it| it.named.get(*test) == Some(&TestStatus::Failed));
    let new = Vec::from_iter(run.with(TestStatus::Failed).filter(|it| !is_known(it)).cloned());
    let is_like = |known: &TestList| {
        (known.counts().failed == 0) == (run.counts().failed == 0)
            && known.unnamed.failed >= run.unnamed.failed
    };
    (!new.is_empty() || !accepted.iter().any(is_like)).then_some(new)
}

/// A person's word that a goal has landed, where git does not show it.
pub fn take_on_trust(view: &TrackView, goal: &str) -> Option<GoalLanded> {
    let (done, landing) = (Done::find(view.state, view.id, goal)?, view.caller.landing);
    let has_doubts = view.plan().0.get(goal)?.needs_review;
    (!has_doubts && landing.has_landed(&done) == Some(false))
        .then(|| GoalLanded { on_trust: Some(true), ..found(landing, &done) })
}

/// The event for work that is in the target.
pub fn found(landing: &Landing, done: &Done) -> GoalLanded {
    let goal = done.goal.clone();
    GoalLanded {
        goal,
        into: landing.into.clone(),
        commits: landing.commits(done),
        ..GoalLanded::default()
    }
}
