//! The server entry named `scope`: whose it is, which the name alone does not show, and its usual
//! form in JSON.

use serde_json::{Value, json};

use super::content::{Content, Past, Role};
use super::forward::{self, Variables};
use super::json;
use super::program::Program;

pub const TAKEN: &str = "its server named scope is another program. Rename or remove that entry";

pub enum ServerOwner {
    Absent,
    /// Added by an install, so that it may be updated and removed.
    Installed(Program),
    /// The user's own entry for `scope`. It is used as it is.
    HandWritten(Program),
    Foreign,
}

impl ServerOwner {
    /// `read` finds the entry in a file's text.
    pub fn of(
        text: &str,
        past: &Past,
        read: fn(&str) -> Result<Value, String>,
    ) -> Result<ServerOwner, String> {
        let entry = read(text)?;
        let Some(program) = entry["command"].as_str().map(|command| Program(command.into())) else {
            return Ok(if entry.is_null() { ServerOwner::Absent } else { ServerOwner::Foreign });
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
            (true, _) => ServerOwner::Installed(program),
            (false, true) => ServerOwner::HandWritten(program),
            (false, false) => ServerOwner::Foreign,
        })
    }

    pub fn programs(self) -> Vec<Program> {
        match self {
            ServerOwner::Installed(program) | ServerOwner::HandWritten(program) => vec![program],
            ServerOwner::Absent | ServerOwner::Foreign => Vec::new(),
        }
    }
}

/// An entry without the parts in which installs differ: forwarded names and approvals.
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

pub fn server_entry(program: &Program) -> Value {
    json!({"command": program.0, "args": ["serve"]})
}

/// The server named `scope`, or null.
pub fn entry(text: &str) -> Result<Value, String> {
    Ok(json::value(text)?["mcpServers"]["scope"].clone())
}

/// Under `mcpServers`.
pub struct JsonServer(pub Program, pub Variables);

impl Content for JsonServer {
    fn roles(&self) -> &'static [Role] {
        &[Role::Server]
    }

    /// The arguments and variables that the user has added to the entry stay.
    fn merge(&self, text: &str, past: &Past) -> Result<String, String> {
        let JsonServer(program, variables) = self;
        let (owner, present) = (ServerOwner::of(text, past, entry)?, entry(text)?);
        json::edit(text, |top| {
            let servers = json::object(top, "mcpServers")?;
            let offered = match owner {
                ServerOwner::Absent if servers.get("scope").is_none() => {
                    servers.append("scope", json::input(&server_entry(program)));
                    Value::Null
                }
                ServerOwner::Installed(_) => entry(past.declinable()).unwrap_or_default(),
                ServerOwner::HandWritten(_) => return Ok(()),
                ServerOwner::Absent | ServerOwner::Foreign => return Err(TAKEN.to_owned()),
            };
            let own = json::object(&servers, "scope")?;
            json::set(&own, "command", &json!(program.0));
            for name in variables.to_add(&present, &offered) {
                json::object(&own, "env")?.append(name, forward::reference(name).into());
            }
            Ok(())
        })
    }

    fn remove(&self, text: &str, past: &Past) -> Result<String, String> {
        let ServerOwner::Installed(_) = ServerOwner::of(text, past, entry)? else {
            return Ok(text.to_owned());
        };
        let text = json::cut(text, |it| Some(it.object_value("mcpServers")?.get("scope")?.into()))?;
        json::cut_if_spent(&text, &["mcpServers"], past)
    }

    fn programs(&self, text: &str, past: &Past) -> Vec<Program> {
        ServerOwner::of(text, past, entry).map_or(Vec::new(), ServerOwner::programs)
    }

    fn is_hand_written(&self, text: &str, past: &Past) -> bool {
        matches!(ServerOwner::of(text, past, entry), Ok(ServerOwner::HandWritten(_)))
    }
}
