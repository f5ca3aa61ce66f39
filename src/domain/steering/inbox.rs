//! What needs a person.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::events::{Addressee, AgentLetGo};
use super::rows::{Agent, Audience, Letter, Mail, Stops};
use super::stops::{Halt, covers_goal};
use crate::base::text::{self, for_shell, name};
use crate::base::time::{HOUR, span};
use crate::domain::checks::job::Job;
use crate::domain::checks::rows::LatestJob;
use crate::domain::fleet::presence::Liveness;
use crate::domain::landing::rows::Done;
use crate::domain::project::events::BlockerRecorded;
use crate::domain::project::rows::{FIRST_TRACK, Status};
use crate::domain::project::{TrackView, goals, tracks};
use crate::domain::sharing::events::ClashFound;
use crate::domain::sharing::rows::Clashes;
use crate::domain::{Actor, CheckoutId, GoalId, TaskId, TrackId};
use crate::log::Seq;

const FAILURES: u32 = 3;
const NO_PROGRESS: i64 = 3 * HOUR;

/// The facts from outside the log.
#[derive(Default)]
pub struct Surroundings {
    /// The folders of the checkouts that are on this machine.
    pub checkouts: BTreeMap<CheckoutId, String>,
    /// `None` if it is not known which there are.
    pub branches: Option<BTreeSet<String>>,
    /// What the caller's `scope.toml` says of tasks.
    pub settings: BTreeSet<String>,
}

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Question,
    Clash,
    Abandoned,
    Failing,
    Doubt,
    Override,
    Unlanded,
    Stalled,
    Stopped,
}

#[derive(Clone, Debug, Serialize)]
pub struct InboxItem {
    pub kind: Need,
    pub text: String,
    pub goal: Option<GoalId>,
    /// The one that settles it.
    pub command: String,
    pub track: String,
    #[serde(skip)]
    pub track_id: TrackId,
    #[serde(skip)]
    pub remedy: Remedy,
}

/// What settles an item. Those that name nothing are for its goal.
#[derive(Clone, Debug)]
pub enum Remedy {
    Answer(u64),
    Accept,
    Land,
    Release,
    Tell(Addressee),
    Resume(Addressee),
    RunTask(TaskId),
    CloseTrack,
    Settle,
}

impl Remedy {
    fn command(&self, goal: Option<&GoalId>, track: &str) -> String {
        let (has_goal, goal) = (goal.is_some(), for_shell(goal.map_or("", |it| it)));
        match self {
            Remedy::Answer(number) => format!("answer {number} TEXT"),
            Remedy::Accept => format!("goal accept {goal}"),
            Remedy::Land => format!("land {goal}"),
            Remedy::Release => format!("goal release {goal}"),
            Remedy::Tell(to) => format!("tell TEXT {}", to.options()),
            Remedy::Resume(of) => format!("resume {}", of.options()),
            Remedy::RunTask(task) => format!("task run {}", for_shell(task)),
            Remedy::Settle if has_goal => format!("settle {goal}"),
            Remedy::Settle => "settle".to_owned(),
            Remedy::CloseTrack => format!("track close {}", for_shell(track)),
        }
    }

    fn tell(goal: &GoalId) -> Remedy {
        Remedy::Tell(Addressee { goal: Some(goal.clone()), session: None })
    }
}

#[derive(Default, Serialize)]
pub struct Inbox {
    pub items: Vec<InboxItem>,
    /// The open tracks whose branch is gone. Nothing of theirs is among the items.
    pub closable_tracks: Vec<String>,
}

impl Need {
    pub fn is_urgent(self) -> bool {
        self <= Need::Failing
    }

    pub fn label(self) -> &'static str {
        match self {
            Need::Question => "question",
            Need::Clash => "clash",
            Need::Abandoned => "abandoned",
            Need::Failing => "failing",
            Need::Doubt => "doubt",
            Need::Override => "override",
            Need::Unlanded => "unlanded",
            Need::Stalled => "stalled",
            Need::Stopped => "stopped",
        }
    }
}

pub fn inbox(current: &TrackView, around: &Surroundings) -> Inbox {
    let (mut inbox, outstanding) = (Inbox::default(), Done::outstanding(current.state));
    for id in FIRST_TRACK..=tracks::last(current.state) {
        let view = TrackView::new(current.state, current.caller, id);
        let track = tracks::label(view.state, id);
        let is_lost = id != current.id && has_lost_its_branch(&view, around);
        if is_lost && !view.track.is_closed && view.track.completion.is_none() {
            inbox.closable_tracks.push(track.clone());
        }
        let choice = if id == current.id { String::new() } else { tracks::option(view.state, id) };
        let mut add = |kind, goal: Option<&GoalId>, text: String, remedy: Remedy| {
            let command = format!("scope{choice} {}", remedy.command(goal, &track));
            inbox.items.push(InboxItem {
                track_id: id,
                remedy,
                kind,
                text: text::line(&text, 1_500),
                goal: goal.cloned(),
                command,
                track: track.clone(),
            });
        };
        // A stop holds agents back whatever becomes of its track.
        for stop in view.state.get::<Stops>("").0.iter().filter(|it| it.track == id) {
            let Halt { author, reason } = Halt::of(view.state, stop);
            let mut text = format!("{} was stopped by {author}: {reason}", stop.of.name());
            let held = view.track.holds.values().map(|it| &it.by).filter(|it| stop.holds_back(it));
            if held.filter_map(|by| let_go(&view, by)).any(|(seq, _)| seq > stop.seq) {
                text += ". Its agent was let go, and has ended its turn";
            }
            add(Need::Stopped, stop.of.goal.as_ref(), text, Remedy::Resume(stop.of.clone()));
        }
        for clash in &view.state.get::<Clashes>(id).open {
            let Some(ClashFound { text, .. }) = view.stored(clash.seq) else { continue };
            add(Need::Clash, clash.goal.as_ref(), text, Remedy::Settle);
        }
        if !is_lost && !view.track.is_closed {
            questions(&view, &mut add);
            holds(&view, around, &mut add);
            completions(&view, around, &mut add);
            unlanded(&view, &outstanding, &mut add);
            failures(&view, id == current.id, &mut add);
        }
    }
    inbox.items.sort_by_key(|item| item.kind);
    inbox
}

type Add<'a> = &'a mut dyn FnMut(Need, Option<&GoalId>, String, Remedy);

fn has_lost_its_branch(view: &TrackView, around: &Surroundings) -> bool {
    let Some(branches) = around.branches.as_ref().filter(|_| view.id != FIRST_TRACK) else {
        return false;
    };
    let workers = || view.track.holds.values().map(|hold| &hold.by).chain(&view.track.begun_by);
    let is_live = |goal: &GoalId| view.sight(&view.track.holds[goal]).liveness.is_live();
    workers().all(|by| by.branch.as_ref().is_some_and(|it| !branches.contains(it)))
        && workers().all(|by| by.pulled_from.is_none())
        && view.track.has_work()
        && !view.track.holds.keys().any(is_live)
}

fn questions(view: &TrackView, add: Add) {
    for (number, blocker) in &view.track.open_blockers {
        let Some(BlockerRecorded { text, .. }) = view.stored(blocker.seq) else { continue };
        let text = format!("#{number} from {}: {text}", blocker.by.name());
        add(Need::Question, blocker.goal.as_ref(), text, Remedy::Answer(*number));
    }
}

fn holds(view: &TrackView, around: &Surroundings, add: Add) {
    for (goal, hold) in view.track.holds.iter().filter(|_| view.track.completion.is_none()) {
        let is_passed_on = hold.is_untouched(view.state) && let_go(view, &hold.by).is_none();
        if covers_goal(view.state, view.id, goal, Some(&hold.by)) || is_passed_on {
            continue;
        }
        let (label, holder) = (view.label(goal), hold.by.name());
        let was_let_go = let_go(view, &hold.by).filter(|(seq, _)| *seq > hold.seq);
        let worked =
            hold.by.key().and_then(|id| view.state.find::<Agent>(id)).map(|it| it.worked_at);
        let saved = view.position(Some(goal)).written.as_ref().map(|it| it.at);
        let quiet = worked.max(saved).unwrap_or_default().max(hold.since).age(view.state.now());
        let place = match hold.by.checkout.as_ref().and_then(|it| around.checkouts.get(it)) {
            Some(folder) => format!("Any uncommitted work is in {folder}"),
            None if hold.by.pulled_from.is_some() => "`scope pull` may bring news of it".to_owned(),
            None => "Its checkout is not on this machine".to_owned(),
        };
        if let Some((_, AgentLetGo { reason, .. })) = was_let_go {
            let text = format!("{label} is unfinished, and {holder} was let go {reason}. {place}");
            add(Need::Stalled, Some(goal), text, Remedy::Release);
        } else if view.sight(hold).liveness == Liveness::Gone {
            let text = format!("{label} is held by {holder}, which is gone. {place}");
            add(Need::Abandoned, Some(goal), text, Remedy::Release);
        } else if quiet >= NO_PROGRESS {
            let text =
                format!("{label} has had no progress for {} under {holder}. {place}", span(quiet));
            add(Need::Stalled, Some(goal), text, Remedy::Release);
        }
    }
}

/// How the Stop hook let the agent go, if it has done nothing since.
fn let_go(view: &TrackView, by: &Actor) -> Option<(Seq, AgentLetGo)> {
    let agent = view.state.find::<Agent>(by.key()?)?;
    let seq = agent.let_go.filter(|seq| *seq > agent.worked_seq)?;
    Some((seq, view.stored(seq)?))
}

fn unlanded(view: &TrackView, outstanding: &[Done], add: Add) {
    let landing = view.caller.landing;
    let is_waiting = |it: &&Done| it.track == view.id && landing.has_landed(it) == Some(false);
    for done in outstanding.iter().filter(is_waiting).filter(|it| !landing.is_on_target(it)) {
        let is_unseen = landing.of(&done.work).is_none_or(|it| it.files.is_empty());
        if let Some(clone) = done.by.pulled_from.as_ref().filter(|_| is_unseen) {
            let (label, clone) = (view.label(&done.goal), clone.name());
            let text = format!(
                "{label} was completed in {clone}, and git here cannot show that it has landed. Fetch its branch, or accept it if you know that it has"
            );
            add(Need::Unlanded, Some(&done.goal), text, Remedy::Accept);
            continue;
        }
        let is_committed = landing.of(&done.work).is_some_and(|it| it.is_committed);
        let text = format!(
            "{} is completed{}, and has not landed on {}{}",
            view.label(&done.goal),
            String::from_iter(
                landing.branch(done).iter().map(|it| format!(" on branch {}", name(it)))
            ),
            name(landing.into.as_deref().unwrap_or_default()),
            if is_committed { "" } else { ". Its work has to be committed first" }
        );
        add(Need::Unlanded, Some(&done.goal), text, Remedy::Land);
    }
}

fn completions(view: &TrackView, around: &Surroundings, add: Add) {
    let plan = view.plan();
    for (id, step) in plan.0.iter().filter(|(_, it)| it.needs_review || it.status == Status::Active)
    {
        let (goal, label) = (view.goal(id), view.label(id));
        if let Some(evidence) = goal.evidence.as_ref().filter(|_| step.needs_review) {
            let doubts = evidence.review.doubts.iter().map(|it| it.text.clone());
            let facts = Vec::from_iter(evidence.overridden.iter().cloned().chain(doubts));
            let answer = evidence
                .explanation
                .as_ref()
                .map(|it| format!(". Explanation: {}", text::line(it, 500)));
            let text = format!(
                "{label}: {}{}",
                text::line(&facts.join("; "), 700),
                answer.unwrap_or_default()
            );
            let kind = if evidence.overridden.is_empty() { Need::Doubt } else { Need::Override };
            add(kind, Some(id), text, Remedy::Accept);
        } else if let Some(promise) = goal.promise.as_ref().filter(|it| !it.checks.is_empty()) {
            let is_here = goal.checkout == view.caller.by.checkout;
            let mut facts = goals::weakenings(
                &promise.settings,
                if is_here { &around.settings } else { &promise.settings },
            );
            facts.extend(goal.dropped_checks().map(|it| format!("check {} was removed", name(it))));
            if !facts.is_empty() {
                let text =
                    format!("{label} is under way with weakened checks: {}", facts.join("; "));
                add(Need::Override, Some(id), text, Remedy::tell(id));
            }
        }
    }
    if let Some(forced) = view.track.completion.as_ref().filter(|it| !it.overridden.is_empty()) {
        let text = format!("The project was completed by force: {}", forced.overridden.join("; "));
        add(Need::Override, None, text, Remedy::CloseTrack);
    }
}

/// A check belongs to no track, so it goes with its goal, or else with the caller's track.
fn failures(view: &TrackView, is_current: bool, add: Add) {
    let jobs = view.state.scan::<LatestJob>("");
    for latest in jobs.iter().map(|(_, it)| it).filter(|it| it.failures >= FAILURES) {
        let Some(Job { id, by, at, started, .. }) = Job::find(view.state, latest.job) else {
            continue;
        };
        let is_there = |goal: &GoalId| {
            view.goal(goal).checkout == by.checkout
                && view.plan().status(goal).is_some_and(|it| it != Status::Completed)
        };
        // A word from a person settles it, until the check fails again.
        let notes = started.goal.iter().flat_map(|goal| view.goal(goal).notes.clone());
        let is_for_it = |it: &&Letter| {
            it.author.is_none() && by.id().is_some_and(|id| it.audience == Audience::Agent(id))
        };
        let mail = view.state.get::<Mail>("");
        let mut words = notes.chain(mail.letters.iter().filter(is_for_it).map(|it| it.event));
        let remedy = match (&started.goal, by.id()) {
            _ if words.any(|it| it.seq > id.0) => continue,
            (Some(goal), _) if is_there(goal) => Remedy::tell(goal),
            (None, Some(session))
                if is_current
                    && (view.caller.watch)(view.state, &by, at).liveness != Liveness::Gone =>
            {
                Remedy::Tell(Addressee { goal: None, session: Some(session) })
            }
            (None, None) if is_current => Remedy::RunTask(started.task.clone()),
            _ => continue,
        };
        let (task, times, who) = (name(&started.task), latest.failures, by.name());
        let text = format!(
            "{task} has failed {times} times running for {who}. `scope task output {id}` shows why"
        );
        add(Need::Failing, started.goal.as_ref(), text, remedy);
    }
}
