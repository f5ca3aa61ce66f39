//! A stretch of a chain as one string of bytes, for another clone to check and read.

use super::chain::Chain;
use super::codec::{Reader, Writer};
use super::record::{Header, LogId, header_hash};
use super::verify::Audit;
use super::{Head, LogError, Record, Result, Seq};

/// Adds a record. Without its body it still has its place in the chain, and says nothing.
pub fn put(segment: &mut Vec<u8>, record: &Record, with_body: bool) {
    let bytes = match with_body {
        true => record.encode(),
        false => [&record.header.encode(0).0[..], &record.hash].concat(),
    };
    let mut out = Writer(std::mem::take(segment));
    out.uint(bytes.len() as u64);
    out.bytes(&bytes);
    *segment = out.0;
}

/// Checks the segments of one chain, in order.
pub struct SegmentReader {
    log: LogId,
    chain: Chain,
    audit: Audit,
    next: Option<Seq>,
}

impl SegmentReader {
    /// The chain must hold `known`, and is read from there on.
    pub fn after(log: LogId, known: Head) -> SegmentReader {
        SegmentReader { log, chain: Chain::at(known), audit: Audit::default(), next: None }
    }

    pub fn head(&self) -> Head {
        self.chain.head
    }

    /// The new records of the segment whose first is number `first`. A body that was left out is
    /// empty.
    pub fn read(&mut self, first: Seq, segment: &[u8]) -> Result<Vec<Record>> {
        let (mut from, mut records) = (Reader(segment), Vec::new());
        let mut seq = self.next.unwrap_or(first.min(self.chain.head.seq + 1));
        while !from.0.is_empty() {
            let bad = |why: &str| LogError::BadRecord { seq, why: why.into() };
            let record = open(&self.log, seq, from.counted().map_err(bad)?)?;
            if seq > self.chain.head.seq {
                self.chain.extend(&record)?;
                self.audit.take_unfolded(&record)?;
                records.push(record);
            } else if seq == self.chain.head.seq && record.hash != self.chain.head.hash {
                return Err(bad("it is not the one that was pulled before"));
            }
            seq += 1;
        }
        self.next = Some(seq);
        Ok(records)
    }

    /// Fails if a body was replaced with no redaction to account for it.
    pub fn finish(self) -> Result<()> {
        self.audit.finish(self.chain.check_closed())?.damage.map_or(Ok(()), Err)
    }
}

fn open(log: &LogId, seq: Seq, bytes: &[u8]) -> Result<Record> {
    let mut from = Reader(bytes);
    match (Header::decode(&mut from), bytes.split_last_chunk::<32>()) {
        (Ok(header), Some((hashed, hash)))
            if from.0.len() == 32 && header.seq == seq && header_hash(log, hashed) == *hash =>
        {
            Ok(Record { header, hash: *hash, salt: [0; 16], replaced: None, body: Vec::new() })
        }
        _ => Record::open(log, seq, bytes),
    }
}
