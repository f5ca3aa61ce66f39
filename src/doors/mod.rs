//! The ways in. Each parses a request, calls an operation, and prints a view of its reply.

mod board;
pub mod cli;
pub mod hook;
pub mod mcp;
#[cfg(test)]
mod schema;
mod signals;
#[cfg(test)]
mod tests;
pub mod tools;
