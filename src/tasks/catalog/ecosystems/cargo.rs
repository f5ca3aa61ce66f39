//! Cargo packages and workspaces.

use std::collections::{BTreeSet, HashMap};

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{entries, inside, join, upwards};
use crate::tasks::catalog::members::Package;
use crate::tasks::catalog::{Profile, Purpose, ROOT, Sight, Task};

const FILE: &str = "Cargo.toml";
const TABLES: [&str; 5] = [
    "dependencies",
    "dev-dependencies",
    "build-dependencies",
    "dev_dependencies",
    "build_dependencies",
];

pub struct Cargo;

static PROFILE: Profile =
    Profile { name: "cargo", manifests: FILE, lockfiles: "Cargo.lock", sight: Sight::Own };

impl Ecosystem for Cargo {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery) {
        let Discovery { files, packages, tasks, .. } = found;
        let Some(root) = files.table(FILE) else { return };
        let workspace = &root["workspace"];
        let listed = files.patterns(FILE, &workspace["members"]);
        let excluded: BTreeSet<_> = files
            .patterns(FILE, &workspace["exclude"])
            .iter()
            .filter_map(|path| join(ROOT, path))
            .collect();
        let named: BTreeSet<_> = listed.iter().filter_map(|path| join(ROOT, path)).collect();
        let mut open = BTreeSet::from([ROOT.to_owned()]);
        for pattern in listed {
            open.extend(files.expand(FILE, pattern));
        }
        for dir in named.iter().filter(|dir| !dir.contains(['*', '?', '['])) {
            if !files.has(&inside(dir, FILE)) {
                files.report(
                    &inside(dir, FILE),
                    "it is listed as a workspace member but is missing",
                );
            }
        }
        let mut patches = HashMap::new();
        for (name, patch) in entries(&root["patch"]).flat_map(|(_, table)| entries(table)) {
            patches.entry(name.as_str()).or_insert(patch);
        }
        let mut seen = BTreeSet::new();
        while let Some(dir) = open.pop_first() {
            let left_out = !named.contains(&dir) && upwards(&dir).any(|dir| excluded.contains(dir));
            if !seen.insert(dir.clone()) || left_out {
                continue;
            }
            let file = inside(&dir, FILE);
            let Some(manifest) = files.table(&file) else { continue };
            if !files.admit(&dir, FILE) {
                break;
            }
            let mut needs = Vec::new();
            let sections =
                entries(&manifest["target"]).map(|(_, section)| section).chain([&manifest]);
            for (key, spec) in sections
                .flat_map(|section| TABLES.iter().flat_map(move |name| entries(&section[name])))
            {
                let (base, spec) = match spec["workspace"] == true {
                    true => (ROOT, &workspace["dependencies"][key]),
                    false => (dir.as_str(), spec),
                };
                let name = spec["package"].as_str().unwrap_or(key);
                let patch = || join(ROOT, patches.get(name)?["path"].as_str()?);
                if let Some(path) =
                    spec["path"].as_str().map_or_else(patch, |path| join(base, path))
                {
                    open.insert(path.clone());
                    needs.push((path, false));
                }
            }
            if let Some(name) = manifest["package"]["name"].as_str() {
                for (check, purpose) in
                    [("build", Purpose::Build), ("clippy", Purpose::Lint), ("test", Purpose::Test)]
                {
                    let mut command = vec!["cargo", check];
                    // At the root, `default-members` would choose other packages.
                    if dir == ROOT && !workspace["default-members"].is_null() {
                        command.extend(["--package", name]);
                    }
                    if purpose == Purpose::Lint {
                        command.push("--all-targets");
                    }
                    let task =
                        Task::new(&PROFILE, check, &dir, &file, purpose).running(&command, "");
                    tasks.push(Task { package_name: Some(name.into()), ..task });
                }
            }
            packages.push(Package { dir, ecosystem: &PROFILE, needs });
        }
    }
}
