//! Attaching `scope` to the harnesses, and detaching it.
//!
//! A [`Site`] is one harness's configuration, per user or in a project. It has [`Piece`]s: files,
//! each with a [`Content`] that can be merged into the file's text and taken out again. The
//! `ledger` records what a file held before, and that [`Past`] tells `scope`'s entries from the
//! user's.

mod apply;
mod change;
mod content;
mod endings;
pub(super) mod forward;
pub mod health;
pub(super) mod hooks;
pub(super) mod json;
pub mod lasting;
pub(super) mod ledger;
mod profiles;
mod program;
pub(super) mod server;
mod sharing;
mod site;
pub(super) mod switches;

pub use apply::{SiteChanges, apply};
pub use change::{ConfigChange, FileOutcome};
pub use content::{Content, Past, Piece, Role, SKILLS};
pub use ledger::Ledger;
pub use program::Program;
pub use server::server_entry;
pub use site::{Machine, Site, ToolNames};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Install,
    Uninstall,
}

/// How much of `scope` works in a harness.
#[derive(Clone, Copy, serde::Serialize)]
pub enum Level {
    /// Hooks and skills too.
    A,
    /// Skills too.
    B,
    /// The server alone.
    C,
    /// No server, but instructions for the shell.
    D,
}

fn level(has: impl Fn(Role) -> bool) -> Option<Level> {
    match (has(Role::Server), has(Role::Skill), has(Role::Hooks)) {
        (true, true, true) => Some(Level::A),
        (true, true, false) => Some(Level::B),
        (true, ..) => Some(Level::C),
        (false, ..) => has(Role::Instructions).then_some(Level::D),
    }
}
