//! Tests of rules as histories: given these events, when that is asked, then this is decided.

use super::fleet::presence::{Liveness, Sighting};
use super::landing::Landing;
use super::project::{Caller, TrackView};
use super::{Actor, Draft, Log, PROJECTION, State, TrackId};
use crate::log::MemoryStore;

/// A log in memory, with a clock that moves only when told to.
pub struct History {
    store: MemoryStore,
}

impl History {
    pub fn new() -> History {
        let store = MemoryStore::stopped();
        History { store }
    }

    /// One of several clones.
    pub fn with_id(id: [u8; 16]) -> History {
        let history = History::new();
        history.store.memory_mut().id = id;
        history
    }

    pub fn given(&self, by: &Actor, track: TrackId, event: impl Into<Draft> + Clone) -> &History {
        self.log().update(|update| update.emit(by, track, [event.clone()])).unwrap();
        self
    }

    /// Records what a rule decided.
    pub fn given_all(&self, by: &Actor, track: TrackId, events: Vec<impl Into<Draft> + Clone>) {
        self.log().update(|update| update.emit(by, track, events.clone())).unwrap();
    }

    pub fn wait(&self, millis: i64) -> &History {
        self.store.wait(millis);
        self
    }

    /// As `when`, where every session is at work.
    pub fn on_track<T>(&self, by: &Actor, track: TrackId, rule: impl Fn(&TrackView) -> T) -> T {
        self.with_landing(by, track, &Landing::default(), rule)
    }

    /// The same, for a caller that has asked git.
    pub fn with_landing<T>(
        &self,
        by: &Actor,
        track: TrackId,
        landing: &Landing,
        rule: impl Fn(&TrackView) -> T,
    ) -> T {
        let watch = |_: &State, _: &Actor, last_seen| Sighting {
            liveness: Liveness::Working,
            last_seen,
            process: None,
        };
        self.when(|state| {
            rule(&TrackView::new(state, Caller { by, process: None, watch, landing }, track))
        })
    }

    pub fn when<T>(&self, rule: impl FnMut(&State) -> T) -> T {
        self.log().view(rule).unwrap()
    }

    /// Sets a fact that is no event, for a rule's stand-in for the outside world to find.
    pub fn note(&self, key: &str, fact: &impl serde::Serialize) -> &History {
        self.log().store.put_note(key, &serde_json::to_vec(fact).unwrap()).unwrap();
        self
    }

    pub fn log(&self) -> Log {
        Log::new(self.store.clone(), &PROJECTION)
    }
}

/// A session, as `session` or `session#subagent`, in a checkout.
pub fn agent(id: &str, checkout: &str) -> Actor {
    let mut by = Actor { checkout: Some(checkout.into()), ..Actor::default() };
    by.set_id(id);
    by
}
