//! Which files are content: the tracked ones, and the untracked ones that are not ignored.

use std::ffi::OsString;
use std::path::Path;

use crate::workspace::{Git, Workspace};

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
pub fn is_by_product(workspace: &Workspace, name: &str) -> bool {
    let mut end = 0;
    let in_tools_folder = name.split('/').any(|part| {
        let parent = &name[..end];
        end += part.len() + 1;
        BY_PRODUCTS.contains(&part)
            || (part == "target"
                && end <= name.len()
                && workspace.root.join(parent).join("Cargo.toml").exists())
    });
    let own =
        workspace.log.strip_prefix(&workspace.root).ok().map(|_| workspace.name_of(&workspace.log));
    in_tools_folder
        || own.is_some_and(|log| {
            name.strip_prefix(&log).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
}

/// Sorted names from the top of the project. A tracked file that was deleted may be among them.
pub fn list(workspace: &Workspace) -> Result<Vec<OsString>, String> {
    let mut names = Vec::new();
    match &workspace.git {
        Some(git) => list_in_git(workspace, git, "", 0, &mut names)?,
        None => walk(workspace, &mut names)?,
    }
    names.sort();
    names.dedup();
    Ok(names)
}

fn list_in_git(
    workspace: &Workspace,
    git: &Git,
    prefix: &str,
    depth: usize,
    names: &mut Vec<OsString>,
) -> Result<(), String> {
    for file in git.files(&workspace.root.join(prefix))? {
        let name = [prefix.as_bytes(), &file.name].concat();
        let text = String::from_utf8_lossy(&name);
        if !file.is_tracked && is_by_product(workspace, &text) {
            continue;
        } else if !file.is_repository {
            names.push(os_string(name));
            continue;
        }
        // Another worktree of this repository is not content.
        let folder = format!("{}/", text.trim_end_matches('/'));
        if let Some(inner) = Git::at(&workspace.root.join(&folder))
            .filter(|inner| inner.common != git.common && depth < MAX_NESTING)
        {
            list_in_git(workspace, &inner, &folder, depth + 1, names)?;
        }
    }
    Ok(())
}

fn walk(workspace: &Workspace, names: &mut Vec<OsString>) -> Result<(), String> {
    let within = workspace.clone();
    let mut walker = ignore::WalkBuilder::new(&workspace.root);
    walker.standard_filters(false).git_ignore(true).require_git(false);
    walker.filter_entry(move |entry| {
        let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
        !is_by_product(&within, &(within.name_of(entry.path()) + slash))
    });
    for entry in walker.build() {
        let entry = entry.map_err(|error| error.to_string())?;
        if entry.file_type().is_some_and(|kind| !kind.is_dir()) {
            let name = entry.path().strip_prefix(&workspace.root).unwrap_or(Path::new(""));
            names.push(if cfg!(windows) {
                workspace.name_of(entry.path()).into()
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
