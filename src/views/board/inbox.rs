//! What needs the person, each with the means to settle it.

use maud::{Markup, html};

use super::forms::{self, bare_button, button, words};
use super::{Links, Page, links};
use crate::base::text;
use crate::domain::steering::inbox::{InboxItem, Remedy};
use crate::views::report::model::number;

pub fn section(page: &Page) -> Markup {
    let (needs, all) = (&page.board.needs, page.board.needs_in_all);
    html! {
        section id="inbox" aria-labelledby="inbox-title" {
            h2 id="inbox-title" { "Needs you " @if all > 0 { span.count { (number(all)) } } }
            div.card id="inbox-card" {
                @if needs.is_empty() { p.note id="all-well" { "✓ Nothing. No question, doubt or stuck work." } }
                ul.needs id="needs" { @for (need, stamp) in needs { (item(page, need, stamp.as_deref().unwrap_or_default())) } }
                @if all > needs.len() { p.note { "And " (number(all - needs.len())) " more. " code { "scope inbox" } " lists all." } }
            }
        }
    }
}

pub fn item(page: &Page, item: &InboxItem, stamp: &str) -> Markup {
    let id = links::id(
        item.kind.label(),
        &format!(
            "{}/{:?}/{:?}/{}",
            item.track_id,
            item.goal,
            item.remedy,
            text::head(&item.text, 8)
        ),
    );
    let is_elsewhere = item.track_id != page.board.track;
    let links = Links {
        track: is_elsewhere.then_some(item.track_id).or(page.links.track),
        ..page.links.clone()
    };
    let track = item.track_id.to_string();
    let form = |hidden: &[(&str, &str)], content| {
        forms::form(page, &id, &[&[("track", &*track)], hidden].concat(), content)
    };
    let of_goal = [("goal", item.goal.as_deref().unwrap_or_default()), ("seen", stamp)];
    html! {
        li id=(id) {
            span.tag.(if item.kind.is_urgent() { "bad" } else { "warn" }) { (item.kind.label()) }
            div.need {
                p {
                    (item.text)
                    @if is_elsewhere { " " span.tag.pending { "track " (text::line(&item.track, 40)) } }
                    @if let Some(goal) = &item.goal { " " a.more href=(links.goal(goal)) { "Open " (text::line(goal, 40)) } }
                }
                @match &item.remedy {
                    Remedy::Answer(number) => (form(&[("number", &number.to_string())], html! {
                        (words("Your answer")) (button("answer", "Answer", true))
                    })),
                    Remedy::Accept => (form(&of_goal, html! {
                        (words("Why it goes back")) (button("reopen", "Send back", false)) (bare_button("accept", "Accept"))
                    })),
                    Remedy::Release => (form(&of_goal, button("release", "Hand it out again", false))),
                    Remedy::Tell(to) => (form(&forms::addressed(to), forms::steering(page, to))),
                    Remedy::Resume(of) => (form(&forms::addressed(of), button("resume", "Resume", false))),
                    // These run the project's programs or end a line of work, so they stay commands.
                    Remedy::Land | Remedy::RunTask(_) | Remedy::CloseTrack | Remedy::Settle => p.hint { "Run " code { (item.command) } },
                }
            }
        }
    }
}
