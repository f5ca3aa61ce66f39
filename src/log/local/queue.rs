//! Writers in the order of their arrival.
//!
//! `flock` lets a newcomer overtake a waiter that has been woken but is not yet running, so among
//! many agents a few would wait several times as long as the rest. Here each writer locks the byte
//! whose number is the time, and waits for the bytes before it. The queue only orders: the lock
//! still keeps writers apart, so whoever cannot join it goes straight on.

use std::ops::Bound::{Excluded, Included};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

// For its byte-range locks, which the standard library lacks.
use redb::StorageBackend;
use redb::backends::FileBackend;

use super::sibling;
use crate::base::private;

/// A place older than this is passed, so a process that was stopped in the queue holds up nobody
/// for long.
const PLACE_LASTS: Duration = Duration::from_secs(1);

/// Given up when dropped, or when the process ends.
pub struct Ticket(Arc<FileBackend>);

impl Drop for Ticket {
    fn drop(&mut self) {
        // A wait that was abandoned still has the file open.
        let _ = self.0.close();
    }
}

/// Returns once the earlier writers are done, or have had their time.
pub fn wait_for_turn(log: &Path, deadline: Instant) -> Option<Ticket> {
    let file = Arc::new(FileBackend::new(private::writable().open(sibling(log, "queue")).ok()?));
    let now = SystemTime::UNIX_EPOCH.elapsed().ok()?;
    let [oldest, own] = [now.checked_sub(PLACE_LASTS)?, now].map(|time| time.as_micros() as u64);
    let place =
        file.try_lock_range(Included(own), Included(own)).ok()?.then(|| Ticket(file.clone()))?;
    if !file.try_lock_shared_range(Included(oldest), Excluded(own)).ok()? {
        let deadline = deadline.min(Instant::now() + PLACE_LASTS);
        let _ = wait_until(deadline, move || {
            _ = file.lock_shared_range(Included(oldest), Excluded(own));
            Ok(())
        });
    }
    Some(place)
}

/// If the caller has given up by the time that `wait` ends, what it took is dropped.
pub fn wait_until<T: Send + 'static>(
    deadline: Instant,
    wait: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || _ = sender.send(wait()))?;
    let patience = deadline.saturating_duration_since(Instant::now());
    receiver.recv_timeout(patience).unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_writer_waits_for_an_earlier_one_but_not_for_ever() {
        let folder = tempfile::tempdir().unwrap();
        let join = || wait_for_turn(&folder.path().join("log"), Instant::now() + 60 * PLACE_LASTS);
        let (began, stopped) = (Instant::now(), join().unwrap());
        let (sender, passed) = mpsc::channel();
        std::thread::scope(|threads| {
            threads.spawn(|| sender.send(join().is_some()));
            assert_eq!(passed.recv_timeout(30 * PLACE_LASTS), Ok(true));
        });
        assert!(began.elapsed() >= PLACE_LASTS);
        drop(stopped);
    }
}
