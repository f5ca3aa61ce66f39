//! The bytes and hash of every kind and version. A changed line is a changed format: lines may be
//! added to the file, and never altered.

use serde_json::{Value, json};

use crate::base::time::Time;
use crate::domain::project::ProjectEvent;
use crate::domain::{Actor, Draft, Event, PROJECTION};
use crate::log::{Header, Record};

const PINNED: &str = include_str!("../../../tests/fixtures/records.jsonl");
const LOG_ID: [u8; 16] = *b"0123456789abcdef";

/// The event as this release would write it after reading it into its own type.
fn rewritten(event: &Event) -> Value {
    let typed = ProjectEvent::parse(event).unwrap().map(Draft::from);
    let typed = typed.or(crate::domain::fleet::FleetEvent::parse(event).unwrap().map(Draft::from));
    let typed =
        typed.or(crate::domain::steering::SteeringEvent::parse(event).unwrap().map(Draft::from));
    let typed = typed.or(crate::domain::checks::CheckEvent::parse(event).unwrap().map(Draft::from));
    typed.map_or_else(|| event.data.clone(), |draft| draft.data.unwrap())
}

fn seal(line: &Value) -> Record {
    let kind = PROJECTION.kinds().find(|kind| line["kind"] == kind.name).unwrap();
    let event = Event {
        seq: 300,
        at: Time(1_772_366_400_000),
        happened: line["at"].as_i64().map(Time),
        track: 1,
        kind: kind.name.into(),
        version: line["version"].as_u64().unwrap(),
        required: kind.required,
        by: Actor { harness: Some("codex".into()), session: Some("s1".into()), ..Actor::default() },
        data: line["data"].clone(),
    };
    let draft =
        Draft { kind, happened: event.happened, data: Ok(rewritten(&event)) }.encoded().unwrap();
    let body =
        draft.record(event.seq, event.at, None, 1, &draft.author_bytes(&event.by).unwrap()).body;
    let header = Header {
        seq: event.seq,
        prev: [0xaa; 32],
        at: event.at,
        operation: [0xbb; 16],
        ends_operation: true,
        required: event.required,
        track: event.track,
        kind: event.kind.clone(),
        version: event.version,
        digest: [0; 32],
    };
    Record::seal(&LOG_ID, header, [0xcc; 16], body)
}

#[test]
fn every_event_version_keeps_its_bytes_and_hash() {
    let lines: Vec<Value> =
        PINNED.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for kind in PROJECTION.kinds() {
        let is_pinned =
            lines.iter().any(|line| line["kind"] == kind.name && line["version"] == kind.version);
        assert!(is_pinned, "{} version {} has no line in records.jsonl", kind.name, kind.version);
    }
    let mut unpinned = String::new();
    for line in &lines {
        let record = seal(line);
        let (hash, stored) = (hex::encode(record.hash), hex::encode(record.encode()));
        if line["stored"].is_null() {
            let whole = json!({"kind": line["kind"], "version": line["version"], "data": line["data"], "hash": hash, "stored": stored});
            unpinned += &format!("{whole}\n");
            continue;
        }
        assert_eq!(
            (&line["hash"], &line["stored"]),
            (&json!(hash), &json!(stored)),
            "{}",
            line["kind"]
        );
        let read = Record::open(&LOG_ID, 300, &hex::decode(stored).unwrap()).unwrap();
        assert_eq!(Event::decode(&read).unwrap().data, line["data"]);
    }
    assert!(unpinned.is_empty(), "complete the new lines of records.jsonl as follows:\n{unpinned}");
}
