//! Getting the records out of a damaged file.
//!
//! This reads raw bytes and does not ask redb, whose own structures may be what is damaged. A
//! record proves itself by its hash, wherever it is found, and redb often still has an older copy
//! of a page.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use redb::{Builder, Durability};

use super::lock::Mode;
use super::scratch::Scratch;
use super::tables::{self, Explain};
use super::{LocalStore, PAGE_CACHE, sibling};
use crate::base::time::Time;
use crate::log::chain::Chain;
use crate::log::decoder::Decoder;
use crate::log::record::LogId;
use crate::log::store::Changes;
use crate::log::verify::{Audit, RecordsRedacted, Replacement};
use crate::log::{
    Anonymous, Author, Draft, Event, EventData, Head, LogError, Projection, Record, Result, Seq,
    random_id,
};

/// In the leaf of the meta table the keys lie side by side, and then the values.
const BEFORE_ID: &[u8] = b"formatid\x01";

pub struct Recovery {
    /// How many events were kept. With none, the damaged file stays in its place.
    pub kept: Seq,
    /// Intact events after the break, which cannot join the chain.
    pub stranded: Vec<Record>,
    pub original: PathBuf,
}

impl LocalStore {
    /// Fails if redb's own structures are damaged, which can stop writes while every event still
    /// verifies. It checks every page and then rehearses a write, in memory, with writers kept out.
    pub fn check_structure(&self) -> Result<()> {
        if !self.exists()? {
            return Ok(());
        }
        let _lock = self.lock(Mode::Read, Instant::now() + self.patience)?;
        let check = || -> Result<(), redb::Error> {
            let scratch = Scratch::over(fs::File::open(&self.path)?)?;
            let mut db = Builder::new().set_cache_size(PAGE_CACHE).create_with_backend(scratch)?;
            if !db.check_integrity()? {
                return Err(redb::Error::Corrupted("its pages fail their checks".to_owned()));
            }
            let records = vec![(Seq::MAX, Vec::new())];
            tables::commit(&db, &Changes { records, ..Changes::default() }, Durability::None)?;
            Ok(db.close()?)
        };
        self.guarded(|| check().reading(&self.path))
    }

    /// Puts the longest verifiable start of the history in the damaged file's place.
    pub fn recover<A: Author>(&self, projection: &Projection<A>) -> Result<Recovery> {
        let _lock = self.lock(Mode::Write, Instant::now() + self.patience)?;
        let bytes = fs::read(&self.path).map_err(LogError::io("read", &self.path))?;
        let ids = (0..bytes.len())
            .filter_map(|at| bytes[at..].strip_prefix(BEFORE_ID)?.first_chunk().copied());
        let ids: std::collections::BTreeSet<LogId> = ids.take(64).collect();
        let found = ids
            .into_iter()
            .map(|id| (id, carve(&bytes, &id)))
            .max_by_key(|(_, records)| records.len());
        let (id, mut records) = found.unwrap_or_default();
        // Only a release that understands every event can tell which of them to keep.
        records.values().try_for_each(|record| projection.admit(record))?;
        let redactions = redactions(&records);
        let kept = verifiable(&records, &redactions, projection);
        let stranded = records.split_off(&(kept + 1)).into_values().collect();
        let original = sibling(&self.path, &format!("damaged-{}", Time::now().0));
        if let Some(head) = records.values().last().map(Record::head) {
            let repeated = repeat_redactions(&id, head, &redactions);
            let records = records.into_values().chain(repeated);
            let records: Vec<_> = records.map(|it| (it.header.seq, it.encode())).collect();
            let changes = Changes { records, ..Changes::default() };
            self.publish(&id, Some(&original), |db| {
                tables::commit(db, &changes, Durability::None)
            })?;
        }
        Ok(Recovery { kept, stranded, original })
    }
}

/// Every record in the file that matches its hashes, one for each number.
fn carve(bytes: &[u8], id: &LogId) -> BTreeMap<Seq, Record> {
    let mut candidates = BTreeMap::<Seq, Vec<Record>>::new();
    let mut at = 0;
    while at < bytes.len() {
        let Some((record, length)) = Record::at_start_of(id, &bytes[at..]) else {
            at += 1;
            continue;
        };
        at += length;
        let known = candidates.entry(record.header.seq).or_default();
        if !known.contains(&record) {
            known.push(record);
        }
    }
    // A killed writer can leave a record that was never committed. The committed one of that
    // number is the one that the next follows, or else the later one.
    let mut chosen = BTreeMap::<Seq, Record>::new();
    for (seq, rivals) in candidates.into_iter().rev() {
        let wanted = chosen.get(&seq.wrapping_add(1)).map(|next| next.header.prev);
        chosen.extend(
            rivals
                .into_iter()
                .max_by_key(|it| (Some(it.hash) == wanted, it.header.at))
                .map(|record| (seq, record)),
        );
    }
    chosen
}

/// By redacted record: the first intact event that accounts for its present body, and how.
type Redactions = BTreeMap<Seq, (Seq, Replacement)>;

fn redactions(records: &BTreeMap<Seq, Record>) -> Redactions {
    let mut found = Redactions::new();
    for (&by, record) in
        records.iter().filter(|(_, it)| it.header.kind == RecordsRedacted::KIND.name)
    {
        let redaction: Option<RecordsRedacted> =
            Event::<Anonymous>::decode(record).and_then(|event| event.parse()).ok().flatten();
        for named in redaction.into_iter().flat_map(|it| it.records) {
            let digest = records.get(&named.seq).and_then(|it| it.replaced).map(hex::encode);
            if named.seq < by && digest.as_ref() == Some(&named.digest) {
                found.entry(named.seq).or_insert((by, named));
            }
        }
    }
    found
}

/// The length of the longest start that would pass `scope verify`, given its redactions.
fn verifiable<A: Author>(
    records: &BTreeMap<Seq, Record>,
    redactions: &Redactions,
    projection: &Projection<A>,
) -> Seq {
    let (mut chain, mut audit, mut kept) = (Chain::default(), Audit::default(), 0);
    let mut decoder = Decoder::new();
    for (seq, record) in (1..).map_while(|seq| records.get_key_value(&seq)) {
        let is_accounted_for = record.replaced.is_none() || redactions.contains_key(seq);
        if !is_accounted_for
            || chain
                .extend(record)
                .and_then(|()| audit.take_alone(projection, &mut decoder, record))
                .is_err()
        {
            break;
        } else if !chain.is_open() {
            kept = *seq;
        }
    }
    kept
}

/// A redaction after the break cannot join the chain, so a new one accounts for the same bodies.
fn repeat_redactions(id: &LogId, head: Head, redactions: &Redactions) -> Option<Record> {
    let stranded = redactions.range(..=head.seq).filter(|(_, (by, _))| *by > head.seq);
    let records: Vec<_> = stranded.map(|(_, (_, named))| named.clone()).collect();
    let draft = (!records.is_empty()).then(|| Draft::of(&RecordsRedacted { records }))?;
    let draft = draft.encoded().ok()?;
    let by = draft.author_bytes(&Anonymous {}).ok()?;
    let mut record = draft.record(head.seq + 1, Time::now().max(head.at), None, 0, &by);
    record.follow(id, head, [random_id(), random_id()], true);
    Some(record)
}
