//! Each event in words, for a person who reads the history.

use super::ProjectEvent;
use crate::base::text::{count, line, name, names};
use crate::domain::GoalId;

impl ProjectEvent {
    /// A headline, and any further lines, each at most `max` bytes of stored text.
    pub fn describe(&self, max: usize) -> Vec<String> {
        use ProjectEvent as E;
        let text = |text: &str| line(text, max);
        let on = |goal: &Option<GoalId>| {
            goal.as_deref().map(|it| format!(" on {}", name(it))).unwrap_or_default()
        };
        let document = |what, title: &Option<String>, body: &str| {
            let title =
                title.as_deref().map(|title| format!(" \"{}\"", text(title))).unwrap_or_default();
            format!("{what}{title} ({}): {}", count(body.len(), "byte"), text(body))
        };
        let mut more = Vec::new();
        let headline = match self {
            E::TrackStarted(it) => format!("started track {}", name(&it.name)),
            E::TrackJoined(it) => format!("joined track {}", name(&it.name)),
            E::ObjectiveSet(it) => format!("objective: {}", text(&it.objective)),
            E::WorkReset(_) => "reset the work, keeping the scope".to_owned(),
            E::ScopeRecorded(it) => document("base scope", &it.title, &it.text),
            E::AddendumAdded(it) => document("addendum", &it.title, &it.text),
            E::GoalsSet(it) if it.goals.is_empty() => "reordered the goals".to_owned(),
            E::GoalsSet(it) => {
                more.extend(it.goals.iter().map(|goal| {
                    let after = names(&goal.depends_on, 10);
                    let after = if after.is_empty() { after } else { format!(" (after {after})") };
                    format!("{}: {}{after}", name(&goal.id), text(&goal.title))
                }));
                format!("set {}", count(it.goals.len(), "goal"))
            }
            E::GoalsDropped(it) => format!("dropped {}", names(&it.goals, max / 8)),
            E::GoalStarted(it) => match &it.from {
                Some(from) => format!("took over {} from {}", name(&it.goal), from.name()),
                None => format!("started {}", name(&it.goal)),
            },
            E::GoalParked(it) if it.blocked => format!("marked {} blocked", name(&it.goal)),
            E::GoalParked(it) => format!("put {} back to pending", name(&it.goal)),
            E::GoalCompleted(it) => {
                more.extend(it.notes.as_deref().map(|notes| format!("notes: {}", text(notes))));
                more.extend(it.proofs.as_ref().map(|proofs| {
                    format!("verified by {}", names(proofs.iter().map(|it| &it.task), 10))
                }));
                more.extend(
                    it.overridden.iter().flatten().map(|fact| format!("overrode {}", text(fact))),
                );
                let review = it.review.clone().unwrap_or_default().lines(it.explanation.as_deref());
                more.extend(review.iter().map(|it| line(it, max.saturating_mul(3))));
                more.extend(
                    it.not_run.as_ref().map(|tasks| format!("not run: {}", names(tasks, 10))),
                );
                format!("completed {}: {}", name(&it.goal), text(&it.validation))
            }
            E::DecisionRecorded(it) => {
                let instead = it.supersedes.map(|old| format!(", superseding #{old}"));
                format!(
                    "decision #{}{}{}: {}",
                    it.number,
                    if it.for_project == Some(true) { " for every track" } else { "" },
                    instead.unwrap_or_default(),
                    text(&it.text)
                )
            }
            E::BlockerRecorded(it) => {
                format!("blocker #{}{}: {}", it.number, on(&it.goal), text(&it.text))
            }
            E::BlockerResolved(it) => match &it.answer {
                Some(answer) => {
                    format!("answered #{}{}: {}", it.number, on(&it.goal), text(answer))
                }
                None => format!("resolved blocker #{}{}", it.number, on(&it.goal)),
            },
            E::GoalReopened(it) => format!("sent {} back: {}", name(&it.goal), text(&it.reason)),
            E::GoalAccepted(it) => format!("accepted {}", name(&it.goal)),
            E::TrackClosed(_) => "closed the track".to_owned(),
            E::CheckpointSaved(it) => {
                more.extend(
                    it.given.notes().map(|(label, note)| format!("{label}: {}", text(note))),
                );
                more.extend(it.dead_ends.iter().map(|tried| format!("dead end: {}", text(tried))));
                match (&it.given.next_action, it.trigger.as_str()) {
                    (Some(action), _) => {
                        format!("checkpoint{}, next: {}", on(&it.goal), text(action))
                    }
                    (None, "call") => format!("checkpoint{}", on(&it.goal)),
                    (None, hook) => format!("checkpoint{} at {}", on(&it.goal), name(hook)),
                }
            }
            E::CoverageRecorded(it) => {
                more.extend(
                    it.items.iter().map(|item| {
                        format!("{}: {}", item.status.label(), text(&item.requirement))
                    }),
                );
                format!("coverage of {}", count(it.items.len(), "requirement"))
            }
            E::ProjectCompleted(it) => {
                more.extend(it.overridden.iter().map(|fact| format!("overrode {}", text(fact))));
                more.extend(
                    it.remarks.iter().flatten().map(|it| format!("remark: {}", text(&it.text))),
                );
                format!(
                    "completed the project{}",
                    if it.overridden.is_empty() { "" } else { " by force" }
                )
            }
            E::ProjectReopened(_) => "reopened the project".to_owned(),
            E::WorkImported(it) => format!("imported work from {}", text(&it.format)),
        };
        [headline].into_iter().chain(more).collect()
    }
}
