//! Durable project state for coding agents, in one hash-chained log.
//!
//! [`log`] is the event-sourced engine that the `scope` program is built on, for other programs to
//! use. With `default-features = false` it is all that is built. Nothing else here is stable.

// The engine has parts that only the program uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod base;
pub mod log;

#[cfg(feature = "cli")]
mod domain;
#[cfg(feature = "cli")]
mod doors;
#[cfg(feature = "cli")]
mod error;
#[cfg(feature = "cli")]
mod harness;
#[cfg(feature = "cli")]
mod integrations;
#[cfg(feature = "cli")]
mod ops;
#[cfg(feature = "cli")]
mod tasks;
#[cfg(feature = "cli")]
mod views;
#[cfg(feature = "cli")]
mod workspace;

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod unstable;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use doors::cli::main;
