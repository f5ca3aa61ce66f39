//! Go modules and `go.work`.

use std::collections::{BTreeSet, HashMap};

use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{inside, join};
use crate::tasks::catalog::members::Package;
use crate::tasks::catalog::{Profile, Purpose, ROOT, Sight, Task};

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
    sight: Sight::Own,
};

impl Ecosystem for Go {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery) {
        let Discovery { files, packages, tasks, .. } = found;
        let work = files.read("go.work");
        let mut open: BTreeSet<_> = match &work {
            Some(work) => {
                directives(work, "use").iter().filter_map(|dir| join(ROOT, first(dir))).collect()
            }
            None if files.has("go.mod") => BTreeSet::from([ROOT.into()]),
            None => return,
        };
        let (mut seen, mut dirs, mut modules) = (BTreeSet::new(), HashMap::new(), Vec::new());
        while let Some(dir) = open.pop_first() {
            let file = inside(&dir, "go.mod");
            if !seen.insert(dir.clone()) {
                continue;
            }
            if !files.has(&file) {
                files.report(&file, "it is listed as a module but is missing");
            }
            let Some(text) = files.read(&file) else { continue };
            let Some(name) = directives(&text, "module").first().map(|name| first(name)) else {
                files.report(&file, "it has no module directive");
                continue;
            };
            if !files.admit(&dir, "go.work") {
                break;
            }
            let required: BTreeSet<_> =
                directives(&text, "require").iter().map(|line| first(line).to_owned()).collect();
            let replaced: Vec<_> = (directives(&text, "replace").iter())
                .filter_map(|line| line.split_once("=>"))
                .filter(|(old, new)| required.contains(first(old)) && first(new).starts_with('.'))
                .filter_map(|(_, new)| join(&dir, first(new)))
                .collect();
            if work.is_none() {
                open.extend(replaced.iter().cloned());
            }
            // Without `-o`, a lone main package leaves its binary among the sources.
            let build =
                ["go", "build", "-o", if cfg!(windows) { "NUL" } else { "/dev/null" }, "./..."];
            for (command, purpose) in [
                (&build[..], Purpose::Build),
                (&["go", "vet", "./..."], Purpose::Lint),
                (&["go", "test", "./..."], Purpose::Test),
            ] {
                let task =
                    Task::new(&PROFILE, command[1], &dir, &file, purpose).running(command, "");
                tasks.push(Task { package_name: Some(name.into()), ..task });
            }
            dirs.insert(name.to_owned(), dir.clone());
            modules.push((dir, required, replaced));
        }
        if work.is_some() && !seen.contains(ROOT) {
            packages.push(Package { dir: ROOT.into(), ecosystem: &PROFILE, needs: Vec::new() });
        }
        for (dir, required, replaced) in modules {
            let needs = required.iter().filter_map(|name| dirs.get(name).cloned()).chain(replaced);
            packages.push(Package {
                dir,
                ecosystem: &PROFILE,
                needs: needs.map(|dir| (dir, false)).collect(),
            });
        }
    }
}
