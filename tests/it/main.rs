//! Tests of the real binary. They are one program, because each would otherwise be linked anew.

mod arguments;
mod commands;
mod format;
mod goals;
mod location;
mod mcp;
mod resume;
mod scope;
mod store;
mod support;
mod tracks;
