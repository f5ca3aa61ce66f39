//! The one fold that the domains share.

use crate::checks::{self, CheckEvent};
use crate::fleet::{self, FleetEvent};
use crate::log::{self, Projection};
use crate::project::{self, ProjectEvent};

pub static PROJECTION: Projection = Projection {
    version: 2,
    kinds: &[ProjectEvent::KINDS, FleetEvent::KINDS, CheckEvent::KINDS, log::KINDS],
    apply: |state, event| {
        project::apply(state, event)?;
        fleet::apply(state, event)?;
        checks::apply(state, event)
    },
};
