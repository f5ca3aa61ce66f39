//! Guarding an agent's edits and shell commands.

use std::rc::Rc;

use super::route::{self, Batch};
use super::{recent_edits, release};
use crate::base::time::Time;
use crate::domain::Actor;
use crate::domain::fleet::events::File;
use crate::domain::fleet::presence::Presence;
use crate::domain::fleet::release::Selection;
use crate::domain::fleet::rules::{Access, Conflict, Ruling};
use crate::domain::project::TrackView;
use crate::domain::project::rows::Tracks;
use crate::ops::{Context, signs_of_life};
use crate::workspace::file::Target;

/// How many of a denial's conflicts are given in full.
pub const CONFLICTS_SHOWN: usize = 4;

#[derive(Default)]
pub struct Guarded {
    pub denial: Option<Denied>,
    pub notice: Option<Notice>,
    pub fault: Option<String>,
}

pub struct Denied {
    pub by: Actor,
    pub now: Time,
    /// What was asked for, by [`Conflict::index`].
    pub files: Vec<File>,
    /// At least one.
    pub conflicts: Vec<Conflict>,
    /// The holders' goals, for the conflicts that are given in full.
    pub goals: Vec<Option<HeldGoal>>,
}

pub struct HeldGoal {
    pub id: String,
    pub label: String,
}

/// For the model, about a call that goes ahead.
pub enum Notice {
    /// The same paths are being changed in other checkouts.
    Elsewhere(Vec<Conflict>),
    /// The call commits others' changes.
    Commits(Vec<Conflict>),
}

/// Rules on all the files together: if one is denied, none is claimed.
pub fn guard(
    caller: &Context,
    targets: &[Target],
    access: Access,
    presence: &dyn Fn(&mut Presence),
) -> Guarded {
    let mut batches = route::batches(caller, targets);
    batches.retain(|batch| !batch.context.workspace.hooks_are_off());
    // No lock may be held on one log while another is waited for.
    if batches.iter().any(|batch| !Rc::ptr_eq(&batch.context.log, &caller.log)) {
        caller.log.store.read_twice(false);
    }
    // Two logs share no transaction, so both are asked before either is claimed in.
    if batches.len() > 1 && matches!(access, Access::Edit(_)) {
        let guarded = guard_batches(caller, &batches, Access::Write, presence);
        if guarded.denial.is_some() {
            return guarded;
        }
    }
    guard_batches(caller, &batches, access, presence)
}

fn guard_batches(
    caller: &Context,
    batches: &[Batch],
    access: Access,
    presence: &dyn Fn(&mut Presence),
) -> Guarded {
    let mut guarded = Guarded::default();
    let mut taken: Vec<(&Context, Vec<File>)> = Vec::new();
    for batch in batches {
        let (Context { log, by, .. }, decide) = (&batch.context, || batch.decide(access));
        let (decided, reported) = match batch.is_in_log_of(caller) {
            true => (decide(), Ok(())),
            false => signs_of_life::around(log, by, presence, decide),
        };
        let mut decided = match decided {
            Ok(decided) => decided,
            Err(error) => {
                guarded.fault = Some(error.to_string());
                continue;
            }
        };
        if decided.unrecorded.is_some() {
            // A warning that cannot be recorded would be given for ever.
            decided.ruling.denials.retain(|denial| !denial.passes_next_time);
        }
        let failure = decided.unrecorded.or(reported.err()).map(|error| error.to_string());
        guarded.fault = failure.or(decided.misconfigured).or(guarded.fault);
        if !decided.ruling.denials.is_empty() {
            guarded.denial = Some(denied(batch, decided.ruling.denials));
            // This undoes the claims in one log after losing a race in another. If it fails too,
            // they lapse.
            for (context, files) in &taken {
                let _ = release::in_log(context, Selection::JustTaken(files));
            }
            return guarded;
        }
        let Ruling { elsewhere, committed, .. } = decided.ruling;
        if !elsewhere.is_empty() {
            guarded.notice = Some(Notice::Elsewhere(elsewhere));
        } else if !committed.is_empty() {
            guarded.notice = Some(Notice::Commits(committed));
        }
        taken.push((&batch.context, decided.ruling.taken));
    }
    if matches!(access, Access::Edit(_)) {
        batches.iter().for_each(|batch| recent_edits::note(&batch.context, &batch.files));
    }
    guarded
}

fn denied(batch: &Batch, conflicts: Vec<Conflict>) -> Denied {
    let Batch { context, files, .. } = batch;
    let goal = |it: &Conflict| context.read(|view| Ok(goal_of(view, &it.standing.holder))).ok()?;
    let goals = conflicts.iter().take(CONFLICTS_SHOWN).map(goal).collect();
    Denied { by: context.by.clone(), now: Time::now(), files: files.clone(), conflicts, goals }
}

/// The goal that `holder` has on any open track.
fn goal_of(view: &TrackView, holder: &Actor) -> Option<HeldGoal> {
    view.state.get::<Tracks>("").open.iter().find_map(|&id| {
        let view = TrackView::new(view.state, view.caller, id);
        let mut holds = view.track.holds.iter().filter(|(_, hold)| hold.by.session.is_some());
        let (goal, _) = holds.find(|(_, hold)| hold.by.works_with(holder))?;
        Some(HeldGoal { id: goal.to_string(), label: view.label(goal) })
    })
}
