//! A log in memory: the view of a project that has no log yet, and a store that keeps nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::record::LogId;
use super::store::{Changes, NoteChange, Txn};
use super::{Note, Result, Seq, Store};
use crate::base::time::Time;

#[derive(Clone, Default)]
pub struct Memory {
    pub id: LogId,
    /// A clock that stands still, in place of the real one.
    pub now: Option<Time>,
    pub records: BTreeMap<Seq, Vec<u8>>,
    pub rows: BTreeMap<String, Vec<u8>>,
    pub notes: BTreeMap<String, Note>,
}

impl Txn for Memory {
    fn log_id(&self) -> LogId {
        self.id
    }

    fn now(&self) -> Time {
        self.now.unwrap_or_else(Time::now)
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

/// Clones share one [`Memory`], so a test can move the clock or tamper beside the log.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<RwLock<Memory>>);

impl MemoryStore {
    pub fn memory(&self) -> RwLockReadGuard<'_, Memory> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn memory_mut(&self) -> RwLockWriteGuard<'_, Memory> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// With its clock stopped at 2026-03-01T12:00:00Z.
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn stopped() -> MemoryStore {
        let store = MemoryStore::default();
        store.memory_mut().now = Some(Time(1_772_366_400_000));
        store
    }

    #[cfg(test)]
    pub fn wait(&self, millis: i64) {
        let mut memory = self.memory_mut();
        memory.now = Some(memory.now().plus(millis));
    }
}

impl Store for MemoryStore {
    fn read(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<()>) -> Result<()> {
        work(&*self.memory())
    }

    fn write(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<Changes>) -> Result<()> {
        let changes = work(&*self.memory())?;
        let mut memory = self.memory_mut();
        if let Some(id) = changes.start_over {
            *memory = Memory { id, now: memory.now, ..Memory::default() };
        }
        let clear_rows = changes.clear_rows || !changes.replaced.is_empty();
        memory.records.extend(changes.replaced.into_iter().chain(changes.records));
        if clear_rows {
            memory.rows.clear();
        }
        for (key, row) in changes.rows.iter() {
            match row {
                Some(row) => memory.rows.insert(key, row.into()),
                None => memory.rows.remove(&key),
            };
        }
        Ok(())
    }

    fn note(&self, key: &str) -> Option<Note> {
        self.memory().note(key)
    }

    fn put_note(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let mut memory = self.memory_mut();
        let note = Note { bytes: bytes.to_vec(), at: memory.now() };
        memory.notes.insert(key.to_owned(), note);
        Ok(())
    }

    fn change_note(&self, key: &str, change: NoteChange) -> Result<()> {
        let old = self.note(key).map(|note| note.bytes);
        change(old.as_deref()).map_or(Ok(()), |new| self.put_note(key, &new))
    }

    fn forget_notes(&self, time: Time) {
        self.memory_mut().notes.retain(|_, note| note.at >= time);
    }
}
