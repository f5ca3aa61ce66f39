//! What the queries share: the time, reading a column, and how a key is indexed.

use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use crate::log::{LogError, Result};

pub const NOW: &str = "(extract(epoch from clock_timestamp()) * 1000)::bigint";
/// PostgreSQL cannot index more than about 2,700 bytes, and a key can hold a path of 4,096.
const INDEXED: usize = 512;

pub fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> Result<T> {
    row.try_get(index).map_err(|error| {
        LogError::Other(format!("the database's scope schema has been altered: {error}"))
    })
}

fn start(key: &str) -> &[u8] {
    &key.as_bytes()[..key.len().min(INDEXED)]
}

/// The slots of the keys that start with `prefix` lie between these.
pub fn range(prefix: &str) -> (&[u8], Vec<u8>) {
    // No key is valid UTF-8 with this byte in it, and 33 of them are past any hash.
    (start(prefix), [start(prefix), &[0xff; 33]].concat())
}

pub fn slot(key: &str) -> Vec<u8> {
    if key.len() <= INDEXED {
        key.into()
    } else {
        [start(key), blake3::hash(key.as_bytes()).as_bytes()].concat()
    }
}
