//! The store in PostgreSQL, for agents that share no disk. It holds the same bytes as a local log.
//!
//! Two small files stay with the client: the last head that it saw, and when the database was last
//! found unreachable.

mod address;
mod ahead;
mod columns;
mod connection;
mod dial;
mod fault;
mod notes;
mod parameters;
mod passfile;
mod tables;
mod tls;

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

pub use address::{Address, is_address};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use self::connection::{Bindings, Connection};
use self::fault::WireFault;
use self::tables::PostgresTables;
use super::memory::Memory;
use super::store::{Changes, NoteChange, Txn};
use super::{LogError, Note, NoteFiles, Record, Result, Seq, Store, random_id, sibling};
use crate::base::deadline;
use crate::base::time::{SECOND, Time};

const SCHEMA: &str = include_str!("schema.sql");
/// A hook gives up on a silent database after this long, and then leaves it alone for `REST`.
const HOOK_TIMEOUT: Duration = Duration::from_millis(1_500);
const REST: i64 = 30 * SECOND;
const TIMEOUT: Duration = Duration::from_secs(30);
const BEGIN_READ: &str = "begin isolation level repeatable read read only";
/// Each wait for the lock is short, so that a busy database can be told from a silent one. A
/// client that vanishes in mid-transaction loses the lock.
const BEGIN_WRITE: &str = "begin isolation level read committed; set local lock_timeout = '1s'; \
                           set local idle_in_transaction_session_timeout = '30s'";

pub struct PostgresStore {
    address: Address,
    /// What this client knows about the databases that it has used.
    files: NoteFiles,
    patience: Duration,
    is_hook: bool,
    connection: RefCell<Option<Connection>>,
    in_transaction: Cell<bool>,
    /// How the last statement failed.
    fault: RefCell<Option<WireFault>>,
    /// Set once connecting has failed, so that one operation does not wait for that again and
    /// again.
    given_up: RefCell<Option<String>>,
}

/// The key of one of the client's own files. It is of one database and project alone.
fn key(what: &str, address: &Address) -> String {
    format!("{what}/{address}")
}

impl PostgresStore {
    /// `beside` is the path that a local log would have.
    pub fn new(
        address: Address,
        beside: &Path,
        patience: Duration,
        is_hook: bool,
    ) -> PostgresStore {
        let (connection, in_transaction, fault, given_up) = Default::default();
        PostgresStore {
            address,
            files: NoteFiles { dir: sibling(beside, "client") },
            patience,
            is_hook,
            connection,
            in_transaction,
            fault,
            given_up,
        }
    }

    fn unreachable(&self, why: &str) -> LogError {
        let why = crate::base::text::line(why, 300);
        LogError::Unreachable { place: self.address.to_string(), why }
    }

    fn give_up(&self, why: String) -> LogError {
        // One process's lack of a password says nothing about the database.
        if self.address.setting("password").is_some() || !why.contains("password") {
            let _ = self.files.put(&self.key("down"), why.as_bytes());
        }
        self.unreachable(self.given_up.borrow_mut().insert(why))
    }

    /// Why the database is not to be tried just now, if there is a reason.
    fn resting(&self) -> Option<String> {
        let down = self.is_hook.then(|| self.files.get(&self.key("down"))).flatten();
        let recent = down
            .filter(|note| note.at.age(Time::now()) < REST)
            .map(|note| String::from_utf8_lossy(&note.bytes).into_owned());
        self.given_up
            .borrow()
            .clone()
            .or(recent.map(|why| format!("{why}. Hooks try again 30 seconds after that failure")))
    }

    /// Runs one statement. Outside a transaction, a connection that has died since its last use is
    /// replaced.
    fn run<T>(&self, statement: impl Fn(&Connection) -> Result<T, WireFault>) -> Result<T> {
        let timeout = if self.is_hook { HOOK_TIMEOUT } else { TIMEOUT };
        let mut slot = self.connection.borrow_mut();
        if slot.is_none() && self.in_transaction.get() {
            return Err(self.unreachable("the connection was lost"));
        } else if let Some(why) = slot.is_none().then(|| self.resting()).flatten() {
            return Err(self.unreachable(&why));
        }
        *slot = slot.take().or_else(|| Connection::idle(&self.address, timeout));
        let mut outcome = slot.as_ref().map(&statement);
        if !self.in_transaction.get() && matches!(outcome, None | Some(Err(WireFault::Lost(_)))) {
            *slot = None;
            match Connection::open(&self.address, timeout) {
                Ok(connection) => outcome = Some(statement(slot.insert(connection))),
                Err(WireFault::Lost(why) | WireFault::Refused(_, why)) => {
                    return Err(self.give_up(why));
                }
                Err(fault) => outcome = Some(Err(fault)),
            }
            if slot.is_some() {
                self.files.remove(&self.key("down"));
            }
        }
        outcome.unwrap_or(Err(WireFault::Silent)).map_err(|fault| {
            let error = match &fault {
                WireFault::Refused(SqlState::INSUFFICIENT_PRIVILEGE, why) => {
                    LogError::Forbidden { place: self.address.to_string(), why: why.clone() }
                }
                WireFault::Refused(_, why) => {
                    LogError::Other(format!("{} refused: {why}", self.address))
                }
                WireFault::Lost(why) => self.unreachable(why),
                WireFault::Silent => self.give_up(WireFault::SILENT.into()),
                WireFault::Late => self.unreachable("the hook ran out of time"),
            };
            slot.take_if(|_| !matches!(fault, WireFault::Refused(..)));
            self.fault.replace(Some(fault));
            error
        })
    }

    /// `$1` is the project.
    fn query(&self, sql: &str, parameters: Bindings) -> Result<Vec<Row>> {
        let project: Bindings = &[(&self.address.project, Type::TEXT)];
        self.run(|connection| connection.query(sql, &[project, parameters].concat()))
    }

    fn was_refused(&self, state: &SqlState) -> bool {
        matches!(&*self.fault.borrow(), Some(WireFault::Refused(code, _)) if code == state)
    }

    fn is_connected(&self) -> bool {
        self.connection.borrow().is_some()
    }

    fn busy(&self) -> LogError {
        let advice = "Try again; if it lasts, resume or end the process that holds it".into();
        LogError::Busy { place: self.address.to_string(), waited: self.patience, advice }
    }

    fn was_cut_off(&self) -> bool {
        matches!(*self.fault.borrow(), Some(WireFault::Lost(_)))
    }

    /// Commits if `work` succeeds.
    fn transaction<T>(&self, begin: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.fault.take();
        self.run(|connection| connection.batch(begin))?;
        self.in_transaction.set(true);
        let outcome = work();
        let end = if outcome.is_ok() { "commit" } else { "rollback" };
        let ended = self.run(|connection| connection.batch(end));
        self.in_transaction.set(false);
        outcome.and_then(|answer| ended.map(|()| answer))
    }

    fn key(&self, what: &str) -> String {
        key(what, &self.address)
    }

    /// The last head that this client saw. It must be read before the transaction begins, or a
    /// process beside this one could have seen further.
    fn remembered(&self) -> Option<(Seq, [u8; 32])> {
        super::codec::decode_row(&self.files.get(&self.key("head"))?.bytes)
    }

    fn remember(&self, log: &[u8; 16], (seq, bytes): &(Seq, Vec<u8>)) {
        if let Ok(record) = Record::open(log, *seq, bytes) {
            // A client that cannot write it only misses a later rewrite.
            let _ =
                self.files.put(&self.key("head"), &super::codec::encode_row(&(seq, record.hash)));
        }
    }

    /// From now on the server must have what this client last saw at `former`. With none, its
    /// history is accepted as it is.
    pub fn expect_history_of(&self, former: Option<&Address>) {
        self.forget_head();
        if let Some(head) = former.and_then(|former| self.files.get(&key("head", former))) {
            let _ = self.files.put(&self.key("head"), &head.bytes);
        }
    }

    fn forget_head(&self) {
        self.files.remove(&self.key("head"));
    }

    /// Fails unless the server still has the head that this client last saw.
    fn check(
        &self,
        remembered: Option<(Seq, [u8; 32])>,
        tables: Option<&PostgresTables>,
    ) -> Result<()> {
        let Some((seq, hash)) = remembered else { return Ok(()) };
        let found = tables.and_then(|tables| Record::hash_in(tables.remembered.as_ref()?));
        if found == Some(hash) {
            Ok(())
        } else {
            Err(LogError::Rewritten { place: self.address.to_string(), seq })
        }
    }

    /// One attempt. `sent` is set once the commit may be on its way, to the changes that it
    /// carries.
    fn try_write(
        &self,
        work: &mut dyn FnMut(&dyn Txn) -> Result<Changes>,
        sent: &mut Option<Changes>,
    ) -> Result<()> {
        // One statement can wait for the lock several times over, which a hook would take for
        // silence.
        let begin = if self.is_hook {
            format!("{BEGIN_WRITE}; set local statement_timeout = '1s'")
        } else {
            BEGIN_WRITE.into()
        };
        let remembered = self.remembered();
        let (id, last) = self.transaction(&begin, || {
            let lock = || self.query("select from scope.projects where name = $1 for update", &[]);
            if lock()?.is_empty() {
                self.query(
                    "insert into scope.projects values ($1, $2) on conflict do nothing",
                    &[(&random_id().as_slice(), Type::BYTEA)],
                )?;
                lock()?;
            }
            let tables = PostgresTables::open(self, remembered.map_or(0, |(seq, _)| seq))?
                .ok_or_else(|| self.unreachable("its row has gone"))?;
            self.check(remembered, Some(&tables))?;
            // The lock has waited out any earlier commit, so whether that landed can now be seen.
            if let Some(last) = sent.as_ref().and_then(|earlier| earlier.records.last()) {
                let mut has_landed = false;
                tables.records(last.0, &mut |_, stored| {
                    has_landed = Record::hash_in(stored) == Record::hash_in(&last.1);
                    Ok(false)
                })?;
                if has_landed {
                    return Ok((tables.log_id(), Some(last.clone())));
                }
            }
            *sent = None;
            let changes = work(&tables)?;
            tables.apply(&changes)?;
            Ok((tables.log_id(), sent.insert(changes).records.last().cloned()))
        })?;
        match (last, sent) {
            (Some(last), _) => self.remember(&id, &last),
            (None, Some(Changes { start_over: Some(_), .. })) => self.forget_head(),
            _ => {}
        }
        Ok(())
    }
}

impl Store for PostgresStore {
    fn read(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<()>) -> Result<()> {
        let remembered = self.remembered();
        let found = self.transaction(BEGIN_READ, || {
            let tables = PostgresTables::open(self, remembered.map_or(0, |(seq, _)| seq))?;
            self.check(remembered, tables.as_ref())?;
            let Some(tables) = tables else { return Ok(false) };
            if let Some(last) = tables
                .last
                .as_ref()
                .filter(|(seq, _)| remembered.is_none_or(|(known, _)| known < *seq))
            {
                self.remember(&tables.log_id(), last);
            }
            work(&tables).map(|()| true)
        });
        match found {
            Ok(true) => Ok(()),
            Err(error) if !self.was_refused(&SqlState::UNDEFINED_TABLE) => Err(error),
            _ => self.check(remembered, None).and_then(|()| work(&Memory::default())),
        }
    }

    fn write(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<Changes>) -> Result<()> {
        let (deadline, mut sent, mut retries) = (deadline::after(self.patience), None, 0..3);
        loop {
            let Err(error) = self.try_write(work, &mut sent) else { return Ok(()) };
            if self.was_refused(&SqlState::LOCK_NOT_AVAILABLE)
                || self.was_refused(&SqlState::QUERY_CANCELED)
            {
                if Instant::now() >= deadline {
                    return Err(self.busy());
                }
            } else if self.was_refused(&SqlState::UNDEFINED_TABLE) && retries.next().is_some() {
                self.transaction("begin", || self.run(|connection| connection.batch(SCHEMA)))?;
            } else if !self.was_cut_off() || retries.next().is_none() {
                let unsure =
                    sent.is_some() && !matches!(*self.fault.borrow(), Some(WireFault::Refused(..)));
                return Err(if unsure { LogError::Unsure(error.into()) } else { error });
            }
        }
    }

    fn note(&self, key: &str) -> Option<Note> {
        notes::get(self, key).ok()?
    }

    fn put_note(&self, key: &str, bytes: &[u8]) -> Result<()> {
        notes::put(self, key, bytes)
    }

    fn change_note(&self, key: &str, change: NoteChange) -> Result<()> {
        notes::change(self, key, change)
    }

    fn forget_notes(&self, time: Time) {
        let _ = self.query(
            "delete from scope.notes where project = $1 and at < $2",
            &[(&time.0, Type::INT8)],
        );
    }
}

impl Drop for PostgresStore {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take().filter(|_| !self.in_transaction.get()) {
            connection.rest(&self.address);
        }
    }
}
