//! Goals that rest on checks.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::checks::{checked, declare, run};
use crate::support::{Project, has};

fn started(checks: Value) -> Project {
    let project = checked().planned(2);
    project.call("set_goals", json!({"merge": true, "goals": [{"id": "g1", "checks": checks}]}));
    project.call("next_goal", json!({}));
    project
}

fn done(goal: &str) -> Value {
    json!({"goal_id": goal, "validation": "trust me"})
}

#[test]
fn a_goal_with_checks_waits_for_them_and_so_does_the_project() {
    for checks in [json!(["scope:check"]), json!("affected")] {
        let project = started(checks);
        project.refused("complete_goal", done("g1"));
        project.write("value", "evil");
        project.commit();
        has!(project.refused("complete_goal", done("g1")), "scope:check: not run");
        run(&project, "scope:check");
        has!(project.refused("complete_goal", done("g1")), "scope:check: failed");
        project.write("value", "good");
        run(&project, "scope:check");
        has!(project.call("complete_goal", done("g1")), "verified by scope:check");

        project.write("value", "still good");
        project.call("complete_goal", done("g2"));
        project.call("coverage", json!({"items": [{"requirement": "r", "status": "fulfilled"}]}));
        has!(project.brief(), "g1 [verified by scope:check]", "g2 [asserted]");
        has!(project.refused("complete_project", json!({})), "scope:check is stale: value changed");
        run(&project, "scope:check");
        has!(project.call("complete_project", json!({})), "1 verified, 1 asserted");
    }
}

#[test]
fn a_failed_check_stops_even_a_goal_without_checks_until_forced() {
    let project = started(Value::Null);
    run(&project, "scope:check");
    has!(project.refused("complete_goal", done("g1")), "failed on the current content");
    project
        .call("complete_goal", json!({"goal_id": "g1", "validation": "trust me", "force": true}));
    has!(
        project.call("status", json!({})),
        "[completed, overridden] g1",
        "overridden: scope:check failed"
    );
    has!(project.run(&["replay"]).ok(), "overrode scope:check failed");
}

#[test]
fn weakening_the_checks_shows_as_an_override() {
    type Weaken = fn(&Project);
    let weakenings: [(&str, Weaken); 4] = [
        ("check scope:check was removed", |project| {
            has!(
                project.call("set_goals", json!({"goals": [{"id": "g1", "checks": []}]})),
                "shows as an override"
            );
        }),
        ("check scope:check was removed", |project| {
            project.call("set_goals", json!({"goals": []}));
            project.call("set_goals", json!({"goals": [{"id": "g1", "title": "Goal 1"}]}));
        }),
        ("scope:other failed and was then removed", |project| {
            let original = std::fs::read(project.dir.join("scope.toml")).unwrap();
            declare(project, &[("other", "false")]);
            run(project, "scope:other");
            project.write("scope.toml", original);
            project.write("value", "good");
            has!(project.run(&["task", "run"]).ok(), "scope:check succeeded");
        }),
        ("scope.toml lost or changed: declare check", |project| {
            declare(project, &[("check", "test -e value")]);
            run(project, "scope:check");
        }),
    ];
    for (shown, weaken) in weakenings {
        let project = started(json!(["scope:check"]));
        weaken(&project);
        has!(project.call("complete_goal", done("g1")), "overridden", shown);
        assert_eq!(project.status()["goals"][0]["basis"], "overridden");
    }
}

/// Its test reads what its build made, in a folder that git ignores.
fn built() -> Project {
    let project = Project::repo();
    project.write(
        "scope.toml",
        r#"
        [[tasks.declare]]
        name = "build"
        purpose = "build"
        command = "mkdir -p dist; cp value dist/"
        [[tasks.declare]]
        name = "test"
        purpose = "test"
        command = "grep good dist/value"
        depends_on = ["scope:build"]
    "#,
    );
    project.write(".gitignore", "dist\n");
    project.write("value", "good");
    project.commit();
    project
}

#[test]
fn a_test_never_passes_on_what_was_built_from_other_content() {
    let project = built();
    for (value, status) in [("bad", 1), ("very good", 0), ("bad", 1), ("good too", 0)] {
        project.write("value", value);
        has!(project.run(&["task", "run"]).fails(status), "[1/2] scope:build succeeded");
        project.run(&["task", "gate"]).fails(status);
    }
    project.write("value", "worse");
    assert_eq!(run(&project, "scope:test")["ran_before"], json!(["scope:build"]));
    run(&project, "scope:build");
    has!(project.run(&["task", "gate"]).fails(1), "scope:test: it ran before scope:build");
    has!(project.run(&["task", "run"]).fails(1), "[1/1] scope:test failed");
}

#[test]
fn the_plan_has_all_that_completing_the_goal_needs() {
    for checks in [json!(["scope:test"]), json!("affected")] {
        let project = built();
        project.call("set_goals", json!({"goals": [{"id": "g1", "title": "G", "checks": checks}]}));
        project.call("next_goal", json!({}));
        assert_eq!(
            crate::checks::gate(&project)["next_task_ids"],
            json!(["scope:build", "scope:test"])
        );
        has!(project.run(&["task", "plan"]).ok(), "current goal"; not "not known");
        project.run(&["task", "run"]).ok();
        has!(project.call("complete_goal", done("g1")), "verified by");
        has!(
            project.refused("set_goals", json!({"goals": [{"id": "g1", "checks": ["x"]}]})),
            "keeps the checks"
        );
    }
}

#[test]
fn excluding_a_failed_check_is_an_override_even_for_a_goal_without_checks() {
    let project = started(Value::Null);
    run(&project, "scope:check");
    let declared = std::fs::read_to_string(project.dir.join("scope.toml")).unwrap();
    project.write("scope.toml", format!("[tasks]\nexclude = [\"scope:check\"]\n{declared}"));
    has!(project.call("complete_goal", done("g1")), "overridden", "gained: exclude scope:check");
}
