//! The board: its first page, its slider, and what open tabs cost the hooks.

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::hooks::{CASES, run_case, settle};
use crate::measure::*;

const TABS: usize = 10;
const SPELLS: usize = 8;
const SPELL: Duration = Duration::from_secs(2);

struct Board(Child, String);

impl Board {
    fn of(place: &Place) -> Board {
        let mut server = place.command(&[SCOPE, "board", "--no-open"]).spawn().unwrap();
        let address =
            BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Board(server, address)
    }

    fn open(&self, path: &str) -> ureq::Body {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        agent.get(format!("{}{path}", self.1)).call().unwrap().into_body()
    }

    /// The milliseconds, and the page.
    fn get(&self, path: &str) -> (f64, String) {
        let began = Instant::now();
        let page = self.open(path).read_to_string().unwrap();
        (began.elapsed().as_secs_f64() * 1e3, page)
    }

    /// Returns the seconds that it took.
    fn wait_until_verified(&self) -> f64 {
        let began = Instant::now();
        while !self.get("").1.contains("chain holds") {
            std::thread::sleep(Duration::from_millis(250));
        }
        began.elapsed().as_secs_f64()
    }

    fn peak_megabytes(&self) -> f64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap_or_default();
        let peak = status.lines().find_map(|it| {
            it.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<f64>().ok()
        });
        peak.unwrap_or(f64::NAN) / 1024.0
    }

    /// Asks for the page at each word from the server, as a tab does.
    fn tab(&self, is_open: &AtomicBool) {
        let lines = BufReader::new(self.open("events").into_reader()).lines().map(Result::unwrap);
        let news = lines.filter(|it| it.starts_with("data"));
        news.take_while(|_| is_open.load(Ordering::Relaxed)).for_each(|_| _ = self.get(""));
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.0.kill().and(self.0.wait()).unwrap();
    }
}

/// `large` has 1,000,000 events, and `medium` 100,000.
pub fn run(large: &Place, medium: &Place) {
    let first = medians(5, &[Box::new(|_| Board::of(large).get("").0)])[0];
    let board = Board::of(large);
    let verified = board.wait_until_verified();
    let hooks = hooks(large, &board);
    let peak = board.peak_megabytes();
    drop(board);
    let board = Board::of(medium);
    board.wait_until_verified();
    let slider =
        medians(10, &[Box::new(|round| board.get(&format!("history?at={}", 99_000 + round)).0)])[0];
    table(
        "The board, with 5,000 goals",
        &[
            "First page, ms",
            "Chain verified after, s",
            "Peak MB",
            "Slider move at 100,000 events, ms",
        ],
    );
    println!(
        "| {} | {verified:.1} | {} | {} |",
        at_most(first, 300.0),
        at_most(peak, 100.0),
        at_most(slider, 1_000.0)
    );
    table("Hooks beside the board (median ms)", &["Work", "No tab", "Ten tabs", "Ratio"]);
    println!("{hooks}");
}

/// Spells with and without tabs take turns.
fn hooks(place: &Place, board: &Board) -> String {
    settle(place);
    let (cases, mut rounds) = ([0, 3], 10_000..);
    let mut samples = [[Vec::new(), Vec::new()], [Vec::new(), Vec::new()]];
    for spell in 0..2 * SPELLS {
        let (is_open, began) = (&AtomicBool::new(true), Instant::now());
        std::thread::scope(|threads| {
            (0..TABS * (spell % 2)).for_each(|_| _ = threads.spawn(|| board.tab(is_open)));
            while began.elapsed() < SPELL {
                for (samples, case) in samples.iter_mut().zip(cases) {
                    samples[spell % 2].push(run_case(place, case, rounds.next().unwrap()));
                }
                // Even many agents leave pauses, and without any the claims would pile up.
                std::thread::sleep(Duration::from_millis(20));
            }
            is_open.store(false, Ordering::Relaxed);
        });
    }
    let row = |(samples, case): (&mut [Vec<f64>; 2], usize)| {
        let [without, with] = samples.each_mut().map(|it| percentile(it, 50));
        format!(
            "| {} | {without:.2} | {with:.2} | {} |",
            CASES[case].0,
            at_most(with / without, 1.1)
        )
    };
    Vec::from_iter(samples.iter_mut().zip(cases).map(row)).join("\n")
}
