//! Tools for coverage and for completing the project.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::GoalId;
use crate::domain::checks::review::signs::{Sign, Signs};
use crate::domain::project::TrackView;
use crate::domain::project::completion;
use crate::domain::project::completion::{Closing, CoverageCounts};
use crate::domain::project::events::{CoverageItem, Covered};
use crate::domain::project::rows::{Completion, GoalCounts};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::arguments::{Id, Text};
use crate::ops::checks::proof::RequiredChecks;
use crate::ops::checks::review;
use crate::ops::landing::absence;
use crate::ops::operation::Operation;
use crate::tasks::settings;

#[derive(Deserialize, JsonSchema)]
pub struct RecordCoverage {
    items: Option<Vec<ItemArgument>>,
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct ItemArgument {
    requirement: Text,
    status: Covered,
    note: Option<Text>,
    /// Ids of the goals that fulfil it
    goals: Option<Vec<Id>>,
    /// Number of the scope document it answers
    document: Option<u64>,
}

#[derive(Serialize)]
pub struct CoverageReport {
    pub counts: CoverageCounts,
    /// Where `items` begins, if they were asked for.
    pub offset: Option<usize>,
    /// Each with whether it is stale, and what it rests on.
    pub items: Vec<(CoverageItem, bool, Option<String>)>,
    /// The scope documents that no item answers.
    pub unanswered: Vec<String>,
    /// `None` once the project is complete.
    pub objections: Option<Vec<(String, &'static str)>>,
}

impl Operation for RecordCoverage {
    type Reply = CoverageReport;

    const NAME: &str = "coverage";
    const ABOUT: &str =
        "Record how each scope requirement is met; a deferral needs a note. Without items, report.";

    fn run(self, context: &Context) -> Result<CoverageReport> {
        let item = |item: ItemArgument| CoverageItem {
            requirement: item.requirement.trim().into(),
            status: item.status,
            note: item.note.map(Into::into),
            goals: item.goals.map(|ids| ids.iter().map(|id| GoalId::from(&**id)).collect()),
            document: item.document,
        };
        let items: Vec<_> = self.items.into_iter().flatten().map(item).collect();
        let offset = items.is_empty().then(|| self.offset.unwrap_or(0));
        context.write(|tx| {
            tx.emit(completion::cover(&tx.view(), &items)?)?;
            let (view, coverage) = (tx.view(), tx.view().coverage());
            let listed = coverage.0.values().skip(offset.unwrap_or(usize::MAX)).take(2_000);
            Ok(CoverageReport {
                counts: completion::counts(&view),
                offset,
                items: listed
                    .map(|(it, seq)| {
                        (
                            marked(&view, it),
                            completion::is_stale(&view, *seq),
                            completion::proof(&view, it),
                        )
                    })
                    .collect(),
                unanswered: completion::unanswered(&view),
                objections: view.track.completion.is_none().then(|| completion::objections(&view)),
            })
        })
    }
}

/// For showing.
fn marked(view: &TrackView, item: &CoverageItem) -> CoverageItem {
    CoverageItem {
        requirement: item.requirement.clone() + &completion::mark(view, item),
        ..item.clone()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CompleteProject {
    /// Override; this is logged
    force: Option<bool>,
}

#[derive(Serialize)]
pub struct ProjectDone {
    pub is_new: bool,
    pub completion: Option<Completion>,
    pub goals: GoalCounts,
    pub coverage: CoverageCounts,
    pub deferred: Vec<CoverageItem>,
    pub evidence: Vec<String>,
}

impl Operation for CompleteProject {
    type Reply = ProjectDone;

    const NAME: &str = "complete_project";
    const ABOUT: &str = "Complete the project, or learn what is left.";

    fn run(self, context: &Context) -> Result<ProjectDone> {
        let (required, force) =
            (RequiredChecks::for_project(context)?, self.force.unwrap_or(false));
        let mut signs = Signs::default();
        signs.add(Sign::ChangedAfterGoal, review::edits_since_last_goal(context)?.notable());
        let covers_every_document = settings::covers_every_document(&context.workspace.root);
        let absent = absence::of_track(context)?.into_iter().map(|it| (it.place(false), it.goal));
        let absent_work = Vec::from_iter(absent.map(|(place, goal)| (goal, place)));
        context.write(|tx| {
            let (unmet_checks, absent_work) =
                (required.findings(&tx.view())?.objections, absent_work.clone());
            let closing = Closing {
                unmet_checks,
                remarks: signs.review().remarks,
                covers_every_document,
                absent_work,
            };
            let is_new = tx.emit(completion::complete(&tx.view(), closing, force)?)?;
            let (view, coverage) = (tx.view(), tx.view().coverage());
            let items = coverage.0.values().map(|(item, _)| item);
            Ok(ProjectDone {
                is_new,
                completion: view.track.completion.clone(),
                goals: view.plan().counts(),
                coverage: completion::counts(&view),
                deferred: items
                    .filter(|item| item.status == Covered::Deferred)
                    .map(|it| marked(&view, it))
                    .collect(),
                evidence: view.evidence_lines().collect(),
            })
        })
    }
}
