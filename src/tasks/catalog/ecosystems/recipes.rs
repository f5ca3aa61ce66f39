//! What the tools that run named commands in any language have in common.

use indexmap::IndexMap;
use serde_json::Value;

use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{downwards, neighbours};
use crate::tasks::catalog::scripts::{self, Script, words};
use crate::tasks::catalog::{Member, Profile, ROOT, Task, layout};

#[derive(Default)]
pub struct Recipe {
    pub file: String,
    pub description: Option<String>,
    /// The names of other recipes. A `*` stands for the rest of a name.
    pub needs: Vec<String>,
    pub body: String,
    pub is_private: bool,
    /// Whether it waits for a person, or for changes.
    pub waits: bool,
    pub needs_arguments: bool,
}

/// The recipes of one tool in one folder.
pub struct Recipes<'a> {
    pub profile: &'static Profile,
    pub top: &'a str,
    pub all: IndexMap<String, Recipe>,
    /// What runs one, up to its name.
    pub command: &'a [&'a str],
    /// The words by which one calls another.
    pub runners: &'a [&'a str],
    /// The one that runs when none is named.
    pub default: Option<usize>,
}

impl Recipes<'_> {
    pub fn add_to(self, found: &mut Discovery, definition: &str) {
        let Recipes { profile, top, all, .. } = &self;
        let mut scripts = Vec::new();
        for (name, recipe) in all {
            let mut script = Script::new(name);
            script.hazardous |= recipe.waits;
            for need in &recipe.needs {
                match need.split_once('*') {
                    Some((start, _)) if found.files.admit_links(&recipe.file, all.len()) => {
                        let matching = all.keys().zip(0..).filter(|(it, _)| it.starts_with(start));
                        script.calls.extend(matching.map(|(_, at)| at));
                    }
                    _ => script.calls.extend(all.get_index_of(need)),
                }
                // It is in a module or an include, which is not read.
                script.works |=
                    need.contains(':') && !need.contains('*') && !all.contains_key(need);
            }
            script.read(&recipe.body, top, self.runners, |name| all.get_index_of(name));
            scripts.push(script);
        }
        scripts::settle(&mut scripts);
        let mut tasks = Vec::new();
        for ((name, recipe), script) in all.iter().zip(&scripts) {
            let task = Task::new(profile, name, top, &recipe.file, words::purpose(name).0);
            let mut task = task.running(&[self.command, &[name]].concat(), definition);
            task.description = recipe.description.clone();
            script.judge(&mut task);
            if recipe.needs_arguments {
                (task.automatic, task.unrunnable) = (false, Some("it needs arguments"));
            }
            tasks.extend((!recipe.is_private && !name.starts_with('-')).then_some(task));
        }
        let bodies: Vec<_> = all.values().map(|recipe| recipe.body.as_str()).collect();
        if add_tasks(found, profile, top, tasks, &bodies.join("\n")) {
            found.hazards.add(profile.name, scripts, top, |_| top, self.default);
        }
    }
}

/// Adds a runner's tasks, and says whether it did. Below the root, they must be a project's or have
/// a test among them. `text` holds their commands.
pub fn add_tasks(
    found: &mut Discovery,
    profile: &'static Profile,
    top: &str,
    tasks: Vec<Task>,
    text: &str,
) -> bool {
    let has_test = tasks.iter().any(Task::is_chosen_test);
    if top != ROOT && !found.dirs.contains(top) {
        if !has_test || !found.files.admit(top, &tasks[0].manifest) {
            return false;
        }
        let reads = neighbours(top, text).into_iter().collect();
        found.add(Member { reads, ..Member::new(top, profile) });
    }
    // A file that this one goes into is a part of it, and may not work alone.
    let words = text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    let words: std::collections::HashSet<_> = words.collect();
    for dir in found.unread_beneath(top).into_iter().filter(|_| has_test) {
        let first = dir[downwards(top).len()..].split('/').next().unwrap_or("");
        let is_named = words.contains(first) || words.contains(layout::file_name(&dir));
        if is_named && !found.dirs.contains(&dir) {
            found.unread.remove(&dir);
        }
    }
    found.tasks.extend(tasks);
    true
}

/// A list's items, or any other value alone.
pub fn one_or_many(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}
