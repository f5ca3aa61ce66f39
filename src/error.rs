//! The ways in which an operation ends badly, and their exit statuses.

use std::fmt::Display;
use std::io;

use crate::domain::Refusal;
use crate::log::LogError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{0}")]
    Usage(String),
    #[error("{}", advised(.0))]
    Store(#[from] LogError),
    #[error(transparent)]
    Output(#[from] Unwritten),
    /// `doing` completes "cannot …".
    #[error("cannot {doing}: {cause}")]
    Io { doing: String, cause: io::Error },
    /// Says nothing of what was being done, so [`Error::io`] is better.
    #[error("input or output failed: {0}")]
    OtherIo(#[from] io::Error),
}

/// A failure to write to stdout. Only here does a broken pipe mean that the reader has had enough.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the output: {0}")]
pub struct Unwritten(#[from] pub io::Error);

impl Error {
    /// For `map_err`: says what was being done.
    pub fn io(doing: impl Display) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::Io { doing: doing.to_string(), cause }
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Error::Refused(_) | Error::Output(_) | Error::Io { .. } | Error::OtherIo(_) => 1,
            Error::Usage(_) => 2,
            Error::Store(_) => 3,
        }
    }
}

/// A failure of the log, with what a user of `scope` can do about it.
pub fn advised(error: &LogError) -> String {
    use io::ErrorKind::*;
    let advice = match error {
        LogError::Io { cause, .. } => match cause.kind() {
            PermissionDenied | ReadOnlyFilesystem => {
                "Give this user access to it, or keep the log elsewhere with `scope init --here` \
                 or SCOPE_DB"
            }
            StorageFull | QuotaExceeded | FileTooLarge => "Free some space and try again",
            _ => "Check the path and try again",
        },
        LogError::Foreign { is_sqlite: true, .. } => {
            "Point SCOPE_DB at a new file, then run `scope import` on this one to bring \
             scope-mcp's state over"
        }
        LogError::Damaged { .. } | LogError::BadRecord { .. } => {
            "Nothing was changed. `scope verify` shows how much is intact, and `scope recover` \
             saves that"
        }
        LogError::Rewound { .. } => {
            "Restore the log from a backup, or accept it as it is with `scope rebuild`"
        }
        LogError::Rewritten { .. } => {
            "Find out why; to accept it as it is, run `scope remote connect` again with the same \
             URL"
        }
        LogError::BadCache(_) => "No event is affected; run `scope rebuild`",
        LogError::Unreachable { .. } => {
            "Nothing is recorded locally in its place; check `scope remote status`"
        }
        LogError::TooNew(what) => {
            return format!(
                "{what} was written by a newer scope. Upgrade scope, then restart any running \
                 server"
            );
        }
        _ => return error.to_string(),
    };
    format!("{error}. {advice}")
}

/// The same as `scope verify` gives it, which must not advise running `scope verify`.
pub fn diagnosis(error: &LogError) -> String {
    match error {
        LogError::Damaged { .. } | LogError::BadRecord { .. } => {
            format!("{error}. `scope recover` saves what is intact, and keeps the original")
        }
        error => advised(error),
    }
}
