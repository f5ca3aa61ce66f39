//! Where an adopted event meets a change that its writer did not know of.

use std::rc::Rc;

use super::events::{ClashFound, ClashesSettled};
use super::rows::{Clashes, OVER_WORDS, own_name};
use crate::base::text::{self, line, name, names};
use crate::domain::project::events::{BlockerResolved, GoalSpec};
use crate::domain::project::rows::*;
use crate::domain::project::versions::*;
use crate::domain::project::{ProjectEvent, plan, tracks};
use crate::domain::version::{Authored, EventOrigin, Version, Winner};
use crate::domain::{Actor, GoalId, Result, State, TrackId, Update, refuse};

/// What an event might clash with, as it stood before the event was folded.
pub struct Before {
    id: TrackId,
    track: Rc<TrackVersions>,
    goals: Vec<(GoalId, Rc<GoalVersions>, Option<GoalSpec>)>,
    /// The values that the event replaces whole and says otherwise: what each is, who wrote it, its
    /// words and the event's.
    values: Vec<(String, Authored, String, String)>,
    /// Whether it answers a question that is no longer open.
    is_late_answer: bool,
}

impl Before {
    pub fn take(update: &Update, id: TrackId, data: &ProjectEvent, origin: &EventOrigin) -> Before {
        use ProjectEvent as E;
        let track = update.get::<Track>(id);
        let winner = |key: String| update.get::<Winner>(key).0.clone();
        let scope = |old: &Document, new: &String| {
            let words = update.event(old.seq)?.data["text"].as_str()?.to_owned();
            Some(("the scope".into(), old.by.clone(), words, new.clone()))
        };
        let mut values = Vec::new();
        match data {
            E::ObjectiveSet(new) => values.extend(track.objective.clone().map(|old| {
                (
                    "the objective".into(),
                    winner(track_key(id, "objective")),
                    old,
                    new.objective.clone(),
                )
            })),
            E::ScopeRecorded(new) => {
                values.extend(track.documents.iter().filter_map(|it| scope(it, &new.text)))
            }
            E::AddendumAdded(new) => {
                let base = track.base().filter(|it| it.by.version > origin.version);
                values.extend(base.and_then(|it| scope(it, &new.text)))
            }
            E::CoverageRecorded(new) => values.extend(new.items.iter().filter_map(|item| {
                let old =
                    update.get::<Coverage>(id).0.get(&text::fold(&item.requirement))?.0.status;
                let what = format!("the coverage of {}", quoted(&item.requirement));
                let by = winner(coverage_key(id, &item.requirement));
                Some((what, by, old.label().into(), item.status.label().into()))
            })),
            _ => {}
        }
        values.retain(|(.., old, new)| !text::same(old, new));
        let goal = |goal: &GoalId| {
            (goal.clone(), GoalVersions::of(update, id, goal), plan::spec_of(update, id, goal))
        };
        let is_open = || track.open_blockers.values().any(|it| Some(it.seq) == origin.about);
        Before {
            id,
            track: update.get(id),
            goals: data.goals().into_iter().map(goal).collect(),
            values,
            is_late_answer: matches!(data, E::BlockerResolved(it) if it.answer.is_some())
                && !is_open(),
        }
    }
}

fn quoted(words: &str) -> String {
    format!("\"{}\"", line(words, 300))
}

fn spec_in_words(spec: &GoalSpec) -> String {
    let lists =
        [("after", names(&spec.depends_on, 5)), ("checks", names(spec.checks.iter().flatten(), 5))];
    let lists = lists
        .into_iter()
        .filter(|it| !it.1.is_empty())
        .map(|(label, it)| format!(" ({label} {it})"));
    let description = spec.description.iter().map(|it| format!(": {}", quoted(it)));
    format!("{}{}", quoted(&spec.title), String::from_iter(lists.chain(description)))
}

/// Its words travel to other clones, so they name this one as they name any other.
struct Finder<'a> {
    state: &'a State<'a>,
    new: Authored,
    by: &'a Actor,
    knows: Knows<'a>,
    found: Vec<ClashFound>,
}

/// `event` is the adopted one, which has just been folded. `knows` is of the clone that it came from.
pub fn find(
    update: &Update,
    before: &Before,
    data: &ProjectEvent,
    event: (&Actor, &EventOrigin),
    knows: Knows,
) -> Vec<ClashFound> {
    let (by, origin) = event;
    let new = Authored { version: origin.version, pulled_from: by.pulled_from.clone() };
    let mut finder = Finder { state: update, new, by, knows, found: Vec::new() };
    if finder.over_reset(before, data, origin) {
        return finder.found;
    }
    for (what, old, old_words, new_words) in before.values.iter().filter(|it| !knows(&it.1)) {
        let choice = finder.choice(old, &quoted(old_words), &quoted(new_words));
        finder.add(what, None, old, format!("Two clones changed {what}. {choice}"));
    }
    for (at, (id, old, spec)) in before.goals.iter().enumerate() {
        let now = GoalVersions::of(update, before.id, id);
        if let (ProjectEvent::GoalsSet(set), Some(spec)) = (data, spec) {
            finder.over_words(old, spec, &set.goals[at], origin.known_of(id).set.is_none());
        }
        finder.over_work(id, old, &now, data);
    }
    if let (ProjectEvent::BlockerResolved(it), true) = (data, before.is_late_answer) {
        finder.over_answer(update, before.id, it, origin);
    }
    if let ProjectEvent::TrackStarted(started) = data {
        finder.over_name(before.id, &started.name);
    }
    finder.found
}

impl Finder<'_> {
    fn add(&mut self, about: &str, goal: Option<&GoalId>, old: &Authored, text: String) {
        let version = old.version.max(self.new.version);
        self.found.push(ClashFound { about: about.into(), goal: goal.cloned(), version, text });
    }

    fn clone_of(&self, by: &Authored) -> String {
        by.pulled_from.clone().unwrap_or_else(|| own_name(self.state)).name()
    }

    fn choice(&self, old: &Authored, old_words: &str, new_words: &str) -> String {
        let mut both = [(old, old_words), (&self.new, new_words)];
        both.sort_by_key(|it| it.0.version);
        let [lost, kept] = both.map(|(by, words)| format!("from {}: {words}", self.clone_of(by)));
        format!("Kept, {kept}. Set aside, {lost}")
    }

    /// Returns whether a reset has cleared the event.
    fn over_reset(&mut self, before: &Before, data: &ProjectEvent, origin: &EventOrigin) -> bool {
        let is_cleared =
            data.is_work() && origin.resets.unwrap_or(0) < before.track.resets_known(&|_| true);
        let is_reset = matches!(data, ProjectEvent::WorkReset(_));
        let pair = match (is_reset, is_cleared) {
            (true, false) => {
                before.track.work_unknown(self.knows).map(|it| (self.new.clone(), it.clone()))
            }
            (false, true) => before.track.resets.last().map(|it| (it.0.clone(), self.new.clone())),
            _ => None,
        };
        if let Some((reset, work)) = pair {
            let clashes = self.state.get::<Clashes>(before.id);
            if !clashes.open.iter().any(|it| it.about == "reset" && it.version == reset.version) {
                let (by, of) = (self.clone_of(&reset), self.clone_of(&work));
                let text = format!(
                    "The work was reset in {by}, which also cleared what {of} had recorded meanwhile. `scope replay` has all of it"
                );
                self.found.push(ClashFound {
                    about: "reset".into(),
                    goal: None,
                    version: reset.version,
                    text,
                });
            }
        }
        is_cleared
    }

    /// A track gives up its name only once it is complete.
    fn over_name(&mut self, id: TrackId, taken: &str) {
        let open = self.state.get::<Tracks>("");
        let is_named = |it: &&TrackId| **it < id && self.state.get::<Track>(it).name() == taken;
        if open.open.iter().any(|it| is_named(&it)) && id == tracks::last(self.state) {
            let (by, new) = (self.clone_of(&self.new), self.new.clone());
            let text = format!(
                "A new track took the name {} in {by} while the old one had more work. `scope tracks` lists both",
                name(taken)
            );
            self.add("name", None, &new, text);
        }
    }

    fn over_words(&mut self, goal: &GoalVersions, old: &GoalSpec, new: &GoalSpec, is_made: bool) {
        let Some(set) = goal.sets.last().filter(|it| !(self.knows)(&it.by) && old != new) else {
            return;
        };
        let choice = self.choice(&set.by, &spec_in_words(old), &spec_in_words(new));
        let (how, rest) = match is_made {
            true => (
                "made",
                ". Any position, question or coverage for it, and any goal that comes after it, may be about either",
            ),
            false => ("edited", ""),
        };
        self.add(
            OVER_WORDS,
            Some(&new.id),
            &set.by,
            format!("Two clones {how} goal {}. {choice}{rest}", name(&new.id)),
        );
    }

    fn over_work(
        &mut self,
        id: &GoalId,
        old: &GoalVersions,
        now: &GoalVersions,
        data: &ProjectEvent,
    ) {
        use ProjectEvent as E;
        let (goal, knows, new) = (name(id), self.knows, self.new.clone());
        let is_news = |by: &&Authored| !knows(by);

        let dropped = match data {
            E::GoalsDropped(_) => Some(&old.wanted).filter(is_news).map(|it| (&new, it)),
            _ if now.wanted != old.wanted
                || matches!(data, E::GoalsSet(_) | E::GoalStarted(_) | E::GoalCompleted(_)) =>
            {
                old.drops.last().filter(is_news).map(|it| (it, &new))
            }
            _ => None,
        };
        if let Some((drop, other)) = dropped {
            let outcome = match now.exists() {
                true => "It stays".to_owned(),
                false => format!(
                    "It is dropped; `scope goal restore {}` brings it back",
                    text::for_shell(id)
                ),
            };
            let (by, on) = (self.clone_of(drop), self.clone_of(other));
            let rival = if *drop == new { other } else { drop };
            self.add(
                "drop",
                Some(id),
                rival,
                format!("Goal {goal} was dropped in {by} while {on} went on with it. {outcome}"),
            );
        }

        let ending = now.endings.last().filter(|it| it.completes && !now.is_completed());
        let undone = ending.filter(|it| old.is_completed() || it.by == new).zip(now.sets.last());
        if let Some((ending, set)) = undone {
            let (done, changed) = (self.clone_of(&ending.by), self.clone_of(&set.by));
            let rival = if ending.by == new { &set.by } else { &ending.by };
            let text = format!(
                "Goal {goal} was completed in {done} while {changed} gave it other words or checks, so it is open again. `scope goal show {}` has the evidence",
                text::for_shell(id)
            );
            self.add("completion", Some(id), rival, text);
        }

        let is_reopening = matches!(data, E::GoalReopened(_));
        let opposite =
            old.endings.last().filter(|it| it.completes == is_reopening && !knows(&it.by));
        if let Some(rival) =
            opposite.filter(|_| is_reopening || matches!(data, E::GoalCompleted(_)))
        {
            let mut both = [&rival.by, &new].map(|it| self.clone_of(it));
            both.rotate_left(is_reopening.into());
            let ([back, done], outcome) =
                (both, if now.is_completed() { "completed" } else { "open" });
            let text = format!(
                "Goal {goal} was sent back in {back} while {done} completed it. It is {outcome}"
            );
            self.add("reopening", Some(id), &rival.by, text);
        }

        if let E::GoalStarted(_) | E::GoalCompleted(_) = data {
            let completion = old.endings.last().filter(|_| old.is_completed()).map(|it| &it.by);
            let is_held = matches!(&old.holder, Holder::Agent(hold) if !hold.by.is(self.by));
            if let Some(rival) = completion.or(is_held.then_some(&old.moved)).filter(is_news) {
                let outcome = match now.endings.last().filter(|_| now.is_completed()) {
                    Some(it) => format!("The completion in {} stands", self.clone_of(&it.by)),
                    None => format!("The last word on it is from {}", self.clone_of(&now.moved)),
                };
                let mut both = [rival, &new].map(|it| self.clone_of(it));
                both.sort();
                let text =
                    format!("Goal {goal} was taken twice, in {}. {outcome}", both.join(" and in "));
                self.add("work", Some(id), rival, text);
            }
        }
    }

    fn over_answer(
        &mut self,
        update: &Update,
        track: TrackId,
        new: &BlockerResolved,
        origin: &EventOrigin,
    ) {
        let mut notes = update.get::<Track>(track).answers.clone();
        notes.extend(
            new.goal.iter().flat_map(|it| update.get::<Goal>(goal_key(track, it)).notes.clone()),
        );
        let earlier = notes.iter().find(|it| it.question.is_some() && it.question == origin.about);
        let Some(earlier) = earlier.and_then(|it| update.event(it.seq)) else { return };
        let [old, ours] =
            [earlier.data["answer"].as_str(), new.answer.as_deref()].map(Option::unwrap_or_default);
        let asked = origin.about.and_then(|it| update.event(it));
        if let Some(asked) = asked.filter(|_| !text::same(old, ours)) {
            let question = quoted(asked.data["text"].as_str().unwrap_or_default());
            let version = EventOrigin::of(&earlier)
                .ok()
                .flatten()
                .map_or(Version::of(&earlier, 0), |it| it.version);
            let [first, second] =
                if version < origin.version { [old, ours] } else { [ours, old] }.map(quoted);
            let text = format!(
                "Two clones answered {question}, and agents are told both answers: {first} and {second}"
            );
            self.add("answer", new.goal.as_ref(), &Authored { version, pulled_from: None }, text);
        }
    }
}

/// Those over `goal`, or over no goal, or with `all` every one of the track.
pub fn settle(
    state: &State,
    track: TrackId,
    goal: Option<&str>,
    all: bool,
) -> Result<Vec<ClashesSettled>> {
    let clashes = state.get::<Clashes>(track);
    let mut latest = std::collections::BTreeMap::<_, Version>::new();
    for clash in clashes.open.iter().filter(|it| all || it.goal.as_deref() == goal) {
        let version = latest.entry(clash.goal.clone()).or_default();
        *version = clash.version.max(*version);
    }
    if latest.is_empty() {
        let over = goal.map_or("the track itself".to_owned(), |it| format!("goal {}", name(it)));
        let over = if all { "anything on this track" } else { &over };
        refuse!(
            NoClash,
            "no clash over {over} is open",
            hint = "`scope inbox` lists those that are"
        );
    }
    Ok(latest.into_iter().map(|(goal, version)| ClashesSettled { goal, version }).collect())
}
