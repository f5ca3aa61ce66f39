//! `package.json` and the workspaces of npm, yarn, pnpm and bun.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::files::{Files, entries, inside, join};
use super::hazards::Hazards;
use super::scripts::{self, Script};
use super::{Catalog, Ecosystem, Package, ROOT, Task, calls, digest, shell};

const FILE: &str = "package.json";
const PNPM: &str = "pnpm-workspace.yaml";
pub const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// Past this many called scripts, a digest covers them all, which keeps long chains linear.
const FOLLOWED: usize = 64;

pub fn discover(files: &mut Files, catalog: &mut Catalog, hazards: &mut Hazards) -> Vec<Package> {
    let (root, pnpm) = (files.table(FILE), files.table(PNPM));
    if root.is_none() && pnpm.is_none() {
        return Vec::new();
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
    add_tasks(files, &members, manager, catalog, hazards);
    let package = |(dir, manifest): &(String, Value)| Package {
        dir: dir.clone(),
        ecosystem: Ecosystem::Node,
        needs: needs(files, dir, manifest, &named),
    };
    members.iter().map(package).collect()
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
    MANAGERS.into_iter().find(|name| Some(*name) == declared).or_else(found).unwrap_or("npm")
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
    let managed = MANAGERS.contains(&words[0].as_str());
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
                    .filter(|(manager, _)| MANAGERS.contains(manager))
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
            if MANAGERS.contains(&first)
                || (first == "node" && words.iter().any(|word| word == "--run")) =>
        {
            let name = arguments.find(|word| !["run", "run-script"].contains(word));
            name.and_then(|name| own.get(name)).copied().into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// `members` starts with the root.
fn add_tasks(
    files: &mut Files,
    members: &[(String, Value)],
    manager: &str,
    catalog: &mut Catalog,
    hazards: &mut Hazards,
) {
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
            for words in shell::commands(bodies[at]) {
                script.hazardous |= shell::hazardous(&words);
                moved |= words[0] == "cd";
                let elsewhere = moved || calls::names_folder(&words);
                let optional = MANAGERS.contains(&words[0].as_str())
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
                script.works |= !shell::idle(&words)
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
            let mut task = Task::new("node", name, dir, &inside(dir, FILE), shell::purpose(name).0)
                .running(&[manager, "run", name], &definition);
            task.package_name = manifest["name"].as_str().map(Into::into);
            scripts[at].judge(&mut task);
            if dir == ROOT && !does_more[at] {
                let names =
                    reached.iter().flatten().chain([&at]).flat_map(|at| fanned[*at].clone());
                catalog.fan_outs.insert(task.id.clone(), names.collect());
            }
            catalog.tasks.push(task);
        }
    }
    hazards.add("node", scripts, |at| dirs[at], None);
}

/// A script and all that it calls, unless they are too many.
fn followed(scripts: &[Script], start: usize) -> Option<BTreeSet<usize>> {
    let (mut seen, mut open) = (BTreeSet::from([start]), vec![start]);
    while let Some(at) = open.pop() {
        open.extend(scripts[at].calls.iter().filter(|next| seen.insert(**next)).take(FOLLOWED));
        if seen.len() > FOLLOWED {
            return None;
        }
    }
    Some(seen)
}
