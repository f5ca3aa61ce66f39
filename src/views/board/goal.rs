//! One goal's page, where its work is reviewed.

use maud::{Markup, html};

use super::forms::{self, bare_button, button, words};
use super::{Page, goals, inbox, links, timeline};
use crate::base::text;
use crate::domain::project::rows::Status;
use crate::domain::steering::events::Addressee;
use crate::domain::steering::inbox::Remedy;
use crate::ops::board::review::{Changes, CheckResult, FileDiff};
use crate::ops::project::status::GoalReport;
use crate::ops::steering::story::GoalStory;
use crate::views::guard;
use crate::views::landing::APPROXIMATE;
use crate::views::report::model::{count, number};

const EVENTS: usize = 200;
const FILES: usize = 300;

/// `changes` is `None` on a page of the past.
pub fn page(
    page: &Page,
    story: &GoalStory,
    checks: &[CheckResult],
    changes: Option<&Result<Changes, String>>,
) -> String {
    let goal = &story.goal;
    let needs = page.board.needs.iter().filter(|(it, _)| {
        it.track_id == page.board.track && it.goal.as_ref() == Some(&goal.card.id)
    });
    // The page has its own means to accept and to steer.
    let needs =
        Vec::from_iter(needs.filter(|(it, _)| {
            matches!(it.remedy, Remedy::Answer(_) | Remedy::Release | Remedy::Land)
        }));
    let content = html! {
        div.heading id="heading" {
            p.id { (goal.card.id) }
            h1 { (text::clip(&goal.card.title, 300)) }
            p.facts {
                span.marks {
                    @if goal.status != Status::Completed { span.tag.(goal.status.label()) { (goal.status.label()) } }
                    (goals::marks(goal))
                }
                @if let Some(wait) = &goal.wait { span { (wait.phrase("")) } }
                @if let Some(clone) = &goal.completed_in { span { "completed in " (clone.name()) } }
                @if let Some(who) = &goal.accepted_by { span { "accepted by " (who) } }
                @if !goal.commits.is_empty() {
                    span { code { (text::names(goal.commits.iter().rev().map(|it| text::head(it, 8)), 5)) } }
                }
            }
        }
        @if !needs.is_empty() {
            div.card id="inbox-card" { ul.needs id="needs" { @for (it, _) in needs { (inbox::item(page, it, &story.stamp)) } } }
        }
        div.review id="review" {
            div id="work" {
                (findings(goal))
                section id="checks" {
                    h2 { "Checks" }
                    div.card id="checks-card" {
                        @if checks.is_empty() { p.note { "None has been run for it." } }
                        @for it in checks { (check(page, it)) }
                    }
                }
                @if let Some(changes) = changes { (diff(page, goal, changes)) }
            }
            div id="about" {
                @if !page.is_past() { section id="steer" { h2 { "Steer" } div.card.padded id="steer-card" { (actions(page, story)) } } }
                section id="asked" { h2 { "Asked" } div.card.padded { (asked(page, story)) } }
                section id="story" {
                    h2 { "Story" }
                    div.card id="story-card" {
                        (timeline::events(page, story.events.iter().rev().take(EVENTS), 6))
                        @if story.events.len() > EVENTS { p.note { code { "scope goal show" } " has all " (count(story.events.len(), "event")) "." } }
                    }
                }
            }
        }
    };
    page.frame("goal", Some(&crate::views::parts::label(&goal.card)), content)
}

fn asked(page: &Page, story: &GoalStory) -> Markup {
    let GoalReport { card, depends_on, .. } = &story.goal;
    let notes = story.notes.iter().take(20).map(|it| ("Note", guard::note(it)));
    let action = story.next_action.iter().map(|it| ("Next action", it.clone()));
    let more = action
        .chain(story.dead_ends.iter().take(20).map(|it| ("Dead end", it.clone())))
        .chain(notes);
    html! {
        p.words { (card.description.as_deref().unwrap_or(&card.title)) }
        dl {
            @if !depends_on.is_empty() {
                dt { "After" }
                dd { @for id in depends_on.iter().take(50) { a href=(page.links.goal(id)) { (id) } " " } }
            }
            dt { "Checks" }
            dd { @if card.checks.is_empty() { "none named" } @else { code { (text::names(&card.checks, 20)) } } }
            @for (label, text) in more { dt { (label) } dd.words { (text::clip(&text, 4_000)) } }
        }
    }
}

fn actions(page: &Page, story: &GoalStory) -> Markup {
    let (goal, card) = (&story.goal, &story.goal.card);
    let (as_seen, to) = (
        [("goal", &*card.id), ("seen", &*story.stamp)],
        Addressee { goal: Some(card.id.clone()), session: None },
    );
    let is_doubted = !(goal.review.doubts.is_empty() && goal.overridden.is_empty())
        && goal.accepted_by.is_none();
    let (after, checks) = (
        Vec::from_iter(goal.depends_on.iter().map(|it| &**it)),
        Vec::from_iter(card.checks.iter().map(|it| &**it)),
    );
    html! {
        @if goal.status == Status::Completed {
            (forms::form(page, "judge", &as_seen, html! {
                (words("Why it goes back")) (button("reopen", "Send back", false))
                @if is_doubted { (bare_button("accept", "Accept")) }
            }))
        } @else {
            (forms::form(page, "steer", &forms::addressed(&to), forms::steering(page, &to)))
            div.tools id="goal-tools" {
                (forms::folded(page, "edit", "Edit", &as_seen, html! {
                    (forms::goal_fields(&card.title, card.description.as_deref().unwrap_or_default(), &after.join(", "), &checks.join(", "), "none"))
                    (button("edit", "Save", true))
                }))
                @if goal.status == Status::Pending {
                    (forms::form(page, "first", &as_seen[..1], button("move", "Move to the front", false)))
                }
            }
        }
    }
}

fn findings(goal: &GoalReport) -> Markup {
    let of = |class, label, all: &[crate::domain::project::events::Finding]| {
        Vec::from_iter(all.iter().map(|it| (class, label, it.text.clone())))
    };
    let said = |class, label, all: &[String]| {
        Vec::from_iter(all.iter().map(|it| (class, label, it.clone())))
    };
    let rows = [
        said("overridden", "overridden", &goal.overridden),
        of("doubted", "doubt", &goal.review.doubts),
        said("pending", "explanation", goal.explanation.as_slice()),
        of("warn", "remark", &goal.review.remarks),
        of("good", "evidence", &goal.review.evidence),
        said("pending", "agent says", goal.validation.as_slice()),
    ];
    html! {
        @if goal.basis.is_some() {
            section id="result" {
                h2 { "Result" }
                ul.card { @for (class, label, text) in rows.concat() {
                    li { span.tag.(class) { (label) } p.words { (text::clip(&text, 4_000)) } }
                } }
            }
        }
    }
}

fn check(page: &Page, CheckResult { receipt, failures, output }: &CheckResult) -> Markup {
    let has_passed = receipt.is_proof();
    html! {
        details.file id={ "job-" (receipt.job) } open[!has_passed] {
            summary {
                @if has_passed { span.tag.good { "✓ passed" } } @else { span.tag.bad { "✕ not passed" } }
                code { (receipt.task) } small { (receipt.summary()) }
            }
            @for failure in failures { p.failure { b { (failure.name) } } pre { (failure.message) } }
            @match output {
                Some(output) => {
                    pre tabindex="0" { (output) }
                    p.note { a href=(page.links.to("output", &[("id", &receipt.job.to_string())])) { "All of its output" } }
                },
                None => p.note { "Its output is not kept on this machine." },
            }
        }
    }
}

fn diff(page: &Page, goal: &GoalReport, changes: &Result<Changes, String>) -> Markup {
    let whole = page.links.to("diff", &[("id", &goal.card.id)]);
    html! {
        section id="diff" {
            @match changes {
                Err(why) => { h2 { "Changes" } p.card.note { (why) } },
                Ok(Changes { files, is_approximate }) => {
                    @let tests = files.iter().filter(|it| it.touches_tests).count();
                    h2 { "Changes " small { (count(files.len(), "file")) @if tests > 0 { ", " (number(tests)) " with changes to tests" } } }
                    div.card id="diff-card" {
                        @if files.is_empty() { p.note { "It has changed no file." } }
                        @if *is_approximate { p.note { (APPROXIMATE) } }
                        @for (at, it) in files.iter().take(FILES).enumerate() { (file(it, files[..at].iter().filter(|other| other.path == it.path).count())) }
                        @if !files.is_empty() {
                            p.note {
                                @if files.len() > FILES || files.iter().any(|it| it.is_cut) { "Some of it is cut. " }
                                a href=(whole) { "All of it as text" }
                            }
                        }
                    }
                },
            }
        }
    }
}

/// `earlier` is how often the goal has changed the same file before.
fn file(file: &FileDiff, earlier: usize) -> Markup {
    html! {
        details.file.tests[file.touches_tests] id=(links::id("file", &format!("{earlier}/{}", file.path))) open[!file.lines.is_empty()] {
            summary {
                @if file.touches_tests { span.tag.warn { "⚑ tests" } }
                code { (file.path) } small { "+" (number(file.added)) " −" (number(file.removed)) }
            }
            pre.diff tabindex="0" {
                @for line in &file.lines {
                    @match line.as_bytes().first() {
                        Some(b'+') => ins { (line) "\n" },
                        Some(b'-') => del { (line) "\n" },
                        Some(b'@') => span.hunk { (line) "\n" },
                        _ => span { (line) "\n" },
                    }
                }
                @if file.is_cut { span.hunk { "The rest is cut.\n" } }
            }
        }
    }
}
