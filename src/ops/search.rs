//! Finding things in the history, newest first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Context;
use super::arguments::{Id, Text};
use super::history::{self, Filter};
use super::operation::{Effect, Operation};
use crate::base::text;
use crate::domain::project::{TrackView, superseded};
use crate::domain::{CloneId, Event, describe, refusal};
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

/// Everyday words for kinds of event. Those up to `message` are searched by default.
const TOPICS: &[(&str, &[&str])] = &[
    ("decision", &["decision_recorded"]),
    ("evidence", &["goal_completed"]),
    ("dead_end", &["checkpoint_saved"]),
    ("checkpoint", &["checkpoint_saved"]),
    ("blocker", &["blocker_recorded", "blocker_resolved"]),
    ("scope", &["objective_set", "scope_recorded", "addendum_added"]),
    ("coverage", &["coverage_recorded", "project_completed"]),
    ("goal", &["goals_set", "goals_dropped", "goal_reopened"]),
    ("message", &["message_sent", "work_stopped"]),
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
    pub seq: Seq,
    pub at: String,
    pub kind: String,
    pub track: u64,
    pub text: String,
    /// Why it no longer stands, if it does not.
    pub superseded: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pulled_from: Option<CloneId>,
}

#[derive(Serialize)]
pub struct Results {
    pub results: Vec<Hit>,
    /// The `before` that gives the next page, if there may be one.
    pub next_before: Option<Seq>,
    pub events: Seq,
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
    let (needles, mut shown) = (&wanted.needles, describe(event, EXCERPT / 2));
    let mut lines = shown.split_off(shown.len().min(1));
    let best = lines.iter().map(|line| wanted.score(line)).max().unwrap_or_default();
    lines.retain(|line| wanted.score(line) == best && (needles.is_empty() || best != (false, 0)));
    let more = lines.len().checked_sub(LINES).filter(|more| *more > 0);
    let more = more.map(|more| format!("… and {more} more"));
    shown.extend(lines.into_iter().take(LINES).chain(more));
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
                pulled_from: event.by.pulled_from,
            })
        };
        Ok(found.iter().filter_map(hit).collect())
    })?;
    Ok(Results { results, next_before, events })
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchHistory {
    /// Words that must all appear
    query: Option<Text>,
    /// decision, evidence, dead_end, checkpoint, blocker, scope, coverage, goal, message, claim, check
    kind: Option<Id>,
    goal_id: Option<Id>,
    file: Option<Text>,
    before: Option<u64>,
    limit: Option<usize>,
}

impl Operation for SearchHistory {
    type Reply = Results;

    const NAME: &str = "history";
    const ABOUT: &str = "Search everything recorded so far, newest first.";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, context: &Context) -> Result<Results> {
        let query = Query {
            words: self.query.map(Into::into).unwrap_or_default(),
            kind: self.kind.map(Into::into),
            goal: self.goal_id.map(Into::into),
            file: self.file.map(Into::into),
            before: self.before,
            limit: self.limit.map(|limit| limit.min(LARGEST_LIMIT)),
        };
        search(context, &query, TOOL_REACH)
    }
}
