//! The commands with which a person steers.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};

use super::Shell;
use crate::base::{limits, text};
use crate::domain::project::plan::GoalChange;
use crate::domain::project::revising;
use crate::domain::steering::events::Addressee;
use crate::error::{Error, Result};
use crate::ops::arguments::{Id, LongText, Text};
use crate::ops::landing::diff;
use crate::ops::steering::{agents, commands, inbox, story};

const POLL: Duration = Duration::from_secs(1);

#[derive(Subcommand)]
pub enum Steering {
    /// Begin the work
    #[command(
        after_help = "With --track NAME, it begins separate work.\n\nExample:\n  scope start \
            \"Build wordcount\" --scope SCOPE.md"
    )]
    Start {
        /// What the work is for, in a sentence or two
        objective: Text,
        /// Read the requirements from this file, or with - from stdin
        #[arg(long, value_name = "FILE")]
        scope: Option<PathBuf>,
    },

    /// Add, change, send back or sign off a goal
    #[command(subcommand, after_help = "Example:\n  scope goal add \"Count lines\" --after g1")]
    Goal(GoalCommand),

    /// Show what needs a person, most urgent first
    #[command(after_help = "Example:\n  scope inbox --follow --json")]
    Inbox {
        /// Keep going, and print each item as it arises
        #[arg(long, short)]
        follow: bool,
    },

    /// Show each agent's state, goal, branch, last check and last sign of life
    #[command(after_help = "Example:\n  scope agents")]
    Agents,

    /// Answer an agent's question, which resolves its blocker
    #[command(after_help = "Example:\n  scope answer 2 \"Use the staging key\"")]
    Answer {
        /// The blocker's number
        #[arg(value_name = "N", value_parser = number)]
        number: u64,
        /// The answer
        text: Text,
    },

    /// Record a decision that agents must keep to
    #[command(after_help = "Example:\n  scope decide \"No new dependencies\" --project")]
    Decide {
        /// The decision and its reason
        text: Text,
        /// For every track, present and future
        #[arg(long)]
        project: bool,
        /// The number of the decision that this reverses
        #[arg(long, value_name = "N")]
        supersedes: Option<u64>,
    },

    /// Add to the scope
    #[command(after_help = "Example:\n  scope amend \"Numbers count as words\"")]
    Amend {
        /// The addendum, or - to read it from stdin
        text: LongText,
        /// A few words to list it by
        #[arg(long)]
        title: Option<Text>,
    },

    /// Send a message to one agent, or to all that are at work
    #[command(after_help = "Example:\n  scope tell \"Leave the parser alone\" --goal g2")]
    Tell {
        /// The message
        text: Text,
        /// Only whoever works on this goal, now or later
        #[arg(long, value_name = "ID")]
        goal: Option<Id>,
        /// Only this session: its id, or the start that `scope agents` shows
        #[arg(long, value_name = "ID", conflicts_with = "goal")]
        session: Option<Id>,
    },

    /// Deny an agent's edits, commands and tasks until it is resumed
    #[command(after_help = "Example:\n  scope stop \"The design is changing\" --all")]
    Stop {
        /// What the agent is told
        reason: Text,
        #[command(flatten)]
        whom: Whom,
    },

    /// Let stopped work go on
    #[command(after_help = "Example:\n  scope resume --all")]
    Resume(Whom),

    /// Take a clash between clones out of the inbox, leaving things as they stand
    #[command(after_help = "Example:\n  scope settle g2")]
    Settle {
        /// [default: the clashes that are over no goal]
        goal: Option<Id>,
        /// Every clash on the track
        #[arg(long, conflicts_with = "goal")]
        all: bool,
    },

    /// Close a line of work
    #[command(subcommand, after_help = "Example:\n  scope track close old-parser")]
    Track(TrackCommand),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Whom {
    /// This goal, and whoever has it
    #[arg(long, value_name = "ID")]
    goal: Option<Id>,
    /// This session and its subagents: its id, or the start that `scope agents` shows
    #[arg(long, value_name = "ID")]
    session: Option<Id>,
    /// Every agent and goal in the project
    #[arg(long)]
    all: bool,
}

#[derive(Subcommand)]
pub enum TrackCommand {
    /// Take a track out of the inbox and the list of open tracks, until work on it goes on
    #[command(after_help = "Example:\n  scope track close old-parser")]
    Close {
        /// Its name or number
        name: String,
    },
}

#[derive(Subcommand)]
pub enum GoalCommand {
    /// Add a goal, and print its id
    #[command(after_help = "Example:\n  scope goal add \"Count lines\" --after g1 --first")]
    Add {
        /// What is to be done
        title: Text,
        /// [default: g and the next number]
        #[arg(long)]
        id: Option<Id>,
        #[command(flatten)]
        details: GoalDetails,
        /// Hand it out before the others
        #[arg(long)]
        first: bool,
    },
    /// List the goals in order
    #[command(after_help = "Example:\n  scope goal list")]
    List,
    /// Show a goal's whole story, or its change
    #[command(after_help = "Example:\n  scope goal show g2 --diff")]
    Show {
        #[command(flatten)]
        goal: OneGoal,
        /// Show what it changed, committed or not
        #[arg(long)]
        diff: bool,
    },
    /// Change a goal. What is not given stays, and a list that is given replaces the old
    #[command(after_help = "Example:\n  scope goal edit g2 --title \"Count words and lines\"")]
    Edit {
        #[command(flatten)]
        goal: OneGoal,
        /// What is to be done
        #[arg(long)]
        title: Option<Text>,
        #[command(flatten)]
        details: GoalDetails,
        /// Let it wait for no goal
        #[arg(long, conflicts_with = "after")]
        no_after: bool,
    },
    /// Change the order in which goals are handed out
    #[command(after_help = "Example:\n  scope goal move g5 --before g2")]
    Move {
        #[command(flatten)]
        goal: OneGoal,
        /// Before all the others
        #[arg(long, required_unless_present = "before")]
        first: bool,
        /// Before this goal
        #[arg(long, value_name = "ID", conflicts_with = "first")]
        before: Option<Id>,
    },
    /// Take a goal out of the plan
    #[command(after_help = "Example:\n  scope goal drop g5")]
    Drop(OneGoal),
    /// Bring a dropped goal back
    #[command(after_help = "Example:\n  scope goal restore g5")]
    Restore(OneGoal),
    /// Take a goal from its holder, so that it is handed out again
    #[command(after_help = "Example:\n  scope goal release g2")]
    Release(OneGoal),
    /// Send completed work back
    #[command(after_help = "Example:\n  scope goal reopen g1 --reason \"It fails on empty input\"")]
    Reopen {
        #[command(flatten)]
        goal: OneGoal,
        /// What whoever takes it is told first
        #[arg(long, value_name = "TEXT")]
        reason: Text,
    },
    /// Sign off a goal's doubts or override, or with none left, say that it has landed
    #[command(after_help = "Example:\n  scope goal accept g1")]
    Accept(OneGoal),
}

#[derive(Args)]
pub struct OneGoal {
    /// The goal's id
    id: Id,
}

#[derive(Args)]
pub struct GoalDetails {
    /// More about it
    #[arg(long, value_name = "TEXT")]
    description: Option<Text>,
    /// A goal that must be completed first. May be repeated
    #[arg(long, value_name = "ID")]
    after: Vec<Id>,
    /// A task that must pass. May be repeated [default for a new goal: affected, if there are any]
    #[arg(long, value_name = "ID")]
    check: Vec<Id>,
    /// Require no check
    #[arg(long, conflicts_with = "check")]
    no_checks: bool,
}

impl GoalDetails {
    fn change(self, id: &str, title: Option<Text>, no_after: bool) -> GoalChange {
        fn list<T: for<'a> From<&'a str>>(ids: &[Id], is_emptied: bool) -> Option<Vec<T>> {
            (is_emptied || !ids.is_empty()).then(|| ids.iter().map(|id| T::from(id)).collect())
        }
        GoalChange {
            id: id.into(),
            title: title.map(Into::into),
            description: self.description.map(Into::into),
            status: None,
            depends_on: list(&self.after, no_after),
            checks: list(&self.check, self.no_checks),
        }
    }
}

/// Blockers are shown as `#2`.
fn number(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.trim_start_matches('#').parse()
}

fn addressee(goal: Option<Id>, session: Option<Id>) -> Addressee {
    Addressee { goal: goal.as_deref().map(Into::into), session: session.map(Into::into) }
}

/// From a file, or with `-` from stdin.
fn document(path: &std::path::Path) -> Result<String> {
    let read = match path.as_os_str() == "-" {
        true => limits::read_text(io::stdin(), limits::SCOPE_DOCUMENT),
        false => File::open(path).and_then(|file| limits::read_text(file, limits::SCOPE_DOCUMENT)),
    };
    let wrong = |why: String| Error::Usage(format!("cannot read {}: {why}", path.display()));
    let text = read.map_err(|error| wrong(error.to_string()))?;
    Ok(text::without_bom(&text).replace("\r\n", "\n").parse::<LongText>().map_err(wrong)?.into())
}

impl Shell {
    pub fn steer(&mut self, command: Steering) -> Result<()> {
        // The track that `start` names need not exist yet.
        let track = self.invocation.track.take_if(|_| matches!(command, Steering::Start { .. }));
        let context = &commands::open(&self.invocation)?;
        let recorded = match command {
            Steering::Start { objective, scope } => {
                let text = scope.as_deref().map(document).transpose()?;
                let file = scope.map(|it| it.to_string_lossy().into_owned()).filter(|it| it != "-");
                let scope = text.as_deref().map(|text| (file.as_deref(), text));
                commands::start(context, &objective, scope, track.as_deref())
            }
            Steering::Goal(command) => return self.goal(context, command),
            Steering::Inbox { follow: true } => return self.follow_inbox(context),
            Steering::Inbox { .. } => return self.show(&inbox::inbox(context)?),
            Steering::Agents => return self.show(&context.read(|view| Ok(agents::roster(view)))?),
            Steering::Answer { number, text } => commands::answer(context, number, &text),
            Steering::Decide { text, project, supersedes } => {
                commands::decide(context, &text, supersedes, project)
            }
            Steering::Amend { text, title } => {
                let text = if &*text == "-" { document("-".as_ref())? } else { text.into() };
                commands::amend(context, title.as_deref(), &text)
            }
            Steering::Tell { text, goal, session } => {
                commands::tell(context, &text, &addressee(goal, session))
            }
            Steering::Stop { reason, whom } => {
                commands::stop(context, &reason, &addressee(whom.goal, whom.session))
            }
            Steering::Resume(whom) => {
                commands::resume(context, &addressee(whom.goal, whom.session))
            }
            Steering::Settle { goal, all } => commands::settle(context, goal.as_deref(), all),
            Steering::Track(TrackCommand::Close { name }) => commands::close_track(context, &name),
        };
        self.show(&recorded?)
    }

    fn goal(&mut self, context: &crate::ops::Context, command: GoalCommand) -> Result<()> {
        let recorded = match command {
            GoalCommand::Add { title, id, details, first } => {
                let goal = details.change(id.as_deref().unwrap_or_default(), Some(title), false);
                let added = commands::add_goal(context, goal, first)?;
                return self.report(&added, added.id.clone().unwrap_or_default());
            }
            GoalCommand::List => return self.show(&story::list(context)?),
            GoalCommand::Show { goal, diff: true } => {
                return self.show(&diff::of_goal(context, &goal.id)?);
            }
            GoalCommand::Show { goal, .. } => return self.show(&story::show(context, &goal.id)?),
            GoalCommand::Edit { goal, title, details, no_after } => {
                commands::edit_goal(context, details.change(&goal.id, title, no_after), None)
            }
            GoalCommand::Move { goal, before, .. } => {
                commands::on_goal(context, &goal.id, |view, id| {
                    revising::reorder(view, id, before.as_deref())
                })
            }
            GoalCommand::Drop(goal) => commands::on_goal(context, &goal.id, revising::drop_goal),
            GoalCommand::Restore(goal) => commands::on_goal(context, &goal.id, revising::restore),
            GoalCommand::Release(goal) => commands::on_goal(context, &goal.id, revising::release),
            GoalCommand::Reopen { goal, reason } => {
                commands::on_goal(context, &goal.id, |view, id| revising::reopen(view, id, &reason))
            }
            GoalCommand::Accept(goal) => commands::accept(context, &goal.id),
        };
        self.show(&recorded?)
    }

    /// An item is printed once, and again only if it goes away and comes back.
    fn follow_inbox(&mut self, context: &crate::ops::Context) -> Result<()> {
        let mut shown = HashSet::new();
        loop {
            let items = inbox::inbox(context)?.items;
            let key = |it: &crate::domain::steering::inbox::InboxItem| {
                (it.kind, it.command.clone(), it.text.split(' ').next().map(String::from))
            };
            items.iter().filter(|it| !shown.contains(&key(it))).try_for_each(|it| self.show(it))?;
            shown = items.iter().map(key).collect();
            self.out.flush()?;
            std::thread::sleep(POLL);
        }
    }
}
