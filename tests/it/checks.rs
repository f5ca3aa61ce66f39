//! Plans, receipts and the gate. The tasks here are shell commands.
#![cfg(unix)]

use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::mcp::converse;
use crate::support::{Project, SCOPE, has, parse, shows};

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

/// Fails, where it would otherwise hang, after a minute or so.
#[track_caller]
pub fn wait_until(mut is_so: impl FnMut() -> bool) {
    for _ in 0..600 {
        if is_so() {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("it never happened");
}

#[track_caller]
fn assert_gate(gate: Value, verdict: &str, codes: &[&str]) {
    assert_eq!(json!([gate["verdict"], gate["reason_codes"]]), json!([verdict, codes]), "{gate}");
}

#[test]
fn a_receipt_is_good_for_exactly_the_content_it_ran_on() {
    let project = checked();
    project.write("value", "evil");
    assert_gate(gate(&project), "pending", &["receipt_missing"]);
    let failure = run(&project, "scope:check");
    assert_eq!(
        json!([failure["outcome"], failure["exit_code"], failure["output_tail"]]),
        json!(["failed", 1, "looking"])
    );
    assert_gate(gate(&project), "failed", &["task_failed"]);

    let value = project.write("value", "good");
    shows!(project.run(&["task", "run"]).ok(), @"[1/1] scope:check succeeded in [a while]");
    shows!(project.run(&["task", "run"]).ok(), @"Every planned task has passed on this content.");
    project.write("ignored", "x");
    project.run(&["task", "gate"]).ok();
    project.write("untracked", "x");
    shows!(project.run(&["task", "gate"]).fails(1), @"
    stale       scope:check: untracked changed
    Gate: stale, for 2 changed files since the last commit. `scope task run` runs what is needed.
    ");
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

    let log = project.run(&["replay", "--json"]).ok();
    has!(log; not "grep", "looking", project.dir.display());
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
    shows!(
        gate(&project),
        @r#"{"changes":"everything, as what changed is not known","diagnostics":[],"doubts":[],"evidence":[],"failed_task_ids":[],"missing_task_ids":[],"next":"task_run each missing, stale or failed task, in the order of required_task_ids","next_task_ids":["scope:check"],"plan_digest":"[hex]","reason_codes":["receipt_stale"],"remarks":[],"required_task_ids":["scope:check"],"running_task_ids":[],"skipped_task_ids":[],"stale_because":{"scope:check":"value changed during or after the run; if the task writes it, ignore it or list it under outputs in scope.toml"},"stale_task_ids":["scope:check"],"unchecked":[],"verdict":"stale"}"#
    );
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
    shows!(
        project.refused("task_run", json!({"task_id": "scope:check", "manifest_digest": "00"})),
        @"scope: the manifest_digest is stale: the definition of scope:check has changed. Call task_list again, or leave the digest out"
    );
    shows!(
        project.refused("task_run", json!({"task_id": "check; rm value"})),
        @r#"scope: no task "check; rm value" is declared. task_list, or `scope task list`, gives the ids"#
    );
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
    project.call("next_goal", json!({}));
    assert_eq!([planned(&[]), planned(&["--base", "HEAD~"]), planned(&["--all"])], [0, 1, 1]);
    project.write("value", "after");
    project.commit();
    assert_eq!(planned(&[]), 1);
    shows!(
        project.run(&["task", "plan", "--base=--output=x"]).fails(1),
        @r#"scope: git knows no revision "--output=x" here"#
    );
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
    shows!(project.run(&["task", "run"]).fails(1), @"
    [1/2] scope:first unavailable (its program could not be started: entity not found) in [a while]
    | no-such-program was not found on PATH
    `scope task output 1` has more.
    [2/2] scope:second not run: task scope:second is blocked: its prerequisite scope:first has failed on this content. Fix that and run it first
    ");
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

/// The task puts a folder in the place of the log's lock, and notes its runner's pid. Returns a way
/// to undo that.
fn run_while_the_log_shuts(project: &Project) -> impl FnOnce() {
    declare(project, &[("check", "echo $PPID > ../runner; rm \"$LOCK\"; mkdir \"$LOCK\"")]);
    let lock = project.log().with_extension("redb.lock");
    let said = project.with("LOCK", &lock).run(&["task", "run"]).fails(3);
    has!(said, "cannot write", "The receipt of job 1 is kept");
    move || fs::remove_dir(lock).unwrap()
}

#[test]
fn a_sandbox_that_shuts_the_log_for_a_while_loses_no_receipt() {
    let project = Project::repo();
    run_while_the_log_shuts(&project)();
    // `replay` only reads, so this is the runner's own next attempt.
    wait_until(|| project.events(&[]).len() == 2);
    assert_gate(gate(&project), "passed", &[]);
    assert_eq!(project.events(&[]).len(), 2);
}

#[test]
fn a_sandbox_that_shuts_the_log_until_the_runner_is_gone_loses_no_receipt() {
    let project = Project::repo();
    let reopen = run_while_the_log_shuts(&project);
    let runner = fs::read_to_string(project.home.join("runner")).unwrap().trim().parse().unwrap();
    kill_process(Pid::from_raw(runner).unwrap(), Signal::KILL).unwrap();
    reopen();
    assert_eq!(project.events(&[]).len(), 1);
    assert_gate(gate(&project), "passed", &[]);
    assert_eq!(project.events(&[])[1]["data"]["outcome"], "succeeded");
    assert_eq!(fs::read_dir(project.log().with_extension("redb.receipts")).unwrap().count(), 0);
}

#[test]
fn what_jobs_leave_is_bounded_in_bytes_and_nothing_else_is_removed() {
    let project = checked();
    project.write("value", "good");
    run(&project, "scope:check");
    let shelf = project.dir.join(".git/scope/log.redb.tasks");
    let lists = || {
        let paths = fs::read_dir(&shelf).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|it| it == "list"))
    };
    let age = |file: fs::File, seconds| {
        file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).unwrap()
    };
    lists().for_each(|used_again| age(fs::File::open(used_again).unwrap(), 0));
    let theirs = ["../log.redb.damaged-1", "../log.redb.set-aside-1", "notes.txt"];
    let ours = ["hashes-gone", "aa.list", "90.out", "bb.list", "91.out", "cc.list"];
    for (seconds, name) in (1..).zip(theirs.iter().chain(&ours)) {
        let file = fs::File::create(shelf.join(name)).unwrap();
        file.set_len(33_330_000).unwrap();
        age(file, seconds);
    }
    run(&project, "scope:check");
    let is_kept = |name: &str| shelf.join(name).exists();
    assert_eq!(theirs.map(is_kept), [true; 3]);
    assert_eq!(ours.map(is_kept), [false, false, false, false, true, true]);
    project.write("value", "other");
    assert_eq!(gate(&project)["stale_because"]["scope:check"], "value changed");
}

#[test]
fn a_task_under_a_git_hook_cannot_reach_the_hooks_repository() {
    let main = Project::repo();
    let project = main.worktree("side");
    let test = "env > ../seen; cd .. && mkdir scratch && cd scratch && git init -q && \
                git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m stray";
    declare(&project, &[("check", test)]);
    let hook = main.write(".git/hooks/pre-commit", format!("#!/bin/sh\n'{SCOPE}' task run\n"));
    fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    project.commit();
    assert_eq!(project.git(&["log", "--all", "--format=%s"]), "work\nwork\n");
    assert_eq!(main.git(&["config", "core.bare"]), "false\n");
    assert_eq!(project.at("../scratch").git(&["log", "--format=%s"]), "stray\n");

    // Every one that this git knows of, with a value that would mislead scope's own git too.
    let names = project.git(&["rev-parse", "--local-env-vars"]);
    let value = |name| match name {
        "GIT_CONFIG_COUNT" => "0",
        "GIT_CONFIG_PARAMETERS" => "'a.b=c'",
        _ => "../nowhere",
    };
    let hooked = names.lines().fold(project.clone(), |it, name| it.with(name, value(name)));
    let hooked = hooked.with("GIT_GLOB_PATHSPECS", "1");
    declare(&project, &[("check", "env > ../seen")]);
    let seen = || {
        hooked.run(&["task", "run"]).ok();
        let seen = fs::read_to_string(project.home.join("seen")).unwrap();
        names.lines().filter(|name| seen.contains(&format!("{name}="))).collect::<Vec<_>>()
    };
    assert_eq!(seen(), [""; 0]);
    shows!(hooked.json(&["task", "plan"])["changes"], @r#""1 changed file since the last commit""#);
    append(&project, "env = ['GIT_CONFIG_COUNT']\n");
    assert_eq!(seen(), ["GIT_CONFIG_COUNT"]);
}

fn append(project: &Project, text: &str) {
    project.write("scope.toml", fs::read_to_string(project.dir.join("scope.toml")).unwrap() + text);
}

#[test]
fn a_task_that_lacks_a_variable_is_not_run_and_spoils_no_receipt() {
    let project = Project::repo();
    declare(&project, &[("plain", "test -n \"$URL\""), ("db", "test -n \"$KEY\"")]);
    append(&project, "env = ['KEY']\n[checks]\nenv = ['URL']\n");
    let some = project.with("URL", "hunter2");
    some.with("KEY", "k").run(&["task", "run"]).ok();

    let call = |id| json!({"name": "task_run", "arguments": {"task_id": id}});
    let replies = converse(&project, &["serve"], [call("scope:db")]);
    assert_eq!(replies[1]["result"]["isError"], true);
    shows!(
        replies[1],
        @r#"{"id":1,"jsonrpc":"2.0","result":{"content":[{"text":"task scope:db needs KEY, URL, not set in scope's server. Run `scope task run scope:db` in your shell, which gives the same receipt. `scope install` forwards the variables where the harness allows it","type":"text"}],"isError":true}}"#
    );
    for blank in ["", "$KEY", "${KEY}"] {
        let said = some.with("KEY", blank).run(&["task", "run", "scope:db"]).fails(1);
        shows!(
            said,
            @"[1/1] scope:db not run: task scope:db needs KEY, not set in this shell. Set what is missing, and then use `scope task run scope:db`"
        );
    }
    assert_eq!(project.events(&[]).len(), 4);
    assert_gate(gate(&project), "passed", &[]);
    has!(converse(&some, &["serve"], [call("scope:plain")])[1], "succeeded");
}

#[test]
fn content_digests_are_those_of_the_first_release() {
    let project = Project::repo();
    project.write("package.json", r#"{"workspaces":["*"]}"#);
    project.write("package-lock.json", "{}");
    project.write("z/package.json", r#"{"name":"z","dependencies":{"a":"*"}}"#);
    project.write("a/package.json", r#"{"name":"a"}"#);
    project.write("other/package.json", "{}");
    declare(&project, &[("check", "test -e package.json")]);
    append(&project, "workspace = 'z'\n");
    let receipt = run(&project, "scope:check@z");
    let started = &project.events(&[])[0]["data"];
    let parts: Vec<_> = started["parts"].as_object().unwrap().keys().collect();
    assert_eq!(parts, [".", "a", "lock:node", "z"]);
    if receipt["platform"] == "linux-x86_64" {
        assert_eq!(receipt["content_digest"], "2e2be3c3f7175a6876597b4b2d881e41");
    }

    let plan = || project.json(&["task", "plan"])["plan_digest"].clone();
    let before = plan();
    project.write("other/x", "");
    assert_eq!(plan(), before);
    project.write("a/x", "");
    assert_ne!(plan(), before);
}
