//! What `scope` needs from git. A hook cannot afford to start a process, so the few files that
//! give the layout and the branch are read directly.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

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
}

pub struct GitFile {
    pub name: Vec<u8>,
    pub is_tracked: bool,
    /// A submodule, or a repository inside this one.
    pub is_repository: bool,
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
        Some(Git { root: root.to_owned(), dir, common })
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

    /// The first commit on `branch` after `commit`.
    pub fn commit_after(&self, commit: &str, branch: &str) -> Option<String> {
        hex::decode(commit).ok()?;
        let later = self.line(&[
            "rev-list",
            "--ancestry-path",
            &format!("{commit}..refs/heads/{branch}"),
            "--",
        ])?;
        later.lines().last().map(str::to_owned)
    }

    /// Whether HEAD includes `commit`.
    pub fn has_commit(&self, commit: &str) -> bool {
        hex::decode(commit).is_ok()
            && self.line(&["merge-base", "--is-ancestor", commit, "HEAD"]).is_some()
    }

    /// The variables that tie a process to the git command that started it.
    pub fn local_variables() -> impl Iterator<Item = &'static str> {
        REPOSITORY.into_iter().chain(SETTINGS)
    }

    /// The tracked files under `folder`, and the untracked ones that are not ignored.
    pub fn files(&self, folder: &Path) -> Result<Vec<GitFile>, String> {
        let listing = ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"];
        let file = |entry: Vec<u8>| {
            // "? NAME" if untracked, and otherwise "H MODE OBJECT STAGE\tNAME".
            let untracked = entry.strip_prefix(b"? ");
            let name = untracked.or_else(|| entry.splitn(2, |byte| *byte == b'\t').nth(1))?;
            let is_repository =
                untracked.map_or(entry[2..].starts_with(b"160000 "), |it| it.ends_with(b"/"));
            Some(GitFile { name: name.to_vec(), is_tracked: untracked.is_none(), is_repository })
        };
        Ok(self.entries(folder, &listing)?.into_iter().filter_map(file).collect())
    }

    /// What git printed in `folder`, split at each NUL.
    pub fn entries(&self, folder: &Path, args: &[&str]) -> Result<Vec<Vec<u8>>, String> {
        let output = deadline::output(self.command().current_dir(folder).args(args));
        let output = output.map_err(|error| format!("git cannot be run: {error}"))?;
        if !output.status.success() {
            let why = text::line(&String::from_utf8_lossy(&output.stderr), 300);
            return Err(format!("git cannot list the files: {why}"));
        }
        Ok(output
            .stdout
            .split(|byte| *byte == 0)
            .filter(|it| !it.is_empty())
            .map(Vec::from)
            .collect())
    }

    fn command(&self) -> Command {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "--literal-pathspecs"]).current_dir(&self.root);
        for variable in REPOSITORY.into_iter().chain(PATHSPECS) {
            git.env_remove(variable);
        }
        git.stdin(Stdio::null());
        git
    }

    /// What git printed, if it succeeded.
    pub fn line(&self, args: &[&str]) -> Option<String> {
        let output = deadline::output(self.command().args(args)).ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

fn follow(from: &Path, link: &str) -> Option<PathBuf> {
    dunce::canonicalize(from.join(link.trim())).ok()
}
