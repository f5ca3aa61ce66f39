//! How a rule says no.

use std::fmt;

use serde::Serialize;

/// Nothing was written. Callers branch on the code, and never on the words.
#[derive(Clone, Debug, Serialize)]
pub struct Refusal {
    pub code: Code,
    /// What is wrong.
    pub message: String,
    pub hints: Hints,
}

/// How to succeed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Hints {
    pub agent: Option<String>,
    /// Set where the agent's names tools, and a person would use commands.
    pub person: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    AlreadyCompleted,
    AlreadySuperseded,
    BadArgument,
    CannotExchange,
    CannotInstall,
    CannotLand,
    CannotRun,
    CannotWrite,
    ChecksInDoubt,
    ChecksNotPassed,
    Damaged,
    DemoFailed,
    DependencyCycle,
    Diverged,
    ForPeople,
    HeldByAnother,
    MissingVariable,
    NoClash,
    NoScope,
    NoWorkspace,
    NotReady,
    NotStopped,
    NothingRecorded,
    Outdated,
    OverLimit,
    PrerequisiteFailed,
    ProjectIncomplete,
    SecretNotWithdrawn,
    Stopped,
    UnknownBlocker,
    UnknownDecision,
    UnknownEvent,
    UnknownGoal,
    UnknownJob,
    UnknownRevision,
    UnknownSession,
    UnknownTask,
    UnknownTrack,
    UnreadableContent,
    UnreadableImport,
    WouldReplaceWork,
    WrongStore,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Refusal {
        Refusal { code, message: message.into(), hints: Hints::default() }
    }

    pub fn hinting(self, agent: String, person: Option<String>) -> Refusal {
        Refusal { hints: Hints { agent: Some(agent), person }, ..self }
    }

    pub fn for_person(&self) -> String {
        self.followed_by(self.hints.person.as_ref().or(self.hints.agent.as_ref()))
    }

    fn followed_by(&self, hint: Option<&String>) -> String {
        let gap = if self.message.ends_with('\n') { "" } else { ". " };
        hint.map_or(self.message.clone(), |hint| format!("{}{gap}{hint}", self.message))
    }
}

/// As an agent reads it.
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.followed_by(self.hints.agent.as_ref()))
    }
}

impl std::error::Error for Refusal {}

/// A [`Refusal`]: its code, its message as for `format!`, and then perhaps `hint = "…"` and
/// `person = "…"`, which may name variables as `format!` does.
macro_rules! refusal {
    ($code:ident, $($rest:tt)+) => { $crate::domain::refusal!(@ $code [] $($rest)+) };
    (@ $code:ident $message:tt hint = $agent:literal $(, person = $person:literal)? $(,)?) => {
        $crate::domain::refusal!(@ $code $message)
            .hinting(format!($agent), None$(.or(Some(format!($person))))?)
    };
    (@ $code:ident [$($message:tt)*] $next:expr $(, $($rest:tt)*)?) => {
        $crate::domain::refusal!(@ $code [$($message)* $next,] $($($rest)*)?)
    };
    (@ $code:ident [$($message:tt)*]) => {
        $crate::domain::Refusal::new($crate::domain::Code::$code, format!($($message)*))
    };
}
pub(crate) use refusal;

/// Returns a [`refusal!`] as the error.
macro_rules! refuse {
    ($($refusal:tt)+) => { return Err($crate::domain::refusal!($($refusal)+).into()) };
}
pub(crate) use refuse;
