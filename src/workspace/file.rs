//! One identity for a file, however its path is spelled and whether or not it exists yet.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Workspace;

/// Linux gives up at the same depth.
const MAX_LINKS: usize = 40;

/// A resolved path, and whether all that is under it is meant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub path: PathBuf,
    pub is_folder: bool,
}

/// The path as this system writes it. On Windows, agents also use the forms of Git Bash
/// (`/c/a`), Cygwin (`/cygdrive/c/a`) and file URLs (`/c:/a`).
pub fn native(path: &Path) -> PathBuf {
    path.to_str().filter(|_| cfg!(windows)).and_then(with_drive).unwrap_or(path.to_owned())
}

fn with_drive(path: &str) -> Option<PathBuf> {
    let path = path.strip_prefix("/cygdrive").unwrap_or(path).strip_prefix('/')?;
    let (drive, rest) = path.split_once('/').unwrap_or((path, ""));
    let letter =
        drive.strip_suffix(':').unwrap_or(drive).parse().ok().filter(char::is_ascii_alphabetic)?;
    Some(format!("{}:/{rest}", letter.to_ascii_uppercase()).into())
}

/// Resolves an absolute path as the system would on creating it: symlinks first, dangling ones
/// too, and then `..`.
pub fn resolve(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| resolve_missing(path, &mut 0))
}

/// The same, for a command that acts on a symlink itself and not on what it points to.
pub fn resolve_entry(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => resolve(path),
    }
}

/// The longest start of `path` that exists. It costs nothing for the parts below that.
pub fn existing_part(path: &Path) -> PathBuf {
    let mut found = PathBuf::new();
    if path.exists() {
        return path.to_owned();
    }
    for component in path.components() {
        if matches!(component, Component::Normal(_)) && !found.join(component).exists() {
            break;
        }
        found.push(component);
    }
    found
}

fn resolve_missing(path: &Path, links: &mut usize) -> PathBuf {
    // Nothing is looked up below a part that is missing, however many follow.
    let (mut resolved, mut missing) = (PathBuf::new(), 0usize);
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
            missing = missing.saturating_sub(1);
            continue;
        }
        resolved.push(component);
        if !matches!(component, Component::Normal(_)) {
            continue;
        }
        let Some(entry) = (missing == 0).then(|| resolved.symlink_metadata().ok()).flatten() else {
            missing += 1;
            continue;
        };
        // Only a link needs resolving, and on most disks only it changes a name.
        if cfg!(target_os = "linux") && !entry.is_symlink() {
            continue;
        } else if let Ok(real) = dunce::canonicalize(&resolved) {
            resolved = real;
        } else if let Some(target) = fs::read_link(&resolved).ok().filter(|_| *links < MAX_LINKS) {
            *links += 1;
            resolved.pop();
            resolved = resolve_missing(&resolved.join(target), links);
        }
    }
    resolved
}

impl Workspace {
    /// The name of a resolved path within this project, with `/` between its parts. Outside every
    /// project it is the whole path.
    pub fn name_of(&self, path: &Path) -> String {
        let name = path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy();
        name.replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// Whether the disk that holds `path` takes two spellings of a name for one file. It asks the
    /// disk, since either kind can be mounted on any system.
    pub fn ignores_case(&self, path: &Path) -> bool {
        let swapped = |path: &Path| {
            let name = path.file_name()?.to_str()?;
            let other =
                if name.to_uppercase() == name { name.to_lowercase() } else { name.to_uppercase() };
            (other != name && path.is_dir()).then(|| path.with_file_name(other))
        };
        let markers = [".git", ".scope"].map(|marker| self.root.join(marker));
        let markers = markers.iter().map(PathBuf::as_path).filter(|marker| marker.is_absolute());
        let probe = markers.chain(path.ancestors()).find_map(|path| Some((path, swapped(path)?)));
        probe.is_some_and(|(one, other)| {
            other.is_dir() && same_file::is_same_file(one, other).unwrap_or(false)
        })
    }
}
