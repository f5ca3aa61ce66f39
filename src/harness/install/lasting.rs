//! `npx` and `uvx` run the binary from a cache, and pnpm from a folder that is named for its
//! version. Hooks need a path that outlives those, so an install keeps a copy.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::program::Program;
use super::site::Machine;
use crate::base::private;

/// How the names of such folders start.
const PASSING: &[&str] = &["_npx", ".pnpm", "bunx-", "xfs-", "archive-v", "environments-v"];

fn is_passing(path: &Path) -> bool {
    let is_cache = |name: &str| PASSING.iter().any(|start| name.starts_with(start));
    path.ancestors().skip(1).any(|folder| {
        folder.file_name().and_then(|it| it.to_str()).is_some_and(is_cache)
            || ["pipx/.cache", ".cache/pipx", "Caches/pipx"].iter().any(|it| folder.ends_with(it))
    })
}

/// Where the copy of this program belongs, if it needs one.
pub fn place_for(program: &Program, machine: &Machine) -> Option<PathBuf> {
    let data = machine.moved("XDG_DATA_HOME").unwrap_or(machine.home.join(".local/share"));
    let name = format!("scope{}", env::consts::EXE_SUFFIX);
    is_passing(Path::new(&program.0)).then(|| data.join("scope").join("bin").join(name))
}

/// A hook that runs meanwhile gets the old binary or the new.
pub fn copy(program: &Program, to: &Path) -> io::Result<()> {
    let draft = private::draft(to)?.into_temp_path();
    fs::copy(&program.0, &draft)?;
    // Windows renames a program that is running, but does not replace it.
    if cfg!(windows) && to.exists() {
        fs::rename(to, to.with_extension("old"))?;
    }
    Ok(draft.persist(to)?)
}
