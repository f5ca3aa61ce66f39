//! `scope land`, and a goal's diff.

use super::checks;
use super::styled::{BAD, BOLD, DIM, GOOD, PLAIN, Show, Styled};
use crate::base::text::{self, name, names};
use crate::domain::project::events::Proof;
use crate::ops::landing::diff::GoalDiff;
use crate::ops::landing::queue::{LandOutcome, Landed, Progress};

pub const APPROXIMATE: &str = "This is approximate: the goal's work could not be told exactly from \
    other work in its checkout.";

pub fn progress(progress: &Progress) -> Styled {
    let mut out = Styled::default();
    match progress {
        Progress::Waiting => out.line(DIM, "Waiting for another landing to end."),
        Progress::Checking(goals) => {
            out.line(DIM, format!("Checking {} with the target.", names(*goals, 10)))
        }
        Progress::Ran(job) => return checks::ending(&name(&job.receipt.task_id), job),
        Progress::Ended(landed) => return ending(landed),
    };
    out
}

fn ending(landed: &Landed) -> Styled {
    let (mut out, goals, into) = (Styled::default(), names(&landed.goals, 10), name(&landed.into));
    let tasks = |all: &[Proof]| names(all.iter().map(|it| &it.task), 10);
    let reason = landed.reason.as_deref().unwrap_or_default();
    match landed.outcome {
        LandOutcome::Landed => {
            let commit = text::head(landed.commit.as_deref().unwrap_or_default(), 12);
            let checks = match (tasks(&landed.receipts), tasks(&landed.accepted_failures)) {
                (passed, failed) if passed.is_empty() && failed.is_empty() => {
                    "Its changes call for no check".into()
                }
                (passed, failed) if failed.is_empty() => format!("Passed: {passed}"),
                (passed, failed) if passed.is_empty() => format!("Failed as accepted: {failed}"),
                (passed, failed) => format!("Passed: {passed}. Failed as accepted: {failed}"),
            };
            out.line(GOOD, format!("Landed {goals} on {into} at {commit}. {checks}."))
        }
        LandOutcome::AlreadyLanded => {
            out.line(PLAIN, format!("{goals} has already landed on {into}."))
        }
        LandOutcome::NothingToLand => {
            out.line(PLAIN, format!("{goals} changed no file, so it has nothing to land."))
        }
        LandOutcome::SentBack => out.line(BAD, format!("Sent {goals} back to work. {reason}.")),
        LandOutcome::Refused => out.line(BAD, format!("Did not land {goals}: {reason}")),
    };
    out
}

impl Show for GoalDiff {
    fn show(&self) -> Styled {
        let mut out = Styled::default();
        if self.approximate {
            out.line(DIM, APPROXIMATE);
        }
        if self.diff.is_empty() {
            out.line(DIM, "It has changed no file.");
        }
        for line in self.diff.split_terminator('\n') {
            let style = match line.as_bytes() {
                [b'd', ..] => BOLD,
                [b'+', ..] => GOOD,
                [b'-', ..] => BAD,
                _ => PLAIN,
            };
            out.put(style, format!("{line}\n"));
        }
        out
    }
}
