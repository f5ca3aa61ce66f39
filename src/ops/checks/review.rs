//! Gathering what a review of some work needs: its changes, and the runs before and during it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;

use super::{CheckInputs, changes};
use crate::domain::checks::Judge;
use crate::domain::checks::job::Job;
use crate::domain::checks::review::baseline::{self, Baseline};
use crate::domain::checks::review::comparison::TestFacts;
use crate::domain::checks::review::edits::TestEdits;
use crate::domain::checks::review::{self, Reviewed, TaskRecord, Work};
use crate::domain::checks::rows::{LastRun, Run};
use crate::domain::checks::test_list::TestList;
use crate::domain::project::rows::{CheckoutWork, Origin, Tracks};
use crate::domain::project::{TrackView, goals};
use crate::domain::{JobId, Revision, TaskId};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::landing::work;
use crate::tasks::catalog::{PlanGoal, Purpose, Task};
use crate::tasks::revisions::Past;
use crate::tasks::{revisions, settings};

/// The work to be reviewed.
#[derive(Default)]
pub struct Subject {
    pub origin: Origin,
    /// The origin's content with what the target has brought in since, if it has.
    pub with_target: Option<Revision>,
    /// The tasks that its goal names.
    pub named: IndexSet<TaskId>,
}

#[derive(Default)]
pub struct WorkReview {
    pub reviewed: Reviewed,
    /// The checks that the changes call for. There are none if discovery has met a problem.
    pub planned: Vec<TaskId>,
    /// The runs that were taken to count for the present content.
    pub jobs: HashSet<JobId>,
}

impl Subject {
    pub fn of_goal(context: &Context, goal: &str) -> Result<Subject> {
        let ((own, inherited), moved) =
            context.read(|view| Ok((goals::origins(view, goal), view.goal(goal).moved.clone())))?;
        // A checkout that lacks what the goal first built on has not thereby removed it.
        let lacks =
            |it: &Origin| it.revision.commit.iter().any(|it| !is_ancestor(context, it, "HEAD"));
        let (own, inherited) =
            moved.filter(|_| lacks(&own)).map_or((own, inherited), |it| (it, None));
        let is_behind = |it: &Origin| match (&it.revision.commit, &own.revision.commit) {
            (Some(earlier), Some(later)) => is_ancestor(context, earlier, later),
            (earlier, later) => earlier == later,
        };
        // History that was rewritten in place is still the same work.
        let mut origin = inherited
            .filter(|it| (it.branch.is_some() && it.branch == own.branch) || is_behind(it))
            .unwrap_or(own);
        if origin.settings.is_none() {
            origin.revision.commit = origin.revision.commit.or_else(|| context.head_commit());
        }
        let with_target = work::start_with_target(context, goal, &origin);
        Ok(Subject { origin, with_target, ..Subject::default() })
    }

    /// All that has changed since a commit.
    pub fn since(commit: Option<String>) -> Subject {
        let revision = Revision { commit, uncommitted: None };
        let origin = Origin { seq: u64::MAX, revision, ..Origin::default() };
        Subject { origin, ..Subject::default() }
    }
}

fn is_ancestor(context: &Context, earlier: &str, later: &str) -> bool {
    earlier == later || context.workspace.git.as_ref().is_some_and(|it| it.includes(later, earlier))
}

/// For each task that has ever run, its baseline.
fn baselines(context: &Context, origin: &Origin) -> Result<HashMap<TaskId, Baseline>> {
    let recent = context.log.view(|state| {
        let tasks = state.scan::<LastRun>("").into_iter();
        Vec::from_iter(tasks.map(|(id, _)| (baseline::recent_runs(state, &id, origin), id)))
    })?;
    let known = RefCell::new(HashMap::new());
    let is_ancestor = |commit: &str| {
        let ask = || origin.revision.commit.iter().any(|it| is_ancestor(context, commit, it));
        *known.borrow_mut().entry(commit.to_owned()).or_insert_with(ask)
    };
    let checkout = Some(context.workspace.checkout());
    let choose = |(runs, id): (Vec<Run>, String)| {
        (id.into(), Baseline::choose(&runs, origin, &checkout, is_ancestor))
    };
    Ok(recent.into_iter().map(choose).collect())
}

struct Lookup<'a> {
    context: &'a Context,
    inputs: &'a CheckInputs,
    start: Option<&'a Past<'a>>,
    /// The members whose tests the changes call for.
    parts: &'a [String],
}

impl TestFacts for Lookup<'_> {
    fn list(&self, run: &Run) -> Option<TestList> {
        self.inputs.job_files.kept(run.tests_digest.as_ref()?).or_else(|| {
            let job = self.context.log.view(|state| Job::find(state, run.job)).ok()??;
            Some(TestList::from(&job.finished?.tests?))
        })
    }

    fn declared_now(&self) -> BTreeMap<String, BTreeSet<String>> {
        let files = self.inputs.snapshot.parts.iter().filter(|(part, _)| self.parts.contains(part));
        revisions::declared_in(
            &self.context.workspace,
            files.flat_map(|(_, part)| &part.files).map(|(name, _)| name.as_str()),
        )
    }

    fn declared_at_start(&self, tests: &[&str]) -> BTreeSet<String> {
        let all = || tests.iter().map(|test| test.to_string()).collect();
        self.start.map_or_else(all, |start| start.declared(tests))
    }
}

/// What changed between the goal before and this one's start. With no goal before it, the work
/// follows on from the last commit that was tested, or else from when the goal was set.
fn edits_before(
    context: &Context,
    origin: &Origin,
    start: Option<&Past>,
    baselines: &HashMap<TaskId, Baseline>,
) -> TestEdits {
    let tested = baselines.values().filter_map(|it| it.before.as_ref()).max_by_key(|it| it.job);
    let commits = [
        tested.and_then(|it| it.revision.commit.clone()),
        origin.set_at.clone(),
        origin.revision.commit.clone(),
    ];
    let is_behind = |it: &Revision| {
        it.commit.iter().zip(&origin.revision.commit).any(|(a, b)| is_ancestor(context, a, b))
    };
    let committed = commits.into_iter().map(|commit| Revision { commit, uncommitted: None });
    let previous = origin.previous.clone().into_iter().chain(committed).find(is_behind);
    let previous = previous
        .as_ref()
        .filter(|_| origin.settings.is_some())
        .and_then(|it| Past::of(&context.workspace, it));
    TestEdits::of(
        &previous
            .zip(start)
            .map(|(previous, start)| previous.changes_until(start))
            .unwrap_or_default(),
    )
}

pub fn review(context: &Context, inputs: &CheckInputs, subject: &Subject) -> Result<WorkReview> {
    let (Subject { origin, with_target, named }, catalog) = (subject, &inputs.catalog);
    let start = Past::of(&context.workspace, with_target.as_ref().unwrap_or(&origin.revision));
    let files = start.as_ref().and_then(Past::changes);
    let edits = files.as_deref().map(TestEdits::of);
    let changed = files.map(|it| changes::as_files(context, it.into_iter().map(|it| it.0)));
    let called_for = catalog.plan(changed.as_deref(), PlanGoal::Verify).tasks;
    let called_for = Vec::from_iter(called_for.into_iter().map(|(task, _)| task));
    let own = Vec::from_iter(named.iter().filter_map(|id| catalog.task(id)));
    let unchecked = |tasks: &[&Task]| catalog.unchecked(changed.as_deref().or(Some(&[])), tasks);

    let mut baselines = baselines(context, origin)?;
    let edits_before = edits_before(
        context,
        origin,
        Past::of(&context.workspace, &origin.revision).as_ref(),
        &baselines,
    );
    let ids = catalog.tasks.iter().map(|task| &task.id).chain(baselines.keys());
    let ids: IndexSet<TaskId> = ids.cloned().collect();
    let runs = context.read(|view| {
        let judge = Judge::new(view.state, view.caller.by, inputs);
        let run = |id: &TaskId| baselines.contains_key(id).then(|| judge.result(id)).flatten();
        Ok(Vec::from_iter(ids.iter().map(run)))
    })?;
    let planned: HashSet<_> = called_for.iter().map(|task| &task.id).collect();
    let cut = edits
        .iter()
        .flat_map(|it| &it.cut_prerequisites)
        .filter_map(|it| globset::Glob::new(it).ok());
    let cut = Vec::from_iter(cut.map(|it| it.compile_matcher()));
    let record = |(id, now): (TaskId, Option<Run>)| {
        let (task, baseline) = (catalog.task(&id), baselines.remove(&id).unwrap_or_default());
        let is_test = task.is_some_and(|it| it.purpose == Purpose::Test);
        let is_edited = |it: &Task| {
            edits.iter().chain([&edits_before]).any(|edits| edits.config.contains(&it.manifest))
        };
        TaskRecord {
            is_check: task.is_some_and(|it| it.automatic || it.required),
            is_gone: task.is_none_or(|it| it.unrunnable.is_some()),
            is_planned_test: is_test && planned.contains(&id),
            is_named: named.contains(&id),
            is_new: baseline.before.is_none() && task.is_some_and(is_edited),
            is_cut: cut.iter().any(|pattern| pattern.is_match(&*id)),
            id,
            is_test,
            baseline,
            now,
        }
    };
    let tasks = Vec::from_iter(ids.into_iter().zip(runs).map(record));

    let parts = Vec::from_iter(called_for.iter().map(|task| task.workspace.clone()));
    let covered = unchecked(&[&called_for[..], &own].concat());
    // A manual's own scripts, and a folder that has gone as a whole, leave nothing to test.
    let is_product = |file: &String| {
        let is_manual =
            file.starts_with('.') || file.starts_with("docs/") || file.starts_with("doc/");
        !is_manual && context.workspace.root.join(file).parent().is_some_and(|it| it.exists())
    };
    let now = settings::read(&context.workspace.root);
    let work = Work {
        edits_before,
        is_unchanged: changed.as_ref().is_some_and(Vec::is_empty) && origin.settings.is_some(),
        named_cover_less: unchecked(&own).len() > covered.len(),
        unchecked: covered.into_iter().map(|it| it.file).filter(is_product).collect(),
        weakenings: origin.settings.iter().flat_map(|then| goals::weakenings(then, &now)).collect(),
        tasks,
        edits,
    };
    let plan = catalog.plan(catalog.affecting(changed).as_deref(), PlanGoal::Verify);
    let planned = plan.tasks.iter().filter(|_| plan.diagnostics.is_empty());
    Ok(WorkReview {
        reviewed: review::review(
            &work,
            &Lookup { context, inputs, start: start.as_ref(), parts: &parts },
        ),
        planned: planned.map(|(task, _)| task.id.clone()).collect(),
        jobs: work.tasks.iter().filter_map(|task| Some(task.now.as_ref()?.job)).collect(),
    })
}

/// What has happened to the tests since the last goal in this checkout was completed.
pub fn edits_since_last_goal(context: &Context) -> Result<TestEdits> {
    let last =
        context.read(|view| Ok(CheckoutWork::of(view.state, view.caller.by).completed.clone()))?;
    let changes = last.and_then(|(_, it)| Past::of(&context.workspace, &it)?.changes());
    Ok(TestEdits::of(&changes.unwrap_or_default()))
}

/// The digests of the lists that open goals will be compared with, which must not be evicted.
pub fn needed_lists(context: &Context) -> Result<HashSet<String>> {
    context.read(|current| {
        let state = current.state;
        let mut origins = Vec::from_iter(
            state.scan::<CheckoutWork>("").into_iter().filter_map(|it| it.1.unreviewed.clone()),
        );
        for track in &state.get::<Tracks>("").open {
            let view = TrackView::new(state, current.caller, *track);
            let plan = view.plan();
            let goals = plan.unfinished().map(|(id, _)| view.goal(id));
            origins
                .extend(goals.flat_map(|it| [it.origin.clone(), it.inherited.clone()]).flatten());
        }
        let mut needed = HashSet::new();
        let tasks = state.scan::<LastRun>("");
        for origin in &origins {
            let revisions = origin.previous.iter().chain([&origin.revision]);
            needed.extend(revisions.filter_map(|it| it.uncommitted.clone()));
            for (task, _) in &tasks {
                needed.extend(baseline::candidates(
                    &baseline::recent_runs(state, task, origin),
                    origin,
                ));
            }
        }
        Ok(needed)
    })
}
