//! Which changes are a goal's, and whether they have reached the branch that everyone builds on.
//!
//! - `fold` notes where each goal's work began and ended, and [`rows`] keeps that.
//! - [`patch`] tells whether some history holds a change, whatever became of its commits.
//! - [`Landing`] is what git was found to say, for the rules to go by.
//! - [`queue`] says what may be landed.

pub mod events;
mod facts;
mod fold;
pub mod patch;
pub mod queue;
pub mod rows;
#[cfg(test)]
mod tests;

pub use events::LandingEvent;
pub use facts::{Landing, Seen};
pub use fold::apply;
