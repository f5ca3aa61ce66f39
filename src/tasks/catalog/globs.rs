//! The globs of `scope.toml`, over paths and over task ids.
//!
//! Compiling a glob takes about a thousand times its size. So plain names are never compiled, and
//! the rest are counted first.

use std::collections::{BTreeSet, HashMap, HashSet};

use globset::{GlobBuilder, GlobSet};

use super::Task;
use super::files::{Files, upwards};
use crate::base::{limits, text};
use crate::workspace::config::FILE;

const GLOBS: usize = 10_000;
const GLOB_BYTES: usize = 256 << 10;

/// Files and folders, each folder with all that it holds.
#[derive(Default)]
pub struct Paths {
    plain: HashSet<String>,
    globs: GlobSet,
}

impl Paths {
    pub fn new(files: &mut Files, patterns: &[String]) -> Paths {
        let paths = patterns.iter().map(|path| path.trim_start_matches("./").trim_matches('/'));
        let (globs, plain): (BTreeSet<_>, _) = paths.partition(|path| is_glob(path));
        let (_, globs) = compile(files, globs, &["", "/**"], true);
        Paths { plain: plain.into_iter().map(str::to_owned).collect(), globs }
    }

    pub fn has(&self, file: &str) -> bool {
        self.globs.is_match(file) || upwards(file).any(|path| self.plain.contains(path))
    }
}

/// For each pattern, the task whose id it is, or else the tasks that it matches as a glob.
pub fn matching<'a>(
    files: &mut Files,
    tasks: &[Task],
    patterns: impl Iterator<Item = &'a String>,
) -> HashMap<&'a str, Vec<usize>> {
    let ids: HashMap<_, _> =
        tasks.iter().enumerate().rev().map(|(at, task)| (&*task.id, at)).collect();
    let (mut found, mut globs) = (HashMap::new(), BTreeSet::new());
    for pattern in patterns {
        let exact = ids.get(&**pattern).copied();
        found.insert(pattern.as_str(), Vec::from_iter(exact));
        if exact.is_none() && is_glob(pattern) {
            globs.insert(pattern.as_str());
        }
    }
    let (globs, set) = compile(files, globs, &[""], false);
    for (at, task) in tasks.iter().enumerate() {
        let matches = set.matches(&*task.id);
        if !files.admit_links(FILE, matches.len()) {
            break;
        }
        matches.into_iter().for_each(|glob| found.entry(globs[glob]).or_default().push(at));
    }
    found
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', ']', '{', '}', '\\'])
}

/// The valid patterns, and the set of each of them with each of the `endings`.
fn compile<'a>(
    files: &mut Files,
    patterns: BTreeSet<&'a str>,
    endings: &[&str],
    are_paths: bool,
) -> (Vec<&'a str>, GlobSet) {
    let bytes: usize = patterns.iter().map(|pattern| pattern.len()).sum();
    if patterns.len() > GLOBS || bytes > GLOB_BYTES {
        files.report(FILE, "its globs are over the limit of 10,000, or 256 KiB in all");
        return Default::default();
    }
    let (mut valid, mut globs) = (Vec::new(), Vec::new());
    for pattern in patterns {
        let build = |ending: &&str| {
            let glob = format!("{pattern}{ending}");
            GlobBuilder::new(&glob).literal_separator(are_paths).build().ok()
        };
        let forms = || endings.iter().map(build).collect::<Option<Vec<_>>>();
        if let Some(forms) = (pattern.len() <= limits::PATH).then(forms).flatten() {
            valid.push(pattern);
            globs.extend(forms);
        } else {
            files.report(FILE, format!("{:?} is not a valid glob", text::clip(pattern, 200)));
        }
    }
    let set = GlobSet::new(globs).inspect_err(|_| files.report(FILE, "its globs are too large"));
    (valid, set.unwrap_or_default())
}
