//! Events into rows. Every event applies to every state: one that names an unknown goal changes
//! nothing, so that a redaction can never leave a log that does not fold.

mod goals;
mod merge;

use super::bindings;
use super::events::*;
use super::rows::*;
use super::versions::{GoalOrder, GoalVersions, work_key};
use crate::base::text;
use crate::domain::version::{Winner, Written};
use crate::domain::{Actor, Event, State};
use crate::log::{Result, Seq};

const ANSWERS_KEPT: usize = 10;

pub struct Folding<'a, 's> {
    pub state: &'a mut State<'s>,
    pub event: &'a Event,
    pub written: &'a Written,
}

impl Folding<'_, '_> {
    /// `data` is `None` for an event of another domain. `others` folds the part of it that stands
    /// into the other domains, before the track changes.
    pub fn apply(
        mut self,
        data: Option<ProjectEvent>,
        others: impl FnOnce(&mut State, Option<&ProjectEvent>) -> Result<()>,
    ) -> Result<()> {
        use ProjectEvent as E;
        let Some(data) = data else {
            others(self.state, None)?;
            bindings::apply(self.state, self.event, None);
            return Ok(());
        };
        let is_work = !matches!(data, E::TrackStarted(_) | E::TrackJoined(_) | E::TrackClosed(_));
        let is_drop = matches!(data, E::GoalsDropped(_));
        let is_reordering = matches!(&data, E::GoalsSet(it) if it.order.is_some());
        let mut goals = Vec::from_iter(data.goals().into_iter().cloned());
        if !self.is_since_reset() {
            goals.clear();
        }
        let standing = self.merge(data);
        others(self.state, standing.as_ref())?;
        bindings::apply(self.state, self.event, standing.as_ref());
        standing.into_iter().for_each(|it| self.apply_standing(it));
        self.settle(&goals, is_drop, is_reordering);
        self.note_activity(is_work);
        Ok(())
    }

    fn apply_standing(&mut self, data: ProjectEvent) {
        use ProjectEvent as E;
        let Event { seq, track, ref by, .. } = *self.event;
        let (at, version) = (self.event.when(), self.written.version());
        match data {
            E::TrackStarted(TrackStarted { name }) => {
                self.state.edit::<Named>(&name).0 = track;
                // Tracks are counted up to `last`, so a made-up number must not stretch it.
                let last = super::tracks::last(self.state);
                self.state.edit::<Tracks>("").last = track.clamp(last, last + 1);
                self.track().name = name;
            }
            // Whoever starts a track joins it too, but has not thereby agreed to share it.
            E::TrackJoined(_) if !self.track().has_work() => {}
            E::TrackJoined(_) => {
                let checkout = self.event.by.checkout.clone();
                self.track().joined.extend(checkout);
            }
            E::ObjectiveSet(ObjectiveSet { objective, scope_file }) => {
                let track = self.track();
                (track.objective, track.scope_file) = (Some(objective), Some(scope_file));
                track.objective_from = by.pulled_from.clone();
            }
            E::WorkReset(_) => self.reset(),
            E::ScopeRecorded(ScopeRecorded { title, text }) => self.document(true, title, &text),
            E::AddendumAdded(AddendumAdded { title, text }) => self.document(false, title, &text),
            E::GoalsSet(data) => self.set_goals(data),
            E::GoalsDropped(GoalsDropped { goals }) => self.drop_goals(&goals),
            E::GoalStarted(data) => self.start_goal(data),
            E::GoalParked(GoalParked { goal, blocked }) => {
                self.move_goal(&goal, if blocked { Status::Blocked } else { Status::Pending });
            }
            E::GoalCompleted(data) => self.complete_goal(data),
            E::GoalReopened(GoalReopened { goal, .. }) => self.reopen_goal(&goal),
            E::GoalAccepted(GoalAccepted { goal }) => {
                if let Some(step) = self.plan().0.get_mut(&goal) {
                    step.needs_review = false;
                    let by = self.event.by.clone();
                    self.goal(&goal)
                        .evidence
                        .iter_mut()
                        .for_each(|it| it.accepted_by = Some(by.clone()));
                }
            }
            E::TrackClosed(_) => {}
            E::DecisionRecorded(data) => {
                self.decide_for_project(&data);
                self.skip_decisions(data.number);
                self.decide(self.event.seq, data.supersedes);
            }
            E::BlockerRecorded(BlockerRecorded { number, goal, .. }) => {
                if let Some(goal) = &goal {
                    self.move_goal(goal, Status::Blocked);
                }
                self.track().blockers = number;
                let blocker = Blocker { by: by.clone(), seq, goal, version };
                self.track().open_blockers.insert(number, blocker);
            }
            E::BlockerResolved(data) => self.resolve(data),
            E::CheckpointSaved(data) => {
                let Actor { checkout, branch, pulled_from, .. } = by.clone();
                let (goal, stamp) =
                    (data.goal.clone(), Stamp { seq, at, checkout, branch, pulled_from });
                self.position(&goal.unwrap_or_default()).save(data, stamp, version);
                self.track().last_checkpoint = Some(at);
            }
            E::CoverageRecorded(CoverageRecorded { items }) => {
                let items =
                    items.into_iter().map(|item| (text::fold(&item.requirement), (item, seq)));
                self.state.edit::<Coverage>(track).0.extend(items);
                if self.written.origin.as_ref().is_some_and(|it| it.stale == Some(true)) {
                    self.track().stale_coverage.insert(seq);
                }
            }
            E::ProjectCompleted(ProjectCompleted { overridden, remarks }) => {
                let remarks = remarks.unwrap_or_default();
                self.track().completion = Some(Completion { at, overridden, remarks });
            }
            E::WorkImported(WorkImported { format, digest, goals }) => {
                let known = self.state.edit::<Imported>(track);
                (known.format, known.digest) = (format, digest);
                known.goals.extend(goals.into_iter().map(|goal| (goal.id.clone(), goal)));
            }
            E::ProjectReopened(_) => self.track().completion = None,
        }
    }

    fn track(&mut self) -> &mut Track {
        self.state.edit(self.event.track)
    }

    fn plan(&mut self) -> &mut Plan {
        self.state.edit(self.event.track)
    }

    fn goal(&mut self, id: &str) -> &mut Goal {
        self.state.edit(goal_key(self.event.track, id))
    }

    /// Of a goal, or with an empty id of the project.
    fn position(&mut self, goal: &str) -> &mut Position {
        self.state.edit(goal_key(self.event.track, goal))
    }

    fn note_activity(&mut self, is_work: bool) {
        let (Event { track: id, by, .. }, at) = (self.event, self.event.when());
        let track = self.track();
        track.last_event = at;
        if is_work && !track.has_work() {
            track.begun_by = Some(by.clone());
        }
        let open = track.has_work() && track.completion.is_none() && !track.is_closed;
        if self.state.get::<Tracks>("").open.contains(id) != open {
            let tracks = &mut self.state.edit::<Tracks>("").open;
            if open {
                tracks.insert(*id)
            } else {
                tracks.remove(id)
            };
        }
    }

    fn reset(&mut self) {
        let id = self.event.track;
        let old = std::mem::take(self.track());
        *self.track() = Track {
            name: old.name,
            objective: old.objective,
            objective_from: old.objective_from,
            scope_file: old.scope_file,
            documents: old.documents,
            documents_recorded: old.documents_recorded,
            joined: old.joined,
            ..Track::default()
        };
        self.state.remove::<GoalOrder>(id);
        self.state.remove_all::<GoalVersions>(goal_key(id, ""));
        self.state.remove_all::<Winner>(work_key(id, ""));
        self.state.remove::<Plan>(id);
        self.state.remove::<Coverage>(id);
        self.state.remove::<Imported>(id);
        self.state.remove_all::<Goal>(goal_key(id, ""));
        self.state.remove_all::<Position>(goal_key(id, ""));
        self.state.remove_all::<Dropped>(goal_key(id, ""));
        self.state.remove_all::<DecisionPage>(goal_key(id, ""));
    }

    fn document(&mut self, is_base: bool, title: Option<String>, text: &str) {
        let (seq, at, by) = (self.event.seq, self.event.when(), self.written.by.clone());
        let Track { documents, documents_recorded, stale_coverage, .. } = self.track();
        // All coverage so far is stale by its number.
        stale_coverage.clear();
        documents.retain(|it| !is_base || it.by.version > by.version);
        let title = title.map(|title| text::clip(&title, TITLE).into_owned());
        let (place, number) =
            (documents.partition_point(|it| it.by.version <= by.version), *documents_recorded);
        documents
            .insert(place, Document { number, seq, at, title, bytes: text.len(), is_base, by });
    }

    /// Such decisions outlast a reset.
    fn decide_for_project(&mut self, data: &DecisionRecorded) {
        let Event { seq, track, .. } = *self.event;
        let superseded = || {
            let (page, index) = decision_slot(track, data.supersedes?);
            let seq = self.state.get::<DecisionPage>(page).0.get(index)?.seq;
            self.state.get::<ProjectDecisions>("").version_of(seq)
        };
        let superseded = self.written.origin.as_ref().map_or_else(superseded, |it| it.supersedes);
        if superseded.is_some() || data.for_project == Some(true) {
            let (all, version) =
                (&mut self.state.edit::<ProjectDecisions>("").0, self.written.version());
            all.retain(|it| Some(it.3) != superseded);
            all.extend(
                data.for_project.filter(|it| *it).map(|_| (track, data.number, seq, version)),
            );
        }
    }

    /// Fills a gap in imported numbers with decisions that point to no event.
    fn skip_decisions(&mut self, until: u64) {
        let gap = until.saturating_sub(self.track().decisions);
        if gap <= DECISION_GAP {
            (1..gap).for_each(|_| self.decide(0, None));
        }
    }

    fn decide(&mut self, seq: Seq, supersedes: Option<u64>) {
        let track = self.event.track;
        self.track().decisions += 1;
        let number = self.track().decisions;
        let (page, _) = decision_slot(track, number);
        self.state.edit::<DecisionPage>(page).0.push(Decision { seq, superseded_by: None });
        if let Some(old) = supersedes.filter(|old| (1..number).contains(old)) {
            let (page, index) = decision_slot(track, old);
            if let Some(old) = self.state.edit::<DecisionPage>(page).0.get_mut(index) {
                old.superseded_by = Some(number);
            }
        }
    }

    fn resolve(&mut self, BlockerResolved { number, goal, answer }: BlockerResolved) {
        let asked = self.written.origin.as_ref().and_then(|it| it.about);
        let (goal, question) = match (self.track().open_blockers.remove(&number), asked) {
            (Some(blocker), _) => (blocker.goal, blocker.seq),
            // Two clones have resolved it, and both answers are kept.
            (None, Some(question)) => {
                (goal.filter(|it| self.plan().status(it).is_some()), question)
            }
            (None, None) => return,
        };
        let answer = answer.map(|_| Pointer { seq: self.event.seq, question: Some(question) });
        let Some(goal) = goal else {
            let answers = &mut self.track().answers;
            answers.extend(answer);
            answers.drain(..answers.len().saturating_sub(ANSWERS_KEPT));
            return;
        };
        self.goal(&goal).notes.extend(answer);
        if self.track().blockers_of(&goal).next().is_none() {
            self.move_goal(&goal, Status::Pending);
        }
    }
}
