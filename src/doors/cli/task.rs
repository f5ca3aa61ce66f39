//! `scope task`.

use std::io::IsTerminal;
use std::time::Duration;

use serde_json::json;

use super::args::{Changes, Task};
use super::output::{BAD, DIM, GOOD, PLAIN};
use super::{Passed, Shell};
use crate::base::text::count;
use crate::base::{text, time};
use crate::domain::checks::gate::Verdict;
use crate::domain::refuse;
use crate::error::{Error, Result};
use crate::ops::checks::gate::{self, Claimed, Question};
use crate::ops::checks::{CheckInputs, Since, jobs, runner};
use crate::ops::{Context, catalog_json};
use crate::tasks::catalog::{Catalog, Diagnostic};
use crate::tasks::job_files::JobFiles;

const NOTHING_PLANNED: &str = "Nothing is planned. --base REF looks further back, --all plans every task, and scope.toml can declare one.";

impl From<Changes> for Question {
    fn from(Changes { changed, base, all, goal }: Changes) -> Question {
        let since = if all { Since::Commit(None) } else { base.map_or(Since::Goal, Since::Base) };
        Question { changed: Some(changed).filter(|files| !files.is_empty()), since, goal }
    }
}

impl Shell {
    pub fn task(&mut self, command: Task) -> Result<Passed> {
        let context = &self.invocation.open()?;
        match command {
            Task::List => self.list(&Catalog::discover(&context.workspace))?,
            Task::Plan(changes) => self.plan(context, &changes.into())?,
            Task::Run { ids, changes } => return self.run_tasks(context, ids, &changes.into()),
            Task::Gate(changes) => return self.gate(context, &changes.into()),
            Task::Output { job } => {
                match JobFiles::of(&context.workspace).output(jobs::find(context, &job)?.event.seq)
                {
                    Some(output) => self.report(&json!({"output": output}), &output)?,
                    None => refuse!(
                        UnknownJob,
                        "the output of job {} is no longer kept",
                        text::name(&job)
                    ),
                }
            }
            Task::Runner => runner::main(self.invocation.clone())?,
        }
        Ok(true)
    }

    fn diagnostics(&mut self, diagnostics: &[Diagnostic]) -> Result<()> {
        let mut lines = diagnostics
            .iter()
            .map(|it| format!("{}: {}", text::name(&it.file), text::line(&it.message, 500)));
        Ok(lines.try_for_each(|line| self.out.styled_line(BAD, line))?)
    }

    fn list(&mut self, catalog: &Catalog) -> Result<()> {
        if self.json {
            return Ok(self.out.json(&catalog_json(catalog, 0))?);
        }
        for task in &catalog.tasks {
            let remark = task
                .unrunnable
                .or((!task.automatic).then_some("never planned"))
                .map(|it| format!("  ({it})"));
            let line = format!(
                "{:10} {}{}",
                format!("{:?}", task.purpose).to_lowercase(),
                text::name(&task.id),
                remark.unwrap_or_default()
            );
            self.out.styled_line(if task.automatic { PLAIN } else { DIM }, line)?;
        }
        self.out.line(format!(
            "{} in {}.",
            count(catalog.tasks.len(), "task"),
            count(catalog.members.len(), "member")
        ))?;
        self.diagnostics(&catalog.diagnostics)
    }

    fn plan(&mut self, context: &Context, question: &Question) -> Result<()> {
        let inputs = CheckInputs::take(context)?;
        let planned = gate::plan(context, &inputs, question)?;
        if self.json {
            return Ok(self.out.json(&planned.json(&inputs, question.goal, 0))?);
        }
        self.out.styled_line(DIM, format!("For {}:", planned.changes))?;
        for (task, reason) in &planned.plan.tasks {
            self.out.put(PLAIN, text::name(&task.id))?;
            self.out.styled_line(DIM, format!("  {}", text::line(reason, 200)))?;
        }
        if planned.plan.tasks.is_empty() {
            self.out.line(NOTHING_PLANNED)?;
        }
        self.diagnostics(&inputs.catalog.diagnostics)
    }

    fn gate(&mut self, context: &Context, question: &Question) -> Result<Passed> {
        let gate =
            gate::gate(context, &CheckInputs::take(context)?, question, &Claimed::default())?;
        let passed = gate.verdict == Verdict::Passed;
        if self.json {
            self.out.json(&gate)?;
            return Ok(passed);
        }
        for (id, standing) in &gate.standings {
            let why = gate.stale_because.get(id).map(|why| format!(": {why}")).unwrap_or_default();
            self.out.line(format!("{:11} {}{why}", standing.label(), text::name(id)))?;
        }
        for id in &gate.skipped_task_ids {
            self.out.styled_line(
                DIM,
                format!(
                    "{:11} {}: never planned; `require` in scope.toml brings it in",
                    "skipped",
                    text::name(id)
                ),
            )?;
        }
        self.diagnostics(&gate.diagnostics)?;
        let next = if passed {
            ""
        } else if gate.standings.is_empty() {
            NOTHING_PLANNED
        } else {
            "`scope task run` runs what is needed."
        };
        let verdict = format!("{:?}", gate.verdict).to_lowercase();
        self.out.styled_line(
            if passed { GOOD } else { BAD },
            format!("Gate: {verdict}, for {}. {next}", gate.changes).trim_end(),
        )?;
        Ok(passed)
    }

    fn run_tasks(
        &mut self,
        context: &Context,
        mut ids: Vec<String>,
        question: &Question,
    ) -> Result<Passed> {
        jobs::check_recordable(context)?;
        let inputs = CheckInputs::take(context)?;
        let mut passed = true;
        if ids.is_empty() {
            let gate = gate::gate(context, &inputs, question, &Claimed::default())?;
            ids = gate.next_task_ids;
            passed = gate.diagnostics.is_empty();
            if !self.json {
                self.diagnostics(&gate.diagnostics)?;
                if ids.is_empty() {
                    self.out.line(if gate.standings.is_empty() {
                        NOTHING_PLANNED
                    } else {
                        "Every planned task has passed on this content."
                    })?;
                }
            }
        }
        ids.iter().try_for_each(|id| inputs.task(id).map(drop))?;
        for (number, id) in (1..).zip(&ids) {
            passed &= self.run_task(
                context,
                id,
                &format!("[{number}/{}] {}", ids.len(), text::name(id)),
            )?;
        }
        Ok(passed)
    }

    fn run_task(&mut self, context: &Context, id: &str, heading: &str) -> Result<Passed> {
        let job = match jobs::start(context, id, None, true) {
            Err(Error::Refused(why)) => {
                self.report(
                    &json!({"task_id": id, "outcome": "blocked", "reason": why.to_string()}),
                    format!("{heading} not run: {why}"),
                )?;
                return Ok(false);
            }
            asked => asked?.job,
        };
        let is_watched = !self.json && std::io::stdout().is_terminal();
        let mut waited = 0;
        let (job, finished) = loop {
            if is_watched {
                self.out.progress(&format!("{heading} {}", time::span(waited)))?;
            }
            let job = jobs::wait(context, job, Duration::from_secs(1))?;
            waited += time::SECOND;
            if let Some(finished) = job.finished.clone() {
                break (job, finished);
            }
        };
        let passed = finished.is_proof();
        if self.json {
            self.out.json(&jobs::receipt(&job))?;
        } else {
            if is_watched {
                self.out.progress("")?;
            }
            self.out.styled_line(
                if passed { GOOD } else { BAD },
                format!("{heading} {}", finished.summary()),
            )?;
            if let Some(tail) = jobs::tail(context, &job).filter(|tail| !tail.trim().is_empty()) {
                self.out.line(text::block(&tail, usize::MAX))?;
                self.out
                    .styled_line(DIM, format!("`scope task output {}` has more.", job.event.seq))?;
            }
        }
        self.out.flush()?;
        Ok(passed)
    }
}
