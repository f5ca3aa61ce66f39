//! `scope push`: putting this log's new records on its own ref.

use std::collections::BTreeMap;

use serde::Serialize;

use super::chains::{self, Fault};
use super::settings;
use super::withdrawn::Withdrawn;
use crate::domain::landing::rows::Done;
use crate::domain::sharing::events::{LogForked, SharingEvent, is_local};
use crate::domain::sharing::rows::own_name;
use crate::domain::{CloneId, Event, Log, refusal, refuse};
use crate::error::{Error, Result};
use crate::integrations::git_remote::{Commit, Objects, Remote, Sent, Span, Tip};
use crate::log::{Head, Record, Seq, random_id, segment};
use crate::ops::Context;
use crate::ops::landing::survey;

/// A segment ends with the operation that takes it past this. A pull adopts one at a time, so it also
/// bounds how long the log is locked.
const SEGMENT: usize = 1 << 20;
/// Past this it ends within the operation.
const LONG_SEGMENT: usize = 16 << 20;

pub struct PushRequest<'a> {
    pub remote: &'a str,
    pub dry_run: bool,
    /// Whether to replace a chain that holds what has since been redacted, or has been altered.
    pub withdraw: bool,
    /// Whether to go on under a new name, if a copy of the log has the old one.
    pub fork: bool,
}

#[derive(Default, Serialize)]
pub struct Pushed {
    pub remote: String,
    #[serde(rename = "ref")]
    pub target: String,
    /// How many events went, or would go, with their content.
    pub events: u64,
    /// The same by kind.
    pub kinds: BTreeMap<String, u64>,
    /// The last event that the remote had, and the last that it has now.
    pub after: Seq,
    pub through: Seq,
    /// Whether the remote had nothing of this clone's.
    pub first: bool,
    pub withdrawn: bool,
    pub forked: bool,
    pub dry_run: bool,
}

pub fn push(context: &Context, request: &PushRequest) -> Result<Pushed> {
    let (log, remote) = (&context.log, &settings::remote(&context.workspace, request.remote)?);
    let objects = &mut Objects::of(settings::git_of(&context.workspace)?);
    if !request.dry_run && log.view(|state| !Done::outstanding(state).is_empty())? {
        // Only this clone may have the commits by which that can be told.
        survey::take(context);
        context.transact(|tx| survey::record_findings(tx, true))?;
    }
    let (mut name, through) = log.view(|state| (own_name(state), state.head().seq))?;
    if through == 0 {
        refuse!(NothingRecorded, "nothing is recorded here, so there is nothing to push");
    } else if Withdrawn::load(context)?.held().next().is_some() {
        refuse!(
            SecretNotWithdrawn,
            "this log holds a secret that another clone has withdrawn",
            hint = "Run `scope redact --withdrawn` first"
        );
    }
    let mut pushed =
        Pushed { remote: remote.shown(), through, dry_run: request.dry_run, ..Pushed::default() };
    let follows = |base: &Commit| log.view(|it| it.has_record(base.span.last, &base.span.hash));

    // The remote is most likely where the last push left it, which saves asking.
    if let Some(base) =
        objects.commit(&remote.outbox(&name)).ok().filter(|_| !request.dry_run && !request.withdraw)
        && follows(&base)?
        && !holds_redacted(log, base.span.last)?
        && let Sent::After(old) = send(log, remote, &name, Some(&base), None, through)?
    {
        let old = old.map(|it| {
            if base.id.starts_with(&it) {
                Ok(base.span)
            } else {
                objects.commit(&it).map(|it| it.span)
            }
        });
        pushed.after = old.transpose().map_err(failed(remote))?.map_or(0, |it| it.last);
        pushed.first = pushed.after == 0;
        return pushed.counted(log, remote, &name);
    }

    let theirs = remote.fetch_one(&name).map_err(failed(remote))?;
    let mut base = theirs.as_ref().and_then(|it| objects.commit(&it.commit).ok());
    let mut replacing = None;
    if theirs.is_some() && !base.as_ref().map_or(Ok(false), follows)? {
        if !request.fork {
            refuse!(
                Diverged,
                "{} on {} has events that this log lacks, so this log is a copy, or was restored",
                remote.ref_of(&name),
                pushed.remote,
                hint = "`scope push --fork` gives it a ref of its own, and `scope pull` then brings those events in. Nothing is lost"
            );
        }
        name = format!("{}-{}", hex::encode(log.id()?), hex::encode(&random_id()[..2])).into();
        if !request.dry_run {
            let forked = SharingEvent::from(LogForked { name: name.clone() });
            pushed.through = context.transact(|tx| {
                Ok(tx.update.emit(&tx.by, 0, [forked.clone()]).map(|()| tx.update.last_seq())?)
            })?;
        }
        (base, pushed.forked) = (None, true);
    } else if let Some(why) = theirs.as_ref().and_then(|it| damage(objects, remote, it)) {
        if !request.withdraw {
            refuse!(
                Damaged,
                "{} on {} is not as it was pushed: {why}",
                remote.ref_of(&name),
                pushed.remote,
                hint =
                    "No clone will pull it. `scope push --withdraw` replaces it with a sound copy"
            );
        }
        pushed.withdrawn =
            base.as_ref().map_or(Ok(false), |it| holds_redacted(log, it.span.last))?;
        replacing = base.take().map(|it| it.id);
    } else if base.as_ref().map_or(Ok(false), |it| holds_redacted(log, it.span.last))? {
        if !request.withdraw {
            refuse!(
                SecretNotWithdrawn,
                "{} still has text that has since been redacted here",
                pushed.remote,
                hint = "`scope push --withdraw` replaces this clone's ref with one that lacks it"
            );
        }
        (replacing, pushed.withdrawn) = (base.take().map(|it| it.id), true);
    }
    (pushed.after, pushed.first) = (base.as_ref().map_or(0, |it| it.span.last), theirs.is_none());
    if !request.dry_run
        && let Sent::Rejected =
            send(log, remote, &name, base.as_ref(), replacing.as_deref(), pushed.through)?
    {
        refuse!(Outdated, "{} changed during the push", remote.ref_of(&name), hint = "Push again");
    }
    if request.withdraw && !request.dry_run {
        pushed.withdrawn |= remote.delete_unprefixed(&name).map_err(failed(remote))?;
    }
    pushed.counted(log, remote, &name)
}

impl Pushed {
    fn counted(mut self, log: &Log, remote: &Remote, name: &CloneId) -> Result<Pushed> {
        log.scan(self.after, self.through, |record| -> Result<()> {
            if !is_local(&record.header.kind) {
                *self.kinds.entry(record.header.kind).or_default() += 1;
            }
            Ok(())
        })?;
        Ok(Pushed { events: self.kinds.values().sum(), target: remote.ref_of(name), ..self })
    }
}

/// What is wrong with the remote's copy of this clone's chain, unless that is the one last sent.
fn damage(objects: &mut Objects, remote: &Remote, theirs: &Tip) -> Option<String> {
    let is_own =
        objects.commit(&remote.outbox(&theirs.clone)).is_ok_and(|it| it.id == theirs.commit);
    match (!is_own).then(|| chains::read(objects, theirs, Head::default(), |_, _| Ok(())))? {
        Err(Fault::Chain(why)) => Some(why),
        _ => None,
    }
}

fn failed(remote: &Remote) -> impl Fn(String) -> Error {
    move |why| {
        let failure = refusal!(CannotExchange, "git cannot push to {}: {why}", remote.shown());
        let hint = "If the host takes only branches, set branch_prefix under [share] in scope.toml";
        let is_declined = why.contains("[remote rejected]") || why.contains("403");
        if is_declined { failure.hinting(hint.into(), None) } else { failure }.into()
    }
}

/// Whether a copy of the records up to `last` has a body that was redacted after it was made.
fn holds_redacted(log: &Log, last: Seq) -> Result<bool> {
    let mut earlier = Vec::new();
    log.scan(last, Seq::MAX, |record| -> Result<()> {
        earlier.extend(chains::redacted_by(&record)?.into_iter().filter(|it| *it <= last));
        Ok(())
    })?;
    let was_sent = |event: Event| !is_local(&event.kind);
    Ok(!earlier.is_empty()
        && log.view(|state| earlier.iter().filter_map(|it| state.event(*it)).any(was_sent))?)
}

/// Puts the records after `base` in the outbox, and pushes that.
fn send(
    log: &Log,
    remote: &Remote,
    name: &CloneId,
    base: Option<&Commit>,
    replacing: Option<&str>,
    through: Seq,
) -> Result<Sent> {
    let after = base.map_or(0, |it| it.span.last);
    let mut staging = remote.stage(name, base.map(|it| it.id.as_str())).map_err(failed(remote))?;
    let (mut bytes, mut first) = (Vec::new(), after + 1);
    log.scan(after, through, |record: Record| -> Result<()> {
        let header = &record.header;
        segment::put(&mut bytes, &record, !is_local(&header.kind));
        if header.seq == through
            || bytes.len() > if header.ends_operation { SEGMENT } else { LONG_SEGMENT }
        {
            let span = Span { first, last: header.seq, hash: hex::encode(record.hash) };
            staging.add(&span, header.at, &std::mem::take(&mut bytes)).map_err(failed(remote))?;
            first = header.seq + 1;
        }
        Ok(())
    })?;
    if holds_redacted(log, through)? {
        refuse!(
            Outdated,
            "a redaction ran during the push, so nothing was sent",
            hint = "Push again"
        );
    }
    let commit = staging.finish().map_err(failed(remote))?.unwrap_or_default();
    remote.push(name, &commit, replacing).map_err(failed(remote))
}
