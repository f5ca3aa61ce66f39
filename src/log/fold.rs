//! The rows that a fold holds, and where it gets the others. Nothing here knows a row's type, so it
//! is compiled once for them all.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::{Display, Write};
use std::rc::Rc;

use super::chain::Chain;
use super::rows::{Key, Rows};
use super::store::Txn;
use super::{Head, LogError, Result, Row, codec};

/// A fold from event 1 packs its rows when it has more than this many.
const UNPACKED: usize = 4_096;

pub trait AnyRow: Any {
    fn encode(&self) -> Box<[u8]>;
}

impl<T: Row> AnyRow for T {
    fn encode(&self) -> Box<[u8]> {
        // A copy, since an allocator may not take back what a shrunken buffer leaves.
        codec::encode_row(self).as_slice().into()
    }
}

type Held = Option<Rc<dyn AnyRow>>;

/// The first failure to load something.
#[derive(Default)]
pub struct FirstFault(RefCell<Option<LogError>>);

impl FirstFault {
    pub fn keep<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.0.borrow_mut().get_or_insert(error)).ok()
    }

    pub fn check(&self) -> Result<()> {
        self.0.take().map_or(Ok(()), Err)
    }
}

/// One type of row, and the transaction that it is read in.
pub struct Source<'a> {
    id: TypeId,
    table: &'static str,
    version: u32,
    decode: fn(&[u8]) -> Held,
    txn: &'a dyn Txn,
    fault: &'a FirstFault,
}

impl<'a> Source<'a> {
    pub fn of<T: Row>(txn: &'a dyn Txn, version: u32, fault: &'a FirstFault) -> Source<'a> {
        let decode = |bytes: &[u8]| Some(Rc::new(codec::decode_row::<T>(bytes)?) as Rc<dyn AnyRow>);
        Source { id: TypeId::of::<T>(), table: T::TABLE, version, decode, txn, fault }
    }

    fn slot(&self, prefix: &str, key: &Key, bytes: Option<&[u8]>) -> Slot {
        let failed = || unreadable(&[prefix, key.as_str()].concat());
        let row = bytes.and_then(|it| self.fault.keep((self.decode)(it).ok_or_else(failed)));
        Slot { row, changed: false }
    }

    /// From `packed`, or from the cache if there is none.
    fn load(&self, packed: Option<&Rows>, prefix: &str, key: &Key) -> Slot {
        match packed {
            Some(rows) => self.slot(prefix, key, rows.get(prefix, key)),
            None => {
                let stored = self.fault.keep(self.txn.row(&[prefix, key.as_str()].concat()));
                self.slot(prefix, key, stored.flatten().as_deref())
            }
        }
    }
}

struct Slot {
    row: Held,
    changed: bool,
}

/// The rows of one type that have been asked for.
struct Table {
    id: TypeId,
    /// What their keys start with in the cache.
    prefix: String,
    slots: BTreeMap<Key, Slot>,
}

/// A fold in progress. Unlike a [`super::State`], it can be carried from one transaction to the next.
#[derive(Default)]
pub struct Fold {
    pub chain: Chain,
    /// Whether the cache supplies the rows that `tables` lacks. If not, the fold began at event 1,
    /// and `packed` does.
    pub on_cache: bool,
    tables: RefCell<Vec<Table>>,
    /// Rows as the cache would hold them, which takes a fraction of the memory.
    packed: Rows,
    /// Keys are written here first, so that each is allocated at its final size.
    scratch: Cell<String>,
}

impl Fold {
    /// One that goes on from a cache that was folded to `head`.
    pub fn on_cache(head: Head) -> Fold {
        Fold { chain: Chain::at(head), on_cache: true, ..Fold::default() }
    }

    pub fn find(&self, source: &Source, key: &dyn Display) -> Held {
        let (key, packed) = (self.key(key), (!self.on_cache).then_some(&self.packed));
        let Table { prefix, slots, .. } = &mut *self.table(source);
        slots.entry(key).or_insert_with_key(|key| source.load(packed, prefix, key)).row.clone()
    }

    pub fn edit(&mut self, source: &Source, key: &dyn Display) -> &mut Held {
        let (key, packed) = (self.key(key), (!self.on_cache).then_some(&self.packed));
        let Table { prefix, slots, .. } = table_among(self.tables.get_mut(), source);
        let slot = slots.entry(key).or_insert_with_key(|key| source.load(packed, prefix, key));
        slot.changed = true;
        &mut slot.row
    }

    pub fn remove(&self, source: &Source, key: &dyn Display) {
        let key = self.key(key);
        self.table(source).slots.insert(key, Slot { row: None, changed: true });
    }

    /// Visits the rows whose keys begin with `start`, in order.
    pub fn scan(
        &self,
        source: &Source,
        start: &dyn Display,
        visit: &mut dyn FnMut(&str, Rc<dyn AnyRow>),
    ) {
        let start = self.key(start);
        let Table { prefix, slots, .. } = &mut *self.table(source);
        let is_wanted = |key: &Key| key.as_str().starts_with(start.as_str());
        let mut load = |key: Key, bytes: Option<&[u8]>| {
            if let Entry::Vacant(place) = slots.entry(key) {
                let slot = source.slot(prefix, place.key(), bytes);
                place.insert(slot);
            }
        };
        if self.on_cache {
            source.fault.keep(source.txn.rows(
                &[prefix, start.as_str()].concat(),
                &mut |key, bytes| {
                    load(Key::new(&key[prefix.len()..]), Some(bytes));
                    Ok(())
                },
            ));
        } else {
            let packed = self.packed.table(prefix).into_iter().flat_map(|it| it.range(&start..));
            packed
                .take_while(|it| is_wanted(it.0))
                .for_each(|it| load(it.0.clone(), it.1.as_deref()));
        }
        for (key, slot) in slots.range(&start..).take_while(|it| is_wanted(it.0)) {
            slot.row.iter().for_each(|row| visit(key.as_str(), row.clone()));
        }
    }

    pub fn pack_if_large(&mut self) {
        let unpacked: usize = self.tables.get_mut().iter().map(|it| it.slots.len()).sum();
        if !self.on_cache && unpacked > UNPACKED {
            self.pack();
        }
    }

    /// Every row that the fold has changed. One that is on the cache cannot go on after this.
    pub fn pack(&mut self) -> &mut Rows {
        for table in self.tables.get_mut() {
            let (packed, slots) =
                (self.packed.table_mut(&table.prefix), std::mem::take(&mut table.slots));
            for (key, slot) in slots.into_iter().filter(|it| it.1.changed) {
                match slot.row {
                    None if !self.on_cache => packed.remove(&key),
                    row => packed.insert(key, row.map(|it| it.encode())),
                };
            }
        }
        &mut self.packed
    }

    fn key(&self, key: &dyn Display) -> Key {
        let mut text = self.scratch.take();
        text.clear();
        let _ = write!(text, "{key}");
        let key = Key::new(&text);
        self.scratch.set(text);
        key
    }

    fn table(&self, source: &Source) -> RefMut<'_, Table> {
        RefMut::map(self.tables.borrow_mut(), |tables| table_among(tables, source))
    }
}

fn table_among<'t>(tables: &'t mut Vec<Table>, source: &Source) -> &'t mut Table {
    let at = tables.iter().position(|it| it.id == source.id).unwrap_or_else(|| {
        let prefix = table_prefix(source.version, source.table);
        tables.push(Table { id: source.id, prefix, slots: BTreeMap::new() });
        tables.len() - 1
    });
    &mut tables[at]
}

pub fn table_prefix(version: u32, table: &str) -> String {
    format!("{version}/{table}/")
}

pub fn unreadable(key: &str) -> LogError {
    LogError::BadCache(format!("row {} cannot be decoded", crate::base::text::name(key)))
}
