//! Which files have changed, according to git or to the caller.

use crate::base::{limits, text};
use crate::domain::refuse;
use crate::error::Result;
use crate::ops::Context;
use crate::tasks::revisions;
use crate::workspace::file;

#[derive(Clone, Debug)]
pub enum Since {
    /// The start of the caller's goal, or with no goal the last commit.
    Goal,
    /// Where the branch left this revision.
    Base(String),
    /// This commit, if it is known.
    Commit(Option<String>),
}

/// The files that changed, committed or not, or `None` if that cannot be told. Also says since
/// when.
pub fn from_git(context: &Context, since: &Since) -> Result<(Option<Vec<String>>, String)> {
    let (commit, when) = start(context, since)?;
    Ok(match commit.and_then(|commit| revisions::changed_since(&context.workspace, &commit)) {
        Some(changed) => (Some(as_files(context, changed)), when),
        None => (None, "everything, as what changed is not known".to_owned()),
    })
}

/// The commit that changes are counted from, and that in words.
pub fn start(context: &Context, since: &Since) -> Result<(Option<String>, String)> {
    let git = context.workspace.git.as_ref();
    Ok(match since {
        Since::Commit(commit) => (commit.clone(), "since the goal started".to_owned()),
        Since::Base(name) => {
            let Some(commit) = git.and_then(|git| git.resolve(name)) else {
                refuse!(UnknownRevision, "git knows no revision {} here", text::name(name))
            };
            let fork = git.and_then(|git| git.fork_point(&commit, "HEAD"));
            (fork.or(Some(commit)), format!("since {}", text::name(name)))
        }
        Since::Goal => {
            let start = context.read(|view| {
                Ok(view.goal_to_check().map(|goal| (view.goal(&goal).start_commit.clone(), goal)))
            })?;
            match start {
                Some((commit, goal)) => {
                    (commit, format!("since goal {} started", text::name(&goal)))
                }
                None => (context.head_commit(), "since the last commit".to_owned()),
            }
        }
    })
}

/// The caller's paths, as names from the top of the project.
pub fn given(context: &Context, paths: &[String]) -> Result<Vec<String>> {
    if paths.len() > limits::PATHS {
        refuse!(
            OverLimit,
            "{} changed files are over the limit of {}",
            paths.len(),
            limits::PATHS,
            hint = "Leave them out, and git is asked"
        );
    }
    let name = |path: &String| {
        let full = context
            .invocation
            .finder
            .expand_from(&context.invocation.folder, path.replace('\\', "/").as_ref());
        match file::resolve_entry(&full) {
            full if full.starts_with(&context.workspace.root) => {
                Ok(context.workspace.name_of(&full))
            }
            _ => {
                refuse!(BadArgument, "the changed file {} is outside the project", text::name(path))
            }
        }
    };
    Ok(as_files(context, paths.iter().map(name).collect::<Result<Vec<_>>>()?))
}

/// A submodule or a folder stands for something inside it, so that the member there owns it.
pub fn as_files(context: &Context, names: impl IntoIterator<Item = String>) -> Vec<String> {
    let as_file = |name: String| match name.trim_end_matches('/') {
        folder if !folder.is_empty() && context.workspace.root.join(folder).is_dir() => {
            format!("{folder}/*")
        }
        _ => name,
    };
    names.into_iter().map(as_file).collect()
}
