//! The user's lists of the projects that have had claims, and of where each session has some.
//! Both are best-effort: a sandbox may forbid writing them, and then claims lapse in their own
//! time.

use std::path::{Path, PathBuf};

use crate::log::{Note, Notes};
use crate::ops::{Context, Door};
use crate::time::Time;

fn list(door: &Door, name: &str) -> Option<Notes> {
    Some(Notes { dir: door.finder.user_dir()?.join(name) })
}

/// A project's top folder and its log.
type Address = (PathBuf, PathBuf);

fn of_session(door: &Door, session: &str) -> Vec<Address> {
    list(door, "sessions").and_then(|sessions| sessions.get(session)).map_or(Vec::new(), addresses)
}

fn addresses(note: Note) -> Vec<Address> {
    serde_json::from_slice(&note.bytes).unwrap_or_default()
}

/// Notes that the caller has claims in this project.
pub fn remember(context: &Context) {
    let (door, session) = (&context.door, context.by.session.as_deref().unwrap_or_default());
    let address = (context.place.root.clone(), context.place.log.clone());
    if of_session(door, session).contains(&address) {
        return;
    }
    let (Some(sessions), Some(projects)) = (list(door, "sessions"), list(door, "projects")) else {
        return;
    };
    let _ = sessions.change(session, crate::deadline::after(door.patience), &mut |json| {
        let mut known: Vec<Address> =
            serde_json::from_slice(json.unwrap_or_default()).unwrap_or_default();
        known.retain(|other| *other != address);
        known.push(address.clone());
        serde_json::to_vec(&known).ok()
    });
    if let Ok(json) = serde_json::to_vec(&address) {
        let _ = projects.put(&address.1.to_string_lossy(), &json);
    }
}

fn open(door: &Door, (root, log): Address) -> Option<Context> {
    let mut place = if root == Path::new("") {
        door.finder.outside()?
    } else {
        door.finder.find(&root).ok()?
    };
    place.log = log;
    place.named_remote = None;
    (place.log.exists() || place.beside_log(crate::log::REMOTE).exists()).then(|| door.at(place))
}

fn besides(here: &Context, addresses: impl IntoIterator<Item = Address>) -> Vec<Context> {
    let mut seen = std::collections::HashSet::from([here.place.log.clone()]);
    let unseen = addresses.into_iter().filter(|(_, log)| seen.insert(log.clone()));
    unseen.filter_map(|address| open(&here.door, address)).collect()
}

/// The other logs in which the caller's session has claimed something.
pub fn of_caller(here: &Context) -> Vec<Context> {
    besides(here, of_session(&here.door, here.by.session.as_deref().unwrap_or_default()))
}

/// Every other log on this machine that has had claims.
pub fn everywhere(here: &Context) -> Vec<Context> {
    let notes = list(&here.door, "projects").map(|projects| projects.all()).unwrap_or_default();
    let mut addresses: Vec<Address> =
        notes.iter().filter_map(|note| serde_json::from_slice(&note.bytes).ok()).collect();
    addresses.sort();
    besides(here, addresses)
}

pub fn forget_sessions(door: &Door, before: Time) {
    if let Some(sessions) = list(door, "sessions") {
        sessions.forget(before);
    }
}

/// Forgets the sessions that had claims here, whose files are named by a hash of their ids.
pub fn forget_project(context: &Context) {
    let names_it = |note: Note| addresses(note).iter().any(|(_, log)| *log == context.place.log);
    list(&context.door, "sessions").iter().for_each(|sessions| sessions.remove_if(names_it));
}
