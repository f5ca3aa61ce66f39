//! The same hooks with the log in PostgreSQL.

use std::io::Write;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use crate::hooks::{CASES, crowd, payload, run_case, settle};
use crate::link::Link;
use crate::measure::*;

/// Through a proxy that adds 30 ms to each round trip after the handshake.
fn distant(place: &Place, url: &str) {
    let (before, after) =
        url.split_once("127.0.0.1:").expect("a server on 127.0.0.1, with its port");
    let (port, rest) = after.split_once('/').unwrap();
    let link = Link::to(port.parse().unwrap());
    let connect = |url: &str| place.run(&[SCOPE, "remote", "connect", url], "");
    connect(&format!("{before}127.0.0.1:{}/{rest}", link.port));
    link.delay_ms.store(30, SeqCst);
    table("PostgreSQL 30 ms away", &["Work", "Files", "Round trips", "Median ms"]);
    for files in [1, 1_000] {
        let patch = |name: usize| {
            let lines = String::from_iter(
                (0..files).map(|n| format!("*** Add File: {files}/{name}/{n}\n+x\n")),
            );
            let input = json!({"command": format!("*** Begin Patch\n{lines}*** End Patch")});
            link.trips.store(0, SeqCst);
            place
                .run(
                    &[SCOPE, "hook"],
                    &payload(
                        "PreToolUse",
                        "me",
                        json!({"tool_name": "apply_patch", "tool_input": input}),
                    ),
                )
                .0
        };
        for (work, step, most) in
            [("Edit hook, new claim", 1, 5), ("Edit hook, file already held", 0, 3)]
        {
            let took = medians(3, &[Box::new(|round| patch(round * step))])[0];
            let trips = link.trips.load(SeqCst);
            let mark = if trips > most { "**" } else { "" };
            println!("| {work} | {files} | {mark}{trips}{mark} | {took:.0} |");
        }
    }
    connect(url);
}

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
    distant(place, url);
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
