//! The variables that a task needs, and those that it must not inherit.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::text;
use crate::workspace::Git;

/// Why the task must not start, if it lacks a variable. It would fail for no fault of the content,
/// and that receipt would replace a good one.
pub fn objection(task: &str, needed: &BTreeSet<String>, is_served: bool) -> Option<String> {
    let missing = text::names(needed.iter().filter(|name| !is_set(name)), 10);
    let id = text::line(task, 200);
    let command = format!("`scope task run {}`", shlex::try_quote(&id).unwrap_or_default());
    let remedy = if is_served {
        format!(
            "scope's server. Run {command} in your shell, which gives the same receipt. \
             `scope install` forwards the variables where the harness allows it"
        )
    } else {
        format!("this shell. Set what is missing, and then use {command}")
    };
    let task = text::name(task);
    (!missing.is_empty()).then(|| format!("task {task} needs {missing}, not set in {remedy}"))
}

/// A harness that is told to forward a variable which it lacks sends nothing, or the placeholder.
fn is_set(name: &str) -> bool {
    let blanks = [String::new(), format!("${name}"), format!("${{{name}}}")];
    env::var_os(name).is_some_and(|value| blanks.iter().all(|blank| value != **blank))
}

/// Under a git hook, a test that makes a repository of its own would otherwise change the user's.
pub fn leave_git_hook(command: &mut Command, needed: &BTreeSet<String>) {
    for name in Git::local_variables().filter(|name| !needed.contains(*name)) {
        command.env_remove(name);
    }
}

/// Windows' own `PATHEXT`, if this process lacks one. Many MCP clients withhold it from a server,
/// and then no program can be found by its usual name.
pub fn missing_extensions() -> Option<&'static str> {
    (cfg!(windows) && !is_set("PATHEXT")).then_some(".COM;.EXE;.BAT;.CMD")
}

/// Unlike `Command`, this also finds Windows' `npm.cmd`.
pub fn find_program(program: &str, folder: &Path) -> Option<PathBuf> {
    let extensions = missing_extensions().into_iter().flat_map(|it| it.split(';'));
    [""].into_iter().chain(extensions).find_map(|extension| {
        which::which_in(format!("{program}{extension}"), env::var_os("PATH"), folder).ok()
    })
}
