//! The tasks that a checkout has, and those that its changes call for.

use serde::Serialize;

use super::CheckInputs;
use super::changes::{self, Since};
use crate::base::text;
use crate::domain::TaskId;
use crate::domain::project::TrackView;
use crate::domain::project::rows::AFFECTED;
use crate::error::Result;
use crate::ops::Context;
use crate::tasks::catalog::{Catalog, Diagnostic, Member, PlanGoal, Purpose, Task};

#[derive(Serialize)]
pub struct TaskListing {
    pub diagnostics: Vec<Diagnostic>,
    pub members: Vec<Member>,
    pub tasks: Vec<ListedTask>,
}

#[derive(Serialize)]
pub struct ListedTask {
    pub automatic: bool,
    depends_on: Vec<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    pub id: TaskId,
    manifest: String,
    manifest_digest: String,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    package_name: Option<String>,
    pub purpose: Purpose,
    runnable: bool,
    source: &'static str,
    workspace: String,
    #[serde(skip)]
    pub unrunnable: Option<&'static str>,
}

/// The tasks from `offset` on. The members come with the first of them.
pub fn list(catalog: Catalog, offset: usize) -> TaskListing {
    let short = |text: Option<String>| text.map(|text| text::line(&text, 200));
    let listed = |task: Task| ListedTask {
        automatic: task.automatic,
        depends_on: task.depends_on,
        description: short(task.description),
        id: task.id,
        manifest: task.manifest,
        manifest_digest: task.manifest_digest,
        name: task.name,
        package_name: short(task.package_name),
        purpose: task.purpose,
        runnable: task.unrunnable.is_none(),
        source: task.source,
        workspace: task.workspace,
        unrunnable: task.unrunnable,
    };
    TaskListing {
        diagnostics: catalog.diagnostics,
        members: if offset == 0 { catalog.members } else { Vec::new() },
        tasks: catalog.tasks.into_iter().skip(offset).map(listed).collect(),
    }
}

/// What to plan for.
pub struct Question {
    /// The caller's own list. Without one, git is asked.
    pub changed: Option<Vec<String>>,
    pub since: Since,
    pub goal: PlanGoal,
}

#[derive(Serialize)]
pub struct Planned {
    /// Sorted.
    pub affected_workspaces: Vec<String>,
    /// Where the changed files came from.
    pub changes: String,
    pub diagnostics: Vec<Diagnostic>,
    goal: PlanGoal,
    pub plan_digest: String,
    pub tasks: Vec<PlannedTask>,
}

#[derive(Serialize)]
pub struct PlannedTask {
    depends_on: Vec<TaskId>,
    pub id: TaskId,
    manifest_digest: String,
    purpose: Purpose,
    pub reason: String,
    workspace: String,
}

pub fn plan(context: &Context, inputs: &CheckInputs, question: &Question) -> Result<Planned> {
    let CheckInputs { catalog, snapshot, .. } = inputs;
    let (changed, changes) = match &question.changed {
        Some(paths) => (Some(changes::given(context, paths)?), "as given".to_owned()),
        None => changes::from_git(context, &question.since)?,
    };
    let changes = match &changed {
        Some(files) => format!("{} {changes}", text::count(files.len(), "changed file")),
        None => changes,
    };
    let is_for_goal = question.changed.is_none()
        && matches!(question.since, Since::Goal)
        && question.goal != PlanGoal::Build;
    let of_goal =
        |view: &TrackView| Ok(view.current_goal().map(|it| view.goal(&it).checks.clone()));
    let checks = if is_for_goal { context.read(of_goal)?.unwrap_or_default() } else { Vec::new() };
    let is_known = changed.is_some();
    let is_affected = checks.iter().any(|check| check == AFFECTED);
    let changed = if is_affected { catalog.affecting(changed) } else { changed };
    let plan = catalog.plan_with(changed.as_deref(), question.goal, &checks);

    let tasks: Vec<_> = plan.tasks.iter().map(|(task, _)| *task).collect();
    let planned = |(task, reason): (&Task, String)| PlannedTask {
        depends_on: task.depends_on.clone(),
        id: task.id.clone(),
        manifest_digest: task.manifest_digest.clone(),
        purpose: task.purpose,
        reason: match is_known && changed.is_none() {
            true => "the current goal needs checks, and its changes call for none".to_owned(),
            false => reason,
        },
        workspace: task.workspace.clone(),
    };
    Ok(Planned {
        affected_workspaces: plan.affected_workspaces,
        changes,
        diagnostics: catalog.diagnostics.clone(),
        goal: question.goal,
        plan_digest: snapshot.plan_digest(catalog, &tasks, question.goal),
        tasks: plan.tasks.into_iter().map(planned).collect(),
    })
}
