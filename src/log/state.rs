//! The folded state: typed rows, loaded one at a time from the cache.
//!
//! Rows keep the cost of an operation independent of the size of the log: it loads only the rows
//! that it asks for, and a write stores only those that changed.

use std::any::Any;
use std::cell::Cell;
use std::fmt::Display;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::chain::{self, Chain};
use super::fold::{AnyRow, FirstFault, Fold, Source, table_prefix, unreadable};
use super::record::LogId;
use super::rows::Rows;
use super::store::Txn;
use super::{
    Anonymous, Author, EventData, Head, Kind, LogError, Note, RecordsRedacted, Result, Seq, codec,
};
use crate::base::time::Time;
use crate::log::Event;

/// How events become rows.
pub struct Projection<A = Anonymous> {
    version: u32,
    kinds: &'static [&'static [Kind]],
    apply: fn(&mut State<A>, &Event<A>) -> Result<()>,
}

impl<A> Projection<A> {
    /// Raise `version` whenever a row's type or the fold changes. Each version has rows of its
    /// own, so an old program and a new one can share a log without undoing each other's caches.
    ///
    /// `apply` must depend on nothing but the rows and the event.
    pub const fn new(
        version: u32,
        kinds: &'static [&'static [Kind]],
        apply: fn(&mut State<A>, &Event<A>) -> Result<()>,
    ) -> Self {
        Projection { version, kinds, apply }
    }

    /// With those that belong to the log itself.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = &'static Kind> + use<A> {
        self.kinds.iter().copied().flatten().chain([const { &RecordsRedacted::KIND }])
    }

    pub(super) fn prefix(&self) -> String {
        format!("{}/", self.version)
    }

    /// The cache's key for a row, or the start of several.
    pub(crate) fn key_of<T: Row>(&self, key: &str) -> String {
        table_prefix(self.version, T::TABLE) + key
    }

    pub(super) fn head_key(&self) -> String {
        format!("{}/head", self.version)
    }

    /// The head that the cached rows were folded to, checked against the log.
    pub(super) fn cached_head(&self, txn: &dyn Txn, head: Head) -> Result<Option<Head>> {
        let key = self.head_key();
        let Some(bytes) = txn.row(&key)? else { return Ok(None) };
        let cached: Head = codec::decode_row(&bytes).ok_or_else(|| unreadable(&key))?;
        if cached == head
            || (cached.seq < head.seq && Chain::after(txn, cached.seq)?.head == cached)
        {
            Ok(Some(cached))
        } else {
            Err(LogError::Rewound { seq: cached.seq })
        }
    }
}

/// A value of the state. One that was never set reads as its default.
///
/// Rows are cached by position, so they must not use serde's `skip_serializing_if`, `flatten`,
/// `tag` or `untagged`.
pub trait Row: Serialize + DeserializeOwned + Default + Clone + 'static {
    /// Lower-case letters and `_`.
    const TABLE: &'static str;
}

/// The state after some event.
///
/// Reading a row cannot fail, which keeps the rules free of storage errors. A row that cannot be
/// loaded reads as its default and spoils the state, and [`super::Log`] then throws away whatever
/// was concluded from it.
pub struct State<'a, A = Anonymous> {
    txn: &'a dyn Txn,
    projection: &'a Projection<A>,
    pub(super) fold: Fold,
    fault: FirstFault,
    is_past: Cell<bool>,
}

impl<'a, A: Author> State<'a, A> {
    pub(super) fn new(txn: &'a dyn Txn, projection: &'a Projection<A>, mut fold: Fold) -> Self {
        fold.pack_if_large();
        State { txn, projection, fold, fault: FirstFault::default(), is_past: Cell::default() }
    }

    /// The state at `cached`, or before the first event.
    pub(super) fn cached(
        txn: &'a dyn Txn,
        projection: &'a Projection<A>,
        cached: Option<Head>,
    ) -> Self {
        State::new(txn, projection, cached.map(Fold::on_cache).unwrap_or_default())
    }

    /// The last event that it reflects.
    pub fn head(&self) -> Head {
        self.fold.chain.head
    }

    /// The store's clock, which may be behind the last event. The fold must not use it.
    pub fn now(&self) -> Time {
        if self.is_past.get() { self.head().at } else { self.txn.now() }
    }

    /// Stops the clock at the last event, and hides the notes, which speak only of the present.
    pub(crate) fn see_as_it_was(&self) {
        self.is_past.set(true);
    }

    /// A note from outside the chain. The fold must not use it.
    pub(crate) fn note(&self, key: &str) -> Option<Note> {
        (!self.is_past.get()).then(|| self.txn.note(key))?
    }

    /// As [`super::Store::is_held`]. The fold must not use it.
    pub(crate) fn is_held(&self, key: &str) -> Option<bool> {
        self.txn.is_held(key)
    }

    /// An event that is already stored, for rows that point to long text instead of copying it.
    pub fn event(&self, seq: Seq) -> Option<Event<A>> {
        self.keep_fault(chain::record(self.txn, seq).and_then(|record| Event::decode(&record)))
    }

    pub(crate) fn log_id(&self) -> LogId {
        self.txn.log_id()
    }

    /// Whether the record with this number has this hash, given in hexadecimal.
    pub(crate) fn has_record(&self, seq: Seq, hash: &str) -> bool {
        let record = || self.keep_fault(chain::record(self.txn, seq));
        (1..=self.head().seq).contains(&seq)
            && record().is_some_and(|it| hex::encode(it.hash) == hash)
    }

    /// A row, or its default.
    pub fn get<T: Row>(&self, key: impl Display) -> Rc<T> {
        self.find(key).unwrap_or_default()
    }

    /// A row, if it has been set.
    pub fn find<T: Row>(&self, key: impl Display) -> Option<Rc<T>> {
        typed(self.fold.find(&self.source::<T>(), &key)?)
    }

    /// A row to change, made if need be. Only the fold has the right to.
    pub fn edit<T: Row>(&mut self, key: impl Display) -> &mut T {
        let source = Source::of::<T>(self.txn, self.projection.version, &self.fault);
        let slot = self.fold.edit(&source, &key);
        // The slot lets go first, so that the row is copied only if a reader still holds it.
        let mut row = slot.take().and_then(typed::<T>).unwrap_or_default();
        Rc::make_mut(&mut row);
        let row: &mut dyn Any = Rc::get_mut(slot.insert(row)).expect("made unique above");
        row.downcast_mut().expect("just stored as this type")
    }

    /// Removes a row.
    pub fn remove<T: Row>(&mut self, key: impl Display) {
        self.fold.remove(&self.source::<T>(), &key);
    }

    /// The rows whose keys start with `prefix`, in key order.
    pub fn scan<T: Row>(&self, prefix: impl Display) -> Vec<(String, Rc<T>)> {
        let mut found = Vec::new();
        let keep = &mut |key: &str, row| found.extend(typed(row).map(|it| (key.to_owned(), it)));
        self.fold.scan(&self.source::<T>(), &prefix, keep);
        found
    }

    /// Says that the rows under these prefixes will be wanted. It changes no answer.
    pub(crate) fn read_ahead<T: Row>(&self, prefixes: &[String]) {
        if self.fold.on_cache {
            let keys = Vec::from_iter(prefixes.iter().map(|it| self.projection.key_of::<T>(it)));
            self.keep_fault(self.txn.read_ahead(&keys));
        }
    }

    pub(crate) fn remove_all<T: Row>(&mut self, prefix: impl Display) {
        for (key, _) in self.scan::<T>(prefix) {
            self.remove::<T>(key);
        }
    }

    fn source<T: Row>(&self) -> Source<'_> {
        Source::of::<T>(self.txn, self.projection.version, &self.fault)
    }

    fn keep_fault<T>(&self, result: Result<T>) -> Option<T> {
        self.fault.keep(result)
    }

    /// Fails if anything that was read could not be loaded.
    pub(super) fn check(&self) -> Result<()> {
        self.fault.check()
    }

    pub(super) fn apply(&mut self, event: &Event<A>) -> Result<()> {
        let knows = |kind: &Kind| kind.name == event.kind && kind.version >= event.version;
        if event.required && !self.projection.kinds().any(knows) {
            let Event { seq, kind, version, .. } = event;
            let kind = crate::base::text::name(kind);
            return Err(LogError::TooNew(format!("event {seq} ({kind}, version {version})")));
        }
        (self.projection.apply)(self, event)
    }

    /// Folds stored events, as far as [`Chain::read`] goes with these bounds.
    pub(super) fn advance(&mut self, until: Seq, budget: usize) -> Result<bool> {
        let mut chain = self.fold.chain;
        let done = chain.read_events(self.txn, until, budget, |_, event| self.apply(event))?;
        self.fold.chain = chain;
        self.check()?;
        Ok(done)
    }

    /// The rows that differ from the cache, and the head that they lead to.
    pub(super) fn changed_rows(self) -> Result<Rows> {
        let (txn, on_cache, prefix) = (self.txn, self.fold.on_cache, self.projection.prefix());
        let mut rows = self.into_rows();
        if !on_cache {
            // Rows that have lost their head belong to no known state.
            txn.rows(&prefix, &mut |key, _| Ok(_ = rows.at(key)))?;
        }
        Ok(rows)
    }

    /// The rows that this fold has set, and its head.
    pub(super) fn into_rows(mut self) -> Rows {
        let (head, mut rows) = (codec::encode_row(&self.head()), std::mem::take(self.fold.pack()));
        *rows.at(&self.projection.head_key()) = Some(head.into());
        rows
    }

    /// Fails unless the cache holds exactly this state, which was folded from event 1.
    pub(super) fn compare_with_cache(&mut self) -> Result<()> {
        let wrong = |key: &str, how| {
            LogError::BadCache(format!("row {} {how}", crate::base::text::name(key)))
        };
        let mut folded = self.fold.pack().iter().filter_map(|(key, row)| Some((key, row?)));
        let head_key = self.projection.head_key();
        self.txn.rows(&self.projection.prefix(), &mut |key, bytes| {
            if key == head_key {
                return Ok(());
            }
            match folded.next() {
                Some((next, _)) if *next < *key => Err(wrong(&next, "is missing")),
                Some((next, row)) if next == key && row == bytes => Ok(()),
                Some((next, _)) if next == key => Err(wrong(key, "differs from a full fold")),
                _ => Err(wrong(key, "follows from no event")),
            }
        })?;
        folded.next().map_or(Ok(()), |(key, _)| Err(wrong(&key, "is missing")))
    }
}

fn typed<T: Row>(row: Rc<dyn AnyRow>) -> Option<Rc<T>> {
    (row as Rc<dyn Any>).downcast().ok()
}
