//! Events and search results.

use super::reply::ToolText;
use super::styled::{BOLD, DIM, PLAIN, Styled};
use crate::base::text;
use crate::domain::project::rows::FIRST_TRACK;
use crate::domain::{Actor, CloneId, Event, describe};
use crate::ops::search::{Hit, Results};

const TEXT_SHOWN: usize = 200;
const LINES_SHOWN: usize = 8;

pub fn event(event: &Event, full: bool) -> Styled {
    let (bytes, most) = if full { (usize::MAX, usize::MAX) } else { (TEXT_SHOWN, LINES_SHOWN) };
    let (lines, mut out) = (describe(event, bytes), Styled::default());
    let Some((headline, more)) = lines.split_first() else { return out };
    out.put(BOLD, format!("{:>5}", event.seq));
    out.put(DIM, format!("  {}  {:<8}  ", event.at, actor(&event.by)));
    if event.track > FIRST_TRACK {
        out.put(DIM, format!("[track {}] ", event.track));
    }
    if let Some(happened) = event.happened {
        out.put(DIM, format!("[happened {happened}] "));
    }
    out.line(PLAIN, headline);
    for line in more.iter().take(most) {
        out.line(PLAIN, format!("{:9}{line}", ""));
    }
    if more.len() > most {
        out.line(DIM, format!("{:9}and {} more (--full shows them)", "", more.len() - most));
    }
    out
}

fn actor(by: &Actor) -> String {
    match by.session.is_some() || by.person.is_some() || by.pulled_from.is_some() {
        true => by.name(),
        false => text::line(by.harness.as_deref().unwrap_or("-"), 12),
    }
}

impl Results {
    /// `paging` is how the reader asks for the next page.
    pub fn text(&self, paging: &str) -> String {
        let entry = |hit: &Hit| {
            let track =
                if hit.track > 1 { format!(", track {}", hit.track) } else { String::new() };
            let mark = hit.superseded.as_ref().map(|why| format!(" [{why}]")).unwrap_or_default();
            let from = CloneId::mark(&hit.pulled_from);
            format!(
                "Event {}, {}{track}{from}{mark}:\n{}",
                hit.seq,
                hit.at,
                text::block(&hit.text, 800)
            )
        };
        let entries: String = self.results.iter().map(entry).collect();
        match self.next_before {
            Some(before) => format!(
                "{entries}[{} shown, back to event {before} of {}. For older ones, give {paging} \
                 {before}.]",
                self.results.len(),
                self.events
            ),
            None if entries.is_empty() => {
                "Nothing matches. Every word must appear; try fewer.".to_owned()
            }
            None => entries,
        }
    }
}

impl ToolText for Results {
    fn tool_text(&self) -> String {
        self.text("before:")
    }
}
