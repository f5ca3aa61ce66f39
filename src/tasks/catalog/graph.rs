//! The edges between members and between tasks. Nothing recurses, since chains can be long.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::files::{Files, upwards};
use super::{Catalog, Ecosystem, Member, Package, Purpose, ROOT};
use crate::domain::TaskId;

pub fn reversed<'a>(edges: impl ExactSizeIterator<Item = &'a Vec<usize>>) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.enumerate() {
        for to in targets {
            reversed[*to].push(from);
        }
    }
    reversed
}

/// For each node that `starts` lead to, the node before it. A start has itself.
pub fn reach(edges: &[Vec<usize>], starts: impl IntoIterator<Item = usize>) -> Vec<Option<usize>> {
    let mut from = vec![None; edges.len()];
    let mut open: VecDeque<_> = starts.into_iter().map(|at| (at, at)).collect();
    while let Some((at, before)) = open.pop_front() {
        if from[at].is_none() {
            from[at] = Some(before);
            open.extend(edges[at].iter().map(|next| (*next, at)));
        }
    }
    from
}

/// The nodes that `starts` lead to, in no order, going on only from those that `passes`. Unlike
/// [`reach`] it takes time by what it finds, so it can be asked for every member.
pub fn walk(
    edges: &[Vec<usize>],
    starts: impl IntoIterator<Item = usize>,
    passes: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut seen = vec![false; edges.len()];
    let mut is_new = |at: &usize| !std::mem::replace(&mut seen[*at], true);
    let (mut found, mut next) = (starts.into_iter().filter(&mut is_new).collect::<Vec<_>>(), 0);
    while let Some(&at) = found.get(next) {
        if passes(at) {
            found.extend(edges[at].iter().copied().filter(&mut is_new));
        }
        next += 1;
    }
    found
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
                if *ecosystem != package.ecosystem
                    && (dir != ROOT || matches!(ecosystem, Ecosystem::Cargo | Ecosystem::Go))
                {
                    self.edges[*outer].push(at);
                }
            }
        }
    }

    /// Puts each Node build after those that it requires. The other tools order their own.
    pub(super) fn order_builds(&mut self, files: &mut Files, packages: &[Package]) {
        let is_member = |it: &&Package| it.ecosystem == Ecosystem::Node && it.dir != ROOT;
        let members: Vec<_> = packages.iter().filter(is_member).collect();
        let index: HashMap<_, usize> = members.iter().map(|it| &it.dir).zip(0..).collect();
        let required = |member: &&Package| {
            let needs = member.needs.iter().filter(|(_, is_required)| *is_required);
            needs.filter_map(|(dir, _)| index.get(dir).copied()).collect()
        };
        let edges: Vec<Vec<_>> = members.iter().map(required).collect();
        let mut builds = vec![Vec::new(); members.len()];
        for (at, task) in self.tasks.iter().enumerate() {
            if (task.source, task.purpose, task.automatic) == ("node", Purpose::Build, true)
                && let Some(member) = index.get(&task.workspace)
            {
                builds[*member].push(at);
            }
        }
        for (member, own) in builds.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            let reached = walk(&edges, [member], |at| at == member || builds[at].is_empty());
            let first = reached[1..].iter().flat_map(|at| &builds[*at]);
            let first: Vec<_> = first.map(|at| self.tasks[*at].id.clone()).collect();
            if !files.admit_links("package.json", first.len() * own.len()) {
                return;
            }
            for at in own {
                self.tasks[*at].depends_on = first.clone();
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
        let mut waiting: Vec<BTreeSet<_>> =
            tasks.iter_mut().map(|task| task.depends_on.drain(..).collect()).collect();
        let (mut entered, mut done, mut cut) =
            (vec![false; tasks.len()], vec![false; tasks.len()], Vec::new());
        for start in 0..tasks.len() {
            let mut path = if done[start] { Vec::new() } else { vec![start] };
            while let Some(&at) = path.last() {
                entered[at] = true;
                let Some(id) = waiting[at].pop_first() else {
                    done[at] = true;
                    self.tasks.push(tasks[at].clone());
                    path.pop();
                    continue;
                };
                let Some(&next) = index.get(&id) else { continue };
                if entered[next] && !done[next] {
                    cut.push(tasks[at].id.clone());
                    continue;
                }
                tasks[at].depends_on.push(id);
                if !done[next] {
                    path.push(next);
                }
            }
        }
        cut
    }
}
