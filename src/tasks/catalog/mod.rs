//! What a repository declares: its members, their dependencies and their tasks.
//!
//! Each [`ecosystems::Ecosystem`] reads its manifests into a [`Discovery`], from which a
//! [`Catalog`] is made. That answers which tasks a change calls for, what they depend on, and what
//! they miss.

mod by_products;
mod discovery;
mod ecosystems;
mod files;
mod globs;
mod layout;
mod local;
mod members;
mod new_task;
mod order;
mod parts;
mod plan;
mod profile;
mod scripts;
mod settings;
mod stand_ins;
#[cfg(test)]
mod tests;
mod unchecked;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::by_products::is_by_product;
use self::discovery::Discovery;
use self::files::Files;
use self::globs::Paths;
pub use self::members::Member;
use self::members::Members;
pub use self::new_task::NewTask;
use self::profile::{Profile, Sight};
pub use self::unchecked::Unchecked;
use super::listing::Listing;
use crate::domain::TaskId;
use crate::workspace::{Workspace, config};

const ROOT: &str = ".";
const MEMBERS: usize = 10_000;

#[derive(Default)]
pub struct Catalog {
    pub members: Vec<Member>,
    /// In a stable order, with unique ids.
    pub tasks: Vec<Task>,
    /// Any of these keeps every gate from passing. A plan adds those of the projects it reaches.
    pub diagnostics: Vec<Diagnostic>,
    /// The files that discovery saw, if it looked.
    pub(super) listing: Option<Listing>,
    root: PathBuf,
    /// Where each task is in `tasks`.
    by_id: HashMap<TaskId, usize>,
    /// The members of the root's workspaces.
    listed: Members,
    /// Those and the local ones.
    all: Members,
    /// For each of `all`, its part.
    local_parts: Vec<String>,
    has_local_tasks: bool,
    strays: Vec<(String, &'static Profile)>,
    troubles: Vec<(Member, Diagnostic)>,
    manifests: BTreeSet<String>,
    outputs: Paths,
    ignored: Paths,
    /// The environment variables that every task needs.
    env: Vec<String>,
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
    /// Whether it is not chosen only because another test does its work.
    pub has_stand_in: bool,
    /// Whether `scope.toml` puts it in every plan.
    pub required: bool,
    /// Why it cannot be run, if it cannot.
    pub unrunnable: Option<&'static str>,
    /// The ids of the tasks that come first. These never form a cycle.
    pub depends_on: Vec<TaskId>,
    /// The program and its arguments. It is never recorded.
    pub command: Vec<String>,
    /// Changes whenever its definition does. In hexadecimal.
    pub manifest_digest: String,
    pub timeout_seconds: Option<u32>,
    /// Globs, from its folder, for the reports of tests that it writes.
    pub reports: Vec<String>,
    /// The environment variables that it needs, besides those that every task does.
    env: Vec<String>,
    /// The folder of its member's workspace, or of its member if that has none.
    top: String,
    /// Whether it is planned only for the changes that reach it.
    is_local: bool,
    /// Whether a sparse checkout leaves out its manifest.
    is_absent: bool,
    /// The ecosystems whose tests it is seen to run in its own folder.
    runs: Vec<&'static Profile>,
    /// Whether all that it does is to run tasks of members.
    only_delegates: bool,
    /// If it does nothing but run tasks in all members, their names.
    fans_out: BTreeSet<String>,
    /// The names of the tasks that it runs in all members, each after what that one needs.
    orders: BTreeSet<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Build,
    Typecheck,
    Lint,
    Test,
    Format,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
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
    /// Any of these keeps the gate from passing.
    pub diagnostics: Vec<Diagnostic>,
}

impl Catalog {
    /// Reads the project's manifests, and executes nothing of it.
    pub fn discover(workspace: &Workspace) -> Catalog {
        let root = &workspace.root;
        // A home directory holds many projects, and is none.
        let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
        let is_searched =
            home.is_none_or(|home| !home.starts_with(root)) || workspace.git.is_some();
        let listing = is_searched.then(|| Listing::take(workspace, is_by_product));
        let nothing = Listing::default();
        let mut found = Discovery::new(Files::new(workspace, listing.as_ref().unwrap_or(&nothing)));
        let marked = discovery::marked(&found.files, &Vec::from_iter(ecosystems::profiles()));
        for (ecosystem, marked) in ecosystems::all().zip(marked) {
            found.search(ecosystem.profile(), marked, |found, top| ecosystem.read(found, top));
        }
        found.choose();
        let Discovery { mut files, members, tasks, strays, troubles, .. } = found;
        let links = files.links();
        let listed = Members::link(members.iter().filter(|it| !it.is_local).cloned(), &links);
        let all = Members::link(members.into_iter(), &links);
        let members = all.list.iter().filter(|it| !it.is_outside()).cloned().collect();
        let root = root.clone();
        let mut catalog =
            Catalog { members, tasks, root, listed, all, strays, troubles, ..Catalog::default() };
        let declared = settings::apply(&mut files, &mut catalog);
        stand_ins::apply(&mut catalog.tasks, &catalog.root);
        for id in order::sort(&mut catalog.tasks).iter().filter(|id| declared.contains(*id)) {
            files.report(config::FILE, format!("depends_on of {id} forms a cycle"));
        }
        catalog.name_local_parts();
        catalog.by_id = catalog.tasks.iter().map(|task| task.id.clone()).zip(0..).collect();
        (catalog.manifests, catalog.diagnostics) = (files.seen, files.diagnostics);
        Catalog { listing, ..catalog }
    }

    /// What is wrong anywhere, whether or not a change reaches it.
    pub fn all_diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.iter().chain(self.troubles.iter().map(|(_, it)| it)).cloned().collect()
    }

    /// Whether any plan could verify anything. A manifest that cannot be read may hold a check.
    pub fn has_checks(&self) -> bool {
        self.tasks.iter().any(|task| task.required || (task.automatic && task.purpose.is_check()))
            || !self.all_diagnostics().is_empty()
    }

    pub fn task(&self, id: &str) -> Option<&Task> {
        self.by_id.get(id).map(|at| &self.tasks[*at])
    }

    /// A mistake in `scope.toml` that may keep a task which it declares out of the catalog.
    pub fn hiding_mistake(&self) -> Option<&Diagnostic> {
        self.diagnostics.iter().find(|it| {
            it.file.eq_ignore_ascii_case(config::FILE) && !it.message.contains("matches no task")
        })
    }

    /// The names of the environment variables that `task` needs.
    pub fn variables(&self, task: &Task) -> BTreeSet<String> {
        self.env.iter().chain(&task.env).cloned().collect()
    }
}

impl Purpose {
    fn is_check(self) -> bool {
        matches!(self, Purpose::Test | Purpose::Lint | Purpose::Typecheck)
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
            has_stand_in: false,
            required: false,
            unrunnable: None,
            depends_on: Vec::new(),
            command: Vec::new(),
            manifest_digest: String::new(),
            timeout_seconds: None,
            reports: Vec::new(),
            env: Vec::new(),
            top: ROOT.into(),
            is_local: false,
            is_absent: false,
            runs: Vec::new(),
            only_delegates: false,
            fans_out: BTreeSet::new(),
            orders: BTreeSet::new(),
        }
    }

    /// The command as one line, quoted for a POSIX shell.
    pub fn command_line(&self) -> String {
        let is_plain = |c: char| c.is_alphanumeric() || "-_./:@+,=%".contains(c);
        let quoted = |word: &String| match !word.is_empty() && word.chars().all(is_plain) {
            true => word.clone(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        };
        self.command.iter().map(quoted).collect::<Vec<_>>().join(" ")
    }

    fn is_chosen_test(&self) -> bool {
        self.automatic && self.purpose == Purpose::Test
    }

    /// What the tasks called `name` have in common throughout this one's workspace.
    fn in_workspace<'a>(&'a self, name: &'a str) -> [&'a str; 3] {
        [self.source, &self.top, name]
    }

    fn can_start(&self, root: &Path) -> bool {
        self.command.first().is_some_and(|it| files::is_installed(it, &root.join(&self.workspace)))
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
