//! Which local projects a change reaches. A local project is any but the root's workspaces: one
//! that is nested, or of an ecosystem that does not answer for the whole root. Its tool may well be
//! missing, so it is not planned for a change that is plainly another's.

use std::collections::{HashMap, HashSet};

use super::files::{holds, upwards};
use super::{Catalog, Diagnostic, Profile, ROOT, Task, layout};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    No,
    /// Other checks answer for the file, so this project's tool need not be installed.
    Perhaps,
    Surely,
}

pub struct Reached<'a> {
    catalog: &'a Catalog,
    /// The changed files under each folder.
    beneath: HashMap<&'a str, Vec<&'a str>>,
    /// The members that are affected, each with the one that it is affected through.
    affected: HashMap<usize, usize>,
    /// The members that name a changed path, each with that path.
    reading: HashMap<usize, &'a str>,
    /// The folder and the ecosystem of each test that a plan may choose.
    tested: HashSet<(&'a str, &'a str)>,
    root_has_checks: bool,
}

impl<'a> Reached<'a> {
    pub fn by(catalog: &'a Catalog, changed: &'a [String]) -> Reached<'a> {
        let tests = catalog.tasks.iter().filter(|task| task.is_chosen_test());
        let mut reached = Reached {
            catalog,
            beneath: HashMap::new(),
            affected: HashMap::new(),
            reading: HashMap::new(),
            tested: tests.map(|task| (task.workspace.as_str(), task.source)).collect(),
            root_has_checks: catalog
                .tasks
                .iter()
                .any(|it| !it.is_local && it.automatic && it.purpose.is_check()),
        };
        let (all, mut starts) = (&catalog.all, Vec::new());
        for file in changed.iter().filter(|file| !catalog.is_inert(file)) {
            for dir in upwards(file).chain([ROOT]) {
                reached.beneath.entry(dir).or_default().push(file);
            }
            starts.extend(all.owners_or_root(file).iter().filter(|at| {
                reached.reach(&all.list[**at].dir, all.list[**at].ecosystem, file) != Reach::No
            }));
        }
        for (at, member) in all.list.iter().enumerate() {
            // An app's `android/` names the JavaScript that it bundles, and is no test of that.
            let is_foreign = |file: &&str| {
                !member.ecosystem.is_neutral()
                    && !member.ecosystem.owns(file)
                    && all.around(file).any(|it| it.ecosystem.owns(file))
            };
            let has_changed = |path: &&str| {
                reached.beneath.get(path).is_some_and(|files| !files.iter().all(is_foreign))
            };
            if let Some(path) = member.paths_read().find(has_changed) {
                reached.reading.insert(at, path);
                starts.push(at);
            }
        }
        reached.affected = all.affected(starts.into_iter());
        reached
    }

    /// How a file under `dir` bears on the project of `ecosystem` there.
    fn reach(&self, dir: &str, ecosystem: &Profile, file: &str) -> Reach {
        let is_anothers = || {
            let mut others = self.catalog.all.around(file);
            others.any(|it| {
                it.ecosystem.owns(file) && self.tested.contains(&(&it.dir, it.ecosystem.name))
            })
        };
        let is_shared = dir == ROOT || !self.catalog.listed.at(dir).is_empty();
        if ecosystem.owns(file) {
            Reach::Surely
        } else if (self.root_has_checks && layout::is_prose(file))
            || (is_shared && !ecosystem.is_neutral() && is_anothers())
        {
            Reach::No
        } else if (is_shared && self.root_has_checks) || (ecosystem.is_neutral() && is_anothers()) {
            Reach::Perhaps
        } else {
            Reach::Surely
        }
    }

    /// The changed file that bears most on a project.
    fn nearest(&self, dir: &str, ecosystem: &Profile) -> Option<(Reach, &str)> {
        let files = self.beneath.get(dir)?.iter().map(|it| (self.reach(dir, ecosystem, it), *it));
        files.clone().find(|it| it.0 == Reach::Surely).or_else(|| files.max())
    }

    /// Why the changes call for a local task, if they do.
    pub fn why(&self, task: &Task) -> Option<String> {
        let (all, dir) = (&self.catalog.all, task.workspace.as_str());
        if let Some((reach, file)) = self.nearest(dir, task.ecosystem)
            && (reach == Reach::Surely
                || (reach == Reach::Perhaps && task.can_start(&self.catalog.root)))
        {
            return Some(format!("{} changed", if dir == ROOT { file } else { dir }));
        }
        let is_its =
            |at: &&usize| task.ecosystem.is_neutral() || all.list[**at].ecosystem == task.ecosystem;
        all.at(dir).iter().filter(is_its).find_map(|at| {
            let through =
                self.affected.get(at).filter(|from| *from != at).map(|it| &*all.list[*it].dir);
            Some(match through.or(self.reading.get(at).copied())? {
                ROOT => "depends on the root".to_owned(),
                path => format!("depends on {path}"),
            })
        })
    }

    /// What is wrong with the projects that are reached.
    pub fn troubles(&self) -> impl Iterator<Item = &Diagnostic> {
        let is_reached = |dir, it| self.nearest(dir, it).is_some_and(|it| it.0 == Reach::Surely);
        let troubles = self.catalog.troubles.iter();
        troubles.filter(move |(it, _)| is_reached(&it.dir, it.ecosystem)).map(|(_, it)| it)
    }
}

impl super::Member {
    /// What a local member depends on by path, which no member need own. The folders around it are
    /// left to the edges, or every change would reach it.
    pub(super) fn paths_read(&self) -> impl Iterator<Item = &str> {
        let paths = self.needs.iter().chain(&self.reads).map(String::as_str);
        paths.filter(|path| self.is_local && !holds(path, &self.dir))
    }
}
