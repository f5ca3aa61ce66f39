//! What every store promises, tried through the public engine alone.

use std::sync::atomic::Ordering::SeqCst;

use scope::log::{Anonymous, Draft, Log, LogError, Projection, Seq, events, tables};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{parse, together};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Added {
    amount: i64,
    note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    ratio: f64,
}

events!(Sum {
    Added = "added", version 1, required true;
    Measured = "measured", version 1, required false;
});

#[derive(Clone, Default, Serialize, Deserialize)]
struct Total(i64);

tables! { Total = "total", }

pub static SUM: Projection = Projection::new(1, &[Sum::KINDS], |state, event| {
    if let Some(Sum::Added(added)) = Sum::parse(event)? {
        state.edit::<Total>("").0 += added.amount;
    }
    Ok(())
});

const BY: &Anonymous = &Anonymous {};

fn add(amount: i64) -> Sum {
    Added { amount, note: None }.into()
}

fn total(log: &Log) -> i64 {
    log.view(|state| state.get::<Total>("").0).unwrap()
}

fn export(log: &Log) -> Vec<Value> {
    let mut lines = Vec::new();
    log.export(|line| -> Result<(), LogError> {
        lines.push(parse(&line));
        Ok(())
    })
    .unwrap();
    lines
}

/// `log` must be empty.
pub fn conforms(log: &Log) {
    assert_eq!((log.head().unwrap().seq, total(log), log.anchor().unwrap()), (0, 0, None));
    assert_eq!(log.append(BY, [add(1)]).unwrap(), 1);
    assert_eq!(log.append(BY, [add(2), add(4)]).unwrap(), 3);
    assert_eq!(total(log), 7);
    let past = |seq| log.view_at(seq, |state| state.get::<Total>("").0).unwrap();
    assert_eq!([0, 1, 3, 99].map(past), [0, 1, 7, 7]);
    assert_eq!(log.seq_at(log.head().unwrap().at).unwrap(), 3);

    transactions_land_whole_or_not_at_all(log);
    a_redaction_changes_no_hash(log);

    // More than one page.
    let (before, last) = (total(log), log.append(BY, (0..5_000).map(|_| add(1))).unwrap());
    let numbers = log.events(2).map(|event| event.unwrap().seq);
    assert!(numbers.eq(3..=last));
    assert_eq!(log.rebuild().unwrap(), log.head().unwrap());
    assert_eq!(total(log), before + 5_000);
    assert!(log.verify().unwrap().damage.is_none());
}

fn transactions_land_whole_or_not_at_all(log: &Log) {
    let before = (log.head().unwrap(), total(log));
    let refused = log.update(|update| -> Result<(), Box<dyn std::error::Error>> {
        update.emit(BY, 0, [add(100)])?;
        Err(format!("{} is too much", update.get::<Total>("").0).into())
    });
    assert_eq!(refused.unwrap_err().to_string(), "107 is too much");
    let unfit = log.append(BY, [Draft::from(add(1)), Draft::of(&Measured { ratio: 0.5 })]);
    assert!(matches!(unfit, Err(LogError::Unstorable { .. })), "{unfit:?}");
    assert_eq!((log.head().unwrap(), total(log)), before);
}

fn a_redaction_changes_no_hash(log: &Log) {
    let secret = Added { amount: 8, note: Some("the key is hunter2".into()) };
    let seq = log.append(BY, [Sum::from(secret)]).unwrap();
    let (anchor, before) = (log.anchor().unwrap().unwrap(), export(log));
    assert_eq!(anchor.to_string().parse(), Ok(anchor));
    assert_eq!(log.redact("hunter2", BY).unwrap(), [seq]);
    let after = export(log);
    assert!(!json!(after).to_string().contains("hunter2"));
    assert_eq!(after[seq as usize]["hash"], before[seq as usize]["hash"]);
    let verdict = log.verify_with(&[anchor]).unwrap();
    assert!(verdict.damage.is_none());
    assert_eq!(verdict.check(&anchor), Ok(vec![seq]));
    assert_eq!(total(log), 15);
}

/// For a store that several handles can share. The log must be empty.
pub fn conforms_when_shared(open: impl Fn() -> Log + Sync) {
    // Each decides from what it read, so a lost or interleaved update would change the total.
    let double = |log: &Log| {
        log.update(|update| update.emit(BY, 0, [add(update.get::<Total>("").0.max(1))])).unwrap()
    };
    let followed = together(5, |writer| {
        let log = open();
        if writer == 0 {
            return log.follow(0).take(20).map(|event| event.unwrap().seq).collect();
        }
        (0..5).for_each(|_| double(&log));
        Vec::<Seq>::new()
    });
    assert!(followed[0].iter().copied().eq(1..=20));
    assert_eq!(total(&open()), 1 << 19);
}

#[test]
fn memory_conforms() {
    conforms(&Log::in_memory(&SUM));
}

#[test]
fn a_file_that_is_kept_open_conforms_and_gives_others_their_turn() {
    let folder = tempfile::tempdir().unwrap();
    let (path, shared) = (folder.path().join("log"), folder.path().join("shared"));
    let kept = Log::keep_open(&path, &SUM);
    conforms(&kept);
    conforms_when_shared(|| Log::keep_open(&shared, &SUM));

    // One that never pauses, and then one that is idle.
    let (before, is_over) = (total(&kept), std::sync::atomic::AtomicBool::new(false));
    let appended = together(2, |n| {
        let log = if n == 0 { Log::keep_open(&path, &SUM) } else { Log::open(&path, &SUM) };
        let goes_on = |count: &usize| if n == 0 { !is_over.load(SeqCst) } else { *count < 20 };
        let mut count = 0;
        while goes_on(&count) {
            log.append(BY, [add(1)]).unwrap();
            count += 1;
        }
        is_over.store(true, SeqCst);
        count as i64
    });
    kept.append(BY, [add(1)]).unwrap();
    assert_eq!(total(&Log::open(&path, &SUM)), before + appended[0] + 20 + 1);
    assert!(kept.verify().unwrap().damage.is_none());
}

#[test]
fn a_file_conforms() {
    let folder = tempfile::tempdir().unwrap();
    conforms(&Log::open(folder.path().join("alone"), &SUM));
    conforms_when_shared(|| Log::open(folder.path().join("shared"), &SUM));
}

/// A later release of the program above, which has renamed a field and then changed its unit.
mod later {
    use super::*;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Added {
        pub cents: i64,
    }

    fn upcast(version: u64, data: Value) -> Value {
        match version {
            1 => json!({"dollars": data["amount"]}),
            _ => json!({"cents": data["dollars"].as_i64().map(|dollars| dollars * 100)}),
        }
    }

    events!(Sum { Added = "added", version 3, required true, upcast upcast; });

    pub static SUM: Projection = Projection::new(2, &[Sum::KINDS], |state, event| {
        if let Some(Sum::Added(added)) = Sum::parse(event)? {
            state.edit::<Total>("").0 += added.cents;
        }
        Ok(())
    });
}

#[test]
fn an_older_version_is_upcast_on_reading_and_stays_as_it_was_stored() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let (old, new) = (Log::open(&path, &SUM), Log::open(&path, &later::SUM));
    old.append(BY, [add(3)]).unwrap();
    let stored = export(&old)[1].clone();

    new.append(BY, [Draft::of(&later::Added { cents: 50 })]).unwrap();
    assert_eq!(total(&new), 350);
    assert_eq!(export(&new)[1], stored);
    assert!(new.verify().unwrap().damage.is_none());
    assert!(matches!(old.append(BY, [add(1)]), Err(LogError::TooNew(_))));
}
