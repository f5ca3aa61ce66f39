//! Operations: what the doors (`mcp`, `hook`, `cli`) can ask for.
//!
//! An operation gathers facts from outside the log, hands them to a domain's rules within one
//! transaction, and words the outcome. A [`Context`] is the project and the caller of one of them.

pub mod arguments;
pub mod audit;
pub mod checks;
mod context;
pub mod doctor;
pub mod faults;
pub mod fleet;
pub mod history;
pub mod hook;
pub mod import;
pub mod install;
pub mod operation;
pub mod project;
pub mod remote;
pub mod report;
pub mod search;
pub mod signs;
pub mod turns;

pub use context::{Context, Invocation, Served, Tx};
