//! Commands about the project and its set-up.

use std::io;

use serde_json::{Value, json};

use super::output::{BOLD, DIM, PLAIN};
use super::{Passed, Shell};
use crate::base::{limits, text};
use crate::domain::refuse;
use crate::doors::tools;
use crate::error::{Error, Result};
use crate::ops::doctor;
use crate::ops::fleet::listing;
use crate::ops::history::SeqOrTime;
use crate::ops::project::status;
use crate::views;

impl Shell {
    pub fn call(&mut self, name: &str, arguments: Option<String>) -> Result<()> {
        let tool = tools::find(name).ok_or_else(|| tools::unknown_tool(name, tools::TOOLS))?;
        let json = match arguments.as_deref() {
            Some("-") => limits::read_text(io::stdin(), limits::MESSAGE).map_err(|error| {
                Error::Usage(format!("cannot read the arguments on stdin: {error}"))
            })?,
            given => given.unwrap_or_default().to_owned(),
        };
        let arguments = match text::without_bom(&json).trim() {
            "" => Ok(json!({})),
            given => crate::base::json::parse(given),
        };
        let reply = match arguments {
            Ok(arguments @ Value::Object(_)) => tools::call(tool, &self.invocation, arguments)?,
            Err(limit) if limit.is_data() => {
                return Err(Error::Usage(format!("cannot read the arguments: {limit}")));
            }
            other => {
                let why = other.err().map(|error| format!(": {error}")).unwrap_or_default();
                return Err(Error::Usage(format!("the arguments are not a JSON object{why}")));
            }
        };
        self.report(&json!({"reply": reply}), &reply)
    }

    pub fn init(&mut self, here: bool) -> Result<()> {
        let before = self.invocation.open()?.workspace;
        let workspace = if here {
            self.invocation.finder.claim_folder(&self.invocation.folder)?
        } else {
            before.clone()
        };
        let context = self.invocation.at(workspace);
        if context.remote.is_some() {
            context.log.create()?;
            return self.report(
                &json!({"log_path": context.log_name(), "created": false}),
                format!("The log is in {}.", context.log_name()),
            );
        }
        let (log, existed) = (&context.workspace.log, context.workspace.log.exists());
        if existed && context.workspace.barred().is_none() {
            context.log.head()?;
        } else {
            context.log.create()?;
        }
        context.workspace.create_checkout_id();
        let mut words = match (existed, before.log == *log && before.barred().is_none()) {
            (false, _) => format!("Created {}.", log.display()),
            (true, true) => format!("The log is already there: {}.", log.display()),
            (true, false) => {
                format!("Adopted {}. Agents will now be shown what it holds.", log.display())
            }
        };
        if before.log != *log && before.log.exists() {
            words += &format!("\nThis folder no longer uses {}.", before.log.display());
        }
        self.report(&json!({"log_path": log.display().to_string(), "created": !existed}), words)
    }

    pub fn status(&mut self, at: Option<SeqOrTime>, all: bool) -> Result<()> {
        let context = self.invocation.open()?;
        let (seq, last) =
            (at.map(|moment| moment.through(&context)).transpose()?, context.log.head()?.seq);
        if let Some(seq) = seq.filter(|seq| *seq > last) {
            refuse!(
                UnknownEvent,
                "there is no event {seq}: the log has {}",
                text::count(last, "event")
            );
        }
        if seq == Some(0) && !self.json {
            return Ok(self.out.line("Nothing had been recorded by then.")?);
        }
        let claims = seq.is_none().then(|| listing::list(&context, all)).transpose()?;
        if self.json {
            let mut report = context.read_as_of(seq, |view| Ok(status::report(view)))?;
            report.claims = claims;
            return Ok(self.out.json(&report)?);
        }
        let mut status = context.read_as_of(seq, |view| {
            let head = view.state.head();
            let then = seq.map(|_| format!("As of event {}, {}:\n", head.seq, head.at));
            Ok(then.unwrap_or_default() + &status::text(view, None))
        })?;
        status.extend(
            claims.map(|claims| views::claims::summary(&claims, 20) + &status::hints(&context)),
        );
        for line in status.lines() {
            self.out.styled_line(
                if line.ends_with(':') && !line.starts_with(text::MARK) { BOLD } else { PLAIN },
                line,
            )?;
        }
        Ok(())
    }

    pub fn tracks(&mut self) -> Result<()> {
        let tracks = self.invocation.open()?.read(|view| Ok(status::all_tracks(view)))?;
        if self.json {
            return Ok(self.out.json(&json!({"tracks": tracks}))?);
        }
        let width =
            tracks.iter().map(|track| text::name(&track.name).chars().count()).max().unwrap_or(0);
        for track in tracks {
            let line = format!(
                "{} #{:<3} {:width$}  {:9}  {}/{} goals  {}",
                if track.current { '*' } else { ' ' },
                track.number,
                text::name(&track.name),
                track.state,
                track.completed_goals,
                track.goals,
                text::line(track.objective.as_deref().unwrap_or_default(), 80)
            );
            self.out
                .styled_line(if track.state == "open" { PLAIN } else { DIM }, line.trim_end())?;
        }
        Ok(())
    }

    pub fn doctor(&mut self) -> Result<Passed> {
        let report = doctor::examine(&self.invocation.open()?);
        self.show(&report)?;
        Ok(report.problems.is_empty())
    }

    pub fn switch_hooks(&mut self, on: bool) -> Result<()> {
        let workspace = self.invocation.open()?.workspace;
        workspace.switch_hooks(on)?;
        let words = format!(
            "The hooks are {} for {}.",
            if on { "on" } else { "off" },
            workspace.root.display()
        );
        self.report(&json!({"hooks_on": on}), words)
    }
}
