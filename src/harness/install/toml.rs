//! Codex's `config.toml`.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Array, Document, DocumentMut, Item, Table, TableLike};

use super::Program;
use super::forward::Variables;
use super::past::Past;
use super::server::{Server, TAKEN};
use crate::doors::tools::TOOLS;
use crate::ops::operation::Effect;

const SERVERS: &str = "mcp_servers";

fn parse(text: &str) -> Result<DocumentMut, String> {
    // The error's own text would quote the line, which may hold a key.
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line = error
            .span()
            .map_or(0, |span| crate::base::text::head(text, span.start).matches('\n').count())
            + 1;
        format!("it is not valid TOML: {} on line {line}", error.message().trim())
    })
}

pub fn value(text: &str) -> Result<Value, String> {
    let text = crate::base::text::without_bom(text);
    parse(text)?;
    ::toml::from_str(text).map_err(|error| format!("it is not valid TOML: {}", error.message()))
}

/// The server named `scope`, or null.
pub fn entry(text: &str) -> Result<Value, String> {
    Ok(value(text)?[SERVERS]["scope"].clone())
}

pub fn server(text: &str, past: &Past) -> Result<Server, String> {
    Server::of(text, past, entry)
}

/// The tools that may post to Linear, and for which the entry does not say whether to ask. Codex
/// then goes by their annotations, and asks once a key is set.
pub fn undecided_tools(entry: &Value) -> Vec<&'static str> {
    let names = TOOLS.iter().filter(|tool| tool.effect == Effect::Posts).map(|tool| tool.name);
    let has_default = !entry["default_tools_approval_mode"].is_null();
    names.filter(|name| !has_default && entry["tools"][name]["approval_mode"].is_null()).collect()
}

/// The table under `key`, which is made if need be.
fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        parent.insert(key, Item::Table(implicit));
    }
    let table = parent.get_mut(key).and_then(Item::as_table_like_mut);
    table.ok_or_else(|| format!("its {key} is not a table"))
}

pub fn add_server(
    text: &str,
    program: &Program,
    variables: &Variables,
    past: &Past,
) -> Result<String, String> {
    let offered = match server(text, past)? {
        Server::Foreign => return Err(TAKEN.to_owned()),
        Server::HandWritten(_) => return Ok(text.to_owned()),
        Server::Installed(_) => entry(past.declinable()).unwrap_or_default(),
        Server::Absent => Value::Null,
    };
    let (mut document, present) = (parse(text)?, entry(text)?);
    let unchanged = document.to_string();
    let own = table(table(document.as_table_mut(), SERVERS)?, "scope")?;
    match own.get_mut("command").and_then(Item::as_value_mut) {
        Some(command) if command.as_str() == Some(&program.0) => {}
        Some(command) => {
            let comments = command.decor().clone();
            *command = program.0.as_str().into();
            *command.decor_mut() = comments;
        }
        None => {
            own.insert("command", toml_edit::value(&program.0));
            own.insert("args", toml_edit::value(Array::from_iter(["serve"])));
        }
    }
    for name in variables.to_add(&present, &offered) {
        let names = own.entry("env_vars").or_insert(toml_edit::value(Array::new()));
        names.as_array_mut().ok_or("its env_vars is not an array")?.push(name);
    }
    // An approval is offered once: if it has gone since, the user has withdrawn it.
    let unoffered = undecided_tools(&offered);
    for name in undecided_tools(&present).into_iter().filter(|name| unoffered.contains(name)) {
        table(table(own, "tools")?, name)?.insert("approval_mode", toml_edit::value("approve"));
    }
    Ok(Some(document.to_string()).filter(|it| *it != unchanged).unwrap_or_else(|| text.to_owned()))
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
