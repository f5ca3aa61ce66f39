//! One blocking connection, on which every wait has a limit.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::Address;
use super::dial::dial;
use super::fault::{WireFault, fault, within};

pub type Bindings<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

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

    fn run<T>(
        &self,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, WireFault> {
        let runtime = self.runtime.as_ref().ok_or(WireFault::Silent)?;
        runtime.block_on(within(self.timeout, work))?.map_err(fault)
    }

    pub fn batch(&self, sql: &str) -> Result<(), WireFault> {
        self.run(self.client.batch_execute(sql))
    }

    /// One round trip, with nothing prepared, so it also works through a pooler.
    pub fn query(&self, sql: &str, parameters: Bindings) -> Result<Vec<Row>, WireFault> {
        self.run(self.client.query_typed(sql, parameters))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
