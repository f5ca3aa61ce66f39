//! Writing a report to a file that is not a log's.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::domain::refuse;
use crate::error::Result;
use crate::workspace::{Workspace, file};

pub fn write(workspace: &Workspace, path: &Path, content: &str) -> Result<()> {
    if is_beside(&workspace.log, path) || is_database(path) {
        refuse!(
            CannotWrite,
            "{} belongs to a log, and was left alone",
            path.display(),
            hint = "Give -o another file"
        );
    }
    match fs::write(path, content) {
        Ok(()) => Ok(()),
        Err(cause) => {
            refuse!(CannotWrite, "cannot write the report to {}: {cause}", path.display())
        }
    }
}

/// The log, even if it does not exist yet, or one of the files that are named after it.
fn is_beside(log: &Path, path: &Path) -> bool {
    let name =
        |path| file::resolve(&std::path::absolute(path).unwrap_or_else(|_| Path::to_owned(path)));
    let (log_name, path_name) = (name(log), name(path));
    let rest = path_name
        .as_os_str()
        .as_encoded_bytes()
        .strip_prefix(log_name.as_os_str().as_encoded_bytes());
    matches!(rest, Some(rest @ ([] | [b'.', ..])) if rest != b".html" && rest != b".md")
        || (path.is_file() && same_file::is_same_file(log, path).unwrap_or(false))
}

/// Any project's log. Only a plain file is opened, since a pipe would wait for a writer.
fn is_database(path: &Path) -> bool {
    let mut magic = [0; 5];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && &magic == b"redb\x1a"
}
