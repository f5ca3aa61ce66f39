//! What `scope doctor` found.

use std::fmt;
use std::slice::from_ref;

use serde::{Serialize, Serializer};

use super::install::level;
use super::reply::{ToolText, json_reply};
use super::styled::{Show, Styled};
use crate::base::text::count;
use crate::base::time::span;
use crate::harness::install::health::Health;
use crate::ops::doctor::{ClockJump, Diagnosis, SetupProblem};

impl Show for Diagnosis {
    fn show(&self) -> Styled {
        let mut text = String::new();
        let mut row = |label: &str, value: &str| text += &format!("{label:10} {value}\n");
        row("version", self.version);
        row("workspace", &self.workspace);
        let absent = if self.log_exists { "" } else { "; not created yet" };
        row("log", &format!("{} ({}{absent})", self.log_path, self.log_reason));
        row("writable", if self.writable { "yes" } else { "no" });
        if self.readable {
            row("events", &format!("{} ({} in the caches)", self.events, self.cached_events));
            self.clock_jump.iter().for_each(|jump| row("clock", &jump.to_string()));
            let objective = if self.initialized { "an objective" } else { "no objective" };
            let documents = count(self.scope_documents, "scope document");
            row("intent", &format!("{objective}, {documents}, {}", count(self.goals, "goal")));
        }
        let ready = if self.snapshot_ready { "ready" } else { "not ready" };
        row("checks", &format!("{}; content snapshot {ready}", count(self.tasks, "task")));
        row("hooks", if self.hooks_on { "on" } else { "off; `scope on` switches them on" });
        self.harnesses
            .iter()
            .filter(|it| it.found || it.has_home)
            .for_each(|it| row(it.harness, &health(it)));
        self.hook_faults.iter().for_each(|it| row("fault", &format!("{} {}", it.at, it.message)));
        text.extend(self.problems.iter().map(|problem| format!("Problem: {problem}\n")));
        if self.problems.is_empty() {
            text += "No problems in the set-up. `scope verify` checks the history itself.";
        }
        text.into()
    }
}

fn health(health: &Health) -> String {
    if !health.found {
        return format!("not found (its home would be {})", health.home);
    }
    let mut text = level(health.level).to_owned();
    if health.level.is_none() && !health.is_blocked && health.problems.is_empty() {
        text += &format!("; `scope install {}` attaches it", health.harness);
    }
    let fired = health.hook_last_fired_at.clone().or(health.level.map(|_| "never".into()));
    for (label, values) in [
        ("home", from_ref(&health.home)),
        ("profile", &health.profiles),
        ("skills", &health.skill_roots),
        ("installed", &health.installed),
        ("hook fired", fired.as_slice()),
        ("note", &health.notes),
    ] {
        text.extend(values.iter().map(|value| format!("\n  {label:11}{value}")));
    }
    text
}

impl fmt::Display for SetupProblem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            SetupProblem::Unwritable(error) => {
                write!(f, "nothing can be recorded, and hooks cannot claim files: {error}")
            }
            SetupProblem::BadManifest { file, message } => {
                write!(f, "the gate cannot pass until {file} is fixed: {message}")
            }
            SetupProblem::HookFailed { fault, now } => write!(
                f,
                "a hook failed {}: {}. Mend that, or the command in the harness's hook settings, \
                 which `scope uninstall` and `scope install` write afresh. This clears an hour \
                 after the last fault",
                fault.at.ago(*now),
                fault.message.trim_end_matches('.')
            ),
            SetupProblem::ClockJumped(jump) => write!(
                f,
                "the clock has jumped: {jump}. Set the clock of every machine that writes this \
                 log. Later events also record the real time, which claims and sessions go by. \
                 This clears after a day"
            ),
            SetupProblem::Reported(problem) => f.write_str(problem),
        }
    }
}

impl fmt::Display for ClockJump {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ClockJump { seq, at, now } = *self;
        write!(f, "event {seq} is dated {at}, {} ahead of the clock", span(at.since(now)))
    }
}

impl Serialize for SetupProblem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Serialize for ClockJump {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl ToolText for Diagnosis {
    fn tool_text(&self) -> String {
        json_reply(serde_json::json!(self), "`scope doctor` has all")
    }
}
