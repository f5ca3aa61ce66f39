//! `scope land`.

use std::fs;

use serde_json::json;

use crate::landing::with_settings;
use crate::support::{Project, has, shows, together};

/// A completed goal that has committed one file on a branch of its own.
fn done(main: &Project, branch: &str, goal: &str, file: &str, content: &str) -> Project {
    let agent = main.working_on(branch, goal);
    agent.save(file, content);
    agent.finish(goal);
    agent
}

fn runs(project: &Project) -> usize {
    project.events(&["--kind", "task_started"]).len()
}

/// So that the agent of `g1` is not handed it.
fn hold_back_g2(main: &Project) -> Project {
    main.working_on("b", "g2")
}

#[test]
fn goals_land_in_turn_and_only_new_content_is_checked() {
    let main = with_settings("");
    let b = hold_back_g2(&main);
    let a = done(&main, "a", "g1", "one", "1\n");
    b.save("two", "2\n");
    b.finish("g2");
    main.write("scratch", "not in the way");
    shows!(main.run(&["land"]).ok(), @"
    Checking g1 with the target.
    Landed g1 on main at [hex]. Passed: scope:test.
    Checking g2 with the target.
    scope:test succeeded in [a while]: 1 test passed
    Landed g2 on main at [hex]. Passed: scope:test.
    ");
    assert_eq!(
        (runs(&main), main.tip("main^1"), main.tip("main")),
        (3, a.tip("HEAD"), b.tip("HEAD"))
    );
    assert_eq!(main.git(&["status", "--porcelain"]), "?? scratch\n");
    let event = &main.events(&["--kind", "goal_landed"])[1]["data"];
    assert_eq!(
        [&event["commit"], &event["receipts"][0]["task"]],
        [&json!(main.tip("main")), &json!("scope:test")]
    );
    assert_eq!(main.run(&["land", "g2"]).ok(), "g2 has already landed on main.\n");
    assert_eq!(main.json(&["land"]), json!({"into": "main", "landings": []}));
    main.run(&["verify"]).ok();
}

#[test]
fn a_goal_that_fails_with_the_target_goes_back_to_work() {
    let main = with_settings("");
    let b = hold_back_g2(&main);
    done(&main, "a", "g1", "tests/no_two", "! test -e two\n");
    b.save("two", "2\n");
    b.finish("g2");
    main.run(&["land", "g1"]).ok();
    let green = main.tip("main");
    has!(main.run(&["land", "g2"]).fails(1), "Sent g2 back to work", "scope:test fails in no_two");
    assert_eq!((main.tip("main"), main.goal("g2")["status"].clone()), (green, json!("pending")));
    has!(b.call("next_goal", json!({"goal_id": "g2"})), "Sent back by", "no_two");
    b.git(&["mv", "two", "second"]);
    b.commit();
    has!(b.finish("g2"), "(verified");
    b.run(&["land"]).ok();
    assert!(main.dir.join("second").exists());
    has!(main.run(&["goal", "show", "g2", "--diff"]).ok(), "second"; not "no_two");
}

#[test]
fn a_conflict_goes_back_to_work_and_leaves_no_merge_half_done() {
    let main = with_settings("");
    let a = done(&main, "a", "g1", "notes", "mine\n");
    let (target, branch) = (main.save("notes", "theirs\n"), a.tip("HEAD"));
    has!(main.run(&["land", "g1"]).fails(1), "conflicts with main in notes");
    assert_eq!(
        [main.tip("main"), a.tip("HEAD"), a.git(&["status", "--porcelain"])],
        [target, branch, "".into()]
    );
    has!(a.call("status", json!({})), "conflicts with main in notes");
}

#[test]
fn what_is_uncommitted_doubted_or_unfinished_does_not_land() {
    let main = with_settings("");
    let (a, before) = (main.working_on("a", "g1"), main.tip("main"));
    let land = || main.run(&["land", "g1"]);
    has!(land().fails(1), "g1 is not completed");
    a.write("new", "work\n");
    a.call("complete_goal", json!({"goal_id": "g1", "validation": "no", "force": true}));
    has!(land().fails(1), "uncommitted work", "new");
    a.commit();
    has!(land().fails(1), "nobody has accepted", "scope goal accept g1");
    main.run(&["goal", "accept", "g1"]).ok();
    let commit = a.save("half", "of g2\n");
    has!(land().fails(1), "goal g2, which is not completed", &commit[..12]);
    assert_eq!(main.tip("main"), before);
    a.finish("g2");
    has!(land().ok(), "Landed g1, g2 on main");
}

#[test]
fn an_unfinished_goal_does_not_land_with_a_branch_that_has_merged_it() {
    let main = with_settings("");
    hold_back_g2(&main).save("half", "of g2\n");
    let a = main.working_on("a", "g1");
    a.git(&["merge", "b"]);
    a.save("new", "work\n");
    a.finish("g1");
    main.git(&["worktree", "remove", "../b"]);
    has!(main.run(&["land", "g1"]).fails(1), "goal g2, which is not completed");
}

#[test]
fn a_failure_that_was_accepted_lands_and_a_new_one_does_not() {
    let main = with_settings("");
    let (b, c) = (hold_back_g2(&main), main.worktree("c").by("c"));
    let a = main.working_on("a", "g1");
    a.save("tests/known", "false\n");
    a.save("tests/no_three", "! test -e three\n");
    a.call("task_run", json!({"task_id": "scope:test"}));
    a.call("complete_goal", json!({"goal_id": "g1", "validation": "no", "force": true}));
    main.run(&["goal", "accept", "g1"]).ok();
    has!(main.run(&["land", "g1"]).ok(), "Failed as accepted: scope:test");
    b.save("two", "2\n");
    b.finish("g2");
    main.run(&["land", "g2"]).ok();
    c.call("next_goal", json!({"goal_id": "g3"}));
    c.save("three", "3\n");
    c.finish("g3");
    has!(main.run(&["land", "g3"]).fails(1), "fails in no_three (job");
}

#[test]
fn the_targets_checkout_is_not_moved_over_anybodys_files() {
    let main = with_settings("");
    let a = done(&main, "a", "g1", "notes", "new\n");
    let notes = main.write("notes", "being edited\n");
    has!(main.run(&["land", "g1"]).fails(1), "would overwrite changes to notes");
    assert_eq!(fs::read_to_string(&notes).unwrap(), "being edited\n");
    main.git(&["checkout", "notes"]);
    main.by("b").call("claim", json!({"issue_id": "X-1", "file_paths": ["notes"]}));
    has!(main.run(&["land", "g1"]).fails(1), "which session b on main holds");
    main.git(&["checkout", "-q", "-b", "elsewhere"]);
    main.run(&["land", "g1"]).ok();
    assert_eq!(main.tip("main"), a.tip("HEAD"));
    assert_ne!(fs::read_to_string(&notes).unwrap(), "new\n");
}

#[test]
fn a_target_that_moves_during_the_checks_is_merged_again() {
    let main = with_settings("");
    let sneak = "if rm ../sneak 2>/dev/null; then cd '../my project'; echo x >sneaked; git add sneaked; \
        git -c user.name=t -c user.email=t@example.invalid commit -qm sneak; fi\n";
    done(&main, "a", "g1", "tests/sneak", sneak);
    main.save("other", "so that there is a merge\n");
    main.write("../sneak", "");
    let landed = main.json(&["land", "g1"]);
    assert_eq!((runs(&main), &landed["landings"][0]["commit"]), (3, &json!(main.tip("main"))));
    assert!(main.dir.join("sneaked").exists() && main.dir.join("tests/sneak").exists());
}

#[test]
fn several_at_once_take_turns() {
    let main = with_settings("");
    let ids = ["p", "q", "r", "s"];
    let agents = ids.map(|id| {
        main.run(&["goal", "add", id, "--id", id]).ok();
        main.working_on(id, id)
    });
    for (agent, id) in agents.iter().zip(ids) {
        agent.save(id, id);
        agent.finish(id);
    }
    together(4, |at| agents[at].run(&["land"]).ok());
    assert_eq!((runs(&main), ids.map(|it| main.dir.join(it).exists())), (7, [true; 4]));
}

#[cfg(unix)]
#[test]
fn after_a_kill_at_any_step_the_next_run_carries_on() {
    // Each of git's hooks ends `scope land` the first time that it runs in one of the checkouts.
    for (hook, folder) in
        [("post-merge", "a"), ("reference-transaction", "project"), ("post-merge", "project")]
    {
        let main = with_settings("");
        let a = done(&main, "a", "g1", "new", "work\n");
        let old = main.save("other", "so that there is a merge\n");
        let script = format!(
            "#!/bin/sh\ncase $PWD in *{folder}) kill -9 $(cat ../pid) && rm ../pid;; esac 2>/dev/null\ntrue\n"
        );
        let hook = main.write(&format!(".git/hooks/{hook}"), script);
        fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let mut land = main.program("sh");
        land.args(["-c", "echo $$ >../pid; exec \"$0\" land g1", crate::support::SCOPE]);
        assert_eq!(land.output().unwrap().status.code(), None);
        assert!(main.tip("main") == old || runs(&main) == 2);
        main.run(&["land", "g1"]).ok();
        assert_eq!(
            [main.tip("main"), main.git(&["status", "--porcelain"])],
            [a.tip("HEAD"), "".into()]
        );
        let events = main.events(&["--kind", "goal_landed"]);
        assert_eq!((events.len(), &events[0]["data"]["commit"]), (1, &json!(a.tip("HEAD"))));
    }
}
