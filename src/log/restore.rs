//! Bringing the records of another copy of a log into this one, with their hashes.

use super::chain::{self, Chain, PAGE_BYTES};
use super::record::LogId;
use super::store::Changes;
use super::{Author, Folded, Head, LogError, Record, Result, Seq};
use crate::base::progress;
use crate::log::Log;

/// Gives checked records in order, from the first.
pub type Source<'a> = &'a mut dyn FnMut() -> Result<Option<Record>>;

/// How another copy stands to this log.
#[derive(Debug, PartialEq)]
pub enum Comparison {
    /// This log has all of it.
    Contained,
    /// It goes on from this log's head. Also gives the earlier records that it has redacted.
    Continues(Head, Vec<(Seq, Vec<u8>)>),
    /// They differ from this event on.
    Forks(Seq),
    Unrelated,
}

impl<A: Author> Log<A> {
    pub(crate) fn id(&self) -> Result<LogId> {
        self.read(|txn| Ok(txn.log_id()))
    }

    /// Takes from `source` as many records as this log has. What is left continues it.
    pub(crate) fn compare(&self, id: &LogId, events: Seq, source: Source) -> Result<Comparison> {
        let head = self.head()?;
        if self.id()? != *id {
            return Ok(Comparison::Unrelated);
        }
        let (mut fork, mut replaced) = (None, Vec::new());
        self.scan(0, head.seq.min(events), |ours| -> Result<()> {
            match source()?.filter(|theirs| theirs.hash == ours.hash) {
                Some(theirs) if theirs.replaced.is_some() && theirs != ours => {
                    replaced.push((ours.header.seq, theirs.encode()))
                }
                Some(_) => {}
                None => _ = fork.get_or_insert(ours.header.seq),
            }
            Ok(())
        })?;
        Ok(match fork {
            Some(seq) => Comparison::Forks(seq),
            None if events > head.seq => Comparison::Continues(head, replaced),
            None => Comparison::Contained,
        })
    }

    /// Sets this log aside and begins an empty one with this id, unless it has moved on from
    /// `head`.
    pub(crate) fn start_over(&self, head: Head, id: LogId) -> Result<()> {
        self.store.write(&mut |txn| {
            expect_head(txn, head)?;
            Ok(Changes { start_over: Some(id), ..Changes::default() })
        })
    }

    /// Appends what `source` gives after `head`. Each page is a transaction of whole operations,
    /// so an interrupted copy is a valid log that a second run continues. `folded` is the state after
    /// the last of the `total` records, if that is at hand.
    pub(crate) fn extend(
        &self,
        head: Head,
        mut replaced: Vec<(Seq, Vec<u8>)>,
        (source, total): (Source, Seq),
        folded: Option<Folded>,
    ) -> Result<Head> {
        let (mut chain, mut next) = (Chain::at(head), source()?);
        while next.is_some() {
            let (before, mut records, mut bytes) = (chain.head, Vec::new(), 0);
            while let Some(record) = next.take_if(|_| bytes < PAGE_BYTES || chain.is_open()) {
                chain.extend(&record)?;
                self.projection.admit(&record)?;
                records.push((record.header.seq, record.encode()));
                bytes += record.body.len() + 200;
                next = source()?;
            }
            chain.check_closed()?;
            // The redactions that account for these come with the rest.
            let replaced = if next.is_none() { std::mem::take(&mut replaced) } else { Vec::new() };
            self.store.write(&mut |txn| {
                expect_head(txn, before)?;
                // An empty log has the same head whatever its id, and another client may have set
                // that.
                records
                    .first()
                    .map(|(seq, first)| Record::open(&txn.log_id(), *seq, first))
                    .transpose()?;
                Ok(Changes {
                    records: records.clone(),
                    replaced: replaced.clone(),
                    ..Changes::default()
                })
            })?;
            progress::report("events copied", chain.head.seq, total);
        }
        match folded.filter(|it| it.0.chain.head == chain.head) {
            Some(Folded(fold)) => self.replace_caches(fold, chain.head.seq),
            None => self.catch_up(),
        }
    }
}

pub(super) fn expect_head(txn: &dyn super::store::Txn, head: Head) -> Result<()> {
    if chain::head(txn)? != head {
        return Err(LogError::Other(
            "something else wrote to the log meanwhile. Nothing is lost; \
            stop the agents and try again"
                .into(),
        ));
    }
    Ok(())
}
