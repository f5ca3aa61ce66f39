//! Operations on checks.

pub mod capabilities;
pub mod changes;
pub mod declare;
pub mod gate;
mod inputs;
pub mod jobs;
pub mod plan;
pub mod proof;
mod receipts;
pub mod review;
pub mod runner;
pub mod tools;

pub use changes::Since;
pub use inputs::{CheckInputs, check_not_hidden};
