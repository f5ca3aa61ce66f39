//! A head kept outside the log. It shows what the chain alone cannot: a cut tail, or a history
//! rewritten with fresh hashes.

use std::fmt;
use std::str::FromStr;

use hex::FromHex;

use super::record::{Hash, LogId};
use super::{Author, Head, Log, Result, Seq, chain};

/// A head, to be kept outside the log as the text that it displays and parses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    /// The last event that it vouches for.
    pub seq: Seq,
    pub(super) log: LogId,
    pub(super) hash: Hash,
}

impl<A: Author> Log<A> {
    /// An anchor for the present head, or `None` if the log is empty.
    pub fn anchor(&self) -> Result<Option<Anchor>> {
        let (Head { seq, hash, .. }, log) =
            self.read(|txn| Ok((chain::head(txn)?, txn.log_id())))?;
        Ok((seq > 0).then_some(Anchor { seq, log, hash }))
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scope1:{}:{}:{}", hex::encode(self.log), self.seq, hex::encode(self.hash))
    }
}

impl FromStr for Anchor {
    type Err = String;

    fn from_str(text: &str) -> Result<Anchor, String> {
        let token = crate::base::text::without_bom(text).trim().to_lowercase();
        let parse = || match token
            .trim_start_matches("scope-anchor:")
            .trim()
            .split(':')
            .collect::<Vec<_>>()[..]
        {
            ["scope1", log, seq, hash] => Some(Anchor {
                seq: seq.parse().ok().filter(|seq| *seq > 0)?,
                log: FromHex::from_hex(log).ok()?,
                hash: FromHex::from_hex(hash).ok()?,
            }),
            _ => None,
        };
        parse().ok_or_else(|| {
            format!(
                "{} is not an anchor, which looks like scope1:LOG:NUMBER:HASH",
                crate::base::text::name(text)
            )
        })
    }
}
