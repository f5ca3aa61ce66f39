//! Generates `schema/` from the code, and fails when the two differ.
//! `UPDATE_SNAPSHOTS=1 cargo test` rewrites the files.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::tests::snapshot;
use super::tools;
use crate::domain::PROJECTION;
use crate::domain::checks::CheckEvent;
use crate::domain::fleet::FleetEvent;
use crate::domain::landing::LandingEvent;
use crate::domain::project::ProjectEvent;
use crate::domain::sharing::events::SharingEvent;
use crate::domain::steering::SteeringEvent;
use crate::domain::version::EventOrigin;
use crate::ops::operation::Tool;

fn events() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let schemas = [
        ProjectEvent::schemas,
        FleetEvent::schemas,
        CheckEvent::schemas,
        SteeringEvent::schemas,
        LandingEvent::schemas,
        SharingEvent::schemas,
    ];
    let mut schemas = schemas.map(|of| of(&mut generator)).concat();
    schemas.push(generator.subschema_for::<crate::log::RecordsRedacted>());
    let variant = |(kind, data): (&crate::log::Kind, _)| {
        let (name, version) = (json!({"const": kind.name}), json!({"const": kind.version}));
        json!({"properties": {"kind": name, "version": version, "data": data}})
    };
    let variants: Vec<_> = PROJECTION.kinds().zip(schemas).map(variant).collect();
    let hash = json!({"type": "string", "pattern": "^[0-9a-f]{64}$"});
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "One line of `scope replay --json`",
        "type": "object",
        "required": ["seq", "hash", "prev", "at", "kind", "version", "track", "session", "data"],
        "properties": {
            "seq": {"type": "integer", "minimum": 1},
            "hash": hash,
            "prev": hash,
            "at": {"type": "string", "format": "date-time"},
            "happened_at": {"type": "string", "format": "date-time"},
            "track": {"type": "integer", "minimum": 0},
            "data": {"properties": {"origin": generator.subschema_for::<EventOrigin>()}},
        },
        "allOf": [generator.subschema_for::<crate::domain::Actor>()],
        "oneOf": variants,
        "$defs": generator.take_definitions(true),
    })
}

fn tools() -> Value {
    json!({"tools": tools::TOOLS.iter().map(Tool::listing).collect::<Vec<_>>()})
}

#[test]
fn the_schemas_match_the_code() {
    snapshot("schema/events.json", &format!("{:#}\n", events()));
    snapshot("schema/tools.json", &format!("{:#}\n", tools()));
}

#[test]
fn the_tool_list_is_small_and_plain() {
    let listing = tools().to_string();
    assert!(listing.len() <= 15_000 * tools::TOOLS.len() / 25, "{} bytes", listing.len());
    for word in ["$ref", "anyOf", "oneOf", "null"] {
        assert!(!listing.contains(word), "{word}");
    }
}
