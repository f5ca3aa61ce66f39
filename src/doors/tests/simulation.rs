//! A fleet on a fake clock: claims, edits, kills, expiry and handovers in a seeded order.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::json;

use super::{World, seeded};
use crate::base::time::{DAY, HOUR, MINUTE, SECOND};
use crate::domain::fleet::events::File;
use crate::domain::fleet::presence::{Process, SILENCE, Turn};
use crate::domain::fleet::rules::Access;
use crate::ops::fleet::route::Batch;
use crate::ops::fleet::{messages, recent_edits};
use crate::ops::project::status::{Extent, StatusReport};
use crate::ops::turns;
use crate::views::status;
use crate::workspace::notes::Notes;
use crate::workspace::presence;

const PATHS: [&str; 4] = ["a", "dir/b", "dir/c", "dir/"];

fn report(world: &World, session: &str, turn: Turn) {
    presence::report(Notes(&world.log()), session, |presence| presence.turn = turn).unwrap();
}

fn file(path: &str) -> File {
    File { path: path.into(), any_case: false }
}

/// Whether it was granted.
fn ask(world: &World, session: &str, path: &str, access: Access) -> bool {
    report(world, session, Turn::Working);
    let batch =
        Batch { context: world.context(session), files: vec![file(path)], indexes: vec![0] };
    let decided = batch.decide(access).unwrap();
    assert!(decided.unrecorded.is_none());
    decided.ruling.denials.is_empty()
}

fn edit(world: &World, session: &str, path: &str) -> bool {
    ask(world, session, path, Access::Edit("adhoc"))
}

fn assert_one_holder_each(world: &World) {
    let live = world.context("").claims(|view| view.live()).unwrap();
    for (one, _) in &live {
        for (other, _) in live.iter().filter(|(other, _)| one.id.file.covers(&other.id.file)) {
            assert_eq!(one.by.session, other.by.session, "{one:?} and {other:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_file_or_goal_has_two_holders(
        steps in prop::collection::vec((0..12, 0..3usize, 0..4usize), 1..80)
    ) {
        play(steps);
    }
}

/// Each step is an action, the agent that takes it, and the path or goal that it chooses.
fn play(steps: Vec<(i32, usize, usize)>) {
    let world = World::new();
    let goals: Vec<_> = (0..4).map(|n| json!({"id": n, "title": "t"})).collect();
    world.call("", "set_goals", json!({"goals": goals})).unwrap();
    let mut lives = [0; 3];
    // What the agents believe, kept apart from the log: who is in the middle of editing what,
    // and which goal each was last given.
    let mut editing = BTreeMap::<&str, String>::new();
    let mut given = BTreeMap::<String, String>::new();
    for (action, agent, choice) in steps {
        let (session, path) = (&format!("s{agent}.{}", lives[agent]), PATHS[choice]);
        world.wait(SECOND);
        match action {
            0..=3 if path != "dir/" => {
                let is_taken = editing.get(path).is_some_and(|editor| editor != session);
                if edit(&world, session, path) {
                    assert!(!is_taken, "{} overwrote {}", session, path);
                    editing.insert(path, session.clone());
                }
            }
            0..=4 => {
                if ask(&world, session, path, Access::Claim { issue: "I-1", ttl_seconds: 3_600 }) {
                    assert!(
                        editing
                            .iter()
                            .all(|(edited, editor)| editor == session || !edited.starts_with(path))
                    );
                }
            }
            5..=7 => {
                report(&world, session, Turn::Working);
                let takes_over = action == 7;
                let reply = world
                    .call(session, "next_goal", json!({"goal_id": takes_over.then_some(choice)}))
                    .unwrap();
                if let Some(goal) =
                    reply.strip_prefix("current goal: ").map(|rest| rest[..1].to_owned())
                {
                    given.retain(|_, holder| holder != session);
                    let before = given.insert(goal, session.clone());
                    assert!(before.is_none() || takes_over, "{:?} is still at work on it", before);
                    if let Some(from) = reply.split("from session ").nth(1) {
                        editing.retain(|_, editor| !from.starts_with(editor.as_str()));
                    }
                }
            }
            8..=10 => {
                // The turn ends, or the session does, or it is killed with no chance to tidy up.
                report(&world, session, if action == 8 { Turn::Over } else { Turn::Ended });
                if action == 9 {
                    turns::release_session(&world.context(session)).unwrap();
                }
                lives[agent] += usize::from(action != 8);
                editing.retain(|_, editor| editor != session);
                given.retain(|_, holder| holder != session);
            }
            _ => {
                world.wait([SILENCE, HOUR, 2 * HOUR, 5 * HOUR][choice]);
                (editing, given) = Default::default();
            }
        }
        assert_one_holder_each(&world);
    }
    assert!(world.log().verify().unwrap().damage.is_none());
    let picture = |seq| {
        world
            .context("")
            .read_as_of(seq, |view| Ok(status::text(&StatusReport::of(view, Extent::Whole))))
            .unwrap()
    };
    assert_eq!(picture(None), picture(Some(u64::MAX)));
}

#[test]
fn a_write_by_a_clock_that_is_ahead_does_not_stop_time() {
    let world = World::new();
    assert!(edit(&world, "before", "old"));
    world.wait(365 * DAY);
    assert!(edit(&world, "wrong", "w"));
    world.wait(-365 * DAY + MINUTE);
    let jump = world.log().head().unwrap().seq;
    assert!(edit(&world, "b", "w"), "a date to come is no sign of life");

    assert!(ask(&world, "a", "f", Access::Claim { issue: "I-1", ttl_seconds: 2 }));
    assert!(edit(&world, "a", "g"));
    assert!(!edit(&world, "b", "f") && !edit(&world, "b", "g"));
    let (then, seq) = (world.store.memory().now.unwrap(), world.log().head().unwrap().seq);
    world.wait(2 * SECOND);
    assert!(edit(&world, "b", "f"));
    world.wait(SILENCE);
    assert!(edit(&world, "b", "g"));

    assert_eq!(world.log().seq_at(then).unwrap(), seq);
    assert!(world.log().clock_jump().unwrap().is_some_and(|first| (2..=jump).contains(&first)));
    assert!(world.log().verify().unwrap().damage.is_none());
}

#[cfg(unix)]
#[test]
fn an_interrupted_turn_gives_way_but_a_long_tool_call_does_not() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    // Each stands in for a harness until its stdin closes. The second is running a command.
    for (script, gives_way) in [("echo; read x", true), ("(echo; read x); :", false)] {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut harness = shell.spawn().unwrap();
        BufReader::new(harness.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let world = World::new();
        assert!(edit(&world, "a", "f"));
        let process = Process::with_pid(harness.id());
        presence::report(Notes(&world.log()), "a", |it| it.process = process.clone()).unwrap();
        world.wait(crate::domain::fleet::presence::LONG_SILENCE - 1);
        assert!(!edit(&world, "b", "f"));
        world.wait(1);
        assert_eq!(edit(&world, "b", "f"), gives_way, "{script}");
        harness.wait().unwrap();
    }
}

/// Releases that share a log share its notes.
#[test]
fn notes_keep_their_keys_and_bytes() {
    let world = World::new();
    let context = world.context("s");
    let (notes, by) = (context.notes(), &context.by);
    let process = Process { pid: 1, started: 2, space: "x".into(), boot: "y".into() };
    report(&world, "s", Turn::Over);
    presence::report_cleared(notes, by, Some(process));
    messages::postpone(notes, by, "one, ");
    messages::postpone(notes, by, "two");
    messages::is_news(notes, "s", messages::Reminded(7));
    messages::is_news(notes, "s", messages::ToldOfTakeover(8));
    recent_edits::note(&context, &[file("f")]);

    let text =
        |key: &str| String::from_utf8(world.store.memory().notes[key].bytes.clone()).unwrap();
    assert!(text("presence/s").starts_with(r#"{"turn":"over","process":null,"#));
    assert_eq!(text(r#"cleared/{"boot":"y","pid":1,"space":"x","started":2}"#), "s");
    assert_eq!(text("postponed/s"), "one, two");
    assert_eq!(text("reminded/s").as_bytes(), 7u64.to_le_bytes());
    assert_eq!(text("taken-over/s").as_bytes(), 8u64.to_le_bytes());
    let edits = text(&format!("edits/{}/s", context.workspace.checkout()));
    assert!(edits.starts_with("[[") && edits.ends_with(r#","f"]]"#), "{edits}");
}
