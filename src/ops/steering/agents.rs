//! Who is at work.

use std::ops::RangeInclusive;
use std::rc::Rc;

use serde::Serialize;

use crate::base::text;
use crate::base::time::{DAY, Time};
use crate::domain::checks::job::Job;
use crate::domain::fleet::presence::{Liveness, Presence};
use crate::domain::project::rows::Track;
use crate::domain::project::{TrackView, tracks};
use crate::domain::steering::mail::{self, Said};
use crate::domain::steering::rows::Agent;
use crate::domain::steering::stops;
use crate::domain::{Actor, GoalId, State, TaskId, refuse};
use crate::error::Result;
use crate::log::Seq;
use crate::ops::fleet::messages;
use crate::workspace::{notes, presence};

/// An agent that holds nothing is listed for this long after it was last seen.
const LISTED: i64 = DAY;
/// Of those that hold nothing, only this many of the latest are.
const MOST: usize = 200;
/// How far back the log is searched for agents that may have been seen since.
const SEARCHED: i64 = 30 * DAY;

#[derive(Serialize)]
pub struct Roster {
    pub agents: Vec<AgentReport>,
    #[serde(skip)]
    pub now: Time,
}

#[derive(Serialize)]
pub struct AgentReport {
    pub session_id: Option<String>,
    pub name: String,
    harness: Option<String>,
    /// working, idle, gone or stopped.
    pub state: &'static str,
    pub goal: Option<GoalId>,
    pub track: Option<String>,
    branch: Option<String>,
    pub last_check: Option<LastCheck>,
    last_seen_at: String,
    /// What it will be told at its next step.
    pub undelivered: Vec<Said>,
    #[serde(skip)]
    pub last_seen: Time,
}

#[derive(Serialize)]
pub struct LastCheck {
    pub task_id: TaskId,
    job_id: String,
    pub outcome: &'static str,
}

fn recent(state: &State) -> impl Iterator<Item = Rc<Agent>> {
    let all = state.scan::<Agent>("").into_iter().map(|(_, agent)| agent);
    all.filter(|agent| agent.last_at.age(state.now()) < SEARCHED)
}

fn waiting(
    state: &State,
    by: &Actor,
) -> impl Iterator<Item = crate::domain::project::rows::Pointer> + use<> {
    mail::waiting(state, by, messages::heard(state, by)).into_iter().flatten()
}

/// The agents that are not gone, and are to be told of any of these events.
pub fn yet_to_hear(state: &State, events: RangeInclusive<Seq>) -> Vec<Actor> {
    let is_there = |it: &Agent| {
        let seen = presence::sight(state, &it.by, it.last_at);
        seen.liveness != Liveness::Gone && seen.last_seen.age(state.now()) < LISTED
    };
    let agents =
        recent(state).filter(|it| waiting(state, &it.by).any(|it| events.contains(&it.seq)));
    agents.filter(|it| is_there(it)).map(|it| it.by.clone()).collect()
}

/// The one agent that a person can mean by `name`.
pub fn whole_id(state: &State, name: &str) -> Result<String> {
    // A session that has only read so far is in no row.
    if state.find::<Agent>(name).is_some() || notes::in_state::<Presence>(state, name).is_some() {
        return Ok(name.into());
    }
    let all = state.scan::<Agent>("");
    let ids = all.iter().filter(|(_, it)| it.by.answers_to(name)).filter_map(|(_, it)| {
        if name.contains('#') { it.by.id() } else { it.by.session.as_deref().map(Into::into) }
    });
    let mut ids = std::collections::BTreeSet::from_iter(ids);
    match (ids.len(), ids.first().cloned()) {
        (1, Some(id)) => Ok(id),
        (0, _) => {
            ids.extend(all.iter().map(|(id, _)| crate::domain::short_id(id)));
            let near = text::suggestion(name, ids.iter().map(String::as_str));
            refuse!(
                UnknownSession,
                "there is no session {}.{near} `scope agents` lists them",
                text::name(name)
            )
        }
        _ => {
            refuse!(UnknownSession, "{} could be any of {}", text::name(name), text::names(ids, 5))
        }
    }
}

pub fn roster(view: &TrackView) -> Roster {
    let (now, mut all) = (view.state.now(), Vec::from_iter(recent(view.state)));
    all.sort_by_key(|it| std::cmp::Reverse(it.last_at));
    let holds_goal = |agent: &Agent| {
        let track = agent.track.map(|id| view.state.get::<Track>(id));
        track.is_some_and(|it| it.holds.values().any(|hold| hold.by.is(&agent.by)))
    };
    let agents = all.iter().enumerate().filter(|(at, it)| *at < MOST || holds_goal(it));
    let agents = agents.map(|(_, agent)| report(view, agent));
    let mut agents =
        Vec::from_iter(agents.filter(|it| it.goal.is_some() || it.last_seen.age(now) < LISTED));
    agents.sort_by_key(|it| (it.state == "gone", it.last_seen.age(now)));
    Roster { agents, now }
}

fn report(view: &TrackView, Agent { by, last_at, track, last_job, .. }: &Agent) -> AgentReport {
    let (state, seen) = (view.state, presence::sight(view.state, by, *last_at));
    let goal = track.and_then(|id| {
        let track = state.get::<Track>(id);
        let holders = track.holds.iter().map(|(goal, hold)| (goal, &hold.by));
        holders
            .chain(&track.stalled)
            .find(|(_, holder)| holder.is(by))
            .map(|(goal, _)| goal.clone())
    });
    let is_stopped = seen.liveness != Liveness::Gone && stops::halt(state, by).is_some();
    let undelivered = waiting(state, by).filter_map(|it| mail::said(state, &it, by));
    AgentReport {
        session_id: by.id(),
        name: by.name(),
        harness: by.harness.clone(),
        state: if is_stopped { "stopped" } else { seen.liveness.label() },
        goal,
        track: track.map(|id| tracks::label(state, id)),
        branch: by.branch.clone(),
        last_check: last_job.and_then(|job| Job::find(state, job)).map(|job| LastCheck {
            job_id: job.id.to_string(),
            outcome: job.finished.map_or("running", |it| it.outcome.label()),
            task_id: job.started.task,
        }),
        last_seen_at: seen.last_seen.exact(),
        undelivered: undelivered.map(|it| Said { text: text::line(&it.text, 200), ..it }).collect(),
        last_seen: seen.last_seen,
    }
}
