//! What each harness's tool calls do.

use serde_json::Value;

use crate::base::time::DAY;
use crate::doors::tools;
use crate::ops::operation::Tool;

pub enum Call<'a> {
    Edit(Vec<&'a str>),
    Shell {
        command: &'a str,
        folder: Option<&'a str>,
    },
    /// One of `scope`'s own tools.
    Own(&'static Tool),
    /// dsh starts a subagent.
    Spawn,
    Other,
}

/// `None` if the input lacks what that tool always has. No two harnesses use one name for
/// different things, so one table serves them all.
pub fn classify<'a>(name: &str, input: &'a Value) -> Option<Call<'a>> {
    let text = |key: &str| input[key].as_str().filter(|text| !text.is_empty());
    Some(match name {
        "Write" | "Edit" | "MultiEdit" | "write" | "edit" | "write_file" | "replace" => {
            Call::Edit(vec![text("file_path")?])
        }
        "NotebookEdit" => Call::Edit(vec![text("notebook_path")?]),
        "str_replace_editor" if text("command") == Some("view") => Call::Other,
        "str_replace_editor" => Call::Edit(vec![text("path")?]),
        "apply_patch" => Call::Edit(patched_paths(text("command")?)),
        "Bash" | "bash" | "run_shell_command" => Call::Shell {
            command: input["command"].as_str()?,
            folder: text("dir_path").or(text("workdir")),
        },
        "subagent" => Call::Spawn,
        _ => {
            let own = ["mcp__scope__", "mcp__plugin_scope_scope__", "mcp_scope_"]
                .iter()
                .find_map(|it| name.strip_prefix(it));
            own.and_then(tools::find).map_or(Call::Other, Call::Own)
        }
    })
}

/// How long a shell call says that it may take, in milliseconds.
pub fn timeout(input: &Value) -> i64 {
    let stated = ["timeout", "timeoutMs"].into_iter().find_map(|key| input[key].as_i64());
    stated.filter(|_| input["run_in_background"] != true).unwrap_or(0).clamp(0, DAY)
}

/// The paths in one of Codex's patches.
pub fn patched_paths(patch: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    let mut in_update = false;
    for line in patch.lines() {
        // Codex takes an indented header, except within an update, where that is a line of context.
        let line = if in_update { line } else { line.trim_start() };
        let Some((action, path)) = line.strip_prefix("*** ").and_then(|rest| rest.split_once(": "))
        else {
            continue;
        };
        if ["Add File", "Update File", "Delete File", "Move to"].contains(&action)
            && !path.trim().is_empty()
        {
            in_update = action == "Update File" || action == "Move to";
            paths.push(path.trim());
        }
    }
    paths
}
