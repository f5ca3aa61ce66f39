//! What counts as changed, and which members a change reaches.
#![cfg(unix)]

use std::fs;

use serde_json::json;

use crate::checks::{checked, gate};
use crate::discovery::{planned, plant};
use crate::support::{Project, has, shows};

/// A workspace whose members each have a test that fails once a file says `bad`, there or in a
/// folder that it `reads`.
fn members(root: &str, members: &[(&str, &str)]) -> Project {
    let project = Project::repo();
    plant(&project, root);
    for (dir, reads) in members {
        project.write(&format!("{dir}/value"), "good");
        let test = format!("! grep -R --exclude-dir=.git ^bad . {reads}");
        project.run(&["task", "add", "t", "--workspace", dir, "--", &test]).ok();
    }
    project.commit();
    project
}

const NODE: &str = r#"=== package.json {"workspaces": ["*"]}
    === a/package.json {"name": "a"} === b/package.json {"name": "b"}"#;

/// With a harmless change in `a`, only a plan that sees the one in `b` fails.
#[track_caller]
fn expect_failure_of_b(project: &Project) {
    project.write("a/other", "");
    has!(project.run(&["task", "run"]).fails(1), "scope:t@b failed");
    assert_eq!(gate(project)["verdict"], "failed");
}

#[test]
fn a_file_that_git_was_told_not_to_watch_still_changes() {
    for bit in ["--assume-unchanged", "--skip-worktree"] {
        let project = members(NODE, &[("a", ""), ("b", "")]);
        project.git(&["update-index", bit, "b/value"]);
        project.write("a/other", "");
        has!(project.run(&["task", "run"]).ok(); not "scope:t@b");
        project.write("b/value", "bad");
        expect_failure_of_b(&project);
    }
}

#[test]
fn an_untracked_file_in_a_submodule_is_a_change() {
    let project = members(NODE, &[("a", ""), ("b", "")]);
    let library = Project::repo();
    let from = library.dir.to_str().unwrap();
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", from, "b/lib"]);
    project.git(&["config", "submodule.b/lib.ignore", "all"]);
    project.commit();
    project.run(&["task", "run"]).ok();
    project.write("b/lib/new", "bad");
    expect_failure_of_b(&project);
}

#[test]
fn a_member_that_links_into_another_depends_on_it() {
    let project = members(NODE, &[("a", ""), ("b", "")]);
    std::os::unix::fs::symlink("../a/value", project.dir.join("b/link")).unwrap();
    project.commit();
    project.run(&["task", "run"]).ok();
    project.write("a/value", "bad");
    expect_failure_of_b(&project);
}

#[test]
fn a_typescript_project_reference_is_a_dependency() {
    let reference = r#"=== b/tsconfig.json {"references": [{"path": "../a"},]} // why"#;
    let project = members(&format!("{NODE}{reference}"), &[("a", ""), ("b", "../a")]);
    project.run(&["task", "run"]).ok();
    project.write("a/value", "bad");
    expect_failure_of_b(&project);
}

#[test]
fn every_member_can_use_what_the_root_depends_on() {
    let root = NODE.replacen('{', r#"{"devDependencies": {"a": "*"}, "#, 1);
    let project = Project::new();
    plant(&project, &root);
    project.write("b/package.json", r#"{"scripts": {"test": "jest"}}"#);
    assert_eq!(planned(&project, "a/i.js"), "node:test@b");
}

#[test]
fn a_member_that_a_sparse_checkout_lacks_has_not_passed() {
    let project = Project::repo();
    plant(&project, NODE);
    let dependent = r#"{"dependencies": {"a": "*"}, "scripts": {"test": "jest"}}"#;
    project.write("b/package.json", dependent);
    project.run(&["task", "add", "t", "--workspace", "a", "--", "ls"]).ok();
    project.commit();
    project.git(&["sparse-checkout", "set", "a"]);
    project.write("a/i.js", "");
    project.run(&["task", "run"]).fails(1);
    shows!(project.run(&["task", "gate"]).fails(1), @"
    passed      scope:t@a
    not run     node:test@b
    b/package.json: it is not in this sparse checkout; `git sparse-checkout add` brings it in
    Gate: pending, for 1 changed file since the last commit. `scope task run` runs what is needed.
    ");
}

#[test]
fn modules_of_a_go_workspace_depend_on_what_they_import() {
    let project = Project::new();
    plant(
        &project,
        "=== go.work use (\n./a\n./b\n./c\n) === a/go.mod module x.test/a
         === b/go.mod module x.test/b === b/b.go package b\nimport (\nn \"x.test/a/n\"\n)
         === c/go.mod module x.test/c === c/c.go package c\nvar s = \"x.test/a\"",
    );
    has!(planned(&project, "a/n/n.go"), "go:test@b"; not "go:test@c");
    for n in 0..5_000 {
        fs::write(project.dir.join(format!("c/{n}.go")), "").unwrap();
    }
    has!(planned(&project, "a/n/n.go"), "go:test@b", "go:test@c");
}

#[test]
fn an_orchestrator_is_left_to_order_its_members() {
    let with = |test: &str, more: &str| {
        let project = Project::new();
        plant(&project, &format!("{NODE}{more}"));
        let root = json!({"workspaces": ["*"], "scripts": {"test": test}});
        project.write("package.json", root.to_string());
        project.write("a/package.json", r#"{"scripts": {"test": "jest"}}"#);
        planned(&project, "a/i.js")
    };
    for test in ["turbo run test", "turbo test", "lerna run test", "nx run-many -t test"] {
        assert_eq!(with(test, ""), "node:test", "{test}");
    }
    assert_eq!(with("nx test", "=== nx.json {}"), "node:nx:test node:test");
    let turbo = r#"=== turbo.json {"tasks": {"test": {"dependsOn": ["^build"]}}}"#;
    assert_eq!(with("turbo run test", turbo), "node:test");
    assert_eq!(with("turbo run test --filter=b", turbo), "node:test node:turbo:test");
}

#[test]
fn with_no_goal_and_no_changes_everything_is_checked() {
    let project = checked();
    has!(project.run(&["task", "gate"]).fails(1), "not run     scope:check");
    has!(project.run(&["task", "run"]).fails(1), "scope:check failed");
    project.write("value", "good");
    project.commit();
    has!(project.run(&["task", "run", "--base", "main"]).ok(), "scope:check succeeded");
    shows!(project.run(&["task", "gate"]).ok(), @"
    passed      scope:check
    Gate: passed, for everything, as nothing has changed since the last commit.
    ");
}

#[test]
fn a_person_does_not_borrow_the_goal_of_an_agent_in_another_checkout() {
    let main = checked().planned(1);
    let side = main.worktree("side");
    side.by("agent").call("next_goal", json!({}));
    let changes = |project: &Project| {
        project.write("value", "other");
        project.json(&["task", "plan"])["changes"].clone()
    };
    assert_eq!(changes(&side), "1 changed file since goal g1 started");
    assert_eq!(changes(&main), "1 changed file since the last commit");
}
