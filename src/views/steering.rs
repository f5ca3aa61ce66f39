//! What a person sees as they steer: goals, agents, the inbox, and what their commands recorded.

use super::reply::ToolText;
use super::styled::{BAD, BOLD, DIM, GOOD, PLAIN, Show, Styled};
use super::{guard, history, parts};
use crate::base::text::{self, block, count, name, names};
use crate::domain::describe;
use crate::domain::project::rows::{Basis, Status};
use crate::domain::steering::inbox::{Inbox, InboxItem};
use crate::ops::project::status::GoalReport;
use crate::ops::steering::agents::{AgentReport, Roster};
use crate::ops::steering::commands::Recorded;
use crate::ops::steering::story::{GoalListing, GoalStory};

impl ToolText for Recorded {
    fn tool_text(&self) -> String {
        let lines = self.events.iter().map(|event| match &describe(event, 200)[..] {
            [_, goal, ..] if event.kind == "goals_set" => format!("goal {goal}"),
            lines => lines.first().cloned().unwrap_or_default(),
        });
        let mut out = String::from_iter(lines.map(|line| format!("Recorded: {line}\n")));
        let is_message = self.events.iter().any(|it| it.kind == "message_sent");
        out += &match Vec::from_iter(self.recipient_names.iter().take(10).cloned()).join(", ") {
            _ if self.events.is_empty() => "Nothing changed.".to_owned(),
            nobody if nobody.is_empty() && is_message && self.id.is_some() => {
                "Whoever takes the goal will be told.".to_owned()
            }
            nobody if nobody.is_empty() && is_message => {
                "No agent is known to be at work.".to_owned()
            }
            nobody if nobody.is_empty() => nobody,
            names => format!("To be delivered to {names}. `scope agents` shows when it has been."),
        };
        out
    }
}

impl Show for Recorded {
    fn show(&self) -> Styled {
        self.tool_text().into()
    }
}

/// A goal on one line.
fn goal(out: &mut Styled, goal: &GoalReport) {
    let (style, word) = match (goal.basis, goal.status) {
        (Some(Basis::Verified), _) => (GOOD, "verified"),
        (Some(basis), _) => (PLAIN, basis.label()),
        (None, Status::Blocked) => (BAD, "blocked"),
        (None, status) => (PLAIN, status.label()),
    };
    let reopened = (!goal.reopened_dependencies.is_empty()).then(|| {
        format!("builds on {}, which was sent back", names(&goal.reopened_dependencies, 5))
    });
    let asides = [
        goal.wait.as_ref().map(|it| it.phrase("")),
        (!goal.review.doubts.is_empty()).then(|| count(goal.review.doubts.len(), "doubt")),
        goal.completed_in.as_ref().map(|it| format!("completed in {}", it.name())),
        goal.accepted_by.as_ref().map(|who| format!("accepted by {who}")),
        goal.awaits_landing.then(|| "not landed".to_owned()),
        goal.reopened.then(|| "sent back".to_owned()),
        reopened,
    ];
    let asides = Vec::from_iter(asides.into_iter().flatten()).join("; ");
    out.put(style, format!("{word:10} ")).put(PLAIN, parts::label(&goal.card));
    out.line(
        DIM,
        if asides.is_empty() { asides } else { format!("  ({})", text::line(&asides, 400)) },
    );
}

/// The same, with any doubt or override that has not been accepted, and the answer to it.
pub fn goal_with_doubts(out: &mut Styled, it: &GoalReport) {
    goal(out, it);
    let facts = it.overridden.iter().chain(it.review.doubts.iter().map(|it| &it.text)).take(3);
    for fact in facts.chain(&it.explanation).filter(|_| it.accepted_by.is_none()) {
        out.line(PLAIN, format!("{:11}{}{}", "", text::MARK, text::line(fact, 300)));
    }
}

impl Show for GoalListing {
    fn show(&self) -> Styled {
        let mut out = Styled::default();
        self.goals.iter().for_each(|it| goal_with_doubts(&mut out, it));
        match self.goals.is_empty() {
            true => out.line(PLAIN, "There are no goals. `scope goal add TITLE` adds one."),
            false => out.line(DIM, format!("{}.", parts::goal_counts(&self.counts))),
        };
        out
    }
}

impl Show for GoalStory {
    fn show(&self) -> Styled {
        let (mut out, it) = (Styled::default(), &self.goal);
        goal(&mut out, it);
        let after =
            (!it.depends_on.is_empty()).then(|| format!("after: {}", names(&it.depends_on, 20)));
        let findings = it.overridden.iter().map(|fact| format!("overridden: {fact}"));
        let work = it.landed.map(|is_landed| {
            let commits = names(it.commits.iter().map(|it| text::head(it, 12)), 10);
            let commits = if commits.is_empty() { "none".into() } else { commits };
            format!("{}; commits: {commits}", if is_landed { "landed" } else { "not landed" })
        });
        let sections = [
            (
                "Asked",
                Vec::from_iter(
                    [it.card.description.clone(), after, parts::checks(&it.card)]
                        .into_iter()
                        .flatten(),
                ),
            ),
            (
                "Result",
                it.validation
                    .iter()
                    .cloned()
                    .chain(findings)
                    .chain(it.review.lines(it.explanation.as_deref()))
                    .collect(),
            ),
            ("Work", Vec::from_iter(work)),
            ("Next action", Vec::from_iter(self.next_action.clone())),
            ("Dead ends", self.dead_ends.clone()),
            ("Notes", self.notes.iter().map(guard::note).collect()),
        ];
        for (heading, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
            out.line(BOLD, format!("{heading}:"))
                .line(PLAIN, String::from_iter(items.iter().map(|it| block(it, usize::MAX))));
        }
        out.line(BOLD, "History:");
        self.events.iter().for_each(|event| out.0.extend(history::event(event, false).0));
        out
    }
}

impl Show for Roster {
    fn show(&self) -> Styled {
        let mut out = Styled::default();
        for AgentReport { name: who, state, goal, last_check, last_seen, undelivered, .. } in
            &self.agents
        {
            let facts = [
                Some(goal.as_deref().map_or("no goal".into(), |it| format!("goal {}", name(it)))),
                last_check.as_ref().map(|it| format!("{} {}", name(&it.task_id), it.outcome)),
                Some(format!("last seen {}", last_seen.ago(self.now))),
            ];
            out.put(if *state == "working" { GOOD } else { PLAIN }, format!("{state:8} {who}"));
            out.line(DIM, format!("  {}", Vec::from_iter(facts.into_iter().flatten()).join(", ")));
            for it in undelivered.iter().filter(|_| *state != "gone").take(5) {
                out.line(
                    PLAIN,
                    format!("{:9}not yet told {}: {}", "", it.subject, text::line(&it.text, 60)),
                );
            }
        }
        match self.agents.is_empty() {
            true => out.line(PLAIN, "No agent has been at work lately."),
            false
                if self.agents.iter().all(|it| it.undelivered.is_empty() || it.state == "gone") =>
            {
                out.line(DIM, "Everything that was recorded has been delivered.")
            }
            false => &mut out,
        };
        out
    }
}

impl Show for InboxItem {
    fn show(&self) -> Styled {
        let mut out = Styled::default();
        out.put(BOLD, format!("{:10}", self.kind.label())).line(PLAIN, &self.text);
        out.line(DIM, format!("{:10}{}", "", self.command));
        out
    }
}

impl Show for Inbox {
    fn show(&self) -> Styled {
        let mut out = Styled(self.items.iter().flat_map(|item| item.show().0).collect());
        if self.items.is_empty() {
            out.line(PLAIN, "Nothing needs you.");
        }
        for track in &self.closable_tracks {
            let command = format!("scope track close {}", text::for_shell(track));
            out.line(
                DIM,
                format!(
                    "Track {} is left out, as its branch is gone. `{command}` closes it.",
                    name(track)
                ),
            );
        }
        out
    }
}
