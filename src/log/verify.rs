//! Checking the whole log: every hash and link, and the cache against a full fold.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chain::{self, PAGE_BYTES};
use super::record::Hash;
use super::state::Fold;
use super::store::Txn;
use super::{Event, Head, Kind, Log, LogError, Record, Result, Seq, State};

/// Accounts for records whose bodies were replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordsRedacted {
    pub records: Vec<Replacement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Replacement {
    pub seq: Seq,
    /// The salted digest of the new body, in hexadecimal.
    pub digest: String,
}

super::events!(LogEvent {
    RecordsRedacted = "records_redacted", version 1, required true;
});

/// The kinds that belong to the log itself.
pub const KINDS: &[Kind] = LogEvent::KINDS;

pub struct Verdict {
    /// The last event that passed.
    pub head: Head,
    /// The first thing found wrong.
    pub damage: Option<LogError>,
}

impl Verdict {
    pub fn first_bad_seq(&self) -> Option<Seq> {
        match self.damage {
            Some(LogError::BadRecord { seq, .. }) => Some(seq),
            Some(LogError::Rewound { seq }) if seq > self.head.seq => Some(self.head.seq + 1),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Audit {
    fold: Fold,
    head: Head,
    /// Records with a replaced body that no redaction has accounted for so far.
    unaccounted: BTreeMap<Seq, Hash>,
    /// What the comparison with the cache found, once it has been made. A bad cache does not end
    /// the audit: a damaged event further on matters more.
    cache: Option<Result<()>>,
}

impl Log {
    /// Fails only when the log cannot be examined. Damage is part of the verdict.
    pub fn verify(&self) -> Result<Verdict> {
        let mut audit = Audit::default();
        let outcome = loop {
            match self.read(|txn| self.audit_page(txn, &mut audit)) {
                Ok(false) => {}
                Ok(true) => break audit.finish(),
                Err(error) => break Err(error),
            }
        };
        match outcome {
            Err(error) if !error.is_damage() => Err(error),
            outcome => Ok(Verdict { head: audit.head, damage: outcome.err() }),
        }
    }

    /// Writers move the cache's head between pages, so the comparison happens in whichever
    /// transaction finds the fold level with it.
    fn audit_page(&self, txn: &dyn Txn, audit: &mut Audit) -> Result<bool> {
        let mut cached = None;
        if audit.cache.is_none() {
            match chain::head(txn).and_then(|head| self.projection.cached_head(txn, head)) {
                Ok(head) => cached = head.filter(|head| head.seq >= audit.head.seq),
                Err(error) => audit.cache = Some(Err(error)),
            }
        }
        let mut state = State::new(txn, self.projection, std::mem::take(&mut audit.fold));
        let mut chain = state.fold.chain;
        let until = cached.map_or(Seq::MAX, |head| head.seq);
        let reached = chain.read(txn, until, PAGE_BYTES, |record| {
            let event = Event::decode(&record)?;
            state.apply(&event)?;
            audit.note(&record, &event)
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
    fn note(&mut self, record: &Record, event: &Event) -> Result<()> {
        if let Some(digest) = record.replaced {
            self.unaccounted.insert(event.seq, digest);
        } else if let Some(LogEvent::RecordsRedacted(redaction)) = LogEvent::parse(event)? {
            for Replacement { seq, digest } in redaction.records {
                if self.unaccounted.get(&seq).is_some_and(|found| hex::encode(found) == digest) {
                    self.unaccounted.remove(&seq);
                }
            }
        }
        self.head = record.head();
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if let Some((&seq, _)) = self.unaccounted.first_key_value() {
            let why = "its body was replaced, and no redaction accounts for that".to_owned();
            return Err(LogError::BadRecord { seq, why });
        }
        self.cache.take().unwrap_or(Ok(()))
    }
}
