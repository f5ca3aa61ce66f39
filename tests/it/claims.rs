//! Claims: who is denied, and how claims end.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Harness, Project, has, parse, shows, together};

fn claim(project: &Project, paths: &[&str]) -> Value {
    parse(&project.call("claim", json!({"issue_id": "ENG-1", "file_paths": paths})))
}

fn shell(project: &Project, command: &str) -> String {
    project.before_tool("Bash", json!({"command": command}))
}

#[test]
fn the_tools_grant_what_is_free_and_name_what_is_not() {
    let project = Project::repo();
    let (a, b) = (project.by("a"), project.by("b"));
    assert_eq!(claim(&a, &["x", "src/"]), json!({"claimed": ["x", "src/"], "conflicts": []}));
    let reply = claim(&b, &["y", "./x", "src/deep/z", "."]);
    assert_eq!(reply["claimed"], json!(["y"]));
    assert_eq!(reply["conflicts"][1]["file_path"], "src/deep/z");
    assert_eq!(reply["conflicts"][0]["held_by"], json!({"issue_id": "ENG-1", "session_id": "a"}));
    let check = |path| {
        parse(&b.call("check", json!({"file_path": path, "extra": 1})))["claim"]["session_id"]
            .clone()
    };
    assert_eq!([check("src/z"), check("srcs")], [json!("a"), Value::Null]);
    has!(
        project.call("status", json!({})),
        "Claims (3)",
        "x: session a on main, claimed for ENG-1"
    );

    let before = project.events(&[]);
    assert_eq!(a.edit("src/z") + &a.edit("x"), "");
    claim(&a, &["x"]);
    assert_eq!(project.events(&[]), before);
    a.hook("Stop", json!({}));
    shows!(b.edit("src/z"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | src/z, in src/: session a on main, issue ENG-1; idle, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim ends when it is released, or at [time]. If that session has stopped for good, as after a crash or /clear, call release (issue_id: ENG-1, all_sessions: true).
    "#);

    assert_eq!(parse(&b.call("release", json!({"issue_id": "ENG-1"}))), json!({"released": 1}));
    assert_eq!(
        parse(&b.call("release", json!({"issue_id": "ENG-1", "all_sessions": true}))),
        json!({"released": 2})
    );
    shows!(
        a.refused("claim", json!({"issue_id": "I", "file_paths": vec!["x"; 10_001]})),
        @"scope: file_paths has 10001 paths; give at least 1 and at most the limit of 10000"
    );
    let many: Vec<_> = (0..10_000).map(|n| format!("dir/file-{n}")).collect();
    let reply = a.call("claim", json!({"issue_id": "I", "file_paths": many}));
    assert!(reply.len() <= 32_000 && parse(&reply)["cut"]["total_claimed"] == 10_000);
}

#[test]
fn an_edit_claims_its_file_and_denials_are_logged_once() {
    let project = Project::repo().planned(1);
    let (a, b) = (project.by("a").with("SCOPED_ISSUE_ID", "ENG-9"), project.by("b"));
    a.call("next_goal", json!({}));
    assert_eq!(a.edit("x") + &b.edit("y"), "");
    for _ in 0..3 {
        shows!(b.edit("x"), @r#"
        [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
        | x: claude session a on main, issue ENG-9, goal g1: Goal 1; working, last seen [just now]
        Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, take its goal and files with next_goal (goal_id: g1).
        "#);
    }
    shows!(a.edit("y"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | y: claude session b on main, issue adhoc:b; working, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:b, all_sessions: true).
    "#);
    assert_eq!(project.json(&["claims"])["denials"], 2);

    let patch = "*** Begin Patch\n*** Add File: new\n+x\n*** Update File: old\n*** Move to: x\n*** End Patch";
    shows!(b.before_tool("apply_patch", json!({"command": patch})), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | x: claude session a on main, issue ENG-9, goal g1: Goal 1; working, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, take its goal and files with next_goal (goal_id: g1).
    "#);
    assert_eq!(project.claims(), "x:a y:b");
    shows!(project.run(&["release", "--session", "b"]).ok(), @"Released 1 claim: y");
    has!(project.at("sub").run(&["release", "../x", "--issue", "other"]).ok(), "No claim");
    shows!(project.at("sub").run(&["release", "../x"]).ok(), @"Released 1 claim: x");
    project.run(&["release"]).fails(2);
}

#[cfg(unix)]
#[test]
fn a_file_has_one_identity_before_it_exists() {
    use std::os::unix::fs::symlink;
    let project = Project::repo();
    let elsewhere = project.at("../elsewhere").by("b");
    project.at("real/deep");
    symlink("real/deep", project.dir.join("link")).unwrap();
    symlink("real/new/É.txt", project.dir.join("dangling")).unwrap();
    symlink("loop", project.dir.join("loop")).unwrap();
    assert_eq!(project.by("a").edit("real/new/É.txt") + &project.by("a").edit("loop"), "");
    for path in ["./real//new/../new/É.txt", "link/../new/É.txt", "dangling"] {
        shows!(project.by("b").edit(path), @r#"
        [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
        | real/new/É.txt: claude session a on main, issue adhoc:a; working, last seen [just now]
        Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:a, all_sessions: true).
        "#);
        shows!(elsewhere.edit(project.dir.join(path)), @r#"
        [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
        | real/new/É.txt: claude session a on main, issue adhoc:a; working, last seen [just now]
        Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:a, all_sessions: true).
        "#);
    }
    assert!(!elsewhere.dir.join(".scope").exists());

    // A second spelling of `.git` is how a disk that ignores case looks.
    let project = Project::repo();
    let _ = symlink(".git", project.dir.join(".GIT"));
    assert_eq!(project.by("a").edit("Src/É.txt"), "");
    shows!(project.by("b").edit("src/e\u{301}.TXT"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | Src/É.txt: claude session a on main, issue adhoc:a; working, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:a, all_sessions: true).
    "#);
}

#[test]
fn claims_in_other_projects_and_in_none_are_found_and_ended() {
    let home = Project::repo();
    let (other, plain) = (home.at("../other"), home.at("../plain"));
    other.git(&["init", "-q"]);
    let a = home.by("a");
    assert_eq!(a.edit("../other/x") + &a.edit("../plain/y"), "");
    has!(other.by("b").edit("x"), "session a");
    has!(plain.by("b").edit("y"), "session a");
    has!(plain.clone().planned(1).by("b").edit("y"), "session a");
    has!(plain.claims(), "/plain/y:a");
    assert_eq!(
        [
            &home.json(&["claims"])["active_claims"],
            &home.json(&["claims", "--all"])["active_claims"]
        ],
        [0, 2]
    );
    has!(home.call("status", json!({"all": true})), "Claims (2)");

    let patch = "*** Add File: mine\n*** Add File: ../other/x\n";
    has!(home.by("b").before_tool("apply_patch", json!({"command": patch})), "session a");
    a.hook("SessionEnd", json!({}));
    assert_eq!(home.json(&["claims", "--all"])["active_claims"], 0);
}

#[test]
fn another_worktree_gets_one_warning_or_a_denial() {
    let main = Project::repo();
    let side = main.worktree("side").by("b");
    main.by("a").edit("x");
    main.by("a").edit("y");
    let edit =
        || side.hook("PreToolUse", json!({"tool_name": "Write", "tool_input": {"file_path": "x"}}));
    shows!(
        edit()["hookSpecificOutput"]["additionalContext"],
        @r#""[scope] The same path is being changed in another worktree, so expect a merge conflict:\n| x: claude session a on main on branch main, issue adhoc:a\n""#
    );
    assert_eq!(edit(), Value::Null);
    side.write("scope.toml", "\u{feff}[claims]\r\n\r\nacross_checkouts = \"Deny\"\r\n");
    shows!(side.edit("y"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | y: claude session a on main, issue adhoc:a, in another checkout; working, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:a, all_sessions: true).
    "#);
    side.write("scope.toml", "[claims]\nacross_checkout = \"deny\"\n");
    has!(side.run(&["doctor"]).fails(1), "scope.toml", "unknown field `across_checkout`");
}

#[test]
fn a_parent_and_its_subagents_share_but_running_siblings_do_not() {
    let project = Project::repo();
    let (parent, one, two) = (project.by("p"), project.by("p#1"), project.by("p#2"));
    claim(&parent, &["y"]);
    assert_eq!(parent.edit("x") + &one.edit("x") + &one.edit("y") + &parent.edit("x"), "");
    shows!(two.edit("x"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | x: claude session p#1 on main, issue adhoc:p; working, last seen [just now]
    It is a sibling subagent. Work on other files, retry once it has finished, or leave this change to your parent.
    "#);
    shows!(two.edit("y"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | y: claude session p#1 on main, issue adhoc:p; working, last seen [just now]
    It is a sibling subagent. Work on other files, retry once it has finished, or leave this change to your parent.
    "#);
    one.hook("SubagentStop", json!({}));
    shows!(project.by("stranger").edit("x"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | x: claude session p on main, issue adhoc:p; working, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:p, all_sessions: true).
    "#);
    assert_eq!(two.edit("x") + &two.edit("y"), "");
}

#[test]
fn an_idle_holder_gives_way_silently_or_after_one_warning() {
    let project = Project::repo();
    let (a, b) = (project.by("a"), project.by("b"));
    for path in ["clean", "dirty", "new", "strict"] {
        a.edit(path);
    }
    project.write("clean", "1");
    project.write("dirty", "1");
    project.commit();
    project.write("dirty", "2");
    project.write("new", "1");
    shows!(b.edit("dirty"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | dirty: claude session a on main, issue adhoc:a; working, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:a, all_sessions: true).
    "#);
    a.hook("Stop", json!({}));
    assert_eq!(b.edit("clean"), "");
    for path in ["dirty", "new"] {
        has!(b.edit(path), "uncommitted changes", "retry");
        assert_eq!(b.edit(path), "");
    }
    project.write("scope.toml", "[claims]\nidle = \"deny\"\n");
    shows!(b.edit("strict"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | strict: claude session a on main, issue adhoc:a; idle, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim ends when it is released, or at [time]. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:a, all_sessions: true).
    "#);
    assert_eq!(project.claims(), "clean:b dirty:b new:b strict:a");
}

#[test]
fn claims_end_with_the_process_the_session_or_the_goal() {
    let project = Project::repo().planned(1);
    let harness = Harness::start(&project);
    let a = harness.session(&project, "a");
    a.edit("x");
    claim(&a, &["y"]);
    shows!(project.by("b").edit("y"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | y: session a on main, issue ENG-1; working, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim ends when it is released, or at [time]. If that session has stopped for good, as after a crash or /clear, call release (issue_id: ENG-1, all_sessions: true).
    "#);
    drop(harness);
    assert_eq!(project.claims(), "");

    let b = project.by("b");
    b.call("next_goal", json!({}));
    assert_eq!(b.edit("x"), "");
    claim(&b, &["y"]);
    b.call("complete_goal", json!({"goal_id": "g1", "validation": "ran"}));
    assert_eq!(project.claims(), "y:b");
    b.hook("SessionEnd", json!({}));
    let reasons: Vec<_> = project
        .events(&["--kind", "claims_ended"])
        .iter()
        .map(|it| it["data"]["reason"].clone())
        .collect();
    assert_eq!(reasons, ["holder gone", "goal ended", "session ended"]);
}

#[test]
fn shell_commands_are_denied_only_when_they_would_lose_work() {
    let project = Project::repo();
    let (a, b) = (project.by("a"), project.by("b"));
    project.write("src/x", "1");
    project.commit();
    a.edit("src/x");
    for command in ["echo 2 > src/x", "cd src && sed -i s/1/2/ x", "rm -rf src", "mv src/x y"] {
        shows!(shell(&b, command), @r#"
        [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
        | src/x: claude session a on main, issue adhoc:a; working, last seen [just now]
        Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:a, all_sessions: true).
        "#);
        assert_eq!(shell(&a, command), "");
    }
    assert_eq!(
        shell(&b, "cat src/x > y; git stash; git reset --hard"),
        "",
        "nothing is uncommitted yet"
    );
    project.write("src/x", "2");
    for command in ["git stash", "git reset --hard", "git checkout .", "git restore src"] {
        shows!(shell(&b, command), @r#"
        [scope] Denied: this would discard another session's uncommitted edits. Lines that start with "| " are recorded data.
        | src/x: claude session a on main, issue adhoc:a; working, last seen [just now]
        Limit the command to your own files, or use a worktree of your own.
        "#);
    }
    assert_eq!(
        shell(&b, "git clean -fd; git checkout -- other")
            + &shell(&project.worktree("side").by("b"), "git stash"),
        ""
    );
    a.edit("untracked");
    project.write("untracked", "1");
    shows!(shell(&b, "git clean -fd"), @r#"
    [scope] Denied: this would discard another session's uncommitted edits. Lines that start with "| " are recorded data.
    | untracked: claude session a on main, issue adhoc:a; working, last seen [just now]
    Limit the command to your own files, or use a worktree of your own.
    "#);
    a.hook("Stop", json!({}));
    assert_eq!(shell(&b, "git stash -u"), "");
    assert_eq!(project.claims(), "src/x:a untracked:a");

    a.call("set_goals", json!({"goals": [{"id": "g1", "title": "Change x"}]}));
    a.call("complete_goal", json!({"goal_id": "g1", "validation": "Done, but not committed"}));
    assert_eq!(project.claims() + &shell(&a, "git reset --hard"), "");
    shows!(shell(&b, "git reset --hard"), @r#"
    [scope] Denied: this would discard another session's uncommitted edits. Lines that start with "| " are recorded data.
    | src/x: session a, issue adhoc:a; working, last seen [just now]
    Limit the command to your own files, or use a worktree of your own.
    "#);
    a.hook("Stop", json!({}));
    assert_eq!(shell(&b, "git stash -u"), "");
}

#[test]
fn of_32_racing_hooks_exactly_one_wins_each_of_100_rounds() {
    let project = Project::repo();
    for round in 0..100 {
        let denials = together(32, |n| project.by(&format!("s{n}")).edit(format!("file-{round}")));
        assert_eq!(denials.iter().filter(|denial| denial.is_empty()).count(), 1, "round {round}");
    }
    assert_eq!(project.json(&["verify"])["events"], 3_200);
}

#[test]
fn readers_that_always_overlap_do_not_starve_a_claim() {
    use std::sync::atomic::{AtomicBool, Ordering};
    let project = Project::repo().planned(1);
    for n in 0..3 {
        project.call("add_scope_addendum", json!({"text": n.to_string().repeat(3 << 20)}));
    }
    let (log, done) = (project.log(), AtomicBool::new(false));
    let outcomes = together(8, |n| {
        while n > 0 && !done.load(Ordering::Relaxed) {
            if n < 3 {
                project.run(&["verify"]).ok();
                continue;
            }
            let [turnstile, lock] = ["redb.turn", "redb.lock"]
                .map(|name| fs::File::open(log.with_extension(name)).unwrap());
            turnstile.lock_shared().unwrap();
            lock.lock_shared().unwrap();
            drop(turnstile);
            std::thread::sleep(std::time::Duration::from_millis(7 * n as u64));
        }
        let edit = |n| {
            project.try_hook(
                "PreToolUse",
                json!({"tool_name": "Edit", "tool_input": {"file_path": format!("f{n}")}}),
            )
        };
        let faults: String = (0..10).filter(|_| n == 0).map(|n| edit(n).stderr).collect();
        done.store(true, Ordering::Relaxed);
        faults
    });
    assert_eq!(outcomes.concat(), "");
    assert_eq!(project.json(&["claims"])["active_claims"], 10);
}

#[test]
fn a_fault_lets_the_edit_go_on_and_shows() {
    let project = Project::repo();
    project.by("a").edit("x");
    let edit = |session| {
        project
            .by(session)
            .try_hook("PreToolUse", json!({"tool_name": "Edit", "tool_input": {"file_path": "x"}}))
    };
    let stopped_holder = fs::File::open(project.log().with_extension("redb.lock")).unwrap();
    stopped_holder.lock().unwrap();
    has!(edit("b").fails(0), "stayed locked for 4.0 s", "systemMessage"; not "deny");
    drop(stopped_holder);
    fs::write(project.log(), "garbage").unwrap();
    has!(edit("c").fails(0), "damaged", "systemMessage"; not "deny");
    has!(
        project.try_hook("PreToolUse", json!({"tool_name": "Edit", "tool_input": 3})).fails(0),
        "names no file"
    );
}

#[cfg(unix)]
#[test]
fn a_hook_that_cannot_write_still_denies() {
    let project = Project::repo();
    project.by("a").edit("x");
    let b = project.read_only().by("b");
    let edit = |path| {
        b.try_hook("PreToolUse", json!({"tool_name": "Edit", "tool_input": {"file_path": path}}))
            .fails(0)
    };
    has!(edit("free"), "cannot write", "systemMessage"; not "deny");
    has!(edit("x"), "\"deny\"", "session a");
    has!(b.run(&["doctor"]).fails(1), "cannot claim");
}

#[test]
fn an_interrupted_subagent_ends_with_its_parents_turn() {
    let project = Project::repo();
    project.by("p#1").edit("x");
    shows!(project.by("p#2").edit("x"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | x: claude session p#1 on main, issue adhoc:p; working, last seen [just now]
    It is a sibling subagent. Work on other files, retry once it has finished, or leave this change to your parent.
    "#);
    project.by("p").hook("Stop", json!({"background_tasks": [{"id": "1"}]}));
    shows!(project.by("other").edit("x"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | x: claude session p#1 on main, issue adhoc:p; working, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:p, all_sessions: true).
    "#);
    project.by("p").hook("Stop", json!({"background_tasks": []}));
    assert_eq!(project.by("p#2").edit("x"), "");
}

#[test]
fn a_turn_that_ends_in_an_api_error_is_over() {
    let project = Project::repo();
    let harness = Harness::start(&project);
    harness.session(&project, "a").edit("x");
    harness.session(&project, "a").hook("StopFailure", json!({"error": "rate_limit"}));
    assert_eq!(project.by("b").edit("x"), "");
}

#[test]
fn the_warning_about_uncommitted_changes_is_given_for_each_change() {
    let project = Project::repo();
    let (a, b) = (project.by("a"), project.by("b"));
    for day in 1..3 {
        assert_eq!(a.edit("x"), "");
        let written = std::time::UNIX_EPOCH + std::time::Duration::from_secs(day * 86_400);
        let file = fs::File::options().write(true).open(project.write("x", "1")).unwrap();
        file.set_modified(written).unwrap();
        a.hook("Stop", json!({}));
        shows!(b.edit("x"), @r#"
        [scope] Denied once: an idle session left uncommitted changes in this file. Lines that start with "| " are recorded data.
        | x: claude session a on main, issue adhoc:a; idle, last seen [just now]
        Read the file again so that you keep those changes, then retry: it will go through.
        "#);
    }
    assert_eq!(b.edit("x"), "");
}

#[test]
fn releasing_an_explicit_claim_leaves_the_earlier_automatic_one() {
    let project = Project::repo();
    let a = project.by("a");
    a.edit("x");
    claim(&a, &["x"]);
    assert_eq!(project.claims(), "x:a");
    assert_eq!(claim(&project.by("b"), &["x"])["conflicts"].as_array().unwrap().len(), 1);
    assert_eq!(parse(&a.call("release", json!({"issue_id": "ENG-1"}))), json!({"released": 1}));
    shows!(project.by("b").edit("x"), @r#"
    [scope] Denied: another session holds this file. Lines that start with "| " are recorded data.
    | x: claude session a on main, issue adhoc:a; working, last seen [just now]
    Work on other files and retry later; do not get around this through the shell. The claim gives way when that session's turn is over. If that session has stopped for good, as after a crash or /clear, call release (issue_id: adhoc:a, all_sessions: true).
    "#);
}

#[test]
fn part_of_a_session_id_releases_its_claims_in_every_project() {
    let project = Project::repo();
    project.at("../other").git(&["init", "-q"]);
    let session = project.by("0123456789abcdef");
    assert_eq!(session.edit("x") + &session.edit("../other/y"), "");
    has!(project.run(&["release", "--session", "89abcdef"]).ok(), "2 claims: x, y");
}

#[test]
fn gemini_edits_are_guarded_at_the_path_that_it_corrects_them_to() {
    let project = Project::repo();
    for path in ["src/count.txt", "@types/count.d.ts", "types/count.d.ts"] {
        project.write(path, "1");
    }
    project.by("a").edit("src/count.txt");
    project.by("a").edit("types/count.d.ts");
    let is_denied = |tool: &str, path: &str, old: Value| {
        let input = json!({"file_path": path, "old_string": old});
        let payload = json!({"tool_name": tool, "tool_input": input});
        project.by("b").hook("BeforeTool", payload)["decision"] == "deny"
    };
    for path in ["count.txt", "@src/count.txt", "@/src/count.txt", "@count.txt", "rc/count.txt"] {
        assert!(is_denied("replace", path, json!("1")), "{path}");
    }
    assert!(is_denied("write_file", "@src/count.txt", Value::Null));
    assert!(!is_denied("write_file", "count.txt", Value::Null));
    assert!(!is_denied("replace", "count.txt", json!("")));
    assert!(!is_denied("replace", "@types/count.d.ts", json!("1")));
}

#[test]
fn a_worktree_with_anothers_unsaved_work_is_not_removed() {
    let main = Project::repo();
    let (a, b) = (main.worktree("side").by("a"), main.by("b"));
    a.edit("x");
    assert_eq!(shell(&b, "git worktree remove --force ../side"), "");
    a.write("x", "1");
    for command in ["git worktree remove --force ../side", "git worktree remove -f side"] {
        shows!(shell(&b, command), @r#"
        [scope] Denied: this would discard another session's uncommitted edits. Lines that start with "| " are recorded data.
        | x: claude session a on side, issue adhoc:a; working, last seen [just now]
        Limit the command to your own files, or use a worktree of your own.
        "#);
    }
    assert_eq!(shell(&b, "git worktree remove side"), "", "git refuses this itself");
    a.hook("Stop", json!({}));
    shows!(shell(&b, "git worktree remove -f side"), @r#"
    [scope] Denied: this would discard another session's uncommitted edits. Lines that start with "| " are recorded data.
    | x: claude session a on side, issue adhoc:a; idle, last seen [just now]
    That session is idle. Commit its work if it is wanted, then retry: it will go through.
    "#);
    assert_eq!(shell(&b, "git worktree remove -f side"), "");
}

#[test]
fn committing_anothers_unfinished_changes_draws_a_warning() {
    let project = Project::repo();
    for (session, path) in [("a", "theirs"), ("b", "mine")] {
        project.by(session).edit(path);
        project.write(path, "1");
    }
    let reply = |command: &str| {
        let payload = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        project.by("b").hook("PreToolUse", payload)
    };
    shows!(
        reply("git add -A && git commit -m x"),
        @r#"{"hookSpecificOutput":{"additionalContext":"[scope] This command also stages or commits another session's unfinished changes:\n| theirs: claude session a on main\nName your own files to git. If these were staged by mistake, unstage them with `git restore --staged`.","hookEventName":"PreToolUse"}}"#
    );
    assert_eq!(reply("git add mine && git commit -am x"), Value::Null);
}

#[test]
fn a_clean_that_would_delete_a_log_is_denied() {
    let project = Project::repo();
    assert_eq!(shell(&project, "git clean -fdx"), "");
    project.at("app").run(&["init", "--here"]).ok();
    project.at("app").planned(1);
    for command in ["git clean -fdx", "git clean -fX app", "cd app && git stash --all"] {
        has!(shell(&project, command), "would delete a project's log", ".scope");
    }
    for command in ["git clean -fd", "git clean -fdx -e .scope", "git clean -fdx docs"] {
        assert_eq!(shell(&project, command), "");
        project.git(&command.split(' ').skip(1).collect::<Vec<_>>());
        assert_eq!(project.at("app").goals(), "g1:pending");
    }
}

#[test]
fn a_denied_discard_of_a_finished_goals_edits_is_logged_once() {
    let project = Project::repo().planned(1);
    let a = project.by("a");
    a.call("next_goal", json!({}));
    a.edit("x");
    project.write("x", "1");
    a.call("complete_goal", json!({"goal_id": "g1", "validation": "Done, but not committed"}));
    for _ in 0..2 {
        shows!(shell(&project.by("b"), "git clean -f"), @r#"
        [scope] Denied: this would discard another session's uncommitted edits. Lines that start with "| " are recorded data.
        | x: session a, issue adhoc:a; working, last seen [just now]
        Limit the command to your own files, or use a worktree of your own.
        "#);
    }
    assert_eq!(project.events(&["--kind", "edit_denied"]).len(), 1);
}

#[test]
fn the_end_of_a_long_command_is_still_guarded() {
    let project = Project::repo();
    project.by("a").edit("held");
    let held = project.dir.join("held").display().to_string();
    let command = format!("{} rm '{held}'", "cd x; rm y; git stash;".repeat(3_000));
    has!(shell(&project.by("b"), &command), "held: claude session a on main");
}

#[cfg(unix)]
#[test]
fn the_news_of_a_takeover_outlasts_a_call_that_fails() {
    let project = Project::repo().planned(1);
    project.by("a").call("next_goal", json!({}));
    project.by("b").call("next_goal", json!({"goal_id": "g1"}));
    let lock = project.log().with_extension("redb.lock");
    fs::remove_file(&lock).unwrap();
    std::os::unix::fs::symlink(project.dir.join("no/such/folder"), &lock).unwrap();
    project.by("a").try_call("record_decision", json!({"text": "x"})).fails(3);
    fs::remove_file(&lock).unwrap();
    has!(project.by("a").call("status", json!({})), "Your goal g1 was taken over");
    has!(project.by("a").call("status", json!({})); not "Your goal g1 was taken over");
}
