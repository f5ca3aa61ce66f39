//! The replies of the tools for scope, notes and coverage.

use super::parts::{self, list, next_step};
use super::reply::{REPLY_ROOM, ToolText, page};
use super::status;
use crate::base::text::{self, count, name};
use crate::domain::project::ProjectEvent;
use crate::domain::project::events::{CoverageItem, DecisionRecorded};
use crate::domain::{Refusal, refuse};
use crate::ops::project::completion::{CoverageReport, ProjectDone};
use crate::ops::project::intent::{DocumentStored, EffectiveScope, Initialised};
use crate::ops::project::notes::{BlockerClosed, BlockerStored, CheckpointStored};

impl ToolText for Initialised {
    fn tool_text(&self) -> String {
        let news = self.events.iter().filter_map(|it| news(it, self.earlier_objective.as_deref()));
        let news = news.reduce(|all, next| format!("{all} {next}"));
        let news = news.as_deref().unwrap_or("Already initialised; nothing changed.");
        format!("{news}\n{}", status::text(&self.status))
    }
}

fn news(event: &ProjectEvent, earlier_objective: Option<&str>) -> Option<String> {
    use ProjectEvent as E;
    Some(match event {
        E::TrackStarted(it) => format!("Started a fresh track, {}.", name(&it.name)),
        E::TrackJoined(it) => {
            format!("This session and branch now work on track {}.", name(&it.name))
        }
        E::WorkReset(_) => "Work reset; the scope documents and the history are kept.".into(),
        E::ObjectiveSet(it) => match earlier_objective {
            None => "Objective recorded.",
            Some(before) if before == it.objective => "Scope file recorded.",
            _ => "Objective replaced on this track. Unrelated work is better given a new `track`.",
        }
        .into(),
        _ => return None,
    })
}

impl ToolText for DocumentStored {
    fn tool_text(&self) -> String {
        let (what, number) = (if self.is_base { "Base scope" } else { "Addendum" }, self.number);
        if !self.is_new {
            return format!("{what} already recorded as #{number}; nothing changed.");
        }
        let mut out = format!("{what} recorded as #{number}.");
        if self.superseded > 0 {
            out += &format!(" It supersedes {}.", count(self.superseded, "earlier document"));
        }
        if self.reopened {
            out += " The project is reopened.";
        }
        if self.stale_coverage > 0 {
            out += &format!(" Now stale: {}.", count(self.stale_coverage, "coverage item"));
        }
        out + match self.has_goals {
            true => " Next: add the goals it needs with set_goals and merge: true.",
            false => " Next: derive goals with set_goals.",
        }
    }
}

fn whole(scope: &EffectiveScope) -> String {
    let headings = scope.documents.iter().enumerate().map(parts::heading);
    let texts = scope.texts.iter().map(|text| text::marked(text.as_deref().unwrap_or_default()));
    headings.zip(texts).flat_map(<[_; 2]>::from).collect()
}

impl ToolText for EffectiveScope {
    fn check(&self) -> Result<(), Refusal> {
        let offset = self.offset;
        match if offset > 0 { whole(self).len() } else { 0 } {
            total @ 1.. if offset >= total => refuse!(
                BadArgument,
                "offset {offset} is past the end: the effective scope has {total} bytes"
            ),
            _ => Ok(()),
        }
    }

    fn tool_text(&self) -> String {
        match parts::scope_summary(&self.documents) {
            Some(it) => format!("Effective scope: {it}.\n{}", part(&whole(self), self.offset)),
            None => format!(
                "No base scope is recorded. {} the user, then call record_scope.",
                parts::scope_file(&self.scope_file)
                    .map_or("Find the requirements or ask".into(), |it| format!(
                        "Read {it} or ask"
                    ))
            ),
        }
    }
}

/// As many whole lines from `offset` on as fit in a reply. Only a line that is longer than that is
/// split, and its rest is marked again, so that no offset makes stored text begin a line.
fn part(whole: &str, offset: usize) -> String {
    let (before, from) = whole.split_at(text::head(whole, offset).len());
    let mark = if before.is_empty() || before.ends_with('\n') { "" } else { text::MARK };
    let most = text::head(from, REPLY_ROOM);
    if most.len() == from.len() {
        return format!("{mark}{from}");
    }
    let (part, split) = match most.rfind('\n') {
        Some(end) => (&most[..=end], ""),
        None => (most, "\n[That line goes on in the next part.]\n"),
    };
    let (start, end, total) = (before.len(), before.len() + part.len(), whole.len());
    format!(
        "{mark}{part}{split}[Shown bytes {start} to {end} of {total}. For the rest, call again \
         with offset: {end}.]"
    )
}

impl ToolText for DecisionRecorded {
    fn tool_text(&self) -> String {
        let instead = self.supersedes.map(|old| format!(", superseding #{old}"));
        format!("Decision #{} recorded{}.", self.number, instead.unwrap_or_default())
    }
}

impl ToolText for BlockerStored {
    fn tool_text(&self) -> String {
        let BlockerStored { number, stops } = self;
        let stops = stops
            .iter()
            .map(|(goal, next)| format!("\nGoal {} is blocked.\n{}", name(goal), next_step(next)));
        format!("Blocker #{number} recorded. Close it with resolve_blocker and seq: {number}.")
            + &stops.collect::<String>()
    }
}

impl ToolText for BlockerClosed {
    fn tool_text(&self) -> String {
        let blocker = format!("Blocker #{}", self.number);
        match (self.goal.as_deref().map(name), &self.wait) {
            _ if !self.was_open => format!("{blocker} was already resolved."),
            (None, _) => format!("{blocker} resolved."),
            (Some(goal), Some(wait)) => {
                format!("{blocker} resolved. Goal {goal} {}.", wait.phrase("is "))
            }
            (Some(goal), None) => {
                format!(
                    "{blocker} resolved. Goal {goal} is available again.\n{}",
                    next_step(&self.next)
                )
            }
        }
    }
}

impl ToolText for CheckpointStored {
    fn tool_text(&self) -> String {
        let Some(action) = &self.next_action else {
            return "Nothing to save: the project is empty. Give a next_action, or call \
                init_project."
                .into();
        };
        let outcome = if self.is_new { "saved" } else { "unchanged" };
        let owner =
            self.goal.as_ref().map_or("the project".into(), |it| format!("goal {}", name(it)));
        format!("Checkpoint {outcome} for {owner}. Next action:\n{}", text::block(action, 300))
    }
}

impl ToolText for CoverageReport {
    fn tool_text(&self) -> String {
        let (counts, mut out) = (self.counts, parts::coverage(&self.counts));
        let total = counts.fulfilled + counts.deferred + counts.missing;
        if let Some(offset) = self.offset {
            out +=
                &page(self.items.iter().map(item), offset, total, usize::MAX, REPLY_ROOM - 8_000);
        }
        let heading = "Scope documents that no item answers (give one its number as `document`)";
        out += &list(heading, self.unanswered.iter().take(10), self.unanswered.len());
        if let Some(objections) = &self.objections {
            out += match objections.is_empty() {
                true => "Next: complete_project.",
                false => "Before complete_project:\n",
            };
            for (fact, fix) in objections {
                out += &format!("- {} ({fix})\n", text::clip(fact, 1_000));
            }
        }
        out
    }
}

fn item((item, is_stale, proof): &(CoverageItem, bool, Option<String>)) -> String {
    let stale = if *is_stale { ", stale" } else { "" };
    let mut line = format!("[{}{stale}] {}", item.status.label(), item.requirement);
    line.extend(item.document.map(|number| format!(" (answers #{number})")));
    line.extend(proof.as_ref().map(|proof| format!(" ({proof})")));
    line.extend(item.note.as_deref().map(|note| format!(" (note: {})", text::line(note, 1_000))));
    text::block(&line, 16_000)
}

impl ToolText for ProjectDone {
    fn tool_text(&self) -> String {
        let mut out = if self.is_new { "" } else { "Nothing changed. " }.to_owned();
        out.extend(self.completion.as_ref().map(parts::completion));
        out += &format!("Goals: {}.\n", parts::goal_counts(&self.goals));
        out += &parts::coverage(&self.coverage);
        let deferred = self.deferred.iter().take(20).map(|item| {
            format!("{}: {}", item.requirement, item.note.as_deref().unwrap_or("no reason given"))
        });
        out + &list("Deferred", deferred, self.deferred.len())
            + &list("Recent evidence", &self.evidence, 0)
    }
}
