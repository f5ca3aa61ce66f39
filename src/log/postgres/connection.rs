//! One blocking connection, on which every wait has a limit.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::{Address, tls};

#[derive(Debug)]
pub enum Fault {
    /// The connection is of no more use, and what was last sent may or may not have arrived.
    Lost(String),
    /// The same, after the whole time limit has been spent.
    Silent,
    /// The server answered no.
    Refused(SqlState, String),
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

fn within<T>(
    runtime: &Runtime,
    timeout: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Fault> {
    runtime
        .block_on(async { tokio::time::timeout(timeout, work).await })
        .map_err(|_| Fault::Silent)?
        .map_err(fault)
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
        let (mut config, (mode, tls)) =
            (address.config().map_err(Fault::Lost)?, tls::connector(address).map_err(Fault::Lost)?);
        let runtime = Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Fault::Lost(error.to_string()))?;
        match within(
            &runtime,
            timeout.min(Duration::from_secs(5)),
            config.ssl_mode(mode).connect(tls),
        ) {
            Ok((client, socket)) => {
                runtime.spawn(socket);
                Ok(Connection { client, runtime: Some(runtime), timeout })
            }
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
        within(self.runtime.as_ref().ok_or(Fault::Silent)?, self.timeout, work)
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
