//! A project's own checks, and receipts for running them.
//!
//! - A [`job::Job`] is one run of a task. Its *receipt* binds the outcome to the content.
//! - A [`Judge`] says how each task stands, from the receipts and the checkout's [`TaskFacts`].
//! - [`gate`] and [`completion`] draw their verdicts from that.

pub mod completion;
pub mod events;
pub mod gate;
pub mod job;
mod judge;
pub mod rows;
#[cfg(test)]
mod tests;

pub use events::CheckEvent;
pub use judge::{Judge, TaskFacts, TaskInfo, TaskStanding};
pub use rows::apply;
