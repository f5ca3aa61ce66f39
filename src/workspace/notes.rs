//! Typed values that are kept beside the log, outside its chain. They are cheap and unsynced, and
//! releases that share a log share them too, so a kind's key and bytes never change.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::time::Time;
use crate::domain::{Log, State};
use crate::log::Result;

/// One kind of note. It is JSON unless it says otherwise.
pub trait Note: Serialize + DeserializeOwned {
    /// Its key is `KIND/id`.
    const KIND: &'static str;

    fn decode(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }
}

/// Declares a kind of note that has no bytes, only a time.
macro_rules! empty_note {
    ($name:ident = $kind:literal) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        struct $name;

        impl $crate::workspace::notes::Note for $name {
            const KIND: &str = $kind;

            fn decode(_: &[u8]) -> Option<$name> {
                Some($name)
            }

            fn encode(&self) -> Vec<u8> {
                Vec::new()
            }
        }
    };
}
pub(crate) use empty_note;

pub fn key<T: Note>(id: &str) -> String {
    format!("{}/{id}", T::KIND)
}

/// A note and when it was last set, as a transaction sees it.
pub fn in_state<T: Note>(state: &State, id: &str) -> Option<(T, Time)> {
    let note = state.note(&key::<T>(id))?;
    Some((T::decode(&note.bytes)?, note.at))
}

#[derive(Clone, Copy)]
pub struct Notes<'a>(pub &'a Log);

impl Notes<'_> {
    /// A note, and when it was last set.
    pub fn get<T: Note>(self, id: &str) -> Option<(T, Time)> {
        let note = self.0.store.note(&key::<T>(id))?;
        Some((T::decode(&note.bytes)?, note.at))
    }

    pub fn put<T: Note>(self, id: &str, note: &T) -> Result<()> {
        self.0.store.put_note(&key::<T>(id), &note.encode())
    }

    /// Sets a note with no other change in between, unless `change` gives `None`. It may run more
    /// than once, and only its last answer counts.
    pub fn change<T: Note>(
        self,
        id: &str,
        mut change: impl FnMut(Option<T>) -> Option<T>,
    ) -> Result<()> {
        let change = &mut |old: Option<&[u8]>| Some(change(old.and_then(T::decode))?.encode());
        self.0.store.change_note(&key::<T>(id), change)
    }
}
