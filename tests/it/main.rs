//! Tests of the real binary. They are one program, because each would otherwise be linked anew.

mod arguments;
mod board;
mod callers;
mod changes;
#[cfg(unix)]
mod cheats;
mod checks;
mod claims;
mod commands;
mod corpus;
mod declaring;
mod discovery;
#[cfg(unix)]
mod docs;
mod ecosystems;
mod engine;
mod faults;
mod fleet;
mod format;
mod goals;
mod import;
mod install;
mod install_forms;
mod jobs;
mod landing;
mod layers;
mod linear;
mod location;
mod mcp;
mod payloads;
mod postgres;
mod proof;
mod queue;
mod real_tools;
mod report;
mod resume;
#[cfg(unix)]
mod review;
#[cfg(unix)]
mod runners;
mod scope;
mod search;
#[cfg(unix)]
mod sharing;
mod steering;
mod store;
mod support;
#[cfg(all(debug_assertions, target_os = "linux"))]
mod tour;
mod tracks;
mod trust;
mod waits;
#[cfg(windows)]
mod windows;
