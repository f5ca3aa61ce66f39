//! Checking a log or an export, and the anchors that it should hold.

use std::collections::BTreeSet;
use std::path::Path;

use super::{anchors, copies};
use crate::base::threads::side_by_side;
use crate::domain::CloneId;
use crate::error::Result;
use crate::log::{Anchor, Head, LogError, Seq};
use crate::ops::sharing::origins::{self, Origins};
use crate::ops::{Context, stores};

pub struct VerifyRequest<'a> {
    /// An export to check in place of the log.
    pub export: Option<&'a Path>,
    pub anchors: &'a [Anchor],
    /// Whether to check the anchors in the branch's history too.
    pub git: bool,
    pub allow_redacted: bool,
}

pub struct Verification {
    /// The log or the export.
    pub name: String,
    /// The last event that passed.
    pub head: Head,
    pub first_bad_seq: Option<Seq>,
    /// The first thing found wrong.
    pub flaw: Option<Flaw>,
    pub anchors: usize,
    /// The events that an anchor cannot vouch for.
    pub redacted: BTreeSet<Seq>,
    /// Absent if nothing was adopted from another clone.
    pub origins: Option<Origins>,
}

pub enum Flaw {
    DamagedLog(LogError),
    DamagedExport(LogError),
    BadAnchor {
        commit: Option<String>,
        why: String,
    },
    RedactedSinceAnchor,
    NoAnchorInGit,
    /// An adopted event, and the clone and event that it names.
    NotAsItsOrigin(Seq, CloneId, Seq),
}

/// Checks the events and caches and the file that holds them, and then the anchors and origins.
pub fn verify(context: &Context, request: VerifyRequest) -> Result<Verification> {
    let mut anchors: Vec<_> = request.anchors.iter().map(|anchor| (None, Ok(*anchor))).collect();
    if request.git {
        let trailers = anchors::in_git(&context.workspace)?.into_iter();
        anchors.extend(trailers.map(|(commit, token)| (Some(commit), token.parse::<Anchor>())));
    }
    let valid: Vec<_> = anchors.iter().filter_map(|(_, anchor)| anchor.clone().ok()).collect();
    let mut verdict = match request.export {
        Some(file) => copies::verify_export(file, &valid)?,
        None => {
            let (of_file, verdict) =
                side_by_side(file_check(context), || context.log.verify_with(&valid));
            let mut verdict = verdict?;
            // A damaged event says more.
            if verdict.damage.is_none() {
                verdict.damage = of_file?;
            }
            verdict
        }
    };
    let first_bad_seq = verdict.first_bad_seq();
    let damaged = if request.export.is_some() { Flaw::DamagedExport } else { Flaw::DamagedLog };
    let (mut flaw, mut redacted) = (verdict.damage.take().map(damaged), BTreeSet::new());
    for (commit, anchor) in &anchors {
        match anchor.clone().and_then(|anchor| verdict.check(&anchor)) {
            Ok(events) => redacted.extend(events),
            Err(why) => _ = flaw.get_or_insert(Flaw::BadAnchor { commit: commit.clone(), why }),
        }
    }
    if !redacted.is_empty() && !request.allow_redacted {
        flaw.get_or_insert(Flaw::RedactedSinceAnchor);
    } else if request.git && anchors.is_empty() {
        flaw.get_or_insert(Flaw::NoAnchorInGit);
    }
    let origins =
        if flaw.is_none() && request.export.is_none() { origins::check(context)? } else { None };
    if let Some((here, clone, there)) = origins.as_ref().and_then(|it| it.differing.clone()) {
        flaw = Some(Flaw::NotAsItsOrigin(here, clone, there));
    }
    let name = request.export.map_or(context.log_name(), |file| file.display().to_string());
    let (head, anchors) = (verdict.head, anchors.len());
    Ok(Verification { name, head, first_bad_seq, flaw, anchors, redacted, origins })
}

/// What is wrong with a local log's file, apart from its events.
pub fn damage_to_file(context: &Context) -> Result<Option<LogError>> {
    Ok(file_check(context)()?)
}

fn file_check(context: &Context) -> impl FnOnce() -> Result<Option<LogError>, LogError> + use<> {
    let file =
        context.remote.is_none().then(|| stores::file(&context.invocation, &context.workspace));
    move || match file.map_or(Ok(()), |it| it.check_structure()) {
        Err(damage) if damage.is_damage() => Ok(Some(damage)),
        checked => checked.map(|()| None),
    }
}
