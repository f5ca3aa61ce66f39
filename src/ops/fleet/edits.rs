//! Guarding an agent's edits and shell commands.

use std::fmt::Write;

use super::route::Batch;
use super::{messages, recent_edits, route};
use crate::base::text;
use crate::base::text::block;
use crate::base::time::Time;
use crate::domain::fleet::rules;
use crate::domain::fleet::rules::{Conflict, Intent, Reason};
use crate::ops::Context;
use crate::workspace::file::Target;
use crate::workspace::presence::{Liveness, Presence, who};

const CONFLICTS_SHOWN: usize = 4;

#[derive(Debug, Default)]
pub struct Verdict {
    pub denial: Option<String>,
    /// For the model, about a call that goes ahead.
    pub notice: Option<String>,
    pub fault: Option<String>,
}

/// Rules on all the files together: if one is denied, none is claimed.
pub fn guard(
    caller: &Context,
    targets: &[Target],
    intent: Intent,
    presence: &dyn Fn(&mut Presence),
) -> Verdict {
    let mut batches = route::batches(&caller.invocation, targets);
    batches.retain(|batch| !batch.context.workspace.hooks_are_off());
    // Two logs share no transaction, so both are asked before either is claimed in.
    if batches.len() > 1 && matches!(intent, Intent::Edit(_)) {
        let verdict = guard_batches(caller, &batches, Intent::Write, presence);
        if verdict.denial.is_some() {
            return verdict;
        }
    }
    guard_batches(caller, &batches, intent, presence)
}

fn guard_batches(
    caller: &Context,
    batches: &[Batch],
    intent: Intent,
    presence: &dyn Fn(&mut Presence),
) -> Verdict {
    let mut verdict = Verdict::default();
    let mut taken = Vec::new();
    for batch in batches {
        let (decided, reported) = batch.decide_with_presence(caller, presence, intent);
        let mut decided = match decided {
            Ok(decided) => decided,
            Err(error) => {
                verdict.fault = Some(error.to_string());
                continue;
            }
        };
        if decided.unrecorded.is_some() {
            // A warning that cannot be recorded would be given for ever.
            decided.ruling.denials.retain(|denial| !denial.passes_next_time);
        }
        let failure = decided.unrecorded.or(reported.err()).map(|error| error.to_string());
        verdict.fault = failure.or(decided.misconfigured).or(verdict.fault);
        if !decided.ruling.denials.is_empty() {
            verdict.denial = Some(denial(batch, &decided.ruling.denials));
            taken.iter().for_each(|(batch, files): &(&Batch, Vec<_>)| give_back(batch, files));
            return verdict;
        }
        let notice = merge_warning(&decided.ruling.elsewhere);
        verdict.notice = notice.or(commit_warning(&decided.ruling.committed)).or(verdict.notice);
        taken.push((batch, decided.ruling.taken));
    }
    if matches!(intent, Intent::Edit(_)) {
        batches.iter().for_each(|batch| recent_edits::note(&batch.context, &batch.files));
    }
    verdict
}

/// Undoes the claims in one log after losing a race in another. If that fails too, they lapse.
fn give_back(batch: &Batch, files: &[crate::domain::fleet::events::File]) {
    let _ = batch.context.transact(|tx| {
        let is_new = |claim: &crate::domain::fleet::Claim| {
            !claim.id.explicit && claim.by.is(&tx.by) && files.contains(&claim.id.file)
        };
        let (events, _) = rules::release(&tx.claims(), "released", |claim, _| is_new(claim));
        tx.emit_claims(events)
    });
}

fn denial(batch: &Batch, conflicts: &[Conflict]) -> String {
    let worst =
        conflicts.iter().find(|it| it.reason != Reason::Uncommitted).unwrap_or(&conflicts[0]);
    let is_elsewhere = worst.standing.holder.checkout != batch.context.by.checkout;
    let mut out = match worst.reason {
        Reason::Uncommitted if is_elsewhere => {
            "[scope] Denied once: an idle session was changing this file in another checkout."
        }
        Reason::Held => "[scope] Denied: another session holds this file.",
        Reason::Uncommitted => {
            "[scope] Denied once: an idle session left uncommitted changes in this file."
        }
        Reason::Discards => {
            "[scope] Denied: this would discard another session's uncommitted edits."
        }
    }
    .to_owned();
    out += " Lines that start with \"| \" are recorded data.\n";
    let mut goal = None;
    for conflict in conflicts.iter().take(CONFLICTS_SHOWN) {
        let Conflict { claim, standing, .. } = conflict;
        let held = messages::goal_of(&batch.context, &standing.holder);
        let wanted = &batch.files[conflict.index];
        let within = if claim.id.file.is_folder() && !wanted.is_folder() {
            format!("{}, in ", wanted.path)
        } else {
            String::new()
        };
        let mut facts = format!(
            "{within}{}: {}, issue {}",
            claim.id.file.shown(),
            who(&standing.holder),
            claim.issue
        );
        if let Some((_, label)) = &held {
            let _ = write!(facts, ", goal {label}");
        }
        if standing.holder.checkout != batch.context.by.checkout {
            facts += ", in another checkout";
        }
        let seen = &standing.seen;
        out += &block(
            &format!(
                "{}; {}, last seen {}",
                text::line(&facts, 700),
                seen.liveness.label(),
                seen.last_seen.ago(Time::now())
            ),
            800,
        );
        if std::ptr::eq(conflict, worst) {
            goal = held.map(|(id, _)| id);
        }
    }
    if conflicts.len() > CONFLICTS_SHOWN {
        let _ = writeln!(
            out,
            "And {} more; `scope claims` lists them.",
            conflicts.len() - CONFLICTS_SHOWN
        );
    }
    let take_over = match goal {
        Some(goal) => {
            format!("take its goal and files with next_goal (goal_id: {})", text::name(&goal))
        }
        // Other sessions may be at work under the same issue.
        None if !worst.claim.id.explicit && !worst.claim.issue.starts_with("adhoc:") => {
            format!(
                "run `scope release --session {}`",
                text::name(&worst.standing.holder.id().unwrap_or_default())
            )
        }
        None => format!(
            "call release (issue_id: {}, all_sessions: true)",
            text::name(&worst.claim.issue)
        ),
    };
    let ends = match worst.claim.id.explicit || worst.standing.seen.liveness != Liveness::Working {
        true => format!("The claim ends when it is released, or at {}.", worst.standing.expires),
        false => "The claim gives way when that session's turn is over.".to_owned(),
    };
    out + &match worst.reason {
        Reason::Uncommitted if is_elsewhere => {
            "Merge its changes first if they can be had, then retry: it will go through.".into()
        }
        Reason::Uncommitted => {
            "Read the file again so that you keep those changes, then retry: it will go through."
                .into()
        }
        Reason::Discards if worst.passes_next_time => {
            "That session is idle. Commit its work if it is wanted, then retry: it will go through."
                .into()
        }
        Reason::Discards => {
            "Limit the command to your own files, or use a worktree of your own.".into()
        }
        Reason::Held if worst.standing.holder.session == batch.context.by.session => {
            "It is a sibling subagent. Work on other files, retry once it has finished, or leave this change to your parent.".into()
        }
        Reason::Held => format!(
            "Work on other files and retry later; do not get around this through the shell. {ends} \
             If that session has stopped for good, as after a crash or /clear, {take_over}."
        ),
    }
}

fn commit_warning(committed: &[Conflict]) -> Option<String> {
    const SHOWN: usize = 20;
    let line = |Conflict { claim, standing, .. }: &Conflict| {
        let facts = format!("{}: {}", claim.id.file.shown(), who(&standing.holder));
        block(&text::line(&facts, 300), 400)
    };
    let mut lines: String = committed.iter().take(SHOWN).map(line).collect();
    if committed.len() > SHOWN {
        let _ = writeln!(lines, "And {} more; `scope claims` lists them.", committed.len() - SHOWN);
    }
    (!lines.is_empty()).then(|| {
        format!(
            "[scope] This command also stages or commits another session's unfinished changes:\n\
             {lines}Name your own files to git. If these were staged by mistake, unstage them \
             with `git restore --staged`."
        )
    })
}

pub fn merge_warning(elsewhere: &[Conflict]) -> Option<String> {
    let lines =
        elsewhere.iter().take(CONFLICTS_SHOWN).map(|Conflict { claim, standing, .. }| {
            let branch = claim
                .by
                .branch
                .as_deref()
                .map(|branch| format!(" on branch {branch}"))
                .unwrap_or_default();
            block(
                &text::line(
                    &format!(
                        "{}: {}{branch}, issue {}",
                        claim.id.file.shown(),
                        who(&standing.holder),
                        claim.issue
                    ),
                    500,
                ),
                600,
            )
        });
    let lines: String = lines.collect();
    (!lines.is_empty()).then(|| format!("[scope] The same path is being changed in another worktree, so expect a merge conflict:\n{lines}"))
}
