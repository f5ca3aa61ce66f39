//! Go modules and `go.work`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::Ecosystem;
use crate::base::limits;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{Files, inside, join, upwards};
use crate::tasks::catalog::members::is_outside;
use crate::tasks::catalog::{Member, Profile, Purpose, ROOT, Sight, Task};

/// How many source files of a workspace are read for their imports. A module that does not fit is
/// taken to import all the others.
const SOURCES_READ: usize = 5_000;

/// The arguments of each `verb` directive, whether alone or in a block.
fn directives<'a>(text: &'a str, verb: &str) -> Vec<&'a str> {
    let (mut block, mut found) = (None, Vec::new());
    for line in text.lines().map(|line| line.split("//").next().unwrap_or("").trim()) {
        if let Some(opened) = line.strip_suffix('(') {
            block = Some(opened.trim());
        } else if line == ")" {
            block = None;
        } else if block == Some(verb) && !line.is_empty() {
            found.push(line);
        } else if let (None, Some((first, rest))) = (block, line.split_once([' ', '\t']))
            && first == verb
        {
            found.push(rest.trim());
        }
    }
    found
}

fn first(arguments: &str) -> &str {
    let quoted = arguments.trim().strip_prefix(['"', '`']);
    quoted
        .map_or(arguments.split_whitespace().next(), |rest| rest.split(['"', '`']).next())
        .unwrap_or("")
}

pub struct Go;

static PROFILE: Profile = Profile {
    name: "go",
    manifests: "go.mod go.work",
    lockfiles: "go.sum go.work.sum",
    sources: "go c h s",
    programs: "go:test gotestsum",
    sight: Sight::Own,
    answers_for_root: true,
    has_projects_among_tests: true,
    ..Profile::PLAIN
};

impl Ecosystem for Go {
    fn profile(&self) -> &Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery, top: &str) {
        let work = found.files.read(&inside(top, "go.work"));
        let mut open: BTreeSet<_> = match &work {
            Some(work) => {
                directives(work, "use").iter().filter_map(|dir| join(top, first(dir))).collect()
            }
            None if found.files.has(&inside(top, "go.mod")) => BTreeSet::from([top.into()]),
            None => return,
        };
        let (mut seen, mut modules) = (BTreeSet::new(), Vec::new());
        while let Some(dir) = open.pop_first() {
            let is_new = seen.insert(dir.clone()) && !found.has(&dir);
            let Some(module) = is_new.then(|| Module::read(&mut found.files, dir)).flatten() else {
                continue;
            };
            if !found.files.admit(&module.dir, &inside(top, "go.work")) {
                break;
            }
            if work.is_none() && top == ROOT {
                open.extend(module.replaced.iter().filter(|dir| !is_outside(dir)).cloned());
            }
            // Go refuses to work in a module that the `go.work` above it does not use.
            let is_apart = work.is_none() && found.files.nearest(top, "go.work").is_some();
            found.tasks.extend(module.tasks(&found.files, top, is_apart));
            modules.push(module);
        }
        if work.is_some() && !seen.contains(top) {
            found.add(Member::new(top, &PROFILE));
        }
        let dirs: HashMap<_, _> = modules.iter().map(|it| (it.name.as_str(), &it.dir)).collect();
        let (folders, mut allowance) =
            (dirs.values().map(|it| it.as_str()).collect(), SOURCES_READ);
        for module in &modules {
            let mut used = module.required.clone();
            let is_unsaid = |name: &&str| *name != module.name && !used.contains(*name);
            // The modules of a workspace can import each other with no `require`.
            if work.is_some() && dirs.keys().any(is_unsaid) {
                let provider = |path: &String| {
                    upwards(path).find(|it| dirs.contains_key(it)).map(String::from)
                };
                match module.imports(&found.files, &folders, &mut allowance) {
                    Some(all) => used.extend(all.iter().filter_map(provider)),
                    None if found.files.admit_links(&inside(top, "go.work"), dirs.len()) => {
                        used.extend(dirs.keys().map(|it| it.to_string()))
                    }
                    None => {}
                }
            }
            let used =
                used.iter().filter(|it| **it != module.name).filter_map(|it| dirs.get(&**it));
            let needs = used.copied().chain(&module.replaced).cloned().collect();
            found.add(Member { needs, ..Member::new(&module.dir, &PROFILE) });
        }
    }
}

struct Module {
    dir: String,
    name: String,
    required: BTreeSet<String>,
    /// The folders that stand in for some of those.
    replaced: Vec<String>,
}

impl Module {
    fn read(files: &mut Files, dir: String) -> Option<Module> {
        let file = inside(&dir, "go.mod");
        if !files.has(&file) {
            files.report(&file, "it is listed as a module but is missing");
        }
        let text = files.read(&file)?;
        let Some(name) = directives(&text, "module").first().map(|name| first(name)) else {
            files.report(&file, "it has no module directive");
            return None;
        };
        let required: BTreeSet<_> =
            directives(&text, "require").iter().map(|line| first(line).to_owned()).collect();
        let replaced = (directives(&text, "replace").iter())
            .filter_map(|line| line.split_once("=>"))
            .filter(|(old, new)| {
                required.contains(first(old)) && first(new).starts_with(['.', '/'])
            })
            .filter_map(|(_, new)| files.locate(&dir, first(new), "go.mod"))
            .collect();
        Some(Module { name: name.into(), dir, required, replaced })
    }

    /// What its sources import, unless they are more than the `allowance` that is left.
    fn imports(
        &self,
        files: &Files,
        modules: &HashSet<&str>,
        allowance: &mut usize,
    ) -> Option<HashSet<String>> {
        let is_own = |file: &str| {
            upwards(file).find(|dir| modules.contains(dir)).unwrap_or(ROOT) == self.dir
        };
        let sources = files.beneath(&self.dir).filter(|it| it.ends_with(".go") && is_own(it));
        let sources: Vec<_> = sources.take(*allowance + 1).collect();
        *allowance = allowance.checked_sub(sources.len())?;
        Some(sources.iter().flat_map(|file| imports(&files.root.join(file))).collect())
    }

    fn tasks(&self, files: &Files, top: &str, is_apart: bool) -> [Task; 3] {
        // A module that only pins tools has no package, and Go takes that for a failure.
        let is_package = |file: &str| file.ends_with(".go") && !file.ends_with("/tools.go");
        let is_empty = top != ROOT && !files.beneath(&self.dir).any(is_package);
        [("build", Purpose::Build), ("vet", Purpose::Lint), ("test", Purpose::Test)].map(
            |(verb, purpose)| {
                let mut command = if is_apart { vec!["env", "GOWORK=off"] } else { Vec::new() };
                command.extend(["go", verb]);
                // Without `-o`, a lone main package leaves its binary among the sources.
                if purpose == Purpose::Build {
                    command.extend(["-o", if cfg!(windows) { "NUL" } else { "/dev/null" }]);
                }
                command.push("./...");
                let task =
                    Task::new(&PROFILE, verb, &self.dir, &inside(&self.dir, "go.mod"), purpose);
                Task {
                    package_name: Some(self.name.clone()),
                    automatic: !is_empty,
                    ..task.running(&command, "")
                }
            },
        )
    }
}

/// The quoted paths before the first declaration of a source file. Only that much of it is read.
fn imports(file: &Path) -> Vec<String> {
    let (mut found, mut in_comment) = (Vec::new(), false);
    // Opening a FIFO would wait for a writer.
    let Some(source) = file.is_file().then(|| File::open(file).ok()).flatten() else {
        return found;
    };
    for line in BufReader::new(source.take(limits::MANIFEST as u64)).lines().map_while(Result::ok) {
        let code = line.split("//").next().unwrap_or("");
        if !in_comment && ["func ", "type ", "var ", "const "].iter().any(|it| code.starts_with(it))
        {
            break;
        }
        in_comment = (in_comment || code.contains("/*")) && !line.contains("*/");
        found.extend(code.split(['"', '`']).skip(1).step_by(2).map(String::from));
    }
    found
}
