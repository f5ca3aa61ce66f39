//! A disk that fails at every possible moment, for the tests.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::{KeptOpen, LocalStore};
use crate::log::{Anonymous, Draft, Kind, Log, Projection};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// One operation fails.
    Once,
    /// From then on nothing can be written, as on a full disk.
    DiskFull,
    /// Everything stops, and of the writes since the last sync only those picked by these bits
    /// reach the disk. The last of them is torn.
    PowerCut(u64),
}

#[derive(Debug)]
pub struct Disk {
    fault: Fault,
    /// Operations to go before the fault. Negative after it.
    countdown: i64,
    /// The file as of the last sync.
    synced: Vec<u8>,
    unsynced: Vec<(u64, Vec<u8>)>,
}

#[derive(Debug)]
pub struct Faulty(FileBackend, Arc<Mutex<Disk>>);

impl Faulty {
    pub fn over(path: &Path, disk: &Arc<Mutex<Disk>>) -> io::Result<Faulty> {
        Ok(Faulty(
            FileBackend::new(File::options().read(true).write(true).open(path)?),
            disk.clone(),
        ))
    }

    fn step(&self, is_write: bool) -> Result<(), BackendError> {
        let mut disk = self.1.lock().unwrap();
        disk.countdown -= 1;
        match disk.fault {
            Fault::Once if disk.countdown == -1 => Err(io::Error::other("injected").into()),
            Fault::DiskFull if disk.countdown < 0 && is_write => {
                Err(io::Error::from(ErrorKind::StorageFull).into())
            }
            Fault::PowerCut(_) if disk.countdown < 0 => Err(io::Error::other("no power").into()),
            _ => Ok(()),
        }
    }
}

impl StorageBackend for Faulty {
    fn len(&self) -> Result<u64, BackendError> {
        self.step(false).and_then(|()| self.0.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.step(false).and_then(|()| self.0.read(offset, out))
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.step(true).and_then(|()| self.0.set_len(length))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.step(true)?;
        let mut disk = self.1.lock().unwrap();
        disk.synced = vec![0; self.0.len()? as usize];
        disk.unsynced.clear();
        self.0.read(0, &mut disk.synced)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.step(true)?;
        self.1.lock().unwrap().unsynced.push((offset, data.to_vec()));
        self.0.write(offset, data)
    }
}

impl Disk {
    fn after_power_cut(&self, survivors: u64) -> Vec<u8> {
        let mut file = self.synced.clone();
        for (n, (offset, data)) in
            self.unsynced.iter().enumerate().filter(|(n, _)| survivors >> (n % 64) & 1 == 1)
        {
            // A sector lands whole or not at all.
            let data =
                if n + 1 == self.unsynced.len() { &data[..data.len().min(512)] } else { data };
            let end = *offset as usize + data.len();
            file.resize(file.len().max(end.next_multiple_of(4096)), 0);
            file[*offset as usize..end].copy_from_slice(data);
        }
        file
    }
}

const FILLER: Kind = Kind::new("filler", 1, false);
static PROJECTION: Projection = Projection::new(1, &[], |_, _| Ok(()));

/// Three events at a time.
fn append_batch(log: &Log, size: usize) -> crate::log::Result<()> {
    log.update(|update| {
        update.emit(&Anonymous {}, 1, [(); 3].map(|()| Draft::new(&FILLER, &"x".repeat(size))))
    })
}

#[test]
fn whatever_operation_fails_acknowledged_batches_stay_and_others_are_whole_or_absent() {
    sweep(false, 9_000);
}

#[test]
fn whatever_operation_fails_in_a_write_that_needs_no_more_room() {
    sweep(false, 10);
}

#[test]
fn whatever_operation_fails_in_a_log_that_is_kept_open() {
    sweep(true, 9_000);
}

fn sweep(is_kept_open: bool, size: usize) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log.redb");
    let open = |disk: Option<_>| {
        let file = LocalStore { disk, ..LocalStore::new(&path, Duration::from_secs(5)) };
        match is_kept_open && file.disk.is_some() {
            true => Log::new(KeptOpen::new(file), &PROJECTION),
            false => Log::new(file, &PROJECTION),
        }
    };
    let append_batch = |log: &Log| append_batch(log, size);
    append_batch(&open(None)).unwrap();
    let start = fs::read(&path).unwrap();
    let power_cuts =
        [0, u64::MAX, 1, !1, !3, 0xaaaa_aaaa_aaaa_aaaa, 0x5555_5555_5555_5555].map(Fault::PowerCut);
    for fault in [Fault::Once, Fault::DiskFull].into_iter().chain(power_cuts) {
        for countdown in 0.. {
            fs::write(&path, &start).unwrap();
            let disk = Arc::new(Mutex::new(Disk {
                fault,
                countdown,
                synced: start.clone(),
                unsynced: Vec::new(),
            }));
            let faulty = open(Some(disk.clone()));
            let acknowledged =
                3 + 3 * (0..2).take_while(|_| append_batch(&faulty).is_ok()).count() as u64;
            drop(faulty);
            let disk = disk.lock().unwrap();
            if let Fault::PowerCut(survivors) = fault {
                fs::write(&path, disk.after_power_cut(survivors)).unwrap();
            }
            let (log, case) = (open(None), format!("{fault:?} at operation {countdown}"));
            let verdict = log.verify().unwrap();
            assert!(verdict.damage.is_none(), "{case}: {:?}", verdict.damage);
            assert!(
                [acknowledged, acknowledged + 3].contains(&verdict.head.seq),
                "{case}: {} of {acknowledged}",
                verdict.head.seq
            );
            let structure = LocalStore::new(&path, Duration::from_secs(5)).check_structure();
            structure.unwrap_or_else(|error| panic!("{case}: {error}"));
            append_batch(&log).unwrap_or_else(|error| panic!("{case}: {error}"));
            if disk.countdown >= 0 {
                assert!(countdown > 20 && acknowledged == 9);
                break;
            }
        }
    }
}
