//! Plans and verdicts for the caller's checkout.

use std::collections::BTreeSet;

use heck::ToSnakeCase;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Value, json};

use super::changes::{self, Since};
use super::{CheckInputs, jobs, receipts};
use crate::base::text;
use crate::domain::checks::gate::{Job, Judge, Standing, Verdict};
use crate::domain::project::TrackView;
use crate::domain::project::rows::AFFECTED;
use crate::error::Result;
use crate::log::Seq;
use crate::ops::Context;
use crate::ops::project::status;
use crate::tasks::catalog::{CheckPlan, Diagnostic, PlanGoal, Task};
use crate::tasks::snapshot;

/// What to plan for.
pub struct Question {
    /// The caller's own list. Without one, git is asked.
    pub changed: Option<Vec<String>>,
    pub since: Since,
    pub goal: PlanGoal,
}

pub struct Planned<'a> {
    pub plan: CheckPlan<'a>,
    /// Where the changed files came from.
    pub changes: String,
    pub digest: String,
}

pub fn plan<'a>(
    context: &Context,
    inputs: &'a CheckInputs,
    question: &Question,
) -> Result<Planned<'a>> {
    let (changed, changes) = match &question.changed {
        Some(paths) => (Some(changes::given(context, paths)?), "as given".to_owned()),
        None => changes::from_git(context, &question.since)?,
    };
    let changes = changed.as_ref().map_or(changes.clone(), |files| {
        format!("{} {changes}", text::count(files.len(), "changed file"))
    });
    let is_for_goal = question.changed.is_none()
        && matches!(question.since, Since::Goal)
        && question.goal != PlanGoal::Build;
    let of_goal =
        |view: &TrackView| Ok(status::current_goal(view).map(|it| view.goal(&it).checks.clone()));
    let checks = if is_for_goal { context.read(of_goal)?.unwrap_or_default() } else { Vec::new() };
    let is_known = changed.is_some();
    let changed = match checks.iter().any(|check| check == AFFECTED) {
        true => inputs.catalog.affecting(changed),
        false => changed,
    };
    let mut plan = inputs.catalog.plan_with(changed.as_deref(), question.goal, &checks);
    for (_, reason) in plan.tasks.iter_mut().filter(|_| is_known && changed.is_none()) {
        *reason = "the current goal needs checks, and its changes call for none".to_owned();
    }
    let tasks: Vec<_> = plan.tasks.iter().map(|(task, _)| *task).collect();
    let digest = inputs.snapshot.plan_digest(&inputs.catalog, &tasks, question.goal);
    Ok(Planned { digest, plan, changes })
}

pub fn task_json(task: &Task) -> Value {
    let mut json = json!({
        "id": task.id,
        "name": task.name,
        "source": task.source,
        "manifest": task.manifest,
        "manifest_digest": task.manifest_digest,
        "workspace": task.workspace,
        "purpose": task.purpose,
        "depends_on": task.depends_on,
        "runnable": task.unrunnable.is_none(),
        "automatic": task.automatic,
    });
    for (key, value) in [("description", &task.description), ("package_name", &task.package_name)] {
        if let Some(value) = value {
            json[key] = text::line(value, 200).into();
        }
    }
    json
}

impl Planned<'_> {
    /// With the tasks from `offset` on.
    pub fn json(&self, inputs: &CheckInputs, goal: PlanGoal, offset: usize) -> Value {
        let task = |(task, reason): &(&Task, String)| {
            let Task { id, purpose, workspace, manifest_digest, depends_on, .. } = task;
            json!({"id": id, "purpose": purpose, "workspace": workspace, "manifest_digest": manifest_digest, "depends_on": depends_on, "reason": reason})
        };
        json!({
            "goal": goal,
            "changes": self.changes,
            "plan_digest": self.digest,
            "affected_workspaces": self.plan.affected_workspaces,
            "tasks": self.plan.tasks.iter().skip(offset).map(task).collect::<Vec<_>>(),
            "diagnostics": inputs.catalog.diagnostics,
        })
    }
}

#[derive(Serialize)]
pub struct Gate {
    pub verdict: Verdict,
    pub reason_codes: IndexSet<&'static str>,
    plan_digest: String,
    pub changes: String,
    required_task_ids: Vec<String>,
    missing_task_ids: Vec<String>,
    running_task_ids: Vec<String>,
    failed_task_ids: Vec<String>,
    stale_task_ids: Vec<String>,
    /// What to run, in order.
    pub next_task_ids: Vec<String>,
    /// Tests of the affected members that no plan chooses. `require` in `scope.toml` brings one in.
    pub skipped_task_ids: Vec<String>,
    /// For each stale task, the change that made it so.
    pub stale_because: IndexMap<String, String>,
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    pub standings: Vec<(String, Standing)>,
}

/// What a caller says it holds. It can only lower the verdict.
#[derive(Default)]
pub struct Claimed {
    pub plan_digest: Option<String>,
    pub receipts: Vec<Value>,
}

pub fn gate(
    context: &Context,
    inputs: &CheckInputs,
    question: &Question,
    claimed: &Claimed,
) -> Result<Gate> {
    receipts::record_kept(context);
    let planned = plan(context, inputs, question)?;
    let mut tasks: IndexMap<_, _> =
        planned.plan.tasks.iter().map(|(task, _)| (&task.id, *task)).collect();
    let listed = tasks.len();
    // A short list must not hide a change that git can see.
    if question.changed.is_some()
        && let (Some(changed), _) = changes::from_git(context, &question.since)?
    {
        tasks.extend(
            inputs
                .catalog
                .plan(Some(&changed), question.goal)
                .tasks
                .into_iter()
                .map(|(task, _)| (&task.id, task)),
        );
    }
    let (standings, next_task_ids, explained, is_genuine) = context.read(|view| {
        Ok(inputs.judge(view.state, view.caller.by, |judge| {
            let standings: Vec<_> =
                tasks.values().map(|task| (task.id.clone(), judge.standing(task))).collect();
            let stale =
                tasks.values().zip(&standings).filter_map(
                    |(task, (id, standing))| match standing {
                        Standing::Stale(job) => {
                            Some((id.clone(), why_stale(inputs, judge, task, *job)))
                        }
                        _ => None,
                    },
                );
            let explained = stale.take(50).collect();
            let plan = tasks.values().zip(&standings).map(|(task, (_, it))| (*task, it));
            let next = judge.still_to_run(&plan.collect::<Vec<_>>());
            (
                standings,
                next,
                explained,
                claimed.receipts.iter().all(|receipt| is_genuine(judge, receipt)),
            )
        }))
    })?;
    let is_other_plan = claimed
        .plan_digest
        .as_ref()
        .is_some_and(|digest| !digest.eq_ignore_ascii_case(&planned.digest));
    let findings = [
        (tasks.is_empty(), Verdict::Pending, "empty_plan"),
        (!inputs.catalog.diagnostics.is_empty(), Verdict::Pending, "discovery_diagnostics"),
        (
            standings[listed..].iter().any(|(_, it)| it.verdict().1.is_some()),
            Verdict::Pending,
            "unlisted_changes",
        ),
        (is_other_plan, Verdict::Stale, "plan_changed"),
        (!is_genuine, Verdict::Stale, "receipt_unknown"),
    ];
    let findings = findings
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, verdict, code)| (verdict, Some(code)));
    let findings: Vec<_> =
        standings.iter().map(|(_, standing)| standing.verdict()).chain(findings).collect();
    let ids = |wanted: fn(&Standing) -> bool| {
        standings.iter().filter(|(_, it)| wanted(it)).map(|(id, _)| id.clone()).collect()
    };
    let is_affected = |task: &Task| {
        task.workspace == "."
            || planned.plan.affected_workspaces.binary_search(&task.workspace).is_ok()
    };
    let skipped = inputs.catalog.tasks.iter().filter(|task| {
        task.name == "test" && !task.automatic && is_affected(task) && !tasks.contains_key(&task.id)
    });
    Ok(Gate {
        skipped_task_ids: skipped.map(|task| task.id.clone()).collect(),
        verdict: findings.iter().map(|(verdict, _)| *verdict).max().unwrap_or(Verdict::Pending),
        reason_codes: findings.iter().filter_map(|(_, code)| *code).collect(),
        plan_digest: planned.digest,
        changes: planned.changes,
        required_task_ids: ids(|_| true),
        missing_task_ids: ids(|it| *it == Standing::Missing),
        running_task_ids: ids(|it| matches!(it, Standing::Running(_))),
        failed_task_ids: ids(|it| matches!(it, Standing::Failed(..))),
        stale_task_ids: ids(|it| matches!(it, Standing::Stale(_))),
        next_task_ids,
        stale_because: explained,
        diagnostics: inputs.catalog.diagnostics.clone(),
        standings,
    })
}

/// Whether the log has this job, and agrees with all that the receipt says of it.
fn is_genuine(judge: &Judge, given: &Value) -> bool {
    let given = given.get("receipt").unwrap_or(given).as_object().into_iter().flatten();
    let given: IndexMap<_, _> = given.map(|(key, value)| (key.to_snake_case(), value)).collect();
    let job =
        given.get("job_id").and_then(|id| id.as_str().map_or(id.as_u64(), |id| id.parse().ok()));
    let Some(real) = job.and_then(|job| Job::find(judge.state, job)).map(|job| jobs::receipt(&job))
    else {
        return false;
    };
    let agrees = |(key, value): (&String, &&Value)| {
        key == "job_id"
            || value.is_null()
            || *value == "running"
            || real.get(key).is_none_or(|real| real == *value)
    };
    given.iter().all(agrees)
}

pub fn why_stale(inputs: &CheckInputs, judge: &Judge, task: &Task, job: Seq) -> String {
    let Some(Job { started: then, finished, .. }) = Job::find(judge.state, job) else {
        return String::new();
    };
    let now = inputs.snapshot.bind(&inputs.catalog, task);
    let mut changed = BTreeSet::new();
    for part in then
        .parts
        .keys()
        .chain(now.parts.keys())
        .filter(|part| then.parts.get(*part) != now.parts.get(*part))
    {
        let files = inputs.snapshot.parts.get(part).map_or(&[][..], |part| &part.files);
        match then.parts.get(part).map_or(Some(Vec::new()), |digest| inputs.job_files.list(digest))
        {
            Some(earlier) => {
                changed.extend(snapshot::difference(&earlier, files).into_iter().map(str::to_owned))
            }
            None => _ = changed.insert(format!("{part}/*")),
        }
    }
    let early_start = finished.as_ref().and_then(|finished| finished.early_start());
    let during =
        finished.is_some_and(|finished| finished.content_after.is_some() && !finished.is_steady());
    let when = if during {
        " during or after the run; if the task writes it, ignore it or list it under outputs in scope.toml"
    } else {
        ""
    };
    match text::names(changed, 5) {
        files if !files.is_empty() => format!("{files} changed{when}"),
        _ if then.manifest_digest != now.manifest_digest => {
            "the task's definition changed".to_owned()
        }
        _ if then.platform != now.platform => format!("it ran on {}", text::name(&then.platform)),
        _ => early_start.unwrap_or_else(|| "its inputs changed during the run".to_owned()),
    }
}
