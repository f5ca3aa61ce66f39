//! Claims: who is denied, and how claims end.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Harness, Project, has, parse, together};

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
    has!(project.call("status", json!({})), "Claims (3)", "x: session a, claimed for ENG-1");

    let before = project.events(&[]);
    assert_eq!(a.edit("src/z") + &a.edit("x"), "");
    claim(&a, &["x"]);
    assert_eq!(project.events(&[]), before);
    a.hook("Stop", json!({}));
    has!(
        b.edit("src/z"),
        "src/z, in src/: session a, issue ENG-1; idle, last seen",
        "all_sessions"
    );

    assert_eq!(parse(&b.call("release", json!({"issue_id": "ENG-1"}))), json!({"released": 1}));
    assert_eq!(
        parse(&b.call("release", json!({"issue_id": "ENG-1", "all_sessions": true}))),
        json!({"released": 2})
    );
    has!(
        a.refused("claim", json!({"issue_id": "I", "file_paths": vec!["x"; 10_001]})),
        "limit of 10000"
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
        has!(
            b.edit("x"),
            "x: session a, issue ENG-9, goal g1: Goal 1; working, last seen",
            "goal_id: g1"
        );
    }
    has!(a.edit("y"), "issue adhoc:b");
    assert_eq!(project.json(&["claims"])["denials"], 2);

    let patch = "*** Begin Patch\n*** Add File: new\n+x\n*** Update File: old\n*** Move to: x\n*** End Patch";
    has!(b.before_tool("apply_patch", json!({"command": patch})), "session a");
    assert_eq!(project.claims(), "x:a y:b");
    has!(project.run(&["release", "--session", "b"]).ok(), "1 claim: y");
    has!(project.at("sub").run(&["release", "../x", "--issue", "other"]).ok(), "No claim");
    has!(project.at("sub").run(&["release", "../x"]).ok(), "1 claim: x");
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
        has!(project.by("b").edit(path), "session a");
        has!(elsewhere.edit(project.dir.join(path)), "session a");
    }
    assert!(!elsewhere.dir.join(".scope").exists());

    // A second spelling of `.git` is how a disk that ignores case looks.
    let project = Project::repo();
    let _ = symlink(".git", project.dir.join(".GIT"));
    assert_eq!(project.by("a").edit("Src/É.txt"), "");
    has!(project.by("b").edit("src/e\u{301}.TXT"), "Src/É.txt: session a");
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
    has!(
        edit()["hookSpecificOutput"]["additionalContext"],
        "merge conflict",
        "session a on branch main"
    );
    assert_eq!(edit(), Value::Null);
    side.write("scope.toml", "\u{feff}[claims]\r\n\r\nacross_checkouts = \"Deny\"\r\n");
    has!(side.edit("y"), "in another checkout");
    side.write("scope.toml", "[claims]\nacross_checkout = \"deny\"\n");
    has!(side.run(&["doctor"]).fails(1), "scope.toml", "unknown field `across_checkout`");
}

#[test]
fn a_parent_and_its_subagents_share_but_running_siblings_do_not() {
    let project = Project::repo();
    let (parent, one, two) = (project.by("p"), project.by("p#1"), project.by("p#2"));
    claim(&parent, &["y"]);
    assert_eq!(parent.edit("x") + &one.edit("x") + &one.edit("y") + &parent.edit("x"), "");
    has!(two.edit("x"), "p#1");
    has!(two.edit("y"), "p#1");
    one.hook("SubagentStop", json!({}));
    has!(project.by("stranger").edit("x"), "session p,");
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
    has!(b.edit("dirty"), "another session holds");
    a.hook("Stop", json!({}));
    assert_eq!(b.edit("clean"), "");
    for path in ["dirty", "new"] {
        has!(b.edit(path), "uncommitted changes", "retry");
        assert_eq!(b.edit(path), "");
    }
    project.write("scope.toml", "[claims]\nidle = \"deny\"\n");
    has!(b.edit("strict"), "another session holds");
    assert_eq!(project.claims(), "clean:b dirty:b new:b strict:a");
}

#[test]
fn claims_end_with_the_process_the_session_or_the_goal() {
    let project = Project::repo().planned(1);
    let harness = Harness::start(&project);
    let a = harness.session(&project, "a");
    a.edit("x");
    claim(&a, &["y"]);
    has!(project.by("b").edit("y"), "session a");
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
        has!(shell(&b, command), "session a");
        assert_eq!(shell(&a, command), "");
    }
    assert_eq!(
        shell(&b, "cat src/x > y; git stash; git reset --hard"),
        "",
        "nothing is uncommitted yet"
    );
    project.write("src/x", "2");
    for command in ["git stash", "git reset --hard", "git checkout .", "git restore src"] {
        has!(shell(&b, command), "discard", "src/x: session a");
    }
    assert_eq!(
        shell(&b, "git clean -fd; git checkout -- other")
            + &shell(&project.worktree("side").by("b"), "git stash"),
        ""
    );
    a.edit("untracked");
    project.write("untracked", "1");
    has!(shell(&b, "git clean -fd"), "untracked: session a");
    a.hook("Stop", json!({}));
    assert_eq!(shell(&b, "git stash -u"), "");
    assert_eq!(project.claims(), "src/x:a untracked:a");

    a.call("set_goals", json!({"goals": [{"id": "g1", "title": "Change x"}]}));
    a.call("complete_goal", json!({"goal_id": "g1", "validation": "Done, but not committed"}));
    assert_eq!(project.claims() + &shell(&a, "git reset --hard"), "");
    has!(shell(&b, "git reset --hard"), "src/x: session a");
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
    has!(project.by("p#2").edit("x"), "sibling subagent"; not "next_goal");
    project.by("p").hook("Stop", json!({"background_tasks": [{"id": "1"}]}));
    has!(project.by("other").edit("x"), "p#1");
    project.by("p").hook("Stop", json!({"background_tasks": []}));
    assert_eq!(project.by("p#2").edit("x"), "");
}
