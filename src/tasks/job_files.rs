//! What jobs keep beside the log: their output, their locks, and lists of files and of tests. All
//! of it is disposable, but for the lists that an open goal will be compared with.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::results::Failure;
use super::snapshot::{HashedFile, HashedPart};
use crate::base::private;
use crate::domain::JobId;
use crate::log::{Secret, codec};
use crate::workspace::Workspace;

/// When a job's output reaches this size, its older half is dropped.
const OUTPUT_CAP: usize = 1 << 20;
const JOBS_KEPT: usize = 100;
/// For all the files together, each counted in whole blocks.
const BYTES_KEPT: u64 = 100_000_000;
const BLOCK: u64 = 4 << 10;

#[derive(Clone)]
pub struct JobFiles {
    pub dir: PathBuf,
}

impl JobFiles {
    pub fn of(workspace: &Workspace) -> JobFiles {
        JobFiles { dir: workspace.beside_log("tasks") }
    }

    fn file(&self, job: JobId, extension: &str) -> PathBuf {
        self.dir.join(format!("{job}.{extension}"))
    }

    /// A runner holds this lock for as long as it lives. Unlike a pid, that can be seen from any
    /// sandbox. Fails with `WouldBlock` if another process has it.
    pub fn hold(&self, job: JobId) -> io::Result<File> {
        private::create_dir(&self.dir)?;
        let lock = private::writable().open(self.file(job, "lock"))?;
        lock.try_lock()?;
        let _ = fs::remove_file(self.file(job, "cancel"));
        Ok(lock)
    }

    pub fn is_running(&self, job: JobId) -> bool {
        File::open(self.file(job, "lock"))
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn ask_to_cancel(&self, job: JobId) -> io::Result<()> {
        private::replace(&self.file(job, "cancel"), b"")
    }

    pub fn is_cancelled(&self, job: JobId) -> bool {
        self.file(job, "cancel").exists()
    }

    /// Copies until `from` ends, and shows all of it to `watch`. A full disk loses output, but
    /// never blocks the task.
    pub fn keep_output(&self, job: JobId, mut from: impl Read, mut watch: impl FnMut(&[u8])) {
        let mut file = private::writable().truncate(true).open(self.file(job, "out")).ok();
        let (mut kept, mut chunk) = (Vec::new(), [0; 1 << 14]);
        while let Ok(read @ 1..) = from.read(&mut chunk) {
            watch(&chunk[..read]);
            let mut start = kept.len();
            kept.extend(&chunk[..read]);
            if kept.len() > OUTPUT_CAP {
                kept.splice(..kept.len() - OUTPUT_CAP / 2, *b"[earlier output was dropped]\n");
                file.take_if(|file| file.set_len(0).and_then(|()| file.rewind()).is_err());
                start = 0;
            }
            file.take_if(|file| file.write_all(&kept[start..]).is_err());
        }
    }

    pub fn keep_failures(&self, job: JobId, failures: &[Failure]) {
        let _ = private::replace(
            &self.file(job, "failures"),
            serde_json::json!(failures).to_string().as_bytes(),
        );
    }

    pub fn failures(&self, job: JobId) -> Option<Vec<Failure>> {
        serde_json::from_slice(&fs::read(self.file(job, "failures")).ok()?).ok()
    }

    /// Where a task's runners put their reports in one checkout.
    pub fn reports(&self, checkout: &str, task: &str) -> PathBuf {
        self.dir
            .join("reports")
            .join(&blake3::hash(format!("{checkout}/{task}").as_bytes()).to_hex()[..16])
    }

    /// With colours and other escape sequences taken out.
    pub fn output(&self, job: JobId) -> Option<String> {
        let bytes = fs::read(self.file(job, "out")).ok()?;
        Some(anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string())
    }

    fn list_file(&self, digest: &str) -> Option<PathBuf> {
        hex::decode(digest).ok().map(|_| self.dir.join(format!("{digest}.list")))
    }

    pub fn keep_list(&self, part: &HashedPart) {
        let Some(path) = self.list_file(&part.digest) else { return };
        // A list that is used again counts as new, or it would be the first to go.
        let known = File::options().write(true).open(&path);
        if known.and_then(|list| list.set_modified(SystemTime::now())).is_err() {
            let _ = private::replace(&path, &codec::encode_row(&part.files));
        }
    }

    pub fn list(&self, digest: &str) -> Option<Vec<HashedFile>> {
        codec::decode_row(&fs::read(self.list_file(digest)?).ok()?)
    }

    /// Returns how many outputs held the secret. The hashes of files go too, since they could
    /// confirm a guess.
    pub fn redact(&self, secret: &Secret) -> io::Result<usize> {
        let mut outputs = 0;
        for path in
            fs::read_dir(&self.dir).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("lock" | "cancel" | "kept" | "redacted") => {}
                // Reports are removed as soon as their job has ended.
                _ if path.is_dir() => {}
                Some("out") => {
                    if let Some(clean) =
                        job_of(&path).and_then(|job| secret.remove_from(&self.output(job)?))
                    {
                        // A job that is still running keeps writing to the file that this unlinks.
                        private::replace(&path, clean.as_bytes())?;
                        outputs += 1;
                    }
                }
                _ => fs::remove_file(path)?,
            }
        }
        Ok(outputs)
    }

    /// Removes the oldest files that are over the limits, but none of a running job. `needed` gives
    /// the digests of the lists that must stay, or `None` if that is not known.
    pub fn tidy(&self, needed: impl FnOnce() -> Option<HashSet<String>>) {
        let needed = std::cell::LazyCell::new(needed);
        let is_needed = |digest| needed.as_ref().is_none_or(|needed| needed.contains(digest));
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, entry.path(), metadata.len().next_multiple_of(BLOCK)))
        };
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(describe).collect();
        files.sort();
        let (mut room, mut counts) = (BYTES_KEPT, HashMap::<_, usize>::new());
        for (_, path, size) in files.iter().rev().filter(|(_, path, _)| is_disposable(path)) {
            let count = counts.entry(path.extension()).or_default();
            *count += 1;
            let job = job_of(path);
            let fits = *size <= room && (job.is_none() || *count <= JOBS_KEPT);
            if fits
                || digest_of(path).is_some_and(is_needed)
                || job.is_some_and(|job| self.is_running(job))
            {
                room = room.saturating_sub(*size);
            } else {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// The job whose output, lock or cancellation this is.
fn job_of(path: &Path) -> Option<JobId> {
    let (job, kind) = path.file_name()?.to_str()?.split_once('.')?;
    job.parse().ok().map(JobId).filter(|_| ["out", "failures", "lock", "cancel"].contains(&kind))
}

/// Only what jobs make: their own files, lists, each checkout's hashes, and drafts of those.
fn is_disposable(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    job_of(path).is_some()
        || digest_of(path).is_some()
        || name.ends_with(".list")
        || name.starts_with("hashes-")
        || name.starts_with(".tmp")
}

/// The digest of the kept list in this file, if it is one.
pub fn digest_of(path: &Path) -> Option<&str> {
    let (digest, kind) = path.file_name()?.to_str()?.split_once('.')?;
    ["kept", "redacted"].contains(&kind).then_some(digest)
}
