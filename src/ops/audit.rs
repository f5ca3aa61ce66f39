//! Operations on the log as a whole: anchors, copies, redaction and recovery.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::fleet::project_index;
use super::{Context, faults};
use crate::base::time::{DAY, Time};
use crate::base::{private, text};
use crate::domain::fleet::FleetEvent;
use crate::domain::{Actor, Event, PROJECTION, refusal, refuse};
use crate::error::{Error, Result};
use crate::log::export::{self, Line};
use crate::log::{
    Anchor, Comparison, Head, LocalStore, LogError, Recovery, Secret, Seq, Source, Verdict,
};
use crate::tasks::job_files::JobFiles;

const SHORTEST_SECRET: usize = 4;
const TRAILER: &str = "Scope-Anchor";

pub fn anchor(context: &Context) -> Result<Anchor> {
    let nothing =
        || refusal!(NothingRecorded, "the log has no events, so there is nothing to anchor");
    Ok(context.log.anchor()?.ok_or_else(nothing)?)
}

/// The anchors in the history of HEAD, each with its commit.
pub fn anchors_in_git(context: &Context) -> Result<Vec<(String, String)>> {
    let trailers = format!("%(trailers:key={TRAILER},valueonly,unfold)");
    let format = format!("--format=%h%x00{trailers}%x00%B%x00");
    // Commits that do not name the trailer are left out, to keep a long history small.
    let mentions = format!("--grep={TRAILER}");
    let arguments = ["log", "--no-show-signature", "-i", &mentions, &format, "HEAD", "--"];
    let Some(log) = context.workspace.git.as_ref().and_then(|git| git.line(&arguments)) else {
        refuse!(UnknownRevision, "git has no history here to read {TRAILER} trailers from");
    };
    let (fields, mut anchors) = (log.split('\0').collect::<Vec<_>>(), IndexSet::new());
    for [commit, trailers, message] in fields.as_chunks().0 {
        let (trailers, message) = (trailers.to_lowercase(), message.to_lowercase());
        let trailers = trailers.lines().map(str::trim).filter(|token| !token.is_empty());
        for token in trailers.chain(anchors_within(&message)) {
            anchors.insert((commit.trim().to_owned(), token.to_owned()));
        }
    }
    Ok(anchors.into_iter().collect())
}

/// A squash leaves the trailers of its commits in the middle of its message, where they may be
/// indented, bulleted or wrapped. Prose there can name the trailer too, so a value counts only if it
/// begins as an anchor does. `message` is in lower case.
fn anchors_within(message: &str) -> impl Iterator<Item = &str> {
    message.split("scope-anchor").skip(1).filter_map(|after| {
        let value = after.trim_start().strip_prefix(':')?.trim_start();
        let token = value.split(|c: char| !c.is_ascii_alphanumeric() && c != ':').next()?;
        hex::decode(token.strip_prefix("scope1:")?.get(..8)?).ok().map(|_| token)
    })
}

/// Gives each line of the export in turn.
pub fn export(context: &Context, put: impl FnMut(String) -> Result<()>) -> Result<()> {
    match context.log.export(put) {
        Err(Error::Store(LogError::Moved)) => refuse!(
            Outdated,
            "a redaction ran during the export",
            hint = "Delete what was written, and export again"
        ),
        outcome => outcome,
    }
}

pub fn is_export(path: &Path) -> bool {
    let start = |file| BufReader::new(file).fill_buf().is_ok_and(export::is_export);
    path.is_file() && File::open(path).is_ok_and(start)
}

fn open_export(path: &Path) -> Result<export::Reader<impl BufRead + use<>>> {
    let file = File::open(path).map_err(|error| error.to_string());
    let reader = file.and_then(|file| export::Reader::new(BufReader::with_capacity(1 << 16, file)));
    reader.map_err(|why| {
        Error::from(refusal!(
            UnreadableImport,
            "{} cannot be read as an export of scope: {why}",
            path.display()
        ))
    })
}

/// Checks the events and caches, and then the file that holds them.
pub fn verify(context: &Context, anchors: &[Anchor]) -> Result<Verdict> {
    let mut verdict = context.log.verify_with(anchors)?;
    if verdict.damage.is_none() {
        verdict.damage = damage_to_file(context)?;
    }
    Ok(verdict)
}

/// What is wrong with a local log's file, apart from its events.
pub fn damage_to_file(context: &Context) -> Result<Option<LogError>> {
    if context.remote.is_some() {
        return Ok(None);
    }
    match LocalStore::new(&context.workspace.log, context.invocation.patience).check_structure() {
        Err(damage) if damage.is_damage() => Ok(Some(damage)),
        checked => Ok(checked.map(|()| None)?),
    }
}

pub fn verify_export(path: &Path, anchors: &[Anchor]) -> Result<Verdict> {
    let mut reader = open_export(path)?;
    let id = reader.preamble.log_id;
    Ok(Verdict::of_records(&PROJECTION, id, anchors, &mut || reader.next())?)
}

pub struct Copied {
    pub added: Seq,
    /// How many of the events that were there already now have a redacted body.
    pub redacted: usize,
    pub head: Head,
}

pub fn restore(context: &Context, path: &Path) -> Result<Copied> {
    if let Some(damage) = verify_export(path, &[])?.damage {
        refuse!(
            Damaged,
            "nothing was imported, since the export fails verification: {}",
            damage.to_string()
        );
    }
    let mut reader = open_export(path)?;
    let (id, events) = (reader.preamble.log_id, reader.preamble.events);
    context.workspace.create_checkout_id();
    super::remote::pin(context);
    copy_into(context, id, events, &mut || reader.next())
}

/// Brings another copy of the log into the caller's.
pub fn copy_into(context: &Context, id: [u8; 16], events: Seq, source: Source) -> Result<Copied> {
    let (log, head) = (&context.log, context.log.head()?);
    let (from, replaced) = match log.compare(&id, events, source)? {
        Comparison::Continues(head, replaced) => (head, replaced),
        Comparison::Unrelated if events > 0 && is_as_good_as_empty(context)? => {
            log.start_over(head, id)?;
            Default::default()
        }
        Comparison::Unrelated if events > 0 => {
            refuse!(
                Diverged,
                "this is another log: the two differ from event 1",
                hint = "{KEEP_BOTH}"
            )
        }
        Comparison::Forks(seq) => refuse!(
            Diverged,
            "this is a fork: both have the same first {}, and differ from event {seq}",
            text::count(seq - 1, "event"),
            hint = "{KEEP_BOTH}"
        ),
        _ => return Ok(Copied { added: 0, redacted: 0, head }),
    };
    let (added, redacted) = (events - from.seq, replaced.len());
    Ok(Copied { added, redacted, head: log.extend(from, replaced, source)? })
}

const KEEP_BOTH: &str = "Nothing was changed. To keep both, import into a new log with --db PATH";

/// Whether the log holds nothing but what edits recorded by themselves.
pub fn is_as_good_as_empty(context: &Context) -> Result<bool> {
    // An error of `None` only ends the scan early.
    let scanned = context.log.scan(0, Seq::MAX, |record| -> Result<(), Option<LogError>> {
        PROJECTION.admit(&record)?;
        let event = Event::decode(&record)?;
        let is_automatic = FleetEvent::parse(&event)?.is_some() && event.data["explicit"] != true;
        is_automatic.then_some(()).ok_or(None)
    });
    match scanned {
        Err(Some(error)) => Err(error.into()),
        scanned => Ok(scanned.is_ok()),
    }
}

#[derive(serde::Serialize)]
pub struct Redaction {
    pub events: Vec<Seq>,
    pub task_outputs: usize,
    /// Copies of the log that were set aside, and that still hold it.
    pub still_in: Vec<PathBuf>,
    /// Whether the branch's name holds it. Every event records that name.
    pub in_branch: bool,
}

pub fn redact(context: &Context, input: &str) -> Result<Redaction> {
    let secret = text::without_bom(input).trim();
    if secret.chars().count() < SHORTEST_SECRET {
        refuse!(
            BadArgument,
            "give the secret on stdin, with at least {SHORTEST_SECRET} characters"
        );
    }
    let (secret, workspace) = (Secret::new(secret, context.log.head()?.seq), &context.workspace);
    // The caller's own session or branch may be what holds the secret.
    let Actor { harness, checkout, .. } = context.by.clone();
    let by = Actor { harness, checkout, ..Actor::default() };
    let events = match context.log.remove_secret(&secret, &by) {
        Err(why @ LogError::Forbidden { .. }) => {
            let how = "Redact as the owner: SCOPE_PROJECT=NAME scope --db OWNER_URL redact";
            Err(LogError::Other(format!("{why}. {how}")))
        }
        events => events,
    }?;
    // Done even if the log had none, so that a second run finishes one that was killed.
    context.log.store.forget_notes(Time::now().plus(DAY));
    project_index::forget_project(context);
    faults::forget(&context.invocation.finder, workspace, |message| secret.is_in(message));
    let job_files = JobFiles::of(workspace);
    let task_outputs = job_files.redact(&secret).map_err(LogError::io("write", &job_files.dir))?;
    let beside = fs::read_dir(workspace.log.parent().unwrap_or(Path::new(".")))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let copies = ["damaged-", "set-aside-"]
        .map(|kind| workspace.beside_log(kind).to_string_lossy().into_owned());
    let copies =
        beside.filter(|path| copies.iter().any(|start| path.to_string_lossy().starts_with(start)));
    let still_in = copies
        .filter(|path| {
            fs::read(path).is_ok_and(|bytes| secret.is_in(&String::from_utf8_lossy(&bytes)))
        })
        .collect();
    let in_branch = context.by.branch.as_deref().is_some_and(|branch| secret.is_in(branch));
    Ok(Redaction { events, task_outputs, still_in, in_branch })
}

pub struct Recovered {
    pub recovery: Recovery,
    /// The last event that there is any sign of, if it is lost.
    pub last_seen: Option<Seq>,
    /// Where the stranded events can be read.
    pub file: Option<PathBuf>,
}

/// `None` if the log is not damaged.
pub fn recover(context: &Context) -> Result<Option<Recovered>> {
    if let Some(address) = &context.remote {
        refuse!(
            WrongStore,
            "recover mends a file, and this log is in {address}",
            hint = "Restore the database from its backup, or import an export"
        );
    }
    let store = LocalStore::new(&context.workspace.log, context.invocation.patience);
    let is_sound = || damage_to_file(context).map(|damage| damage.is_none());
    let first_bad = match context.log.verify() {
        Ok(Verdict { damage: None, .. }) if is_sound()? => return Ok(None),
        Ok(Verdict { damage: Some(damage @ LogError::BadCache(_)), .. }) if is_sound()? => {
            refuse!(Damaged, "{}", crate::error::advised(&damage))
        }
        Ok(verdict) => verdict.first_bad_seq(),
        // A copy whose first bytes are gone cannot be told from a stranger's file, except by trying.
        Err(LogError::Foreign { .. }) => None,
        Err(error) => return Err(error.into()),
    };
    let recovery = store.recover(&PROJECTION)?;
    let lines = recovery
        .stranded
        .iter()
        .filter_map(|record| serde_json::to_string(&Line::of(record.clone()).ok()?).ok());
    let lines: String = lines.map(|line| line + "\n").collect();
    let file = (!lines.is_empty()).then(|| crate::log::sibling(&recovery.original, "jsonl"));
    file.iter().try_for_each(|file| {
        private::replace(file, lines.as_bytes()).map_err(LogError::io("write", file))
    })?;
    if recovery.kept == 0 {
        let later = file.map(|file| format!(" Later events can be read in {}.", file.display()));
        return Err(LogError::Other(format!(
            "{} is unchanged: not even its first event can be verified, so there is nothing to recover.{} \
             To go on, move that file away, and `scope import` an export if you have one",
            context.workspace.log.display(),
            later.unwrap_or_default()
        )).into());
    }
    context.log.rebuild()?;
    let last_seen = recovery.stranded.last().map(|record| record.header.seq).max(first_bad);
    Ok(Some(Recovered { last_seen: last_seen.filter(|seq| *seq > recovery.kept), recovery, file }))
}
