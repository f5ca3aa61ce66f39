//! Giving the caller a goal.

use std::collections::BTreeSet;

use serde::Serialize;

use super::parts::{self, Excerpt, GoalCard, NextStep, WhereLeft};
use super::traces::{Traces, traces};
use crate::base::threads::side_by_side;
use crate::domain::fleet::rules;
use crate::domain::landing::rows::Mark;
use crate::domain::project::TrackView;
use crate::domain::project::goals::{self, CheckoutState, Wait};
use crate::domain::project::rows::Completion;
use crate::domain::steering::mail::{self, Said};
use crate::domain::{Actor, GoalId};
use crate::error::Result;
use crate::log::Seq;
use crate::ops::fleet::messages;
use crate::ops::landing::absence::{self, Absent};
use crate::ops::{Context, Tx};
use crate::tasks::revisions::Present;
use crate::tasks::settings;

const WAITING_SHOWN: usize = 40;

#[derive(Serialize)]
pub struct Assignment {
    pub offer: Offer,
    /// The dependencies of the caller's goal whose work this checkout lacks.
    pub unmerged: Vec<Absent>,
}

#[derive(Serialize)]
pub enum Offer {
    Taken(Box<Taken>),
    /// The caller stays where it was.
    Step(NextStep),
    ProjectComplete(Completion),
    NoGoals {
        next_action: String,
    },
    AllCompleted {
        next_action: String,
    },
    NoneReady {
        waiting: Excerpt<(GoalId, Option<Wait>)>,
        blockers: Excerpt<String>,
    },
}

#[derive(Serialize)]
pub struct Taken {
    pub goal: GoalCard,
    /// The session that had it.
    pub from: Option<Actor>,
    /// The claims that came with it.
    pub files: Vec<String>,
    pub position: Option<WhereLeft>,
    pub notes: Vec<Said>,
    /// Of its last agent's work, if that was another.
    pub traces: Traces,
    /// The event that last changed its words.
    #[serde(skip)]
    pub rewritten: Option<Seq>,
}

/// Runs `work` with the state of the checkout, and keeps that for a review if all goes well.
pub fn with_checkout<T>(
    context: &Context,
    work: impl FnOnce(&CheckoutState) -> Result<T>,
) -> Result<T> {
    with_checkout_and(context, |_| Ok(()), |checkout, ()| work(checkout))
}

/// The same, with what `gather` finds from the settings while git stores the uncommitted work.
pub fn with_checkout_and<F, T>(
    context: &Context,
    gather: impl FnOnce(&BTreeSet<String>) -> Result<F>,
    work: impl FnOnce(&CheckoutState, F) -> Result<T>,
) -> Result<T> {
    let (workspace, present) = (&context.workspace, Present::take(&context.workspace));
    let (revision, settings) = (present.revision.clone(), settings::read(&workspace.root));
    let (snapshot, facts) = side_by_side(|| present.snapshot(workspace), || gather(&settings));
    let outcome = work(&CheckoutState { revision, snapshot, settings }, facts?)?;
    if workspace.log.exists() || context.remote.is_some() {
        present.keep(workspace);
    }
    Ok(outcome)
}

/// Runs a transaction that may start a goal, and then asks git whether this checkout has the work
/// that the goal builds on.
pub fn write<T>(
    context: &Context,
    checkout: &CheckoutState,
    mut decide: impl FnMut(&mut Tx) -> Result<(T, Offer)>,
) -> Result<(T, Assignment)> {
    // In the same transaction, which has already decoded the plan.
    let ((outcome, mut offer), sought) =
        context.write(|tx| Ok((decide(tx)?, absence::dependencies(&tx.view()))))?;
    if let Offer::Taken(taken) = &mut offer {
        taken.traces.elsewhere.iter_mut().for_each(|place| place.locate(context));
        messages::note_read(context, 0, taken.rewritten);
    }
    // The events are recorded, so nothing may fail the call any more.
    let unmerged = absence::among(context, sought, || mark(checkout)).unwrap_or_default();
    Ok((outcome, Assignment { offer, unmerged }))
}

pub fn mark(checkout: &CheckoutState) -> Mark {
    Mark { head: checkout.revision.commit.clone(), snapshot: checkout.snapshot.clone() }
}

/// Starts `goal` for the caller.
pub fn take(
    tx: &mut Tx,
    goal: &str,
    checkout: &CheckoutState,
    is_automatic: bool,
) -> Result<Offer> {
    let holder = tx.view().track.holds.get(goal).map(|hold| hold.by.clone());
    let is_anothers = tx.view().goal(goal).worker.as_ref().is_some_and(|(by, _)| *by != tx.by);
    let traces = is_anothers.then(|| traces(&tx.view(), goal)).flatten().unwrap_or_default();
    let has_moved = tx.emit(goals::start(&tx.view(), goal, checkout, is_automatic)?)?;
    let from = holder.filter(|it| has_moved && !it.is(&tx.by));
    let claims = from.as_ref().and_then(|from| rules::hand_over(&tx.claims(), from, goal));
    let files = claims.iter().flat_map(|it| &it.claims).map(|it| it.file.shown().into()).collect();
    tx.emit_claims(claims)?;
    let view = tx.view();
    Ok(Offer::Taken(Box::new(Taken {
        goal: GoalCard::of(&view, goal),
        from: from.filter(|it| it.session.is_some()),
        files,
        traces,
        rewritten: view.goal(goal).rewritten,
        notes: mail::notes(&view, Some(goal), 8),
        position: view
            .position(Some(goal))
            .saved
            .as_ref()
            .map(|_| WhereLeft::of(&view, Some(goal))),
    })))
}

pub fn nothing_ready(view: &TrackView) -> Offer {
    let (plan, next_action) = (view.plan(), view.derived_action(None));
    let waiting = plan.unfinished().map(|(id, _)| (id.clone(), goals::waits_for(view, &plan, id)));
    match (&view.track.completion, plan.unfinished().count()) {
        (Some(completion), _) => Offer::ProjectComplete(completion.clone()),
        _ if plan.0.is_empty() => Offer::NoGoals { next_action },
        (_, 0) => Offer::AllCompleted { next_action },
        (_, unfinished) => Offer::NoneReady {
            waiting: Excerpt::of(waiting, WAITING_SHOWN, unfinished),
            blockers: parts::blockers(view, 10),
        },
    }
}
