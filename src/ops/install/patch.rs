//! dsh's `cordis.patch.yml`, which is a list. `scope`'s rows are one marked block at its end, so
//! the rest is never rewritten.

use serde::de::IgnoredAny;
use serde_json::json;

use super::Program;

const BEGIN: &str = "# Added by `scope install`, down to the closing line.";
const END: &str = "# End of scope's rows.";

fn count_items(text: &str) -> Result<usize, String> {
    let items = serde_saphyr::from_str::<Option<Vec<IgnoredAny>>>(text);
    let why = |error: serde_saphyr::Error| {
        format!("it is not a YAML list: {}", error.to_string().lines().next().unwrap_or_default())
    };
    items.map(|items| items.map_or(0, |items| items.len())).map_err(why)
}

/// The text before the block, the block, and the text after it.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once(BEGIN)?;
    let (block, after) = rest.split_once(END)?;
    Some((before, block, after.strip_prefix('\n').unwrap_or(after)))
}

pub fn server(text: &str) -> Option<Program> {
    let quoted = split(text)?.1.lines().find_map(|line| line.trim().strip_prefix("command: "))?;
    serde_json::from_str(quoted).ok().map(Program)
}

pub fn add_rows(text: &str, program: &Program, hooks_file: &str) -> Result<String, String> {
    if server(text).is_some_and(|known| known.0 == program.0)
        && text.contains(&json!(hooks_file).to_string())
    {
        return count_items(text).map(|_| text.to_owned());
    }
    let (before, _, after) = split(text).unwrap_or((text, "", ""));
    let others = count_items(&format!("{before}{after}"))?;
    if [before, after].iter().any(|text| {
        text.lines().any(|line| line.trim().trim_start_matches("- ") == "id: mcp-scope")
    }) {
        return Err("it already has a row mcp-scope. Remove that to let scope manage it".to_owned());
    }
    // An empty list is written `[]`, to which no item can be added.
    let before: String = before
        .lines()
        .filter(|line| others > 0 || line.trim() != "[]")
        .map(|line| format!("{line}\n"))
        .collect();
    let indent = before
        .lines()
        .find(|line| line.trim_start().starts_with("- "))
        .map_or("", |line| &line[..line.len() - line.trim_start().len()]);
    // dsh asks no approval for any MCP tool, so task_run is left out. JSON's strings are YAML's too.
    let rows = format!(
        "- insert:
    - id: mcp-scope
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        serverName: scope
        transport: stdio
        command: {}
        args: [serve, --no-run]
    - id: hooks-scope
      name: '@deepseek-ai/dsh-hooks-claude-code'
      config:
        configPath: {}",
        json!(program.0),
        json!(hooks_file)
    );
    let rows: String = rows.lines().map(|line| format!("{indent}{line}\n")).collect();
    let merged = format!("{before}{BEGIN}\n{rows}{END}\n{after}");
    if count_items(&merged) != Ok(others + 1) {
        return Err("no row can be added to it as it is laid out. Write its list with one `- ` for each item".to_owned());
    }
    Ok(merged)
}

pub fn remove_rows(text: &str) -> Result<String, String> {
    let Some((before, _, after)) = split(text) else { return Ok(text.to_owned()) };
    let rest = format!("{before}{after}");
    Ok(if count_items(&rest)? == 0 { rest + "[]\n" } else { rest })
}
