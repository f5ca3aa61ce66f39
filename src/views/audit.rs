//! What became of the log as a whole.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::styled::{BAD, GOOD, PLAIN, Show, Styled};
use crate::base::text::{count, names};
use crate::error;
use crate::log::Seq;
use crate::ops::audit::{Anchored, Copied, Flaw, Rebuilt, Recovered, Redaction, Verification};

pub const SECRET_PROMPT: &str = "Paste the secret, and end it with Enter and Ctrl-D.";

fn numbers<'a>(events: impl IntoIterator<Item = &'a Seq>) -> String {
    names(events.into_iter().map(Seq::to_string), 50)
}

fn unvouched(done: &Verification) -> String {
    let events = numbers(&done.redacted);
    format!("an anchor cannot vouch for events that were redacted after it was taken: {events}")
}

fn problem(done: &Verification) -> Option<String> {
    Some(match done.flaw.as_ref()? {
        Flaw::DamagedLog(damage) => error::diagnosis(damage),
        Flaw::DamagedExport(damage) => damage.to_string(),
        Flaw::BadAnchor { commit: Some(commit), why } => format!("in commit {commit}, {why}"),
        Flaw::BadAnchor { commit: None, why } => why.clone(),
        Flaw::RedactedSinceAnchor => {
            format!("{}. If you expect that, pass --allow-redacted", unvouched(done))
        }
        Flaw::NotAsItsOrigin(here, clone, there) => format!(
            "event {here} says that it is event {there} of {}, whose chain has something else there",
            clone.name()
        ),
        Flaw::NoAnchorInGit => "no commit of this branch has a Scope-Anchor trailer. \
                                `scope anchor --help` shows how to add one"
            .to_owned(),
    })
}

/// The JSON has the problem in words, so it is a view too.
impl Serialize for Verification {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("ok", &self.flaw.is_none())?;
        map.serialize_entry("events", &self.head.seq)?;
        map.serialize_entry("head", &hex::encode(self.head.hash))?;
        self.first_bad_seq.map_or(Ok(()), |seq| map.serialize_entry("first_bad_seq", &seq))?;
        problem(self).map_or(Ok(()), |problem| map.serialize_entry("problem", &problem))?;
        if self.anchors > 0 {
            map.serialize_entry("anchors", &self.anchors)?;
        }
        if !self.redacted.is_empty() {
            map.serialize_entry("redacted", &self.redacted)?;
        }
        self.origins.as_ref().map_or(Ok(()), |it| map.serialize_entry("origins", it))?;
        map.end()
    }
}

impl Show for Verification {
    fn show(&self) -> Styled {
        let (events, head) = (count(self.head.seq, "event"), hex::encode(self.head.hash));
        let ok = match self.anchors {
            0 => format!("ok: {events}, head {head}"),
            all => format!("ok: {events}, {}, head {head}", count(all, "anchor")),
        };
        let mut out = Styled::default();
        match problem(self) {
            Some(problem) => out.line(BAD, format!("FAILED after {events}: {problem}")),
            None if self.head.seq == 0 => {
                out.line(PLAIN, format!("ok: no events in {}", self.name))
            }
            None if self.redacted.is_empty() => out.line(GOOD, ok),
            None => out.line(PLAIN, format!("{ok}\nAllowed, although {}.", unvouched(self))),
        };
        if let Some(origins) = self.origins.as_ref().filter(|_| self.flaw.is_none()) {
            out.line(
                PLAIN,
                format!(
                    "Checked {} against the chains of other clones.",
                    count(origins.checked, "adopted event")
                ),
            );
            if origins.unchecked > 0 {
                out.line(PLAIN, format!("For {} more, this repository has no sound copy of the chain, or one with other redactions. `scope pull` may fetch it.", origins.unchecked));
            }
        }
        out
    }
}

impl Show for Rebuilt {
    fn show(&self) -> Styled {
        format!("Rebuilt the caches from {}.", count(self.events, "event")).into()
    }
}

impl Show for Anchored {
    fn show(&self) -> Styled {
        self.anchor.clone().into()
    }
}

impl Show for Copied {
    fn show(&self) -> Styled {
        let (Copied { events, head, .. }, added) = (self, count(self.added, "event"));
        let mut out = format!("Imported {added}. The log has {events}, head {head}.");
        if self.redacted > 0 {
            out += &format!(
                "\nIts redactions changed {} here. To reach saved task output too, run \
                 `scope redact`.",
                count(self.redacted, "earlier event")
            );
        }
        out.into()
    }
}

impl Show for Redaction {
    fn show(&self) -> Styled {
        let (seqs, outputs) = (numbers(&self.events), count(self.task_outputs, "task output"));
        let mut out = match (self.events.len(), self.task_outputs) {
            (0, 0) => "That text is in no event and no saved task output.\n".to_owned(),
            (0, _) => format!("It was in no event. Removed it from {outputs}.\n"),
            (all, _) => {
                format!("Removed it from {} ({seqs}) and {outputs}.\n", count(all, "event"))
            }
        };
        for copy in &self.still_in {
            out += &format!("It is still in {}: delete that copy.\n", copy.display());
        }
        if self.in_branch {
            out += "It is in this branch's name, which the next event would record: rename the \
                    branch.\n";
        }
        if self.is_shared && !self.events.is_empty() {
            out += "If it has been pushed, `scope push --withdraw` takes it off the remote.\n";
        }
        out += "Now rotate the secret: models, transcripts, exports and backups may all have seen \
                it.";
        out.into()
    }
}

impl Show for Recovered {
    fn show(&self) -> Styled {
        let Recovered::Saved { events, last_seen_seq, original, stranded, file, .. } = self else {
            return "The log passes verification, so there is nothing to recover."
                .to_owned()
                .into();
        };
        let (kept, first) = (count(*events, "event"), events + 1);
        let lost = match (last_seen_seq, file) {
            (Some(last), Some(file)) => format!(
                "Lost from the log: events {first} to {last}. Of those, {stranded} can still be \
                 read in {}.",
                file.display()
            ),
            (Some(last), None) => {
                format!("Lost from the log: events {first} to {last}, and any after those.")
            }
            (None, _) => format!(
                "No later event was found. If there were any after event {events}, they are lost; \
                 an anchor would show that."
            ),
        };
        format!("Recovered {kept} into a new log. The original is {original}.\n{lost}").into()
    }
}
