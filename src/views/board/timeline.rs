//! Events, and the slider that goes back through them.

use maud::{Markup, html};

use super::agents::ago;
use super::{Links, Page};
use crate::base::text;
use crate::domain::{Event, describe};
use crate::views::report::model::{minute, number};

pub fn section(page: &Page) -> Markup {
    html! {
        section id="activity" aria-labelledby="activity-title" {
            div.tools { h2 id="activity-title" { (if page.is_past() { "Leading up to it" } else { "Latest" }) } }
            div.card id="activity-card" {
                @if page.board.events.is_empty() { p.note { "Nothing has happened." } }
                (events(page, page.board.events.iter(), 1))
            }
        }
    }
}

/// Each with up to `lines` lines, and a link to the board as it stood then.
pub fn events<'a>(page: &Page, events: impl Iterator<Item = &'a Event>, lines: usize) -> Markup {
    let bytes = if lines > 1 { 1_000 } else { 140 };
    html! {
        ul.events id="events" {
            @for event in events {
                @let said = describe(event, bytes);
                @let then = Links { at: Some(event.seq), ..page.links.clone() }.to("history", &[]);
                li id={ "event-" (event.seq) } {
                    a.id href=(then) aria-label={ "The board at event " (event.seq) } { (event.seq) }
                    div {
                        p { (text::clip(said.first().map_or("", |it| it), 2 * bytes)) }
                        @for line in said.iter().take(lines).skip(1) { p.detail { (line) } }
                        small {
                            (event.by.name()) " · "
                            time datetime=(event.when()) title=(event.when()) { (ago(event.when(), page.board.now)) }
                        }
                    }
                }
            }
        }
    }
}

pub fn slider(page: &Page) -> Markup {
    let (head, links) = (page.board.head, &page.links);
    let step = |id, seq: u64, label, sign| {
        let then = Links { at: Some(seq.min(page.last)), ..links.clone() }.to("history", &[]);
        html! { a.button id=(id) href=(then) aria-label=(label) data-go { (sign) } }
    };
    html! {
        section.card.padded.slider id="past" aria-label="History" {
            p id="moment" {
                b { "As it stood at event " (number(head.seq)) } " of " (number(page.last))
                @if head.seq > 0 { ", " (minute(head.at)) " UTC" }
                " " span.tag.warn { "read-only" } " "
                a.more href=(Links { at: None, ..links.clone() }.to("", &[])) { "Back to now" }
            }
            form id="slider" action="./history" data-go {
                @if let Some(track) = links.track { input type="hidden" name="track" value=(track); }
                (step("earlier", head.seq.saturating_sub(1), "The event before", "←"))
                input id="at" type="range" name="at" min="0" max=(page.last) value=(head.seq) aria-label="Event";
                (step("later", head.seq + 1, "The event after", "→"))
                noscript { button { "Show" } }
            }
            @if let Some(event) = page.board.events.first() {
                small id="head" { (describe(event, 140).first().map_or("", |it| it)) " · head " code { (hex::encode(head.hash)) } }
            }
        }
    }
}
