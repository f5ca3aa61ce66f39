//! The part of the fold that is about goals.

use std::collections::HashSet;

use super::Folding;
use crate::domain::project::events::*;
use crate::domain::project::rows::*;
use crate::domain::{Actor, Event, GoalId, Revision};

const LATELY_DONE: usize = 5;

impl Folding<'_, '_> {
    fn checkout_work(&mut self) -> &mut CheckoutWork {
        self.state.edit(self.event.by.checkout.as_deref().unwrap_or_default())
    }

    pub(super) fn set_goals(&mut self, GoalsSet { goals, order, commit }: GoalsSet) {
        let (Actor { checkout, pulled_from, .. }, seq) = (&self.event.by, self.event.seq);
        for GoalSpec { id, title, description, depends_on, checks } in goals {
            let is_new = self.plan().status(&id).is_none();
            if is_new {
                self.take_up_dropped(&id, &title);
            }
            let is_by_person = self.event.by.person.is_some();
            let goal = self.goal(&id);
            if goal.origin.is_some() && (&goal.title, &goal.description) != (&title, &description) {
                goal.rewritten = Some(seq);
            }
            let keeps_words =
                goal.title == title || (description.is_some() && goal.description == description);
            goal.pulled_from =
                pulled_from.clone().or(goal.pulled_from.take().filter(|_| keeps_words));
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
            self.goal(id).notes = dropped.notes.clone();
        }
    }

    /// Undoes a drop, if there was one, because another clone has gone on with the goal.
    pub(super) fn bring_back(&mut self, id: &GoalId) {
        let key = goal_key(self.event.track, id);
        let Some(dropped) = self.state.find::<Dropped>(&key) else { return };
        self.state.remove::<Dropped>(&key);
        self.set_goals(GoalsSet { goals: vec![dropped.spec.clone()], order: None, commit: None });
        let goal = self.goal(id);
        (goal.notes, goal.pulled_from) = (dropped.notes.clone(), dropped.pulled_from.clone());
    }

    /// The hold that the event's actor gets by starting a goal.
    pub(super) fn hold(&self, is_automatic: bool) -> Hold {
        let Event { seq, by, .. } = self.event;
        Hold { by: by.clone(), since: self.event.when(), seq: *seq, is_automatic }
    }

    fn keep_dropped(&mut self, dropped: &HashSet<&GoalId>) {
        let (track, plan) = (self.event.track, self.state.get::<Plan>(self.event.track));
        for (id, step) in plan.0.iter().filter(|(id, _)| dropped.contains(id)) {
            let Goal { title, description, checks, notes, pulled_from, .. } = self.goal(id).clone();
            let spec = GoalSpec {
                id: id.clone(),
                title,
                description,
                depends_on: step.depends_on.clone(),
                checks: Some(checks),
            };
            *self.state.edit(goal_key(track, id)) =
                Dropped { spec, dependents: Vec::new(), pulled_from, notes };
        }
        for (id, step) in &plan.0 {
            let is_going = |it: &&GoalId| dropped.contains(it) && plan.0.contains_key(*it);
            for needed in step.depends_on.iter().filter(is_going) {
                self.state.edit::<Dropped>(goal_key(track, needed)).dependents.push(id.clone());
            }
        }
    }

    pub(super) fn reopen_goal(&mut self, id: &str) {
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

    pub(super) fn drop_goals(&mut self, goals: &[GoalId]) {
        let dropped: HashSet<_> = goals.iter().collect();
        self.keep_dropped(&dropped);
        self.plan().0.retain(|id, _| !dropped.contains(id));
        let track = self.track();
        track.holds.retain(|id, _| !dropped.contains(id));
        track.stalled.retain(|id, _| !dropped.contains(id));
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
        }
    }

    /// Changes the status of an unfinished goal and frees it. Returns whether there is such a goal.
    pub(super) fn move_goal(&mut self, id: &str, status: Status) -> bool {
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

    pub(super) fn start_goal(&mut self, started: GoalStarted) {
        let GoalStarted { goal: id, from, commit, uncommitted, settings, automatic, .. } = started;
        let Event { seq, by, .. } = self.event;
        let since = self.event.when();
        // A goal that came unasked and was never touched begins where it is really taken up.
        let track = self.state.get::<Track>(self.event.track);
        let hold = track.holds.get(&id).filter(|it| it.by.checkout != by.checkout);
        if hold.is_some_and(|it| it.is_untouched(self.state)) {
            let goal = self.goal(&id);
            if goal.origin.as_ref().map(|it| it.seq) == hold.map(|it| it.seq) {
                (goal.origin, goal.inherited, goal.start_commit) = (None, None, commit.clone());
            }
        }
        drop(track);
        if self.move_goal(&id, Status::Active) {
            if let Some(from) =
                from.filter(|_| by.pulled_from.is_none()).and_then(|from| from.key())
            {
                *self.state.edit(from) = TakenOver { goal: id.clone(), by: by.clone(), seq: *seq };
            }
            if let Some(me) = by.key().filter(|me| self.state.find::<TakenOver>(me).is_some()) {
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
                (goal.origin, goal.inherited, goal.moved) = (Some(origin), inherited, None);
            } else if goal.checkout != by.checkout {
                goal.moved = Some(origin);
            }
            (goal.checkout, goal.rewritten) = (by.checkout.clone(), None);
            if !goal.worker.as_ref().is_some_and(|(it, _)| it == by) {
                goal.worker = Some((by.clone(), since));
            }
            if goal.promise.is_none() {
                goal.start_commit = commit;
                goal.promise = Some(Promise {
                    checks: goal.checks.iter().cloned().collect(),
                    settings: settings.unwrap_or_default(),
                });
            }
            let hold = self.hold(automatic == Some(true));
            self.track().holds.insert(id, hold);
        }
    }

    pub(super) fn complete_goal(&mut self, completed: GoalCompleted) {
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
                pulled_from: self.event.by.pulled_from.clone(),
            });
            let lately = &mut self.track().lately_done;
            lately.push(id);
            lately.drain(..lately.len().saturating_sub(LATELY_DONE));
        }
    }
}
