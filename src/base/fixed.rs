//! A fixed clock and repeatable ids, so that tests can pin output exactly. Only a debug build of
//! the command can switch them on.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

static MILLIS: OnceLock<i64> = OnceLock::new();

pub fn take_from_environment() {
    let given = cfg!(debug_assertions).then(|| std::env::var("SCOPE_TEST_CLOCK").ok()).flatten();
    if let Some(millis) = given.and_then(|text| text.parse().ok()) {
        MILLIS.get_or_init(|| millis);
    }
}

pub fn millis() -> Option<i64> {
    MILLIS.get().copied()
}

/// The ids of two runs differ only if their clocks do.
pub fn id() -> Option<[u8; 16]> {
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    let seed = [millis()?.to_le_bytes(), TAKEN.fetch_add(1, Ordering::Relaxed).to_le_bytes()];
    blake3::hash(seed.as_flattened()).as_bytes().first_chunk().copied()
}
