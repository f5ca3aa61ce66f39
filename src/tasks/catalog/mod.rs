//! What a repository declares: its members, their dependencies and their tasks.

mod discovery;
mod ecosystems;
mod files;
mod globs;
mod members;
mod plan;
mod scripts;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use discovery::Discovery;
use files::Files;
use globs::Paths;
use serde::{Deserialize, Serialize};

use crate::domain::TaskId;

const ROOT: &str = ".";
const MEMBERS: usize = 10_000;

#[derive(Default)]
pub struct Catalog {
    pub members: Vec<Member>,
    /// In a stable order, with unique ids.
    pub tasks: Vec<Task>,
    /// Any of these keeps the gate from passing.
    pub diagnostics: Vec<Diagnostic>,
    /// Where each task is in `tasks`.
    by_id: HashMap<TaskId, usize>,
    /// The members in each directory. There is one for each ecosystem at most.
    by_dir: HashMap<String, Vec<usize>>,
    /// For each member, the members that it depends on in any way.
    edges: Vec<Vec<usize>>,
    /// For each root task that only fans out to all members, the names of the members' tasks that
    /// it runs.
    fan_outs: HashMap<TaskId, BTreeSet<String>>,
    manifests: BTreeSet<String>,
    outputs: Paths,
    ignored: Paths,
    /// The environment variables that every task needs.
    env: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Member {
    /// From the top of the project, with `/` between its parts. The root is `.`.
    pub dir: String,
    pub ecosystem: &'static Profile,
}

/// What plans need to know of an ecosystem. Its lists have spaces between their items.
#[derive(Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Profile {
    pub name: &'static str,
    #[serde(skip)]
    manifests: &'static str,
    /// At the root, these affect only the ecosystem's own members.
    #[serde(skip)]
    lockfiles: &'static str,
    #[serde(skip)]
    sight: Sight,
}

/// Which members' files a task reads, besides those of its dependencies.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Sight {
    Own,
    /// Its own and those nested in it.
    Beneath,
    /// The same, and at the root every lockfile too, since it can run any tool.
    #[default]
    Anything,
}

impl Profile {
    /// For a tool that runs commands in any language.
    const RUNNER: Profile =
        Profile { name: "scope", manifests: "", lockfiles: "", sight: Sight::Anything };
}

#[derive(Clone, Debug)]
pub struct Task {
    /// `SOURCE:NAME` at the root and `SOURCE:NAME@DIR` in a member.
    pub id: TaskId,
    pub name: String,
    pub description: Option<String>,
    /// The name of its ecosystem, or `scope`.
    pub source: &'static str,
    ecosystem: &'static Profile,
    /// The file that declares it, from the top of the project.
    pub manifest: String,
    /// The member that it belongs to and runs in.
    pub workspace: String,
    pub package_name: Option<String>,
    pub purpose: Purpose,
    /// Whether a plan may choose it.
    pub automatic: bool,
    /// Whether `scope.toml` puts it in every plan.
    pub required: bool,
    /// Why it cannot be run, if it cannot.
    pub unrunnable: Option<&'static str>,
    /// The ids of the tasks that come first. These never form a cycle.
    pub depends_on: Vec<TaskId>,
    /// The program and its arguments. It never leaves this process.
    pub command: Vec<String>,
    /// Changes whenever what the task would run does. In hexadecimal.
    pub manifest_digest: String,
    pub timeout_seconds: Option<u32>,
    /// The environment variables that it needs, besides those that every task does.
    env: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Build,
    Typecheck,
    Lint,
    Test,
    Format,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostic {
    pub file: String,
    pub message: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum PlanGoal {
    #[default]
    Verify,
    Build,
    All,
}

pub struct CheckPlan<'a> {
    /// Sorted.
    pub affected_workspaces: Vec<String>,
    /// Prerequisites first, each with why it is here.
    pub tasks: Vec<(&'a Task, String)>,
}

impl Catalog {
    /// Reads the manifests under `root`, and executes nothing.
    pub fn discover(root: &Path) -> Catalog {
        let mut found = Discovery {
            files: Files::new(root),
            packages: Vec::new(),
            tasks: Vec::new(),
            hazards: Default::default(),
            fan_outs: HashMap::new(),
        };
        ecosystems::ALL.iter().for_each(|ecosystem| ecosystem.read(&mut found));
        let Discovery { mut files, mut packages, tasks, hazards, fan_outs } = found;
        let mut catalog = Catalog { tasks, fan_outs, ..Catalog::default() };
        hazards.rule_out(&mut catalog.tasks);
        (catalog.tasks.chunk_by_mut(|a, b| (a.source, &a.workspace) == (b.source, &b.workspace)))
            .filter(|tasks| tasks[0].ecosystem.sight == Sight::Anything)
            .for_each(scripts::prefer_usual_names);
        packages.sort_by(|a, b| a.dir.cmp(&b.dir));
        catalog.link(&packages);
        let declared = settings::apply(&mut files, &mut catalog);
        for id in catalog.sort_tasks().iter().filter(|id| declared.contains(*id)) {
            files.report(
                crate::workspace::config::FILE,
                format!("depends_on of {id} forms a cycle"),
            );
        }
        catalog.by_id = catalog.tasks.iter().map(|task| task.id.clone()).zip(0..).collect();
        catalog.manifests = files.seen;
        catalog.diagnostics = files.diagnostics;
        catalog
    }

    pub fn task(&self, id: &str) -> Option<&Task> {
        self.by_id.get(id).map(|at| &self.tasks[*at])
    }

    /// The names of the environment variables that `task` needs.
    pub fn variables(&self, task: &Task) -> BTreeSet<String> {
        self.env.iter().chain(&task.env).cloned().collect()
    }
}

impl Task {
    fn new(
        ecosystem: &'static Profile,
        name: &str,
        dir: &str,
        manifest: &str,
        purpose: Purpose,
    ) -> Task {
        let source = ecosystem.name;
        let place = if dir == ROOT { String::new() } else { format!("@{dir}") };
        Task {
            id: format!("{source}:{name}{place}").into(),
            name: name.into(),
            description: None,
            source,
            ecosystem,
            manifest: manifest.into(),
            workspace: dir.into(),
            package_name: None,
            purpose,
            automatic: !matches!(purpose, Purpose::Format | Purpose::Other),
            required: false,
            unrunnable: None,
            depends_on: Vec::new(),
            command: Vec::new(),
            manifest_digest: String::new(),
            timeout_seconds: None,
            env: Vec::new(),
        }
    }

    fn running(mut self, command: &[impl AsRef<str>], definition: &str) -> Task {
        self.command = command.iter().map(|word| word.as_ref().to_owned()).collect();
        self.manifest_digest = digest(self.command.iter().map(String::as_str).chain([definition]));
        self
    }
}

/// Blank lines are left out, since they change nothing that a task does.
fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = blake3::Hasher::new();
    for text in texts {
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            hasher.update(line.as_bytes()).update(b"\n");
        }
        // No UTF-8 text holds this byte.
        hasher.update(&[0xff]);
    }
    hasher.finalize().to_hex().to_string()
}
