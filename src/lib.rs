//! Durable project state for coding agents, in one hash-chained log.
//!
//! The supported interfaces are the `scope` binary's commands, tools and hooks, and its log
//! format. This library is private to the binary: nothing in it is stable.
//! docs/architecture.md has the map.

mod base;
mod domain;
mod doors;
mod error;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod harness;
mod integrations;
mod log;
mod ops;
mod tasks;
#[doc(hidden)]
pub mod unstable;
mod views;
mod workspace;

#[doc(hidden)]
pub use doors::cli::main;
