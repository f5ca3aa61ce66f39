//! The one fold that the domains share.

use crate::fleet::{self, FleetEvent};
use crate::log::{self, Projection};
use crate::project::{self, ProjectEvent};

pub static PROJECTION: Projection = Projection {
    version: 1,
    kinds: &[ProjectEvent::KINDS, FleetEvent::KINDS, log::KINDS],
    apply: |state, event| project::apply(state, event).and_then(|()| fleet::apply(state, event)),
};
