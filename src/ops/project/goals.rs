//! Tools for goals.

use schemars::JsonSchema;
use serde::Deserialize;

use super::status;
use crate::base::text;
use crate::domain::fleet::rules;
use crate::domain::project::events::GoalCompleted;
use crate::domain::project::goals::CheckoutState;
use crate::domain::project::plan::GoalChange;
use crate::domain::project::rows::{AFFECTED, Status};
use crate::domain::project::{Focus, TrackView, goals, plan};
use crate::domain::refuse;
use crate::error::{Error, Result};
use crate::ops::arguments::{Id, Text};
use crate::ops::checks::proof::RequiredChecks;
use crate::ops::operation::Operation;
use crate::ops::{Context, Tx};
use crate::tasks::settings;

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

impl Operation for SetGoals {
    type Reply = String;

    const NAME: &str = "set_goals";
    const ABOUT: &str = "Set the goal list. Unfinished goals left out are dropped; fields left out keep their values.";

    fn run(self, context: &Context) -> Result<String> {
        let changes: Vec<_> = (self.goals.into_iter())
            .map(|goal| GoalChange {
                id: goal.id.into(),
                title: goal.title.map(Into::into),
                description: goal.description.map(Into::into),
                status: goal.status,
                checks: goal.checks.map(|ids| {
                    ids.iter()
                        .map(|id| {
                            if text::same(id, AFFECTED) { AFFECTED } else { id.trim() }.into()
                        })
                        .collect()
                }),
                depends_on: goal.depends_on.map(|ids| ids.into_iter().map(Into::into).collect()),
            })
            .collect();
        let starts = changes.iter().any(|change| change.status == Some(Status::Active));
        let outset = if starts { outset(context) } else { CheckoutState::default() };
        context.write(|tx| {
            let was_complete = tx.view().track.completion.is_some();
            let mut outcome = plan::set_goals(&tx.view(), &changes, self.merge.unwrap_or(false))?;
            for (_, hold) in tx.view().track.holds.clone().iter().filter(|(goal, _)| outcome.dropped.contains(goal)) {
                tx.emit_claims(rules::end_goal(&tx.claims(), &hold.by))?;
            }
            tx.emit(outcome.events)?;
            if let Some(goal) = outcome.start {
                match take(tx, &goal, &outset) {
                    Err(Error::Refused(_)) => outcome.unmoved.push(goal),
                    taken => _ = taken?,
                }
            }
            let view = tx.view();
            let mut reply = format!(
                "Goals set: {} added, {} changed, {} dropped. Now {}.\n",
                outcome.added,
                outcome.changed,
                outcome.dropped.len(),
                status::goal_counts(&view.plan())
            );
            if was_complete && view.track.completion.is_none() {
                reply += "The project is reopened.\n";
            }
            if !outcome.unmoved.is_empty() {
                reply += &format!(
                    "Status kept for {}: completed, held by another session, not ready, or not the first marked active.\n",
                    text::names(&outcome.unmoved, 20)
                );
            }
            let given_checks = changes.iter().filter(|change| change.checks.is_some()).map(|change| &change.id);
            let weakened = text::names(given_checks.filter(|id| view.goal(id).dropped_checks().next().is_some()), 20);
            if !weakened.is_empty() {
                reply += &format!("Checks were removed from {weakened} after work began, which shows as an override.\n");
            }
            outcome.rewritten.retain(|goal| view.position(Some(goal)).written.is_some());
            if !outcome.rewritten.is_empty() {
                let goals = text::names(&outcome.rewritten, 20);
                reply += &format!("The saved position is kept for {goals}. If that is now different work, give it a new id.\n");
            }
            reply += &next_step(&view);
            if !outcome.dropped.is_empty() {
                reply += &format!("Dropped (merge: true drops none): {}", text::names(&outcome.dropped, usize::MAX));
            }
            Ok(reply)
        })
    }
}

fn outset(context: &Context) -> CheckoutState {
    CheckoutState { commit: context.head_commit(), terms: settings::read(&context.workspace.root) }
}

/// One line on where the caller stands.
pub fn next_step(view: &TrackView) -> String {
    match view.focus() {
        Focus::Own(goal) => format!("current goal: {}\n", view.label(&goal)),
        focus => match focus.goal() {
            Some(goal) => format!("Next: call next_goal, which gives {}\n", view.label(goal)),
            None => format!("Next: {}\n", view.derived_action(None)),
        },
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct NextGoal {
    /// Switch to this goal, or take it over
    goal_id: Option<Id>,
}

impl Operation for NextGoal {
    type Reply = String;

    const NAME: &str = "next_goal";
    const ABOUT: &str = "Get your current goal and its next action, or take the next ready one.";

    fn run(self, context: &Context) -> Result<String> {
        let outset = outset(context);
        write_taking(context, |tx| {
            let offered = || tx.view().focus().goal().map(str::to_owned);
            match self.goal_id.as_deref().map(str::to_owned).or_else(offered) {
                Some(goal) => take(tx, &goal, &outset),
                None => Ok(nothing_ready(&tx.view())),
            }
        })
    }
}

/// Runs a transaction that may start a goal, and then asks git whether this checkout has the work
/// that the goal builds on.
fn write_taking(
    context: &Context,
    mut decide: impl FnMut(&mut Tx) -> Result<String>,
) -> Result<String> {
    let (mut reply, needs) = context.write(|tx| {
        let reply = decide(tx)?;
        let (view, plan) = (tx.view(), tx.view().plan());
        let needs = view
            .own_goal()
            .and_then(|goal| plan.0.get(goal))
            .into_iter()
            .flat_map(|step| &step.depends_on);
        let needs =
            needs.filter_map(|need| Some((need.clone(), view.goal(need).evidence.clone()?)));
        Ok((reply, needs.take(10).collect::<Vec<_>>()))
    })?;
    let missing = needs.iter().filter_map(|(need, evidence)| {
        let (git, commit) = (context.workspace.git.as_ref()?, evidence.commit.as_deref()?);
        // Agents often complete a goal and only then commit it.
        let branch = evidence
            .branch
            .as_deref()
            .filter(|branch| context.by.branch.as_deref() != Some(branch));
        let commit =
            branch.and_then(|branch| git.commit_after(commit, branch)).unwrap_or(commit.to_owned());
        let is_here = git.head().as_ref() == Some(&commit) || git.has_commit(&commit);
        (!is_here).then(|| (text::name(need), text::name(text::head(&commit, 12))))
    });
    reply.extend(missing.map(|(need, commit)| format!("\nThe work of its dependency {need} reaches commit {commit}, which is not in this checkout. Merge it first.")));
    Ok(reply)
}

/// Starts `goal` for the caller, and describes it.
fn take(tx: &mut Tx, goal: &str, outset: &CheckoutState) -> Result<String> {
    let holder =
        tx.view().track.holds.get(goal).map(|hold| hold.by.clone()).filter(|it| !it.is(&tx.by));
    let events = goals::start(&tx.view(), goal, outset)?;
    let moved = tx.emit(events)?;
    let claims = holder
        .as_ref()
        .filter(|_| moved)
        .and_then(|from| rules::hand_over(&tx.claims(), from, goal));
    let files = claims.iter().flat_map(|it| &it.claims).map(|claim| claim.file.shown());
    let files = Some(text::names(files, 10))
        .filter(|it| !it.is_empty())
        .map(|it| format!(", with its claims on {it}"));
    tx.emit_claims(claims)?;
    let view = tx.view();
    let mut reply = format!("current goal: {}\n", view.label(goal));
    if let Some(holder) = holder.filter(|holder| moved && holder.session.is_some()) {
        reply += &format!("Taken over from {}{}.\n", holder.name(), files.unwrap_or_default());
    }
    if let Some(description) = &view.goal(goal).description {
        reply += &status::long_block(description, 12_000);
    }
    reply.extend(status::checks_of(&view.goal(goal)).map(|checks| format!("Its {checks}.\n")));
    if view.position(Some(goal)).saved.is_some() {
        reply += &status::position(&view, Some(goal));
    }
    Ok(reply + "When it is done and validated, call complete_goal with the evidence.")
}

fn nothing_ready(view: &TrackView) -> String {
    const SHOWN: usize = 40;
    let plan = view.plan();
    let unfinished = plan.unfinished().count();
    if view.track.completion.is_some() {
        return status::completion(view) + "For new work, call init_project.";
    } else if plan.0.is_empty() {
        return format!("No goals are set. Next: {}", view.derived_action(None));
    } else if unfinished == 0 {
        return format!("All goals are completed. Next: {}", view.derived_action(None));
    }
    let mut reply = "No goal is ready:\n".to_owned();
    for (goal, step) in plan.unfinished().take(SHOWN) {
        reply += &format!(
            "- {} {}\n",
            text::name(goal),
            text::clip(&goals::waits_for(view, &plan, goal, step), 300)
        );
    }
    if unfinished > SHOWN {
        reply += &format!(
            "[Shown {SHOWN} of {unfinished}. For all of them, call status with offset: 0.]\n"
        );
    }
    reply + &status::list("Open blockers", view.blocker_lines(), view.track.open_blockers.len(), 10)
}

#[derive(Deserialize, JsonSchema)]
pub struct CompleteGoal {
    goal_id: Id,
    /// What you ran and what it showed
    validation: Text,
    notes: Option<Text>,
    /// Override checks; this is logged
    force: Option<bool>,
}

impl Operation for CompleteGoal {
    type Reply = String;

    const NAME: &str = "complete_goal";
    const ABOUT: &str = "Complete a goal with evidence, and take the next ready one.";

    fn run(self, context: &Context) -> Result<String> {
        let (outset, required) =
            (outset(context), RequiredChecks::for_goal(context, &self.goal_id)?);
        let completed = GoalCompleted {
            goal: self.goal_id.into(),
            validation: self.validation.into(),
            notes: self.notes.map(Into::into),
            commit: outset.commit.clone(),
            proofs: None,
            overridden: None,
        };
        write_taking(context, |tx| {
            let name = text::name(&completed.goal);
            let holder = tx
                .view()
                .track
                .holds
                .get(&completed.goal)
                .map_or(tx.by.clone(), |hold| hold.by.clone());
            let (goal, mut findings) =
                (tx.view().goal(&completed.goal), required.findings(&tx.view()));
            if goal.checks != required.checks {
                refuse!(
                    Outdated,
                    "the checks of goal {name} changed just now",
                    hint = "Call complete_goal again"
                );
            }
            if let Some(promise) = goal
                .promise
                .as_ref()
                .filter(|it| !it.checks.is_empty() || findings.has_unmended_failure)
            {
                findings.weakenings.extend(settings::weakenings(&promise.terms, &outset.terms));
            }
            let events = goals::complete(
                &tx.view(),
                completed.clone(),
                findings,
                self.force.unwrap_or(false),
            )?;
            if !tx.emit(events)? {
                return Ok(format!(
                    "Goal {name} was already completed.\n{}",
                    next_step(&tx.view())
                ));
            }
            tx.emit_claims(rules::end_goal(&tx.claims(), &holder))?;
            let view = tx.view();
            let basis =
                view.goal(&completed.goal).evidence.as_ref().map(|evidence| evidence.basis());
            let mut reply = format!(
                "Goal {name} completed ({}). Now {}.\n",
                text::line(&basis.unwrap_or_default(), 600),
                status::goal_counts(&view.plan())
            );
            let open =
                text::names(view.track.blockers_of(&completed.goal).map(|n| format!("#{n}")), 10);
            if !open.is_empty() {
                reply +=
                    &format!("Its blocker {open} is still open: close it with resolve_blocker.\n");
            }
            let plan = view.plan();
            let early = text::names(plan.awaited(&plan.0[&completed.goal]), 10);
            if !early.is_empty() {
                reply += &format!("It depends on {early}, which is not completed.\n");
            }
            drop(plan);
            let next = match view.focus() {
                Focus::Ready(goal) => take(tx, &goal, &outset)?,
                Focus::Nothing => nothing_ready(&view),
                _ => next_step(&view),
            };
            Ok(reply + &next)
        })
    }
}
