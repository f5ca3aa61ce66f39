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
    #[error(transparent)]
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
