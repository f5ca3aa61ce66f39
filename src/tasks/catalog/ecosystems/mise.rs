//! The tasks of mise: those in its configuration, and those that are files.

use indexmap::IndexMap;
use serde_json::Value;

use super::Ecosystem;
use super::recipes::{Recipe, Recipes, one_or_many};
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{entries, inside};
use crate::tasks::catalog::{Profile, digest};

const FILES: [&str; 5] = [
    ".config/mise.toml",
    ".config/mise/config.toml",
    "mise/config.toml",
    "mise.toml",
    ".mise.toml",
];
const FOLDERS: [&str; 5] =
    ["mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"];

pub struct Mise;

static PROFILE: Profile =
    Profile { name: "mise", manifests: "mise.toml .mise.toml", ..Profile::RUNNER };

fn recipe(file: &str, task: &Value) -> Recipe {
    let mut recipe = Recipe {
        file: file.into(),
        description: task["description"].as_str().map(Into::into),
        is_private: task["hide"] == true,
        waits: !task["confirm"].is_null(),
        ..Recipe::default()
    };
    let needs = [&task["depends"], &task["depends_post"]].into_iter().flat_map(one_or_many);
    let needs = needs.filter_map(|it| it.as_str().or(it["task"].as_str())?.split(' ').next());
    recipe.needs.extend(needs.map(Into::into));
    // A task may be one command, a list of them, or a table with either.
    for step in [task, &task["run"], &task["file"]].into_iter().flat_map(one_or_many) {
        let called = [&step["task"], &step["tasks"]].into_iter().flat_map(one_or_many);
        recipe.needs.extend(called.filter_map(Value::as_str).map(Into::into));
        recipe.body.extend([step.as_str().unwrap_or(""), "\n"]);
    }
    recipe
}

impl Ecosystem for Mise {
    fn profile(&self) -> &Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery, top: &str) {
        let (files, mut all) = (&mut found.files, IndexMap::new());
        for folder in FOLDERS.map(|it| inside(top, it)) {
            for file in files.beneath(&folder) {
                let name = file[folder.len() + 1..].trim_end_matches(".sh").replace('/', ":");
                let recipe =
                    Recipe { file: file.into(), body: files.peek(file), ..Recipe::default() };
                all.insert(name.trim_end_matches(":_default").to_owned(), recipe);
            }
        }
        for file in FILES.map(|it| inside(top, it)) {
            let manifest = files.table(&file).unwrap_or_default();
            all.extend(
                entries(&manifest["tasks"]).map(|(name, it)| (name.clone(), recipe(&file, it))),
            );
        }
        let definition = digest(all.iter().flat_map(|(name, it)| [name.as_str(), &it.body]));
        let default = all.get_index_of("default");
        // Without `--force`, a task whose `sources` have not changed passes with nothing run.
        let (command, runners) = (&["mise", "run", "--force"], &["mise"]);
        Recipes { profile: &PROFILE, top, all, command, runners, default }
            .add_to(found, &definition);
    }
}
