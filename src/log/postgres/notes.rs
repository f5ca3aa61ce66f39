//! Notes, in a table whose writes are not waited for.

use std::collections::HashMap;
use std::time::Instant;

use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::PostgresStore;
use super::columns::{NOW, column};
use super::connection::Statement;
use crate::base::deadline;
use crate::base::time::Time;
use crate::log::store::NoteChange;
use crate::log::{Note, Result};

/// A condition that always holds, and spares the statement the wait for the disk.
const UNSYNCED: &str = "set_config('synchronous_commit', 'off', true) = 'off'";

/// Keys hold callers' text, so a note is stored under a hash.
pub fn slot(key: &str) -> Vec<u8> {
    blake3::hash(key.as_bytes()).as_bytes().into()
}

fn note(row: &Row) -> Result<Note> {
    Ok(Note { bytes: column(row, 0)?, at: Time(column(row, 1)?) })
}

/// Before the first write there is no table, and so no row.
fn query<'a>(store: &'a PostgresStore, statement: Statement<'a>) -> Result<Vec<Row>> {
    match store.query(statement) {
        Err(_) if store.was_refused(&SqlState::UNDEFINED_TABLE) && store.is_connected() => {
            Ok(Vec::new())
        }
        rows => rows,
    }
}

/// As it was fetched with what the store was told to expect, if it was.
fn expected(store: &PostgresStore, key: &str) -> Option<Option<Note>> {
    store.snapshot.borrow().as_ref()?.notes.borrow().known(key)
}

pub fn fetch(store: &PostgresStore, key: &str) -> Result<Option<Note>> {
    Ok(by_slot(&query(store, some(store, &[key.into()]))?)?.into_values().next().flatten())
}

pub fn get(store: &PostgresStore, key: &str) -> Result<Option<Note>> {
    expected(store, key).map_or_else(|| fetch(store, key), Ok)
}

/// The query for these notes, whose rows [`by_slot`] reads.
pub fn some<'a>(store: &'a PostgresStore, keys: &[String]) -> Statement<'a> {
    let select = store
        .statement("select value, at, key from scope.notes where project = $1 and key = any($2)");
    select.with(Vec::from_iter(keys.iter().map(|it| slot(it))), Type::BYTEA_ARRAY)
}

/// Gives these notes the present time. A failure is not reported, as they only seem a little older.
pub fn touch(store: &PostgresStore, slots: Vec<Vec<u8>>) -> Option<Statement<'_>> {
    let sql = || {
        format!(
            "update scope.notes set at = {NOW} where project = $1 and key = any($2) and {UNSYNCED}"
        )
    };
    (!slots.is_empty()).then(|| store.statement(sql()).with(slots, Type::BYTEA_ARRAY))
}

/// Notes by their [`slot`]. `None` stands for one that was too long to fetch.
pub type NotesBySlot = HashMap<Vec<u8>, Option<Note>>;

pub fn all(store: &PostgresStore, longest: i32) -> Result<NotesBySlot> {
    let sql = "select case when length(value) <= $2 then value end, at, key
               from scope.notes where project = $1";
    by_slot(&query(store, store.statement(sql).with(longest, Type::INT4))?)
}

pub fn by_slot(rows: &[Row]) -> Result<NotesBySlot> {
    let entry = |row: &Row| {
        let is_fetched = column::<Option<&[u8]>>(row, 0)?.is_some();
        Ok((column(row, 2)?, is_fetched.then(|| note(row)).transpose()?))
    };
    rows.iter().map(entry).collect()
}

/// Sets a note, unless one is there that fails `condition`, in which `$4` is `expected`. Returns
/// false only in that case.
fn set(
    store: &PostgresStore,
    (key, bytes): (&str, &[u8]),
    condition: &str,
    expected: Option<&[u8]>,
) -> Result<bool> {
    let sql = format!(
        "with put as (
             insert into scope.notes as note select name, $2, $3, {NOW} from scope.projects
             where name = $1 and {UNSYNCED}
             on conflict (project, key) do update set value = excluded.value, at = excluded.at
             where {condition} returning 1)
         select from scope.projects where name = $1 and not exists (select from put)"
    );
    let put = store.statement(sql).with(slot(key), Type::BYTEA).with(bytes, Type::BYTEA);
    let is_set = query(store, put.with(expected, Type::BYTEA))?.is_empty();
    if let Some(snapshot) = &*store.snapshot.borrow() {
        snapshot
            .notes
            .borrow_mut()
            .update(key, is_set.then(|| Note { bytes: bytes.into(), at: snapshot.now }));
    }
    Ok(is_set)
}

pub fn put(store: &PostgresStore, key: &str, bytes: &[u8]) -> Result<()> {
    set(store, (key, bytes), "true", None).map(drop)
}

/// Compare and swap, so that no lock is held across a round trip.
pub fn change(store: &PostgresStore, key: &str, change: NoteChange) -> Result<()> {
    let deadline = deadline::after(store.patience);
    loop {
        let old = get(store, key)?.map(|note| note.bytes);
        let Some(new) = change(old.as_deref()) else { return Ok(()) };
        if let Some(snapshot) =
            store.snapshot.borrow().as_ref().filter(|_| old.as_ref() == Some(&new))
        {
            store.touched.borrow_mut().push(slot(key));
            snapshot.notes.borrow_mut().update(key, Some(Note { bytes: new, at: snapshot.now }));
            return Ok(());
        } else if set(store, (key, &new), "note.value = $4", old.as_deref())? {
            return Ok(());
        } else if Instant::now() >= deadline {
            return Err(store.busy());
        }
    }
}
