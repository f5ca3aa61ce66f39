//! An append-only, hash-chained log of events, with state that is folded from them.
//!
//! - [`events!`] declares the kinds of event, and [`tables!`] the [`Row`]s of the state.
//! - A [`Projection`] folds each [`Event`] into rows, which [`State`] reads. The rows are cached
//!   beside the events, so a read costs the same however long the log is.
//! - A [`Log`] ties them to a file, a database or memory. [`Log::update`] reads, decides and
//!   appends in one transaction, and any number of processes can share a log.
//! - The [`Head`] stands for the whole history. [`Log::verify`] checks every hash up to it, and an
//!   [`Anchor`] kept elsewhere shows a tail that was cut.
//!
//! ```
//! use scope::log::{self, Log, Projection, events, tables};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
//! pub struct Visited { page: String }
//! events!(Site { Visited = "visited", version 1, required true; });
//!
//! #[derive(Clone, Default, Serialize, Deserialize)]
//! struct Visits(u64);
//! tables! { Visits = "visits", }
//!
//! static VISITS: Projection = Projection::new(1, &[Site::KINDS], |state, event| {
//!     if let Some(Site::Visited(visit)) = Site::parse(event)? {
//!         state.edit::<Visits>(visit.page).0 += 1;
//!     }
//!     Ok(())
//! });
//!
//! let log = Log::in_memory(&VISITS);
//! let visit = Site::from(Visited { page: "home".into() });
//! log.append(&log::Anonymous {}, [visit.clone(), visit])?;
//! assert_eq!(log.view(|state| state.get::<Visits>("home").0)?, 2);
//! assert_eq!(log.view_at(1, |state| state.get::<Visits>("home").0)?, 1);
//! # Ok::<(), log::LogError>(())
//! ```
//!
//! `examples/ledger.rs` is a whole program, and `docs/reference/log-format.md` specifies the bytes.

#![warn(missing_docs)]

mod anchor;
mod chain;
pub(crate) mod codec;
mod declare;
mod decoder;
mod error;
mod event;
pub(crate) mod export;
mod fold;
mod journal;
mod local;
mod memory;
mod newer;
mod open;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
mod redact;
mod restore;
mod rows;
mod scan;
#[cfg(feature = "cli")]
pub(crate) mod segment;
pub(crate) mod spool;
mod state;
pub(crate) mod store;
mod verify;

pub use anchor::Anchor;
pub use error::{LogError, Result};
pub use event::{Anonymous, Author, Draft, Event, EventData, Kind, TrackId};
pub use journal::{Log, Update};
pub(crate) use local::{KeptOpen, LocalStore, NoteFiles, REMOTE, Recovery, sibling};
pub(crate) use memory::{Memory, MemoryStore};
#[cfg(feature = "postgres")]
pub(crate) use postgres::{Address, PostgresStore, is_address};
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) use record::Header;
#[cfg(test)]
pub(crate) use record::body_digest;
pub use record::{Head, Seq};
pub(crate) use record::{Record, random_id};
pub(crate) use redact::Secret;
pub(crate) use restore::{Comparison, Source};
#[cfg(feature = "cli")]
pub(crate) use segment::SegmentReader;
pub use state::{Projection, Row, State};
pub(crate) use store::{Note, Store};
pub use verify::Verdict;
pub(crate) use verify::{Folded, RecordsRedacted};

pub use crate::base::time::Time;
#[doc(inline)]
pub use crate::{__scope_events as events, __scope_tables as tables};
