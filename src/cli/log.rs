//! Commands about the log's integrity.

use serde::Serialize;
use serde_json::json;

use super::output::{BAD, GOOD};
use super::{Passed, Shell};
use crate::error::Result;
use crate::log::{LogError, Seq};
use crate::text::count;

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
}

impl Shell {
    pub fn verify(&mut self) -> Result<Passed> {
        let context = self.door.open()?;
        let verdict = context.log.verify()?;
        let report = Verification {
            ok: verdict.damage.is_none(),
            events: verdict.head.seq,
            head: hex::encode(verdict.head.hash),
            first_bad_seq: verdict.first_bad_seq(),
            problem: verdict.damage.as_ref().map(LogError::diagnosis),
        };
        let events = count(report.events, "event");
        match &report.problem {
            _ if self.json => self.out.json(&report)?,
            Some(problem) => {
                self.out.styled_line(BAD, format!("FAILED after {events}: {problem}"))?
            }
            None if report.events == 0 => {
                self.out.line(format!("ok: no events in {}", context.place.log.display()))?
            }
            None => self.out.styled_line(GOOD, format!("ok: {events}, head {}", report.head))?,
        }
        Ok(report.ok)
    }

    pub fn rebuild(&mut self) -> Result<()> {
        let head = self.door.open()?.log.rebuild()?;
        let words = format!("Rebuilt the caches from {}.", count(head.seq, "event"));
        self.report(&json!({"events": head.seq, "head": hex::encode(head.hash)}), words)
    }
}
