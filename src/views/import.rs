//! What an import brought in.

use std::path::Path;

use crate::base::{limits, text};
use crate::ops::import::quoted;

/// Points to scope-mcp's database.
pub fn hint(old: &Path) -> String {
    let old = text::line(&quoted(old), limits::PATH);
    format!("Note: scope-mcp has state here. To bring it over, run: scope import {old}\n")
}
