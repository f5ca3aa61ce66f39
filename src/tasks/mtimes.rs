//! Cargo, make and their like rebuild what is newer than its output. `mv` and `cp -p` put other
//! content in place under an old time, and the old binary would then pass for it.

use std::collections::BTreeSet;
use std::path::Path;

use super::catalog::{Catalog, Task};
use super::snapshot::Snapshot;

/// Leaves the tools of `task` no way to take what they made earlier for its present inputs.
pub fn freshen(root: &Path, catalog: &Catalog, snapshot: &Snapshot, task: &Task) {
    let parts = catalog.inputs(task).into_iter().filter_map(|part| snapshot.parts.get(part));
    let files = parts.flat_map(|part| &part.files).map(|(name, _)| name.as_str());
    if catalog.goes_by_mtime(task) {
        touch_moved(root, files.clone());
    }
    let python = files.map(Path::new).filter(|it| it.extension().is_some_and(|it| it == "py"));
    for dir in BTreeSet::from_iter(python.filter_map(Path::parent)) {
        remove_old_bytecode(&root.join(dir));
    }
}

/// Python knows a source only by its size and its time in whole seconds, so it misses an edit that
/// comes quickly and keeps the size.
fn remove_old_bytecode(dir: &Path) {
    let written = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let entries = dir.join("__pycache__").read_dir().into_iter().flatten().flatten();
    for cached in entries.filter(|it| it.file_name().as_encoded_bytes().ends_with(b".pyc")) {
        let name = cached.file_name();
        let source = format!("{}.py", name.to_string_lossy().split('.').next().unwrap_or(""));
        if written(&dir.join(source)) >= written(&cached.path()) {
            // If it cannot be removed, Python could not have written it either.
            let _ = std::fs::remove_file(cached.path());
        }
    }
}

/// Gives the present time to each file that came into place after it was last written.
#[cfg(unix)]
fn touch_moved<'a>(root: &Path, files: impl Iterator<Item = &'a str>) {
    use std::collections::HashMap;
    use std::os::unix::fs::MetadataExt;

    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};

    // When it was last written, and when it was last written or moved. No program can set that.
    let times =
        |it: std::fs::Metadata| ((it.mtime(), it.mtime_nsec()), (it.ctime(), it.ctime_nsec()));
    let moved_at = |path: &Path| {
        let (written, changed) = times(root.join(path).symlink_metadata().ok()?);
        (changed > written).then_some(changed)
    };
    let (mut folders, mut moved) = (HashMap::new(), Vec::new());
    for file in files.map(Path::new) {
        let path = root.join(file);
        let (Ok(target), Ok(entry)) = (path.metadata(), path.symlink_metadata()) else { continue };
        let above = file.ancestors().skip(1).filter(|dir| dir.file_name().is_some());
        let above = above.filter_map(|dir| *folders.entry(dir).or_insert_with(|| moved_at(dir)));
        let (written, changed) = times(target);
        if above.chain([changed, times(entry).1]).any(|placed| placed > written) {
            moved.push((written, path));
        }
    }
    // In their old order, so that a generated file stays newer than its source.
    moved.sort();
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    for (_, path) in moved {
        // A file that cannot be touched is not one that this user has moved.
        let times = Timestamps { last_access: now, last_modification: now };
        let _ = utimensat(CWD, &path, &times, AtFlags::empty());
    }
}

/// Nothing here tells when a file was moved.
#[cfg(not(unix))]
fn touch_moved<'a>(_: &Path, _: impl Iterator<Item = &'a str>) {}
