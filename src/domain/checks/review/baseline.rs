//! Which of a task's runs the end of a goal is compared with.

use std::collections::HashSet;

use crate::domain::checks::events::Outcome;
use crate::domain::checks::rows::{LastRun, Run};
use crate::domain::project::rows::Origin;
use crate::domain::{CheckoutId, State};

/// How many of a task's runs before a goal are looked through.
const LOOKBACK: usize = 200;

/// The runs of a task that passed or failed, newest first: those since the goal began, and some
/// before that.
pub fn recent_runs(state: &State, task: &str, origin: &Origin) -> Vec<Run> {
    let last = state.find::<LastRun>(task).and_then(|it| state.find::<Run>(it.0));
    let runs = std::iter::successors(last, |run| {
        state.find::<Run>(run.previous.filter(|previous| *previous < run.job)?)
    });
    let mut lookback = 0..LOOKBACK;
    let runs = runs.take_while(|run| run.job.0 > origin.seq || lookback.next().is_some());
    let runs = runs.filter(|run| matches!(run.outcome, Outcome::Succeeded | Outcome::Failed));
    let mut runs = Vec::from_iter(runs.map(|run| Run::clone(&run)));
    // Another clone's run comes without its list of tests. It names those that failed, but if it passed
    // it must not take the place of a run that has its list.
    let could_start =
        |run: &Run| run.job.0 < origin.seq || run.revision.is_same_content(&origin.revision);
    let has_own = runs.iter().any(|run| run.pulled_from.is_none() && could_start(run));
    runs.retain(|run| !has_own || run.pulled_from.is_none() || run.outcome == Outcome::Failed);
    runs
}

#[derive(Default)]
pub struct Baseline {
    /// What ran on the starting content, or else the latest run on an ancestor of it.
    pub start: Option<Run>,
    /// Whether `start` ran on the starting content itself.
    pub is_exact: bool,
    /// The latest run on an ancestor from before the goal began.
    pub before: Option<Run>,
    /// The checkout's runs during the goal, newest first.
    pub during: Vec<Run>,
}

impl Baseline {
    /// `is_ancestor` says whether the starting commit includes another.
    pub fn choose(
        recent: &[Run],
        origin: &Origin,
        checkout: &Option<CheckoutId>,
        is_ancestor: impl Fn(&str) -> bool,
    ) -> Baseline {
        let is_own = |run: &Run| run.checkout == *checkout;
        let on_ancestor = |run: &&Run| {
            let is_own_earlier = is_own(run) && run.job.0 < origin.seq;
            match (&run.revision.commit, &run.revision.uncommitted) {
                (None, _) => is_own_earlier && origin.revision.commit.is_none(),
                (Some(commit), None) => is_ancestor(commit),
                // The goal began on this commit with nothing changed, so that work was thrown away.
                (Some(commit), _)
                    if origin.revision.uncommitted.is_none()
                        && origin.revision.commit.as_ref() == Some(commit) =>
                {
                    false
                }
                (Some(commit), _) => is_own_earlier && is_ancestor(commit),
            }
        };
        let on_start = recent.iter().filter(|run| run.revision.is_same_content(&origin.revision));
        // The goal's first run shows what it began with, and a later one may have passed by chance.
        let exact =
            on_start.min_by_key(|run| (run.job.0 < origin.seq, run.job.0.abs_diff(origin.seq)));
        let during = recent.iter().filter(|run| is_own(run) && run.job.0 > origin.seq);
        Baseline {
            start: exact.or_else(|| recent.iter().find(on_ancestor)).cloned(),
            is_exact: exact.is_some(),
            before: recent.iter().filter(|run| run.job.0 < origin.seq).find(on_ancestor).cloned(),
            during: during.cloned().collect(),
        }
    }
}

/// The digests of the lists that a review may need, whichever checkout asks and whatever git says:
/// the last for each commit before the goal, and each checkout's first and last during it.
pub fn candidates(recent: &[Run], origin: &Origin) -> Vec<String> {
    let (during, before) = recent.split_at(recent.partition_point(|run| run.job.0 > origin.seq));
    let runs = (during.iter().map(|run| ("last", run)))
        .chain(during.iter().rev().map(|run| ("first", run)))
        .chain(before.iter().map(|run| ("before", run)));
    let mut seen = HashSet::new();
    let digests = runs.filter_map(|(which, Run { checkout, revision, tests_digest, .. })| {
        let commit = revision.commit.as_ref().filter(|_| which == "before");
        let kind = (which, *revision == origin.revision, revision.uncommitted.is_some());
        tests_digest.clone().filter(|_| seen.insert((kind, checkout, commit)))
    });
    digests.collect()
}
