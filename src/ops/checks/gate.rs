//! The gate's verdict for the caller's checkout.

use heck::ToSnakeCase;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Value, json};

use super::jobs::Receipt;
use super::plan::{self, Question};
use super::review::{self, Subject};
use super::{CheckInputs, Since, changes, receipts};
use crate::domain::checks::Judge;
use crate::domain::checks::gate::{Gate, GateRequest, ReasonCode};
use crate::domain::checks::job::Job;
use crate::domain::project::events::Review;
use crate::domain::{JobId, State, refusal, refuse};
use crate::error::Result;
use crate::ops::Context;
use crate::tasks::catalog::{Diagnostic, Task, Unchecked, is_by_product};

#[derive(Serialize)]
pub struct GateReply {
    #[serde(flatten)]
    pub gate: Gate,
    pub diagnostics: Vec<Diagnostic>,
    /// The changed source files that no required task covers. They do not lower the verdict.
    pub unchecked: Vec<Unchecked>,
    /// If asked for: the files that the required tasks read, and that differ from what is staged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unstaged: Option<Vec<String>>,
    /// Its doubts, remarks and evidence. They do not lower the verdict either.
    #[serde(flatten)]
    pub review: Review,
    #[serde(skip)]
    pub has_checks: bool,
}

/// What a caller says it holds. It can only lower the verdict.
#[derive(Default)]
pub struct Claimed {
    pub plan_digest: Option<String>,
    pub receipts: Vec<Value>,
    /// That git's index has the content which is being judged.
    pub is_staged: bool,
}

pub fn gate(
    context: &Context,
    inputs: &CheckInputs,
    question: &Question,
    claimed: &Claimed,
) -> Result<GateReply> {
    receipts::record_kept(context);
    let planned = plan::plan(context, inputs, question)?;
    let mut tasks: IndexSet<_> = planned.tasks.iter().map(|task| &task.id).collect();
    let mut diagnostics: IndexSet<_> = planned.diagnostics.iter().cloned().collect();
    let mut unchecked: IndexSet<_> = planned.unchecked.iter().cloned().collect();
    // A short list must not hide a change that git can see.
    if question.changed.is_some()
        && let (Some(changed), _) = changes::from_git(context, &question.since)?
    {
        let plan = inputs.catalog.plan(Some(&changed), question.goal);
        tasks.extend(plan.tasks.into_iter().map(|(task, _)| &task.id));
        diagnostics.extend(plan.diagnostics);
        let required = Vec::from_iter(tasks.iter().filter_map(|id| inputs.catalog.task(id)));
        unchecked.extend(inputs.catalog.unchecked(Some(&changed), &required));
    }
    let is_skipped = |task: &&Task| {
        let is_affected = planned.affected_workspaces.binary_search(&task.workspace).is_ok();
        let is_left_out = task.name == "test" && !task.automatic && !tasks.contains(&task.id);
        is_left_out && !task.has_stand_in && (task.workspace == "." || is_affected)
    };
    let skipped = inputs.catalog.tasks.iter().filter(is_skipped).map(|task| task.id.clone());
    let is_other = |digest: &String| !digest.eq_ignore_ascii_case(&planned.plan_digest);

    let required = tasks.iter().filter_map(|id| inputs.catalog.task(id));
    let unstaged = claimed.is_staged.then(|| unstaged(context, inputs, required)).transpose()?;

    let gate = context.read(|view| {
        let is_forged = |receipt| !is_genuine(view.state, receipt);
        let objections = [
            (!diagnostics.is_empty()).then_some(ReasonCode::DiscoveryDiagnostics),
            claimed.plan_digest.iter().any(is_other).then_some(ReasonCode::PlanChanged),
            claimed.receipts.iter().any(is_forged).then_some(ReasonCode::ReceiptUnknown),
            unstaged.iter().any(|it| !it.is_empty()).then_some(ReasonCode::UnstagedChanges),
        ];
        let mut tasks = tasks.iter().copied().cloned();
        let request = GateRequest {
            planned: tasks.by_ref().take(planned.tasks.len()).collect(),
            unlisted: tasks.collect(),
            plan_digest: planned.plan_digest.clone(),
            changes: planned.changes.clone(),
            objections: objections.into_iter().flatten().collect(),
        };
        let judge = Judge::new(view.state, view.caller.by, inputs);
        Ok(Gate::decide(&judge, &request, skipped.clone().collect()))
    })?;
    let (diagnostics, unchecked) = (Vec::from_iter(diagnostics), Vec::from_iter(unchecked));
    let goal = context.read(|view| Ok(view.goal_to_check()))?;
    let subject = match (&question.since, goal) {
        (Since::Goal | Since::Commit(None), Some(goal)) => Subject::of_goal(context, &goal)?,
        (Since::Commit(None), None) => Subject::since(context.head_commit()),
        (since, _) => Subject::since(changes::start(context, since)?.0),
    };
    // The verdict already says how the required tasks stand.
    let subject = Subject { named: tasks.into_iter().cloned().collect(), ..subject };
    let review = review::review(context, inputs, &subject)?.reviewed.signs.review();
    Ok(GateReply { gate, diagnostics, unchecked, unstaged, review, has_checks: planned.has_checks })
}

fn unstaged<'a>(
    context: &Context,
    inputs: &CheckInputs,
    tasks: impl Iterator<Item = &'a Task>,
) -> Result<Vec<String>> {
    let (workspace, read) = (&context.workspace, inputs.catalog.inputs_of_any(tasks));
    let Some(git) = &workspace.git else {
        refuse!(BadArgument, "nothing can be staged here, as this is not a git repository");
    };
    let files = git
        .unstaged(&workspace.root)
        .map_err(|why| refusal!(UnreadableContent, "git cannot say what is staged: {why}"))?;
    let files = files
        .into_iter()
        .filter(|(name, is_tracked)| *is_tracked || !is_by_product(workspace, name));
    Ok(files
        .map(|(name, _)| name)
        .filter(|name| inputs.catalog.parts(name).any(|part| read.contains(&part)))
        .collect())
}

/// Whether the log has this job, and agrees with all that the receipt says of it.
fn is_genuine(state: &State, given: &Value) -> bool {
    let given = given.get("receipt").unwrap_or(given).as_object().into_iter().flatten();
    let given: IndexMap<_, _> = given.map(|(key, value)| (key.to_snake_case(), value)).collect();
    let number = |id: &&Value| id.as_str().map_or(id.as_u64(), |id| id.parse().ok());
    let job = given.get("job_id").and_then(number).and_then(|job| Job::find(state, JobId(job)));
    let Some(real) = job.map(|job| json!(Receipt::of(&job))) else { return false };
    given.iter().filter(|(key, _)| *key != "job_id").all(|(key, value)| {
        value.is_null() || *value == "running" || real.get(key).is_none_or(|real| real == *value)
    })
}
