//! Finding things in the history.

use serde_json::json;

use crate::support::{Project, has};

#[test]
fn search_finds_by_words_kind_goal_and_file_and_marks_what_is_superseded() {
    let project = Project::repo().planned(2);
    project.call(
        "record_scope",
        json!({"text": format!("{} The İstanbul Cache must expire.", "Filler. ".repeat(500))}),
    );
    project.call("record_decision", json!({"text": "Cache in memory"}));
    project.call("next_goal", json!({}));
    project.call(
        "record_decision",
        json!({"text": "Cache on disk, in src/store.rs", "supersedes": 1}),
    );
    project.call(
        "checkpoint",
        json!({"next_action": "Tune it", "dead_ends": ["An LRU cache thrashes"]}),
    );
    project.hook("Stop", json!({}));
    project.by("a").edit("src/store.rs");
    let history = |arguments| project.call("history", arguments);
    has!(history(json!({"query": "CACHE"})), "[superseded by decision #2]:\n| decision #1", "LRU", "İstanbul Cache must"; not "at stop");
    has!(history(json!({"query": "disk cache"})), "decision #2"; not "memory", "superseded");
    has!(history(json!({"kind": "dead ends", "query": "cache"})), "LRU"; not "decision");
    has!(history(json!({"goal": "g1", "kind": "decision"})), "on disk"; not "memory");
    has!(history(json!({"kind": "scope", "query": "whole"})), "superseded by a later base");
    has!(project.at("src").run(&["search", "--file", "store.rs"]).ok(), "began editing src/store.rs", "on disk"; not "LRU");
    has!(history(json!({"query": "zebra"})), "Nothing matches");
    has!(project.refused("history", json!({"kind": "nope"})), "dead_end");

    let (mut before, mut seen) = (json!(999), Vec::new());
    while !before.is_null() {
        let page =
            project.json(&["search", "cache", "--limit", "3", "--before", &before.to_string()]);
        seen.extend(page["results"].as_array().unwrap().iter().map(|hit| hit["seq"].clone()));
        before = page["next_before"].clone();
    }
    assert_eq!(seen, [8, 7, 5, 4]);
}

#[test]
fn a_hit_in_a_list_shows_the_lines_asked_for_and_says_what_no_longer_stands() {
    let project = Project::repo();
    let goal = |n| json!({"id": format!("g{n}"), "title": format!("Goal {n}")});
    project.call("set_goals", json!({"goals": (1..=40).map(goal).collect::<Vec<_>>()}));
    let history = |arguments| project.call("history", arguments);
    has!(history(json!({"query": "goal 39"})), "g39: "; not "g1: ", "more");
    has!(history(json!({"goal_id": "g39"})), "g39: "; not "g1: ");
    has!(history(json!({"query": "goal"})), "g3: ", "and 37 more"; not "dropped");
    project.call("set_goals", json!({"goals": (1..=38).map(goal).collect::<Vec<_>>()}));
    has!(history(json!({"query": "goal"})), "[2 of 40 dropped or changed]");

    for status in ["missing", "fulfilled"] {
        project.call("coverage", json!({"items": [{"requirement": "R1", "status": status}]}));
    }
    has!(history(json!({"query": "R1 missing"})), "[superseded]");
    has!(history(json!({"query": "R1 fulfilled"})), "R1"; not "superseded");

    project.by("a").edit("src/data.rs");
    project.by("a").call("claim", json!({"issue_id": "I", "file_paths": ["docs/"]}));
    has!(history(json!({"file": "a.rs"})), "Nothing matches");
    has!(history(json!({"file": "data.rs"})), "src/data.rs");
    has!(history(json!({"file": "docs/new.md"})), "claimed docs/");
}
