//! Logs that earlier releases wrote. A fixture is never regenerated: each released format adds one.

use std::fs;
use std::path::Path;

use redb::{ReadableDatabase, ReadableTable, TableDefinition};
use serde_json::{Value, json};

use crate::support::{Project, parse};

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

/// Follows docs/log-format.md, and shares no code with `scope`.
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
