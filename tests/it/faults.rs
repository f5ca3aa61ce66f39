//! Kills, flipped bits and oversized input. `SCOPE_TEST_ROUNDS` says how many kills and flips.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::time::Duration;
use std::{env, fs};

use serde_json::json;

use crate::support::{Project, has, parse, together};

fn rounds() -> usize {
    env::var("SCOPE_TEST_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap())
}

/// The same numbers on every run.
fn random(seed: usize, below: usize) -> usize {
    (u64::from_le_bytes(*blake3::hash(&seed.to_le_bytes()).as_bytes().first_chunk().unwrap())
        % below as u64) as usize
}

#[test]
fn killed_writers_lose_nothing() {
    let project = Project::new();
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let kill_one = |round: usize| {
        let mut server = project.command(&["serve"]).spawn().unwrap();
        // Each of these calls appends three events.
        for n in 0..20 {
            let call = json!({"name": "init_project", "arguments": {"objective": "x", "track": format!("{round}.{n}")}, "_meta": meta});
            writeln!(
                server.stdin.as_ref().unwrap(),
                "{}",
                json!({"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": call})
            )
            .unwrap();
        }
        let mut replies =
            BufReader::new(server.stdout.take().unwrap()).lines().map(|line| parse(&line.unwrap()));
        // From its first reply on, the server does nothing but write.
        let first = replies.next();
        std::thread::sleep(Duration::from_micros(random(round, 15_000) as u64));
        server.kill().unwrap();
        server.wait().unwrap();
        let acknowledged = first
            .into_iter()
            .chain(replies)
            .inspect(|reply| assert_eq!(reply["result"]["isError"], false, "{reply}"));
        acknowledged.map(|reply| format!("{round}.{}", reply["id"])).collect::<Vec<_>>()
    };
    let acknowledged =
        together(2, |writer| (writer..rounds()).step_by(2).flat_map(kill_one).collect::<Vec<_>>())
            .concat();
    assert!(acknowledged.len() >= rounds());

    let mut batches = BTreeMap::<u64, Vec<_>>::new();
    project
        .events(&[])
        .into_iter()
        .for_each(|event| batches.entry(event["track"].as_u64().unwrap()).or_default().push(event));
    assert!(batches.values().all(|batch| batch.len() == 3));
    let present: std::collections::HashSet<_> =
        batches.values().map(|batch| batch[0]["data"]["name"].as_str().unwrap()).collect();
    assert!(acknowledged.iter().all(|track| present.contains(track.as_str())));
    project.run(&["verify"]).ok();
}

#[test]
fn flipped_bits_never_change_the_history() {
    let project = Project::new().with("SCOPE_DB", "log.redb");
    let whole =
        fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/log.redb")).unwrap();
    project.write("log.redb", &whole);
    let (history, goals) =
        (project.run(&["replay", "--json"]).ok(), project.status()["goals"].clone());
    // Most of the file is empty. redb's own structures are at the starts of pages.
    let used = |at: &usize| whole[at.saturating_sub(4)..=*at].iter().any(|byte| *byte != 0);
    let places: [Vec<_>; 2] = [
        (0..whole.len()).filter(used).collect(),
        (0..whole.len()).filter(|at| at % 4096 < 64 || *at < 320).filter(used).collect(),
    ];
    for round in 0..rounds() {
        let (mut flipped, places) = (whole.clone(), &places[round % 2]);
        let at = places[random(round, places.len())];
        flipped[at] ^= 1 << random(round + 1_000_000, 8);
        project.write("log.redb", flipped);
        let mut verified = false;
        for command in [
            &["replay", "--json"][..],
            &["verify"],
            &["status", "--json"],
            &["call", "record_decision", "{\"text\":\"x\"}"],
        ] {
            let ran = project.run(command);
            let case = format!("byte {at}, {command:?}: {} {}", ran.status, ran.stderr);
            match (ran.status, command[0]) {
                (0, "replay") => assert!(ran.stdout == history, "{case}"),
                (0, "status") => assert!(parse(&ran.stdout)["goals"] == goals, "{case}"),
                (0, _) | (1, "verify") => {}
                _ => assert!(
                    ran.status == 3
                        && ran.stderr.starts_with("scope: ")
                        && history.starts_with(&ran.stdout),
                    "{case}"
                ),
            }
            verified |= command[0] == "verify" && ran.status == 0;
            assert!(!verified || ran.status == 0, "it passed verification: {case}");
            if ran.status != 0 && command[0] == "call" && project.run(&["recover"]).status == 0 {
                project.call("record_decision", json!({"text": "There is always a way on"}));
            }
        }
    }
}

#[test]
fn damage_that_stops_only_writes_is_found_and_mended() {
    let project = Project::new().with("SCOPE_DB", "log.redb");
    let mut log =
        fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/log.redb")).unwrap();
    // The name of a type in one of redb's own tables, which only a writer opens.
    assert_eq!(&log[16_683..16_693], b"Pagination");
    log[16_689] ^= 4;
    let path = project.write("log.redb", &log);
    let history = project.run(&["export"]).ok();
    has!(project.run(&["verify"]).fails(1), "is damaged", "scope recover");
    has!(project.run(&["doctor"]).fails(1), "writable   no", "is damaged", "scope recover");
    assert!(fs::read(path).unwrap() == log);
    has!(project.run(&["recover"]).ok(), "Recovered");
    assert!(project.run(&["export"]).ok() == history);
    project.call("record_decision", json!({"text": "x"}));
    project.run(&["verify"]).ok();
}

/// What a shell script prints in 512 MB, with `scope` as `$0`.
#[cfg(target_os = "linux")]
fn capped(project: &Project, script: &str) -> String {
    let output = project
        .program("sh")
        .args(["-c", &format!("ulimit -d 512000; {script}"), crate::support::SCOPE])
        .output()
        .unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}

#[cfg(target_os = "linux")]
#[test]
fn json_of_many_small_values_is_refused_or_fits_under_a_memory_cap() {
    let project = Project::repo();
    let run = |command: &str, input: String| {
        project.write("../input", input + "\n");
        capped(&project, &format!("\"$0\" {command} < ../input"))
    };
    let objects = |count| format!("[{}]", vec![r#"{"a":0}"#; count].join(","));
    let (many, limit) = (objects(1_900_000), "limit of 200000 JSON arrays and objects");
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let request = |junk: &str| {
        let call = format!(r#"{{"name":"status","_meta":{meta},"arguments":{{"x":{junk}}}}}"#);
        format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{call},"id":7}}"#)
    };
    has!(run("serve", request(&many)), limit, r#""id":7"#);
    let most = format!("[{},{}]", objects(199_000), json!(vec!["a"; 600_000]));
    has!(run("serve", request(&most)), "No project");
    has!(run("call status -", format!(r#"{{"x":{many}}}"#)), limit);
    has!(run("hook stop", format!(r#"{{"tool_input":{many}}}"#)), limit);
    assert_eq!(run("hook stop", format!(r#"{{"tool_response":{many}}}"#)), "");
    let goals = vec![json!({"id": "g", "depends_on": objects(100_000)}); 15];
    has!(run("call set_goals -", json!({"goals": goals}).to_string()), limit);
    let export = Project::new().planned(0).run(&["export"]).ok();
    // An event may hold five times as many.
    let many = json!(vec![[0; 0]; 1_900_000]);
    let export = export.replacen("\"body\":{", &format!("\"body\":{{\"x\":{many},"), 1);
    has!(run("import ../input", export), "line 2", "JSON arrays and objects");
}

#[cfg(target_os = "linux")]
#[test]
fn each_limit_is_refused_under_a_memory_cap() {
    let project = Project::repo();
    let capped = |script: &str| capped(&project, script);
    let call = |tool: &str, arguments: serde_json::Value| {
        project.write("../arguments", arguments.to_string());
        capped(&format!("\"$0\" call {tool} - < ../arguments"))
    };
    has!(call("record_scope", json!({"text": "x".repeat(15 << 20)})), "limit of 4 MiB");
    has!(call("record_decision", json!({"text": "x".repeat(15 << 20)})), "limit of 64 KiB");
    has!(call("next_goal", json!({"goal_id": "x".repeat(15 << 20)})), "limit of 256 bytes");
    has!(
        call("set_goals", json!({"goals": vec![json!({"id": "g", "title": "t"}); 60_000]})),
        "limit of 50000"
    );
    has!(
        call("claim", json!({"issue_id": "I", "file_paths": vec!["p"; 900_000]})),
        "limit of 10000"; not "JSON"
    );
    has!(capped("\"$0\" call status - < /dev/zero"), "limit of 16 MiB");
    has!(capped("head -c 600000000 /dev/zero | \"$0\" serve"), "limit of 16 MiB");
    has!(capped("\"$0\" hook < /dev/zero"), "limit of 64 MiB");
    has!(capped("truncate -s 2G package.json; \"$0\" task list"), "package.json", "limit of 8 MiB");
    project.write("package.json", r#"{"workspaces": ["*"]}"#);
    (0..10_001).for_each(|n| _ = project.write(&format!("{n}/package.json"), "{}"));
    has!(capped("\"$0\" task list | tail -n 3"), "limit of 10");
    assert!(!project.log().exists());
}
