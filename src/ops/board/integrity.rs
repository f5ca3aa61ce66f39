//! Whether the chain holds, found out a little at a time while agents go on working.

use std::time::{Duration, Instant};

use crate::error;
use crate::log::Seq;
use crate::ops::Context;

/// After this many records, the check stands aside for a moment.
const BATCH: Seq = 2_000;
const PAUSE: Duration = Duration::from_millis(15);
/// The whole chain is checked again after this many times as long as that last took.
const REST: u32 = 50;

#[derive(Clone, Default)]
pub struct Integrity {
    /// The last event known to be sound. `None` until the whole chain has been read once.
    pub through: Option<Seq>,
    pub damage: Option<String>,
    next_whole: Option<Instant>,
}

impl Integrity {
    /// Checks what is new, or everything if that is due. A busy log leaves it as it was.
    pub fn updated(&self, context: &Context) -> Integrity {
        let began = Instant::now();
        let is_whole = self.next_whole.is_none_or(|due| due <= began);
        let after = self.through.filter(|_| !is_whole).unwrap_or(0);
        let pause = |seq: Seq| {
            if seq.is_multiple_of(BATCH) {
                std::thread::sleep(PAUSE);
            }
        };
        let verdict =
            (is_whole || self.damage.is_none()).then(|| context.log.verify_chain(after, pause));
        let Some(Ok(verdict)) = verdict else { return self.clone() };
        Integrity {
            through: Some(verdict.head.seq.max(after)),
            damage: verdict.damage.as_ref().map(error::diagnosis),
            next_whole: if is_whole {
                Some(Instant::now() + REST * began.elapsed())
            } else {
                self.next_whole
            },
        }
    }
}
