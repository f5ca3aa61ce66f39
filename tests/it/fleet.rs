//! Goals among several sessions, and successors.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Harness, Project, has, together};

#[test]
fn eight_sessions_get_eight_goals_and_keep_their_own_positions() {
    let project = Project::repo().planned(8);
    let session = |n| project.by(&format!("s{n}"));
    let replies = together(8, |n| session(n).call("next_goal", json!({})));
    assert_eq!(replies.iter().map(|reply| reply.lines().next()).collect::<BTreeSet<_>>().len(), 8);
    has!(session(8).call("next_goal", json!({})), "No goal is ready", "g8 is held by session s");
    together(8, |n| session(n).call("checkpoint", json!({"next_action": format!("Step {n}")})));
    let before = project.events(&[]);
    for n in (0..9).chain(0..9) {
        session(n).hook("Stop", json!({}));
    }
    assert_eq!(project.events(&[]), before);
    has!(session(3).brief(), "):\n| Step 3\n");
}

fn at_work(session: &Project, step: &str) {
    session.hook("UserPromptSubmit", json!({}));
    session.call("next_goal", json!({}));
    session.call("checkpoint", json!({"next_action": step}));
    assert_eq!(session.edit(step), "");
}

#[test]
fn a_successor_carries_on_after_an_exit_a_kill_or_a_clear() {
    for ending in ["exit", "kill", "clear", "unannounced clear"] {
        let project = Project::repo().planned(3);
        let (mine, theirs) = (Harness::start(&project), Harness::start(&project));
        at_work(&theirs.session(&project, "other"), "theirs");
        theirs.session(&project, "other").hook("Stop", json!({}));
        let old = mine.session(&project, "old");
        at_work(&old, "mine");
        if ["exit", "clear"].contains(&ending) {
            old.hook("SessionEnd", json!({}));
        }
        let is_clear = ending.ends_with("clear");
        let harness = Some(mine).filter(|_| is_clear).unwrap_or_else(|| Harness::start(&project));
        let new = harness.session(&project, "new");
        let brief =
            new.hook("SessionStart", json!({"source": if is_clear { "clear" } else { "startup" }}));
        has!(
            brief["hookSpecificOutput"]["additionalContext"].as_str().unwrap(),
            "Current goal:\n| g2",
            "):\n| mine\n",
            "was written:\n| mine\n"
        );
        has!(new.call("next_goal", json!({})), "current goal: g2", "Taken over from session old");
        assert_eq!(new.edit("mine"), "", "{ending}");
    }
}

#[test]
fn the_predecessor_is_matched_by_process_and_then_by_checkout() {
    let main = Project::repo().planned(4);
    let side = main.worktree("side");
    let harness = Harness::start(&main);
    let sessions = [harness.session(&main, "a"), main.by("b"), side.by("c")];
    sessions.iter().zip(["one", "two", "three"]).for_each(|(session, step)| at_work(session, step));
    sessions.iter().for_each(|session| _ = session.hook("SessionEnd", json!({})));
    has!(harness.session(&main, "a2").brief(), "Current goal:\n| g1");
    has!(side.by("c2").brief(), "Current goal:\n| g3");
    has!(
        main.by("unsure").brief(),
        "Most recently active goal:\n| g2",
        "g1: Goal 1 [session a, gone",
        "next: one"
    );
    has!(main.worktree("third").by("d").call("next_goal", json!({})), "current goal: g4");
}

#[test]
fn a_takeover_moves_the_claims_and_tells_the_holder_once() {
    let project = Project::repo().planned(2);
    let (a, b) = (project.by("a"), project.by("b"));
    at_work(&a, "x");
    has!(
        b.refused("complete_goal", json!({"goal_id": "g1", "validation": "ran"})),
        "held by session a"
    );
    has!(b.call("next_goal", json!({"goal_id": "g1"})), "from session a, with its claims on x");
    has!(a.context("UserPromptSubmit"), "g1 was taken over by session b");
    has!(a.edit("x"), "x: session b");
    has!(a.call("next_goal", json!({})), "current goal: g2"; not "taken over");
}

#[test]
fn a_next_action_that_falls_behind_brings_one_reminder() {
    let a = Project::repo().planned(1).by("a");
    at_work(&a, "first");
    assert_eq!(a.context("UserPromptSubmit"), "");
    for n in 0..4 {
        a.edit(format!("f{n}"));
    }
    has!(a.context("UserPromptSubmit"), "5 edits to 5 files since");
    assert_eq!(a.context("UserPromptSubmit"), "");
    a.call("checkpoint", json!({"next_action": "second"}));
    a.edit("f1");
    has!(a.brief(), "was written:\n| f1\n");
}

#[test]
fn next_goal_says_when_a_dependency_is_not_merged_here() {
    let main = Project::repo().planned(1);
    let side = main.worktree("side");
    side.by("a").call("complete_goal", json!({"goal_id": "g1", "validation": "ran"}));
    side.commit();
    main.call("set_goals", json!({"goals": [{"id": "g2", "title": "Next", "depends_on": ["g1"]}]}));
    has!(main.by("b").call("next_goal", json!({})), "dependency g1", "not in this checkout");
    main.git(&["merge", "-q", "--no-ff", "-m", "merge", "side"]);
    has!(main.by("b").call("next_goal", json!({})); not "not in this checkout");
}
