//! Who is working on what.

use maud::{Markup, html};

use super::{Links, Page, forms, links};
use crate::base::text;
use crate::base::time::{MINUTE, Time};
use crate::domain::steering::events::Addressee;
use crate::ops::steering::agents::AgentReport;
use crate::views::report::model::{count, number};

const SHOWN: usize = 40;

/// Coarse, so that the page does not flicker.
pub fn ago(time: Time, now: Time) -> String {
    if time.age(now) < MINUTE { "just now".into() } else { time.ago(now) }
}

pub fn section(page: &Page) -> Markup {
    // In an order that lasts, or the list would jump at every hook.
    let mut agents = Vec::from_iter(page.board.agents.iter().take(SHOWN));
    agents.sort_by_key(|it| (it.state == "gone", &it.session_id));
    let (all, everyone) = (page.board.agents.len(), Addressee::default());
    html! {
        section id="agents" aria-labelledby="agents-title" {
            div.tools id="agent-tools" {
                h2 id="agents-title" { "Agents" }
                (forms::folded(page, "everyone", "Message or stop all", &[], forms::steering(page, &everyone)))
            }
            div.card id="agents-card" {
                @if agents.is_empty() { p.note { "No agent has been at work lately." } }
                ul id="roster" { @for it in agents { (agent(page, it)) } }
                @if all > SHOWN { p.note { "And " (number(all - SHOWN)) " more. " code { "scope agents" } " lists them." } }
            }
        }
    }
}

fn agent(page: &Page, agent: &AgentReport) -> Markup {
    let (board, id) =
        (page.board, links::id("agent", agent.session_id.as_deref().unwrap_or_default()));
    let files = board.claims.iter().filter(|it| it.session_id == agent.session_id);
    let files = text::names(files.map(|it| &it.file_path), 6);
    let track = board
        .tracks
        .iter()
        .find(|(id, name)| agent.track.as_ref() == Some(*name) && **id != board.track);
    let links =
        Links { track: track.map(|(id, _)| *id).or(page.links.track), ..page.links.clone() };
    let to = Addressee { goal: None, session: agent.session_id.clone() };
    let (class, sign) = match agent.state {
        "working" => ("active", "●"),
        "stopped" => ("warn", "■"),
        "gone" => ("pending", "✕"),
        _ => ("pending", "○"),
    };
    html! {
        li id=(id) {
            span.tag.(class) { (sign) " " (agent.state) }
            div.need {
                p { b { (agent.name) } }
                small {
                    @if let Some(goal) = &agent.goal { a href=(links.goal(goal)) { (text::line(goal, 60)) } } @else { "no goal" }
                    @if let Some(check) = &agent.last_check { " · " (text::name(&check.task_id)) " " (check.outcome) }
                    " · seen " (ago(agent.last_seen, board.now))
                    @if !agent.undelivered.is_empty() && !page.is_past() && agent.state != "gone" {
                        " · " (count(agent.undelivered.len(), "item")) " yet to reach it"
                    }
                }
                @if !files.is_empty() { small { "holds " code { (files) } } }
                @if agent.state != "gone" {
                    (forms::folded(page, &id, "Message or stop", &forms::addressed(&to), forms::steering(page, &to)))
                }
            }
        }
    }
}
