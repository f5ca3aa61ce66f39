//! The stored form of an event, and its hashes.

use serde::{Deserialize, Serialize};

use super::codec::{Malformed, Reader, Writer};
use super::{LogError, Result};
use crate::base::time::Time;
use crate::log::TrackId;

/// An event's number in its log, counted from 1.
pub type Seq = u64;
pub type Hash = [u8; 32];
pub type LogId = [u8; 16];

const LAYOUT: u8 = 1;
const RECORD_TAG: &[u8] = b"scope.record.v1\0";
const BODY_TAG: &[u8] = b"scope.body.v1\0";
const ENDS_OPERATION: u8 = 1;
const REQUIRED: u8 = 2;
/// Without the name of its kind.
const USUAL_HEADER: usize = 104;
/// The hash, the salt, and the mark which says that the body is as first written.
const BEFORE_BODY: usize = 49;

/// Where a history ends. The default is the head of an empty log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Head {
    /// The number of the last event.
    pub seq: Seq,
    /// Its hash, which covers all before it.
    pub hash: Hash,
    /// When it was recorded.
    pub at: Time,
}

/// What a record's hash covers. It can never be redacted, so it holds no text from a caller.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub seq: Seq,
    pub prev: Hash,
    pub at: Time,
    /// Shared by the records of one call, which land together or not at all.
    pub operation: [u8; 16],
    pub ends_operation: bool,
    /// Whether a reader that does not know this kind and version must stop.
    pub required: bool,
    pub track: TrackId,
    pub kind: String,
    pub version: u64,
    /// The salted digest of the body as first written.
    pub digest: Hash,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub header: Header,
    pub hash: Hash,
    pub salt: [u8; 16],
    /// The digest of the present salt and body, if a redaction replaced the first ones.
    pub replaced: Option<Hash>,
    pub body: Vec<u8>,
}

impl Header {
    /// With room for `more` bytes to follow.
    pub(super) fn encode(&self, more: usize) -> Writer {
        let mut out = Writer(Vec::with_capacity(USUAL_HEADER + self.kind.len() + more));
        out.bytes(&[LAYOUT]);
        out.uint(self.seq);
        out.bytes(&self.prev);
        out.int(self.at.0);
        out.bytes(&self.operation);
        let flag = |set, bit| if set { bit } else { 0 };
        out.bytes(&[flag(self.ends_operation, ENDS_OPERATION) | flag(self.required, REQUIRED)]);
        out.uint(self.track);
        out.text(&self.kind);
        out.uint(self.version);
        out.bytes(&self.digest);
        out
    }

    pub(super) fn decode(from: &mut Reader) -> Result<Header, Malformed> {
        if from.bytes()? != [LAYOUT] {
            return Err("its layout is unknown");
        }
        let (seq, prev, at, operation) = (from.uint()?, from.bytes()?, from.int()?, from.bytes()?);
        let [flags] = from.bytes()?;
        if flags & !(ENDS_OPERATION | REQUIRED) != 0 {
            return Err("it has unknown flags");
        }
        Ok(Header {
            seq,
            prev,
            at: Time(at),
            operation,
            ends_operation: flags & ENDS_OPERATION != 0,
            required: flags & REQUIRED != 0,
            track: from.uint()?,
            kind: from.text()?.to_owned(),
            version: from.uint()?,
            digest: from.bytes()?,
        })
    }
}

impl Record {
    /// Completes `header` with the body's digest, and hashes it.
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn seal(log: &LogId, header: Header, salt: [u8; 16], body: Vec<u8>) -> Record {
        let mut record = Record { header, salt, body, ..Record::default() };
        record.hash_and_encode(log);
        record
    }

    /// Chains a record that has only its event onto `head`, and gives the bytes to store.
    pub fn follow(
        &mut self,
        log: &LogId,
        head: Head,
        [operation, salt]: [[u8; 16]; 2],
        ends_operation: bool,
    ) -> Vec<u8> {
        (self.header.prev, self.header.operation) = (head.hash, operation);
        (self.header.ends_operation, self.salt) = (ends_operation, salt);
        self.hash_and_encode(log)
    }

    fn hash_and_encode(&mut self, log: &LogId) -> Vec<u8> {
        self.header.digest = body_digest(&self.salt, &self.body);
        let header = self.header.encode(BEFORE_BODY + self.body.len());
        self.hash = header_hash(log, &header.0);
        self.encode_after(header)
    }

    pub fn encode(&self) -> Vec<u8> {
        self.encode_after(self.header.encode(BEFORE_BODY + self.body.len()))
    }

    fn encode_after(&self, mut out: Writer) -> Vec<u8> {
        out.bytes(&self.hash);
        out.bytes(&self.salt);
        out.bytes(&[self.replaced.is_some().into()]);
        out.bytes(self.replaced.as_ref().map_or(&[], |digest| digest));
        out.bytes(&self.body);
        out.0
    }

    /// Decodes the record stored as number `seq`, and checks the stored bytes against its hashes.
    pub fn open(log: &LogId, seq: Seq, bytes: &[u8]) -> Result<Record> {
        let bad = |why| LogError::BadRecord { seq, why };
        let (record, header_bytes) = Record::decode(bytes).or_else(|why| {
            if Header::decode(&mut Reader(bytes)).is_err() {
                check_for_newer_header(log, seq, bytes)?;
            }
            Err(bad(format!("it cannot be decoded, as {why}")))
        })?;
        let hash = header_hash(log, header_bytes);
        if hash != record.hash {
            let what = "its header was altered, or it comes from another log";
            return Err(bad(mismatch(what, &record.hash, &hash)));
        }
        if record.header.seq != seq {
            return Err(bad(format!("event {} is stored in its place", record.header.seq)));
        }
        let expected = record.replaced.unwrap_or(record.header.digest);
        let digest = body_digest(&record.salt, &record.body);
        if digest != expected {
            return Err(bad(mismatch("its body was altered", &expected, &digest)));
        }
        Ok(record)
    }

    /// The hash that stored bytes claim, unchecked.
    pub fn hash_in(bytes: &[u8]) -> Option<Hash> {
        let mut from = Reader(bytes);
        Header::decode(&mut from).and_then(|_| from.bytes()).ok()
    }

    /// The valid record that `bytes` begins with, if there is one, and its length.
    pub fn at_start_of(log: &LogId, bytes: &[u8]) -> Option<(Record, usize)> {
        let mut from = Reader(bytes);
        let seq = Header::decode(&mut from).ok()?.seq;
        let header = &bytes[..bytes.len() - from.0.len()];
        (from.bytes() == Ok(header_hash(log, header))).then_some(())?;
        let [.., is_replaced] = from.bytes::<17>().ok()?;
        if is_replaced == 1 {
            from.bytes::<32>().ok()?;
        }
        from.value(0).ok()?;
        let length = bytes.len() - from.0.len();
        Some((Record::open(log, seq, &bytes[..length]).ok()?, length))
    }

    /// Also gives the header's bytes. It checks no hash.
    pub(super) fn decode(bytes: &[u8]) -> Result<(Record, &[u8]), Malformed> {
        let mut from = Reader(bytes);
        let header = Header::decode(&mut from)?;
        let header_bytes = &bytes[..bytes.len() - from.0.len()];
        let (hash, salt) = (from.bytes()?, from.bytes()?);
        let replaced = match from.bytes()? {
            [0] => None,
            [1] => Some(from.bytes()?),
            _ => return Err("its redaction mark is unknown"),
        };
        Ok((Record { header, hash, salt, replaced, body: from.0.to_vec() }, header_bytes))
    }

    pub fn head(&self) -> Head {
        Head { seq: self.header.seq, hash: self.hash, at: self.header.at }
    }
}

pub(super) fn header_hash(log: &LogId, header: &[u8]) -> Hash {
    blake3::Hasher::new().update(RECORD_TAG).update(log).update(header).finalize().into()
}

pub fn body_digest(salt: &[u8; 16], body: &[u8]) -> Hash {
    blake3::Hasher::new().update(BODY_TAG).update(salt).update(body).finalize().into()
}

pub fn mismatch(what: &str, expected: &Hash, found: &Hash) -> String {
    format!("{what} (expected {}, found {})", hex::encode(expected), hex::encode(found))
}

pub fn random_id() -> [u8; 16] {
    random_ids(1)[0]
}

pub fn random_ids(count: usize) -> Vec<[u8; 16]> {
    let fixed: Option<Vec<_>> = (0..count).map(|_| crate::base::fixed::id()).collect();
    fixed.unwrap_or_else(|| {
        let mut ids = vec![[0; 16]; count];
        getrandom::fill(ids.as_flattened_mut())
            .expect("the operating system supplies random bytes");
        ids
    })
}

/// Several times the length of a header of layout 1.
const LONGEST_HEADER: usize = 1 << 10;

/// Fails if `bytes`, whose header cannot be decoded, begin with something that is followed by its
/// own hash. No damage produces that.
fn check_for_newer_header(log: &LogId, seq: Seq, bytes: &[u8]) -> Result<()> {
    let is_sealed = |end| bytes[end..].starts_with(&header_hash(log, &bytes[..end]));
    if (1..bytes.len().min(LONGEST_HEADER)).any(is_sealed) {
        return Err(LogError::TooNew(format!("the header of event {seq}")));
    }
    Ok(())
}
