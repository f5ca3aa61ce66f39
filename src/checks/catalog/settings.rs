//! The `[tasks]` table of `scope.toml`.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use super::files::{Files, join};
use super::{Catalog, Purpose, ROOT, Task, shell};
use crate::config::{self, FILE};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    require: Vec<String>,
    exclude: Vec<String>,
    outputs: Vec<String>,
    ignore: Vec<String>,
    declare: Vec<Declared>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declared {
    name: String,
    command: Command,
    purpose: Purpose,
    workspace: Option<String>,
    #[serde(default)]
    depends_on: Vec<String>,
    timeout_seconds: Option<std::num::NonZeroU32>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a command must be a string or a list of strings")]
enum Command {
    Shell(String),
    Words(Vec<String>),
}

fn read(files: &mut Files) -> Option<Settings> {
    // This refuses FIFOs, and reports a syntax error without quoting the line.
    files.table(FILE)?;
    let error = match config::section(files.root, "tasks") {
        Ok(settings) => return Some(settings),
        Err(error) => error,
    };
    let why = error.split_once(&format!("{FILE}: ")).map_or(error.as_str(), |(_, why)| why);
    // These errors quote the value, which may be a command.
    match why
        .rsplit_once(", expected")
        .filter(|_| why.contains("invalid type") || why.contains("unknown variant"))
    {
        Some((_, expected)) => {
            files.report(FILE, format!("in [tasks], a value is wrong: expected{expected}"))
        }
        None => files.report(FILE, why),
    }
    None
}

fn globs(files: &mut Files, patterns: &[String], paths: bool) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let path = pattern.trim_start_matches("./").trim_matches('/');
        let forms =
            if paths { vec![path.into(), format!("{path}/**")] } else { vec![pattern.clone()] };
        for form in forms {
            match GlobBuilder::new(&form).literal_separator(paths).build() {
                Ok(glob) => drop(set.add(glob)),
                Err(_) => files.report(FILE, format!("{pattern:?} is not a valid glob")),
            }
        }
    }
    set.build().unwrap_or_else(|_| {
        files.report(FILE, "its globs are too large");
        GlobSet::empty()
    })
}

fn matching(files: &mut Files, tasks: &[Task], pattern: &String) -> Vec<usize> {
    if let Some(exact) = tasks.iter().position(|task| task.id == *pattern) {
        return vec![exact];
    }
    let set = globs(files, std::slice::from_ref(pattern), false);
    (0..tasks.len()).filter(|at| set.is_match(&tasks[*at].id)).collect()
}

fn declare(files: &Files, declared: &Declared) -> Result<Task, &'static str> {
    if declared.name.is_empty() || declared.name.contains(|c: char| c.is_whitespace() || c == '@') {
        return Err("needs a name without spaces or @");
    }
    let dir = join(ROOT, declared.workspace.as_deref().unwrap_or(ROOT));
    let dir = dir
        .filter(|dir| files.root.join(dir).is_dir())
        .ok_or("has a workspace that is not a folder of the project")?;
    let (command, idle) = match &declared.command {
        Command::Words(words) => (words.clone(), shell::idle(words)),
        Command::Shell(text) => {
            let runner = if cfg!(windows) { ["cmd", "/C", text] } else { ["sh", "-c", text] };
            (
                runner.map(String::from).to_vec(),
                shell::commands(text).iter().all(|words| shell::idle(words)),
            )
        }
    };
    Ok(Task {
        automatic: !idle && declared.purpose != Purpose::Format,
        unrunnable: idle.then_some("it runs nothing"),
        timeout_seconds: declared.timeout_seconds.map(Into::into),
        ..Task::new("scope", &declared.name, &dir, FILE, declared.purpose).running(&command, "")
    })
}

/// Returns the ids of the declared tasks.
pub fn apply(files: &mut Files, catalog: &mut Catalog) -> BTreeSet<String> {
    let settings = read(files).unwrap_or_default();
    catalog.outputs = globs(files, &settings.outputs, true);
    catalog.ignored = globs(files, &settings.ignore, true);
    let tasks = &mut catalog.tasks;
    let (mut ids, mut waiting) = (BTreeSet::new(), Vec::new());
    for declared in &settings.declare {
        match declare(files, declared) {
            Ok(task) if ids.insert(task.id.clone()) => {
                waiting.push((tasks.len(), &declared.depends_on));
                tasks.push(task);
            }
            Ok(task) => files.report(FILE, format!("{} is declared twice", task.id)),
            Err(why) => files.report(FILE, format!("the task {:?} {why}", declared.name)),
        }
    }
    for (at, patterns) in waiting {
        for pattern in patterns {
            let mut found = matching(files, tasks, pattern);
            found.retain(|other| {
                tasks[*other].id == *pattern || (*other != at && tasks[*other].automatic)
            });
            if found.is_empty() {
                files.report(FILE, format!("depends_on {pattern:?} matches no task"));
            }
            let found: Vec<_> = found.iter().map(|other| tasks[*other].id.clone()).collect();
            tasks[at].depends_on.extend(found);
        }
    }
    for pattern in &settings.exclude {
        for at in matching(files, tasks, pattern) {
            tasks[at].automatic = false;
        }
    }
    for pattern in &settings.require {
        // A glob must not bring in a watcher or a publisher; only its exact id can.
        let mut found = matching(files, tasks, pattern);
        found.retain(|at| tasks[*at].id == *pattern || tasks[*at].automatic);
        if found.is_empty() {
            files.report(
                FILE,
                format!("require {pattern:?} matches no task that a plan may choose"),
            );
        }
        for at in found {
            tasks[at].required = true;
        }
    }
    ids
}
