//! The record of hook faults. A hook lets the work go on whatever happens, so without this its
//! failures would go unseen.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::time::{DAY, Time};
use crate::base::{private, text};
use crate::workspace::{Finder, Workspace};

const KEPT: usize = 50;

#[derive(Clone, Serialize, Deserialize)]
pub struct HookFault {
    pub at: Time,
    pub session: Option<String>,
    /// The log of the project, if the hook got as far as finding it.
    pub log: Option<String>,
    pub message: String,
}

/// The user's file comes first, since the project's may be what is at fault. A sandbox may allow
/// only the project's.
fn files(finder: &Finder, workspace: Option<&Workspace>) -> impl Iterator<Item = PathBuf> {
    let workspace = workspace
        .filter(|workspace| workspace.barred().is_none() && workspace.beside_log("lock").exists());
    let user = finder.user_dir().map(|dir| dir.join("faults.json"));
    user.into_iter().chain(workspace.map(|workspace| workspace.beside_log("faults")))
}

fn read(file: &PathBuf) -> Vec<HookFault> {
    fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// Returns whether this is the first fault that the session has had.
pub fn record(
    finder: &Finder,
    workspace: Option<&Workspace>,
    session: Option<&str>,
    message: &str,
) -> bool {
    let fault = HookFault {
        at: Time::now(),
        session: session.map(Into::into),
        log: workspace.map(|workspace| workspace.log.display().to_string()),
        message: text::line(message, 600),
    };
    let mut first = true;
    for file in files(finder, workspace) {
        let mut faults = read(&file);
        first &=
            !faults.iter().any(|old| old.session == fault.session && old.at.age(fault.at) < DAY);
        faults.retain(|old| {
            (&old.session, &old.log, &old.message) != (&fault.session, &fault.log, &fault.message)
        });
        faults.drain(..faults.len().saturating_sub(KEPT - 1));
        faults.push(fault.clone());
        if serde_json::to_vec(&faults).is_ok_and(|json| private::replace(&file, &json).is_ok()) {
            break;
        }
    }
    first
}

/// The last day's faults in this project or in none, newest first.
pub fn recent(finder: &Finder, workspace: &Workspace) -> Vec<HookFault> {
    let log = workspace.log.display().to_string();
    let mut faults: Vec<_> = files(finder, Some(workspace)).flat_map(|file| read(&file)).collect();
    faults.retain(|fault| {
        fault.log.as_ref().is_none_or(|it| *it == log) && fault.at.age(Time::now()) < DAY
    });
    faults.sort_by_key(|fault| std::cmp::Reverse(fault.at));
    faults
}

/// Removes any record that has something unwanted in it.
pub fn forget(finder: &Finder, workspace: &Workspace, is_unwanted: impl Fn(&str) -> bool) {
    for file in files(finder, Some(workspace))
        .filter(|file| fs::read_to_string(file).is_ok_and(|text| is_unwanted(&text)))
    {
        let _ = fs::remove_file(file);
    }
}
