//! Arguments as models really send them.

use serde_json::json;

use crate::support::{Project, has, shows};

#[test]
fn plain_meanings_are_taken() {
    let project = Project::new();
    let goals = r#"[{"id": 1, "title": "One"}, {"id": " 2 ", "title": "Two", "dependsOn": "1", "priority": 3}]"#;
    let reply = project.call(
        "set_goals",
        json!({"goals": goals, "merge": "True", "wait_for_previous": true, "colour": 1}),
    );
    shows!(reply, @r#"
    Goals set: 2 added, 0 changed, 0 dropped. Now 2 goals (2 pending).
    Give a goal checks: ["affected"], and it completes only once its tests pass.
    Next: call next_goal, which gives 1: One
    Ignored unknown arguments: colour, priority.
    "#);
    assert_eq!(project.status()["goals"][1]["depends_on"], json!(["1"]));
    project.call("record_blocker", json!({"text": "x", "goalId": 1}));
    shows!(project.call("resolve_blocker", json!({"seq": "1"})), @"
    Blocker #1 resolved. Goal 1 is available again.
    Next: call next_goal, which gives 1: One
    ");
    shows!(project.call("next_goal", json!({"goal_id": "", "session_id": null})), @"
    current goal: 1: One
    When it is done, task_run the checks that verification_gate lists, then call complete_goal with the evidence.
    ");
    shows!(
        project.feed(&["call", "record_decision", "-"], "\u{feff}{\r\n\"text\": \"x\"}\r\n").ok(),
        @"Decision #1 recorded."
    );
}

#[test]
fn bad_arguments_are_named_and_write_nothing() {
    let project = Project::new().planned(1);
    for (tool, arguments, cause) in [
        ("init_project", json!({}), "needs `objective`"),
        ("record_decision", json!({"txt": "x"}), "unknown arguments: txt"),
        ("record_decision", json!({"text": {"a": 1}}), "`text`: invalid type: map"),
        ("record_decision", json!({"text": "x".repeat(65_537)}), "limit of 64 KiB"),
        ("record_scope", json!({"text": "x".repeat((4 << 20) + 1)}), "limit of 4 MiB"),
        ("next_goal", json!({"goal_id": "x".repeat(257)}), "limit of 256 bytes"),
        ("set_goals", json!({"goals": [{"id": "a\nb", "title": "t"}]}), "`goals[0].id`"),
        ("set_goals", json!({"goals": "[{broken"}), "expected an array"),
        ("resolve_blocker", json!({"seq": -1}), "a whole number"),
        ("complete_project", json!({"force": "perhaps"}), "expected a boolean"),
        (
            "coverage",
            json!({"items": [{"requirement": "r", "status": "done"}]}),
            "`fulfilled`, `deferred`, `missing`",
        ),
    ] {
        has!(project.refused(tool, arguments), cause);
    }
    has!(project.try_call("status", json!({"workspace": "no/such"})).fails(1), "cannot be opened");
    shows!(
        project.run(&["call", "nope"]).fails(2),
        @"scope: there is no tool nope. Did you mean complete_goal? The tools are init_project, record_scope, add_scope_addendum, get_effective_scope, status, set_goals, next_goal, complete_goal, record_decision, record_blocker, resolve_blocker, checkpoint, coverage, complete_project, history, claim, release, check, tell, task_list, task_plan, task_run, task_collect, verification_gate, capability_search, doctor"
    );
    shows!(
        project.run(&["call", "status", "[1]"]).fails(2),
        @"scope: the arguments are not a JSON object"
    );
    shows!(
        project.feed(&["call", "status", "-"], [0xff, 0xfe]).fails(2),
        @"scope: cannot read the arguments on stdin: it is not UTF-8 text"
    );
}
