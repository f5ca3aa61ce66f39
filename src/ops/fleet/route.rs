//! Taking each file to the log that holds its claims, and getting a ruling there.

use std::cell::Cell;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{project_index, recent_edits};
use crate::base::{limits, text};
use crate::domain::fleet::events::File;
use crate::domain::fleet::recent_edits::unclaimed;
use crate::domain::fleet::rules::{Access, Ruling};
use crate::domain::fleet::{FileChange, FileChanges, Policy, rules};
use crate::domain::refuse;
use crate::error::{Error, Result};
use crate::ops::{Context, Invocation};
use crate::workspace::file::Target;
use crate::workspace::{Git, Workspace, config, file};

/// The files of one request that belong to one log.
pub struct Batch {
    pub context: Context,
    pub files: Vec<File>,
    /// Each file's place in the request.
    pub indexes: Vec<usize>,
}

/// A ruling, and what went wrong on the way to it.
pub struct Routed {
    pub ruling: Ruling,
    /// Set if the ruling's events could not be recorded.
    pub unrecorded: Option<Error>,
    pub misconfigured: Option<String>,
}

/// A path as a caller gave it, relative to the caller's folder.
pub fn target(context: &Context, given: &str) -> Result<Target> {
    if given.contains('\0') || given.len() > limits::PATH {
        refuse!(
            BadArgument,
            "{} is not a path: it holds a NUL, or is over the limit of {}",
            text::name(given),
            limits::size(limits::PATH)
        );
    }
    let path = context.invocation.finder.expand_from(&context.invocation.folder, given.as_ref());
    let path = file::resolve(&path);
    Ok(Target { is_folder: path.is_dir() || given.ends_with(std::path::is_separator), path })
}

pub fn targets(context: &Context, given: &[impl Deref<Target = str>]) -> Result<Vec<Target>> {
    given.iter().map(|path| target(context, path)).collect()
}

fn file_in(workspace: &Workspace, path: &Path, is_folder: bool, any_case: bool) -> File {
    let mut path = workspace.name_of(path);
    if is_folder && !path.is_empty() && !path.ends_with('/') {
        path.push('/');
    }
    File { path, any_case }
}

/// The file's own project decides, so that sessions started in different folders still meet.
pub fn batches(caller: &Context, targets: &[Target]) -> Vec<Batch> {
    let invocation = &caller.invocation;
    let mut batches: Vec<Batch> = Vec::new();
    let mut last: Option<(PathBuf, Option<(bool, Workspace)>)> = None;
    for (index, target) in targets.iter().enumerate() {
        let folder = if target.is_folder {
            &target.path
        } else {
            target.path.parent().unwrap_or(&target.path)
        };
        let folder = &file::existing_part(folder);
        if last.as_ref().is_none_or(|(known, _)| known != folder) {
            let owner = owner(invocation, folder).map(|it| (it.ignores_case(folder), it));
            last = Some((folder.clone(), owner));
        }
        let Some((_, Some((any_case, workspace)))) = &last else { continue };
        let workspace = earlier_home(invocation, workspace, target, *any_case)
            .unwrap_or_else(|| workspace.clone());
        let file = file_in(&workspace, &target.path, target.is_folder, *any_case);
        let known = batches.iter().position(|batch| batch.context.workspace.root == workspace.root);
        let at = known.unwrap_or_else(|| {
            let is_callers = (&workspace.root, &workspace.log)
                == (&caller.workspace.root, &caller.workspace.log);
            batches.push(Batch {
                context: if is_callers { caller.clone() } else { invocation.at(workspace) },
                files: Vec::new(),
                indexes: Vec::new(),
            });
            batches.len() - 1
        });
        batches[at].files.push(file);
        batches[at].indexes.push(index);
    }
    batches
}

fn owner(
    Invocation { finder, folder: start, .. }: &Invocation,
    folder: &Path,
) -> Option<Workspace> {
    // A database that the environment names is for the session's own project only.
    let own = finder.remote.as_ref().and_then(|_| finder.find(start).ok());
    match (finder.owner(folder), own) {
        (Some(owner), Some(own)) if owner.log == own.log => Some(owner.named_like(&own)),
        (None, Some(own)) if folder.starts_with(&own.root) => Some(own),
        (owner, _) => owner.or_else(|| finder.outside()),
    }
}

/// A plain folder becomes a project at its first write. A claim made before then is in the
/// user's log, and its file stays there until the claim ends.
fn earlier_home(
    invocation: &Invocation,
    workspace: &Workspace,
    target: &Target,
    any_case: bool,
) -> Option<Workspace> {
    if workspace.git.is_some() || workspace.is_outside() {
        return None;
    }
    let outside = invocation.at(invocation.finder.outside()?);
    let file = file_in(&outside.workspace, &target.path, target.is_folder, any_case);
    let is_claimed =
        outside.claims(|view| view.live_on(&file).any(|(it, _)| it.id.file.covers(&file)));
    is_claimed.ok()?.then_some(outside.workspace)
}

pub fn policy(workspace: &Workspace) -> Result<Policy, String> {
    if workspace.is_outside() {
        Ok(Policy::default())
    } else {
        config::section(&workspace.root, "claims")
    }
}

impl Batch {
    /// If so, the caller's presence has been reported there already.
    pub fn is_in_log_of(&self, caller: &Context) -> bool {
        self.context.log_name() == caller.log_name()
    }

    /// Fails only if the log cannot be read. One that cannot be written still gives a ruling.
    pub fn decide(&self, access: Access) -> Result<Routed> {
        let policy = policy(&self.context.workspace);
        let (mut changes, reached) = (None, Cell::new(None));
        loop {
            let recorded = self.context.transact(|tx| {
                let mut view = tx.claims();
                (view.policy, view.changes) =
                    (policy.clone().unwrap_or_default(), changes.as_ref());
                view.is_rehearsal = !tx.update.is_writing();
                if matches!(access, Access::Sweep(_)) {
                    view.unclaimed = unclaimed(&view, recent_edits::find, self.any_case());
                }
                let mut ruling = rules::rule(&view, &self.files, access);
                let is_final = !view.lacked_changes();
                let events = std::mem::take(&mut ruling.events);
                reached.set(is_final.then_some(ruling));
                if is_final { tx.emit_claims(events) } else { Ok(()) }
            });
            match (reached.take(), recorded) {
                (None, Err(error)) => return Err(error),
                // git runs here, with the log released.
                (None, Ok(())) => changes = Some(self.changes(access)),
                (Some(ruling), recorded) => {
                    if recorded.is_ok() && !ruling.taken.is_empty() {
                        project_index::remember(&self.context);
                    }
                    return Ok(Routed {
                        ruling,
                        unrecorded: recorded.err(),
                        misconfigured: policy.err(),
                    });
                }
            }
        }
    }

    fn any_case(&self) -> bool {
        self.files.iter().any(|file| file.any_case)
    }

    fn changes(&self, access: Access) -> FileChanges {
        let workspace = &self.context.workspace;
        let any_case = self.any_case();
        // A submodule's changes are known only to its own repository.
        let mut by_repository = IndexMap::<_, (Option<Git>, Vec<_>)>::new();
        for path in self.files.iter().map(|file| workspace.root.join(&file.path)) {
            let git = workspace
                .git
                .as_ref()
                .and(file::existing_part(&path).ancestors().find_map(Git::at));
            let root = git.as_ref().map(|git| git.root.clone());
            by_repository.entry(root).or_insert((git, Vec::new())).1.push(path);
        }
        let changed = by_repository.into_values().flat_map(|(git, paths)| {
            // A pathspec in another case would match nothing.
            let wanted = if any_case || paths.len() > 100 { &[] } else { &paths[..] };
            match git.and_then(|git| git.uncommitted(wanted)) {
                Some(found) => found,
                None if matches!(access, Access::Sweep(_)) => Vec::new(),
                // Without git, nothing that exists is committed.
                None => paths.into_iter().filter(|it| it.exists()).map(|it| (it, false)).collect(),
            }
        });
        let change = |(path, is_tracked): (PathBuf, bool)| {
            let written = path.symlink_metadata().and_then(|it| it.modified());
            let file = file_in(workspace, &path, false, any_case);
            (
                file.key(),
                FileChange { file, is_tracked, at: written.map(Into::into).unwrap_or_default() },
            )
        };
        changed.map(change).collect()
    }
}
