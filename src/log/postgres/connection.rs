//! One blocking connection, on which every wait has a limit.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::Address;
use super::dial::dial;
use super::fault::{WireFault, fault, within};

/// One that can wait for others, and be sent together with them.
pub struct Statement<'a> {
    pub sql: String,
    /// Without any, `sql` may be several statements, and gives no rows.
    pub parameters: Vec<(Box<dyn ToSql + Sync + 'a>, Type)>,
}

impl<'a> Statement<'a> {
    pub fn plain(sql: impl Into<String>) -> Statement<'a> {
        Statement { sql: sql.into(), parameters: Vec::new() }
    }

    pub fn with(mut self, value: impl ToSql + Sync + 'a, kind: Type) -> Statement<'a> {
        self.parameters.push((Box::new(value), kind));
        self
    }
}

pub struct Connection {
    client: Client,
    runtime: Option<Runtime>,
    pub timeout: Duration,
}

/// Connections between operations, which spare a server or a hook all but its first handshake.
static IDLE: Mutex<Vec<(Address, Connection)>> = Mutex::new(Vec::new());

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

    pub fn open(address: &Address, timeout: Duration) -> Result<Connection, WireFault> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| WireFault::Lost(error.to_string()))?;
        match runtime.block_on(dial(address, timeout)) {
            Ok(client) => Ok(Connection { client, runtime: Some(runtime), timeout }),
            Err(fault) => {
                // Dropping it would wait for a name lookup that may be what hangs.
                runtime.shutdown_background();
                Err(fault)
            }
        }
    }

    /// One round trip for them all, with nothing prepared, so it also works through a pooler.
    pub fn send(
        &self,
        statements: &[Statement],
    ) -> Result<Vec<Result<Vec<Row>, WireFault>>, WireFault> {
        let answers = statements.iter().map(|Statement { sql, parameters }| async move {
            let parameters =
                Vec::from_iter(parameters.iter().map(|(it, kind)| (&**it, kind.clone())));
            match parameters.is_empty() {
                true => self.client.batch_execute(sql).await.map(|()| Vec::new()),
                false => self.client.query_typed(sql, &parameters).await,
            }
            .map_err(fault)
        });
        let runtime = self.runtime.as_ref().ok_or(WireFault::Silent)?;
        // The client sends each when it is first polled, and that is in order.
        runtime.block_on(within(self.timeout, join_all(answers)))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
