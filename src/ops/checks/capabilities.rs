//! Finding a task or a tool by words.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::TaskId;
use crate::error::Result;
use crate::ops::arguments::Text;
use crate::ops::operation::{Effect, Group, Operation};
use crate::ops::{Context, ToolSummary};
use crate::tasks::catalog::{Catalog, Purpose, Task};

#[derive(Deserialize, JsonSchema)]
pub struct CapabilitySearch {
    query: Text,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Capabilities {
    results: Vec<Capability>,
    total: usize,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Capability {
    Task { id: TaskId, purpose: Purpose, automatic: bool },
    Tool { id: &'static str, description: &'static str },
}

impl Operation for CapabilitySearch {
    type Reply = Capabilities;

    const NAME: &str = "capability_search";
    const ABOUT: &str = "Find a project task or a scope tool by words.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Checks;

    fn run(self, context: &Context) -> Result<Capabilities> {
        let query: Vec<_> = words(&self.query).into_iter().take(32).collect();
        // A word in the name counts for more than one in the description.
        let score = |name: &str, about: &str| {
            (3 * hits(&query, name) + hits(&query, about), Reverse(name.len()))
        };
        let tasks = Catalog::discover(&context.workspace).tasks.into_iter().map(|task| {
            let Task { id, purpose, automatic, package_name, description, .. } = task;
            let about = [Some(format!("{purpose:?}")), package_name, description];
            let about = about.map(Option::unwrap_or_default).join(" ");
            (score(&id, &about), Capability::Task { id, purpose, automatic })
        });
        let tools = context.invocation.tools.iter().filter(|it| context.invocation.offers(it.name));
        let tools = tools.map(|&ToolSummary { name: id, about: description, .. }| {
            (score(id, description), Capability::Tool { id, description })
        });
        let mut found: Vec<_> = tasks.chain(tools).filter(|((points, _), _)| *points > 0).collect();
        found.sort_by_key(|(score, _)| Reverse(*score));
        let (total, limit) = (found.len(), self.limit.unwrap_or(5).clamp(1, 10));
        Ok(Capabilities { results: found.into_iter().take(limit).map(|it| it.1).collect(), total })
    }
}

/// How many of the query's words the text has, or nearly has.
fn hits(query: &[String], text: &str) -> usize {
    let known = words(text);
    let is_like = |a: &String, b: &String| {
        a == b || (a.len().min(b.len()) >= 4 && (a.starts_with(b) || b.starts_with(a)))
    };
    query.iter().filter(|word| known.iter().any(|known| is_like(known, word))).count()
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    words
        .filter(|word| {
            !["", "a", "an", "the", "to", "of", "and", "or", "for", "in"].contains(&word.as_str())
        })
        .collect()
}
