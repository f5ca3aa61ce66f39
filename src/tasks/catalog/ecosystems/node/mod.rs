//! `package.json` and the workspaces of npm, yarn, pnpm and bun.

mod builds;
mod orchestrators;
mod tasks;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{
    Files, entries, holds, inside, join, neighbours, strings, upwards,
};
use crate::tasks::catalog::scripts::words::NODE_MANAGERS;
use crate::tasks::catalog::{Member, Profile, ROOT, Sight};

const FILE: &str = "package.json";
const PNPM: &str = "pnpm-workspace.yaml";

struct Package {
    dir: String,
    manifest: Value,
    /// The folders that it depends on, each with whether it needs that one in order to run.
    needs: Vec<(String, bool)>,
}

pub struct Node;

static PROFILE: Profile = Profile {
    name: "node",
    manifests: "package.json pnpm-workspace.yaml",
    lockfiles: "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml \
                bun.lock bun.lockb",
    sources: "js ts jsx tsx mjs mts cjs cts vue svelte astro",
    programs: "jest vitest mocha npm:test pnpm:test yarn:test bun:test",
    by_products: "**/node_modules .turbo .nx",
    sight: Sight::Anything,
    answers_for_root: true,
    hoists: true,
    ..Profile::PLAIN
};

impl Ecosystem for Node {
    fn profile(&self) -> &Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery, top: &str) {
        let files = &mut found.files;
        let (root, pnpm) = (files.table(&inside(top, FILE)), files.table(&inside(top, PNPM)));
        if root.is_none() && pnpm.is_none() {
            return;
        }
        let root = root.unwrap_or_default();
        let (file, list) = match (&pnpm, &root["workspaces"]) {
            (Some(pnpm), _) if !pnpm["packages"].is_null() => {
                (inside(top, PNPM), &pnpm["packages"])
            }
            (_, table) if table.is_object() => (inside(top, FILE), &table["packages"]),
            (_, list) => (inside(top, FILE), list),
        };
        let (mut dirs, mut excluded) = (BTreeSet::new(), BTreeSet::from([top.to_owned()]));
        for pattern in files.patterns(&file, list) {
            match pattern.strip_prefix('!').filter(|rest| !rest.starts_with('(')) {
                Some(pattern) => excluded.extend(files.expand(&file, pattern)),
                None => dirs.extend(files.expand(&file, pattern)),
            }
        }
        let (is_workspace, manager) = (!list.is_null(), manager(files, top, &root));
        // Many a package.json only says what kind of module its folder holds.
        if top != ROOT && !is_workspace && root["scripts"].is_null() {
            return;
        }
        let mut packages = vec![Package { dir: top.into(), manifest: root, needs: Vec::new() }];
        for dir in dirs.difference(&excluded) {
            if let Some(manifest) = files.table(&inside(dir, FILE))
                && files.admit(dir, &file)
            {
                packages.push(Package { dir: dir.clone(), manifest, needs: Vec::new() });
            }
        }
        link(files, &mut packages);
        let mut tasks = tasks::read(found, &packages, manager);
        builds::order(&mut found.files, &packages, &mut tasks);
        found.tasks.extend(tasks);
        for Package { dir, needs, .. } in packages {
            let needs = needs.into_iter().map(|(dir, _)| dir).collect();
            found.add(Member { needs, ..Member::new(&dir, &PROFILE) });
        }
        if is_workspace {
            found.close(top);
        }
    }
}

fn manager(files: &Files, top: &str, root: &Value) -> &'static str {
    let declared = root["packageManager"].as_str().and_then(|value| value.split('@').next());
    let signs = [
        (PNPM, "pnpm"),
        ("pnpm-lock.yaml", "pnpm"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("yarn.lock", "yarn"),
        ("package-lock.json", "npm"),
    ];
    let in_folder = |dir| signs.into_iter().find(|(file, _)| files.has(&inside(dir, file)));
    let found = || upwards(top).chain([ROOT]).find_map(in_folder).map(|(_, name)| name);
    NODE_MANAGERS.into_iter().find(|name| Some(*name) == declared).or_else(found).unwrap_or("npm")
}

/// Fills in what each package needs. The first is the workspace's top.
fn link(files: &mut Files, packages: &mut [Package]) {
    let mut named: HashMap<&str, Vec<&str>> = HashMap::new();
    for Package { dir, manifest, .. } in &*packages {
        if let Some(name) = manifest["name"].as_str() {
            named.entry(name).or_default().push(dir);
        }
        if !manifest["scripts"].is_null() && !manifest["scripts"].is_object() {
            files.report(&inside(dir, FILE), "its scripts are not an object");
        }
    }
    let dirs: HashSet<_> = packages[1..].iter().map(|it| it.dir.as_str()).collect();
    let member_at = |path: &str| upwards(path).find(|dir| dirs.contains(dir)).map(String::from);
    let mut all = Vec::new();
    for Package { dir, manifest, .. } in &*packages {
        let mut found = needs(files, dir, manifest, &named);
        // Project references, aliases and shared settings in TypeScript need no dependency.
        for name in files
            .names_in(dir)
            .iter()
            .filter(|it| it.starts_with("tsconfig") && it.ends_with(".json"))
        {
            let paths = neighbours(dir, &files.peek(&inside(dir, name))).into_iter();
            let paths =
                paths.filter_map(|it| if dirs.is_empty() { Some(it) } else { member_at(&it) });
            found.extend(paths.filter(|path| !holds(path, dir)).map(|path| (path, false)));
        }
        all.push(found);
    }
    // An alias at the top lets every member import another. Where none declares it, any may.
    let declared: HashSet<_> = all.iter().flatten().map(|(dir, _)| dir.clone()).collect();
    for name in ["tsconfig.json", "tsconfig.base.json"] {
        let settings = files.peek_json(&inside(&packages[0].dir, name));
        let paths = entries(&settings["compilerOptions"]["paths"]).flat_map(|(_, it)| strings(it));
        let aliased = paths.filter_map(|path| member_at(&join(&packages[0].dir, path)?));
        all[0].extend(aliased.filter(|dir| !declared.contains(dir)).map(|dir| (dir, false)));
    }
    packages.iter_mut().zip(all).for_each(|(package, needs)| package.needs = needs);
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
                    needs.extend(files.locate(dir, path, FILE).map(|dir| (dir, required)));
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
