//! Which store has a workspace's log. A project writes to one store at a time.

use super::Invocation;
use crate::domain::fleet::FleetEvent;
use crate::domain::{Event, Log, PROJECTION};
use crate::error::Result;
use crate::log::{Address, LocalStore, LogError, PostgresStore, REMOTE, Seq};
use crate::workspace::{Barred, Workspace};

/// The log, and its address if it is in a database. If that is unclear, it cannot be used.
pub fn open(invocation: &Invocation, workspace: &Workspace) -> (Log, Option<Address>) {
    if let Some(dir) = workspace.barred() {
        return (Log::new(Barred::NotAdopted(dir.to_owned()), &PROJECTION), None);
    }
    match address(invocation, workspace) {
        Ok(Some(it)) => (Log::new(database(invocation, workspace, &it), &PROJECTION), Some(it)),
        Ok(None) => (Log::new(file(invocation, workspace), &PROJECTION), None),
        Err(why) => (Log::new(Barred::Unclear(why), &PROJECTION), None),
    }
}

pub fn database(invocation: &Invocation, workspace: &Workspace, at: &Address) -> PostgresStore {
    let user = invocation.finder.outside().filter(|_| !workspace.is_project());
    let beside = user.as_ref().map_or(&workspace.log, |user| &user.log);
    PostgresStore::new(at.clone(), beside, invocation.patience, invocation.is_hook)
}

pub fn file(invocation: &Invocation, workspace: &Workspace) -> LocalStore {
    let store = LocalStore::new(&workspace.log, invocation.patience);
    if invocation.is_hook { store.for_few_rows() } else { store }
}

/// The local log, whether or not the project is connected.
pub fn on_disk(invocation: &Invocation, workspace: &Workspace) -> Log {
    Log::new(file(invocation, workspace).even_if_connected(), &PROJECTION)
}

fn address(invocation: &Invocation, workspace: &Workspace) -> Result<Option<Address>, String> {
    match (workspace.named_remote.clone().transpose()?, workspace.connection()?) {
        (Some(named), Some(saved)) if !named.is_same_log(&saved) => Err(format!(
            "this project is connected to {saved}, but the environment names {named}. Unset \
             SCOPE_DB, or change the connection with `scope remote connect`"
        )),
        (Some(named), None) if workspace.log.exists() => {
            match is_as_good_as_empty(&on_disk(invocation, workspace)) {
                Ok(true) => Ok(Some(named)),
                Ok(false) => Err(format!(
                    "the environment names {named}, but this project has a local log. Move it \
                     with `scope remote connect`"
                )),
                Err(error) => Err(error.to_string()),
            }
        }
        (named, saved) => {
            // The environment may have the password that the saved address lacks.
            let from_env = invocation.finder.remote.clone().and_then(Result::ok);
            let same =
                from_env.filter(|it| saved.as_ref().is_some_and(|saved| saved.is_same_log(it)));
            Ok(named.or(same).or(saved.map(Address::with_env_password)))
        }
    }
}

/// Saves a database that only the environment names. A process without that environment then
/// uses it or fails, and does not begin a local log.
pub fn pin(workspace: &Workspace, remote: Option<&Address>) {
    if let Some(address) = remote.filter(|_| !workspace.beside_log(REMOTE).exists()) {
        // Where this cannot be written, neither can a local log.
        let _ = workspace.save_connection(&address.without_password());
    }
}

/// Whether the log holds nothing but what edits recorded by themselves.
pub fn is_as_good_as_empty(log: &Log) -> Result<bool> {
    // An error of `None` only ends the scan early.
    let scanned = log.scan(0, Seq::MAX, |record| -> Result<(), Option<LogError>> {
        PROJECTION.admit(&record)?;
        let event = Event::decode(&record)?;
        let is_automatic = FleetEvent::parse(&event)?.is_some_and(|it| it.is_automatic());
        is_automatic.then_some(()).ok_or(None)
    });
    match scanned {
        Err(Some(error)) => Err(error.into()),
        scanned => Ok(scanned.is_ok()),
    }
}
