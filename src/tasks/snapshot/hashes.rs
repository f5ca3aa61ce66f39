//! Hashing files, and not hashing them again while they provably have not changed.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::HashedFile;
use crate::base::time::Time;
use crate::base::{private, progress};
use crate::workspace::Workspace;

/// A file changed this recently could change again within one tick of the disk's clock.
#[cfg(unix)]
const SETTLING: i64 = 2 * crate::base::time::SECOND;

/// What identifies one state of one file. Size and mtime can be kept through an edit, but no
/// program can set the ctime.
type FileStamp = [u8; 40];
type FileHash = [u8; 32];
const RECORD: usize = size_of::<FileStamp>() + size_of::<FileHash>();

/// The threads share one count of their progress.
const REPORTED_TOGETHER: usize = 32;

/// Stamps and hashes, sorted by stamp. It holds no names, so it loads without parsing.
#[derive(Default)]
pub struct HashCache(Vec<u8>);

impl HashCache {
    fn records(&self) -> &[[u8; RECORD]] {
        self.0.as_chunks().0
    }

    fn get(&self, stamp: &FileStamp) -> Option<FileHash> {
        // By words, since `memcmp` goes byte by byte in a static build.
        fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
            bytes[..size_of::<FileStamp>()].as_chunks().0.iter().map(|it| u64::from_be_bytes(*it))
        }
        let at = self.records().binary_search_by(|record| words(record).cmp(words(stamp))).ok()?;
        self.records()[at].last_chunk().copied()
    }
}

fn path(workspace: &Workspace) -> PathBuf {
    workspace.beside_log("tasks").join(format!("hashes-{}", workspace.checkout()))
}

pub fn load(workspace: &Workspace) -> HashCache {
    let mut bytes = if workspace.barred().is_none() {
        fs::read(path(workspace)).unwrap_or_default()
    } else {
        Vec::new()
    };
    let sum = bytes.split_off(bytes.len().saturating_sub(size_of::<FileHash>()));
    if blake3::hash(&bytes) == sum[..] { HashCache(bytes) } else { HashCache::default() }
}

struct Seen {
    entry: HashedFile,
    stamp: Option<FileStamp>,
    was_known: bool,
}

/// The files for which `sort_into` has an answer, each with that. It runs on the hashing threads.
pub fn of<T: Send>(
    workspace: &Workspace,
    names: &[&OsString],
    known: &HashCache,
    sort_into: &(dyn Fn(&str) -> Option<T> + Sync),
) -> Result<impl Iterator<Item = (HashedFile, T)> + use<T>, String> {
    let (threads, now) = (std::thread::available_parallelism().map_or(1, usize::from), Time::now());
    let share = names.len().div_ceil(threads).max(256);
    let (total, done) = (names.len() as u64, &AtomicU64::new(0));
    let shares: Vec<_> = std::thread::scope(|scope| {
        let see_all = |names: &[&OsString]| -> Result<Vec<_>, String> {
            let mut all = Vec::with_capacity(names.len());
            for some in names.chunks(REPORTED_TOGETHER) {
                for name in some {
                    let Some(sort) = sort_into(&name.to_string_lossy()) else { continue };
                    all.extend(see(&workspace.root, name, known, now)?.map(|seen| (seen, sort)));
                }
                let count = some.len() as u64;
                progress::report("files", done.fetch_add(count, Ordering::Relaxed) + count, total);
            }
            Ok(all)
        };
        let running: Vec<_> =
            names.chunks(share).map(|names| scope.spawn(move || see_all(names))).collect();
        running
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|_| Err("hashing failed".into())))
            .collect::<Result<_, _>>()
    })?;
    // Reading creates nothing in a project that has never run a task.
    if shares.iter().flatten().any(|(seen, _)| seen.stamp.is_some() && !seen.was_known)
        && workspace.beside_log("tasks").exists()
    {
        let mut records: Vec<_> = shares
            .iter()
            .flatten()
            .filter_map(|(seen, _)| Some((seen.stamp?, seen.entry.1)))
            .collect();
        records.sort_unstable();
        let mut bytes: Vec<u8> =
            records.iter().flat_map(|(stamp, hash)| stamp.iter().chain(hash)).copied().collect();
        bytes.extend(blake3::hash(&bytes).as_bytes());
        // Without it the next snapshot is only slower.
        let _ = private::replace(&path(workspace), &bytes);
    }
    Ok(shares.into_iter().flatten().map(|(seen, sort)| (seen.entry, sort)))
}

/// `None` if there is no such file any more.
fn see(root: &Path, name: &OsString, known: &HashCache, now: Time) -> Result<Option<Seen>, String> {
    let path = root.join(name);
    let name = name.to_string_lossy().into_owned();
    let seen = fs::symlink_metadata(&path).and_then(|metadata| {
        let stamp = stamp(&metadata, now).filter(|_| metadata.is_file());
        let remembered = stamp.as_ref().and_then(|stamp| known.get(stamp));
        Ok((remembered.map_or_else(|| hash(&path, &metadata), Ok)?, stamp, remembered.is_some()))
    });
    match seen {
        Ok((hash, stamp, was_known)) => Ok(Some(Seen { entry: (name, hash), stamp, was_known })),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(format!(
            "{} cannot be read ({error}); fix that, or ignore the file",
            crate::base::text::name(&name)
        )),
    }
}

/// A symlink counts for where it points and, if that is a file, for what it holds.
fn hash(path: &Path, metadata: &Metadata) -> io::Result<FileHash> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&[metadata.is_symlink().into(), is_executable(metadata).into()]);
    if metadata.is_symlink() {
        hasher.update(fs::read_link(path)?.as_os_str().as_encoded_bytes()).update(b"\0");
    }
    if metadata.is_file() || path.is_file() {
        hasher.update_reader(File::open(path)?)?;
    }
    Ok(hasher.finalize().into())
}

#[cfg(unix)]
fn stamp(metadata: &Metadata, now: Time) -> Option<FileStamp> {
    use std::os::unix::fs::MetadataExt;
    let nanoseconds =
        |seconds: i64, rest: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest) as u64;
    let (changed, modified) = (
        nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
    );
    let fields =
        [metadata.ino(), metadata.dev(), metadata.size(), changed, modified].map(u64::to_be_bytes);
    fields
        .as_flattened()
        .try_into()
        .ok()
        .filter(|_| now.since(Time((changed / 1_000_000) as i64)) > SETTLING)
}

/// With no ctime nothing proves a file unchanged, so each is hashed every time.
#[cfg(not(unix))]
fn stamp(_: &Metadata, _: Time) -> Option<FileStamp> {
    None
}

fn is_executable(_metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(_metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    return false;
}
