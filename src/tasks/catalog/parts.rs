//! From a file to its parts, and from a task to the parts that it can depend on.
//!
//! The files are divided twice. The root's workspaces divide them among their members, and what no
//! member owns is the root's part. Local tasks need a finer division, among all members. Its parts
//! are named `in:DIR`, so that finding another project changes no digest of the first kind.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use super::members::is_outside;
use super::scripts::words::is_among;
use super::{Catalog, Profile, ROOT, Sight, Task, ecosystems, layout};

/// The ecosystems that have lockfiles, each with the part that those at the root form.
pub static LOCKS: LazyLock<Vec<(&Profile, String)>> = LazyLock::new(|| {
    let locking = ecosystems::profiles().filter(|it| it.answers_for_root && !it.is_neutral());
    locking.map(|it| (it, format!("lock:{}", it.name))).collect()
});
const LOCAL_ROOT: &str = "in:.";

impl Catalog {
    /// Whether `scope.toml` says that a file affects nothing.
    pub(super) fn is_inert(&self, file: &str) -> bool {
        // A deleted manifest was not read, so it is known only by its name.
        let named = || LOCKS.iter().any(|(it, _)| is_among(it.manifests, layout::file_name(file)));
        (self.outputs.has(file) || (self.ignored.has(file) && !named()))
            && file != crate::workspace::config::FILE
            && !self.manifests.contains(file)
    }

    /// The part of the root's workspaces that a file belongs to, or `None` if it affects nothing.
    pub(super) fn part(&self, file: &str) -> Option<&str> {
        let lock = || LOCKS.iter().find(|(it, _)| is_among(it.lockfiles, file));
        match self.listed.owners(file).first() {
            _ if self.is_inert(file) => None,
            Some(at) => Some(&self.listed.list[*at].dir),
            None if is_outside(file) => None,
            None if file.contains('/') => Some(ROOT),
            None => Some(lock().map_or(ROOT, |(_, part)| part)),
        }
    }

    /// The parts that a file belongs to. With none it affects nothing.
    pub fn parts(&self, file: &str) -> impl Iterator<Item = &str> + use<'_> {
        let is_local = self.has_local_tasks && !self.is_inert(file);
        let owner = || self.all.owners(file).first().map(|at| self.local_parts[*at].as_str());
        self.part(file).into_iter().chain(is_local.then(|| owner().unwrap_or(LOCAL_ROOT)))
    }

    /// Names the parts of the finer division.
    pub(super) fn name_local_parts(&mut self) {
        self.has_local_tasks = self.tasks.iter().any(|task| task.is_local);
        self.local_parts = self.all.list.iter().map(|it| format!("in:{}", it.dir)).collect();
    }

    /// The listed members whose files `task` reads directly, or `None` if it can read everything.
    pub(super) fn seen_by(&self, task: &Task) -> Option<Vec<usize>> {
        let (members, dir) = (&self.listed, task.workspace.as_str());
        let own = |dir| {
            let here = members.at(dir).iter().copied();
            here.filter(|at| members.list[*at].ecosystem == task.ecosystem)
        };
        match task.ecosystem.sight {
            Sight::Own => Some(own(dir).collect()),
            Sight::Beneath if dir == ROOT => Some(members.beneath(ROOT).collect()),
            _ if dir == ROOT || members.at(dir).is_empty() => None,
            _ => {
                let here = members.at(dir).iter().copied().chain(members.beneath(dir));
                Some(here.chain(own(ROOT).filter(|_| task.ecosystem.hoists)).collect())
            }
        }
    }

    /// The parts whose content `task` can depend on, sorted.
    pub fn inputs(&self, task: &Task) -> Vec<&str> {
        self.inputs_of_any([task])
    }

    /// The parts whose content any of `tasks` can depend on, sorted.
    pub fn inputs_of_any<'a>(&self, tasks: impl IntoIterator<Item = &'a Task>) -> Vec<&str> {
        let (mut starts, mut others, mut local) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        let (mut places, mut sees_all) = (HashSet::new(), false);
        for task in tasks {
            if task.is_local {
                local.insert(task.workspace.as_str());
            } else if places.insert((task.source, &task.workspace)) {
                let seen = self.seen_by(task);
                others.extend(locks(task, seen.is_none()).chain([ROOT]));
                sees_all |= seen.is_none();
                starts.extend(seen.into_iter().flatten());
            }
        }
        starts.extend(self.listed.beneath(ROOT).take_while(|_| sees_all));
        // Members are in the order of their folders, and numbers sort faster than names.
        let mut reached: Vec<_> = self.listed.with_dependencies(starts).collect();
        reached.sort_unstable();
        let mut parts: Vec<_> = reached.iter().map(|at| &*self.listed.list[*at].dir).collect();
        parts.extend(others.into_iter().chain(self.local_inputs(local)));
        parts.sort();
        parts.dedup();
        parts
    }

    /// The parts that local tasks in any of `dirs` can depend on.
    fn local_inputs(&self, dirs: BTreeSet<&str>) -> Vec<&str> {
        if dirs.is_empty() {
            return Vec::new();
        }
        let all = &self.all;
        let holding = |path| all.owners_or_root(path).iter().copied().chain(all.beneath(path));
        let starts =
            dirs.iter().flat_map(|dir| all.at(dir).iter().copied().chain(all.beneath(dir)));
        let mut reached: Vec<_> = all.with_dependencies(starts.collect()).collect();
        let members = reached.iter().map(|at| &all.list[*at]);
        let read = members.flat_map(|it| it.paths_read()).flat_map(holding);
        reached.extend(read.collect::<Vec<_>>());
        reached.iter().map(|at| &*self.local_parts[*at]).chain([LOCAL_ROOT]).collect()
    }

    /// The folders outside the project that members depend on.
    pub fn outside(&self) -> BTreeSet<&str> {
        self.all.list.iter().filter(|it| it.is_outside()).map(|it| it.dir.as_str()).collect()
    }

    /// Whether `task` may run a tool that rebuilds only what has a newer time.
    pub fn goes_by_mtime(&self, task: &Task) -> bool {
        let is_so = |task: &Task| task.ecosystem.goes_by_mtime;
        is_so(task) || (task.ecosystem.sight != Sight::Own && self.tasks.iter().any(is_so))
    }
}

/// The lock parts of `task`. A declared task can run any ecosystem's tools.
pub fn locks<'a>(task: &Task, all: bool) -> impl Iterator<Item = &'a str> + use<'a> {
    let source = task.source;
    let is_its = move |name| all || source == "scope" || source == name;
    LOCKS.iter().filter(move |lock| is_its(lock.0.name)).map(|lock| lock.1.as_str())
}
