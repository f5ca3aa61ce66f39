//! Commands about the log as a whole.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::args::Verify;
use super::output::{BAD, GOOD};
use super::{Passed, Shell};
use crate::base::limits;
use crate::base::text::{count, names};
use crate::domain::refuse;
use crate::error::{Error, Result};
use crate::log::{Anchor, Seq};
use crate::ops::audit;
use crate::ops::audit::{Copied, Recovered};

#[derive(Serialize)]
struct Verification {
    ok: bool,
    /// How many events passed.
    events: Seq,
    head: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_bad_seq: Option<Seq>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    anchors: Option<usize>,
    /// The events that an anchor cannot vouch for.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    redacted: BTreeSet<Seq>,
}

fn numbers<'a>(events: impl IntoIterator<Item = &'a Seq>) -> String {
    names(events.into_iter().map(Seq::to_string), 50)
}

impl Shell {
    pub fn verify(&mut self, options: Verify) -> Result<Passed> {
        let context = self.invocation.open()?;
        let mut anchors: Vec<_> =
            options.anchor.iter().map(|anchor| (String::new(), Ok(*anchor))).collect();
        if options.git {
            let trailers = audit::anchors_in_git(&context)?.into_iter();
            anchors.extend(
                trailers.map(|(commit, token)| {
                    (format!("in commit {commit}, "), token.parse::<Anchor>())
                }),
            );
        }
        let valid: Vec<_> = anchors.iter().filter_map(|(_, anchor)| anchor.clone().ok()).collect();
        let verdict = match &options.file {
            Some(file) => audit::verify_export(file, &valid)?,
            None => audit::verify(&context, &valid)?,
        };
        let mut problem = verdict.damage.as_ref().map(|damage| {
            if options.file.is_some() {
                damage.to_string()
            } else {
                crate::error::diagnosis(&damage)
            }
        });
        let mut redacted = BTreeSet::new();
        for (place, anchor) in &anchors {
            match anchor.clone().and_then(|anchor| verdict.check(&anchor)) {
                Ok(events) => redacted.extend(events),
                Err(why) => _ = problem.get_or_insert(format!("{place}{why}")),
            }
        }
        let unvouched = format!(
            "redacted after an anchor was taken, which so cannot vouch for them: events {}",
            numbers(&redacted)
        );
        if !redacted.is_empty() && !options.allow_redacted {
            problem
                .get_or_insert(format!("{unvouched}. If you expect that, pass --allow-redacted"));
        } else if options.git && anchors.is_empty() {
            problem.get_or_insert("no commit of this branch has a Scope-Anchor trailer. `scope anchor --help` shows how to add one".into());
        }
        let report = Verification {
            ok: problem.is_none(),
            events: verdict.head.seq,
            head: hex::encode(verdict.head.hash),
            first_bad_seq: verdict.first_bad_seq(),
            anchors: (!anchors.is_empty()).then_some(anchors.len()),
            problem,
            redacted,
        };
        let events = count(report.events, "event");
        let anchored =
            report.anchors.map(|all| format!(", {}", count(all, "anchor"))).unwrap_or_default();
        match &report.problem {
            _ if self.json => self.out.json(&report)?,
            Some(problem) => {
                self.out.styled_line(BAD, format!("FAILED after {events}: {problem}"))?
            }
            None if report.events == 0 => self.out.line(format!(
                "ok: no events in {}",
                options.file.map_or(context.log_name(), |file| file.display().to_string())
            ))?,
            None if report.redacted.is_empty() => self
                .out
                .styled_line(GOOD, format!("ok: {events}{anchored}, head {}", report.head))?,
            None => self.out.line(format!(
                "ok: {events}{anchored}, head {}\nAllowed, although {unvouched}.",
                report.head
            ))?,
        }
        Ok(report.ok)
    }

    pub fn rebuild(&mut self) -> Result<()> {
        let head = self.invocation.open()?.log.rebuild()?;
        let words = format!("Rebuilt the caches from {}.", count(head.seq, "event"));
        self.report(&json!({"events": head.seq, "head": hex::encode(head.hash)}), words)
    }

    pub fn anchor(&mut self) -> Result<()> {
        let anchor = audit::anchor(&self.invocation.open()?)?;
        self.report(&json!({"anchor": anchor.to_string(), "seq": anchor.seq}), anchor)
    }

    pub fn export(&mut self) -> Result<()> {
        audit::export(&self.invocation.open()?, |line| Ok(self.out.line(line)?))
    }

    pub fn restore(&mut self, path: &Path) -> Result<()> {
        let Copied { added, redacted, head } = audit::restore(&self.invocation.open()?, path)?;
        let mut words = format!(
            "Imported {}. The log has {}, head {}.",
            count(added, "event"),
            head.seq,
            hex::encode(head.hash)
        );
        if redacted > 0 {
            words += &format!(
                "\nIts redactions changed {} here. To reach saved task output too, run `scope redact`.",
                count(redacted, "earlier event")
            );
        }
        self.report(
            &json!({"added": added, "redacted": redacted, "events": head.seq, "head": hex::encode(head.hash)}),
            words,
        )
    }

    pub fn redact(&mut self) -> Result<()> {
        if io::stdin().is_terminal() {
            self.out.line("Paste the secret, and end it with Enter and Ctrl-D.")?;
            self.out.flush()?;
        }
        let secret = limits::read_text(io::stdin(), limits::TEXT)
            .map_err(|error| Error::Usage(format!("cannot read the secret on stdin: {error}")))?;
        let done = audit::redact(&self.invocation.open()?, &secret)?;
        let mut words = match (done.events.len(), done.task_outputs) {
            (0, 0) if secret.trim().contains('\n') => {
                refuse!(
                    BadArgument,
                    "those lines, taken together, are in no event and no saved task output",
                    hint = "If they are several secrets, redact each by itself"
                );
            }
            (0, 0) => "That text is in no event and no saved task output.\n".to_owned(),
            (0, outputs) => {
                format!("It was in no event. Removed it from {}.\n", count(outputs, "task output"))
            }
            (events, outputs) => format!(
                "Removed it from {} ({}) and {}.\n",
                count(events, "event"),
                numbers(&done.events),
                count(outputs, "task output")
            ),
        };
        words.extend(
            done.still_in
                .iter()
                .map(|copy| format!("It is still in {}: delete that copy.\n", copy.display())),
        );
        if done.in_branch {
            words += "It is in this branch's name, which the next event would record: rename the branch.\n";
        }
        words +=
            "Now rotate the secret: models, transcripts, exports and backups may all have seen it.";
        self.report(&done, words)
    }

    pub fn recover(&mut self) -> Result<()> {
        let Some(Recovered { recovery, last_seen: last, file }) =
            audit::recover(&self.invocation.open()?)?
        else {
            return self.report(
                &json!({"recovered": false}),
                "The log passes verification, so there is nothing to recover.",
            );
        };
        let kept = recovery.kept;
        let mut words = format!(
            "Recovered {} into a new log. The original is {}.\n",
            count(kept, "event"),
            recovery.original.display()
        );
        words += &match (last, &file) {
            (Some(last), Some(file)) => format!(
                "Lost from the log: events {} to {last}. Of those, {} can still be read in {}.",
                kept + 1,
                recovery.stranded.len(),
                file.display()
            ),
            (Some(last), None) => {
                format!("Lost from the log: events {} to {last}, and any after those.", kept + 1)
            }
            _ => format!(
                "No later event was found. If there were any after event {kept}, they are lost; an anchor would show that."
            ),
        };
        let report = json!({"recovered": true, "events": kept, "last_seen_seq": last, "original": recovery.original.display().to_string(), "stranded": recovery.stranded.len()});
        self.report(&report, words)
    }
}
