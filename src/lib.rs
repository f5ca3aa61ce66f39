//! Durable project state for coding agents, in one hash-chained log.
//!
//! The supported interfaces are the `scope` binary's commands, tools and hooks, and its log
//! format. This library is private to the binary: nothing in it is stable.
//! docs/architecture.md has the map.

mod checks;
mod cli;
mod config;
mod deadline;
mod error;
mod fixed;
mod fleet;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod harness;
mod hook;
mod json;
mod limits;
mod log;
mod mcp;
mod ops;
mod panics;
mod place;
mod presence;
mod private;
mod project;
#[cfg(test)]
mod testing;
mod text;
mod time;
mod tls;

#[doc(hidden)]
pub use cli::main;
#[doc(hidden)]
pub mod unstable;
