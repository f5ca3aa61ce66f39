//! The changed source files that a plan's tests say nothing about.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::files::upwards;
use super::scripts::words::is_among;
use super::{Catalog, Member, Profile, Purpose, ROOT, Sight, Task, ecosystems, layout};
use crate::base::text;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Unchecked {
    pub file: String,
    pub reason: String,
}

/// What the planned tests of one ecosystem cover.
#[derive(Default)]
struct Cover<'a> {
    /// The folders of members.
    members: HashSet<&'a str>,
    /// Folders with all that they hold, and single files.
    paths: HashSet<&'a str>,
}

impl Catalog {
    /// The source files among `changed` that no test among `planned` can be taken to cover.
    /// If what changed is not known, any file may have.
    pub fn unchecked(&self, changed: Option<&[String]>, planned: &[&Task]) -> Vec<Unchecked> {
        let tests = self.tests_run_by(planned);
        let neutral =
            self.cover(tests.iter().copied().filter(|it| it.ecosystem.is_neutral()), None);
        let mut covers = HashMap::new();
        for language in ecosystems::profiles().filter(|it| !it.is_neutral()) {
            let is_its = |it: &&Task| it.ecosystem == language || it.runs.contains(&language);
            let its: Vec<_> = tests.iter().copied().filter(is_its).collect();
            if !its.is_empty() {
                covers.insert(language.name, self.cover(its.into_iter(), Some(language)));
            }
        }
        let strays: HashSet<_> = self.strays.iter().map(|(dir, it)| (&**dir, it.name)).collect();
        let tested: HashSet<_> = tests.iter().map(|it| it.workspace.as_str()).collect();
        let why = |file: &str| {
            let extension = layout::extension(file);
            let languages = Vec::from_iter(ecosystems::profiles().filter(|it| it.is_source(file)));
            let is_source =
                !languages.is_empty() || is_among(layout::OTHER_SOURCES, &extension.to_lowercase());
            let owner = self.all.owners_or_root(file).first().map(|at| &*self.all.list[*at].dir);
            if !is_source || self.is_inert(file) || neutral.has(file, owner) {
                return None;
            }
            if layout::is_test_data(file)
                && upwards(file).chain([ROOT]).any(|it| tested.contains(it))
            {
                return None;
            }
            let mut reason = format!("no planned test runs .{extension} files");
            for (name, cover) in languages.iter().filter_map(|it| covers.get_key_value(it.name)) {
                let is_member = |dir: &str| {
                    self.all.at(dir).iter().any(|at| self.all.list[*at].ecosystem.name == *name)
                };
                let mut around = upwards(file).chain([ROOT]);
                let home = around.find(|dir| is_member(dir) || strays.contains(&(dir, name)));
                reason = match home.unwrap_or(layout::parent(file)) {
                    _ if cover.has(file, home) => return None,
                    ROOT => "no planned test covers the root's own files".to_owned(),
                    dir if strays.contains(&(dir, name)) => {
                        format!("{} is a project of its own, and not a member", text::name(dir))
                    }
                    dir => format!("no planned test covers {}", text::name(dir)),
                };
            }
            Some(reason)
        };
        let unchecked = |file: &str| Some(Unchecked { reason: why(file)?, file: file.into() });
        match (changed, &self.listing) {
            (Some(files), _) => files.iter().filter_map(|file| unchecked(file)).collect(),
            (None, Some(all)) => all.starting(String::new()).filter_map(unchecked).collect(),
            (None, None) => Vec::new(),
        }
    }

    /// The tests among `planned`, with its members' tests in place of a script that only runs
    /// those.
    fn tests_run_by<'a>(&'a self, planned: &[&'a Task]) -> Vec<&'a Task> {
        let is_test = |task: &&Task| task.purpose == Purpose::Test && task.unrunnable.is_none();
        let (mut tests, mut in_members) = (Vec::new(), HashSet::new());
        for task in planned {
            let names = task.fans_out.iter().chain(&task.orders);
            in_members.extend(names.map(|name| task.in_workspace(name)));
            tests.extend((!task.only_delegates).then_some(*task));
        }
        let is_run =
            |it: &&Task| it.workspace != it.top && in_members.contains(&it.in_workspace(&it.name));
        tests.into_iter().chain(self.tasks.iter().filter(is_run)).filter(is_test).collect()
    }

    /// `language` is `None` for tests in any.
    fn cover<'a>(
        &'a self,
        tests: impl Iterator<Item = &'a Task>,
        language: Option<&Profile>,
    ) -> Cover<'a> {
        let (all, mut cover, mut starts) = (&self.all, Cover::default(), Vec::new());
        let is_in_language = |it: &Member| language.is_none_or(|language| it.ecosystem == language);
        for task in tests {
            let (dir, before) = (task.workspace.as_str(), starts.len());
            starts.extend(all.at(dir).iter().filter(|at| is_in_language(&all.list[**at])));
            if starts.len() == before || language.is_none() {
                cover.paths.insert(dir);
            } else if task.ecosystem.sight != Sight::Own {
                // Such a tool finds the tests in all of its workspace, but not in another project.
                let is_its = |it: &Member| is_in_language(it) && it.top == task.top;
                starts.extend(all.beneath(dir).filter(|at| is_its(&all.list[*at])));
            }
        }
        for member in all.with_dependencies(starts).map(|at| &all.list[at]) {
            cover.members.insert(&member.dir);
            cover.paths.extend(member.paths_read().filter(|path| all.at(path).is_empty()));
        }
        cover
    }
}

impl Cover<'_> {
    /// `home` is the folder of the project that the file is in.
    fn has(&self, file: &str, home: Option<&str>) -> bool {
        home.is_some_and(|dir| self.members.contains(dir))
            || upwards(file).chain([ROOT]).any(|path| self.paths.contains(path))
    }
}
