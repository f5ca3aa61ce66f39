//! What a tool call does.

use serde_json::Value;

use crate::domain::Actor;
use crate::harness::{ALL, Harness};
use crate::workspace::notes::Notes;
use crate::workspace::shell::Dialect;

pub enum ToolCall<'a> {
    Edit(Vec<&'a str>),
    Shell {
        command: &'a str,
        dialect: Dialect,
        folder: Option<&'a str>,
    },
    /// The name of a tool on `scope`'s server.
    Own(&'a str),
    /// Starts a subagent. The function notes its parent, for [`Harness::as_subagent`].
    Spawn(fn(&Actor, Notes) -> crate::log::Result<()>),
    /// The input lacks what that tool always has.
    Malformed,
    Other,
}

/// Every harness is asked in turn, since the caller's may have been guessed wrongly.
pub fn tool_call<'a>(harness: &dyn Harness, name: &'a str, input: &'a Value) -> ToolCall<'a> {
    let calls = || {
        [harness].into_iter().chain(ALL.iter().copied()).filter_map(|it| it.tool_call(name, input))
    };
    let understood = calls().find(|call| !matches!(call, ToolCall::Malformed));
    understood.or_else(|| calls().next()).unwrap_or(ToolCall::Other)
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl<'a> ToolCall<'a> {
    pub fn edit(path: &'a Value) -> ToolCall<'a> {
        filled(path).map_or(ToolCall::Malformed, |path| ToolCall::Edit(vec![path]))
    }

    /// For a harness whose tools vary with the model: a patch, or a file under any usual key.
    pub fn any_edit(input: &'a Value) -> ToolCall<'a> {
        let under = |keys: &[&str]| keys.iter().map(|key| &input[key]).find(|it| it.is_string());
        match under(&["file_path", "filePath", "path", "notebook_path", "target_notebook"]) {
            Some(path) => ToolCall::edit(path),
            None => ToolCall::patch(under(&["patchText", "patch", "input"]).unwrap_or(input)),
        }
    }

    /// An edit in the format of `apply_patch`, which OpenAI's models write in any harness.
    pub fn patch(patch: &'a Value) -> ToolCall<'a> {
        filled(patch).map_or(ToolCall::Malformed, |patch| ToolCall::Edit(patched_paths(patch)))
    }

    pub fn shell(input: &'a Value, dialect: Dialect) -> ToolCall<'a> {
        let keys = ["dir_path", "workdir", "directory", "working_directory", "cwd"];
        let folder = keys.into_iter().find_map(|key| filled(&input[key]));
        let shell = |command| ToolCall::Shell { command, dialect, folder };
        input["command"].as_str().map_or(ToolCall::Malformed, shell)
    }
}

fn patched_paths(patch: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    let mut in_update = false;
    for line in patch.lines() {
        // A header may be indented, except within an update, where that is a line of context.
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
