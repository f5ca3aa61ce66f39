//! Logs that other releases wrote. A fixture is never regenerated: each released format adds one.

use std::fs;
use std::path::Path;

use redb::{ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction};
use serde_json::{Value, json};

use crate::support::{Project, has, parse, shows};

fn fixture(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

fn opened() -> Project {
    let project = Project::new().with("SCOPE_DB", "log.redb");
    fs::copy(fixture("log.redb"), project.dir.join("log.redb")).unwrap();
    project
}

/// Later releases may add keys.
fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::Object(keys)) => keys.iter().all(|(key, value)| includes(&actual[key], value)),
        (Value::Array(all), Value::Array(wanted)) => {
            all.len() == wanted.len() && all.iter().zip(wanted).all(|(a, b)| includes(a, b))
        }
        _ => actual == expected,
    }
}

#[test]
fn a_format_1_log_opens_whole_and_can_be_continued() {
    let project = opened();
    let history: Vec<_> =
        fs::read_to_string(fixture("replay.jsonl")).unwrap().lines().map(parse).collect();
    assert!(includes(&json!(project.events(&[])), &json!(history)));
    // This also fails if the fold has changed while the projection's version has not.
    assert_eq!(project.json(&["verify"])["head"], history.last().unwrap()["hash"]);
    let status = parse(&fs::read_to_string(fixture("status.json")).unwrap());
    assert!(includes(&project.status(), &status), "{}", project.status());
    project.run(&["rebuild"]).ok();
    assert!(includes(&project.status(), &status));
    project.call("record_decision", json!({"text": "Carry on"}));
    assert_eq!(project.json(&["verify"])["events"], history.len() + 1);
}

#[test]
fn the_events_match_their_schema() {
    let validator =
        jsonschema::validator_for(&parse(include_str!("../../schema/events.json"))).unwrap();
    for mut event in opened().events(&[]) {
        assert!(validator.is_valid(&event), "{event}");
        event["data"] = json!(1);
        assert!(!validator.is_valid(&event));
    }
}

/// Follows docs/reference/log-format.md, and shares no code with `scope`.
#[test]
fn the_documented_format_is_enough_to_verify_a_log() {
    fn take<'a>(bytes: &mut &'a [u8], length: usize) -> &'a [u8] {
        bytes.split_off(..length).unwrap()
    }
    fn uint(bytes: &mut &[u8]) -> u64 {
        match take(bytes, 1)[0] {
            small @ ..=250 => small.into(),
            marker => take(bytes, 2 << (marker - 251))
                .iter()
                .rev()
                .fold(0, |n, byte| n << 8 | u64::from(*byte)),
        }
    }
    let project = opened();
    let db = redb::ReadOnlyDatabase::open(project.dir.join("log.redb")).unwrap();
    let txn = db.begin_read().unwrap();
    let meta = txn.open_table(TableDefinition::<&str, &[u8]>::new("scope_meta")).unwrap();
    let id = meta.get("id").unwrap().unwrap().value().to_vec();
    let mut prev = [0; 32];
    for (seq, entry) in (1..).zip(
        txn.open_table(TableDefinition::<u64, &[u8]>::new("scope_events")).unwrap().iter().unwrap(),
    ) {
        let stored = entry.unwrap().1.value().to_vec();
        let rest = &mut &stored[..];
        assert_eq!((take(rest, 1), uint(rest), take(rest, 32)), (&[1][..], seq, &prev[..]));
        let (_at, _operation, _flags, _track) =
            (uint(rest), take(rest, 16), take(rest, 1), uint(rest));
        let kind_length = uint(rest) as usize;
        let (_kind, _version, digest) = (take(rest, kind_length), uint(rest), take(rest, 32));
        let header = &stored[..stored.len() - rest.len()];
        prev = blake3::hash(&[b"scope.record.v1\0", &id[..], header].concat()).into();
        assert_eq!(take(rest, 32), prev);
        let (salt, replaced) = (take(rest, 16), take(rest, 1));
        assert_eq!(replaced, [0]);
        assert_eq!(blake3::hash(&[b"scope.body.v1\0", salt, rest].concat()), *digest);
    }
    assert_eq!(project.json(&["verify"])["head"], hex::encode(prev));
}

const META: TableDefinition<&str, &[u8]> = TableDefinition::new("scope_meta");
const EVENTS: TableDefinition<u64, &[u8]> = TableDefinition::new("scope_events");
/// Four sound events. The third has a required kind that no release knows.
const NEWER: &[u8] = include_bytes!("../fixtures/newer/log.redb");

fn rewritten(change: impl FnOnce(&WriteTransaction)) -> Vec<u8> {
    let project = opened();
    let db = redb::Database::open(project.dir.join("log.redb")).unwrap();
    let txn = db.begin_write().unwrap();
    change(&txn);
    txn.commit().unwrap();
    drop(db);
    fs::read(project.dir.join("log.redb")).unwrap()
}

/// The format 1 log and one more record, whose hashes are right.
fn continued(layout: u8, flags: u8, body: &[u8]) -> Vec<u8> {
    let head = opened().json(&["verify"]);
    let seq = u8::try_from(head["events"].as_u64().unwrap() + 1).unwrap();
    let prev = hex::decode(head["head"].as_str().unwrap()).unwrap();
    rewritten(|txn| {
        let id = txn.open_table(META).unwrap().get("id").unwrap().unwrap().value().to_vec();
        let (salt, at) = ([0; 16], [&[253][..], &(1u64 << 43).to_le_bytes()].concat());
        let digest = blake3::hash(&[b"scope.body.v1\0", &salt[..], body].concat());
        let rest = [flags, 0, 1, b'x', 1];
        let header = [&[layout, seq][..], &prev, &at, &[0; 16], &rest, digest.as_bytes()].concat();
        let hash = blake3::hash(&[b"scope.record.v1\0", &id[..], &header].concat());
        let record = [&header[..], hash.as_bytes(), &salt, &[0], body].concat();
        txn.open_table(EVENTS).unwrap().insert(u64::from(seq), &record[..]).unwrap();
    })
}

#[test]
fn a_newer_log_is_left_alone() {
    let format_2 = rewritten(|txn| {
        txn.open_table(META).unwrap().insert("format", &[2][..]).unwrap();
        txn.delete_table(EVENTS).unwrap();
    });
    let mut redb_4 = fs::read(fixture("log.redb")).unwrap();
    (redb_4[64], redb_4[192]) = (4, 4);
    let body = b"\x06\x02\x02by\x06\x00\x04data\x00";
    for (case, log) in [
        ("kind", NEWER.to_vec()),
        ("format", format_2),
        ("redb", redb_4),
        ("layout", continued(2, 1, body)),
        ("flag", continued(1, 5, body)),
        ("tag", continued(1, 3, b"\x06\x02\x02by\x06\x00\x04data\x07")),
    ] {
        let project = Project::new().with("SCOPE_DB", "log.redb");
        let path = project.write("log.redb", &log);
        for command in ["recover", "verify", "doctor", "rebuild", "redact", "report", "status"] {
            let ran = project.feed(&[command], "a secret");
            let said = ran.fails(if command == "doctor" { 1 } else { 3 });
            has!(format!("{case} {command} {said}"), "Upgrade scope"; not "damaged");
        }
        has!(project.try_call("record_decision", json!({"text": "x"})).fails(3), "Upgrade scope");
        assert!(fs::read(&path).unwrap() == log, "{case}");
        assert!(!project.files().iter().any(|path| path.to_string_lossy().contains("damaged")));
    }
}

#[test]
fn a_newer_log_that_is_also_damaged_waits_for_the_release_that_can_recover_it() {
    let project = Project::new().with("SCOPE_DB", "log.redb");
    let damaged = [&[0; 4096], &NEWER[4096..]].concat();
    let path = project.write("log.redb", &damaged);
    shows!(
        project.run(&["recover"]).fails(3),
        @"scope: event 3 (kind_from_the_future, version 1) was written by a newer scope. Upgrade scope, then restart any running server"
    );
    assert!(fs::read(path).unwrap() == damaged);
}

#[test]
fn a_newer_log_can_be_exported_whole_but_not_imported() {
    let (newer, empty) = (Project::new().with("SCOPE_DB", "log.redb"), Project::new());
    newer.write("log.redb", NEWER);
    let export = newer.run(&["export"]).ok();
    assert_eq!(export.lines().count(), 5);
    for (export, status) in [(&*export, 3), ("{\"scope_export\": 2}", 1)] {
        empty.write("export.jsonl", export);
        for command in ["verify", "import"] {
            let said = empty.run(&[command, "export.jsonl"]).fails(status);
            has!(said, "Upgrade scope"; not "damaged", "malformed");
        }
    }
    assert_eq!(empty.json(&["verify"])["events"], 0);
}
