//! Work that reads a whole log.

use std::path::Path;

use redb::{ReadableDatabase, ReadableTable, TableDefinition};

use crate::generate::{Shape, generate};
use crate::measure::*;

/// Hashes every record and decodes its body, on one core, and checks and folds nothing. Returns their
/// bytes.
fn bare_scan(log: &Path) -> usize {
    let skip_uint = |bytes: &[u8], at: usize| {
        at + if bytes[at] <= 250 { 1 } else { 1 + (2 << (bytes[at] - 251)) }
    };
    let db = redb::Builder::new().set_cache_size(4 << 20).open_read_only(log).unwrap();
    let events = db
        .begin_read()
        .unwrap()
        .open_table(TableDefinition::<u64, &[u8]>::new("scope_events"))
        .unwrap();
    let mut bytes = 0;
    for entry in events.iter().unwrap() {
        let record = entry.unwrap().1;
        let record = record.value();
        bytes += record.len();
        let kind = skip_uint(record, skip_uint(record, skip_uint(record, 1) + 32) + 17);
        let (header, rest) =
            record.split_at(skip_uint(record, kind + 1 + usize::from(record[kind])) + 32);
        std::hint::black_box((
            blake3::hash(header),
            blake3::hash(&rest[32..]),
            scope::unstable::decode_body(&rest[49..]).unwrap(),
        ));
    }
    bytes
}

pub fn whole_log(home: &Path, large: &Place) {
    // redb doubles its file's length as it grows, and the part that it has not used takes no room.
    let size = |log: &str| {
        let used = large.run(&["du", "-k", log], "").1;
        used.split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    };
    let on_disk = size(".git/scope/log.redb");
    let tenth = Place::repository(home, "tenth");
    generate(&tenth.dir, None, Shape { events: 100_000, goals: 100, claims: 500 });
    table(
        "Whole logs",
        &["Command", "100,000 events", "1,000,000", "Growth", "× `verify`", "Peak MB"],
    );
    let mut verify = None;
    for (name, script, most) in [
        ("verify", "verify", f64::MAX),
        ("replay", "replay >/dev/null", f64::MAX),
        ("export", "export >.git/export", f64::MAX),
        ("import", "--db .git/copy.redb import .git/export", 2.5),
        ("rebuild", "rebuild", 1.5),
    ] {
        // Or the writing of one command's output would slow the next.
        large.run(&["sync"], "");
        let ((small, _), (big, megabytes)) = (tenth.weigh(script, ""), large.weigh(script, ""));
        println!(
            "| `{name}` | {:.2} s | {:.2} s | {:.1} | {} | {} |",
            small / 1e3,
            big / 1e3,
            big / small,
            at_most(big / *verify.get_or_insert(big), most),
            at_most(megabytes, 128.0)
        );
    }
    let log = large.dir.join(".git/scope/log.redb");
    let times = medians(
        2,
        &[
            Box::new(|_| large.run(&[SCOPE, "verify"], "").0),
            Box::new(|_| timed(|| _ = bare_scan(&log))),
        ],
    );
    println!(
        "\n`verify` took {} times a bare scan that hashes and decodes ({:.2} s).",
        at_most(times[0] / times[1], 2.0),
        times[1] / 1e3
    );
    println!(
        "The log takes {} bytes an event on disk with its caches, and a new copy {}. Its records average {:.0}.",
        at_most(on_disk, 450.0),
        at_most(size(".git/copy.redb"), 450.0),
        bare_scan(&log) as f64 / 1e6
    );
}
