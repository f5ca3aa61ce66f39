//! Clones as histories: each works alone, they pull from each other, and they must agree.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::adopt::{self, Foreign, Stretch};
use super::clashes;
use super::events::{ClashFound, SharingEvent};
use super::rows::{Clashes, own_name};
use crate::domain::history::{History, agent};
use crate::domain::project::events::*;
use crate::domain::project::goals::{self, CheckoutState, Findings};
use crate::domain::project::plan::GoalChange;
use crate::domain::project::rows::{FIRST_TRACK, ProjectDecisions};
use crate::domain::project::*;
use crate::domain::steering::SteeringEvent;
use crate::domain::steering::events::{Addressee, WorkResumed, WorkStopped};
use crate::domain::steering::rows::Stops;
use crate::domain::{Actor, Draft, Event, GoalId, Result, TrackId};
use crate::log::{LogError, Seq};

struct Replica {
    history: History,
    agent: Actor,
    person: Actor,
    track: TrackId,
}

#[derive(Clone, Debug)]
enum Act {
    Add { goal: u8, title: u8, after: Option<u8>, by_agent: bool },
    Edit { goal: u8, title: Option<u8>, after: Option<u8> },
    Reorder(u8),
    Drop(u8),
    Restore(u8),
    Start(u8),
    Release(u8),
    Complete { goal: u8, is_forced: bool },
    Reopen(u8),
    Accept(u8),
    Ask(Option<u8>),
    Answer(u8),
    Decide { supersedes: Option<u8>, for_project: bool },
    Checkpoint { goal: Option<u8>, parts: u8 },
    Objective(u8),
    Scope(u8),
    Addendum(u8),
    Cover { requirement: u8, is_met: bool },
    CompleteProject,
    Reset,
    Close,
    Track(u8),
    Stop(Option<u8>),
    Resume(Option<u8>),
}

fn id(goal: u8) -> GoalId {
    format!("g{goal}").into()
}

fn add(goal: u8, title: u8) -> Act {
    Act::Add { goal, title, after: None, by_agent: false }
}

fn complete(goal: u8) -> Act {
    Act::Complete { goal, is_forced: false }
}

impl Replica {
    fn new(number: u8) -> Replica {
        let agent = agent(&format!("s{number}"), &format!("checkout {number}"));
        let person = Actor {
            session: None,
            harness: Some(Actor::SHELL.into()),
            person: Some("Ada".into()),
            ..agent.clone()
        };
        Replica {
            history: History::with_id([number * 0x11; 16]),
            agent,
            person,
            track: FIRST_TRACK,
        }
    }

    /// What the rules refuse is not done.
    fn does(&mut self, act: &Act) -> &mut Replica {
        let is_agents = matches!(
            act,
            Act::Add { by_agent: true, .. }
                | Act::Start(_)
                | Act::Complete { .. }
                | Act::Checkpoint { .. }
                | Act::Ask(_)
        );
        let by = if is_agents { &self.agent } else { &self.person };
        let whom = |goal: &Option<u8>| Addressee { goal: goal.map(id), session: None };
        let steering = |it: SteeringEvent| Ok((self.track, vec![Draft::from(it)]));
        let decided = self.history.on_track(by, self.track, |view| match act {
            Act::Stop(goal) => {
                steering(WorkStopped { reason: "wait".into(), of: whom(goal) }.into())
            }
            Act::Resume(goal) => steering(WorkResumed { of: whom(goal) }.into()),
            Act::Track(name) => {
                let (objective, name) = (format!("objective of {name}"), format!("track {name}"));
                let init = intent::Init {
                    objective: Some(&objective),
                    scope_file: None,
                    reset: false,
                    track: Some(&name),
                };
                intent::init(view, &init)
                    .map(|(track, all)| (track, all.into_iter().map(Draft::from).collect()))
            }
            act => decide(view, act)
                .map(|all| (self.track, all.into_iter().map(Draft::from).collect())),
        });
        if let Ok((track, drafts)) = decided {
            self.history.given_all(by, track, drafts);
            self.track = track;
        }
        self
    }

    fn later(&mut self, millis: i64) -> &mut Replica {
        self.history.wait(millis);
        self
    }

    /// Returns how many events it adopted. `size` is that of a segment.
    fn pull_by(&self, from: &Replica, size: usize) -> u64 {
        let (clone, mut records) = (from.history.when(own_name), Vec::new());
        let keep = |record| {
            records.push(record);
            Ok::<_, LogError>(())
        };
        from.history.log().scan(0, Seq::MAX, keep).unwrap();
        let operations = Vec::from_iter(records.split_inclusive(|it| it.header.ends_operation));
        let stretches = operations.chunks(size).map(|operations| {
            let records = operations.concat();
            let shared = records.iter().filter(|it| adopt::is_shared(&it.header.kind));
            let events = shared
                .map(|it| Foreign::new(&clone, Event::decode(it).unwrap(), &it.hash).unwrap());
            Stretch {
                clone: &clone,
                remote: "origin",
                events: events.collect(),
                end: records.last().unwrap().head(),
            }
        });
        let take = |it: Stretch| {
            self.history.log().update(|update| adopt::adopt(update, &self.person, &it))
        };
        stretches.map(|it| take(it).unwrap().events).sum()
    }

    fn pull(&self, from: &Replica) -> u64 {
        self.pull_by(from, usize::MAX)
    }

    /// All that clones have to agree on, without their own labels.
    fn shared_state(&self) -> Value {
        let last = self.history.when(tracks::last);
        let mut all = Vec::from_iter(
            (FIRST_TRACK..=last).map(|id| self.history.on_track(&self.person, id, track_state)),
        );
        all.sort_by_key(|it| it["name"].to_string());
        let for_project = self.history.on_track(&self.person, FIRST_TRACK, |view| {
            let decisions = view.state.get::<ProjectDecisions>("");
            sorted(decisions.0.iter().map(|it| view.stored::<DecisionRecorded>(it.2).unwrap().text))
        });
        json!({"tracks": all, "for_project": for_project})
    }

    fn goal(&self, goal: u8) -> Value {
        let goals = self.shared_state()["tracks"][0]["goals"].as_array().unwrap().clone();
        goals.into_iter().find(|it| it["id"] == *id(goal)).unwrap_or_default()
    }

    fn clashes(&self) -> Vec<String> {
        self.history.on_track(&self.person, self.track, |view| {
            let open = view.state.get::<Clashes>(view.id).open.clone();
            open.iter().map(|it| view.stored::<ClashFound>(it.seq).unwrap().text).collect()
        })
    }
}

fn decide(view: &TrackView, act: &Act) -> Result<Events> {
    let unique = format!("{} at {}", own_name(view.state).name(), view.state.head().seq);
    let change = |goal, title: Option<u8>, after: Option<u8>| GoalChange {
        id: id(goal),
        title: title.map(|it| format!("title {it}")),
        depends_on: after.map(|it| vec![id(it)]),
        ..GoalChange::default()
    };
    match *act {
        Act::Add { goal, title, after, .. } => {
            revising::add(view, change(goal, Some(title), after), None)
        }
        Act::Edit { goal, title, after } => revising::edit(view, change(goal, title, after)),
        Act::Reorder(goal) => revising::reorder(view, &id(goal), None),
        Act::Drop(goal) => revising::drop_goal(view, &id(goal)),
        Act::Restore(goal) => revising::restore(view, &id(goal)),
        Act::Start(goal) => goals::start(view, &id(goal), &CheckoutState::default(), false),
        Act::Release(goal) => revising::release(view, &id(goal)),
        Act::Complete { goal, is_forced } => {
            let objections = Vec::from_iter(is_forced.then(|| "a check failed".to_owned()));
            let completed =
                GoalCompleted { goal: id(goal), validation: unique, ..GoalCompleted::default() };
            goals::complete(
                view,
                completed,
                Findings { objections, ..Findings::default() },
                &Default::default(),
                true,
            )
        }
        Act::Reopen(goal) => revising::reopen(view, &id(goal), "again"),
        Act::Accept(goal) => revising::accept(view, &id(goal)),
        Act::Ask(goal) => Ok(vec![notes::block(view, &unique, goal.map(id).as_deref())?.into()]),
        Act::Answer(number) => {
            Ok(Vec::from_iter(notes::resolve(view, number.into(), Some(&unique))?.map(Into::into)))
        }
        Act::Decide { supersedes, for_project } => {
            let decision = notes::decide(view, &unique, supersedes.map(Into::into))?;
            Ok(vec![
                DecisionRecorded { for_project: for_project.then_some(true), ..decision }.into(),
            ])
        }
        Act::Checkpoint { goal, parts } => {
            let goal =
                goal.map(|it| checkpoint::target(view, Some(&id(it)))).transpose()?.flatten();
            let part = |bit: u8| (parts & bit != 0).then(|| unique.clone());
            let given =
                Progress { next_action: part(1), work_completed: part(2), ..Progress::default() };
            let saved = checkpoint::explicit(view, goal.as_deref(), given, part(4).as_slice());
            Ok(Vec::from_iter(saved.map(Into::into)))
        }
        Act::Objective(n) => Ok(vec![
            ObjectiveSet { objective: format!("objective {n}"), scope_file: "SCOPE.md".into() }
                .into(),
        ]),
        Act::Scope(n) => Ok(intent::first_base(view, None, &format!("scope {n}"))),
        Act::Addendum(n) => intent::add_addendum(view, None, &format!("addendum {n}")),
        Act::Cover { requirement, is_met } => {
            let item = CoverageItem {
                requirement: format!("requirement {requirement}"),
                status: if is_met { Covered::Fulfilled } else { Covered::Missing },
                note: None,
                goals: None,
                document: view.track.documents.last().map(|it| it.number),
            };
            Ok(Vec::from_iter(completion::cover(view, &[item])?.map(Into::into)))
        }
        Act::CompleteProject => Ok(Vec::from_iter(
            completion::complete(view, Default::default(), true)?.map(Into::into),
        )),
        Act::Reset => Ok(vec![WorkReset {}.into()]),
        Act::Close => Ok(vec![TrackClosed {}.into()]),
        Act::Track(_) | Act::Stop(_) | Act::Resume(_) => Ok(Events::new()),
    }
}

fn sorted<T: Ord>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut all = Vec::from_iter(all);
    all.sort();
    all
}

fn track_state(view: &TrackView) -> Value {
    let (track, plan) = (&view.track, view.plan());
    let position = |goal: Option<&str>| {
        let it = view.position(goal);
        json!([it.given, it.dead_ends, it.derived, it.written.is_some()])
    };
    let goals = plan.0.iter().map(|(id, step)| {
        let evidence = view.goal(id).evidence.clone();
        json!({
            "id": id,
            "title": view.goal(id).title,
            "step": step,
            "holder": track.holds.get(id).map(|it| &it.by.session),
            "evidence": evidence.map(|it| (it.validation, it.overridden, it.accepted_by.is_some())),
            "position": position(Some(id)),
        })
    });
    let document =
        |number| view.document_text(track.documents.iter().find(|it| it.number == number)?);
    let coverage = view.coverage();
    let coverage = coverage.0.values().map(|(item, seq)| {
        json!([
            item.requirement,
            item.status,
            completion::is_stale(view, *seq),
            item.document.and_then(document)
        ])
        .to_string()
    });
    let stops = view.state.get::<Stops>("");
    let stops = stops.0.iter().filter(|it| it.track == view.id || it.of.goal.is_none());
    json!({
        "name": track.name(),
        "objective": track.objective,
        "scope": Vec::from_iter(track.documents.iter().map(|it| view.document_text(it))),
        "goals": Vec::from_iter(goals),
        "position": position(None),
        "decisions": sorted(view.standing_decisions().map(|it| view.stored::<DecisionRecorded>(it.1).unwrap().text)),
        "questions": sorted(track.open_blockers.values().map(|it| (view.stored::<BlockerRecorded>(it.seq).unwrap().text, it.goal.clone()))),
        "coverage": sorted(coverage),
        "completed": track.completion.as_ref().map(|it| &it.overridden),
        "closed": track.is_closed,
        "stops": sorted(stops.map(|it| it.of.name())),
    })
}

/// The first place in which two states differ.
fn difference(a: &Value, b: &Value) -> Option<String> {
    let within = match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.iter().find_map(|(key, it)| Some(format!("{key}: {}", difference(it, b.get(key)?)?)))
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).find_map(|(a, b)| difference(a, b))
        }
        _ => None,
    };
    within.or_else(|| (a != b).then(|| format!("{a} is not {b}")))
}

/// Two clones that share what `acts` have made. The second one's clock is ahead.
fn two(acts: &[Act]) -> (Replica, Replica) {
    let (mut a, mut b) = (Replica::new(1), Replica::new(2));
    acts.iter().for_each(|act| _ = a.does(act));
    b.pull(&a);
    a.later(1_000);
    b.later(2_000);
    (a, b)
}

#[track_caller]
fn exchange(a: &Replica, b: &Replica) {
    while a.pull(b) + b.pull(a) > 0 {}
    assert_eq!(difference(&a.shared_state(), &b.shared_state()), None);
    assert_eq!(a.clashes(), b.clashes());
}

#[test]
fn nothing_is_adopted_twice_or_echoed_back() {
    let (mut a, mut b) = two(&[add(1, 1)]);
    let c = Replica::new(3);
    a.does(&add(2, 2));
    b.does(&add(3, 3));
    assert_eq!([a.pull(&b), b.pull(&a), a.pull(&b)], [1, 1, 0]);
    assert_eq!([c.pull(&b), c.pull(&a), a.pull(&c)], [3, 0, 0]);
    assert_eq!(a.shared_state(), c.shared_state());
    assert!(a.clashes().is_empty());
}

#[test]
fn numbers_are_translated_through_a_third_clone() {
    let decide = |supersedes| Act::Decide { supersedes, for_project: false };
    let (mut a, mut b) = two(&[decide(None), Act::Ask(None)]);
    let mut c = Replica::new(3);
    c.does(&decide(None)).does(&Act::Ask(None)).pull(&b);
    c.does(&decide(Some(2))).does(&Act::Answer(2));
    b.does(&decide(None)).pull(&c);
    a.does(&decide(None)).pull(&b);
    let track = a.shared_state()["tracks"][0].take();
    let standing = [
        "clone 11111111 at 2",
        "clone 22222222 at 3",
        "clone 33333333 at 0",
        "clone 33333333 at 5",
    ];
    assert_eq!(
        (&track["decisions"], &track["questions"]),
        (&json!(standing), &json!([["clone 33333333 at 1", null]]))
    );
}

#[test]
fn a_change_comes_after_what_it_knew_of_whatever_the_clocks_say() {
    let (mut a, mut b) = two(&[add(1, 1)]);
    b.later(86_400_000).does(&Act::Edit { goal: 1, title: Some(2), after: None });
    a.pull(&b);
    a.does(&Act::Edit { goal: 1, title: Some(3), after: None });
    exchange(&a, &b);
    assert_eq!((&b.goal(1)["title"], b.clashes()), (&json!("title 3"), vec![]));
}

#[test]
fn an_id_made_twice_has_one_winner_and_a_clash_that_one_person_settles_for_all() {
    let (mut a, mut b) = two(&[]);
    a.does(&add(1, 1)).does(&add(2, 5));
    b.does(&add(1, 2)).does(&add(2, 5));
    exchange(&a, &b);
    let said = "Two clones made goal g1. Kept, from clone 22222222: \"title 2\". Set aside, from clone 11111111: \"title 1\". Any position, question or coverage for it, and any goal that comes after it, may be about either";
    assert_eq!((&a.goal(1)["title"], a.clashes()), (&json!("title 2"), vec![said.into()]));
    let settled =
        a.history.when(|state| clashes::settle(state, FIRST_TRACK, Some("g1"), false)).unwrap();
    a.history.given_all(
        &a.person,
        FIRST_TRACK,
        settled.into_iter().map(SharingEvent::from).collect(),
    );
    exchange(&a, &b);
    assert!(b.clashes().is_empty());
}

#[test]
fn a_completion_outweighs_a_later_start_or_drop() {
    for (act, said) in [(Act::Start(1), "taken twice"), (Act::Drop(1), "was dropped")] {
        let (mut a, mut b) = two(&[add(1, 1)]);
        a.does(&complete(1));
        b.does(&act);
        exchange(&a, &b);
        assert_eq!(b.goal(1)["step"]["status"], "completed");
        assert!(b.clashes()[0].contains(said), "{:?}", b.clashes());
    }
}

#[test]
fn a_completion_does_not_count_for_words_that_it_never_saw() {
    for is_edit_first in [true, false] {
        let (mut a, mut b) = two(&[add(1, 1), add(2, 2)]);
        let (editor, worker) = if is_edit_first { (&mut a, &mut b) } else { (&mut b, &mut a) };
        editor.does(&Act::Edit { goal: 1, title: Some(7), after: None }).does(&Act::Edit {
            goal: 2,
            title: None,
            after: Some(1),
        });
        worker.does(&complete(1)).does(&complete(2));
        exchange(&a, &b);
        assert_eq!([1, 2].map(|it| a.goal(it)["step"]["status"].take()), ["pending", "completed"]);
        assert!(a.clashes()[0].contains("so it is open again"), "{:?}", a.clashes());
    }
}

#[test]
fn an_acceptance_is_only_of_the_completion_that_it_saw() {
    let (mut a, mut b) = two(&[add(1, 1)]);
    let forced = Act::Complete { goal: 1, is_forced: true };
    b.does(&forced);
    a.does(&forced).later(5_000).does(&Act::Accept(1));
    exchange(&a, &b);
    assert_eq!(a.goal(1)["evidence"], json!(["clone 22222222 at 2", ["a check failed"], false]));
}

#[test]
fn a_cycle_of_two_halves_is_broken_at_its_later_half() {
    let (mut a, mut b) = two(&[add(1, 1), add(2, 2)]);
    a.does(&Act::Edit { goal: 1, title: None, after: Some(2) });
    b.does(&Act::Edit { goal: 2, title: None, after: Some(1) });
    exchange(&a, &b);
    assert_eq!(
        [1, 2].map(|it| b.goal(it)["step"]["depends_on"].take()),
        [json!(["g2"]), json!([])]
    );
    assert_eq!(
        b.clashes(),
        ["Dependencies from two clones formed a cycle of g1, g2. Goal g2 no longer waits for g1"]
    );
}

#[test]
fn a_project_is_not_complete_by_a_clone_that_lacked_some_of_the_work() {
    let (mut a, mut b) = two(&[Act::Scope(1), add(1, 1), complete(1)]);
    a.does(&Act::Addendum(1));
    b.does(&Act::Cover { requirement: 1, is_met: true }).does(&Act::CompleteProject);
    assert_eq!(b.shared_state()["tracks"][0]["completed"], json!([]));
    exchange(&a, &b);
    let track = a.shared_state()["tracks"][0].take();
    assert_eq!(
        (&track["completed"], &track["coverage"]),
        (&Value::Null, &json!([r#"["requirement 1","fulfilled",true,"scope 1"]"#]))
    );
}

#[test]
fn a_reset_and_two_answers_are_not_passed_over_in_silence() {
    let (mut a, mut b) = two(&[add(1, 1), Act::Ask(Some(1))]);
    a.does(&Act::Answer(1));
    b.does(&Act::Answer(1));
    exchange(&a, &b);
    assert!(a.clashes()[0].starts_with("Two clones answered"), "{:?}", a.clashes());
    assert_eq!(a.history.on_track(&a.agent, FIRST_TRACK, |view| view.goal("g1").notes.len()), 2);
    a.does(&Act::Reset);
    b.does(&add(2, 2));
    exchange(&a, &b);
    assert_eq!(b.shared_state()["tracks"][0]["goals"], json!([]));
    assert!(
        a.clashes()[1].starts_with("The work was reset in clone 11111111"),
        "{:?}",
        a.clashes()
    );
}

#[derive(Clone, Debug)]
enum Step {
    Act(usize, Act),
    Wait(usize, i64),
    Pull { to: usize, from: usize, size: usize },
}

const CLONES: usize = 3;

fn acts() -> impl Strategy<Value = Act> {
    let (few, flag) = (|| 1..4u8, any::<bool>);
    let maybe = || proptest::option::of(few());
    prop_oneof![
        6 => (few(), few(), proptest::option::weighted(0.2, few()), flag()).prop_map(|(goal, title, after, by_agent)| Act::Add { goal, title, after, by_agent }),
        3 => (few(), maybe(), maybe()).prop_map(|(goal, title, after)| Act::Edit { goal, title, after }),
        2 => few().prop_map(Act::Reorder),
        3 => few().prop_map(Act::Drop),
        2 => few().prop_map(Act::Restore),
        4 => few().prop_map(Act::Start),
        1 => few().prop_map(Act::Release),
        4 => (few(), flag()).prop_map(|(goal, is_forced)| Act::Complete { goal, is_forced }),
        2 => few().prop_map(Act::Reopen),
        2 => few().prop_map(Act::Accept),
        2 => maybe().prop_map(Act::Ask),
        2 => few().prop_map(Act::Answer),
        3 => (maybe(), flag()).prop_map(|(supersedes, for_project)| Act::Decide { supersedes, for_project }),
        4 => (maybe(), 0..8u8).prop_map(|(goal, parts)| Act::Checkpoint { goal, parts }),
        3 => prop_oneof![few().prop_map(Act::Objective), few().prop_map(Act::Scope), few().prop_map(Act::Addendum)],
        2 => (few(), flag()).prop_map(|(requirement, is_met)| Act::Cover { requirement, is_met }),
        2 => prop_oneof![Just(Act::CompleteProject), Just(Act::Reset), Just(Act::Close), few().prop_map(Act::Track)],
        1 => prop_oneof![maybe().prop_map(Act::Stop), maybe().prop_map(Act::Resume)],
    ]
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        8 => (0..CLONES, acts()).prop_map(|(who, act)| Step::Act(who, act)),
        2 => (0..CLONES, 1..5_000i64).prop_map(|(who, millis)| Step::Wait(who, millis)),
        3 => (0..CLONES, 1..CLONES, 2..40usize).prop_map(|(to, step, size)| Step::Pull { to, from: (to + step) % CLONES, size }),
    ];
    proptest::collection::vec(step, 1..70)
}

proptest! {
    #[test]
    fn clones_agree_after_any_history_and_order_of_exchange(steps in steps(), first in 0..CLONES) {
        let mut clones = Vec::from_iter((1..=CLONES as u8).map(Replica::new));
        for step in &steps {
            match *step {
                Step::Act(who, ref act) => _ = clones[who].does(act),
                Step::Wait(who, millis) => _ = clones[who].later(millis),
                Step::Pull { to, from, size } => _ = clones[to].pull_by(&clones[from], size),
            }
        }
        // Round a ring, so that most events come through another clone. Repairs take further rounds.
        let round = || (first..first + CLONES).map(|at| clones[at % CLONES].pull(&clones[(at + 1) % CLONES])).sum::<u64>();
        prop_assert!((0..8).any(|_| round() == 0), "the exchange never ends");
        let late = Replica::new(9);
        clones.iter().for_each(|it| _ = late.pull(it));
        for clone in clones.iter().chain([&late]) {
            prop_assert_eq!(difference(&clone.shared_state(), &clones[0].shared_state()), None);
            prop_assert!(clone.history.log().verify().unwrap().damage.is_none());
        }
    }
}
