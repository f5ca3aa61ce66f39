//! From changed files to tasks.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::local::Reached;
use super::parts::{LOCKS, locks};
use super::{Catalog, CheckPlan, Diagnostic, PlanGoal, Purpose, ROOT, Task};
use crate::domain::TaskId;

const UNKNOWN: &str = "what changed is not known";

/// What the changes are to the root's workspaces.
struct Impact<'a> {
    parts: BTreeSet<&'a str>,
    /// Why every member is affected, if it is.
    everything: Option<String>,
    /// The affected members, each with the one that it is affected through.
    affected: HashMap<usize, usize>,
}

impl Catalog {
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
        let (impact, reached) = (self.impact(changed), changed.map(|it| Reached::by(self, it)));
        let choose = |task: &Task| match &reached {
            _ if task.required => Some("required by scope.toml".into()),
            _ if !task.automatic || !goal.wants(task.purpose) => None,
            None => Some(UNKNOWN.to_owned()),
            Some(reached) if task.is_local => reached.why(task),
            Some(_) => self.why(task, &impact),
        };
        let mut reasons: Vec<_> = self.tasks.iter().map(choose).collect();
        let mut workspaces = self.affected_workspaces(&impact);
        let local =
            self.tasks.iter().zip(&reasons).filter(|(task, why)| task.is_local && why.is_some());
        workspaces.extend(local.map(|(task, _)| task.workspace.clone()));
        self.drop_repeats(&mut reasons);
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
        let tasks = self.tasks.iter().zip(reasons).filter_map(|(task, why)| Some((task, why?)));
        let tasks: Vec<_> = tasks.collect();
        let mut diagnostics = match &reached {
            Some(reached) => self.diagnostics.iter().chain(reached.troubles()).cloned().collect(),
            None => self.all_diagnostics(),
        };
        let absent =
            tasks.iter().filter(|(task, _)| task.is_absent).map(|(task, _)| &task.manifest);
        diagnostics.extend(BTreeSet::from_iter(absent).into_iter().map(|file| Diagnostic {
            file: file.clone(),
            message:
                "it is not in this sparse checkout; `git sparse-checkout add` brings it in".into(),
        }));
        CheckPlan { affected_workspaces: workspaces.into_iter().collect(), tasks, diagnostics }
    }

    fn impact(&self, changed: Option<&[String]>) -> Impact<'_> {
        let files = changed.unwrap_or_default();
        let parts: BTreeSet<_> = files.iter().filter_map(|file| self.part(file)).collect();
        let at_root = files.iter().filter(|file| self.part(file) == Some(ROOT)).min();
        let everything = match changed {
            None => Some(UNKNOWN.to_owned()),
            Some(_) => at_root.map(|file| format!("{file} changed")),
        };
        let affected =
            self.listed.affected(parts.iter().flat_map(|it| self.listed.at(it)).copied());
        Impact { parts, everything, affected }
    }

    /// Why the changes call for a task of the root's workspaces, if they do.
    fn why(&self, task: &Task, Impact { parts, everything, affected }: &Impact) -> Option<String> {
        let dir = |at: usize| self.listed.list[at].dir.as_str();
        let Some(seen) = self.seen_by(task) else {
            return everything.clone().or_else(|| parts.first().map(|part| changed_part(part)));
        };
        let through = seen.iter().find_map(|at| Some((*at, *affected.get(at)?)));
        let member = through.and_then(|(at, from)| match (at == from, dir(from)) {
            (true, ROOT) => None,
            (true, dir) => Some(changed_part(dir)),
            (false, ROOT) => Some("depends on the root".into()),
            (false, needed) if dir(at) == ROOT && task.workspace != ROOT => {
                Some(format!("the root depends on {needed}, so every member can use it"))
            }
            (false, dir) => Some(format!("depends on {dir}")),
        });
        let lock = || locks(task, false).find(|lock| parts.contains(lock)).map(changed_part);
        member.or_else(|| everything.clone()).or_else(lock)
    }

    fn affected_workspaces(&self, impact: &Impact) -> BTreeSet<String> {
        let locked: Vec<_> = LOCKS.iter().filter(|it| impact.parts.contains(&*it.1)).collect();
        let affected = self.listed.list.iter().enumerate().filter(|(at, member)| {
            impact.everything.is_some()
                || impact.affected.contains_key(at)
                || locked.iter().any(|lock| lock.0 == member.ecosystem)
        });
        affected.filter(|(_, it)| !it.is_outside()).map(|(_, it)| it.dir.clone()).collect()
    }

    /// Where a workspace's own task and its members' tasks do the same work, keeps one of the two:
    /// the workspace's if it orders them by itself, and otherwise the members'.
    fn drop_repeats(&self, reasons: &mut [Option<String>]) {
        let (mut ordered, mut in_members) = (HashSet::new(), HashSet::new());
        for (task, _) in self.tasks.iter().zip(&*reasons).filter(|(_, why)| why.is_some()) {
            ordered.extend(task.orders.iter().map(|name| task.in_workspace(name)));
            in_members.extend((task.workspace != task.top).then(|| task.in_workspace(&task.name)));
        }
        for (task, why) in self.tasks.iter().zip(reasons).filter(|(task, _)| !task.required) {
            let is_planned = |name: &String| in_members.contains(&task.in_workspace(name));
            let is_repeat = match task.workspace == task.top {
                true => !task.fans_out.is_empty() && task.fans_out.iter().all(is_planned),
                false => !task.is_absent && ordered.contains(&task.in_workspace(&task.name)),
            };
            why.take_if(|_| is_repeat);
        }
    }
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
            PlanGoal::Verify => purpose.is_check(),
            PlanGoal::Build => purpose == Purpose::Build,
            PlanGoal::All => true,
        }
    }
}
