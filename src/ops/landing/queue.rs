//! `scope land`: merge, check, and only then move the target.

use std::fs::File;

use serde::{Deserialize, Serialize};

use super::checks::{self, Checked};
use super::target::Target;
use super::{admission, survey};
use crate::base::private;
use crate::base::text::{self, name, names};
use crate::domain::landing::events::GoalLanded;
use crate::domain::landing::queue;
use crate::domain::landing::rows::Done;
use crate::domain::project::events::Proof;
use crate::domain::project::revising;
use crate::domain::{GoalId, TrackId, refusal, refuse};
use crate::error::{Error, Result};
use crate::log::Seq;
use crate::ops::Context;
use crate::ops::checks::jobs::{self, JobReply};
use crate::workspace::Git;
use crate::workspace::notes::Note;

/// How often a landing begins again because the target has moved.
const ATTEMPTS: usize = 10;

pub enum Progress<'a> {
    /// Another landing has the turn.
    Waiting,
    Checking(&'a [GoalId]),
    Ran(&'a JobReply),
    Ended(&'a Landed),
}

#[derive(Serialize)]
pub struct Landings {
    pub into: String,
    pub landings: Vec<Landed>,
}

/// How it went for one branch.
#[derive(Default, Serialize)]
pub struct Landed {
    pub goals: Vec<GoalId>,
    pub outcome: LandOutcome,
    /// Where the target is now, if it moved.
    pub commit: Option<String>,
    pub receipts: Vec<Proof>,
    pub accepted_failures: Vec<Proof>,
    /// Why it did not land.
    pub reason: Option<String>,
    #[serde(skip)]
    pub into: String,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LandOutcome {
    #[default]
    Landed,
    AlreadyLanded,
    NothingToLand,
    SentBack,
    Refused,
}

/// By repository: a move of the target that is about to be made, and its events. If the process is
/// killed before it has recorded them, the next one does.
#[derive(Default, Serialize, Deserialize)]
struct Moving(Vec<(TrackId, Seq, GoalLanded)>);

impl Note for Moving {
    const KIND: &str = "moving";
}

struct Queue<'a> {
    context: &'a Context,
    git: &'a Git,
    /// Whoever holds it has the turn.
    lock: File,
    tell: &'a mut dyn FnMut(Progress),
}

fn cannot(why: String) -> Error {
    refusal!(CannotLand, "{why}").into()
}

/// With no goal, lands those of the caller's checkout, or if it has none, all.
pub fn land(
    context: &Context,
    goal: Option<&str>,
    tell: &mut dyn FnMut(Progress),
) -> Result<Landings> {
    let Some(git) = &context.workspace.git else {
        refuse!(CannotLand, "this is not a git repository, so there is nowhere to land work");
    };
    let into = target(context)?.name;
    jobs::check_recordable(context)?;
    let path = git.common.join("scope-land.lock");
    let locking = || Error::io(format!("lock {}", path.display()));
    let lock = private::writable().open(&path).map_err(locking())?;
    if lock.try_lock().is_err() {
        tell(Progress::Waiting);
        lock.lock().map_err(locking())?;
    }
    let mut queue = Queue { context, git, lock, tell };
    queue.finish_recording()?;
    survey::take(context);
    let landings = match goal {
        Some(goal) => vec![queue.named(goal, &into)?],
        None => queue.all(&into)?,
    };
    Ok(Landings { into, landings })
}

fn target(context: &Context) -> Result<Target> {
    match Target::find(&context.workspace).map_err(cannot)? {
        Some(target) => Ok(target),
        None => refuse!(
            CannotLand,
            "there is no branch main or master to land on",
            hint = "Name the target as `into` under [land] in scope.toml"
        ),
    }
}

impl Queue<'_> {
    fn ended(&mut self, landed: Landed, into: &str) -> Landed {
        let landed = Landed { into: into.into(), ..landed };
        (self.tell)(Progress::Ended(&landed));
        landed
    }

    fn named(&mut self, goal: &str, into: &str) -> Result<Landed> {
        let (done, has_landed) =
            self.context.read(|view| Ok((queue::named(view, goal)?, view.has_landed(goal))))?;
        let outcome = if has_landed == Some(true) {
            LandOutcome::AlreadyLanded
        } else {
            LandOutcome::NothingToLand
        };
        let landed = match done {
            Some(done) => self.branch(&done)?,
            None => Landed { goals: vec![goal.into()], outcome, ..Landed::default() },
        };
        Ok(self.ended(landed, into))
    }

    fn all(&mut self, into: &str) -> Result<Vec<Landed>> {
        let waiting = || -> Result<Vec<Done>> {
            let (landing, mut all) =
                (self.context.landing(), self.context.log.view(Done::outstanding)?);
            all.retain(|it| landing.has_landed(it) == Some(false) && !landing.is_on_target(it));
            Ok(all)
        };
        let mut left = waiting()?;
        // One that has waited its turn may find its own goals landed, and is then done.
        let is_here = |it: &Done| it.by.checkout == self.context.by.checkout;
        let is_worktree =
            self.git.dir != self.git.common && self.context.by.branch.as_deref() != Some(into);
        if is_worktree || left.iter().any(is_here) {
            left.retain(is_here);
        }
        let mut landings = Vec::new();
        while let Some(first) = left.first().cloned() {
            let is_beside = |it: &Done| {
                (&it.by.checkout, &it.by.branch) == (&first.by.checkout, &first.by.branch)
            };
            let branch = Vec::from_iter(left.extract_if(.., |it| is_beside(it)));
            // If it has to go back, the last is the one on which nothing else there builds.
            let landed = match self.branch(branch.last().unwrap_or(&first)) {
                Err(Error::Refused(why)) => Landed {
                    goals: branch.iter().map(|it| it.goal.clone()).collect(),
                    outcome: LandOutcome::Refused,
                    reason: Some(why.for_person()),
                    ..Landed::default()
                },
                landed => landed?,
            };
            landings.push(self.ended(landed, into));
            survey::take(self.context);
            let still = waiting()?;
            left.retain(|it| still.iter().any(|still| still.seq == it.seq));
        }
        Ok(landings)
    }

    fn branch(&mut self, done: &Done) -> Result<Landed> {
        for _ in 0..ATTEMPTS {
            if let Some(landed) = self.attempt(done)? {
                return Ok(landed);
            }
            survey::take(self.context);
        }
        refuse!(
            CannotLand,
            "the target or the branch has moved {ATTEMPTS} times during the checks",
            hint = "Try again when they are quieter"
        )
    }

    /// `None` if the target or the branch moved meanwhile.
    fn attempt(&mut self, done: &Done) -> Result<Option<Landed>> {
        let target = target(self.context)?;
        let (into, landing) = (&target.name, self.context.landing());
        if landing.has_landed(done) == Some(true) {
            let (goals, outcome) = (vec![done.goal.clone()], LandOutcome::AlreadyLanded);
            return Ok(Some(Landed { goals, outcome, ..Landed::default() }));
        }
        let Some(old) = target.branches.tip(into) else {
            let word = text::for_shell(into);
            refuse!(
                CannotLand,
                "there is no local branch {}",
                name(into),
                hint = "Make it with `git branch {word} origin/{word}`"
            );
        };
        let (site, git) = admission::site(self.context, done)?;
        let head = admission::clean_head(&site, &git)?;
        if landing.is_on_target(done) {
            let word = text::for_shell(&done.goal);
            refuse!(
                CannotLand,
                "goal {} was done on {}, and its work has not been committed there",
                name(&done.goal),
                name(into),
                hint = "If it has, in a form that cannot be recognised, say so with `scope goal accept {word}`"
            );
        }
        let carried = admission::carried(&site, &git, &target, old, &head, done)?;
        let goals = Vec::from_iter(carried.iter().map(|it| it.goal.clone()));
        let new = if git.includes(&head, old) {
            head.clone()
        } else if git.includes(old, &head) {
            old.to_owned()
        } else {
            let merged =
                git.merge(old, &head).map_err(|why| cannot(format!("git cannot merge: {why}")))?;
            if !merged.conflicts.is_empty() {
                let (into, files) = (name(into), names(&merged.conflicts, 20));
                let reason = format!(
                    "It did not land, because it conflicts with {into} in {files}. Merge {into} \
                     into its branch, settle that, and complete the goal again"
                );
                return send_back(&site, done, reason).map(Some);
            }
            let branch = site.by.branch.as_deref().unwrap_or(text::head(&head, 12));
            let message = format!("Merge {branch} and {into}\n\nFor {}.", names(&goals, 20));
            // With the target first, its line of first parents has only commits that were checked.
            git.commit(&merged.tree, &[old, &head], &message)
                .map_err(|why| cannot(format!("git cannot commit the merge: {why}")))?
        };
        let checkout = || admission::checkout_of(self.context, into);
        checkout()
            .iter()
            .try_for_each(|it| admission::guard_target(self.context, it, old, &new))?;
        if new != head {
            git.advance(&new, &self.lock)
                .map_err(|why| cannot(format!("git cannot bring {} in: {why}", name(into))))?;
        }

        (self.tell)(Progress::Checking(&goals));
        let Checked { receipts, accepted_failures, failures } =
            checks::run(&site, &carried, old, &mut |job| (self.tell)(Progress::Ran(job)))?;
        let is_still = || self.git.branches().tip(into) == Some(old);
        if admission::clean_head(&site, &git)? != new || !is_still() {
            return Ok(None);
        } else if !failures.is_empty() {
            return send_back(&site, done, why_it_failed(into, &failures)).map(Some);
        }
        site.read(|view| Ok(queue::admit(view, &carried, &[])?))?;

        let event = |done: &Done| GoalLanded {
            commit: Some(new.clone()),
            receipts: receipts.clone(),
            accepted_failures: accepted_failures.clone(),
            ..queue::found(&landing, done)
        };
        let moving = Moving(carried.iter().map(|it| (it.track, it.seq, event(it))).collect());
        self.context.notes().put(&self.note_id(), &moving)?;
        let moved = match checkout() {
            Some(checkout) => {
                admission::guard_target(self.context, &checkout, old, &new)?;
                checkout.git.iter().try_for_each(|it| it.advance(&new, &self.lock))
            }
            None => self.git.swap(into, old, &new, &self.lock),
        };
        // A hook of git's can fail after the move has been made.
        match (self.finish_recording()?, moved) {
            (true, _) => Ok(Some(Landed {
                goals,
                commit: Some(new),
                receipts,
                accepted_failures,
                ..Landed::default()
            })),
            (false, Err(why)) if is_still() => {
                Err(cannot(format!("git cannot move {}: {why}", name(into))))
            }
            (false, _) => Ok(None),
        }
    }

    fn note_id(&self) -> String {
        blake3::hash(self.git.common.as_os_str().as_encoded_bytes()).to_hex()[..16].into()
    }

    /// Records the last move of the target, if it was made. Returns whether it was.
    fn finish_recording(&self) -> Result<bool> {
        let (Moving(events), _) = self.context.notes().get(&self.note_id()).unwrap_or_default();
        let Some((_, _, GoalLanded { into: Some(into), commit: Some(commit), .. })) =
            events.first()
        else {
            return Ok(false);
        };
        let is_made = self.git.includes(&format!("refs/heads/{into}"), commit);
        self.context.transact(|tx| {
            for (track, seq, event) in events.iter().filter(|_| is_made) {
                if Done::find(tx.update, *track, &event.goal)
                    .is_some_and(|it| it.seq == *seq && it.landed.is_none())
                {
                    tx.emit_landed(*track, event.clone())?;
                }
            }
            Ok(())
        })?;
        self.context.notes().put(&self.note_id(), &Moving::default())?;
        Ok(is_made)
    }
}

fn why_it_failed(into: &str, failures: &[(Proof, Vec<String>)]) -> String {
    let failure = |(Proof { task, job }, tests): &(Proof, Vec<String>)| {
        let tests =
            if tests.is_empty() { String::new() } else { format!(" in {}", names(tests, 10)) };
        format!("{} fails{tests} (job {job})", name(task))
    };
    format!(
        "It did not land, because together with {}, {}. Its branch now has both. Fix that, and \
         complete the goal again",
        name(into),
        Vec::from_iter(failures.iter().take(5).map(failure)).join("; ")
    )
}

fn send_back(site: &Context, done: &Done, reason: String) -> Result<Landed> {
    site.write(|tx| {
        queue::admit(&tx.view(), std::slice::from_ref(done), &[])?;
        tx.emit(revising::reopen(&tx.view(), &done.goal, &reason)?)
    })?;
    let (goals, outcome) = (vec![done.goal.clone()], LandOutcome::SentBack);
    Ok(Landed { goals, outcome, reason: Some(reason), ..Landed::default() })
}
