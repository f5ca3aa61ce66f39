//! Operations on checks.

mod changes;
mod environment;
pub mod gate;
pub mod jobs;
mod make;
pub mod proof;
mod receipts;
pub mod runner;
mod shelf;

pub use changes::Since;
pub use shelf::Shelf;

use super::Context;
use crate::checks::catalog::{Catalog, Task};
use crate::checks::gate::Judge;
use crate::checks::snapshot::Snapshot;
use crate::error::{Error, Result};
use crate::log::{Actor, State};
use crate::text;

/// What the caller's checkout declares and holds. It is gathered before the log is opened.
pub struct Survey {
    pub catalog: Catalog,
    pub snapshot: Snapshot,
    pub shelf: Shelf,
}

impl Survey {
    pub fn take(context: &Context) -> Result<Survey> {
        let catalog = Catalog::discover(&context.place.root);
        // A folder with no tasks may be anything, even the whole home directory.
        let snapshot = if catalog.tasks.is_empty() {
            Ok(Snapshot::default())
        } else {
            Snapshot::take(&context.place, &catalog)
        };
        let snapshot = snapshot
            .map_err(|why| Error::Refused(format!("the content cannot be hashed: {why}")))?;
        Ok(Survey { catalog, snapshot, shelf: Shelf::of(&context.place) })
    }

    pub fn judge<T>(&self, state: &State, by: &Actor, work: impl FnOnce(&Judge) -> T) -> T {
        let is_running = &|job| self.shelf.is_running(job);
        let Survey { catalog, snapshot, .. } = self;
        work(&Judge { state, by, catalog, snapshot, is_running, ever_run: Default::default() })
    }

    pub fn task(&self, id: &str) -> Result<&Task> {
        self.catalog.task(id).ok_or_else(|| {
            let name = id.rsplit(':').next().unwrap_or(id);
            let near = text::names(
                self.catalog.tasks.iter().map(|task| &task.id).filter(|known| known.contains(name)),
                5,
            );
            let near = if near.is_empty() { near } else { format!(" Did you mean {near}?") };
            Error::Refused(format!(
                "no task {} is declared.{near} task_list, or `scope task list`, gives the ids",
                text::name(id)
            ))
        })
    }
}
