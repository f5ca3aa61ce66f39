//! Other tools' files and services. A reader turns a file into [`Work`], and never sees the log.
//!
//! [`Work`]: crate::domain::import::Work

pub mod beads;
pub mod fields;
pub mod git_remote;
pub mod linear;
pub mod scope_mcp;
pub mod sqlite;

use std::path::Path;

use crate::domain::refusal;
use crate::error::Error;

pub fn unreadable<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::from(refusal!(UnreadableImport, "cannot read {}: {cause}", path.display()))
}
