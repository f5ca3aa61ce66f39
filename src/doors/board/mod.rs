//! The board's web server.
//!
//! [`gate`] keeps everybody else out, [`routes`] turns requests into calls, and [`pages`] makes each
//! page once for all the tabs that show it. The log is opened for one read at a time, and never
//! while a reply is being sent.

mod gate;
mod memo;
mod pages;
mod routes;
mod workers;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use self::gate::Gate;
use self::pages::Pages;
use self::workers::Workers;
use super::signals::told_to_stop;
use crate::error::{Error, Result};
use crate::ops::Invocation;

/// For actions, and for reading the head. More would only wait for the log.
const SPARE_THREADS: usize = 3;

pub struct BoardServer {
    listener: TcpListener,
    gate: Arc<Gate>,
    pages: Arc<Pages>,
}

impl BoardServer {
    /// With port 0, the system picks one.
    pub fn bind(invocation: Invocation, port: u16) -> Result<BoardServer> {
        invocation.open()?;
        let listening = || Error::io(format!("listen on port {port}; `--port 0` picks a free one"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(listening())?;
        let gate = Gate::new(listener.local_addr().map_err(listening())?.port());
        Ok(BoardServer { listener, gate: gate.into(), pages: Pages::new(invocation).into() })
    }

    pub fn address(&self) -> String {
        self.gate.address()
    }

    /// Serves until a signal arrives.
    pub fn run(self) -> io::Result<()> {
        let BoardServer { listener, gate, pages } = self;
        let verifier = pages.clone();
        std::thread::Builder::new().spawn(move || verifier.keep_verifying())?;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.max_blocking_threads(SPARE_THREADS).enable_all().build()?;
        listener.set_nonblocking(true)?;
        let outcome = runtime.block_on(async {
            let (listener, routes) = (
                tokio::net::TcpListener::from_std(listener)?,
                routes::all(gate, pages, &Workers::start()?),
            );
            tokio::select! {
                outcome = axum::serve(listener, routes).into_future() => outcome,
                outcome = told_to_stop() => outcome,
            }
        });
        // Lets a write in progress finish.
        runtime.shutdown_timeout(Duration::from_secs(1));
        outcome
    }
}
