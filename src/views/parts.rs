//! The passages that several views of a track share.

use crate::base::text::{self, block, count, name};
use crate::domain::CloneId;
use crate::domain::project::completion::CoverageCounts;
use crate::domain::project::intent::DEFAULT_SCOPE_FILE;
use crate::domain::project::rows::{Completion, Document, GoalCounts, Track};
use crate::ops::project::parts::{Excerpt, GoalCard, NextStep, WhereLeft};

pub const ITEM: usize = 400;

/// "g1: Parse the file".
pub fn label(goal: &GoalCard) -> String {
    let mark = CloneId::mark(&goal.pulled_from);
    format!("{}{mark}: {}", name(&goal.id), text::line(&goal.title, 200))
}

/// "checks: cargo:test", and any that were taken away.
pub fn checks(goal: &GoalCard) -> Option<String> {
    let lists = [("checks", &goal.checks), ("overridden by removing", &goal.dropped_checks)];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let lists = lists.map(|(label, list)| format!("{label}: {}", text::names(list, 5)));
    lists.reduce(|all, next| format!("{all}; {next}"))
}

pub fn next_step(step: &NextStep) -> String {
    match step {
        NextStep::Continue(goal) => format!("current goal: {}\n", label(goal)),
        NextStep::Take(goal) => format!("Next: call next_goal, which gives {}\n", label(goal)),
        NextStep::Other(action) => format!("Next: {action}\n"),
    }
}

/// A heading and marked items, or nothing if there are none. `total` is how many there are in all.
pub fn list(heading: &str, items: impl IntoIterator<Item: AsRef<str>>, total: usize) -> String {
    let items: Vec<_> = items.into_iter().map(|item| block(item.as_ref(), ITEM)).collect();
    match (items.len(), items.concat()) {
        (0, nothing) => nothing,
        (shown, items) if total > shown => {
            format!("{heading} ({shown} of {total}; `scope replay` has all):\n{items}")
        }
        (_, items) => format!("{heading}:\n{items}"),
    }
}

pub fn blockers(open: &Excerpt<String>) -> String {
    list("Open blockers", &open.items, open.total)
}

/// Text that has to be read whole, so a cut is pointed out.
pub fn long_block(text: &str, max: usize) -> String {
    let shown = block(text, max);
    if shown.len() + 8 < max {
        return shown;
    }
    format!("{shown}[Cut from {} bytes. `scope status --json` has it whole.]\n", text.len())
}

/// "Next action (written 5 min ago on branch main):".
pub fn action_heading(position: &WhereLeft) -> String {
    let Some(written) = &position.written else {
        return "Next action (derived from the goals):\n".to_owned();
    };
    let branch = written.branch.as_deref().map(|it| name(&text::clip(it, 100)));
    let branch = branch.map(|it| format!(" on branch {it}")).unwrap_or_default();
    let clone =
        String::from_iter(written.pulled_from.iter().map(|it| format!(" in {}", it.name())));
    format!("Next action (written {}{branch}{clone}):\n", written.at.ago(position.now))
}

pub fn edited_files(position: &WhereLeft) -> Option<String> {
    Some(text::names(&position.edited_since, 20)).filter(|files| !files.is_empty())
}

pub fn notes(position: &WhereLeft) -> impl Iterator<Item = String> {
    position.notes.notes().map(|(label, note)| format!("{label}: {note}"))
}

/// For its dead ends, and for its notes.
pub fn position_headings(position: &WhereLeft) -> [String; 2] {
    let mark = CloneId::mark(&position.pulled_from).replace("(from", "(some or all from");
    ["Dead ends (tried, and failed)", "Notes"].map(|heading| format!("{heading}{mark}"))
}

pub fn objective_heading(track: &Track) -> String {
    format!("Objective{}", CloneId::mark(&track.objective_from))
}

pub fn position(position: &WhereLeft) -> String {
    let WhereLeft { dead_ends, now, .. } = position;
    let mut out = action_heading(position) + &long_block(&position.next_action, 10_000);
    out += &list("Files edited since then", edited_files(position), 0);
    let [tried, noted] = position_headings(position);
    out += &list(&tried, dead_ends.iter().take(8), dead_ends.len());
    out += &list(&noted, notes(position), 0);
    out.extend(
        position.last_checkpoint.map(|at| format!("Last checkpoint: {at} ({}).\n", at.ago(*now))),
    );
    out
}

pub fn completion(Completion { at, overridden, remarks }: &Completion) -> String {
    let forced = if overridden.is_empty() { "" } else { ", by force" };
    let remarks = list("Remarks", remarks.iter().map(|it| &it.text), 0);
    format!("Project complete since {at}{forced}.\n{}{remarks}", list("Overridden", overridden, 0))
}

fn tally(counts: &[(usize, &str)]) -> String {
    let present = counts.iter().filter(|(n, _)| *n > 0);
    present.map(|(n, label)| format!("{n} {label}")).collect::<Vec<_>>().join(", ")
}

/// "3 goals (2 completed, 1 pending); of the completed, 1 verified, 1 asserted".
pub fn goal_counts(counts: &GoalCounts) -> String {
    let statuses = tally(&counts.by_status.map(|(status, n)| (n, status.label())));
    match (counts.total, tally(&counts.by_basis.map(|(basis, n)| (n, basis.label())))) {
        (0, _) => "no goals".to_owned(),
        (all, bases) if bases.is_empty() => format!("{} ({statuses})", count(all, "goal")),
        (all, bases) => format!("{} ({statuses}); of the completed, {bases}", count(all, "goal")),
    }
}

pub fn coverage(
    &CoverageCounts { fulfilled, deferred, missing, stale }: &CoverageCounts,
) -> String {
    match tally(&[(fulfilled, "fulfilled"), (deferred, "deferred"), (missing, "missing")]) {
        counts if counts.is_empty() => "Coverage: none recorded.\n".to_owned(),
        counts if stale > 0 => format!("Coverage: {counts}; {stale} stale.\n"),
        counts => format!("Coverage: {counts}.\n"),
    }
}

pub fn other_tracks(open: &[String]) -> String {
    match text::names(open.iter().rev(), 5) {
        none if none.is_empty() => none,
        names => format!("Other open tracks: {names}. init_project with `track` joins one.\n"),
    }
}

/// `None` for the default, which nobody may have given.
pub fn scope_file(file: &Option<String>) -> Option<String> {
    file.as_deref().filter(|it| *it != DEFAULT_SCOPE_FILE).map(name)
}

/// "base scope and 2 addenda, revision #3".
pub fn scope_summary(documents: &[Document]) -> Option<String> {
    let (last, earlier) = documents.split_last()?;
    let addenda = match earlier.len() {
        0 => String::new(),
        1 => " and 1 addendum".to_owned(),
        n => format!(" and {n} addenda"),
    };
    Some(format!("base scope{addenda}, revision #{}", last.number))
}

/// The line that gives a document's provenance.
pub fn heading((index, document): (usize, &Document)) -> String {
    let Document { number, at, bytes, title, .. } = document;
    let kind = if index == 0 { "base" } else { "addendum" };
    let title = title.as_deref().map(|title| format!(" - {}", name(&text::line(title, 200))));
    let (size, mark) = (count(*bytes, "byte"), CloneId::mark(&document.by.pulled_from));
    format!("[#{number}] {kind} accepted {at}{mark}{} ({size})\n", title.unwrap_or_default())
}
