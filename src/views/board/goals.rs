//! The goals as columns.

use maud::{Markup, html};

use super::{Page, forms, links};
use crate::base::text;
use crate::domain::project::rows::{Basis, GoalCounts, Status};
use crate::ops::board::{Column, Lane};
use crate::ops::project::status::GoalReport;
use crate::views::report::model::number;

pub fn progress(counts: &GoalCounts) -> Markup {
    let done = counts.by_basis.map(|(basis, n)| (basis.label(), n));
    let open = counts.by_status.into_iter().filter(|(it, _)| *it != Status::Completed);
    let mut before = 0;
    let percent = |n: usize| format!("{:.2}%", 100.0 * n as f64 / counts.total.max(1) as f64);
    html! {
        svg.bar aria-hidden="true" {
            @for (class, n) in done.into_iter().chain(open.map(|(it, n)| (it.label(), n))) {
                rect.share.(class) x=(percent(before)) width=(percent(n)) height="100%" {}
                @let () = before += n;
            }
        }
    }
}

/// `path` is that of the page that it narrows.
pub fn search(page: &Page, path: &str) -> Markup {
    html! {
        form.inline id="search" role="search" action={ "./" (path) } data-go {
            @for (name, value) in [("track", page.links.track), ("at", page.links.at)] {
                @if let Some(value) = value { input type="hidden" name=(name) value=(value); }
            }
            input id="words" type="search" name="q" value=(page.links.words) placeholder="Search goals  ( / )" aria-label="Search goals";
        }
    }
}

pub fn section(page: &Page) -> Markup {
    html! {
        section id="goals" aria-labelledby="goals-title" {
            div.tools id="goal-tools" {
                h2 id="goals-title" { "Goals" }
                (search(page, page.links.overview()))
                (forms::folded(page, "add", "Add a goal", &[], html! {
                    (forms::goal_fields("", "", "", "", "affected, if the project has checks"))
                    (forms::button("add", "Add", true))
                }))
                (forms::folded(page, "amend", "Add to the scope", &[], html! {
                    (forms::words("What the work must also meet")) (forms::button("amend", "Record", true))
                }))
            }
            div.columns id="columns" { @for it in &page.board.columns { (column(page, it)) } }
        }
    }
}

fn column(page: &Page, Column { lane, total, goals }: &Column) -> Markup {
    let (name, if_empty) = match lane {
        Lane::Waiting => ("Waiting", "Nothing waits."),
        Lane::Ready => ("Ready", "Nothing is ready."),
        Lane::Active => ("Active", "Nobody is at work."),
        Lane::Blocked => ("Blocked", "Nothing is blocked."),
        Lane::Done => ("Done", "Nothing yet."),
    };
    let links = &page.links;
    let more =
        links.to(links.overview(), &[("q", &links.words), ("most", &(5 * links.most).to_string())]);
    let can_move = matches!(lane, Lane::Waiting | Lane::Ready) && goals.len() > 1;
    html! {
        section.column.empty[goals.is_empty()] id={ "lane-" (name.to_lowercase()) } aria-label=(name) {
            h3 { (name) " " span.count { (number(total)) } }
            ol id={ "list-" (name) } {
                @for (at, goal) in goals.iter().enumerate() {
                    li.goal id=(links::id("goal", &goal.card.id)) {
                        (card(page, goal))
                        @if can_move {
                            div.moves {
                                (mover(page, goal, "up", at.checked_sub(1).map(|above| (goal, &goals[above]))))
                                (mover(page, goal, "down", goals.get(at + 1).map(|below| (below, goal))))
                            }
                        }
                    }
                }
            }
            @if goals.is_empty() { p.hint { (if links.words.is_empty() { if_empty } else { "No match." }) } }
            @if *total > goals.len() { a.more href=(more) { "Show more of " (number(total)) } }
        }
    }
}

/// A button that puts the first of two goals before the second. At the column's end there are none.
fn mover(
    page: &Page,
    goal: &GoalReport,
    way: &str,
    swap: Option<(&GoalReport, &GoalReport)>,
) -> Markup {
    let (moved, before) = swap.unwrap_or((goal, goal));
    let id = links::id(way, &goal.card.id);
    forms::form(
        page,
        &id,
        &[("goal", &moved.card.id), ("before", &before.card.id)],
        html! {
            button id=(id) name="action" value="move" aria-disabled=[swap.is_none().then_some("true")]
                aria-label={ "Move " (goal.card.id) " " (way) } { (if way == "up" { "↑" } else { "↓" }) }
        },
    )
}

fn card(page: &Page, goal: &GoalReport) -> Markup {
    html! {
        a id=(links::id("open", &goal.card.id)) href=(page.links.goal(&goal.card.id)) {
            span.id { (text::line(&goal.card.id, 40)) } " " span.title { (text::line(&goal.card.title, 140)) }
        }
        p.marks { (marks(goal)) }
        @if let Some(wait) = &goal.wait { small { (text::line(&wait.phrase(""), 160)) } }
    }
}

/// Each has a sign and a word, and not only a colour.
pub fn marks(goal: &GoalReport) -> Markup {
    let is_doubted = !goal.review.doubts.is_empty();
    html! {
        @match goal.basis {
            Some(Basis::Verified) => span.tag.verified { "✓ verified" },
            Some(Basis::Overridden) => span.tag.overridden { "! overridden" },
            Some(Basis::Asserted) if is_doubted => span.tag.doubted { "? doubted" },
            Some(Basis::Asserted) => span.tag.asserted { "○ asserted" },
            None => {},
        }
        @if goal.accepted_by.is_some() { span.tag.pending { "accepted" } }
        @match goal.landed {
            Some(true) => span.tag.landed { "↧ landed" },
            Some(false) => span.tag.unlanded { "not landed" },
            None => {},
        }
        @if goal.reopened { span.tag.warn { "↩ sent back" } }
    }
}
