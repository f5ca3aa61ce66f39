//! The user's lists of the projects that have had claims, and of where each session has some.
//! Both are best-effort: a sandbox may forbid writing them, and then claims lapse in their own
//! time.

use std::path::{Path, PathBuf};

use crate::base::time::Time;
use crate::log::{Note, Notes};
use crate::ops::{Context, Invocation};

fn list(invocation: &Invocation, name: &str) -> Option<Notes> {
    Some(Notes { dir: invocation.finder.user_dir()?.join(name) })
}

/// A project's top folder and its log.
type Address = (PathBuf, PathBuf);

fn of_session(invocation: &Invocation, session: &str) -> Vec<Address> {
    list(invocation, "sessions")
        .and_then(|sessions| sessions.get(session))
        .map_or(Vec::new(), addresses)
}

fn addresses(note: Note) -> Vec<Address> {
    serde_json::from_slice(&note.bytes).unwrap_or_default()
}

/// Notes that the caller has claims in this project.
pub fn remember(context: &Context) {
    let (invocation, session) =
        (&context.invocation, context.by.session.as_deref().unwrap_or_default());
    let address = (context.workspace.root.clone(), context.workspace.log.clone());
    if of_session(invocation, session).contains(&address) {
        return;
    }
    let (Some(sessions), Some(projects)) =
        (list(invocation, "sessions"), list(invocation, "projects"))
    else {
        return;
    };
    let _ =
        sessions.change(session, crate::base::deadline::after(invocation.patience), &mut |json| {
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

fn open(invocation: &Invocation, (root, log): Address) -> Option<Context> {
    let mut workspace = if root == Path::new("") {
        invocation.finder.outside()?
    } else {
        invocation.finder.find(&root).ok()?
    };
    workspace.log = log;
    workspace.named_remote = None;
    (workspace.log.exists() || workspace.beside_log(crate::log::REMOTE).exists())
        .then(|| invocation.at(workspace))
}

fn besides(here: &Context, addresses: impl IntoIterator<Item = Address>) -> Vec<Context> {
    let mut seen = std::collections::HashSet::from([here.workspace.log.clone()]);
    let unseen = addresses.into_iter().filter(|(_, log)| seen.insert(log.clone()));
    unseen.filter_map(|address| open(&here.invocation, address)).collect()
}

/// The other logs in which the caller's session has claimed something.
pub fn of_caller(here: &Context) -> Vec<Context> {
    besides(here, of_session(&here.invocation, here.by.session.as_deref().unwrap_or_default()))
}

/// Every other log on this machine that has had claims.
pub fn everywhere(here: &Context) -> Vec<Context> {
    let notes =
        list(&here.invocation, "projects").map(|projects| projects.all()).unwrap_or_default();
    let mut addresses: Vec<Address> =
        notes.iter().filter_map(|note| serde_json::from_slice(&note.bytes).ok()).collect();
    addresses.sort();
    besides(here, addresses)
}

pub fn forget_sessions(invocation: &Invocation, before: Time) {
    if let Some(sessions) = list(invocation, "sessions") {
        sessions.forget(before);
    }
}

/// Forgets the sessions that had claims here, whose files are named by a hash of their ids.
pub fn forget_project(context: &Context) {
    let names_it =
        |note: Note| addresses(note).iter().any(|(_, log)| *log == context.workspace.log);
    list(&context.invocation, "sessions").iter().for_each(|sessions| sessions.remove_if(names_it));
}
