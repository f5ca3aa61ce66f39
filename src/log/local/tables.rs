//! The tables of a log file, and a transaction over them.

use std::io::ErrorKind;
use std::ops::Bound;
use std::path::Path;

use redb::{
    Database, Durability, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable,
    TableDefinition,
};

use super::notes::NoteFiles;
use crate::base::time::Time;
use crate::log::record::LogId;
use crate::log::store::{Changes, Txn};
use crate::log::{LogError, Note, Result, Seq};

const META: TableDefinition<&str, &[u8]> = TableDefinition::new("scope_meta");
const EVENTS: TableDefinition<u64, &[u8]> = TableDefinition::new("scope_events");
// Keys are bytes because redb panics on a damaged `&str`.
const CACHE: TableDefinition<&[u8], &[u8]> = TableDefinition::new("scope_cache");

const FORMAT: u8 = 1;
const CHECKSUM: usize = 16;

pub fn initialise(db: &Database, id: &LogId) -> Result<(), redb::Error> {
    let mut txn = db.begin_write()?;
    txn.set_quick_repair(true);
    let mut meta = txn.open_table(META)?;
    meta.insert("format", [FORMAT].as_slice())?;
    meta.insert("id", id.as_slice())?;
    drop(meta);
    txn.open_table(EVENTS)?;
    txn.open_table(CACHE)?;
    Ok(txn.commit()?)
}

/// Fills a new file with the events of `old`, as `changes` has them.
pub fn copy(old: Database, new: &Database, changes: &Changes) -> Result<(), redb::Error> {
    let replaced: std::collections::HashMap<_, _> =
        changes.replaced.iter().map(|(seq, record)| (*seq, record.as_slice())).collect();
    let (source, txn) = (old.begin_read()?.open_table(EVENTS)?, new.begin_write()?);
    let mut events = txn.open_table(EVENTS)?;
    let mut end = events.upper_bound_mut(Bound::<u64>::Unbounded)?;
    for entry in source.iter()? {
        let (seq, record) = entry?;
        let record = replaced.get(&seq.value()).copied().unwrap_or(record.value());
        end.insert_before(seq.value(), record)?;
    }
    end.close()?;
    drop(events);
    txn.commit()?;
    commit(new, changes, Durability::None)
}

/// Without durability, the changes are on disk only once `db` has been closed without an error.
pub fn commit(db: &Database, changes: &Changes, durability: Durability) -> Result<(), redb::Error> {
    let mut txn = db.begin_write()?;
    txn.set_durability(durability)?;
    if changes.clear_rows {
        txn.delete_table(CACHE)?;
    }
    let (mut events, mut cache) = (txn.open_table(EVENTS)?, txn.open_table(CACHE)?);
    // A cursor is several times faster than single insertions, and refuses a key out of order.
    let mut end = events.upper_bound_mut(Bound::<u64>::Unbounded)?;
    changes.records.iter().try_for_each(|(seq, it)| end.insert_before(seq, it.as_slice()))?;
    end.close()?;
    let mut rows = changes.rows.iter().map(|(key, row)| {
        let sealed = row.map(|row| [&checksum(key.as_bytes(), row), row].concat());
        (key, sealed)
    });
    if changes.clear_rows {
        let mut end = cache.upper_bound_mut(Bound::<&[u8]>::Unbounded)?;
        let mut present = rows.by_ref().filter_map(|(key, row)| Some((key, row?)));
        present.try_for_each(|(key, row)| end.insert_before(key.as_bytes(), row.as_slice()))?;
        end.close()?;
    }
    for (key, row) in rows {
        match row {
            Some(row) => cache.insert(key.as_bytes(), row.as_slice())?,
            None => cache.remove(key.as_bytes())?,
        };
    }
    drop((events, cache));
    Ok(txn.commit()?)
}

pub struct Tables<'a> {
    path: &'a Path,
    notes: &'a NoteFiles,
    id: LogId,
    now: Time,
    events: ReadOnlyTable<u64, &'static [u8]>,
    cache: Option<ReadOnlyTable<&'static [u8], &'static [u8]>>,
}

impl<'a> Tables<'a> {
    pub fn open(txn: &ReadTransaction, path: &'a Path, notes: &'a NoteFiles) -> Result<Tables<'a>> {
        use redb::TableError::TableDoesNotExist;
        let (meta, events) = match (txn.open_table(META), txn.open_table(EVENTS)) {
            (Err(TableDoesNotExist(_)), Err(TableDoesNotExist(_))) => {
                let why = "it is another program's redb database. Choose another path";
                return Err(LogError::Foreign { path: path.to_owned(), why, is_sqlite: false });
            }
            (meta, events) => (meta.reading(path)?, events),
        };
        let value =
            |key| meta.get(key).reading(path).map(|found| found.map(|it| it.value().to_vec()));
        let damaged = |why: &str| LogError::Damaged { path: path.to_owned(), why: why.to_owned() };
        match value("format")?.as_deref() {
            Some([FORMAT]) => {}
            Some([newer]) if *newer > FORMAT => {
                return Err(LogError::TooNew(format!("{} (format {newer})", path.display())));
            }
            _ => return Err(damaged("its format number is lost")),
        }
        // Only now, since another format may have other tables.
        let events = events.reading(path)?;
        let id = value("id")?.and_then(|id| id.try_into().ok());
        let id = id.ok_or_else(|| damaged("its id is lost"))?;
        let cache = match txn.open_table(CACHE) {
            Err(TableDoesNotExist(_)) => None,
            cache => Some(cache.reading(path)?),
        };
        Ok(Tables { path, notes, id, now: Time::now(), events, cache })
    }
}

impl Txn for Tables<'_> {
    fn log_id(&self) -> LogId {
        self.id
    }

    fn now(&self) -> Time {
        self.now
    }

    fn last_record(&self) -> Result<Option<(Seq, Vec<u8>)>> {
        let last = self.events.last().reading(self.path)?;
        Ok(last.map(|(seq, record)| (seq.value(), record.value().to_vec())))
    }

    fn records(&self, from: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<bool>) -> Result<()> {
        for entry in self.events.range(from..).reading(self.path)? {
            let (seq, record) = entry.reading(self.path)?;
            if !visit(seq.value(), record.value())? {
                break;
            }
        }
        Ok(())
    }

    fn row(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let Some(cache) = &self.cache else { return Ok(None) };
        let mut place = cache.lower_bound(Bound::Included(key.as_bytes())).reading(self.path)?;
        if let Some((next, row)) = place.peek_next().reading(self.path)? {
            let (next, row) = unseal(next.value(), row.value())?;
            if next == key {
                return Ok(Some(row.to_vec()));
            }
        }
        // A flipped bit in a key hides its row, and the search then ends beside the damage.
        if let Some((previous, row)) = place.peek_prev().reading(self.path)? {
            unseal(previous.value(), row.value())?;
        }
        Ok(None)
    }

    fn rows(&self, prefix: &str, visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        let Some(cache) = &self.cache else { return Ok(()) };
        for entry in cache.range(prefix.as_bytes()..).reading(self.path)? {
            let (key, row) = entry.reading(self.path)?;
            let (key, row) = unseal(key.value(), row.value())?;
            if !key.starts_with(prefix) {
                break;
            }
            visit(key, row)?;
        }
        Ok(())
    }

    fn is_held(&self, key: &str) -> Option<bool> {
        self.notes.is_held(key)
    }

    fn note(&self, key: &str) -> Option<Note> {
        self.notes.get(key)
    }
}

/// redb does not check pages as it reads them, and cache rows have no hash chain.
fn checksum(key: &[u8], row: &[u8]) -> [u8; CHECKSUM] {
    let mut sum = [0; CHECKSUM];
    let mut hasher = blake3::Hasher::new();
    hasher.update(&(key.len() as u64).to_le_bytes()).update(key).update(row);
    hasher.finalize_xof().fill(&mut sum);
    sum
}

fn unseal<'a>(key: &'a [u8], stored: &'a [u8]) -> Result<(&'a str, &'a [u8])> {
    match (str::from_utf8(key), stored.split_first_chunk()) {
        (Ok(name), Some((sum, row))) if *sum == checksum(key, row) => Ok((name, row)),
        _ => {
            let key = crate::base::text::name(&String::from_utf8_lossy(key));
            Err(LogError::BadCache(format!("row {key} fails its checksum")))
        }
    }
}

/// Tells trouble with the disk from damage to the file.
pub trait Explain<T>: Sized {
    fn explain(self, verb: &'static str, path: &Path) -> Result<T>;

    fn reading(self, path: &Path) -> Result<T> {
        self.explain("read", path)
    }
}

impl<T, E: Into<redb::Error>> Explain<T> for Result<T, E> {
    fn explain(self, verb: &'static str, path: &Path) -> Result<T> {
        self.map_err(|error| match error.into() {
            redb::Error::Io(cause)
                if !matches!(cause.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) =>
            {
                LogError::io(verb, path)(cause)
            }
            error => LogError::Damaged { path: path.to_owned(), why: error.to_string() },
        })
    }
}
