//! Adding a task to `scope.toml`.

use std::fs;
use std::io::ErrorKind;

use serde::Serialize;

use crate::base::{limits, text};
use crate::domain::{TaskId, refusal, refuse};
use crate::error::{Error, Result};
use crate::tasks::catalog::{Catalog, NewTask, Purpose};
use crate::workspace::Workspace;
use crate::workspace::config::FILE;

#[derive(Serialize)]
pub struct AddedTask {
    pub command: String,
    pub id: TaskId,
    /// False if the file had this very task already.
    pub is_new: bool,
    pub purpose: Purpose,
}

pub fn add(workspace: &Workspace, new: &NewTask) -> Result<AddedTask> {
    let wrong = |why| refusal!(BadArgument, "the task {} {why}", text::name(&new.name));
    let task = new.task(&workspace.root).map_err(wrong)?;
    let catalog = Catalog::discover(workspace);
    if let Some(mistake) = catalog.hiding_mistake() {
        refuse!(CannotWrite, "{}: {}", mistake.file, mistake.message, hint = "Fix that first");
    }
    let known = catalog.task(&task.id);
    if known.is_some_and(|it| (&it.command, it.purpose) != (&task.command, task.purpose)) {
        refuse!(
            WouldReplaceWork,
            "{FILE} already declares another {}",
            text::name(&task.id),
            hint = "Choose a new name, or edit it there"
        );
    } else if known.is_none() {
        let path = workspace.root.join(FILE);
        let read = fs::File::open(&path).and_then(|it| limits::read_text(it, limits::MANIFEST));
        let before = match read {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(Error::io(format!("read {FILE}")))?,
        };
        let after = new.added_to(&before).ok_or_else(|| {
            refusal!(CannotWrite, "tasks.declare in {FILE} is not a list", hint = "Fix that first")
        })?;
        fs::write(&path, after).map_err(Error::io(format!("write {FILE}")))?;
    }
    let (command, is_new) = (task.command_line(), known.is_none());
    Ok(AddedTask { command, id: task.id, is_new, purpose: task.purpose })
}
