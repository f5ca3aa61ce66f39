//! Cache rows as bytes: those that a write stores, and all those of a long fold.

use std::cmp::Ordering;
use std::collections::BTreeMap;

/// A row's key within its table, in the order of its bytes.
///
/// A fold spends much of its time comparing these. So most comparisons need only `start`, and none
/// calls `memcmp`, which in a static build goes byte by byte.
#[derive(Clone, PartialEq, Eq)]
pub struct Key {
    start: u64,
    text: Box<str>,
}

/// The first eight bytes, filled up with zeros.
#[inline]
fn word(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(word) => u64::from_be_bytes(*word),
        None => (0..8).fold(0, |word, at| word << 8 | u64::from(*bytes.get(at).unwrap_or(&0))),
    }
}

impl Key {
    pub fn new(text: &str) -> Key {
        Key { start: word(text.as_bytes()), text: text.into() }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// For keys with the same `start`.
    fn cmp_rest(&self, other: &Key) -> Ordering {
        let (a, b) = (self.text.as_bytes(), other.text.as_bytes());
        let mut at = 8;
        while at < a.len() && at < b.len() {
            match word(&a[at..]).cmp(&word(&b[at..])) {
                Ordering::Equal => at += 8,
                order => return order,
            }
        }
        a.len().cmp(&b.len())
    }
}

impl Ord for Key {
    #[inline]
    fn cmp(&self, other: &Key) -> Ordering {
        if self.start == other.start { self.cmp_rest(other) } else { self.start.cmp(&other.start) }
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Key) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// One table's rows. `None` removes one.
pub type TableRows = BTreeMap<Key, Option<Box<[u8]>>>;

/// By the start that a table's keys share, such as `4/goal/`. A rebuild holds every row of the log, so
/// that is kept only once.
#[derive(Default)]
pub struct Rows(BTreeMap<String, TableRows>);

impl Rows {
    pub fn table(&self, prefix: &str) -> Option<&TableRows> {
        self.0.get(prefix)
    }

    pub fn get(&self, prefix: &str, key: &Key) -> Option<&[u8]> {
        self.table(prefix)?.get(key)?.as_deref()
    }

    pub fn table_mut(&mut self, prefix: &str) -> &mut TableRows {
        self.0.entry(prefix.to_owned()).or_default()
    }

    /// The place of the row with this whole key.
    pub fn at(&mut self, key: &str) -> &mut Option<Box<[u8]>> {
        let table = key.match_indices('/').nth(1).map_or(key.len(), |(at, _)| at + 1);
        self.table_mut(&key[..table]).entry(Key::new(&key[table..])).or_default()
    }

    /// With their whole keys, in order.
    pub fn iter(&self) -> impl Iterator<Item = (String, Option<&[u8]>)> {
        self.0.iter().flat_map(|(prefix, rows)| {
            rows.iter().map(|(key, row)| ([prefix, key.as_str()].concat(), row.as_deref()))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.values().all(BTreeMap::is_empty)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn rows_come_in_the_order_of_their_whole_keys(
            keys in prop::collection::btree_set("4/(a|a_b|head)(/[\0aé/]{0,20})?", 0..40),
        ) {
            let mut rows = Rows::default();
            keys.iter().for_each(|key| _ = rows.at(key));
            prop_assert_eq!(Vec::from_iter(rows.iter().map(|it| it.0)), Vec::from_iter(keys));
        }
    }
}
