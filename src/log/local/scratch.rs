//! A file as redb sees it, with every write kept in memory.
//!
//! redb refuses to read a file whose last writer was killed until it has been repaired. Repairing
//! this view instead lets a reader go on without write access, and without touching a file that
//! may turn out not to be a log. The next writer repairs the file itself.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, MutexGuard, PoisonError};

use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub struct Scratch(Mutex<View>);

#[derive(Debug)]
struct View {
    file: File,
    length: u64,
    /// How much of the file still shows. Past it the view is zeros.
    shown: u64,
    writes: Vec<(u64, Vec<u8>)>,
}

impl Scratch {
    pub fn over(file: File) -> io::Result<Scratch> {
        let length = file.metadata()?.len();
        Ok(Scratch(Mutex::new(View { file, length, shown: length, writes: Vec::new() })))
    }

    fn view(&self) -> MutexGuard<'_, View> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StorageBackend for Scratch {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.view().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let mut view = self.view();
        let end = offset.saturating_add(out.len() as u64);
        if end > view.length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let (stored, zeros) = out.split_at_mut(view.shown.min(end).saturating_sub(offset) as usize);
        view.file.seek(SeekFrom::Start(offset))?;
        view.file.read_exact(stored)?;
        zeros.fill(0);
        for (at, data) in &view.writes {
            let (from, to) = (offset.max(*at), end.min(at + data.len() as u64));
            if from < to {
                out[(from - offset) as usize..(to - offset) as usize]
                    .copy_from_slice(&data[(from - at) as usize..(to - at) as usize]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        let mut view = self.view();
        view.length = length;
        view.shown = view.shown.min(length);
        for (at, data) in &mut view.writes {
            data.truncate(length.saturating_sub(*at).try_into().unwrap_or(usize::MAX));
        }
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.view().writes.push((offset, data.to_vec()));
        Ok(())
    }
}
