//! A project's own checks, and receipts for running them.
//!
//! - The [`catalog`] is what the repository declares, and plans which tasks a change calls for.
//! - A [`snapshot`] is the content of the checkout, hashed part by part.
//! - A *job* is one run of a task. Its *receipt* binds the outcome to the content.
//! - The [`gate`] judges tasks from the receipts, and touches no disk, clock or environment.

pub mod events;
pub mod gate;
pub mod rows;

pub use events::CheckEvent;
pub use rows::apply;
