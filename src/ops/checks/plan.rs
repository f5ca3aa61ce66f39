//! The tasks that a checkout has, and those that its changes call for.

use serde::Serialize;

use super::CheckInputs;
use super::changes::{self, Since};
use crate::base::{limits, text};
use crate::domain::TaskId;
use crate::domain::project::rows::AFFECTED;
use crate::domain::project::{TrackView, goals};
use crate::error::Result;
use crate::ops::Context;
use crate::tasks::catalog::{Catalog, Diagnostic, Member, PlanGoal, Purpose, Task, Unchecked};
use crate::tasks::settings;

#[derive(Serialize)]
pub struct TaskListing {
    pub diagnostics: Vec<Diagnostic>,
    pub members: Vec<Member>,
    pub tasks: Vec<ListedTask>,
    #[serde(skip)]
    pub has_checks: bool,
}

#[derive(Serialize)]
pub struct ListedTask {
    pub automatic: bool,
    pub command: String,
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
        command: command(&task),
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
        diagnostics: catalog.all_diagnostics(),
        has_checks: catalog.has_checks(),
        members: if offset == 0 { catalog.members } else { Vec::new() },
        tasks: catalog.tasks.into_iter().skip(offset).map(listed).collect(),
    }
}

/// Only a declared script can be so long that it is cut, and no reply would have room for that.
fn command(task: &Task) -> String {
    text::clip(&task.command_line(), limits::REPLY / 4).into_owned()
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
    /// The changed source files that none of the tasks covers.
    pub unchecked: Vec<Unchecked>,
    #[serde(skip)]
    pub has_checks: bool,
}

#[derive(Serialize)]
pub struct PlannedTask {
    pub command: String,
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
    let settings = settings::read(&context.workspace.root);
    let of_goal = |view: &TrackView| {
        Ok(view.goal_to_check().map(|it| goals::required_checks(&view.goal(&it), &settings)))
    };
    let is_asked = question.changed.is_some() || matches!(question.since, Since::Commit(_));
    let goal_checks = if is_asked { None } else { context.read(of_goal)? };
    // A fresh clone has nothing to go by, and whoever asks there wants to know if it is sound.
    let is_clean = goal_checks.is_none() && changed.as_ref().is_some_and(Vec::is_empty);
    let changes = match &changed {
        Some(_) if is_clean => format!("everything, as nothing has changed {changes}"),
        Some(files) => format!("{} {changes}", text::count(files.len(), "changed file")),
        None => changes,
    };
    let is_for_goal = matches!(question.since, Since::Goal) && question.goal != PlanGoal::Build;
    let checks = goal_checks.filter(|_| is_for_goal).unwrap_or_default();
    let calls_for_none = || catalog.affecting(changed.clone()).is_none();
    let why_all = if is_clean {
        Some("with no goal and no changes, everything is checked")
    } else if changed.is_some() && checks.iter().any(|it| it == AFFECTED) && calls_for_none() {
        Some("the current goal needs checks, and its changes call for none")
    } else {
        None
    };
    let planned_for = changed.as_deref().filter(|_| why_all.is_none());
    let plan = catalog.plan_with(planned_for, question.goal, &checks);

    let tasks: Vec<_> = plan.tasks.iter().map(|(task, _)| *task).collect();
    let planned = |(task, reason): (&Task, String)| PlannedTask {
        command: command(task),
        depends_on: task.depends_on.clone(),
        id: task.id.clone(),
        manifest_digest: task.manifest_digest.clone(),
        purpose: task.purpose,
        reason: why_all.map_or(reason, Into::into),
        workspace: task.workspace.clone(),
    };
    Ok(Planned {
        affected_workspaces: plan.affected_workspaces,
        changes,
        diagnostics: plan.diagnostics,
        goal: question.goal,
        plan_digest: snapshot.plan_digest(catalog, &tasks, question.goal),
        unchecked: catalog.unchecked(changed.as_deref(), &tasks),
        has_checks: catalog.has_checks(),
        tasks: plan.tasks.into_iter().map(planned).collect(),
    })
}
