//! Reading what `bd export` writes, or the same beads as one JSON array.
//!
//! `rows` splits the file, this module reads each [`Bead`], and `ready` says what holds one back.

mod ready;
mod rows;

use indexmap::IndexMap;
use serde_json::Value;

use self::ready::{Link, LinkKind};
use super::fields::{Fields, Losses};
use crate::base::time::Time;
use crate::base::{limits, text};
use crate::domain::import::{SourceGoal, Work};
use crate::domain::project::events::GoalSpec;
use crate::domain::project::rows::Status;
use crate::error::Result;

/// What beads gives an issue that has no priority.
const USUAL_PRIORITY: i64 = 2;

struct Bead {
    /// Where it is in the file.
    place: String,
    id: String,
    title: String,
    /// The description, and the texts that a goal has no other place for.
    paragraphs: Vec<String>,
    status: String,
    issue_type: String,
    /// `pinned`, `ephemeral` or `is_template`, if one is set.
    flag: Option<&'static str>,
    priority: i64,
    links: Vec<Link>,
    created: Option<Time>,
    updated: Option<Time>,
    closed: Option<Time>,
    defer_until: Option<Time>,
    close_reason: Option<String>,
    closing_notes: Option<String>,
}

pub fn read(export: &str) -> Result<Work> {
    let mut losses = Losses::default();
    let mut beads = IndexMap::<String, Bead>::new();
    rows::each(export, |place, row| {
        let Some(mut bead) = Bead::read(losses.fields(place, row)) else { return };
        // A merge in git can leave both sides' lines, in either order.
        if let Some(known) = beads.get_mut(&bead.id) {
            if bead.updated >= known.updated {
                std::mem::swap(known, &mut bead);
            }
            losses.lines.push(format!("{}: skipped, as the file has a newer version", bead.place));
        } else {
            beads.insert(bead.id.clone(), bead);
        }
    })?;
    let deleted = beads.values().filter(|bead| bead.is_deleted());
    losses.lines.extend(deleted.map(|bead| format!("{}: skipped, as it was deleted", bead.place)));
    beads.sort_by(|_, a, _, b| a.priority.cmp(&b.priority));

    let verdicts = ready::judge(&beads, Time::now());
    let mut work = Work { format: "beads", ..Work::default() };
    for (bead, verdict) in beads.into_values().zip(verdicts) {
        let place = bead.place.clone();
        work.add_goal(&place, bead.into_item(verdict, &mut losses));
    }
    work.left_out.extend(losses.into_lines());
    Ok(work)
}

impl Bead {
    fn read(mut fields: Fields) -> Option<Bead> {
        let id = fields.needed("id", limits::TEXT)?.trim().to_owned();
        fields.place += &format!(" ({})", text::name(&id));
        let title = fields.needed("title", limits::TEXT)?;
        let status = fields.word("status");
        let mut paragraphs = Vec::from_iter(fields.text("description"));
        // Only a completed goal has notes of its own.
        let closing_notes = (status == "closed").then(|| fields.text("notes")).flatten();
        let labels = [
            ("acceptance_criteria", "Acceptance criteria"),
            ("design", "Design"),
            ("notes", "Notes"),
        ];
        for (key, label) in labels {
            paragraphs.extend(fields.text(key).map(|text| format!("{label}: {text}")));
        }
        let mut flags = ["pinned", "ephemeral", "is_template"].into_iter();
        Some(Bead {
            flag: flags.find(|flag| ["true", "1"].contains(&&*fields.word(flag))),
            issue_type: fields.word("issue_type"),
            priority: priority(&mut fields),
            links: links(&mut fields, &id),
            created: fields.time("created_at"),
            updated: fields.time("updated_at"),
            closed: fields.time("closed_at"),
            defer_until: fields.time("defer_until"),
            close_reason: fields.text("close_reason"),
            place: fields.place.clone(),
            id,
            title,
            paragraphs,
            status,
            closing_notes,
        })
    }

    fn is_deleted(&self) -> bool {
        self.status == "tombstone"
    }

    fn into_item(mut self, verdict: ready::Readiness, losses: &mut Losses) -> SourceGoal {
        let is_deleted = self.is_deleted();
        let status = match self.status.as_str() {
            "closed" => Status::Completed,
            _ if verdict.held_back.is_some() => Status::Blocked,
            "in_progress" => Status::Active,
            _ => Status::Pending,
        };
        self.paragraphs.extend(verdict.held_back.map(|why| format!("Not ready in beads: {why}.")));
        let mut fields = losses.fields(self.place, Default::default());
        let description = fields.fit("description", self.paragraphs.join("\n\n"), limits::TEXT);
        let is_completed = status == Status::Completed;
        let moved = self.closed.filter(|_| is_completed).or(self.updated);
        SourceGoal {
            spec: GoalSpec {
                id: self.id.into(),
                title: self.title,
                description: Some(description).filter(|text| !text.is_empty()),
                depends_on: verdict.depends_on.into_iter().map(Into::into).collect(),
                checks: None,
            },
            created: self.created,
            is_deleted,
            status,
            moved: moved.filter(|_| status != Status::Pending),
            validation: self.close_reason,
            notes: self.closing_notes,
        }
    }
}

fn priority(fields: &mut Fields) -> i64 {
    let Some(given) = fields.text("priority") else { return USUAL_PRIORITY };
    given.trim().trim_start_matches(['p', 'P']).parse().unwrap_or_else(|_| {
        fields.lose(format!("the priority {} is not a number", text::name(&given)));
        USUAL_PRIORITY
    })
}

fn links(fields: &mut Fields, id: &str) -> Vec<Link> {
    let listed = match fields.take("dependencies") {
        Some(Value::Array(listed)) => listed,
        other => other.into_iter().collect(),
    };
    if fields.number("dependency_count").is_some_and(|count| count > 0) && listed.is_empty() {
        fields.lose("its dependencies are counted but not listed. `bd export` lists them");
    }
    let mut links = Vec::new();
    for each in &listed {
        let field = |key: &str| match &each[key] {
            Value::Number(number) => Some(number.to_string()),
            other => other.as_str().map(|text| text.trim().to_owned()),
        };
        // `bd show --json` gives the other bead itself, with the link's type among its keys.
        let (kind, on) = match field("dependency_type") {
            Some(kind) => (kind, field("id")),
            None => (field("type").unwrap_or_else(|| "blocks".into()), field("depends_on_id")),
        };
        let Some(on) = on else {
            fields.lose("a dependency has no depends_on_id");
            continue;
        };
        let link = format!("{} {}", text::name(&kind), text::name(&on));
        if field("issue_id").is_some_and(|of| of != id) {
            fields.lose_part(&link, "the dependency is another issue's");
        } else if let Some(kind) = LinkKind::of(&kind, &each["metadata"]) {
            if kind == LinkKind::Parent {
                fields.lose_part(&link, "the link is dropped, and what it holds back is kept");
            }
            links.push(Link { kind, on });
        } else {
            fields.lose_part(&link, "the link does not order work");
        }
    }
    links
}
