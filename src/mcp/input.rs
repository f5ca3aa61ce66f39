//! Stdin, on its way to rmcp. rmcp may not answer a line that it cannot parse or that is too long,
//! which would leave the caller waiting.

use std::io::{self, BufRead, Read, Write};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::runtime::Handle;

use crate::{limits, text};

pub fn stdin() -> DuplexStream {
    let ((input, output), runtime) = (tokio::io::duplex(1 << 16), Handle::current());
    // An error ends the input, and with it the server.
    std::thread::spawn(move || forward(output, &runtime));
    input
}

fn forward(mut to: DuplexStream, runtime: &Handle) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        match (&mut stdin).take(limits::MESSAGE as u64 + 1).read_until(b'\n', &mut line)? {
            0 => return Ok(()),
            _ if line.trim_ascii_end().len() > limits::MESSAGE => refuse(&line, &mut stdin)?,
            _ => {
                let line = String::from_utf8_lossy(&line);
                runtime.block_on(to.write_all(text::mend_surrogates(&line).as_bytes()))?;
            }
        }
    }
}

/// Some clients put the id last, so the rest of the message is read too, but not kept.
fn refuse(start: &[u8], rest: &mut impl BufRead) -> io::Result<()> {
    #[derive(Deserialize)]
    struct Request {
        id: Value,
    }
    let request =
        Request::deserialize(&mut serde_json::Deserializer::from_reader(start.chain(&mut *rest)));
    rest.skip_until(b'\n')?;
    let message = format!("the message is over the limit of {}", limits::size(limits::MESSAGE));
    let reply = json!({"jsonrpc": "2.0", "id": request.ok().map(|it| it.id), "error": {"code": -32600, "message": message}});
    io::stdout().write_all(format!("{reply}\n").as_bytes())
}
