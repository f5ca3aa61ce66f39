//! Codex's `config.toml`.

use std::ops::Range;
use std::path::Path;

use serde_json::Value;
use toml_edit::{Array, Document, DocumentMut, Item, Table, TableLike};

use crate::base::text;
use crate::harness::install::forward::{ActiveEntry, Variables, is_forwarded};
use crate::harness::install::server::{ServerOwner, TAKEN};
use crate::harness::install::switches::{Layers, paths, shut_out, unloadable};
use crate::harness::install::{Content, Past, Program, Role, Site, ledger};
use crate::integrations::linear;

pub const FILE: &str = "config.toml";
const SERVERS: &str = "mcp_servers";

fn parse(text: &str) -> Result<DocumentMut, String> {
    // The error's own text would quote the line, which may hold a key.
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line = text::head(text, error.span().map_or(0, |it| it.start)).split('\n').count();
        format!("it is not valid TOML: {} on line {line}", error.message().trim())
    })
}

pub fn value(text: &str) -> Result<Value, String> {
    let text = text::without_bom(text);
    parse(text)?;
    ::toml::from_str(text).map_err(|error| format!("it is not valid TOML: {}", error.message()))
}

/// The server named `scope`, or null.
fn entry(text: &str) -> Result<Value, String> {
    Ok(value(text)?[SERVERS]["scope"].clone())
}

pub fn read(path: &Path) -> Option<Value> {
    value(&ledger::read(path).ok()??).ok()
}

/// The tools that may post to Linear, and for which the entry does not say whether to ask. Codex
/// then goes by their annotations, and asks once a key is set.
fn undecided_tools(posting: &[&'static str], entry: &Value) -> Vec<&'static str> {
    let names = posting.iter().copied();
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

pub struct TomlServer {
    pub program: Program,
    pub variables: Variables,
    /// The tools to approve.
    pub posting: Vec<&'static str>,
}

impl Content for TomlServer {
    fn roles(&self) -> &'static [Role] {
        &[Role::Server]
    }

    fn merge(&self, text: &str, past: &Past) -> Result<String, String> {
        let TomlServer { program, variables, posting } = self;
        let offered = match ServerOwner::of(text, past, entry)? {
            ServerOwner::Foreign => return Err(TAKEN.to_owned()),
            ServerOwner::HandWritten(_) => return Ok(text.to_owned()),
            ServerOwner::Installed(_) => entry(past.declinable()).unwrap_or_default(),
            ServerOwner::Absent => Value::Null,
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
        let unoffered = undecided_tools(posting, &offered);
        for name in
            undecided_tools(posting, &present).into_iter().filter(|name| unoffered.contains(name))
        {
            table(table(own, "tools")?, name)?.insert("approval_mode", toml_edit::value("approve"));
        }
        Ok(Some(document.to_string())
            .filter(|it| *it != unchanged)
            .unwrap_or_else(|| text.to_owned()))
    }

    /// The entry is cut out of the text, since toml_edit would take the comments above it along.
    fn remove(&self, text: &str, past: &Past) -> Result<String, String> {
        let ServerOwner::Installed(_) = ServerOwner::of(text, past, entry)? else {
            return Ok(text.to_owned());
        };
        let document = Document::parse(text).map_err(|error| error.message().to_owned())?;
        let Some(entry) =
            document.get(SERVERS).and_then(|servers| servers.as_table()?.get("scope"))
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
            let comments: String =
                lines.filter(|line| line.trim_start().starts_with('#')).collect();
            rest.replace_range(span.start..end, &comments);
        }
        parse(&rest).map(|_| rest)
    }

    fn programs(&self, text: &str, past: &Past) -> Vec<Program> {
        ServerOwner::of(text, past, entry).map_or(Vec::new(), ServerOwner::programs)
    }

    fn is_hand_written(&self, text: &str, past: &Past) -> bool {
        matches!(ServerOwner::of(text, past, entry), Ok(ServerOwner::HandWritten(_)))
    }
}

pub fn obstacle(site: &Site, role: Role) -> Option<String> {
    let (layers, key) = (Layers::read(paths(site, FILE), read), "mcp_servers.scope.enabled");
    match role {
        Role::Server => unloadable(site, FILE)
            .or_else(|| Some(shut_out(layers.switched(key, false)?, &format!("Remove its {key}"))))
            .or_else(|| layers.no_tools("mcp_servers.scope.enabled_tools")),
        Role::Hooks => layers.hooks_off(&["features.hooks", "features.codex_hooks"], false),
        Role::Skill | Role::Instructions => None,
    }
}

pub fn problems(site: &Site) -> Vec<String> {
    let Some(active) = ActiveEntry::find(site, FILE, entry) else { return Vec::new() };
    let mut problems = Vec::from_iter(active.lack(|name| format!("\"{name}\" to its env_vars")));
    let tools = undecided_tools(&site.machine.tools.posting, &active.entry).join(" and ");
    if linear::is_set_up() && is_forwarded(&active.entry, linear::KEY) && !tools.is_empty() {
        let (again, path) = (active.site.command("install"), active.path.display());
        problems.push(format!(
            "with a Linear key set, Codex asks before {tools}, and refuses when headless. Run \
             {again}, or set each tool's approval_mode in {path}"
        ));
    }
    problems
}
