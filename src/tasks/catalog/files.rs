//! Reading manifests and finding the directories that workspace patterns name.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{Error, ErrorKind, Read};
use std::path::Path;

use globset::Glob;
use serde_json::Value;

use super::{Diagnostic, MEMBERS, ROOT, layout};
use crate::base::{limits, text};
use crate::tasks::listing::Listing;
use crate::workspace::{Git, Workspace};

const WILDCARD_PATTERNS: usize = 1_000;
const LINKS: usize = 2_000_000;
const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '('];

pub struct Files<'a> {
    pub root: &'a Path,
    git: Option<&'a Git>,
    listing: &'a Listing,
    pub diagnostics: Vec<Diagnostic>,
    /// Every manifest that was read.
    pub seen: BTreeSet<String>,
    folders: HashMap<String, BTreeSet<String>>,
    members: usize,
    links: usize,
}

impl<'a> Files<'a> {
    pub fn new(workspace: &'a Workspace, listing: &'a Listing) -> Self {
        Files {
            root: &workspace.root,
            git: workspace.git.as_ref(),
            listing,
            diagnostics: Vec::new(),
            seen: BTreeSet::new(),
            folders: HashMap::new(),
            members: 0,
            links: 0,
        }
    }

    pub fn report(&mut self, file: &str, message: impl Into<String>) {
        let diagnostic = Diagnostic { file: file.into(), message: message.into() };
        if self.diagnostics.last() != Some(&diagnostic) {
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn has(&self, file: &str) -> bool {
        self.root.join(file).symlink_metadata().is_ok() || self.listing.sparse.contains_key(file)
    }

    /// Whether a sparse checkout leaves the file out. It is then read from git, so that what
    /// depends on a change is known all the same.
    pub fn is_left_out(&self, file: &str) -> bool {
        self.listing.sparse.contains_key(file) && self.root.join(file).symlink_metadata().is_err()
    }

    /// The files that a sparse checkout may leave out of `dir`, named from there.
    fn sparse_in(&self, dir: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let prefix = downwards(dir);
        let later = self.listing.sparse.range(prefix.clone()..);
        later.map_while(move |(name, _)| name.strip_prefix(&prefix))
    }

    /// The files of the project under `dir`, at any depth.
    pub fn beneath(&self, dir: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.listing.starting(downwards(dir))
    }

    /// Whether the file is content, and not something that is ignored or that a tool has made.
    pub fn is_listed(&self, file: &str) -> bool {
        self.listing.starting(file.into()).next() == Some(file)
    }

    /// The names of what is in `dir`, spelt as they are there even where case is ignored.
    pub fn names_in(&self, dir: &str) -> BTreeSet<String> {
        let entries = fs::read_dir(self.root.join(dir)).into_iter().flatten().flatten();
        let present = entries.filter_map(|entry| entry.file_name().into_string().ok());
        present.chain(self.sparse_in(dir).filter(|it| !it.contains('/')).map(Into::into)).collect()
    }

    /// The first of `names` that is in `dir`. The list has spaces between them.
    pub fn first(&self, dir: &str, names: &str) -> Option<String> {
        let present = self.names_in(dir);
        names.split_whitespace().find(|name| present.contains(*name)).map(|name| inside(dir, name))
    }

    /// The way from `dir` to the nearest `name` in it or above it.
    pub fn nearest(&self, dir: &str, name: &str) -> Option<String> {
        let steps = upwards(dir).chain([ROOT]).position(|dir| self.has(&inside(dir, name)))?;
        Some("../".repeat(steps) + name)
    }

    /// The dependency at `path` as seen from `dir`. One outside the project starts with `..`, and
    /// has to be a file, or a folder that holds `manifest`.
    pub fn locate(&self, dir: &str, path: &str, manifest: &str) -> Option<String> {
        join(dir, path).filter(|_| !dir.starts_with("..")).or_else(|| {
            let full = dunce::canonicalize(self.root.join(dir).join(path)).ok()?;
            (full.is_file() || full.join(manifest).is_file()).then(|| self.way_to(&full))?
        })
    }

    /// A real path as seen from the root.
    fn way_to(&self, full: &Path) -> Option<String> {
        let root = dunce::canonicalize(self.root).ok()?;
        let mut above = root.ancestors().enumerate();
        let (steps, rest) = above.find_map(|(at, dir)| Some((at, full.strip_prefix(dir).ok()?)))?;
        let rest = rest.iter().map(|part| part.to_str());
        let parts: Option<Vec<_>> = std::iter::repeat_n(Some(".."), steps).chain(rest).collect();
        parts.map(|parts| if parts.is_empty() { ROOT.into() } else { parts.join("/") })
    }

    /// The symbolic links, each with the place in the project that it leads to in the end.
    pub fn links(&self) -> Vec<(String, String)> {
        let target = |link: &String| {
            let real = dunce::canonicalize(self.root.join(link)).ok()?;
            Some((link.clone(), join(ROOT, &self.way_to(&real)?)?))
        };
        self.listing
            .links
            .iter()
            .filter(|link| !layout::is_prose(link))
            .filter_map(target)
            .collect()
    }

    /// Counts a member other than the root against the limit.
    pub fn admit(&mut self, dir: &str, manifest: &str) -> bool {
        if dir == ROOT {
            return true;
        }
        self.members += 1;
        if self.members > MEMBERS {
            self.report(manifest, "the project is over the limit of 10,000 members");
        }
        self.members <= MEMBERS
    }

    /// Counts links between members or tasks against the limit. One glob, shared name or rule can
    /// link many to many, so a small manifest could otherwise fill the memory.
    pub fn admit_links(&mut self, manifest: &str, count: usize) -> bool {
        let was_within = self.links <= LINKS;
        self.links = self.links.saturating_add(count);
        if was_within && self.links > LINKS {
            self.report(manifest, "the project is over the limit of 2,000,000 dependencies");
        }
        self.links <= LINKS
    }

    fn bytes(&self, file: &str) -> std::io::Result<Vec<u8>> {
        let path = self.root.join(file);
        let bytes = if let Some(git) = self.git.filter(|_| self.is_left_out(file)) {
            let missing = || Error::other("it is not in this sparse checkout");
            git.object(&self.listing.sparse[file]).ok_or_else(missing)?
        } else if fs::metadata(&path)?.is_file() {
            let mut bytes = Vec::new();
            File::open(&path)?.take(limits::MANIFEST as u64 + 1).read_to_end(&mut bytes)?;
            bytes
        } else {
            // Opening a FIFO would wait for a writer.
            return Err(Error::other("it is not a regular file"));
        };
        Ok(bytes)
    }

    /// The text of a file that is only searched for words, or nothing if it cannot be had. Without
    /// its NULs, UTF-16 can be searched too.
    pub fn peek(&self, file: &str) -> String {
        let bytes = self.bytes(file).unwrap_or_default();
        text::without_bom(&String::from_utf8_lossy(&bytes)).replace(['\0', '\r'], "")
    }

    /// A JSON file that may have comments, or null if it cannot be had.
    pub fn peek_json(&self, file: &str) -> Value {
        let text = self.peek(file);
        let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
        parsed.ok().and_then(|it| it.value).map_or(Value::Null, Into::into)
    }

    /// Whether the file can be read, with a diagnostic if it cannot.
    pub fn is_readable(&mut self, file: &str) -> bool {
        self.bytes(file).is_ok_and(|bytes| bytes.len() <= limits::MANIFEST)
            || self.read(file).is_some()
    }

    /// `None` if the file is absent, or with a diagnostic if it cannot be read.
    pub fn read(&mut self, file: &str) -> Option<String> {
        let content = self.bytes(file).and_then(|it| limits::read_text(&it[..], limits::MANIFEST));
        let why = match content {
            Ok(content) if content.contains('\0') => "it is not UTF-8 text".into(),
            Ok(content) => {
                self.seen.insert(file.into());
                return Some(text::without_bom(&content).replace("\r\n", "\n"));
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
                    && !self.has(file) =>
            {
                return None;
            }
            Err(error) => error.to_string(),
        };
        self.report(file, format!("cannot be read: {why}"));
        None
    }

    /// A JSON, TOML or YAML table. Parsers quote their input, so only the line is reported.
    pub fn table(&mut self, file: &str) -> Option<Value> {
        let text = self.read(file)?;
        let (format, parsed): (_, Result<Value, Option<usize>>) = if file.ends_with(".json") {
            ("JSON", serde_json::from_str(&text).map_err(|error| Some(error.line())))
        } else if file.ends_with(".toml") {
            let line = |at| text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
            (
                "TOML",
                toml::from_str(&text).map_err(|error| error.span().map(|span| line(span.start))),
            )
        } else if text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#')) {
            return None;
        } else {
            (
                "YAML",
                serde_saphyr::from_str(&text)
                    .map_err(|error| error.location().map(|at| at.line() as usize)),
            )
        };
        match parsed {
            Ok(value) if value.is_object() => return Some(value),
            Ok(_) => self.report(file, format!("it is not a {format} table")),
            Err(Some(line)) => {
                self.report(file, format!("it is not valid {format} at line {line}"))
            }
            Err(None) => self.report(file, format!("it is not valid {format}")),
        }
        None
    }

    /// A list of patterns, which may be absent but not of another type.
    pub fn patterns<'v>(&mut self, file: &str, list: &'v Value) -> Vec<&'v str> {
        if !list.is_null() && !list.as_array().is_some_and(|all| all.iter().all(Value::is_string)) {
            self.report(file, "its workspace patterns are not a list of strings");
        }
        // Each of these may be tried on every folder.
        let wild: BTreeSet<_> = strings(list).filter(|it| it.contains(WILDCARDS)).collect();
        if wild.len() > WILDCARD_PATTERNS || wild.iter().any(|it| it.len() > limits::PATH) {
            self.report(file, "its workspace globs are over the limit of 1,000, or 4 KiB each");
            return Vec::new();
        }
        strings(list).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Symbolic links are left out, since they can loop.
    fn folders(&mut self, dir: &str) -> BTreeSet<String> {
        if let Some(known) = self.folders.get(dir) {
            return known.clone();
        }
        let entries = fs::read_dir(self.root.join(dir));
        if entries.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            self.report(dir, "cannot be searched for members: permission denied");
        }
        let sparse = self.sparse_in(dir).filter_map(|name| Some(name.split_once('/')?.0));
        let names: BTreeSet<_> = (entries.into_iter().flatten().flatten())
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .chain(BTreeSet::from_iter(sparse).into_iter().map(Into::into))
            .filter(|name| name != "node_modules" && name != ".git")
            .collect();
        self.folders.insert(dir.into(), names.clone());
        names
    }

    /// The directories that `pattern`, found in `file`, can name. Only those on the way are listed.
    pub fn expand(&mut self, file: &str, pattern: &str) -> BTreeSet<String> {
        let Some(pattern) = join(layout::parent(file), pattern) else { return BTreeSet::new() };
        let mut dirs = BTreeSet::from([ROOT.to_owned()]);
        for segment in pattern.split('/') {
            if segment == "**" {
                let mut open: Vec<_> = dirs.iter().cloned().collect();
                while let Some(dir) = open.pop() {
                    for name in self.folders(&dir).iter().filter(|name| !name.starts_with('.')) {
                        let child = inside(&dir, name);
                        if dirs.insert(child.clone()) && name != "target" {
                            open.push(child);
                        }
                    }
                }
            } else if segment.contains(WILDCARDS) {
                let negated = segment.starts_with("!(");
                let group = segment.strip_prefix("!(").or(segment.strip_prefix("@("));
                let glob = match group.and_then(|group| group.split_once(')')) {
                    Some((names, rest)) => format!("{{{}}}{rest}", names.replace('|', ",")),
                    None => segment.into(),
                };
                let set = Glob::new(&glob)
                    .and_then(|glob| globset::GlobSetBuilder::new().add(glob).build());
                let Ok(set) = set else {
                    self.report(
                        file,
                        format!("{} is not a valid pattern", text::line(&pattern, 200)),
                    );
                    return BTreeSet::new();
                };
                for dir in std::mem::take(&mut dirs) {
                    for name in self.folders(&dir) {
                        let hidden = name.starts_with('.') && !segment.starts_with('.');
                        if !hidden && set.is_match(&name) != negated {
                            dirs.insert(inside(&dir, &name));
                        }
                    }
                }
            } else {
                dirs = dirs.iter().map(|dir| inside(dir, segment)).collect();
                let is_dir = |dir: &str| {
                    self.root.join(dir).is_dir() || self.sparse_in(dir).next().is_some()
                };
                dirs.retain(|dir| segment != "node_modules" && is_dir(dir));
            }
        }
        dirs
    }
}

pub fn inside(dir: &str, name: &str) -> String {
    if dir == ROOT { name.into() } else { format!("{dir}/{name}") }
}

/// `path` as seen from `dir`, or `None` if it leaves the project.
pub fn join(dir: &str, path: &str) -> Option<String> {
    if path.starts_with('/') || Path::new(path).is_absolute() {
        return None;
    }
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(if parts.is_empty() { ROOT.into() } else { parts.join("/") })
}

/// `path` and the directories above it, deepest first and without the root.
pub fn upwards(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
        .filter(|dir| *dir != ROOT)
}

/// What the names of all that is under `dir` start with.
pub fn downwards(dir: &str) -> String {
    inside(dir, "")
}

/// Whether `path` is `dir`, or under it.
pub fn holds(dir: &str, path: &str) -> bool {
    dir == ROOT || path.strip_prefix(dir).is_some_and(|it| it.is_empty() || it.starts_with('/'))
}

/// The paths in the project that the text of a manifest in `dir` names by going up. That is how
/// every build tool names a neighbour, whatever its syntax.
pub fn neighbours(dir: &str, text: &str) -> BTreeSet<String> {
    let lines = text.lines().map(str::trim_start);
    let lines = lines.filter(|line| !["#", "//", "/*", "* "].iter().any(|it| line.starts_with(it)));
    let is_apart = |c: char| !c.is_alphanumeric() && !"./\\-_@+".contains(c);
    let words = lines.flat_map(|line| line.split(is_apart));
    let paths = words.map(|word| word.trim_start_matches(['/', '\\']));
    let paths = paths.filter(|it| it.starts_with("..") && !it.contains("node_modules"));
    paths.filter_map(|it| join(dir, it)).collect()
}

pub fn is_installed(program: &str, folder: &Path) -> bool {
    crate::tasks::environment::find_program(program, folder).is_some()
}

pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

pub fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}
