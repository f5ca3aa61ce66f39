//! The store in a redb file, shared by any number of processes.
//!
//! The file is open for one transaction at a time and closed in between, so an idle server holds
//! nothing.

#[cfg(test)]
mod faults;
mod holders;
mod kept;
mod lock;
mod notes;
mod queue;
mod recover;
mod scratch;
mod syncs;
mod tables;

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{Builder, ConcurrencyMode, Database, DatabaseError, Durability, ReadableDatabase};

pub use self::kept::KeptOpen;
use self::lock::{Lock, Mode};
pub use self::notes::NoteFiles;
pub use self::recover::Recovery;
use self::scratch::Scratch;
use self::syncs::Sparing;
use self::tables::{Explain, Tables};
use super::memory::Memory;
use super::record::LogId;
use super::store::{Changes, NoteChange, Txn};
use super::{LogError, Note, Result, Store, random_id};
use crate::base::time::Time;
use crate::base::{deadline, panics, private};

const REDB_MAGIC: &[u8] = b"redb\x1a\x0a\xa9\x0d\x0a";
/// Where each of redb's two commit slots gives the version of its file format.
const REDB_VERSIONS_AT: [usize; 2] = [64, 192];
/// redb calls these corrupt. If both slots agree on one, it is no accident.
const LATER_REDB_VERSIONS: std::ops::Range<u8> = 4..16;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
/// The extension of the file that says that the log has moved to a database.
pub const REMOTE: &str = "remote";
/// redb's default of 1 GiB would fill during a long scan.
const PAGE_CACHE: usize = 1 << 20;
/// A reader goes through most pages once, and is quicker if their memory stays in the processor's cache.
const READ_CACHE: usize = 256 << 10;

type Reading = Box<dyn ReadableDatabase + Send>;

pub struct LocalStore {
    path: PathBuf,
    notes: NoteFiles,
    /// How long a transaction waits for the lock.
    patience: Duration,
    writes_if_connected: bool,
    read_cache: usize,
    reads_twice: Cell<bool>,
    /// The file between the two reads.
    left_open: Cell<Option<(Reading, Lock)>>,
    #[cfg(test)]
    disk: Option<std::sync::Arc<std::sync::Mutex<faults::Disk>>>,
}

/// `log.redb.lock` for `log.redb`.
pub fn sibling(log: &Path, extension: &str) -> PathBuf {
    let mut name = log.as_os_str().to_owned();
    name.push(format!(".{extension}"));
    name.into()
}

impl LocalStore {
    pub fn new(path: &Path, patience: Duration) -> LocalStore {
        // Every route to the file must lead to the same lock.
        let path = if path.is_symlink() { dunce::canonicalize(path).ok() } else { None }
            .unwrap_or_else(|| path.to_owned());
        LocalStore {
            notes: NoteFiles { dir: sibling(&path, "notes") },
            path,
            patience,
            writes_if_connected: false,
            read_cache: READ_CACHE,
            reads_twice: Cell::default(),
            left_open: Cell::default(),
            #[cfg(test)]
            disk: None,
        }
    }

    /// For a process that reads a few rows and ends. Fresh memory for a page costs it more than
    /// reading the page again.
    pub fn for_few_rows(self) -> LocalStore {
        LocalStore { read_cache: 0, ..self }
    }

    /// For bringing a log home from a database.
    pub fn even_if_connected(self) -> LocalStore {
        LocalStore { writes_if_connected: true, ..self }
    }

    /// Takes the file out of use, unless it has moved on from `head`. `redirect` runs first, with
    /// every writer shut out. Returns where the file is kept, if it is.
    pub fn retire(
        &self,
        head: super::Head,
        keep: bool,
        redirect: impl FnOnce() -> Result<()>,
    ) -> Result<Option<PathBuf>> {
        let dir = self.path.parent().unwrap_or(Path::new("."));
        private::create_dir(dir).map_err(LogError::io("create", dir))?;
        let deadline = deadline::after(self.patience);
        let _lock = self.lock(Mode::Write, deadline)?;
        if !self.exists()? {
            return redirect().map(|()| None);
        }
        self.guarded(|| {
            self.run(&*self.open_to_read(deadline)?, &mut |txn| {
                super::restore::expect_head(txn, head)
            })
        })?;
        redirect()?;
        let kept = keep.then(|| self.set_aside_path());
        match &kept {
            Some(kept) => fs::rename(&self.path, kept),
            None => fs::remove_file(&self.path),
        }
        .map_err(LogError::io("remove", &self.path))?;
        Ok(kept)
    }

    fn set_aside_path(&self) -> PathBuf {
        sibling(&self.path, &format!("set-aside-{}", Time::now().0))
    }

    /// Whether there is a log. Fails if something else is in its place.
    fn exists(&self) -> Result<bool> {
        let path = self.path.clone();
        let foreign =
            |why| Err(LogError::Foreign { path: self.path.clone(), why, is_sqlite: false });
        match fs::metadata(&path) {
            Ok(metadata) if metadata.is_file() => {}
            Ok(_) => return foreign("it is a folder or a device. Name a file"),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            Err(error) => return Err(LogError::io("read", &path)(error)),
        }
        let mut start = Vec::with_capacity(256);
        match File::open(&path).and_then(|file| file.take(256).read_to_end(&mut start)) {
            // Windows refuses to read bytes that redb has locked in another process.
            Err(_) if cfg!(windows) => return Ok(true),
            read => read.map_err(LogError::io("read", &path))?,
        };
        if start.starts_with(REDB_MAGIC) {
            match REDB_VERSIONS_AT.map(|at| start.get(at)) {
                [Some(one), Some(other)] if one == other && LATER_REDB_VERSIONS.contains(one) => {
                    Err(LogError::TooNew(format!("{} (redb format {one})", path.display())))
                }
                _ => Ok(true),
            }
        } else if start.starts_with(SQLITE_MAGIC) {
            Err(LogError::Foreign { path, why: "it is a SQLite database", is_sqlite: true })
        } else if start.is_empty() {
            Err(LogError::Damaged { path, why: "the file is empty".to_owned() })
        } else if sibling(&path, "lock").exists() {
            Err(LogError::Damaged { path, why: "its first bytes were overwritten".to_owned() })
        } else {
            foreign("it is some other file. Choose another path")
        }
    }

    /// Nothing is written to a file, or beside it, before it is known to be a log.
    fn confirm_ours(&self) -> Result<()> {
        self.read(&mut |_| Ok(()))
    }

    /// Builds a log under another name and then renames it, so that a crash leaves the old file or
    /// the new one, whole. The old one lives on as `keep_as`. The caller holds the write lock.
    fn publish(
        &self,
        id: &LogId,
        keep_as: Option<&Path>,
        fill: impl FnOnce(&Database) -> Result<(), redb::Error>,
    ) -> Result<()> {
        let (draft, failed) = (sibling(&self.path, "draft"), || LogError::io("create", &self.path));
        private::writable().truncate(true).open(&draft).map_err(failed())?;
        let build = || -> Result<(), redb::Error> {
            let db = Builder::new().set_cache_size(PAGE_CACHE).create(&draft)?;
            tables::initialise(&db, id)?;
            fill(&db)?;
            Ok(db.close()?)
        };
        build().explain("create", &self.path).inspect_err(|_| _ = fs::remove_file(&draft))?;
        if let Some(kept) = keep_as {
            fs::hard_link(&self.path, kept)
                .or_else(|_| fs::copy(&self.path, kept).map(drop))
                .map_err(failed())?;
        }
        fs::rename(&draft, &self.path).map_err(failed())?;
        // The folder may be new as well, so its own entry is synced too.
        #[cfg(unix)]
        for dir in self.path.ancestors().skip(1).take(2).filter_map(|dir| File::open(dir).ok()) {
            dir.sync_all().map_err(failed())?;
        }
        Ok(())
    }

    fn lock(&self, mode: Mode, deadline: Instant) -> Result<Lock> {
        lock::acquire(&self.path, mode, deadline).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => self.busy(),
            _ => LogError::io(verb(mode), &self.path)(error),
        })
    }

    fn busy(&self) -> LogError {
        let (place, advice) = (self.path.display().to_string(), holders::describe(&self.path));
        LogError::Busy { place, waited: self.patience, advice }
    }

    /// Waits out a process that holds redb's lock without holding ours.
    fn open<T>(
        &self,
        mode: Mode,
        deadline: Instant,
        open: impl Fn(&Builder) -> Result<T, DatabaseError>,
    ) -> Result<T> {
        use DatabaseError::{DatabaseAlreadyOpen, LockProtocolMismatch};
        loop {
            match open(Builder::new().set_cache_size(PAGE_CACHE)) {
                Err(DatabaseAlreadyOpen | LockProtocolMismatch) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                Err(DatabaseAlreadyOpen | LockProtocolMismatch) => return Err(self.busy()),
                opened => return opened.explain(verb(mode), &self.path),
            }
        }
    }

    fn run<T>(
        &self,
        db: &dyn ReadableDatabase,
        work: &mut dyn FnMut(&dyn Txn) -> Result<T>,
    ) -> Result<T> {
        let txn = db.begin_read().reading(&self.path)?;
        work(&Tables::open(&txn, &self.path, &self.notes)?)
    }

    /// The caller holds the lock.
    fn open_to_read(&self, deadline: Instant) -> Result<Reading> {
        self.open(Mode::Read, deadline, |builder| -> Result<Reading, _> {
            // In this mode a reader does not load the map of free pages, which grows with the file. It
            // still excludes our writers, but needs a disk that can lock a range of bytes.
            let mut light = Builder::new();
            light
                .set_cache_size(self.read_cache)
                .set_concurrency_mode(ConcurrencyMode::SingleWriter);
            match light.open_read_only(&self.path).or_else(|_| builder.open_read_only(&self.path)) {
                Err(DatabaseError::RepairAborted) => {
                    let scratch = Scratch::over(File::open(&self.path)?)?;
                    Ok(Box::new(builder.create_with_backend(scratch)?))
                }
                opened => Ok(Box::new(opened?)),
            }
        })
    }

    /// Creates the log if there is none.
    fn open_to_write(&self) -> Result<(Lock, Database)> {
        self.read_twice(false);
        if !sibling(&self.path, "lock").exists() {
            self.confirm_ours()?;
            let dir = self.path.parent().unwrap_or(Path::new("."));
            private::create_dir(dir).map_err(LogError::io("create", dir))?;
        }
        let deadline = deadline::after(self.patience);
        let lock = self.lock(Mode::Write, deadline)?;
        if !self.writes_if_connected && sibling(&self.path, REMOTE).exists() {
            return Err(LogError::Other(
                "the log has just been moved to a database. Try again".into(),
            ));
        } else if !self.exists()? {
            self.publish(&random_id(), None, |_| Ok(()))?;
        }
        let open = |builder: &Builder| {
            #[cfg(test)]
            if let Some(disk) = &self.disk {
                return builder
                    .create_with_backend(Sparing::over(faults::Faulty::over(&self.path, disk)?));
            }
            let file = File::options().read(true).write(true).open(&self.path)?;
            builder.create_with_backend(Sparing::over(FileBackend::new(file)))
        };
        Ok((lock, self.guarded(|| self.open(Mode::Write, deadline, open))?))
    }

    /// For changes that need a new file. The caller holds the write lock.
    fn replace(&self, db: Database, changes: &Changes) -> Result<()> {
        let (id, last) = self.run(&db, &mut |txn| Ok((txn.log_id(), txn.last_record()?)))?;
        match changes.start_over {
            Some(id) => {
                drop(db);
                self.publish(&id, last.map(|_| self.set_aside_path()).as_deref(), |_| Ok(()))
            }
            // Free pages of the old file may hold the old bodies.
            None => self.publish(&id, None, |new| tables::copy(db, new, changes)),
        }
    }

    /// Some kinds of damage make redb panic.
    fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        panics::catch(work).unwrap_or_else(|panic| {
            let why = format!("it could not be read ({})", crate::base::text::line(&panic, 200));
            Err(LogError::Damaged { path: self.path.clone(), why })
        })
    }
}

fn verb(mode: Mode) -> &'static str {
    match mode {
        Mode::Read => "read",
        Mode::Write => "write",
    }
}

impl Store for LocalStore {
    fn read(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<()>) -> Result<()> {
        let (left_open, stays_open) = (self.left_open.take(), self.reads_twice.take());
        if left_open.is_none() && !self.exists()? {
            return work(&Memory::default());
        }
        self.guarded(|| {
            let open = || -> Result<_> {
                let deadline = deadline::after(self.patience);
                let lock = self.lock(Mode::Read, deadline)?;
                Ok((self.open_to_read(deadline)?, lock))
            };
            let open = left_open.map_or_else(open, Ok)?;
            self.run(&*open.0, work)?;
            self.left_open.set(stays_open.then_some(open));
            Ok(())
        })
    }

    fn read_twice(&self, will: bool) {
        self.reads_twice.set(will);
        self.left_open.take();
    }

    fn write(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<Changes>) -> Result<()> {
        let (_lock, db) = self.open_to_write()?;
        self.guarded(|| {
            let changes = self.run(&db, work)?;
            if changes.rewrites_history() {
                return self.replace(db, &changes);
            } else if !changes.is_empty() {
                // Closing makes a durable two-phase commit, with the state that quick repair needs.
                // The changes ride on that one, since a commit of their own would cost more syncs.
                tables::commit(&db, &changes, Durability::None).explain("write", &self.path)?;
            }
            db.close().explain("write", &self.path)
        })
    }

    fn note(&self, key: &str) -> Option<Note> {
        self.notes.get(key)
    }

    fn put_note(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.change_note(key, &mut |_| Some(bytes.to_vec()))
    }

    fn change_note(&self, key: &str, change: NoteChange) -> Result<()> {
        if !self.notes.dir.exists() {
            if !self.exists()? {
                return Ok(());
            }
            self.confirm_ours()?;
        }
        let changed = self.notes.change(key, deadline::after(self.patience), change);
        changed.map_err(LogError::io("write", &self.notes.dir))
    }

    fn hold(&self, key: &str) {
        // Without it, only the pid shows whether this process lives.
        let _ = self.notes.hold(key);
    }

    fn is_held(&self, key: &str) -> Option<bool> {
        self.notes.is_held(key)
    }

    fn forget_notes(&self, time: Time) {
        self.notes.forget(time);
    }
}
