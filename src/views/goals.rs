//! The replies of the tools for goals.

use super::parts::{self, goal_counts, next_step};
use super::reply::ToolText;
use crate::base::text::{self, name, names};
use crate::ops::landing::absence::Whereabouts;
use crate::ops::project::assignment::{Assignment, Offer, Taken};
use crate::ops::project::goals::{GoalDone, GoalsChanged};

/// `sentence` about the first `most` of a list, unless it is empty.
fn about(list: &[impl AsRef<str>], most: usize, sentence: impl Fn(String) -> String) -> String {
    if list.is_empty() { String::new() } else { sentence(names(list, most)) }
}

impl ToolText for GoalsChanged {
    fn tool_text(&self) -> String {
        let GoalsChanged { added, changed, dropped, .. } = self;
        let (gone, now) = (dropped.len(), goal_counts(&self.counts));
        let mut out =
            format!("Goals set: {added} added, {changed} changed, {gone} dropped. Now {now}.\n");
        if self.reopened {
            out += "The project is reopened.\n";
        }
        for (goal, why) in self.unmoved.iter().take(20) {
            out += &format!("Status kept for {}: {}.\n", name(goal), text::line(why, 300));
        }
        out += &about(&self.weakened, 20, |goals| {
            format!(
                "Checks were removed from {goals} after work began, which shows as an override.\n"
            )
        });
        out += &about(&self.position_kept, 20, |goals| {
            format!(
                "The saved position is kept for {goals}. If that is now different work, give it a \
                 new id.\n"
            )
        });
        if self.names_no_checks {
            out +=
                "Give a goal checks: [\"affected\"], and it completes only once its tests pass.\n";
        }
        out += &next_step(&self.next);
        out + &about(dropped, usize::MAX, |it| format!("Dropped (merge: true drops none): {it}"))
    }
}

impl ToolText for Assignment {
    fn tool_text(&self) -> String {
        let mut out = offer(&self.offer);
        for absent in &self.unmerged {
            let (is, advice) = match absent.whereabouts {
                Whereabouts::Uncommitted(_) => {
                    ("is not", "It has to be committed there and merged first.")
                }
                Whereabouts::Unseen(_) => ("may not be", "Fetch, and see that you have it first."),
                _ => ("is not", "Merge it first."),
            };
            let (goal, place) = (name(&absent.goal), absent.place(true));
            out += &format!(
                "\nThe work of its dependency {goal} {is} in this checkout: {place}. {advice}"
            );
        }
        out
    }
}

fn offer(offer: &Offer) -> String {
    match offer {
        Offer::Taken(it) => taken(it),
        Offer::Step(step) => next_step(step),
        Offer::ProjectComplete(it) => parts::completion(it) + "For new work, call init_project.",
        Offer::NoGoals { next_action } => format!("No goals are set. Next: {next_action}"),
        Offer::AllCompleted { next_action } => {
            format!("All goals are completed. Next: {next_action}")
        }
        Offer::NoneReady { waiting, blockers } => {
            let mut out = "No goal is ready:\n".to_owned();
            for (goal, wait) in &waiting.items {
                let why = wait.as_ref().map(|it| it.phrase("is ")).unwrap_or_default();
                out += &format!("- {} {}\n", name(goal), text::clip(&why, 300));
            }
            let (shown, all) = (waiting.items.len(), waiting.total);
            if all > shown {
                out += &format!(
                    "[Shown {shown} of {all}. For all of them, call status with offset: 0.]\n"
                );
            }
            out + &parts::blockers(blockers)
        }
    }
}

fn taken(Taken { goal, from, files, position, notes, traces, .. }: &Taken) -> String {
    let mut out = format!("current goal: {}\n", parts::label(goal));
    out.extend(notes.iter().map(|it| text::block(&super::guard::note(it), 1_200)));
    let files = about(files, 10, |files| format!(", with its claims on {files}"));
    out.extend(from.as_ref().map(|from| format!("Taken over from {}{files}.\n", from.name())));
    out.extend(goal.description.as_ref().map(|text| parts::long_block(text, 12_000)));
    out.extend(parts::checks(goal).map(|checks| format!("Its {checks}.\n")));
    out.extend(position.as_ref().map(parts::position));
    out += &super::brief::traces(traces);
    out + "When it is done, task_run the checks that verification_gate lists, then call \
        complete_goal with the evidence."
}

impl ToolText for GoalDone {
    fn tool_text(&self) -> String {
        let (goal, next) = (name(&self.goal), self.next.tool_text());
        let Some(done) = &self.completion else {
            return format!("Goal {goal} was already completed.\n{next}");
        };
        let (basis, now) = (text::line(&done.evidence.basis(), 600), goal_counts(&done.counts));
        let blockers: Vec<_> = done.open_blockers.iter().map(|n| format!("#{n}")).collect();
        let mut out = format!("Goal {goal} completed ({basis}). Now {now}.\n");
        out.extend(done.evidence.findings().iter().map(|line| text::block(line, 1_200)));
        out += &about(&done.evidence.not_run, 10, |it| {
            format!(
                "It is not verified, since these checks had not passed on this content: {it}.\n"
            )
        });
        if self.lacks_tests {
            out += "This project has no test task, so no test backs its goals. `scope task add \
                test -- COMMAND` declares one.\n";
        }
        out += &about(&blockers, 10, |it| {
            format!("Its blocker {it} is still open: close it with resolve_blocker.\n")
        });
        out += &about(&done.awaited, 10, |it| {
            format!("It depends on {it}, which is not completed.\n")
        });
        if done.must_land {
            let word = text::for_shell(&self.goal);
            out += &format!(
                "Its work has yet to land: commit it, and on a branch of its own, run `scope land {word}`.\n"
            );
        }
        out + &next
    }
}
