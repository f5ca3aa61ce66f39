//! The scripts, targets and recipes that a command asks a tool to run, in any folder.

use super::words::{self, NODE_MANAGERS};
use crate::tasks::catalog::files::join;

/// `sh -c` within `sh -c`, and no deeper.
const SHELLS: usize = 3;
/// Options that name the folder to run in.
const FOLDERS: [&str; 5] = ["-C", "--directory", "--prefix", "--dir", "--cwd"];
/// Options that name another file than the one that was read.
const FILES: [&str; 5] = ["-f", "--file", "--makefile", "--justfile", "--working-directory"];
/// Options and words that come before the name of a member.
const SELECTORS: [&str; 5] = ["--workspace", "workspace", "--filter", "-F", "--scope"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RunsIn {
    /// From the top of the project.
    Folder(String),
    /// Any of the Node members.
    Members,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScriptCall {
    pub source: &'static str,
    pub workspace: RunsIn,
    /// Empty for the default target or recipe.
    pub name: String,
}

impl RunsIn {
    fn enter(&self, path: &str) -> RunsIn {
        match self {
            RunsIn::Folder(dir) => join(dir, path).map_or(RunsIn::Unknown, RunsIn::Folder),
            _ => RunsIn::Unknown,
        }
    }
}

/// The calls in `body`, each of whose lines starts in `dir`.
pub fn found(body: &str, dir: &str) -> Vec<ScriptCall> {
    let mut calls = Vec::new();
    for line in body.replace("\\\n", " ").lines() {
        read(line, RunsIn::Folder(dir.into()), 0, &mut calls);
    }
    calls
}

/// Whether a command tells its tool to run in another folder.
pub fn names_folder(words: &[String]) -> bool {
    let mut own = words.iter().take_while(|word| *word != "--");
    own.any(|word| FOLDERS.contains(&word.split('=').next().unwrap_or("")))
}

fn read(line: &str, mut workspace: RunsIn, depth: usize, calls: &mut Vec<ScriptCall>) {
    let mut outside = Vec::new();
    for command in words::commands(line) {
        let words = &command.iter().map(|word| bare(word)).collect::<Vec<_>>()[..];
        if words == ["("] {
            outside.push(workspace.clone());
        } else if words == [")"] {
            workspace = outside.pop().unwrap_or(workspace);
        } else if let ["cd" | "pushd", rest @ ..] = words {
            workspace = rest.first().map_or(RunsIn::Unknown, |path| workspace.enter(path));
        } else if !words::idle(&command) {
            // Wrappers such as `timeout` and `pnpm exec` may come before the tool.
            let is_tool = |at: &usize| {
                source(words[*at]).is_some()
                    && !matches!(words.get(at + 1), Some(&("exec" | "dlx")))
            };
            if let Some(at) = (0..words.len()).find(is_tool) {
                called(&words[at..], workspace.clone(), at == 0, calls);
            }
            let starts = ["sh", "bash", "zsh", "dash", "eval", "concurrently"];
            if depth < SHELLS && words.iter().any(|word| starts.contains(word)) {
                for script in command.iter().filter(|word| word.contains(' ')) {
                    read(script, workspace.clone(), depth + 1, calls);
                }
            }
        }
    }
}

/// A word without the folder of a program.
fn bare(word: &str) -> &str {
    match word {
        "$(MAKE)" | "${MAKE}" => "make",
        word => word.rsplit_once("bin/").map_or(word, |(_, name)| name),
    }
}

fn source(program: &str) -> Option<&'static str> {
    match program {
        "make" | "gmake" => Some("make"),
        "just" | "{{just_executable()}}" | "{{just}}" => Some("just"),
        "turbo" | "lerna" => Some("node"),
        _ => NODE_MANAGERS.contains(&program).then_some("node"),
    }
}

/// `words` starts with the tool. If it does not lead its command, it may only be mentioned.
fn called(words: &[&str], mut workspace: RunsIn, leads: bool, calls: &mut Vec<ScriptCall>) {
    let Some(source) = source(words[0]) else { return };
    let is_node = source == "node";
    let mut names = Vec::new();
    let mut rest = words[1..].iter().copied().take_while(|word| *word != "--");
    while let Some(word) = rest.next() {
        let (option, joined) = match word.strip_prefix("-C").filter(|path| !path.is_empty()) {
            Some(path) => ("-C", Some(path)),
            None => word.split_once('=').map_or((word, None), |(key, value)| (key, Some(value))),
        };
        let mut value = || joined.or_else(|| rest.next()).unwrap_or("");
        if FOLDERS.contains(&option) {
            workspace = workspace.enter(value());
        } else if !is_node && FILES.contains(&option) {
            value();
            workspace = RunsIn::Unknown;
        } else if is_node && (SELECTORS.contains(&option) || (words[0], option) == ("npm", "-w")) {
            value();
            workspace = RunsIn::Members;
        } else if is_node
            && ["-r", "--recursive", "-ws", "--workspaces", "workspaces"].contains(&option)
        {
            workspace = RunsIn::Members;
        } else if word.starts_with('-') {
            // What follows is for the recipe.
            if source == "just" && !names.is_empty() {
                break;
            }
        } else if joined.is_none()
            && word.parse::<u32>().is_err()
            && !(is_node && ["run", "run-script", "foreach"].contains(&word))
        {
            names.push(word);
        }
    }
    let runners = ["turbo", "lerna"];
    if is_node && runners.iter().any(|runner| words[0] == *runner || names.first() == Some(runner))
    {
        workspace = RunsIn::Members;
    } else if is_node {
        // `bun test` is bun's own test runner.
        names.truncate(usize::from(!words.starts_with(&["bun", "test"])));
    } else if names.is_empty() && leads {
        names.push("");
    }
    calls.extend(names.iter().map(|name| ScriptCall {
        source,
        workspace: workspace.clone(),
        name: (*name).into(),
    }));
}
