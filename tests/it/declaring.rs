//! `scope task add`, and how a project with no checks is led to it.
#![cfg(unix)]

use std::fs;

use serde_json::json;

use crate::support::{Project, has, shows};

fn settings(project: &Project) -> String {
    fs::read_to_string(project.dir.join("scope.toml")).unwrap()
}

#[test]
fn a_project_with_no_checks_is_shown_the_file_that_add_writes() {
    let project = Project::repo().planned(0);
    project
        .call("set_goals", json!({"goals": [{"id": "g", "title": "G", "checks": ["affected"]}]}));
    project.call("next_goal", json!({}));
    let said = [
        project.run(&["task", "list"]).ok(),
        project.run(&["task", "gate"]).fails(1),
        project.refused("complete_goal", json!({"goal_id": "g", "validation": "It works"})),
    ];
    has!(project.call("task_list", json!({})), "[[tasks.declare]]");
    shows!(project.run(&["task", "add", "test", "--", "./run-tests.sh"]).ok(), @"
    Added scope:test (test)  $ sh -c ./run-tests.sh
    `scope task run scope:test` runs it.
    ");
    assert_eq!(settings(&project).lines().count(), 4);
    for text in said {
        has!(text, settings(&project));
    }
    has!(project.run(&["task", "list"]).ok(); not "[[tasks.declare]]");
}

#[test]
fn the_command_that_is_shown_is_the_one_that_runs() {
    let project = Project::repo();
    let script = r#"printf '%s|' "$A" "$@" > ../seen"#;
    let words = ["A=1 2", "sh", "-c", script, "sh", "it's", "", "$HOME *"];
    project.at("sub").run(&[&["task", "add", "odd", "--"], &words[..]].concat()).ok();
    let seen = || fs::read_to_string(project.home.join("seen")).unwrap();
    project.run(&["task", "run"]).ok();
    assert_eq!(seen(), "1 2|it's||$HOME *|");
    project.write("../seen", "");
    let listed = project.json(&["task", "list"]);
    let command = listed["tasks"][0]["command"].as_str().unwrap();
    assert!(project.program("sh").args(["-c", command]).status().unwrap().success());
    assert_eq!(seen(), "1 2|it's||$HOME *|");
}

#[test]
fn add_keeps_the_file_as_its_author_saved_it() {
    for before in [
        "\u{feff}# ours\r\n[TASKS]\r\nIgnore = ['docs']  # why\r\n",
        "[[Tasks.Declare]]\nname = 'a'\npurpose = 'test'\ncommand = 'x'\n\n[claims]\nidle = 'deny'",
        "[tasks]\ndeclare = [{name = 'a', purpose = 'test', command = 'x'}]\n",
        "tasks = {ignore = ['docs']}\n",
        "tasks.require = ['scope:lint']\n",
        "# only a comment\n",
    ] {
        let project = Project::new();
        project.write("scope.toml", before);
        project.run(&["task", "add", "lint", "--", "shellcheck", "a b"]).ok();
        let (after, listed) = (settings(&project), project.json(&["task", "list"]));
        let mut rest = after.chars();
        assert!(before.chars().all(|c| rest.any(|it| it == c)), "{after}");
        assert!(!before.contains('\r') || !after.replace("\r\n", "").contains('\n'), "{after}");
        assert_eq!(listed["diagnostics"], json!([]), "{after}");
        let task = &listed["tasks"][0];
        assert_eq!([&task["purpose"], &task["command"]], ["lint", "shellcheck 'a b'"]);
    }
}

#[test]
fn add_refuses_what_would_spoil_the_file() {
    let project = Project::new();
    let add = |line: &str| {
        project.run(&Vec::from_iter(["task", "add"].into_iter().chain(line.split(' '))))
    };
    add("a -- ./t x").ok();
    let before = settings(&project);
    has!(add("a -- ./t x").ok(), "already has scope:a");
    has!(add("a -- ./other").fails(1), "already declares another scope:a");
    has!(add("a@b -- ./t").fails(1), "needs a name without spaces or @");
    has!(add("b -- echo ok").fails(1), "runs nothing");
    has!(add("b --workspace ../x -- ./t").fails(1), "not a folder of the project");
    has!(add("b").fails(2), "<COMMAND>");
    assert_eq!(settings(&project), before);
    project.write("scope.toml", "[tasks");
    has!(add("b -- ./t").fails(1), "not valid TOML at line 1");
    assert_eq!(settings(&project), "[tasks");
}

#[test]
fn a_task_that_a_mistake_hides_is_refused_with_the_mistake() {
    let project = Project::repo().planned(0);
    project.write("scope.toml", "[[tasks.declare]]\nname = \"it\"\ncommand = \"./t\"\n");
    has!(project.run(&["task", "run", "scope:it"]).fails(1), "scope.toml", "purpose");
    has!(
        project.run(&["goal", "add", "G", "--check", "scope:it"]).fails(1),
        "scope.toml",
        "purpose"
    );
}
