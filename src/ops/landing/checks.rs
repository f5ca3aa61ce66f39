//! Running what the merged content still needs.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::domain::checks::events::Outcome;
use crate::domain::checks::job::Job;
use crate::domain::checks::test_list::TestList;
use crate::domain::checks::{Judge, TaskStanding};
use crate::domain::landing::queue;
use crate::domain::landing::rows::Done;
use crate::domain::project::TrackView;
use crate::domain::project::events::Proof;
use crate::domain::{JobId, TaskId, refuse};
use crate::error::{Error, Result};
use crate::ops::Context;
use crate::ops::checks::jobs::{self, JobReply};
use crate::ops::checks::{CheckInputs, Since, changes};
use crate::tasks::catalog::PlanGoal;
use crate::tasks::settings;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checked {
    pub receipts: Vec<Proof>,
    pub accepted_failures: Vec<Proof>,
    /// Each new failure, with the tests that it names.
    pub failures: Vec<(Proof, Vec<String>)>,
}

/// Checks the content of `site`, which is the target at `old` with the `carried` goals.
pub fn run(
    site: &Context,
    carried: &[Done],
    old: &str,
    ran: &mut dyn FnMut(&JobReply),
) -> Result<Checked> {
    let inputs = CheckInputs::take(&site.workspace)?;
    let settings = settings::read(&site.workspace.root);
    let named = site.read(|view| Ok(queue::named_checks(view, carried, &settings)))?;
    let (changed, _) = changes::from_git(site, &Since::Commit(Some(old.into())))?;
    let plan = inputs.catalog.plan_with(changed.as_deref(), PlanGoal::Verify, &named);
    if let Some(it) = plan.diagnostics.first() {
        let (file, why) = (text::name(&it.file), text::line(&it.message, 300));
        refuse!(CannotLand, "the checks are not known, because {file} cannot be used: {why}");
    }
    let standings = |view: &TrackView, inputs: &CheckInputs| {
        let judge = Judge::new(view.state, view.caller.by, inputs);
        let all = plan.tasks.iter().map(|(task, _)| (task.id.clone(), judge.standing(&task.id)));
        let all = Vec::from_iter(all);
        Ok((judge.still_to_run(&all), all))
    };
    let mut obstacle = None;
    for task in site.read(|view| standings(view, &inputs))?.0 {
        match jobs::start(site, &task, None, true) {
            // Its prerequisite may have failed, which is the better thing to report.
            Err(Error::Refused(why)) => obstacle = obstacle.or(Some(why)),
            asked => ran(&JobReply::of(site, jobs::wait(site, asked?.job, Duration::MAX)?)),
        }
    }
    let inputs = CheckInputs::take(&site.workspace)?;
    let (mut checked, mut undecided) = (Checked::default(), None);
    for (task, standing) in site.read(|view| standings(view, &inputs))?.1 {
        match standing {
            TaskStanding::Passed(job) => checked.receipts.push(Proof { task, job }),
            TaskStanding::Failed(job, Outcome::Failed) => {
                match new_failures(site, &inputs, carried, &task, job)? {
                    Some(tests) => checked.failures.push((Proof { task, job }, tests)),
                    None => checked.accepted_failures.push(Proof { task, job }),
                }
            }
            _ => undecided = undecided.or(Some((task, standing))),
        }
    }
    let Some((task, standing)) = undecided.filter(|_| checked.failures.is_empty()) else {
        return Ok(checked);
    };
    let why = site.read(|view| {
        let TaskStanding::Stale(job) = standing else { return Ok(None) };
        Ok(Judge::new(view.state, view.caller.by, &inputs).why_stale(job))
    })?;
    let why =
        obstacle.map(|it| it.to_string()).or(why).map(|it| format!(": {it}")).unwrap_or_default();
    refuse!(
        CannotLand,
        "check {} is {} on the merged content{why}",
        text::name(&task),
        standing.label()
    )
}

fn new_failures(
    site: &Context,
    inputs: &CheckInputs,
    carried: &[Done],
    task: &TaskId,
    job: JobId,
) -> Result<Option<Vec<String>>> {
    let (receipt, accepted) = site.read(|view| {
        let receipt = |job| Job::find(view.state, job)?.finished;
        Ok((
            receipt(job),
            Vec::from_iter(
                queue::accepted_runs(view, carried, task).into_iter().filter_map(receipt),
            ),
        ))
    })?;
    let list = |it: &crate::domain::checks::events::TaskFinished| {
        let kept = it.tests_digest.as_ref().and_then(|it| inputs.job_files.kept(it));
        kept.or_else(|| it.tests.as_ref().map(TestList::from)).unwrap_or_default()
    };
    let run = receipt.as_ref().map(list).unwrap_or_default();
    Ok(queue::new_failures(&run, &Vec::from_iter(accepted.iter().map(list))))
}
