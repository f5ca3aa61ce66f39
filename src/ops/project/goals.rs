//! Tools for goals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::assignment::{self, Assignment, Offer};
use super::parts::NextStep;
use crate::base::text;
use crate::domain::fleet::rules;
use crate::domain::landing::rows::Done;
use crate::domain::project::events::{GoalCompleted, Work};
use crate::domain::project::goals::CheckoutState;
use crate::domain::project::plan::{GoalChange, PlanChange};
use crate::domain::project::rows::{AFFECTED, Evidence, GoalCounts, Status};
use crate::domain::project::{Focus, TrackView, goals, plan};
use crate::domain::{GoalId, refuse};
use crate::error::{Error, Result};
use crate::ops::Context;
use crate::ops::arguments::{Id, Text};
use crate::ops::checks::proof::RequiredChecks;
use crate::ops::landing::{survey, work};
use crate::ops::operation::Operation;
use crate::ops::steering::scope_changes;
use crate::workspace::notes::empty_note;

#[derive(Deserialize, JsonSchema)]
pub struct SetGoals {
    goals: Vec<GoalArgument>,
    /// Drop no goals
    merge: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct GoalArgument {
    id: Id,
    title: Option<Text>,
    description: Option<Text>,
    status: Option<Status>,
    depends_on: Option<Vec<Id>>,
    /// Task ids that must pass, or "affected"
    checks: Option<Vec<Text>>,
}

impl From<GoalArgument> for GoalChange {
    fn from(goal: GoalArgument) -> GoalChange {
        let check = |id: &Text| if text::same(id, AFFECTED) { AFFECTED } else { id.trim() }.into();
        GoalChange {
            id: GoalId::from(&*goal.id),
            title: goal.title.map(Into::into),
            description: goal.description.map(Into::into),
            status: goal.status,
            checks: goal.checks.map(|ids| ids.iter().map(check).collect()),
            depends_on: goal
                .depends_on
                .map(|ids| ids.iter().map(|id| GoalId::from(&**id)).collect()),
        }
    }
}

#[derive(Serialize)]
pub struct GoalsChanged {
    pub added: usize,
    pub changed: usize,
    pub dropped: Vec<GoalId>,
    pub counts: GoalCounts,
    pub reopened: bool,
    /// Those whose requested status was not taken, each with why.
    pub unmoved: Vec<(GoalId, String)>,
    /// Those that lost a check after work on them began.
    pub weakened: Vec<GoalId>,
    /// Those that were rewritten, and still have the next action of what they were.
    pub position_kept: Vec<GoalId>,
    pub next: NextStep,
    /// Whether goals were added, and none was given checks.
    pub names_no_checks: bool,
}

impl Operation for SetGoals {
    type Reply = GoalsChanged;

    const NAME: &str = "set_goals";
    const ABOUT: &str = "Set the goal list. Unfinished goals left out are dropped; fields left \
        out keep their values.";

    fn run(self, context: &Context) -> Result<GoalsChanged> {
        let changes: Vec<GoalChange> = self.goals.into_iter().map(Into::into).collect();
        let commit = context.head_commit();
        let starts = changes.iter().any(|change| change.status == Some(Status::Active));
        let set = |checkout: &CheckoutState| {
            context.write(|tx| {
                let before = tx.view().track.clone();
                let PlanChange {
                    events,
                    added,
                    changed,
                    dropped,
                    mut rewritten,
                    start,
                    mut unmoved,
                } = plan::set_goals(
                    &tx.view(),
                    &changes,
                    self.merge.unwrap_or(false),
                    commit.clone(),
                )?;
                for hold in dropped.iter().filter_map(|goal| before.holds.get(goal)) {
                    tx.emit_claims(rules::end_goal(&tx.claims(), &hold.by))?;
                }
                tx.emit(events)?;
                if let Some(goal) = start {
                    match assignment::take(tx, &goal, checkout, false) {
                        Err(Error::Refused(why)) => unmoved.push((goal, why.message)),
                        taken => _ = taken?,
                    }
                }
                let view = tx.view();
                let given_checks = changes.iter().filter(|it| it.checks.is_some()).map(|it| &it.id);
                let weakened =
                    given_checks.filter(|id| view.goal(id).dropped_checks().next().is_some());
                rewritten.retain(|goal| view.position(Some(goal)).written.is_some());
                Ok(GoalsChanged {
                    added,
                    changed,
                    dropped,
                    counts: view.plan().counts(),
                    reopened: before.completion.is_some() && view.track.completion.is_none(),
                    unmoved,
                    weakened: weakened.cloned().collect(),
                    position_kept: rewritten,
                    next: NextStep::of(&view),
                    names_no_checks: added > 0 && changes.iter().all(|it| it.checks.is_none()),
                })
            })
        };
        if starts {
            assignment::with_checkout(context, set)
        } else {
            set(&CheckoutState::default())
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct NextGoal {
    /// Switch to this goal, or take it over
    goal_id: Option<Id>,
}

impl Operation for NextGoal {
    type Reply = Assignment;

    const NAME: &str = "next_goal";
    const ABOUT: &str = "Get your current goal and its next action, or take the next ready one.";

    fn run(self, context: &Context) -> Result<Assignment> {
        let take = |checkout: &CheckoutState| {
            assignment::write(context, checkout, |tx| {
                let offer =
                    match self.goal_id.as_deref().or(tx.view().focus().goal()).map(GoalId::from) {
                        Some(goal) => assignment::take(tx, &goal, checkout, false)?,
                        None => assignment::nothing_ready(&tx.view()),
                    };
                Ok(((), offer))
            })
        };
        Ok(assignment::with_checkout(context, take)?.1)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CompleteGoal {
    goal_id: Id,
    /// What you ran and what it showed
    validation: Text,
    notes: Option<Text>,
    /// Why the doubts are acceptable
    explanation: Option<Text>,
    /// Override checks; this is logged
    force: Option<bool>,
}

#[derive(Serialize)]
pub struct GoalDone {
    pub goal: GoalId,
    /// `None` if it was completed before.
    pub completion: Option<GoalCompletion>,
    pub next: Assignment,
    /// Set the first time that a project is found to have no test task.
    pub lacks_tests: bool,
}

#[derive(Serialize)]
pub struct GoalCompletion {
    pub evidence: Evidence,
    pub counts: GoalCounts,
    pub open_blockers: Vec<u64>,
    /// Its dependencies that are not completed.
    pub awaited: Vec<GoalId>,
    /// Whether landing is required, and it has not landed.
    pub must_land: bool,
}

impl GoalCompletion {
    fn of(view: &TrackView, goal: &str) -> Option<GoalCompletion> {
        let plan = view.plan();
        Some(GoalCompletion {
            evidence: view.goal(goal).evidence.clone()?,
            counts: plan.counts(),
            open_blockers: view.track.blockers_of(goal).collect(),
            awaited: plan
                .0
                .get(goal)?
                .depends_on
                .iter()
                .filter(|it| plan.is_unfinished(it))
                .cloned()
                .collect(),
            must_land: view.must_land(goal),
        })
    }
}

impl Operation for CompleteGoal {
    type Reply = GoalDone;

    const NAME: &str = "complete_goal";
    const ABOUT: &str = "Complete a goal with evidence, and take the next ready one.";

    fn run(self, context: &Context) -> Result<GoalDone> {
        let goal = GoalId::from(&*self.goal_id);
        let complete = || {
            assignment::with_checkout_and(
                context,
                |settings| RequiredChecks::for_goal(context, &goal, settings),
                |checkout, required| self.complete(context, checkout, required),
            )
        };
        match &context.workspace.git {
            Some(git) => git.at_one_moment(complete),
            None => complete(),
        }
    }
}

// That a project has no test, which is said once.
empty_note!(ToldOfNoTests = "no-tests");

/// It also surveys what has landed, with this work, if the next goal or the log is waiting to know.
fn its_work(context: &Context, goal: &GoalId, checkout: &CheckoutState) -> Result<Option<Work>> {
    let (is_open, is_due) =
        context.read(|view| Ok((view.plan().is_unfinished(goal), survey::is_due(view.state))))?;
    let work =
        if is_open { work::of_goal(context, goal, &assignment::mark(checkout))? } else { None };
    if is_due || survey::is_required(context) {
        let done = |work: &Work| Done {
            seq: u64::MAX,
            by: context.by.clone(),
            work: work.clone(),
            ..Done::default()
        };
        survey::take_with(context, work.as_ref().map(done));
    }
    Ok(work)
}

impl CompleteGoal {
    fn complete(
        self,
        context: &Context,
        checkout: &CheckoutState,
        required: RequiredChecks,
    ) -> Result<GoalDone> {
        let (goal, force) = (GoalId::from(&*self.goal_id), self.force.unwrap_or(false));
        let scope_doubts = scope_changes::doubts(context, &goal)?;
        let completed = GoalCompleted {
            goal: goal.clone(),
            validation: self.validation.into(),
            notes: self.notes.map(Into::into),
            commit: checkout.revision.commit.clone(),
            uncommitted: checkout.revision.uncommitted.clone(),
            explanation: self.explanation.map(String::from).filter(|it| !it.trim().is_empty()),
            ..GoalCompleted::default()
        };
        let work = its_work(context, &goal, checkout)?;
        let (completion, next) = assignment::write(context, checkout, |tx| {
            let view = tx.view();
            if view.goal(&goal).checks != required.checks {
                refuse!(
                    Outdated,
                    "the checks of goal {} changed just now",
                    text::name(&goal),
                    hint = "Call complete_goal again"
                );
            }
            let holder = view.track.holds.get(&goal).map_or(&tx.by, |hold| &hold.by).clone();
            let mut findings = required.findings(&view)?;
            findings.review.doubts.extend(scope_doubts.clone());
            let work = work.clone().map(|it| Work { failing: required.failing(&view), ..it });
            let events = goals::complete(
                &view,
                GoalCompleted { work, ..completed.clone() },
                findings,
                &checkout.settings,
                force,
            )?;
            if !tx.emit(events)? {
                return Ok((None, Offer::Step(NextStep::of(&tx.view()))));
            }
            tx.emit_claims(rules::end_goal(&tx.claims(), &holder))?;
            survey::record_findings(tx, false)?;
            let completion = GoalCompletion::of(&tx.view(), &goal);
            let offer = match tx.view().focus() {
                Focus::Ready(goal) => assignment::take(tx, &goal, checkout, true)?,
                Focus::Nothing => assignment::nothing_ready(&tx.view()),
                _ => Offer::Step(NextStep::of(&tx.view())),
            };
            Ok((completion, offer))
        })?;
        let lacks_tests = required.lacks_tests()
            && context.notes().get::<ToldOfNoTests>("").is_none()
            && context.notes().put("", &ToldOfNoTests).is_ok();
        Ok(GoalDone { goal, completion, next, lacks_tests })
    }
}
