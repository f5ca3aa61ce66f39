//! The append-only, hash-chained log. It knows no domain.
//!
//! - A [`Record`] is the stored form of an [`Event`]: a hashed header and a salted body.
//! - The [`Head`] is the last record's number and hash, and so stands for the whole history.
//! - A [`Store`] keeps records, cache rows and notes, and runs transactions over them.
//! - A [`Projection`] folds events into rows. [`State`] reads those rows: the cached ones, plus
//!   whatever the events after the cache's head change.
//! - [`Log`] ties them together: [`Log::view`] reads, and [`Log::update`] reads, decides and
//!   appends in one transaction.
//!
//! docs/log-format.md specifies the bytes.

mod anchor;
mod chain;
pub mod codec;
mod error;
mod event;
pub mod export;
mod journal;
mod local;
mod memory;
mod newer;
mod postgres;
mod record;
mod redact;
mod restore;
mod state;
mod store;
mod verify;

pub use anchor::Anchor;
pub use error::{LogError, Result};
pub(crate) use event::events;
pub use event::{Draft, Event, Kind, TrackId};
pub use journal::{Log, Update};
pub use local::{LocalStore, Notes, REMOTE, Recovery, sibling};
pub use memory::Barred;
#[cfg(any(test, feature = "fuzzing"))]
pub use memory::MemoryStore;
pub use postgres::{Address, PostgresStore, is_address};
#[cfg(any(test, feature = "fuzzing"))]
pub use record::Header;
#[cfg(test)]
pub use record::body_digest;
pub use record::{Head, Record, Seq, random_id};
pub use redact::Secret;
pub use restore::{Comparison, Source};
pub(crate) use state::tables;
pub use state::{Projection, Row, State};
pub use store::{Note, Store};
pub use verify::{KINDS, Verdict};

use crate::domain::Actor;
