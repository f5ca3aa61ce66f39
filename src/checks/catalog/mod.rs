//! What a repository declares: its members, their dependencies and their tasks.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Default)]
pub struct Catalog {
    pub members: Vec<Member>,
    /// In a stable order, with unique ids.
    pub tasks: Vec<Task>,
    /// Any of these keeps the gate from passing.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Member {
    /// From the top of the project, with `/` between its parts. The root is `.`.
    pub dir: String,
    pub ecosystem: Ecosystem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ecosystem {
    Node,
    Cargo,
    Python,
    Go,
}

#[derive(Clone, Debug)]
pub struct Task {
    /// `SOURCE:NAME` at the root and `SOURCE:NAME@DIR` in a member.
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    /// `node`, `make`, `just`, `cargo`, `python`, `go` or `scope`.
    pub source: &'static str,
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
    pub depends_on: Vec<String>,
    /// The program and its arguments. It never leaves this process.
    pub command: Vec<String>,
    /// Changes whenever what the task would run does. In hexadecimal.
    pub manifest_digest: String,
    pub timeout_seconds: Option<u32>,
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
pub enum Goal {
    #[default]
    Verify,
    Build,
    All,
}

pub struct Plan<'a> {
    pub affected_workspaces: Vec<String>,
    /// Prerequisites first, each with why it is here.
    pub tasks: Vec<(&'a Task, String)>,
}

impl Catalog {
    /// Reads the manifests under `root`, and executes nothing.
    pub fn discover(_root: &Path) -> Catalog {
        Catalog::default()
    }

    pub fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.id == id)
    }

    /// `changed` is `None` if it is not known what changed.
    pub fn plan(&self, _changed: Option<&[String]>, _goal: Goal) -> Plan<'_> {
        Plan { affected_workspaces: Vec::new(), tasks: Vec::new() }
    }

    /// The part of the project that a file belongs to, or `None` if it affects nothing.
    pub fn part(&self, _file: &str) -> Option<&str> {
        Some(".")
    }

    /// The parts whose content `task` can depend on.
    pub fn inputs(&self, _task: &Task) -> BTreeSet<&str> {
        BTreeSet::from(["."])
    }
}
