use super::events::{Addressee, MessageSent, SteeringEvent, WorkStopped};
use super::inbox::{Need, Surroundings, inbox};
use super::keep_going::{self, AtStop, Turns};
use super::{mail, stops};
use crate::base::time::HOUR;
use crate::domain::history::{History, agent};
use crate::domain::project::events::{GoalCompleted, GoalsDropped, ProjectEvent, TrackClosed};
use crate::domain::project::goals::{self, CheckoutState};
use crate::domain::project::plan::GoalChange;
use crate::domain::project::rows::FIRST_TRACK;
use crate::domain::project::{Events, Focus, TrackView, intent, notes, revising};
use crate::domain::{Actor, Code, Result};

/// The goals `g1` and `g2`, which `a` and `b` have started, and `g3`, which comes after `g1`.
struct Team(History);

fn actor(name: &str) -> Actor {
    let person = Actor {
        harness: Some(Actor::SHELL.into()),
        person: Some("Pat".into()),
        ..Actor::default()
    };
    if name == "pat" { person } else { agent(name, name) }
}

fn goal(id: &str) -> Addressee {
    Addressee { goal: Some(id.into()), session: None }
}

impl Team {
    fn new() -> Team {
        let team = Team(History::new());
        for (id, after) in [("g1", vec![]), ("g2", vec![]), ("g3", vec!["g1".into()])] {
            let goal = GoalChange {
                id: id.into(),
                title: Some(id.into()),
                depends_on: Some(after),
                ..GoalChange::default()
            };
            team.ask("pat", |view| revising::add(view, goal.clone(), None)).unwrap();
        }
        team.start("a", "g1").and(team.start("b", "g2")).unwrap();
        team
    }

    fn see<T>(&self, who: &str, rule: impl Fn(&TrackView) -> T) -> T {
        self.0.on_track(&actor(who), FIRST_TRACK, rule)
    }

    fn ask(
        &self,
        who: &str,
        rule: impl Fn(&TrackView) -> Result<Events>,
    ) -> std::result::Result<(), Code> {
        let events = self.see(who, rule).map_err(|refusal| refusal.code)?;
        self.0.given_all(&actor(who), FIRST_TRACK, events);
        Ok(())
    }

    fn start(&self, who: &str, goal: &str) -> std::result::Result<(), Code> {
        self.ask(who, |view| goals::start(view, goal, &CheckoutState::default(), false))
    }

    fn say(&self, who: &str, event: impl Into<SteeringEvent>) {
        self.0.given(&actor(who), FIRST_TRACK, event.into());
    }

    fn complete(&self, who: &str, goal: &str, overridden: Option<Vec<String>>) {
        let completed = GoalCompleted { goal: goal.into(), overridden, ..GoalCompleted::default() };
        self.0.given(&actor(who), FIRST_TRACK, ProjectEvent::from(completed));
    }

    /// The texts of the next delivery, and where it ends.
    fn mail(&self, who: &str, heard: Option<u64>) -> (Vec<String>, Option<u64>) {
        let delivery = self.0.when(|state| mail::next_delivery(state, &actor(who), heard));
        let texts = delivery.iter().flat_map(|it| &it.said).map(|it| it.text.clone()).collect();
        (texts, delivery.map(|it| it.through))
    }

    fn needs(&self) -> Vec<Need> {
        let items = self.see("pat", |view| inbox(view, &Surroundings::default()).items);
        items.iter().map(|item| item.kind).collect()
    }
}

#[test]
fn what_is_said_reaches_those_it_is_for_once_and_never_its_author() {
    let team = Team::new();
    team.ask("a", |view| Ok(intent::first_base(view, None, "base"))).unwrap();
    team.say("pat", MessageSent { text: "for g1".into(), to: goal("g1") });
    team.say("b", MessageSent { text: "for all".into(), to: Addressee::default() });
    let (texts, heard) = team.mail("a", None);
    assert_eq!(texts, ["for g1", "for all"]);
    assert_eq!(team.mail("a", heard), (vec![], None));
    assert_eq!(team.mail("b", None).0, ["base"]);
    assert_eq!(team.mail("newcomer", None), (vec![], None));
}

#[test]
fn a_flood_of_decisions_neither_delays_nor_loses_a_message() {
    let team = Team::new();
    (0..6).for_each(|n| team.say("pat", MessageSent { text: format!("m{n}"), to: goal("g1") }));
    for n in 0..300 {
        team.ask("b", |view| Ok(vec![notes::decide(view, &format!("d{n}"), None)?.into()]))
            .unwrap();
    }
    let (first, heard) = team.mail("a", None);
    assert_eq!([first, team.mail("a", heard).0].concat().join(" "), "m0 m1 m2 m3 m4 m5 d298 d299");
}

#[test]
fn an_answer_goes_to_whoever_asked_and_stays_with_the_goal() {
    let team = Team::new();
    team.ask("a", |view| Ok(vec![notes::block(view, "Which key?", Some("g1"))?.into()])).unwrap();
    assert_eq!(team.needs(), [Need::Question]);
    let answer = || {
        team.ask("pat", |view| {
            Ok(Vec::from_iter(notes::resolve(view, 1, Some("This"))?.map(Into::into)))
        })
    };
    assert_eq!([answer(), answer()], [Ok(()), Err(Code::AlreadyCompleted)]);
    assert_eq!(team.mail("a", None).0, ["Q: Which key?\nA: This"]);
    assert_eq!(
        team.see("c", |view| mail::notes(view, Some("g1"), 5))[0].text,
        "Q: Which key?\nA: This"
    );
    assert_eq!(team.needs(), []);
}

#[test]
fn a_stop_holds_back_the_agent_its_subagents_and_its_goal() {
    let team = Team::new();
    team.say("pat", WorkStopped { reason: "wait".into(), of: goal("g1") });
    let halted = || {
        ["a", "a#sub", "b", "pat"]
            .map(|who| team.0.when(|state| stops::halt(state, &actor(who)).is_some()))
    };
    assert_eq!(halted(), [true, true, false, false]);
    assert_eq!(
        [team.start("a", "g1"), team.start("c", "g1")],
        [Err(Code::Stopped), Err(Code::NotReady)]
    );
    team.say("pat", WorkStopped { reason: "all".into(), of: Addressee::default() });
    assert_eq!(halted(), [true, true, true, false]);
    let resume = |of: &Addressee| team.0.when(|state| stops::resume(state, FIRST_TRACK, of));
    assert_eq!(resume(&goal("g2")).unwrap_err().code, Code::NotStopped);
    team.say("pat", resume(&Addressee::default()).unwrap());
    assert_eq!(halted(), [false; 4]);
}

#[test]
fn a_goal_that_is_sent_back_holds_up_its_dependents_again() {
    let team = Team::new();
    team.complete("a", "g1", None);
    assert_eq!(team.see("c", |view| view.focus()), Focus::Ready("g3".into()));
    team.ask("pat", |view| revising::reopen(view, "g1", "It crashes")).unwrap();
    assert_eq!(team.start("c", "g3"), Err(Code::NotReady));
    assert_eq!(
        team.see("c", |view| mail::notes(view, view.focus().goal(), 1))[0].text,
        "It crashes"
    );
    assert!(team.see("c", |view| view.goal("g1").evidence.is_none()));
}

#[test]
fn a_dropped_goal_comes_back_with_its_dependents_and_keeps_its_id_from_others() {
    let team = Team::new();
    team.ask("pat", |view| revising::drop_goal(view, "g1")).unwrap();
    assert_eq!(team.mail("a", None).0, ["g1"]);
    assert_eq!(team.see("pat", revising::unused_id), "g4");
    team.ask("pat", |view| revising::restore(view, "g1")).unwrap();
    assert_eq!(team.see("pat", |view| view.plan().0["g3"].depends_on.clone()), ["g1"]);
    assert_eq!(team.ask("pat", |view| revising::restore(view, "g1")), Err(Code::UnknownGoal));
}

#[test]
fn an_override_needs_a_person_until_it_is_accepted_and_silence_after_hours() {
    let team = Team::new();
    team.complete("a", "g1", Some(vec!["forced".into()]));
    team.0.wait(4 * HOUR);
    assert_eq!(team.needs(), [Need::Override, Need::Stalled]);
    team.ask("pat", |view| revising::accept(view, "g1")).unwrap();
    team.ask("b", |view| Ok(vec![notes::decide(view, "Progress", None)?.into()])).unwrap();
    assert_eq!(team.needs(), []);
    assert_eq!(team.see("pat", |view| view.plan().0["g1"].basis.label()), "overridden");
}

#[test]
fn only_a_person_ends_a_stop() {
    let team = Team::new();
    let stop = || team.say("pat", WorkStopped { reason: "wait".into(), of: goal("g1") });
    let is_halted = || team.0.when(|state| stops::halt(state, &actor("a")).is_some());
    team.ask("a", |view| Ok(vec![notes::block(view, "Which key?", Some("g1"))?.into()])).unwrap();
    stop();
    assert!(is_halted());
    team.0.given(
        &actor("b"),
        FIRST_TRACK,
        ProjectEvent::from(GoalsDropped { goals: vec!["g1".into()] }),
    );
    stop();
    assert!(is_halted());
    team.0.given(&actor("pat"), FIRST_TRACK, ProjectEvent::from(TrackClosed {}));
    assert_eq!(team.needs(), [Need::Stopped]);
}

#[test]
fn a_question_on_a_closed_track_is_heard_and_its_answer_reaches_everyone_there() {
    let team = Team::new();
    team.0.given(&actor("pat"), FIRST_TRACK, ProjectEvent::from(TrackClosed {}));
    team.ask("c", |view| Ok(vec![notes::block(view, "Which key?", None)?.into()])).unwrap();
    assert_eq!(team.needs(), [Need::Question]);
    team.ask("pat", |view| {
        Ok(Vec::from_iter(notes::resolve(view, 1, Some("This"))?.map(Into::into)))
    })
    .unwrap();
    assert_eq!([team.mail("a", None).0, team.mail("c", None).0], [["Q: Which key?\nA: This"]; 2]);
}

#[test]
fn an_agent_is_sent_back_until_it_idles_reaches_the_limit_or_is_stopped() {
    let run = |who: &str, between: &dyn Fn(&Team)| {
        let (team, mut turns, mut sent_back) = (Team::new(), Turns::default(), 0);
        loop {
            match team.see(who, |view| keep_going::at_stop(view, turns, 5)) {
                AtStop::SendBack(_, counted) => (turns, sent_back) = (counted, sent_back + 1),
                AtStop::LetGo(event) => team.say(who, event),
                AtStop::Rest => return (sent_back, team.needs()),
            }
            between(&team);
        }
    };
    let works = |team: &Team| {
        if team.needs().is_empty() {
            team.ask("a", |view| Ok(vec![notes::decide(view, "On", None)?.into()])).unwrap()
        }
    };
    assert_eq!(run("a", &|_| ()), (3, vec![Need::Stalled]));
    assert_eq!(run("a", &works), (5, vec![Need::Stalled]));
    assert_eq!(
        run("a", &|team| team.say("pat", WorkStopped { reason: "wait".into(), of: goal("g1") })),
        (1, vec![Need::Stopped])
    );
    assert_eq!(run("newcomer", &|_| ()), (0, vec![]));
}
