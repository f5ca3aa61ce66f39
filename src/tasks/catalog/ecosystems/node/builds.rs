//! Which builds must come before a task. A package manager orders nothing, so a test would
//! otherwise pass on what an earlier build left in a sibling's `dist/`.

use std::collections::HashMap;

use serde_json::Value;

use super::{FILE, Package};
use crate::base::graph;
use crate::tasks::catalog::files::{Files, inside, join};
use crate::tasks::catalog::scripts::words::is_among;
use crate::tasks::catalog::{Purpose, Task};

const OUTPUTS: &str = "dist build out lib esm cjs es";

/// `packages` starts with the workspace's top, and `tasks` are theirs.
pub fn order(files: &mut Files, packages: &[Package], tasks: &mut [Task]) {
    let index: HashMap<_, usize> = packages.iter().map(|it| it.dir.as_str()).zip(0..).collect();
    let owners: Vec<_> = tasks.iter().map(|task| index[task.workspace.as_str()]).collect();
    let mut builds = vec![Vec::new(); packages.len()];
    for (task, owner) in tasks.iter().zip(&owners).filter(|(_, owner)| **owner > 0) {
        builds[*owner]
            .extend((task.purpose == Purpose::Build && task.automatic).then(|| task.id.clone()));
    }
    let edges = |is_wanted: &dyn Fn(usize, usize, bool) -> bool| -> Vec<Vec<usize>> {
        let of = |(at, package): (usize, &Package)| {
            let needs =
                package.needs.iter().filter_map(|(dir, must)| Some((*index.get(&**dir)?, *must)));
            needs
                .filter(|(to, must)| *to > 0 && is_wanted(at, *to, *must))
                .map(|(to, _)| to)
                .collect()
        };
        packages.iter().enumerate().map(of).collect()
    };
    let all = edges(&|_, _, _| true);
    // Within a cycle, only what a package needs in order to run decides which is built first.
    let cycles = graph::components(&all);
    let acyclic = edges(&|from, to, must| must || cycles[from] != cycles[to]);
    let has_build: Vec<_> = builds.iter().map(|ids| !ids.is_empty()).collect();
    let is_built = |(package, has): (&Package, &bool)| *has && is_used_as_built(files, package);
    let is_built: Vec<_> = packages.iter().zip(&has_build).map(is_built).collect();
    for (task, &owner) in tasks.iter_mut().zip(&owners).filter(|(task, _)| task.automatic) {
        let (edges, stops, starts) = match task.purpose {
            Purpose::Build if owner > 0 => (&acyclic, &has_build, vec![owner]),
            // Every member can use what the top depends on.
            Purpose::Test | Purpose::Typecheck if task.orders.is_empty() => {
                (&all, &is_built, vec![owner, 0])
            }
            _ => continue,
        };
        if !stops.contains(&true) {
            continue;
        }
        let onward =
            |at: usize| edges[at].iter().copied().filter(move |_| at == owner || !stops[at]);
        let first = graph::reach(starts, onward).filter(|(at, _)| *at != owner && stops[*at]);
        task.depends_on = first.flat_map(|(at, _)| builds[at].clone()).collect();
        if !files.admit_links(FILE, task.depends_on.len()) {
            return;
        }
    }
}

/// Whether those who import a package get what its build makes, and not its sources.
fn is_used_as_built(files: &Files, Package { dir, manifest, .. }: &Package) -> bool {
    let (mut open, mut entries) = (
        Vec::from(["main", "module", "types", "bin", "exports"].map(|it| &manifest[it])),
        Vec::new(),
    );
    while let Some(value) = open.pop() {
        match value {
            Value::String(entry) => entries.push(entry.trim_start_matches("./")),
            Value::Object(table) => open.extend(table.values()),
            Value::Array(list) => open.extend(list),
            _ => {}
        }
    }
    let is_made = |entry: &&str| {
        let is_source =
            |end| join(dir, &format!("{entry}{end}")).is_some_and(|it| files.is_listed(&it));
        is_among(OUTPUTS, entry.split('/').next().unwrap_or(""))
            || !(entry.contains('*') || ["", ".js", "/index.js"].into_iter().any(is_source))
    };
    let has_output = || {
        files.has(&inside(dir, "dist")) || manifest["scripts"]["build"].to_string().contains("dist")
    };
    entries.iter().any(is_made) || has_output()
}
