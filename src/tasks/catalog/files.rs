//! Reading manifests and finding the directories that workspace patterns name.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{Error, ErrorKind};
use std::path::Path;

use globset::Glob;
use serde_json::Value;

use super::{Diagnostic, MEMBERS, ROOT};
use crate::base::{limits, text};

const WILDCARD_PATTERNS: usize = 1_000;
const LINKS: usize = 2_000_000;
const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '('];

pub struct Files<'a> {
    pub root: &'a Path,
    pub diagnostics: Vec<Diagnostic>,
    /// Every manifest that was read.
    pub seen: BTreeSet<String>,
    folders: HashMap<String, Vec<String>>,
    members: usize,
    links: usize,
}

impl<'a> Files<'a> {
    pub fn new(root: &'a Path) -> Self {
        Files {
            root,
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
        self.root.join(file).symlink_metadata().is_ok()
    }

    /// The first of `names` at the root, spelt as it is there even where case is ignored.
    pub fn first(&self, names: &[&'static str]) -> Option<&'static str> {
        let entries = fs::read_dir(self.root).ok()?.flatten();
        let present: Vec<_> = entries.map(|entry| entry.file_name()).collect();
        names.iter().copied().find(|name| present.iter().any(|entry| entry == name))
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

    /// `None` if the file is absent, or with a diagnostic if it cannot be read.
    pub fn read(&mut self, file: &str) -> Option<String> {
        let path = self.root.join(file);
        let content = fs::metadata(&path).and_then(|metadata| {
            // Opening a FIFO would wait for a writer.
            if !metadata.is_file() {
                return Err(Error::other("it is not a regular file"));
            }
            limits::read_text(File::open(&path)?, limits::MANIFEST)
        });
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
    fn folders(&mut self, dir: &str) -> Vec<String> {
        if let Some(known) = self.folders.get(dir) {
            return known.clone();
        }
        let entries = fs::read_dir(self.root.join(dir));
        if entries.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            self.report(dir, "cannot be searched for members: permission denied");
        }
        let names: Vec<_> = (entries.into_iter().flatten().flatten())
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| name != "node_modules" && name != ".git")
            .collect();
        self.folders.insert(dir.into(), names.clone());
        names
    }

    /// The directories that `pattern`, found in `file`, can name. Only those on the way are listed.
    pub fn expand(&mut self, file: &str, pattern: &str) -> BTreeSet<String> {
        let Some(pattern) = join(ROOT, pattern) else { return BTreeSet::new() };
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
                dirs.retain(|dir| segment != "node_modules" && self.root.join(dir).is_dir());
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

pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

pub fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}
