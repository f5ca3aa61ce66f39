//! What an agent waits for: hooks and everyday calls.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use crate::Logs;
use crate::measure::*;

const ROUNDS: usize = 150;
const AGENTS: usize = 32;
const CLAIMS_EACH: usize = 25;

/// What a case is compared with, and how many times as long it may take.
#[derive(Clone, Copy)]
pub enum Target {
    Floor(f64),
    Sqlite(f64),
}

/// What is timed, its target, and whether it is measured with 5,000 goals.
pub const CASES: [(&str, Target, bool); 9] = [
    ("Edit hook, file already held", Target::Floor(1.7), false),
    ("Harmless shell command", Target::Floor(1.7), false),
    ("Unchanged Stop", Target::Floor(1.7), false),
    ("Edit hook, new claim", Target::Sqlite(0.85), false),
    ("`scope call record_decision`", Target::Sqlite(1.5), false),
    ("Prompt hook", Target::Sqlite(3.0), false),
    ("Session-start brief", Target::Sqlite(3.0), false),
    ("Session-start brief, 5,000 goals", Target::Sqlite(3.0), true),
    ("`next_goal` taking a goal, 5,000 goals", Target::Sqlite(3.0), true),
];

const INSERT: [&str; 3] = ["sqlite3", "t.db", "pragma synchronous=full; insert into t values('x')"];

pub fn payload(event: &str, session: &str, mut more: Value) -> String {
    (more["hook_event_name"], more["session_id"]) = (event.into(), session.into());
    more.to_string()
}

fn edit(session: &str, path: &str) -> String {
    let input =
        json!({"file_path": path, "old_string": "a".repeat(400), "new_string": "b".repeat(400)});
    payload("PreToolUse", session, json!({"tool_name": "Edit", "tool_input": input}))
}

/// The arguments and stdin of a case.
fn request(case: usize, round: usize) -> (Vec<&'static str>, String) {
    let shell =
        json!({"tool_name": "Bash", "tool_input": {"command": "cargo test 2>&1 | tail -n 20"}});
    let hook = |input| (vec!["hook"], input);
    match case {
        0 => hook(edit("me", "src/held.rs")),
        1 => hook(payload("PreToolUse", "me", shell)),
        2 => hook(payload("Stop", "me", json!({}))),
        3 => hook(edit("me", &format!("src/new_{round}.rs"))),
        4 => (
            vec!["call", "record_decision", "-"],
            json!({"text": "Keep the API synchronous"}).to_string(),
        ),
        5 => hook(payload("UserPromptSubmit", "me", json!({}))),
        6 | 7 => hook(payload("SessionStart", "me", json!({"source": "compact"}))),
        _ => (
            vec!["call", "next_goal", "-"],
            json!({"session_id": format!("taker-{round}")}).to_string(),
        ),
    }
}

pub fn run_case(place: &Place, case: usize, round: usize) -> f64 {
    let (arguments, input) = request(case, round);
    let (took, reply) = place.run(&[&[SCOPE], &arguments[..]].concat(), &input);
    assert!(!reply.contains("\"deny\"") && (case < 6 || reply.contains("urrent goal")), "{reply}");
    took
}

/// Gives the session `me` a goal and a next action.
pub fn settle(place: &Place) {
    place.run(&[SCOPE, "call", "next_goal", r#"{"session_id": "me"}"#], "");
    place.run(
        &[
            SCOPE,
            "call",
            "checkpoint",
            r#"{"session_id": "me", "next_action": "Make parse_header reject a short read"}"#,
        ],
        "",
    );
}

pub fn latency(home: &Path, logs: &Logs) {
    let base = Place::repository(home, "baselines");
    base.run(&["sqlite3", "t.db", "pragma journal_mode=wal; create table t(x)"], "");
    logs.all().for_each(settle);
    let columns =
        ["Work", "1,000 events", "1,000,000", "Growth", "Baseline", "Ratio", "Syncs", "MB"];
    table("Hooks and calls (median ms)", &columns);
    for (case, (name, target, is_wide)) in CASES.into_iter().enumerate() {
        let [small, large] = if is_wide { &logs.wide } else { &logs.narrow };
        let (baseline, most) = match target {
            Target::Floor(most) => (&["true"][..], most),
            Target::Sqlite(most) => (&INSERT[..], most),
        };
        let trials: [Trial; 3] = [
            Box::new(|round| run_case(small, case, round)),
            Box::new(|round| run_case(large, case, round)),
            Box::new(|_| base.run(baseline, "").0),
        ];
        let times = medians(ROUNDS, &trials);
        let syncs = (1..=20).map(|n| traced_case(large, case, ROUNDS + n, 0).1).max().unwrap();
        let (arguments, input) = request(case, 2 * ROUNDS);
        println!(
            "| {name} | {:.2} | {:.2} | {} | `{}` {:.2} | {} | {syncs} | {:.1} |",
            times[0],
            times[1],
            at_most(times[1] / times[0], 1.2),
            baseline[0],
            times[2],
            at_most(times[0].max(times[1]) / times[2], most),
            large.weigh(&arguments.join(" "), &input).1
        );
    }
    let claim = |round| traced_case(&logs.narrow[1], 3, 3 * ROUNDS + round, 5).0;
    let times = medians(40, &[Box::new(claim), Box::new(|_| base.traced(&INSERT, "", 5).0)]);
    println!(
        "\nWith 5 ms added to each sync, a new claim takes {:.1} ms, and `sqlite3` {:.1} ms with its {} syncs: a ratio of {}.",
        times[0],
        times[1],
        base.traced(&INSERT, "", 0).1,
        at_most(times[0] / times[1], 0.85)
    );
}

fn traced_case(place: &Place, case: usize, round: usize, delay_ms: u32) -> (f64, usize) {
    let (arguments, input) = request(case, round);
    place.traced(&[&[SCOPE], &arguments[..]].concat(), &input, delay_ms)
}

/// The time of each of many new claims, made by all the agents at once, and the claims a second.
pub fn crowd(place: &Place) -> (Vec<f64>, f64) {
    let agent = |n| {
        (0..CLAIMS_EACH)
            .map(|round| {
                place
                    .run(
                        &[SCOPE, "hook"],
                        &edit(&format!("agent-{n}"), &format!("src/{n}/{round}.rs")),
                    )
                    .0
            })
            .collect::<Vec<_>>()
    };
    let began = Instant::now();
    let times: Vec<_> = std::thread::scope(|threads| {
        let running: Vec<_> = (0..AGENTS).map(|n| threads.spawn(move || agent(n))).collect();
        running.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let rate = times.len() as f64 / began.elapsed().as_secs_f64();
    (times, rate)
}

pub fn contention(place: &Place) {
    let alone = medians(50, &[Box::new(|round| run_case(place, 3, 1_000 + round))])[0];
    let (mut times, rate) = crowd(place);
    // A session's first claim also clears away those of dead sessions.
    let mut later: Vec<_> =
        times.chunks(CLAIMS_EACH).flat_map(|agent| &agent[1..]).copied().collect();
    let (p50, p99) = (percentile(&mut times, 50), percentile(&mut times, 99));
    table(
        "32 agents taking new claims without a pause, at 1,000,000 events (ms)",
        &[
            "Claims, none failed",
            "A second",
            "Alone",
            "p50",
            "p99",
            "p99 ÷ alone",
            "The same, without each session's first claim",
        ],
    );
    println!(
        "| {} | {rate:.0} | {alone:.2} | {p50:.1} | {p99:.1} | {} | {} |",
        times.len(),
        at_most(p99 / alone, 25.0),
        at_most(percentile(&mut later, 99) / alone, 25.0)
    );
}

pub fn server(place: &Place) {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let session = || {
        let began = Instant::now();
        let mut server = place.command(&[SCOPE, "serve"]).spawn().unwrap();
        let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut ask = |method: &str| {
            let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": "status", "_meta": meta}});
            writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
            serde_json::from_str::<Value>(&replies.next().unwrap().unwrap()).unwrap()["result"]
                .to_string()
                .len()
        };
        let (tools, first_reply) = (ask("tools/list"), began.elapsed().as_secs_f64() * 1e3);
        ask("tools/call");
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap_or_default();
        let resident = status.lines().find_map(|line| {
            line.strip_prefix("VmRSS:")?.trim_end_matches("kB").trim().parse::<f64>().ok()
        });
        server.wait().unwrap();
        (first_reply, tools, resident.unwrap_or(f64::NAN) / 1024.0)
    };
    let (first_reply, (_, tools, resident)) =
        (medians(30, &[Box::new(|_| session().0)])[0], session());
    let brief: Value =
        serde_json::from_str(&place.run(&[SCOPE, "hook"], &request(6, 0).1).1).unwrap();
    table(
        "The server and the prompt",
        &["Start to first reply", "Idle memory", "`tools/list`", "A brief"],
    );
    println!(
        "| {first_reply:.1} ms | {resident:.1} MB | {tools} bytes | {} bytes |",
        brief["hookSpecificOutput"]["additionalContext"].as_str().unwrap().len()
    );
}
