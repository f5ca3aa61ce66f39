//! The objects of an export, one at a time, since as values they take many times the file's size.

use std::fmt;

use serde::Deserializer;
use serde::de::{SeqAccess, Visitor};

use crate::base::text;
use crate::domain::refuse;
use crate::error::Result;
use crate::integrations::fields::SourceRow;

/// Gives `take` each row and its place.
pub fn each(export: &str, mut take: impl FnMut(String, SourceRow)) -> Result<()> {
    let mut first_event = None;
    let take = |place: String, row: SourceRow| {
        if row.contains_key("ends_operation") {
            first_event.get_or_insert(place);
        } else {
            take(place, row);
        }
    };
    if export.trim_start().starts_with('[') {
        of_array(export, take)?;
    } else {
        of_lines(export, take)?;
    }
    if let Some(place) = first_event {
        refuse!(
            UnreadableImport,
            "{place} is an event of scope, but the line that begins an export, with \
             scope_export, is missing",
            hint = "Only a whole export can be imported"
        );
    }
    Ok(())
}

fn of_lines(export: &str, mut take: impl FnMut(String, SourceRow)) -> Result<()> {
    let lines = (1..).zip(export.lines().map(|line| text::without_bom(line).trim()));
    for (number, line) in lines.filter(|(_, line)| !line.is_empty()) {
        match serde_json::from_str(&text::mend_surrogates(line)) {
            Ok(row) => take(format!("line {number}"), row),
            Err(error) => refuse!(
                UnreadableImport,
                "line {number} is not a JSON object (column {}), so nothing was imported",
                error.column(),
                hint = "Mend the line or export again"
            ),
        }
    }
    Ok(())
}

fn of_array(export: &str, take: impl FnMut(String, SourceRow)) -> Result<()> {
    let export = text::mend_surrogates(export);
    let mut json = serde_json::Deserializer::from_str(&export);
    if let Err(error) = json.deserialize_seq(Entries(take)).and_then(|()| json.end()) {
        refuse!(
            UnreadableImport,
            "the file is not one JSON array of objects (line {}, column {}), so \
             nothing was imported",
            error.line(),
            error.column(),
            hint = "Mend it or export again"
        );
    }
    Ok(())
}

struct Entries<F>(F);

impl<'de, F: FnMut(String, SourceRow)> Visitor<'de> for Entries<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of beads")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> std::result::Result<(), A::Error> {
        let mut number = 0;
        while let Some(row) = rows.next_element()? {
            number += 1;
            self.0(format!("entry {number}"), row);
        }
        Ok(())
    }
}
