//! A file that is synced only when that protects something.
//!
//! redb syncs twice to commit, and three times more around the flag in its header which says that the
//! file is in use. If a power cut loses a change of that flag, the file is still whole: one that seems
//! to be in use is repaired, and one that seems closed has had only free pages written. So a sync is
//! left out if nothing else has changed since the last.

use std::ops::Bound;
use std::sync::{Mutex, MutexGuard, PoisonError};

use redb::{BackendError, StorageBackend};

/// Where redb's header has its flags, and the one that says that the file is in use.
const FLAGS_AT: usize = 9;
const IN_USE: u8 = 2;

type Result<T = ()> = std::result::Result<T, BackendError>;

#[derive(Debug)]
pub struct Sparing<B> {
    file: B,
    since_sync: Mutex<SinceSync>,
}

#[derive(Debug, Default)]
struct SinceSync {
    /// As last read or written, without the flag.
    header: Vec<u8>,
    needs_sync: bool,
}

impl<B> Sparing<B> {
    pub fn over(file: B) -> Sparing<B> {
        Sparing { file, since_sync: Mutex::default() }
    }

    fn since_sync(&self) -> MutexGuard<'_, SinceSync> {
        self.since_sync.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The header without the flag, and the flag, if that is what these bytes are.
fn header(offset: u64, bytes: &[u8]) -> Option<(Vec<u8>, bool)> {
    let flags = *bytes.get(FLAGS_AT).filter(|_| offset == 0)?;
    let mut header = bytes.to_vec();
    header[FLAGS_AT] &= !IN_USE;
    Some((header, flags & IN_USE != 0))
}

macro_rules! as_the_file_does {
    ($($method:ident -> $answer:ty,)*) => {$(
        fn $method(&self, start: Bound<u64>, end: Bound<u64>) -> Result<$answer> {
            self.file.$method(start, end)
        }
    )*};
}

impl<B: StorageBackend> StorageBackend for Sparing<B> {
    fn read(&self, offset: u64, out: &mut [u8]) -> Result {
        self.file.read(offset, out)?;
        if let Some((header, is_in_use)) = header(offset, out) {
            let mut since = self.since_sync();
            // Its last writer was killed, perhaps before it had synced.
            (since.header, since.needs_sync) = (header, since.needs_sync || is_in_use);
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result {
        let mut since = self.since_sync();
        match header(offset, data) {
            Some((header, _)) if header == since.header => {}
            Some((header, _)) => (since.header, since.needs_sync) = (header, true),
            None => since.needs_sync = true,
        }
        self.file.write(offset, data)
    }

    fn set_len(&self, length: u64) -> Result {
        // A file that is longer than its header says does no harm.
        self.since_sync().needs_sync |= length > self.file.len()?;
        self.file.set_len(length)
    }

    fn sync_data(&self) -> Result {
        let mut since = self.since_sync();
        if since.needs_sync {
            self.file.sync_data()?;
        }
        since.needs_sync = false;
        Ok(())
    }

    fn len(&self) -> Result<u64> {
        self.file.len()
    }

    fn close(&self) -> Result {
        self.file.close()
    }

    as_the_file_does! {
        try_lock_range -> bool,
        try_lock_shared_range -> bool,
        lock_range -> (),
        lock_shared_range -> (),
        unlock_range -> (),
        query_lock_range -> bool,
    }
}
