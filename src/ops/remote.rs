//! Moving a project's log to PostgreSQL and back. A project writes to one store at a time.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;

use super::{Context, Invocation, audit};
use crate::domain::{Code, Log, PROJECTION, Refusal, refuse};
use crate::error::Result;
use crate::log::{Address, Comparison, LocalStore, LogError, PostgresStore, REMOTE, Seq};
use crate::workspace::{Barred, Workspace, not_adopted};

/// The log of a place, in whichever store it is. If that is unclear, nothing can be read or written.
pub fn open(invocation: &Invocation, workspace: &Workspace) -> (Log, Option<Address>) {
    match address(invocation, workspace) {
        Ok(Some(address)) => (in_database(invocation, workspace, &address), Some(address)),
        Ok(None) => {
            (Log::new(LocalStore::new(&workspace.log, invocation.patience), &PROJECTION), None)
        }
        Err(why) => (Log::new(Barred::Unclear(why), &PROJECTION), None),
    }
}

fn store(invocation: &Invocation, workspace: &Workspace, address: &Address) -> PostgresStore {
    let user = invocation.finder.outside().filter(|_| !workspace.is_project());
    let beside = user.as_ref().map_or(&workspace.log, |user| &user.log);
    PostgresStore::new(address.clone(), beside, invocation.patience, invocation.is_hook)
}

fn in_database(invocation: &Invocation, workspace: &Workspace, address: &Address) -> Log {
    Log::new(store(invocation, workspace, address), &PROJECTION)
}

/// The local file, whether or not the project is connected.
fn on_disk(invocation: &Invocation, workspace: &Workspace) -> Context {
    let log = Log::new(
        LocalStore::new(&workspace.log, invocation.patience).even_if_connected(),
        &PROJECTION,
    );
    Context { log, remote: None, ..invocation.at(workspace.clone()) }
}

fn address(invocation: &Invocation, workspace: &Workspace) -> Result<Option<Address>, String> {
    match (workspace.named_remote.clone().transpose()?, workspace.connection()?) {
        (Some(named), Some(saved)) if !named.is_same_log(&saved) => Err(format!(
            "this project is connected to {saved}, but the environment names {named}. Unset SCOPE_DB, or change the connection with `scope remote connect`"
        )),
        (Some(named), None) if workspace.log.exists() => {
            let mut local = workspace.clone();
            local.named_remote = None;
            match audit::is_as_good_as_empty(&on_disk(invocation, &local))
                .map_err(|error| error.to_string())?
            {
                true => Ok(Some(named)),
                false => Err(format!(
                    "the environment names {named}, but this project has a local log. Move it with `scope remote connect`"
                )),
            }
        }
        (named, saved) => {
            // The environment may have the password that the saved address lacks.
            let from_env = invocation.finder.remote.clone().and_then(Result::ok);
            let same = from_env
                .filter(|address| saved.as_ref().is_some_and(|saved| saved.is_same_log(address)));
            Ok(named.or(same).or(saved.map(Address::with_env_password)))
        }
    }
}

/// Saves a database that only the environment names. A process without that environment then
/// uses it or fails, and does not begin a local log.
pub fn pin(context: &Context) {
    if let Some(address) =
        context.remote.as_ref().filter(|_| !context.workspace.beside_log(REMOTE).exists())
    {
        // Where this cannot be written, neither can a local log.
        let _ = context.workspace.save_connection(&address.without_password());
    }
}

#[derive(Serialize)]
pub struct Moved {
    pub remote: String,
    /// How many events were copied.
    pub copied: Seq,
    pub events: Seq,
    pub head: String,
    /// Where a local log that could not be moved is kept.
    pub archived: Option<PathBuf>,
}

fn copy(from: &Context, to: &Context) -> Result<Seq> {
    let head = from.log.head()?;
    Ok(audit::copy_into(to, from.log.id()?, head.seq, &mut from.log.source(0, head.seq))?.added)
}

pub fn connect(invocation: &Invocation, address: &Address, archive_local: bool) -> Result<Moved> {
    let workspace = invocation.open()?.workspace;
    if let Some(dir) = workspace.barred() {
        return Err(LogError::Other(not_adopted(dir)).into());
    }
    let former = workspace
        .connection()
        .map_err(|why| Refusal::new(Code::WrongStore, why))?
        .filter(|it| !it.is_same_log(address));
    workspace.create_checkout_id();
    // A server that has moved must have brought the history along.
    store(invocation, &workspace, address).expect_history_of(former.as_ref());
    let local = on_disk(invocation, &workspace);
    let remote = Context {
        log: in_database(invocation, &workspace, address),
        remote: Some(address.clone()),
        ..invocation.at(workspace.clone())
    };
    let (head, theirs) = match (local.log.head()?, remote.log.head(), former) {
        (_, Err(LogError::Rewritten { .. }), Some(former)) => refuse!(
            Diverged,
            "this project is connected to {former}, and {address} lacks its history. To move it, run \
             `scope remote disconnect` first. If that server is gone for good, delete {}",
            workspace.beside_log(REMOTE).display()
        ),
        (head, theirs, _) => (head, theirs?),
    };
    let comparison =
        remote.log.compare(&local.log.id()?, head.seq, &mut local.log.source(0, head.seq))?;
    let mut copied = 0;
    let is_moved = match comparison {
        _ if comparison == Comparison::Contained || head.seq == 0 => true,
        Comparison::Unrelated if theirs.seq > 0 && audit::is_as_good_as_empty(&local)? => false,
        Comparison::Unrelated | Comparison::Forks(_) if archive_local && theirs.seq > 0 => false,
        Comparison::Forks(seq) => refuse!(Diverged, "{}", diverged(address, seq)),
        Comparison::Unrelated if !audit::is_as_good_as_empty(&remote)? => {
            refuse!(Diverged, "{}", diverged(address, 1))
        }
        _ => {
            local.log.verify()?.damage.map_or(Ok(()), Err)?;
            copied = copy(&local, &remote)?;
            true
        }
    };
    if theirs.seq == 0 {
        remote.log.create()?;
    }
    let archived =
        LocalStore::new(&workspace.log, invocation.patience)
            .retire(head, !is_moved, || workspace.save_connection(address))?;
    let head = remote.log.head()?;
    Ok(Moved {
        remote: address.to_string(),
        copied,
        events: head.seq,
        head: hex::encode(head.hash),
        archived,
    })
}

fn diverged(address: &Address, seq: Seq) -> String {
    format!(
        "the local log and {address} differ from event {seq}. Nothing was changed. With --archive-local the local log is set aside whole; or choose another --project"
    )
}

pub fn disconnect(invocation: &Invocation) -> Result<Moved> {
    let mut workspace = invocation.open()?.workspace;
    // Where the environment names another log, the saved connection is the one to end.
    let saved = workspace.connection().map_err(|why| Refusal::new(Code::WrongStore, why))?;
    let is_other = |named: &Address| saved.as_ref().is_some_and(|saved| !saved.is_same_log(named));
    workspace.named_remote.take_if(|named| named.as_ref().is_ok_and(is_other));
    let remote = invocation.at(workspace.clone());
    let head = remote.log.head()?;
    let Some(address) = &remote.remote else {
        refuse!(WrongStore, "this project is not connected to a database")
    };
    let local = on_disk(invocation, &workspace);
    workspace.create_checkout_id();
    let copied = copy(&remote, &local)?;
    local.log.verify()?.damage.map_or(Ok(()), Err)?;
    let marker = workspace.beside_log(REMOTE);
    if saved.is_some() {
        fs::remove_file(&marker).map_err(LogError::io("remove", &marker))?;
    }
    Ok(Moved {
        remote: address.to_string(),
        copied,
        events: head.seq,
        head: hex::encode(head.hash),
        archived: None,
    })
}
