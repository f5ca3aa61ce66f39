//! How far some long work has got, for whoever wants to show it.

use std::sync::OnceLock;

/// What is counted, how many are done, and how many there are.
type Watcher = fn(&'static str, u64, u64);

static WATCHER: OnceLock<Watcher> = OnceLock::new();

pub fn watch(watcher: Watcher) {
    WATCHER.get_or_init(|| watcher);
}

pub fn report(unit: &'static str, done: u64, total: u64) {
    WATCHER.get().into_iter().for_each(|watcher| watcher(unit, done, total));
}
