//! The goals as their dependency graph.

use std::collections::BTreeSet;

use maud::html;

use super::{Page, goals};
use crate::domain::project::TrackView;
use crate::domain::project::rows::Status;
use crate::ops::board;
use crate::views::report::model::{GoalEntry, count, number};
use crate::views::report::{drawing, layout, track};

pub struct Drawn(Vec<GoalEntry>);

/// As many goals as can be drawn: those that match, unfinished ones first, and what they wait for.
pub fn choose(view: &TrackView, words: &str) -> Drawn {
    let (plan, mut chosen) = (view.plan(), BTreeSet::new());
    let mut found = Vec::from_iter(plan.0.iter().filter(|(id, _)| board::matches(view, id, words)));
    found.sort_by_key(|(_, step)| {
        (step.status == Status::Completed, step.status == Status::Pending)
    });
    for id in found.into_iter().flat_map(|(id, step)| [id].into_iter().chain(&step.depends_on)) {
        if chosen.len() < layout::MOST {
            chosen.extend(plan.0.get_index_of(id));
        }
    }
    Drawn(track::goals(view, |at| chosen.contains(at)))
}

pub fn page(page: &Page, Drawn(goals): &Drawn) -> String {
    let linked = |it: &GoalEntry| GoalEntry { link: Some(page.links.goal(&it.id)), ..it.clone() };
    let all = page.board.counts.total;
    let content = html! {
        (page.heading())
        section id="graph" aria-labelledby="graph-title" {
            div.tools id="graph-tools" { h2 id="graph-title" { "What waits for what" } (goals::search(page, "graph")) }
            div.card id="drawing" {
                @if !goals.is_empty() { (drawing::graph(&Vec::from_iter(goals.iter().map(linked)))) }
                @if all == 0 { p.note { "There are no goals yet." } }
                @else if goals.len() < all {
                    p.note { "Showing " (number(goals.len())) " of " (count(all, "goal")) ", unfinished ones first. Search to choose others." }
                }
            }
        }
    };
    page.frame("graph", None, content)
}
