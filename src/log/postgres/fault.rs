//! How talking to the server can go wrong.

use std::time::Duration;

use tokio_postgres::error::{Severity, SqlState};

use crate::base::deadline;

#[derive(Debug)]
pub enum WireFault {
    /// The connection is of no more use, and what was last sent may or may not have arrived.
    Lost(String),
    /// The same, after the whole time limit has been spent.
    Silent,
    /// The same, but it was the process that ran out of time. The server may be well.
    Late,
    /// The server answered no.
    Refused(SqlState, String),
}

impl WireFault {
    pub const SILENT: &str = "it did not answer in time";
}

/// The error's own words and those of its cause. Neither holds a password.
pub fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(error), _) => error.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

pub fn fault(error: tokio_postgres::Error) -> WireFault {
    match error.as_db_error().filter(|error| error.parsed_severity() == Some(Severity::Error)) {
        Some(refusal) => WireFault::Refused(refusal.code().clone(), cause(&error)),
        None => WireFault::Lost(cause(&error)),
    }
}

/// Gives up after `timeout`, or at the process's deadline. Past that, `work` is not begun.
pub async fn within<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T, WireFault> {
    let left = deadline::left_of(timeout);
    if left.is_zero() {
        return Err(WireFault::Late);
    }
    let outcome = tokio::time::timeout(left, work).await;
    outcome.map_err(|_| if left < timeout { WireFault::Late } else { WireFault::Silent })
}
