//! The report as one page. The templates escape every value, and there is no script.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::drawing;
use super::model::*;

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const ALL_WELL: &str = "Nothing: no question, doubt or override, and no work that is stuck.";
/// The entries of a list that are shown before the rest is folded away.
const UNFOLDED: usize = 12;

pub fn page(report: &Report) -> String {
    let body = html! {
        (header(report))
        main {
            @if report.is_empty() {
                p.card.note {
                    "Once an agent calls " code { "init_project" }
                    ", its goals, checks and decisions appear here."
                }
            } @else { (sections(report)) }
        }
    };
    frame(report.title(), body)
}

pub fn digest(Digest { title, sections, anchor }: &Digest) -> String {
    let body = html! {
        header { p.brand { b { "scope" } " evidence" } h1 { (title) } }
        main {
            @for (heading, part, if_empty) in sections {
                section { h2 { (heading) } (list(part, if_empty, "goal show ID")) }
            }
            @if let Some(anchor) = anchor {
                section { h2 { "Anchor" } p.card.padded { code { (anchor) } } }
            }
        }
    };
    frame(title, body)
}

fn frame(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (crate::base::text::clip(title, 100)) " · scope report" }
                style { (PreEscaped(super::STYLE)) }
            }
            body {
                (body)
                footer { "Made by scope " (env!("CARGO_PKG_VERSION")) ". Times are in UTC." }
            }
        }
    };
    page.into_string() + "\n"
}

fn header(report: &Report) -> Markup {
    html! {
        header {
            p.brand { b { "scope" } " report" }
            h1.long[report.title().len() > 160] { (report.title()) }
            p.facts {
                @if !report.track.is_empty() { span { "Track " b { (report.track) } } }
                @if let Some(branch) = &report.branch { span { "Branch " b { (branch) } } }
                span { (minute(report.made)) " UTC" }
                @if let Some(at) = report.completed { span { "Completed " b { (minute(at)) } } }
                @if report.damage.is_some() { a.tag.bad href="#log" { "log fails verification" } }
                @else if !report.is_empty() {
                    a.tag.good href="#log" { (count(report.head.seq, "event")) " verified" }
                }
            }
        }
    }
}

fn sections(report: &Report) -> Markup {
    let fulfilled = match report.coverage.total {
        0 => String::new(),
        all => format!("{} of {} fulfilled", number(report.fulfilled), number(all)),
    };
    html! {
        (section("attention", "Needs you", &number(report.concerns.total),
            list(&report.concerns, ALL_WELL, "inbox")))
        (section("progress", "Progress", &format!("{} of {} done", number(report.done()),
            count(report.goals.len(), "goal")), progress(report)))
        @if !report.goals.is_empty() { (section("goals", "Goal graph", "", goals(report))) }
        @if report.checks.total > 0 {
            (section("checks", "Checks", "on the present content", list(&report.checks, "",
                "task gate")))
        }
        (section("coverage", "Coverage of the scope", &fulfilled, html! {
            (list(&report.documents, "No scope is recorded.", "call get_effective_scope"))
            (list(&report.coverage, "No coverage is recorded.", "call coverage"))
        }))
        (section("timeline", "Timeline", &count(report.sessions.total, "session"),
            timeline(&report.sessions)))
        (section("claims", "Claims", &number(report.claims.total), list(&report.claims,
            if report.damage.is_some() { "Claims are not read from a damaged log." }
                else { "No file is held." }, "claims")))
        (section("collisions", "Collisions prevented", &number(report.collisions.total),
            list(&report.collisions, "No edit has had to be denied.", "replay --kind edit_denied")))
        (section("decisions", "Decisions", &number(report.decisions.total),
            list(&report.decisions, "No decision is recorded.", "replay --kind decision_recorded")))
        (section("log", "Verified head", "", head(report)))
    }
}

fn section(id: &str, heading: &str, aside: &str, content: Markup) -> Markup {
    html! { section id=(id) { h2 { (heading) " " small { (aside) } } (content) } }
}

fn list(part: &Part<Item>, if_empty: &str, command: &str) -> Markup {
    let (first, rest) = part.shown.split_at(UNFOLDED.min(part.shown.len()));
    let rows = |items: &[Item]| {
        html! {
            ul {
                @for item in items { li.past[item.label == "superseded"] { (row(tone(item.tone),
                item.label, &item.text, &item.detail)) } }
            }
        }
    };
    html! {
        div.card {
            @if part.total == 0 { p.note { (if_empty) } } @else { (rows(first)) }
            @if !rest.is_empty() {
                details { summary { (number(rest.len())) " more" } (rows(rest)) }
            }
            (cut(part, command))
        }
    }
}

fn row(class: &str, label: &str, text: &str, detail: &str) -> Markup {
    html! {
        span.tag.(class) { (label) } p { span { (text) } @if !detail.is_empty() { small {
        (detail) } } }
    }
}

fn cut<T>(part: &Part<T>, command: &str) -> Markup {
    html! {
        @if part.shown.len() < part.total {
            p.note {
                "Showing " (number(part.shown.len())) " of " (number(part.total)) ". See "
                code { "scope " (command) } " for more."
            }
        }
    }
}

fn tone(tone: Tone) -> &'static str {
    match tone {
        Tone::Bad => "bad",
        Tone::Warn => "warn",
        Tone::Busy => "active",
        Tone::Plain => "pending",
        Tone::Good => "good",
    }
}

fn progress(report: &Report) -> Markup {
    html! {
        div.card.padded {
            @if report.goals.is_empty() { p { "No goals are set." } } @else {
                svg.bar aria-hidden="true" { (drawing::shares(&report.goals)) }
                div.tiles {
                    @for stage in Stage::ALL {
                        p.(stage.label()) {
                            b { (number(stage.count(&report.goals))) } " " (stage.label())
                            small { (stage.meaning()) }
                        }
                    }
                }
            }
            @if let Some(action) = &report.next_action { p.next { b { "Next " } (action) } }
        }
    }
}

fn goals(report: &Report) -> Markup {
    let (all, size) = (&report.goals, drawing::group_size(report.goals.len()));
    let rows = |first: usize, group: &[GoalEntry]| {
        html! {
            ul { @for (at, goal) in (first..).zip(group) {
                li id=[(at % size == 0).then(|| format!("goal-{at}"))] {
                    (row(goal.stage.label(), goal.stage.label(), &format!("{}: {}", goal.id,
                        goal.title), &report.about(goal)))
                }
            } }
        }
    };
    html! {
        div.card {
            (drawing::graph(all))
            @if size == 1 {
                details { summary { "Each goal and its evidence" } (rows(0, all)) }
            } @else {
                p.note {
                    "Each box stands for up to " (number(size)) " of the "
                    (count(all.len(), "goal"))
                    ", in the order of their dependencies. All are listed below."
                }
                @for (at, group) in all.chunks(size).enumerate() {
                    details {
                        summary {
                            (drawing::group_name(at * size, group))
                            @for stage in Stage::ALL.into_iter().filter(|stage| stage.count(group)
                                > 0) {
                                " " span.tag.(stage.label()) {
                                    (number(stage.count(group))) " " (stage.label())
                                }
                            }
                        }
                        (rows(at * size, group))
                    }
                }
            }
        }
    }
}

fn timeline(sessions: &Part<Session>) -> Markup {
    let times = || sessions.shown.iter().flat_map(|it| [it.first, it.last]);
    let (start, end) = (times().min().unwrap_or_default(), times().max().unwrap_or_default());
    let x = |at: crate::base::time::Time| {
        let part = at.min(end).since(start) as f64 / end.since(start).max(1) as f64;
        format!("{:.1}%", 1.5 + 97.0 * part)
    };
    html! {
        div.card {
            @if sessions.total == 0 { p.note { "Nothing has happened on this track." } }
            @else { p.axis { span { (minute(start)) } span { (minute(end)) } } }
            @for session in &sessions.shown {
                details.session {
                    summary {
                        span {
                            b { (session.name) }
                            small { (session.about()) }
                        }
                        svg aria-hidden="true" {
                            line x1=(x(session.first)) x2=(x(session.last)) y1="8" y2="8" {}
                            @for event in &session.events.shown {
                                circle cx=(x(event.at)) cy="8" r="3" {}
                            }
                        }
                    }
                    ul { @for event in &session.events.shown {
                        li {
                            time { (minute(event.at)) }
                            p { (event.text) " " span.seq { "event " (event.seq) } }
                        }
                    } }
                    (cut(&session.events, "replay --session ID"))
                }
            }
            (cut(sessions, "replay"))
        }
    }
}

fn head(report: &Report) -> Markup {
    let events = count(report.head.seq, "event");
    html! {
        div.card.padded {
            @if let Some(damage) = &report.damage {
                p { span.tag.bad { "failed" } " " (damage) }
                p { "This report rests only on the " (events) " that passed." }
            } @else {
                p {
                    span.tag.good { "verified" } " Every hash and link of " (events) " holds. "
                    code { "scope verify" } " repeats the check."
                }
            }
            @if report.head.seq > 0 { p.hash { code { (hex::encode(report.head.hash)) } } }
        }
    }
}
