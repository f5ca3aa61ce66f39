//! dsh's `cordis.patch.yml`, which is a list. `scope`'s rows are found by what they say, since
//! other tools drop comments, and only their lines are ever rewritten.

use std::ops::Range;

use serde::Deserialize;
use serde_json::{Value, json};
use serde_saphyr::{NonFiniteFloatPolicy, Spanned};

use crate::harness::install::server::TAKEN;
use crate::harness::install::{Content, Past, Program, Role};

const BEGIN: &str = "# Added by `scope install`, down to the closing line.";
const END: &str = "# End of scope's rows.";
const SERVER: &str = "mcp-scope";
const HOOKS: &str = "hooks-scope";
pub const FILE: &str = "cordis.patch.yml";
pub const HOOKS_FILE: &str = "scope-hooks.json";
const LAYOUT: &str = "it cannot be edited as it is laid out. Write its lists with one `- ` for \
    each item, and one line for each key";

type PatchRow = Spanned<Value>;

#[derive(Deserialize)]
struct PatchItem {
    insert: Option<Vec<PatchRow>>,
}

fn list<T: serde::de::DeserializeOwned>(text: &str) -> Result<Vec<T>, String> {
    // JSON has no `.inf`, but a user's row may.
    let options =
        serde_saphyr::options! { non_finite_float_policy: NonFiniteFloatPolicy::AsString };
    let items = serde_saphyr::from_str_with_options::<Option<Vec<T>>>(
        crate::base::text::without_bom(text),
        options,
    );
    items.map(Option::unwrap_or_default).map_err(|error| {
        format!("it is not a YAML list: {}", error.to_string().lines().next().unwrap_or_default())
    })
}

fn rows(text: &str) -> Result<Vec<PatchRow>, String> {
    Ok(list::<PatchItem>(text)?.into_iter().filter_map(|item| item.insert).flatten().collect())
}

/// The rows for the server and for the hooks, where an install added them. The ids alone do not
/// show that, since people choose the same.
fn own(text: &str, past: &Past) -> Result<[Option<PatchRow>; 2], String> {
    let find = |rows: &[PatchRow], id| rows.iter().find(|row| row.value["id"] == id).cloned();
    let (present, offered) = (rows(text)?, rows(&past.offered).unwrap_or_default());
    let is_offered = |row: &PatchRow, id, key: &str| {
        find(&offered, id).is_some_and(|it| it.value["config"][key] == row.value["config"][key])
    };
    let hooks = find(&present, HOOKS).filter(|row| {
        row.value["config"]["configPath"].as_str().is_some_and(|path| path.ends_with(HOOKS_FILE))
    });
    let server = find(&present, SERVER)
        .filter(|row| hooks.is_some() || (past.is_recorded && is_offered(row, SERVER, "command")));
    Ok([server, hooks])
}

pub fn has_own_rows(text: &str, past: &Past) -> bool {
    own(text, past).is_ok_and(|rows| rows.iter().any(Option::is_some))
}

/// Whether a row that is not `scope`'s own has a server of that name.
pub fn is_taken(text: &str, past: &Past) -> bool {
    fn names_scope(value: &Value, has_own: bool) -> bool {
        match value {
            _ if has_own && value["id"] == SERVER => false,
            _ if value["serverName"] == "scope" => true,
            Value::Array(items) => items.iter().any(|item| names_scope(item, has_own)),
            Value::Object(map) => map.values().any(|item| names_scope(item, has_own)),
            _ => false,
        }
    }
    let has_own = matches!(own(text, past), Ok([Some(_), _]));
    list(text).is_ok_and(|items| names_scope(&Value::Array(items), has_own))
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

/// The comment that ends a line, with the space before it.
fn comment(line: &str) -> &str {
    let is_unquoted =
        |at: &usize| line[..*at].replace("\\\"", "").matches('"').count().is_multiple_of(2);
    line.match_indices(" #").map(|(at, _)| at).find(is_unquoted).map_or("", |at| &line[at..])
}

/// The lines of a list's item, from its dash.
fn extent<T>(lines: &[String], item: &Spanned<T>) -> Result<Range<usize>, String> {
    let mut above = lines.iter().take(item.referenced.line() as usize);
    let start = above.rposition(|line| line.trim_start().starts_with('-')).ok_or(LAYOUT)?;
    let below = lines.iter().enumerate().skip(start + 1).filter(|(_, line)| is_content(line));
    let inside = below.take_while(|(_, line)| indent(line).len() > indent(&lines[start]).len());
    Ok(start..inside.last().map_or(start, |(index, _)| index) + 1)
}

fn lines(text: &str) -> Vec<String> {
    text.lines().map(str::to_owned).collect()
}

fn joined(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

/// Sets one key of a row's `config`, and leaves the rest as the user has it.
fn set(text: &str, row: &PatchRow, key: &str, value: &str) -> Result<String, String> {
    if row.value["config"][key] == value {
        return Ok(text.to_owned());
    }
    let mut lines = lines(text);
    let extent = extent(&lines, row)?;
    let starts = |line: &&mut String| line.trim_start().starts_with(&format!("{key}:"));
    let line = lines[extent].iter_mut().find(starts).ok_or(LAYOUT)?;
    *line = format!("{}{key}: {}{}", indent(line), json!(value), comment(line));
    let edited = joined(lines);
    let is_set =
        rows(&edited).is_ok_and(|rows| rows.iter().any(|row| row.value["config"][key] == value));
    is_set.then_some(edited).ok_or(LAYOUT.to_owned())
}

fn append(text: &str, rows: &str) -> Result<String, String> {
    let others = list::<Value>(text)?.len();
    // An empty list is written `[]`, to which no item can be added.
    let before = joined(lines(text).into_iter().filter(|line| others > 0 || line.trim() != "[]"));
    let indent = before.lines().find(|line| line.trim_start().starts_with("- ")).map_or("", indent);
    let item = joined(format!("- insert:\n{rows}").lines().map(|line| format!("{indent}{line}")));
    let merged = format!("{before}{BEGIN}\n{item}{END}\n");
    let is_added = list::<Value>(&merged).is_ok_and(|items| items.len() == others + 1);
    is_added.then_some(merged).ok_or(LAYOUT.to_owned())
}

/// The rows for the server, and for the file that has the hooks.
pub struct PatchRows(pub Program, pub String);

impl Content for PatchRows {
    fn roles(&self) -> &'static [Role] {
        &[Role::Server, Role::Hooks]
    }

    fn merge(&self, text: &str, past: &Past) -> Result<String, String> {
        let PatchRows(program, hooks_file) = self;
        let [server, hooks] = own(text, past)?;
        if is_taken(text, past) {
            return Err(TAKEN.to_owned());
        }
        // dsh asks no approval for any MCP tool, so task_run is left out.
        // JSON's strings are YAML's too.
        let server_row = format!(
            "    - id: {SERVER}
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        serverName: scope
        transport: stdio
        command: {}
        args: [serve, --no-run]
",
            json!(program.0)
        );
        let hooks_row = format!(
            "    - id: {HOOKS}
      name: '@deepseek-ai/dsh-hooks-claude-code'
      config:
        configPath: {}
",
            json!(hooks_file)
        );
        let (mut text, mut missing) = (text.to_owned(), String::new());
        for (id, row, key, value, new) in [
            (SERVER, server, "command", program.0.as_str(), server_row),
            (HOOKS, hooks, "configPath", hooks_file.as_str(), hooks_row),
        ] {
            match row {
                Some(row) => text = set(&text, &row, key, value)?,
                None if rows(&text)?.iter().any(|row| row.value["id"] == id) => {
                    return Err(format!(
                        "it already has a row {id}. Remove that to let scope manage it"
                    ));
                }
                None => missing += &new,
            }
        }
        if missing.is_empty() { Ok(text) } else { append(&text, &missing) }
    }

    fn remove(&self, text: &str, past: &Past) -> Result<String, String> {
        let own: Vec<_> = own(text, past)?.into_iter().flatten().map(|row| row.value).collect();
        if own.is_empty() {
            return Ok(text.to_owned());
        }
        let (lines, mut spent, mut expected) = (lines(text), Vec::new(), Vec::new());
        for (item, mut value) in list::<Spanned<PatchItem>>(text)?.iter().zip(list::<Value>(text)?)
        {
            let (ours, theirs): (Vec<_>, Vec<_>) =
                item.value.insert.iter().flatten().partition(|row| own.contains(&row.value));
            if !ours.is_empty()
                && theirs.is_empty()
                && value.as_object().is_some_and(|it| it.len() == 1)
            {
                spent.extend(extent(&lines, item)?);
                continue;
            }
            for row in ours {
                spent.extend(extent(&lines, row)?);
                value["insert"] = theirs.iter().map(|row| row.value.clone()).collect();
            }
            expected.push(value);
        }
        let kept = lines.iter().enumerate().filter_map(|(index, line)| match comment(line) {
            _ if [BEGIN, END].contains(&line.trim()) => None,
            _ if !spent.contains(&index) || !is_content(line) => Some(line.clone()),
            "" => None,
            comment => Some(comment.trim_start().to_owned()),
        });
        let rest = joined(kept) + if expected.is_empty() { "[]\n" } else { "" };
        (list(&rest) == Ok(expected)).then_some(rest).ok_or(LAYOUT.to_owned())
    }

    fn programs(&self, text: &str, past: &Past) -> Vec<Program> {
        let Ok([Some(server), Some(_)]) = own(text, past) else { return Vec::new() };
        Vec::from_iter(server.value["config"]["command"].as_str().map(|it| Program(it.into())))
    }

    fn is_edited(&self, text: &str, offered: &str) -> bool {
        let [present, offered] =
            [text, offered].map(|it| own(it, &Past::default()).unwrap_or_default());
        present
            .iter()
            .zip(&offered)
            .any(|it| matches!(it, (Some(a), Some(b)) if a.value != b.value))
    }
}
