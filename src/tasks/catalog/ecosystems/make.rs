//! The root Makefile. It is read as text, because asking `make` would execute `$(shell ...)`.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{Files, inside, join};
use crate::tasks::catalog::scripts::{self, Script, words};
use crate::tasks::catalog::{Profile, Purpose, ROOT, Task, digest};

const INCLUDES: usize = 1_000;
/// How many bytes variables may add in all, since they can double at each step.
const EXPANSION: usize = 16 << 20;

#[derive(Default)]
struct Rule {
    file: String,
    prerequisites: Vec<String>,
    recipes: Vec<usize>,
}

#[derive(Default)]
struct Makefile {
    variables: HashMap<String, String>,
    rules: IndexMap<String, Rule>,
    recipes: Vec<String>,
    texts: IndexMap<String, String>,
    expanded: usize,
}

impl Makefile {
    /// Replaces plain variables, and leaves functions and unknown names as they are.
    fn expand(&mut self, text: &str, depth: usize) -> String {
        let mut pieces = text.split('$');
        let mut out = pieces.next().unwrap_or("").to_owned();
        for piece in pieces {
            let reference =
                piece.strip_prefix(['(', '{']).and_then(|rest| rest.split_once([')', '}']));
            let known = reference.filter(|_| depth < 8 && self.expanded < EXPANSION);
            match known.and_then(|(name, rest)| Some((self.variables.get(name)?.clone(), rest))) {
                Some((value, rest)) => {
                    self.expanded += value.len() + 1;
                    out.extend([&self.expand(&value, depth + 1), rest]);
                }
                None => out.extend(["$", piece]),
            }
        }
        out
    }

    fn read(&mut self, files: &mut Files, file: &str, depth: usize) {
        if self.texts.contains_key(file) {
            return;
        }
        if depth > 64 || self.texts.len() >= INCLUDES {
            return files.report(file, "includes are over the limit of 1,000 files or 64 levels");
        }
        let Some(text) = files.read(file) else { return };
        self.texts.insert(file.into(), digest([text.as_str()]));
        let (mut in_rule, mut defining) = (false, None::<String>);
        for raw in text.replace("\\\n", " ").lines() {
            let line = raw.split('#').next().unwrap_or("").trim();
            let (first, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            if let Some(name) = &defining {
                match first {
                    "endef" => defining = None,
                    _ => self.variables.entry(name.clone()).or_default().extend([raw, "\n"]),
                }
            } else if let Some(recipe) =
                self.recipes.last_mut().filter(|_| in_rule && raw.starts_with('\t'))
            {
                recipe.extend([raw, "\n"]);
            } else if first == "define" {
                defining = Some(rest.trim_end_matches([' ', ':', '=']).into());
            } else if ["include", "-include", "sinclude"].contains(&first) {
                let paths = self.expand(rest, 0).replace("$(CURDIR)", ROOT);
                for path in paths
                    .split_whitespace()
                    .flat_map(|path| included(files, path))
                    .collect::<Vec<_>>()
                {
                    self.read(files, &path, depth + 1);
                }
                in_rule = false;
            } else if !["", "ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"].contains(&first) {
                in_rule = self.statement(files, file, line);
            }
        }
    }

    /// Takes in an assignment or a rule, and says whether it was a rule.
    fn statement(&mut self, files: &mut Files, file: &str, line: &str) -> bool {
        let Some(at) = line.find([':', '=']) else { return false };
        let (left, right) = (&line[..at], line[at..].trim_start_matches(':'));
        if let Some(value) = right.strip_prefix('=') {
            let name = left.trim_end_matches(['+', '?']).split_whitespace().last().unwrap_or("");
            let known = self.variables.entry(name.into()).or_default();
            match left.chars().last() {
                Some('+') => known.extend([" ", value.trim()]),
                Some('?') if !known.is_empty() => {}
                _ => *known = value.trim().into(),
            }
            return false;
        }
        let (needs, recipe) = right.split_once(';').unwrap_or((right, ""));
        // A variable for one target, unlike a substitution such as `$(SOURCES:.c=.o)`.
        if needs.split_once('=').is_some_and(|(name, _)| !name.contains('$')) {
            return false;
        }
        let needs: Vec<_> = self.expand(needs, 0).split_whitespace().map(String::from).collect();
        for target in self.expand(left, 0).split_whitespace() {
            if !files.admit_links(file, needs.len()) {
                break;
            }
            let rule = self.rules.entry(target.into()).or_default();
            rule.file = file.into();
            rule.prerequisites.extend(needs.iter().cloned());
            rule.recipes.push(self.recipes.len());
        }
        self.recipes.push(format!("{recipe}\n"));
        true
    }
}

/// The files that one word of an `include` names.
fn included(files: &Files, word: &str) -> BTreeSet<String> {
    let Some(path) = join(ROOT, word.trim_end_matches(')')) else { return BTreeSet::new() };
    let (dir, name) = path.rsplit_once('/').unwrap_or((ROOT, &path));
    // Compilers write these during a run, and they would change the digest under it.
    if name.ends_with(".d") {
        return BTreeSet::new();
    }
    let Some((start, end)) = name.split_once('*') else { return BTreeSet::from([path.clone()]) };
    (std::fs::read_dir(files.root.join(dir)).into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.starts_with(start) && name.ends_with(end))
        .map(|name| inside(dir, &name))
        .collect()
}

pub struct Make;

static PROFILE: Profile = Profile { name: "make", ..Profile::RUNNER };

impl Ecosystem for Make {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery) {
        let Discovery { files, hazards, tasks, .. } = found;
        let Some(file) = files.first(&["GNUmakefile", "makefile", "Makefile"]) else {
            return;
        };
        let mut make = Makefile::default();
        make.read(files, file, 0);
        let definition = digest(make.texts.values().map(String::as_str));
        let recipes: Vec<_> =
            std::mem::take(&mut make.recipes).iter().map(|text| make.expand(text, 0)).collect();
        let rules = &make.rules;
        let phony: BTreeSet<_> =
            rules.get(".PHONY").into_iter().flat_map(|rule| &rule.prerequisites).collect();
        // Pattern rules by what comes before and after their `%`, and the lengths that those have.
        let patterns: HashMap<_, _> = rules
            .keys()
            .zip(0..)
            .filter_map(|(name, at)| Some((name.split_once('%')?, at)))
            .collect();
        let lengths: BTreeSet<_> =
            patterns.keys().map(|(start, end)| (start.len(), end.len())).collect();
        let first_pattern = patterns.values().min().copied();
        let find = |name: &str| {
            let fitting = |&(start, end): &(usize, usize)| {
                let ends = (name.get(..start)?, name.get(name.len().checked_sub(end)?..)?);
                patterns.get(&ends).copied()
            };
            rules.get_index_of(name).or_else(|| match name.contains('$') {
                true => first_pattern,
                false => lengths.iter().filter_map(fitting).min(),
            })
        };
        let plain = |name: &str| {
            !name.starts_with(['.', '-'])
                && name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
        };
        let (mut scripts, mut skippable) = (Vec::new(), Vec::new());
        for (name, rule) in rules {
            let mut script = Script::new(name);
            script.hazardous &= !name.contains('.');
            script.calls.extend(rule.prerequisites.iter().filter_map(|name| find(name)));
            for at in &rule.recipes {
                script.read(&recipes[*at], &["make", "$(MAKE)", "${MAKE}"], |name| {
                    rules.get_index_of(name)
                });
            }
            // Make skips such a recipe if a file has its name. This does not look whether one does,
            // because a run could create it and so change the command.
            let makes_file = name.contains(['.', '/'])
                || !rule.prerequisites.is_empty()
                || rule.recipes.iter().any(|at| recipes[*at].contains("$@"));
            skippable.push(
                !phony.contains(name) && (words::purpose(name).0 != Purpose::Other || !makes_file),
            );
            scripts.push(script);
        }
        scripts::settle(&mut scripts);
        let forced = scripts::beneath(&scripts, |at| skippable[at]);
        for (at, (name, rule)) in rules.iter().enumerate() {
            if plain(name) && (phony.contains(name) || !name.contains(['.', '/'])) {
                let command: &[&str] = if forced[at] || !phony.contains(name) {
                    &["make", "-B", name]
                } else {
                    &["make", name]
                };
                let mut task = Task::new(&PROFILE, name, ROOT, &rule.file, words::purpose(name).0)
                    .running(command, &definition);
                scripts[at].judge(&mut task);
                tasks.push(task);
            }
        }
        let default = match make.variables.get(".DEFAULT_GOAL") {
            Some(name) => rules.get_index_of(name),
            None => rules.keys().position(|name| !name.starts_with('.') && !name.contains('%')),
        };
        hazards.add("make", scripts, |_| ROOT, default);
    }
}
