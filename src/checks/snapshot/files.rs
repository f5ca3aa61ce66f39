//! Which files are content: the tracked ones, and the untracked ones that are not ignored.

use std::ffi::OsString;
use std::path::Path;

use crate::place::{Git, Place};

/// Folders that tools fill as they run. Without this, a project that does not ignore them could
/// never pass.
const BY_PRODUCTS: &[&str] = &[
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".venv",
    ".scope",
    ".git",
];
const MAX_NESTING: usize = 8;

/// Whether an untracked file is only the product of a tool, or one of `scope`'s own.
pub fn is_by_product(place: &Place, name: &str) -> bool {
    let mut end = 0;
    let in_tools_folder = name.split('/').any(|part| {
        let parent = &name[..end];
        end += part.len() + 1;
        BY_PRODUCTS.contains(&part)
            || (part == "target"
                && end <= name.len()
                && place.root.join(parent).join("Cargo.toml").exists())
    });
    let own = place.log.strip_prefix(&place.root).ok().map(|_| place.name_of(&place.log));
    in_tools_folder
        || own.is_some_and(|log| {
            name.strip_prefix(&log).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
}

/// Sorted names from the top of the project. A tracked file that was deleted may be among them.
pub fn list(place: &Place) -> Result<Vec<OsString>, String> {
    let mut names = Vec::new();
    match &place.git {
        Some(git) => list_in_git(place, git, "", 0, &mut names)?,
        None => walk(place, &mut names)?,
    }
    names.sort();
    names.dedup();
    Ok(names)
}

fn list_in_git(
    place: &Place,
    git: &Git,
    prefix: &str,
    depth: usize,
    names: &mut Vec<OsString>,
) -> Result<(), String> {
    let mut command = git.command();
    command.current_dir(place.root.join(prefix)).args([
        "ls-files",
        "-z",
        "--stage",
        "--others",
        "--exclude-standard",
        "-t",
    ]);
    let output = command.output().map_err(|error| format!("git cannot be run: {error}"))?;
    if !output.status.success() {
        return Err(format!(
            "git cannot list the files: {}",
            crate::text::line(&String::from_utf8_lossy(&output.stderr), 300)
        ));
    }
    for entry in output.stdout.split(|byte| *byte == 0).filter(|entry| !entry.is_empty()) {
        // "? NAME" if untracked, and otherwise "H MODE OBJECT STAGE\tNAME".
        let untracked = entry.strip_prefix(b"? ");
        let name =
            untracked.or_else(|| entry.splitn(2, |byte| *byte == b'\t').nth(1)).unwrap_or_default();
        let name = [prefix.as_bytes(), name].concat();
        let text = String::from_utf8_lossy(&name);
        if untracked.is_some() && is_by_product(place, &text) {
            continue;
        } else if !name.ends_with(b"/")
            && !entry
                .get(2..)
                .is_some_and(|rest| rest.starts_with(b"160000 ") && untracked.is_none())
        {
            names.push(os_string(name));
            continue;
        }
        // A submodule, or a repository inside this one. Another worktree of this one is not content.
        let folder = format!("{}/", text.trim_end_matches('/'));
        if let Some(inner) = Git::at(&place.root.join(&folder))
            .filter(|inner| inner.common != git.common && depth < MAX_NESTING)
        {
            list_in_git(place, &inner, &folder, depth + 1, names)?;
        }
    }
    Ok(())
}

fn walk(place: &Place, names: &mut Vec<OsString>) -> Result<(), String> {
    let within = place.clone();
    let mut walker = ignore::WalkBuilder::new(&place.root);
    walker.standard_filters(false).git_ignore(true).require_git(false);
    walker.filter_entry(move |entry| {
        let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
        !is_by_product(&within, &(within.name_of(entry.path()) + slash))
    });
    for entry in walker.build() {
        let entry = entry.map_err(|error| error.to_string())?;
        if entry.file_type().is_some_and(|kind| !kind.is_dir()) {
            let name = entry.path().strip_prefix(&place.root).unwrap_or(Path::new(""));
            names.push(if cfg!(windows) {
                place.name_of(entry.path()).into()
            } else {
                name.into()
            });
        }
    }
    Ok(())
}

fn os_string(name: Vec<u8>) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(name);
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&name).into_owned().into();
}
