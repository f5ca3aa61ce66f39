//! Tracks and what they hold: objective, scope, goals, decisions, blockers, positions, coverage.
//!
//! - `events` is what gets stored, and `fold` turns it into the rows of `rows`.
//! - A [`TrackView`] is one track's rows as a [`Caller`] sees them.
//! - The other modules are the rules. Each takes a view and a request and returns events or a
//!   refusal, and touches no disk, clock or environment.

mod bindings;
pub mod checkpoint;
pub mod completion;
mod describe;
pub mod edits;
pub mod events;
mod fold;
pub mod goals;
pub mod intent;
pub mod notes;
pub mod plan;
mod position;
pub mod revising;
pub mod rows;
mod superseded;
#[cfg(test)]
mod tests;
mod track_view;
pub mod tracks;
pub mod versions;

pub use events::ProjectEvent;
pub use fold::Folding;
pub use superseded::superseded;
pub use track_view::{Caller, Focus, TrackView};

/// What a rule decides.
pub type Events = Vec<ProjectEvent>;
