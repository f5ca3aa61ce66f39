//! The log in PostgreSQL. Each test starts a cluster of its own.
#![cfg(unix)]

mod cluster;
mod libpq;
mod link;
mod tasks;
mod trips;

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use self::cluster::{Cluster, PASSWORD, cutting_proxy, url_at};
use crate::engine;
use crate::support::{Project, has, together};

/// A clone in a home of its own.
fn client(url: &str) -> Project {
    let project = Project::repo();
    project.run(&["remote", "connect", url, "--project", "team"]).ok();
    project
}

fn head(project: &Project) -> Value {
    project.json(&["verify"])["head"].clone()
}

fn decide(project: &Project) -> crate::support::Ran {
    project.try_call("record_decision", json!({"text": "x"}))
}

/// The tests that do not concern a file, run again with every project in the database.
#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_suite_passes() {
    let cluster = Cluster::start();
    let suites = [
        "arguments::",
        "checks::",
        "claims::",
        "commands::",
        "fleet::",
        "goals::",
        "jobs::",
        "mcp::",
        "payloads::",
        "proof::",
        "resume::",
        "scope::",
        "board::",
        "landing::a_dependent",
        "queue::several",
        "search::",
        "tracks::",
        "trust::an_export",
        "trust::redaction",
        "waits::hooks_of_one",
    ];
    let about_files = [
        "board::a_log_that",
        "claims::a_clean_that",
        "claims::a_fault_lets",
        "claims::a_hook_that_cannot_write",
        "claims::claims_in_other_projects",
        "claims::of_32",
        "claims::part_of_a_session_id",
        "claims::readers_that_always",
        "claims::the_news_of",
        "checks::a_sandbox",
        "commands::doctor_names_a_clock",
        "mcp::caller_and_workspace",
        "resume::a_faulty_hook",
        "resume::an_empty_project",
        "resume::an_unchanged_position",
        "trust::an_export_restores",
    ];
    let mut suite = std::process::Command::new(std::env::current_exe().unwrap());
    suite
        .env("SCOPE_TEST_POSTGRES", cluster.url())
        .args(suites)
        .args(about_files.iter().flat_map(|name| ["--skip", name]));
    let output = suite.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.matches("... ok").count() > 60, "{report}");
    cluster.sql("do $$ begin assert (select count(*) from scope.projects) > 60; end $$");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_log_goes_there_and_back_with_the_same_head() {
    let (cluster, project) = (Cluster::start(), Project::repo().planned(2));
    let (url, export) = (cluster.url(), project.run(&["export"]).ok());
    let file = project.log();
    has!(project.run(&["remote", "connect", &url, "--project", "team"]).ok(), "Moved 3 events"; not "hunter2");
    assert!(!file.exists() && project.run(&["export"]).ok() == export);

    let stranger = Project::repo().planned(1);
    has!(
        stranger.run(&["remote", "connect", &url, "--project", "team"]).fails(1),
        "differ from event 1",
        "--archive-local"
    );
    let named = stranger.with("SCOPE_DB", &url).with("SCOPE_PROJECT", "team");
    has!(decide(&named).fails(3), "has a local log");
    let own_head = head(&stranger);
    let archived = stranger.json(&[
        "remote",
        "connect",
        &url,
        "--project",
        "team",
        "--archive-local",
    ])["archived"]
        .clone();
    assert_eq!(head(&stranger.with("SCOPE_DB", archived.as_str().unwrap())), own_head);
    stranger.call("record_decision", json!({"text": "A secret: swordfish"}));
    has!(project.brief(), "swordfish");
    stranger.call("checkpoint", json!({"next_action": "Use swordfish"}));
    stranger.feed(&["redact"], "swordfish").ok();
    has!(project.brief(), "Use [redacted-"; not "swordfish");

    let shared = head(&stranger);
    project.run(&["remote", "disconnect"]).ok();
    assert!(
        file.exists()
            && head(&project) == shared
            && project.json(&["remote", "status"])["connected"] == false
    );
    decide(&project).ok();
    has!(project.run(&["remote", "connect", &url, "--project", "team"]).ok(), "Moved 1 event ");
    project.run(&["remote", "disconnect"]).ok();
    decide(&project).ok();
    decide(&stranger).ok();
    has!(
        project.run(&["remote", "connect", &url, "--project", "team"]).fails(1),
        "differ from event 8"
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn thirty_two_clones_share_one_chain() {
    let cluster = Cluster::start();
    // These also race to create the schema.
    let clones = together(32, |n| client(&cluster.url()).by(&format!("s{n}")));
    clones[0].clone().planned(32);
    let goals =
        together(32, |n| clones[n].call("next_goal", json!({})).lines().next().unwrap().to_owned());
    assert_eq!(goals.iter().collect::<BTreeSet<_>>().len(), 32);
    clones
        .iter()
        .for_each(|clone| _ = clone.write("scope.toml", "[claims]\nacross_checkouts = \"deny\"\n"));
    for round in 0..3 {
        let denials = together(32, |n| clones[n].edit(format!("src/{round}.rs")));
        assert_eq!(denials.iter().filter(|denial| denial.is_empty()).count(), 1);
    }
    assert_eq!(clones[7].json(&["verify"])["events"], 3 + 32 + 3 * 32);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_vanished_container_gives_way_and_its_receipt_still_counts() {
    let cluster = Cluster::start();
    let container = |session| {
        crate::checks::checked()
            .with("SCOPE_DB", cluster.url())
            .with("SCOPE_PROJECT", "team")
            .by(session)
    };
    let (gone, next) = (container("gone").planned(1), container("next"));
    let unwritten = container("third");
    unwritten.hook("SessionStart", json!({}));
    has!(decide(&unwritten.with("SCOPE_DB", "")).fails(3), "password");
    gone.call("next_goal", json!({}));
    for project in [&gone, &next] {
        project.write("value", "good");
    }
    crate::checks::run(&gone, "scope:check");
    next.run(&["task", "gate"]).ok();
    has!(next.call("next_goal", json!({})), "No goal is ready");
    // A process with a stripped environment fails, and begins no local log.
    has!(decide(&gone.with("SCOPE_DB", "")).fails(3), "password");
    gone.hook("Stop", json!({}));
    has!(next.call("next_goal", json!({})), "Taken over from session gone");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_cut_connection_or_a_crash_loses_and_doubles_nothing() {
    let cluster = Cluster::start();
    for (after_commit, events) in [(true, 1), (false, 2)] {
        let (port, cuts) = cutting_proxy(&cluster, after_commit);
        let project = client(&url_at(port));
        cuts.store(1, Ordering::SeqCst);
        assert_eq!(decide(&project).ok(), format!("Decision #{events} recorded.\n"));
        assert_eq!((cuts.load(Ordering::SeqCst), project.events(&[]).len()), (0, events));
    }

    let (project, done) = (client(&cluster.url()), AtomicBool::new(false));
    let acknowledged = together(4, |writer| {
        for _ in (0..3).filter(|_| writer == 0) {
            std::thread::sleep(std::time::Duration::from_millis(700));
            cluster.crash();
            cluster.resume("on");
        }
        done.fetch_or(writer == 0, Ordering::SeqCst);
        let texts = (0..2_000)
            .take_while(|_| !done.load(Ordering::SeqCst))
            .map(|n| format!("{writer}/{n}"));
        texts
            .filter(|text| project.try_call("record_decision", json!({"text": text})).status == 0)
            .collect::<Vec<_>>()
    });
    let events = project.events(&["--since", "3"]);
    let stored: BTreeSet<_> =
        events.iter().map(|event| event["data"]["text"].as_str().unwrap()).collect();
    assert!(stored.len() == events.len() && !acknowledged.concat().is_empty());
    assert!(acknowledged.concat().iter().all(|text| stored.contains(text.as_str())));
    project.run(&["verify"]).ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_unreachable_database_fails_tools_and_not_the_agent() {
    let cluster = Cluster::start();
    let project = client(&cluster.url()).planned(1);
    cluster.crash();
    has!(decide(&project).fails(3), "cannot use postgres://127.0.0.1", "refused"; not "hunter2");
    std::fs::remove_dir_all(project.dir.join(".git/scope/log.redb.client")).unwrap();

    let silent = TcpListener::bind(("127.0.0.1", cluster.port)).unwrap();
    let edit = || {
        project
            .try_hook("PreToolUse", json!({"tool_name": "Edit", "tool_input": {"file_path": "x"}}))
            .fails(0)
    };
    has!(edit(), "did not answer in time", "systemMessage"; not "deny");
    has!(edit(), "try again 30 seconds after");
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1, "one attempt for both hooks");
    assert!(!project.dir.join(".git/scope/log.redb").exists());
    drop(silent);

    cluster.resume("on");
    decide(&project).ok();
    has!(edit(); not "scope hook");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_and_passwords_work_as_in_libpq() {
    let cluster = Cluster::start();
    let project = Project::repo().with("PGPASSWORD", PASSWORD);
    let connect = |host: &str, options: &str| {
        let options = options.replace("DATA", cluster.dir.path().join("data").to_str().unwrap());
        Project::repo().with("PGPASSWORD", PASSWORD).run(&[
            "remote",
            "connect",
            &format!("postgres://owner@{host}:{}/postgres?{options}", cluster.port),
        ])
    };
    for (host, options) in [
        ("127.0.0.1", "sslmode=require"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=DATA/server.crt"),
        ("localhost", "sslmode=verify-full&sslrootcert=DATA/server.crt"),
    ] {
        connect(host, options).ok();
    }
    has!(
        connect("127.0.0.1", "sslmode=verify-full&sslrootcert=DATA/server.crt").fails(3),
        "certificate not valid for name"
    );
    has!(
        connect("localhost", "sslmode=require&sslrootcert=DATA/stranger.crt").fails(3),
        "certificate"
    );
    has!(connect("localhost", "sslmode=verify-ca").fails(3), "needs sslrootcert");
    has!(connect("localhost", "password=wrong-one").fails(3), "authentication failed"; not "wrong-one");
    for arguments in [
        &["remote", "connect", "postgres://a:s3/cret@127.0.0.1/d"][..],
        &["remote", "conect", "postgres://a:cret@127.0.0.1"],
        &["remote", "status", "postgres://a:cret@127.0.0.1"],
    ] {
        has!(project.run(arguments).fails(2); not "cret");
    }
    // What `connect` was given reaches a process with no environment.
    project
        .run(&[
            "remote",
            "connect",
            &format!("postgres://owner@127.0.0.1:{}/postgres", cluster.port),
        ])
        .ok();
    cluster.crash();
    cluster.resume("off");
    decide(&project.with("PGPASSWORD", "")).ok();
    has!(connect("localhost", "sslmode=require").fails(3), "TLS");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_documented_role_can_append_but_not_alter_and_a_changed_history_is_reported() {
    let cluster = Cluster::start();
    let owner = client(&cluster.url());
    cluster.sql(
        include_str!("../../../docs/reference/postgres.md")
            .split("```sql")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap(),
    );
    let agent = client(&format!("postgres://agent:choose-one@127.0.0.1:{}/postgres", cluster.port))
        .by("a")
        .planned(1);
    assert_eq!(agent.edit("x"), "");
    agent.hook("SessionEnd", json!({}));
    agent.run(&["rebuild"]).ok();
    has!(agent.feed(&["redact"], "the thing").fails(3), "permission denied", "--db OWNER_URL");
    agent
        .with("SCOPE_PROJECT", "team")
        .feed(&["--db", &cluster.url(), "redact"], "whole scope")
        .ok();
    for (head, finding) in [(1, "behind its events"), (99, "no longer holds event 99")] {
        cluster.sql(&format!("update scope.projects set head = {head}"));
        has!(owner.run(&["verify"]).fails(1), finding, "scope rebuild");
        agent.run(&["rebuild"]).ok();
        decide(&agent).ok();
        owner.run(&["verify"]).ok();
    }

    cluster.sql("delete from scope.events where seq > 3; update scope.projects set head = 3; delete from scope.cache");
    has!(decide(&agent).fails(3), "history in postgres://", "has changed");
    has!(owner.run(&["verify"]).fails(1), "has changed");
    owner.run(&["remote", "connect", &cluster.url()]).ok();
    decide(&owner).ok();
    cluster.sql("update scope.version set version = 2");
    has!(decide(&owner).fails(3), "Upgrade scope");
}

#[test]
fn a_connection_that_came_with_a_clone_is_not_used() {
    let project = Project::new().planned(1);
    project.write(
        ".scope/log.redb.remote",
        r#"{"url": "postgres://127.0.0.1:1/x", "settings": {}, "project": "p"}"#,
    );
    has!(decide(&project).fails(3), "may have come with a clone");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_client_follows_a_server_to_a_new_address_only_if_the_history_is_there() {
    let cluster = Cluster::start();
    let project = client(&url_at(cutting_proxy(&cluster, false).0)).planned(1);
    let (url, before) = (cluster.url(), head(&project));
    has!(
        project.run(&["remote", "connect", &url, "--project", "other"]).fails(1),
        "lacks its history",
        "log.redb.remote"
    );
    has!(
        project.run(&["remote", "connect", &url]).ok(),
        &format!(":{}/", cluster.port),
        "it has 3"
    );
    assert_eq!(head(&project), before);
}

#[test]
fn an_address_in_the_wrong_place_or_spelling_is_no_path_and_shows_no_password() {
    let project = Project::repo();
    let files = project.files();
    for address in [
        "host=127.0.0.1 port=1 user=a password=swordfish",
        "postgresql+psycopg://a:swordfish@127.0.0.1:1/d",
        "jdbc:postgresql://127.0.0.1:1/d?password=swordfish",
    ] {
        let named = project.with("SCOPE_DB", address).with("SCOPE_PROJECT", "p");
        has!(decide(&named).fails(3), "must start with postgres://"; not "swordfish");
    }
    for command in ["verify", "import"] {
        has!(project.run(&[command, "postgres://a:swordfish@127.0.0.1:1/d"]).fails(1); not "swordfish");
    }
    assert_eq!(project.files(), files);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_engine_conforms() {
    let (cluster, memory) = (Cluster::start(), tempfile::tempdir().unwrap());
    let open =
        |name| scope::log::Log::connect(&cluster.url(), name, memory.path(), &engine::SUM).unwrap();
    engine::conforms(&open("alone"));
    engine::conforms_when_shared(|| open("shared"));
}
