//! The lock between processes. This is the only module that uses fs2.
//!
//! `flock` is neither fair nor timed. Overlapping readers would keep a writer out for ever, so
//! everyone first passes a turnstile, which a waiting writer holds shut. A stopped holder would
//! keep everyone out for ever, so waiting happens on a thread that the caller can abandon.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

// The standard library's inherent `File::lock_shared` and friends shadow these methods.
use fs2::FileExt;

use super::{queue, sibling};
use crate::base::private;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Read,
    Write,
}

/// Released when dropped, or when the process ends.
pub struct Lock {
    _file: Option<File>,
    _place: Option<queue::Ticket>,
}

/// Tells whether anyone is waiting for the lock.
pub struct Waiters(File);

impl Lock {
    /// For a writer that stays until another process comes. It gives up its place in the queue, so
    /// that those who come get as far as the turnstile.
    pub fn keep(&mut self, log: &Path) -> io::Result<Waiters> {
        self._place = None;
        private::writable().open(sibling(log, "turn")).map(Waiters)
    }
}

impl Waiters {
    pub fn any(&self) -> bool {
        FileExt::try_lock_exclusive(&self.0).and_then(|()| FileExt::unlock(&self.0)).is_err()
    }
}

/// Fails with `TimedOut` once `deadline` has passed.
pub fn acquire(log: &Path, mode: Mode, deadline: Instant) -> io::Result<Lock> {
    let open = |path: PathBuf| match mode {
        Mode::Read => File::open(path),
        Mode::Write => private::writable().open(path),
    };
    let files = open(sibling(log, "turn")).and_then(|turn| Ok((turn, open(sibling(log, "lock"))?)));
    let (turnstile, lock) = match files {
        Ok(files) => files,
        // A log copied here has no lock files, and reading creates nothing. redb's own lock
        // still keeps this reader and a first writer apart.
        Err(_) if mode == Mode::Read => return Ok(Lock { _file: None, _place: None }),
        Err(error) => return Err(error),
    };
    let _place = (mode == Mode::Write).then(|| queue::wait_for_turn(log, deadline)).flatten();
    let _passing = take(turnstile, mode, deadline)?;
    Ok(Lock { _file: Some(take(lock, mode, deadline)?), _place })
}

fn take(file: File, mode: Mode, deadline: Instant) -> io::Result<File> {
    let attempt = match mode {
        Mode::Read => FileExt::try_lock_shared(&file),
        Mode::Write => FileExt::try_lock_exclusive(&file),
    };
    match attempt {
        Err(error) if error.raw_os_error() == fs2::lock_contended_error().raw_os_error() => {}
        attempt => return attempt.map(|()| file),
    }
    queue::wait_until(deadline, move || {
        loop {
            let locked = match mode {
                Mode::Read => FileExt::lock_shared(&file),
                Mode::Write => FileExt::lock_exclusive(&file),
            };
            if !locked.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {
                return locked.map(|()| file);
            }
        }
    })
}
