//! Reading a SQLite database without touching it. Opening one, even read-only, can create files
//! beside it, so only a copy is opened.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::Value;

use super::fields::SourceRow;
use super::unreadable;
use crate::domain::refuse;
use crate::error::Result;

const MAGIC: &[u8; 16] = b"SQLite format 3\0";
const PARTS: [&str; 3] = ["", "-wal", "-journal"];
const ATTEMPTS: usize = 5;

pub fn is(path: &Path) -> bool {
    let mut start = [0; 16];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *MAGIC
}

/// The rows of each `wanted` table that is there. Other tables are named in `lost`.
pub fn tables(
    path: &Path,
    wanted: &[&str],
    lost: &mut Vec<String>,
) -> Result<BTreeMap<String, Vec<SourceRow>>> {
    let folder = tempfile::tempdir().map_err(unreadable(&std::env::temp_dir()))?;
    let copy = folder.path().join("copy.db");
    copy_at_rest(path, &copy)?;
    let db = Connection::open(&copy).map_err(unreadable(path))?;
    let mut names = Vec::new();
    let listing = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name";
    select(&db, listing, &mut names).map_err(unreadable(path))?;
    let mut tables = BTreeMap::new();
    for name in names.iter().filter_map(|row| row.get("name")?.as_str()) {
        if wanted.contains(&name) {
            let mut rows = Vec::new();
            if let Err(error) = select(&db, &format!("SELECT * FROM {name}"), &mut rows) {
                lost.push(format!("{name}: unreadable after row {}: {error}", rows.len()));
            }
            tables.insert(name.to_owned(), rows);
        } else if !name.starts_with("sqlite_") {
            lost.push(format!("the table {} is unknown", crate::base::text::name(name)));
        }
    }
    Ok(tables)
}

/// A write between copying the database and its WAL would give a pair that does not match.
fn copy_at_rest(from: &Path, to: &Path) -> Result<()> {
    let stamps = || {
        PARTS.map(|it| fs::metadata(part(from, it)).ok().map(|it| (it.len(), it.modified().ok())))
    };
    for _ in 0..ATTEMPTS {
        let before = stamps();
        for suffix in PARTS {
            let (from, to) = (part(from, suffix), part(to, suffix));
            copy(&from, &to).map_err(unreadable(&from))?;
        }
        if stamps() == before {
            return Ok(());
        }
    }
    refuse!(
        UnreadableImport,
        "{} keeps changing",
        from.display(),
        hint = "Stop scope-mcp, then import again"
    )
}

/// Unlike `fs::copy`, this does not pass on a read-only mode. A missing part becomes an empty one.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let mut to = File::create(to)?;
    match fs::metadata(from) {
        Ok(found) if found.is_file() => io::copy(&mut File::open(from)?, &mut to).map(drop),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

fn part(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The rows before a damaged page are still found.
fn select(db: &Connection, query: &str, found: &mut Vec<SourceRow>) -> rusqlite::Result<()> {
    let mut statement = db.prepare(query)?;
    // rusqlite panics on a column name that is not UTF-8.
    let names = crate::base::panics::catch(|| {
        statement.column_names().map(str::to_lowercase).collect::<Vec<_>>()
    });
    let names = names.map_err(|_| rusqlite::Error::InvalidQuery)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let mut fields = SourceRow::new();
        for (index, name) in names.iter().enumerate() {
            let value = match row.get_ref(index)? {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(number) => number.into(),
                ValueRef::Real(number) => number.into(),
                ValueRef::Text(text) | ValueRef::Blob(text) => String::from_utf8_lossy(text).into(),
            };
            fields.insert(name.clone(), value);
        }
        found.push(fields);
    }
    Ok(())
}
