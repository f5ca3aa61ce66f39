//! The one fold that the domains share.

use super::checks::CheckEvent;
use super::fleet::FleetEvent;
use super::landing::{self, LandingEvent};
use super::project::ProjectEvent;
use super::steering::{self, SteeringEvent};
use super::{Actor, checks, fleet, project};
use crate::log::Projection;

/// Raise this whenever a row's type or the fold changes.
const VERSION: u32 = 3;
const KINDS: &[&[crate::log::Kind]] = &[
    ProjectEvent::KINDS,
    FleetEvent::KINDS,
    CheckEvent::KINDS,
    SteeringEvent::KINDS,
    LandingEvent::KINDS,
];

pub static PROJECTION: Projection<Actor> = Projection::new(VERSION, KINDS, |state, event| {
    let data = ProjectEvent::parse(event)?;
    steering::apply(state, event, data.as_ref())?;
    landing::apply(state, event, data.as_ref())?;
    project::apply(state, event, data);
    fleet::apply(state, event)?;
    checks::apply(state, event)
});
