//! The board's pages. The templates escape every value.
//!
//! The script brings a page up to date by matching elements on their ids, so whatever can hold
//! typed text or the focus has one that lasts.

mod agents;
mod forms;
pub mod goal;
mod goals;
pub mod graph;
mod inbox;
mod links;
mod timeline;

use maud::{DOCTYPE, Markup, html};

pub use self::links::Links;
use super::report::model::{count, number};
use crate::base::text;
use crate::ops::board::Board;
use crate::ops::board::integrity::Integrity;

pub const SCRIPT: &str = include_str!("board.js");
pub const ICON: &str = include_str!("icon.svg");

pub fn style() -> String {
    [super::report::STYLE, include_str!("board.css")].concat()
}

/// What every page is made from.
pub struct Page<'a> {
    pub board: &'a Board,
    pub integrity: &'a Integrity,
    pub links: Links,
    /// The last event of the log, also on a page of the past.
    pub last: u64,
}

impl Page<'_> {
    fn is_past(&self) -> bool {
        self.links.at.is_some()
    }

    pub fn overview(&self) -> String {
        let is_empty = self.board.objective.is_none() && self.board.counts.total == 0;
        self.frame(
            if self.is_past() { "history" } else { "" },
            None,
            html! {
                @if is_empty && !self.is_past() { (self.welcome()) } @else { (self.heading()) }
                @if !is_empty || self.board.needs_in_all > 0 { (inbox::section(self)) }
                @if !is_empty { (goals::section(self)) }
                div.pair id="pair" { (agents::section(self)) (timeline::section(self)) }
            },
        )
    }

    fn heading(&self) -> Markup {
        let Board { objective, counts, is_complete, .. } = self.board;
        html! {
            div.heading id="heading" {
                h1 { (text::clip(objective.as_deref().unwrap_or("No objective is recorded"), 300)) }
                p.facts {
                    @if *is_complete { span.tag.good { "project complete" } }
                    span { (super::parts::goal_counts(counts)) }
                }
                (goals::progress(counts))
            }
        }
    }

    fn welcome(&self) -> Markup {
        html! {
            section.card.padded.welcome id="welcome" {
                h1 { "Nothing is recorded here yet" }
                p { "Say what the work is for. Then add goals, or leave that to your agents." }
                (forms::form(self, "start", &[], html! {
                    (forms::line("text", "Objective", "", "Build a command that counts words", true))
                    (forms::button("start", "Begin", true))
                }))
                p.hint {
                    "To attach your agents, run " code { "scope install" } ", and tell one: “Build what \
                    SCOPE.md describes, and keep track of it with scope.” Its work appears here as it happens."
                }
            }
        }
    }

    /// `tab` is the path of the tab that the page belongs to.
    fn frame(&self, tab: &str, subject: Option<&str>, content: Markup) -> String {
        let Page { board, links, integrity, .. } = self;
        let needs = if board.needs_in_all > 0 && !self.is_past() {
            format!("({}) ", board.needs_in_all)
        } else {
            String::new()
        };
        let title = format!("{needs}{} · scope", text::line(subject.unwrap_or(&board.project), 80));
        let present = Links { at: None, ..links.clone() };
        let tabs = html! {
            nav aria-label="Pages" {
                @for (path, name) in [("", "Board"), ("graph", "Graph"), ("history", "History")] {
                    a id={ "tab-" (name) } href=(present.to(path, &[])) aria-current=[(path == tab).then_some("page")] { (name) }
                }
            }
            @if board.tracks.len() > 1 {
                form.inline id="tracks" action=(if tab.is_empty() { "./" } else { tab }) data-go {
                    select name="track" aria-label="Track" {
                        @for (id, name) in board.tracks.iter().rev() {
                            option value=(id) selected[*id == board.track] { (text::line(name, 40)) }
                        }
                    }
                    noscript { button { "Switch" } }
                }
            }
            span.chain id="chain" {
                @match (&integrity.damage, integrity.through) {
                    (Some(_), _) => span.tag.bad { "✕ chain fails" },
                    (None, None) => span.tag.pending { "… verifying " (count(self.last, "event")) },
                    (None, Some(0)) => {},
                    (None, Some(through)) => a.tag.good href=(present.to("history", &[])) {
                        "✓ chain holds to " (number(through))
                    },
                }
            }
        };
        let main = html! {
            @if let Some(damage) = &integrity.damage {
                p.banner.bad id="damage" role="alert" { b { "The log fails verification. " } (damage) }
            }
            @if self.is_past() { (timeline::slider(self)) }
            (content)
        };
        document(&title, &board.project, tabs, main)
    }
}

fn document(title: &str, project: &str, tabs: Markup, main: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="icon.svg";
                link rel="stylesheet" href="board.css";
                script type="module" src="board.js" {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.top {
                    p.brand id="brand" data-live { b { "scope" } " " span { (text::line(project, 60)) } }
                    div.tabs id="tabs" data-live { (tabs) }
                    span.state id="state" role="status" { noscript { "As it was when loaded" } }
                }
                p.banner.bad id="trouble" role="alert" hidden {}
                main id="main" data-live { (main) }
                p.toast id="toast" role="status" {}
            }
        }
    };
    // Characters that reorder what follows them could make a diff read as something else.
    text::printable(&page.into_string()).into_owned()
}

/// In place of a page that cannot be made, or after an action that failed. `typed` is given back.
pub fn trouble(why: &str, typed: &[&str]) -> String {
    let main = html! {
        section.card.padded.welcome id="failure" {
            h1 { "That did not work" }
            p id="why" role="alert" { (why) }
            @for text in typed.iter().filter(|it| !it.is_empty()) {
                label { "What you typed" textarea rows="4" readonly { (text) } }
            }
            p { a href="./" { "Back to the board" } }
        }
    };
    document("scope", "", html! {}, main)
}
