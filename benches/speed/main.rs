//! Times the release binary beside its baselines, and prints Markdown. See docs/reference/speed.md.

mod board;
mod bulk;
mod engine;
mod generate;
mod hooks;
#[path = "../../tests/it/postgres/link.rs"]
mod link;
mod measure;
mod postgres;
mod sharing;
mod trees;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use self::generate::{Shape, generate};
use self::measure::Place;

#[derive(Parser)]
struct Options {
    /// Run only these parts
    parts: Vec<Part>,
    /// Only write a log to this new file
    #[arg(long, value_name = "PATH")]
    write: Option<PathBuf>,
    /// The events in that log
    #[arg(long, default_value_t = 1_000_000, requires = "write")]
    events: usize,
    #[arg(long, default_value_t = 100, requires = "write")]
    goals: usize,
    #[arg(long, default_value_t = 500, requires = "write")]
    claims: usize,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Hooks,
    Bulk,
    Engine,
    Sharing,
    Trees,
    Board,
    /// Needs `psql`, and the URL of a scratch database on 127.0.0.1 in SCOPE_BENCH_POSTGRES
    Postgres,
}

/// Projects of 1,000 and of 1,000,000 events.
pub struct Logs {
    /// With 100 goals.
    narrow: [Place; 2],
    /// With 5,000.
    wide: [Place; 2],
}

impl Logs {
    fn all(&self) -> impl Iterator<Item = &Place> {
        self.narrow.iter().chain(&self.wide)
    }
}

fn main() {
    let Options { parts, write, events, goals, claims, bench } = Options::parse();
    if let Some(log) = write {
        assert!(!log.exists(), "{} exists; name a new file", log.display());
        let folder = tempfile::tempdir().unwrap();
        return generate(folder.path(), Some(log), Shape { events, goals, claims });
    } else if !bench {
        return;
    }
    // On the build's disk, since a temporary folder may be in memory, where an fsync is free.
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (home, wants) = (home.path(), |part| parts.is_empty() || parts.contains(&part));
    let project = |events, goals| {
        let place = Place::repository(home, &format!("{events}-{goals}"));
        generate(&place.dir, None, Shape { events, goals, claims });
        place
    };
    if wants(Part::Hooks) || wants(Part::Bulk) {
        let narrow = [project(1_000, 100), project(events, 100)];
        if wants(Part::Hooks) {
            let logs = Logs {
                narrow: narrow.clone(),
                wide: [project(1_000, 5_000), project(events, 5_000)],
            };
            hooks::latency(home, &logs);
            hooks::contention(&narrow[1]);
            hooks::server(&narrow[1]);
        }
        if wants(Part::Bulk) {
            bulk::whole_log(home, &narrow[1]);
        }
    }
    if wants(Part::Engine) {
        engine::run(home);
    }
    if wants(Part::Sharing) {
        sharing::run(home);
    }
    if wants(Part::Board) {
        board::run(&project(events + 1, 5_000), &project(100_000, 5_000));
    }
    if wants(Part::Trees) {
        trees::run(home);
    }
    if let Some(url) = std::env::var("SCOPE_BENCH_POSTGRES").ok().filter(|_| wants(Part::Postgres))
    {
        postgres::latency(&project(1_001, 100), &url);
    }
}
