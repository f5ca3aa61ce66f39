//! Codex's `config.toml`.

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::Program;
use super::content::TAKEN;

const SERVERS: &str = "mcp_servers";
/// Codex passes its servers no other variables, and the server must use the log that the hooks do.
const FORWARDED: [&str; 5] =
    ["SCOPE_DB", "SCOPE_MCP_DB", "SCOPE_PROJECT", "LINEAR_API_KEY", "LINEAR_API_URL"];

fn parse(text: &str) -> Result<DocumentMut, String> {
    // The error's own text would quote the line, which may hold a key.
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line = error
            .span()
            .map_or(0, |span| crate::text::head(text, span.start).matches('\n').count())
            + 1;
        format!("it is not valid TOML: {} on line {line}", error.message().trim())
    })
}

pub fn server(text: &str) -> Result<Option<Program>, String> {
    let document = parse(text)?;
    let entry = document.get(SERVERS).and_then(|servers| servers.get("scope"));
    let program = entry
        .and_then(|entry| entry.get("command")?.as_str())
        .map(|command| Program(command.into()));
    let is_ours = entry.and_then(|entry| entry.get("env_vars")?.as_array()?.get(0)?.as_str())
        == Some(FORWARDED[0]);
    Ok(program.filter(|program| program.is_scope() || is_ours))
}

pub fn add_server(text: &str, program: &Program) -> Result<String, String> {
    let (known, mut document) = (server(text)?, parse(text)?);
    if known.as_ref().is_some_and(|known| known.0 == program.0) {
        return Ok(text.to_owned());
    }
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(SERVERS).or_insert(Item::Table(implicit));
    let servers = servers.as_table_like_mut().ok_or("its mcp_servers is not a table")?;
    match servers.get_mut("scope") {
        Some(entry) if known.is_some() => entry["command"] = value(&program.0),
        Some(_) => return Err(TAKEN.to_owned()),
        None => {
            let mut entry = Table::new();
            entry["command"] = value(&program.0);
            entry["args"] = value(Array::from_iter(["serve"]));
            entry["env_vars"] = value(Array::from_iter(FORWARDED));
            servers.insert("scope", Item::Table(entry));
        }
    }
    Ok(document.to_string())
}

pub fn remove_server(text: &str) -> Result<String, String> {
    let mut document = parse(text)?;
    let servers = document.get_mut(SERVERS).and_then(Item::as_table_like_mut);
    match server(text)?.and(servers).and_then(|servers| servers.remove("scope")) {
        Some(_) => Ok(document.to_string()),
        None => Ok(text.to_owned()),
    }
}

/// Whether the user has trusted any hook of this file.
pub fn trusts_hooks_in(text: &str, file: &str) -> bool {
    let is_trusted = |document: DocumentMut| {
        Some(
            document
                .get("hooks")?
                .get("state")?
                .as_table_like()?
                .iter()
                .any(|(key, _)| key.starts_with(file)),
        )
    };
    parse(crate::text::without_bom(text)).ok().and_then(is_trusted).unwrap_or(false)
}
