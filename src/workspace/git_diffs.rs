//! Differences between commits, in one form whatever the user's settings.

use std::collections::HashSet;
use std::process::Command;

use super::Git;

const FORM: [&str; 9] = [
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--no-color",
    "--full-index",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--submodule=short",
    "--ignore-submodules=none",
];
/// Few enough for any system's command line.
const FILES_AT_ONCE: usize = 100;

/// A file with how many lines it gains and loses. A binary file has none.
#[derive(Clone, serde::Serialize)]
pub struct FileStat {
    pub path: String,
    pub added: u64,
    pub removed: u64,
}

impl Git {
    fn diffing(&self, subcommand: &[&str], revisions: &[&str], files: &[String]) -> Option<String> {
        let mut git = self.command();
        git.args(["-c", "core.quotePath=false"])
            .args(subcommand)
            .args(FORM)
            .arg("--end-of-options");
        Git::run(git.args(revisions).arg("--").args(files)).ok()
    }

    fn compare(
        &self,
        options: &[&str],
        ends: [&str; 2],
        files: Option<&[String]>,
    ) -> Option<String> {
        let subcommand = [&["diff-tree", "-r"], options].concat();
        let parts = files.map_or(vec![&[][..]], |files| files.chunks(FILES_AT_ONCE).collect());
        parts.into_iter().map(|files| self.diffing(&subcommand, &ends, files)).collect()
    }

    /// Of `files`, or of all. `None` if one of the commits is not here.
    pub fn diff(&self, from: &str, to: &str, files: Option<&[String]>) -> Option<String> {
        self.compare(&["-p"], [from, to], files)
    }

    pub fn stats(&self, from: &str, to: &str, files: Option<&[String]>) -> Option<Vec<FileStat>> {
        let stat = |entry: &str| {
            let mut fields = entry.splitn(3, '\t');
            let mut number = || Some(fields.next()?.parse().unwrap_or(0));
            Some(FileStat { added: number()?, removed: number()?, path: fields.next()?.into() })
        };
        Some(
            self.compare(&["--numstat", "-z"], [from, to], files)?
                .split('\0')
                .filter_map(stat)
                .collect(),
        )
    }

    /// The files that `to` has and `from` has not.
    pub fn added(&self, from: &str, to: &str) -> Vec<String> {
        let listed = self.compare(&["--name-only", "-z", "--diff-filter=A"], [from, to], None);
        listed.unwrap_or_default().split_terminator('\0').map(Into::into).collect()
    }

    /// The files that the commits of `tips` touch, apart from those that `earlier` has too.
    pub fn touched(&self, tips: &[String], earlier: &[String]) -> Option<HashSet<String>> {
        let earlier = Vec::from_iter(earlier.iter().map(|it| format!("^{it}")));
        let revisions = Vec::from_iter(tips.iter().chain(&earlier).map(String::as_str));
        let log = ["log", "--name-only", "-z", "-c", "--root", "--no-show-signature", "--format="];
        let listed = self.diffing(&log, &revisions, &[])?;
        Some(listed.split('\0').map(|it| it.trim_start_matches('\n').into()).collect())
    }

    /// Whether any branch, stash or earlier state of one has had the file.
    pub fn has_ever_had(&self, file: &str) -> bool {
        self.line(&["rev-list", "-n1", "--all", "--reflog", "--full-history", "--", file])
            .is_none_or(|it| !it.is_empty())
    }

    /// The changes to tracked files that are not committed.
    pub fn uncommitted_diff(&self) -> Option<String> {
        self.diffing(&["diff-index", "-p"], &["HEAD"], &[])
    }

    /// Each commit of `tip` that `without` lacks and that touches `files`, oldest first, with its
    /// diff. Merges have none.
    pub fn diffs(
        &self,
        tip: &str,
        without: Option<&str>,
        files: &[String],
    ) -> Vec<(String, String)> {
        let log = "log -p -U0 --root --no-follow --no-merges --full-history --topo-order --reverse \
            --no-show-signature --format=%x00%H";
        let without = without.map(|it| format!("^{it}"));
        let revisions = Vec::from_iter([tip].into_iter().chain(without.as_deref()));
        let files = if files.len() > FILES_AT_ONCE { &[] } else { files };
        let all =
            self.diffing(&Vec::from_iter(log.split(' ')), &revisions, files).unwrap_or_default();
        let commit =
            |it: &str| it.split_once('\n').map(|(id, diff)| (id.to_owned(), diff.to_owned()));
        format!("\n{all}").split("\n\0").filter_map(commit).collect()
    }

    /// The files under `folder` that differ from what is staged, each with whether git tracks it.
    pub fn unstaged(&self, folder: &std::path::Path) -> Result<Vec<(String, bool)>, String> {
        let list = |options: &str| {
            let mut git: Command = self.command();
            // While it runs a hook, git may be committing from an index of its own making.
            let index = std::env::var_os("GIT_INDEX_FILE").map(|it| self.root.join(it));
            git.envs(index.map(|it| ("GIT_INDEX_FILE", it))).current_dir(folder);
            Git::run(git.args(options.split(' ')))
        };
        let changed = list("diff --name-only -z --no-renames --no-ext-diff --relative")?;
        let new = list("ls-files -z --others --exclude-standard")?;
        let lists = [(changed, true), (new, false)];
        let names = lists.iter().flat_map(|(all, is_tracked)| {
            all.split_terminator('\0').map(|name| (name.to_owned(), *is_tracked))
        });
        Ok(names.collect())
    }
}
