//! Creating files and folders that only their owner can read.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

pub fn create_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options that open a file for writing and create it if it is missing.
pub fn writable() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false);
    options
}

/// A temporary file beside `path`, from which it can be renamed into place.
pub fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let dir = path.parent().unwrap_or(Path::new("."));
    create_dir(dir)?;
    // Opened here because tempfile's own errors name the temporary file, which means nothing
    // to the user.
    tempfile::Builder::new().make_in(dir, |path| writable().create_new(true).open(path))
}

/// Replaces a file's content so that no reader sees part of it. Nothing is synced.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = draft(path)?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}

/// As [`replace`], but synced, and the file is read-only from the moment that it has its name.
pub fn replace_read_only(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut draft = draft(path)?;
    draft.write_all(content)?;
    draft.as_file().sync_data()?;
    // On Windows, `persist` would clear the mark.
    let (file, name) = draft.keep()?;
    drop(file);
    set_read_only(&name, true)
        .and_then(|()| let_go(path))
        .and_then(|()| fs::rename(&name, path))
        .inspect_err(|_| _ = remove_read_only(&name))
}

pub fn remove_read_only(path: &Path) -> io::Result<()> {
    let_go(path).and_then(|()| fs::remove_file(path))
}

/// Windows neither replaces nor removes a read-only file.
fn let_go(path: &Path) -> io::Result<()> {
    if cfg!(windows) && path.is_file() { set_read_only(path, false) } else { Ok(()) }
}

fn set_read_only(path: &Path, is_read_only: bool) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(is_read_only);
    fs::set_permissions(path, permissions)
}

/// Creates a file whole, unless it exists. Of several racing processes, one wins.
pub fn create_once(path: &Path, content: &[u8]) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok() {
        return Ok(());
    }
    let mut file = draft(path)?;
    file.write_all(content)?;
    file.as_file().sync_data()?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}

/// Why this user could not write `path`, or create it. Nothing is written to find out.
pub fn check_writable(path: &Path) -> io::Result<()> {
    let existing = path.ancestors().find(|path| path.exists()).unwrap_or(path);
    #[cfg(unix)]
    rustix::fs::access(existing, rustix::fs::Access::WRITE_OK)?;
    #[cfg(not(unix))]
    if existing.is_file() && fs::metadata(existing)?.permissions().readonly() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_only_file_keeps_its_mark_and_can_be_replaced_and_removed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        for content in [b"one", b"two"] {
            replace_read_only(&path, content).unwrap();
            assert!(fs::metadata(&path).unwrap().permissions().readonly());
            assert_eq!(fs::read(&path).unwrap(), content);
        }
        remove_read_only(&path).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
