//! Taking a secret out of the bodies that hold it. No hash changes, since a hash covers only the
//! salted digest of the first body, and that salt goes with it.

use serde_json::Value;

use super::chain::PAGE_BYTES;
use super::fold::Fold;
use super::record::body_digest;
use super::store::Txn;
use super::verify::{RecordsRedacted, Replacement};
use super::{LogError, Record, Result, Seq, codec, random_id};
use crate::base::text;
use crate::log::{Author, Draft, Event, EventData, Log, State, Update};

/// A summary that was cut inside a secret gives away less than this of it.
const SHORTEST_PIECE: usize = 4;

pub struct Secret {
    /// As given, and as line ends and summaries may have changed it.
    spellings: Vec<String>,
    /// The last event when its redaction began.
    began: Seq,
    /// What takes its place. Each redaction has its own, or two ids that differed only in their
    /// secrets would become one.
    mark: String,
}

impl Secret {
    pub fn new(secret: &str, began: Seq) -> Secret {
        let plain = secret.replace("\r\n", "\n");
        let mut spellings = vec![
            secret.to_owned(),
            plain.replace('\n', "\r\n"),
            text::line(secret, usize::MAX),
            plain,
        ];
        spellings.extend([secret.escape_debug().to_string(), text::printable(secret).into_owned()]);
        spellings.sort_by_key(|spelling| std::cmp::Reverse((spelling.len(), spelling.clone())));
        spellings.dedup();
        Secret { spellings, began, mark: format!("[redacted-{}]", began.saturating_add(1)) }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.spellings.iter().any(|spelling| text.contains(spelling))
    }

    /// `None` if the secret is not there.
    pub fn remove_from(&self, text: &str) -> Option<String> {
        if !self.is_in(text) && !text.contains(text::CUT) {
            return None;
        }
        let whole = self
            .spellings
            .iter()
            .fold(text.to_owned(), |text, spelling| text.replace(spelling, &self.mark));
        let without_piece = |part: &str| {
            let Some(before) = part.strip_suffix(text::CUT) else { return part.to_owned() };
            let starts = self.spellings.iter().flat_map(|spelling| {
                (SHORTEST_PIECE..spelling.len().min(1_000))
                    .rev()
                    .filter_map(|end| spelling.get(..end))
            });
            starts
                .filter_map(|start| before.strip_suffix(start))
                .min_by_key(|kept| kept.len())
                .map_or(part.to_owned(), |kept| format!("{kept}{}", self.mark))
        };
        Some(whole.split_inclusive(text::CUT).map(without_piece).collect())
            .filter(|clean| clean != text)
    }

    /// Returns whether it changed anything.
    pub fn remove_within(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => self.remove_from(text).map(|clean| *text = clean).is_some(),
            Value::Array(items) => {
                items.iter_mut().fold(false, |changed, item| self.remove_within(item) | changed)
            }
            Value::Object(map) => {
                let keys: Vec<_> = map
                    .keys()
                    .filter_map(|key| Some((key.clone(), self.remove_from(key)?)))
                    .collect();
                for (key, clean) in &keys {
                    let moved = map.remove(key).unwrap_or_default();
                    map.insert(clean.clone(), moved);
                }
                map.values_mut()
                    .fold(!keys.is_empty(), |changed, item| self.remove_within(item) | changed)
            }
            _ => false,
        }
    }

    /// Returns whether the record held the secret.
    fn scrub(&self, record: &mut Record) -> Result<bool> {
        let bad = |why: &str| LogError::BadRecord { seq: record.header.seq, why: why.into() };
        let mut body = codec::decode_tree(&record.body).map_err(|why| record.undecodable(why))?;
        if record.header.kind == RecordsRedacted::KIND.name {
            // Its digests have to stay, and only its actor can hold text.
            let has_secret = body.get_mut("by").is_some_and(|by| self.remove_within(by));
            if !has_secret {
                return Ok(false);
            }
        } else if !self.remove_within(&mut body) {
            return Ok(false);
        }
        (record.body, record.salt) = (codec::encode_tree(&body).map_err(bad)?, random_id());
        record.replaced = Some(body_digest(&record.salt, &record.body));
        Ok(true)
    }
}

/// A pass over the log that folds the redacted history, to be sure that it still folds.
#[derive(Default)]
struct Scrubbed {
    fold: Fold,
    scrubbed: Vec<Record>,
}

impl<A: Author> Log<A> {
    /// Takes `secret` out of every event that holds it, and returns their numbers. No hash changes,
    /// and a new event by `by` accounts for the change. It lands whole or not at all.
    pub fn redact(&self, secret: &str, by: &A) -> Result<Vec<Seq>> {
        if secret.trim().is_empty() {
            return Ok(Vec::new());
        }
        self.remove_secret(&Secret::new(secret, self.head()?.seq), by)
    }

    pub(crate) fn remove_secret(&self, secret: &Secret, by: &A) -> Result<Vec<Seq>> {
        let mut sweep = Scrubbed::default();
        while !self.read(|txn| self.sweep(txn, &mut sweep, secret))? {}
        if sweep.scrubbed.is_empty() {
            return Ok(Vec::new());
        }
        self.store.write(&mut |txn| {
            // A store that retries has used up the fold.
            if sweep.fold.chain.head.seq == 0 {
                sweep = Scrubbed::default();
            }
            while !self.sweep(txn, &mut sweep, secret)? {}
            let mut update =
                Update::writing(State::new(txn, self.projection, std::mem::take(&mut sweep.fold)));
            let replacement = |record: &Record| {
                Some(Replacement { seq: record.header.seq, digest: hex::encode(record.replaced?) })
            };
            let redaction = RecordsRedacted {
                records: sweep.scrubbed.iter().filter_map(replacement).collect(),
            };
            update.emit(by, 0, [Draft::of(&redaction)])?;
            let mut changes = update.into_changes(txn)?;
            changes.replaced =
                sweep.scrubbed.iter().map(|record| (record.header.seq, record.encode())).collect();
            Ok(changes)
        })?;
        Ok(sweep.scrubbed.iter().map(|record| record.header.seq).collect())
    }

    fn sweep(&self, txn: &dyn Txn, sweep: &mut Scrubbed, secret: &Secret) -> Result<bool> {
        let mut state = State::new(txn, self.projection, std::mem::take(&mut sweep.fold));
        let mut chain = state.fold.chain;
        let done = chain.read(txn, Seq::MAX, PAGE_BYTES, |mut record| {
            let seq = record.header.seq;
            let give_up = |why| Err(LogError::Other(why));
            if seq > secret.began && record.header.kind == RecordsRedacted::KIND.name {
                let why = "another redaction ran meanwhile. Nothing was changed";
                return give_up(format!("{why}; run this one again"));
            }
            self.projection.admit(&record)?;
            let is_scrubbed = secret.scrub(&mut record)?;
            let folded = Event::decode(&record).and_then(|event| state.apply(&event));
            if !is_scrubbed {
                return folded;
            } else if folded.is_err() || secret.is_in(&String::from_utf8_lossy(&record.body)) {
                return give_up(format!(
                    "that text is part of the structure of event {seq}, so it cannot be removed. \
                     Nothing was changed"
                ));
            }
            sweep.scrubbed.push(record);
            Ok(())
        })?;
        state.fold.chain = chain;
        sweep.fold = state.fold;
        Ok(done)
    }
}
