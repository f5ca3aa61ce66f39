//! The project and the caller of one operation.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::PROJECTION;
use crate::error::Result;
use crate::log::{Actor, Barred, Draft, LocalStore, Log, Seq, State, TrackId, Update};
use crate::place::{Finder, Git, Place};
use crate::presence::{self, Presence, Process};
use crate::project::{Board, Caller, tracks};

/// What a door knows about its caller before any argument has been read.
#[derive(Clone)]
pub struct Door {
    pub finder: Finder,
    /// The folder to use when the call names none.
    pub folder: PathBuf,
    pub by: Actor,
    /// A track chosen with `--track`.
    pub track: Option<String>,
    /// How long to wait for a busy store.
    pub patience: Duration,
    /// A process that the caller's session cannot outlive.
    pub host: Option<Process>,
}

impl Door {
    pub fn new(finder: Finder) -> Door {
        Door {
            finder,
            folder: PathBuf::from("."),
            by: Actor::default(),
            track: None,
            patience: Duration::from_secs(30),
            host: None,
        }
    }

    pub fn open(&self) -> Result<Context> {
        self.open_in(&self.folder)
    }

    pub fn open_in(&self, folder: &Path) -> Result<Context> {
        Ok(self.at(self.finder.find(folder)?))
    }

    pub fn at(&self, place: Place) -> Context {
        let log = match place.barred() {
            Some(dir) => Log::new(Barred(dir.to_owned()), &PROJECTION),
            None => Log::new(LocalStore::new(&place.log, self.patience), &PROJECTION),
        };
        let by =
            Actor { checkout: Some(place.checkout()), branch: place.branch(), ..self.by.clone() };
        Context { door: self.clone(), place, log, by }
    }
}

pub struct Context {
    pub door: Door,
    pub place: Place,
    pub log: Log,
    pub by: Actor,
}

/// A transaction on the caller's track.
pub struct Tx<'u, 's> {
    pub update: &'u mut Update<'s>,
    pub by: Actor,
    pub track: TrackId,
    process: Option<Process>,
}

impl Tx<'_, '_> {
    /// The track with everything emitted so far.
    pub fn board(&self) -> Board<'_> {
        let caller =
            Caller { by: &self.by, process: self.process.as_ref(), watch: presence::sight };
        Board::new(self.update, caller, self.track)
    }

    /// Records events on the track. Returns whether there were any.
    pub fn emit<E: Into<crate::project::ProjectEvent>>(
        &mut self,
        events: impl IntoIterator<Item = E>,
    ) -> Result<bool> {
        let drafts: Vec<Draft> = events.into_iter().map(|event| event.into().into()).collect();
        let any = !drafts.is_empty();
        self.update.emit(&self.by, self.track, drafts)?;
        Ok(any)
    }
}

impl Context {
    pub fn read<T>(&self, read: impl Fn(&Board) -> Result<T>) -> Result<T> {
        self.log.view(|state| self.on_board(state, &read))?
    }

    /// Reads the track as it stood after event `seq`.
    pub fn read_at<T>(&self, seq: Seq, read: impl Fn(&Board) -> Result<T>) -> Result<T> {
        self.log.view_at(seq, |state| self.on_board(state, &read))?
    }

    /// `decide` may run more than once, as [`Log::update`] explains.
    pub fn write<T>(&self, mut decide: impl FnMut(&mut Tx) -> Result<T>) -> Result<T> {
        let process = self.presence().process;
        self.log.update(|update| {
            let mut by = self.by.clone();
            if update.is_writing() {
                self.place.furnish();
                by.checkout = Some(self.place.checkout());
            }
            let track = self.track(update, &by)?;
            decide(&mut Tx { update, by, track, process: process.clone() })
        })
    }

    fn on_board<T>(&self, state: &State, read: impl Fn(&Board) -> Result<T>) -> Result<T> {
        let process = self.presence().process;
        // The first write from a checkout gives it its lasting id.
        let by = Actor { checkout: Some(self.place.checkout()), ..self.by.clone() };
        let caller = Caller { by: &by, process: process.as_ref(), watch: presence::sight };
        read(&Board::new(state, caller, self.track(state, &by)?))
    }

    fn track(&self, state: &State, by: &Actor) -> Result<TrackId> {
        match &self.door.track {
            Some(choice) => tracks::chosen(state, choice),
            None => Ok(tracks::bound(state, by)),
        }
    }

    /// What the caller's session last reported.
    pub fn presence(&self) -> Presence {
        let known = self.by.session.as_ref().and_then(|id| presence::of(&*self.log.store, id));
        known.unwrap_or_default()
    }

    /// Runs `work` with the caller's presence reported, and also returns how that went.
    ///
    /// The report comes first, so that nobody sees the work of a session that looks idle. Where
    /// there was no log to report to, the work may have created one.
    pub fn attending<T>(
        &self,
        change: impl Fn(&mut Presence),
        work: impl FnOnce() -> T,
    ) -> (T, Result<()>) {
        let Some(id) = self.by.id() else { return (work(), Ok(())) };
        let store = &*self.log.store;
        let reported = presence::report(store, &id, &change);
        let outcome = work();
        let reported = match presence::of(store, &id) {
            Some(_) => reported,
            None => presence::report(store, &id, &change),
        };
        (outcome, reported.map_err(Into::into))
    }

    pub fn head_commit(&self) -> Option<String> {
        self.place.git.as_ref().and_then(Git::head)
    }
}
