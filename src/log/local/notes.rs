//! Notes as small files beside the log. They take no lock and no fsync.

use std::fs::{self, File};
use std::io::{self, Read};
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
        if repeated { Ok(()) } else { private::replace(&path, bytes) }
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

fn open(path: &Path) -> io::Result<(File, Note)> {
    let mut file = File::open(path)?;
    let mut note = Note { bytes: Vec::new(), at: file.metadata()?.modified()?.into() };
    file.read_to_end(&mut note.bytes)?;
    Ok((file, note))
}
