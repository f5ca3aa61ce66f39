//! A read-only examination of the set-up.

use std::fmt;

use serde::Serialize;

use super::{Context, faults};
use crate::base::private;
use crate::base::time::{DAY, HOUR, Time, span};
use crate::error::Error;
use crate::harness::Harness;
use crate::harness::install::health;
use crate::harness::install::health::Health;
use crate::log::{LogError, Seq};
use crate::workspace::not_adopted;

#[derive(Default, Serialize)]
pub struct Report {
    version: &'static str,
    workspace: String,
    log_path: String,
    log_reason: &'static str,
    log_exists: bool,
    readable: bool,
    writable: bool,
    events: Seq,
    /// How many of the events the caches have folded.
    cached_events: Seq,
    /// What is wrong with the log's times, if anything.
    clock_jump: Option<String>,
    initialized: bool,
    scope_documents: usize,
    goals: usize,
    tasks: usize,
    /// Whether the content can be hashed for receipts.
    snapshot_ready: bool,
    hooks_on: bool,
    harnesses: Vec<Health>,
    hook_faults: Vec<HookFault>,
    /// Each with its fix.
    pub problems: Vec<String>,
}

#[derive(Serialize)]
struct HookFault {
    at: String,
    message: String,
}

pub fn examine(context: &Context) -> Report {
    let workspace = &context.workspace;
    let mut report = Report {
        version: env!("CARGO_PKG_VERSION"),
        workspace: workspace.root.display().to_string(),
        log_path: context.log_name(),
        log_reason: if context.remote.is_some() {
            "the project is connected to a database"
        } else {
            workspace.why
        },
        log_exists: context.remote.is_some()
            || (workspace.barred().is_none() && workspace.log.exists()),
        hooks_on: !workspace.hooks_are_off(),
        ..Report::default()
    };
    let paths =
        [workspace.log.clone(), workspace.beside_log("lock"), workspace.beside_log("notes")];
    match paths
        .iter()
        .try_for_each(|path| private::check_writable(path).map_err(LogError::io("write", path)))
        .map_err(Error::Store)
    {
        Ok(()) => report.writable = true,
        Err(error) => report
            .problems
            .push(format!("nothing can be recorded, and hooks cannot claim files: {error}")),
    }
    if let Err(error) = report.read_log(context) {
        report.problems.push(error.to_string());
    }
    report.problems.extend(workspace.ignored.as_deref().map(not_adopted));
    report.problems.extend(super::fleet::route::policy(workspace).err());
    match super::checks::CheckInputs::take(&context.workspace) {
        Ok(inputs) => {
            (report.tasks, report.snapshot_ready) = (inputs.catalog.tasks.len(), true);
            let diagnostics = inputs.catalog.diagnostics.iter().take(10);
            report.problems.extend(diagnostics.map(|it| {
                format!("the gate cannot pass until {} is fixed: {}", it.file, it.message)
            }));
        }
        Err(error) => report.problems.push(error.to_string()),
    }
    report.harnesses =
        Harness::ALL.into_iter().filter_map(|harness| health::examine(context, harness)).collect();
    report.problems.extend(report.harnesses.iter().flat_map(|health| health.problems.clone()));
    let faults = faults::recent(&context.invocation.finder, workspace);
    if let Some(last) = faults.first().filter(|last| Time::now().since(last.at) < HOUR) {
        report.problems.push(format!(
            "a hook failed {}: {}. Mend that, or the command in the harness's hook settings, which \
             `scope uninstall` and `scope install` write afresh. This clears an hour after the last fault",
            last.at.ago(Time::now()),
            last.message.trim_end_matches('.')
        ));
    }
    let faults = faults.into_iter().take(5);
    report.hook_faults =
        faults.map(|fault| HookFault { at: fault.at.exact(), message: fault.message }).collect();
    report
}

impl Report {
    fn read_log(&mut self, context: &Context) -> crate::error::Result<()> {
        let (head, cached) = context.log.heads()?;
        (self.events, self.cached_events) = (head.seq, cached.unwrap_or_default().seq);
        let counts = |view: &crate::domain::project::TrackView| {
            Ok((view.track.objective.is_some(), view.track.documents.len(), view.plan().0.len()))
        };
        // An ordinary read would bring a lagging cache up to date.
        (self.initialized, self.scope_documents, self.goals) =
            context.read_as_of((cached != Some(head)).then_some(head.seq), counts)?;
        self.readable = true;
        let damage = super::audit::damage_to_file(context)?;
        self.writable &= damage.is_none();
        self.problems.extend(damage.map(|damage| crate::error::diagnosis(&damage)));
        self.read_clock(context)
    }

    fn read_clock(&mut self, context: &Context) -> crate::error::Result<()> {
        let (log, now) = (&context.log, Time::now());
        let event = |seq| log.view(|state| state.event(seq));
        let Some(first) = log.clock_jump()?.map(event).transpose()?.flatten() else {
            return Ok(());
        };
        let jump = format!(
            "event {} is dated {}, {} ahead of the clock",
            first.seq,
            first.at,
            span(first.at.since(now))
        );
        // The record cannot be changed, so a clock that has been right for a day settles it.
        let yesterday = log.seq_at(now.plus(-DAY))?;
        if yesterday < first.seq || event(yesterday)?.is_none_or(|it| it.happened.is_none()) {
            self.problems.push(format!(
                "the clock has jumped: {jump}. Set the clock of every machine that writes this \
                 log. Later events also record the real time, which claims and sessions go by. \
                 This clears after a day"
            ));
        }
        self.clock_jump = Some(jump);
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use crate::base::text::count;
        let yes = |truth| if truth { "yes" } else { "no" };
        writeln!(f, "version    {}", self.version)?;
        writeln!(f, "workspace  {}", self.workspace)?;
        let absent = if self.log_exists { "" } else { "; not created yet" };
        writeln!(f, "log        {} ({}{absent})", self.log_path, self.log_reason)?;
        writeln!(f, "writable   {}", yes(self.writable))?;
        if self.readable {
            writeln!(f, "events     {} ({} in the caches)", self.events, self.cached_events)?;
            self.clock_jump.iter().try_for_each(|jump| writeln!(f, "clock      {jump}"))?;
            let objective = if self.initialized { "an objective" } else { "no objective" };
            writeln!(
                f,
                "intent     {objective}, {}, {}",
                count(self.scope_documents, "scope document"),
                count(self.goals, "goal")
            )?;
        }
        writeln!(
            f,
            "checks     {}; content snapshot {}",
            count(self.tasks, "task"),
            if self.snapshot_ready { "ready" } else { "not ready" }
        )?;
        writeln!(
            f,
            "hooks      {}",
            if self.hooks_on { "on" } else { "off; `scope on` switches them on" }
        )?;
        self.harnesses.iter().try_for_each(|health| health.fmt(f))?;
        for HookFault { at, message } in &self.hook_faults {
            writeln!(f, "fault      {at} {message}")?;
        }
        if self.problems.is_empty() {
            return writeln!(
                f,
                "No problems in the set-up. `scope verify` checks the history itself."
            );
        }
        self.problems.iter().try_for_each(|problem| writeln!(f, "Problem: {problem}"))
    }
}
