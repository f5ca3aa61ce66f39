//! Tests of the real binary. They are one program, because each would otherwise be linked anew.

mod arguments;
mod claims;
mod commands;
mod fleet;
mod format;
mod goals;
mod linear;
mod location;
mod mcp;
mod payloads;
mod resume;
mod scope;
mod store;
mod support;
mod tracks;
