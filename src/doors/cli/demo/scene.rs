//! The demo's temporary project, and the child processes that work in it.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::domain::refuse;
use crate::doors::cli::output::{BAD, BOLD, DIM, Output, PLAIN};
use crate::error::{Error, Result};

pub struct Scene<'a> {
    out: &'a mut Output,
    pub home: TempDir,
    /// The checkout in which things happen.
    pub workspace: PathBuf,
    /// The variable by which a harness's shell names its session, and that session.
    pub shell_of: Option<(&'static str, &'static str)>,
}

pub struct DemoAgent {
    child: Child,
    session: &'static str,
    requests: u64,
    to: ChildStdin,
    from: BufReader<ChildStdout>,
}

impl<'a> Scene<'a> {
    pub fn new(out: &'a mut Output, project: &str) -> Result<Scene<'a>> {
        let home = tempfile::Builder::new()
            .prefix("scope-demo-")
            .tempdir()
            .map_err(Error::io("create a temporary folder for the demo"))?;
        let workspace = home.path().join(project);
        std::fs::create_dir(&workspace).map_err(Error::io("create the demo's project"))?;
        Ok(Scene { out, home, workspace, shell_of: None })
    }

    pub fn scene(&mut self, title: &str) -> Result<()> {
        Ok(self.out.styled_line(BOLD, format!("\n== {title}"))?)
    }

    pub fn write(&self, file: &str, content: &str) -> Result<()> {
        std::fs::write(self.workspace.join(file), content)
            .map_err(Error::io(format!("write the demo's {file}")))
    }

    fn show(&mut self, action: &str, result: &str, refused: bool) -> Result<()> {
        self.out.styled_line(DIM, format!("> {action}"))?;
        for line in result.lines() {
            self.out
                .styled_line(if refused { BAD } else { PLAIN }, format!("  {line}").trim_end())?;
        }
        Ok(self.out.flush()?)
    }

    fn scope(&self, arguments: &[&str]) -> io::Result<Child> {
        self.spawn(&std::env::current_exe()?, arguments)
    }

    /// A program that is kept away from the user's own logs, sessions and settings.
    fn spawn(&self, program: &Path, arguments: &[&str]) -> io::Result<Child> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.workspace).env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| {
            ["PATH", "SYSTEMROOT"].iter().any(|kept| name.eq_ignore_ascii_case(kept))
        }));
        command
            .env("HOME", self.home.path())
            .env("USERPROFILE", self.home.path())
            .envs(self.shell_of);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()
    }

    pub fn git(&self, arguments: &[&str]) -> Result<()> {
        let output = self.spawn("git".as_ref(), arguments).and_then(Child::wait_with_output);
        if !output.map_err(Error::io("run git"))?.status.success() {
            refuse!(DemoFailed, "the demo went wrong: `git {}` failed", arguments.join(" "));
        }
        Ok(())
    }

    /// Runs a command, and shows nothing of it.
    pub fn finish(&self, arguments: &[&str], input: &str) -> Result<String> {
        let run = || {
            let mut child = self.scope(arguments)?;
            child.stdin.take().ok_or(io::ErrorKind::NotConnected)?.write_all(input.as_bytes())?;
            child.wait_with_output()
        };
        let output = run().map_err(Error::io(format!("run `scope {}`", arguments.join(" "))))?;
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        if !output.status.success() {
            refuse!(
                DemoFailed,
                "the demo went wrong: `scope {}` failed: {printed}",
                arguments.join(" ")
            );
        }
        Ok(printed)
    }

    pub fn command(&mut self, arguments: &[&str]) -> Result<String> {
        let printed = self.finish(arguments, "")?;
        self.show(&format!("scope {}", arguments.join(" ")), &printed, false)?;
        Ok(printed)
    }

    /// Sends a hook the payload that Claude Code would, and returns what the model would be told.
    pub fn hook(&mut self, event: &str, session: &str, mut payload: Value) -> Result<String> {
        payload["session_id"] = session.into();
        let reply = self.finish(&["hook", event], &payload.to_string())?;
        let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
        let reply = &reply["hookSpecificOutput"];
        let denial = reply["permissionDecisionReason"].as_str();
        let told = denial.or(reply["additionalContext"].as_str()).unwrap_or_default();
        self.show(&format!("{session}: scope hook {event}"), told, denial.is_some())?;
        Ok(told.to_owned())
    }

    pub fn serve(&mut self, session: &'static str) -> Result<DemoAgent> {
        let mut child = self.scope(&["serve"]).map_err(Error::io("start the demo's server"))?;
        let (Some(to), Some(from)) = (child.stdin.take(), child.stdout.take()) else {
            refuse!(DemoFailed, "the demo went wrong: the server has no pipes");
        };
        let mut server = DemoAgent { child, session, requests: 0, to, from: BufReader::new(from) };
        let client = json!({"name": "demo", "version": env!("CARGO_PKG_VERSION")});
        server.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        )?;
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(server)
    }

    pub fn call(&mut self, server: &mut DemoAgent, tool: &str, arguments: Value) -> Result<String> {
        self.exchange(server, tool, arguments, false)
    }

    pub fn call_refused(
        &mut self,
        server: &mut DemoAgent,
        tool: &str,
        arguments: Value,
    ) -> Result<String> {
        self.exchange(server, tool, arguments, true)
    }

    fn exchange(
        &mut self,
        server: &mut DemoAgent,
        tool: &str,
        mut arguments: Value,
        refused: bool,
    ) -> Result<String> {
        let action = format!(
            "{}: {tool} {}",
            server.session,
            crate::base::text::clip(&arguments.to_string(), 150)
        );
        arguments["session_id"] = server.session.into();
        let result = server.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        let reply = result["content"][0]["text"].as_str().unwrap_or_default();
        self.show(&action, reply, refused)?;
        if reply.is_empty() || (result["isError"] == true) != refused {
            refuse!(DemoFailed, "the demo went wrong: {tool} answered {result}");
        }
        Ok(reply.to_owned())
    }
}

impl DemoAgent {
    fn send(&mut self, message: Value) -> Result<()> {
        writeln!(self.to, "{message}").map_err(Error::io("write to the demo's server"))
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}),
        )?;
        let mut line = String::new();
        self.from.read_line(&mut line).map_err(Error::io("read from the demo's server"))?;
        let reply: Value = serde_json::from_str(&line).unwrap_or_default();
        Ok(reply["result"].clone())
    }
}

/// A kill, with no chance to tidy up.
impl Drop for DemoAgent {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
