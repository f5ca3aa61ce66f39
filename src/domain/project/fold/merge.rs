//! The part of the fold that makes clones agree.
//!
//! [`Folding::merge`] notes an event's version, and gives the part of it that stands. For an event
//! of this clone that is all of it, since it comes after everything in the log. Once the rest of the
//! fold has applied that part, [`Folding::settle`] makes each goal what its versions say.

use super::Folding;
use crate::domain::GoalId;
use crate::domain::landing::rows::Done;
use crate::domain::project::events::*;
use crate::domain::project::rows::*;
use crate::domain::project::tracks;
use crate::domain::project::versions::*;
use crate::domain::version::{KnownOfGoal, Version};

impl Folding<'_, '_> {
    pub fn merge(&mut self, data: ProjectEvent) -> Option<ProjectEvent> {
        use ProjectEvent as E;
        let (track, version) = (self.event.track, self.written.version());
        let is_since_reset = self.is_since_reset();
        self.note_work(&data, is_since_reset);
        if !is_since_reset {
            match &data {
                E::DecisionRecorded(it) => self.decide_for_project(it),
                data if data.is_work() => {}
                _ => return self.merge_intent(data),
            }
            return None;
        }
        let closes = match &data {
            E::TrackClosed(_) => Some(true),
            E::ObjectiveSet(_) | E::GoalsSet(_) | E::GoalStarted(_) => Some(false),
            E::GoalCompleted(_) | E::BlockerRecorded(_) | E::ProjectReopened(_) => Some(false),
            _ => None,
        };
        if let Some(closes) = closes.filter(|_| self.wins(&work_key(track, "closed"))) {
            self.track().is_closed = closes;
        }
        if let E::GoalStarted(_)
        | E::GoalCompleted(_)
        | E::ProjectCompleted(_)
        | E::ProjectReopened(_) = data
        {
            // The work has moved past whatever was saved for the project as a whole.
            self.position("").outdate(version);
        }
        match data {
            E::ProjectCompleted(_) | E::ProjectReopened(_) => {
                self.wins(&work_key(track, "completion")).then_some(data)
            }
            E::CoverageRecorded(mut it) => {
                it.items.retain(|item| self.wins(&coverage_key(track, &item.requirement)));
                Some(it.into())
            }
            E::GoalsSet(it) => Some(self.merge_goals(it).into()),
            E::GoalsDropped(mut it) => {
                it.goals.retain(|goal| self.merge_drop(goal));
                Some(it.into())
            }
            _ if !data.is_work() => self.merge_intent(data),
            _ => match data.goals().first().map(|it| GoalId::clone(it)) {
                Some(goal) if !self.versions_of(&goal).sets.is_empty() => {
                    self.merge_move(&goal, data)
                }
                _ => Some(data),
            },
        }
    }

    fn wins(&mut self, key: &str) -> bool {
        self.written.wins(self.state, key)
    }

    fn versions(&mut self, goal: &str) -> &mut GoalVersions {
        self.state.edit(goal_key(self.event.track, goal))
    }

    fn versions_of(&self, goal: &str) -> std::rc::Rc<GoalVersions> {
        GoalVersions::of(self.state, self.event.track, goal)
    }

    fn known(&self, goal: &GoalId, set_as: Option<&GoalSpec>) -> KnownOfGoal {
        match &self.written.origin {
            Some(origin) => origin.known_of(goal),
            None => self
                .versions_of(goal)
                .known(&|_| true, set_as.filter(|_| self.event.by.person.is_some())),
        }
    }

    /// A reset also clears the work that it did not know of, which could not stand without its goals.
    pub fn is_since_reset(&self) -> bool {
        self.written.origin.as_ref().is_none_or(|it| it.resets.unwrap_or(0) >= self.resets())
    }

    fn resets(&self) -> u64 {
        self.state.get::<TrackVersions>(self.event.track).resets_known(&|_| true)
    }

    fn note_work(&mut self, data: &ProjectEvent, is_since_reset: bool) {
        let (by, track) = (&self.written.by, self.event.track);
        if let ProjectEvent::WorkReset(_) = data {
            let known =
                self.written.origin.as_ref().map_or(self.resets(), |it| it.resets.unwrap_or(0));
            self.state
                .edit::<TrackVersions>(track)
                .resets
                .push((by.clone(), known.saturating_add(1)));
        } else if data.is_work() && is_since_reset {
            let clone = by.pulled_from.clone().unwrap_or_default();
            self.state.edit::<TrackVersions>(track).work.insert(clone, by.clone());
        }
    }

    fn merge_intent(&mut self, data: ProjectEvent) -> Option<ProjectEvent> {
        use ProjectEvent as E;
        let (track, version) = (self.event.track, self.written.version());
        let stands = match &data {
            // Two clones that start a track of one name have started one track.
            E::TrackStarted(_) => self.written.origin.is_none() || track > tracks::last(self.state),
            E::ObjectiveSet(_) => self.wins(&track_key(track, "objective")),
            E::ScopeRecorded(_) | E::AddendumAdded(_) => {
                let track = self.track();
                track.documents_recorded += 1;
                track.base().is_none_or(|base| base.by.version < version)
            }
            _ => true,
        };
        stands.then_some(data)
    }

    fn merge_goals(&mut self, mut set: GoalsSet) -> GoalsSet {
        let (by, version) = (&self.written.by, self.written.version());
        let mut places = 0..;
        set.goals.retain(|spec| {
            let (known, place) = (self.known(&spec.id, Some(spec)), places.next().unwrap_or(0));
            if known.replaced.is_some() {
                self.position(&spec.id).clear(version);
            } else if self.written.is_shared {
                self.bring_back(&spec.id);
            }
            let goal = self.versions(&spec.id);
            let at = goal.sets.partition_point(|it| it.by.version <= version);
            goal.sets.insert(at, Setting::of(spec, by.clone(), known.ending));
            if known.set.is_none() || known.dropped.is_some() {
                goal.added = goal.added.max((version, place));
            }
            if goal.wanted.version < version {
                goal.wanted = by.clone();
            }
            goal.last_set() == version
        });
        let is_latest = || self.state.get::<GoalOrder>(self.event.track).0 < version;
        set.order = set.order.filter(|_| is_latest());
        if let Some(order) = &set.order {
            *self.state.edit(self.event.track) =
                GoalOrder(version, order.iter().cloned().collect());
        }
        set
    }

    /// Returns whether the goal goes.
    fn merge_drop(&mut self, id: &GoalId) -> bool {
        let by = &self.written.by;
        self.hand_to(id, Holder::Nobody);
        let goal = self.versions(id);
        goal.drops.insert(goal.drops.partition_point(|it| it.version <= by.version), by.clone());
        self.written.origin.is_none() || !self.versions_of(id).exists()
    }

    /// For an event that changes one goal's status.
    fn merge_move(&mut self, id: &GoalId, mut data: ProjectEvent) -> Option<ProjectEvent> {
        use ProjectEvent as E;
        let (by, known) = (&self.written.by, self.known(id, None));
        if let E::GoalStarted(_) | E::GoalCompleted(_) | E::GoalReopened(_) | E::BlockerRecorded(_) =
            data
            && self.versions_of(id).wanted.version < by.version
        {
            self.versions(id).wanted = by.clone();
        }
        let stands = match &mut data {
            E::GoalStarted(it) => {
                let hold = self.hold(it.automatic == Some(true));
                self.hand_to(id, Holder::Agent(hold.into())) && !self.versions_of(id).is_completed()
            }
            E::GoalParked(GoalParked { blocked: true, .. }) => {
                self.hand_to(id, Holder::MarkedBlocked)
            }
            E::GoalParked(_) => self.hand_to(id, Holder::Nobody),
            E::GoalCompleted(_) => self.merge_ending(id, known, true),
            E::GoalReopened(_) => self.merge_ending(id, known, false),
            E::GoalAccepted(_) => {
                let (goal, accepted) =
                    (self.versions(id), (known.ending.unwrap_or_default(), by.version));
                let stands = known.ending == goal.last_ending()
                    && (goal.accepted.0 != accepted.0 || goal.accepted < accepted);
                goal.accepted = if stands { accepted } else { goal.accepted };
                stands
            }
            E::BlockerRecorded(it) => {
                self.hand_to(id, Holder::Nobody);
                it.goal.take_if(|_| by.version < self.versions_of(id).last_drop());
                true
            }
            _ => true,
        };
        if stands && self.written.origin.is_some() {
            self.make_way(id, &data);
        }
        stands.then_some(data)
    }

    /// Returns whether the event is the last to say who has the goal.
    fn hand_to(&mut self, id: &str, holder: Holder) -> bool {
        let by = &self.written.by;
        let goal = self.versions(id);
        let is_latest = goal.moved.version < by.version;
        if is_latest {
            (goal.moved, goal.holder) = (by.clone(), holder);
        }
        is_latest
    }

    fn merge_ending(&mut self, id: &str, known: KnownOfGoal, completes: bool) -> bool {
        let (by, of_set) = (&self.written.by, known.set.unwrap_or_default());
        self.hand_to(id, Holder::Nobody);
        if completes {
            self.position(id).clear(by.version);
        }
        let goal = self.versions(id);
        let at =
            goal.endings.partition_point(|it| (it.of_set, it.by.version) <= (of_set, by.version));
        goal.endings.insert(at, Ending { of_set, by: by.clone(), completes });
        goal.last_ending() == Some(by.version) && goal.is_completed() == completes
    }

    /// Lets an adopted event that stands have its effect, whatever has happened here meanwhile.
    fn make_way(&mut self, id: &GoalId, data: &ProjectEvent) {
        if self.versions_of(id).exists() {
            self.bring_back(id);
        }
        if let ProjectEvent::GoalCompleted(_) = data {
            self.undo_completion(id);
        }
        if let ProjectEvent::GoalStarted(_) | ProjectEvent::GoalCompleted(_) = data {
            let (by, seq) = (self.event.by.clone(), self.event.seq);
            let hold = self.track().holds.get(id).filter(|it| it.by.pulled_from.is_none());
            if let Some(loser) = hold.and_then(|it| it.by.id()) {
                *self.state.edit(loser) = TakenOver { goal: id.clone(), by, seq };
            }
        }
    }

    fn undo_completion(&mut self, id: &str) {
        if self.plan().status(id) == Some(Status::Completed) {
            self.reopen_goal(id);
            Done::forget(self.state, self.event.track, id);
        }
    }

    /// `goals` are those that the whole event names.
    pub fn settle(&mut self, goals: &[GoalId], is_drop: bool, is_reordering: bool) {
        if is_drop {
            self.cut_loose(goals);
        }
        if self.written.is_shared {
            goals.iter().for_each(|goal| self.settle_goal(goal));
            self.settle_order(goals, is_reordering);
        }
    }

    /// What was tied to a goal before it was dropped is not tied to a later one with its id.
    fn cut_loose(&mut self, dropped: &[GoalId]) {
        let (version, dropped) =
            (self.written.version(), std::collections::HashSet::<_>::from_iter(dropped));
        let plan = self.state.get::<Plan>(self.event.track);
        let dependents =
            plan.0.iter().filter(|(_, it)| it.depends_on.iter().any(|it| dropped.contains(it)));
        let earlier = dependents.filter(|(id, _)| self.versions_of(id).last_set() < version);
        let earlier = Vec::from_iter(earlier.map(|(id, _)| id.clone()));
        drop(plan);
        for id in earlier {
            self.plan().0[&id].depends_on.retain(|it| !dropped.contains(it));
        }
        for blocker in self.track().open_blockers.values_mut().filter(|it| it.version < version) {
            blocker.goal.take_if(|id| dropped.contains(&*id));
        }
    }

    fn settle_goal(&mut self, id: &GoalId) {
        let versions = self.versions_of(id);
        if !versions.exists() {
            if self.plan().status(id).is_some() {
                self.drop_goals(std::slice::from_ref(id));
            }
            return;
        }
        self.bring_back(id);
        let Some(mut needs) = self.plan().0.get(id).map(|it| it.depends_on.clone()) else { return };
        needs.retain(|need| self.versions_of(need).last_drop() < versions.last_set());
        self.plan().0[id].depends_on = needs;
        if versions.is_completed() {
            return;
        }
        self.undo_completion(id);
        self.plan().0[id].is_reopened = versions.last_ending() > Some(versions.added.0);
        let is_stopped = self.track().blockers_of(id).next().is_some();
        match &versions.holder {
            Holder::Nobody if !is_stopped => _ = self.move_goal(id, Status::Pending),
            Holder::Agent(hold) if !is_stopped => {
                self.move_goal(id, Status::Active);
                self.track().holds.insert(id.clone(), Hold::clone(hold));
            }
            _ => _ = self.move_goal(id, Status::Blocked),
        }
    }

    fn settle_order(&mut self, goals: &[GoalId], is_reordering: bool) {
        if goals.is_empty() && !is_reordering {
            return;
        }
        let (plan, order) = (
            self.state.get::<Plan>(self.event.track),
            self.state.get::<GoalOrder>(self.event.track),
        );
        let place = |id: &GoalId| -> (Version, usize) { order.place(id, &self.versions_of(id)) };
        // Sorting reads a row for every goal, and is seldom needed.
        let is_in_place = |id: &GoalId| {
            let at = plan.0.get_index_of(id).unwrap_or(0);
            (at.saturating_sub(1)..at + 2)
                .filter_map(|at| plan.0.get_index(at))
                .map(|it| place(it.0))
                .is_sorted()
        };
        if is_reordering || !goals.iter().all(is_in_place) {
            let mut sorted = Plan::clone(&plan);
            sorted.0.sort_by_cached_key(|id, _| place(id));
            *self.plan() = sorted;
        }
    }
}
