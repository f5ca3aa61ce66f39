//! Making commits and moving branches. A merge is worked out apart from every checkout, so none is
//! ever left half done.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use super::Git;
use super::git::cannot_run;
use crate::base::{deadline, text};

pub struct Merged {
    /// With markers in any files that conflict.
    pub tree: String,
    pub conflicts: Vec<String>,
}

fn sign_as_scope(git: &mut Command) {
    for role in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{role}_NAME"), "scope")
            .env(format!("GIT_{role}_EMAIL"), "scope@localhost");
    }
}

impl Git {
    /// A commit on top of `head`, on no branch, with the present content of these files of
    /// `folder`. Neither the index nor any file changes.
    pub fn snapshot(&self, folder: &Path, head: Option<&str>, names: &[&String]) -> Option<String> {
        let (scratch, mut list) = (tempfile::tempdir().ok()?, tempfile::tempfile().ok()?);
        list.write_all(String::from_iter(names.iter().map(|it| format!("{it}\0"))).as_bytes())
            .ok()?;
        list.rewind().ok()?;
        let git = |args: &[&str]| {
            let mut git = self.command();
            git.current_dir(folder).env("GIT_INDEX_FILE", scratch.path().join("index"));
            // The index is written three times and then thrown away, so it needs no checksum.
            let settings = "core.splitIndex=false core.fsmonitor=false core.safecrlf=false index.skipHash=true";
            git.args(settings.split(' ').flat_map(|it| ["-c", it]));
            git.arg("-c").arg(format!("core.hooksPath={}", scratch.path().display())).args(args);
            git
        };
        Git::run(&mut git(&["read-tree", head.unwrap_or("--empty")])).ok()?;
        Git::run(
            git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).stdin(list),
        )
        .ok()?;
        self.loose_commit(Git::run(&mut git(&["write-tree"])).ok()?.trim(), head.as_slice())
    }

    /// A commit for no branch. The same tree and parents always give the same one.
    pub fn loose_commit(&self, tree: &str, parents: &[&str]) -> Option<String> {
        let mut git = self.commit_tree(tree, parents, "scope: the content of a checkout");
        sign_as_scope(&mut git);
        git.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|it| (it, "2000-01-01T00:00:00Z")));
        Some(Git::run(&mut git).ok()?.trim().into())
    }

    /// A commit of the user's, signed if theirs are.
    pub fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String, String> {
        let mut git = self.commit_tree(tree, parents, message);
        if self.line(&["var", "GIT_COMMITTER_IDENT"]).is_none() {
            sign_as_scope(&mut git);
        }
        Ok(Git::run(git.args(self.is_on("commit.gpgSign").then_some("-S")))?.trim().into())
    }

    fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Command {
        let mut git = self.command();
        git.args(["commit-tree", tree, "-m", message])
            .args(parents.iter().flat_map(|it| ["-p", it]));
        git
    }

    pub fn merge(&self, ours: &str, theirs: &str) -> Result<Merged, String> {
        let mut git = self.command();
        git.args([
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            "--end-of-options",
            ours,
            theirs,
        ]);
        let output = deadline::output(&mut git).map_err(cannot_run)?;
        let listed = String::from_utf8_lossy(&output.stdout);
        let mut fields = listed.split('\0').filter(|it| !it.is_empty()).map(String::from);
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => Ok(Merged { tree, conflicts: Vec::new() }),
            (Some(1), Some(tree)) => {
                let mut conflicts = Vec::from_iter(fields);
                // A conflict of folders may name no file.
                conflicts.extend(conflicts.is_empty().then(|| "a renamed folder".into()));
                Ok(Merged { tree, conflicts })
            }
            (Some(129), _) => Err("this needs git 2.38 or later".into()),
            _ => Err(text::line(&String::from_utf8_lossy(&output.stderr), 600)),
        }
    }

    /// Whether making the change from `base` to `tip` on top of `commit` would do nothing to these
    /// files, other than conflict. `None` if git cannot tell.
    pub fn is_redundant(
        &self,
        [base, tip]: [&str; 2],
        commit: &str,
        files: &[String],
    ) -> Option<bool> {
        let [ours, theirs] =
            [commit, tip].map(|it| self.loose_commit(&format!("{it}^{{tree}}"), &[base]));
        let Merged { tree, conflicts } = self.merge(&ours?, &theirs?).ok()?;
        Some(self.stats(commit, &tree, Some(files))?.iter().all(|it| conflicts.contains(&it.path)))
    }

    /// Moves this checkout and its branch on to a later commit, unless that would lose anything.
    ///
    /// git goes on to the end if this process is killed, and holds `lock` until then.
    pub fn advance(&self, commit: &str, lock: &File) -> Result<(), String> {
        let mut git = self.command();
        git.args(["-c", "maintenance.auto=false", "-c", "gc.auto=0"]);
        git.args([
            "merge",
            "-q",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-squash",
            commit,
        ]);
        Git::run(Git::detached(&mut git, lock)?).map(drop)
    }

    /// Moves a branch that is not checked out, if it is still at `old`.
    pub fn swap(&self, branch: &str, old: &str, new: &str, lock: &File) -> Result<(), String> {
        let mut git = self.command();
        git.args(["update-ref", "-m", "scope land", &format!("refs/heads/{branch}"), new, old]);
        Git::run(Git::detached(&mut git, lock)?).map(drop)
    }

    fn detached<'c>(git: &'c mut Command, lock: &File) -> Result<&'c mut Command, String> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(git, 0);
        Ok(git.stdin(lock.try_clone().map_err(|error| error.to_string())?))
    }

    /// The merge, rebase or the like that has been begun here.
    pub fn operation_underway(&self) -> Option<&'static str> {
        let marks = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        marks.into_iter().find(|(file, _)| self.dir.join(file).exists()).map(|(_, what)| what)
    }
}
