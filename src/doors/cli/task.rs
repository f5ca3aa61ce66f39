//! `scope task`.

use std::io::IsTerminal;
use std::time::Duration;

use serde_json::json;

use super::args::{ChangeOptions, TaskCommand};
use super::{Passed, Shell};
use crate::base::{text, time};
use crate::domain::TaskId;
use crate::domain::checks::gate::GateVerdict;
use crate::error::{Error, Result};
use crate::ops::Context;
use crate::ops::checks::gate::{self, Claimed};
use crate::ops::checks::jobs::{self, JobReply};
use crate::ops::checks::plan::{self, Question};
use crate::ops::checks::{CheckInputs, Since, declare, runner};
use crate::tasks::catalog::{Catalog, NewTask};
use crate::views::checks;

impl From<ChangeOptions> for Question {
    fn from(ChangeOptions { changed, base, all, goal }: ChangeOptions) -> Question {
        let since = if all { Since::Commit(None) } else { base.map_or(Since::Goal, Since::Base) };
        Question { changed: Some(changed).filter(|files| !files.is_empty()), since, goal }
    }
}

impl Shell {
    pub fn task(&mut self, command: TaskCommand) -> Result<Passed> {
        let context = &self.invocation.open()?;
        let inputs = || CheckInputs::take(&context.workspace);
        match command {
            TaskCommand::List => {
                self.show(&plan::list(Catalog::discover(&context.workspace), 0))?
            }
            TaskCommand::Add { name, purpose, workspace, command } => {
                let new = NewTask { name, command, purpose, workspace };
                self.show(&declare::add(&context.workspace, &new)?)?
            }
            TaskCommand::Plan(changes) => {
                self.show(&plan::plan(context, &inputs()?, &changes.into())?)?
            }
            TaskCommand::Run { ids, changes } => {
                jobs::check_recordable(context)?;
                let ids = ids.into_iter().map(Into::into).collect();
                return self.run_tasks(context, &inputs()?, ids, &changes.into());
            }
            TaskCommand::Gate { changes, strict, staged } => {
                let claimed = Claimed { is_staged: staged, ..Claimed::default() };
                let reply = gate::gate(context, &inputs()?, &changes.into(), &claimed)?;
                self.show(&reply)?;
                let is_doubted = strict && !reply.review.doubts.is_empty();
                return Ok(reply.gate.verdict == GateVerdict::Passed && !is_doubted);
            }
            TaskCommand::Output { job } => {
                let output = jobs::output(context, &job)?;
                self.report(&json!({"output": output}), &output)?
            }
            TaskCommand::Runner => runner::main(self.invocation.clone())?,
        }
        Ok(true)
    }

    fn run_tasks(
        &mut self,
        context: &Context,
        inputs: &CheckInputs,
        mut ids: Vec<TaskId>,
        question: &Question,
    ) -> Result<Passed> {
        let mut passed = true;
        if ids.is_empty() {
            let reply = gate::gate(context, inputs, question, &Claimed::default())?;
            if !self.json {
                self.out.show(&checks::before_running(&reply))?;
            }
            (ids, passed) = (reply.gate.next_task_ids, reply.diagnostics.is_empty());
        }
        ids.iter().try_for_each(|id| inputs.declared(id).map(drop))?;
        for (number, id) in (1..).zip(&ids) {
            let heading = format!("[{number}/{}] {}", ids.len(), text::name(id));
            passed &= self.run_task(context, id, &heading)?;
        }
        Ok(passed)
    }

    fn run_task(&mut self, context: &Context, id: &str, heading: &str) -> Result<Passed> {
        let id = match jobs::start(context, id, None, true) {
            Err(Error::Refused(why)) => {
                let blocked =
                    json!({"task_id": id, "outcome": "blocked", "reason": why.to_string()});
                return self.report(&blocked, format!("{heading} not run: {why}")).map(|()| false);
            }
            asked => asked?.job,
        };
        let is_watched = !self.json && std::io::stdout().is_terminal();
        let mut waited = 0;
        let reply = loop {
            if is_watched {
                self.out.progress(&format!("{heading} {}", time::span(waited)))?;
            }
            let job = jobs::wait(context, id, Duration::from_secs(1))?;
            waited += time::SECOND;
            if job.finished.is_some() {
                break JobReply::of(context, job);
            }
        };
        if is_watched {
            self.out.progress("")?;
        }
        if self.json {
            self.out.json(&reply)
        } else {
            self.out.show(&checks::ending(heading, &reply))
        }?;
        self.out.flush()?;
        Ok(reply.finished.is_some_and(|it| it.is_proof()))
    }
}
