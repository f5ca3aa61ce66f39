//! Tasks, plans, receipts and the gate. The tools reply in JSON.

use serde_json::{Value, json};

use super::reply::{ToolText, json_reply};
use super::styled::{BAD, DIM, GOOD, PLAIN, Show, Styled};
use crate::base::text::{self, count, name};
use crate::domain::CloneId;
use crate::domain::checks::HOW_TO_DECLARE;
use crate::domain::checks::gate::GateVerdict;
use crate::ops::checks::capabilities::Capabilities;
use crate::ops::checks::declare::AddedTask;
use crate::ops::checks::gate::GateReply;
use crate::ops::checks::jobs::JobReply;
use crate::ops::checks::plan::{Planned, TaskListing};
use crate::tasks::catalog::{Diagnostic, Unchecked};
use crate::tasks::results::Failure;

const MORE_TASKS: &str = "call again with offset raised by the number of tasks shown";
const UNCHECKED_SHOWN: usize = 20;
const NOTHING_PLANNED: &str = "Nothing is planned. --base REF looks further back, --all plans \
                               every task, and scope.toml can declare one.";

fn diagnostics(out: &mut Styled, diagnostics: &[Diagnostic]) {
    for Diagnostic { file, message, .. } in diagnostics {
        out.line(BAD, format!("{}: {}", name(file), text::line(message, 500)));
    }
}

fn unchecked(out: &mut Styled, files: &[Unchecked]) {
    for Unchecked { file, reason } in files.iter().take(UNCHECKED_SHOWN) {
        out.line(PLAIN, format!("{:11} {}: {reason}", "unchecked", name(file)));
    }
    if files.len() > UNCHECKED_SHOWN {
        let more = count(files.len() - UNCHECKED_SHOWN, "more file");
        out.line(PLAIN, format!("{:11} {more}; --json lists all", "unchecked"));
    }
}

fn no_checks() -> String {
    format!("The project has no checks. {}", HOW_TO_DECLARE.trim_end())
}

fn nothing_planned(has_checks: bool) -> String {
    if has_checks { NOTHING_PLANNED.to_owned() } else { no_checks() }
}

/// A reply, with the way to a first check if the project has none.
fn advised(mut reply: Value, has_checks: bool) -> Value {
    if !has_checks {
        reply["hint"] = no_checks().into();
    }
    reply
}

fn lower(word: impl std::fmt::Debug) -> String {
    format!("{word:?}").to_lowercase()
}

impl ToolText for TaskListing {
    fn tool_text(&self) -> String {
        json_reply(advised(json!(self), self.has_checks), MORE_TASKS)
    }
}

impl Show for TaskListing {
    fn show(&self) -> Styled {
        let mut out = Styled::default();
        for task in &self.tasks {
            let remark = task.unrunnable.or((!task.automatic).then_some("never planned"));
            let remark = remark.map(|it| format!("  ({it})")).unwrap_or_default();
            let line = format!("{:10} {}{remark}", lower(task.purpose), name(&task.id));
            out.put(if task.automatic { PLAIN } else { DIM }, line)
                .line(DIM, format!("  $ {}", text::line(&task.command, 500)));
        }
        let (tasks, members) = (self.tasks.len(), self.members.len());
        out.line(PLAIN, format!("{} in {}.", count(tasks, "task"), count(members, "member")));
        diagnostics(&mut out, &self.diagnostics);
        if !self.has_checks {
            out.line(PLAIN, no_checks());
        }
        out
    }
}

impl Show for AddedTask {
    fn show(&self) -> Styled {
        let (mut out, id) = (Styled::default(), name(&self.id));
        let verb = if self.is_new { "Added" } else { "scope.toml already has" };
        out.put(PLAIN, format!("{verb} {id} ({})", lower(self.purpose)))
            .line(DIM, format!("  $ {}", text::line(&self.command, 500)))
            .line(PLAIN, format!("`scope task run {id}` runs it."));
        out
    }
}

impl ToolText for Planned {
    fn tool_text(&self) -> String {
        json_reply(advised(json!(self), self.has_checks), MORE_TASKS)
    }
}

impl Show for Planned {
    fn show(&self) -> Styled {
        let mut out = Styled::default();
        out.line(DIM, format!("For {}:", self.changes));
        for task in &self.tasks {
            out.put(PLAIN, name(&task.id))
                .line(DIM, format!("  {}", text::line(&task.reason, 200)));
            out.line(DIM, format!("  $ {}", text::line(&task.command, 500)));
        }
        unchecked(&mut out, &self.unchecked);
        diagnostics(&mut out, &self.diagnostics);
        if self.tasks.is_empty() {
            out.line(PLAIN, nothing_planned(self.has_checks));
        }
        out
    }
}

impl ToolText for GateReply {
    fn tool_text(&self) -> String {
        let mut reply = json!(self);
        reply["next"] = json!(match self.gate.verdict {
            GateVerdict::Passed if !self.review.doubts.is_empty() =>
                "settle the doubts, or give complete_goal an explanation",
            GateVerdict::Passed => "complete_goal",
            _ if !self.diagnostics.is_empty() => "fix the files that the diagnostics name",
            _ if self.gate.standings.is_empty() => {
                "nothing is planned; give base to look further back, or declare a task in \
                 scope.toml"
            }
            _ => "task_run each missing, stale or failed task, in the order of required_task_ids",
        });
        json_reply(advised(reply, self.has_checks), "`scope task gate --json` has all")
    }
}

impl Show for GateReply {
    fn show(&self) -> Styled {
        let (gate, mut out) = (&self.gate, Styled::default());
        for (id, standing) in &gate.standings {
            let from = CloneId::mark(gate.pulled_from.get(id));
            let why = gate.stale_because.get(id).map(|why| format!(": {why}")).unwrap_or_default();
            out.line(PLAIN, format!("{:11} {}{from}{why}", standing.label(), name(id)));
        }
        for id in &gate.skipped_task_ids {
            let why = "never planned; `require` in scope.toml brings it in";
            out.line(DIM, format!("{:11} {}: {why}", "skipped", name(id)));
        }
        let unstaged = self.unstaged.as_deref().unwrap_or_default();
        for file in unstaged {
            out.line(BAD, format!("{:11} {}", "unstaged", name(file)));
        }
        unchecked(&mut out, &self.unchecked);
        diagnostics(&mut out, &self.diagnostics);
        for line in self.review.lines(None) {
            out.line(if line.starts_with("doubt") { BAD } else { PLAIN }, text::line(&line, 2_500));
        }
        let doubts = count(self.review.doubts.len(), "doubt");
        let (style, next) = match gate.verdict {
            GateVerdict::Passed if self.unchecked.is_empty() && !self.review.doubts.is_empty() => {
                (PLAIN, format!("With {doubts}, the work is not verified."))
            }
            GateVerdict::Passed if self.unchecked.is_empty() => (GOOD, String::new()),
            GateVerdict::Passed => {
                let files = count(self.unchecked.len(), "file");
                (PLAIN, format!("No test covers {files}; `scope task add` declares one."))
            }
            _ if !unstaged.is_empty() => (
                BAD,
                "The checks read changes that would not be committed. Stage or stash them.".into(),
            ),
            _ if gate.standings.is_empty() => (BAD, nothing_planned(self.has_checks)),
            _ => (BAD, "`scope task run` runs what is needed.".to_owned()),
        };
        let verdict = format!("Gate: {}, for {}. {next}", lower(gate.verdict), gate.changes);
        out.line(style, verdict.trim_end());
        out
    }
}

/// What `scope task run` says before it runs what the gate lacks.
pub fn before_running(reply: &GateReply) -> Styled {
    let mut out = Styled::default();
    unchecked(&mut out, &reply.unchecked);
    diagnostics(&mut out, &reply.diagnostics);
    if reply.gate.standings.is_empty() {
        out.line(PLAIN, nothing_planned(reply.has_checks));
    } else if reply.gate.next_task_ids.is_empty() {
        out.line(PLAIN, "Every planned task has passed on this content.");
    }
    out
}

impl ToolText for JobReply {
    fn tool_text(&self) -> String {
        let mut reply = json!(self);
        reply["next"] = match &self.finished {
            None if self.is_own => "task_collect with this job_id".into(),
            None => "another session is running it; verification_gate will show how it ends".into(),
            Some(it) if it.ran_before.is_some() => {
                "run its prerequisites, and then this again".into()
            }
            Some(it) if self.output_tail.is_some() => {
                format!("fix it and run it again; `scope task output {}` has more", it.job).into()
            }
            Some(_) if !self.failures.is_empty() => {
                "it exited with 0 although tests failed, so it verifies nothing; fix them".into()
            }
            Some(_) => "verification_gate".into(),
        };
        reply["output_tail"] = json!(self.output_tail);
        if let Some(reply) = reply.as_object_mut() {
            // Null there says that the results could not be read.
            reply.retain(|key, value| {
                !value.is_null() || (key == "tests" && self.finished.is_some())
            });
        }
        reply.to_string()
    }
}

/// How a job ended, after its `heading`.
pub fn ending(heading: &str, job: &JobReply) -> Styled {
    let mut out = Styled::default();
    let Some(finished) = &job.finished else { return out };
    let style = if finished.is_proof() { GOOD } else { BAD };
    out.line(style, format!("{heading} {}", finished.summary()));
    for Failure { name, message } in &job.failures {
        out.line(BAD, format!("Failed: {}", text::line(name, 300)));
        if !message.is_empty() {
            out.line(PLAIN, text::block(message, usize::MAX));
        }
    }
    if let Some(tail) = job.output_tail.as_ref().filter(|tail| !tail.trim().is_empty()) {
        // The last lines would mostly repeat the messages.
        if job.failures.iter().all(|it| it.message.is_empty()) {
            out.line(PLAIN, text::block(tail, usize::MAX));
        }
        out.line(DIM, format!("`scope task output {}` has more.", finished.job));
    }
    out
}

impl ToolText for Capabilities {
    fn tool_text(&self) -> String {
        json!(self).to_string()
    }
}
