//! Checking a whole log: every hash and link, the cache against a full fold, and any anchors.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::chain::{self, Chain, PAGE_BYTES};
use super::decoder::Decoder;
use super::fold::Fold;
use super::memory::Memory;
use super::record::{Hash, LogId};
use super::store::Txn;
use super::{
    Anchor, Anonymous, Author, EventData, Head, Kind, LogError, Projection, Record, Result, Seq,
    Source,
};
use crate::log::{Event, Log, State};

/// Accounts for records whose bodies were replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(all(test, feature = "cli"), derive(schemars::JsonSchema))]
pub struct RecordsRedacted {
    pub records: Vec<Replacement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(all(test, feature = "cli"), derive(schemars::JsonSchema))]
pub struct Replacement {
    pub seq: Seq,
    /// The salted digest of the new body, in hexadecimal.
    pub digest: String,
}

impl EventData for RecordsRedacted {
    const KIND: Kind = Kind::new("records_redacted", 1, true);
}

/// What a verification found.
pub struct Verdict {
    /// The last event that passed.
    pub head: Head,
    /// The first thing found wrong.
    pub damage: Option<LogError>,
    id: LogId,
    /// The hashes of the events that anchors name.
    anchored: BTreeMap<Seq, Option<Hash>>,
    /// By record: the redaction that gave it its present body.
    redacted: BTreeMap<Seq, Seq>,
}

/// The state that verified records fold to.
pub(crate) struct Folded(pub(super) Fold);

impl Verdict {
    /// Verifies records that are in no store.
    pub(crate) fn of_records<A: Author>(
        projection: &Projection<A>,
        id: LogId,
        anchors: &[Anchor],
        source: Source,
    ) -> Result<(Verdict, Folded)> {
        let (mut audit, mut chain) = (Audit::new(id, anchors), Chain::default());
        let mut decoder = Decoder::new();
        let mut take_all = || {
            while let Some(record) = source()? {
                chain.extend(&record)?;
                audit.take_alone(projection, &mut decoder, &record)?;
            }
            chain.check_closed()
        };
        let outcome = take_all();
        let mut fold = std::mem::take(&mut audit.fold);
        fold.chain = chain;
        Ok((audit.finish(outcome)?, Folded(fold)))
    }

    /// The number of the first damaged event, if the damage is to an event.
    pub fn first_bad_seq(&self) -> Option<Seq> {
        match self.damage {
            Some(LogError::BadRecord { seq, .. }) => Some(seq),
            Some(LogError::Rewound { seq }) if seq > self.head.seq => Some(self.head.seq + 1),
            _ => None,
        }
    }

    /// If the log holds what an anchor names, the records that the anchor cannot vouch for because
    /// they were redacted after it was taken. It must be one that
    /// [`Log::verify_with`] was given.
    pub fn check(&self, anchor: &Anchor) -> Result<Vec<Seq>, String> {
        let seq = anchor.seq;
        match self.anchored.get(&seq).copied().flatten() {
            _ if self.id != anchor.log && self.head.seq > 0 => {
                Err("the anchor is of another log".to_owned())
            }
            None => Err(format!(
                "the tail was cut: the anchor names event {seq}, but the log ends at {}",
                self.head.seq
            )),
            Some(hash) if hash != anchor.hash => Err(format!(
                "the chain was rewritten: event {seq} has another hash than the anchor's"
            )),
            Some(_) => Ok(self
                .redacted
                .range(..=seq)
                .filter(|(_, by)| **by > seq)
                .map(|(record, _)| *record)
                .collect()),
        }
    }
}

#[derive(Default)]
pub(super) struct Audit {
    id: LogId,
    /// The last event when the audit began.
    began: Seq,
    fold: Fold,
    head: Head,
    anchored: BTreeMap<Seq, Option<Hash>>,
    redacted: BTreeMap<Seq, Seq>,
    /// Records with a replaced body that no redaction has accounted for so far.
    unaccounted: BTreeMap<Seq, Hash>,
    /// What the comparison with the cache found, once it has been made. A bad cache does not end
    /// the audit: a damaged event further on matters more.
    cache: Option<Result<()>>,
}

impl<A: Author> Log<A> {
    /// Checks every hash and link, and the cached rows against a full fold.
    /// Fails only when the log cannot be examined. Damage is part of the verdict.
    pub fn verify(&self) -> Result<Verdict> {
        self.verify_with(&[])
    }

    /// Also notes what [`Verdict::check`] needs in order to judge these anchors.
    pub fn verify_with(&self, anchors: &[Anchor]) -> Result<Verdict> {
        let mut audit = Audit::new(LogId::default(), anchors);
        let outcome = loop {
            match self.read(|txn| self.audit_page(txn, &mut audit)) {
                Ok(false) => {}
                outcome => break outcome.map(drop),
            }
        };
        match outcome {
            // The pages that were read before a redaction are not those of the log any more.
            Err(LogError::Moved) => self.verify_with(anchors),
            outcome => audit.finish(outcome),
        }
    }

    /// Checks the hashes and links after event `after`. It folds nothing, so it needs little memory,
    /// and `pause` is called for each record while the store is free.
    pub(crate) fn verify_chain(&self, after: Seq, mut pause: impl FnMut(Seq)) -> Result<Verdict> {
        let mut audit = Audit::default();
        let outcome = self.scan(after, Seq::MAX, |record| {
            pause(record.header.seq);
            audit.take_unfolded(&record)
        });
        audit.finish(outcome.map(drop))
    }

    /// Writers move the cache's head between pages, so the comparison happens in whichever
    /// transaction finds the fold level with it.
    fn audit_page(&self, txn: &dyn Txn, audit: &mut Audit) -> Result<bool> {
        if audit.head.seq == 0 {
            (audit.id, audit.began) = (txn.log_id(), txn.last_record()?.map_or(0, |(seq, _)| seq));
        }
        let mut cached = None;
        if audit.cache.is_none() {
            let head = txn.check_bookkeeping().and_then(|()| chain::head(txn));
            match head.and_then(|head| self.projection.cached_head(txn, head)) {
                Ok(head) => cached = head.filter(|head| head.seq >= audit.head.seq),
                Err(error) => audit.cache = Some(Err(error)),
            }
        }
        let mut state = State::new(txn, self.projection, std::mem::take(&mut audit.fold));
        let mut chain = state.fold.chain;
        let until = cached.map_or(Seq::MAX, |head| head.seq);
        let reached = chain.read_events(txn, until, PAGE_BYTES, |record, event| {
            if record.header.seq > audit.began && record.header.kind == RecordsRedacted::KIND.name {
                return Err(LogError::Moved);
            }
            audit.take(&mut state, record, event)
        })?;
        state.fold.chain = chain;
        if reached && cached.is_some() {
            audit.cache = Some(state.compare_with_cache());
        }
        audit.fold = state.fold;
        Ok(reached && cached.is_none())
    }
}

impl Audit {
    fn new(id: LogId, anchors: &[Anchor]) -> Audit {
        Audit {
            id,
            anchored: anchors.iter().map(|anchor| (anchor.seq, None)).collect(),
            ..Audit::default()
        }
    }

    pub fn take_alone<A: Author>(
        &mut self,
        projection: &Projection<A>,
        decoder: &mut Decoder<A>,
        record: &Record,
    ) -> Result<()> {
        let nothing = Memory::default();
        let mut state = State::new(&nothing, projection, std::mem::take(&mut self.fold));
        let taken = decoder.lend(record, |event| self.take(&mut state, record, event));
        self.fold = state.fold;
        taken?
    }

    fn take<A: Author>(
        &mut self,
        state: &mut State<A>,
        record: &Record,
        event: &Event<A>,
    ) -> Result<()> {
        state.apply(event)?;
        self.account_for(record, event.parse()?);
        Ok(())
    }

    pub fn take_unfolded(&mut self, record: &Record) -> Result<()> {
        let is_redaction = record.header.kind == RecordsRedacted::KIND.name;
        let event = is_redaction.then(|| Event::<Anonymous>::decode(record)).transpose()?;
        self.account_for(record, event.map(|it| it.parse()).transpose()?.flatten());
        Ok(())
    }

    fn account_for(&mut self, record: &Record, redaction: Option<RecordsRedacted>) {
        let own = record.header.seq;
        for Replacement { seq, digest } in redaction.into_iter().flat_map(|it| it.records) {
            if self.unaccounted.get(&seq).is_some_and(|found| hex::encode(found) == digest) {
                self.unaccounted.remove(&seq);
                self.redacted.insert(seq, own);
            }
        }
        self.unaccounted.extend(record.replaced.map(|digest| (own, digest)));
        self.anchored.entry(own).and_modify(|hash| *hash = Some(record.hash));
        self.head = record.head();
    }

    pub fn finish(self, outcome: Result<()>) -> Result<Verdict> {
        let why = "its body was replaced, and no redaction accounts for that".to_owned();
        let unaccounted =
            self.unaccounted.keys().next().map(|&seq| LogError::BadRecord { seq, why });
        match outcome.err().or(unaccounted).or(self.cache.and_then(Result::err)) {
            Some(error) if !error.is_damage() => Err(error),
            damage => Ok(Verdict {
                head: self.head,
                damage,
                id: self.id,
                anchored: self.anchored,
                redacted: self.redacted,
            }),
        }
    }
}
