//! Members, and the edges between them.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::files::{downwards, upwards};
use super::{Profile, ROOT, Sight};
use crate::base::graph;

#[derive(Clone, Debug, Serialize)]
pub struct Member {
    /// From the top of the project, with `/` between its parts. The root is `.`.
    pub dir: String,
    pub ecosystem: &'static Profile,
    /// The folders of the members that it depends on in any way.
    #[serde(skip)]
    pub(super) needs: Vec<String>,
    /// Other files and folders that its manifest names.
    #[serde(skip)]
    pub(super) reads: Vec<String>,
    /// Its package's name, and the names of those that it uses. Nothing says that a project
    /// takes one from its neighbour and not from a registry, but it most often does.
    #[serde(skip)]
    pub(super) name: Option<String>,
    #[serde(skip)]
    pub(super) uses: Vec<String>,
    /// The folder of its workspace, or its own if it has none.
    #[serde(skip)]
    pub(super) top: String,
    /// Whether only the changes that reach it concern it, and not every one at the root.
    #[serde(skip)]
    pub(super) is_local: bool,
}

impl Member {
    pub(super) fn new(dir: &str, ecosystem: &'static Profile) -> Member {
        Member {
            dir: dir.into(),
            ecosystem,
            needs: Vec::new(),
            reads: Vec::new(),
            name: None,
            uses: Vec::new(),
            top: ROOT.into(),
            is_local: false,
        }
    }

    /// Whether it is only a dependency, by a path that leaves the project.
    pub(super) fn is_outside(&self) -> bool {
        is_outside(&self.dir)
    }
}

pub fn is_outside(path: &str) -> bool {
    path == ".." || path.starts_with("../")
}

#[derive(Default)]
pub struct Members {
    /// In the order of their folders.
    pub list: Vec<Member>,
    by_dir: HashMap<String, Vec<usize>>,
    /// For each member, those that it depends on in any way.
    edges: Vec<Vec<usize>>,
}

impl Members {
    /// `links` are the symbolic links, each with where it leads.
    pub fn link(found: impl Iterator<Item = Member>, links: &[(String, String)]) -> Members {
        let mut distinct = BTreeMap::<_, Vec<Member>>::new();
        for member in found {
            let here = distinct.entry(member.dir.clone()).or_default();
            match here.iter_mut().find(|it| it.ecosystem == member.ecosystem) {
                Some(same) => same.needs.extend(member.needs),
                None => here.push(member),
            }
        }
        let mut members =
            Members { list: distinct.into_values().flatten().collect(), ..Members::default() };
        for (at, member) in members.list.iter().enumerate() {
            members.by_dir.entry(member.dir.clone()).or_default().push(at);
        }
        for (link, target) in links {
            for at in members.owners_or_root(link).to_vec() {
                members.list[at].needs.push(target.clone());
            }
        }
        members.edges = members.list.iter().map(|member| members.needed_by(member)).collect();
        let named = members.list.iter().zip(0..);
        let named: HashMap<_, usize> = named
            .filter_map(|(it, at)| Some(((it.ecosystem.name, it.name.as_ref()?), at)))
            .collect();
        for (at, member) in members.list.iter().enumerate() {
            let by_name =
                member.uses.iter().filter_map(|it| named.get(&(member.ecosystem.name, it)));
            let read = member.reads.iter().filter(|_| member.is_local);
            let by_path = read.filter_map(|it| members.by_dir.get(it)).flatten();
            let by_path = by_path.filter(|to| members.list[**to].ecosystem == member.ecosystem);
            members.edges[at].extend(by_name.chain(by_path));
        }
        // A tool knows nothing of another ecosystem's members: to a crate, a web app in its
        // folder is just files that it may embed.
        for (at, inner) in members.list.iter().enumerate() {
            let around =
                upwards(&inner.dir).chain([ROOT]).filter_map(|dir| members.by_dir.get(dir));
            for outer in around.flatten().filter(|_| inner.dir != ROOT && !inner.is_outside()) {
                let Member { dir, ecosystem, .. } = &members.list[*outer];
                if *ecosystem != inner.ecosystem && (dir != ROOT || ecosystem.sight == Sight::Own) {
                    members.edges[*outer].push(at);
                }
            }
        }
        members
    }

    fn needed_by(&self, member: &Member) -> Vec<usize> {
        let mut edges = Vec::new();
        for path in &member.needs {
            match self.at(path) {
                root if path == ROOT => edges
                    .extend(root.iter().filter(|at| self.list[**at].ecosystem == member.ecosystem)),
                [] => edges.extend(self.owners(path).iter().copied().chain(self.beneath(path))),
                there => edges.extend(there),
            }
        }
        edges
    }

    pub fn at(&self, dir: &str) -> &[usize] {
        self.by_dir.get(dir).map_or(&[], Vec::as_slice)
    }

    /// The members in the deepest folder, other than the root, that holds `path`.
    pub fn owners(&self, path: &str) -> &[usize] {
        upwards(path).find_map(|dir| self.by_dir.get(dir)).map_or(&[], Vec::as_slice)
    }

    pub fn owners_or_root(&self, path: &str) -> &[usize] {
        Some(self.owners(path)).filter(|it| !it.is_empty()).unwrap_or(self.at(ROOT))
    }

    /// The members whose folders hold `path`, deepest first.
    pub fn around<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Member> {
        upwards(path).chain([ROOT]).flat_map(|dir| self.at(dir)).map(|at| &self.list[*at])
    }

    /// The members nested in `dir`. For the root that is all of them.
    pub fn beneath(&self, dir: &str) -> impl Iterator<Item = usize> {
        let prefix = downwards(dir);
        let first = self.list.partition_point(|member| member.dir < prefix);
        (first..self.list.len()).take_while(move |at| self.list[*at].dir.starts_with(&prefix))
    }

    /// `starts`, and all that they depend on.
    pub fn with_dependencies(&self, starts: Vec<usize>) -> impl Iterator<Item = usize> {
        graph::reach(starts, |at| self.edges[at].iter().copied()).map(|(at, _)| at)
    }

    /// `changed` and all that depend on them, each with the member that it does so through. What
    /// is outside the project counts as changed, since git cannot tell.
    pub fn affected(&self, changed: impl Iterator<Item = usize>) -> HashMap<usize, usize> {
        let dependents = graph::reversed(self.edges.iter());
        let outside = (0..self.list.len()).filter(|at| self.list[*at].is_outside());
        graph::reach(changed.chain(outside), |at| dependents[at].iter().copied()).collect()
    }
}
