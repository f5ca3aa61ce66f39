//! Scripts, targets and recipes that call each other, and which of them a plan may choose.

pub mod calls;
pub mod hazards;
pub mod words;

use std::collections::BTreeSet;

use self::calls::ScriptCall;
use super::{Profile, Purpose, Task, layout};
use crate::base::graph;

#[derive(Default)]
pub struct Script {
    pub name: String,
    pub calls: Vec<usize>,
    /// What it asks any tool to run, which may be in another manifest.
    pub asks_for: Vec<ScriptCall>,
    /// The words that may be programs which it runs in its own folder, and `WORD:test` too for
    /// those of a command that asks for tests.
    pub programs: Vec<String>,
    pub works: bool,
    pub hazardous: bool,
}

impl Script {
    pub fn new(name: &str) -> Script {
        Script { name: name.into(), hazardous: words::hazardous_name(name), ..Script::default() }
    }

    /// Notes what `body`, which starts in `dir`, has other tools do.
    pub fn note_tools(&mut self, body: &str, dir: &str) {
        self.asks_for.extend(calls::found(body, dir));
        for words in words::commands(body).iter().filter(|_| !body.contains("cd ")) {
            let has = |wanted| words.iter().any(|it| words::is_among(wanted, it));
            if !words::idle(words) && !has("install add") {
                let programs = words.iter().map(|it| layout::file_name(it));
                let testing = programs.clone().filter(|_| has("test nextest spec verify"));
                self.programs.extend(testing.map(|it| format!("{it}:test")));
                self.programs.extend(programs.map(Into::into));
            }
        }
    }

    /// Whether its own commands run the tests of `language`.
    pub fn tests(&self, language: &Profile) -> bool {
        self.programs.iter().any(|it| words::is_among(language.programs, it))
    }

    /// Takes in the commands of a recipe, in which `runners` call the others in the same file.
    pub fn read(
        &mut self,
        body: &str,
        dir: &str,
        runners: &[&str],
        find: impl Fn(&str) -> Option<usize>,
    ) {
        self.note_tools(body, dir);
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
    // A task whose name does not give its purpose was not named by the project.
    let usual = |task: &Task| words::purpose(&task.name) != (task.purpose, false);
    // A format check is no substitute for a linter.
    let leads = |task: &&Task| {
        task.automatic && words::purpose(&task.name).1 && !task.name.starts_with('f')
    };
    let served: BTreeSet<Purpose> = tasks.iter().filter(leads).map(|task| task.purpose).collect();
    for task in tasks {
        task.automatic &= usual(task) || !served.contains(&task.purpose);
    }
}
