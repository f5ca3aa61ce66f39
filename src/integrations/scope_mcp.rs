//! Reading scope-mcp's tables.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::fields::{Fields, Losses, SourceRow};
use super::sqlite;
use crate::base::time::Time;
use crate::base::{limits, text};
use crate::domain::import::{Dated, SourceGoal, Work};
use crate::domain::project::events::*;
use crate::domain::project::rows::{DECISION_GAP, Status};
use crate::domain::{GoalId, refuse};
use crate::error::Result;

const TABLES: &[&str] =
    &["meta", "goals", "decisions", "blockers", "coverage", "checkpoints", "scope_docs"];

struct DatabaseReader {
    tables: BTreeMap<String, Vec<SourceRow>>,
    losses: Losses,
    work: Work,
}

pub fn read(path: &Path) -> Result<Work> {
    let mut losses = Losses::default();
    let tables = sqlite::tables(path, TABLES, &mut losses.lines)?;
    if !tables.contains_key("meta") || !tables.contains_key("goals") {
        refuse!(
            UnreadableImport,
            "{} is a SQLite database, but has no meta and goals tables",
            path.display()
        );
    }
    let work = Work { format: "scope-mcp", ..Work::default() };
    let mut reader = DatabaseReader { tables, losses, work };
    let (next_action, completion) = reader.meta();
    reader.scope_and_coverage();
    reader.goals();
    reader.decisions();
    reader.blockers();
    reader.checkpoints(next_action);
    let DatabaseReader { mut work, losses, .. } = reader;
    work.ending.extend(completion);
    work.left_out.extend(losses.into_lines());
    work.digest = Some(digest(&work));
    Ok(work)
}

/// Covers what was read, so that neither a checkpointed WAL nor a date's spelling changes it.
fn digest(work: &Work) -> String {
    let events = work.intent.iter().chain(&work.notes).chain(&work.ending);
    let events: Vec<_> =
        events.map(|(at, event)| (at, crate::domain::Draft::from(event.clone()).data)).collect();
    let goals = work.goals.values().map(|it| (&it.spec, it.status, it.moved, &it.validation));
    crate::domain::import::digest(&(events, goals.collect::<Vec<_>>()))
}

impl DatabaseReader {
    /// Reads a table's rows in the order of their `seq`.
    fn each<T>(&mut self, table: &str, mut read: impl FnMut(&mut Fields) -> Option<T>) -> Vec<T> {
        let mut rows = self.tables.remove(table).unwrap_or_default();
        rows.sort_by_key(|row| {
            let seq = row.get("seq");
            seq.and_then(|seq| seq.as_i64().or_else(|| seq.as_str()?.trim().parse().ok()))
        });
        let read = |(number, row)| {
            let mut fields = self.losses.fields(format!("{table} row {number}"), row);
            let found = read(&mut fields);
            fields.take("seq");
            found
        };
        (1..).zip(rows).filter_map(read).collect()
    }

    /// Returns the next action and the completion, which come after everything else.
    fn meta(&mut self) -> (Option<String>, Option<Dated>) {
        let row = self.each("meta", |it| Some((it.needed("key", limits::ID)?, it.take("value")?)));
        let mut meta = self.losses.fields("meta".into(), row.into_iter().collect());
        if let Some(objective) = meta.text("objective") {
            let scope_file = meta.text("scope_file").unwrap_or_else(|| "SCOPE.md".into());
            let set = ObjectiveSet { objective, scope_file };
            self.work.intent.push((meta.time("initialized_at"), set.into()));
        }
        let completion = match meta.word("scope_status").as_str() {
            "complete" | "completed" => Some((
                meta.time("completed_at"),
                ProjectCompleted { overridden: vec![], remarks: None }.into(),
            )),
            "accepted" | "" => None,
            other => {
                meta.lose(format!("the scope_status {} is unknown", text::name(other)));
                None
            }
        };
        (meta.text("next_action"), completion)
    }

    /// Coverage is stale if it is recorded before the newest document, so its time decides on
    /// which side of that document it goes.
    fn scope_and_coverage(&mut self) {
        let documents = self.each("scope_docs", |it| {
            let text = it.needed("text", limits::SCOPE_DOCUMENT)?;
            let kind = it.word("kind");
            if kind != "base" && kind != "addendum" {
                it.lose(format!("the kind {} is unknown, so it is an addendum", text::name(&kind)));
            }
            let active = !matches!(it.word("active").as_str(), "0" | "false");
            Some((kind == "base", active, it.time("at"), it.text("title"), text, it.place.clone()))
        });
        let base = documents.iter().rposition(|(is_base, ..)| *is_base).unwrap_or(0);
        let mut newest = None;
        for (index, (is_base, active, at, title, text, place)) in documents.into_iter().enumerate()
        {
            if index >= base && !active {
                self.losses.lines.push(format!("{place}: skipped, as it was withdrawn"));
                continue;
            } else if index < base && active {
                self.losses.lines.push(format!("{place}: active, but a later base supersedes it"));
            }
            let event = match is_base {
                true => ScopeRecorded { title, text }.into(),
                false => AddendumAdded { title, text }.into(),
            };
            self.work.intent.push((at, event));
            newest = Some(at);
        }
        let coverage = self.each("coverage", |it| {
            let requirement = it.needed("requirement", limits::TEXT)?;
            let status = match it.word("status").as_str() {
                "fulfilled" => Covered::Fulfilled,
                "deferred" => Covered::Deferred,
                "missing" => Covered::Missing,
                other => {
                    it.lose(format!(
                        "the status {} is unknown, so it is missing",
                        text::name(other)
                    ));
                    Covered::Missing
                }
            };
            Some((
                it.time("at"),
                CoverageItem {
                    requirement,
                    status,
                    note: it.text("note"),
                    goals: None,
                    document: None,
                },
            ))
        });
        let last = newest.and_then(|_| self.work.intent.pop());
        let (mut fresh, mut known) = (Vec::new(), std::collections::HashSet::new());
        for (at, item) in coverage {
            if !known.insert(text::fold(&item.requirement)) {
                let name = text::name(&item.requirement);
                self.losses.lines.push(format!("coverage: {name} is there twice, and is merged"));
            }
            let side = if at < newest.flatten() { &mut self.work.intent } else { &mut fresh };
            side.push((at, CoverageRecorded { items: vec![item] }.into()));
        }
        self.work.intent.extend(last.into_iter().chain(fresh));
    }

    fn goals(&mut self) {
        let goals = self.each("goals", |it| {
            let id = it.needed("id", limits::TEXT)?.trim().to_owned();
            let status = match it.word("status").as_str() {
                "pending" | "" => Status::Pending,
                "active" => Status::Active,
                "completed" => Status::Completed,
                "blocked" => Status::Blocked,
                other => {
                    it.lose(format!(
                        "the status {} is unknown, so it is pending",
                        text::name(other)
                    ));
                    Status::Pending
                }
            };
            let (title, description) = (it.text("title"), it.text("description"));
            let title = title.unwrap_or_else(|| id.clone());
            let spec = GoalSpec { id: id.into(), title, description, ..GoalSpec::default() };
            let mut item = SourceGoal { spec, status, ..SourceGoal::default() };
            if status == Status::Completed {
                (item.moved, item.validation) = (it.time("completed_at"), it.text("validation"));
            }
            Some((it.place.clone(), item))
        });
        for (place, item) in goals {
            self.work.add_goal(&place, item);
        }
    }

    fn decisions(&mut self) {
        let mut last = 0;
        let decisions = self.each("decisions", |it| {
            let text = it.needed("text", limits::TEXT)?;
            let number = next_number(it, &mut last, DECISION_GAP);
            let decision =
                DecisionRecorded { number, text, supersedes: None, for_project: None, goal: None };
            Some((it.time("at"), decision.into()))
        });
        self.work.notes.extend(decisions);
    }

    fn blockers(&mut self) {
        let mut last = 0;
        let blockers = self.each("blockers", |it| {
            let text = it.needed("text", limits::TEXT)?;
            let number = next_number(it, &mut last, u32::MAX.into());
            let resolved = it.has("resolved_at").then(|| it.time("resolved_at"));
            Some((number, text, it.time("at"), resolved))
        });
        for (number, text, at, resolved) in blockers {
            let (goal, text) = match self.leading_goal(&text) {
                Some((goal, rest)) => (Some(GoalId::from(goal)), rest.to_owned()),
                None => (None, text),
            };
            self.work.notes.push((at, BlockerRecorded { number, text, goal: goal.clone() }.into()));
            self.work.notes.extend(
                resolved.map(|at| (at, BlockerResolved { number, goal, answer: None }.into())),
            );
        }
    }

    /// Splits "g1: text", where g1 is a goal.
    fn leading_goal<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let cuts = text.match_indices(": ").take_while(|(at, _)| *at <= limits::ID);
        let parts = cuts.map(|(at, mark)| (&text[..at], &text[at + mark.len()..]));
        parts.filter(|(goal, _)| self.work.goals.contains_key(*goal)).last()
    }

    /// The goal that a checkpoint's free text names.
    fn named_goal(&self, text: &str) -> Option<GoalId> {
        let goals = &self.work.goals;
        let ids = [text.trim(), text.split([':', ' ']).next().unwrap_or(text)];
        let by_title = || goals.values().find(|it| it.spec.title == text);
        ids.iter().find_map(|id| goals.get(*id)).or_else(by_title).map(|it| it.spec.id.clone())
    }

    fn checkpoints(&mut self, next_action: Option<String>) {
        let rows = self.each("checkpoints", |it| {
            let payload = it.needed("payload", limits::MESSAGE)?;
            let payload = serde_json::from_str::<SourceRow>(&text::mend_surrogates(&payload));
            let at = it.time("at");
            let payload = payload.map_err(|_| it.lose("skipped, as it is not a JSON object"));
            Some((it.place.clone(), at, payload.ok()?))
        });
        let active = self.work.goals.values().find(|it| it.status == Status::Active);
        let active = active.map(|it| it.spec.id.clone());
        let mut standing: HashMap<Option<GoalId>, Progress> = HashMap::new();
        let (total, mut last_at, mut served) = (rows.len(), None::<Time>, None);
        for (number, (place, at, payload)) in (1..).zip(rows) {
            let mut it = self.losses.fields(place, payload);
            let named = it.text("current_goal");
            let read = Progress {
                next_action: it.text("next_action"),
                work_completed: it.text("work_completed"),
                important_decisions: it.text("important_decisions"),
                validation_state: it.text("validation_state"),
                unresolved_issues: it.text("unresolved_issues"),
            };
            drop(it);
            let goal = named.and_then(|named| self.named_goal(&named));
            let goal = goal.or_else(|| active.clone().filter(|_| number == total));
            let earlier = standing.insert(goal.clone(), read.clone()).unwrap_or_default();
            let side = if number == total && goal == active {
                served = read.next_action.clone();
                &mut self.work.ending
            } else {
                &mut self.work.notes
            };
            side.push((at, saved(goal, replacing(read, earlier)).into()));
            last_at = at;
        }
        if next_action.is_some() && next_action != served {
            let given = Progress { next_action, ..Progress::default() };
            self.work.ending.push((last_at, saved(active, given).into()));
        }
    }
}

fn saved(goal: Option<GoalId>, given: Progress) -> CheckpointSaved {
    let (dead_ends, derived) = Default::default();
    CheckpointSaved { goal, trigger: "import".into(), given, dead_ends, derived }
}

/// scope-mcp's checkpoints each stand alone, while here a field stands until it is cleared.
fn replacing(new: Progress, old: Progress) -> Progress {
    let pick = |new: Option<String>, old: Option<String>| new.or(old.map(|_| String::new()));
    Progress {
        next_action: pick(new.next_action, old.next_action),
        work_completed: pick(new.work_completed, old.work_completed),
        important_decisions: pick(new.important_decisions, old.important_decisions),
        validation_state: pick(new.validation_state, old.validation_state),
        unresolved_issues: pick(new.unresolved_issues, old.unresolved_issues),
    }
}

/// The row's own number, if that is at most `gap` past the last one.
fn next_number(row: &mut Fields, last: &mut u64, gap: u64) -> u64 {
    let own =
        row.number("seq").map(u64::from).filter(|own| (*last + 1..=*last + gap).contains(own));
    *last = own.unwrap_or(*last + 1);
    if own.is_none() {
        row.lose(format!("its number cannot be kept, so it is #{last}"));
    }
    *last
}
