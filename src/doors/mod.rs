//! The ways in. Each parses a request, calls an operation, and prints a view of its reply.

pub mod cli;
pub mod hook;
pub mod mcp;
#[cfg(test)]
mod schema;
#[cfg(test)]
mod tests;
pub mod tools;
