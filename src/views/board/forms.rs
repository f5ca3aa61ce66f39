//! The parts of forms. Each works without the script too.

use maud::{Markup, html};

use super::Page;
use crate::domain::steering::events::Addressee;

/// A form that records something, or nothing on a page of the past. Unless `hidden` names a track,
/// it is for the page's.
pub fn form(page: &Page, id: &str, hidden: &[(&str, &str)], content: Markup) -> Markup {
    html! {
        @if !page.is_past() {
            form.act id={ "form-" (id) } method="post" action="act" {
                @if hidden.iter().all(|(name, _)| *name != "track") {
                    input type="hidden" name="track" value=(page.board.track);
                }
                @for (name, value) in hidden { input type="hidden" name=(name) value=(value); }
                (content)
                output role="alert" {}
            }
        }
    }
}

/// A form that is folded away until it is wanted.
pub fn folded(
    page: &Page,
    id: &str,
    summary: &str,
    hidden: &[(&str, &str)],
    content: Markup,
) -> Markup {
    html! {
        @if !page.is_past() {
            details.fold id={ "fold-" (id) } { summary { (summary) } (form(page, id, hidden, content)) }
        }
    }
}

pub fn button(action: &str, label: &str, is_main: bool) -> Markup {
    html! { button.main[is_main] name="action" value=(action) { (label) } }
}

/// For a button that needs none of its form's text.
pub fn bare_button(action: &str, label: &str) -> Markup {
    html! { button name="action" value=(action) formnovalidate { (label) } }
}

pub fn line(name: &str, label: &str, value: &str, example: &str, is_required: bool) -> Markup {
    html! {
        label { (label) input name=(name) value=(value) placeholder=(example) required[is_required] autocomplete="off"; }
    }
}

/// A box for a sentence or more, which says what it is for until something is typed.
pub fn words(purpose: &str) -> Markup {
    html! { textarea name="text" rows="1" placeholder=(purpose) aria-label=(purpose) required {} }
}

pub fn addressed(to: &Addressee) -> [(&str, &str); 2] {
    [
        ("goal", to.goal.as_deref().unwrap_or_default()),
        ("session", to.session.as_deref().unwrap_or_default()),
    ]
}

/// Message, and stop or resume.
pub fn steering(page: &Page, to: &Addressee) -> Markup {
    html! {
        (words("A message, or the reason to stop"))
        (button("tell", "Send", true))
        @if page.board.stops.contains(to) { (bare_button("resume", "Resume")) } @else { (button("stop", "Stop", false)) }
    }
}

/// The fields of a goal. Lists have commas between their ids.
pub fn goal_fields(
    title: &str,
    description: &str,
    after: &str,
    checks: &str,
    default_checks: &str,
) -> Markup {
    html! {
        div.fields {
            (line("text", "Title", title, "What is to be done", true))
            label { "Description" textarea name="description" rows="3" { (description) } }
            div.two {
                (line("after", "After goals", after, "g1, g2", false))
                (line("checks", "Checks", checks, default_checks, false))
            }
        }
    }
}
