//! Notes as small files beside the log. They take no lock and no fsync.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::log::Note;
use crate::private;
use crate::time::Time;

pub struct Notes {
    pub dir: PathBuf,
}

impl Notes {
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
        // The file's time is the note's time, so repeating a note writes no data.
        let repeated = open(&path).is_ok_and(|(file, note)| {
            note.bytes == bytes && file.set_modified(SystemTime::now()).is_ok()
        });
        if repeated {
            return Ok(());
        }
        // In place, since ext4 flushes a file that is renamed over another. The frame lets a
        // reader see a write that it has overlapped, and where the note ends.
        let framed = [&(bytes.len() as u32).to_le_bytes(), &checksum(bytes)[..], bytes].concat();
        match File::options().write(true).open(&path) {
            Ok(mut file) => file.write_all(&framed),
            Err(_) => private::replace(&path, &framed),
        }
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
        let (at, mut framed) = (file.metadata()?.modified()?.into(), Vec::with_capacity(1 << 10));
        (&mut file).take(u32::MAX.into()).read_to_end(&mut framed)?;
        if let Some(bytes) = unframe(&framed) {
            return Ok((file, Note { bytes: bytes.to_vec(), at }));
        }
        file.rewind()?;
    }
    Err(io::ErrorKind::InvalidData.into())
}
