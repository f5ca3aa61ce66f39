//! Which files have changed, according to git or to the caller.

use std::collections::BTreeSet;

use crate::checks::snapshot::is_by_product;
use crate::error::{Result, refuse};
use crate::ops::{Context, status};
use crate::place::file;
use crate::{limits, text};

#[derive(Clone, Debug)]
pub enum Since {
    /// The start of the caller's goal, or with no goal the last commit.
    Goal,
    /// Where the branch left this revision.
    Base(String),
    /// This commit, if it is known.
    Commit(Option<String>),
}

/// The files that changed, committed or not, or `None` if that cannot be told. Also says since when.
pub fn from_git(context: &Context, since: &Since) -> Result<(Option<Vec<String>>, String)> {
    let git = context.place.git.as_ref();
    let (commit, when) = match since {
        Since::Commit(commit) => (commit.clone(), "since the goal started".to_owned()),
        Since::Base(name) => {
            let commit = git.and_then(|git| {
                git.line(&[
                    "rev-parse",
                    "-q",
                    "--verify",
                    "--end-of-options",
                    &format!("{name}^{{commit}}"),
                ])
            });
            let Some(commit) = commit else {
                refuse!("git knows no revision {} here", text::name(name))
            };
            let fork = git.and_then(|git| git.line(&["merge-base", &commit, "HEAD"]));
            (fork.or(Some(commit)), format!("since {}", text::name(name)))
        }
        Since::Goal => {
            let start = context.read(|board| {
                Ok(status::current_goal(board)
                    .map(|goal| (board.goal(&goal).start_commit.clone(), goal)))
            })?;
            match start {
                Some((commit, goal)) => {
                    (commit, format!("since goal {} started", text::name(&goal)))
                }
                None => (context.head_commit(), "since the last commit".to_owned()),
            }
        }
    };
    let names = |arguments: &[&str]| {
        let output = git?
            .command()
            .current_dir(&context.place.root)
            .args(arguments)
            .output()
            .ok()
            .filter(|it| it.status.success())?;
        let listing = String::from_utf8_lossy(&output.stdout);
        Some(
            listing
                .split('\0')
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
                .collect::<BTreeSet<_>>(),
        )
    };
    let changed = commit.filter(|commit| hex::decode(commit).is_ok()).and_then(|commit| {
        let mut changed = names(&[
            "diff",
            "--name-only",
            "-z",
            "--no-renames",
            "--no-ext-diff",
            "--relative",
            &commit,
            "--",
        ])?;
        let untracked = names(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        changed.extend(untracked.into_iter().filter(|name| !is_by_product(&context.place, name)));
        Some(as_files(context, changed))
    });
    let when = if changed.is_some() {
        when
    } else {
        "everything, as what changed is not known".to_owned()
    };
    Ok((changed, when))
}

/// The caller's paths, as names from the top of the project.
pub fn given(context: &Context, paths: &[String]) -> Result<Vec<String>> {
    if paths.len() > limits::PATHS {
        refuse!(
            "{} changed files are over the limit of {}. Leave them out, and git is asked",
            paths.len(),
            limits::PATHS
        );
    }
    let name = |path: &String| {
        let full =
            context.door.finder.expand_from(&context.door.folder, path.replace('\\', "/").as_ref());
        match file::resolve_entry(&full) {
            full if full.starts_with(&context.place.root) => Ok(context.place.name_of(&full)),
            _ => refuse!("the changed file {} is outside the project", text::name(path)),
        }
    };
    Ok(as_files(context, paths.iter().map(name).collect::<Result<Vec<_>>>()?))
}

/// A submodule or a folder stands for something inside it, so that the member there owns it.
fn as_files(context: &Context, names: impl IntoIterator<Item = String>) -> Vec<String> {
    let as_file = |name: String| match name.trim_end_matches('/') {
        folder if !folder.is_empty() && context.place.root.join(folder).is_dir() => {
            format!("{folder}/*")
        }
        _ => name,
    };
    names.into_iter().map(as_file).collect()
}
