//! The report, as a page or as Markdown.

mod concerns;
pub(super) mod drawing;
mod evidence;
mod html;
pub(super) mod layout;
mod markdown;
pub(super) mod model;
mod sessions;
pub(super) mod track;

pub use model::Report;
use model::{Item, NAME, Part, Tone};
pub use track::of_track;

use crate::base::text;
use crate::ops::report::Gathered;
use crate::ops::report::evidence::WorkEvidence;

/// The board builds on it.
pub(super) const STYLE: &str = include_str!("page.css");
const CLAIMS: usize = 200;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Html,
    #[value(alias = "md")]
    Markdown,
}

pub fn of_work(evidence: &WorkEvidence, format: Format) -> String {
    let digest = evidence::digest(evidence);
    match format {
        Format::Html => html::digest(&digest),
        Format::Markdown => markdown::digest(&digest),
    }
}

impl Report {
    pub fn new(gathered: Gathered<Report>) -> Report {
        let Gathered { at, branch, head, damage, mut track, timeline, claims } = gathered;
        if let Some(why) = &damage {
            let concern = Item::new(Tone::Bad, "log", "The log fails verification", why);
            track.concerns.shown.insert(0, concern);
            track.concerns.total += 1;
        }
        Report {
            made: at,
            branch: branch.map(|branch| text::line(&branch, NAME)),
            sessions: timeline.sessions.map(sessions::session),
            collisions: timeline.collisions.map(sessions::collision),
            claims: Part::of(claims.iter().map(sessions::claim), CLAIMS),
            head,
            damage,
            ..track
        }
    }

    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Html => html::page(self),
            Format::Markdown => markdown::document(self),
        }
    }
}
