//! Who holds the log, for a wait that has run out.
//!
//! Linux shows each process's locks in `/proc`. Asking there costs nothing until it is needed, is
//! never stale, and finds readers and other programs as well as writers.

use std::fs;
use std::path::{Path, PathBuf};

use super::sibling;
use crate::base::text;

const MOST_NAMED: usize = 5;

struct Holder {
    pid: u32,
    name: String,
    is_suspended: bool,
}

/// Sentences that name the holders and say what to do.
pub fn describe(log: &Path) -> String {
    // Whoever has the turnstile is only waiting, unless nobody has the lock or the file.
    let lock = sibling(log, "lock");
    let mut holders = holding(&[&lock, log]);
    if holders.is_empty() {
        holders = holding(&[&sibling(log, "turn")]);
    }
    holders.sort_by_key(|holder| (!holder.is_suspended, holder.pid));
    let advice = match holders.first() {
        Some(Holder { pid, is_suspended: true, .. }) => {
            format!("Resume it with `kill -CONT {pid}`, or end it")
        }
        Some(_) => "Try again; if it lasts, end what holds it".to_owned(),
        None => {
            return format!(
                "Try again; if it lasts, resume or end the process that holds it. It cannot be \
                 seen from here: it is one of those that have {} open",
                lock.display()
            );
        }
    };
    let named = holders.iter().take(MOST_NAMED).map(|Holder { pid, name, is_suspended }| {
        format!("process {pid} ({name}{})", if *is_suspended { ", suspended" } else { "" })
    });
    format!("It is held by {}. {advice}", named.collect::<Vec<_>>().join(", "))
}

/// The processes that have a lock on any of `files`.
fn holding(files: &[&Path]) -> Vec<Holder> {
    // A sandbox can keep the outer /proc, whose numbers would name other processes here.
    if fs::read_link("/proc/self").ok() != Some(std::process::id().to_string().into()) {
        return Vec::new();
    }
    let holder = |process: PathBuf| {
        let pid = process.file_name()?.to_str()?.parse().ok()?;
        entries(&process.join("fd")).find(|fd| locks_one_of(files, &process, fd))?;
        let stat = fs::read_to_string(process.join("stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        Some(Holder { pid, name: text::name(name), is_suspended: rest.starts_with(['T', 't']) })
    };
    entries(Path::new("/proc")).filter_map(holder).collect()
}

fn locks_one_of(files: &[&Path], process: &Path, fd: &Path) -> bool {
    let (Ok(target), Some(number)) = (fs::read_link(fd), fd.file_name()) else { return false };
    // The name comes first, since opening a stranger's file could hang.
    let is_open = |file: &&Path| {
        file.file_name() == target.file_name() && same_file::is_same_file(file, fd).unwrap_or(false)
    };
    let info = || fs::read_to_string(process.join("fdinfo").join(number));
    files.iter().any(is_open) && info().is_ok_and(|info| info.contains("\nlock:"))
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_process_that_has_locked_this_very_log_is_named() {
        let (folder, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (log, me) = (folder.path().join("log"), format!("process {} (", std::process::id()));
        let namesake = fs::File::create(other.path().join("log.lock")).unwrap();
        namesake.lock().unwrap();
        let files = ["log", "log.lock", "log.turn"].map(|name| folder.path().join(name));
        for file in files.map(|path| fs::File::create(path).unwrap()) {
            assert!(describe(&log).contains("cannot be seen"), "{}", describe(&log));
            file.lock_shared().unwrap();
            assert!(describe(&log).contains(&me), "{}", describe(&log));
            file.unlock().unwrap();
        }
    }
}
