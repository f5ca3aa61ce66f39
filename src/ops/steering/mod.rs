//! Operations by which a person follows and steers the work.

pub mod agents;
pub mod commands;
pub mod inbox;
pub mod scope_changes;
pub mod story;
