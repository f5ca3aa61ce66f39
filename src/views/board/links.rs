//! Addresses within the board. They are relative, so each keeps the token of the page that it is on.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::domain::TrackId;
use crate::log::Seq;

/// What carries over from page to page.
#[derive(Clone, Default)]
pub struct Links {
    /// Set if the person has chosen one.
    pub track: Option<TrackId>,
    pub at: Option<Seq>,
    pub words: String,
    /// How many goals of each column are shown.
    pub most: usize,
}

impl Links {
    pub fn to(&self, path: &str, more: &[(&str, &str)]) -> String {
        let kept = [("track", self.track), ("at", self.at)];
        let kept = kept.into_iter().filter_map(|(key, it)| Some(format!("{key}={}", it?)));
        let more = more.iter().filter(|(_, it)| !it.is_empty());
        let more =
            more.map(|(key, it)| format!("{key}={}", utf8_percent_encode(it, NON_ALPHANUMERIC)));
        let query = Vec::from_iter(kept.chain(more)).join("&");
        format!("./{path}{}{query}", if query.is_empty() { "" } else { "?" })
    }

    pub fn goal(&self, id: &str) -> String {
        self.to("goal", &[("id", id)])
    }

    /// The path of the page with the columns.
    pub fn overview(&self) -> &'static str {
        if self.at.is_some() { "history" } else { "" }
    }
}

/// An element's id that stays the same for the same thing, whatever text names that.
pub fn id(kind: &str, of: &str) -> String {
    format!("{kind}-{}", &blake3::hash(of.as_bytes()).to_hex()[..12])
}
