//! The one fold that the domains share.

use super::checks::CheckEvent;
use super::fleet::FleetEvent;
use super::landing::{self, LandingEvent};
use super::project::{Folding, ProjectEvent};
use super::sharing::events::SharingEvent;
use super::steering::{self, SteeringEvent};
use super::version::Written;
use super::{Actor, checks, fleet, sharing};
use crate::log::Projection;

/// Raise this whenever a row's type or the fold changes.
const VERSION: u32 = 4;
const KINDS: &[&[crate::log::Kind]] = &[
    ProjectEvent::KINDS,
    FleetEvent::KINDS,
    CheckEvent::KINDS,
    SteeringEvent::KINDS,
    LandingEvent::KINDS,
    SharingEvent::KINDS,
];

pub static PROJECTION: Projection<Actor> = Projection::new(VERSION, KINDS, |state, event| {
    let written = &Written::of(state, event)?;
    Folding { state, event, written }.apply(ProjectEvent::parse(event)?, |state, standing| {
        steering::apply(state, event, written, standing)?;
        landing::apply(state, event, written, standing)
    })?;
    fleet::apply(state, event)?;
    checks::apply(state, event)?;
    sharing::fold::apply(state, event, written)
});
