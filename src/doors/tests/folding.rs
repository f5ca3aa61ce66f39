//! Snapshot plus tail equals a full fold, whatever the history and wherever the snapshot was taken.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{World, seeded};
use crate::domain::project::events::{BlockerRecorded, TrackStarted};
use crate::domain::project::rows::Status;
use crate::domain::project::{TrackView, tracks};
use crate::error::Error;
use crate::ops::project::status::{Extent, StatusReport};
use crate::ops::turns;
use crate::views::status;

/// A session, a tool or `stop`, and the arguments. Many of these are refused, as in life.
pub type Step = (&'static str, &'static str, Value);

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let goal = || prop::sample::select(vec!["g1", "g2", "g3", "g4", "日本"]);
    let spec = (
        goal(),
        prop::option::weighted(0.3, goal()),
        prop::option::weighted(0.2, prop::sample::select(vec!["pending", "active", "blocked"])),
    );
    let spec = spec.prop_map(
        |(id, needs, status)| json!({"id": id, "title": id, "depends_on": needs, "status": status}),
    );
    let call =
        (0..20, goal(), "[a-c]{1,2}", 1..4, any::<bool>(), prop::collection::vec(spec, 0..4))
            .prop_map(|(choice, goal, text, number, flag, goals)| match choice {
                0 => ("init_project", json!({"objective": text, "reset": flag && number == 1})),
                1 => (
                    "init_project",
                    json!({"objective": "side", "track": if flag { "side" } else { "default" }}),
                ),
                2 => ("record_scope", json!({"text": text})),
                3 => ("add_scope_addendum", json!({"text": text})),
                4..=6 => ("set_goals", json!({"goals": goals, "merge": flag})),
                7..=9 => ("next_goal", json!({"goal_id": (flag && number == 1).then_some(goal)})),
                10 | 11 => ("complete_goal", json!({"goal_id": goal, "validation": text})),
                12 => {
                    ("record_decision", json!({"text": text, "supersedes": flag.then_some(number)}))
                }
                13 => ("record_blocker", json!({"text": text, "goal_id": flag.then_some(goal)})),
                14 => ("resolve_blocker", json!({"seq": number})),
                15 => {
                    ("checkpoint", json!({"next_action": text, "dead_ends": flag.then_some(goal)}))
                }
                16 => {
                    ("coverage", json!({"items": [{"requirement": text, "status": "fulfilled"}]}))
                }
                17 => ("complete_project", json!({"force": flag})),
                _ => ("stop", Value::Null),
            });
    let step = (prop::sample::select(vec!["", "a", "b"]), call)
        .prop_map(|(session, (tool, arguments))| (session, tool, arguments));
    prop::collection::vec(step, 1..50)
}

pub fn play(world: &World, (session, tool, arguments): &Step) {
    world.wait(1_000);
    let before = world.log().head().unwrap();
    let outcome = match *tool {
        "stop" => turns::save_position(&world.context(session), "stop").map(drop),
        tool => world.call(session, tool, arguments.clone()).map(drop),
    };
    match outcome {
        Ok(()) => {}
        Err(Error::Refused(_)) => assert_eq!(world.log().head().unwrap(), before),
        Err(error) => panic!("{error}"),
    }
}

fn picture(view: &TrackView) -> crate::error::Result<String> {
    let plan = view.plan();
    let mut active: Vec<_> =
        plan.0.iter().filter(|(_, step)| step.status == Status::Active).map(|(id, _)| id).collect();
    active.sort();
    assert!(active.into_iter().eq(view.track.holds.keys()), "the active goals are the held ones");
    let report = StatusReport::of(view, Extent::Whole);
    Ok(status::text(&report) + &serde_json::to_string(&report).unwrap())
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn snapshot_plus_tail_equals_a_full_fold(steps in steps(), cut: prop::sample::Index) {
        let world = World::new();
        let (early, late) = steps.split_at(cut.index(steps.len()));
        early.iter().for_each(|step| play(&world, step));
        let snapshot = world.store.memory().rows.clone();
        late.iter().for_each(|step| play(&world, step));
        let context = world.context("a");
        let full = context.read_as_of(Some(u64::MAX), picture).unwrap();
        prop_assert_eq!(&context.read(picture).unwrap(), &full);
        prop_assert!(world.log().verify().unwrap().damage.is_none());

        world.store.memory_mut().rows = snapshot;
        prop_assert_eq!(&context.read(picture).unwrap(), &full);
        prop_assert!(world.log().verify().unwrap().damage.is_none());

        // A write stores snapshot plus tail, which `verify` compares row by row with a full fold.
        world.call("", "record_decision", json!({"text": "last"})).unwrap();
        let (head, cached) = world.log().heads().unwrap();
        prop_assert_eq!(cached, Some(head));
        prop_assert!(world.log().verify().unwrap().damage.is_none());
    }

    #[test]
    fn repeated_stops_append_nothing(steps in steps()) {
        let world = World::new();
        steps.iter().for_each(|step| play(&world, step));
        let round = || for session in ["a", "b", "c"] { play(&world, &(session, "stop", Value::Null)) };
        round();
        let head = world.log().head().unwrap();
        round();
        prop_assert_eq!(world.log().head().unwrap(), head);
    }
}

#[test]
fn recorded_times_never_decrease() {
    let world = World::new();
    world.call("", "record_decision", json!({"text": "first"})).unwrap();
    let first = world.log().head().unwrap().at;
    world.wait(-60_000);
    world.call("", "record_decision", json!({"text": "second"})).unwrap();
    assert_eq!(world.log().head().unwrap().at, first);
}

#[test]
fn a_reader_stores_the_fold_of_a_long_tail() {
    let world = World::new();
    for n in 0..600 {
        world.call("", "record_decision", json!({"text": n})).unwrap();
    }
    world.store.memory_mut().rows.clear();
    assert!(world.call("", "status", json!({})).unwrap().contains("#600 599"));
    assert_eq!(world.log().heads().unwrap().1.unwrap().seq, 600);
}

#[test]
fn made_up_numbers_in_a_log_overflow_no_counter() {
    let world = World::new();
    let context = world.context("");
    let blocker = BlockerRecorded { number: i64::MAX as u64, text: "b".into(), goal: None };
    context.write(|tx| tx.emit([blocker.clone()])).unwrap();
    let refusal = world.call("", "record_blocker", json!({"text": "next"}));
    assert!(matches!(refusal, Err(Error::Refused(_))));

    let start = context.transact(|tx| {
        tx.track = u64::MAX;
        tx.emit([TrackStarted { name: "far".into() }])
    });
    start.unwrap();
    assert_eq!(world.log().view(tracks::last).unwrap(), 2);
    world.call("", "init_project", json!({"objective": "o", "track": "next"})).unwrap();
}
