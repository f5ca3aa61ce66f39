//! What an agent has yet to be told.

use serde::Serialize;

use super::events::SteeringEvent;
use super::rows::{Agent, Audience, Letter, Mail};
use crate::base::text::{name, names};
use crate::domain::project::events::BlockerRecorded;
use crate::domain::project::rows::{Document, Pointer};
use crate::domain::project::{ProjectEvent, TrackView, tracks};
use crate::domain::{Actor, State};
use crate::log::Seq;

/// How many letters are delivered at a time, and how many of the routine ones with them.
const AT_A_TIME: usize = 4;
const ROUTINE_SHOWN: usize = 2;

/// An event as something that somebody said.
#[derive(Clone, Debug, Serialize)]
pub struct Said {
    pub seq: Seq,
    pub kind: String,
    pub author: String,
    /// What it is. These are `scope`'s own words.
    pub subject: String,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Delivery {
    pub said: Vec<Said>,
    /// How many routine letters are passed over.
    pub left_out: usize,
    /// Everything up to this event has then been delivered.
    pub through: Seq,
}

/// The letters for `by` after event `heard`, and apart from those the routine ones. One that has
/// heard nothing yet is told only of what came after its own first event.
pub fn waiting(state: &State, by: &Actor, heard: Option<Seq>) -> [Vec<Pointer>; 2] {
    let (mail, id) = (state.get::<Mail>(""), by.id());
    let agent = std::cell::LazyCell::new(|| state.find::<Agent>(id.as_deref()?));
    let track = std::cell::LazyCell::new(|| {
        agent.as_ref().and_then(|it| it.track).unwrap_or_else(|| tracks::bound(state, by, &[]))
    });
    let was_there = |seq| heard.is_some() || agent.as_ref().is_some_and(|it| it.first_seq < seq);
    let is_for_it = |letter: &&Letter| {
        letter.event.seq > heard.unwrap_or(0)
            && letter.author != id
            && match &letter.audience {
                Audience::Agent(to) => id.as_ref() == Some(to),
                Audience::Track(to) => was_there(letter.event.seq) && *to == *track,
                Audience::Everyone => was_there(letter.event.seq),
            }
    };
    [&mail.letters, &mail.routine]
        .map(|all| all.iter().filter(is_for_it).map(|it| it.event).collect())
}

pub fn next_delivery(state: &State, by: &Actor, heard: Option<Seq>) -> Option<Delivery> {
    let [mut letters, mut routine] = waiting(state, by, heard);
    if letters.len() > AT_A_TIME {
        letters.truncate(AT_A_TIME);
        routine.retain(|it| letters.iter().any(|later| it.seq < later.seq));
    }
    let left_out = routine.len().saturating_sub(ROUTINE_SHOWN);
    letters.extend(&routine[left_out..]);
    letters.sort_by_key(|it| it.seq);
    let through = letters.last()?.seq;
    Some(Delivery {
        said: letters.iter().filter_map(|it| said(state, it, by)).collect(),
        left_out,
        through,
    })
}

/// `to` is the reader, to whom only its own goals matter.
pub fn said(state: &State, pointer: &Pointer, to: &Actor) -> Option<Said> {
    use ProjectEvent as P;
    use SteeringEvent as S;
    let event = state.event(pointer.seq)?;
    let titled = |title: Option<String>, text: String| {
        title.map_or(text.clone(), |it| format!("{it}\n{text}"))
    };
    let (subject, text) = match (P::parse(&event).ok()?, S::parse(&event).ok()?) {
        (Some(P::ScopeRecorded(it)), _) => {
            ("a new base scope, which replaces the old".into(), titled(it.title, it.text))
        }
        (Some(P::AddendumAdded(it)), _) => {
            ("an addendum to the scope".into(), titled(it.title, it.text))
        }
        (Some(P::DecisionRecorded(it)), _) => ("a decision".into(), it.text),
        (Some(P::BlockerResolved(it)), _) => {
            let asked: Option<BlockerRecorded> = state.event(pointer.question?)?.parse().ok()?;
            let question = crate::base::text::line(&asked?.text, 300);
            (
                format!("the answer to blocker #{}", it.number),
                format!("Q: {question}\nA: {}", it.answer?),
            )
        }
        (Some(P::GoalsSet(it)), _) => {
            let track = state.get::<crate::domain::project::rows::Track>(event.track);
            let is_own = |id: &str| {
                track
                    .holds
                    .get(id)
                    .map(|it| &it.by)
                    .or(track.stalled.get(id))
                    .is_some_and(|by| by.is(to))
            };
            let goal = it.goals.iter().find(|it| is_own(&it.id)).or(it.goals.first())?;
            let lists = [
                ("after", names(&goal.depends_on, 10)),
                ("checks", names(goal.checks.iter().flatten(), 10)),
            ];
            let lists = lists
                .into_iter()
                .filter(|it| !it.1.is_empty())
                .map(|(label, it)| format!("{label}: {it}"));
            let lines =
                [goal.title.clone()].into_iter().chain(lists).chain(goal.description.clone());
            (
                format!("a change to your goal {}, which now reads", name(&goal.id)),
                Vec::from_iter(lines).join("\n"),
            )
        }
        (Some(P::GoalsDropped(it)), _) => (
            "that your goal is dropped. Stop work on it, and call next_goal".into(),
            names(&it.goals, 10),
        ),
        (Some(P::GoalParked(it)), _) => {
            ("that your goal is no longer yours. Call next_goal".into(), it.goal.to_string())
        }
        (Some(P::GoalReopened(it)), _) => {
            (format!("that completed goal {} is sent back", name(&it.goal)), it.reason)
        }
        (_, Some(S::MessageSent(it))) => ("a message".into(), it.text),
        (_, Some(S::WorkStopped(it))) => (format!("a stop for {}", it.of.name()), it.reason),
        (_, Some(S::WorkResumed(it))) => {
            (format!("that {} may carry on", it.of.name()), String::new())
        }
        _ => return None,
    };
    Some(Said { seq: event.seq, author: event.by.name(), kind: event.kind, subject, text })
}

/// What is served with a goal, or with the project: why it was sent back, and then the answers and
/// messages, newest first.
pub fn notes(view: &TrackView, goal: Option<&str>, most: usize) -> Vec<Said> {
    let of_goal = goal.map(|goal| view.goal(goal));
    let (reason, notes) = of_goal
        .as_ref()
        .map_or((None, &view.track.answers), |it| (it.reopened.as_ref(), &it.notes));
    let newest = reason.into_iter().chain(notes.iter().rev()).take(most);
    newest.filter_map(|it| said(view.state, it, view.caller.by)).collect()
}

/// The scope documents that somebody else has recorded since the goal began and since event `read`.
pub fn unread_documents(view: &TrackView, goal: &str, read: Seq) -> Vec<Document> {
    let (goal, me) = (view.goal(goal), view.caller.by);
    let since = goal.origin.as_ref().map_or(goal.added, |it| it.seq).max(read);
    // Callers with no session differ only in how they came.
    let is_me = |by: &Actor| match me.session {
        Some(_) => by.works_with(me),
        None => by.session.is_none() && by.person.is_none() && by.harness == me.harness,
    };
    let is_anothers =
        |it: &&Document| view.state.event(it.seq).is_some_and(|event| !is_me(&event.by));
    view.track.documents.iter().filter(|it| it.seq > since).filter(is_anothers).cloned().collect()
}
