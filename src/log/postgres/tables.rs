//! The SQL of one transaction.

use std::cell::RefCell;
use std::cmp::Ordering;

use tokio_postgres::types::Type;

use super::PostgresStore;
use super::ahead::{NotesAhead, RowsAhead};
use super::columns::{NOW, column, range, slot};
use super::connection::Bindings;
use crate::base::time::Time;
use crate::log::record::LogId;
use crate::log::store::{Changes, Txn};
use crate::log::{LogError, Note, Result, Seq};

const VERSION: i32 = 1;
pub struct PostgresTables<'a> {
    store: &'a PostgresStore,
    id: LogId,
    now: Time,
    head: i64,
    pub last: Option<(Seq, Vec<u8>)>,
    /// The record that this client last saw as the head.
    pub remembered: Option<Vec<u8>>,
    rows: RefCell<RowsAhead>,
    notes: RefCell<NotesAhead>,
}

fn number(seq: Seq) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}

impl<'a> PostgresTables<'a> {
    /// `None` if the project has no log here.
    pub fn open(store: &'a PostgresStore, remembered: Seq) -> Result<Option<PostgresTables<'a>>> {
        let sql = format!(
            "select (select max(version) from scope.version), p.log_id, {NOW}, p.head,
                    last.seq, last.record,
                    (select record from scope.events where project = $1 and seq = $2)
             from scope.projects p
             left join lateral (select seq, record from scope.events where project = $1
                                order by seq desc limit 1) last on true
             where p.name = $1"
        );
        let Some(row) = store.query(&sql, &[(&number(remembered), Type::INT8)])?.pop() else {
            return Ok(None);
        };
        if column::<i32>(&row, 0)? > VERSION {
            return Err(LogError::TooNew(format!("the schema of {}", store.address)));
        }
        let last = column::<Option<i64>>(&row, 4)?.map(|seq| seq as Seq).zip(column(&row, 5)?);
        let id = column::<&[u8]>(&row, 1)?.try_into().unwrap_or_default();
        Ok(Some(PostgresTables {
            store,
            id,
            now: Time(column(&row, 2)?),
            head: column(&row, 3)?,
            last,
            remembered: column(&row, 6)?,
            rows: RefCell::default(),
            notes: RefCell::default(),
        }))
    }

    fn execute(&self, sql: &str, parameters: Bindings) -> Result<()> {
        self.store.query(sql, parameters).map(drop)
    }

    fn last_seq(&self) -> i64 {
        self.last.as_ref().map_or(0, |(seq, _)| number(*seq))
    }

    fn set_head(&self, seq: i64) -> Result<()> {
        self.execute("update scope.projects set head = $2 where name = $1", &[(&seq, Type::INT8)])
    }

    pub fn apply(&self, changes: &Changes) -> Result<()> {
        let with_records = |sql: &str, records: &[(Seq, Vec<u8>)]| {
            records.chunks(5_000).try_for_each(|records| {
                let (numbers, bytes): (Vec<_>, Vec<_>) =
                    records.iter().map(|(seq, bytes)| (number(*seq), bytes.as_slice())).unzip();
                self.execute(sql, &[(&numbers, Type::INT8_ARRAY), (&bytes, Type::BYTEA_ARRAY)])
            })
        };
        if let Some(id) = changes.start_over {
            if self.last.is_some() {
                let kept = format!("{} (set aside {})", self.store.address.project, self.now.0);
                self.execute(
                    "insert into scope.projects select $2, log_id, head from \
                    scope.projects where name = $1",
                    &[(&kept, Type::TEXT)],
                )?;
                self.execute(
                    "update scope.events set project = $2 where project = $1",
                    &[(&kept, Type::TEXT)],
                )?;
            }
            self.execute(
                "update scope.projects set log_id = $2, head = 0 where name = $1",
                &[(&id.as_slice(), Type::BYTEA)],
            )?;
        }
        if changes.clear_rows {
            self.set_head(self.last_seq())?;
        }
        if changes.clear_rows || changes.start_over.is_some() || !changes.replaced.is_empty() {
            self.execute("delete from scope.cache where project = $1", &[])?;
        }
        with_records(
            "update scope.events e set record = new.record from unnest($2, $3) new(seq, record) \
             where e.project = $1 and e.seq = new.seq",
            &changes.replaced,
        )?;
        if let Some((last, _)) = changes.records.last() {
            // The row is locked, so it is still as it was read.
            self.check_bookkeeping()?;
            self.set_head(number(*last))?;
            with_records(
                "insert into scope.events select $1, * from unnest($2, $3)",
                &changes.records,
            )?;
        }
        if let rows @ [_, ..] = &changes.rows[..] {
            let slots: Vec<_> = rows.iter().map(|(key, _)| slot(key)).collect();
            let (keys, values): (Vec<_>, Vec<_>) =
                rows.iter().map(|(key, value)| (key.as_bytes(), value.as_deref())).unzip();
            self.execute(
                "with new as (select * from unnest($2, $3, $4) new(slot, key, value)),
                      gone as (delete from scope.cache where project = $1
                          and slot = any(array(select slot from new where value is null)))
                 insert into scope.cache select $1, * from new where value is not null
                 on conflict (project, slot) do update set value = excluded.value",
                &[
                    (&slots, Type::BYTEA_ARRAY),
                    (&keys, Type::BYTEA_ARRAY),
                    (&values, Type::BYTEA_ARRAY),
                ],
            )?;
        }
        Ok(())
    }
}

impl Txn for PostgresTables<'_> {
    fn log_id(&self) -> LogId {
        self.id
    }

    fn now(&self) -> Time {
        self.now
    }

    fn last_record(&self) -> Result<Option<(Seq, Vec<u8>)>> {
        Ok(self.last.clone())
    }

    fn records(&self, from: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<bool>) -> Result<()> {
        // Most callers want one record, and the rest want thousands.
        let (mut from, mut limit) = (number(from), 1_i64);
        loop {
            let sql = "select seq, record from scope.events where project = $1 and seq >= $2 \
                order by seq limit $3";
            let rows = self.store.query(sql, &[(&from, Type::INT8), (&limit, Type::INT8)])?;
            for row in &rows {
                from = column::<i64>(row, 0)?.saturating_add(1);
                if !visit(from as Seq - 1, column(row, 1)?)? {
                    return Ok(());
                }
            }
            if rows.len() < limit as usize {
                return Ok(());
            }
            limit = (limit * 16).min(2_048);
        }
    }

    fn check_bookkeeping(&self) -> Result<()> {
        match self.head.cmp(&self.last_seq()) {
            Ordering::Equal => Ok(()),
            Ordering::Greater => Err(LogError::Rewound { seq: self.head as Seq }),
            Ordering::Less => {
                Err(LogError::BadCache("the project's row is behind its events".into()))
            }
        }
    }

    fn row(&self, key: &str) -> Result<Option<Vec<u8>>> {
        if self.rows.borrow_mut().has(self.store, key)? {
            return Ok(self.rows.borrow().get(key));
        }
        let rows = self.store.query(
            "select value from scope.cache where project = $1 and slot = $2",
            &[(&slot(key), Type::BYTEA)],
        )?;
        rows.first().map(|row| column(row, 0)).transpose()
    }

    fn rows(&self, prefix: &str, visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        if self.rows.borrow_mut().has(self.store, prefix)? {
            let rows = self.rows.borrow().under(prefix);
            return rows.iter().try_for_each(|(key, row)| visit(key, row));
        }
        let (low, high) = range(prefix);
        let sql = "select key, value from scope.cache where project = $1 and slot >= $2 and slot \
            < $3 order by key";
        for row in self.store.query(sql, &[(&low, Type::BYTEA), (&high, Type::BYTEA)])? {
            let key = String::from_utf8_lossy(column(&row, 0)?);
            if key.starts_with(prefix) {
                visit(&key, column(&row, 1)?)?;
            }
        }
        Ok(())
    }

    fn read_ahead(&self, prefixes: &[String]) -> Result<()> {
        self.rows.borrow_mut().fetch(self.store, prefixes, i64::MAX)
    }

    fn note(&self, key: &str) -> Option<Note> {
        self.notes.borrow_mut().get(self.store, key).ok()?
    }
}
