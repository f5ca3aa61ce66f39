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

use self::ahead::Wanted;
use self::connection::{Connection, Statement};
use self::fault::WireFault;
use self::tables::{PostgresTables, Snapshot};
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

/// The last head that this client saw.
type Remembered = Option<(Seq, [u8; 32])>;

/// What a commit carries.
struct Sent {
    last: Option<(Seq, Vec<u8>)>,
    starts_over: bool,
}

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
    /// What every transaction fetches as it begins.
    wanted: RefCell<Wanted>,
    /// The same as it was last fetched, for reads to use until the next write.
    snapshot: RefCell<Option<Snapshot>>,
    /// The notes whose time is to be renewed with the next statement.
    touched: RefCell<Vec<Vec<u8>>>,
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
        let (connection, in_transaction, fault, given_up, wanted, snapshot, touched) =
            Default::default();
        PostgresStore {
            address,
            files: NoteFiles { dir: sibling(beside, "client") },
            patience,
            is_hook,
            connection,
            in_transaction,
            fault,
            given_up,
            wanted,
            snapshot,
            touched,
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

    /// Makes one round trip. Outside a transaction, a connection that has died since its last use is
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
    fn statement<'a>(&'a self, sql: impl Into<String>) -> Statement<'a> {
        Statement::plain(sql).with(&self.address.project, Type::TEXT)
    }

    /// The rows of each statement, or the first failure.
    fn send<'a>(&'a self, mut statements: Vec<Statement<'a>>) -> Result<Vec<Vec<Row>>> {
        let touch = notes::touch(self, self.touched.take());
        let unheeded = usize::from(touch.is_some());
        statements.splice(..0, touch);
        self.run(|connection| connection.send(&statements)?.into_iter().skip(unheeded).collect())
    }

    fn query<'a>(&'a self, statement: Statement<'a>) -> Result<Vec<Row>> {
        Ok(self.send(vec![statement])?.pop().unwrap_or_default())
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

    /// `first` begins the transaction, and `work` is given their rows. If it succeeds, the statements
    /// that it returns are sent with the commit.
    fn transaction<'a, T>(
        &'a self,
        first: Vec<Statement<'a>>,
        work: impl FnOnce(Vec<Vec<Row>>) -> Result<(T, Vec<Statement<'a>>)>,
    ) -> Result<T> {
        self.fault.take();
        let begun = self.send(first);
        self.in_transaction.set(true);
        let outcome = match begun.and_then(work) {
            // After a statement that fails, the commit is a rollback.
            Ok((answer, mut last)) => {
                last.push(Statement::plain("commit"));
                self.send(last).map(|_| answer)
            }
            Err(error) => {
                let _ = self.query(Statement::plain("rollback"));
                Err(error)
            }
        };
        self.in_transaction.set(false);
        outcome
    }

    /// `before`, and then the statements whose rows make a [`Snapshot`].
    fn opening<'a>(
        &'a self,
        mut before: Vec<Statement<'a>>,
        remembered: Remembered,
    ) -> Vec<Statement<'a>> {
        before.extend(Snapshot::statements(self, remembered.map_or(0, |(seq, _)| seq)));
        before
    }

    /// `None` if the project has no log here.
    fn checked(&self, rows: Vec<Vec<Row>>, remembered: Remembered) -> Result<Option<Snapshot>> {
        let snapshot = Snapshot::of(self, rows)?;
        self.check(remembered, snapshot.as_ref())?;
        let is_new = |last: &&(Seq, _)| remembered.is_none_or(|(known, _)| known < last.0);
        if let Some((it, last)) =
            snapshot.as_ref().and_then(|it| Some((it, it.last.as_ref().filter(is_new)?)))
        {
            self.remember(&it.id, last);
        }
        Ok(snapshot)
    }

    fn key(&self, what: &str) -> String {
        key(what, &self.address)
    }

    /// It must be read before the transaction begins, or a
    /// process beside this one could have seen further.
    fn remembered(&self) -> Remembered {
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
    fn check(&self, remembered: Remembered, tables: Option<&Snapshot>) -> Result<()> {
        let Some((seq, hash)) = remembered else { return Ok(()) };
        let found = tables.and_then(|tables| Record::hash_in(tables.remembered.as_ref()?));
        if found == Some(hash) {
            Ok(())
        } else {
            Err(LogError::Rewritten { place: self.address.to_string(), seq })
        }
    }

    /// One attempt. `sent` is set once the commit may be on its way.
    fn try_write(
        &self,
        work: &mut dyn FnMut(&dyn Txn) -> Result<Changes>,
        sent: &mut Option<Sent>,
    ) -> Result<()> {
        // One statement can wait for the lock several times over, which a hook would take for
        // silence.
        let begin = if self.is_hook {
            format!("{BEGIN_WRITE}; set local statement_timeout = '1s'")
        } else {
            BEGIN_WRITE.into()
        };
        let remembered = self.remembered();
        let lock = || self.statement("select from scope.projects where name = $1 for update");
        let first = self.opening(vec![Statement::plain(begin), lock()], remembered);
        let (id, last) = self.transaction(first, |mut rows| {
            if rows.get(1).is_none_or(Vec::is_empty) {
                let create = self
                    .statement("insert into scope.projects values ($1, $2) on conflict do nothing");
                rows = self.send(self.opening(
                    vec![create.with(random_id().to_vec(), Type::BYTEA), lock()],
                    remembered,
                ))?;
            }
            let snapshot = self
                .checked(rows, remembered)?
                .ok_or_else(|| self.unreachable("its row has gone"))?;
            let tables = PostgresTables::in_transaction(self, &snapshot);
            // The lock has waited out any earlier commit, so whether that landed can now be seen.
            if let Some(last) = sent.as_ref().and_then(|earlier| earlier.last.as_ref()) {
                let mut has_landed = false;
                tables.records(last.0, &mut |_, stored| {
                    has_landed = Record::hash_in(stored) == Record::hash_in(&last.1);
                    Ok(false)
                })?;
                if has_landed {
                    return Ok(((tables.log_id(), Some(last.clone())), Vec::new()));
                }
            }
            *sent = None;
            let changes = work(&tables)?;
            let (last, starts_over) =
                (changes.records.last().cloned(), changes.start_over.is_some());
            let statements = tables.apply(changes)?;
            *sent = Some(Sent { last: last.clone(), starts_over });
            Ok(((tables.log_id(), last), statements))
        })?;
        match (last, sent) {
            (Some(last), _) => self.remember(&id, &last),
            (None, Some(Sent { starts_over: true, .. })) => self.forget_head(),
            _ => {}
        }
        Ok(())
    }
}

impl Store for PostgresStore {
    fn read(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<()>) -> Result<()> {
        if let Some(snapshot) = self.snapshot.borrow().as_ref().filter(|it| it.is_current) {
            let tables = PostgresTables::afterwards(self, snapshot);
            let outcome = work(&tables);
            if !tables.has_missed() {
                return outcome;
            }
        }
        self.snapshot.borrow_mut().iter_mut().for_each(|it| it.is_current = false);
        let remembered = self.remembered();
        let first = self.opening(vec![Statement::plain(BEGIN_READ)], remembered);
        let found = self.transaction(first, |rows| match self.checked(rows, remembered)? {
            Some(it) => {
                work(&PostgresTables::in_transaction(self, &it)).map(|()| (true, Vec::new()))
            }
            None => Ok((false, Vec::new())),
        });
        match found {
            Ok(true) => Ok(()),
            Err(error) if !self.was_refused(&SqlState::UNDEFINED_TABLE) => Err(error),
            _ => self.check(remembered, None).and_then(|()| work(&Memory::default())),
        }
    }

    fn write(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<Changes>) -> Result<()> {
        self.snapshot.borrow_mut().iter_mut().for_each(|it| it.is_current = false);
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
                self.transaction(["begin", SCHEMA].map(Statement::plain).into(), |_| {
                    Ok(((), Vec::new()))
                })?;
            } else if !self.was_cut_off() || retries.next().is_none() {
                let unsure =
                    sent.is_some() && !matches!(*self.fault.borrow(), Some(WireFault::Refused(..)));
                return Err(if unsure { LogError::Unsure(error.into()) } else { error });
            }
        }
    }

    fn expect(&self, rows: Vec<String>, notes: Vec<String>) {
        self.wanted.replace(Wanted { rows, notes });
        let remembered = self.remembered();
        let mut statements = self.opening(vec![Statement::plain(BEGIN_READ)], remembered);
        statements.push(Statement::plain("commit"));
        // Whatever fails here fails again in the transaction that needs it, which reports it.
        let fetched = self.send(statements).and_then(|mut rows| {
            rows.pop();
            self.checked(rows, remembered)
        });
        self.snapshot.replace(fetched.ok().flatten());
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
        let delete = self.statement("delete from scope.notes where project = $1 and at < $2");
        let _ = self.query(delete.with(time.0, Type::INT8));
    }
}

impl Drop for PostgresStore {
    fn drop(&mut self) {
        if !self.touched.borrow().is_empty() {
            let _ = self.send(Vec::new());
        }
        if let Some(connection) = self.connection.take().filter(|_| !self.in_transaction.get()) {
            connection.rest(&self.address);
        }
    }
}
