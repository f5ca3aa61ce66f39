//! Failures of the log. Each says what is wrong, and leaves the remedy to the program.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Seq;

/// The result of an operation on a log.
pub type Result<T, E = LogError> = std::result::Result<T, E>;

/// Why a log could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it and its fields are")]
pub enum LogError {
    #[error("cannot {verb} {}: {cause}", path.display())]
    Io { verb: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is not a scope log and was left alone: {why}", path.display())]
    Foreign { path: PathBuf, why: &'static str, is_sqlite: bool },
    #[error("the log {} is damaged: {why}", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error("event {seq} of the log is damaged: {why}")]
    BadRecord { seq: Seq, why: String },
    #[error(
        "the log no longer holds event {seq} as its caches saw it, so events were removed or \
         replaced"
    )]
    Rewound { seq: Seq },
    #[error(
        "the history in {place} has changed: it no longer holds event {seq} as this client saw it"
    )]
    Rewritten { place: String, seq: Seq },
    #[error("a cache is wrong: {0}")]
    BadCache(String),
    #[error("{0} was written by a newer release")]
    TooNew(String),
    /// `advice` says who has the lock, where that can be told, and what to do about it.
    #[error("the log {place} stayed locked for {:.1} s. {advice}", waited.as_secs_f32())]
    Busy { place: String, waited: Duration, advice: String },
    #[error("cannot use {place}: {why}")]
    Unreachable { place: String, why: String },
    #[error("{place} refused: {why}")]
    Forbidden { place: String, why: String },
    /// The connection was lost during a commit.
    #[error("{0}. The call may have been recorded: look before you repeat it")]
    Unsure(Box<LogError>),
    #[error("an event of kind {kind} cannot be stored: {why}")]
    Unstorable { kind: String, why: String },
    /// A redaction came between two pages of a scan.
    #[error("the log was redacted meanwhile. Try again")]
    Moved,
    #[error("{0}")]
    Other(String),
    /// A read-only attempt has something to append. [`super::Log::update`] never lets this out.
    #[doc(hidden)]
    #[error("an event was recorded outside a write transaction")]
    NeedsWrite,
}

impl LogError {
    pub(crate) fn io(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> LogError {
        move |cause| LogError::Io { verb, path: path.to_owned(), cause }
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
