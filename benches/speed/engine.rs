//! The engine in another program, beside SQLite storing the same records.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rusqlite::Connection;
use scope::log::{Anonymous, Log, Projection, events, tables};
use serde::{Deserialize, Serialize};

use crate::hooks::{run_case, settle};
use crate::measure::*;

const APPENDS: usize = 1_000;
const EVENTS: usize = 1_000_000;
const BATCH: usize = 10_000;
/// With it, a record has 330 bytes.
const TEXT: usize = 150;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Noted {
    text: String,
}
events!(Note { Noted = "noted", version 1, required false; });

#[derive(Clone, Default, Serialize, Deserialize)]
struct Count(u64);
tables! { Count = "count", }

static NOTES: Projection = Projection::new(1, &[Note::KINDS], |state, _| {
    state.edit::<Count>("").0 += 1;
    Ok(())
});

fn note(n: usize) -> Note {
    Noted { text: format!("{n:0TEXT$}") }.into()
}

/// A chain in SQLite, with records of the same size that are salted and hashed in the same way.
struct Sqlite(Connection);

impl Sqlite {
    fn create(path: &Path) -> Sqlite {
        let db = Connection::open(path).unwrap();
        let set_up = "pragma journal_mode=wal; pragma synchronous=full; create table events(seq integer primary key, record blob)";
        db.execute_batch(set_up).unwrap();
        Sqlite(db)
    }

    fn append(&self, numbers: std::ops::Range<usize>) {
        let transaction = self.0.unchecked_transaction().unwrap();
        let mut last =
            self.0.prepare_cached("select record from events order by seq desc limit 1").unwrap();
        let last: Vec<u8> = last.query_row([], |row| row.get(0)).unwrap_or(vec![0; 330]);
        let mut previous: [u8; 32] = last[106..138].try_into().unwrap();
        let mut salts = vec![[0; 16]; numbers.len()];
        getrandom::fill(salts.as_flattened_mut()).unwrap();
        let mut insert = self.0.prepare_cached("insert into events values (?, ?)").unwrap();
        let hash = |parts: [&[u8]; 3]| {
            *blake3::Hasher::new()
                .update(parts[0])
                .update(parts[1])
                .update(parts[2])
                .finalize()
                .as_bytes()
        };
        for (n, salt) in numbers.zip(salts) {
            let Note::Noted(noted) = note(n);
            let body =
                serde_json::to_vec(&serde_json::json!({"by": {}, "data": noted.text})).unwrap();
            let digest = hash([b"scope.body.v1\0", &salt, &body]);
            let header = [&n.to_le_bytes()[..], &previous, &[0; 34], &digest].concat();
            previous = hash([b"scope.record.v1\0", &[0; 16], &header]);
            insert.execute((n as i64, [&header[..], &previous, &salt, &body].concat())).unwrap();
        }
        transaction.commit().unwrap();
    }
}

pub fn run(home: &Path) {
    table("The engine, kept open", &["Work", "scope", "SQLite", "Speed against SQLite"]);
    let by = &Anonymous {};
    let (log, db) =
        (Log::keep_open(home.join("one.redb"), &NOTES), Sqlite::create(&home.join("one.db")));
    let numbers = |round| round * APPENDS..(round + 1) * APPENDS;
    let times = medians(
        7,
        &[
            Box::new(|round| {
                timed(|| numbers(round).for_each(|n| _ = log.append(by, [note(n)]).unwrap()))
            }),
            Box::new(|round| timed(|| numbers(round).for_each(|n| db.append(n..n + 1)))),
        ],
    );
    let [ours, theirs] = [times[0], times[1]].map(|ms| APPENDS as f64 * 1e3 / ms);
    println!(
        "| Durable appends a second, one at a time | {ours:.0} | {theirs:.0} | {} |",
        at_least(ours / theirs, 0.5)
    );

    let batches = || (0..EVENTS).step_by(BATCH).map(|first| first..first + BATCH);
    let in_new_folder = |fill: &dyn Fn(&Path)| {
        let folder = tempfile::tempdir_in(home).unwrap();
        timed(|| fill(folder.path())) / 1e3
    };
    let fill_log = |folder: &Path| {
        let log = Log::keep_open(folder.join("log"), &NOTES);
        batches().for_each(|batch| _ = log.append(by, batch.map(note)).unwrap());
    };
    let fill_db = |folder: &Path| {
        let db = Sqlite::create(&folder.join("db"));
        batches().for_each(|batch| db.append(batch));
    };
    let times = medians(
        3,
        &[Box::new(|_| in_new_folder(&fill_log)), Box::new(|_| in_new_folder(&fill_db))],
    );
    println!(
        "| Seconds for 1,000,000 events, 10,000 at a time | {:.2} | {:.2} | {} |",
        times[0],
        times[1],
        at_least(times[1] / times[0], 1.0)
    );
    turns(home);
}

/// What a hook pays while another process appends to its log without a pause.
fn turns(home: &Path) {
    let place = Place::repository(home, "turns");
    place.run(&[SCOPE, "goal", "add", "Work"], "");
    settle(&place);
    let hooks = |from: usize| {
        Vec::from_iter((from..from + 200).map(|round| {
            std::thread::sleep(Duration::from_millis(5));
            run_case(&place, 3, round)
        }))
    };
    let (mut alone, is_over) = (hooks(0), AtomicBool::new(false));
    let mut beside = std::thread::scope(|threads| {
        threads.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                scope::unstable::keep_appending(&place.dir, 500).unwrap();
            }
        });
        let times = hooks(200);
        is_over.store(true, Ordering::Relaxed);
        times
    });
    let alone = percentile(&mut alone, 50);
    println!(
        "\nA hook that takes a new claim, {alone:.1} ms alone, takes {:.1} ms beside such a writer. At the 99th percentile it waits {} ms longer.",
        percentile(&mut beside, 50),
        at_most(percentile(&mut beside, 99) - alone, 10.0)
    );
}
