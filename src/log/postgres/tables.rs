//! The SQL of one transaction.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::ahead::{NotesAhead, RowsAhead};
use super::columns::{NOW, column, range, slot};
use super::connection::Statement;
use super::{PostgresStore, notes};
use crate::base::time::Time;
use crate::log::record::LogId;
use crate::log::store::{Changes, Txn};
use crate::log::{LogError, Note, Result, Seq};

const VERSION: i32 = 1;

/// The project as a transaction found it, and what has been read of it since.
pub struct Snapshot {
    pub id: LogId,
    pub now: Time,
    head: i64,
    pub last: Option<(Seq, Vec<u8>)>,
    /// The record that this client last saw as the head.
    pub remembered: Option<Vec<u8>>,
    rows: RefCell<RowsAhead>,
    pub notes: RefCell<NotesAhead>,
    /// False once this client has seen or made a later state.
    pub is_current: bool,
}

pub struct PostgresTables<'a, 's> {
    store: &'a PostgresStore,
    seen: &'s Snapshot,
    /// Set if the transaction has ended, so that nothing more can be read of its state: whether
    /// anything more was wanted.
    missed: Option<Cell<bool>>,
}

fn number(seq: Seq) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}

impl Snapshot {
    pub fn statements(store: &PostgresStore, remembered: Seq) -> Vec<Statement<'_>> {
        let sql = format!(
            "select (select max(version) from scope.version), p.log_id, {NOW}, p.head,
                    last.seq, last.record,
                    (select record from scope.events where project = $1 and seq = $2)
             from scope.projects p
             left join lateral (select seq, record from scope.events where project = $1
                                order by seq desc limit 1) last on true
             where p.name = $1"
        );
        let (wanted, mut statements) = (store.wanted.borrow(), Vec::new());
        if !wanted.rows.is_empty() {
            statements = vec![
                RowsAhead::query(store, &wanted.rows, i64::MAX),
                notes::some(store, &wanted.notes),
            ];
        }
        statements.push(store.statement(sql).with(number(remembered), Type::INT8));
        statements
    }

    /// From answers that end with those to [`Snapshot::statements`]. `None` if there is no log.
    pub fn of(store: &PostgresStore, mut answers: Vec<Vec<Row>>) -> Result<Option<Snapshot>> {
        let mut next = || answers.pop().unwrap_or_default();
        let Some(row) = next().pop() else { return Ok(None) };
        if column::<i32>(&row, 0)? > VERSION {
            return Err(LogError::TooNew(format!("the schema of {}", store.address)));
        }
        let (wanted, mut rows, mut notes) =
            (store.wanted.borrow(), RowsAhead::default(), NotesAhead::default());
        if !wanted.rows.is_empty() {
            notes = NotesAhead::of(&wanted.notes, &next())?;
            rows.take(wanted.rows.clone(), &next())?;
        }
        Ok(Some(Snapshot {
            id: column::<&[u8]>(&row, 1)?.try_into().unwrap_or_default(),
            now: Time(column(&row, 2)?),
            head: column(&row, 3)?,
            last: column::<Option<i64>>(&row, 4)?.map(|seq| seq as Seq).zip(column(&row, 5)?),
            remembered: column(&row, 6)?,
            rows: rows.into(),
            notes: notes.into(),
            is_current: true,
        }))
    }
}

impl<'a, 's> PostgresTables<'a, 's> {
    pub fn in_transaction(store: &'a PostgresStore, seen: &'s Snapshot) -> Self {
        PostgresTables { store, seen, missed: None }
    }

    pub fn afterwards(store: &'a PostgresStore, seen: &'s Snapshot) -> Self {
        PostgresTables { store, seen, missed: Some(Cell::new(false)) }
    }

    /// If so, the read has to be done again in a transaction.
    pub fn has_missed(&self) -> bool {
        self.missed.as_ref().is_some_and(Cell::get)
    }

    /// Fails if what is wanted is not at hand, and can no longer be fetched.
    fn require(&self, is_at_hand: bool) -> Result<()> {
        let Some(missed) = self.missed.as_ref().filter(|_| !is_at_hand) else { return Ok(()) };
        missed.set(true);
        Err(LogError::Moved)
    }

    /// Whether all the rows that start with `key` are at hand, or have now been fetched.
    fn has(&self, key: &str) -> Result<bool> {
        self.require(self.seen.rows.borrow().covers(key))?;
        self.seen.rows.borrow_mut().has(self.store, key)
    }

    fn last_seq(&self) -> i64 {
        self.seen.last.as_ref().map_or(0, |(seq, _)| number(*seq))
    }

    /// The statements that make the changes.
    pub fn apply(&self, changes: Changes) -> Result<Vec<Statement<'a>>> {
        let (store, mut all) = (self.store, Vec::new());
        let set_head = |seq: i64| {
            store
                .statement("update scope.projects set head = $2 where name = $1")
                .with(seq, Type::INT8)
        };
        let with_records = |sql: &'static str, records| {
            batches(records).map(move |records: Vec<(Seq, Vec<u8>)>| {
                let (numbers, bytes): (Vec<_>, Vec<_>) =
                    records.into_iter().map(|(seq, bytes)| (number(seq), bytes)).unzip();
                store.statement(sql).with(numbers, Type::INT8_ARRAY).with(bytes, Type::BYTEA_ARRAY)
            })
        };
        if let Some(id) = changes.start_over {
            let kept = format!("{} (set aside {})", store.address.project, self.seen.now.0);
            let setting_aside = [
                "insert into scope.projects select $2, log_id, head from scope.projects where name = $1",
                "update scope.events set project = $2 where project = $1",
            ];
            let setting_aside = setting_aside.iter().filter(|_| self.seen.last.is_some());
            all.extend(
                setting_aside.map(|sql| store.statement(*sql).with(kept.clone(), Type::TEXT)),
            );
            let restart =
                store.statement("update scope.projects set log_id = $2, head = 0 where name = $1");
            all.push(restart.with(id.to_vec(), Type::BYTEA));
        }
        all.extend(changes.clear_rows.then(|| set_head(self.last_seq())));
        if changes.clear_rows || changes.rewrites_history() {
            all.push(store.statement("delete from scope.cache where project = $1"));
        }
        all.extend(with_records(
            "update scope.events e set record = new.record from unnest($2, $3) new(seq, record)
             where e.project = $1 and e.seq = new.seq",
            changes.replaced,
        ));
        if let Some((last, _)) = changes.records.last() {
            // The row is locked, so it is still as it was read.
            self.check_bookkeeping()?;
            all.push(set_head(number(*last)));
            all.extend(with_records(
                "insert into scope.events select $1, * from unnest($2, $3)",
                changes.records,
            ));
        }
        for rows in batches(changes.rows.iter()) {
            let slots: Vec<_> = rows.iter().map(|(key, _)| slot(key)).collect();
            let (keys, values): (Vec<_>, Vec<_>) = rows
                .into_iter()
                .map(|(key, value)| (key.into_bytes(), value.map(Vec::from)))
                .unzip();
            let set = store.statement(
                "with new as (select * from unnest($2, $3, $4) new(slot, key, value)),
                      gone as (delete from scope.cache where project = $1
                          and slot = any(array(select slot from new where value is null)))
                 insert into scope.cache select $1, * from new where value is not null
                 on conflict (project, slot) do update set value = excluded.value",
            );
            all.push(
                set.with(slots, Type::BYTEA_ARRAY)
                    .with(keys, Type::BYTEA_ARRAY)
                    .with(values, Type::BYTEA_ARRAY),
            );
        }
        Ok(all)
    }
}

/// As many at a time as one statement should carry.
fn batches<T>(all: impl IntoIterator<Item = T>) -> impl Iterator<Item = Vec<T>> {
    let mut all = all.into_iter();
    std::iter::repeat_with(move || Vec::from_iter(all.by_ref().take(5_000)))
        .take_while(|it| !it.is_empty())
}

impl Txn for PostgresTables<'_, '_> {
    fn log_id(&self) -> LogId {
        self.seen.id
    }

    fn now(&self) -> Time {
        self.seen.now
    }

    fn last_record(&self) -> Result<Option<(Seq, Vec<u8>)>> {
        Ok(self.seen.last.clone())
    }

    fn records(&self, from: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<bool>) -> Result<()> {
        self.require(false)?;
        // Most callers want one record, and the rest want thousands.
        let (mut from, mut limit) = (number(from), 1_i64);
        loop {
            let sql = "select seq, record from scope.events where project = $1 and seq >= $2 \
                order by seq limit $3";
            let rows = self
                .store
                .query(self.store.statement(sql).with(from, Type::INT8).with(limit, Type::INT8))?;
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
        match self.seen.head.cmp(&self.last_seq()) {
            Ordering::Equal => Ok(()),
            Ordering::Greater => Err(LogError::Rewound { seq: self.seen.head as Seq }),
            Ordering::Less => {
                Err(LogError::BadCache("the project's row is behind its events".into()))
            }
        }
    }

    fn row(&self, key: &str) -> Result<Option<Vec<u8>>> {
        if self.has(key)? {
            return Ok(self.seen.rows.borrow().get(key));
        }
        let select =
            self.store.statement("select value from scope.cache where project = $1 and slot = $2");
        let rows = self.store.query(select.with(slot(key), Type::BYTEA))?;
        rows.first().map(|row| column(row, 0)).transpose()
    }

    fn rows(&self, prefix: &str, visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        if self.has(prefix)? {
            let rows = self.seen.rows.borrow().under(prefix);
            return rows.iter().try_for_each(|(key, row)| visit(key, row));
        }
        let (low, high) = range(prefix);
        let sql = "select key, value from scope.cache where project = $1 and slot >= $2 and slot \
            < $3 order by key";
        for row in self
            .store
            .query(self.store.statement(sql).with(low, Type::BYTEA).with(high, Type::BYTEA))?
        {
            let key = String::from_utf8_lossy(column(&row, 0)?);
            if key.starts_with(prefix) {
                visit(&key, column(&row, 1)?)?;
            }
        }
        Ok(())
    }

    fn read_ahead(&self, prefixes: &[String]) -> Result<()> {
        self.require(prefixes.iter().all(|it| self.seen.rows.borrow().covers(it)))?;
        self.seen.rows.borrow_mut().fetch(self.store, prefixes, i64::MAX)
    }

    fn note(&self, key: &str) -> Option<Note> {
        self.seen.notes.borrow_mut().get(self.store, key).ok()?
    }
}
