//! Commands about the project and its set-up.

use std::io;

use serde_json::{Value, json};

use super::{Passed, Shell};
use crate::base::{limits, text};
use crate::doors::tools;
use crate::error::{Error, Result};
use crate::ops::history::SeqOrTime;
use crate::ops::project::status;
use crate::ops::project::status::Extent;
use crate::ops::steering::inbox;
use crate::ops::{doctor, setup};
use crate::views::overview::overview;
use crate::views::reply::ToolText;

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
        self.show(&setup::init(&self.invocation, here)?)
    }

    pub fn status(&mut self, at: Option<SeqOrTime>, all: bool) -> Result<()> {
        let extent = if self.json { Extent::Whole } else { Extent::Summary };
        let context = self.invocation.open()?;
        let status = status::status(&context, extent, at, all)?;
        if self.json || !(context.by.is_at_shell() || at.is_some()) {
            return self.report(&status, status.tool_text());
        }
        let needs = if at.is_none() { inbox::inbox(&context)?.items.len() } else { 0 };
        Ok(self.out.show(&overview(&status, needs))?)
    }

    pub fn tracks(&mut self) -> Result<()> {
        let listing = self.invocation.open()?.read(|view| Ok(status::all_tracks(view)))?;
        if self.json { Ok(self.out.json(&json!(listing))?) } else { self.show(&listing) }
    }

    pub fn doctor(&mut self) -> Result<Passed> {
        let report = doctor::examine(&self.invocation.open()?);
        self.show(&report)?;
        Ok(report.problems.is_empty())
    }

    pub fn switch_hooks(&mut self, on: bool) -> Result<()> {
        self.show(&setup::switch_hooks(self.invocation.open()?.workspace, on)?)
    }
}
