//! Operations: what the doors (`mcp`, `hook`, `cli`) can ask for.
//!
//! An operation gathers facts from outside the log, hands them to a domain's rules within one
//! transaction, and words the outcome. A [`Context`] is the project and the caller of one of them.

mod arguments;
mod brief;
pub mod checks;
mod context;
pub mod doctor;
pub mod faults;
pub mod fleet;
pub mod history;
pub mod import;
pub mod install;
mod projection;
pub mod registry;
pub mod remote;
pub mod report;
#[cfg(test)]
mod schema;
pub mod search;
pub mod status;
#[cfg(test)]
mod tests;
mod tools;
pub mod trust;
pub mod turns;

pub use context::{Context, Door, Served, Tx};
pub use projection::PROJECTION;
pub use tools::checks::catalog_json;
