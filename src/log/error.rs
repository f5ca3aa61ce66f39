//! Failures of the log, as opposed to refusals by the rules.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Seq;

pub type Result<T, E = LogError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("cannot {verb} {}: {cause}. {}", path.display(), advice(cause))]
    Io { verb: &'static str, path: PathBuf, cause: io::Error },

    #[error("{} is not a scope log and was left alone: {why}", path.display())]
    Foreign { path: PathBuf, why: &'static str },

    #[error(
        "{} came with a clone or is a symlink, so it is not used. If you trust it, adopt it by \
         running `scope init --here` beside it",
        .0.display()
    )]
    NotAdopted(PathBuf),

    #[error("the log {} is damaged: {why}. {KEEP}", path.display())]
    Damaged { path: PathBuf, why: String },

    #[error("event {seq} of the log is damaged: {why}. {KEEP}")]
    BadRecord { seq: Seq, why: String },

    #[error(
        "the log no longer holds event {seq} as its caches saw it, so events were removed or \
         replaced. Restore the log from a backup, or accept it as it is with `scope rebuild`"
    )]
    Rewound { seq: Seq },

    #[error(
        "the history in {place} has changed: it no longer holds event {seq} as this client saw it. \
         Find out why; to accept it as it is, run `scope remote connect` again with the same URL"
    )]
    Rewritten { place: String, seq: Seq },

    #[error("a cache is wrong: {0}. No event is affected; run `scope rebuild`")]
    BadCache(String),

    #[error("{0} was written by a newer scope. Upgrade scope, then restart any running server")]
    TooNew(String),

    #[error(
        "the log {} stayed locked for {:.1} s. Try again; if it lasts, resume or end the scope \
         process that holds it",
        path.display(), waited.as_secs_f32()
    )]
    Busy { path: PathBuf, waited: Duration },

    /// As `Busy`, for a file. `holders` says who has the lock and what to do about it.
    #[error("the log {} stayed locked for {:.1} s. {holders}", path.display(), waited.as_secs_f32())]
    Locked { path: PathBuf, waited: Duration, holders: String },

    /// A failure that comes already explained, as from another process.
    #[error("{0}")]
    Reported(String),

    /// A redaction came between two pages of a scan.
    #[error("the log was redacted meanwhile. Try again")]
    Moved,

    /// A read-only attempt has something to append. [`super::Log::update`] never lets this out.
    #[error("an event was recorded outside a write transaction")]
    NeedsWrite,
}

const KEEP: &str =
    "Nothing was changed. `scope verify` shows how much is intact, and `scope recover` saves that";
const REMEDY: &str = "`scope recover` saves what is intact, and keeps the original";

impl LogError {
    pub fn io(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> LogError {
        move |cause| LogError::Io { verb, path: path.to_owned(), cause }
    }

    /// The message as `scope verify` gives it, which must not advise running `scope verify`.
    pub fn diagnosis(&self) -> String {
        self.to_string().replace(KEEP, REMEDY)
    }

    /// The message with no advice, for a copy that is not the log.
    pub fn finding(&self) -> String {
        self.to_string().replace(&format!(". {KEEP}"), "")
    }

    /// Whether the log's content is at fault, and not access to it.
    pub fn is_damage(&self) -> bool {
        use LogError::*;
        matches!(
            self,
            Damaged { .. } | BadRecord { .. } | Rewound { .. } | Rewritten { .. } | BadCache(_)
        )
    }
}

fn advice(cause: &io::Error) -> &'static str {
    use io::ErrorKind::*;
    match cause.kind() {
        PermissionDenied | ReadOnlyFilesystem => {
            "Give this user access to it, or keep the log elsewhere with `scope init --here` or \
             SCOPE_DB"
        }
        StorageFull | QuotaExceeded | FileTooLarge => "Free some space and try again",
        _ => "Check the path and try again",
    }
}
