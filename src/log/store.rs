//! What the log needs from a database: a transaction over records, cache rows and notes.

use super::record::LogId;
use super::rows::Rows;
use super::{Result, Seq};
use crate::base::time::Time;

/// From a note's bytes, if it has any, to its new ones. `None` leaves it and its time alone.
pub type NoteChange<'a> = &'a mut dyn FnMut(Option<&[u8]>) -> Option<Vec<u8>>;

pub trait Store: Send {
    /// Runs `work` on a consistent view. Where there is no log yet the view is empty, and
    /// nothing is created.
    fn read(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<()>) -> Result<()>;

    /// Runs `work` with every other writer shut out, and commits what it returns. Once this has
    /// returned `Ok` the changes survive a crash or a power cut; they never land in part.
    fn write(&self, work: &mut dyn FnMut(&dyn Txn) -> Result<Changes>) -> Result<()>;

    /// Says that a few quick transactions will follow, which want the rows under these prefixes and
    /// these notes. A distant store fetches them together, and may answer reads from that moment until
    /// it next writes.
    fn expect(&self, _rows: Vec<String>, _notes: Vec<String>) {}

    /// Says whether another read will follow the next at once, so that a file need not be closed in
    /// between. Writers wait until that has happened, or until this is taken back.
    fn read_twice(&self, _will: bool) {}

    fn note(&self, key: &str) -> Option<Note>;

    /// Sets a note and its time. Notes are outside the chain and may be lost in a crash.
    /// Where there is no log this does nothing.
    fn put_note(&self, key: &str, bytes: &[u8]) -> Result<()>;

    /// As [`Store::put_note`], with what `change` makes of the note, and with no other change in
    /// between. `change` may run more than once, and only its last answer counts.
    fn change_note(&self, key: &str, change: NoteChange) -> Result<()>;

    /// Marks `key` as held for as long as this process lives, where the store can.
    fn hold(&self, _key: &str) {}

    /// Whether the process that took `key` still lives, if that can be told.
    fn is_held(&self, _key: &str) -> Option<bool> {
        None
    }

    /// Removes the notes last set before `time`.
    fn forget_notes(&self, time: Time);
}

pub trait Txn {
    fn log_id(&self) -> LogId;

    /// The store's clock, which every writer of this log shares.
    fn now(&self) -> Time;

    fn last_record(&self) -> Result<Option<(Seq, Vec<u8>)>>;

    /// Visits stored records in order from number `from`, while `visit` returns true.
    fn records(&self, from: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<bool>) -> Result<()>;

    /// Fails if something that the store keeps beside the records contradicts them. Clearing the
    /// cache rows mends that too.
    fn check_bookkeeping(&self) -> Result<()> {
        Ok(())
    }

    fn row(&self, key: &str) -> Result<Option<Vec<u8>>>;

    /// Visits the cache rows whose keys start with `prefix`, in key order.
    fn rows(&self, prefix: &str, visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()>;

    /// Says that the rows under these prefixes will be wanted, so that a distant store can fetch
    /// them together.
    fn read_ahead(&self, _prefixes: &[String]) -> Result<()> {
        Ok(())
    }

    fn note(&self, key: &str) -> Option<Note>;

    /// As [`Store::is_held`].
    fn is_held(&self, _key: &str) -> Option<bool> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct Note {
    pub bytes: Vec<u8>,
    pub at: Time,
}

#[derive(Default)]
pub struct Changes {
    pub records: Vec<(Seq, Vec<u8>)>,
    /// New bytes for stored records. The old bytes must not survive, and every cache row goes too.
    pub replaced: Vec<(Seq, Vec<u8>)>,
    /// Sets the log aside and begins an empty one with this id. Nothing else may go with it.
    pub start_over: Option<LogId>,
    /// Removes every cache row, of every version, before `rows` is applied.
    pub clear_rows: bool,
    pub rows: Rows,
}

impl Changes {
    /// Whether it does away with stored records, which no ordinary write does.
    pub fn rewrites_history(&self) -> bool {
        self.start_over.is_some() || !self.replaced.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
            && self.rows.is_empty()
            && !self.clear_rows
            && self.replaced.is_empty()
    }
}
