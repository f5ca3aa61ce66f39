//! Other tools' files and services. A reader turns a file into [`work::Work`], and never sees the
//! log.

pub mod beads;
pub mod fields;
pub mod linear;
pub mod scope_mcp;
pub mod sqlite;
pub mod work;

use std::path::Path;

use crate::domain::refusal;
use crate::error::Error;

pub fn unreadable<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::from(refusal!(UnreadableImport, "cannot read {}: {cause}", path.display()))
}
