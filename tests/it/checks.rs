//! Plans, receipts and the gate. The tasks here are shell commands.
#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, has, parse};

/// Declares a test task for each name and command.
pub fn declare(project: &Project, tasks: &[(&str, &str)]) {
    let task = |(name, command): &(&str, &str)| {
        format!("[[tasks.declare]]\nname = {name:?}\npurpose = \"test\"\ncommand = {command:?}\n")
    };
    project.write("scope.toml", tasks.iter().map(task).collect::<String>());
}

/// A repository whose one task passes while the file `value` says `good`.
pub fn checked() -> Project {
    let project = Project::repo();
    declare(&project, &[("check", "echo looking; grep -q good value")]);
    project.write(".gitignore", "ignored\n");
    project.write("value", "first");
    project.commit();
    project
}

pub fn gate(project: &Project) -> Value {
    parse(&project.call("verification_gate", json!({})))
}

pub fn run(project: &Project, task: &str) -> Value {
    parse(&project.call("task_run", json!({"task_id": task})))
}

#[track_caller]
fn assert_gate(gate: Value, verdict: &str, codes: &[&str]) {
    assert_eq!(json!([gate["verdict"], gate["reason_codes"]]), json!([verdict, codes]), "{gate}");
}

#[test]
fn a_receipt_is_good_for_exactly_the_content_it_ran_on() {
    let project = checked();
    assert_gate(gate(&project), "pending", &["empty_plan"]);
    project.write("value", "evil");
    assert_gate(gate(&project), "pending", &["receipt_missing"]);
    let failure = run(&project, "scope:check");
    assert_eq!(
        json!([failure["outcome"], failure["exit_code"], failure["output_tail"]]),
        json!(["failed", 1, "looking"])
    );
    assert_gate(gate(&project), "failed", &["task_failed"]);

    let value = project.write("value", "good");
    has!(project.run(&["task", "run"]).ok(), "[1/1] scope:check succeeded");
    has!(project.run(&["task", "run"]).ok(), "Every planned task has passed");
    project.write("ignored", "x");
    project.run(&["task", "gate"]).ok();
    project.write("untracked", "x");
    has!(project.run(&["task", "gate"]).fails(1), "stale       scope:check: untracked changed");
    fs::remove_file(project.dir.join("untracked")).unwrap();

    // Long enough for the file's hash to be remembered by its size and times.
    std::thread::sleep(std::time::Duration::from_millis(2_100));
    assert_gate(gate(&project), "passed", &[]);
    let modified = fs::metadata(&value).unwrap().modified().unwrap();
    project.write("value", "evil");
    fs::File::open(&value).unwrap().set_modified(modified).unwrap();
    assert_gate(gate(&project), "failed", &["task_failed"]);
    project.write("value", "good");
    assert_gate(gate(&project), "passed", &[]);

    let public = [
        project.run(&["replay", "--json"]).ok(),
        project.call("task_list", json!({})),
        project.call("task_plan", json!({})),
    ];
    has!(public.concat(); not "grep", "looking", project.dir.display());
}

#[test]
fn the_newest_result_for_the_same_content_wins() {
    let project = Project::repo();
    declare(&project, &[("flaky", "test -e ../up")]);
    let up = project.write("../up", "");
    run(&project, "scope:flaky");
    fs::remove_file(up).unwrap();
    run(&project, "scope:flaky");
    assert_gate(gate(&project), "failed", &["task_failed"]);
}

#[test]
fn an_edit_during_the_run_gives_no_pass() {
    let project = Project::new();
    declare(&project, &[("check", "test -e scope.toml && echo x >> value")]);
    assert_eq!(run(&project, "scope:check")["inputs_unchanged"], false);
    has!(gate(&project), "\"verdict\":\"stale\"", "value changed during or after the run");
    fs::remove_file(project.dir.join("value")).unwrap();
    assert_gate(gate(&project), "stale", &["receipt_stale"]);
}

#[test]
fn what_a_caller_hands_in_is_checked_and_never_trusted() {
    let project = checked();
    project.write("value", "evil");
    let gate_with = |arguments| parse(&project.call("verification_gate", arguments));
    let mut forged = run(&project, "scope:check");
    forged["outcome"] = json!("succeeded");
    assert_gate(
        gate_with(json!({"receipts": [forged]})),
        "failed",
        &["task_failed", "receipt_unknown"],
    );

    let old_plan = parse(&project.call("task_plan", json!({})));
    project.write("value", "good");
    let plan = parse(&project.call("task_plan", json!({})));
    has!(
        project.refused("task_run", json!({"task_id": "scope:check", "manifest_digest": "00"})),
        "stale"
    );
    has!(project.refused("task_run", json!({"task_id": "check; rm value"})), "no task");
    let receipt = parse(&project.call(
        "task_run",
        json!({"taskId": "scope:check", "manifestDigest": plan["tasks"][0]["manifest_digest"]}),
    ));
    assert_gate(
        gate_with(json!({"receipts": [receipt], "planDigest": plan["plan_digest"]})),
        "passed",
        &[],
    );
    assert_gate(
        gate_with(json!({"plan_digest": old_plan["plan_digest"]})),
        "stale",
        &["plan_changed"],
    );
    assert_gate(gate_with(json!({"receipts": [{"job_id": "999"}]})), "stale", &["receipt_unknown"]);

    project.write("package.json", "{broken");
    run(&project, "scope:check");
    assert_gate(gate(&project), "pending", &["discovery_diagnostics"]);
}

#[test]
fn members_are_judged_apart_and_a_short_list_hides_nothing() {
    let project = Project::repo();
    project.write("package.json", r#"{"workspaces": ["*"]}"#);
    let mut tasks = String::new();
    for member in ["a", "b"] {
        project.write(&format!("{member}/package.json"), format!(r#"{{"name": "{member}"}}"#));
        tasks += &format!(
            "[[tasks.declare]]\nname = \"t\"\npurpose = \"test\"\nworkspace = \"{member}\"\ncommand = \"test -e package.json\"\n"
        );
    }
    project.write("scope.toml", tasks);
    project.commit();
    project.write("a/x", "1");
    run(&project, "scope:t@a");
    assert_gate(gate(&project), "passed", &[]);
    project.write("b/x", "1");
    let gate = parse(&project.call("verification_gate", json!({"changed_files": ["a/x"]})));
    assert_eq!(
        json!([gate["missing_task_ids"], gate["stale_task_ids"]]),
        json!([["scope:t@b"], []])
    );
    assert_gate(gate, "pending", &["receipt_missing", "unlisted_changes"]);
    assert_eq!(
        project.at("b").json(&["task", "plan", "--changed", "x"])["affected_workspaces"]
            .as_array()
            .unwrap()
            .last()
            .unwrap(),
        "b"
    );
}

#[test]
fn the_gate_judges_the_callers_checkout_and_not_the_servers() {
    let main = checked();
    let side = main.worktree("side");
    main.write("value", "good");
    side.write("value", "evil");
    run(&main, "scope:check");
    let from_side =
        |tool| parse(&main.call(tool, json!({"workspace": side.dir, "task_id": "scope:check"})));
    assert_gate(from_side("verification_gate"), "pending", &["receipt_missing"]);
    assert_eq!(from_side("task_run")["outcome"], "failed");
    side.write("value", "good");
    assert_gate(gate(&side), "passed", &[]);
}

#[test]
fn changes_count_from_the_goals_start_or_from_a_base() {
    let project = checked().planned(1);
    let planned = |options: &[&str]| {
        project.json(&[&["task", "plan"], options].concat())["tasks"].as_array().unwrap().len()
    };
    project.write("value", "before");
    project.commit();
    assert_eq!([planned(&[]), planned(&["--base", "HEAD~"]), planned(&["--all"])], [0, 1, 1]);
    project.call("next_goal", json!({}));
    project.write("value", "after");
    project.commit();
    assert_eq!(planned(&[]), 1);
    has!(project.run(&["task", "plan", "--base=--output=x"]).fails(1), "no revision");
}

#[test]
fn a_failed_prerequisite_blocks_and_a_missing_program_is_unavailable() {
    let project = Project::new();
    project.write(
        "scope.toml",
        r#"
        [[tasks.declare]]
        name = "second"
        purpose = "test"
        command = "touch ran"
        depends_on = ["scope:first"]
        [[tasks.declare]]
        name = "first"
        purpose = "test"
        command = ["no-such-program"]
    "#,
    );
    has!(
        project.run(&["task", "run"]).fails(1),
        "[1/2] scope:first unavailable",
        "[2/2] scope:second not run",
        "prerequisite scope:first"
    );
    assert!(!project.dir.join("ran").exists());
}

#[test]
fn a_sandbox_that_cannot_write_the_log_is_told_before_anything_runs() {
    let project = Project::repo().planned(1);
    declare(&project, &[("check", "touch ../ran")]);
    has!(
        project.read_only().run(&["task", "run", "scope:check"]).fails(3),
        "nothing was run",
        "writable_roots"
    );
    assert!(!project.home.join("ran").exists());
}

#[test]
fn search_ranks_tasks_and_tools() {
    let project = checked();
    let first = |query| {
        parse(&project.call("capability_search", json!({"query": query})))["results"][0]["id"]
            .clone()
    };
    assert_eq!(
        [first("tests"), first("record a decision"), first("zebra")],
        [json!("scope:check"), json!("record_decision"), Value::Null]
    );
}
