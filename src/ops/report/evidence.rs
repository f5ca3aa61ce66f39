//! Gathering the evidence for one goal's work, or for a branch's.

use indexmap::IndexSet;

use crate::base::text;
use crate::domain::checks::events::TestSummary;
use crate::domain::checks::job::Job;
use crate::domain::checks::{Judge, TaskStanding};
use crate::domain::landing::rows::Done;
use crate::domain::project::events::{Change, DecisionRecorded, Review};
use crate::domain::project::{TrackView, goals};
use crate::domain::{GoalId, TaskId, refuse};
use crate::error::{self, Result};
use crate::ops::Context;
use crate::ops::checks::review::{self, Subject};
use crate::ops::checks::{CheckInputs, Since, changes};
use crate::ops::landing::{absence, diff, survey, work};
use crate::ops::project::status::{GoalReport, goal_report};
use crate::tasks::catalog::PlanGoal;
use crate::tasks::settings;
use crate::workspace::git_diffs::FileStat;

/// The work that is reported on.
pub enum Covering<'a> {
    Goal(&'a str),
    /// All since the branch left this revision.
    Base(&'a str),
}

#[derive(Default)]
pub struct WorkEvidence {
    pub objective: Option<String>,
    pub base: Option<String>,
    pub goals: Vec<GoalReport>,
    /// `None` if it is not known what changed.
    pub files: Option<Vec<FileStat>>,
    pub is_approximate: bool,
    /// Whether the content that the checks are judged on lacks the work.
    pub is_absent: bool,
    pub commit: Option<String>,
    pub has_uncommitted: bool,
    pub checks: Vec<(TaskId, TaskStanding, Option<TestSummary>)>,
    /// The files that keep the checks from being known.
    pub unusable: Vec<String>,
    /// Of the changes as they stand, beside what the completions recorded.
    pub review: Review,
    pub decisions: Vec<String>,
    /// As `scope anchor` prints it, unless the log is empty.
    pub anchor: Option<String>,

    pub damage: Option<String>,
}

pub fn gather(context: &Context, covering: &Covering) -> Result<WorkEvidence> {
    let verdict = context.log.verify()?;
    let path = format!(" {}", context.workspace.log.display());
    if let Some(damage) = &verdict.damage {
        let damage = Some(error::diagnosis(damage).replace(&path, ""));
        return Ok(WorkEvidence { damage, ..WorkEvidence::default() });
    }
    survey::take(context);
    let evidence = match covering {
        Covering::Goal(goal) => of_goal(context, goal)?,
        Covering::Base(base) => of_branch(context, base)?,
    };
    Ok(WorkEvidence { anchor: context.log.anchor()?.map(|it| it.to_string()), ..evidence })
}

fn of_goal(context: &Context, goal: &str) -> Result<WorkEvidence> {
    let (track, worker, is_open) = context.read(|view| {
        view.known(goal)?;
        Ok((view.id, view.goal(goal).worker.clone(), view.plan().is_unfinished(goal)))
    })?;
    let lacks_it = |context: &Context| {
        Ok::<_, error::Error>(absence::of_track(context)?.iter().any(|it| it.goal == goal))
    };
    // Checks say something of the work only where it is.
    let own = worker.and_then(|(by, _)| context.checkout_of(&by));
    let own = own.map(|it| context.moved_to(it, track));
    let context = match &own {
        Some(own) if is_open || lacks_it(context)? => own,
        _ => context,
    };
    let diff = diff::of_goal(context, goal).ok();
    let subject = is_open.then(|| Subject::of_goal(context, goal)).transpose()?;
    let is_approximate = diff.as_ref().is_some_and(|it| it.approximate);
    let evidence = judged(context, &[goal.into()], diff.map(|it| it.files), subject)?;
    Ok(WorkEvidence { is_approximate, is_absent: lacks_it(context)?, ..evidence })
}

fn of_branch(context: &Context, base: &str) -> Result<WorkEvidence> {
    let (fork, _) = changes::start(context, &Since::Base(base.into()))?;
    let now = work::mark(context);
    let (Some(git), Some(fork), Some(tip)) = (&context.workspace.git, fork, now.content()) else {
        refuse!(UnknownRevision, "git knows no revision {} here", text::name(base));
    };
    let new = absence::gained_since(context, &fork, tip)?;
    let all = context.read(|view| {
        let plan = view.plan();
        let is_new =
            |id| Done::find(view.state, view.id, id).is_some_and(|it| new.contains(&it.seq));
        let is_begun = |id| plan.is_unfinished(id) && view.goal(id).worker.is_some();
        Ok(Vec::from_iter(plan.0.keys().map(|id| (id.clone(), is_new(id), is_begun(id)))))
    })?;
    let mut goals = Vec::new();
    for (id, is_new, is_begun) in all {
        let is_in_base = |it: &Change| git.includes(&fork, &it.tip);
        if is_new || (is_begun && !work::here(context, &id, &now)?.iter().all(is_in_base)) {
            goals.push(id);
        }
    }
    let subject = Subject::since(Some(fork.clone()));
    let evidence = judged(context, &goals, git.stats(&fork, tip, None), Some(subject))?;
    Ok(WorkEvidence { base: Some(base.into()), ..evidence })
}

/// How the checks that these goals and files call for stand on the checkout's content.
fn judged(
    context: &Context,
    goals: &[GoalId],
    files: Option<Vec<FileStat>>,
    subject: Option<Subject>,
) -> Result<WorkEvidence> {
    let (workspace, inputs) = (&context.workspace, CheckInputs::take(&context.workspace)?);
    let settings = settings::read(&workspace.root);
    let named = context.read(|view| {
        let checks = |id: &GoalId| {
            let goal = view.goal(id);
            let proofs = goal.evidence.iter().flat_map(|it| &it.proofs).map(|it| it.task.clone());
            Vec::from_iter(goals::required_checks(&goal, &settings).into_iter().chain(proofs))
        };
        Ok(Vec::from_iter(goals.iter().flat_map(checks)))
    })?;
    let top = workspace.git.as_ref().map_or(&workspace.root, |it| &it.root);
    let changed = files.as_ref().map(|all| {
        let inside =
            all.iter().map(|it| top.join(&it.path)).filter(|it| it.starts_with(&workspace.root));
        changes::as_files(context, inside.map(|it| workspace.name_of(&it)))
    });
    let plan = inputs.catalog.plan_with(changed.as_deref(), PlanGoal::Verify, &named);
    let tasks = IndexSet::from_iter(plan.tasks.iter().map(|(task, _)| task.id.clone()));
    let review =
        |subject| review::review(context, &inputs, &Subject { named: tasks.clone(), ..subject });
    let review =
        subject.map(review).transpose()?.map(|it| it.reviewed.signs.review()).unwrap_or_default();
    let now = work::mark(context);
    context.read(|view| {
        let (judge, all) = (Judge::new(view.state, view.caller.by, &inputs), view.plan());
        let check = |task: &TaskId| {
            let standing = judge.standing(task);
            let tests = match standing {
                TaskStanding::Passed(job) | TaskStanding::Failed(job, _) => {
                    Job::find(view.state, job)
                }
                _ => None,
            };
            (task.clone(), standing, tests.and_then(|it| it.finished?.tests))
        };
        let goals_of = goals.iter().filter_map(|id| all.0.get_key_value(id));
        Ok(WorkEvidence {
            objective: view.track.objective.clone(),
            goals: goals_of.map(|it| goal_report(view, &all, it)).collect(),
            files: files.clone(),
            commit: now.head.clone(),
            has_uncommitted: now.snapshot.is_some(),
            checks: tasks.iter().map(check).collect(),
            unusable: plan.diagnostics.iter().map(|it| it.file.clone()).collect(),
            review: review.clone(),
            decisions: decisions(view, goals),
            ..WorkEvidence::default()
        })
    })
}

/// Those that were made during the goals and still stand, newest first.
fn decisions(view: &TrackView, goals: &[GoalId]) -> Vec<String> {
    let began = goals.iter().map(|it| view.goal(it).added).min().unwrap_or(u64::MAX);
    let all = view.standing_decisions().take_while(|(_, seq)| *seq > began);
    let all = all.filter_map(|(_, seq)| view.stored::<DecisionRecorded>(seq));
    all.filter(|it| it.goal.as_ref().is_some_and(|it| goals.contains(it)))
        .map(|it| it.text)
        .collect()
}
