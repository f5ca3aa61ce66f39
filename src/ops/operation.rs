//! What a tool is: an operation, its arguments, and what a harness is told of its effects.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::arguments::{self, Common};
use super::fleet::messages::{self, News};
pub use super::invocation::Effect;
use super::landing::survey;
use super::{Context, Invocation, ToolSummary, signs_of_life};
use crate::error::{Error, Result};
use crate::integrations::linear;

/// A tool's arguments, and what it does with them.
pub trait Operation: DeserializeOwned + JsonSchema {
    /// The facts that a view puts into words.
    type Reply: Serialize;

    const NAME: &'static str;
    const ABOUT: &'static str;
    const EFFECT: Effect = Effect::Appends;
    const GROUP: Group = Group::Project;

    fn run(self, context: &Context) -> Result<Self::Reply>;
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Group {
    Project,
    Fleet,
    Checks,
}

/// An operation joined to the view of its reply.
pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    pub effect: Effect,
    pub group: Group,
    pub own_schema: fn() -> Value,
    pub run: fn(&Context, &Value) -> Result<String>,
}

impl Tool {
    pub fn summary(&self) -> ToolSummary {
        ToolSummary { name: self.name, about: self.about, effect: self.effect }
    }

    pub fn schema(&self) -> Value {
        let mut schema = (self.own_schema)();
        for name in ["session_id", "workspace"] {
            schema["properties"][name] = json!({"type": "string"});
        }
        schema
    }

    /// The tool as `tools/list` gives it.
    pub fn listing(&self) -> Value {
        let annotations = match self.effect {
            Effect::Reads => json!({"readOnlyHint": true}),
            Effect::Appends => json!({"destructiveHint": false, "openWorldHint": false}),
            Effect::Posts => {
                json!({"destructiveHint": false, "openWorldHint": linear::is_set_up()})
            }
            Effect::Runs => json!({"destructiveHint": true, "openWorldHint": true}),
        };
        json!({
            "name": self.name,
            "description": self.about,
            "inputSchema": self.schema(),
            "annotations": annotations,
        })
    }

    #[cfg(any(test, feature = "fuzzing"))]
    pub fn run_in(&self, context: &Context, given: Value) -> Result<String> {
        (self.run)(context, &arguments::normalise(given, &self.schema(), &mut Vec::new()))
    }
}

/// Runs `work` for the caller and the workspace that a tool's arguments name. Also gives the news
/// that was waiting for that caller, if `has_room` says that it can go with the reply.
pub fn for_caller<T>(
    invocation: &Invocation,
    given: &Value,
    work: impl FnOnce(&Context) -> Result<T>,
    has_room: impl Fn(&T, &News) -> bool,
) -> (Result<T>, Option<News>) {
    let context = match open(invocation.clone(), given) {
        Ok(context) => context,
        Err(error) => return (Err(error), None),
    };
    survey::take_if_required(&context);
    let news = messages::waiting(&context.log, &context.by);
    let outcome = signs_of_life::around_call(&context.log, &context.invocation, || work(&context));
    // Only a reply or a refusal carries the news.
    let mut news = news.filter(|news| match &outcome {
        Ok(reply) => has_room(reply, news),
        Err(error) => matches!(error, Error::Refused(_)),
    });
    news.iter_mut().for_each(|news| news.mark_delivered(&context));
    (outcome, news)
}

fn open(mut invocation: Invocation, given: &Value) -> Result<Context> {
    let Common { session_id, workspace: folder } = arguments::parse(given)?;
    // Naming only the session does not make a subagent its parent.
    if let Some(id) = session_id.filter(|id| invocation.by.session.as_deref() != Some(id)) {
        invocation.by.set_id(&id);
    }
    if let Some(folder) = folder {
        invocation.folder = String::from(folder).into();
    }
    invocation.open()
}
