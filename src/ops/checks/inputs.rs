//! What the caller's checkout declares and holds.

use std::sync::LazyLock;

use crate::base::text;
use crate::domain::checks::events::TaskStarted;
use crate::domain::checks::{TaskFacts, TaskInfo};
use crate::domain::{JobId, refusal, refuse};
use crate::error::{Error, Result};
use crate::ops::sharing::settings;
use crate::tasks::catalog::{Catalog, Task};
use crate::tasks::job_files::JobFiles;
use crate::tasks::snapshot::{self, Snapshot};
use crate::workspace::Workspace;

/// It is gathered before the log is opened.
pub struct CheckInputs {
    pub catalog: Catalog,
    pub snapshot: Snapshot,
    pub job_files: JobFiles,
    /// Asking takes a process, and only a log that has pulled receipts needs to.
    trusts_pulled: LazyLock<bool, Box<dyn FnOnce() -> bool + Send>>,
}

impl CheckInputs {
    pub fn take(workspace: &Workspace) -> Result<CheckInputs> {
        let catalog = Catalog::discover(workspace);
        // A folder with no tasks may be anything, even the whole home directory.
        let snapshot = if catalog.tasks.is_empty() {
            Ok(Snapshot::default())
        } else {
            Snapshot::take(workspace, &catalog)
        };
        let snapshot = snapshot.map_err(|why| {
            Error::from(refusal!(UnreadableContent, "the content cannot be hashed: {why}"))
        })?;
        let (job_files, place) = (JobFiles::of(workspace), workspace.clone());
        let trusts_pulled =
            LazyLock::new(Box::new(move || settings::trusts_receipts(&place)) as Box<_>);
        Ok(CheckInputs { catalog, snapshot, job_files, trusts_pulled })
    }

    pub fn declared(&self, id: &str) -> Result<&Task> {
        check_not_hidden(&self.catalog, id)?;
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

/// Where a task is unknown and `scope.toml` has a mistake, the mistake is the likelier cause.
pub fn check_not_hidden(catalog: &Catalog, id: &str) -> Result<()> {
    if let Some(mistake) = catalog.hiding_mistake().filter(|_| catalog.task(id).is_none()) {
        refuse!(
            UnknownTask,
            "the task {} was not found, and {} cannot be used: {}",
            text::name(id),
            text::name(&mistake.file),
            text::line(&mistake.message, 200),
            hint = "Fix that first"
        );
    }
    Ok(())
}

impl TaskFacts for CheckInputs {
    fn task(&self, id: &str) -> Option<TaskInfo<'_>> {
        self.catalog.task(id).map(|task| TaskInfo {
            depends_on: &task.depends_on,
            is_runnable: task.unrunnable.is_none(),
            is_automatic: task.automatic,
        })
    }

    fn content(&self, id: &str) -> Option<String> {
        Some(self.snapshot.content(&self.catalog, self.catalog.task(id)?))
    }

    fn binding(&self, id: &str) -> Option<TaskStarted> {
        Some(self.snapshot.bind(&self.catalog, self.catalog.task(id)?))
    }

    fn changed_since(&self, part: &str, digest: Option<&str>) -> Option<Vec<String>> {
        let then = digest.map_or(Some(Vec::new()), |digest| self.job_files.list(digest))?;
        let now = self.snapshot.parts.get(part).map_or(&[][..], |part| &part.files);
        Some(snapshot::difference(&then, now).into_iter().map(str::to_owned).collect())
    }

    fn is_running(&self, job: JobId) -> bool {
        self.job_files.is_running(job)
    }

    fn trusts_pulled_receipts(&self) -> bool {
        *self.trusts_pulled
    }
}
