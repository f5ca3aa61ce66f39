//! Operations: what the doors (`mcp`, `hook`, `cli`) can ask for.
//!
//! An operation gathers facts from outside the log, hands them to a domain's rules within one
//! transaction, and returns a typed reply. A [`Context`] is the project and the caller of one of
//! them.

pub mod arguments;
pub mod audit;
pub mod board;
pub mod checks;
mod context;
pub mod doctor;
pub mod faults;
pub mod fleet;
pub mod harness_signs;
pub mod history;
pub mod hook;
pub mod import;
pub mod install;
mod invocation;
pub mod landing;
pub mod operation;
pub mod project;
pub mod remote;
pub mod report;
pub mod search;
pub mod setup;
pub mod sharing;
pub mod signs_of_life;
pub mod steering;
pub mod stores;
pub mod turns;
mod tx;

pub use context::Context;
pub use invocation::{Invocation, Served, ToolSummary};
pub use tx::Tx;
