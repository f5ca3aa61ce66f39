//! Moving a project's log to PostgreSQL and back.

use std::env;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::stores::{self, is_as_good_as_empty};
use super::{Context, Invocation, audit};
use crate::domain::{Code, Log, PROJECTION, Refusal, refusal, refuse};
use crate::error::{Error, Result};
use crate::log::{Address, Comparison, LogError, REMOTE, Seq};
use crate::workspace::{Workspace, not_adopted};

#[derive(Serialize)]
pub struct Moved {
    pub remote: String,
    /// How many events were copied.
    pub copied: Seq,
    pub events: Seq,
    pub head: String,
    /// Where a local log that could not be moved is kept.
    pub archived: Option<PathBuf>,
    /// Whether the log is now in the database.
    #[serde(skip)]
    pub connected: bool,
}

#[derive(Serialize)]
pub struct RemoteStatus {
    pub connected: bool,
    pub events: Seq,
    pub head: String,
    pub log: String,
    #[serde(skip)]
    pub read_in: Duration,
}

pub fn status(context: &Context) -> Result<RemoteStatus> {
    let began = Instant::now();
    let head = context.log.head()?;
    Ok(RemoteStatus {
        connected: context.remote.is_some(),
        events: head.seq,
        head: hex::encode(head.hash),
        log: context.log_name(),
        read_in: began.elapsed(),
    })
}

fn copy(from: &Log, to: &Log) -> Result<Seq> {
    let head = from.head()?;
    Ok(audit::copy_into(to, from.id()?, head.seq, &mut from.source(0, head.seq), None)?.added)
}

fn saved(workspace: &Workspace) -> Result<Option<Address>, Refusal> {
    workspace.connection().map_err(|why| Refusal::new(Code::WrongStore, why))
}

fn address(workspace: &Workspace, url: &str, project: Option<String>) -> Result<Address> {
    let saved = workspace.connection().ok().flatten().map(|saved| saved.project);
    let project = project.or(env::var("SCOPE_PROJECT").ok()).or(saved);
    let project = project.unwrap_or_else(|| workspace.default_project());
    Address::parse(url, &project).map_err(Error::Usage)
}

pub fn connect(
    invocation: &Invocation,
    url: &str,
    project: Option<String>,
    archive_local: bool,
) -> Result<Moved> {
    let workspace = &invocation.finder.find(&invocation.folder)?;
    let address = &address(workspace, url, project)?;
    if let Some(dir) = workspace.barred() {
        return Err(LogError::Other(not_adopted(dir)).into());
    }
    let former = saved(workspace)?.filter(|it| !it.is_same_log(address));
    workspace.create_checkout_id();
    // A server that has moved must have brought the history along.
    stores::database(invocation, workspace, address).expect_history_of(former.as_ref());
    let local = stores::on_disk(invocation, workspace);
    let remote = Log::new(stores::database(invocation, workspace, address), &PROJECTION);
    let (head, theirs) = match (local.head()?, remote.head(), former) {
        (_, Err(LogError::Rewritten { .. }), Some(former)) => refuse!(
            Diverged,
            "this project is connected to {former}, and {address} lacks its history. To move it, \
             run `scope remote disconnect` first. If that server is gone for good, delete {}",
            workspace.beside_log(REMOTE).display()
        ),
        (head, theirs, _) => (head, theirs?),
    };
    let comparison = remote.compare(&local.id()?, head.seq, &mut local.source(0, head.seq))?;
    let mut copied = 0;
    let is_moved = match comparison {
        _ if comparison == Comparison::Contained || head.seq == 0 => true,
        Comparison::Unrelated if theirs.seq > 0 && is_as_good_as_empty(&local)? => false,
        Comparison::Unrelated | Comparison::Forks(_) if archive_local && theirs.seq > 0 => false,
        Comparison::Forks(seq) => return Err(diverged(address, seq)),
        Comparison::Unrelated if !is_as_good_as_empty(&remote)? => {
            return Err(diverged(address, 1));
        }
        _ => {
            local.verify()?.damage.map_or(Ok(()), Err)?;
            copied = copy(&local, &remote)?;
            true
        }
    };
    if theirs.seq == 0 {
        remote.create()?;
    }
    let save = || workspace.save_connection(address);
    let archived = stores::file(invocation, workspace).retire(head, !is_moved, save)?;
    let head = remote.head()?;
    let (events, head) = (head.seq, hex::encode(head.hash));
    Ok(Moved { remote: address.to_string(), copied, events, head, archived, connected: true })
}

fn diverged(address: &Address, seq: Seq) -> Error {
    Error::from(refusal!(
        Diverged,
        "the local log and {address} differ from event {seq}. Nothing was changed. With \
         --archive-local the local log is set aside whole; or choose another --project"
    ))
}

pub fn disconnect(invocation: &Invocation) -> Result<Moved> {
    let mut workspace = invocation.finder.find(&invocation.folder)?;
    // Where the environment names another log, the saved connection is the one to end.
    let saved = saved(&workspace)?;
    let is_other = |named: &Address| saved.as_ref().is_some_and(|saved| !saved.is_same_log(named));
    workspace.named_remote.take_if(|named| named.as_ref().is_ok_and(is_other));
    let (remote, address) = stores::open(invocation, &workspace);
    let head = remote.head()?;
    let Some(address) = address else {
        refuse!(WrongStore, "this project is not connected to a database")
    };
    let local = stores::on_disk(invocation, &workspace);
    workspace.create_checkout_id();
    let copied = copy(&remote, &local)?;
    local.verify()?.damage.map_or(Ok(()), Err)?;
    let marker = workspace.beside_log(REMOTE);
    if saved.is_some() {
        crate::base::private::remove_read_only(&marker).map_err(LogError::io("remove", &marker))?;
    }
    let (remote, events, head) = (address.to_string(), head.seq, hex::encode(head.hash));
    Ok(Moved { remote, copied, events, head, archived: None, connected: false })
}
