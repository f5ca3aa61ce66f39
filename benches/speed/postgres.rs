//! The same hooks with the log in PostgreSQL.

use std::io::Write;

use serde_json::json;

use crate::hooks::{CASES, crowd, run_case, settle};
use crate::measure::*;

pub fn latency(place: &Place, url: &str) {
    place.run(
        &[SCOPE, "remote", "connect", url, "--project", &format!("bench-{}", std::process::id())],
        "",
    );
    settle(place);
    let psql = |sql| place.run(&["psql", "-Xq", url, "-c", sql], "").0;
    psql("set client_min_messages = error; create table if not exists bench(x text)");
    table(
        "PostgreSQL on loopback (median ms)",
        &["Work", "scope", "`psql` inserting a row", "Ratio"],
    );
    for (case, (name, ..)) in CASES.into_iter().enumerate().filter(|(_, (.., is_wide))| !is_wide) {
        let times = medians(
            30,
            &[
                Box::new(|round| run_case(place, case, round)),
                Box::new(|_| psql("insert into bench values ('x')")),
            ],
        );
        println!("| {name} | {:.1} | {:.1} | {:.2} |", times[0], times[1], times[0] / times[1]);
    }
    let (mut times, rate) = crowd(place);
    println!(
        "\n32 agents' hooks took {rate:.0} claims a second, with a p99 of {:.0} ms.",
        percentile(&mut times, 99)
    );

    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let call = |id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "record_decision", "arguments": {"text": "x"}, "_meta": meta}});
    let (began, calls) = (
        std::time::Instant::now(),
        (0..150).map(|id| format!("{}\n", call(id))).collect::<String>(),
    );
    let start = |_| {
        let mut server = place.command(&[SCOPE, "serve"]).spawn().unwrap();
        server.stdin.take().unwrap().write_all(calls.as_bytes()).unwrap();
        server
    };
    for server in [0; 4].map(start) {
        assert_eq!(
            String::from_utf8(server.wait_with_output().unwrap().stdout)
                .unwrap()
                .matches("recorded.")
                .count(),
            150
        );
    }
    println!(
        "Four servers, which keep their connections, made {:.0} appends a second.",
        600.0 / began.elapsed().as_secs_f64()
    );
}
