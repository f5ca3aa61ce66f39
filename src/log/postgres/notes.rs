//! Notes, in a table whose writes are not waited for.

use std::collections::HashMap;
use std::time::Instant;

use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::PostgresStore;
use super::columns::{NOW, column};
use super::connection::Bindings;
use crate::base::deadline;
use crate::base::time::Time;
use crate::log::store::NoteChange;
use crate::log::{Note, Result};

/// Keys hold callers' text, so a note is stored under a hash.
pub fn slot(key: &str) -> Vec<u8> {
    blake3::hash(key.as_bytes()).as_bytes().into()
}

fn note(row: &Row) -> Result<Note> {
    Ok(Note { bytes: column(row, 0)?, at: Time(column(row, 1)?) })
}

/// Before the first write there is no table, and so no row.
fn query(store: &PostgresStore, sql: &str, parameters: Bindings) -> Result<Vec<Row>> {
    match store.query(sql, parameters) {
        Err(_) if store.was_refused(&SqlState::UNDEFINED_TABLE) && store.is_connected() => {
            Ok(Vec::new())
        }
        rows => rows,
    }
}

pub fn get(store: &PostgresStore, key: &str) -> Result<Option<Note>> {
    let sql = "select value, at from scope.notes where project = $1 and key = $2";
    query(store, sql, &[(&slot(key), Type::BYTEA)])?.first().map(note).transpose()
}

/// Notes by their [`slot`]. `None` stands for one that was too long to fetch.
pub type NotesBySlot = HashMap<Vec<u8>, Option<Note>>;

pub fn all(store: &PostgresStore, longest: i32) -> Result<NotesBySlot> {
    let sql = "select case when length(value) <= $2 then value end, at, key
               from scope.notes where project = $1";
    let entry = |row: &Row| {
        let is_fetched = column::<Option<&[u8]>>(row, 0)?.is_some();
        Ok((column(row, 2)?, is_fetched.then(|| note(row)).transpose()?))
    };
    query(store, sql, &[(&longest, Type::INT4)])?.iter().map(entry).collect()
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
             where name = $1 and set_config('synchronous_commit', 'off', true) = 'off'
             on conflict (project, key) do update set value = excluded.value, at = excluded.at
             where {condition} returning 1)
         select from scope.projects where name = $1 and not exists (select from put)"
    );
    let parameters: Bindings =
        &[(&slot(key), Type::BYTEA), (&bytes, Type::BYTEA), (&expected, Type::BYTEA)];
    Ok(query(store, &sql, parameters)?.is_empty())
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
        if set(store, (key, &new), "note.value = $4", old.as_deref())? {
            return Ok(());
        } else if Instant::now() >= deadline {
            return Err(store.busy());
        }
    }
}
