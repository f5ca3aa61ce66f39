//! Reading the JSON Lines that `bd export` writes.

use serde_json::Value;

use super::fields::{Fields, Losses, Row};
use super::work::{Item, Work};
use crate::error::{Result, refuse};
use crate::project::events::GoalSpec;
use crate::project::rows::Status;
use crate::{limits, text};

/// What beads gives an issue that has no priority.
const USUAL_PRIORITY: i64 = 2;

pub fn read(export: &str) -> Result<Work> {
    let mut losses = Losses::default();
    let mut beads = Vec::new();
    for (number, line) in (1..).zip(export.lines()) {
        let line = text::without_bom(line).trim();
        if line.is_empty() {
            continue;
        }
        let row: Row = match serde_json::from_str(&text::mend_surrogates(line)) {
            Ok(row) => row,
            Err(error) => refuse!(
                "line {number} is not a JSON object (column {}), so nothing was imported. Mend \
                 the line or export again",
                error.column()
            ),
        };
        if row.contains_key("ends_operation") {
            refuse!(
                "line {number} is an event of scope, but the line that begins an export, with \
                 scope_export, is missing. Only a whole export can be imported"
            );
        }
        let mut fields = losses.fields(format!("line {number}"), row);
        beads.extend(bead(&mut fields).map(|item| (priority(&mut fields), number, item)));
    }
    beads.sort_by_key(|(priority, ..)| *priority);
    let mut work = Work { format: "beads", left_out: losses.into_lines(), ..Work::default() };
    for (_, number, item) in beads {
        work.add_goal(&format!("line {number}"), item);
    }
    Ok(work)
}

fn bead(fields: &mut Fields) -> Option<Item> {
    let id = fields.needed("id", limits::TEXT)?.trim().to_owned();
    fields.place += &format!(" ({})", text::name(&id));
    let title = fields.needed("title", limits::TEXT)?;
    let status = match fields.word("status").as_str() {
        "open" | "" => Status::Pending,
        "in_progress" => Status::Active,
        "blocked" => Status::Blocked,
        "closed" => Status::Completed,
        "tombstone" => {
            fields.lose("skipped, as it was deleted");
            return None;
        }
        other => {
            fields.lose(format!("the status {} is unknown, so it is pending", text::name(other)));
            Status::Pending
        }
    };
    let mut item = Item { status, created: fields.time("created_at"), ..Item::default() };
    let mut description = fields.text("description");
    if status == Status::Completed {
        item.moved = fields.time("closed_at");
        (item.validation, item.notes) = (fields.text("close_reason"), fields.text("notes"));
    } else if let Some(notes) = fields.text("notes") {
        // Only a completed goal has notes of its own.
        let before = description.map(|text| text + "\n\n").unwrap_or_default();
        let both = format!("{before}Notes: {notes}");
        description = Some(fields.fit("description with notes", both, limits::TEXT));
    }
    if status != Status::Pending && item.moved.is_none() {
        item.moved = fields.time("updated_at");
    }
    let depends_on = dependencies(fields, &id);
    item.spec = GoalSpec { id, title, description, depends_on, checks: None };
    Some(item)
}

fn priority(fields: &mut Fields) -> i64 {
    let Some(given) = fields.text("priority") else { return USUAL_PRIORITY };
    given.trim().trim_start_matches(['p', 'P']).parse().unwrap_or_else(|_| {
        fields.lose(format!("the priority {} is not a number", text::name(&given)));
        USUAL_PRIORITY
    })
}

fn dependencies(fields: &mut Fields, id: &str) -> Vec<String> {
    let listed = match fields.take("dependencies") {
        Some(Value::Array(listed)) => listed,
        other => other.into_iter().collect(),
    };
    let mut needs = indexmap::IndexSet::new();
    for each in &listed {
        let field = |key: &str| match &each[key] {
            Value::Number(number) => Some(number.to_string()),
            other => other.as_str().map(|text| text.trim().to_owned()),
        };
        let kind = field("type").unwrap_or_else(|| "blocks".to_owned());
        match field("depends_on_id") {
            None => fields.lose("a dependency has no depends_on_id"),
            Some(on) if field("issue_id").is_some_and(|of| of != id) => {
                fields.lose(format!("the dependency on {} is another issue's", text::name(&on)));
            }
            Some(on) if text::same(&kind, "blocks") => _ = needs.insert(on),
            Some(on) => fields.lose(format!(
                "the {} dependency on {} does not order work",
                text::name(&kind),
                text::name(&on)
            )),
        }
    }
    needs.into_iter().collect()
}
