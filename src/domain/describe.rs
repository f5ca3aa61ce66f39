//! Any event in words.

use super::{Event, checks, fleet, project};
use crate::base::text;

/// A headline and any further lines, each with at most `max` bytes of stored text.
pub fn describe(event: &Event, max: usize) -> Vec<String> {
    let project = || Some(project::ProjectEvent::parse(event).ok()??.describe(max));
    let fleet = || Some(fleet::FleetEvent::parse(event).ok()??.describe(max));
    let unknown = || {
        vec![format!("{}: {}", text::name(&event.kind), text::line(&event.data.to_string(), max))]
    };
    let check = || Some(checks::CheckEvent::parse(event).ok()??.describe());
    project().or_else(fleet).or_else(check).unwrap_or_else(unknown)
}
