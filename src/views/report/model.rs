//! What a report says. Every text is one line of bounded length, and none is escaped yet.

use crate::base::time::Time;
use crate::log::Head;
pub use crate::ops::report::timeline::{Happening, Part};

/// The most bytes of one stored text.
pub const TEXT: usize = 600;
/// The most bytes of a name or a title.
pub const NAME: usize = 200;

#[derive(Default)]
pub struct Report {
    pub made: Time,
    pub track: String,
    pub objective: Option<String>,
    pub branch: Option<String>,
    pub completed: Option<Time>,
    pub next_action: Option<String>,
    pub concerns: Part<Concern>,
    /// All of them, each after those that it depends on.
    pub goals: Vec<GoalEntry>,
    pub checks: Part<Item>,
    pub documents: Part<Item>,
    pub coverage: Part<Item>,
    /// Requirements that are fulfilled and not stale.
    pub fulfilled: usize,
    /// The most recently active first.
    pub sessions: Part<Session>,
    pub claims: Part<Item>,
    pub collisions: Part<Item>,
    pub decisions: Part<Item>,
    /// The last event that passed verification.
    pub head: Head,
    pub damage: Option<String>,
}

/// The report on one piece of work.
pub struct Digest {
    pub title: String,
    /// Each with its heading, and what is said if it is empty.
    pub sections: Vec<(&'static str, Part<Item>, &'static str)>,
    pub anchor: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Bad,
    Warn,
    Busy,
    Plain,
    Good,
}

/// One entry of a list. Only the label is `scope`'s own text.
pub struct Item {
    pub tone: Tone,
    pub label: &'static str,
    pub text: String,
    pub detail: String,
}

/// Something that needs the person.
pub type Concern = Item;

#[derive(Clone)]
pub struct GoalEntry {
    pub id: String,
    pub title: String,
    pub stage: Stage,
    /// Places in [`Report::goals`].
    pub after: Vec<usize>,
    /// Whether it has a doubt or an override that nobody has accepted.
    pub is_doubted: bool,
    pub landed: Option<bool>,
    /// Its own page, if it has one.
    pub link: Option<String>,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Verified,
    Asserted,
    Overridden,
    Active,
    Blocked,
    Pending,
}

pub struct Session {
    pub name: String,
    pub first: Time,
    pub last: Time,
    pub completed: usize,
    /// The latest, oldest first.
    pub events: Part<Happening>,
}

impl Report {
    pub fn title(&self) -> &str {
        self.objective.as_deref().unwrap_or(match self.is_empty() {
            true => "No project is recorded here yet",
            false => "No objective is recorded",
        })
    }

    pub fn is_empty(&self) -> bool {
        self.head.seq == 0 && self.damage.is_none()
    }

    pub fn done(&self) -> usize {
        self.goals.iter().filter(|goal| goal.stage.is_done()).count()
    }

    /// "after g1, g2", and the goal's own detail.
    pub fn about(&self, goal: &GoalEntry) -> String {
        let after = crate::base::text::names(goal.after.iter().map(|at| &self.goals[*at].id), 5);
        joined([
            if after.is_empty() { after } else { format!("after {after}") },
            goal.detail.clone(),
        ])
    }
}

impl Session {
    pub fn about(&self) -> String {
        let done = (self.completed > 0).then(|| format!("{} done", count(self.completed, "goal")));
        joined([count(self.events.total, "event"), done.unwrap_or_default()])
    }
}

impl Item {
    pub fn new(tone: Tone, label: &'static str, text: &str, detail: &str) -> Item {
        let line = |text| crate::base::text::line(text, TEXT);
        Item { tone, label, text: line(text), detail: line(detail) }
    }
}

impl Stage {
    pub const ALL: [Stage; 6] = {
        use Stage::*;
        [Verified, Asserted, Overridden, Active, Blocked, Pending]
    };

    pub fn label(self) -> &'static str {
        match self {
            Stage::Verified => "verified",
            Stage::Asserted => "asserted",
            Stage::Overridden => "overridden",
            Stage::Active => "active",
            Stage::Blocked => "blocked",
            Stage::Pending => "pending",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Stage::Verified => "its checks passed",
            Stage::Asserted => "on the agent's word",
            Stage::Overridden => "forced or weakened",
            Stage::Active => "being worked on",
            Stage::Blocked => "cannot go on",
            Stage::Pending => "still to do",
        }
    }

    pub fn is_done(self) -> bool {
        matches!(self, Stage::Verified | Stage::Asserted | Stage::Overridden)
    }

    pub fn count(self, goals: &[GoalEntry]) -> usize {
        goals.iter().filter(|goal| goal.stage == self).count()
    }
}

/// The parts that are not empty.
pub fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

/// "2026-03-01 14:30", in UTC.
pub fn minute(time: Time) -> String {
    crate::base::text::head(&time.to_string(), 16).replace('T', " ")
}

/// "5,000".
pub fn number(n: impl ToString) -> String {
    let mut digits = n.to_string();
    for at in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// "5,000 goals".
pub fn count(n: impl ToString, noun: &str) -> String {
    let n = number(n);
    format!("{n} {noun}{}", if n == "1" { "" } else { "s" })
}
