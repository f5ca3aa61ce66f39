//! Anchors, exports, redaction and recovery.

use std::fs;

use serde_json::{Value, json};

use crate::store::corrupt;
use crate::support::{Project, has, parse, together};

const SECRET: &str = "sk-Live-0123456789abcdef";

fn decide(project: &Project, text: &str) {
    project.call("record_decision", json!({"text": text}));
}

fn anchor(project: &Project) -> String {
    project.run(&["anchor"]).ok().trim().to_owned()
}

fn export(project: &Project) -> String {
    project.run(&["export"]).ok()
}

fn import(project: &Project, export: &str) -> crate::support::Ran {
    project.run(&["import", project.write("../export.jsonl", export).to_str().unwrap()])
}

fn hashes(project: &Project) -> Vec<Value> {
    project.events(&[]).iter().map(|event| event["hash"].clone()).collect()
}

/// The files under the home that hold `text`.
fn holding(project: &Project, text: &str) -> Vec<std::path::PathBuf> {
    let holds = |path: &std::path::PathBuf| {
        fs::read(path).is_ok_and(|bytes| {
            String::from_utf8_lossy(&bytes).to_lowercase().contains(&text.to_lowercase())
        })
    };
    project.files().into_iter().filter(holds).collect()
}

#[test]
fn an_anchor_shows_what_the_chain_cannot() {
    let project = Project::repo().planned(1);
    has!(project.run(&["verify", "--git"]).fails(1), "no commit");
    let earlier = fs::read(project.log()).unwrap();
    decide(&project, "The true decision");
    let token = anchor(&project);
    project.git(&[
        "commit",
        "-q",
        "--allow-empty",
        "-m",
        &format!("Work\n\nScope-Anchor: {token}"),
    ]);
    project.commit();
    decide(&project, "Later");
    has!(
        project.run(&["verify", "--git", "--anchor", &token.to_uppercase()]).ok(),
        "5 events, 2 anchors"
    );

    fs::write(project.log(), earlier).unwrap();
    project.run(&["verify"]).ok();
    has!(project.run(&["verify", "--git"]).fails(1), "in commit", "tail was cut");
    decide(&project, "A false decision");
    has!(project.run(&["verify", "--anchor", &token]).fails(1), "rewritten");
    has!(Project::new().planned(1).run(&["verify", "--anchor", &token]).fails(1), "another log");
    Project::new().run(&["verify", "--anchor", &token]).fails(1);
    has!(project.run(&["verify", "--anchor", &token[..40]]).fails(2), "not an anchor");
}

#[test]
fn anchors_in_the_middle_of_a_squashed_message_count() {
    let project = Project::repo().planned(1);
    let commit = |message: &str| project.git(&["commit", "-q", "--allow-empty", "-m", message]);
    let earlier = fs::read(project.log()).unwrap();
    project.git(&["checkout", "-qb", "side"]);
    project.write("file", "work");
    project.git(&["add", "file"]);
    for text in ["One", "Two"] {
        decide(&project, text);
        commit(&format!("{text}\n\nScope-Anchor: {}", anchor(&project)));
    }
    commit(
        "Explain\n\nWrite\nScope-Anchor: scope1:LOG:NUMBER:HASH, or\nScope-Anchor: $(…)\n\nlast.",
    );
    project.git(&["checkout", "-q", "main"]);
    project.git(&["merge", "-q", "--squash", "side"]);
    project.git(&["commit", "-q", "--no-edit"]);
    has!(project.run(&["verify", "--git"]).ok(), "2 anchors");

    let token = anchor(&project);
    commit(&format!("Squash (#1)\r\n\r\n* One\r\n\r\nscope-anchor:\r\n{token}\r\n\r\n* Two"));
    has!(project.run(&["verify", "--git"]).ok(), "3 anchors");
    commit(&format!("Cut short\n\n* Scope-Anchor: {}\n\n* Two", &token[..50]));
    has!(project.run(&["verify", "--git"]).fails(1), "not an anchor");
    project.git(&["reset", "-q", "HEAD~2"]);
    fs::write(project.log(), earlier).unwrap();
    has!(project.run(&["verify", "--git"]).fails(1), "tail was cut");
}

#[test]
fn an_export_restores_the_same_hashes_and_can_be_continued_but_not_forked() {
    let (origin, copy) = (Project::new().planned(2), Project::repo());
    decide(&origin, "Größe\u{9b}\r\n\u{2028}");
    copy.by("a").edit("automatic");
    has!(
        import(&copy, &format!("\u{feff}{}\r\n", export(&origin).replace('\n', "\r\n"))).ok(),
        "Imported 4 events"
    );
    assert_eq!((export(&copy), copy.goals()), (export(&origin), origin.goals()));
    assert_eq!(
        holding(&copy, "automatic")
            .iter()
            .filter(|path| path.to_string_lossy().contains("set-aside"))
            .count(),
        1
    );
    let older = export(&origin);
    decide(&origin, "More");
    has!(import(&copy, &export(&origin)).ok(), "Imported 1 event.");
    has!(import(&copy, &older).ok(), "Imported 0 events");
    copy.run(&["verify", "--anchor", &anchor(&origin)]).ok();

    decide(&origin, "One way");
    decide(&copy, "Another");
    let before = export(&copy);
    has!(import(&copy, &export(&origin)).fails(1), "fork", "differ from event 6");
    has!(import(&copy, &export(&Project::new().planned(1))).fails(1), "another log");
    assert_eq!(export(&copy), before);
}

#[test]
fn an_export_is_verified_by_what_it_says() {
    let whole = export(&Project::new().planned(1));
    let lines: Vec<_> = whole.lines().collect();
    let project = Project::new();
    project.run(&["verify", project.write("good.jsonl", &whole).to_str().unwrap()]).ok();
    for (altered, seq, words) in [
        (whole.replace("whole scope", "hole scope"), 2, "body was altered"),
        (whole.replace("goals_set", "goals_dropped"), 3, "header was altered"),
        (whole.replace("\"kind\"", "\"note\":1,\"kind\""), 1, "line 2 is malformed"),
        (whole.replace("\"text\":", "\"text\":\"Forged\",\"text\":"), 2, "is repeated"),
        (lines[..3].join("\n"), 3, "cut short"),
        ([lines[0], lines[1], lines[3]].join("\n"), 2, "event 3 is stored in its place"),
    ] {
        let report = parse(
            &project
                .run(&["verify", "--json", project.write("bad.jsonl", &altered).to_str().unwrap()])
                .fails(1),
        );
        assert_eq!(report["first_bad_seq"], seq);
        has!(report["problem"], words);
        has!(import(&project, &altered).fails(1), "nothing was imported");
    }
    has!(import(&project, &lines[1..].join("\n")).fails(1), "Only a whole export");
    has!(import(&project, "").fails(1), "is empty");
    assert!(!project.log().exists());
}

#[test]
fn a_secret_is_removed_from_every_byte_and_every_hash_stays() {
    let project = Project::repo().planned(1);
    let goal = format!("g-{SECRET}");
    let session = project.by(SECRET);
    session.call("set_goals", json!({"merge": true, "goals": [{"id": goal, "title": SECRET}]}));
    session.call("next_goal", json!({"goal_id": goal}));
    session.call("coverage", json!({"items": [{"requirement": SECRET, "status": "missing"}]}));
    session.edit(format!("{SECRET}.txt"));
    // The summary of this one is cut in the middle of the secret.
    decide(&session, &format!("{} {SECRET} and more", "x".repeat(180)));
    session.hook("Stop", json!({}));
    #[cfg(unix)]
    {
        crate::checks::declare(&project, &[("leak", "echo $KEY; false")]);
        crate::checks::run(&project.with("KEY", SECRET), "scope:leak");
    }
    let (before, token, stale_copy) = (hashes(&project), anchor(&project), Project::new());
    import(&stale_copy, &export(&project)).ok();

    has!(project.feed(&["redact"], "depends_on").fails(3), "part of the structure");
    has!(project.feed(&["redact"], format!("{SECRET}\r\n")).ok(), "Removed it from 6 events", "rotate"; not SECRET);
    assert_eq!(holding(&project, &SECRET[..8]), [""; 0].map(std::path::PathBuf::from));
    assert_eq!(hashes(&project)[..before.len()], before);
    assert_eq!(project.goals(), format!("g1:pending g-[redacted-{}]:active", before.len() + 1));
    let digest = &blake3::hash(SECRET.as_bytes()).to_hex()[..32];
    assert!(!project.files().iter().any(|path| path.ends_with(digest)));
    project.call("record_decision", json!({"text": "Rotated", "supersedes": 1}));
    project.run(&["verify", "--anchor", &anchor(&project)]).ok();
    has!(
        project.run(&["verify", "--anchor", &token]).fails(1),
        "events 4, 5, 6, 7, 8, 9",
        "--allow-redacted"
    );
    project.run(&["verify", "--anchor", &token, "--allow-redacted"]).ok();

    project.feed(&["redact"], "xxxxx").ok();
    has!(import(&stale_copy, &export(&project)).ok(), "changed 6 earlier events");
    stale_copy.run(&["verify"]).ok();
    assert!(holding(&stale_copy, SECRET).is_empty());
}

#[test]
fn redaction_is_safe_beside_writers_and_against_a_kill() {
    let project = Project::new().planned(1);
    for round in 0..12 {
        decide(&project, SECRET);
        together(3, |n| match n {
            0 => {
                let mut redact = project.command(&["redact"]).spawn().unwrap();
                std::io::Write::write_all(&mut redact.stdin.take().unwrap(), SECRET.as_bytes())
                    .unwrap();
                std::thread::sleep(std::time::Duration::from_millis(5 * round));
                redact.kill().unwrap();
                redact.wait().unwrap();
            }
            1 => (0..3).for_each(|_| decide(&project, "Meanwhile")),
            _ => _ = project.run(&["verify"]).ok(),
        });
        assert_eq!(project.events(&["--kind", "decision_recorded"]).len() as u64, 4 * (round + 1));
    }
    project.feed(&["redact"], SECRET).ok();
    project.run(&["verify"]).ok();
    assert!(holding(&project, SECRET).is_empty());
}

#[test]
fn recover_saves_what_can_be_verified_and_says_what_is_lost() {
    let project = Project::new().planned(1);
    ["Before", "Doomed", "After"].iter().for_each(|text| decide(&project, text));
    has!(project.run(&["recover"]).ok(), "nothing to recover");
    let (log, all) = (project.log(), hashes(&project));

    let mut bytes = fs::read(&log).unwrap();
    bytes[..4096].fill(0);
    fs::write(&log, bytes).unwrap();
    has!(project.run(&["recover"]).ok(), "Recovered 6 events");
    assert_eq!(hashes(&project), all);

    corrupt(&project, "Doomed");
    let damaged = fs::read(&log).unwrap();
    let report = project.json(&["recover"]);
    assert_eq!(
        json!([report["events"], report["last_seen_seq"], report["stranded"]]),
        json!([4, 6, 1])
    );
    assert!(fs::read(report["original"].as_str().unwrap()).unwrap() == damaged);
    has!(
        fs::read_to_string(format!("{}.jsonl", report["original"].as_str().unwrap())).unwrap(),
        "After"
    );
    assert_eq!(hashes(&project), all[..4]);
    decide(&project, "Carry on");
    project.run(&["verify"]).ok();

    fs::write(&log, "").unwrap();
    has!(project.run(&["recover"]).fails(3), "nothing to recover", "move that file away");
    assert_eq!(fs::read(&log).unwrap().len(), 0);
}

#[test]
fn names_that_differ_only_in_their_secrets_stay_apart() {
    let project = Project::repo().planned(1);
    let goals = ["rot-AAAA1111", "rot-BBBB2222"].map(|id| json!({"id": id, "title": "Rotate"}));
    project.call("set_goals", json!({"goals": goals}));
    project.call("complete_goal", json!({"goal_id": "rot-AAAA1111", "validation": "Rotated"}));
    has!(project.feed(&["redact"], "AAAA1111\nBBBB2222").fails(1), "redact each by itself");
    project.git(&["checkout", "-qb", "fix-BBBB2222"]);
    has!(project.feed(&["redact"], "AAAA1111").ok(), "Removed"; not "branch");
    has!(project.feed(&["redact"], "BBBB2222").ok(), "rename the branch");
    let goals = project.status()["goals"].clone();
    assert_eq!(json!([goals[0]["status"], goals[1]["status"]]), json!(["completed", "active"]));
}

#[test]
fn recover_keeps_redacted_events_whose_redaction_lies_after_the_break() {
    let project = Project::new().planned(1);
    [SECRET, "Before", "Doomed"].iter().for_each(|text| decide(&project, text));
    project.feed(&["redact"], SECRET).ok();
    let all = hashes(&project);
    corrupt(&project, "Doomed");
    has!(project.run(&["recover"]).ok(), "Recovered 5 events", "events 6 to 7");
    assert_eq!(hashes(&project)[..5], all[..5]);
    has!(project.run(&["verify"]).ok(), "6 events");

    decide(&project, "The last");
    corrupt(&project, "The last");
    has!(project.run(&["recover"]).ok(), "Recovered 6 events", "events 7 to 7");
    corrupt(&project, "whole scope");
    has!(project.run(&["recover"]).ok(), "Recovered 1 event");
}
