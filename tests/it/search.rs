//! Finding things in the history.

use serde_json::json;

use crate::support::{Project, shows};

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
    shows!(history(json!({"query": "CACHE"})), @"
    Event 8, [time]:
    | checkpoint on g1, next: Tune it
    | dead end: An LRU cache thrashes
    Event 7, [time]:
    | decision #2, superseding #1: Cache on disk, in src/store.rs
    Event 5, [time] [superseded by decision #2]:
    | decision #1: Cache in memory
    Event 4, [time]:
    | base scope (4033 bytes): Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler. F…
    | … Filler. Filler. Filler. Filler. Filler. Filler. Filler. Filler.  The İstanbul Cache must expire.
    ");
    shows!(history(json!({"query": "disk cache"})), @"
    Event 7, [time]:
    | decision #2, superseding #1: Cache on disk, in src/store.rs
    ");
    shows!(history(json!({"kind": "dead ends", "query": "cache"})), @"
    Event 8, [time]:
    | checkpoint on g1, next: Tune it
    | dead end: An LRU cache thrashes
    ");
    shows!(history(json!({"goal": "g1", "kind": "decision"})), @"
    Event 7, [time]:
    | decision #2, superseding #1: Cache on disk, in src/store.rs
    ");
    shows!(history(json!({"kind": "scope", "query": "whole"})), @"
    Event 2, [time] [superseded by a later base scope]:
    | base scope (20 bytes): The whole scope text
    ");
    shows!(project.at("src").run(&["search", "--file", "store.rs"]).ok(), @"
    Event 9, [time]:
    | began editing src/store.rs
    Event 7, [time]:
    | decision #2, superseding #1: Cache on disk, in src/store.rs
    ");
    shows!(
        history(json!({"query": "zebra"})),
        @"Nothing matches. Every word must appear; try fewer."
    );
    shows!(
        project.refused("history", json!({"kind": "nope"})),
        @"scope: there is no kind nope. Use one of decision, evidence, dead_end, checkpoint, blocker, scope, coverage, goal, message, claim, check"
    );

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
    shows!(history(json!({"query": "goal 39"})), @"
    Event 1, [time]:
    | set 40 goals
    | g39: Goal 39
    ");
    shows!(history(json!({"goal_id": "g39"})), @"
    Event 1, [time]:
    | set 40 goals
    | g39: Goal 39
    ");
    shows!(history(json!({"query": "goal"})), @"
    Event 1, [time]:
    | set 40 goals
    | g1: Goal 1
    | g2: Goal 2
    | g3: Goal 3
    | … and 37 more
    ");
    project.call("set_goals", json!({"goals": (1..=38).map(goal).collect::<Vec<_>>()}));
    shows!(history(json!({"query": "goal"})), @"
    Event 1, [time] [2 of 40 dropped or changed]:
    | set 40 goals
    | g1: Goal 1
    | g2: Goal 2
    | g3: Goal 3
    | … and 37 more
    ");

    for status in ["missing", "fulfilled"] {
        project.call("coverage", json!({"items": [{"requirement": "R1", "status": status}]}));
    }
    shows!(history(json!({"query": "R1 missing"})), @"
    Event 3, [time] [superseded]:
    | coverage of 1 requirement
    | missing: R1
    ");
    shows!(history(json!({"query": "R1 fulfilled"})), @"
    Event 4, [time]:
    | coverage of 1 requirement
    | fulfilled: R1
    ");

    project.by("a").edit("src/data.rs");
    project.by("a").call("claim", json!({"issue_id": "I", "file_paths": ["docs/"]}));
    shows!(
        history(json!({"file": "a.rs"})),
        @"Nothing matches. Every word must appear; try fewer."
    );
    shows!(history(json!({"file": "data.rs"})), @"
    Event 5, [time]:
    | began editing src/data.rs
    ");
    shows!(history(json!({"file": "docs/new.md"})), @"
    Event 6, [time]:
    | claimed docs/ for I
    ");
}
