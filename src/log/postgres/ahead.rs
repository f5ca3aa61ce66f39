//! Reading cache rows and notes ahead of need. The rules ask for one at a time, and a round trip
//! for each would make a distant database too slow for a hook.

use std::collections::{BTreeMap, HashMap};

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::columns::{column, range};
use super::connection::Statement;
use super::{PostgresStore, notes};
use crate::log::{Note, Result};

/// How many questions about one table, or about notes, are put singly.
const FEW: usize = 4;
/// The most rows that are first read on a guess.
const SMALL_TABLE: i64 = 1_024;
/// Presence is shorter than this. Longer notes are most of the bytes, and seldom wanted together.
const SHORT_NOTE: i32 = 512;

/// Prefixes of rows, and keys of notes.
#[derive(Default)]
pub struct Wanted {
    pub rows: Vec<String>,
    pub notes: Vec<String>,
}

/// The cache rows that one transaction has read. No other writer can change them meanwhile.
#[derive(Default)]
pub struct RowsAhead {
    rows: BTreeMap<String, Vec<u8>>,
    /// Every row whose key starts with one of these is in `rows`.
    whole: Vec<String>,
    /// By table.
    misses: HashMap<String, usize>,
}

impl RowsAhead {
    pub fn covers(&self, key: &str) -> bool {
        self.whole.iter().any(|prefix| key.starts_with(prefix))
    }

    /// Reads the rows under `prefixes` in one round trip, unless there are `limit` or more.
    pub fn fetch(&mut self, store: &PostgresStore, prefixes: &[String], limit: i64) -> Result<()> {
        let wanted: Vec<_> = prefixes.iter().filter(|it| !self.covers(it)).cloned().collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let rows = store.query(RowsAhead::query(store, &wanted, limit))?;
        self.take(wanted, &rows)
    }

    pub fn query<'a>(store: &'a PostgresStore, prefixes: &[String], limit: i64) -> Statement<'a> {
        let ranges = prefixes.iter().map(|it| range(it)).map(|(low, high)| (low.to_vec(), high));
        let (low, high): (Vec<_>, Vec<_>) = ranges.unzip();
        let sql = "with found as (
                       select key, value from unnest($2, $3) wanted(low, high), lateral (
                           select key, value from scope.cache
                           where project = $1 and slot >= low and slot < high limit $4) rows)
                   select fits, key, value
                   from (select count(*) < $4 as fits from found) size left join found on fits";
        let select = store.statement(sql).with(low, Type::BYTEA_ARRAY);
        select.with(high, Type::BYTEA_ARRAY).with(limit, Type::INT8)
    }

    /// Takes the answer to [`RowsAhead::query`].
    pub fn take(&mut self, wanted: Vec<String>, rows: &[Row]) -> Result<()> {
        for row in rows {
            if !column::<bool>(row, 0)? {
                return Ok(());
            } else if let Some(key) = column(row, 1)? {
                self.rows.insert(String::from_utf8_lossy(key).into_owned(), column(row, 2)?);
            }
        }
        self.whole.extend(wanted);
        Ok(())
    }

    /// Whether all that starts with `key` is at hand. A table that is asked about again and again
    /// is read whole, and the more often, the longer it may be.
    pub fn has(&mut self, store: &PostgresStore, key: &str) -> Result<bool> {
        // A key is a version, a table and the rest, with slashes between.
        let table = key.match_indices('/').nth(1).map(|(slash, _)| &key[..=slash]);
        if let Some(table) = table.filter(|_| !self.covers(key)) {
            let misses = self.misses.entry(table.to_owned()).or_default();
            *misses += 1;
            if *misses >= FEW && misses.is_power_of_two() {
                let limit = ((*misses / FEW) as i64).saturating_pow(3).saturating_mul(SMALL_TABLE);
                self.fetch(store, &[table.to_owned()], limit)?;
            }
        }
        Ok(self.covers(key))
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        self.rows.get(key).cloned()
    }

    pub fn under(&self, prefix: &str) -> Vec<(String, Vec<u8>)> {
        let rows = self.rows.range(prefix.to_owned()..);
        let rows = rows.take_while(|(key, _)| key.starts_with(prefix));
        rows.map(|(key, row)| (key.clone(), row.clone())).collect()
    }
}

/// The notes that one transaction has read: a few singly, then all the short ones, then the rest.
#[derive(Default)]
pub struct NotesAhead {
    singles: HashMap<String, Option<Note>>,
    /// How many of those were not expected.
    misses: usize,
    all: Option<notes::NotesBySlot>,
}

impl NotesAhead {
    /// From the answer to [`notes::some`].
    pub fn of(keys: &[String], rows: &[Row]) -> Result<NotesAhead> {
        let found = notes::by_slot(rows)?;
        let singles =
            keys.iter().map(|key| (key.clone(), found.get(&notes::slot(key)).cloned().flatten()));
        Ok(NotesAhead { singles: singles.collect(), ..NotesAhead::default() })
    }

    pub fn known(&self, key: &str) -> Option<Option<Note>> {
        self.singles.get(key).cloned()
    }

    /// `None` if it is no longer known.
    pub fn update(&mut self, key: &str, note: Option<Note>) {
        match note {
            Some(note) => self.singles.insert(key.into(), Some(note)),
            None => self.singles.remove(key),
        };
    }

    pub fn get(&mut self, store: &PostgresStore, key: &str) -> Result<Option<Note>> {
        if let Some(known) = self.singles.get(key) {
            return Ok(known.clone());
        } else if self.misses < FEW {
            self.misses += 1;
            let note = notes::fetch(store, key)?;
            return Ok(self.singles.entry(key.to_owned()).or_insert(note).clone());
        }
        let all = match &mut self.all {
            Some(all) => all,
            None => self.all.insert(notes::all(store, SHORT_NOTE)?),
        };
        let slot = notes::slot(key);
        if matches!(all.get(&slot), Some(None)) {
            *all = notes::all(store, i32::MAX)?;
        }
        Ok(all.get(&slot).cloned().flatten())
    }
}
