//! Any change to what is stored is caught, and what a newer release wrote is told from damage.

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::folding::{play, steps};
use super::{World, seeded};
use crate::domain::{Actor, Draft, Log};
use crate::error::Error;
use crate::log::{Kind, LogError, Projection, Record, body_digest, codec};

type Records = std::collections::BTreeMap<u64, Vec<u8>>;

fn decisions(count: u64) -> World {
    let world = World::new();
    for n in 1..=count {
        world.call("", "record_decision", json!({"text": format!("decision {n}")})).unwrap();
    }
    world
}

fn diagnosis(world: &World) -> (Option<u64>, String) {
    let verdict = world.log().verify().unwrap();
    (
        verdict.first_bad_seq(),
        verdict.damage.map(|damage| crate::error::diagnosis(&damage)).unwrap_or_default(),
    )
}

#[track_caller]
fn assert_caught(world: &World, seq: Option<u64>, words: &str) {
    let (first_bad, why) = diagnosis(world);
    assert!(first_bad == seq && why.contains(words), "{first_bad:?}: {why}");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_change_to_a_record_is_caught(steps in steps(), which: Index, at: Index, how in 0..4, byte in 1..=255u8) {
        let world = decisions(1);
        steps.iter().for_each(|step| play(&world, step));
        let seq = which.index(world.log().head().unwrap().seq as usize) as u64 + 1;
        {
            let mut memory = world.store.memory_mut();
            let record = memory.records.get_mut(&seq).unwrap();
            let at = at.index(record.len());
            match how {
                0 => record[at] ^= byte,
                1 => record.insert(at, byte),
                2 => _ = record.remove(at),
                _ => record.truncate(at),
            }
        }
        prop_assert_eq!(diagnosis(&world).0, Some(seq));
    }
}

#[test]
fn every_bit_of_a_record_counts() {
    let world = decisions(3);
    let length = world.store.memory().records[&2].len();
    for bit in 0..length * 8 {
        let flip =
            || world.store.memory_mut().records.get_mut(&2).unwrap()[bit / 8] ^= 1 << (bit % 8);
        flip();
        assert_eq!(diagnosis(&world).0, Some(2), "bit {bit}");
        flip();
    }
}

#[test]
fn each_kind_of_tampering_has_its_diagnosis() {
    let tampered = |change: &dyn Fn(&mut Records)| {
        let world = decisions(4);
        change(&mut world.store.memory_mut().records);
        world
    };
    assert_caught(
        &tampered(&|log| *log.get_mut(&2).unwrap().last_mut().unwrap() ^= 1),
        Some(2),
        "body was altered",
    );
    assert_caught(&tampered(&|log| _ = log.remove(&2)), Some(2), "it is missing");
    assert_caught(
        &tampered(&|log| _ = log.insert(3, log[&2].clone())),
        Some(3),
        "event 2 is stored in its place",
    );
    let swap = |log: &mut Records| log.extend([(2, log[&3].clone()), (3, log[&2].clone())]);
    assert_caught(&tampered(&swap), Some(2), "event 3 is stored in its place");
    assert_caught(&tampered(&|log| _ = log.pop_last()), Some(4), "events were removed");

    let fork = decisions(4).store.memory().records[&2].clone();
    assert_caught(&tampered(&|log| _ = log.insert(2, fork.clone())), Some(2), "does not follow");
    let other = World::new();
    other.store.memory_mut().id = [7; 16];
    other.call("", "record_decision", json!({"text": "decision 1"})).unwrap();
    let foreign = other.store.memory().records[&1].clone();
    assert_caught(
        &tampered(&|log| _ = log.insert(1, foreign.clone())),
        Some(1),
        "comes from another log",
    );
}

/// A second thread checks the hashes of a long log.
#[test]
fn tampering_is_caught_anywhere_in_a_long_log() {
    let world = decisions(400);
    let flip =
        |seq| *world.store.memory_mut().records.get_mut(&seq).unwrap().last_mut().unwrap() ^= 1;
    for seq in [1, 64, 65, 200, 399, 400] {
        flip(seq);
        assert_caught(&world, Some(seq), "body was altered");
        flip(seq);
    }
    assert_eq!(diagnosis(&world), (None, String::new()));
}

#[test]
fn half_an_operation_is_caught_without_the_caches() {
    let world = World::new();
    world.call("", "init_project", json!({"objective": "x", "track": "t"})).unwrap();
    world.store.memory_mut().records.pop_last();
    world.store.memory_mut().rows.clear();
    assert_caught(&world, Some(3), "ends inside an operation");
}

#[test]
fn a_poisoned_cache_is_named_and_rebuilt() {
    let world = decisions(3);
    let poison = decisions(2).store.memory().rows["4/track/1"].clone();
    world.store.memory_mut().rows.insert("4/track/1".into(), poison);
    assert_caught(&world, None, "row 4/track/1 differs from a full fold");
    world.store.memory_mut().rows.remove("4/track/1");
    assert_caught(&world, None, "row 4/track/1 is missing");
    world.log().rebuild().unwrap();
    assert_eq!(diagnosis(&world), (None, String::new()));

    world.store.memory_mut().rows.insert("4/track/1".into(), vec![255]);
    assert_eq!(
        world.call("", "record_decision", json!({"text": "x"})).unwrap(),
        "Decision #4 recorded."
    );
}

#[test]
fn a_replaced_body_needs_a_redaction_that_commits_to_it() {
    let world = decisions(2);
    let mut record = Record::open(&[0; 16], 1, &world.store.memory().records[&1]).unwrap();
    record.body =
        codec::encode_tree(&json!({"by": {}, "data": {"number": 1, "text": "gone"}})).unwrap();
    let digest = body_digest(&record.salt, &record.body);
    record.replaced = Some(digest);
    world.store.memory_mut().records.insert(1, record.encode());
    world.log().rebuild().unwrap();
    assert_caught(&world, Some(1), "no redaction accounts");

    let redact = |digest: &[u8]| {
        append(
            &world,
            const { &<crate::log::RecordsRedacted as crate::log::EventData>::KIND },
            json!({"records": [{"seq": 1, "digest": hex::encode(digest)}]}),
        )
    };
    redact(&[0; 32]);
    assert_caught(&world, Some(1), "no redaction accounts");
    redact(&digest);
    assert_eq!(diagnosis(&world), (None, String::new()));
}

/// Appends as a later release would, with caches of its own.
fn append(world: &World, kind: &'static Kind, data: serde_json::Value) {
    const KINDS: &[Kind] =
        &[Kind::new("decision_recorded", 9, true), Kind::new("novelty", 9, true)];
    static LATER: Projection<Actor> = Projection::new(999, &[KINDS], |_, _| Ok(()));
    let log = Log::new(world.store.clone(), &LATER);
    log.update(|update| update.emit(&Actor::default(), 1, [Draft::new(kind, &data)])).unwrap();
}

#[test]
fn what_a_newer_release_added_is_skipped_unless_it_is_required() {
    let world = decisions(1);
    append(&world, const { &Kind::new("novelty", 1, false) }, json!({"anything": [1]}));
    append(
        &world,
        const { &Kind::new("decision_recorded", 1, true) },
        json!({"number": 2, "text": "newer", "extra": true}),
    );
    assert!(world.call("", "status", json!({})).unwrap().contains("#2 newer"));
    assert_eq!(
        world.call("", "record_decision", json!({"text": "x"})).unwrap(),
        "Decision #3 recorded."
    );
    assert_eq!(diagnosis(&world), (None, String::new()));

    for kind in const { &[Kind::new("novelty", 1, true), Kind::new("decision_recorded", 2, true)] }
    {
        let world = decisions(1);
        append(&world, kind, json!({}));
        let error = world.call("", "record_decision", json!({"text": "x"})).unwrap_err();
        assert!(
            matches!(error, Error::Store(LogError::TooNew(_)))
                && error.to_string().contains("Upgrade scope")
        );
    }
}
