//! Following calls from one manifest into another, so that no plan chooses a task that ends in a
//! hazard.

use std::collections::HashMap;

use super::calls::{RunsIn, ScriptCall};
use super::{Script, beneath, words};
use crate::tasks::catalog::{Profile, Task};

/// The scripts, targets and recipes of every manifest, as one graph.
#[derive(Default)]
pub struct Hazards {
    scripts: Vec<Script>,
    /// What each call runs.
    index: HashMap<ScriptCall, usize>,
}

impl Hazards {
    /// Takes in one tool's scripts. `dir` gives the folder of each, and `default` is the one that
    /// runs at `top` when none is named.
    pub fn add<'a>(
        &mut self,
        source: &'static str,
        scripts: Vec<Script>,
        top: &str,
        dir: impl Fn(usize) -> &'a str,
        default: Option<usize>,
    ) {
        let first = self.scripts.len();
        let call = |workspace, name: &str| ScriptCall { source, workspace, name: name.into() };
        let mut in_members = Vec::new();
        for (at, mut script) in scripts.into_iter().enumerate() {
            script.calls.iter_mut().for_each(|callee| *callee += first);
            self.index.insert(call(RunsIn::Folder(dir(at).into()), &script.name), first + at);
            if dir(at) != top {
                in_members.push((call(RunsIn::Members, &script.name), first + at));
            }
            self.scripts.push(script);
        }
        self.index.extend(default.map(|at| (call(RunsIn::Folder(top.into()), ""), first + at)));
        // One script stands for all the members' scripts of a name, which keeps the edges few.
        for (call, at) in in_members {
            let all = *self.index.entry(call).or_insert_with(|| {
                self.scripts.push(Script::default());
                self.scripts.len() - 1
            });
            self.scripts[all].calls.push(at);
        }
    }

    /// Rules out the tasks that end in a hazard, and notes which of `languages` each one tests.
    pub fn judge(mut self, tasks: &mut [Task], languages: &[&'static Profile]) {
        // Before the calls into other folders are added.
        let runs = |language| beneath(&self.scripts, |at| self.scripts[at].tests(language));
        let runs: Vec<_> = languages.iter().map(|it| (*it, runs(it))).collect();
        for script in &mut self.scripts {
            for call in &script.asks_for {
                match self.index.get(call) {
                    Some(at) => script.calls.push(*at),
                    None => script.hazardous |= words::hazardous_unread(&call.name),
                }
            }
        }
        let hazardous = beneath(&self.scripts, |at| self.scripts[at].hazardous);
        for task in tasks {
            let workspace = RunsIn::Folder(task.workspace.clone());
            let call = ScriptCall { source: task.source, workspace, name: task.name.clone() };
            if let Some(&at) = self.index.get(&call) {
                task.automatic &= !hazardous[at];
                task.runs = runs.iter().filter(|(_, runs)| runs[at]).map(|(it, _)| *it).collect();
            }
        }
    }
}
