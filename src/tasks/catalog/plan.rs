//! From changed files to tasks, and from a task to the files that it can depend on.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use super::scripts::words::is_among;
use super::{Catalog, CheckPlan, PlanGoal, Profile, Purpose, ROOT, Sight, Task, ecosystems};
use crate::base::graph::{reach, reversed};
use crate::domain::TaskId;

/// The ecosystems that have lockfiles, each with the part that those at the root form.
static LOCKS: LazyLock<Vec<(&Profile, String)>> = LazyLock::new(|| {
    let locking =
        ecosystems::ALL.iter().map(|it| it.profile()).filter(|it| !it.lockfiles.is_empty());
    locking.map(|it| (it, format!("lock:{}", it.name))).collect()
});

impl Catalog {
    /// The part of the project that a file belongs to, or `None` if it affects nothing.
    pub fn part(&self, file: &str) -> Option<&str> {
        // A deleted manifest was not read, so it is known only by its name.
        let name = file.rsplit('/').next().unwrap_or(file);
        let named = || LOCKS.iter().any(|(it, _)| is_among(it.manifests, name));
        let inert = self.outputs.has(file) || (self.ignored.has(file) && !named());
        if inert && file != crate::workspace::config::FILE && !self.manifests.contains(file) {
            return None;
        }
        let lock = || {
            LOCKS.iter().find(|(it, _)| is_among(it.lockfiles, file)).map_or(ROOT, |lock| &lock.1)
        };
        Some(self.owners(file).first().map_or_else(lock, |at| &self.members[*at].dir))
    }

    /// The members whose files `task` reads directly, or `None` if it can read everything.
    fn seen_by(&self, task: &Task) -> Option<Vec<usize>> {
        let dir = task.workspace.as_str();
        let here = self.by_dir.get(dir).map_or(&[][..], Vec::as_slice);
        if task.ecosystem.sight == Sight::Own {
            let own = |at: &usize| self.members[*at].ecosystem == task.ecosystem;
            return Some(here.iter().copied().filter(own).collect());
        }
        if dir == ROOT {
            return (task.ecosystem.sight == Sight::Beneath)
                .then(|| (0..self.members.len()).collect());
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
        let mut reached: Vec<_> =
            reach(starts, |at| self.edges[at].iter().copied()).map(|(at, _)| at).collect();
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
        changed.filter(|files| !self.plan(Some(files), PlanGoal::Verify).tasks.is_empty())
    }

    /// `changed` is `None` if it is not known what changed.
    pub fn plan(&self, changed: Option<&[String]>, goal: PlanGoal) -> CheckPlan<'_> {
        self.plan_with(changed, goal, &[])
    }

    /// Also plans the tasks that the current goal names as its `checks`.
    pub fn plan_with(
        &self,
        changed: Option<&[String]>,
        goal: PlanGoal,
        checks: &[TaskId],
    ) -> CheckPlan<'_> {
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
        let dependents = reversed(self.edges.iter());
        let affected: HashMap<_, _> = reach(starts, |at| dependents[at].iter().copied()).collect();
        let why = |task: &Task| {
            let Some(seen) = self.seen_by(task) else {
                return everything.clone().or_else(|| parts.first().map(|part| changed_part(part)));
            };
            let through = seen
                .iter()
                .find_map(|at| Some((*at, *affected.get(at)?)))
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
            |ecosystem| LOCKS.iter().any(|lock| lock.0 == ecosystem && parts.contains(&*lock.1));
        let workspaces: BTreeSet<_> = (self.members.iter().zip(0..))
            .filter(|(member, at)| {
                everything.is_some() || affected.contains_key(at) || locked(member.ecosystem)
            })
            .map(|(member, _)| member.dir.clone())
            .collect();
        CheckPlan {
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
    let is_its = move |name| all || source == "scope" || source == name;
    LOCKS.iter().filter(move |lock| is_its(lock.0.name)).map(|lock| lock.1.as_str())
}

fn changed_part(part: &str) -> String {
    match part.strip_prefix("lock:") {
        Some(ecosystem) => format!("the {ecosystem} lockfile changed"),
        None => format!("{part} changed"),
    }
}

impl PlanGoal {
    fn wants(self, purpose: Purpose) -> bool {
        match self {
            PlanGoal::Verify => {
                matches!(purpose, Purpose::Test | Purpose::Lint | Purpose::Typecheck)
            }
            PlanGoal::Build => purpose == Purpose::Build,
            PlanGoal::All => true,
        }
    }
}
