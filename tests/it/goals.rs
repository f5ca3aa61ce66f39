//! Goals, decisions and blockers.

use serde_json::json;

use crate::support::{Project, has, shows};

#[test]
fn only_ready_goals_are_given_and_waiting_ones_say_why() {
    let project = Project::new();
    let goals = json!([{"id": "b", "title": "B", "depends_on": ["a"]}, {"id": "a", "title": "A"}]);
    project.call("set_goals", json!({"goals": goals}));
    shows!(
        project.refused("next_goal", json!({"goal_id": "b"})),
        @"scope: goal b is not ready: it waits for a. Settle that first, or call next_goal with no goal_id"
    );
    shows!(project.call("next_goal", json!({})), @"
    current goal: a: A
    When it is done, task_run the checks that verification_gate lists, then call complete_goal with the evidence.
    ");
    project.call("record_blocker", json!({"text": "No key", "goal_id": "a"}));
    project.call("record_blocker", json!({"text": "No disk", "goal_id": "a"}));
    shows!(project.call("next_goal", json!({})), @"
    No goal is ready:
    - b waits for a
    - a is stopped by blocker #1, #2
    Open blockers:
    | #2 (a) No disk
    | #1 (a) No key
    ");
    shows!(
        project.call("resolve_blocker", json!({"seq": 1})),
        @"Blocker #1 resolved. Goal a is stopped by blocker #2."
    );
    assert_eq!(project.goals(), "b:pending a:blocked");
    shows!(project.call("resolve_blocker", json!({"seq": 2})), @"
    Blocker #2 resolved. Goal a is available again.
    Next: call next_goal, which gives a: A
    ");
    shows!(
        project.refused("resolve_blocker", json!({"seq": 3})),
        @"scope: there is no blocker #3. Open blockers: none"
    );
    shows!(project.call("next_goal", json!({})), @"
    current goal: a: A
    When it is done, task_run the checks that verification_gate lists, then call complete_goal with the evidence.
    ");
    shows!(project.call("complete_goal", json!({"goal_id": "a", "validation": "ran"})), @"
    Goal a completed (asserted). Now 2 goals (1 completed, 1 pending); of the completed, 1 asserted.
    This project has no test task, so no test backs its goals. `scope task add test -- COMMAND` declares one.
    current goal: b: B
    When it is done, task_run the checks that verification_gate lists, then call complete_goal with the evidence.
    ");
    assert_eq!(project.goals(), "b:active a:completed");
    let more = json!([{"id": "c", "title": "C", "depends_on": ["b"]}]);
    project.call("set_goals", json!({"merge": true, "goals": more}));
    shows!(project.call("complete_goal", json!({"goal_id": "c", "validation": "ran"})), @"
    Goal c completed (asserted). Now 3 goals (2 completed, 1 active); of the completed, 2 asserted.
    It depends on b, which is not completed.
    current goal: b: B
    ");
}

#[test]
fn cycles_and_unknown_ids_are_refused_by_name() {
    let project = Project::new().planned(3);
    let needs = |id, need| json!({"id": id, "depends_on": [need]});
    let refused =
        |goals, merge| project.refused("set_goals", json!({"goals": goals, "merge": merge}));
    has!(
        refused(json!([needs("g1", "g2"), needs("g2", "g3"), needs("g3", "g2")]), true),
        ": g2 -> g3 -> g2"
    );
    has!(refused(json!([needs("g1", "g1")]), true), "g1 -> g1");
    shows!(
        refused(json!([needs("g1", "nope")]), true),
        @"scope: goal g1 depends on nope, which is not a goal. List that goal too, or take it out of depends_on"
    );
    shows!(
        refused(json!([needs("g1", "g2")]), false),
        @"scope: goal g1 depends on g2, which this call would drop. List that goal too, or take it out of depends_on"
    );
    shows!(
        refused(json!([{"id": "g1"}, {"id": "g1"}]), true),
        @"scope: goal g1 is listed twice. Give each goal its own id"
    );
    shows!(refused(json!([{"id": "g9"}]), true), @"scope: goal g9 is new, so it needs a title");
    shows!(
        project.refused("next_goal", json!({"goal_id": "g9"})),
        @"scope: there is no goal g9. Did you mean g1? The goals are g1, g2, g3"
    );
}

#[test]
fn the_longest_chain_is_accepted_and_one_more_goal_is_not() {
    let project = Project::new();
    let goal =
        |n: usize| json!({"id": n, "title": "t", "depends_on": (n < 50_000).then(|| [n + 1])});
    shows!(
        project.refused("set_goals", json!({"goals": (0..=50_000).map(goal).collect::<Vec<_>>()})),
        @"scope: 50001 goals are over the limit of 50000 on a track. Use fewer, larger goals"
    );
    shows!(project.call("set_goals", json!({"goals": (1..=50_000).map(goal).collect::<Vec<_>>()})), @r#"
    Goals set: 50000 added, 0 changed, 0 dropped. Now 50000 goals (50000 pending).
    Give a goal checks: ["affected"], and it completes only once its tests pass.
    Next: call next_goal, which gives 50000: t
    "#);
}

#[test]
fn set_goals_names_what_it_drops_and_keeps_what_it_is_not_told() {
    let project = Project::new().planned(4);
    project.call("set_goals", json!({"merge": true, "goals": [{"id": "g2", "description": "Details", "depends_on": ["g1"]}]}));
    project.call("complete_goal", json!({"goal_id": "g1", "validation": "ran"}));
    shows!(project.call("set_goals", json!({"goals": [{"id": "g5", "title": "New"}, {"id": "g2"}]})), @r#"
    Goals set: 1 added, 0 changed, 2 dropped. Now 3 goals (1 completed, 1 active, 1 pending); of the completed, 1 asserted.
    Give a goal checks: ["affected"], and it completes only once its tests pass.
    current goal: g2: Goal 2
    Dropped (merge: true drops none): g3, g4
    "#);
    assert_eq!(project.goals(), "g1:completed g5:pending g2:active");
    let g2 = &project.status()["goals"][2];
    assert_eq!(
        json!([g2["title"], g2["description"], g2["depends_on"]]),
        json!(["Goal 2", "Details", ["g1"]])
    );
    assert_eq!(project.events(&["--goal", "g3", "--kind", "goals_dropped"]).len(), 1);

    let before = project.events(&[]).len();
    project.call("set_goals", json!({"goals": [{"id": "g5"}, {"id": "g2"}]}));
    assert_eq!(project.events(&[]).len(), before);
}

#[test]
fn evidence_stays_with_its_work() {
    let project = Project::new().planned(2);
    shows!(
        project.refused("set_goals", json!({"goals": [{"id": "g1", "status": "completed"}]})),
        @"scope: set_goals cannot complete goal g1. Leave its status out, then call complete_goal with the evidence"
    );
    shows!(
        project.refused("complete_goal", json!({"goal_id": "g1", "validation": "  "})),
        @"scope: bad arguments: `validation` is required and cannot be blank"
    );
    project.call("complete_goal", json!({"goal_id": "g1", "validation": "ran"}));
    shows!(project.call("complete_goal", json!({"goal_id": "g1", "validation": "ran"})), @"
    Goal g1 was already completed.
    current goal: g2: Goal 2
    ");
    shows!(project.refused("complete_goal", json!({"goal_id": "g1", "validation": "other"})), @"
    scope: goal g1 was completed at [time], and keeps that evidence:
    | ran
    For more work on it, add a goal with set_goals and merge: true
    ");
    shows!(project.refused("set_goals", json!({"goals": [{"id": "g1", "title": "Other work"}]})), @"
    scope: goal g1 is completed, and its id and evidence belong to this work:
    | Goal 1
    Give the new work a new id. To keep g1 in the list, send only its id
    ");
    let stale =
        json!({"merge": true, "goals": [{"id": "g1", "title": "goal  1", "status": "pending"}]});
    shows!(project.call("set_goals", stale), @"
    Goals set: 0 added, 0 changed, 0 dropped. Now 2 goals (1 completed, 1 active); of the completed, 1 asserted.
    Status kept for g1: it is completed.
    current goal: g2: Goal 2
    ");
    assert_eq!(project.goals(), "g1:completed g2:active");
}

#[test]
fn statuses_in_set_goals_start_and_park_goals() {
    let project = Project::new().planned(3);
    let set = |goals| project.call("set_goals", json!({"merge": true, "goals": goals}));
    set(json!([{"id": "g1", "status": "blocked"}, {"id": "g3", "status": "Active"}]));
    assert_eq!(project.goals(), "g1:blocked g2:pending g3:active");
    project.call("next_goal", json!({"goal_id": "g2"}));
    set(json!([{"id": "g1", "status": "pending"}]));
    assert_eq!(project.goals(), "g1:pending g2:active g3:pending");
}

#[test]
fn a_superseded_decision_is_no_longer_served() {
    let project = Project::new().planned(1);
    project.call("record_decision", json!({"text": "Use SQLite"}));
    shows!(
        project.call("record_decision", json!({"text": "Use redb", "supersedes": 1})),
        @"Decision #2 recorded, superseding #1."
    );
    for served in [project.brief(), project.call("status", json!({}))] {
        has!(served, "#2 Use redb"; not "SQLite");
    }
    shows!(
        project.refused("record_decision", json!({"text": "x", "supersedes": 1})),
        @"scope: decision #1 was already superseded by #2. Supersede that one"
    );
    for number in [0, 3] {
        has!(
            project.refused("record_decision", json!({"text": "x", "supersedes": number})),
            "no decision"
        );
    }
    shows!(project.run(&["replay"]).ok(), @"
        1  [time]  cli       objective: Build the thing
        2  [time]  cli       base scope (20 bytes): The whole scope text
        3  [time]  cli       set 1 goal
             g1: Goal 1
        4  [time]  cli       decision #1: Use SQLite
        5  [time]  cli       decision #2, superseding #1: Use redb
    ");
}
