//! The folded state: typed rows, loaded one at a time from the cache.
//!
//! Rows keep the cost of an operation independent of the size of the log: it loads only the rows
//! that it asks for, and a write stores only those that changed.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::ops::Bound;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::chain::{self, Chain};
use super::record::LogId;
use super::store::{Rows, Txn};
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
        format!("{}{}/{key}", self.prefix(), T::TABLE)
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

trait AnyRow: Any {
    fn encode(&self) -> Box<[u8]>;
}

impl<T: Row> AnyRow for T {
    fn encode(&self) -> Box<[u8]> {
        // A copy, since an allocator may not take back what a shrunken buffer leaves.
        codec::encode_row(self).as_slice().into()
    }
}

struct Slot {
    row: Option<Rc<dyn AnyRow>>,
    changed: bool,
}

/// A fold in progress. Unlike [`State`], it can be carried from one transaction to the next.
#[derive(Default)]
pub(super) struct Fold {
    pub chain: Chain,
    /// Whether the cache supplies the rows that `slots` lacks. If not, the fold began at event 1,
    /// and `packed` does.
    pub on_cache: bool,
    slots: RefCell<Slots>,
    /// Rows as the cache would hold them, which takes a fraction of the memory.
    packed: Rows,
}

/// A fold from event 1 packs its rows when it has more than this many.
const UNPACKED: usize = 4_096;

impl Fold {
    fn pack(&mut self) {
        for (key, slot) in self.slots.take().0.into_values().flatten().filter(|it| it.1.changed) {
            match slot.row {
                Some(row) => self.packed.insert(key.as_str().into(), Some(row.encode())),
                None => self.packed.remove(key.as_str()),
            };
        }
    }
}

/// By table and then by whole key, so that a long table does not slow the search of a short one.
#[derive(Default)]
struct Slots(BTreeMap<TypeId, BTreeMap<String, Slot>>);

impl Slots {
    fn of<T: Row>(&mut self) -> &mut BTreeMap<String, Slot> {
        self.0.entry(TypeId::of::<T>()).or_default()
    }
}

/// The state after some event.
///
/// Reading a row cannot fail, which keeps the rules free of storage errors. A row that cannot be
/// loaded reads as its default and spoils the state, and [`super::Log`] then throws away whatever
/// was concluded from it.
pub struct State<'a, A = Anonymous> {
    txn: &'a dyn Txn,
    projection: &'a Projection<A>,
    prefix: String,
    pub(super) fold: Fold,
    fault: RefCell<Option<LogError>>,
    is_past: Cell<bool>,
}

impl<'a, A: Author> State<'a, A> {
    pub(super) fn new(txn: &'a dyn Txn, projection: &'a Projection<A>, mut fold: Fold) -> Self {
        if !fold.on_cache
            && fold.slots.get_mut().0.values().map(BTreeMap::len).sum::<usize>() > UNPACKED
        {
            fold.pack();
        }
        let (fault, is_past) = Default::default();
        State { txn, projection, prefix: projection.prefix(), fold, fault, is_past }
    }

    /// The state at `cached`, or before the first event.
    pub(super) fn cached(
        txn: &'a dyn Txn,
        projection: &'a Projection<A>,
        cached: Option<Head>,
    ) -> Self {
        let chain = Chain::at(cached.unwrap_or_default());
        State::new(txn, projection, Fold { chain, on_cache: cached.is_some(), ..Fold::default() })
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
        self.load(&self.key::<T>(key))
    }

    /// A row to change, made if need be. Only the fold has the right to.
    pub fn edit<T: Row>(&mut self, key: impl Display) -> &mut T {
        let key = self.key::<T>(key);
        self.load::<T>(&key);
        let slots = self.fold.slots.get_mut().of::<T>();
        let slot = slots.entry(key).or_insert(Slot { row: None, changed: true });
        let mut row = slot.get::<T>().unwrap_or_default();
        // The slot lets go first, so that the row is copied only if a reader still holds it.
        *slot = Slot { row: None, changed: true };
        Rc::make_mut(&mut row);
        let row: &mut dyn Any = Rc::get_mut(slot.row.insert(row)).expect("made unique above");
        row.downcast_mut().expect("just stored as this type")
    }

    /// Removes a row.
    pub fn remove<T: Row>(&mut self, key: impl Display) {
        let key = self.key::<T>(key);
        self.fold.slots.get_mut().of::<T>().insert(key, Slot { row: None, changed: true });
    }

    /// The rows whose keys start with `prefix`, in key order.
    pub fn scan<T: Row>(&self, prefix: impl Display) -> Vec<(String, Rc<T>)> {
        let table = self.key::<T>("").len();
        let prefix = self.key::<T>(prefix);
        let mut slots = self.fold.slots.borrow_mut();
        let slots = slots.of::<T>();
        let load = &mut |key: &str, bytes: &[u8]| {
            if !slots.contains_key(key) {
                let row = Some(decode::<T>(key, bytes)?);
                slots.insert(key.to_owned(), Slot { row, changed: false });
            }
            Ok(())
        };
        self.keep_fault(if self.fold.on_cache {
            self.txn.rows(&prefix, load)
        } else {
            let packed =
                self.fold.packed.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
            packed
                .take_while(|it| it.0.starts_with(&prefix))
                .try_for_each(|(key, row)| row.iter().try_for_each(|row| load(key, row)))
        });
        let found = slots.range(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
        found.filter_map(|(key, slot)| Some((key[table..].to_owned(), slot.get()?))).collect()
    }

    /// Says that the rows under these prefixes will be wanted. It changes no answer.
    pub(crate) fn read_ahead<T: Row>(&self, prefixes: &[String]) {
        if self.fold.on_cache {
            let keys: Vec<_> = prefixes.iter().map(|prefix| self.key::<T>(prefix)).collect();
            self.keep_fault(self.txn.read_ahead(&keys));
        }
    }

    pub(crate) fn remove_all<T: Row>(&mut self, prefix: impl Display) {
        for (key, _) in self.scan::<T>(prefix) {
            self.remove::<T>(key);
        }
    }

    fn key<T: Row>(&self, key: impl Display) -> String {
        // A fold makes several keys for each event, and `format!` would grow each one in steps.
        let mut full = String::with_capacity(64);
        full.extend([&self.prefix, T::TABLE, "/"]);
        let _ = write!(full, "{key}");
        full
    }

    fn load<T: Row>(&self, key: &str) -> Option<Rc<T>> {
        if let Some(slot) = self.fold.slots.borrow_mut().of::<T>().get(key) {
            return slot.get();
        }
        let decode = |bytes: &[u8]| self.keep_fault(decode::<T>(key, bytes));
        let row = match self.fold.on_cache {
            true => self.keep_fault(self.txn.row(key))?.as_deref().and_then(decode),
            false => self.fold.packed.get(key).and_then(|it| decode(it.as_ref()?)),
        };
        let slot = Slot { row, changed: false };
        self.fold.slots.borrow_mut().of::<T>().entry(key.to_owned()).or_insert(slot).get()
    }

    fn keep_fault<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.fault.borrow_mut().get_or_insert(error)).ok()
    }

    /// Fails if anything that was read could not be loaded.
    pub(super) fn check(&self) -> Result<()> {
        self.fault.take().map_or(Ok(()), Err)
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
    pub(super) fn changed_rows(mut self) -> Result<Rows> {
        let mut rows = Rows::new();
        if !self.fold.on_cache {
            // Rows that have lost their head belong to no known state.
            self.txn.rows(&self.prefix, &mut |key, _| Ok(_ = rows.insert(key.into(), None)))?;
            rows.extend(self.into_rows());
            return Ok(rows);
        }
        rows.insert(self.projection.head_key().into(), Some(self.head_row()));
        let slots = self.fold.slots.get_mut().0.values().flatten().filter(|it| it.1.changed);
        rows.extend(
            slots.map(|(key, it)| (key.as_str().into(), it.row.as_ref().map(|it| it.encode()))),
        );
        Ok(rows)
    }

    /// All the rows of a fold from event 1, and its head.
    pub(super) fn into_rows(mut self) -> Rows {
        self.fold.pack();
        self.fold.packed.insert(self.projection.head_key().into(), Some(self.head_row()));
        self.fold.packed
    }

    fn head_row(&self) -> Box<[u8]> {
        codec::encode_row(&self.head()).into()
    }

    /// Fails unless the cache holds exactly this state, which was folded from event 1.
    pub(super) fn compare_with_cache(&mut self) -> Result<()> {
        let wrong = |key: &str, how| {
            LogError::BadCache(format!("row {} {how}", crate::base::text::name(key)))
        };
        self.fold.pack();
        let mut folded =
            self.fold.packed.iter().filter_map(|(key, row)| Some((&**key, row.as_deref()?)));
        let head_key = self.projection.head_key();
        self.txn.rows(&self.prefix, &mut |key, bytes| {
            if key == head_key {
                return Ok(());
            }
            match folded.next() {
                Some((next, _)) if next < key => Err(wrong(next, "is missing")),
                Some((next, row)) if next == key && row == bytes => Ok(()),
                Some((next, _)) if next == key => Err(wrong(key, "differs from a full fold")),
                _ => Err(wrong(key, "follows from no event")),
            }
        })?;
        folded.next().map_or(Ok(()), |(key, _)| Err(wrong(key, "is missing")))
    }
}

impl Slot {
    fn get<T: Row>(&self) -> Option<Rc<T>> {
        let row: Rc<dyn Any> = self.row.clone()?;
        row.downcast().ok()
    }
}

fn decode<T: Row>(key: &str, bytes: &[u8]) -> Result<Rc<dyn AnyRow>> {
    Ok(Rc::new(codec::decode_row::<T>(bytes).ok_or_else(|| unreadable(key))?))
}

fn unreadable(key: &str) -> LogError {
    LogError::BadCache(format!("row {} cannot be decoded", crate::base::text::name(key)))
}
