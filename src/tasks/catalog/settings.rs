//! The `[tasks]` and `[checks]` tables of `scope.toml`.

use std::collections::BTreeSet;
use std::path::Path;

use indexmap::IndexSet;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use super::files::{Files, join};
use super::globs::{self, Paths};
use super::scripts::{Script, words};
use super::{Catalog, Profile, Purpose, ROOT, Task, ecosystems};
use crate::domain::TaskId;
use crate::workspace::config;
use crate::workspace::config::FILE;

static DECLARED: Profile = Profile { name: "scope", ..Profile::RUNNER };

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    require: Vec<String>,
    exclude: Vec<String>,
    outputs: Vec<String>,
    ignore: Vec<String>,
    declare: Vec<Declared>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Checks {
    env: Vec<Variable>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Variable(String);

impl TryFrom<String> for Variable {
    type Error = &'static str;

    /// The error does not quote it, since `NAME=secret` is the likely mistake.
    fn try_from(name: String) -> Result<Variable, Self::Error> {
        let wrong = "env takes only the names of variables, made of letters, digits and _";
        config::is_variable_name(&name).then_some(Variable(name)).ok_or(wrong)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declared {
    pub name: String,
    pub command: CommandLine,
    #[serde(deserialize_with = "in_any_case")]
    pub purpose: Purpose,
    pub workspace: Option<String>,
    #[serde(default)]
    pub depends_on: Vec<String>,
    pub timeout_seconds: Option<std::num::NonZeroU32>,
    #[serde(default)]
    pub env: Vec<Variable>,
    #[serde(default)]
    pub report: OneOrMore,
}

/// Read here only so that a mistake in it is reported.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Goals {
    checks: OneOrMore,
    cover_every_document: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "report and checks take a string or a list of strings")]
pub enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl Default for OneOrMore {
    fn default() -> OneOrMore {
        OneOrMore::More(Vec::new())
    }
}

fn in_any_case<'de, D: Deserializer<'de>>(word: D) -> Result<Purpose, D::Error> {
    Purpose::deserialize(String::deserialize(word)?.trim().to_lowercase().into_deserializer())
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a command must be a string or a list of strings")]
pub enum CommandLine {
    Shell(String),
    Words(Vec<String>),
}

fn read(files: &mut Files) -> Option<(Settings, Checks)> {
    if !files.has(FILE) {
        let entries = std::fs::read_dir(files.root).ok()?.flatten();
        let near = entries.map(|it| it.file_name()).find(|it| it.eq_ignore_ascii_case(FILE))?;
        files.report(&near.to_string_lossy(), format!("it is read only under the name {FILE}"));
    }
    // This refuses FIFOs, and reports a syntax error without quoting the line.
    files.table(FILE)?;
    section::<Goals>(files, "goals");
    Some((section(files, "tasks"), section(files, "checks")))
}

fn section<T: DeserializeOwned + Default>(files: &mut Files, name: &str) -> T {
    let error = match config::section(files.root, name) {
        Ok(section) => return section,
        Err(error) => error,
    };
    let why = error.split_once(&format!("{FILE}: ")).map_or(error.as_str(), |(_, why)| why);
    // These errors quote the value, which may be a command.
    match why
        .rsplit_once(", expected")
        .filter(|_| why.contains("invalid type") || why.contains("unknown variant"))
    {
        Some((_, expected)) => {
            files.report(FILE, format!("in [{name}], a value is wrong: expected{expected}"))
        }
        None => files.report(FILE, why),
    }
    T::default()
}

pub fn declare(root: &Path, declared: &Declared) -> Result<Task, &'static str> {
    if declared.name.is_empty() || declared.name.contains(|c: char| c.is_whitespace() || c == '@') {
        return Err("needs a name without spaces or @");
    }
    let dir = join(ROOT, declared.workspace.as_deref().unwrap_or(ROOT));
    let dir = dir
        .filter(|dir| root.join(dir).is_dir())
        .ok_or("has a workspace that is not a folder of the project")?;
    let reports = match &declared.report {
        OneOrMore::One(glob) => vec![glob.clone()],
        OneOrMore::More(globs) => globs.clone(),
    };
    if reports.iter().any(|glob| globset::Glob::new(glob).is_err() || Path::new(glob).has_root()) {
        return Err("has a report that is not a glob from its folder");
    }
    let (command, idle) = match &declared.command {
        CommandLine::Words(words) => (words.clone(), words::idle(words)),
        CommandLine::Shell(text) => {
            let runner = if cfg!(windows) { ["cmd", "/C", text] } else { ["sh", "-c", text] };
            (
                runner.map(String::from).to_vec(),
                words::commands(text).iter().all(|words| words::idle(words)),
            )
        }
    };
    let mut script = Script::default();
    match &declared.command {
        CommandLine::Words(words) => script.note_tools(&words.join(" "), &dir),
        CommandLine::Shell(text) => script.note_tools(text, &dir),
    }
    Ok(Task {
        runs: ecosystems::profiles().filter(|it| script.tests(it)).collect(),
        automatic: !idle && declared.purpose != Purpose::Format,
        unrunnable: idle.then_some("it runs nothing"),
        timeout_seconds: declared.timeout_seconds.map(Into::into),
        reports,
        env: declared.env.iter().map(|name| name.0.clone()).collect(),
        ..Task::new(&DECLARED, &declared.name, &dir, FILE, declared.purpose).running(&command, "")
    })
}

/// Returns the ids of the declared tasks.
pub fn apply(files: &mut Files, catalog: &mut Catalog) -> BTreeSet<TaskId> {
    let (settings, checks) = read(files).unwrap_or_default();
    catalog.env = checks.env.into_iter().map(|name| name.0).collect();
    catalog.outputs = Paths::new(files, &settings.outputs);
    catalog.ignored = Paths::new(files, &settings.ignore);
    let tasks = &mut catalog.tasks;
    let (mut ids, mut waiting) = (BTreeSet::new(), Vec::new());
    for declared in &settings.declare {
        match declare(files.root, declared) {
            Ok(task) if ids.insert(task.id.clone()) => {
                waiting.push((tasks.len(), &declared.depends_on));
                tasks.push(task);
            }
            Ok(task) => files.report(FILE, format!("{} is declared twice", task.id)),
            Err(why) => files.report(FILE, format!("the task {:?} {why}", declared.name)),
        }
    }
    let (exclude, require) = (distinct(&settings.exclude), distinct(&settings.require));
    let patterns = waiting.iter().flat_map(|(_, patterns)| *patterns);
    let patterns = patterns.chain(&settings.exclude).chain(&settings.require);
    let matching = globs::matching(files, tasks, patterns);
    for (at, patterns) in waiting {
        for pattern in patterns {
            let found = &matching[pattern.as_str()];
            if !files.admit_links(FILE, found.len()) {
                return ids;
            }
            let counts = |other: &&usize| {
                tasks[**other].id == **pattern || (**other != at && tasks[**other].automatic)
            };
            let found: Vec<_> =
                found.iter().filter(counts).map(|other| tasks[*other].id.clone()).collect();
            if found.is_empty() {
                files.report(FILE, format!("depends_on {pattern:?} matches no task"));
            }
            tasks[at].depends_on.extend(found);
        }
    }
    for at in exclude.into_iter().flat_map(|pattern| &matching[pattern]) {
        tasks[*at].automatic = false;
    }
    for pattern in require {
        // A glob must not bring in a watcher or a publisher; only its exact id can.
        let mut found = matching[pattern].clone();
        found.retain(|at| tasks[*at].id == pattern || tasks[*at].automatic);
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

fn distinct(patterns: &[String]) -> IndexSet<&str> {
    patterns.iter().map(String::as_str).collect()
}
