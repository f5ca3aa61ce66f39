//! Work that reads a whole log or a whole tree.

use std::fs;
use std::path::Path;
use std::time::Instant;

use redb::{ReadableDatabase, ReadableTable, TableDefinition};

use crate::generate::{Shape, generate};
use crate::measure::*;

fn timed(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1e3
}

/// Hashes every record and decodes its body, on one core, and checks and folds nothing.
fn bare_scan(log: &Path) {
    let skip_uint = |bytes: &[u8], at: usize| {
        at + if bytes[at] <= 250 { 1 } else { 1 + (2 << (bytes[at] - 251)) }
    };
    let db = redb::Builder::new().set_cache_size(4 << 20).open_read_only(log).unwrap();
    let events = db
        .begin_read()
        .unwrap()
        .open_table(TableDefinition::<u64, &[u8]>::new("scope_events"))
        .unwrap();
    for entry in events.iter().unwrap() {
        let record = entry.unwrap().1;
        let record = record.value();
        let kind = skip_uint(record, skip_uint(record, skip_uint(record, 1) + 32) + 17);
        let (header, rest) =
            record.split_at(skip_uint(record, kind + 1 + usize::from(record[kind])) + 32);
        std::hint::black_box((
            blake3::hash(header),
            blake3::hash(&rest[32..]),
            scope::unstable::decode_body(&rest[49..]).unwrap(),
        ));
    }
}

pub fn whole_log(home: &Path, large: &Place) {
    let tenth = Place::repository(home, "tenth");
    generate(&tenth.dir, None, Shape { events: 100_000, goals: 100, claims: 500 });
    table(
        "Whole logs",
        &["Command", "100,000 events", "1,000,000", "Growth for 10 times the events", "Peak MB"],
    );
    for (name, script) in [
        ("verify", "verify"),
        ("replay", "replay >/dev/null"),
        ("export", "export >.git/export"),
        ("import", "--db .git/copy.redb import .git/export"),
        ("rebuild", "rebuild"),
    ] {
        let ((small, _), (big, megabytes)) = (tenth.weigh(script, ""), large.weigh(script, ""));
        println!(
            "| `{name}` | {:.2} s | {:.2} s | {:.1} | {} |",
            small / 1e3,
            big / 1e3,
            big / small,
            at_most(megabytes, 128.0)
        );
    }
    let log = large.dir.join(".git/scope/log.redb");
    let times = medians(
        2,
        &[
            Box::new(|_| large.run(&[SCOPE, "verify"], "").0),
            Box::new(|_| timed(|| bare_scan(&log))),
        ],
    );
    println!(
        "\n`verify` took {} times a bare scan that hashes and decodes ({:.2} s).",
        at_most(times[0] / times[1], 2.0),
        times[1] / 1e3
    );
    println!(
        "The log takes {} bytes an event on disk, with its caches and free space.",
        fs::metadata(log).unwrap().len() / 1_000_000
    );
}

pub fn trees(home: &Path) {
    table("Trees (median ms)", &["Work", "scope", "Baseline", "Ratio"]);
    let tree = Place::repository(home, "tree");
    for n in 0..50_000 {
        let folder = tree.dir.join(format!("package_{}/module_{}", n % 50, n % 1_000));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("file_{n}.txt")), format!("{n}\n").repeat(100)).unwrap();
    }
    fs::write(
        tree.dir.join("scope.toml"),
        "[[tasks.declare]]\nname = \"t\"\npurpose = \"test\"\ncommand = \"test -e scope.toml\"\n",
    )
    .unwrap();
    tree.commit();
    tree.run(&[SCOPE, "task", "run", "scope:t"], "");
    // Hashes are remembered only for files that have been still for two seconds.
    std::thread::sleep(std::time::Duration::from_secs(2));
    let snapshot = |_| timed(|| assert_eq!(scope::unstable::snapshot(&tree.dir), Ok(50_001)));
    let times =
        medians(11, &[Box::new(snapshot), Box::new(|_| tree.run(&["git", "status"], "").0)]);
    println!(
        "| Snapshot of 50,000 unchanged files, against `git status` | {:.0} | {:.0} | {} times as long |",
        times[0],
        times[1],
        at_most(times[0] / times[1], 2.0)
    );

    discovery(home);

    let Some(corpus) = std::env::var_os("SCOPE_CORPUS").filter(|_| has("pnpm")) else { return };
    let vite = Place::repository(home, "vite");
    vite.run(
        &[
            "cp",
            "-R",
            "--no-preserve=mode",
            Path::new(&corpus).join("vite/tree/.").to_str().unwrap(),
            ".",
        ],
        "",
    );
    vite.commit();
    let plan = |_| {
        vite.run(&[SCOPE, "task", "plan", "--changed", "packages/vite/src/node/index.ts"], "").0
    };
    let list = |_| {
        vite.run(
            &[
                "pnpm",
                "--config.manage-package-manager-versions=false",
                "ls",
                "-r",
                "--depth",
                "-1",
            ],
            "",
        )
        .0
    };
    let times = medians(9, &[Box::new(plan), Box::new(list)]);
    println!(
        "| `task plan` on vite, against `pnpm ls -r --depth -1` | {:.0} | {:.0} | {} times faster |",
        times[0],
        times[1],
        at_least(times[1] / times[0], 10.0)
    );
}

/// 200 members of a Node workspace, and 100 nested projects of four other kinds.
fn discovery(home: &Path) {
    let tree = Place::repository(home, "projects");
    let write = |name: String, text: &str| {
        let path = tree.dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write("package.json".into(), r#"{"workspaces": ["node/*"]}"#);
    let node = r#"{"main": "dist/i.js", "scripts": {"build": "tsc", "test": "jest"}}"#;
    for (kind, projects, files, manifest, text) in [
        ("node", 200, 300, "package.json", node),
        ("go", 25, 400, "go.mod", "module m"),
        ("py", 25, 400, "pyproject.toml", "[tool.pytest]"),
        ("rs", 25, 400, "Cargo.toml", "[package]\nname = 'a'"),
        ("java", 25, 400, "pom.xml", "<project/>"),
    ] {
        for project in 0..projects {
            write(format!("{kind}/p{project}/{manifest}"), text);
            for n in 1..files {
                write(format!("{kind}/p{project}/src/module_{}/file_{n}.{kind}", n / 10), "");
            }
        }
    }
    tree.commit();
    let list = |_| tree.run(&[SCOPE, "task", "list"], "").0;
    let times = medians(11, &[Box::new(list), Box::new(|_| tree.run(&["git", "status"], "").0)]);
    println!(
        "| `task list` on 100,000 files, against `git status` | {:.0} | {:.0} | \
         {} times as long |",
        times[0],
        times[1],
        at_most(times[0] / times[1], 2.0)
    );
}
