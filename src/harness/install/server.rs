//! Whose a server entry named `scope` is. The name alone shows nothing.

use serde_json::Value;

use super::past::Past;
use super::{Program, forward};

pub const TAKEN: &str = "its server named scope is another program. Rename or remove that entry";

#[derive(PartialEq)]
pub enum Server {
    Absent,
    /// Added by an install, so that it may be updated and removed.
    Installed(Program),
    /// The user's own entry for `scope`. It is used as it is.
    HandWritten(Program),
    Foreign,
}

impl Server {
    /// `read` finds the entry in a file's text.
    pub fn of(
        text: &str,
        past: &Past,
        read: fn(&str) -> Result<Value, String>,
    ) -> Result<Server, String> {
        let entry = read(text)?;
        let Some(program) = entry["command"].as_str().map(|command| Program(command.into())) else {
            return Ok(if entry.is_null() { Server::Absent } else { Server::Foreign });
        };
        let [original, offered] =
            [&past.original, &past.offered].map(|text| read(text).unwrap_or_default());
        let is_scope = program.is_this() || (program == Program::by_name() && could_serve(&entry));
        let is_installed = if past.is_recorded {
            original.is_null() && (is_scope || entry["command"] == offered["command"])
        } else {
            !offered.is_null() && without_extras(&entry) == without_extras(&offered)
        };
        Ok(match (is_installed, is_scope) {
            (true, _) => Server::Installed(program),
            (false, true) => Server::HandWritten(program),
            (false, false) => Server::Foreign,
        })
    }

    pub fn program(self) -> Option<Program> {
        match self {
            Server::Installed(program) | Server::HandWritten(program) => Some(program),
            Server::Absent | Server::Foreign => None,
        }
    }
}

/// An entry without the parts in which installs differ: forwarded names and Codex's approvals.
fn without_extras(entry: &Value) -> Value {
    let is_extra = |key: &str, value: &Value| match (key, value.as_object()) {
        ("env", Some(env)) => env.iter().all(|(name, value)| *value == forward::reference(name)),
        _ => key == "env_vars" || key == "tools",
    };
    let keys = entry.as_object().into_iter().flatten().filter(|(key, value)| !is_extra(key, value));
    Value::Object(keys.map(|(key, value)| (key.clone(), value.clone())).collect())
}

/// Whether the arguments are ones that start `scope`'s server.
fn could_serve(entry: &Value) -> bool {
    let mut arguments = entry["args"].as_array().into_iter().flatten().map(Value::as_str);
    while let Some(argument) = arguments.next() {
        match argument.unwrap_or_default() {
            "serve" | "mcp" | "--no-run" => {}
            "--db" | "--tools" => _ = arguments.next(),
            other if other.starts_with("--db=") || other.starts_with("--tools=") => {}
            _ => return false,
        }
    }
    true
}
