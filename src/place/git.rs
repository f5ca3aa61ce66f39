//! What `scope` needs from git. A hook cannot afford to start a process, so the few files that
//! give the layout and the branch are read directly.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::deadline;

#[derive(Clone, Debug)]
pub struct Git {
    /// The folder that holds `.git`.
    pub root: PathBuf,
    /// This worktree's own git directory.
    pub dir: PathBuf,
    /// The directory that all worktrees share.
    pub common: PathBuf,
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

    pub fn command(&self) -> Command {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "--literal-pathspecs"]).current_dir(&self.root);
        // Inside a git hook these would point at another checkout.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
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
