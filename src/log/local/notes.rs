//! Notes as small files beside the log. They take no fsync, and a reader takes no lock.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use super::queue::wait_until;
use crate::base::private;
use crate::base::time::Time;
use crate::log::Note;
use crate::log::store::NoteChange;

pub struct NoteFiles {
    pub dir: PathBuf,
}

impl NoteFiles {
    /// Keys hold callers' text, so the file is named by a hash.
    fn path(&self, key: &str) -> PathBuf {
        self.dir.join(&blake3::hash(key.as_bytes()).to_hex()[..32])
    }

    pub fn get(&self, key: &str) -> Option<Note> {
        open(&self.path(key)).ok().map(|(_, note)| note)
    }

    pub fn all(&self) -> Vec<Note> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries.filter_map(|entry| open(&entry.path()).ok()).map(|(_, note)| note).collect()
    }

    pub fn put(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.path(key);
        if open(&path).is_ok_and(|found| repeats(found, bytes)) {
            return Ok(());
        }
        write(&path, bytes)
    }

    /// Only a change of the bytes takes the lock, which is this note's alone.
    pub fn change(&self, key: &str, deadline: Instant, change: NoteChange) -> io::Result<()> {
        let path = self.path(key);
        let found = open(&path).ok();
        let Some(new) = change(found.as_ref().map(|(_, note)| &*note.bytes)) else { return Ok(()) };
        let seen = found.as_ref().map(|(_, note)| note.bytes.clone());
        if found.is_some_and(|found| repeats(found, &new)) {
            return Ok(());
        }
        seen.is_none().then(|| private::create_dir(&self.dir)).transpose()?;
        // A file of its own, since on Windows a lock keeps readers out.
        let mut lock = private::writable().open(path.with_extension("lock"))?;
        // Or it would be forgotten while it is in use.
        let _ = lock.set_modified(SystemTime::now());
        if lock.try_lock().is_err() {
            lock = wait_until(deadline, move || lock.lock().map(|()| lock))?;
        }
        let old = self.get(key).map(|note| note.bytes);
        let new = if old == seen { Some(new) } else { change(old.as_deref()) };
        let changed = new.map_or(Ok(()), |new| write(&path, &new));
        drop(lock);
        changed
    }

    pub fn remove(&self, key: &str) {
        let _ = fs::remove_file(self.path(key));
    }

    pub fn remove_if(&self, is_unwanted: impl Fn(Note) -> bool) {
        for entry in fs::read_dir(&self.dir).into_iter().flatten().flatten() {
            if open(&entry.path()).is_ok_and(|(_, note)| is_unwanted(note)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// The lock is taken before the file has its name, and is never let go.
    pub fn hold(&self, key: &str) -> io::Result<()> {
        if self.dir.exists() && !self.path(key).exists() {
            let draft = private::draft(&self.path(key))?;
            draft.as_file().lock()?;
            std::mem::forget(draft.persist_noclobber(self.path(key))?);
        }
        Ok(())
    }

    pub fn is_held(&self, key: &str) -> Option<bool> {
        match File::open(self.path(key)).ok()?.try_lock_shared() {
            Ok(()) => Some(false),
            Err(fs::TryLockError::WouldBlock) => Some(true),
            Err(_) => None,
        }
    }

    pub fn forget(&self, time: Time) {
        for entry in fs::read_dir(&self.dir).into_iter().flatten().flatten() {
            let modified = entry.metadata().and_then(|metadata| metadata.modified());
            if modified.is_ok_and(|modified| Time::from(modified) < time) {
                // One that stays is only clutter.
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // In place, since ext4 flushes a file that is renamed over another. The frame lets a
    // reader see a write that it has overlapped, and where the note ends.
    let framed = [&(bytes.len() as u32).to_le_bytes(), &checksum(bytes)[..], bytes].concat();
    match File::options().write(true).open(path) {
        Ok(mut file) => file.write_all(&framed),
        Err(_) => private::replace(path, &framed),
    }
}

/// The file's time is the note's time, so repeating a note writes no data.
fn repeats((file, note): (File, Note), bytes: &[u8]) -> bool {
    note.bytes == bytes && file.set_modified(SystemTime::now()).is_ok()
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    blake3::hash(bytes).as_bytes().as_chunks().0[0]
}

fn unframe(framed: &[u8]) -> Option<&[u8]> {
    let (length, rest) = framed.split_first_chunk()?;
    let (sum, rest) = rest.split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize).filter(|bytes| checksum(bytes) == *sum)
}

fn open(path: &Path) -> io::Result<(File, Note)> {
    let mut file = File::open(path)?;
    for _ in 0..3 {
        let metadata = file.metadata()?;
        let length = metadata.len().min(u32::MAX.into());
        let (at, mut framed) =
            (metadata.modified()?.into(), Vec::with_capacity(length.min(1 << 16) as usize));
        (&mut file).take(length).read_to_end(&mut framed)?;
        if let Some(bytes) = unframe(&framed) {
            return Ok((file, Note { bytes: bytes.to_vec(), at }));
        }
        file.rewind()?;
    }
    Err(io::ErrorKind::InvalidData.into())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn no_change_is_lost_and_a_repeat_needs_no_lock() {
        let dir = tempfile::tempdir().unwrap();
        let notes = NoteFiles { dir: dir.path().join("notes") };
        let later = Instant::now() + Duration::from_secs(600);
        let grow = |old: Option<&[u8]>| Some([old.unwrap_or_default(), b"x"].concat());
        std::thread::scope(|threads| {
            for _ in 0..8 {
                threads.spawn(|| {
                    (0..100).for_each(|_| notes.change("key", later, &mut { grow }).unwrap())
                });
            }
        });
        assert_eq!(notes.get("key").unwrap().bytes.len(), 800);

        let lock = File::open(notes.path("key").with_extension("lock")).unwrap();
        lock.lock().unwrap();
        notes.change("key", Instant::now(), &mut |old| old.map(Vec::from)).unwrap();
        let refused = notes.change("key", Instant::now(), &mut { grow }).unwrap_err();
        assert_eq!(refused.kind(), io::ErrorKind::TimedOut);
    }
}
