//! Cargo packages and workspaces.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{Files, entries, holds, inside, join, upwards};
use crate::tasks::catalog::members::is_outside;
use crate::tasks::catalog::{Member, Profile, Purpose, Sight, Task};

const FILE: &str = "Cargo.toml";
/// How far above a crate outside the project its workspace is looked for.
const WORKSPACE_LEVELS: usize = 4;
const TABLES: [&str; 5] = [
    "dependencies",
    "dev-dependencies",
    "build-dependencies",
    "dev_dependencies",
    "build_dependencies",
];

pub struct Cargo;

static PROFILE: Profile = Profile {
    name: "cargo",
    manifests: FILE,
    lockfiles: "Cargo.lock",
    sources: "rs",
    programs: "cargo:test",
    by_products: "target",
    answers_for_root: true,
    goes_by_mtime: true,
    sight: Sight::Own,
    ..Profile::PLAIN
};

impl Ecosystem for Cargo {
    fn profile(&self) -> &Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery, top: &str) {
        let file = inside(top, FILE);
        let Some(root) = found.files.table(&file) else { return };
        let workspace = &root["workspace"];
        let (mut open, is_left_out) = listed(&mut found.files, top, workspace);
        let mut patches = HashMap::new();
        for (name, patch) in entries(&root["patch"]).flat_map(|(_, table)| entries(table)) {
            patches.entry(name.as_str()).or_insert(patch);
        }
        if !workspace.is_null() {
            found.close(top);
        }
        let mut seen = BTreeSet::new();
        while let Some(dir) = open.pop_first() {
            if !seen.insert(dir.clone()) || is_left_out(&dir) || found.has(&dir) {
                continue;
            }
            let Some(manifest) = found.files.table(&inside(&dir, FILE)) else { continue };
            if !found.files.admit(&dir, &file) {
                break;
            }
            let mut member = Member::new(&dir, &PROFILE);
            let other = member.is_outside().then(|| workspace_above(&found.files, &dir)).flatten();
            let (shared_dir, shared) = other.as_ref().map_or((top, workspace), |it| (&it.0, &it.1));
            for (key, spec) in dependencies(&manifest) {
                let (base, spec) = match spec["workspace"] == true {
                    true => (shared_dir, &shared["dependencies"][key]),
                    false => (dir.as_str(), spec),
                };
                let name = spec["package"].as_str().unwrap_or(key);
                let patch = || Some((top, patches.get(name)?["path"].as_str()?));
                let path = spec["path"].as_str().map(|path| (base, path)).or_else(patch);
                member
                    .needs
                    .extend(path.and_then(|(base, path)| found.files.locate(base, path, FILE)));
            }
            // A crate elsewhere in the project is found by its own manifest.
            open.extend(member.needs.iter().filter(|it| holds(top, it) || is_outside(it)).cloned());
            if let Some(name) =
                manifest["package"]["name"].as_str().filter(|_| !member.is_outside())
            {
                // At the top, `default-members` would choose other packages.
                let is_named = dir == top && !workspace["default-members"].is_null();
                found.tasks.extend(tasks(&dir, name, is_named));
            }
            found.add(member);
        }
    }
}

/// The folders that a workspace lists, and whether it excludes one.
fn listed(
    files: &mut Files,
    top: &str,
    workspace: &Value,
) -> (BTreeSet<String>, impl Fn(&str) -> bool + use<>) {
    let file = inside(top, FILE);
    let [members, exclude] =
        ["members", "exclude"].map(|key| files.patterns(&file, &workspace[key]));
    let [named, excluded] = [&members, &exclude]
        .map(|paths| BTreeSet::from_iter(paths.iter().filter_map(|it| join(top, it))));
    let mut dirs = BTreeSet::from([top.to_owned()]);
    for pattern in members {
        dirs.extend(files.expand(&file, pattern));
    }
    for file in named.iter().filter(|it| !it.contains(['*', '?', '['])).map(|it| inside(it, FILE)) {
        if !files.has(&file) {
            files.report(&file, "it is listed as a workspace member but is missing");
        }
    }
    (dirs, move |dir: &str| !named.contains(dir) && upwards(dir).any(|it| excluded.contains(it)))
}

fn dependencies(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let sections = entries(&manifest["target"]).map(|(_, section)| section).chain([manifest]);
    sections.flat_map(|section| TABLES.iter().flat_map(move |name| entries(&section[name])))
}

/// The folder and the table of the workspace of a crate that is outside the project.
fn workspace_above(files: &Files, dir: &str) -> Option<(String, Value)> {
    (0..WORKSPACE_LEVELS).map(|up| dir.to_owned() + &"/..".repeat(up)).find_map(|dir| {
        let mut manifest: Value = toml::from_str(&files.peek(&inside(&dir, FILE))).ok()?;
        Some((dir, manifest.get_mut("workspace")?.take()))
    })
}

fn tasks(dir: &str, package: &str, is_named: bool) -> [Task; 3] {
    [("build", Purpose::Build), ("clippy", Purpose::Lint), ("test", Purpose::Test)].map(
        |(verb, purpose)| {
            let mut command = vec!["cargo", verb];
            command.extend(["--package", package].into_iter().filter(|_| is_named));
            command.extend((purpose == Purpose::Lint).then_some("--all-targets"));
            let task = Task::new(&PROFILE, verb, dir, &inside(dir, FILE), purpose);
            Task { package_name: Some(package.into()), ..task.running(&command, "") }
        },
    )
}
