//! A read-only examination of the set-up.

use serde::Serialize;

use super::faults::{self, HookFault};
use super::landing::target::Target;
use super::{Context, harness_signs, install};
use crate::base::private;
use crate::base::time::{DAY, HOUR, Time};
use crate::domain::project::TrackView;
use crate::domain::steering::keep_going::HookSettings;
use crate::error::{Error, Result};
use crate::harness;
use crate::harness::install::health::{self, Health};
use crate::log::{LogError, Seq};
use crate::workspace::{config, not_adopted};

#[derive(Default, Serialize)]
pub struct Diagnosis {
    pub version: &'static str,
    pub workspace: String,
    pub log_path: String,
    pub log_reason: &'static str,
    pub log_exists: bool,
    pub readable: bool,
    pub writable: bool,
    pub events: Seq,
    /// How many of the events the caches have folded.
    pub cached_events: Seq,
    /// What is wrong with the log's times, if anything.
    pub clock_jump: Option<ClockJump>,
    pub initialized: bool,
    pub scope_documents: usize,
    pub goals: usize,
    pub tasks: usize,
    /// Whether the content can be hashed for receipts.
    pub snapshot_ready: bool,
    pub hooks_on: bool,
    pub harnesses: Vec<Health>,
    pub hook_faults: Vec<RecentFault>,
    pub problems: Vec<SetupProblem>,
}

#[derive(Serialize)]
pub struct RecentFault {
    pub at: String,
    pub message: String,
}

/// Serialised as the sentence that its view gives, with the fix.
pub enum SetupProblem {
    Unwritable(Error),
    BadManifest {
        file: String,
        message: String,
    },
    HookFailed {
        fault: HookFault,
        now: Time,
    },
    ClockJumped(ClockJump),
    /// As another part of `scope` reports it.
    Reported(String),
}

/// The first event that is dated ahead of the clock.
#[derive(Clone, Copy)]
pub struct ClockJump {
    pub seq: Seq,
    pub at: Time,
    pub now: Time,
}

pub fn examine(context: &Context) -> Diagnosis {
    let workspace = &context.workspace;
    let mut report = Diagnosis {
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
        ..Diagnosis::default()
    };
    let paths =
        [workspace.log.clone(), workspace.beside_log("lock"), workspace.beside_log("notes")];
    let check = |path| private::check_writable(path).map_err(LogError::io("write", path));
    match paths.iter().try_for_each(|path| check(path)) {
        Ok(()) => report.writable = true,
        Err(error) => report.problems.push(SetupProblem::Unwritable(error.into())),
    }
    let unread = report.read_log(context).err();
    report.add(unread);
    report.add(workspace.ignored.as_deref().map(not_adopted));
    // A file that is no TOML is the same mistake for each of its tables.
    let mistakes = [
        super::fleet::route::policy(workspace).err(),
        Target::find(workspace).err(),
        config::section::<HookSettings>(&workspace.root, "hooks").err(),
        super::sharing::settings::branch_prefix(workspace).err(),
    ];
    report.add(indexmap::IndexSet::<_>::from_iter(mistakes.into_iter().flatten()));
    match super::checks::CheckInputs::take(&context.workspace) {
        Ok(inputs) => {
            (report.tasks, report.snapshot_ready) = (inputs.catalog.tasks.len(), true);
            for it in inputs.catalog.diagnostics.iter().take(10) {
                let (file, message) = (it.file.clone(), it.message.clone());
                report.problems.push(SetupProblem::BadManifest { file, message });
            }
        }
        Err(error) => report.add([error]),
    }
    if let Ok(machine) = install::machine(&context.invocation, Some(workspace.root.clone())) {
        for &harness in harness::ALL {
            let health =
                health::examine(&machine, harness, harness_signs::of(context, harness.name()));
            report.add(&health.problems);
            report.harnesses.push(health);
        }
    }
    let (faults, now) = (faults::recent(&context.invocation.finder, workspace), Time::now());
    let last = faults.first().filter(|last| now.since(last.at) < HOUR).cloned();
    report.problems.extend(last.map(|fault| SetupProblem::HookFailed { fault, now }));
    let recent = |fault: HookFault| RecentFault { at: fault.at.exact(), message: fault.message };
    report.hook_faults = faults.into_iter().take(5).map(recent).collect();
    report
}

impl Diagnosis {
    fn add(&mut self, problems: impl IntoIterator<Item: ToString>) {
        self.problems.extend(problems.into_iter().map(|it| SetupProblem::Reported(it.to_string())));
    }

    fn read_log(&mut self, context: &Context) -> Result<()> {
        let (head, cached) = context.log.heads()?;
        (self.events, self.cached_events) = (head.seq, cached.unwrap_or_default().seq);
        let counts = |view: &TrackView| {
            Ok((view.track.objective.is_some(), view.track.documents.len(), view.plan().0.len()))
        };
        // An ordinary read would bring a lagging cache up to date.
        (self.initialized, self.scope_documents, self.goals) =
            context.read_as_of((cached != Some(head)).then_some(head.seq), counts)?;
        self.readable = true;
        let damage = super::audit::damage_to_file(context)?;
        self.writable &= damage.is_none();
        self.add(damage.map(|damage| crate::error::diagnosis(&damage)));
        self.read_clock(context)
    }

    fn read_clock(&mut self, context: &Context) -> Result<()> {
        let (log, now) = (&context.log, Time::now());
        let event = |seq| log.view(|state| state.event(seq));
        let Some(first) = log.clock_jump()?.map(event).transpose()?.flatten() else {
            return Ok(());
        };
        let jump = ClockJump { seq: first.seq, at: first.at, now };
        // The record cannot be changed, so a clock that has been right for a day settles it.
        let yesterday = log.seq_at(now.plus(-DAY))?;
        if yesterday < first.seq || event(yesterday)?.is_none_or(|it| it.happened.is_none()) {
            self.problems.push(SetupProblem::ClockJumped(jump));
        }
        self.clock_jump = Some(jump);
        Ok(())
    }
}
