//! The log file under contention, damage and lack of access.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::{Project, has, parse, shows, together};

#[test]
fn eight_writers_beside_an_idle_server_make_one_chain() {
    let project = Project::repo();
    let mut server = project.command(&["serve"]).spawn().unwrap();
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut status = || {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "status", "_meta": meta}});
        writeln!(server.stdin.as_ref().unwrap(), "{call}").unwrap();
        replies.next().unwrap().unwrap()
    };
    shows!(
        status(),
        @r#"{"jsonrpc":"2.0","id":1,"result":{"resultType":"complete","content":[{"type":"text","text":"No project is recorded here yet. Begin with init_project."}],"isError":false}}"#
    );
    together(8, |writer| {
        for n in 0..50 {
            project.call("record_decision", json!({"text": format!("{writer}/{n}")}));
        }
    });
    has!(status(), "#400 ");
    let verified = project.json(&["verify"]);
    assert_eq!(json!([verified["ok"], verified["events"]]), json!([true, 400]));
    let events = project.events(&[]);
    let texts: std::collections::HashSet<_> =
        events.iter().map(|event| event["data"]["text"].as_str()).collect();
    assert_eq!(texts.len(), 400);
    assert!(events.iter().all(|event| event["data"]["number"] == event["seq"]
        && event["checkout"] == events[0]["checkout"]));
    assert!(server.wait().unwrap().success());
}

/// Changes the last byte of every copy of `text` in the file.
pub fn corrupt(project: &Project, text: &str) {
    let mut bytes = fs::read(project.log()).unwrap();
    let places: Vec<_> =
        (0..bytes.len()).filter(|&at| bytes[at..].starts_with(text.as_bytes())).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| bytes[at + text.len() - 1] ^= 1);
    fs::write(project.log(), bytes).unwrap();
}

#[test]
fn verify_names_the_first_bad_event_and_changes_nothing() {
    let project = Project::new().planned(1);
    corrupt(&project, "The whole scope text");
    let damaged = fs::read(project.log()).unwrap();
    let report = parse(&project.run(&["verify", "--json"]).fails(1));
    assert_eq!(
        json!([report["ok"], report["events"], report["first_bad_seq"]]),
        json!([false, 1, 2])
    );
    shows!(project.run(&["replay"]).fails(3), @"
    scope: event 2 of the log is damaged: its body was altered (expected [hex], found [hex]). Nothing was changed. `scope verify` shows how much is intact, and `scope recover` saves that
        1  [time]  cli       objective: Build the thing
    ");
    shows!(
        project.try_call("get_effective_scope", json!({})).fails(3),
        @"scope: event 2 of the log is damaged: its body was altered (expected [hex], found [hex]). Nothing was changed. `scope verify` shows how much is intact, and `scope recover` saves that"
    );
    shows!(
        project.run(&["rebuild"]).fails(3),
        @"scope: event 2 of the log is damaged: its body was altered (expected [hex], found [hex]). Nothing was changed. `scope verify` shows how much is intact, and `scope recover` saves that"
    );
    assert!(fs::read(project.log()).unwrap() == damaged);
}

#[test]
fn a_damaged_cache_is_reported_by_verify_and_mended_by_use() {
    for key in ["4/track/1", "4/goal/1/g1", "4/head"] {
        let project = Project::new().planned(1);
        let before = project.status();
        corrupt(&project, key);
        has!(project.run(&["verify"]).fails(1), "scope rebuild");
        assert_eq!(project.status(), before);
        project.run(&["verify"]).ok();
    }
}

#[test]
fn a_damaged_file_is_never_replaced() {
    let project = Project::new().planned(1);
    let (log, whole) = (project.log(), fs::read(project.log()).unwrap());
    for damaged in [&[][..], &whole[..100], &whole[..whole.len() / 2], &whole[50..]] {
        fs::write(&log, damaged).unwrap();
        has!(project.try_call("record_decision", json!({"text": "x"})).fails(3), "is damaged");
        has!(project.run(&["init"]).fails(3), "is damaged");
        has!(project.run(&["verify"]).fails(1), "is damaged");
        assert!(fs::read(&log).unwrap() == damaged);
    }
}

#[test]
fn a_file_that_is_not_a_log_is_not_touched() {
    let project = Project::new();
    project.write("state.db", b"SQLite format 3\0 and so on");
    project.write("notes.txt", "Some notes");
    drop(redb::Database::create(project.dir.join("other.redb")).unwrap());
    for (name, cause) in [
        ("state.db", "scope import"),
        ("notes.txt", "not a scope log"),
        ("other.redb", "another program's"),
    ] {
        let (files, content) = (project.files(), fs::read(project.dir.join(name)).unwrap());
        has!(
            project
                .with("SCOPE_DB", name)
                .by("s")
                .try_call("record_decision", json!({"text": "x"}))
                .fails(3),
            cause
        );
        assert!(
            project.files() == files && fs::read(project.dir.join(name)).unwrap() == content,
            "{name}"
        );
    }
}

#[test]
fn a_log_left_open_by_a_dead_writer_is_read_without_being_touched() {
    let project = Project::new().planned(1);
    let log = project.log();
    let open = redb::Database::open(&log).unwrap();
    fs::copy(&log, project.dir.join("copy")).unwrap();
    drop(open);
    fs::rename(project.dir.join("copy"), &log).unwrap();
    assert!(redb::ReadOnlyDatabase::open(&log).is_err());
    let unclean = fs::read(&log).unwrap();
    assert_eq!(project.goals(), "g1:pending");
    assert!(fs::read(&log).unwrap() == unclean);
    project.call("next_goal", json!({}));
    assert_eq!(project.json(&["verify"])["events"], 4);
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_can_be_read_and_says_why_it_cannot_be_written() {
    let project = Project::new().planned(1).read_only();
    assert_eq!(project.goals(), "g1:pending");
    has!(project.try_hook("SessionStart", json!({})).fails(0), "Build the thing");
    has!(
        project.try_call("next_goal", json!({})).fails(3),
        "cannot write",
        "Permission denied",
        "SCOPE_DB"
    );
    has!(project.run(&["doctor"]).fails(1), "nothing can be recorded");
    assert_eq!(project.json(&["verify"])["events"], 3);
    has!(
        Project::new().read_only().try_call("record_decision", json!({"text": "x"})).fails(3),
        "cannot create"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_suspended_holder_of_the_lock_is_named() {
    use rustix::process::{Pid, Signal, kill_process};
    let project = Project::new().planned(1);
    let lock = fs::File::open(format!("{}.lock", project.log().display())).unwrap();
    lock.lock().unwrap();
    // The lock goes with the open file, which from here on only the child has.
    let mut holder = project.program("sleep").arg("600").stdin(lock).spawn().unwrap();
    kill_process(Pid::from_child(&holder), Signal::STOP).unwrap();
    let (ran, pid) = (project.try_hook("SessionEnd", json!({})), holder.id());
    holder.kill().unwrap();
    holder.wait().unwrap();
    has!(ran.stderr, format!("process {pid} (sleep, suspended)"), format!("kill -CONT {pid}"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_io_error_names_what_failed() {
    let project = Project::new().planned(1);
    let full = fs::File::create("/dev/full").unwrap();
    let output = project.command(&["export"]).stdout(full).output().unwrap();
    has!(String::from_utf8_lossy(&output.stderr), "cannot write the output", "No space");
    let demo = project.with("TMPDIR", project.dir.join("absent")).run(&["demo"]).fails(1);
    has!(demo, "cannot create a temporary folder"; not "the output");
}
