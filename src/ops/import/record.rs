//! Choosing the track for imported work, and recording what it does not have yet.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use crate::base::graph::depth_first;
use crate::base::{limits, text};
use crate::domain::project::events::*;
use crate::domain::project::rows::{FIRST_TRACK, Imported, Status, Track};
use crate::domain::project::{TrackView, intent, plan, tracks};
use crate::domain::{Draft, GoalId, State, TrackId, refuse};
use crate::error::Result;
use crate::integrations::work::{Dated, Item, Work, digest};
use crate::ops::Tx;

#[derive(Default, Serialize)]
pub struct Report {
    pub format: &'static str,
    pub track: String,
    pub track_number: TrackId,
    pub new_track: bool,
    /// Whether the caller works on that track.
    pub joined: bool,
    /// Whether the track had this source already.
    pub repeated: bool,
    pub events: usize,
    pub goals_added: usize,
    pub goals_changed: usize,
    /// How many of those the source holds back.
    pub goals_blocked: usize,
    /// By kind of event.
    pub recorded: BTreeMap<&'static str, usize>,
    pub left_out: Vec<String>,
}

pub fn record(tx: &mut Tx, choice: Option<&str>, work: &Work) -> Result<Report> {
    let own = tx.track;
    let earlier = earlier_import(tx.update, work);
    let (track, new_name) = match earlier {
        Some(track) => (track, None),
        None => destination(tx.update, own, choice, work.format)?,
    };
    // The importing session has done none of this work, so it must not hold the active goals.
    (tx.track, tx.by.session, tx.by.agent) = (track, None, None);
    let mut report = Report {
        format: work.format,
        track: tracks::label(tx.update, track),
        track_number: track,
        joined: track == own,
        repeated: earlier.is_some(),
        left_out: work.left_out.clone(),
        ..Report::default()
    };
    if report.repeated && work.digest.is_some() {
        return Ok(report);
    }
    let goals = compare(&tx.view(), work, &mut report)?;
    let parts = [&work.intent, &work.notes, &work.ending];
    if goals.seen.is_empty() && parts.iter().all(|part| part.is_empty()) {
        return Ok(report);
    }
    if let Some(name) = new_name {
        (report.track, report.new_track) = (name.clone(), true);
        emit(tx, &mut report, [(None, TrackStarted { name }.into())])?;
    }
    let reopening = intent::reopen(&tx.view()).filter(|_| report.goals_added > 0);
    emit(tx, &mut report, reopening.map(|event| (None, event)))?;
    emit(tx, &mut report, work.intent.iter().cloned())?;
    emit(tx, &mut report, goals.events)?;
    emit(tx, &mut report, work.notes.iter().cloned())?;
    let moves = moves(&tx.view(), goals.moved, work.format);
    emit(tx, &mut report, moves)?;
    emit(tx, &mut report, work.ending.iter().cloned())?;
    let mark =
        WorkImported { format: work.format.into(), digest: work.digest.clone(), goals: goals.seen };
    emit(tx, &mut report, [(None, mark.into())])?;
    Ok(report)
}

fn emit(tx: &mut Tx, report: &mut Report, events: impl IntoIterator<Item = Dated>) -> Result<()> {
    for (happened, event) in events {
        let draft = Draft::from(event).happened(happened);
        report.events += 1;
        *report.recorded.entry(draft.kind.name).or_default() += 1;
        tx.update.emit(&tx.by, tx.track, [draft])?;
    }
    Ok(())
}

/// Two projects can use the same ids, so a goal is the same only if it was created then too.
fn earlier_import(state: &State, work: &Work) -> Option<TrackId> {
    (FIRST_TRACK..=tracks::last(state)).rev().find(|track| {
        let known = state.get::<Imported>(track);
        let is_known = |(id, item): (&GoalId, &Item)| {
            known.goals.get(id).is_some_and(|seen| seen.created == item.created)
        };
        known.format == work.format
            && known.digest == work.digest
            && (work.digest.is_some() || work.goals.iter().any(is_known))
    })
}

/// A track with no work, and its name if it has to be started.
fn destination(
    state: &State,
    own: TrackId,
    choice: Option<&str>,
    format: &str,
) -> Result<(TrackId, Option<String>)> {
    let is_free = |track: TrackId| !state.get::<Track>(track).has_work();
    let unused = tracks::last(state) + 1;
    let Some(name) = choice.map(str::trim) else {
        if is_free(own) {
            return Ok((own, None));
        }
        let mut names = (1..).map(|n| if n == 1 { format.into() } else { format!("{format}-{n}") });
        return Ok((unused, names.find(|name| tracks::named(state, name).is_none())));
    };
    match tracks::chosen(state, name) {
        Ok(track) if is_free(track) => Ok((track, None)),
        Ok(_) => refuse!(
            WouldReplaceWork,
            "track {} has work already",
            text::name(name),
            hint = "Give --track a new name"
        ),
        Err(error) if name.starts_with('#') => Err(error.into()),
        Err(_) if name.is_empty() || name.len() > limits::ID || name.contains(text::is_active) => {
            refuse!(BadArgument, "a track's name is one line of 1 to {} bytes", limits::ID)
        }
        Err(_) => Ok((unused, Some(name.into()))),
    }
}

/// How the source's goals differ from what was last imported. What the source has not changed
/// stays as the track has it, even if it was edited or dropped there.
#[derive(Default)]
struct Changes<'w> {
    events: Vec<Dated>,
    moved: Vec<&'w Item>,
    seen: Vec<ImportedGoal>,
}

fn compare<'w>(view: &TrackView, work: &'w Work, report: &mut Report) -> Result<Changes<'w>> {
    let (plan, known) = (view.plan(), view.state.get::<Imported>(view.id));
    let (mut changes, mut specs) = (Changes::default(), IndexMap::new());
    let goal = |id: &str| format!("goal {}", text::name(id));
    let edge = |id: &str, on: &str| format!("{}, on {}", goal(id), text::name(on));
    let mut lose = |place: String, what: &str| report.left_out.push(format!("{place}: {what}"));
    for (id, item) in &work.goals {
        let is_unfinished = || plan.status(id).is_some_and(|status| status != Status::Completed);
        if item.is_deleted && !(known.goals.contains_key(id) && is_unfinished()) {
            continue;
        }
        let mut spec = item.spec.clone();
        spec.depends_on.retain(|on| {
            let exists = work.goals.contains_key(on) || known.goals.contains_key(on);
            if !exists {
                lose(edge(id, on), "the dependency is not in the source");
            }
            exists
        });
        let (created, status) = (item.created, item.status);
        let now = ImportedGoal { id: id.clone(), created, digest: digest(&spec), status };
        let before = known.goals.get(id);
        match (before, plan.status(id)) {
            (Some(before), _) if *before == now => continue,
            (None, Some(_)) => {
                lose(goal(id), "skipped, as the track has its own goal with this id")
            }
            (Some(_), None) => lose(goal(id), "it has changed, but was dropped from the track"),
            (Some(_), Some(Status::Completed)) => {
                lose(goal(id), "it has changed, but is completed on the track");
            }
            _ => {
                *(if before.is_some() {
                    &mut report.goals_changed
                } else {
                    &mut report.goals_added
                }) += 1;
                report.goals_blocked += usize::from(status == Status::Blocked);
                if before.is_none_or(|before| before.digest != now.digest) {
                    let current = plan::current_spec(view, &plan, id);
                    let current = current.map(|it| digest(&GoalSpec { checks: None, ..it }));
                    if before.is_some_and(|it| {
                        current.is_some_and(|on| on != it.digest && on != now.digest)
                    }) {
                        lose(
                            goal(id),
                            "it had been edited on the track, and the source's title, description and dependencies replace that",
                        );
                    }
                    spec.checks = Some(view.goal(id).checks.clone()).filter(|it| !it.is_empty());
                    spec.depends_on
                        .retain(|on| plan.0.contains_key(on) || !known.goals.contains_key(on));
                    specs.insert(id.clone(), (created.filter(|_| before.is_none()), spec));
                }
                if before.is_none_or(|before| before.status != status) {
                    changes.moved.push(item);
                }
                changes.seen.push(now);
            }
        }
    }
    plan::check_count(plan.0.len() + report.goals_added)?;

    // A completed goal waits for nothing, so it can be in no cycle.
    let mut graph: IndexMap<_, _> =
        plan.unfinished().map(|(id, step)| (id.as_str(), &step.depends_on[..])).collect();
    graph.extend(specs.iter().map(|(id, (_, spec))| (id.as_str(), &spec.depends_on[..])));
    for item in changes.moved.iter().filter(|item| item.status == Status::Completed) {
        graph.insert(&item.spec.id, &[]);
    }
    let needs = |id| graph.get(id).copied().unwrap_or_default().iter().map(|it| &**it);
    let closing = depth_first(graph.keys().copied(), needs).closing;
    for (id, on) in Vec::from_iter(closing.iter().map(|(id, on)| (id.to_string(), on.to_string())))
    {
        lose(edge(&id, &on), "the dependency closes a cycle");
        let current = || (None, plan::current_spec(view, &plan, &id).unwrap_or_default());
        specs.entry(id.clone()).or_insert_with(current).1.depends_on.retain(|it| *it != on);
    }
    for (at, spec) in specs.into_values() {
        match changes.events.last_mut() {
            Some((then, ProjectEvent::GoalsSet(set))) if *then == at => set.goals.push(spec),
            _ => changes.events.push((at, GoalsSet { goals: vec![spec], order: None }.into())),
        }
    }
    Ok(changes)
}

/// Completions come first and oldest first, so that the recent evidence is the most recent.
fn moves(view: &TrackView, mut items: Vec<&Item>, format: &str) -> Vec<Dated> {
    let plan = view.plan();
    items.retain(|item| plan.status(&item.spec.id) != Some(item.status));
    items.sort_by_key(|item| (item.status != Status::Completed, item.moved));
    let event = |item: &Item| -> ProjectEvent {
        let goal = item.spec.id.clone();
        match item.status {
            Status::Completed => GoalCompleted {
                goal,
                validation: (item.validation.clone())
                    .unwrap_or_else(|| format!("Completed in {format}, with no evidence given")),
                notes: item.notes.clone(),
                commit: None,
                proofs: None,
                overridden: None,
            }
            .into(),
            Status::Active => GoalStarted { goal, from: None, commit: None, settings: None }.into(),
            status => GoalParked { goal, blocked: status == Status::Blocked }.into(),
        }
    };
    items.into_iter().map(|item| (item.moved, event(item))).collect()
}
