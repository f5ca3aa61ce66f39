//! Operations on checks.

mod changes;
pub mod gate;
pub mod jobs;
pub mod proof;
mod receipts;
pub mod runner;
pub mod tools;

pub use changes::Since;

use super::Context;
use crate::base::text;
use crate::domain::checks::gate::Judge;
use crate::domain::{Actor, State, refusal};
use crate::error::{Error, Result};
use crate::tasks::catalog::{Catalog, Task};
use crate::tasks::job_files::JobFiles;
use crate::tasks::snapshot::Snapshot;

/// What the caller's checkout declares and holds. It is gathered before the log is opened.
pub struct CheckInputs {
    pub catalog: Catalog,
    pub snapshot: Snapshot,
    pub job_files: JobFiles,
}

impl CheckInputs {
    pub fn take(context: &Context) -> Result<CheckInputs> {
        let catalog = Catalog::discover(&context.workspace);
        // A folder with no tasks may be anything, even the whole home directory.
        let snapshot = if catalog.tasks.is_empty() {
            Ok(Snapshot::default())
        } else {
            Snapshot::take(&context.workspace, &catalog)
        };
        let snapshot = snapshot.map_err(|why| {
            Error::from(refusal!(UnreadableContent, "the content cannot be hashed: {why}"))
        })?;
        Ok(CheckInputs { catalog, snapshot, job_files: JobFiles::of(&context.workspace) })
    }

    pub fn judge<T>(&self, state: &State, by: &Actor, work: impl FnOnce(&Judge) -> T) -> T {
        let is_running = &|job| self.job_files.is_running(job);
        let CheckInputs { catalog, snapshot, .. } = self;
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
            Error::from(refusal!(
                UnknownTask,
                "no task {} is declared.{near} task_list, or `scope task list`, gives the ids",
                text::name(id)
            ))
        })
    }
}
