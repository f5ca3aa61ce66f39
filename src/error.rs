//! The ways in which an operation ends badly, and their exit statuses.

use crate::log::LogError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The rules say no. Nothing was written, and the text says how to succeed.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Store(#[from] LogError),
    #[error("cannot write the output: {0}")]
    Output(#[from] std::io::Error),
}

impl Error {
    pub fn exit_status(&self) -> u8 {
        match self {
            Error::Refused(_) | Error::Output(_) => 1,
            Error::Usage(_) => 2,
            Error::Store(_) => 3,
        }
    }
}

/// Returns a refusal, worded as by `format!`.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::Error::Refused(format!($($message)*)))
    };
}
pub(crate) use refuse;
