//! What an agent has yet to be told.

use serde::Serialize;

use super::events::SteeringEvent;
use super::rows::{Agent, Audience, Letter, Mail};
use crate::base::text::{self, name, names};
use crate::domain::project::events::BlockerRecorded;
use crate::domain::project::rows::{Pointer, Track};
use crate::domain::project::{ProjectEvent, TrackView, tracks};
use crate::domain::sharing::events::ClashFound;
use crate::domain::sharing::rows::Clashes;
use crate::domain::{Actor, State};
use crate::log::Seq;

/// How many letters are delivered at a time, and how many of the routine ones with them.
const AT_A_TIME: usize = 4;
const ROUTINE_SHOWN: usize = 2;
/// The bytes of one delivery. One letter always fits, since its text is cut at [`LONGEST`].
const ROOM: usize = 2_500;
const LONGEST: usize = 1_800;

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

impl Said {
    pub fn is_whole(&self) -> bool {
        text::block(&self.text, LONGEST + 8).len() <= LONGEST
    }

    /// As an agent reads it.
    pub fn quoted(&self) -> String {
        let Said { seq, author, subject, text, .. } = self;
        let shown = || format!("From {author}, {subject}:\n{}", text::block(text, LONGEST));
        match self.is_whole() {
            _ if text.is_empty() => format!("From {author}, {subject}.\n"),
            true => shown(),
            false => {
                shown()
                    + &format!(
                        "[Cut. `scope replay --full --since {seq} --until {seq}` has all.]\n"
                    )
            }
        }
    }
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
    let mut delivery = Delivery { left_out, ..Delivery::default() };
    let mut used = 0;
    for letter in letters {
        let said = said(state, &letter, by);
        used += said.as_ref().map_or(0, |it| it.quoted().len());
        if used > ROOM && !delivery.said.is_empty() {
            break;
        }
        delivery.said.extend(said);
        delivery.through = letter.seq;
    }
    (delivery.through > 0).then_some(delivery)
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
            let question = text::line(&asked?.text, 300);
            (
                format!("the answer to blocker #{}", it.number),
                format!("Q: {question}\nA: {}", it.answer?),
            )
        }
        (Some(P::GoalsSet(it)), _) => {
            let track = state.get::<Track>(event.track);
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
            (format!("that the stop for {} is lifted", it.of.name()), String::new())
        }
        _ => ("a clash that no person has settled".into(), event.parse::<ClashFound>().ok()??.text),
    };
    Some(Said { seq: event.seq, author: event.by.name(), kind: event.kind, subject, text })
}

/// What is served with a goal, or with the project: why it was sent back, any clash, and then the answers and
/// messages, newest first.
pub fn notes(view: &TrackView, goal: Option<&str>, most: usize) -> Vec<Said> {
    let of_goal = goal.map(|goal| view.goal(goal));
    let (reason, notes) = of_goal
        .as_ref()
        .map_or((None, &view.track.answers), |it| (it.reopened.as_ref(), &it.notes));
    let clashes = view.state.get::<Clashes>(view.id);
    let clashes =
        clashes.open.iter().rev().filter(|it| goal.is_some() && it.goal.as_deref() == goal);
    let clashes = clashes.map(|it| Pointer { seq: it.seq, question: None });
    let newest =
        reason.copied().into_iter().chain(clashes).chain(notes.iter().rev().copied()).take(most);
    newest.filter_map(|it| said(view.state, &it, view.caller.by)).collect()
}

/// What somebody else has changed of what the goal asks for, since it began: the scope documents
/// after event `read`, and the goal's own words.
pub fn changes(view: &TrackView, goal: &str, read: Seq) -> Vec<Said> {
    let (goal, me) = (view.goal(goal), view.caller.by);
    let since = goal.origin.as_ref().map_or(goal.added, |it| it.seq).max(read);
    // Callers with no session differ only in how they came.
    let is_me = |by: &Actor| match me.session {
        Some(_) => by.works_with(me),
        None => by.is(me) && by.person.is_none() && by.harness == me.harness,
    };
    let documents = view.track.documents.iter().map(|it| it.seq).filter(|seq| *seq > since);
    let is_anothers = |seq: &Seq| view.state.event(*seq).is_some_and(|event| !is_me(&event.by));
    let changes = documents.chain(goal.rewritten).filter(is_anothers);
    changes.filter_map(|seq| said(view.state, &Pointer { seq, question: None }, me)).collect()
}

/// Whether a person has said something that the caller has yet to be told.
pub fn has_word_from_a_person(state: &State, by: &Actor, heard: Option<Seq>) -> bool {
    let [letters, _] = waiting(state, by, heard);
    letters.iter().filter_map(|it| state.event(it.seq)).any(|it| it.by.person.is_some())
}
