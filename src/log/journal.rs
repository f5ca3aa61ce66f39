//! Reading the state, and appending what was decided from it.

use std::ops::Deref;

use super::chain::{self, Chain, PAGE_BYTES};
use super::state::Fold;
use super::store::{Changes, Txn};
use super::{Head, LogError, Projection, Result, Seq, Store, random_id};
use crate::base::time::SECOND;
use crate::log::{Anonymous, Author, Draft, Event, State, TrackId};

/// A reader folds up to this many events past the cache by itself. Beyond that it first brings
/// the cache up to date, so that the next reader need not repeat the work.
const LONG_TAIL: Seq = 512;

/// A log of events that `A` records, and the state that a [`Projection`] folds from them.
///
/// It holds no file or lock between calls. For use from several threads, open one in each.
pub struct Log<A: 'static = Anonymous> {
    pub(crate) store: Box<dyn Store>,
    pub(super) projection: &'static Projection<A>,
}

/// The state within [`Log::update`]. It reflects each event as soon as that is emitted.
pub struct Update<'a, A = Anonymous> {
    state: State<'a, A>,
    /// Whether this is the read-only attempt, which ends at its first event.
    rehearsal: bool,
    events: Vec<Event<A>>,
}

impl<'a, A> Deref for Update<'a, A> {
    type Target = State<'a, A>;

    fn deref(&self) -> &State<'a, A> {
        &self.state
    }
}

impl<'a, A: Author> Update<'a, A> {
    pub(super) fn writing(state: State<'a, A>) -> Self {
        Update { state, rehearsal: false, events: Vec::new() }
    }

    /// Whether this is the attempt that holds the write lock.
    pub(crate) fn is_writing(&self) -> bool {
        !self.rehearsal
    }

    /// The number of the last event, counting those that have been emitted.
    pub(crate) fn last_seq(&self) -> Seq {
        self.state.head().seq + self.events.len() as Seq
    }

    /// As [`State::event`], with those that have been emitted.
    pub fn event(&self, seq: Seq) -> Option<Event<A>> {
        match seq.checked_sub(self.state.head().seq + 1) {
            Some(at) => self.events.get(at as usize).cloned(),
            None => self.state.event(seq),
        }
    }

    /// Adds events to the transaction. Pass its error on: that is how a read-only attempt ends.
    pub fn emit(
        &mut self,
        by: &A,
        track: TrackId,
        drafts: impl IntoIterator<Item = impl Into<Draft>>,
    ) -> Result<()> {
        for draft in drafts {
            let seq = self.last_seq() + 1;
            let (now, mut draft) = (self.state.now(), draft.into());
            // Recorded times never decrease. After a clock has run ahead, the body has the real
            // one.
            let recorded = now.max(self.state.head().at);
            if recorded.since(now) >= SECOND {
                draft.happened.get_or_insert(now);
            }
            let event = draft.placed(seq, recorded, track, by.clone())?;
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
            let record =
                event.seal(&txn.log_id(), self.state.head(), operation, event.seq == last)?;
            self.state.fold.chain = Chain::at(record.head());
            changes.records.push((event.seq, record.encode()));
        }
        changes.rows = self.state.changed_rows()?.into_iter().collect();
        Ok(changes)
    }
}

impl<A: Author> Log<A> {
    pub(crate) fn new(store: impl Store + 'static, projection: &'static Projection<A>) -> Self {
        Log { store: Box::new(store), projection }
    }

    /// Reads the present state.
    pub fn view<T>(&self, mut read: impl FnMut(&State<A>) -> T) -> Result<T> {
        self.with_state(&mut |state| {
            let answer = read(&state);
            state.check().map(|()| answer)
        })
    }

    /// Appends one event or a batch, whole or not at all, and returns the number of the last.
    pub fn append(&self, by: &A, events: impl IntoIterator<Item: Into<Draft>>) -> Result<Seq> {
        let drafts: Vec<Draft> = events.into_iter().map(Into::into).collect();
        self.update(|update| {
            update.emit(by, 0, drafts.iter().cloned())?;
            Ok(update.head().seq + drafts.len() as Seq)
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
        mut decide: impl FnMut(&mut Update<A>) -> Result<T, E>,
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
    fn with_state<T>(&self, work: &mut dyn FnMut(State<A>) -> Result<T>) -> Result<T> {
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
    fn cached<'a>(&self, txn: &'a dyn Txn) -> Result<(State<'a, A>, Head)> {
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
    fn with_fold<T>(&self, until: Seq, work: &mut dyn FnMut(State<A>) -> Result<T>) -> Result<T> {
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
    pub fn view_at<T>(&self, seq: Seq, mut read: impl FnMut(&State<A>) -> T) -> Result<T> {
        self.with_fold(seq, &mut |state| {
            let answer = read(&state);
            state.check().map(|()| answer)
        })
    }

    /// Creates an empty log, unless there is one.
    pub(crate) fn create(&self) -> Result<()> {
        self.store.write(&mut |_| Ok(Changes::default()))
    }

    /// The last event, or the default if there is none.
    pub fn head(&self) -> Result<Head> {
        self.read(chain::head)
    }

    /// The log's head, and the head that the cache was folded to. Mends nothing.
    pub(crate) fn heads(&self) -> Result<(Head, Option<Head>)> {
        self.read(|txn| {
            let head = chain::head(txn)?;
            Ok((head, self.projection.cached_head(txn, head)?))
        })
    }
}

/// Snapshot plus tail.
fn to_head<A: Author>((mut state, head): (State<A>, Head)) -> Result<State<A>> {
    if state.head() != head {
        state.advance(head.seq, usize::MAX)?;
    }
    Ok(state)
}
