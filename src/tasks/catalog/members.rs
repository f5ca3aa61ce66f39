//! The edges between members and between tasks.

use std::collections::{HashMap, HashSet};

use super::files::upwards;
use super::{Catalog, Member, Profile, ROOT, Sight};
use crate::base::graph;
use crate::domain::TaskId;

/// A member as its manifest describes it.
pub struct Package {
    pub dir: String,
    pub ecosystem: &'static Profile,
    /// Directories that it depends on, each with whether it has to be built first.
    pub needs: Vec<(String, bool)>,
}

impl Catalog {
    /// The members in the deepest directory, other than the root, that holds `path`.
    pub(super) fn owners(&self, path: &str) -> &[usize] {
        upwards(path).find_map(|dir| self.by_dir.get(dir)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn link(&mut self, packages: &[Package]) {
        for (at, package) in packages.iter().enumerate() {
            self.members.push(Member { dir: package.dir.clone(), ecosystem: package.ecosystem });
            self.by_dir.entry(package.dir.clone()).or_default().push(at);
        }
        for package in packages {
            let mut edges = Vec::new();
            for (dir, _) in &package.needs {
                let owners = self.by_dir.get(dir).map_or(self.owners(dir), Vec::as_slice);
                edges.extend(
                    owners
                        .iter()
                        .filter(|at| dir != ROOT || packages[**at].ecosystem == package.ecosystem),
                );
            }
            self.edges.push(edges);
        }
        // A tool knows nothing of another ecosystem's members: to a crate, a web app in its
        // folder is just files that it may embed.
        for (at, package) in packages.iter().enumerate().filter(|(_, package)| package.dir != ROOT)
        {
            for outer in
                upwards(&package.dir).chain([ROOT]).filter_map(|dir| self.by_dir.get(dir)).flatten()
            {
                let Package { dir, ecosystem, .. } = &packages[*outer];
                if *ecosystem != package.ecosystem && (dir != ROOT || ecosystem.sight == Sight::Own)
                {
                    self.edges[*outer].push(at);
                }
            }
        }
    }

    /// Puts prerequisites first, and drops each edge that closes a cycle. Returns whose they were.
    pub(super) fn sort_tasks(&mut self) -> Vec<TaskId> {
        let mut tasks = std::mem::take(&mut self.tasks);
        tasks.sort_by(|a, b| {
            (a.purpose, &a.workspace, &a.id).cmp(&(b.purpose, &b.workspace, &b.id))
        });
        let mut index = HashMap::new();
        tasks.retain(|task| {
            let next = index.len();
            *index.entry(task.id.clone()).or_insert(next) == next
        });
        let mut needs = Vec::new();
        for task in &mut tasks {
            task.depends_on.sort();
            task.depends_on.dedup();
            task.depends_on.retain(|id| index.contains_key(id));
            needs.push(Vec::from_iter(task.depends_on.iter().map(|id| index[id])));
        }
        let sorted = graph::depth_first(0..tasks.len(), |at| needs[at].iter().copied());
        let closing: HashSet<_> = sorted.closing.iter().collect();
        for at in sorted.order {
            tasks[at].depends_on.retain(|id| !closing.contains(&(at, index[id])));
            self.tasks.push(tasks[at].clone());
        }
        sorted.closing.iter().map(|(at, _)| tasks[*at].id.clone()).collect()
    }
}
