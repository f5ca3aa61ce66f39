//! Scripts, targets and recipes that call each other, and which of them a plan may choose.

pub mod calls;
pub mod hazards;
pub mod words;

use std::collections::BTreeSet;

use self::calls::ScriptCall;
use super::{Purpose, ROOT, Task};
use crate::base::graph;

#[derive(Default)]
pub struct Script {
    pub name: String,
    pub calls: Vec<usize>,
    /// What it asks any tool to run, which may be in another manifest.
    pub asks_for: Vec<ScriptCall>,
    pub works: bool,
    pub hazardous: bool,
}

impl Script {
    pub fn new(name: &str) -> Script {
        Script { name: name.into(), hazardous: words::hazardous_name(name), ..Script::default() }
    }

    /// Takes in the commands of a recipe, in which `runners` call the others in the same file.
    pub fn read(&mut self, body: &str, runners: &[&str], find: impl Fn(&str) -> Option<usize>) {
        self.asks_for.extend(calls::found(body, ROOT));
        let moved = body.contains("cd ");
        for words in words::commands(body) {
            self.hazardous |= words::hazardous(&words);
            let elsewhere = |word: &String| {
                ["-C", "-f", "--dir", "--file", "--justfile"]
                    .iter()
                    .any(|flag| word.starts_with(flag))
            };
            let before = self.calls.len();
            if runners.contains(&words[0].as_str()) && !words.iter().any(elsewhere) {
                self.calls.extend(words[1..].iter().filter_map(|word| find(word)));
            }
            self.works |= !words::idle(&words) && (self.calls.len() == before || moved);
        }
    }

    pub fn judge(&self, task: &mut Task) {
        task.automatic &= self.works && !self.hazardous && !words::manual_name(&self.name);
        if !self.works {
            task.unrunnable = Some("it runs nothing");
        }
    }
}

/// For each script, whether it or anything beneath it is `marked`.
pub fn beneath(scripts: &[Script], marked: impl Fn(usize) -> bool) -> Vec<bool> {
    let callers = graph::reversed(scripts.iter().map(|script| &script.calls));
    let mut found = vec![false; scripts.len()];
    let starts = (0..scripts.len()).filter(|at| marked(*at));
    graph::reach(starts, |at| callers[at].iter().copied()).for_each(|(at, _)| found[at] = true);
    found
}

/// Makes each script answer for those it calls.
pub fn settle(scripts: &mut [Script]) {
    let works = beneath(scripts, |at| scripts[at].works);
    let hazardous = beneath(scripts, |at| scripts[at].hazardous);
    for (at, script) in scripts.iter_mut().enumerate() {
        (script.works, script.hazardous) = (works[at], hazardous[at]);
    }
}

/// Among one manifest's tasks, `test:unit` and its like are chosen only if `test` cannot be.
pub fn prefer_usual_names(tasks: &mut [Task]) {
    let usual = |task: &Task| words::purpose(&task.name).1;
    // A format check is no substitute for a linter.
    let leads = |task: &&Task| task.automatic && usual(task) && !task.name.starts_with('f');
    let served: BTreeSet<Purpose> = tasks.iter().filter(leads).map(|task| task.purpose).collect();
    for task in tasks {
        task.automatic &= usual(task) || !served.contains(&task.purpose);
    }
}
