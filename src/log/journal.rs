//! Reading the state, and appending what was decided from it.

use std::ops::Deref;

use super::chain::{self, Chain, PAGE_BYTES};
use super::state::Fold;
use super::store::{Changes, Txn};
use super::{Head, LogError, Projection, Record, Result, Seq, Store, random_id};
use crate::base::time::{SECOND, Time};
use crate::log::{Actor, Draft, Event, State, TrackId};

/// A reader folds up to this many events past the cache by itself. Beyond that it first brings
/// the cache up to date, so that the next reader need not repeat the work.
const LONG_TAIL: Seq = 512;

pub struct Log {
    pub store: Box<dyn Store>,
    pub(super) projection: &'static Projection,
}

/// The state within [`Log::update`]. It reflects each event as soon as that is emitted.
pub struct Update<'a> {
    state: State<'a>,
    /// Whether this is the read-only attempt, which ends at its first event.
    rehearsal: bool,
    events: Vec<Event>,
}

impl<'a> Deref for Update<'a> {
    type Target = State<'a>;

    fn deref(&self) -> &State<'a> {
        &self.state
    }
}

impl<'a> Update<'a> {
    pub(super) fn writing(state: State<'a>) -> Update<'a> {
        Update { state, rehearsal: false, events: Vec::new() }
    }

    /// Whether this is the attempt that holds the write lock.
    pub fn is_writing(&self) -> bool {
        !self.rehearsal
    }

    pub fn emit(
        &mut self,
        by: &Actor,
        track: TrackId,
        drafts: impl IntoIterator<Item = impl Into<Draft>>,
    ) -> Result<()> {
        for draft in drafts {
            let seq = self.state.head().seq + self.events.len() as Seq + 1;
            let (now, mut draft) = (self.state.now(), draft.into());
            // Recorded times never decrease. After a clock has run ahead, the body has the real one.
            let recorded = now.max(self.state.head().at);
            if recorded.since(now) >= SECOND {
                draft.happened.get_or_insert(now);
            }
            let event = draft.placed(seq, recorded, track, by.clone());
            let applied =
                if self.rehearsal { Err(LogError::NeedsWrite) } else { self.state.apply(&event) };
            self.events.push(event);
            applied?;
        }
        Ok(())
    }

    /// Chains the emitted events onto the head.
    pub(super) fn into_changes(mut self, txn: &dyn Txn) -> Result<Changes> {
        let mut changes = Changes::default();
        let events = self.events;
        let Some(last) = events.last().map(|event| event.seq) else { return Ok(changes) };
        let operation = random_id();
        for event in events {
            let record = event.seal(&txn.log_id(), self.state.head(), operation, event.seq == last);
            self.state.fold.chain = Chain::at(record.head());
            changes.records.push((event.seq, record.encode()));
        }
        changes.rows = self.state.changed_rows()?.into_iter().collect();
        Ok(changes)
    }
}

impl Log {
    pub fn new(store: impl Store + 'static, projection: &'static Projection) -> Log {
        Log { store: Box::new(store), projection }
    }

    /// Reads the present state.
    pub fn view<T>(&self, mut read: impl FnMut(&State) -> T) -> Result<T> {
        self.with_state(&mut |state| {
            let answer = read(&state);
            state.check().map(|()| answer)
        })
    }

    /// Reads, decides and appends as one transaction. On `Ok` the events are on disk; on `Err`
    /// none of them is, unless the disk failed at the very end of the commit, and then all are.
    ///
    /// `decide` first runs read-only, and again under the write lock only if it emits something.
    /// So a refusal or a repeat costs no fsync and creates no file, and `decide` must have no
    /// effect but its events.
    pub fn update<T, E: From<LogError>>(
        &self,
        mut decide: impl FnMut(&mut Update) -> Result<T, E>,
    ) -> Result<T, E> {
        let rehearsal = self.with_state(&mut |state| {
            let mut update = Update { state, rehearsal: true, events: Vec::new() };
            let outcome = decide(&mut update);
            update.state.check()?;
            Ok(update.events.is_empty().then_some(outcome))
        })?;
        if let Some(outcome) = rehearsal {
            return outcome;
        }
        let mut attempt = || {
            let mut outcome = None;
            self.store.write(&mut |txn| {
                let state = self.cached(txn).and_then(to_head)?;
                let mut update = Update::writing(state);
                let accepted = outcome.insert(decide(&mut update)).is_ok();
                update.state.check()?;
                if accepted { update.into_changes(txn) } else { Ok(Changes::default()) }
            })?;
            Ok(outcome.expect("a store that returns Ok has run the transaction"))
        };
        match attempt() {
            Err(LogError::BadCache(_)) => self.rebuild().and_then(|_| attempt())?,
            outcome => outcome?,
        }
    }

    /// Runs `work` on the present state, mending the cache first if it has to and can.
    fn with_state<T>(&self, work: &mut dyn FnMut(State) -> Result<T>) -> Result<T> {
        let first = self.read(|txn| {
            let (state, head) = self.cached(txn)?;
            let near = head.seq - state.head().seq <= LONG_TAIL;
            near.then(|| work(to_head((state, head))?)).transpose()
        });
        let mended = match first {
            Ok(Some(answer)) => return Ok(answer),
            Ok(None) => self.catch_up(),
            Err(LogError::BadCache(_)) => self.rebuild(),
            Err(error) => return Err(error),
        };
        match mended {
            Ok(_) => self.read(|txn| work(to_head(self.cached(txn)?)?)),
            // A log that cannot be written can still be read, the slow way.
            Err(LogError::Io { .. } | LogError::BadCache(_)) => self.with_fold(Seq::MAX, work),
            Err(error) => Err(error),
        }
    }

    /// The state in the cache, and the head of the log, which may be further on.
    fn cached<'a>(&self, txn: &'a dyn Txn) -> Result<(State<'a>, Head)> {
        let head = chain::head(txn)?;
        Ok((State::cached(txn, self.projection, self.projection.cached_head(txn, head)?), head))
    }

    pub(super) fn read<T>(&self, mut work: impl FnMut(&dyn Txn) -> Result<T>) -> Result<T> {
        let mut answer = None;
        self.store.read(&mut |txn| work(txn).map(|found| answer = Some(found)))?;
        Ok(answer.expect("a store that returns Ok has run the transaction"))
    }

    /// Folds the cache forward to the head, a page at a time. Progress survives an interruption.
    pub(super) fn catch_up(&self) -> Result<Head> {
        let (mut head, mut done) = (Head::default(), false);
        while !done {
            self.store.write(&mut |txn| {
                let (mut state, _) = self.cached(txn)?;
                done = state.advance(Seq::MAX, 4 * PAGE_BYTES)?;
                head = state.head();
                Ok(Changes {
                    rows: state.changed_rows()?.into_iter().collect(),
                    ..Changes::default()
                })
            })?;
        }
        Ok(head)
    }

    /// Throws every cache away and folds the log again. A log whose events do not fold keeps its
    /// caches, which may be the last good copy of its state.
    pub fn rebuild(&self) -> Result<Head> {
        if self.view_at(Seq::MAX, |state| state.head().seq)? == 0 && !self.has_rows()? {
            return Ok(Head::default());
        }
        self.store.write(&mut |_| Ok(Changes { clear_rows: true, ..Changes::default() }))?;
        self.catch_up()
    }

    fn has_rows(&self) -> Result<bool> {
        self.read(|txn| Ok(!matches!(txn.row(&self.projection.head_key()), Ok(None))))
    }

    /// Runs `work` on the state after event `until`, folded from event 1 a page at a time.
    fn with_fold<T>(&self, until: Seq, work: &mut dyn FnMut(State) -> Result<T>) -> Result<T> {
        let mut fold = Fold::default();
        loop {
            let answer = self.read(|txn| {
                let mut state = State::new(txn, self.projection, std::mem::take(&mut fold));
                if state.advance(until, PAGE_BYTES)? {
                    return work(state).map(Some);
                }
                fold = state.fold;
                Ok(None)
            })?;
            if let Some(answer) = answer {
                return Ok(answer);
            }
        }
    }

    /// Reads the state as it stood after event `seq`, using no cache.
    pub fn view_at<T>(&self, seq: Seq, mut read: impl FnMut(&State) -> T) -> Result<T> {
        self.with_fold(seq, &mut |state| {
            let answer = read(&state);
            state.check().map(|()| answer)
        })
    }

    /// Creates an empty log, unless there is one.
    pub fn create(&self) -> Result<()> {
        self.store.write(&mut |_| Ok(Changes::default()))
    }

    pub fn head(&self) -> Result<Head> {
        self.read(chain::head)
    }

    /// The log's head, and the head that the cache was folded to. Mends nothing.
    pub fn heads(&self) -> Result<(Head, Option<Head>)> {
        self.read(|txn| {
            let head = chain::head(txn)?;
            Ok((head, self.projection.cached_head(txn, head)?))
        })
    }

    /// The last event recorded at or before `time`, or 0.
    pub fn seq_at(&self, time: Time) -> Result<Seq> {
        self.read(|txn| {
            let found = last_where(txn, 0, |record| Ok(record.header.at <= time))?;
            match first_ahead(txn)? {
                Some(jump) if found + 1 == jump => last_where(txn, found, |record| {
                    Ok(Event::decode(record)?.happened.is_none_or(|real| real <= time))
                }),
                _ => Ok(found),
            }
        })
    }

    /// The first event whose recorded time is still well ahead of the store's clock.
    pub fn clock_jump(&self) -> Result<Option<Seq>> {
        self.read(first_ahead)
    }

    /// Visits the checked records after `after` and up to `until`, and returns the number of the
    /// last one. The store is free while `visit` runs, so it may write to a slow pipe. The records
    /// before a damaged one are still visited.
    pub fn scan<E: From<LogError>>(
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

/// Snapshot plus tail.
fn to_head((mut state, head): (State, Head)) -> Result<State> {
    if state.head() != head {
        state.advance(head.seq, usize::MAX)?;
    }
    Ok(state)
}
