//! Events into letters, stops and what is known of each agent. It runs before the other folds, so
//! it sees who held a goal that the event takes away.

use super::events::{Addressee, SteeringEvent};
use super::rows::{Agent, Audience, Letter, Mail, Stop, Stops};
use crate::domain::project::ProjectEvent;
use crate::domain::project::events::GoalsDropped;
use crate::domain::project::rows::{FIRST_TRACK, Goal, Plan, Pointer, Track, goal_key};
use crate::domain::version::{Winner, Written};
use crate::domain::{Actor, Event, GoalId, JobId, State, TrackId};
use crate::log::Result;

const LETTERS_KEPT: usize = 200;
const ROUTINE_KEPT: usize = 50;
const ALL_RESUMED: &str = "0/all-resumed";
/// The kinds that show no progress, since hooks and handovers record them unasked.
const BOOKKEEPING: [&str; 5] =
    ["agent_let_go", "claims_ended", "claims_renewed", "edit_denied", "checkpoint_saved"];

pub fn apply(
    state: &mut State,
    event: &Event,
    written: &Written,
    project: Option<&ProjectEvent>,
) -> Result<()> {
    note_agent(state, event);
    if let Some(data) = project {
        of_project(state, event, data);
    } else if let Some(data) = SteeringEvent::parse(event)? {
        of_steering(state, event, written, data);
    }
    // Only a person lifts a stop, in this way as in any other.
    let dropped = event.by.person.as_ref().and_then(|_| event.parse::<GoalsDropped>().transpose());
    for goal in dropped.transpose()?.into_iter().flat_map(|it| it.goals) {
        let of = Addressee { goal: Some(goal), session: None };
        is_last_word(state, event.track, &of, written);
        lift(state, event.track, &of, written);
    }
    Ok(())
}

fn note_agent(state: &mut State, event: &Event) {
    let Some(id) = event.by.key() else { return };
    let agent = state.edit::<Agent>(id);
    if agent.first_seq == 0 {
        agent.first_seq = event.seq;
    }
    if agent.by != event.by {
        agent.by = event.by.clone();
    }
    agent.last_at = event.when();
    agent.track = Some(event.track).filter(|it| *it >= FIRST_TRACK).or(agent.track);
    if !BOOKKEEPING.contains(&event.kind.as_str()) || event.data["trigger"] == "call" {
        (agent.worked_seq, agent.worked_at) = (event.seq, event.when());
    }
    agent.last_job = (event.kind == "task_started").then_some(JobId(event.seq)).or(agent.last_job);
}

/// Whoever has the goal, or had it when it became blocked.
fn worker(state: &State, event: &Event, goal: &str) -> Option<Actor> {
    let track = state.get::<Track>(event.track);
    track.holds.get(goal).map(|hold| &hold.by).or(track.stalled.get(goal)).cloned()
}

fn post(
    state: &mut State,
    event: &Event,
    question: Option<u64>,
    to: impl IntoIterator<Item = Audience>,
) {
    let author = event.by.key();
    let is_routine = event.kind == "decision_recorded" && event.by.person.is_none();
    for audience in to {
        let mail = state.edit::<Mail>("");
        let (letters, most) = match is_routine {
            true => (&mut mail.routine, ROUTINE_KEPT),
            false => (&mut mail.letters, LETTERS_KEPT),
        };
        letters.push_back(Letter {
            event: Pointer { seq: event.seq, question },
            author: author.clone(),
            audience,
        });
        letters.drain(..letters.len().saturating_sub(most));
    }
}

/// Each of the agents once, and not the author.
fn agents(event: &Event, all: impl IntoIterator<Item = Actor>) -> Vec<Audience> {
    let ids = all.into_iter().filter(|it| !it.is(&event.by)).filter_map(|it| it.key());
    std::collections::BTreeSet::from_iter(ids).into_iter().map(Audience::Agent).collect()
}

fn of_project(state: &mut State, event: &Event, data: &ProjectEvent) {
    use ProjectEvent as E;
    let workers = |goals: &mut dyn Iterator<Item = &GoalId>| {
        agents(event, goals.filter_map(|goal| worker(state, event, goal)))
    };
    let mut question = None;
    let to = match data {
        E::DecisionRecorded(it) if it.for_project == Some(true) => vec![Audience::Everyone],
        E::ScopeRecorded(_) | E::AddendumAdded(_) | E::DecisionRecorded(_) => {
            vec![Audience::Track(event.track)]
        }
        E::BlockerResolved(it) if it.answer.is_some() => {
            let track = state.get::<Track>(event.track);
            let blocker = track.open_blockers.get(&it.number);
            question = blocker.map(|it| it.seq);
            let asker = blocker.map(|it| it.by.clone());
            match &it.goal {
                Some(goal) => agents(event, asker.into_iter().chain(worker(state, event, goal))),
                // Whoever asked may be gone, and it concerns the others as much.
                None => vec![Audience::Track(event.track)],
            }
        }
        E::GoalsSet(it) => workers(&mut it.goals.iter().map(|it| &it.id)),
        E::GoalsDropped(it) => workers(&mut it.goals.iter()),
        E::GoalParked(it) => workers(&mut [&it.goal].into_iter()),
        E::GoalReopened(it) => {
            let plan = state.get::<Plan>(event.track);
            let author = state.get::<Goal>(goal_key(event.track, &it.goal)).worker.clone();
            let waiting = plan.dependents(&it.goal).filter_map(|goal| worker(state, event, goal));
            agents(event, waiting.chain(author.map(|(by, _)| by)))
        }
        _ => return,
    };
    post(state, event, question, to);
}

/// Whether no later stop or resumption, from another clone, has come before this one.
fn is_last_word(state: &mut State, track: TrackId, of: &Addressee, written: &Written) -> bool {
    let key = format!("{}/stop/{}", of.goal.as_ref().map_or(0, |_| track), of.options());
    written.wins(state, &key) && state.get::<Winner>(ALL_RESUMED).0.version < written.version()
}

fn lift(state: &mut State, track: TrackId, of: &Addressee, written: &Written) {
    let is_lifted =
        |it: &Stop| it.version < written.version() && (of.is_everyone() || it.is_of(track, of));
    state.edit::<Stops>("").0.retain(|it| !is_lifted(it));
}

fn of_steering(state: &mut State, event: &Event, written: &Written, data: SteeringEvent) {
    let Event { seq, track, .. } = *event;
    let to = match &data {
        SteeringEvent::AgentLetGo(_) => {
            event.by.id().into_iter().for_each(|id| state.edit::<Agent>(id).let_go = Some(seq));
            return;
        }
        SteeringEvent::MessageSent(it) => it.to.clone(),
        SteeringEvent::WorkStopped(it) => it.of.clone(),
        SteeringEvent::WorkResumed(it) => it.of.clone(),
    };
    let version = written.version();
    let stands =
        matches!(data, SteeringEvent::MessageSent(_)) || is_last_word(state, track, &to, written);
    if matches!(data, SteeringEvent::WorkResumed(_)) && to.is_everyone() {
        written.wins(state, ALL_RESUMED);
    } else if !stands {
        return;
    }
    let holder = to.goal.as_ref().and_then(|goal| worker(state, event, goal));
    let audience = match &to {
        Addressee { goal: Some(_), .. } => agents(event, holder.clone()),
        Addressee { session: Some(id), .. } => vec![Audience::Agent(id.clone())],
        _ => vec![Audience::Everyone],
    };
    post(state, event, None, audience);
    match data {
        SteeringEvent::AgentLetGo(_) => {}
        SteeringEvent::MessageSent(_) => {
            if let Some(goal) = to.goal.filter(|it| state.get::<Plan>(track).status(it).is_some()) {
                state
                    .edit::<Goal>(goal_key(track, &goal))
                    .notes
                    .push(Pointer { seq, question: None });
            }
        }
        SteeringEvent::WorkStopped(_) => {
            let stops = &mut state.edit::<Stops>("").0;
            // A goal that has been taken from its agent can be stopped again.
            let holder =
                holder.or_else(|| stops.iter().find(|it| it.is_of(track, &to))?.holder.clone());
            stops.retain(|it| !it.is_of(track, &to));
            stops.push(Stop { seq, track, of: to, holder, version });
        }
        SteeringEvent::WorkResumed(_) => lift(state, track, &to, written),
    }
}
