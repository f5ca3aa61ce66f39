//! The server entry named `scope`: whose it is, which the name alone does not show, and its usual
//! form in JSON.

use serde_json::{Value, json};

use super::content::{Content, Past, Role};
use super::forward::{self, Variables};
use super::json;
use super::program::Program;
use super::site::Site;
use crate::harness::Spec;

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
        read: impl Fn(&str) -> Result<Value, String>,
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

type ExtraProperty = (&'static str, fn() -> Value);

/// How a harness lists its servers in JSON.
pub struct ServerForm {
    pub key: &'static str,
    /// One more property that the entry needs.
    pub extra: Option<ExtraProperty>,
    /// Whether `command` is a list that has the arguments too.
    pub has_command_list: bool,
}

impl ServerForm {
    pub const USUAL: ServerForm =
        ServerForm { key: "mcpServers", extra: None, has_command_list: false };

    fn new_entry(&self, program: &Program) -> Value {
        let mut entry = match self.has_command_list {
            true => json!({"command": [program.0, "serve"]}),
            false => server_entry(program),
        };
        if let Some((key, value)) = self.extra {
            entry[key] = value();
        }
        entry
    }
}

/// The server named `scope` with its `command` and `args` apart, or null.
pub fn entry(harness: &Spec, text: &str) -> Result<Value, String> {
    let mut entry = json::value(text)?[harness.server.key]["scope"].clone();
    if let [command, args @ ..] = json::items(&entry["command"].clone())
        && harness.server.has_command_list
    {
        (entry["command"], entry["args"]) = (command.clone(), args.into());
    }
    Ok(entry)
}

pub struct JsonServer {
    harness: &'static Spec,
    program: Program,
    variables: Variables,
}

impl JsonServer {
    pub fn new(site: &Site, program: &Program) -> JsonServer {
        JsonServer {
            harness: site.harness.spec(),
            program: program.clone(),
            variables: Variables::of(site),
        }
    }

    fn owner(&self, text: &str, past: &Past) -> Result<ServerOwner, String> {
        ServerOwner::of(text, past, |text| entry(self.harness, text))
    }
}

impl Content for JsonServer {
    fn roles(&self) -> &'static [Role] {
        &[Role::Server]
    }

    /// The arguments and variables that the user has added to the entry stay.
    fn merge(&self, text: &str, past: &Past) -> Result<String, String> {
        let JsonServer { harness, program, variables } = self;
        let (owner, present) = (self.owner(text, past)?, entry(harness, text)?);
        json::edit(text, |top| {
            let servers = json::object(top, harness.server.key)?;
            let offered = match owner {
                ServerOwner::Absent if servers.get("scope").is_none() => {
                    servers.append("scope", json::input(&harness.server.new_entry(program)));
                    Value::Null
                }
                ServerOwner::Installed(_) => entry(harness, past.declinable()).unwrap_or_default(),
                ServerOwner::HandWritten(_) => return Ok(()),
                ServerOwner::Absent | ServerOwner::Foreign => return Err(TAKEN.to_owned()),
            };
            let own = json::object(&servers, "scope")?;
            let mut command = json!(program.0);
            if harness.server.has_command_list {
                let arguments = present["args"].as_array().cloned();
                command =
                    [vec![command], arguments.unwrap_or(vec![json!("serve")])].concat().into();
            }
            json::set(&own, "command", &command);
            for name in variables.to_add(&present, &offered) {
                json::object(&own, "env")?.append(name, forward::reference(name).into());
            }
            Ok(())
        })
    }

    fn remove(&self, text: &str, past: &Past) -> Result<String, String> {
        let ServerOwner::Installed(_) = self.owner(text, past)? else {
            return Ok(text.to_owned());
        };
        let key = self.harness.server.key;
        let text = json::cut(text, |it| Some(it.object_value(key)?.get("scope")?.into()))?;
        json::cut_if_spent(&text, &[key], past)
    }

    fn programs(&self, text: &str, past: &Past) -> Vec<Program> {
        self.owner(text, past).map_or(Vec::new(), ServerOwner::programs)
    }

    fn is_hand_written(&self, text: &str, past: &Past) -> bool {
        matches!(self.owner(text, past), Ok(ServerOwner::HandWritten(_)))
    }
}
