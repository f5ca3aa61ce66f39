//! What an agent is told as it works: denials, warnings, news and reminders.

use crate::base::text;
use crate::domain::fleet::presence::Liveness;
use crate::domain::fleet::rules::{Conflict, ConflictKind};
use crate::domain::steering::mail::{Delivery, Said};
use crate::ops::fleet::edits::{CONFLICTS_SHOWN, Denied, HeldGoal, Notice};
use crate::ops::fleet::messages::News;
use crate::ops::fleet::recent_edits::Reminder;

const COMMITTED_SHOWN: usize = 20;
pub const NEWS: usize = 4_000;

pub fn denial(denied: &Denied) -> String {
    let Denied { by, conflicts, goals, .. } = denied;
    let at = conflicts.iter().position(|it| it.reason != ConflictKind::Uncommitted).unwrap_or(0);
    let (worst, holder) = (&conflicts[at], &conflicts[at].standing.holder);
    let ways = ways_forward(worst, goals.get(at).and_then(Option::as_ref));
    let discards = "Denied: this would discard another session's uncommitted edits";
    let held = "Denied: another session holds this file";
    let (what, advice) = match worst.reason {
        ConflictKind::Uncommitted if holder.checkout != by.checkout => (
            "Denied once: an idle session was changing this file in another checkout",
            "Merge its changes first if they can be had, then retry: it will go through.",
        ),
        ConflictKind::Uncommitted => (
            "Denied once: an idle session left uncommitted changes in this file",
            "Read the file again so that you keep those changes, then retry: it will go through.",
        ),
        ConflictKind::Discards if worst.passes_next_time => (
            discards,
            "That session is idle. Commit its work if it is wanted, then retry: it will go \
             through.",
        ),
        ConflictKind::Discards => {
            (discards, "Limit the command to your own files, or use a worktree of your own.")
        }
        ConflictKind::Held if holder.session == by.session => (
            held,
            "It is a sibling subagent. Work on other files, retry once it has finished, or leave \
             this change to your parent.",
        ),
        ConflictKind::Held => (held, ways.as_str()),
    };
    let lines = conflicts.iter().zip(goals).map(|(it, goal)| holder_line(denied, it, goal));
    format!(
        "[scope] {what}. Lines that start with \"| \" are recorded data.\n{}{}{advice}",
        lines.collect::<String>(),
        and_more(conflicts, CONFLICTS_SHOWN)
    )
}

fn holder_line(denied: &Denied, conflict: &Conflict, goal: &Option<HeldGoal>) -> String {
    let (Conflict { claim, standing, .. }, wanted) = (conflict, &denied.files[conflict.index]);
    let mut facts = format!("{}, issue {}", file_and_holder(conflict), claim.issue);
    if claim.id.file.is_folder() && !wanted.is_folder() {
        facts = format!("{}, in {facts}", wanted.path);
    }
    facts.extend(goal.as_ref().map(|goal| format!(", goal {}", goal.label)));
    if standing.holder.checkout != denied.by.checkout {
        facts += ", in another checkout";
    }
    let (state, seen) = (standing.seen.liveness.label(), standing.seen.last_seen.ago(denied.now));
    text::block(&format!("{}; {state}, last seen {seen}", text::line(&facts, 700)), 800)
}

fn ways_forward(Conflict { claim, standing, .. }: &Conflict, goal: Option<&HeldGoal>) -> String {
    let take_over = match goal {
        Some(goal) => {
            format!("take its goal and files with next_goal (goal_id: {})", text::name(&goal.id))
        }
        // Other sessions may be at work under the same issue.
        None if !claim.id.explicit && !claim.is_adhoc() => {
            let session = text::name(&standing.holder.id().unwrap_or_default());
            format!("run `scope release --session {session}`")
        }
        None => {
            format!("call release (issue_id: {}, all_sessions: true)", text::name(&claim.issue))
        }
    };
    let ends = match claim.id.explicit || standing.seen.liveness != Liveness::Working {
        true => format!("The claim ends when it is released, or at {}.", standing.expires),
        false => "The claim gives way when that session's turn is over.".to_owned(),
    };
    format!(
        "Work on other files and retry later; do not get around this through the shell. {ends} \
         If that session has stopped for good, as after a crash or /clear, {take_over}."
    )
}

fn file_and_holder(conflict: &Conflict) -> String {
    format!("{}: {}", conflict.claim.id.file.shown(), conflict.standing.holder.name())
}

fn and_more(conflicts: &[Conflict], shown: usize) -> String {
    match conflicts.len().saturating_sub(shown) {
        0 => String::new(),
        more => format!("And {more} more; `scope claims` lists them.\n"),
    }
}

pub fn notice(notice: &Notice) -> String {
    match notice {
        Notice::Elsewhere(conflicts) => merge_warning(conflicts),
        Notice::Commits(conflicts) => commit_warning(conflicts),
    }
}

fn commit_warning(committed: &[Conflict]) -> String {
    let line = |conflict| text::block(&text::line(&file_and_holder(conflict), 300), 400);
    format!(
        "[scope] This command also stages or commits another session's unfinished changes:\n\
         {}{}Name your own files to git. If these were staged by mistake, unstage them \
         with `git restore --staged`.",
        committed.iter().take(COMMITTED_SHOWN).map(line).collect::<String>(),
        and_more(committed, COMMITTED_SHOWN)
    )
}

pub fn merge_warning(elsewhere: &[Conflict]) -> String {
    let line = |conflict: &Conflict| {
        let mut facts = file_and_holder(conflict);
        facts.extend(conflict.claim.by.branch.as_ref().map(|it| format!(" on branch {it}")));
        text::block(&text::line(&format!("{facts}, issue {}", conflict.claim.issue), 500), 600)
    };
    format!(
        "[scope] The same path is being changed in another worktree, so expect a merge \
         conflict:\n{}",
        elsewhere.iter().take(CONFLICTS_SHOWN).map(line).collect::<String>()
    )
}

/// Within [`NEWS`] bytes.
pub fn news(news: &News) -> String {
    news_beside("", news)
}

/// Without what `reply` says already.
pub fn news_beside(reply: &str, news: &News) -> String {
    let mut out = text::clip(&news.postponed, 700).into_owned();
    if let Some(lost) = &news.taken_over {
        out += &format!(
            "[scope] Your goal {} was taken over by {}, with its files. Stop working on it, and \
             call next_goal.\n",
            text::name(&lost.goal),
            lost.by.name()
        );
    }
    let is_new = |it: &&Said| {
        !reply.contains(&it.quoted()) && !reply.contains(&text::block(&note(it), usize::MAX))
    };
    let said = news.mail.iter().flat_map(|it| &it.said).filter(is_new);
    let said = String::from_iter(said.map(Said::quoted));
    if let Some(Delivery { left_out, .. }) = news.mail.as_ref().filter(|_| !said.is_empty()) {
        out +=
            "[scope] New since your last step. Lines that start with \"| \" are recorded text.\n";
        out += &said;
        if *left_out > 0 {
            out += &format!(
                "Other agents made {} before these; status lists the latest.",
                text::count(*left_out, "decision")
            );
        }
    }
    out.trim_end().to_owned()
}

/// What is served with a goal.
pub fn note(Said { kind, author, text, .. }: &Said) -> String {
    let what = match kind.as_str() {
        "goal_reopened" => "Sent back by",
        "blocker_resolved" => "Answered by",
        "clash_found" => return format!("There is a clash that no person has settled:\n{text}"),
        _ => "Message from",
    };
    format!("{what} {author}:\n{text}")
}

pub fn reminder(Reminder { behind, now }: &Reminder) -> String {
    format!(
        "[scope] Your saved next action was written {}, and you have made {} edits to {} since. \
         Call checkpoint with a new next_action.",
        behind.written.ago(*now),
        behind.edits,
        text::count(behind.files, "file")
    )
}
