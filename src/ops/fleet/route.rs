//! Taking each file to the log that holds its claims, and getting a ruling there.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{trail, whereabouts};
use crate::config;
use crate::error::{Error, Result, refuse};
use crate::fleet::events::File;
use crate::fleet::rules::{self, Intent, Ruling};
use crate::fleet::{Change, Changes, Policy};
use crate::ops::{Context, Door};
use crate::place::{Git, Place, file};
use crate::presence::Presence;
use crate::{limits, text};

/// A resolved path, and whether all that is under it is meant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub path: PathBuf,
    pub is_folder: bool,
}

/// The files of one request that belong to one log.
pub struct Batch {
    pub context: Context,
    pub files: Vec<File>,
    /// Each file's place in the request.
    pub indexes: Vec<usize>,
}

/// A ruling, and what went wrong on the way to it.
pub struct Heard {
    pub ruling: Ruling,
    /// Set if the ruling's events could not be recorded.
    pub unrecorded: Option<Error>,
    pub misconfigured: Option<String>,
}

/// A path as a caller gave it, relative to the caller's folder.
pub fn target(context: &Context, given: &str) -> Result<Target> {
    if given.contains('\0') || given.len() > limits::PATH {
        refuse!(
            "{} is not a path: it holds a NUL, or is over the limit of {}",
            text::name(given),
            limits::size(limits::PATH)
        );
    }
    let path = context.door.finder.expand_from(&context.door.folder, given.as_ref());
    let path = file::resolve(&path);
    Ok(Target { is_folder: path.is_dir() || given.ends_with(std::path::is_separator), path })
}

fn file_in(place: &Place, path: &Path, is_folder: bool, any_case: bool) -> File {
    let mut path = place.name_of(path);
    if is_folder && !path.is_empty() && !path.ends_with('/') {
        path.push('/');
    }
    File { path, any_case }
}

/// The file's own project decides, so that sessions started in different folders still meet.
pub fn batches(door: &Door, targets: &[Target]) -> Vec<Batch> {
    let mut batches: Vec<Batch> = Vec::new();
    let mut last: Option<(PathBuf, Option<(bool, Place)>)> = None;
    for (index, target) in targets.iter().enumerate() {
        let folder = if target.is_folder {
            &target.path
        } else {
            target.path.parent().unwrap_or(&target.path)
        };
        let folder = &file::existing_part(folder);
        if last.as_ref().is_none_or(|(known, _)| known != folder) {
            let owner = door.finder.owner(folder);
            // A database that the environment names is for the session's own project only.
            let own = door.finder.remote.as_ref().and_then(|_| door.finder.find(&door.folder).ok());
            let place = match (owner, own) {
                (Some(owner), Some(own)) if owner.log == own.log => Some(owner.named_like(&own)),
                (None, Some(own)) if folder.starts_with(&own.root) => Some(own),
                (owner, _) => owner.or_else(|| door.finder.outside()),
            };
            last = Some((folder.clone(), place.map(|place| (place.ignores_case(folder), place))));
        }
        let Some((_, Some((any_case, place)))) = &last else { continue };
        let place = earlier_home(door, place, target, *any_case).unwrap_or_else(|| place.clone());
        let file = file_in(&place, &target.path, target.is_folder, *any_case);
        let known = batches.iter().position(|batch| batch.context.place.root == place.root);
        let at = known.unwrap_or_else(|| {
            batches.push(Batch { context: door.at(place), files: Vec::new(), indexes: Vec::new() });
            batches.len() - 1
        });
        batches[at].files.push(file);
        batches[at].indexes.push(index);
    }
    batches
}

/// A plain folder becomes a project at its first write. A claim made before then is in the
/// user's log, and its file stays there until the claim ends.
fn earlier_home(door: &Door, place: &Place, target: &Target, any_case: bool) -> Option<Place> {
    if place.git.is_some() || place.is_outside() {
        return None;
    }
    let outside = door.at(door.finder.outside()?);
    let file = file_in(&outside.place, &target.path, target.is_folder, any_case);
    let is_claimed = outside.claims(|desk| {
        desk.overlapping(&file)
            .iter()
            .any(|claim| claim.id.file.covers(&file) && desk.standing(claim).lapsed.is_none())
    });
    is_claimed.ok()?.then_some(outside.place)
}

pub fn policy(place: &Place) -> Result<Policy, String> {
    if place.is_outside() { Ok(Policy::default()) } else { config::section(&place.root, "claims") }
}

impl Batch {
    /// Gets a ruling, as [`Context::attending`] runs its work. `caller` has reported its presence
    /// to its own log already.
    pub fn attend(
        &self,
        caller: &Context,
        presence: &dyn Fn(&mut Presence),
        intent: Intent,
    ) -> (Result<Heard>, Result<()>) {
        if self.context.log_name() == caller.log_name() {
            (self.hear(intent), Ok(()))
        } else {
            self.context.attending(presence, || self.hear(intent))
        }
    }

    /// Fails only if the log cannot be read. One that cannot be written still gives a ruling.
    pub fn hear(&self, intent: Intent) -> Result<Heard> {
        let policy = policy(&self.context.place);
        let (mut changes, reached) = (None, Cell::new(None));
        loop {
            let recorded = self.context.transact(|tx| {
                let mut desk = tx.desk();
                (desk.policy, desk.changes) =
                    (policy.clone().unwrap_or_default(), changes.as_ref());
                desk.is_rehearsal = !tx.update.is_writing();
                if matches!(intent, Intent::Sweep(_)) {
                    desk.unclaimed =
                        trail::unclaimed(&desk, self.files.iter().any(|it| it.any_case));
                }
                let mut ruling = rules::rule(&desk, &self.files, intent);
                let is_final = !desk.lacked_changes();
                let events = std::mem::take(&mut ruling.events);
                reached.set(is_final.then_some(ruling));
                if is_final { tx.emit_claims(events) } else { Ok(()) }
            });
            match (reached.take(), recorded) {
                (None, Err(error)) => return Err(error),
                // git runs here, with the log released.
                (None, Ok(())) => changes = Some(self.changes(intent)),
                (Some(ruling), recorded) => {
                    if recorded.is_ok() && !ruling.taken.is_empty() {
                        whereabouts::remember(&self.context);
                    }
                    return Ok(Heard {
                        ruling,
                        unrecorded: recorded.err(),
                        misconfigured: policy.err(),
                    });
                }
            }
        }
    }

    fn changes(&self, intent: Intent) -> Changes {
        let place = &self.context.place;
        let any_case = self.files.iter().any(|file| file.any_case);
        // A submodule's changes are known only to its own repository.
        let mut by_repository = IndexMap::<_, (Option<Git>, Vec<_>)>::new();
        for path in self.files.iter().map(|file| place.root.join(&file.path)) {
            let git =
                place.git.as_ref().and(file::existing_part(&path).ancestors().find_map(Git::at));
            let root = git.as_ref().map(|git| git.root.clone());
            by_repository.entry(root).or_insert((git, Vec::new())).1.push(path);
        }
        let changed = by_repository.into_values().flat_map(|(git, paths)| {
            // A pathspec in another case would match nothing.
            let wanted = if any_case || paths.len() > 100 { &[] } else { &paths[..] };
            match git.and_then(|git| git.uncommitted(wanted)) {
                Some(found) => found,
                None if matches!(intent, Intent::Sweep(_)) => Vec::new(),
                // Without git, nothing that exists is committed.
                None => paths.into_iter().filter(|it| it.exists()).map(|it| (it, false)).collect(),
            }
        });
        let change = |(path, is_tracked): (PathBuf, bool)| {
            let written = path.symlink_metadata().and_then(|it| it.modified());
            let file = file_in(place, &path, false, any_case);
            (
                file.key(),
                Change { file, is_tracked, at: written.map(Into::into).unwrap_or_default() },
            )
        };
        changed.map(change).collect()
    }
}
