//! Reading records in order, checking every hash and link on the way.

use std::ops::Range;
use std::sync::mpsc;

use super::decoder::Decoder;
use super::record::mismatch;
use super::store::Txn;
use super::{Author, Head, LogError, Record, Result, Seq};
use crate::base::progress;
use crate::log::Event;

/// A long scan gives the store up after this many bytes, so that writers get their turn.
pub const PAGE_BYTES: usize = 2 << 20;

/// The part of a chain that has been read so far.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    pub head: Head,
    /// The operation that the last record left unfinished.
    open: Option<[u8; 16]>,
}

impl Chain {
    /// The chain as it stands after event `seq`.
    pub fn after(txn: &dyn Txn, seq: Seq) -> Result<Chain> {
        if seq == 0 { Ok(Chain::default()) } else { Ok(Chain::ending(&record(txn, seq)?)) }
    }

    /// The chain as it stands after `head`, which ends an operation.
    pub fn at(head: Head) -> Chain {
        Chain { head, open: None }
    }

    fn ending(record: &Record) -> Chain {
        let header = &record.header;
        Chain { head: record.head(), open: (!header.ends_operation).then_some(header.operation) }
    }

    /// Whether it stands in the middle of an operation.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// For a chain that has been read to its end.
    pub fn check_closed(&self) -> Result<()> {
        if self.is_open() { Err(cut_short(self.head.seq)) } else { Ok(()) }
    }

    pub fn extend(&mut self, record: &Record) -> Result<()> {
        let header = &record.header;
        let why = if header.prev != self.head.hash {
            mismatch("it does not follow the event before it", &self.head.hash, &header.prev)
        } else if header.at < self.head.at {
            "its time is before that of the event before it".to_owned()
        } else if self.open.is_some_and(|open| open != header.operation) {
            "the operation before it is unfinished".to_owned()
        } else {
            *self = Chain::ending(record);
            return Ok(());
        };
        Err(LogError::BadRecord { seq: header.seq, why })
    }

    /// Visits the next records, up to event `until`. Once `budget` bytes have been read it stops
    /// at the end of an operation. Returns whether it reached `until` or the end of the log.
    pub fn read(
        &mut self,
        txn: &dyn Txn,
        until: Seq,
        budget: usize,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<bool> {
        let last = txn.last_record()?.map_or(0, |(seq, _)| seq);
        let until = until.min(last);
        let (id, mut spent) = (txn.log_id(), 0);
        let full = |chain: &Chain, spent| spent >= budget && chain.open.is_none();
        if self.head.seq < until {
            txn.records(self.head.seq + 1, &mut |seq, bytes| {
                if seq != self.head.seq + 1 {
                    return Err(missing(self.head.seq + 1));
                }
                let record = Record::open(&id, seq, bytes)?;
                self.extend(&record)?;
                visit(record)?;
                spent += bytes.len();
                Ok(seq < until && !full(self, spent))
            })?;
        }
        if self.head.seq < until && !full(self, spent) {
            return Err(missing(self.head.seq + 1));
        }
        if self.head.seq == last {
            self.check_closed()?;
        }
        progress::report("events", self.head.seq, last.max(1));
        Ok(self.head.seq >= until)
    }

    /// As [`Chain::read`], with each record's event. In a long scan, a second thread checks the
    /// hashes while this one decodes and visits. Only its verdicts cross over, since
    /// freeing another thread's memory costs more than decoding a record again.
    pub fn read_events<A: Author>(
        &mut self,
        txn: &dyn Txn,
        until: Seq,
        budget: usize,
        mut visit: impl FnMut(&Record, &Event<A>) -> Result<()>,
    ) -> Result<bool> {
        const CHUNK: usize = 64;
        let end = until.min(txn.last_record()?.map_or(0, |(seq, _)| seq));
        let (mut rest, mut decoder) = (budget, Decoder::new());
        let mut visit = |record: Record| decoder.lend(&record, |event| visit(&record, event))?;
        if end.saturating_sub(self.head.seq) > 4 * CHUNK as Seq {
            let (id, mut bytes, mut spans) = (txn.log_id(), Vec::new(), Vec::new());
            txn.records(self.head.seq + 1, &mut |seq, record| {
                // Whatever is out of place, and the last record, are left for `read`.
                let is_next = seq == self.head.seq + 1 + spans.len() as Seq && seq < end;
                if is_next {
                    spans.push((seq, bytes.len()..bytes.len() + record.len()));
                    bytes.extend_from_slice(record);
                }
                Ok(is_next && bytes.len() < budget.min(4 * PAGE_BYTES))
            })?;
            rest = budget.saturating_sub(bytes.len());
            let open =
                |(seq, span): &(Seq, Range<usize>)| Record::open(&id, *seq, &bytes[span.clone()]);
            std::thread::scope(|threads| {
                let ((sender, verdicts), spans) = (mpsc::channel(), &spans);
                threads.spawn(move || {
                    let is_sound = |chunk: &[_]| chunk.iter().all(|it| open(it).is_ok());
                    _ = spans.chunks(CHUNK).try_for_each(|chunk| sender.send(is_sound(chunk)));
                });
                for chunk in spans.chunks(CHUNK) {
                    let is_sound = verdicts.recv() == Ok(true);
                    for stored in chunk {
                        let checked =
                            is_sound.then(|| Record::decode(&bytes[stored.1.clone()]).ok());
                        let record =
                            checked.flatten().map_or_else(|| open(stored), |(it, _)| Ok(it))?;
                        self.extend(&record)?;
                        visit(record)?;
                    }
                }
                Ok::<_, LogError>(())
            })?;
        }
        self.read(txn, until, rest, visit)
    }
}

/// One record, checked against its own hashes.
pub fn record(txn: &dyn Txn, seq: Seq) -> Result<Record> {
    let mut found = None;
    txn.records(seq, &mut |stored, bytes| {
        if stored == seq {
            found = Some(Record::open(&txn.log_id(), seq, bytes)?);
        }
        Ok(false)
    })?;
    found.ok_or_else(|| missing(seq))
}

/// The log's head, checked so that nothing is ever built on a damaged record.
pub fn head(txn: &dyn Txn) -> Result<Head> {
    let Some((seq, bytes)) = txn.last_record()? else { return Ok(Head::default()) };
    let record = Record::open(&txn.log_id(), seq, &bytes)?;
    if record.header.ends_operation { Ok(record.head()) } else { Err(cut_short(seq)) }
}

fn missing(seq: Seq) -> LogError {
    LogError::BadRecord { seq, why: "it is missing".to_owned() }
}

fn cut_short(last: Seq) -> LogError {
    let why = "it is missing: the log ends inside an operation".to_owned();
    LogError::BadRecord { seq: last.saturating_add(1), why }
}
