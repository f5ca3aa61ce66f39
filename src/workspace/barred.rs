//! A log that must not be used.

use std::path::{Path, PathBuf};

use crate::log::store::{Changes, NoteChange, Txn};
use crate::log::{LogError, Memory, Note, Result, Store, Time};

/// Stands in for it, and takes no writes.
pub enum Barred {
    /// A `.scope` that has not been adopted. It reads as empty.
    NotAdopted(PathBuf),
    /// It is not clear which store has the log, for this reason.
    Unclear(String),
}

impl Store for Barred {
    fn read(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<()>) -> Result<()> {
        match self {
            Barred::NotAdopted(_) => work(&Memory::default()),
            Barred::Unclear(why) => Err(LogError::Other(why.clone())),
        }
    }

    fn write(&self, _: &mut dyn FnMut(&dyn Txn) -> Result<Changes>) -> Result<()> {
        Err(match self {
            Barred::NotAdopted(dir) => LogError::Other(not_adopted(dir)),
            Barred::Unclear(why) => LogError::Other(why.clone()),
        })
    }

    fn note(&self, _: &str) -> Option<Note> {
        None
    }

    fn put_note(&self, _: &str, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn change_note(&self, _: &str, _: NoteChange) -> Result<()> {
        Ok(())
    }

    fn forget_notes(&self, _: Time) {}
}

/// Why a `.scope` folder is passed over.
pub fn not_adopted(dir: &Path) -> String {
    format!(
        "{} came with a clone or is a symlink, so it is not used. If you trust it, adopt it by \
         running `scope init --here` beside it",
        dir.display()
    )
}
