//! The completed goals whose work the caller's checkout lacks.

use std::rc::Rc;

use serde::Serialize;

use super::search::{self, Search};
use super::target::Target;
use super::{survey, work};
use crate::base::text::{self, name};
use crate::domain::landing::rows::{Done, Mark};
use crate::domain::project::TrackView;
use crate::domain::project::rows::goal_key;
use crate::domain::{CloneId, GoalId};
use crate::error::Result;
use crate::log::Seq;
use crate::ops::Context;
use crate::ops::project::traces::Place;
use crate::workspace::Git;

#[derive(Serialize)]
pub struct Absent {
    pub goal: GoalId,
    /// The last of its commits.
    pub commit: Option<String>,
    pub whereabouts: Whereabouts,
}

#[derive(Serialize)]
pub enum Whereabouts {
    /// In the target, which is named.
    Landed(String),
    /// On the branch that it was done on, if it had one.
    Committed(Option<String>),
    Uncommitted(Place),
    /// It was done in another clone, in commits that this repository lacks.
    Unseen(CloneId),
}

impl Absent {
    /// Where the work is, as a sentence without its full stop. `has_folder` if that may be named.
    pub fn place(&self, has_folder: bool) -> String {
        let commit = self.commit.as_ref().map(|it| format!("commit {}", name(text::head(it, 12))));
        match (&self.whereabouts, commit) {
            (Whereabouts::Landed(target), _) => format!("it has landed on {}", name(target)),
            (Whereabouts::Committed(branch), commit) => {
                let branch = branch.as_ref().map(|it| format!("branch {}", name(it)));
                let ends = Vec::from_iter(commit.into_iter().chain(branch));
                format!("it reaches {}", ends.join(" on "))
            }
            (Whereabouts::Unseen(clone), _) => {
                format!("it was done in {}, and git here cannot show where it is", clone.name())
            }
            (Whereabouts::Uncommitted(place), _) => {
                format!("it was left uncommitted in {}", text::line(&place.words(has_folder), 600))
            }
        }
    }
}

/// A completion, or for one that does not say which work is its, the commit that it was made at.
pub enum Sought {
    Work(Rc<Done>),
    Commit(GoalId, String, Option<String>),
}

fn sought(view: &TrackView, goal: &GoalId) -> Option<Sought> {
    match Done::find(view.state, view.id, goal) {
        Some(done) => (!done.work.changes.is_empty()).then_some(Sought::Work(done)),
        None => {
            let evidence = view.goal(goal).evidence.clone()?;
            Some(Sought::Commit(goal.clone(), evidence.commit?, evidence.branch))
        }
    }
}

/// The work that the caller's goal builds on.
pub fn dependencies(view: &TrackView) -> Vec<Sought> {
    let plan = view.plan();
    let needs =
        view.own_goal().and_then(|goal| plan.0.get(goal)).into_iter().flat_map(|it| &it.depends_on);
    Vec::from_iter(needs.filter_map(|goal| sought(view, goal)).take(20))
}

/// Of all the track's goals that say which work is theirs.
pub fn of_track(context: &Context) -> Result<Vec<Absent>> {
    let mut sought = context.read(|view| {
        Ok(Vec::from_iter(view.plan().0.keys().filter_map(|goal| sought(view, goal))))
    })?;
    sought.retain(|it| matches!(it, Sought::Work(_)));
    among(context, sought, || work::mark(context))
}

/// What this checkout lacks of the work that is sought. `now` gives the checkout's state.
pub fn among(
    context: &Context,
    sought: Vec<Sought>,
    now: impl Fn() -> Mark,
) -> Result<Vec<Absent>> {
    let Some(git) = context.workspace.git.as_ref().filter(|_| !sought.is_empty()) else {
        return Ok(Vec::new());
    };
    survey::take(context);
    let (now, landing, branches) = (now(), context.landing(), git.branches());
    let (goals, Some(tip)) = (context.log.view(Done::outstanding)?, now.content()) else {
        return Ok(Vec::new());
    };
    let into = Target::find(&context.workspace).ok().flatten();
    let has_target = into.iter().any(|it| it.tips().iter().all(|it| git.includes(tip, it)));
    let search = Search::new(git, tip, &branches, &landing, &goals);
    let absent = |sought| match sought {
        Sought::Commit(goal, commit, branch) => (!git.has_commit(&commit)).then_some(Absent {
            goal,
            commit: Some(commit),
            whereabouts: Whereabouts::Committed(branch),
        }),
        Sought::Work(done) => {
            let is_landed = landing.has_landed(&done) == Some(true);
            // Another clone's target may be ahead of this one's.
            let landed = done
                .landed_at
                .clone()
                .map(|it| vec![it])
                .or(done.landed.clone())
                .unwrap_or_default();
            let has_landing = || match done.by.pulled_from {
                Some(_) if done.landed.is_some() => {
                    !landed.is_empty() && landed.iter().all(|it| git.includes(tip, it))
                }
                _ => has_target,
            };
            if (is_landed && has_landing())
                || search.finds(&done)
                || is_still_here(context, git, &done, tip)
            {
                return None;
            }
            let is_unseen = || done.work.changes.iter().any(|it| git.resolve(&it.tip).is_none());
            let whereabouts = match (&into, landing.of(&done.work)) {
                _ if let Some(clone) = done.by.pulled_from.clone().filter(|_| is_unseen()) => {
                    Whereabouts::Unseen(clone)
                }
                (Some(target), _) if is_landed => Whereabouts::Landed(target.name.clone()),
                (_, Some(seen)) if !seen.is_committed => {
                    let mut place = Place::of(&done.by);
                    place.locate(context);
                    Whereabouts::Uncommitted(place)
                }
                _ => Whereabouts::Committed(landing.branch(&done)),
            };
            Some(Absent {
                commit: landing.commits(&done).pop(),
                goal: done.goal.clone(),
                whereabouts,
            })
        }
    };
    Ok(sought.into_iter().filter_map(absent).collect())
}

/// Work that was done in this very place may have been edited since, but not thrown away.
fn is_still_here(context: &Context, git: &Git, done: &Done, tip: &str) -> bool {
    let is_same_place =
        (&done.by.checkout, &done.by.branch) == (&context.by.checkout, &context.by.branch);
    is_same_place
        && done.work.changes.iter().all(|change| {
            let files = search::paths(git, change);
            let differing = git.stats(&change.base, tip, Some(&files));
            change.last_head.iter().all(|it| git.includes(tip, it))
                && differing.is_none_or(|it| !it.is_empty())
        })
}

/// The completions on the caller's track whose work `tip` has and `base` has not.
pub fn gained_since(context: &Context, base: &str, tip: &str) -> Result<Vec<Seq>> {
    let Some(git) = &context.workspace.git else { return Ok(Vec::new()) };
    let done = context.read(|view| Ok(view.state.scan::<Done>(goal_key(view.id, ""))))?;
    let mut goals = Vec::from_iter(
        done.iter().map(|(_, it)| Done::clone(it)).filter(|it| !it.work.changes.is_empty()),
    );
    goals.sort_by_key(|it| it.seq);
    let (landing, branches) = (context.landing(), git.branches());
    let [before, after] = [base, tip].map(|it| Search::new(git, it, &branches, &landing, &goals));
    let is_here = |done: &Done| {
        after.finds(done)
            || (landing.has_landed(done) != Some(true) && is_still_here(context, git, done, tip))
    };
    Ok(goals.iter().filter(|it| !before.finds(it) && is_here(it)).map(|it| it.seq).collect())
}
