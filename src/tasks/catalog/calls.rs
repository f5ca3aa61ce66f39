//! The scripts, targets and recipes that a command asks a tool to run, in any folder.

use super::files::join;
use super::node::MANAGERS;
use super::shell;

/// `sh -c` within `sh -c`, and no deeper.
const SHELLS: usize = 3;
/// Options that name the folder to run in.
const FOLDERS: [&str; 5] = ["-C", "--directory", "--prefix", "--dir", "--cwd"];
/// Options that name another file than the one that was read.
const FILES: [&str; 5] = ["-f", "--file", "--makefile", "--justfile", "--working-directory"];
/// Options and words that come before the name of a member.
const SELECTORS: [&str; 5] = ["--workspace", "workspace", "--filter", "-F", "--scope"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Workspace {
    /// From the top of the project.
    Folder(String),
    /// Any of the Node members.
    Members,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub source: &'static str,
    pub workspace: Workspace,
    /// Empty for the default target or recipe.
    pub name: String,
}

impl Workspace {
    fn enter(&self, path: &str) -> Workspace {
        match self {
            Workspace::Folder(dir) => join(dir, path).map_or(Workspace::Unknown, Workspace::Folder),
            _ => Workspace::Unknown,
        }
    }
}

/// The calls in `body`, each of whose lines starts in `dir`.
pub fn found(body: &str, dir: &str) -> Vec<Call> {
    let mut calls = Vec::new();
    for line in body.replace("\\\n", " ").lines() {
        read(line, Workspace::Folder(dir.into()), 0, &mut calls);
    }
    calls
}

/// Whether a command tells its tool to run in another folder.
pub fn names_folder(words: &[String]) -> bool {
    let mut own = words.iter().take_while(|word| *word != "--");
    own.any(|word| FOLDERS.contains(&word.split('=').next().unwrap_or("")))
}

fn read(line: &str, mut workspace: Workspace, depth: usize, calls: &mut Vec<Call>) {
    let mut outside = None;
    for command in shell::commands(line) {
        if command[0].starts_with('(') {
            outside = Some(workspace.clone());
        }
        let words: Vec<_> = command.iter().map(|word| bare(word)).collect();
        let words = &words[usize::from(words[0].is_empty())..];
        if let ["cd" | "pushd", rest @ ..] = words {
            workspace = rest.first().map_or(Workspace::Unknown, |path| workspace.enter(path));
        } else if !shell::idle(&command) {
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
        if command.last().is_some_and(|word| word.ends_with(')') && !word.contains("$(")) {
            workspace = outside.take().unwrap_or(workspace);
        }
    }
}

/// A word without the brackets of a subshell, or the folder of a program.
fn bare(word: &str) -> &str {
    match word.trim_start_matches('(') {
        "$(MAKE)" | "${MAKE}" => "make",
        word => word.rsplit_once("bin/").map_or(word, |(_, name)| name).trim_end_matches(')'),
    }
}

fn source(program: &str) -> Option<&'static str> {
    match program {
        "make" | "gmake" => Some("make"),
        "just" | "{{just_executable()}}" | "{{just}}" => Some("just"),
        "turbo" | "lerna" => Some("node"),
        _ => MANAGERS.contains(&program).then_some("node"),
    }
}

/// `words` starts with the tool. If it does not lead its command, it may only be mentioned.
fn called(words: &[&str], mut workspace: Workspace, leads: bool, calls: &mut Vec<Call>) {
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
            workspace = Workspace::Unknown;
        } else if is_node && (SELECTORS.contains(&option) || (words[0], option) == ("npm", "-w")) {
            value();
            workspace = Workspace::Members;
        } else if is_node
            && ["-r", "--recursive", "-ws", "--workspaces", "workspaces"].contains(&option)
        {
            workspace = Workspace::Members;
        } else if word.starts_with('-') {
            // What follows is for the recipe.
            if source == "just" && !names.is_empty() {
                break;
            }
        } else if joined.is_none()
            && !word.contains(['>', '<'])
            && word.parse::<u32>().is_err()
            && !(is_node && ["run", "run-script", "foreach"].contains(&word))
        {
            names.push(word);
        }
    }
    let runners = ["turbo", "lerna"];
    if is_node && runners.iter().any(|runner| words[0] == *runner || names.first() == Some(runner))
    {
        workspace = Workspace::Members;
    } else if is_node {
        // `bun test` is bun's own test runner.
        names.truncate(usize::from(!words.starts_with(&["bun", "test"])));
    } else if names.is_empty() && leads {
        names.push("");
    }
    calls.extend(names.iter().map(|name| Call {
        source,
        workspace: workspace.clone(),
        name: (*name).into(),
    }));
}
