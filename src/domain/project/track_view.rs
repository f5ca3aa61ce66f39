//! One track as one caller sees it.

use std::rc::Rc;

use super::ProjectEvent;
use super::events::{BlockerRecorded, DecisionRecorded};
use super::rows::*;
use crate::base::text;
use crate::domain::fleet::presence::{Liveness, Process, Sighting, Watch};
use crate::domain::landing::Landing;
use crate::domain::landing::rows::Done;
use crate::domain::steering::rows::Agent;
use crate::domain::steering::stops;
use crate::domain::{Actor, CloneId, EventData, GoalId, Result, State, TrackId, refuse};
use crate::log::Seq;

/// Who asks, and the facts from outside the log that the rules may use.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub by: &'a Actor,
    /// The harness process, where that identifies one terminal.
    pub process: Option<&'a Process>,
    pub watch: Watch,
    pub landing: &'a Landing,
}

pub struct TrackView<'a> {
    pub state: &'a State<'a>,
    pub caller: Caller<'a>,
    pub id: TrackId,
    pub track: Rc<Track>,
}

/// The goal that the caller should work on.
#[derive(Debug, PartialEq)]
pub enum Focus {
    Own(GoalId),
    /// Left behind by what looks like the caller's predecessor. With more than one it is not
    /// clear which; the most recently active comes first.
    Left(Vec<GoalId>),
    Ready(GoalId),
    Nothing,
}

impl Hold {
    /// Whether the goal was handed out unasked, and its holder has done nothing since.
    pub fn is_untouched(&self, state: &State) -> bool {
        let agent = || state.find::<Agent>(self.by.key()?);
        self.is_automatic && agent().is_some_and(|it| it.worked_seq <= self.seq)
    }
}

impl Focus {
    pub fn goal(&self) -> Option<&str> {
        match self {
            Focus::Own(goal) | Focus::Ready(goal) => Some(goal),
            Focus::Left(goals) => goals.first().map(GoalId::as_str),
            Focus::Nothing => None,
        }
    }
}

impl<'a> TrackView<'a> {
    pub fn new(state: &'a State<'a>, caller: Caller<'a>, id: TrackId) -> TrackView<'a> {
        TrackView { state, caller, id, track: state.get(id) }
    }

    pub fn plan(&self) -> Rc<Plan> {
        self.state.get(self.id)
    }

    pub fn coverage(&self) -> Rc<Coverage> {
        self.state.get(self.id)
    }

    pub fn goal(&self, id: &str) -> Rc<Goal> {
        self.state.get(goal_key(self.id, id))
    }

    /// The position of a goal, or of the project.
    pub fn position(&self, goal: Option<&str>) -> Rc<Position> {
        self.state.get(goal_key(self.id, goal.unwrap_or_default()))
    }

    /// The status of a goal that the caller named.
    pub fn known(&self, goal: &str) -> Result<Status> {
        let plan = self.plan();
        match plan.status(goal) {
            Some(status) => Ok(status),
            None if plan.0.is_empty() => {
                refuse!(
                    UnknownGoal,
                    "there is no goal {}: no goals are set",
                    text::name(goal),
                    hint = "Call set_goals",
                    person = "`scope goal add TITLE` adds one"
                )
            }
            None => refuse!(
                UnknownGoal,
                "there is no goal {}.{} The goals are {}",
                text::name(goal),
                text::suggestion(goal, plan.0.keys().map(GoalId::as_str)),
                text::names(plan.0.keys(), 20)
            ),
        }
    }

    /// "g1: Parse the file".
    pub fn label(&self, goal: &str) -> String {
        let (id, goal) = (text::name(goal), self.goal(goal));
        format!("{id}{}: {}", CloneId::mark(&goal.pulled_from), text::line(&goal.title, 200))
    }

    pub fn own_goal(&self) -> Option<&str> {
        let mut holds = self.track.holds.iter();
        holds.find(|(_, hold)| hold.by.is(self.caller.by)).map(|(goal, _)| goal.as_str())
    }

    pub fn sight(&self, hold: &Hold) -> Sighting {
        // Another clone's events are the only sign of life that comes from it.
        let agent =
            hold.by.pulled_from.as_ref().and_then(|_| self.state.find::<Agent>(hold.by.key()?));
        (self.caller.watch)(
            self.state,
            &hold.by,
            agent.map_or(hold.since, |it| it.last_at.max(hold.since)),
        )
    }

    /// The hold on `goal`, if it belongs to a session that is alive and is not the caller's.
    pub fn rival(&self, goal: &str) -> Option<(&Hold, Sighting)> {
        let hold = self.track.holds.get(goal).filter(|hold| !hold.by.works_with(self.caller.by))?;
        Some((hold, self.sight(hold))).filter(|(_, seen)| seen.liveness.is_live())
    }

    pub fn is_stopped(&self, goal: &str) -> bool {
        stops::covers_goal(self.state, self.id, goal, self.track.holds.get(goal).map(|it| &it.by))
    }

    /// Whether a completed goal's work is in the target. `None` if there is nothing to land.
    pub fn has_landed(&self, goal: &str) -> Option<bool> {
        self.caller.landing.has_landed(&*Done::find(self.state, self.id, goal)?)
    }

    /// Whether a completed goal holds up its dependents until it has landed.
    pub fn must_land(&self, goal: &str) -> bool {
        self.caller.landing.is_required && self.has_landed(goal) == Some(false)
    }

    /// The dependencies that `step` still waits for.
    pub fn awaited<'p>(
        &'p self,
        plan: &'p Plan,
        step: &'p Step,
    ) -> impl Iterator<Item = &'p GoalId> {
        step.depends_on.iter().filter(|id| plan.is_unfinished(id) || self.must_land(id))
    }

    /// The first goal that nobody has, or that its holder went idle without touching.
    fn first_ready(&self) -> Option<GoalId> {
        let plan = self.plan();
        let passes_on = |(_, hold): &(_, &Hold)| {
            hold.is_untouched(self.state) && self.sight(hold).liveness != Liveness::Working
        };
        let untouched = self.track.holds.iter().filter(passes_on).map(|(goal, _)| goal);
        let is_free = |goal: &&GoalId| !self.is_stopped(goal);
        let is_ready = |(_, step): &(_, &Step)| {
            step.status == Status::Pending && self.awaited(&plan, step).next().is_none()
        };
        untouched
            .filter(is_free)
            .chain(plan.0.iter().filter(is_ready).map(|(id, _)| id).find(is_free))
            .min_by_key(|it| plan.0.get_index_of(*it))
            .cloned()
    }

    pub fn focus(&self) -> Focus {
        if self.track.completion.is_some() {
            return Focus::Nothing;
        } else if let Some(goal) = self.own_goal() {
            return Focus::Own(goal.into());
        }
        let mut left: Vec<_> = (self.track.holds.iter())
            .filter(|(goal, _)| !self.is_stopped(goal))
            .map(|(goal, hold)| (goal, hold, self.sight(hold)))
            .filter(|(_, _, seen)| matches!(seen.liveness, Liveness::Away | Liveness::Gone))
            .map(|(goal, hold, seen)| (self.closeness(hold, &seen), seen.last_seen, hold.seq, goal))
            .collect();
        left.sort_by(|a, b| b.cmp(a));
        let closest = left.first().map(|(closeness, ..)| *closeness);
        left.retain(|(closeness, ..)| Some(*closeness) == closest);
        let left = || Focus::Left(left.iter().map(|(.., goal)| (*goal).clone()).collect());
        match closest {
            Some(1..) => left(),
            // Work left in another checkout has its uncommitted edits there, so it comes last.
            _ => match self.first_ready() {
                Some(goal) => Focus::Ready(goal),
                None if closest.is_some() => left(),
                None => Focus::Nothing,
            },
        }
    }

    /// The goal that is being worked on. A person looking on has none of their own, and means the
    /// one that was last started, in their checkout if there is one.
    pub fn current_goal(&self) -> Option<GoalId> {
        let by = self.caller.by;
        match self.focus() {
            Focus::Own(goal) => Some(goal),
            Focus::Left(goals) => goals.into_iter().next(),
            _ if by.session.is_some() || self.track.completion.is_some() => None,
            _ => {
                let nearness = |(_, it): &(_, &Hold)| (it.by.checkout == by.checkout, it.seq);
                self.track.holds.iter().max_by_key(nearness).map(|(goal, _)| goal.clone())
            }
        }
    }

    /// The goal that the caller's checks are for. To a person, an agent's goal in another checkout
    /// is not one: its start says nothing of what has changed in theirs.
    pub fn goal_to_check(&self) -> Option<GoalId> {
        let by = self.caller.by;
        if by.session.is_some() || self.own_goal().is_some() {
            return self.current_goal();
        }
        let here = self.track.holds.iter().filter(|(_, hold)| hold.by.checkout == by.checkout);
        let current = self.current_goal()?;
        let nearest = here.max_by_key(|(goal, hold)| (**goal == current, hold.seq));
        nearest.map(|(goal, _)| goal.clone())
    }

    /// How likely it is that the caller took the holder's place, from 0 for not at all.
    fn closeness(&self, hold: &Hold, seen: &Sighting) -> u8 {
        let Caller { by, process, .. } = self.caller;
        if process.is_some() && process == seen.process.as_ref() {
            3
        } else if hold.by.checkout == by.checkout {
            1 + u8::from(hold.by.branch == by.branch)
        } else {
            0
        }
    }

    /// What to do next if nobody has said. It is a function of the log alone.
    pub fn derived_action(&self, goal: Option<&str>) -> String {
        let (track, plan) = (&self.track, self.plan());
        if track.completion.is_some() {
            return "Nothing: the project is complete.".to_owned();
        }
        match goal {
            Some(goal) if track.holds.contains_key(goal) => {
                format!("Continue {}", self.label(goal))
            }
            Some(goal) => format!("Start {}", self.label(goal)),
            None if plan.0.is_empty() && track.documents.is_empty() => {
                "Record the accepted scope with record_scope, then derive goals with set_goals."
                    .into()
            }
            None if plan.0.is_empty() => "Derive goals from the scope with set_goals.".into(),
            None if plan.unfinished().next().is_some() => {
                "No goal is ready. next_goal says what each one waits for.".into()
            }
            None if !track.open_blockers.is_empty() => {
                "Settle the open blockers, and close them with resolve_blocker.".into()
            }
            None if super::completion::objections(self).is_empty() => {
                "Call complete_project.".into()
            }
            None => "Check the effective scope, add goals for what is left, record coverage, and \
                     call complete_project."
                .into(),
        }
    }

    /// The next action for `goal`, and when it was written if somebody wrote it.
    pub fn next_action(&self, goal: Option<&str>) -> (String, Option<Stamp>) {
        let written = |position: Rc<Position>| {
            Some((position.given.next_action.clone()?, position.written.clone()))
        };
        // What was saved for the project stands until a goal is started.
        let begun = goal.is_some_and(|goal| self.track.holds.contains_key(goal));
        let of_project = || (!begun).then(|| written(self.position(None))).flatten();
        let saved = written(self.position(goal)).or_else(of_project);
        saved.unwrap_or_else(|| (self.derived_action(goal), None))
    }

    pub fn decision(&self, number: u64) -> Option<Decision> {
        let (page, index) = decision_slot(self.id, number);
        self.state
            .get::<DecisionPage>(page)
            .0
            .get(index)
            .copied()
            .filter(|it| number > 0 && it.seq > 0)
    }

    /// The numbers and events of the decisions that still stand, newest first.
    pub fn standing_decisions(&self) -> impl Iterator<Item = (u64, Seq)> {
        let all = (1..=self.track.decisions).rev().filter_map(|n| Some((n, self.decision(n)?)));
        all.filter(|(_, it)| it.superseded_by.is_none()).map(|(number, it)| (number, it.seq))
    }

    /// "#3 Use SQLite". Those for every track come first, and then the newest.
    pub fn decision_lines(&self) -> impl Iterator<Item = String> {
        let for_all = self.state.get::<ProjectDecisions>("").0.clone();
        let for_all = for_all.into_iter().rev().filter_map(|(track, number, seq, _)| {
            let number = if track == self.id { format!("#{number} ") } else { String::new() };
            let (decision, mark) = self.marked::<DecisionRecorded>(seq)?;
            Some(format!("{number}(for every track){mark} {}", decision.text))
        });
        for_all.chain(self.standing_decisions().filter_map(|it| self.decision_line(it)))
    }

    fn decision_line(&self, (number, seq): (u64, Seq)) -> Option<String> {
        let (decision, mark) = self.marked::<DecisionRecorded>(seq)?;
        (decision.for_project != Some(true)).then(|| format!("#{number}{mark} {}", decision.text))
    }

    /// The first decisions that still stand, on which the later ones tend to rest.
    pub fn founding_decision_lines(&self) -> impl Iterator<Item = String> {
        let all = (1..=self.track.decisions).filter_map(|n| Some((n, self.decision(n)?)));
        all.filter(|(_, it)| it.superseded_by.is_none())
            .filter_map(|(n, it)| self.decision_line((n, it.seq)))
    }

    /// "#1 (g2) Needs an API key", newest first.
    pub fn blocker_lines(&self) -> impl Iterator<Item = String> {
        self.track.open_blockers.iter().rev().filter_map(|(number, Blocker { seq, goal, .. })| {
            let action = goal
                .as_deref()
                .and_then(|goal| self.position(Some(goal)).given.next_action.clone());
            let action = action.map(|action| format!(" [then: {action}]")).unwrap_or_default();
            let goal = goal.as_deref().map(|goal| format!("({}) ", text::name(goal)));
            let (BlockerRecorded { text, .. }, mark) = self.marked(*seq)?;
            Some(format!("#{number}{mark} {}{text}{action}", goal.unwrap_or_default()))
        })
    }

    /// "g1 [verified by cargo:test]: 9 tests pass", newest first.
    pub fn evidence_lines(&self) -> impl Iterator<Item = String> {
        self.track.lately_done.iter().rev().filter_map(|id| {
            let goal = self.goal(id);
            Some(format!(
                "{} [{}]: {}",
                text::name(id),
                text::clip(&goal.evidence.as_ref()?.basis(), 160),
                goal.evidence.as_ref()?.validation
            ))
        })
    }

    /// The data of an event that a row points to.
    pub fn stored<T: EventData>(&self, seq: Seq) -> Option<T> {
        self.state.event(seq)?.parse().ok()?
    }

    /// The same, with the mark of the clone that it was pulled from.
    fn marked<T: EventData>(&self, seq: Seq) -> Option<(T, String)> {
        let event = self.state.event(seq)?;
        Some((event.parse().ok()??, CloneId::mark(&event.by.pulled_from)))
    }

    /// The text of a base scope or an addendum.
    pub fn document_text(&self, document: &Document) -> Option<String> {
        match ProjectEvent::parse(&self.state.event(document.seq)?).ok()?? {
            ProjectEvent::ScopeRecorded(it) => Some(it.text),
            ProjectEvent::AddendumAdded(it) => Some(it.text),
            _ => None,
        }
    }
}
