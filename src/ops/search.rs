//! Finding things in the history, newest first.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Context;
use super::arguments::{Id, Text};
use super::history::{self, Filter};
use super::operation::{Effect, Operation};
use crate::base::text;
use crate::domain::project::events::GoalSpec;
use crate::domain::project::rows::Status;
use crate::domain::project::{ProjectEvent, TrackView, plan};
use crate::domain::{Event, refusal};
use crate::error::{Error, Result};
use crate::log::Seq;

const DEFAULT_LIMIT: usize = 20;
const LARGEST_LIMIT: usize = 30;
const WINDOW: Seq = 2_000;
/// How far back one tool call looks.
const TOOL_REACH: Seq = 250_000;
const EXCERPT: usize = 600;
/// How many lines of a list are shown.
const LINES: usize = 3;

/// Everyday words for kinds of event. Those up to `goal` are searched by default.
const TOPICS: &[(&str, &[&str])] = &[
    ("decision", &["decision_recorded"]),
    ("evidence", &["goal_completed"]),
    ("dead_end", &["checkpoint_saved"]),
    ("checkpoint", &["checkpoint_saved"]),
    ("blocker", &["blocker_recorded"]),
    ("scope", &["objective_set", "scope_recorded", "addendum_added"]),
    ("coverage", &["coverage_recorded", "project_completed"]),
    ("goal", &["goals_set", "goals_dropped"]),
    ("claim", &["files_claimed", "claims_handed_over", "edit_denied"]),
    ("check", &["task_finished"]),
];

#[derive(Default)]
pub struct Query {
    pub words: String,
    pub kind: Option<String>,
    pub goal: Option<String>,
    pub file: Option<String>,
    pub before: Option<Seq>,
    pub limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Hit {
    seq: Seq,
    at: String,
    kind: String,
    track: u64,
    text: String,
    /// Why it no longer stands, if it does not.
    superseded: Option<String>,
}

#[derive(Serialize)]
pub struct Results {
    pub results: Vec<Hit>,
    /// The `before` that gives the next page, if there may be one.
    pub next_before: Option<Seq>,
    events: Seq,
}

fn kinds(query: &Query) -> Result<Vec<String>> {
    let named = |topics: &mut dyn Iterator<Item = &(&str, &[&str])>| {
        topics.flat_map(|(_, kinds)| kinds.iter().map(|it| it.to_string())).collect::<Vec<_>>()
    };
    let Some(typed) = query.kind.as_deref().map(heck::ToSnakeCase::to_snake_case) else {
        return Ok(named(
            &mut TOPICS
                .iter()
                .filter(|(topic, _)| query.file.is_some() || !["claim", "check"].contains(topic)),
        ));
    };
    match named(&mut TOPICS.iter().filter(|(topic, _)| *topic == typed.trim_end_matches('s'))) {
        kinds if !kinds.is_empty() => Ok(kinds),
        _ => history::kind(&typed).map(|kind| vec![kind]).map_err(|_| {
            Error::from(refusal!(
                UnknownEvent,
                "there is no kind {}. Use one of {}",
                text::name(&typed),
                text::names(TOPICS.iter().map(|(topic, _)| topic), 20)
            ))
        }),
    }
}

/// The text that a caller wrote. Summaries and digests would only repeat or mislead.
fn strings<'a>(value: &'a Value, into: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => into.push(text),
        Value::Array(items) => items.iter().for_each(|item| strings(item, into)),
        Value::Object(map) => {
            let written = map.iter().filter(|(key, _)| {
                !["derived", "trigger", "commit", "checkout", "content", "content_after", "order"]
                    .contains(&key.as_str())
            });
            written.for_each(|(_, value)| strings(value, into));
        }
        _ => {}
    }
}

/// What an event must say, in lower case.
struct Wanted<'a> {
    /// The words, and then the file.
    needles: Vec<String>,
    file: Option<String>,
    goal: Option<&'a str>,
    only_dead_ends: bool,
}

/// Whether `text` names the file, and not only a longer name that contains it.
fn names_file(text: &str, file: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    text.match_indices(file).any(|(at, _)| {
        !text[..at].ends_with(in_name)
            && (file.ends_with('/') || !text[at + file.len()..].starts_with(in_name))
    })
}

impl Wanted<'_> {
    fn is_met_by(&self, event: &Event, texts: &[&str]) -> bool {
        let haystack = texts.join("\n").to_lowercase();
        let covers = |file: &str| {
            let claimed = event.data["files"].as_array().into_iter().flatten();
            let mut paths = claimed.filter_map(|it| Some(it["path"].as_str()?.to_lowercase()));
            paths.any(|path| path.ends_with('/') && file.starts_with(&path))
        };
        self.needles.iter().all(|needle| match &self.file {
            Some(file) if file == needle => names_file(&haystack, file) || covers(file),
            _ => haystack.contains(needle),
        })
    }

    /// How well a line of an event's description answers the query.
    fn score(&self, line: &str) -> (bool, usize) {
        let lower = line.to_lowercase();
        (
            self.goal.is_some_and(|goal| line.starts_with(&format!("{}: ", text::name(goal)))),
            self.needles.iter().filter(|needle| lower.contains(*needle)).count(),
        )
    }
}

/// The event in words, if it is wanted.
fn excerpt(event: &Event, wanted: &Wanted) -> Option<String> {
    let mut texts = Vec::new();
    strings(if wanted.only_dead_ends { &event.data["dead_ends"] } else { &event.data }, &mut texts);
    let is_automatic = event.data["trigger"].as_str().is_some_and(|trigger| trigger != "call");
    if texts.is_empty() || is_automatic || !wanted.is_met_by(event, &texts) {
        return None;
    }
    let (needles, mut shown) = (&wanted.needles, history::describe(event, EXCERPT / 2));
    let mut lines = shown.split_off(shown.len().min(1));
    let best = lines.iter().map(|line| wanted.score(line)).max().unwrap_or_default();
    lines.retain(|line| wanted.score(line) == best && (needles.is_empty() || best != (false, 0)));
    let more = lines.len().checked_sub(LINES).filter(|more| *more > 0);
    shown
        .extend(lines.into_iter().take(LINES).chain(more.map(|more| format!("… and {more} more"))));
    let is_hit = |line: &str| wanted.score(line).1 > 0;
    let is_unseen = |needle: &&String| {
        !shown.iter().any(|line| is_hit(line))
            && texts.iter().any(|it| it.to_lowercase().contains(*needle))
    };
    if let Some(needle) = needles.first().filter(is_unseen) {
        // Lower case can change a text's length, so the place is found by characters.
        let line = texts
            .iter()
            .flat_map(|text| text.lines())
            .find(|line| line.to_lowercase().contains(needle))
            .unwrap_or_default();
        let before = line
            .to_lowercase()
            .split(needle.as_str())
            .next()
            .map_or(0, |start| start.chars().count());
        shown.push(format!(
            "… {}",
            text::line(
                &line.chars().skip(before.saturating_sub(80)).take(EXCERPT).collect::<String>(),
                EXCERPT / 2
            )
        ));
    }
    Some(shown.join("\n"))
}

/// Says how much of a list no longer stands, if any of it.
fn outdated<T>(items: &[T], stands: impl Fn(&T) -> bool, how: &str) -> Option<String> {
    match items.iter().filter(|item| !stands(item)).count() {
        0 => None,
        all if all == items.len() => Some(how.to_owned()),
        some => Some(format!("{some} of {} {how}", items.len())),
    }
}

fn superseded(view: &TrackView, event: &Event) -> Option<String> {
    let (track, gone) = (&view.track, || Some("cleared by a reset".to_owned()));
    match ProjectEvent::parse(event).ok()?? {
        ProjectEvent::DecisionRecorded(it) => {
            match view.decision(it.number).filter(|known| known.seq == event.seq) {
                Some(known) => {
                    known.superseded_by.map(|newer| format!("superseded by decision #{newer}"))
                }
                None => gone(),
            }
        }
        ProjectEvent::ScopeRecorded(_) | ProjectEvent::AddendumAdded(_) => track
            .documents
            .iter()
            .all(|it| it.seq != event.seq)
            .then(|| "superseded by a later base scope".into()),
        ProjectEvent::ObjectiveSet(it) => {
            (track.objective != Some(it.objective)).then(|| "superseded".into())
        }
        ProjectEvent::BlockerRecorded(it) => track
            .open_blockers
            .get(&it.number)
            .is_none_or(|open| open.seq != event.seq)
            .then(|| "resolved".into()),
        ProjectEvent::GoalCompleted(it)
            if view.plan().status(&it.goal) != Some(Status::Completed) =>
        {
            gone()
        }
        ProjectEvent::GoalsSet(it) => {
            let plan = view.plan();
            let stands = |goal: &GoalSpec| {
                plan::current_spec(view, &plan, &goal.id).is_some_and(|now| {
                    now.title == goal.title && now.description == goal.description
                })
            };
            outdated(&it.goals, stands, "dropped or changed")
        }
        ProjectEvent::CoverageRecorded(it) => {
            let coverage = view.coverage();
            let standing: BTreeSet<_> = coverage
                .0
                .values()
                .filter(|(_, seq)| *seq == event.seq)
                .map(|(item, _)| &item.requirement)
                .collect();
            outdated(&it.items, |item| standing.contains(&item.requirement), "superseded")
        }
        ProjectEvent::CheckpointSaved(it) if it.given.next_action.is_some() => view
            .position(it.goal.as_deref())
            .written
            .as_ref()
            .is_none_or(|it| it.seq != event.seq)
            .then(|| "its next action is superseded".into()),
        _ => None,
    }
}

/// Looks back over at most `reach` events, on every track unless one was chosen.
pub fn search(context: &Context, query: &Query, reach: Seq) -> Result<Results> {
    let filter = Filter {
        kinds: kinds(query)?,
        goal: query.goal.clone(),
        session: None,
        track: history::chosen_track(context)?,
    };
    let file = query.file.as_deref().map(|file| match super::fleet::route::target(context, file) {
        Ok(target) if target.path.starts_with(&context.workspace.root) => {
            context.workspace.name_of(&target.path)
        }
        _ => file.to_owned(),
    });
    let words =
        query.words.split_whitespace().map(|word| word.trim_matches('"')).chain(file.as_deref());
    let wanted = Wanted {
        needles: words.map(str::to_lowercase).take(32).collect(),
        file: file.as_deref().map(str::to_lowercase),
        goal: query.goal.as_deref(),
        only_dead_ends: query
            .kind
            .as_ref()
            .is_some_and(|kind| kind.to_lowercase().starts_with("dead")),
    };
    let (events, limit) = (context.log.head()?.seq, query.limit.unwrap_or(DEFAULT_LIMIT).max(1));
    let mut end = query.before.map_or(events, |before| before.saturating_sub(1).min(events));
    let (floor, mut found) = (end.saturating_sub(reach), Vec::new());
    while end > floor && found.len() <= limit {
        let (start, mut window) = (end.saturating_sub(WINDOW).max(floor), Vec::new());
        context.log.scan(start, end, |record| -> Result<()> {
            let event = filter.select(&record)?;
            window.extend(event.and_then(|event| Some((excerpt(&event, &wanted)?, event.seq))));
            Ok(())
        })?;
        found.extend(window.into_iter().rev());
        end = start;
    }
    let next_before =
        if found.len() > limit { Some(found[limit - 1].1) } else { (end > 0).then_some(end + 1) };
    found.truncate(limit);
    let results = context.read(|current| {
        let hit = |(text, seq): &(String, Seq)| {
            let event = current.state.event(*seq)?;
            let superseded =
                superseded(&TrackView::new(current.state, current.caller, event.track), &event);
            Some(Hit {
                seq: *seq,
                at: event.when().to_string(),
                track: event.track,
                kind: event.kind,
                text: text.clone(),
                superseded,
            })
        };
        Ok(found.iter().filter_map(hit).collect())
    })?;
    Ok(Results { results, next_before, events })
}

impl Results {
    /// `paging` is how the reader asks for the next page.
    pub fn text(&self, paging: &str) -> String {
        let entry = |hit: &Hit| {
            let track =
                if hit.track > 1 { format!(", track {}", hit.track) } else { String::new() };
            let mark = hit.superseded.as_ref().map(|why| format!(" [{why}]")).unwrap_or_default();
            format!(
                "Event {}, {}{track}{mark}:\n{}",
                hit.seq,
                hit.at,
                text::block(&hit.text, EXCERPT + 200)
            )
        };
        let entries: String = self.results.iter().map(entry).collect();
        match self.next_before {
            Some(before) => format!(
                "{entries}[{} shown, back to event {before} of {}. For older ones, give {paging} {before}.]",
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

#[derive(Deserialize, JsonSchema)]
pub struct History {
    /// Words that must all appear
    query: Option<Text>,
    /// decision, evidence, dead_end, blocker, scope, goal, claim, check
    kind: Option<Id>,
    goal_id: Option<Id>,
    file: Option<Text>,
    before: Option<u64>,
    limit: Option<usize>,
}

impl Operation for History {
    type Reply = String;

    const NAME: &str = "history";
    const ABOUT: &str = "Search everything recorded so far, newest first.";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, context: &Context) -> Result<String> {
        let query = Query {
            words: self.query.map(Into::into).unwrap_or_default(),
            kind: self.kind.map(Into::into),
            goal: self.goal_id.map(Into::into),
            file: self.file.map(Into::into),
            before: self.before,
            limit: self.limit.map(|limit| limit.min(LARGEST_LIMIT)),
        };
        Ok(search(context, &query, TOOL_REACH)?.text("before:"))
    }
}
