//! Events into rows. Every event applies to every state: one that names an unknown goal changes
//! nothing, so that a redaction can never leave a log that does not fold.

mod goals;

use super::bindings;
use super::events::*;
use super::rows::*;
use crate::base::text;
use crate::domain::{Event, State};
use crate::log::Seq;

const ANSWERS_KEPT: usize = 10;

/// `data` is `None` for an event of another domain.
pub fn apply(state: &mut State, event: &Event, data: Option<ProjectEvent>) {
    bindings::apply(state, event, data.as_ref());
    if let Some(data) = data {
        Folding { state, event }.apply(data);
    }
}

struct Folding<'a, 's> {
    state: &'a mut State<'s>,
    event: &'a Event,
}

impl Folding<'_, '_> {
    fn apply(&mut self, data: ProjectEvent) {
        use ProjectEvent as E;
        let Event { seq, track, .. } = *self.event;
        let at = self.event.when();
        let is_work = !matches!(data, E::TrackStarted(_) | E::TrackJoined(_) | E::TrackClosed(_));
        if matches!(
            data,
            E::ObjectiveSet(_)
                | E::GoalsSet(_)
                | E::GoalStarted(_)
                | E::GoalCompleted(_)
                | E::BlockerRecorded(_)
                | E::ProjectReopened(_)
        ) {
            self.track().is_closed = false;
        }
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
            E::TrackClosed(_) => self.track().is_closed = true,
            E::DecisionRecorded(data) => {
                let is_old = |it: &(u64, u64, Seq)| (it.0, Some(it.1)) == (track, data.supersedes);
                if data.for_project == Some(true)
                    || self.state.get::<ProjectDecisions>("").0.iter().any(is_old)
                {
                    let all = &mut self.state.edit::<ProjectDecisions>("").0;
                    all.retain(|it| !is_old(it));
                    all.extend(
                        data.for_project.filter(|it| *it).map(|_| (track, data.number, seq)),
                    );
                }
                self.skip_decisions(data.number);
                self.decide(self.event.seq, data.supersedes);
            }
            E::BlockerRecorded(BlockerRecorded { number, goal, .. }) => {
                if let Some(goal) = &goal {
                    self.move_goal(goal, Status::Blocked);
                }
                self.track().blockers = number;
                let by = self.event.by.clone();
                self.track().open_blockers.insert(number, Blocker { by, seq, goal });
            }
            E::BlockerResolved(BlockerResolved { number, answer, .. }) => {
                self.resolve(number, answer.is_some())
            }
            E::CheckpointSaved(data) => {
                let key = goal_key(track, data.goal.as_deref().unwrap_or_default());
                let Event { by, .. } = self.event;
                let stamp =
                    Stamp { seq, at, checkout: by.checkout.clone(), branch: by.branch.clone() };
                self.state.edit::<Position>(key).save(data, stamp);
                self.track().last_checkpoint = Some(at);
            }
            E::CoverageRecorded(CoverageRecorded { items }) => {
                let items =
                    items.into_iter().map(|item| (text::fold(&item.requirement), (item, seq)));
                self.state.edit::<Coverage>(track).0.extend(items);
            }
            E::ProjectCompleted(ProjectCompleted { overridden, remarks }) => {
                let remarks = remarks.unwrap_or_default();
                self.track().completion = Some(Completion { at, overridden, remarks });
                self.outdate_project_position();
            }
            E::WorkImported(WorkImported { format, digest, goals }) => {
                let known = self.state.edit::<Imported>(track);
                (known.format, known.digest) = (format, digest);
                known.goals.extend(goals.into_iter().map(|goal| (goal.id.clone(), goal)));
            }
            E::ProjectReopened(_) => {
                self.track().completion = None;
                self.outdate_project_position();
            }
        }
        self.note_activity(is_work);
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
        let Track { name, objective, scope_file, documents, joined, .. } =
            std::mem::take(self.track());
        *self.track() =
            Track { name, objective, scope_file, documents, joined, ..Track::default() };
        self.state.remove::<Plan>(id);
        self.state.remove::<Coverage>(id);
        self.state.remove::<Imported>(id);
        self.state.remove_all::<Goal>(goal_key(id, ""));
        self.state.remove_all::<Position>(goal_key(id, ""));
        self.state.remove_all::<Dropped>(goal_key(id, ""));
        self.state.remove_all::<DecisionPage>(goal_key(id, ""));
    }

    fn document(&mut self, is_base: bool, title: Option<String>, text: &str) {
        let (seq, at) = (self.event.seq, self.event.when());
        let documents = &mut self.track().documents;
        let number = documents.last().map_or(1, |last| last.number + 1);
        if is_base {
            documents.clear();
        }
        let title = title.map(|title| text::clip(&title, TITLE).into_owned());
        documents.push(Document { number, seq, at, title, bytes: text.len() });
    }

    /// The work has moved past whatever was saved for the project as a whole. Its dead ends are
    /// still true.
    fn outdate_project_position(&mut self) {
        let key = goal_key(self.event.track, "");
        if self.state.get::<Position>(&key).given != Progress::default() {
            let position = self.state.edit::<Position>(key);
            (position.given, position.written) = Default::default();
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

    fn resolve(&mut self, number: u64, is_answered: bool) {
        let Some(Blocker { goal, seq, .. }) = self.track().open_blockers.remove(&number) else {
            return;
        };
        let answer = is_answered.then_some(Pointer { seq: self.event.seq, question: Some(seq) });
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
