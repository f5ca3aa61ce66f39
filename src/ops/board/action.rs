//! What a person can do on the board. Each is one of the commands that steer.

use std::str::FromStr;

use serde::Deserialize;

use crate::domain::project::plan::GoalChange;
use crate::domain::project::{Events, TrackView, revising};
use crate::domain::steering::events::Addressee;
use crate::domain::{GoalId, refusal};
use crate::error::Result;
use crate::ops::Context;
use crate::ops::arguments::{Id, Text};
use crate::ops::steering::commands::{self, Recorded};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Start,
    Amend,
    Add,
    Edit,
    Move,
    Answer,
    Accept,
    Reopen,
    Release,
    Tell,
    Stop,
    Resume,
}

/// A form as it was sent. A field that it does not have is empty.
#[derive(Deserialize)]
pub struct Action {
    action: Verb,
    #[serde(flatten)]
    pub fields: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    pub track: String,
    goal: String,
    session: String,
    number: String,
    /// The goal's stamp, as the page showed it.
    seen: Option<String>,
    before: String,
    pub text: String,
    pub description: String,
    /// Ids, with commas between them.
    after: String,
    checks: String,
}

/// `what` names the field for the person.
fn parsed<T: FromStr<Err: std::fmt::Display>>(what: &str, given: &str) -> Result<T> {
    // A browser sends each line end as CRLF.
    let parsed = given.replace("\r\n", "\n").parse();
    Ok(parsed.map_err(|why| refusal!(BadArgument, "{what} cannot be used: {why}"))?)
}

fn optional<T: FromStr<Err = String>>(what: &str, given: &str) -> Result<Option<T>> {
    (!given.trim().is_empty()).then(|| parsed(what, given)).transpose()
}

fn ids<T: for<'a> From<&'a str>>(given: &str) -> Result<Vec<T>> {
    let words = given.split(',').filter(|it| !it.trim().is_empty());
    words.map(|it| Ok(T::from(&parsed::<Id>("an id", it)?))).collect()
}

impl Action {
    pub fn run(&self, context: &Context) -> Result<Recorded> {
        commands::only_a_person(context, "steer from the board")?;
        let fields = &self.fields;
        let (text, goal) = (|| parsed::<Text>("the text", &fields.text), &fields.goal);
        let addressee = Addressee {
            goal: optional::<Id>("the goal", goal)?.as_deref().map(GoalId::from),
            session: optional::<Id>("the session", &fields.session)?.map(Into::into),
        };
        let as_seen = |rule: &dyn Fn(&TrackView, &str) -> crate::domain::Result<Events>| {
            commands::on_goal(context, goal, |view, id| {
                revising::guard_stamp(view, id, fields.seen.as_deref())?;
                rule(view, id)
            })
        };
        match self.action {
            Verb::Start => commands::start(context, &text()?, None, None),
            Verb::Amend => commands::amend(context, None, &text()?),
            Verb::Add => {
                let mut goal = self.change()?;
                goal.checks = goal.checks.filter(|it| !it.is_empty());
                commands::add_goal(context, GoalChange { id: GoalId::default(), ..goal }, false)
            }
            Verb::Edit => commands::edit_goal(context, self.change()?, fields.seen.as_deref()),
            Verb::Move => as_seen(&|view, id| {
                revising::reorder(view, id, Some(&*fields.before).filter(|it| !it.is_empty()))
            }),
            Verb::Answer => {
                commands::answer(context, parsed("the number", &fields.number)?, &text()?)
            }
            Verb::Accept => as_seen(&revising::accept),
            Verb::Reopen => {
                let reason = parsed::<Text>("the reason", &fields.text)?;
                as_seen(&|view, id| revising::reopen(view, id, &reason))
            }
            Verb::Release => as_seen(&revising::release),
            Verb::Tell => commands::tell(context, &text()?, &addressee),
            Verb::Stop => {
                commands::stop(context, &parsed::<Text>("the reason", &fields.text)?, &addressee)
            }
            Verb::Resume => commands::resume(context, &addressee),
        }
    }

    fn change(&self) -> Result<GoalChange> {
        let Fields { goal, text, description, after, checks, .. } = &self.fields;
        Ok(GoalChange {
            id: goal.as_str().into(),
            title: Some(parsed::<Text>("the title", text)?.into()),
            description: Some(
                optional::<Text>("the description", description)?
                    .map(Into::into)
                    .unwrap_or_default(),
            ),
            status: None,
            depends_on: Some(ids(after)?),
            checks: Some(ids(checks)?),
        })
    }
}
