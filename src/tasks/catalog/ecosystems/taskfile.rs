//! Taskfiles. Their includes are not read.

use serde_json::Value;

use super::Ecosystem;
use super::recipes::{Recipe, Recipes, one_or_many};
use crate::tasks::catalog::Profile;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::entries;

pub struct Taskfile;

static PROFILE: Profile = Profile {
    name: "task",
    manifests: "Taskfile.yml taskfile.yml Taskfile.yaml taskfile.yaml Taskfile.dist.yml \
                Taskfile.dist.yaml",
    by_products: ".task",
    ..Profile::RUNNER
};

fn recipe(file: &str, task: &Value) -> Recipe {
    let mut recipe = Recipe {
        file: file.into(),
        description: task["desc"].as_str().map(Into::into),
        is_private: task["internal"] == true,
        waits: task["watch"] == true || task["interactive"] == true || !task["prompt"].is_null(),
        needs_arguments: !task["requires"]["vars"].is_null(),
        ..Recipe::default()
    };
    let needs = one_or_many(&task["deps"]).filter_map(|it| it.as_str().or(it["task"].as_str()));
    recipe.needs.extend(needs.map(Into::into));
    // A task may be one command, a list of them, or a table with either.
    for step in [task, &task["cmds"]].into_iter().flat_map(one_or_many) {
        recipe.needs.extend(step["task"].as_str().map(Into::into));
        recipe.body.extend([step.as_str().or(step["cmd"].as_str()).unwrap_or(""), "\n"]);
    }
    recipe
}

/// Elsewhere, Task skips it and exits 0.
fn is_for_this_system(task: &Value) -> bool {
    let system = std::env::consts::OS.replace("macos", "darwin");
    let is_here = |it: &str| it.starts_with(&system) || it.ends_with("64") && !it.contains('/');
    one_or_many(&task["platforms"]).any(|it| it.as_str().is_none_or(is_here))
}

impl Ecosystem for Taskfile {
    fn profile(&self) -> &Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery, top: &str) {
        let Some(file) = found.files.first(top, PROFILE.manifests) else { return };
        let Some(manifest) = found.files.table(&file) else { return };
        let tasks = entries(&manifest["tasks"]).filter(|(_, task)| is_for_this_system(task));
        let all = indexmap::IndexMap::from_iter(
            tasks.map(|(name, it)| (name.clone(), recipe(&file, it))),
        );
        let default = all.get_index_of("default");
        // Without `--force`, a task whose `sources` have not changed passes with nothing run.
        let (command, runners) = (&["task", "--force"], &["task"]);
        Recipes { profile: &PROFILE, top, all, command, runners, default }
            .add_to(found, &manifest.to_string());
    }
}
