//! The one fold that the domains share.

use crate::log::{self, Projection};
use crate::project::{self, ProjectEvent};

pub static PROJECTION: Projection =
    Projection { version: 1, kinds: &[ProjectEvent::KINDS, log::KINDS], apply: project::apply };
