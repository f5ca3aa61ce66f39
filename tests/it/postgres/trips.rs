//! What a distant database costs, counted in round trips.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use super::cluster::{Cluster, url_at};
use super::link::Link;
use crate::support::{Project, has};

fn project_behind_proxy(cluster: &Cluster, name: &str) -> (Project, Arc<Link>) {
    let link = Link::to(cluster.port);
    let url = url_at(link.port);
    let project = Project::repo();
    project.run(&["remote", "connect", &url, "--project", name]).ok();
    (project, link)
}

fn patch(project: &Project, files: &[String]) -> String {
    let lines: String = files.iter().map(|file| format!("*** Add File: {file}\n+x\n")).collect();
    let command = format!("*** Begin Patch\n{lines}*** End Patch");
    project.before_tool("apply_patch", json!({"command": command}))
}

/// The round trips of each kind of work, with this many files in a request and other sessions.
fn costs(cluster: &Cluster, files: usize, sessions: usize) -> Vec<(&'static str, usize)> {
    let (project, link) = project_behind_proxy(cluster, &files.to_string());
    let project = project.planned(sessions + 1);
    let paths = |top: &str, count| -> Vec<_> {
        (0..count).map(|n| format!("{top}/{n}/deep/file.rs")).collect()
    };
    for session in (0..sessions).map(|n| format!("s{n}")) {
        project.by(&session).call("next_goal", json!({}));
        assert_eq!(patch(&project.by(&session), &paths(&session, 10)), "");
    }
    let (a, b, held) = (project.by("a"), project.by("b"), paths("src", files));
    held.iter().for_each(|file| _ = project.write(file, "x"));
    let shell = |command: &str| b.before_tool("Bash", json!({"command": command}));
    let claim = json!({"issue_id": "i", "file_paths": paths("planned", files)});

    let mut costs = Vec::new();
    let mut count = |name, work: &dyn Fn()| {
        work();
        costs.push((name, link.trips.swap(0, SeqCst)));
    };
    // Time for all that was sent together to arrive.
    link.delay_ms.store(15, SeqCst);
    link.trips.store(0, SeqCst);
    count("brief", &|| has!(a.brief(), "Build the thing"));
    count("next goal", &|| has!(a.call("next_goal", json!({})), "Goal"));
    count("patch", &|| assert_eq!(patch(&a, &held), ""));
    count("patch again", &|| assert_eq!(patch(&a, &held), ""));
    count("edit again", &|| assert_eq!(a.edit(&held[0]), ""));
    count("new claim", &|| assert_eq!(a.edit("new.rs"), ""));
    count("new claims", &|| assert_eq!(patch(&a, &paths("more", files)), ""));
    count("denied patch", &|| has!(patch(&b, &held), "Denied"));
    count("clean", &|| has!(shell("git clean -fd"), "would discard"));
    project.commit();
    held.iter().for_each(|file| _ = project.write(file, "changed"));
    count("reset", &|| has!(shell("git reset --hard"), "would discard"));
    count("remove", &|| has!(shell(&format!("rm {}", held.join(" "))), "Denied"));
    count("claim", &|| has!(a.call("claim", claim.clone()), "planned/0/"));
    count("claims", &|| has!(project.claims(), "planned/0/", "s0/0/"));
    count("status", &|| has!(a.call("status", json!({})), "Build the thing"));
    count("release", &|| has!(a.call("release", json!({"issue_id": "i"})), files));
    count("prompt", &|| _ = a.context("UserPromptSubmit"));
    count("stop", &|| _ = a.hook("Stop", json!({})));
    count("session end", &|| _ = a.hook("SessionEnd", json!({})));
    has!(project.claims(), "s0/0/"; not "src/", "planned/");
    project.run(&["verify"]).ok();
    costs
}

#[test]
#[ignore = "needs PostgreSQL"]
fn round_trips_do_not_grow_with_files_claims_or_sessions() {
    let cluster = Cluster::start();
    let (few, many) = (costs(&cluster, 10, 8), costs(&cluster, 1_200, 32));
    println!("{many:?}");
    assert_eq!(few, many);
    for (work, most) in [("edit again", 3), ("patch again", 3), ("new claim", 5), ("new claims", 5)]
    {
        assert!(many.iter().any(|it| it.0 == work && it.1 <= most), "{work}: {many:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_slow_database_ends_a_hook_at_its_deadline_and_is_not_taken_for_dead() {
    let cluster = Cluster::start();
    let (project, link) = project_behind_proxy(&cluster, "team");
    let (a, b) = (project.by("a"), project.by("b"));
    a.edit("held");
    // No one statement is slow enough to be given up on.
    link.delay_ms.store(800, SeqCst);
    link.trips.store(0, SeqCst);
    has!(b.try_hook("SessionEnd", json!({})).fails(0), "ran out of time");
    assert!(link.trips.swap(0, SeqCst) * 800 < 3_000);
    link.delay_ms.store(1_400, SeqCst);
    let reset = json!({"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}});
    has!(b.try_hook("PreToolUse", reset).fails(0), "ran out of time");
    assert!(link.trips.load(SeqCst) * 1_400 < 12_000);

    link.delay_ms.store(0, SeqCst);
    has!(b.edit("held"), "Denied");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_table_too_long_to_read_ahead_is_still_read_right() {
    let cluster = Cluster::start();
    let project = project_behind_proxy(&cluster, "team").0.planned(1_100);
    for n in 1..=10 {
        has!(project.by(&format!("s{n}")).call("next_goal", json!({})), format!("Goal {n}"));
    }
    has!(project.by("s10").brief(), "Goal 10");
    project.run(&["verify"]).ok();
}
