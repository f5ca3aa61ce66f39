//! Going through the events themselves, and finding them by time.

use std::collections::VecDeque;
use std::time::Duration;

use super::chain::{self, Chain, PAGE_BYTES};
use super::store::Txn;
use super::{Anonymous, Author, Event, Log, LogError, Record, Result, Seq, Time};

/// How often [`Log::follow`] looks for new events.
const POLL: Duration = Duration::from_millis(200);
const PAGE: Seq = 4_096;

impl<A: Author> Log<A> {
    /// The events after number `after`, each checked against its hashes. It ends at the head, or
    /// after the first error.
    pub fn events(&self, after: Seq) -> impl Iterator<Item = Result<Event<A>>> {
        decoded(self.source(after, Seq::MAX))
    }

    /// As [`Log::events`], but at the head it waits for more, from any process.
    pub fn follow(&self, after: Seq) -> impl Iterator<Item = Result<Event<A>>> {
        let mut source = self.source(after, Seq::MAX);
        decoded(move || {
            loop {
                match source() {
                    Ok(None) => std::thread::sleep(POLL),
                    next => return next,
                }
            }
        })
    }

    /// The records after `after` and up to `until`, read a page at a time.
    pub(crate) fn source(
        &self,
        mut after: Seq,
        until: Seq,
    ) -> impl FnMut() -> Result<Option<Record>> {
        let mut page = VecDeque::new();
        move || {
            if page.is_empty() && after < until {
                let keep = |record| -> Result<()> {
                    page.push_back(Ok(record));
                    Ok(())
                };
                match self.scan(after, until.min(after.saturating_add(PAGE)), keep) {
                    Ok(last) => after = last,
                    Err(error) => page.push_back(Err(error)),
                }
            }
            page.pop_front().transpose()
        }
    }

    /// The last event recorded at or before `time`, or 0.
    pub fn seq_at(&self, time: Time) -> Result<Seq> {
        self.read(|txn| {
            let found = last_where(txn, 0, |record| Ok(record.header.at <= time))?;
            match first_ahead(txn)? {
                Some(jump) if found + 1 == jump => last_where(txn, found, |record| {
                    Ok(Event::<Anonymous>::decode(record)?.happened.is_none_or(|real| real <= time))
                }),
                _ => Ok(found),
            }
        })
    }

    /// The first event whose recorded time is still well ahead of the store's clock.
    pub(crate) fn clock_jump(&self) -> Result<Option<Seq>> {
        self.read(first_ahead)
    }

    /// Visits the checked records after `after` and up to `until`, and returns the number of the
    /// last one. The store is free while `visit` runs, so it may write to a slow pipe. The records
    /// before a damaged one are still visited.
    pub(crate) fn scan<E: From<LogError>>(
        &self,
        after: Seq,
        until: Seq,
        mut visit: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<Seq, E> {
        let mut resumed = None;
        loop {
            let mut page = Vec::new();
            let done = self.read(|txn| {
                let last = txn.last_record()?.map_or(0, |(last, _)| last);
                // Damage can hide the newest events, and only the cache shows that there were more.
                if let Err(error @ LogError::Rewound { .. }) =
                    chain::head(txn).and_then(|head| self.projection.cached_head(txn, head))
                {
                    return Err(error);
                } else if last <= after {
                    return Ok(true);
                }
                let chain = match &mut resumed {
                    Some(chain) => chain,
                    None => resumed.insert(Chain::after(txn, after)?),
                };
                chain.read(txn, until, PAGE_BYTES, |record| {
                    page.push(record);
                    Ok(())
                })
            });
            page.into_iter().try_for_each(&mut visit)?;
            if done? {
                return Ok(resumed.map_or(after, |chain| chain.head.seq));
            }
        }
    }
}

fn decoded<A: Author>(
    mut source: impl FnMut() -> Result<Option<Record>>,
) -> impl Iterator<Item = Result<Event<A>>> {
    let mut has_failed = false;
    std::iter::from_fn(move || {
        let record = (!has_failed).then(&mut source)?.transpose()?;
        let event = record.and_then(|record| Event::decode(&record));
        has_failed = event.is_err();
        Some(event)
    })
}

fn first_ahead(txn: &dyn Txn) -> Result<Option<Seq>> {
    let is_sound = |record: &Record| Ok(!record.header.at.is_ahead_of(txn.now()));
    let is_ahead = chain::head(txn)?.at.is_ahead_of(txn.now());
    is_ahead.then(|| Ok(last_where(txn, 0, is_sound)? + 1)).transpose()
}

/// Bisects the events after `low` for the last of which `holds` is true.
fn last_where(txn: &dyn Txn, mut low: Seq, holds: impl Fn(&Record) -> Result<bool>) -> Result<Seq> {
    let mut high = chain::head(txn)?.seq;
    while low < high {
        let middle = low + (high - low).div_ceil(2);
        if holds(&chain::record(txn, middle)?)? {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    Ok(low)
}
