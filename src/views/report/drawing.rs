//! The goal graph in SVG. A plan too large to draw goal by goal is drawn in groups.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::layout::{self, HEIGHT};
use super::model::{GoalEntry, Stage, number};

const GROUPS: usize = 12;

/// How many goals one box stands for.
pub fn group_size(goals: usize) -> usize {
    if goals <= layout::MOST {
        return 1;
    }
    let round = [10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000];
    round.into_iter().find(|size| size * GROUPS >= goals).unwrap_or(goals.div_ceil(GROUPS))
}

/// "Goals 501–1,000".
pub fn group_name(first: usize, group: &[GoalEntry]) -> String {
    format!("Goals {}–{}", number(first + 1), number(first + group.len()))
}

/// Two drawings, of which the style sheet shows the one that fits the screen.
pub fn graph(goals: &[GoalEntry]) -> Markup {
    html! { (drawing(goals, "wide", 4, 216)) (drawing(goals, "narrow", 2, 152)) }
}

fn drawing(goals: &[GoalEntry], class: &str, columns: usize, width: i32) -> Markup {
    let size = group_size(goals.len());
    let after = |group: &[GoalEntry]| -> BTreeSet<_> {
        group.iter().flat_map(|goal| &goal.after).map(|at| at / size).collect()
    };
    let layout = layout::place(&goals.chunks(size).map(after).collect::<Vec<_>>(), columns, width);
    let (across, down) = (layout.width, layout.height + 4);
    let letters = (width as usize - 20) / 7;
    html! {
        div.graph.(class) {
            svg.crowded[across > (columns as i32 + 1) * width] width=(across) height=(down)
                viewBox={ (-across / 2) " -2 " (across) " " (down) } role="group"
                    aria-label="Goal graph" {
                marker id=(class) viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5"
                    markerHeight="5" orient="auto" {
                    path d="M0 0L6 3L0 6z" {}
                }
                @for (path, arrives) in &layout.lines {
                    path.edge d=(path) marker-end=[arrives.then(|| format!("url(#{class})"))] {}
                }
                @for (at, (group, (x, y))) in goals.chunks(size).zip(&layout.corners).enumerate() {
                    a href=(group[0].link.clone().unwrap_or(format!("#goal-{}", at * size))) {
                        g transform={ "translate(" (x) " " (y) ")" } {
                            @if size == 1 { (goal(&group[0], width, letters)) }
                            @else { (summary(at * size, group, width)) }
                        }
                    }
                }
            }
        }
    }
}

fn goal(goal: &GoalEntry, width: i32, letters: usize) -> Markup {
    let (first, rest) = split(&goal.title, letters);
    let class = goal.stage.label();
    let label = match (goal.is_doubted && goal.stage == Stage::Asserted, goal.landed) {
        (true, Some(true)) => "doubted, landed".to_owned(),
        (true, _) => "doubted".to_owned(),
        (_, Some(true)) => format!("{class}, landed"),
        _ => class.to_owned(),
    };
    html! {
        title { (goal.id) ": " (goal.title) }
        rect.node.(class).doubted[goal.is_doubted] width=(width) height=(HEIGHT) rx="8" {}
        text.id x="10" y="18" { (fit(&goal.id, letters.saturating_sub(label.len()))) }
        text.state.(class).doubted[goal.is_doubted] x=(width - 10) y="18" text-anchor="end" { (label) }
        text x="10" y="37" { (first) }
        text x="10" y="54" { (fit(rest, letters)) }
    }
}

fn summary(first: usize, group: &[GoalEntry], width: i32) -> Markup {
    let done = group.iter().filter(|goal| goal.stage.is_done()).count();
    html! {
        rect.node.pending width=(width) height=(HEIGHT) rx="8" {}
        text x="10" y="21" { (group_name(first, group)) }
        text.id x="10" y="38" { (number(done)) " of " (number(group.len())) " done" }
        svg x="10" y="46" width=(width - 20) height="8" { (shares(group)) }
    }
}

/// The pieces of a bar, one for each stage.
pub fn shares(goals: &[GoalEntry]) -> Markup {
    let counts = Stage::ALL.map(|stage| stage.count(goals));
    // One blocked goal among thousands must still be seen.
    let weights =
        counts.map(|n| if n == 0 { 0.0 } else { (n as f64).max(goals.len() as f64 / 100.0) });
    let percent = |part: &[f64]| {
        format!("{:.2}%", 100.0 * part.iter().sum::<f64>().abs() / weights.iter().sum::<f64>())
    };
    html! {
        @for (at, stage) in Stage::ALL.iter().enumerate().filter(|(at, _)| counts[*at] > 0) {
            rect.share.(stage.label()) x=(percent(&weights[..at]))
                width=(percent(&weights[at..=at])) height="100%" {}
        }
    }
}

/// SVG does not wrap text, so a line is broken by an estimate of its width.
fn split(text: &str, letters: usize) -> (&str, &str) {
    let mut used = 0;
    let over = text.char_indices().find(|(_, c)| {
        used += match c {
            '\u{2e80}'.. | 'M' | 'W' => 8,
            'A'..='Z' | 'm' | 'w' => 5,
            _ => 4,
        };
        used > letters * 4
    });
    let Some((end, _)) = over else { return (text, "") };
    let (line, rest) =
        text.split_at(text[..end].rfind(' ').filter(|at| *at > end / 2).unwrap_or(end));
    (line, rest.trim_start())
}

fn fit(text: &str, letters: usize) -> String {
    match split(text, letters) {
        (line, "") => line.to_owned(),
        (line, _) => format!("{line}…"),
    }
}
