//! Time, text, limits and the like. Nothing here knows what `scope` is for.

pub mod deadline;
pub mod fixed;
#[cfg(feature = "cli")]
pub mod graph;
pub mod json;
pub mod limits;
pub mod panics;
pub mod private;
pub mod progress;
#[cfg(test)]
pub mod testing;
pub mod text;
pub mod threads;
pub mod time;
#[cfg(feature = "postgres")]
pub mod tls;
