//! What a person can record.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agents;
use crate::base::text;
use crate::domain::fleet::rules;
use crate::domain::landing::queue;
use crate::domain::project::events::{DecisionRecorded, TrackClosed};
use crate::domain::project::plan::GoalChange;
use crate::domain::project::rows::{AFFECTED, Status};
use crate::domain::project::{Events, TrackView, intent, notes, revising, tracks};
use crate::domain::sharing::clashes;
use crate::domain::sharing::events::SharingEvent;
use crate::domain::steering::events::{Addressee, MessageSent, WorkStopped};
use crate::domain::steering::rows::Stops;
use crate::domain::steering::stops;
use crate::domain::{Event, GoalId, TaskId, refuse};
use crate::error::Result;
use crate::ops::arguments::{Id, Text};
use crate::ops::checks::check_not_hidden;
use crate::ops::landing::survey;
use crate::ops::operation::{Group, Operation};
use crate::ops::{Context, Invocation, Tx};
use crate::tasks::catalog::Catalog;

/// What a command added to the log.
#[derive(Default, Serialize)]
pub struct Recorded {
    /// The goal that it was about.
    pub id: Option<GoalId>,
    /// The number of the last event. Null if nothing changed.
    pub seq: Option<u64>,
    /// The ids of the agents that will be told at their next step.
    pub recipients: Vec<String>,
    #[serde(skip)]
    pub recipient_names: Vec<String>,
    #[serde(skip)]
    pub events: Vec<Event>,
}

/// Outside an agent's shell, the caller is a person, and the log has their name.
pub fn open(invocation: &Invocation) -> Result<Context> {
    let mut context = invocation.open()?;
    if context.by.is_at_shell() {
        let name = crate::workspace::user_name(&context.workspace);
        context.by.person = Some(text::line(&name.unwrap_or_default(), 100));
    }
    Ok(context)
}

pub fn only_a_person(context: &Context, act: &str) -> Result<()> {
    if context.by.person.is_none() {
        refuse!(
            ForPeople,
            "only a person can {act}, and this is an agent's shell",
            hint = "Ask the user to do it in a terminal of their own"
        );
    }
    Ok(())
}

/// Runs one transaction, in which `decide` gives the goal that it is about.
fn record(
    context: &Context,
    mut decide: impl FnMut(&mut Tx) -> Result<Option<GoalId>>,
) -> Result<Recorded> {
    let (id, before, after) = context.write(|tx| {
        let before = tx.update.last_seq();
        Ok((decide(tx)?, before, tx.update.last_seq()))
    })?;
    Ok(context.log.view(|state| {
        let told = agents::yet_to_hear(state, before + 1..=after);
        Recorded {
            id: id.clone(),
            seq: (after > before).then_some(after),
            recipients: told.iter().filter_map(|it| it.id()).collect(),
            recipient_names: told.iter().map(|it| it.name()).collect(),
            events: (before + 1..=after).filter_map(|seq| state.event(seq)).collect(),
        }
    })?)
}

fn on_track(
    context: &Context,
    rule: impl Fn(&TrackView) -> crate::domain::Result<Events>,
) -> Result<Recorded> {
    record(context, |tx| tx.emit(rule(&tx.view())?).map(|_| None))
}

/// Applies a rule to one goal. If that takes the goal from its holder, the claims for it end too.
pub fn on_goal(
    context: &Context,
    goal: &str,
    rule: impl Fn(&TrackView, &str) -> crate::domain::Result<Events>,
) -> Result<Recorded> {
    record(context, |tx| {
        let holder = tx.view().track.holds.get(goal).map(|hold| hold.by.clone());
        tx.emit(rule(&tx.view(), goal)?)?;
        if let Some(holder) = holder.filter(|_| !tx.view().track.holds.contains_key(goal)) {
            tx.emit_claims(rules::end_goal(&tx.claims(), &holder))?;
        }
        Ok(Some(goal.into()))
    })
}

/// `track` is started if there is none of that name.
pub fn start(
    context: &Context,
    objective: &str,
    scope: Option<(Option<&str>, &str)>,
    track: Option<&str>,
) -> Result<Recorded> {
    record(context, |tx| {
        let (scope_file, objective) = (scope.and_then(|it| it.0), Some(objective));
        let (id, events) =
            intent::init(&tx.view(), &intent::Init { objective, scope_file, reset: false, track })?;
        tx.track = id;
        let earlier = tx.view().track.objective.clone();
        if let Some(earlier) =
            earlier.filter(|it| objective.is_some_and(|new| !text::same(it, new)))
        {
            refuse!(
                WouldReplaceWork,
                "work is under way here, with this objective:\n{}",
                text::block(&earlier, 400),
                hint = "`scope amend TEXT` extends it, and `scope start --track NAME` begins \
                    separate work"
            );
        }
        tx.emit(events)?;
        tx.emit(
            scope
                .map(|(_, text)| intent::record_base(&tx.view(), None, text))
                .transpose()?
                .unwrap_or_default(),
        )?;
        Ok(None)
    })
}

/// Each must be a task of the project, or `affected`.
fn known_checks(context: &Context, goal: &mut GoalChange) -> Result<Catalog> {
    let catalog = Catalog::discover(&context.workspace);
    for check in goal.checks.iter_mut().flatten() {
        if text::same(check, AFFECTED) {
            *check = AFFECTED.into();
        } else if catalog.task(check).is_none() {
            check_not_hidden(&catalog, check)?;
            let ids = catalog.tasks.iter().map(|task| task.id.as_str()).chain([AFFECTED]);
            refuse!(
                UnknownTask,
                "there is no task {}.{} `scope task list` shows them",
                text::name(check),
                text::suggestion(check, ids)
            );
        }
    }
    Ok(catalog)
}

/// An empty id is made up.
pub fn add_goal(context: &Context, mut goal: GoalChange, is_first: bool) -> Result<Recorded> {
    let commit = context.head_commit();
    let has_checks = known_checks(context, &mut goal)?.has_checks();
    goal.checks = goal.checks.or(has_checks.then(|| vec![TaskId::from(AFFECTED)]));
    record(context, |tx| {
        let id = if goal.id.is_empty() { revising::unused_id(&tx.view()) } else { goal.id.clone() };
        tx.emit(revising::add(
            &tx.view(),
            GoalChange { id: id.clone(), ..goal.clone() },
            commit.clone(),
        )?)?;
        if is_first {
            tx.emit(revising::reorder(&tx.view(), &id, None)?)?;
        }
        Ok(Some(id))
    })
}

/// `seen` is the goal's stamp, from when the edit was begun.
pub fn edit_goal(context: &Context, mut goal: GoalChange, seen: Option<&str>) -> Result<Recorded> {
    known_checks(context, &mut goal)?;
    on_goal(context, &goal.id, |view, id| {
        revising::guard_stamp(view, id, seen)?;
        revising::edit(view, goal.clone())
    })
}

pub fn accept(context: &Context, goal: &str) -> Result<Recorded> {
    only_a_person(context, "accept a goal")?;
    survey::take(context);
    record(context, |tx| {
        match queue::take_on_trust(&tx.view(), goal) {
            Some(landed) => tx.emit_landed(tx.track, landed)?,
            None => _ = tx.emit(revising::accept(&tx.view(), goal)?)?,
        }
        Ok(Some(goal.into()))
    })
}

pub fn answer(context: &Context, number: u64, answer: &str) -> Result<Recorded> {
    on_track(context, |view| {
        Ok(Vec::from_iter(notes::resolve(view, number, Some(answer))?.map(Into::into)))
    })
}

pub fn decide(
    context: &Context,
    text: &str,
    supersedes: Option<u64>,
    for_project: bool,
) -> Result<Recorded> {
    on_track(context, |view| {
        let decision = notes::decide(view, text, supersedes)?;
        Ok(vec![DecisionRecorded { for_project: for_project.then_some(true), ..decision }.into()])
    })
}

/// The first document is the base.
pub fn amend(context: &Context, title: Option<&str>, text: &str) -> Result<Recorded> {
    on_track(context, |view| match view.track.documents.is_empty() {
        true => Ok(intent::first_base(view, title, text)),
        false => intent::add_addendum(view, title, text),
    })
}

pub fn close_track(context: &Context, name: &str) -> Result<Recorded> {
    only_a_person(context, "close a track")?;
    record(context, |tx| {
        tx.track = tracks::chosen(tx.update, name)?;
        tx.emit((!tx.view().track.is_closed).then_some(TrackClosed {})).map(|_| None)
    })
}

pub fn settle(context: &Context, goal: Option<&str>, all: bool) -> Result<Recorded> {
    only_a_person(context, "settle a clash")?;
    record(context, |tx| {
        let settled = clashes::settle(tx.update, tx.track, goal, all)?;
        tx.update.emit(&tx.by, tx.track, settled.into_iter().map(SharingEvent::from))?;
        Ok(goal.map(Into::into))
    })
}

/// With the session's whole id.
fn addressee(view: &TrackView, given: &Addressee) -> Result<Addressee> {
    if let Some(goal) = &given.goal {
        view.known(goal)?;
    }
    let session =
        given.session.as_ref().map(|name| agents::whole_id(view.state, name)).transpose()?;
    Ok(Addressee { session, ..given.clone() })
}

pub fn tell(context: &Context, text: &str, to: &Addressee) -> Result<Recorded> {
    record(context, |tx| {
        let to = addressee(&tx.view(), to)?;
        if let Some(goal) =
            to.goal.as_ref().filter(|it| tx.view().plan().status(it) == Some(Status::Completed))
        {
            let word = text::for_shell(goal);
            refuse!(
                AlreadyCompleted,
                "goal {} is completed, so nobody would be told",
                text::name(goal),
                hint = "`scope goal reopen {word} --reason TEXT` sends it back"
            );
        }
        tx.emit_steering(MessageSent { text: text.into(), to: to.clone() }).map(|()| to.goal)
    })
}

pub fn stop(context: &Context, reason: &str, of: &Addressee) -> Result<Recorded> {
    record(context, |tx| {
        let of = addressee(&tx.view(), of)?;
        tx.emit_steering(WorkStopped { reason: reason.into(), of: of.clone() }).map(|()| of.goal)
    })
}

pub fn resume(context: &Context, of: &Addressee) -> Result<Recorded> {
    only_a_person(context, "resume stopped work")?;
    record(context, |tx| {
        // The stop of a goal that an agent has dropped is still in force.
        let is_stop = tx.update.get::<Stops>("").0.iter().any(|it| it.is_of(tx.track, of));
        let of = if is_stop { of.clone() } else { addressee(&tx.view(), of)? };
        tx.emit_steering(stops::resume(tx.update, tx.track, &of)?).map(|()| of.goal)
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Tell {
    text: Text,
    goal_id: Option<Id>,
    /// Its id
    to_session: Option<Id>,
}

impl Operation for Tell {
    type Reply = Recorded;

    const NAME: &str = "tell";
    const ABOUT: &str = "Send a message to a goal's agent, to a session, or else to all agents.";
    const GROUP: Group = Group::Fleet;

    fn run(self, context: &Context) -> Result<Recorded> {
        if self.goal_id.is_some() && self.to_session.is_some() {
            refuse!(BadArgument, "give goal_id or to_session, and not both");
        }
        let goal = self.goal_id.as_deref().map(GoalId::from);
        tell(context, &self.text, &Addressee { goal, session: self.to_session.map(Into::into) })
    }
}
