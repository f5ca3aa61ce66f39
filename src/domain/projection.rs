//! The one fold that the domains share.

use super::checks::CheckEvent;
use super::fleet::FleetEvent;
use super::project::ProjectEvent;
use super::{checks, fleet, project};
use crate::log::{self, Projection};

pub static PROJECTION: Projection = Projection {
    version: 2,
    kinds: &[ProjectEvent::KINDS, FleetEvent::KINDS, CheckEvent::KINDS, log::KINDS],
    apply: |state, event| {
        project::apply(state, event)?;
        fleet::apply(state, event)?;
        checks::apply(state, event)
    },
};
