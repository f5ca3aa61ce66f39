//! The sizes past which `scope` refuses. docs/reference/limits.md lists them.

pub const SCOPE_DOCUMENT: usize = 4 << 20;
pub const TEXT: usize = 64 << 10;
pub const ID: usize = 256;
pub const GOALS: usize = 50_000;
pub const PATHS: usize = 10_000;
pub const PATH: usize = 4 << 10;
pub const MANIFEST: usize = 8 << 20;
pub const MESSAGE: usize = 16 << 20;
pub const HOOK_PAYLOAD: usize = 64 << 20;
/// In one JSON text. The largest plan has a few of each for every goal.
pub const JSON_VALUES: usize = 1_000_000;
pub const JSON_CONTAINERS: usize = 200_000;
/// Just inside serde_json's own limit, whose message does not name it.
pub const JSON_DEPTH: usize = 126;
pub const IMPORT: usize = 256 << 20;
/// One commit of a chain in git, and all that is new in a chain at one pull.
pub const SEGMENT: usize = 64 << 20;
pub const CHAIN: usize = 1 << 30;
pub const REPLY: usize = 32_000;
pub const BRIEF: usize = 6_000;

/// A size in the unit that the docs use for it.
pub fn size(bytes: usize) -> String {
    match bytes {
        _ if bytes.is_multiple_of(1 << 20) => format!("{} MiB", bytes >> 20),
        _ if bytes.is_multiple_of(1 << 10) => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} bytes"),
    }
}

/// Reads text to its end, giving up as soon as there is more than `limit`.
pub fn read_text(from: impl std::io::Read, limit: usize) -> std::io::Result<String> {
    use std::io::{Error, ErrorKind, Read};
    let mut bytes = Vec::new();
    from.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(Error::other(format!("it is over the limit of {}", size(limit))));
    }
    String::from_utf8(bytes).map_err(|_| Error::new(ErrorKind::InvalidData, "it is not UTF-8 text"))
}
