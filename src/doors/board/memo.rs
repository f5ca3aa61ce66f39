//! Keeping what was just worked out, so that ten tabs cost little more than one.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

const KEPT: usize = 16;
/// Presence and git change with no event, so even an unchanged log is looked at again: after at
/// least this long, and after this many times as long as the last look took.
const FRESH: Duration = Duration::from_millis(400);
const REST: u32 = 20;
const STALEST: Duration = Duration::from_secs(15);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The latest few values, each behind a lock of its own.
pub struct Shelf<K, V>(Mutex<IndexMap<K, Arc<Mutex<V>>>>);

impl<K, V> Default for Shelf<K, V> {
    fn default() -> Self {
        Shelf(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Default> Shelf<K, V> {
    pub fn slot(&self, key: K) -> Arc<Mutex<V>> {
        let mut all = lock(&self.0);
        let slot = all.shift_remove(&key).unwrap_or_default();
        all.insert(key, slot.clone());
        if all.len() > KEPT {
            all.shift_remove_index(0);
        }
        slot
    }
}

/// A value, what it was made from, and until when it will do.
pub type Memo<K, S, V> = Shelf<K, Option<(Arc<V>, S, Instant)>>;

impl<K: Hash + Eq, S: PartialEq, V> Memo<K, S, V> {
    /// Whoever asks while it is being made waits for that.
    pub fn get<E>(
        &self,
        key: K,
        source: S,
        make: impl FnOnce() -> Result<V, E>,
    ) -> Result<Arc<V>, E> {
        let slot = self.slot(key);
        let (mut slot, began) = (lock(&slot), Instant::now());
        if let Some((value, ..)) =
            slot.as_ref().filter(|(_, from, until)| *from == source && began < *until)
        {
            return Ok(value.clone());
        }
        let value = Arc::new(make()?);
        *slot = Some((
            value.clone(),
            source,
            Instant::now() + (REST * began.elapsed()).clamp(FRESH, STALEST),
        ));
        Ok(value)
    }
}
