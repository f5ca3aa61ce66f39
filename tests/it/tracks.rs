//! Several lines of work in one log.

use serde_json::json;

use crate::support::{Project, has};

#[test]
fn a_new_objective_on_a_completed_track_starts_a_fresh_one() {
    let project = Project::repo().planned(1);
    project.call("complete_goal", json!({"goal_id": "g1", "validation": "ran"}));
    project.call("complete_project", json!({"force": true}));
    has!(project.call("init_project", json!({"objective": "Build the thing"})), "nothing changed");
    has!(project.call("init_project", json!({"objective": "The next feature"})), "fresh track");
    project.call("set_goals", json!({"goals": [{"id": "g1", "title": "Other work"}]}));
    assert_eq!(project.goals(), "g1:pending");
    has!(project.call("get_effective_scope", json!({})), "No base scope");
    assert_eq!(project.json(&["status", "--track", "1"])["goals"][0]["status"], "completed");
    has!(project.run(&["tracks"]).ok(), "completed  1/1 goals  Build the thing", "* #2");
}

#[test]
fn another_checkout_cannot_replace_unfinished_work_until_it_joins() {
    let main = Project::repo().planned(2);
    let side = main.worktree("side");
    let replacements = [
        ("init_project", json!({"objective": "Unrelated"})),
        ("init_project", json!({"objective": "Unrelated", "track": "default"})),
        ("init_project", json!({"objective": "Build the thing", "reset": true})),
        ("complete_project", json!({"force": true})),
        ("record_scope", json!({"text": "Unrelated"})),
        ("set_goals", json!({"goals": [{"id": "g1"}]})),
        ("set_goals", json!({"goals": [{"id": "g1", "title": "Unrelated"}, {"id": "g2"}]})),
    ];
    for (tool, arguments) in &replacements {
        has!(
            side.refused(tool, arguments.clone()),
            "another checkout",
            "join it",
            "add an addendum",
            "start a track"
        );
    }
    side.call("add_scope_addendum", json!({"text": "More"}));
    side.call("set_goals", json!({"merge": true, "goals": [{"id": "g3", "title": "Mine"}]}));
    has!(
        main.refused("set_goals", json!({"goals": [{"id": "g1"}, {"id": "g2"}]})),
        "g3 was begun in another checkout"
    );
    side.call("init_project", json!({"track": "default"}));
    side.call("set_goals", json!({"goals": [{"id": "g1"}]}));
    assert_eq!(main.goals(), "g1:pending");
}

#[test]
fn a_working_sessions_goal_is_not_replaced_until_it_has_gone() {
    let project = Project::repo().planned(2);
    let (a, b) = (project.by("a"), project.by("b"));
    a.call("next_goal", json!({}));
    has!(b.refused("init_project", json!({"objective": "Mine now"})), "g1 is held by session a");
    has!(b.refused("set_goals", json!({"goals": [{"id": "g2"}]})), "g1 is held by session a");
    a.hook("SessionEnd", json!({}));
    b.call("set_goals", json!({"goals": [{"id": "g2"}]}));
    assert_eq!(project.goals(), "g2:pending");
}

#[test]
fn a_track_binds_its_caller_and_branch_and_nobody_else() {
    let main = Project::repo().planned(1);
    let side = main.worktree("side");
    side.by("old").call("next_goal", json!({}));
    side.by("a").call("init_project", json!({"objective": "Fix the login", "track": "ENG-7"}));
    side.call("set_goals", json!({"goals": [{"id": "g1", "title": "Reproduce"}]}));

    has!(side.by("new").brief(), "Fix the login", "Track ENG-7"; not "Build the thing");
    has!(main.by("a").brief(), "Fix the login");
    has!(side.by("old").brief(), "Build the thing");
    has!(main.call("status", json!({})), "Goal 1", "Other open tracks: ENG-7"; not "Reproduce");
    assert_eq!(main.json(&["status", "--track", "ENG-7"])["objective"], "Fix the login");
    has!(main.run(&["status", "--track", "nope"]).fails(1), "no track nope");
    side.git(&["switch", "-q", "-c", "elsewhere"]);
    assert_eq!(side.status()["track"], "default");
}

#[test]
fn a_track_follows_its_session_onto_a_new_branch() {
    let project = Project::repo().planned(1);
    project.by("a").call("init_project", json!({"objective": "Fix the login", "track": "t"}));
    project.git(&["switch", "-q", "-c", "login"]);
    project.by("a").call("checkpoint", json!({"next_action": "Reproduce it"}));
    has!(project.by("b").brief(), "Reproduce it");
    project.git(&["switch", "-q", "main"]);
    has!(project.by("c").brief(), "Build the thing", "Other open tracks: t");

    project.by("a").call("set_goals", json!({"goals": [{"id": "g1", "title": "Find the cause"}]}));
    project.by("a").call("next_goal", json!({}));
    project.git(&["switch", "-q", "-c", "edited"]);
    project.by("a").edit("x");
    assert_eq!(project.status()["track"], "t");
    project.git(&["branch", "-m", "renamed"]);
    project.by("a").hook("SessionEnd", json!({}));
    has!(project.by("d").brief(), "Find the cause"; not "Build the thing");
}

#[test]
fn a_track_keeps_its_branch_through_renames() {
    let project = Project::repo().planned(1);
    project.git(&["switch", "-q", "-c", "first"]);
    project.call("init_project", json!({"objective": "Fix the login", "track": "t"}));
    for name in ["second", "topic/third"] {
        project.git(&["branch", "-m", name]);
        assert_eq!(project.status()["track"], "t");
    }
    project.git(&["switch", "-q", "main"]);
    assert_eq!(project.status()["track"], "default");
}
