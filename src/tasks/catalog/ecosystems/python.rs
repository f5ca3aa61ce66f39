//! `pyproject.toml` and uv workspaces.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{entries, inside, join, strings};
use crate::tasks::catalog::members::Package;
use crate::tasks::catalog::{Profile, Purpose, ROOT, Sight, Task};

const FILE: &str = "pyproject.toml";
/// Each tool with its arguments and the files that configure it.
const CHECKS: [(&[&str], Purpose, &[&str]); 3] = [
    (&["pytest"], Purpose::Test, &["pytest.ini", "pytest.toml", "conftest.py"]),
    (&["ruff", "check", "--no-fix", "."], Purpose::Lint, &["ruff.toml", ".ruff.toml"]),
    (&["mypy", "."], Purpose::Typecheck, &["mypy.ini", ".mypy.ini"]),
];

/// The normalised name at the start of a requirement.
fn name(requirement: &str) -> String {
    let words = requirement.trim().split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    words.take(1).collect::<String>().to_lowercase().replace(['_', '.'], "-")
}

fn requirements(manifest: &Value) -> BTreeSet<String> {
    let (project, tool) = (&manifest["project"], &manifest["tool"]);
    let groups =
        entries(&project["optional-dependencies"]).chain(entries(&manifest["dependency-groups"]));
    let lists = [
        &project["dependencies"],
        &tool["uv"]["dev-dependencies"],
        &manifest["build-system"]["requires"],
    ];
    let poetry = entries(&tool["poetry"]["group"]).map(|(_, group)| group).chain([&tool["poetry"]]);
    let poetry =
        poetry.flat_map(|group| entries(&group["dependencies"])).map(|(key, _)| key.as_str());
    groups.map(|(_, list)| list).chain(lists).flat_map(strings).chain(poetry).map(name).collect()
}

pub struct Python;

static PROFILE: Profile = Profile {
    name: "python",
    manifests: FILE,
    lockfiles: "uv.lock poetry.lock",
    sight: Sight::Beneath,
};

impl Ecosystem for Python {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery) {
        let Discovery { files, packages, tasks, .. } = found;
        let Some(root) = files.table(FILE) else { return };
        let uv = &root["tool"]["uv"];
        let mut dirs = BTreeSet::new();
        for pattern in files.patterns(FILE, &uv["workspace"]["members"]) {
            dirs.extend(files.expand(FILE, pattern));
        }
        for pattern in files.patterns(FILE, &uv["workspace"]["exclude"]) {
            files.expand(FILE, pattern).iter().for_each(|dir| _ = dirs.remove(dir));
        }
        dirs.insert(ROOT.into());
        let mut members = Vec::new();
        for dir in dirs {
            if let Some(manifest) = files.table(&inside(&dir, FILE))
                && files.admit(&dir, FILE)
            {
                members.push((dir, manifest));
            }
        }
        let named: HashMap<_, _> = members
            .iter()
            .filter_map(|(dir, manifest)| Some((name(manifest["project"]["name"].as_str()?), dir)))
            .collect();
        let runner: &[&str] = if !uv.is_null() || files.has("uv.lock") {
            &["uv", "run"]
        } else if files.has("poetry.lock") {
            &["poetry", "run"]
        } else {
            &[]
        };
        for (dir, manifest) in &members {
            let required = requirements(manifest);
            let by_path = entries(&manifest["tool"]["uv"]["sources"])
                .filter_map(|(_, source)| join(dir, source["path"].as_str()?));
            let by_name =
                required.iter().filter_map(|name| named.get(name)).map(|dir| dir.to_string());
            let needs = by_name.chain(by_path).map(|dir| (dir, false)).collect();
            packages.push(Package { dir: dir.clone(), ecosystem: &PROFILE, needs });
            for (mut command, purpose, settings) in CHECKS {
                let tool = command[0];
                let table = &manifest["tool"][tool];
                if table.is_null()
                    && !required.contains(tool)
                    && !settings.iter().any(|file| files.has(&inside(dir, file)))
                {
                    continue;
                }
                // A path would override the ones that mypy is configured with.
                if tool == "mypy"
                    && ["files", "packages", "modules"].iter().any(|key| !table[key].is_null())
                {
                    command = &command[..1];
                }
                let task = Task::new(&PROFILE, tool, dir, &inside(dir, FILE), purpose)
                    .running(&[runner, command].concat(), &table.to_string());
                tasks.push(Task {
                    package_name: manifest["project"]["name"].as_str().map(Into::into),
                    ..task
                });
            }
        }
    }
}
