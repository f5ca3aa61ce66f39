//! Reading the state, and appending what was decided from it.

use std::borrow::Borrow;
use std::ops::Deref;

use super::chain::{self, Chain, PAGE_BYTES};
use super::decoder::Decoder;
use super::event::Encoded;
use super::fold::Fold;
use super::record::random_ids;
use super::store::{Changes, Txn};
use super::{
    EventData, Head, LogError, Projection, Record, RecordsRedacted, Result, Seq, Store, random_id,
};
use crate::base::time::SECOND;
use crate::log::{Anonymous, Author, Draft, Event, State, TrackId};

/// A reader folds up to this many events past the cache by itself. Beyond that it first brings
/// the cache up to date, so that the next reader need not repeat the work.
const LONG_TAIL: Seq = 512;

/// A log of events that `A` records, and the state that a [`Projection`] folds from them.
///
/// Unless it is [kept open](Log::keep_open), it holds no file or lock between calls. For use from
/// several threads, open one in each.
pub struct Log<A: 'static = Anonymous> {
    pub(crate) store: Box<dyn Store>,
    pub(super) projection: &'static Projection<A>,
}

/// The state within [`Log::update`]. It reflects each event as soon as that is emitted.
pub struct Update<'a, A = Anonymous> {
    state: State<'a, A>,
    /// Whether this is the read-only attempt, which ends at its first event.
    rehearsal: bool,
    /// Not yet in the chain.
    events: Vec<Record>,
    decoder: Decoder<A>,
}

impl<'a, A> Deref for Update<'a, A> {
    type Target = State<'a, A>;

    fn deref(&self) -> &State<'a, A> {
        &self.state
    }
}

impl<'a, A: Author> Update<'a, A> {
    pub(super) fn writing(state: State<'a, A>) -> Self {
        Update { state, rehearsal: false, events: Vec::new(), decoder: Decoder::new() }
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
            Some(at) => Event::decode(self.events.get(at as usize)?).ok(),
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
        self.emit_encoded(by, track, drafts.into_iter().map(|it| it.into().encoded()))
    }

    fn emit_encoded(
        &mut self,
        by: &A,
        track: TrackId,
        drafts: impl Iterator<Item = Result<impl Borrow<Encoded>>>,
    ) -> Result<()> {
        let mut author = Vec::new();
        for draft in drafts {
            let draft = draft?;
            if author.is_empty() {
                author = draft.borrow().author_bytes(by)?;
            }
            self.add(draft.borrow(), &author, track)?;
        }
        Ok(())
    }

    /// The event is folded as it is read back from its record, just as it will be later.
    fn add(&mut self, draft: &Encoded, author: &[u8], track: TrackId) -> Result<()> {
        // Recorded times never decrease. After a clock has run ahead, the body has the real one.
        let now = self.state.now();
        let at = now.max(self.state.head().at);
        let real = (at.since(now) >= SECOND).then_some(now);
        let record = draft.record(self.last_seq() + 1, at, real, track, author);
        let applied = match self.rehearsal {
            true => Err(LogError::NeedsWrite),
            false => self.decoder.lend(&record, |event| self.state.apply(event)).flatten(),
        };
        self.events.push(record);
        applied
    }

    /// Chains the emitted events onto the head.
    pub(super) fn into_changes(mut self, txn: &dyn Txn) -> Result<Changes> {
        let mut changes = Changes::default();
        let events = self.events;
        let Some(last) = events.last().map(|it| it.header.seq) else { return Ok(changes) };
        let (operation, salts) = (random_id(), random_ids(events.len()));
        for (mut record, salt) in events.into_iter().zip(salts) {
            let (head, seq) = (self.state.head(), record.header.seq);
            changes
                .records
                .push((seq, record.follow(&txn.log_id(), head, [operation, salt], seq == last)));
            self.state.fold.chain = Chain::at(record.head());
        }
        changes.rows = self.state.changed_rows()?;
        Ok(changes)
    }
}

impl<A: Author> Log<A> {
    pub(crate) fn new(store: impl Store + 'static, projection: &'static Projection<A>) -> Self {
        Log { store: Box::new(store), projection }
    }

    /// Reads the present state.
    pub fn view<T>(&self, mut read: impl FnMut(&State<A>) -> T) -> Result<T> {
        answered(|answer| {
            self.with_state(&mut |state| {
                *answer = Some(read(&state));
                state.check()
            })
        })
    }

    /// Appends one event or a batch, whole or not at all, and returns the number of the last.
    pub fn append(&self, by: &A, events: impl IntoIterator<Item: Into<Draft>>) -> Result<Seq> {
        // An attempt may be repeated, so the drafts are kept, and take far less room as bytes.
        let drafts =
            events.into_iter().map(|it| it.into().encoded()).collect::<Result<Vec<_>>>()?;
        self.update(|update| {
            update.emit_encoded(by, 0, drafts.iter().map(Ok)).map(|()| update.last_seq())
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
        answered(|outcome| self.transact(&mut |update| outcome.insert(decide(update)).is_ok()))?
    }

    /// [`Log::update`] without its types, which would have it compiled again for every caller.
    /// `decide` returns whether to commit.
    fn transact(&self, decide: &mut dyn FnMut(&mut Update<A>) -> bool) -> Result<()> {
        let mut has_events = false;
        self.with_state(&mut |state| {
            let mut update = Update { rehearsal: true, ..Update::writing(state) };
            decide(&mut update);
            has_events = !update.events.is_empty();
            update.state.check()
        })?;
        let mut attempt = || {
            self.store.write(&mut |txn| {
                let mut update = Update::writing(self.cached(txn).and_then(to_head)?);
                let accepted = decide(&mut update);
                update.state.check()?;
                if accepted { update.into_changes(txn) } else { Ok(Changes::default()) }
            })
        };
        match has_events.then(&mut attempt) {
            Some(Err(LogError::BadCache(_))) => self.rebuild().and_then(|_| attempt()),
            outcome => outcome.unwrap_or(Ok(())),
        }
    }

    /// Runs `work` on the present state, mending the cache first if it has to and can.
    fn with_state(&self, work: &mut dyn FnMut(State<A>) -> Result<()>) -> Result<()> {
        let first = self.read(|txn| {
            let (state, head) = self.cached(txn)?;
            let near = head.seq - state.head().seq <= LONG_TAIL;
            near.then(|| work(to_head((state, head))?)).transpose()
        });
        let mended = match first {
            Ok(Some(())) => return Ok(()),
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
        answered(|answer| self.store.read(&mut |txn| work(txn).map(|it| *answer = Some(it))))
    }

    /// Folds the cache forward to the head, a page at a time. Progress survives an interruption.
    pub(super) fn catch_up(&self) -> Result<Head> {
        let (mut head, mut done) = (Head::default(), false);
        while !done {
            self.store.write(&mut |txn| {
                let (mut state, _) = self.cached(txn)?;
                done = state.advance(Seq::MAX, 4 * PAGE_BYTES)?;
                head = state.head();
                Ok(Changes { rows: state.changed_rows()?, ..Changes::default() })
            })?;
        }
        Ok(head)
    }

    /// Throws every cache away and folds the log again. A log whose events do not fold keeps its
    /// caches, which may be the last good copy of its state.
    pub fn rebuild(&self) -> Result<Head> {
        let began = self.read(|txn| Ok(txn.last_record()?.map_or(0, |it| it.0)))?;
        let mut fold = Fold::default();
        self.with_fold(Seq::MAX, &mut |state| {
            fold = state.fold;
            Ok(())
        })?;
        if fold.chain.head.seq == 0 && !self.has_rows()? {
            return Ok(Head::default());
        }
        self.replace_caches(fold, began)
    }

    /// Makes a fold from event 1 the only cache. It was begun when the log ended at event `began`.
    pub(super) fn replace_caches(&self, fold: Fold, began: Seq) -> Result<Head> {
        let (mut fold, mut head) = (Some(fold), None);
        self.store.write(&mut |txn| {
            // After a redaction its rows may hold the secret, and a store that retries has used it up.
            let mut is_outdated = false;
            Chain::after(txn, began)?.read(txn, Seq::MAX, usize::MAX, |record| {
                is_outdated |= record.header.kind == RecordsRedacted::KIND.name;
                Ok(())
            })?;
            let mut changes = Changes { clear_rows: true, ..Changes::default() };
            head = None;
            if let Some(fold) = fold.take().filter(|_| !is_outdated) {
                let mut state = State::new(txn, self.projection, fold);
                state.advance(Seq::MAX, usize::MAX)?;
                (head, changes.rows) = (Some(state.head()), state.into_rows());
            }
            Ok(changes)
        })?;
        head.map_or_else(|| self.catch_up(), Ok)
    }

    /// As [`Store::expect`].
    pub(crate) fn expect(&self, mut rows: Vec<String>, notes: Vec<String>) {
        rows.push(self.projection.head_key());
        self.store.expect(rows, notes);
    }

    fn has_rows(&self) -> Result<bool> {
        self.read(|txn| Ok(!matches!(txn.row(&self.projection.head_key()), Ok(None))))
    }

    /// Runs `work` on the state after event `until`, folded from event 1 a page at a time.
    fn with_fold(&self, until: Seq, work: &mut dyn FnMut(State<A>) -> Result<()>) -> Result<()> {
        let mut fold = Some(Fold::default());
        while let Some(mut so_far) = fold.take() {
            fold = self.read(|txn| {
                let mut state = State::new(txn, self.projection, std::mem::take(&mut so_far));
                if state.advance(until, PAGE_BYTES)? {
                    work(state).map(|()| None)
                } else {
                    Ok(Some(state.fold))
                }
            })?;
        }
        Ok(())
    }

    /// Reads the state as it stood after event `seq`, using no cache.
    pub fn view_at<T>(&self, seq: Seq, mut read: impl FnMut(&State<A>) -> T) -> Result<T> {
        answered(|answer| {
            self.with_fold(seq, &mut |state| {
                *answer = Some(read(&state));
                state.check()
            })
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

/// The answer that `run` leaves, which its closure has given by the time that it succeeds.
fn answered<T>(run: impl FnOnce(&mut Option<T>) -> Result<()>) -> Result<T> {
    let mut answer = None;
    run(&mut answer)?;
    Ok(answer.expect("a store that returns Ok has run the transaction"))
}

/// Snapshot plus tail.
fn to_head<A: Author>((mut state, head): (State<A>, Head)) -> Result<State<A>> {
    if state.head() != head {
        state.advance(head.seq, usize::MAX)?;
    }
    Ok(state)
}
