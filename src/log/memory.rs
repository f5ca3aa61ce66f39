//! A log in memory: the view of a project that has no log yet, and a store for tests.

use std::collections::BTreeMap;

use super::record::LogId;
use super::store::{Changes, NoteChange, Txn};
use super::{LogError, Note, Result, Seq, Store};
use crate::base::time::Time;

#[derive(Clone, Default)]
pub struct Memory {
    pub id: LogId,
    pub now: Time,
    pub records: BTreeMap<Seq, Vec<u8>>,
    pub rows: BTreeMap<String, Vec<u8>>,
    pub notes: BTreeMap<String, Note>,
}

impl Txn for Memory {
    fn log_id(&self) -> LogId {
        self.id
    }

    fn now(&self) -> Time {
        self.now
    }

    fn last_record(&self) -> Result<Option<(Seq, Vec<u8>)>> {
        Ok(self.records.last_key_value().map(|(seq, bytes)| (*seq, bytes.clone())))
    }

    fn records(&self, from: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<bool>) -> Result<()> {
        for (seq, bytes) in self.records.range(from..) {
            if !visit(*seq, bytes)? {
                break;
            }
        }
        Ok(())
    }

    fn row(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.rows.get(key).cloned())
    }

    fn rows(&self, prefix: &str, visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        let rows = self.rows.range(prefix.to_owned()..);
        rows.take_while(|(key, _)| key.starts_with(prefix))
            .try_for_each(|(key, row)| visit(key, row))
    }

    fn note(&self, key: &str) -> Option<Note> {
        self.notes.get(key).cloned()
    }
}

/// Stands in for a log that must not be used. It takes no writes.
pub enum Barred {
    /// A `.scope` that has not been adopted. It reads as empty.
    NotAdopted(std::path::PathBuf),
    /// It is not clear which store has the log, for this reason.
    Unclear(String),
}

impl Store for Barred {
    fn read(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<()>) -> Result<()> {
        match self {
            Barred::NotAdopted(_) => work(&Memory { now: Time::now(), ..Memory::default() }),
            Barred::Unclear(why) => Err(LogError::Reported(why.clone())),
        }
    }

    fn write(&self, _: &mut dyn FnMut(&dyn Txn) -> Result<Changes>) -> Result<()> {
        Err(match self {
            Barred::NotAdopted(dir) => LogError::NotAdopted(dir.clone()),
            Barred::Unclear(why) => LogError::Reported(why.clone()),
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

/// Clones share one [`Memory`], so a test can move the clock or tamper beside the log.
#[cfg(any(test, feature = "fuzzing"))]
#[derive(Clone, Default)]
pub struct MemoryStore(pub std::rc::Rc<std::cell::RefCell<Memory>>);

#[cfg(any(test, feature = "fuzzing"))]
impl Store for MemoryStore {
    fn read(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<()>) -> Result<()> {
        work(&*self.0.borrow())
    }

    fn write(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<Changes>) -> Result<()> {
        let changes = work(&*self.0.borrow())?;
        let mut memory = self.0.borrow_mut();
        if let Some(id) = changes.start_over {
            *memory = Memory { id, now: memory.now, ..Memory::default() };
        }
        let clear_rows = changes.clear_rows || !changes.replaced.is_empty();
        memory.records.extend(changes.replaced.into_iter().chain(changes.records));
        if clear_rows {
            memory.rows.clear();
        }
        for (key, row) in changes.rows {
            match row {
                Some(row) => memory.rows.insert(key, row),
                None => memory.rows.remove(&key),
            };
        }
        Ok(())
    }

    fn note(&self, key: &str) -> Option<Note> {
        self.0.borrow().note(key)
    }

    fn put_note(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let mut memory = self.0.borrow_mut();
        let note = Note { bytes: bytes.to_vec(), at: memory.now };
        memory.notes.insert(key.to_owned(), note);
        Ok(())
    }

    fn change_note(&self, key: &str, change: NoteChange) -> Result<()> {
        let old = self.note(key).map(|note| note.bytes);
        change(old.as_deref()).map_or(Ok(()), |new| self.put_note(key, &new))
    }

    fn forget_notes(&self, time: Time) {
        self.0.borrow_mut().notes.retain(|_, note| note.at >= time);
    }
}
