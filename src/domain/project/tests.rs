use std::collections::BTreeSet;

use super::events::*;
use super::goals::{self, CheckoutState, Findings};
use super::plan::{self, GoalChange};
use super::rows::{Basis, FIRST_TRACK};
use super::{Events, Focus, TrackView, checkpoint, completion, intent, notes};
use crate::domain::history::{History, agent};
use crate::domain::{Code, Result};

/// One track. Each session is in the checkout that follows its `@`, or else in `here`.
pub struct Project(pub History);

impl Project {
    /// With `g1`, and `g2` which depends on it and names a check.
    pub fn planned() -> Project {
        let project = Project(History::new());
        let g2 = GoalChange { checks: Some(vec!["test".into()]), ..goal("g2", &["g1"]) };
        project.set("a", &[goal("g1", &[]), g2], false).unwrap();
        project
    }

    pub fn see<T>(&self, session: &str, read: impl Fn(&TrackView) -> T) -> T {
        let (session, checkout) = session.split_once('@').unwrap_or((session, "here"));
        self.0.on_track(&agent(session, checkout), FIRST_TRACK, read)
    }

    /// Asks a rule, and records what it decides.
    pub fn ask<E>(&self, session: &str, rule: impl Fn(&TrackView) -> Result<E>) -> Decided
    where
        E: IntoIterator<Item: Into<ProjectEvent>>,
    {
        let (by, decided) = self.see(session, |view| (view.caller.by.clone(), rule(view)));
        let events: Events = decided.map_err(|it| it.code)?.into_iter().map(Into::into).collect();
        self.0.given_all(&by, FIRST_TRACK, events.clone());
        Ok(events.len())
    }

    pub fn set(&self, session: &str, goals: &[GoalChange], merge: bool) -> Decided {
        self.ask(session, |view| Ok(plan::set_goals(view, goals, merge, None)?.events))
    }

    pub fn start(&self, session: &str, goal: &str) -> Decided {
        self.ask(session, |view| goals::start(view, goal, &CheckoutState::default(), false))
    }

    fn complete(&self, goal: &str, findings: fn() -> Findings, force: bool) -> Decided {
        let completed = GoalCompleted { goal: goal.into(), ..GoalCompleted::default() };
        let settings = BTreeSet::new();
        self.ask("a", |view| goals::complete(view, completed.clone(), findings(), &settings, force))
    }

    fn basis(&self, goal: &str) -> Basis {
        self.see("a", |view| view.plan().0[goal].basis)
    }
}

/// How many events were recorded.
type Decided = std::result::Result<usize, Code>;

pub fn goal(id: &str, depends_on: &[&str]) -> GoalChange {
    let depends_on = Some(depends_on.iter().map(|id| (*id).into()).collect());
    GoalChange { id: id.into(), title: Some(id.into()), depends_on, ..GoalChange::default() }
}

fn passed() -> Findings {
    let proofs = vec![Proof { task: "test".into(), job: Default::default() }];
    Findings { proofs, ..Findings::default() }
}

fn failed() -> Findings {
    Findings { objections: vec!["test: failed".into()], ..Findings::default() }
}

#[test]
fn a_goal_waits_for_its_dependencies_and_its_blockers() {
    let project = Project::planned();
    assert_eq!(project.start("a", "g2"), Err(Code::NotReady));
    project.complete("g1", Findings::default, false).unwrap();
    project.ask("a", |view| Ok([notes::block(view, "no key", Some("g2"))?])).unwrap();
    assert_eq!(project.see("a", |view| view.focus()), Focus::Nothing);
    assert_eq!(project.start("a", "g2"), Err(Code::NotReady));
    project.ask("a", |view| notes::resolve(view, 1, None)).unwrap();
    assert_eq!(project.see("a", |view| view.focus()), Focus::Ready("g2".into()));
    assert_eq!((project.start("a", "g2"), project.start("a", "g2")), (Ok(1), Ok(0)));
}

#[test]
fn a_plan_has_no_cycle_and_no_unknown_dependency() {
    let project = Project::planned();
    assert_eq!(project.set("a", &[goal("g1", &["g2"])], true), Err(Code::DependencyCycle));
    assert_eq!(project.set("a", &[goal("g2", &["g1"])], false), Err(Code::UnknownGoal));
    assert_eq!(project.set("a", &[goal("g1", &[])], true), Ok(0));
}

#[test]
fn work_that_is_anothers_is_neither_dropped_nor_spoken_for() {
    let project = Project::planned();
    project.start("b", "g1").unwrap();
    assert_eq!(project.set("a", &[goal("new", &[])], false), Err(Code::WouldReplaceWork));
    assert_eq!(project.complete("g1", Findings::default, false), Err(Code::HeldByAnother));
    let replace = |view: &TrackView| intent::record_base(view, None, "other work");
    assert_eq!(project.ask("b@elsewhere", replace), Err(Code::WouldReplaceWork));
    project.start("a", "g1").unwrap();
    assert_eq!(project.complete("g1", Findings::default, false), Ok(1));
}

#[test]
fn a_completion_rests_on_its_checks_its_word_or_force() {
    let project = Project::planned();
    project.complete("g1", Findings::default, false).unwrap();
    assert_eq!(project.complete("g2", failed, false), Err(Code::ChecksNotPassed));
    project.complete("g2", passed, false).unwrap();
    assert_eq!((project.basis("g1"), project.basis("g2")), (Basis::Asserted, Basis::Verified));

    let forced = Project::planned();
    forced.complete("g2", failed, true).unwrap();
    assert_eq!(forced.basis("g2"), Basis::Overridden);
}

#[test]
fn a_check_is_not_shed_by_dropping_its_goal_and_adding_it_again() {
    let project = Project::planned();
    project.complete("g1", Findings::default, false).unwrap();
    project.start("a", "g2").unwrap();
    project.set("a", &[], false).unwrap();
    project.set("a", &[goal("g2", &[])], true).unwrap();
    project.complete("g2", Findings::default, false).unwrap();
    assert_eq!(project.basis("g2"), Basis::Overridden);
}

#[test]
fn a_checkpoint_that_says_nothing_new_is_not_recorded() {
    let project = Project::planned();
    project.start("a", "g1").unwrap();
    let save = |action: &str| {
        let given = Progress { next_action: Some(action.into()), ..Progress::default() };
        project.ask("a", |view| Ok(checkpoint::explicit(view, Some("g1"), given.clone(), &[])))
    };
    assert_eq!([save("read"), save("read"), save("write")], [Ok(1), Ok(0), Ok(1)]);
    assert_eq!(project.ask("a", |view| Ok(checkpoint::automatic(view, "stop"))), Ok(0));
    assert_eq!(project.ask("b", |view| Ok(checkpoint::automatic(view, "stop"))), Ok(0));
}

#[test]
fn an_addendum_reopens_the_project_and_outdates_its_coverage() {
    let project = Project(History::new());
    let item = CoverageItem {
        requirement: "r".into(),
        status: Covered::Fulfilled,
        note: None,
        goals: None,
        document: None,
    };
    let cover = || project.ask("a", |view| completion::cover(view, std::slice::from_ref(&item)));
    let finish = || project.ask("a", |view| completion::complete(view, Default::default(), false));
    let amend = || project.ask("a", |view| intent::add_addendum(view, None, "more"));
    assert_eq!(amend(), Err(Code::NoScope));
    project.ask("a", |view| intent::record_base(view, None, "base")).unwrap();
    assert_eq!(finish(), Err(Code::ProjectIncomplete));
    assert_eq!([cover(), cover(), finish()], [Ok(1), Ok(0), Ok(1)]);
    assert_eq!([amend(), amend()], [Ok(2), Ok(0)]);
    assert_eq!([finish(), cover(), finish()], [Err(Code::ProjectIncomplete), Ok(1), Ok(1)]);
}

#[test]
fn a_decision_is_superseded_once() {
    let project = Project::planned();
    let decide = |old| project.ask("a", |view| Ok([notes::decide(view, "x", old)?]));
    assert_eq!(decide(Some(1)), Err(Code::UnknownDecision));
    let decided = [decide(None), decide(Some(1)), decide(Some(1))];
    assert_eq!(decided, [Ok(1), Ok(1), Err(Code::AlreadySuperseded)]);
    assert_eq!(project.see("a", |view| view.decision_lines().collect::<Vec<_>>()), ["#2 x"]);
}
