//! Stdin, on its way to rmcp. rmcp does not answer a request that it cannot parse, which would
//! leave the caller waiting, and takes any amount of memory for one that it can. So it is given
//! only what is known to be valid and within the limits, and the rest is answered here.

use std::io::{self, BufRead, Read, Write};

use rmcp::model::{ClientJsonRpcMessage, ErrorData};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::runtime::Handle;

use crate::base::json::Nesting;
use crate::base::{json, limits, text};

/// Room for `"id":` and any id that a client would use.
const LONGEST_ID: usize = 4 << 10;

pub fn stdin() -> DuplexStream {
    let ((input, output), runtime) = (tokio::io::duplex(1 << 16), Handle::current());
    // An error ends the input, and with it the server.
    std::thread::spawn(move || forward(output, &runtime));
    input
}

fn forward(mut to: DuplexStream, runtime: &Handle) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let line = piece_of_line(&mut stdin)?;
        if line.is_empty() {
            return Ok(());
        }
        match vet(&line) {
            Ok(message) => runtime.block_on(to.write_all(message.as_bytes()))?,
            Err(error) => refuse(line, &mut stdin, &error)?,
        }
    }
}

/// A whole line, unless it is over the limit.
fn piece_of_line(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut piece = Vec::new();
    from.take((limits::MESSAGE + "\r\n".len()) as u64).read_until(b'\n', &mut piece)?;
    Ok(piece)
}

/// The line to give to rmcp.
fn vet(line: &[u8]) -> Result<String, ErrorData> {
    let invalid = |why: String| ErrorData::invalid_request(why, None);
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    if line.strip_suffix(b"\r").unwrap_or(line).len() > limits::MESSAGE {
        let limit = limits::size(limits::MESSAGE);
        return Err(invalid(format!("the message is over the limit of {limit}")));
    }
    let mut message = json::parse(&String::from_utf8_lossy(line)).map_err(|error| {
        let why = format!("cannot read the message: {error}");
        if error.is_data() { invalid(why) } else { ErrorData::parse_error(why, None) }
    })?;
    if message.is_array() {
        return Err(invalid("batches are not supported. Send one request a line".to_owned()));
    }
    // Written anew, so that rmcp sees exactly what was checked.
    let line = format!("{message}\n");
    if message.get("id").is_some() {
        // Any arguments will do for rmcp, and they are the bulk of a call.
        message.pointer_mut("/params/arguments").map(Value::take);
        ClientJsonRpcMessage::deserialize(message).map_err(|error| {
            let why = text::line(&error.to_string(), 300);
            invalid(format!("the message is not a JSON-RPC 2.0 request: {why}"))
        })?;
    }
    Ok(line)
}

/// Answers each request on a line. Some clients put the id last, so the rest of a long line is read
/// too, but not kept.
fn refuse(mut piece: Vec<u8>, rest: &mut impl BufRead, error: &ErrorData) -> io::Result<()> {
    let answer = |id: Value| {
        let reply = json!({"jsonrpc": "2.0", "id": id, "error": error});
        io::stdout().write_all(format!("{reply}\n").as_bytes())
    };
    let (mut finder, is_long) = (IdFinder::default(), piece.len() > limits::MESSAGE);
    while !piece.is_empty() {
        piece.iter().filter_map(|&byte| finder.step(byte)).try_for_each(answer)?;
        piece = if piece.ends_with(b"\n") { Vec::new() } else { piece_of_line(rest)? };
    }
    // Other noise gets no answer, since a peer that echoes it would start a storm.
    let unknown = (is_long && !finder.has_found).then_some(Value::Null);
    finder.end_message().or(unknown).map_or(Ok(()), answer)
}

/// Picks the ids of requests out of a line that may be of any length or depth, or malformed.
#[derive(Default)]
struct IdFinder {
    nesting: Nesting,
    is_batch: bool,
    /// The start of the message's current key and value.
    member: Vec<u8>,
    id: Option<Value>,
    is_response: bool,
    has_found: bool,
}

impl IdFinder {
    /// Gives a request's id at the byte that ends it.
    fn step(&mut self, byte: u8) -> Option<Value> {
        let (depth, is_bare) = (self.nesting.depth, self.nesting.step(byte));
        self.is_batch |= is_bare && depth == 0 && byte == b'[';
        let level = 1 + usize::from(self.is_batch);
        match byte {
            _ if depth < level => {}
            b',' if is_bare && depth == level => self.end_member(),
            b'}' | b']' if is_bare && depth == level => return self.end_message(),
            _ if is_bare && byte.is_ascii_whitespace() => {}
            _ if self.member.len() < LONGEST_ID => self.member.push(byte),
            _ => {}
        }
        None
    }

    fn end_member(&mut self) {
        let member = &self.member;
        if let Some(id) = member.strip_prefix(br#""id":"#) {
            self.id = Some(json::parse(&String::from_utf8_lossy(id)).unwrap_or_default());
        }
        self.is_response |=
            member.starts_with(br#""result":"#) || member.starts_with(br#""error":"#);
        self.member.clear();
    }

    fn end_message(&mut self) -> Option<Value> {
        self.end_member();
        self.has_found |= self.id.is_some();
        let is_response = std::mem::take(&mut self.is_response);
        self.id.take().filter(|_| !is_response)
    }
}
