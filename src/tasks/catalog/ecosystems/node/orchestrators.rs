//! Tasks that have turbo or Nx run a check in all members, for where no script does. A member's
//! script alone would skip what the tool runs before it.

use serde_json::Value;

use super::Package;
use crate::tasks::catalog::files::{Files, entries, inside};
use crate::tasks::catalog::scripts::words;
use crate::tasks::catalog::{Purpose, Task};

const CHECKS: [&str; 6] = ["test", "lint", "typecheck", "type-check", "check-types", "test:types"];

/// A script that the workspace's top could have had.
pub struct Offer {
    pub name: String,
    pub script: String,
    pub purpose: Purpose,
    pub command: Vec<&'static str>,
    target: &'static str,
}

pub fn offers(files: &Files, packages: &[Package], manager: &str) -> Vec<Offer> {
    let Package { dir: top, manifest, .. } = &packages[0];
    let scripts = entries(&manifest["scripts"]).filter_map(|(_, body)| body.as_str());
    let commands: Vec<_> = scripts.flat_map(words::commands).collect();
    let is_run = |wanted: &[&str]| {
        commands.iter().any(|it| wanted.iter().all(|word| it.iter().any(|it| it == word)))
    };
    let settings = |tool: &str, names| {
        let is_listed =
            ["dependencies", "devDependencies"].iter().any(|it| !manifest[it][tool].is_null());
        Some(files.peek_json(&files.first(top, names).filter(|_| is_listed || is_run(&[tool]))?))
    };
    let is_script =
        |target: &str| packages[1..].iter().any(|it| it.manifest["scripts"][target].is_string());
    let (tool, run, targets): (_, &[&str], Vec<_>) =
        if let Some(turbo) = settings("turbo", "turbo.json turbo.jsonc") {
            let tasks = turbo.get("tasks").unwrap_or(&turbo["pipeline"]);
            let has_order = |target: &str| {
                entries(tasks).any(|(id, task)| {
                    id.rsplit('#').next() == Some(target) && !task["dependsOn"][0].is_null()
                })
            };
            (
                "turbo",
                &["run"],
                CHECKS.into_iter().filter(|it| has_order(it) && is_script(it)).collect(),
            )
        } else if let Some(nx) = settings("nx", "nx.json") {
            let projects = files.beneath(top).filter(|file| {
                file.ends_with("/project.json") || *file == inside(top, "project.json")
            });
            let projects: Vec<_> = projects.map(|file| files.peek_json(file)).collect();
            let plugins = nx["plugins"].as_array().into_iter().flatten();
            let inferred: Vec<&Value> =
                plugins.flat_map(|it| entries(&it["options"])).map(|it| it.1).collect();
            let exists = |target: &&str| {
                is_script(target)
                    || is_run(&["nx", target])
                    || inferred.iter().any(|it| it == target)
                    || projects.iter().any(|it| !it["targets"][target].is_null())
            };
            ("nx", &["run-many", "-t"], CHECKS.into_iter().filter(exists).collect())
        } else {
            return Vec::new();
        };
    // None of these fetches a tool that is not installed.
    let launcher = match manager {
        "pnpm" => ["pnpm", "exec"],
        "yarn" => ["yarn", "run"],
        "bun" => ["bun", "run"],
        _ => ["npx", "--no-install"],
    };
    let offer = |target| {
        let words = [&[tool], run, &[target]].concat();
        let (name, purpose) = (format!("{tool}:{target}"), words::purpose(target).0);
        Offer {
            name,
            script: words.join(" "),
            purpose,
            command: [&launcher[..], &words].concat(),
            target,
        }
    };
    targets.into_iter().map(offer).filter(|it| manifest["scripts"][&it.name].is_null()).collect()
}

/// Takes out each offer whose work one of the project's usual scripts does.
pub fn drop_needless(tasks: &mut Vec<Task>, offers: &[Offer]) {
    for offer in offers {
        let is_usual =
            |task: &Task| task.automatic && task.purpose.is_check() && words::purpose(&task.name).1;
        if tasks.iter().any(|task| is_usual(task) && task.orders.contains(offer.target)) {
            tasks.retain(|task| task.name != offer.name || task.orders.is_empty());
        }
    }
}
