//! `package.json` and the workspaces of npm, yarn, pnpm and bun.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::Ecosystem;
use crate::base::graph;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{Files, entries, inside, join};
use crate::tasks::catalog::members::Package;
use crate::tasks::catalog::scripts::words::{self, NODE_MANAGERS};
use crate::tasks::catalog::scripts::{self, Script, calls};
use crate::tasks::catalog::{Profile, Purpose, ROOT, Sight, Task, digest};

const FILE: &str = "package.json";
const PNPM: &str = "pnpm-workspace.yaml";
/// Past this many called scripts, a digest covers them all, which keeps long chains linear.
const FOLLOWED: usize = 64;

pub struct Node;

static PROFILE: Profile = Profile {
    name: "node",
    manifests: "package.json pnpm-workspace.yaml",
    lockfiles: "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml \
                bun.lock bun.lockb",
    sight: Sight::Anything,
};

impl Ecosystem for Node {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery) {
        let files = &mut found.files;
        let (root, pnpm) = (files.table(FILE), files.table(PNPM));
        if root.is_none() && pnpm.is_none() {
            return;
        }
        let root = root.unwrap_or_default();
        let (file, list) = match (&pnpm, &root["workspaces"]) {
            (Some(pnpm), _) if !pnpm["packages"].is_null() => (PNPM, &pnpm["packages"]),
            (_, table) if table.is_object() => (FILE, &table["packages"]),
            (_, list) => (FILE, list),
        };
        let (mut dirs, mut excluded) = (BTreeSet::new(), BTreeSet::from([ROOT.to_owned()]));
        for pattern in files.patterns(file, list) {
            match pattern.strip_prefix('!').filter(|rest| !rest.starts_with('(')) {
                Some(pattern) => excluded.extend(files.expand(file, pattern)),
                None => dirs.extend(files.expand(file, pattern)),
            }
        }
        let manager = manager(files, &root);
        let mut members = vec![(ROOT.to_owned(), root.clone())];
        for dir in dirs.difference(&excluded) {
            if let Some(manifest) = files.table(&inside(dir, FILE))
                && files.admit(dir, file)
            {
                members.push((dir.clone(), manifest));
            }
        }
        let mut named: HashMap<&str, Vec<&str>> = HashMap::new();
        for (dir, manifest) in &members {
            if let Some(name) = manifest["name"].as_str() {
                named.entry(name).or_default().push(dir);
            }
            if !manifest["scripts"].is_null() && !manifest["scripts"].is_object() {
                files.report(&inside(dir, FILE), "its scripts are not an object");
            }
        }
        add_tasks(found, &members, manager);
        let package = |(dir, manifest): &(String, Value)| Package {
            dir: dir.clone(),
            ecosystem: &PROFILE,
            needs: needs(&mut found.files, dir, manifest, &named),
        };
        found.packages.extend(members.iter().map(package));
        order_builds(found);
    }
}

fn manager(files: &Files, root: &Value) -> &'static str {
    let declared = root["packageManager"].as_str().and_then(|value| value.split('@').next());
    let signs = [
        (PNPM, "pnpm"),
        ("pnpm-lock.yaml", "pnpm"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("yarn.lock", "yarn"),
    ];
    let found = || signs.into_iter().find(|(file, _)| files.has(file)).map(|(_, name)| name);
    NODE_MANAGERS.into_iter().find(|name| Some(*name) == declared).or_else(found).unwrap_or("npm")
}

fn needs(
    files: &mut Files,
    dir: &str,
    manifest: &Value,
    named: &HashMap<&str, Vec<&str>>,
) -> Vec<(String, bool)> {
    let mut needs = Vec::new();
    for field in ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"] {
        let required = field == "dependencies";
        for (key, spec) in entries(&manifest[field]) {
            let name = match spec.as_str().and_then(|spec| spec.split_once(':')) {
                Some((kind, path))
                    if ["file", "link", "portal"].contains(&kind)
                        || (kind == "workspace" && path.starts_with('.')) =>
                {
                    needs.extend(join(dir, path).map(|dir| (dir, required)));
                    continue;
                }
                Some(("workspace", alias)) => {
                    alias.rsplit_once('@').map_or(key.as_str(), |(name, _)| name)
                }
                _ => key,
            };
            if let Some(dirs) = named.get(name).filter(|dirs| files.admit_links(FILE, dirs.len())) {
                needs.extend(dirs.iter().map(|dir| (dir.to_string(), required)));
            }
        }
    }
    needs
}

/// Whether a command runs scripts in other members.
fn fans_out(words: &[String]) -> bool {
    let has = |wanted: &[&str]| {
        words.iter().any(|word| wanted.contains(&word.split('=').next().unwrap_or("")))
    };
    let flags = [
        "-r",
        "--recursive",
        "--filter",
        "-F",
        "--workspaces",
        "-ws",
        "--workspace",
        "workspaces",
        "workspace",
    ];
    let managed = NODE_MANAGERS.contains(&words[0].as_str());
    let runner = words
        .iter()
        .take(if managed { 3 } else { 1 })
        .any(|word| ["turbo", "lerna", "nx"].contains(&word.as_str()));
    runner || (managed && !has(&["exec"]) && (has(&flags) || (words[0] == "npm" && has(&["-w"]))))
}

/// Whether a command that fans out runs every member's script, and runs it as it is written.
fn reaches_all(words: &[String]) -> bool {
    let has = |wanted: &str| {
        words.iter().any(|word| wanted.split(' ').any(|one| word.split('=').next() == Some(one)))
    };
    let selects =
        has("-w --workspace workspace --filter --filter-prod -F --scope --ignore --no-private")
            || has("--include --exclude --from --since --affected")
            || (has("nx") && (!has("run-many") || has("-p --projects")));
    !selects && !has("--")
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

/// `members` starts with the root.
fn add_tasks(found: &mut Discovery, members: &[(String, Value)], manager: &str) {
    let Discovery { files, tasks, hazards, fan_outs, .. } = found;
    let (mut scripts, mut bodies, mut owned) = (Vec::new(), Vec::new(), Vec::new());
    let mut dirs = Vec::new();
    let mut in_members: HashMap<&str, Vec<usize>> = HashMap::new();
    for (dir, manifest) in members {
        let mut own = BTreeMap::new();
        for (name, body) in entries(&manifest["scripts"]) {
            let Some(body) = body.as_str().filter(|_| !name.starts_with(['-', '/'])) else {
                continue;
            };
            own.insert(name.as_str(), scripts.len());
            if dir != ROOT {
                in_members.entry(name).or_default().push(scripts.len());
            }
            scripts.push(Script { asks_for: calls::found(body, dir), ..Script::new(name) });
            dirs.push(dir.as_str());
            bodies.push(body);
        }
        owned.push(own);
    }
    let mut fanned = vec![BTreeSet::new(); scripts.len()];
    let mut selective = vec![false; scripts.len()];
    for (member, own) in owned.iter().enumerate() {
        for (name, &at) in own {
            let script = &mut scripts[at];
            script.calls.extend(
                ["pre", "post"].iter().filter_map(|hook| own.get(format!("{hook}{name}").as_str())),
            );
            let mut moved = false;
            for words in words::commands(bodies[at]) {
                script.hazardous |= words::hazardous(&words);
                moved |= words[0] == "cd";
                let elsewhere = moved || calls::names_folder(&words);
                let optional = NODE_MANAGERS.contains(&words[0].as_str())
                    && !elsewhere
                    && words.iter().any(|word| word == "--if-present");
                if member == 0 && members.len() > 1 && fans_out(&words) {
                    let before = script.calls.len();
                    let names = words[1..]
                        .iter()
                        .flat_map(|word| word.rsplit('=').take(1))
                        .flat_map(|word| word.split(','));
                    for (name, theirs) in names.filter_map(|name| in_members.get_key_value(name)) {
                        fanned[at].insert(name.to_string());
                        if files.admit_links(FILE, theirs.len()) {
                            script.calls.extend(theirs);
                        }
                    }
                    // Nx has targets that are not scripts, and a manager can run a member's tool.
                    let names_itself = words.iter().any(|word| word == name);
                    let finds_none = script.calls.len() == before;
                    selective[at] |= elsewhere || !reaches_all(&words);
                    script.works |= finds_none
                        && !optional
                        && (!names_itself || words.iter().any(|word| word == "nx"));
                    continue;
                }
                let calls =
                    if elsewhere || fans_out(&words) { Vec::new() } else { called(&words, own) };
                let skipped = optional && !fans_out(&words);
                script.works |= !words::idle(&words)
                    && !skipped
                    && (calls.is_empty() || words[0] == "concurrently");
                if !files.admit_links(FILE, calls.len()) {
                    return;
                }
                script.calls.extend(calls);
            }
        }
    }
    let does_more = scripts::beneath(&scripts, |at| {
        at < owned[0].len() && (scripts[at].works || selective[at])
    });
    scripts::settle(&mut scripts);
    let everything = digest(bodies.iter().copied());
    for ((dir, manifest), own) in members.iter().zip(&owned) {
        for (name, &at) in own.iter().filter(|(_, at)| !bodies[**at].contains("no test specified"))
        {
            let reached = followed(&scripts, at);
            let definition = match &reached {
                Some(reached) => {
                    digest(reached.iter().flat_map(|at| [scripts[*at].name.as_str(), bodies[*at]]))
                }
                None => everything.clone(),
            };
            let mut task =
                Task::new(&PROFILE, name, dir, &inside(dir, FILE), words::purpose(name).0)
                    .running(&[manager, "run", name], &definition);
            task.package_name = manifest["name"].as_str().map(Into::into);
            scripts[at].judge(&mut task);
            if dir == ROOT && !does_more[at] {
                let names =
                    reached.iter().flatten().chain([&at]).flat_map(|at| fanned[*at].clone());
                fan_outs.insert(task.id.clone(), names.collect());
            }
            tasks.push(task);
        }
    }
    hazards.add("node", scripts, |at| dirs[at], None);
}

/// A script and all that it calls, unless they are too many.
fn followed(scripts: &[Script], start: usize) -> Option<BTreeSet<usize>> {
    let reached = graph::reach([start], |at| scripts[at].calls.iter().copied());
    let reached: BTreeSet<_> = reached.map(|(at, _)| at).take(FOLLOWED + 1).collect();
    (reached.len() <= FOLLOWED).then_some(reached)
}

/// Puts each build after those that it requires.
fn order_builds(Discovery { files, packages, tasks, .. }: &mut Discovery) {
    let is_member = |it: &&Package| it.ecosystem == &PROFILE && it.dir != ROOT;
    let members: Vec<_> = packages.iter().filter(is_member).collect();
    let index: HashMap<_, usize> = members.iter().map(|it| &it.dir).zip(0..).collect();
    let required = |member: &&Package| {
        let needs = member.needs.iter().filter(|(_, is_required)| *is_required);
        needs.filter_map(|(dir, _)| index.get(dir).copied()).collect()
    };
    let edges: Vec<Vec<_>> = members.iter().map(required).collect();
    let mut builds = vec![Vec::new(); members.len()];
    for (at, task) in tasks.iter().enumerate() {
        if (task.source, task.purpose, task.automatic) == ("node", Purpose::Build, true)
            && let Some(member) = index.get(&task.workspace)
        {
            builds[*member].push(at);
        }
    }
    let builds = &builds;
    for (member, own) in builds.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
        let onward = |at: usize| {
            edges[at].iter().copied().filter(move |_| at == member || builds[at].is_empty())
        };
        let first = graph::reach([member], onward).skip(1).flat_map(|(at, _)| &builds[at]);
        let first: Vec<_> = first.map(|at| tasks[*at].id.clone()).collect();
        if !files.admit_links("package.json", first.len() * own.len()) {
            return;
        }
        for at in own {
            tasks[*at].depends_on = first.clone();
        }
    }
}
