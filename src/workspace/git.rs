//! What `scope` needs from git. A hook cannot afford to start a process, so the few files that
//! give the layout and the branch are read directly.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::base::threads::side_by_side;
use crate::base::{deadline, text};

/// What git tells its hooks about their repository, which would turn a git that runs elsewhere
/// on that one. With [`SETTINGS`] these cover `git rev-parse --local-env-vars`, old and new.
const REPOSITORY: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];
/// `git -c` and its like. `scope`'s own git keeps them, as they may carry `safe.directory`.
const SETTINGS: [&str; 2] = ["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"];
/// git refuses these beside `--literal-pathspecs`.
const PATHSPECS: [&str; 2] = ["GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

#[derive(Clone, Debug)]
pub struct Git {
    /// The folder that holds `.git`.
    pub root: PathBuf,
    /// This worktree's own git directory.
    pub dir: PathBuf,
    /// The directory that all worktrees share.
    pub common: PathBuf,
    /// Set within [`Git::at_one_moment`].
    listings: Arc<Mutex<Option<Listings>>>,
}

/// What git printed, by the folder and the arguments.
type Listings = HashMap<(PathBuf, String), Vec<u8>>;

/// Repositories within repositories, and no deeper.
pub const MAX_NESTING: usize = 8;

pub struct GitFile {
    pub name: Vec<u8>,
    pub kind: FileKind,
    pub is_tracked: bool,
    /// The id of its content in the index, if git has been told not to look at the file.
    pub unwatched: Option<String>,
    /// Whether it has the bit by which a sparse checkout leaves a file out.
    pub is_skipped: bool,
}

#[derive(PartialEq)]
pub enum FileKind {
    Plain,
    Link,
    /// A submodule, or a repository inside this one.
    Repository,
}

impl Git {
    /// The checkout whose `.git` is in `root`.
    pub fn at(root: &Path) -> Option<Git> {
        let dot_git = root.join(".git");
        let dir = if fs::metadata(&dot_git).ok()?.is_dir() {
            dot_git
        } else {
            follow(root, fs::read_to_string(&dot_git).ok()?.strip_prefix("gitdir:")?)?
        };
        // Sandboxes leave empty `.git` folders behind, which git passes over too.
        if !dir.join("HEAD").exists() {
            return None;
        }
        let common = match fs::read_to_string(dir.join("commondir")) {
            Ok(link) => follow(&dir, &link)?,
            Err(_) => dir.clone(),
        };
        Some(Git { dir, common, ..Git::outside(root) })
    }

    /// For asking git something in a folder that need not be in a repository.
    pub(super) fn outside(root: &Path) -> Git {
        Git { root: root.into(), dir: root.into(), common: root.into(), listings: Arc::default() }
    }

    /// Runs `work`, which changes no file, and lists the files and their changes only once for it. In a
    /// large tree those listings are most of its time.
    pub fn at_one_moment<T>(&self, work: impl FnOnce() -> T) -> T {
        *self.listings() = Some(Listings::new());
        let outcome = work();
        *self.listings() = None;
        outcome
    }

    fn listings(&self) -> MutexGuard<'_, Option<Listings>> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` when HEAD is detached.
    pub fn branch(&self) -> Option<String> {
        // HEAD is detached during a rebase, but the work still belongs to the branch.
        let name = ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name"].iter().find_map(
            |file| {
                let text = fs::read_to_string(self.dir.join(file)).ok()?;
                Some(
                    text.trim().trim_start_matches("ref: ").strip_prefix("refs/heads/")?.to_owned(),
                )
            },
        )?;
        // The reftable format keeps a placeholder in HEAD.
        if name == ".invalid" {
            self.line(&["symbolic-ref", "--short", "-q", "HEAD"])
        } else {
            Some(name)
        }
    }

    /// The names that the present branch had before `git branch -m`, newest first.
    pub fn former_branches(&self) -> Vec<String> {
        let reflog = self.branch().and_then(|branch| {
            if self.common.join("reftable").exists() {
                return self.line(&[
                    "reflog",
                    "--format=%gs",
                    &format!("refs/heads/{branch}"),
                    "--",
                ]);
            }
            let stored = fs::read(self.common.join("logs/refs/heads").join(branch)).ok()?;
            let stored = String::from_utf8_lossy(&stored);
            let messages = stored.lines().rev().filter_map(|line| Some(line.split_once('\t')?.1));
            Some(messages.collect::<Vec<_>>().join("\n"))
        });
        let old_name = |message: &str| {
            Some(message.strip_prefix("Branch: renamed refs/heads/")?.split(' ').next()?.to_owned())
        };
        reflog.unwrap_or_default().lines().filter_map(old_name).collect()
    }

    /// Whether `.gitmodules` puts a submodule in `folder`.
    pub fn has_submodule(&self, folder: &Path) -> bool {
        let modules = fs::read_to_string(self.root.join(".gitmodules")).unwrap_or_default();
        modules.lines().filter_map(|line| line.split_once('=')).any(|(key, path)| {
            key.trim().eq_ignore_ascii_case("path")
                && self.root.join(path.trim().trim_matches('"')) == folder
        })
    }

    /// The folders of the linked worktrees.
    pub fn worktrees(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            let link = fs::read_to_string(entry.path().join("gitdir")).ok()?;
            Some(follow(&entry.path(), &link)?.parent()?.to_owned())
        })
    }

    /// The untracked `.scope` folders under `path` that hold a log, or the address of one.
    pub fn logs_under(&self, path: &Path) -> Vec<PathBuf> {
        let patterns = ["--exclude=**/.scope/log.redb", "--exclude=**/.scope/log.redb.remote"];
        let path = path.to_string_lossy();
        let listing = [&["ls-files", "-z", "--others", "--ignored"][..], &patterns, &["--", &path]];
        let found = self.line(&listing.concat()).unwrap_or_default();
        let folder = |file| Some(self.root.join(file).parent()?.to_owned());
        found.split_terminator('\0').filter_map(folder).collect()
    }

    /// The commit that HEAD names, or `None` before the first one.
    pub fn head(&self) -> Option<String> {
        let head = fs::read_to_string(self.dir.join("HEAD")).ok()?;
        let direct = match head.trim().strip_prefix("ref: ") {
            Some(name) => fs::read_to_string(self.common.join(name)).unwrap_or_default(),
            None => head,
        };
        match direct.trim() {
            id if id.len() >= 40 && hex::decode(id).is_ok() => Some(id.to_owned()),
            _ => self.line(&["rev-parse", "-q", "--verify", "HEAD"]),
        }
    }

    /// The files under `paths` that differ from HEAD, each with whether git tracks it.
    pub fn uncommitted(&self, paths: &[PathBuf]) -> Option<Vec<(PathBuf, bool)>> {
        let mut status = self.command();
        status
            .args(["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--"])
            .args(paths);
        let output = deadline::output(&mut status).ok().filter(|output| output.status.success())?;
        let listing = String::from_utf8_lossy(&output.stdout);
        let entry = |entry: &str| Some((self.root.join(entry.get(3..)?), !entry.starts_with("??")));
        Some(listing.split('\0').filter_map(entry).collect())
    }

    /// Whether HEAD includes `commit`.
    pub fn has_commit(&self, commit: &str) -> bool {
        self.includes("HEAD", commit)
    }

    /// Whether `later` has `commit` in its history.
    pub fn includes(&self, later: &str, commit: &str) -> bool {
        let ask = ["merge-base", "--is-ancestor", "--end-of-options", commit, later];
        hex::decode(commit).is_ok() && self.line(&ask).is_some()
    }

    /// The variables that tie a process to the git command that started it.
    pub fn local_variables() -> impl Iterator<Item = &'static str> {
        REPOSITORY.into_iter().chain(SETTINGS)
    }

    /// The tracked files under `folder`, and the untracked ones that are not ignored.
    pub fn files(&self, folder: &Path) -> Result<Vec<GitFile>, String> {
        self.files_except(folder, |_| false)
    }

    /// Without the tracked ones whose entries, as [`GitFile::tracked`] reads them, are `unwanted`.
    fn files_except(
        &self,
        folder: &Path,
        unwanted: fn(&[u8]) -> bool,
    ) -> Result<Vec<GitFile>, String> {
        let tracked = || self.output(folder, &["ls-files", "-z", "-v", "--stage"]);
        let untracked =
            || self.output(folder, &["ls-files", "-z", "--others", "--exclude-standard"]);
        let tracked = || {
            tracked().map(|it| {
                entries(&it).filter(|it| !unwanted(it)).filter_map(GitFile::tracked).collect()
            })
        };
        let (untracked, tracked) = side_by_side(untracked, tracked);
        let mut files: Vec<_> = tracked?;
        files.extend(entries(&untracked?).map(|name| {
            let kind = match folder.join(&*String::from_utf8_lossy(name)) {
                _ if name.ends_with(b"/") => FileKind::Repository,
                path if path.is_symlink() => FileKind::Link,
                _ => FileKind::Plain,
            };
            GitFile {
                name: name.into(),
                kind,
                is_tracked: false,
                unwatched: None,
                is_skipped: false,
            }
        }));
        Ok(files)
    }

    /// Whether git tracks nothing at `name` in `folder`.
    pub fn tracks_nothing(&self, folder: &Path, name: &str) -> bool {
        self.output(folder, &["ls-files", "--", name]).is_ok_and(|files| files.is_empty())
    }

    /// The repository in `folder`, unless that is only another worktree of this one.
    pub fn inner(&self, folder: &Path) -> Option<Git> {
        Git::at(folder).filter(|inner| inner.common != self.common)
    }

    /// The content that has this id, if it is here. A partial clone does not go and fetch it.
    pub fn object(&self, id: &str) -> Option<Vec<u8>> {
        let mut git = self.command();
        git.env("GIT_NO_LAZY_FETCH", "1").args(["cat-file", "blob", id]);
        deadline::output(&mut git).ok().filter(|it| it.status.success()).map(|it| it.stdout)
    }

    /// The files under `folder` that differ from `commit`, each with whether git tracks it. These
    /// include what `git diff` passes over: work in a submodule, and files it was told not to
    /// watch.
    pub fn changed_since(&self, folder: &Path, commit: &str) -> Option<Vec<(String, bool)>> {
        hex::decode(commit).ok()?;
        self.changes(folder, commit, 0)
    }

    fn changes(&self, folder: &Path, commit: &str, depth: usize) -> Option<Vec<(String, bool)>> {
        let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        // The diff says all that there is to say of an ordinary file.
        let unusual = || self.files_except(folder, |entry| entry.starts_with(b"H 100"));
        let (diff, files) = side_by_side(|| self.differing(folder, commit), unusual);
        let mut changed: Vec<_> = entries(&diff.ok()?).map(|name| (text(name), true)).collect();
        let is_sparse = std::cell::LazyCell::new(|| self.is_on("core.sparseCheckout"));
        let mut unwatched = Vec::new();
        for file in files.ok()? {
            let name = text(&file.name);
            if !file.is_tracked {
                changed.push((name, false));
            } else if file.kind == FileKind::Repository {
                let path = folder.join(&name);
                if let Some(inner) = self.inner(&path).filter(|_| depth < MAX_NESTING) {
                    let within = inner.changes(&path, "HEAD", depth + 1)?.into_iter();
                    changed.extend(
                        within.map(|(file, is_tracked)| (format!("{name}/{file}"), is_tracked)),
                    );
                }
            } else if let Some(object) = file.unwatched {
                match folder.join(&name).symlink_metadata() {
                    Ok(found) if found.is_file() => unwatched.push((name, object)),
                    Err(_) if file.is_skipped && *is_sparse => {}
                    _ => changed.push((name, true)),
                }
            }
        }
        // Few enough for any system's command line.
        for files in unwatched.chunks(100) {
            let names = files.iter().map(|(name, _)| name.as_str());
            let hash: Vec<_> = ["hash-object", "--"].into_iter().chain(names).collect();
            let ids = text(&self.output(folder, &hash).ok()?);
            let differing = files.iter().zip(ids.lines()).filter(|((_, then), now)| then != now);
            changed.extend(differing.map(|((name, _), _)| (name.clone(), true)));
        }
        Some(changed)
    }

    /// The tracked files that `git diff` finds to differ from `commit`.
    fn differing(&self, folder: &Path, commit: &str) -> Result<Vec<u8>, String> {
        fn diff<'a>(revisions: &[&'a str]) -> Vec<&'a str> {
            let options = "diff --name-only -z --no-renames --no-ext-diff --ignore-submodules=dirty --relative";
            options.split(' ').chain(revisions.iter().copied()).chain(["--"]).collect()
        }
        // Looking at every file again is needless if those that differ from HEAD are known, and none
        // of them may have been changed back to what `commit` has.
        let head = self.listings().is_some().then(|| self.head()).flatten();
        if let Some(head) = head.filter(|head| head != commit)
            && let Some(uncommitted) = self.listed(folder, &diff(&[&head]))
        {
            let committed = self.output(folder, &diff(&[commit, &head]))?;
            let names = HashSet::<_>::from_iter(entries(&committed));
            if entries(&uncommitted).all(|name| !names.contains(name)) {
                return Ok([committed, uncommitted].concat());
            }
        }
        self.output(folder, &diff(&[commit]))
    }

    /// What git has printed already, within [`Git::at_one_moment`].
    fn listed(&self, folder: &Path, args: &[&str]) -> Option<Vec<u8>> {
        self.listings().as_ref()?.get(&(folder.to_owned(), args.join("\0"))).cloned()
    }

    /// What git printed in `folder`.
    pub(super) fn output(&self, folder: &Path, args: &[&str]) -> Result<Vec<u8>, String> {
        if let Some(known) = self.listed(folder, args) {
            return Ok(known);
        }
        let output = deadline::output(self.command().current_dir(folder).args(args));
        let output = output.map_err(cannot_run)?;
        if !output.status.success() {
            let why = text::line(&String::from_utf8_lossy(&output.stderr), 300);
            return Err(format!("git cannot list the files: {why}"));
        }
        let key = (folder.to_owned(), args.join("\0"));
        self.listings().as_mut().map(|it| it.insert(key, output.stdout.clone()));
        Ok(output.stdout)
    }

    pub fn command(&self) -> Command {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "--literal-pathspecs"]).current_dir(&self.root);
        for variable in REPOSITORY.into_iter().chain(PATHSPECS) {
            git.env_remove(variable);
        }
        git.stdin(Stdio::null());
        git
    }

    /// Runs a command of git's, and gives what it printed or why it failed.
    pub fn run(command: &mut Command) -> Result<String, String> {
        let output = deadline::output(command).map_err(cannot_run)?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(text::line(&String::from_utf8_lossy(&output.stderr), 600)),
        }
    }

    /// Whether a setting of git's is true.
    pub fn is_on(&self, key: &str) -> bool {
        self.line(&["config", "--bool", key]).is_some_and(|it| it == "true")
    }

    /// What git printed, if it succeeded.
    pub fn line(&self, args: &[&str]) -> Option<String> {
        let output = deadline::output(self.command().args(args)).ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

impl GitFile {
    /// From "TAG MODE OBJECT STAGE\tNAME". The tag is in lower case if the file is assumed
    /// unchanged.
    fn tracked(entry: &[u8]) -> Option<GitFile> {
        let (&[tag, _, ref mode @ .., _], rest) = entry.split_first_chunk::<9>()?;
        let (about, name) = rest.split_at(rest.iter().position(|byte| *byte == b'\t')?);
        let kind = match mode {
            b"160000" => FileKind::Repository,
            b"120000" => FileKind::Link,
            _ => FileKind::Plain,
        };
        let is_skipped = tag.eq_ignore_ascii_case(&b's');
        let object = || Some(str::from_utf8(about).ok()?.split(' ').next()?.to_owned());
        let unwatched = if is_skipped || tag == b'h' { Some(object()?) } else { None };
        Some(GitFile { name: name[1..].into(), kind, is_tracked: true, unwatched, is_skipped })
    }
}

pub fn cannot_run(error: std::io::Error) -> String {
    format!("git cannot be run: {error}")
}

fn entries(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = output;
    // `CStr` finds the end of each a word at a time, where `split` would take each byte.
    std::iter::from_fn(move || {
        let entry = std::ffi::CStr::from_bytes_until_nul(rest).ok()?.to_bytes();
        rest = &rest[entry.len() + 1..];
        Some(entry)
    })
}

fn follow(from: &Path, link: &str) -> Option<PathBuf> {
    dunce::canonicalize(from.join(link.trim())).ok()
}
