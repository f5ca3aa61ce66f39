//! The shape of the source: imports point down the layers, and go round in no circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// From the bottom up. `error` is what every layer above the domain can fail with.
const LAYERS: [&str; 11] = [
    "base",
    "log",
    "domain",
    "error",
    "workspace",
    "integrations",
    "tasks",
    "harness",
    "ops",
    "views",
    "doors",
];

type Module = Vec<String>;

/// The source of each module without its comments and tests, which may reach anywhere.
fn read(folder: &Path, parent: &Module, into: &mut BTreeMap<Module, String>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let module = parent.iter().cloned().chain((name != "mod").then(|| name.clone())).collect();
        if name == "tests" {
            continue;
        } else if path.is_dir() {
            read(&path, &module, into);
        } else if path.extension().is_some_and(|it| it == "rs") {
            let source = std::fs::read_to_string(&path).unwrap();
            let lines = source.lines().take_while(|line| *line != "mod tests {");
            into.insert(module, lines.filter(|it| !it.trim().starts_with("//")).collect());
        }
    }
}

/// Every path that `text` starts with: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths(text: &str) -> Vec<Module> {
    let (mut found, mut path, mut groups) = (Vec::new(), Module::new(), Vec::new());
    for piece in text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        path.extend((!word.is_empty()).then(|| word.to_owned()));
        match &piece[word.len()..] {
            ":" => {}
            "{" => groups.push(path.len()),
            " " if !groups.is_empty() => {}
            end => {
                found.push(path.clone());
                if end == "}" {
                    groups.pop();
                }
                let Some(start) = groups.last() else { break };
                path.truncate(*start);
            }
        }
    }
    found
}

/// For each module, the modules that it names.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let mut sources = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Module::new(), &mut sources);
    let resolve = |from: &Module, path: Module| {
        let mut at = from.clone();
        for step in path {
            match step.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                _ => at.push(step),
            }
        }
        (1..=at.len()).rev().map(|end| at[..end].to_vec()).find(|it| sources.contains_key(it))
    };
    let named = |(module, source): (&Module, &String)| {
        let starts = source.match_indices("crate::").chain(source.match_indices("super::"));
        let starts = starts.filter(|(at, _)| !source[..*at].ends_with("::"));
        let paths = starts.flat_map(|(at, _)| paths(&source[at..]));
        (module.clone(), paths.filter_map(|path| resolve(module, path)).collect())
    };
    sources.iter().map(named).collect()
}

#[test]
fn imports_point_down() {
    let height = |module: &Module| LAYERS.iter().position(|layer| *layer == module[0]);
    let mut upward = Vec::new();
    for (from, targets) in imports().iter().filter(|(from, _)| height(from).is_some()) {
        let higher = targets.iter().filter(|to| height(to) > height(from));
        upward.extend(higher.map(|to| format!("{} -> {}", from.join("::"), to.join("::"))));
    }
    assert_eq!(upward, [""; 0]);
}

/// A file may use what its own folder's `mod.rs` declares, which is how a trait and its
/// implementations are laid out.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = imports();
    assert!(left.values().flatten().count() > left.len(), "the imports were not read");
    left.iter_mut().for_each(|(from, targets)| targets.retain(|to| !from.starts_with(to)));
    // Only circles remain once everything that needs nothing, or that nothing needs, has gone.
    loop {
        let all: BTreeSet<_> = left.keys().cloned().collect();
        left.values_mut().for_each(|targets| targets.retain(|to| all.contains(to)));
        let needed: BTreeSet<_> = left.values().flatten().cloned().collect();
        left.retain(|module, targets| !targets.is_empty() && needed.contains(module));
        if left.len() == all.len() {
            break;
        }
    }
    let edges = left.iter().flat_map(|(from, targets)| targets.iter().map(move |to| (from, to)));
    let edges = edges.map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::")));
    assert_eq!(Vec::from_iter(edges), [""; 0]);
}
