//! Telling the user's own `.scope/` from one that came with a clone or is a symlink. The text in
//! a log reaches a model, so a stranger's log must not be used unasked.

use std::path::Path;
use std::{fs, io};

use super::Git;
use crate::base::private;

/// Read-only, which git never makes a file, so a clone cannot supply a valid one. It lists the
/// symlinks that may lead to this folder.
const MARKER: &str = "adopted";

fn marker(dir: &Path) -> Option<String> {
    let path = dir.join(MARKER);
    let metadata = fs::symlink_metadata(&path).ok()?;
    (metadata.is_file() && metadata.permissions().readonly())
        .then(|| fs::read_to_string(path).ok())?
}

pub fn is_trusted(dir: &Path, git: Option<&Git>) -> bool {
    if dir.is_symlink() {
        return marker(dir).is_some_and(|links| links.lines().any(|link| Path::new(link) == dir));
    }
    // A copy or a chmod can spoil the marker. What git does not track did not come with a clone.
    let untracked = |git: &Git| git.tracks_nothing(dir.parent().unwrap_or(dir), ".scope");
    marker(dir).is_some() || git.is_none_or(untracked)
}

/// Makes `dir` a trusted folder that git ignores.
pub fn adopt(dir: &Path) -> io::Result<()> {
    private::create_once(&dir.join(".gitignore"), b"*\n")?;
    let known = marker(dir);
    if known.is_some() && is_trusted(dir, None) {
        return Ok(());
    }
    let mut links = known.unwrap_or_default();
    if dir.is_symlink() {
        links += &format!("{}\n", dir.display());
    }
    private::replace_read_only(&dir.join(MARKER), links.as_bytes())
}
