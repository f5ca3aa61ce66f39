//! The root justfile and its imports.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::join;
use crate::tasks::catalog::scripts::{self, Script, words};
use crate::tasks::catalog::{Profile, ROOT, Task, digest};

#[derive(Default)]
struct Recipe {
    file: String,
    needs: String,
    body: String,
    private: bool,
    asks: bool,
    needs_arguments: bool,
}

/// A line without its comment and with each string emptied. `open` is a string that spans lines.
fn bare(line: &str, open: &mut Option<&'static str>) -> String {
    let (mut out, mut rest) = (String::new(), line);
    while let Some(c) = rest.chars().next() {
        let mut step = c.len_utf8();
        match *open {
            Some(quote) if rest.starts_with(quote) => (*open, step) = (None, quote.len()),
            Some(quote) if c == '\\' && quote.starts_with('"') => {
                step += rest[1..].chars().next().map_or(0, char::len_utf8)
            }
            Some(_) => {}
            None if c == '#' => break,
            None => {
                *open = ["'''", "\"\"\"", "```", "'", "\"", "`"]
                    .into_iter()
                    .find(|quote| rest.starts_with(quote));
                step = open.map_or(step, str::len);
                out.push(if open.is_some() { '"' } else { c });
            }
        }
        rest = &rest[step..];
    }
    out
}

/// Adds the recipes of one file, and returns the files that it imports.
fn parse(file: &str, text: &str, recipes: &mut IndexMap<String, Recipe>) -> Vec<String> {
    let (mut imports, mut attributes, mut current, mut open) =
        (Vec::new(), String::new(), None::<usize>, None);
    for raw in text.replace("\\\n", " ").lines().filter(|line| !line.trim().is_empty()) {
        if let Some(at) = current.filter(|_| raw.starts_with([' ', '\t'])) {
            recipes[at].body.extend([raw, "\n"]);
            continue;
        }
        let line = bare(raw, &mut open);
        current = None;
        if line.starts_with('[') {
            attributes += &line;
        } else if let Some((head, needs)) = line.split_once(':') {
            let attributes = std::mem::take(&mut attributes);
            let mut words = head.trim_start_matches('@').split_whitespace();
            let Some(name) =
                words.next().filter(|_| !needs.starts_with('=') && !line.starts_with([' ', '\t']))
            else {
                continue;
            };
            let has =
                |word| attributes.split(|c: char| !c.is_alphabetic()).any(|found| found == word);
            let here = has(std::env::consts::OS) || has(std::env::consts::FAMILY);
            if !here && ["linux", "macos", "unix", "windows", "openbsd"].into_iter().any(has) {
                continue;
            }
            let entry = recipes.entry(name.into());
            current = Some(entry.index());
            entry.or_insert(Recipe {
                file: file.into(),
                needs: needs.into(),
                body: String::new(),
                private: name.starts_with('_') || has("private"),
                asks: has("confirm"),
                // Parameters without a default come first.
                needs_arguments: words.next().is_some_and(|first| {
                    !first.contains('=')
                        && !first.starts_with('*')
                        && !words.next().is_some_and(|next| next.starts_with('='))
                }),
            });
        } else if line.starts_with("import") {
            let dir = file.rsplit_once('/').map_or(ROOT, |(dir, _)| dir);
            imports.extend(raw.split(['"', '\'']).nth(1).and_then(|path| join(dir, path)));
        }
    }
    imports
}

pub struct Just;

static PROFILE: Profile = Profile { name: "just", ..Profile::RUNNER };

impl Ecosystem for Just {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery) {
        let Discovery { files, hazards, tasks, .. } = found;
        let first = files.first(&["justfile", "Justfile", "JUSTFILE", ".justfile"]);
        let mut open: Vec<String> = first.into_iter().map(String::from).collect();
        let (mut seen, mut texts, mut recipes) = (BTreeSet::new(), Vec::new(), IndexMap::new());
        while let Some(file) = open.pop() {
            if seen.insert(file.clone())
                && let Some(text) = files.read(&file)
            {
                open.extend(parse(&file, &text, &mut recipes));
                texts.push(digest([text.as_str()]));
            }
        }
        let definition = digest(texts.iter().map(String::as_str));
        let find = |name: &str| recipes.get_index_of(name);
        let mut scripts = Vec::new();
        for (name, recipe) in &recipes {
            let mut script = Script::new(name);
            script.hazardous |= recipe.asks;
            script.calls.extend(recipe.needs.split([' ', '\t', '(', ')', '&']).filter_map(find));
            // A recipe of a module, which is not read.
            script.works = recipe.needs.contains("::");
            script.read(
                &recipe.body.replace("{{ just_executable() }}", "just"),
                &["just", "{{just_executable()}}", "{{just}}"],
                find,
            );
            scripts.push(script);
        }
        scripts::settle(&mut scripts);
        for ((name, recipe), script) in recipes
            .iter()
            .zip(&scripts)
            .filter(|((name, recipe), _)| !recipe.private && !name.starts_with('-'))
        {
            let mut task = Task::new(&PROFILE, name, ROOT, &recipe.file, words::purpose(name).0)
                .running(&["just", name], &definition);
            script.judge(&mut task);
            if recipe.needs_arguments {
                (task.automatic, task.unrunnable) = (false, Some("it needs arguments"));
            }
            tasks.push(task);
        }
        hazards.add("just", scripts, |_| ROOT, (!recipes.is_empty()).then_some(0));
    }
}
