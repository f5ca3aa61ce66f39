//! Telling what a later release wrote from damage. The two call for opposite things: damage is
//! cut away, and a newer log must be left exactly as it is.

use super::codec::{self, Malformed};
use super::{Kind, LogError, Projection, Record, Result};
use crate::base::text;

impl<A> Projection<A> {
    /// Fails for a record that this release must understand and does not. This is the fold's own
    /// check, for code that acts on records without folding them.
    pub(crate) fn admit(&self, record: &Record) -> Result<()> {
        let header = &record.header;
        let knows = |kind: &Kind| kind.name == header.kind && kind.version >= header.version;
        if header.required && !self.kinds().any(knows) { Err(record.too_new()) } else { Ok(()) }
    }
}

impl Record {
    fn too_new(&self) -> LogError {
        let (header, kind) = (&self.header, text::name(&self.header.kind));
        LogError::TooNew(format!("event {} ({kind}, version {})", header.seq, header.version))
    }

    /// For a checked record whose body cannot be decoded. Its hash vouches for a first body, so an
    /// unknown type of value in one is what its writer meant.
    pub(super) fn undecodable(&self, why: Malformed) -> LogError {
        if why == codec::UNKNOWN_TAG && self.replaced.is_none() {
            return self.too_new();
        }
        let why = format!("its body cannot be decoded, as {why}");
        LogError::BadRecord { seq: self.header.seq, why }
    }
}
