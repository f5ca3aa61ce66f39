//! Events into rows. Every event applies to every state: one that names an unknown goal changes
//! nothing, so that a redaction can never leave a log that does not fold.

use std::collections::HashSet;

use super::bindings;
use super::events::*;
use super::rows::*;
use crate::base::text;
use crate::domain::{Event, GoalId, Revision, State};
use crate::log::Seq;

const LATELY_DONE: usize = 5;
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
            E::ObjectiveSet(_) | E::GoalsSet(_) | E::GoalStarted(_) | E::ProjectReopened(_)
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

    fn checkout_work(&mut self) -> &mut CheckoutWork {
        self.state.edit(self.event.by.checkout.as_deref().unwrap_or_default())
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

    fn set_goals(&mut self, GoalsSet { goals, order, commit }: GoalsSet) {
        let (checkout, seq) = (&self.event.by.checkout, self.event.seq);
        for GoalSpec { id, title, description, depends_on, checks } in goals {
            let is_new = self.plan().status(&id).is_none();
            if is_new {
                self.take_up_dropped(&id, &title);
            }
            let is_by_person = self.event.by.person.is_some();
            let goal = self.goal(&id);
            (goal.title, goal.description) = (title, description);
            goal.checks = checks.unwrap_or_default();
            if let Some(promise) = &mut goal.promise {
                // It is for a person to say what is asked, so their asking less is no override.
                promise.checks.retain(|_| !is_by_person);
                promise.checks.extend(goal.checks.clone());
            }
            if is_new {
                (goal.checkout, goal.added, goal.added_at) =
                    (checkout.clone(), seq, commit.clone());
            }
            self.plan().0.entry(id).or_default().depends_on = depends_on;
        }
        if let Some(order) = order {
            let place: indexmap::IndexSet<GoalId> = order.into_iter().collect();
            self.plan().0.sort_by_cached_key(|id, _| place.get_index_of(id));
        }
    }

    /// A person who brings a goal back gets what was known of it too.
    fn take_up_dropped(&mut self, id: &str, title: &str) {
        let key = goal_key(self.event.track, id);
        let Some(dropped) = self.state.find::<Dropped>(&key) else { return };
        self.state.remove::<Dropped>(&key);
        if self.event.by.person.is_some() && dropped.spec.title == title {
            *self.state.edit(key) = dropped.position.clone();
            self.goal(id).notes = dropped.notes.clone();
        }
    }

    fn keep_dropped(&mut self, dropped: &HashSet<&GoalId>) {
        let (track, plan) = (self.event.track, self.state.get::<Plan>(self.event.track));
        for (id, step) in plan.0.iter().filter(|(id, _)| dropped.contains(id)) {
            let Goal { title, description, checks, notes, .. } = self.goal(id).clone();
            let spec = GoalSpec {
                id: id.clone(),
                title,
                description,
                depends_on: step.depends_on.clone(),
                checks: Some(checks),
            };
            let position = Position::clone(&self.state.get(goal_key(track, id)));
            *self.state.edit(goal_key(track, id)) =
                Dropped { spec, dependents: Vec::new(), position, notes };
        }
        for (id, step) in &plan.0 {
            for needed in step.depends_on.iter().filter(|it| dropped.contains(it)) {
                self.state.edit::<Dropped>(goal_key(track, needed)).dependents.push(id.clone());
            }
        }
    }

    fn reopen_goal(&mut self, id: &str) {
        let Some(step) = self.plan().0.get_mut(id).filter(|it| it.status == Status::Completed)
        else {
            return;
        };
        *step = Step {
            depends_on: std::mem::take(&mut step.depends_on),
            is_reopened: true,
            ..Step::default()
        };
        let (seq, goal) = (self.event.seq, self.goal(id));
        (goal.evidence, goal.promise, goal.origin, goal.inherited) = Default::default();
        goal.reopened = Some(Pointer { seq, question: None });
        self.track().lately_done.retain(|done| done != id);
    }

    fn drop_goals(&mut self, goals: &[GoalId]) {
        let dropped: HashSet<_> = goals.iter().collect();
        self.keep_dropped(&dropped);
        let plan = self.plan();
        plan.0.retain(|id, _| !dropped.contains(id));
        for step in plan.0.values_mut() {
            step.depends_on.retain(|id| !dropped.contains(id));
        }
        let track = self.track();
        track.holds.retain(|id, _| !dropped.contains(id));
        track.stalled.retain(|id, _| !dropped.contains(id));
        // The blocker stays open, but must not stop a later goal that takes the same id.
        for blocker in track.open_blockers.values_mut() {
            blocker.goal.take_if(|id| dropped.contains(&*id));
        }
        for id in goals {
            let Goal { origin, inherited, checkout, evidence, .. } = self.goal(id).clone();
            if let Some(origin) = inherited.or(origin).filter(|_| evidence.is_none()) {
                let work = self.state.edit::<CheckoutWork>(checkout.unwrap_or_default());
                work.unreviewed =
                    work.unreviewed.take().filter(|it| it.seq < origin.seq).or(Some(origin));
            }
            // The promise stays, so that dropping a goal and adding it again sheds no check.
            match self.goal(id).promise.take().filter(|promise| !promise.checks.is_empty()) {
                Some(promise) => {
                    *self.goal(id) = Goal { promise: Some(promise), ..Goal::default() }
                }
                None => self.state.remove::<Goal>(goal_key(self.event.track, id)),
            }
            self.state.remove::<Position>(goal_key(self.event.track, id));
        }
    }

    /// Changes the status of an unfinished goal and frees it. Returns whether there is such a goal.
    fn move_goal(&mut self, id: &str, status: Status) -> bool {
        match self.plan().0.get_mut(id) {
            Some(step) if step.status != Status::Completed => step.status = status,
            _ => return false,
        }
        let track = self.track();
        match (track.holds.remove(id), status) {
            (Some(hold), Status::Blocked) => _ = track.stalled.insert(id.into(), hold.by),
            (None, Status::Blocked) => {}
            _ => _ = track.stalled.remove(id),
        }
        true
    }

    fn start_goal(&mut self, started: GoalStarted) {
        let GoalStarted { goal: id, from, commit, uncommitted, settings, automatic } = started;
        let Event { seq, by, .. } = self.event;
        let since = self.event.when();
        if self.move_goal(&id, Status::Active) {
            if let Some(from) = from.and_then(|from| from.id()) {
                *self.state.edit(from) = TakenOver { goal: id.clone(), by: by.clone(), seq: *seq };
            }
            if let Some(me) = by.id().filter(|me| self.state.find::<TakenOver>(me).is_some()) {
                self.state.remove::<TakenOver>(me);
            }
            self.track().stalled.retain(|_, holder| !holder.is(by));
            let set_at = self.goal(&id).added_at.clone();
            let work = self.checkout_work();
            let origin = Origin {
                seq: *seq,
                revision: Revision { commit: commit.clone(), uncommitted },
                settings: Some(settings.clone().unwrap_or_default()),
                previous: work.completed.clone().map(|(_, revision)| revision),
                set_at,
                branch: by.branch.clone(),
            };
            let inherited = work.unreviewed.clone();
            work.unreviewed.get_or_insert_with(|| origin.clone());
            let goal = self.goal(&id);
            if goal.origin.is_none() {
                (goal.origin, goal.inherited) = (Some(origin), inherited);
            }
            goal.checkout = by.checkout.clone();
            if goal.promise.is_none() {
                goal.start_commit = commit;
                goal.promise = Some(Promise {
                    checks: goal.checks.iter().cloned().collect(),
                    settings: settings.unwrap_or_default(),
                });
            }
            self.track().holds.insert(
                id,
                Hold { by: by.clone(), since, seq: *seq, is_automatic: automatic == Some(true) },
            );
            self.outdate_project_position();
        }
    }

    fn complete_goal(&mut self, completed: GoalCompleted) {
        let GoalCompleted { goal: id, validation, notes, commit, proofs, overridden, .. } =
            completed;
        if self.move_goal(&id, Status::Completed) {
            // An import completes goals without looking at the checkout.
            if commit.is_some() || self.goal(&id).origin.is_some() {
                let revision =
                    Revision { commit: commit.clone(), uncommitted: completed.uncommitted };
                *self.checkout_work() =
                    CheckoutWork { unreviewed: None, completed: Some((self.event.seq, revision)) };
            }
            let is_doubted = completed.review.as_ref().is_some_and(|it| !it.doubts.is_empty());
            let step = &mut self.plan().0[&id];
            (step.needs_review, step.is_reopened) = (is_doubted || overridden.is_some(), false);
            step.basis = match (&overridden, &proofs) {
                (Some(_), _) => Basis::Overridden,
                (None, Some(_)) => Basis::Verified,
                (None, None) => Basis::Asserted,
            };
            let (proofs, overridden) = (proofs.unwrap_or_default(), overridden.unwrap_or_default());
            self.goal(&id).evidence = Some(Evidence {
                at: self.event.when(),
                validation,
                notes,
                commit,
                branch: self.event.by.branch.clone(),
                proofs,
                overridden,
                review: completed.review.unwrap_or_default(),
                explanation: completed.explanation,
                not_run: completed.not_run.unwrap_or_default(),
                accepted_by: None,
            });
            self.state.remove::<Position>(goal_key(self.event.track, &id));
            self.outdate_project_position();
            let lately = &mut self.track().lately_done;
            lately.push(id);
            lately.drain(..lately.len().saturating_sub(LATELY_DONE));
        }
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
