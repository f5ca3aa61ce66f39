//! The user's lists of the projects that have had claims, and of where each session has some.
//! Both are best-effort: a sandbox may forbid writing them, and then claims lapse in their own
//! time.

use std::path::{Path, PathBuf};

use crate::base::deadline;
use crate::base::time::Time;
use crate::log::{Note, NoteFiles};
use crate::ops::{Context, Invocation};
use crate::workspace::Workspace;

fn list(invocation: &Invocation, name: &str) -> Option<NoteFiles> {
    Some(NoteFiles { dir: invocation.finder.user_dir()?.join(name) })
}

/// A project's top folder and its log.
type ProjectLog = (PathBuf, PathBuf);

fn of_session(invocation: &Invocation, session: &str) -> Vec<ProjectLog> {
    list(invocation, "sessions").and_then(|sessions| sessions.get(session)).map_or(Vec::new(), logs)
}

fn logs(note: Note) -> Vec<ProjectLog> {
    serde_json::from_slice(&note.bytes).unwrap_or_default()
}

/// NoteFiles that the caller has claims in this project.
pub fn remember(context: &Context) {
    let (invocation, session) =
        (&context.invocation, context.by.session.as_deref().unwrap_or_default());
    let project = (context.workspace.root.clone(), context.workspace.log.clone());
    if of_session(invocation, session).contains(&project) {
        return;
    }
    let (Some(sessions), Some(projects)) =
        (list(invocation, "sessions"), list(invocation, "projects"))
    else {
        return;
    };
    let add = &mut |json: Option<&[u8]>| {
        let mut known: Vec<ProjectLog> =
            serde_json::from_slice(json.unwrap_or_default()).unwrap_or_default();
        known.retain(|other| *other != project);
        known.push(project.clone());
        serde_json::to_vec(&known).ok()
    };
    let _ = sessions.change(session, deadline::after(invocation.patience), add);
    if let Ok(json) = serde_json::to_vec(&project) {
        let _ = projects.put(&project.1.to_string_lossy(), &json);
    }
}

fn open(invocation: &Invocation, (root, log): ProjectLog) -> Option<Context> {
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

fn besides(here: &Context, logs: impl IntoIterator<Item = ProjectLog>) -> Vec<Context> {
    let mut seen = std::collections::HashSet::from([here.workspace.log.clone()]);
    let unseen = logs.into_iter().filter(|(_, log)| seen.insert(log.clone()));
    unseen.filter_map(|project| open(&here.invocation, project)).collect()
}

/// The other logs in which the caller's session has claimed something.
pub fn of_caller(here: &Context) -> Vec<Context> {
    besides(here, of_session(&here.invocation, here.by.session.as_deref().unwrap_or_default()))
}

/// Every other log on this machine that has had claims.
pub fn everywhere(here: &Context) -> Vec<Context> {
    let notes =
        list(&here.invocation, "projects").map(|projects| projects.all()).unwrap_or_default();
    let mut logs: Vec<ProjectLog> =
        notes.iter().filter_map(|note| serde_json::from_slice(&note.bytes).ok()).collect();
    logs.sort();
    besides(here, logs)
}

pub fn forget_sessions(invocation: &Invocation, before: Time) {
    if let Some(sessions) = list(invocation, "sessions") {
        sessions.forget(before);
    }
}

/// Forgets the sessions that had claims here, whose files are named by a hash of their ids.
pub fn forget_project(invocation: &Invocation, workspace: &Workspace) {
    let names_it = |note: Note| logs(note).iter().any(|(_, log)| *log == workspace.log);
    list(invocation, "sessions").iter().for_each(|sessions| sessions.remove_if(names_it));
}

/// The user's log, which has the claims in a plain folder from before it was a project.
pub fn user_log(here: &Context) -> Option<Context> {
    let outside = here.invocation.finder.outside().filter(|it| it.log != here.workspace.log)?;
    here.workspace.git.is_none().then(|| here.invocation.at(outside))
}
