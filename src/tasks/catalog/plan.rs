//! From changed files to tasks, and from a task to the files that it can depend on.

use std::collections::{BTreeSet, HashSet};

use super::graph::{reach, reversed, walk};
use super::{Catalog, Ecosystem, Goal, Plan, Purpose, ROOT, Task};
use crate::domain::TaskId;

/// Each ecosystem with its tasks' source, the part that its root lockfiles form, and their names.
const LOCKS: [(Ecosystem, &str, &str, &[&str]); 4] = [
    (
        Ecosystem::Node,
        "node",
        "lock:node",
        &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "yarn.lock",
            "pnpm-lock.yaml",
            "bun.lock",
            "bun.lockb",
        ],
    ),
    (Ecosystem::Cargo, "cargo", "lock:cargo", &["Cargo.lock"]),
    (Ecosystem::Python, "python", "lock:python", &["uv.lock", "poetry.lock"]),
    (Ecosystem::Go, "go", "lock:go", &["go.sum", "go.work.sum"]),
];
const MANIFESTS: [&str; 6] =
    ["package.json", "pnpm-workspace.yaml", "Cargo.toml", "pyproject.toml", "go.mod", "go.work"];

impl Catalog {
    /// The part of the project that a file belongs to, or `None` if it affects nothing.
    pub fn part(&self, file: &str) -> Option<&str> {
        // A deleted manifest was not read, so it is known only by its name.
        let named = || MANIFESTS.contains(&file.rsplit('/').next().unwrap_or(file));
        let inert = self.outputs.has(file) || (self.ignored.has(file) && !named());
        if inert && file != crate::workspace::config::FILE && !self.manifests.contains(file) {
            return None;
        }
        let lock =
            || LOCKS.iter().find(|(.., names)| names.contains(&file)).map_or(ROOT, |lock| lock.2);
        Some(self.owners(file).first().map_or_else(lock, |at| &self.members[*at].dir))
    }

    /// The members whose files `task` reads directly, or `None` if it can read everything.
    fn seen_by(&self, task: &Task) -> Option<Vec<usize>> {
        let dir = task.workspace.as_str();
        let here = self.by_dir.get(dir).map_or(&[][..], Vec::as_slice);
        if matches!(task.source, "cargo" | "go") {
            let own = |at: &usize| {
                LOCKS
                    .iter()
                    .any(|lock| (lock.0, lock.1) == (self.members[*at].ecosystem, task.source))
            };
            return Some(here.iter().copied().filter(own).collect());
        }
        if dir == ROOT {
            return (task.source == "python").then(|| (0..self.members.len()).collect());
        }
        if here.is_empty() {
            return None;
        }
        let prefix = format!("{dir}/");
        let first = self.members.partition_point(|member| member.dir < prefix);
        let nested =
            (first..self.members.len()).take_while(|at| self.members[*at].dir.starts_with(&prefix));
        Some(here.iter().copied().chain(nested).collect())
    }

    /// The parts whose content `task` can depend on, sorted.
    pub fn inputs(&self, task: &Task) -> Vec<&str> {
        self.inputs_of_any([task])
    }

    /// The parts whose content any of `tasks` can depend on, sorted.
    pub fn inputs_of_any<'a>(&self, tasks: impl IntoIterator<Item = &'a Task>) -> Vec<&str> {
        let (mut starts, mut others) = (Vec::new(), BTreeSet::new());
        let (mut places, mut sees_all) = (HashSet::new(), false);
        for task in tasks.into_iter().filter(|task| places.insert((task.source, &task.workspace))) {
            let seen = self.seen_by(task);
            others.extend(locks(task, seen.is_none()).chain([ROOT]));
            sees_all |= seen.is_none();
            starts.extend(seen.into_iter().flatten());
        }
        starts.extend((0..self.members.len()).take_while(|_| sees_all));
        // Members are in the order of their folders, and numbers sort faster than names.
        let mut reached = walk(&self.edges, starts, |_| true);
        reached.sort_unstable();
        let mut parts: Vec<_> = reached.iter().map(|at| self.members[*at].dir.as_str()).collect();
        for other in others {
            parts.insert(parts.partition_point(|part| *part < other), other);
        }
        parts.dedup();
        parts
    }

    /// The changes that a goal's `affected` goes by. An empty plan would vouch for nothing, so
    /// where they call for no check they count as unknown, which calls for all.
    pub fn affecting(&self, changed: Option<Vec<String>>) -> Option<Vec<String>> {
        changed.filter(|files| !self.plan(Some(files), Goal::Verify).tasks.is_empty())
    }

    /// `changed` is `None` if it is not known what changed.
    pub fn plan(&self, changed: Option<&[String]>, goal: Goal) -> Plan<'_> {
        self.plan_with(changed, goal, &[])
    }

    /// Also plans the tasks that the current goal names as its `checks`.
    pub fn plan_with(&self, changed: Option<&[String]>, goal: Goal, checks: &[TaskId]) -> Plan<'_> {
        let files = changed.unwrap_or_default();
        let parts: BTreeSet<_> = files.iter().filter_map(|file| self.part(file)).collect();
        let everything = match changed {
            None => Some("what changed is not known".to_owned()),
            Some(_) => files
                .iter()
                .filter(|file| self.part(file) == Some(ROOT))
                .min()
                .map(|file| format!("{file} changed")),
        };
        let starts = parts.iter().filter_map(|part| self.by_dir.get(*part)).flatten().copied();
        let affected = reach(&reversed(self.edges.iter()), starts);
        let why = |task: &Task| {
            let Some(seen) = self.seen_by(task) else {
                return everything.clone().or_else(|| parts.first().map(|part| changed_part(part)));
            };
            let through = seen
                .iter()
                .find_map(|at| Some((*at, affected[*at]?)))
                .filter(|(at, from)| at != from || self.members[*at].dir != ROOT);
            let member =
                through.map(|(at, from)| match (at == from, self.members[from].dir.as_str()) {
                    (true, dir) => changed_part(dir),
                    (false, ROOT) => "depends on the root".into(),
                    (false, dir) => format!("depends on {dir}"),
                });
            member
                .or_else(|| everything.clone())
                .or_else(|| locks(task, false).find(|lock| parts.contains(lock)).map(changed_part))
        };
        let choose = |task: &Task| match task.required {
            true => Some("required by scope.toml".into()),
            false => (task.automatic && goal.wants(task.purpose)).then(|| why(task)).flatten(),
        };
        let mut reasons: Vec<_> = self.tasks.iter().map(choose).collect();
        self.drop_fan_outs(&mut reasons);
        for at in checks.iter().filter_map(|id| self.by_id.get(id)) {
            reasons[*at].get_or_insert_with(|| "a check of the current goal".to_owned());
        }
        // Prerequisites come first in the catalog, so one pass from its end finds them all.
        for (at, task) in self.tasks.iter().enumerate().rev() {
            if reasons[at].is_some() {
                for first in task.depends_on.iter().filter_map(|id| self.by_id.get(id)) {
                    reasons[*first].get_or_insert_with(|| format!("needed by {}", task.id));
                }
            }
        }
        let locked =
            |ecosystem| LOCKS.iter().any(|lock| lock.0 == ecosystem && parts.contains(lock.2));
        let workspaces: BTreeSet<_> = (self.members.iter().zip(&affected))
            .filter(|(member, from)| {
                everything.is_some() || from.is_some() || locked(member.ecosystem)
            })
            .map(|(member, _)| member.dir.clone())
            .collect();
        Plan {
            affected_workspaces: workspaces.into_iter().collect(),
            tasks: self
                .tasks
                .iter()
                .zip(reasons)
                .filter_map(|(task, why)| Some((task, why?)))
                .collect(),
        }
    }

    /// Takes out each root task for all of whose work a planned member's task stands in.
    fn drop_fan_outs(&self, reasons: &mut [Option<String>]) {
        let planned: BTreeSet<_> = (self.tasks.iter().zip(&*reasons))
            .filter(|(task, why)| why.is_some() && task.source == "node" && task.workspace != ROOT)
            .map(|(task, _)| &task.name)
            .collect();
        for (task, why) in self.tasks.iter().zip(reasons).filter(|(task, _)| !task.required) {
            if self.fan_outs.get(&task.id).is_some_and(|names| {
                !names.is_empty() && names.iter().all(|name| planned.contains(name))
            }) {
                *why = None;
            }
        }
    }
}

/// The lock parts of `task`. A declared task can run any ecosystem's tools.
fn locks<'a>(task: &Task, all: bool) -> impl Iterator<Item = &'a str> + use<'a> {
    let source = task.source;
    LOCKS
        .into_iter()
        .filter(move |lock| all || source == "scope" || source == lock.1)
        .map(|lock| lock.2)
}

fn changed_part(part: &str) -> String {
    match part.strip_prefix("lock:") {
        Some(ecosystem) => format!("the {ecosystem} lockfile changed"),
        None => format!("{part} changed"),
    }
}

impl Goal {
    fn wants(self, purpose: Purpose) -> bool {
        match self {
            Goal::Verify => matches!(purpose, Purpose::Test | Purpose::Lint | Purpose::Typecheck),
            Goal::Build => purpose == Purpose::Build,
            Goal::All => true,
        }
    }
}
