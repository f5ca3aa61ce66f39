//! Sharing the log through a git remote. No lock on the log is held while git runs.

pub mod automatic;
mod chains;
pub mod origins;
pub mod pull;
pub mod push;
pub mod settings;
pub mod withdrawn;
