//! Taking an anchor, and finding those that commits carry.

use indexmap::IndexSet;
use serde::Serialize;

use crate::domain::{Log, refuse};
use crate::error::Result;
use crate::log::Seq;
use crate::workspace::Workspace;

const TRAILER: &str = "Scope-Anchor";

#[derive(Serialize)]
pub struct Anchored {
    pub anchor: String,
    pub seq: Seq,
}

pub fn anchor(log: &Log) -> Result<Anchored> {
    let Some(anchor) = log.anchor()? else {
        refuse!(NothingRecorded, "the log has no events, so there is nothing to anchor")
    };
    Ok(Anchored { anchor: anchor.to_string(), seq: anchor.seq })
}

/// The anchors in the history of HEAD, each with its commit.
pub fn in_git(workspace: &Workspace) -> Result<Vec<(String, String)>> {
    let trailers = format!("%(trailers:key={TRAILER},valueonly,unfold)");
    let format = format!("--format=%h%x00{trailers}%x00%B%x00");
    // Commits that do not name the trailer are left out, to keep a long history small.
    let mentions = format!("--grep={TRAILER}");
    let arguments = ["log", "--no-show-signature", "-i", &mentions, &format, "HEAD", "--"];
    let Some(log) = workspace.git.as_ref().and_then(|git| git.line(&arguments)) else {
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
/// indented, bulleted or wrapped. Prose there can name the trailer too, so a value counts only if
/// it begins as an anchor does. `message` is in lower case.
fn anchors_within(message: &str) -> impl Iterator<Item = &str> {
    message.split("scope-anchor").skip(1).filter_map(|after| {
        let value = after.trim_start().strip_prefix(':')?.trim_start();
        let token = value.split(|c: char| !c.is_ascii_alphanumeric() && c != ':').next()?;
        hex::decode(token.strip_prefix("scope1:")?.get(..8)?).ok().map(|_| token)
    })
}
