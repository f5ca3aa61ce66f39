//! Clones that each keep a chain of their own, and adopt each other's events.
//!
//! - [`adopt`] turns another clone's records into events of this log, with `labels` for the numbers
//!   in them. A chain holds all that its writer knew, so it can be read without any other.
//! - Which of two concurrent changes stands is for the fold: see `project::versions`.
//! - `clashes` finds what a person should hear of, and `mend` repairs what two halves have broken.

pub mod adopt;
pub mod clashes;
pub mod events;
pub mod fold;
mod labels;
mod mend;
pub mod rows;
#[cfg(test)]
mod tests;
pub mod withdrawal;
