//! Reading the history from the command line.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::{Project, commands_in, has, parse, shows};

#[test]
fn replay_filters_and_status_goes_back_in_time() {
    let project = Project::new().planned(2);
    project.by("s1").call("next_goal", json!({}));
    project.by("s1").call("record_decision", json!({"text": "x"}));
    project.by("s10").call("record_blocker", json!({"text": "x", "goal_id": "g2"}));
    let seqs = |filter: &[&str]| -> Vec<_> {
        project.events(filter).iter().map(|it| it["seq"].as_u64().unwrap()).collect()
    };
    assert_eq!(seqs(&["--since", "2", "--until", "4"]), [2, 3, 4]);
    assert_eq!(seqs(&["--kind", "goal-started,objective_set"]), [1, 4]);
    assert_eq!(seqs(&["--goal", "g1"]), [3, 4, 5]);
    assert_eq!(seqs(&["--session", "s1"]), [4, 5]);
    assert_eq!(seqs(&["--since", "1h", "--until", "2999-01-01"]).len(), 6);
    assert_eq!(seqs(&["--since", "99"]).len() + seqs(&["--until", "2001/02/03 04:05"]).len(), 0);
    shows!(project.run(&["replay", "--since", "01/02/2026"]).fails(2), @r#"
    error: invalid value '01/02/2026' for '--since <SEQ|TIME>': "01/02/2026" is not a time. Write the year first, as in 2026-03-01, "2026-03-01 14:30" or [time], or give an age such as 90m, 2h or 3d

    For more information, try '--help'.
    "#);
    shows!(
        project.run(&["replay", "--kind", "nope"]).fails(2),
        @"scope: there is no kind nope. The kinds are track_started, track_joined, objective_set, work_reset, scope_recorded, addendum_added, goals_set, goals_dropped, goal_started, goal_parked, goal_completed, decision_recorded, blocker_recorded, blocker_resolved, checkpoint_saved, coverage_recorded, project_completed, project_reopened, work_imported, goal_reopened, goal_accepted, track_closed, files_claimed, claims_renewed, claims_handed_over, claims_ended, edit_denied, task_started, task_finished, message_sent, work_stopped, work_resumed, agent_let_go, goal_landed, chain_pulled, log_forked, clash_found, clashes_settled, records_redacted"
    );

    let events = project.events(&[]);
    assert!(events.windows(2).all(|pair| pair[1]["prev"] == pair[0]["hash"]));
    assert_eq!(
        project.json(&["verify"]),
        json!({"ok": true, "events": 6, "head": events[5]["hash"]})
    );
    let third = events[2]["at"].as_str().unwrap();
    assert_eq!(seqs(&["--since", third, "--until", third]), [3]);
    for moment in ["3", third] {
        let then = project.json(&["status", "--at", moment]);
        assert_eq!(
            json!([then["seq"], then["current_goal"], then["goals"][1]["status"]]),
            json!([3, null, "pending"])
        );
    }
    assert_eq!(parse(&project.run(&["--status", "--json"]).ok())["current_goal"], "g1");
    shows!(
        project.run(&["status", "--at", "7"]).fails(1),
        @"scope: there is no event 7: the log has 6 events"
    );
}

#[test]
fn follow_waits_for_a_log_that_does_not_exist_yet() {
    let project = Project::new();
    let mut follower = project.command(&["replay", "--follow", "--until", "2"]).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    for text in ["first", "second"] {
        project.call("record_decision", json!({"text": text}));
        has!(lines.next().unwrap().unwrap(), text);
    }
    assert!(follower.wait().unwrap().success());
}

#[test]
fn a_reader_that_stalls_blocks_no_writer_and_one_that_leaves_is_no_error() {
    let project = Project::new();
    project.call("record_scope", json!({"text": "x".repeat(1 << 20)}));
    let mut replay = project.command(&["replay", "--json"]).spawn().unwrap();
    let mut pipe = BufReader::new(replay.stdout.take().unwrap());
    assert!(!pipe.fill_buf().unwrap().is_empty());
    project.call("record_decision", json!({"text": "x"}));
    drop(pipe);
    let output = replay.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn every_command_has_help_with_an_example_and_a_line_in_the_manual() {
    let project = Project::new();
    let help = project.run(&["--help"]).ok();
    let commands = commands_in(&help);
    assert!(commands.contains(&"replay"));
    for command in commands {
        has!(project.run(&[command, "--help"]).ok(), "Example:\n");
        has!(include_str!("../../docs/reference/commands.md"), format!("`scope {command}"));
    }
}

#[test]
fn the_demo_runs_and_leaves_the_users_log_alone() {
    let project = Project::new().with("SCOPE_DB", "~/mine.redb");
    let before = project.files();
    has!(
        project.run(&["demo"]).ok(),
        "Next action (written",
        "the project is not complete",
        "ok: "
    );
    assert_eq!(project.files(), before);
}

#[cfg(debug_assertions)]
#[test]
fn doctor_names_a_clock_that_jumped_until_it_has_been_right_for_a_day() {
    const DAY: i64 = 86_400_000;
    let project = Project::repo();
    let on = |day: i64| project.with("SCOPE_TEST_CLOCK", (day * DAY).to_string());
    for day in [20_000, 20_365, 20_001] {
        on(day).call("record_decision", json!({"text": "x"}));
    }
    let jump = "event 2 is dated 2025-10-04T00:00:00Z, 364 days ahead of the clock";
    has!(on(20_001).run(&["doctor"]).fails(1), "the clock has jumped", jump);
    has!(on(20_003).run(&["doctor"]).ok(), "event 2 is dated 2025-10-04");
    assert_eq!(on(20_003).events(&["--since", "1d"]).len(), 0);
    assert_eq!(on(20_003).events(&["--since", "3d"])[2]["happened_at"], "2024-10-05T00:00:00.000Z");
}
