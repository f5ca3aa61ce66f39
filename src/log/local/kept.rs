//! A log file that stays open from one write to the next, until another process wants it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use redb::{Database, Durability};

use super::LocalStore;
use super::lock::{Lock, Waiters};
use super::tables::Explain;
use crate::log::store::{Changes, NoteChange, Txn};
use crate::log::{LogError, Note, Result, Store, Time};

/// How often an idle holder looks for waiters, and how long it stays open with none.
const LOOK: Duration = Duration::from_millis(1);
const LINGER: Duration = Duration::from_millis(500);

pub struct KeptOpen {
    file: LocalStore,
    open: Arc<Mutex<Option<Open>>>,
}

/// Every commit is durable by itself, so it is closed simply by being dropped.
struct Open {
    db: Database,
    // After `db`, so that it is released only when that has been closed.
    _lock: Lock,
    waiters: Waiters,
    used: Instant,
    /// Its watcher ends when this is gone.
    _alive: Arc<()>,
}

fn slot(open: &Mutex<Option<Open>>) -> MutexGuard<'_, Option<Open>> {
    open.lock().unwrap_or_else(PoisonError::into_inner)
}

impl KeptOpen {
    pub fn new(file: LocalStore) -> KeptOpen {
        KeptOpen { file, open: Arc::default() }
    }

    /// The open file, unless another process is waiting for it.
    fn turn(&self) -> MutexGuard<'_, Option<Open>> {
        let mut open = slot(&self.open);
        open.take_if(|it| it.waiters.any());
        open
    }

    fn reopen(&self) -> Result<Open> {
        let (mut lock, db) = self.file.open_to_write()?;
        let failed = || LogError::io("write", &self.file.path);
        let waiters = lock.keep(&self.file.path).map_err(failed())?;
        let (alive, open) = (Arc::new(()), self.open.clone());
        let watched = Arc::downgrade(&alive);
        let watch = move || {
            while watched.strong_count() > 0 {
                std::thread::sleep(LOOK);
                // A transaction that is under way is followed by a look of its own, or by this one.
                if let Ok(mut open) = open.try_lock() {
                    open.take_if(|it| it.used.elapsed() > LINGER || it.waiters.any());
                }
            }
        };
        std::thread::Builder::new().spawn(watch).map_err(failed())?;
        Ok(Open { db, _lock: lock, waiters, used: Instant::now(), _alive: alive })
    }
}

impl Drop for KeptOpen {
    fn drop(&mut self) {
        slot(&self.open).take();
    }
}

impl Store for KeptOpen {
    fn read(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<()>) -> Result<()> {
        match &*self.turn() {
            Some(open) => self.file.guarded(|| self.file.run(&open.db, work)),
            None => self.file.read(work),
        }
    }

    fn write(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<Changes>) -> Result<()> {
        let mut kept = self.turn();
        // After a failure it is not put back.
        let open = kept.take().map_or_else(|| self.reopen(), Ok)?;
        self.file.guarded(|| {
            let changes = self.file.run(&open.db, work)?;
            if changes.rewrites_history() {
                return self.file.replace(open.db, &changes);
            } else if !changes.is_empty() {
                super::tables::commit(&open.db, &changes, Durability::Immediate)
                    .explain("write", &self.file.path)?;
            }
            *kept = Some(Open { used: Instant::now(), ..open });
            Ok(())
        })
    }

    fn note(&self, key: &str) -> Option<Note> {
        self.file.note(key)
    }

    fn put_note(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.file.put_note(key, bytes)
    }

    fn change_note(&self, key: &str, change: NoteChange) -> Result<()> {
        self.file.change_note(key, change)
    }

    fn forget_notes(&self, time: Time) {
        self.file.forget_notes(time);
    }
}
