//! Branches, and who made which commits.

use std::collections::{BTreeMap, HashSet};

use super::Git;

/// The local and the remote-tracking branches.
#[derive(Default)]
pub struct Branches(BTreeMap<String, Branch>);

struct Branch {
    tip: String,
    /// What a symbolic one stands for, or else its upstream.
    other: String,
}

impl Branches {
    pub fn tip(&self, branch: &str) -> Option<&str> {
        Some(&self.0.get(&format!("refs/heads/{branch}"))?.tip)
    }

    /// Those of the branch and of its remote-tracking branches.
    pub fn tips(&self, branch: &str) -> Vec<String> {
        let local = self.0.get(&format!("refs/heads/{branch}"));
        let upstream = local
            .and_then(|it| self.0.get(&it.other).filter(|_| it.other.starts_with("refs/remotes/")));
        let all = [local, upstream, self.0.get(&format!("refs/remotes/origin/{branch}"))];
        indexmap::IndexSet::<_>::from_iter(all.into_iter().flatten().map(|it| it.tip.clone()))
            .into_iter()
            .collect()
    }

    /// It changes whenever a local branch does.
    pub fn digest(&self) -> String {
        let local = self.0.iter().filter(|(name, _)| name.starts_with("refs/heads/"));
        blake3::hash(String::from_iter(local.map(|(_, it)| it.tip.as_str())).as_bytes())
            .to_hex()
            .to_string()
    }

    /// The branch of `origin/HEAD`, or else `main` or `master`.
    pub fn default_branch(&self) -> Option<&str> {
        let origin = self.0.get("refs/remotes/origin/HEAD");
        let origin = origin.and_then(|it| it.other.strip_prefix("refs/remotes/origin/"));
        origin.into_iter().chain(["main", "master"]).find(|it| !self.tips(it).is_empty())
    }
}

/// A commit with its parents.
pub type Node = (String, Vec<String>);

impl Git {
    pub fn branches(&self) -> Branches {
        let format = "--format=%(refname) %(objectname) %(symref)%(upstream)";
        let all = self.line(&["for-each-ref", format, "refs/heads", "refs/remotes"]);
        let branch = |line: &str| {
            let mut words = line.split(' ').map(String::from);
            Some((
                words.next()?,
                Branch { tip: words.next()?, other: words.next().unwrap_or_default() },
            ))
        };
        Branches(all.unwrap_or_default().lines().filter_map(branch).collect())
    }

    /// The branches that this checkout has lately been on, the latest first.
    pub fn recent_branches(&self) -> Vec<String> {
        let log =
            self.line(&["log", "-g", "-n200", "--no-show-signature", "--format=%gs", "HEAD", "--"]);
        let log = log.unwrap_or_default();
        let moves = log
            .lines()
            .filter_map(|it| it.strip_prefix("checkout: moving from ")?.split_once(" to "));
        let names = self.branch().into_iter().chain(moves.map(|(from, _)| from.to_owned()));
        indexmap::IndexSet::<_>::from_iter(names).into_iter().take(4).collect()
    }

    /// The commit that a name stands for.
    pub fn resolve(&self, name: &str) -> Option<String> {
        self.line(&[
            "rev-parse",
            "-q",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    /// Whether `tip` has each of the commits in its history.
    pub fn includes_all(&self, tip: &str, commits: &[String]) -> bool {
        let without = format!("^{tip}");
        commits.chunks(200).all(|some| {
            let options = ["rev-list", "-n1", "--end-of-options", &without].into_iter();
            let ask = options.chain(some.iter().map(String::as_str)).chain(["--"]);
            self.line(&Vec::from_iter(ask)).is_some_and(|it| it.is_empty())
        })
    }

    pub fn fork_point(&self, a: &str, b: &str) -> Option<String> {
        self.line(&["merge-base", "--end-of-options", a, b])
    }

    /// The commits of `tip` that `without` lacks, parents first.
    pub fn commits(&self, tip: &str, without: Option<&str>) -> Vec<Node> {
        let without = without.map(|it| format!("^{it}"));
        let options =
            ["rev-list", "--topo-order", "--reverse", "--parents", "--end-of-options", tip];
        let listed =
            self.line(&Vec::from_iter(options.into_iter().chain(without.as_deref()).chain(["--"])));
        let node = |line: &str| {
            let mut ids = line.split(' ').map(String::from);
            Some((ids.next()?, ids.collect()))
        };
        listed.unwrap_or_default().lines().filter_map(node).collect()
    }

    /// The commits of `tip` that a rebase has copied from those of `earlier`.
    pub fn copies(&self, earlier: &str, tip: &str) -> HashSet<String> {
        let range = format!("{earlier}...{tip}");
        let marked = self.line(&[
            "rev-list",
            "--cherry-mark",
            "--right-only",
            "--end-of-options",
            &range,
            "--",
        ]);
        marked
            .unwrap_or_default()
            .lines()
            .filter_map(|it| Some(it.strip_prefix('=')?.to_owned()))
            .collect()
    }

    /// The latest commits that were made on `branch` or in this checkout, and not brought in.
    pub fn made_here(&self, branch: Option<&str>) -> HashSet<String> {
        const MADE: [&str; 4] = ["commit", "cherry-pick", "revert", "am:"];
        const REMADE: [&str; 6] =
            ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)"];
        let logs =
            ["HEAD".to_owned()].into_iter().chain(branch.map(|it| format!("refs/heads/{it}")));
        let log = |name: String| {
            self.line(&[
                "log",
                "-g",
                "-n5000",
                "--no-show-signature",
                "--format=%H %gs",
                &name,
                "--",
            ])
        };
        let made = |line: &str| {
            let (commit, message) = line.split_once(' ')?;
            let action = message.split(": ").next()?;
            let is_made = MADE.iter().any(|it| message.starts_with(it))
                || REMADE.iter().any(|it| action.ends_with(it));
            (is_made && !message.ends_with(": fast-forward")).then(|| commit.to_owned())
        };
        logs.filter_map(log).flat_map(|log| Vec::from_iter(log.lines().filter_map(made))).collect()
    }

    /// The commits of `tip` that are on no branch but `branch`.
    pub fn only_on(&self, tip: &str, branch: Option<&str>) -> HashSet<String> {
        let own = format!("--exclude={}", branch.unwrap_or_default());
        let others =
            ["--not", &own, "--branches", "--remotes", "--not", "--end-of-options", tip, "--"];
        let listed = self.line(&[&["rev-list", "-n5000"][..], &others].concat());
        listed.unwrap_or_default().lines().map(Into::into).collect()
    }
}
