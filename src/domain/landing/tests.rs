use super::events::{GoalLanded, LandingEvent};
use super::patch::Patch;
use super::rows::{Done, Mark, Stretches};
use super::{Landing, Seen, queue};
use crate::domain::checks::test_list::{TestList, TestStatus};
use crate::domain::history::{History, agent};
use crate::domain::project::events::{Change, GoalCompleted, ProjectEvent, Work};
use crate::domain::project::goals::{self, CheckoutState};
use crate::domain::project::plan::GoalChange;
use crate::domain::project::rows::{FIRST_TRACK, goal_key};
use crate::domain::project::{Events, Focus, TrackView, revising};
use crate::domain::{Actor, Code, Result, Revision};

/// The goals `g1` to `g3`, of which `g3` comes after `g1`.
fn planned() -> History {
    let history = History::new();
    for (id, after) in [("g1", vec![]), ("g2", vec![]), ("g3", vec!["g1".into()])] {
        let goal = GoalChange {
            id: id.into(),
            title: Some(id.into()),
            depends_on: Some(after),
            ..GoalChange::default()
        };
        ask(&history, &agent("a", "one"), |view| revising::add(view, goal.clone(), None));
    }
    history
}

fn ask(history: &History, by: &Actor, rule: impl Fn(&TrackView) -> Result<Events>) {
    history.given_all(by, FIRST_TRACK, history.on_track(by, FIRST_TRACK, rule).unwrap());
}

fn start(history: &History, by: &Actor, goal: &str, head: &str) {
    let revision = Revision { commit: Some(head.into()), uncommitted: None };
    let checkout = CheckoutState { revision, ..CheckoutState::default() };
    ask(history, by, |view| goals::start(view, goal, &checkout, false));
}

fn complete(
    history: &History,
    by: &Actor,
    goal: &str,
    head: &str,
    overridden: Option<Vec<String>>,
) -> Done {
    let work =
        Work { changes: vec![Change { tip: head.into(), ..Change::default() }], ..Work::default() };
    let (commit, work) = (Some(head.into()), Some(work));
    let completed =
        GoalCompleted { goal: goal.into(), commit, work, overridden, ..GoalCompleted::default() };
    history.given(by, FIRST_TRACK, ProjectEvent::from(completed));
    history.when(|state| Done::clone(&Done::find(state, FIRST_TRACK, goal).unwrap()))
}

/// "from..to" for each, with a star if it was shared.
fn stretches(history: &History, goal: &str) -> String {
    let all = history.when(|state| state.get::<Stretches>(goal_key(FIRST_TRACK, goal)).0.clone());
    let head = |mark: Option<Mark>| mark.and_then(|it| it.head).unwrap_or_default();
    let shown = all.into_iter().map(|it| {
        format!("{}..{}{}", head(Some(it.from)), head(it.to), if it.is_shared { "*" } else { "" })
    });
    Vec::from_iter(shown).join(" ")
}

#[test]
fn what_is_done_for_another_goal_in_between_is_no_part_of_a_goal() {
    let (history, a) = (planned(), agent("a", "one"));
    start(&history, &a, "g1", "c0");
    start(&history, &a, "g2", "c1");
    complete(&history, &a, "g2", "c2", None);
    start(&history, &a, "g1", "c2");
    complete(&history, &a, "g1", "c3", None);
    assert_eq!([stretches(&history, "g1"), stretches(&history, "g2")], ["c0..c1 c2..c3", "c1..c2"]);
    ask(&history, &a, |view| revising::reopen(view, "g1", "Again"));
    start(&history, &agent("b", "one"), "g1", "c3");
    assert_eq!(stretches(&history, "g1"), "c0..c1 c2..c3 c3..");
}

#[test]
fn goals_share_a_checkout_only_if_both_are_held_there() {
    let history = planned();
    start(&history, &agent("a", "one"), "g1", "c0");
    start(&history, &agent("b", "two"), "g2", "c0");
    assert_eq!(stretches(&history, "g1"), "c0..");
    start(&history, &agent("c", "one"), "g2", "c1");
    assert_eq!([stretches(&history, "g1"), stretches(&history, "g2")], ["c0..*", "c0.. c1..*"]);
}

#[test]
fn a_dependent_waits_for_a_landing_only_where_that_is_required() {
    let (history, a) = (planned(), agent("a", "one"));
    complete(&history, &a, "g2", "c0", None);
    let done = complete(&history, &a, "g1", "c1", None);
    let is_ready = |landing: &Landing| {
        history.with_landing(&a, FIRST_TRACK, landing, |view| view.focus() != Focus::Nothing)
    };
    let mut landing = Landing { into: Some("main".into()), ..Landing::default() };
    assert!(is_ready(&landing));
    landing.is_required = true;
    assert!(!is_ready(&landing));
    let seen = [(done.work.id(), Seen { is_landed: true, ..Seen::default() })].into();
    assert!(is_ready(&Landing { seen, ..landing.clone() }));
    history.given(
        &a,
        FIRST_TRACK,
        LandingEvent::from(GoalLanded { goal: "g1".into(), ..GoalLanded::default() }),
    );
    assert!(is_ready(&landing));
}

#[test]
fn to_accept_an_override_lets_a_goal_land_and_does_not_say_that_it_has() {
    let (history, a) = (planned(), agent("a", "one"));
    let done = [complete(&history, &a, "g1", "c1", Some(vec!["forced".into()]))];
    let landing = Landing { into: Some("main".into()), ..Landing::default() };
    let see = || {
        history.with_landing(&a, FIRST_TRACK, &landing, |view| {
            (
                queue::admit(view, &done, &[]).map_err(|it| it.code),
                queue::take_on_trust(view, "g1").is_some(),
            )
        })
    };
    assert_eq!(see(), (Err(Code::ChecksInDoubt), false));
    ask(&history, &a, |view| revising::accept(view, "g1"));
    assert_eq!(see(), (Ok(()), true));
    ask(&history, &a, |view| revising::reopen(view, "g1", "Again"));
    assert_eq!(see(), (Err(Code::Outdated), false));
}

#[test]
fn only_the_failures_that_were_accepted_are_let_through() {
    let failing = |names: &[&str]| TestList {
        named: names.iter().map(|it| (it.to_string(), TestStatus::Failed)).collect(),
        ..TestList::default()
    };
    assert_eq!(queue::new_failures(&failing(&["a"]), &[failing(&["a", "b"])]), None);
    assert_eq!(
        queue::new_failures(&failing(&["a", "c"]), &[failing(&["a"])]),
        Some(vec!["c".into()])
    );
    // A build that breaks names no test.
    assert_eq!(queue::new_failures(&failing(&[]), &[failing(&["a"])]), Some(vec![]));
    assert_eq!(queue::new_failures(&failing(&[]), &[failing(&[])]), None);
    assert_eq!(queue::new_failures(&failing(&[]), &[]), Some(vec![]));
}

#[test]
fn a_change_is_known_by_its_lines_in_its_files() {
    let patch = |file: &str, lines: &str| {
        Patch::parse(&format!(
            "diff --git a/{file} b/{file}\nindex 1..2\n--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n{lines}"
        ))
    };
    let is_in = |change: &Patch, history: &[Patch]| {
        let mut left = change.essence();
        history.iter().for_each(|it| left.strike(it));
        left.is_empty()
    };
    let change = patch("f", "-old\n+new\n+++ more\n-moved\n+moved\n");
    assert!(is_in(&change, &[patch("f", "+new\r\n"), patch("f", "-old\n+++ more\n-new\n")]));
    assert!(!is_in(&change, &[patch("f", "-old\n+new\n")]));
    assert!(!is_in(&change, &[patch("f", "-old\n+  new\n+++ more\n")]));
    assert!(!is_in(&change, &[patch("g", "-old\n+new\n+++ more\n")]));
    assert!(!is_in(&patch("f", "-moved\n+moved\n"), &[patch("f", "+other\n")]));
    let binary = |id| {
        Patch::parse(&format!("diff --git a/f b/f\nindex 1..{id} 100644\nBinary files differ\n"))
    };
    assert_eq!([is_in(&binary(2), &[binary(2)]), is_in(&binary(2), &[binary(3)])], [true, false]);
}
