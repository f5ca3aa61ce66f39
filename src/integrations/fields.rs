//! Reading the fields of a row or a line, and noting what does not fit.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::base::time::Time;
use crate::base::{limits, text};

pub type SourceRow = Map<String, Value>;

/// What could not be carried over.
#[derive(Default)]
pub struct Losses {
    /// Each is `place: cause`.
    pub lines: Vec<String>,
    /// By name: how many rows had a value that nothing read.
    extra: BTreeMap<String, usize>,
}

/// Each field is taken as it is read, so those that remain at the end are the extra ones.
pub struct Fields<'a> {
    pub place: String,
    row: SourceRow,
    losses: &'a mut Losses,
}

impl Losses {
    pub fn fields(&mut self, place: String, row: SourceRow) -> Fields<'_> {
        Fields { place, row, losses: self }
    }

    pub fn into_lines(mut self) -> Vec<String> {
        let extra: Vec<_> =
            self.extra.iter().map(|(key, n)| format!("{} ({n})", text::name(key))).collect();
        if !extra.is_empty() {
            self.lines.push(format!("keys with no place in scope: {}", extra.join(", ")));
        }
        self.lines
    }
}

impl Fields<'_> {
    pub fn lose(&mut self, what: impl std::fmt::Display) {
        self.losses.lines.push(format!("{}: {what}", self.place));
    }

    pub fn lose_part(&mut self, part: &str, what: &str) {
        self.losses.lines.push(format!("{}, {part}: {what}", self.place));
    }

    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.row.remove(key).filter(|value| !is_blank(value))
    }

    pub fn text(&mut self, key: &str) -> Option<String> {
        self.text_within(key, limits::TEXT)
    }

    pub fn text_within(&mut self, key: &str, limit: usize) -> Option<String> {
        let text = match self.take(key)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        Some(self.fit(key, text, limit))
    }

    pub fn fit(&mut self, key: &str, text: String, limit: usize) -> String {
        if text.len() <= limit {
            return text;
        }
        self.lose(format!("{key} is cut to {}", limits::size(limit)));
        text::clip(&text, limit).into_owned()
    }

    /// Skips the row, by returning `None`, if the field is missing.
    pub fn needed(&mut self, key: &str, limit: usize) -> Option<String> {
        let text = self.text_within(key, limit);
        if text.is_none() {
            self.lose(format!("skipped, as it has no {key}"));
            self.row.clear();
        }
        text
    }

    /// A status or a kind in lower case, with `_` between its words.
    pub fn word(&mut self, key: &str) -> String {
        text::fold(&self.text(key).unwrap_or_default()).replace([' ', '-'], "_")
    }

    pub fn number(&mut self, key: &str) -> Option<u32> {
        self.text(key)?.trim().parse().ok()
    }

    pub fn time(&mut self, key: &str) -> Option<Time> {
        let text = self.text(key)?;
        let time = Time::from_stored(&text);
        if time.is_none() {
            self.lose(format!("{key} {} is not a time", text::name(&text)));
        }
        time
    }

    pub fn has(&self, key: &str) -> bool {
        self.row.get(key).is_some_and(|value| !is_blank(value))
    }
}

impl Drop for Fields<'_> {
    fn drop(&mut self) {
        for (key, _) in self.row.iter().filter(|(_, value)| !is_blank(value)) {
            *self.losses.extra.entry(key.clone()).or_default() += 1;
        }
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str().is_some_and(|text| text.trim().is_empty())
        || value.as_array().is_some_and(Vec::is_empty)
}
