//! Anchors, exports, redaction and recovery.

use std::fs;

use serde_json::{Value, json};

use crate::store::corrupt;
use crate::support::{Project, has, parse, shows, together};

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
    shows!(
        project.run(&["verify", "--git"]).fails(1),
        @"FAILED after 3 events: no commit of this branch has a Scope-Anchor trailer. `scope anchor --help` shows how to add one"
    );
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
    shows!(
        project.run(&["verify", "--git", "--anchor", &token.to_uppercase()]).ok(),
        @"ok: 5 events, 2 anchors, head [hex]"
    );

    fs::write(project.log(), earlier).unwrap();
    project.run(&["verify"]).ok();
    has!(project.run(&["verify", "--git"]).fails(1), "in commit", "tail was cut");
    decide(&project, "A false decision");
    shows!(
        project.run(&["verify", "--anchor", &token]).fails(1),
        @"FAILED after 4 events: the chain was rewritten: event 4 has another hash than the anchor's"
    );
    shows!(
        Project::new().planned(1).run(&["verify", "--anchor", &token]).fails(1),
        @"FAILED after 3 events: the anchor is of another log"
    );
    Project::new().run(&["verify", "--anchor", &token]).fails(1);
    shows!(project.run(&["verify", "--anchor", &token[..40]]).fails(2), @"
    error: invalid value 'scope1:[hex]:' for '--anchor <TOKEN>': scope1:[hex]: is not an anchor, which looks like scope1:LOG:NUMBER:HASH

    For more information, try '--help'.
    ");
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
    shows!(project.run(&["verify", "--git"]).ok(), @"ok: 5 events, 2 anchors, head [hex]");

    let token = anchor(&project);
    commit(&format!("Squash (#1)\r\n\r\n* One\r\n\r\nscope-anchor:\r\n{token}\r\n\r\n* Two"));
    shows!(project.run(&["verify", "--git"]).ok(), @"ok: 5 events, 3 anchors, head [hex]");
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
    shows!(
        import(&copy, &format!("\u{feff}{}\r\n", export(&origin).replace('\n', "\r\n"))).ok(),
        @"Imported 4 events. The log has 4, head [hex]."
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
    shows!(import(&copy, &export(&origin)).ok(), @"Imported 1 event. The log has 5, head [hex].");
    shows!(import(&copy, &older).ok(), @"Imported 0 events. The log has 5, head [hex].");
    copy.run(&["verify", "--anchor", &anchor(&origin)]).ok();

    decide(&origin, "One way");
    decide(&copy, "Another");
    let before = export(&copy);
    shows!(
        import(&copy, &export(&origin)).fails(1),
        @"scope: this is a fork: both have the same first 5 events, and differ from event 6. Nothing was changed. To keep both, import into a new log with --db PATH"
    );
    shows!(
        import(&copy, &export(&Project::new().planned(1))).fails(1),
        @"scope: this is another log: the two differ from event 1. Nothing was changed. To keep both, import into a new log with --db PATH"
    );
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
    shows!(
        import(&project, &lines[1..].join("\n")).fails(1),
        @"scope: line 1 is an event of scope, but the line that begins an export, with scope_export, is missing. Only a whole export can be imported"
    );
    shows!(
        import(&project, "").fails(1),
        @"scope: [tmp]/home/export.jsonl is empty, so there is nothing to import"
    );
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

    shows!(
        project.feed(&["redact"], "depends_on").fails(3),
        @"scope: that text is part of the structure of event 3, so it cannot be removed. Nothing was changed"
    );
    shows!(project.feed(&["redact"], format!("{SECRET}\r\n")).ok(), @"
    Removed it from 6 events (4, 5, 6, 7, 8, 9) and 1 task output.
    Now rotate the secret: models, transcripts, exports and backups may all have seen it.
    ");
    assert_eq!(holding(&project, &SECRET[..8]), [""; 0].map(std::path::PathBuf::from));
    assert_eq!(hashes(&project)[..before.len()], before);
    assert_eq!(project.goals(), format!("g1:pending g-[redacted-{}]:active", before.len() + 1));
    let digest = &blake3::hash(SECRET.as_bytes()).to_hex()[..32];
    assert!(!project.files().iter().any(|path| path.ends_with(digest)));
    project.call("record_decision", json!({"text": "Rotated", "supersedes": 1}));
    project.run(&["verify", "--anchor", &anchor(&project)]).ok();
    shows!(
        project.run(&["verify", "--anchor", &token]).fails(1),
        @"FAILED after 13 events: an anchor cannot vouch for events that were redacted after it was taken: 4, 5, 6, 7, 8, 9. If you expect that, pass --allow-redacted"
    );
    project.run(&["verify", "--anchor", &token, "--allow-redacted"]).ok();

    project.feed(&["redact"], "xxxxx").ok();
    shows!(import(&stale_copy, &export(&project)).ok(), @"
    Imported 3 events. The log has 14, head [hex].
    Its redactions changed 6 earlier events here. To reach saved task output too, run `scope redact`.
    ");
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
    shows!(
        project.run(&["recover"]).ok(),
        @"The log passes verification, so there is nothing to recover."
    );
    let (log, all) = (project.log(), hashes(&project));

    let mut bytes = fs::read(&log).unwrap();
    bytes[..4096].fill(0);
    fs::write(&log, bytes).unwrap();
    shows!(project.run(&["recover"]).ok(), @"
    Recovered 6 events into a new log. The original is [tmp]/home/my project/.scope/log.redb.damaged-[hex].
    No later event was found. If there were any after event 6, they are lost; an anchor would show that.
    ");
    assert_eq!(hashes(&project), all);

    corrupt(&project, "Doomed");
    let damaged = fs::read(&log).unwrap();
    let report = project.json(&["recover"]);
    assert_eq!(
        json!([report["events"], report["last_seen_seq"], report["stranded"]]),
        json!([4, 6, 1])
    );
    assert!(fs::read(report["original"].as_str().unwrap()).unwrap() == damaged);
    shows!(
        fs::read_to_string(format!("{}.jsonl", report["original"].as_str().unwrap())).unwrap(),
        @r#"{"seq":6,"at":"[time]","kind":"decision_recorded","version":1,"track":1,"body":{"by":{"checkout":"[hex]","harness":"cli"},"data":{"number":3,"text":"After"}},"required":true,"ends_operation":true,"operation":"[hex]","salt":"[hex]","digest":"[hex]","prev":"[hex]","hash":"[hex]"}"#
    );
    assert_eq!(hashes(&project), all[..4]);
    decide(&project, "Carry on");
    project.run(&["verify"]).ok();

    fs::write(&log, "").unwrap();
    shows!(
        project.run(&["recover"]).fails(3),
        @"scope: [tmp]/home/my project/.scope/log.redb is unchanged: not even its first event can be verified, so there is nothing to recover. To go on, move that file away, and `scope import` an export if you have one"
    );
    assert_eq!(fs::read(&log).unwrap().len(), 0);
}

#[test]
fn names_that_differ_only_in_their_secrets_stay_apart() {
    let project = Project::repo().planned(1);
    let goals = ["rot-AAAA1111", "rot-BBBB2222"].map(|id| json!({"id": id, "title": "Rotate"}));
    project.call("set_goals", json!({"goals": goals}));
    project.call("complete_goal", json!({"goal_id": "rot-AAAA1111", "validation": "Rotated"}));
    shows!(
        project.feed(&["redact"], "AAAA1111\nBBBB2222").fails(1),
        @"scope: those lines, taken together, are in no event and no saved task output. If they are several secrets, redact each by itself"
    );
    project.git(&["checkout", "-qb", "fix-BBBB2222"]);
    shows!(project.feed(&["redact"], "AAAA1111").ok(), @"
    Removed it from 2 events (5, 6) and 0 task outputs.
    Now rotate the secret: models, transcripts, exports and backups may all have seen it.
    ");
    shows!(project.feed(&["redact"], "BBBB2222").ok(), @"
    Removed it from 2 events (5, 7) and 0 task outputs.
    It is in this branch's name, which the next event would record: rename the branch.
    Now rotate the secret: models, transcripts, exports and backups may all have seen it.
    ");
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
    shows!(project.run(&["recover"]).ok(), @"
    Recovered 5 events into a new log. The original is [tmp]/home/my project/.scope/log.redb.damaged-[hex].
    Lost from the log: events 6 to 7. Of those, 1 can still be read in [tmp]/home/my project/.scope/log.redb.damaged-[hex].jsonl.
    ");
    assert_eq!(hashes(&project)[..5], all[..5]);
    shows!(project.run(&["verify"]).ok(), @"ok: 6 events, head [hex]");

    decide(&project, "The last");
    corrupt(&project, "The last");
    shows!(project.run(&["recover"]).ok(), @"
    Recovered 6 events into a new log. The original is [tmp]/home/my project/.scope/log.redb.damaged-[hex].
    Lost from the log: events 7 to 7, and any after those.
    ");
    corrupt(&project, "whole scope");
    shows!(project.run(&["recover"]).ok(), @"
    Recovered 1 event into a new log. The original is [tmp]/home/my project/.scope/log.redb.damaged-[hex].
    Lost from the log: events 2 to 6. Of those, 4 can still be read in [tmp]/home/my project/.scope/log.redb.damaged-[hex].jsonl.
    ");
}
