//! Goals, decisions and blockers.

use serde_json::json;

use crate::support::{Project, has};

#[test]
fn only_ready_goals_are_given_and_waiting_ones_say_why() {
    let project = Project::new();
    let goals = json!([{"id": "b", "title": "B", "depends_on": ["a"]}, {"id": "a", "title": "A"}]);
    project.call("set_goals", json!({"goals": goals}));
    has!(project.refused("next_goal", json!({"goal_id": "b"})), "waits for a");
    has!(project.call("next_goal", json!({})), "current goal: a: A");
    project.call("record_blocker", json!({"text": "No key", "goal_id": "a"}));
    project.call("record_blocker", json!({"text": "No disk", "goal_id": "a"}));
    has!(
        project.call("next_goal", json!({})),
        "b waits for a",
        "a is stopped by blocker #1, #2",
        "No key"
    );
    has!(project.call("resolve_blocker", json!({"seq": 1})), "a is stopped by blocker #2");
    assert_eq!(project.goals(), "b:pending a:blocked");
    has!(project.call("resolve_blocker", json!({"seq": 2})), "available again");
    has!(project.refused("resolve_blocker", json!({"seq": 3})), "no blocker #3");
    has!(project.call("next_goal", json!({})), "current goal: a");
    has!(
        project.call("complete_goal", json!({"goal_id": "a", "validation": "ran"})),
        "current goal: b"
    );
    assert_eq!(project.goals(), "b:active a:completed");
    let more = json!([{"id": "c", "title": "C", "depends_on": ["b"]}]);
    project.call("set_goals", json!({"merge": true, "goals": more}));
    has!(
        project.call("complete_goal", json!({"goal_id": "c", "validation": "ran"})),
        "depends on b, which is not completed"
    );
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
    has!(refused(json!([needs("g1", "nope")]), true), "g1 depends on nope, which is not a goal");
    has!(refused(json!([needs("g1", "g2")]), false), "g2, which this call would drop");
    has!(refused(json!([{"id": "g1"}, {"id": "g1"}]), true), "g1 is listed twice");
    has!(refused(json!([{"id": "g9"}]), true), "needs a title");
    has!(project.refused("next_goal", json!({"goal_id": "g9"})), "no goal g9", "g1, g2, g3");
}

#[test]
fn the_longest_chain_is_accepted_and_one_more_goal_is_not() {
    let project = Project::new();
    let goal =
        |n: usize| json!({"id": n, "title": "t", "depends_on": (n < 50_000).then(|| [n + 1])});
    has!(
        project.refused("set_goals", json!({"goals": (0..=50_000).map(goal).collect::<Vec<_>>()})),
        "limit of 50000"
    );
    has!(
        project.call("set_goals", json!({"goals": (1..=50_000).map(goal).collect::<Vec<_>>()})),
        "gives 50000: t"
    );
}

#[test]
fn set_goals_names_what_it_drops_and_keeps_what_it_is_not_told() {
    let project = Project::new().planned(4);
    project.call("set_goals", json!({"merge": true, "goals": [{"id": "g2", "description": "Details", "depends_on": ["g1"]}]}));
    project.call("complete_goal", json!({"goal_id": "g1", "validation": "ran"}));
    has!(
        project.call("set_goals", json!({"goals": [{"id": "g5", "title": "New"}, {"id": "g2"}]})),
        "Dropped (merge: true drops none): g3, g4"
    );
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
    has!(
        project.refused("set_goals", json!({"goals": [{"id": "g1", "status": "completed"}]})),
        "cannot complete goal g1"
    );
    has!(
        project.refused("complete_goal", json!({"goal_id": "g1", "validation": "  "})),
        "`validation` is required"
    );
    project.call("complete_goal", json!({"goal_id": "g1", "validation": "ran"}));
    has!(
        project.call("complete_goal", json!({"goal_id": "g1", "validation": "ran"})),
        "already completed"
    );
    has!(
        project.refused("complete_goal", json!({"goal_id": "g1", "validation": "other"})),
        "keeps that evidence"
    );
    has!(
        project.refused("set_goals", json!({"goals": [{"id": "g1", "title": "Other work"}]})),
        "new id"
    );
    let stale =
        json!({"merge": true, "goals": [{"id": "g1", "title": "goal  1", "status": "pending"}]});
    has!(project.call("set_goals", stale), "Status kept for g1");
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
    has!(project.call("record_decision", json!({"text": "Use redb", "supersedes": 1})), "#2");
    for served in [project.brief(), project.call("status", json!({}))] {
        has!(served, "#2 Use redb"; not "SQLite");
    }
    has!(
        project.refused("record_decision", json!({"text": "x", "supersedes": 1})),
        "already superseded by #2"
    );
    for number in [0, 3] {
        has!(
            project.refused("record_decision", json!({"text": "x", "supersedes": number})),
            "no decision"
        );
    }
    has!(project.run(&["replay"]).ok(), "Use SQLite");
}
