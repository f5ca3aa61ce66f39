//! Moving a project's log to PostgreSQL and back. A project writes to one store at a time.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;

use super::{Context, Door, PROJECTION, trust};
use crate::error::{Error, Result, refuse};
use crate::log::{Address, Barred, Kinship, LocalStore, Log, LogError, PostgresStore, REMOTE, Seq};
use crate::place::Place;

/// The log of a place, in whichever store it is. If that is unclear, nothing can be read or written.
pub fn open(door: &Door, place: &Place) -> (Log, Option<Address>) {
    match address(door, place) {
        Ok(Some(address)) => (in_database(door, place, &address), Some(address)),
        Ok(None) => (Log::new(LocalStore::new(&place.log, door.patience), &PROJECTION), None),
        Err(why) => (Log::new(Barred::Unclear(why), &PROJECTION), None),
    }
}

fn store(door: &Door, place: &Place, address: &Address) -> PostgresStore {
    let user = door.finder.outside().filter(|_| !place.is_project());
    let beside = user.as_ref().map_or(&place.log, |user| &user.log);
    PostgresStore::new(address.clone(), beside, door.patience, door.is_hook)
}

fn in_database(door: &Door, place: &Place, address: &Address) -> Log {
    Log::new(store(door, place, address), &PROJECTION)
}

/// The local file, whether or not the project is connected.
fn on_disk(door: &Door, place: &Place) -> Context {
    let log = Log::new(LocalStore::new(&place.log, door.patience).even_if_connected(), &PROJECTION);
    Context { log, remote: None, ..door.at(place.clone()) }
}

fn address(door: &Door, place: &Place) -> Result<Option<Address>, String> {
    match (place.named_remote.clone().transpose()?, place.connection()?) {
        (Some(named), Some(saved)) if !named.is_same_log(&saved) => Err(format!(
            "this project is connected to {saved}, but the environment names {named}. Unset SCOPE_DB, or change the connection with `scope remote connect`"
        )),
        (Some(named), None) if place.log.exists() => {
            let mut local = place.clone();
            local.named_remote = None;
            match trust::is_as_good_as_empty(&on_disk(door, &local))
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
            let from_env = door.finder.remote.clone().and_then(Result::ok);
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
        context.remote.as_ref().filter(|_| !context.place.beside_log(REMOTE).exists())
    {
        // Where this cannot be written, neither can a local log.
        let _ = context.place.save_connection(&address.without_password());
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
    Ok(trust::copy_into(to, from.log.id()?, head.seq, &mut from.log.source(head.seq))?.added)
}

pub fn connect(door: &Door, address: &Address, archive_local: bool) -> Result<Moved> {
    let place = door.open()?.place;
    if let Some(dir) = place.barred() {
        return Err(LogError::NotAdopted(dir.into()).into());
    }
    let former = place.connection().map_err(Error::Refused)?.filter(|it| !it.is_same_log(address));
    place.furnish();
    // A server that has moved must have brought the history along.
    store(door, &place, address).expect_history_of(former.as_ref());
    let local = on_disk(door, &place);
    let remote = Context {
        log: in_database(door, &place, address),
        remote: Some(address.clone()),
        ..door.at(place.clone())
    };
    let (head, theirs) = match (local.log.head()?, remote.log.head(), former) {
        (_, Err(LogError::Rewritten { .. }), Some(former)) => refuse!(
            "this project is connected to {former}, and {address} lacks its history. To move it, run \
             `scope remote disconnect` first. If that server is gone for good, delete {}",
            place.beside_log(REMOTE).display()
        ),
        (head, theirs, _) => (head, theirs?),
    };
    let kinship =
        remote.log.compare(&local.log.id()?, head.seq, &mut local.log.source(head.seq))?;
    let mut copied = 0;
    let is_moved = match kinship {
        _ if kinship == Kinship::Contained || head.seq == 0 => true,
        Kinship::Unrelated if theirs.seq > 0 && trust::is_as_good_as_empty(&local)? => false,
        Kinship::Unrelated | Kinship::Forks(_) if archive_local && theirs.seq > 0 => false,
        Kinship::Forks(seq) => refuse!("{}", diverged(address, seq)),
        Kinship::Unrelated if !trust::is_as_good_as_empty(&remote)? => {
            refuse!("{}", diverged(address, 1))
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
    let archived = LocalStore::new(&place.log, door.patience)
        .retire(head, !is_moved, || place.save_connection(address))?;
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

pub fn disconnect(door: &Door) -> Result<Moved> {
    let mut place = door.open()?.place;
    // Where the environment names another log, the saved connection is the one to end.
    let saved = place.connection().map_err(Error::Refused)?;
    let is_other = |named: &Address| saved.as_ref().is_some_and(|saved| !saved.is_same_log(named));
    place.named_remote.take_if(|named| named.as_ref().is_ok_and(is_other));
    let remote = door.at(place.clone());
    let head = remote.log.head()?;
    let Some(address) = &remote.remote else {
        refuse!("this project is not connected to a database")
    };
    let local = on_disk(door, &place);
    place.furnish();
    let copied = copy(&remote, &local)?;
    local.log.verify()?.damage.map_or(Ok(()), Err)?;
    let marker = place.beside_log(REMOTE);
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
