//! The scripts of a workspace's packages, and which of them run each other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{FILE, PROFILE, Package, orchestrators};
use crate::base::graph;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{Files, entries, inside};
use crate::tasks::catalog::scripts::words::{self, NODE_MANAGERS, is_among};
use crate::tasks::catalog::scripts::{self, Script, calls};
use crate::tasks::catalog::{Task, digest};

/// Past this many called scripts, a digest covers them all, which keeps long chains linear.
const FOLLOWED: usize = 64;

/// Whether a command has one of the `wanted` words or options.
fn has(words: &[String], wanted: &str) -> bool {
    words.iter().any(|word| is_among(wanted, word.split('=').next().unwrap_or("")))
}

/// Whether a command is turbo, Nx or Lerna, which run each member's script after what it needs.
fn orchestrates(words: &[String]) -> bool {
    let reach = if NODE_MANAGERS.contains(&words[0].as_str()) { 3 } else { 1 };
    words.iter().take(reach).any(|word| is_among("turbo lerna nx", word))
}

/// Whether a command runs scripts in other members.
fn fans_out(words: &[String]) -> bool {
    let names_members = has(words, "-r --recursive --filter -F --workspaces -ws")
        || has(words, "--workspace workspaces workspace")
        || (words[0] == "npm" && has(words, "-w"));
    orchestrates(words)
        || (NODE_MANAGERS.contains(&words[0].as_str()) && !has(words, "exec") && names_members)
}

/// Whether a command that fans out runs every member's script, and runs it as it is written.
fn reaches_all(words: &[String]) -> bool {
    !(has(words, "-w --workspace workspace --filter --filter-prod -F --scope --ignore --")
        || has(words, "--no-private --include --exclude --from --since --affected --only")
        || (has(words, "nx") && (!has(words, "run-many") || has(words, "-p --projects"))))
}

/// The scripts among `own` that a command runs.
fn called(words: &[String], own: &BTreeMap<&str, usize>) -> Vec<usize> {
    let mut arguments = words[1..].iter().filter(|word| !word.starts_with('-')).map(String::as_str);
    match words[0].as_str() {
        "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" | "concurrently" => arguments
            .map(|word| {
                word.split_once(':')
                    .filter(|(manager, _)| NODE_MANAGERS.contains(manager))
                    .map_or(word, |(_, name)| name)
            })
            .flat_map(|word| match word.split_once('*') {
                Some((start, _)) => own
                    .range(start..)
                    .take_while(|(name, _)| name.starts_with(start))
                    .map(|(_, at)| *at)
                    .collect::<Vec<_>>(),
                None => word
                    .rsplit(' ')
                    .next()
                    .and_then(|name| own.get(name))
                    .copied()
                    .into_iter()
                    .collect(),
            })
            .collect(),
        // This is bun's own test runner, not the script.
        "bun" if words.get(1).is_some_and(|word| word == "test") => Vec::new(),
        first
            if NODE_MANAGERS.contains(&first)
                || (first == "node" && words.iter().any(|word| word == "--run")) =>
        {
            let name = arguments.find(|word| !["run", "run-script"].contains(word));
            name.and_then(|name| own.get(name)).copied().into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// What one script does in the other members.
#[derive(Clone, Default)]
struct FanOut {
    /// The names of the scripts that it runs there.
    names: BTreeSet<String>,
    /// Those of them that it has an orchestrator run in all.
    ordered: BTreeSet<String>,
    /// Whether running the members' scripts one by one would not be the same.
    is_particular: bool,
    /// Whether it may run targets that are no scripts, as Nx can.
    has_other_targets: bool,
}

/// The scripts of all packages, the top's first.
#[derive(Default)]
struct Scripts<'a> {
    all: Vec<Script>,
    bodies: Vec<&'a str>,
    /// For each package, its scripts by name.
    owned: Vec<BTreeMap<&'a str, usize>>,
    in_members: HashMap<&'a str, Vec<usize>>,
    fan_outs: Vec<FanOut>,
}

impl<'a> Scripts<'a> {
    fn add(&mut self, name: &'a str, body: &'a str, dir: &str) {
        let (at, mut script) = (self.all.len(), Script::new(name));
        script.note_tools(body, dir);
        self.owned.last_mut().map(|own| own.insert(name, at));
        if self.owned.len() > 1 {
            self.in_members.entry(name).or_default().push(at);
        }
        self.all.push(script);
        self.bodies.push(body);
        self.fan_outs.push(FanOut::default());
    }

    /// Finds what the script `at` of `package` calls.
    fn follow(&mut self, files: &mut Files, package: usize, at: usize) {
        let (script, own, fan_out) =
            (&mut self.all[at], &self.owned[package], &mut self.fan_outs[at]);
        let hooks = ["pre", "post"].map(|hook| format!("{hook}{}", script.name));
        script.calls.extend(hooks.iter().filter_map(|hook| own.get(hook.as_str())));
        let mut moved = false;
        for words in words::commands(self.bodies[at]) {
            script.hazardous |= words::hazardous(&words);
            moved |= words[0] == "cd";
            let elsewhere = moved || calls::names_folder(&words);
            let optional = NODE_MANAGERS.contains(&words[0].as_str())
                && !elsewhere
                && has(&words, "--if-present");
            if package > 0 || !fans_out(&words) || (self.owned.len() == 1 && !orchestrates(&words))
            {
                let calls =
                    if elsewhere || fans_out(&words) { Vec::new() } else { called(&words, own) };
                let skipped = optional && !fans_out(&words);
                script.works |= !words::idle(&words)
                    && !skipped
                    && (calls.is_empty() || words[0] == "concurrently");
                script.calls.extend(calls.iter().filter(|_| files.admit_links(FILE, 1)));
                continue;
            }
            let before = script.calls.len();
            let names = words[1..].iter().flat_map(|word| word.rsplit('=').take(1));
            let is_whole = !elsewhere && reaches_all(&words);
            for name in names.flat_map(|word| word.split(',')) {
                fan_out.ordered.extend((is_whole && orchestrates(&words)).then(|| name.to_owned()));
                if let Some(theirs) = self.in_members.get(name) {
                    fan_out.names.insert(name.into());
                    script.calls.extend(theirs.iter().take_while(|_| files.admit_links(FILE, 1)));
                }
            }
            fan_out.is_particular |= !is_whole || orchestrates(&words);
            fan_out.has_other_targets |= has(&words, "nx");
            // Nx has targets that are not scripts, and a manager can run a member's tool.
            let names_itself =
                words.contains(&script.name) && !has(&words, "nx") && self.owned.len() > 1;
            script.works |= script.calls.len() == before && !optional && !names_itself;
        }
    }
}

/// `packages` starts with the workspace's top.
pub fn read(found: &mut Discovery, packages: &[Package], manager: &str) -> Vec<Task> {
    let top = packages[0].dir.as_str();
    let offers = orchestrators::offers(&found.files, packages, manager);
    let (mut scripts, mut dirs) = (Scripts::default(), Vec::new());
    for Package { dir, manifest, .. } in packages {
        scripts.owned.push(BTreeMap::new());
        let declared =
            entries(&manifest["scripts"]).filter_map(|(name, it)| Some((&**name, it.as_str()?)));
        let offered = offers.iter().filter(|_| dir == top).map(|it| (&*it.name, &*it.script));
        for (name, body) in
            declared.filter(|(name, _)| !name.starts_with(['-', '/'])).chain(offered)
        {
            scripts.add(name, body, dir);
            dirs.push(dir.as_str());
        }
    }
    for (package, own) in scripts.owned.clone().iter().enumerate() {
        own.values().for_each(|at| scripts.follow(&mut found.files, package, *at));
    }
    let Scripts { mut all, bodies, owned, fan_outs, .. } = scripts;
    let does_more = scripts::beneath(&all, |at| {
        dirs[at] == top && (all[at].works || fan_outs[at].is_particular)
    });
    let does_its_own = scripts::beneath(&all, |at| {
        dirs[at] == top && (all[at].works || fan_outs[at].has_other_targets)
    });
    scripts::settle(&mut all);
    let offer = |at: usize| offers.iter().find(|it| dirs[at] == top && it.name == all[at].name);
    let everything = digest((0..all.len()).filter(|at| offer(*at).is_none()).map(|at| bodies[at]));
    let mut tasks = Vec::new();
    for (Package { dir, manifest, .. }, own) in packages.iter().zip(&owned) {
        for (name, &at) in own.iter().filter(|(_, at)| !bodies[**at].contains("no test specified"))
        {
            let texts = |reached: BTreeSet<usize>| {
                digest(reached.iter().flat_map(|at| [&*all[*at].name, bodies[*at]]))
            };
            let definition = followed(&all, at).map_or_else(|| everything.clone(), texts);
            let (purpose, command) = match offer(at) {
                Some(offer) => (offer.purpose, offer.command.clone()),
                None => (words::purpose(name).0, vec![manager, "run", name]),
            };
            let task = Task::new(&PROFILE, name, dir, &inside(dir, FILE), purpose);
            let mut task = task.running(&command, &definition);
            task.package_name = manifest["name"].as_str().map(Into::into);
            all[at].judge(&mut task);
            task.only_delegates = dir == top && !does_its_own[at];
            let onward = |at: usize| all[at].calls.iter().copied().filter(|it| dirs[*it] == top);
            for (step, _) in graph::reach([at], onward).take(FOLLOWED).filter(|_| dir == top) {
                task.fans_out
                    .extend(fan_outs[step].names.iter().filter(|_| !does_more[at]).cloned());
                task.orders.extend(fan_outs[step].ordered.iter().cloned());
            }
            tasks.push(task);
        }
    }
    orchestrators::drop_needless(&mut tasks, &offers);
    found.hazards.add("node", all, top, |at| dirs[at], None);
    tasks
}

/// A script and all that it calls, unless they are too many.
fn followed(scripts: &[Script], start: usize) -> Option<BTreeSet<usize>> {
    let reached = graph::reach([start], |at| scripts[at].calls.iter().copied());
    let reached: BTreeSet<_> = reached.map(|(at, _)| at).take(FOLLOWED + 1).collect();
    (reached.len() <= FOLLOWED).then_some(reached)
}
