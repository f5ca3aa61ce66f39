//! `scope board`.

use std::io::{self, Write};

use serde_json::json;

use super::Shell;
use crate::doors::board::BoardServer;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct BoardOptions {
    /// The port on 127.0.0.1, or 0 for a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,

    /// Only print the address
    #[arg(long)]
    no_open: bool,
}

impl Shell {
    pub fn board(&mut self, BoardOptions { port, no_open }: BoardOptions) -> Result<()> {
        let server = BoardServer::bind(self.invocation.clone(), port)?;
        let address = server.address();
        self.report(&json!({"address": address}), &address)?;
        self.out.flush()?;
        let opened = match std::env::var("BROWSER").ok().filter(|it| !it.is_empty()) {
            _ if no_open => Ok(()),
            Some(browser) => open::with_detached(&address, browser),
            None => open::that_detached(&address),
        };
        if let Err(why) = opened {
            let _ = writeln!(
                io::stderr(),
                "scope: no browser could be opened ({why}). Open the address yourself."
            );
        }
        server.run().map_err(Error::io("serve the board"))
    }
}
