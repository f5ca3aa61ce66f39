//! Codex's `config.toml`.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Array, Document, DocumentMut, Item, Table};

use super::Program;
use super::past::Past;
use super::server::{Server, TAKEN};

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

pub fn value(text: &str) -> Result<Value, String> {
    let text = crate::text::without_bom(text);
    parse(text)?;
    ::toml::from_str(text).map_err(|error| format!("it is not valid TOML: {}", error.message()))
}

pub fn server(text: &str, past: &Past) -> Result<Server, String> {
    Server::of(text, past, |text| Ok(value(text)?[SERVERS]["scope"].clone()))
}

pub fn add_server(text: &str, program: &Program, past: &Past) -> Result<String, String> {
    let mut document = parse(text)?;
    match server(text, past)? {
        Server::Foreign => return Err(TAKEN.to_owned()),
        Server::Installed(known) if known != *program => {
            if let Some(command) = document[SERVERS]["scope"]["command"].as_value_mut() {
                let comments = command.decor().clone();
                *command = program.0.as_str().into();
                *command.decor_mut() = comments;
            }
        }
        Server::Installed(_) | Server::HandWritten(_) => return Ok(text.to_owned()),
        Server::Absent => {
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            let servers = document.entry(SERVERS).or_insert(Item::Table(implicit));
            let servers = servers.as_table_like_mut().ok_or("its mcp_servers is not a table")?;
            let mut entry = Table::new();
            entry["command"] = toml_edit::value(&program.0);
            entry["args"] = toml_edit::value(Array::from_iter(["serve"]));
            entry["env_vars"] = toml_edit::value(Array::from_iter(FORWARDED));
            servers.insert("scope", Item::Table(entry));
        }
    }
    Ok(document.to_string())
}

/// The headers and values of an item, each from the start of its line.
fn spans(text: &str, item: &Item) -> Vec<Range<usize>> {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let of_table = |table: &Table| {
        let header = table.span().filter(|_| !table.is_implicit() && !table.is_dotted());
        let header = header.and_then(|span| {
            let start = line_start(span.start);
            let close = start + text[start..].find(']')?;
            let end = text.len() - text[close..].trim_start_matches(']').len();
            // The blank line that sets a table off goes with it.
            Some(start - usize::from(text[..start].ends_with("\n\n"))..end)
        });
        header.into_iter().chain(table.iter().flat_map(|(_, item)| spans(text, item))).collect()
    };
    match item {
        Item::Table(table) => of_table(table),
        Item::ArrayOfTables(tables) => tables.iter().flat_map(of_table).collect::<Vec<_>>(),
        _ => item.span().map(|span| line_start(span.start)..span.end).into_iter().collect(),
    }
}

/// The entry is cut out of the text, since toml_edit would take the comments above it along.
pub fn remove_server(text: &str, past: &Past) -> Result<String, String> {
    let Server::Installed(_) = server(text, past)? else { return Ok(text.to_owned()) };
    let document = Document::parse(text).map_err(|error| error.message().to_owned())?;
    let Some(entry) = document.get(SERVERS).and_then(|servers| servers.as_table()?.get("scope"))
    else {
        // In an inline table, the entry has no lines of its own.
        let mut document = document.into_mut();
        document[SERVERS].as_table_like_mut().and_then(|servers| servers.remove("scope"));
        return Ok(document.to_string());
    };
    let (mut spans, mut rest) = (spans(text, entry), text.to_owned());
    spans.sort_by_key(|span| std::cmp::Reverse(span.start));
    for span in spans {
        let after = rest[span.end..].trim_start_matches([' ', '\t']);
        let end = rest.len() - after.strip_prefix('\n').unwrap_or(after).len();
        let lines = text[span.clone()].split_inclusive('\n');
        let comments: String = lines.filter(|line| line.trim_start().starts_with('#')).collect();
        rest.replace_range(span.start..end, &comments);
    }
    parse(&rest).map(|_| rest)
}
