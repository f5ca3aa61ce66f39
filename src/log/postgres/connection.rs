//! One blocking connection, on which every wait has a limit.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::Address;
use super::dial::dial;
use crate::base::deadline;

#[derive(Debug)]
pub enum Fault {
    /// The connection is of no more use, and what was last sent may or may not have arrived.
    Lost(String),
    /// The same, after the whole time limit has been spent.
    Silent,
    /// The same, but it was the process that ran out of time. The server may be well.
    Late,
    /// The server answered no.
    Refused(SqlState, String),
}

impl Fault {
    pub const SILENT: &str = "it did not answer in time";
}

pub type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

pub struct Connection {
    client: Client,
    runtime: Option<Runtime>,
    pub timeout: Duration,
}

/// Connections between operations, which spare a server or a hook all but its first handshake.
static IDLE: Mutex<Vec<(Address, Connection)>> = Mutex::new(Vec::new());

/// The error's own words and those of its cause. Neither holds a password.
pub fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(error), _) => error.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

fn fault(error: tokio_postgres::Error) -> Fault {
    match error.as_db_error().filter(|error| error.parsed_severity() == Some(Severity::Error)) {
        Some(refusal) => Fault::Refused(refusal.code().clone(), cause(&error)),
        None => Fault::Lost(cause(&error)),
    }
}

/// Gives up after `timeout`, or at the process's deadline. Past that, `work` is not begun.
pub async fn within<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T, Fault> {
    let left = deadline::left_of(timeout);
    if left.is_zero() {
        return Err(Fault::Late);
    }
    let outcome = tokio::time::timeout(left, work).await;
    outcome.map_err(|_| if left < timeout { Fault::Late } else { Fault::Silent })
}

impl Connection {
    pub fn idle(address: &Address, timeout: Duration) -> Option<Connection> {
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        let at = idle.iter().position(|(known, _)| known == address)?;
        let mut connection = idle.swap_remove(at).1;
        connection.timeout = timeout;
        Some(connection)
    }

    pub fn rest(self, address: &Address) {
        IDLE.lock().unwrap_or_else(PoisonError::into_inner).push((address.clone(), self));
    }

    pub fn open(address: &Address, timeout: Duration) -> Result<Connection, Fault> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Fault::Lost(error.to_string()))?;
        match runtime.block_on(dial(address, timeout)) {
            Ok(client) => Ok(Connection { client, runtime: Some(runtime), timeout }),
            Err(fault) => {
                // Dropping it would wait for a name lookup that may be what hangs.
                runtime.shutdown_background();
                Err(fault)
            }
        }
    }

    fn run<T>(
        &self,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Fault> {
        let runtime = self.runtime.as_ref().ok_or(Fault::Silent)?;
        runtime.block_on(within(self.timeout, work))?.map_err(fault)
    }

    pub fn batch(&self, sql: &str) -> Result<(), Fault> {
        self.run(self.client.batch_execute(sql))
    }

    /// One round trip, with nothing prepared, so it also works through a pooler.
    pub fn query(&self, sql: &str, parameters: Parameters) -> Result<Vec<Row>, Fault> {
        self.run(self.client.query_typed(sql, parameters))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
