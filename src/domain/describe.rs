//! Any event in words.

use super::landing::LandingEvent;
use super::sharing::events::SharingEvent;
use super::steering::SteeringEvent;
use super::{Event, checks, fleet, project};
use crate::base::text;
use crate::log::RecordsRedacted;

/// A headline and any further lines, each with at most `max` bytes of stored text.
pub fn describe(event: &Event, max: usize) -> Vec<String> {
    let project = || Some(project::ProjectEvent::parse(event).ok()??.describe(max));
    let fleet = || Some(fleet::FleetEvent::parse(event).ok()??.describe(max));
    let unknown = || {
        vec![format!("{}: {}", text::name(&event.kind), text::line(&event.data.to_string(), max))]
    };
    let check = || Some(checks::CheckEvent::parse(event).ok()??.describe());
    let redaction = || {
        let records = event.parse::<RecordsRedacted>().ok()??.records;
        let events = text::names(records.iter().map(|it| it.seq.to_string()), 20);
        Some(vec![format!(
            "redacted a secret in {}: {events}",
            text::count(records.len(), "event")
        )])
    };
    let steering = || Some(SteeringEvent::parse(event).ok()??.describe(max));
    project()
        .or_else(steering)
        .or_else(|| Some(LandingEvent::parse(event).ok()??.describe()))
        .or_else(|| Some(SharingEvent::parse(event).ok()??.describe(max)))
        .or_else(fleet)
        .or_else(check)
        .or_else(redaction)
        .unwrap_or_else(unknown)
}
