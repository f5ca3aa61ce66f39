//! `scope push` and `scope pull`, between real clones of a real bare repository.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Project, has, together};

const SECRET: &str = "sk-live-4f9a7c21";

/// A clone with a plan of `goals`, beside `remote.git`.
fn first(goals: usize) -> Project {
    let project = Project::repo();
    project.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    project.git(&["remote", "add", "origin", "../remote.git"]);
    project.planned(goals)
}

fn clone(of: &Project, name: &str) -> Project {
    of.git(&["clone", "-q", "../remote.git", &format!("../{name}")]);
    of.at(format!("../{name}"))
}

fn remote(of: &Project) -> Project {
    of.at("../remote.git")
}

fn push(project: &Project) -> String {
    project.run(&["push"]).ok()
}

fn pull(project: &Project) -> String {
    project.run(&["pull"]).ok()
}

fn decide(project: &Project, text: &str) {
    project.run(&["decide", text]).ok();
}

fn decisions(project: &Project) -> Vec<String> {
    let events = project.events(&["--kind", "decision_recorded"]);
    let mut all =
        Vec::from_iter(events.iter().map(|it| it["data"]["text"].as_str().unwrap().to_owned()));
    all.sort();
    all
}

fn ref_of(project: &Project) -> String {
    project.json(&["push", "--dry-run"])["ref"].as_str().unwrap().into()
}

/// "clone 1a2b3c4d".
fn name_of(project: &Project) -> String {
    format!("clone {}", &project.run(&["anchor"]).ok()["scope1:".len()..][..8])
}

fn segment(project: &Project, name: &str) -> Vec<u8> {
    project.program("git").args(["show", &format!("{name}:segment")]).output().unwrap().stdout
}

/// Whether any object that the remote's refs lead to has `text`.
fn remote_has(project: &Project, text: &str) -> bool {
    let (remote, text) = (remote(project), text.as_bytes());
    let commits = remote.git(&["rev-list", "--all"]);
    commits.lines().any(|it| segment(&remote, it).windows(text.len()).any(|it| it == text))
}

/// Puts another commit in the place of a ref's newest, on the remote.
fn forge(project: &Project, name: &str, change: impl Fn(&mut Vec<u8>, &mut String)) {
    let remote = remote(project);
    let (mut bytes, mut subject) =
        (segment(&remote, name), remote.git(&["log", "-1", "--format=%s", name]));
    change(&mut bytes, &mut subject);
    let blob = remote.git(&["hash-object", "-w", remote.write("forged", bytes).to_str().unwrap()]);
    remote.git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("100644,{},segment", blob.trim()),
    ]);
    let (tree, parent) =
        (remote.git(&["write-tree"]), remote.git(&["log", "-1", "--format=%P", name]));
    let mut commit = vec!["commit-tree", tree.trim(), "-m", subject.trim()];
    commit.extend(parent.split_whitespace().flat_map(|it| ["-p", it]));
    remote.git(&["update-ref", name, remote.git(&commit).trim()]);
}

#[test]
fn a_fresh_clone_pulls_gets_the_brief_and_carries_on() {
    let a = first(3);
    let s1 = a.by("s1");
    s1.call("next_goal", json!({}));
    s1.call("complete_goal", json!({"goal_id": "g1", "validation": "it runs"}));
    s1.call("checkpoint", json!({"next_action": "Write the lexer", "dead_ends": ["regexes"]}));
    s1.call("record_decision", json!({"text": "Use a table"}));
    assert_eq!(s1.edit("private-name.rs"), "");
    let (before, anchor) = (a.git(&["status", "--porcelain", "--branch"]), a.run(&["anchor"]).ok());

    let dry = a.run(&["push", "--dry-run"]).ok();
    has!(dry, "Would push 8 events", "1 decision_recorded", "Everyone who can read the repository"; not "files_claimed");
    assert_eq!(remote(&a).git(&["for-each-ref", "refs/scope"]), "");
    has!(push(&a), "Pushed 8 events to refs/scope/", "Everyone who can read the repository");
    has!(push(&a), "already has all"; not "Everyone");
    assert!(remote_has(&a, "Use a table") && !remote_has(&a, "private-name.rs"));

    let (b, from) = (clone(&a, "b"), name_of(&a));
    has!(pull(&b), format!("Adopted 8 events from {from}."));
    assert_eq!(
        (b.goals().as_str(), b.claims().as_str()),
        ("g1:completed g2:active g3:pending", "")
    );
    has!(
        b.by("s2").brief(),
        format!("Objective (from {from}):"),
        format!("#1 (from {from}) The whole scope text"),
        format!("#1 (from {from}) Use a table"),
        format!("g1 [asserted (from {from})]: it runs"),
        format!("session s1 on main in {from}, working"),
        "next: Write the lexer"
    );
    has!(b.by("s2").call("next_goal", json!({})), format!("current goal: g3 (from {from})"));
    let taken = b.by("s3").call("next_goal", json!({"goal_id": "g2"}));
    has!(taken, format!("on branch main in {from}):\n| Write the lexer"), "regexes");
    // The checkout has joined the track, so the plan is its to change too.
    b.call("set_goals", json!({"merge": true, "goals": [{"id": "g4", "title": "More"}]}));

    push(&b);
    has!(pull(&a), "Adopted 3 events"; not "clash");
    assert_eq!(a.goals(), b.goals());
    has!(s1.context("UserPromptSubmit"), "g2", format!("session s3 on main in {}", name_of(&b)));
    has!(a.run(&["verify", "--anchor", anchor.trim()]).ok(), "Checked 3 adopted events");
    assert_eq!(a.git(&["status", "--porcelain", "--branch"]), before);
    assert_eq!(remote(&a).git(&["branch", "--format=%(refname)"]), "refs/heads/main\n");

    // The exchange comes to rest.
    for project in [&a, &b, &a] {
        push(project);
        pull(project);
    }
    let anchors = || [&a, &b].map(|it| it.run(&["anchor"]).ok());
    let at_rest = anchors();
    [&a, &b].iter().for_each(|it| has!(push(it) + &pull(it), "already has all", "Nothing is new"));
    assert_eq!(anchors(), at_rest);
}

#[test]
fn clones_that_push_and_pull_at_once_lose_nothing() {
    let a = first(1);
    let clones = [clone(&a, "b"), clone(&a, "c"), a];
    together(3, |n| {
        for round in 0..3 {
            decide(&clones[n], &format!("{n} in round {round}"));
            push(&clones[n]);
            pull(&clones[n]);
        }
    });
    clones.iter().for_each(|it| _ = pull(it));
    for project in &clones {
        assert_eq!((decisions(project).len(), decisions(project)), (9, decisions(&clones[0])));
        project.run(&["verify"]).ok();
    }
}

#[test]
fn a_clash_goes_to_the_inbox_until_a_person_settles_it() {
    let a = first(1);
    push(&a);
    let b = clone(&a, "b");
    pull(&b);
    a.run(&["goal", "add", "Parse dates"]).ok();
    b.run(&["goal", "add", "Print tables"]).ok();
    push(&b);
    has!(pull(&a), "`scope inbox`");
    has!(
        a.run(&["inbox"]).ok(),
        "clash",
        "Two clones made goal g2",
        "\"Print tables\". Set aside",
        "Parse dates",
        "scope settle g2"
    );
    has!(
        a.by("s1").call("next_goal", json!({"goal_id": "g2"})),
        "a clash that no person has settled"
    );
    has!(a.refused("complete_project", json!({})), "1 clashing goal: g2");
    has!(a.run(&["settle"]).fails(1), "no clash over the track itself");
    has!(a.with("CLAUDE_CODE_SESSION_ID", "s1").run(&["settle", "g2"]).fails(1), "only a person");
    a.run(&["settle", "g2"]).ok();
    push(&a);
    pull(&b);
    [a, b].iter().for_each(|it| has!(it.run(&["inbox"]).ok(); not "clash"));
}

#[test]
fn tracks_and_stops_come_along() {
    let a = first(1);
    a.git(&["switch", "-q", "-c", "parser"]);
    a.run(&["start", "Write the parser", "--track", "parser"]).ok();
    a.run(&["stop", "The design is changing", "--all"]).ok();
    push(&a);
    let b = clone(&a, "b");
    b.run(&["start", "Write the docs", "--track", "docs"]).ok();
    pull(&b);
    assert_eq!(b.status()["objective"], "Write the docs");
    b.git(&["switch", "-q", "-c", "parser"]);
    assert_eq!(
        (&b.status()["objective"], &b.status()["track_number"]),
        (&json!("Write the parser"), &json!(3))
    );
    has!(
        b.by("s2").edit("a.txt"),
        format!("stopped by a person in {}", name_of(&a)),
        "The design is changing"
    );
}

#[cfg(unix)]
#[test]
fn a_pulled_receipt_counts_only_if_the_user_says_so() {
    let a = first(1);
    a.run(&["task", "add", "test", "--", "ls", "scope.toml"]).ok();
    a.commit();
    a.git(&["push", "-q", "origin", "main"]);
    a.run(&["goal", "add", "Second", "--check", "scope:test"]).ok();
    a.run(&["goal", "add", "Third", "--check", "scope:test"]).ok();
    a.run(&["task", "run", "--all"]).ok();
    has!(a.call("complete_goal", json!({"goal_id": "g2", "validation": "ran it"})), "verified");
    push(&a);
    let (b, from) = (clone(&a, "b"), name_of(&a));
    pull(&b);
    has!(b.run(&["goal", "list"]).ok(), "verified", format!("completed in {from}"));
    has!(b.run(&["task", "gate", "--all"]).fails(1), "not run");
    let third = json!({"goal_id": "g3", "validation": "they ran it"});
    has!(b.refused("complete_goal", third.clone()), "scope:test: not run");

    b.git(&["config", "--global", "scope.trustReceipts", "yes"]);
    has!(b.run(&["task", "gate", "--all"]).ok(), format!("scope:test (from {from})"));
    has!(b.call("complete_goal", third), format!("passed in {from}, and was not run here"));
    b.write("changed.sh", "");
    b.run(&["task", "gate", "--all"]).fails(1);
}

#[cfg(unix)]
#[test]
fn a_test_that_failed_in_another_clone_cannot_be_deleted_into_a_verified_goal() {
    let a = first(1);
    a.write("test.sh", "echo 1..2; echo ok 1 - a; echo not ok 2 - b; exit 1\n");
    a.run(&["task", "add", "test", "--", "sh", "test.sh"]).ok();
    a.commit();
    a.git(&["push", "-q", "origin", "main"]);
    a.run(&["goal", "edit", "g1", "--check", "scope:test"]).ok();
    a.by("s1").call("next_goal", json!({}));
    a.run(&["task", "run", "--all"]).fails(1);
    push(&a);
    // The same session id is another agent there.
    let b = clone(&a, "b").by("s1");
    pull(&b);
    has!(b.call("next_goal", json!({})), "No goal is ready");
    b.call("next_goal", json!({"goal_id": "g1"}));
    b.write("test.sh", "echo 1..1; echo ok 1 - a\n");
    b.run(&["task", "run", "--all"]).ok();
    let done = json!({"goal_id": "g1", "validation": "it passes"});
    has!(b.refused("complete_goal", done), "tests that failed no longer run: b");
}

#[test]
fn work_from_another_clone_is_here_only_once_git_shows_it() {
    let a = first(1);
    a.git(&["config", "remote.origin.mirror", "true"]);
    let b = clone(&a, "b").by("s2");
    a.run(&["goal", "add", "Build on it", "--after", "g1"]).ok();
    a.call("next_goal", json!({}));
    a.write("work.txt", "done");
    a.call("complete_goal", json!({"goal_id": "g1", "validation": "written"}));
    a.commit();
    push(&a);
    pull(&b);
    let take = || b.call("next_goal", json!({"goal_id": "g2"}));
    has!(take(), "The work of its dependency g1 may not be in this checkout", name_of(&a));
    b.git(&["pull", "-q", a.dir.to_str().unwrap(), "main"]);
    has!(take(); not "dependency");
    assert_eq!(b.status()["goals"][0]["landed"], true);
}

#[test]
fn a_bad_chain_is_refused_by_name_and_the_others_are_taken() {
    let a = first(1);
    push(&a);
    let (b, good, name) = (clone(&a, "b"), clone(&a, "good"), ref_of(&a));
    pull(&b);
    let refused = |why: &str| {
        decide(&good, why);
        push(&good);
        let chain =
            format!("Refused the chain {} on origin", name.trim_start_matches("refs/scope/"));
        has!(b.run(&["pull"]).fails(1), chain, why, "Adopted 1 event");
    };
    let shorter = remote(&a).git(&["rev-parse", &name]);
    decide(&a, "Use a table");
    push(&a);
    let sound = remote(&a).git(&["rev-parse", &name]);
    let put = |commit: &str| remote(&a).git(&["update-ref", &name, commit.trim()]);
    type Forgery = fn(&mut Vec<u8>, &mut String);
    let forgeries: [(&str, Forgery); 6] = [
        ("its event 4 fails verification: its body was altered", |bytes, _| {
            *bytes.last_mut().unwrap() ^= 1
        }),
        ("its event 4 fails verification", |bytes, _| bytes.truncate(40)),
        ("is not what its commit says", |bytes, _| bytes.clear()),
        ("written by a newer scope", |_, subject| {
            *subject = subject.replace("segment 1", "segment 2")
        }),
        ("no segment of a log", |_, subject| *subject = "Fix the build".into()),
        ("over the limit of 64 MiB", |bytes, _| bytes.resize((64 << 20) + 1, 0)),
    ];
    for (why, forgery) in forgeries {
        forge(&a, &name, forgery);
        refused(why);
        put(&sound);
    }
    has!(decisions(&b).concat(); not "Use a table");
    has!(pull(&b), "Adopted 1 event");
    put(&shorter);
    refused("it ends at event 3, and had 4 when it was last pulled");
    has!(b.run(&["verify"]).ok(), "For 1 more, this repository has no sound copy");
}

#[test]
fn a_push_does_not_build_on_an_altered_chain_and_can_replace_it() {
    let a = first(1);
    decide(&a, "Use a table");
    push(&a);
    forge(&a, &ref_of(&a), |bytes, _| *bytes.last_mut().unwrap() ^= 1);
    decide(&a, "Index it");
    has!(
        a.run(&["push"]).fails(1),
        "is not as it was pushed",
        "its body was altered",
        "--withdraw"
    );
    a.run(&["push", "--withdraw"]).ok();
    let b = clone(&a, "b");
    pull(&b);
    has!(decisions(&b).concat(), "Use a table", "Index it");
}

#[test]
fn doctor_reports_a_mistake_in_the_settings() {
    let a = first(1);
    a.write("scope.toml", "[share]\nbranch_prefix = \"a b\"\n");
    for command in ["doctor", "push"] {
        has!(a.run(&[command]).fails(1), "cannot begin a branch's name");
    }
}

#[test]
fn verify_finds_an_event_that_its_origin_does_not_have() {
    let a = first(1);
    push(&a);
    let (b, name, backup) = (clone(&a, "b"), ref_of(&a), fs::read(a.log()).unwrap());
    decide(&a, "Ship it");
    push(&a);
    pull(&b);
    // The first clone rewrites its past.
    fs::write(a.log(), backup).unwrap();
    decide(&a, "Do not ship it");
    remote(&a).git(&["update-ref", "-d", &name]);
    push(&a);
    has!(b.run(&["pull"]).fails(1), "its event 4 is not the one that was pulled before");
    has!(
        b.run(&["verify"]).fails(1),
        format!("event 5 says that it is event 4 of {}", name_of(&a))
    );
}

#[test]
fn a_restored_log_is_noticed_and_goes_on_under_its_own_ref() {
    let a = first(1);
    push(&a);
    let (b, backup) = (clone(&a, "b"), fs::read(a.log()).unwrap());
    let outbox =
        a.git(&["for-each-ref", "--format=%(refname) %(objectname)", "refs/scope-remotes"]);
    decide(&a, "Made before the restore");
    push(&a);
    pull(&b);
    let pushed = remote(&a).git(&["for-each-ref", "refs/scope"]);
    fs::write(a.log(), backup).unwrap();
    a.git(&[&["update-ref"], &Vec::from_iter(outbox.split_whitespace())[..]].concat());
    decide(&a, "Made after it");
    has!(a.run(&["push"]).fails(1), "is a copy, or was restored", "scope push --fork");
    has!(a.run(&["push", "--fork"]).ok(), "a ref of its own");
    has!(remote(&a).git(&["for-each-ref", "refs/scope"]), pushed);
    has!(pull(&a), "Adopted 1 event");
    push(&a);
    has!(pull(&b), "Adopted 1 event");
    for project in [&a, &b] {
        assert_eq!(decisions(project), ["Made after it", "Made before the restore"]);
        assert_eq!(project.json(&["verify"])["origins"]["unchecked"], 0);
    }
}

#[test]
fn a_withdrawn_secret_does_not_come_back() {
    let a = first(1);
    decide(&a, &format!("Use the key {SECRET} for staging"));
    push(&a);
    let b = clone(&a, "b");
    pull(&b);
    decide(&b, &format!("{SECRET} also works in CI"));
    push(&b);

    has!(a.feed(&["redact"], SECRET).ok(), "scope push --withdraw");
    has!(a.run(&["push"]).fails(1), "still has text that has since been redacted", "--withdraw");
    has!(a.run(&["push", "--withdraw"]).ok(), "no longer has the redacted text");
    // The other clone's chain still has it, twice.
    let c = clone(&a, "c");
    for project in [&a, &c] {
        pull(project);
        has!(project.run(&["export"]).ok(), "also works in CI", "for staging"; not SECRET);
        project.run(&["verify"]).ok();
        push(project);
    }

    has!(pull(&b), "withdrawn 1 secret that this log still holds");
    has!(b.run(&["push"]).fails(1), "scope redact --withdrawn");
    has!(b.run(&["redact", "--withdrawn"]).ok(), "Removed it from 2 events");
    has!(b.run(&["redact", "--withdrawn"]).fails(1), "holds no secret");
    assert!(remote_has(&a, SECRET));
    b.run(&["push", "--withdraw"]).ok();
    assert!(!remote_has(&a, SECRET));
    for project in [&a, &b, &c] {
        has!(pull(project); not "withdrawn");
        project.run(&["verify"]).ok();
        has!(fs::read_to_string(project.dir.join(".git/scope/log.redb.withdrawn")).unwrap(); not SECRET);
    }
}

#[cfg(unix)]
#[test]
fn a_host_that_takes_only_branches_needs_one_setting() {
    use std::os::unix::fs::PermissionsExt;
    let a = first(1);
    let hook = remote(&a)
        .write("hooks/update", "#!/bin/sh\ncase $1 in refs/heads/claude/*) ;; *) exit 1 ;; esac\n");
    fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
    has!(a.run(&["push"]).fails(1), "hook declined", "branch_prefix");
    a.write("scope.toml", "[share]\nbranch_prefix = \"a b\"\n");
    has!(a.run(&["push"]).fails(1), "cannot begin a branch's name");

    let setting = "\u{feff}[Share]\r\nbranch_prefix = \"claude/scope\"\r\n";
    a.write("scope.toml", setting);
    has!(push(&a), "to refs/heads/claude/scope/");
    a.git(&["push", "-q", "origin", "main:claude/scope/an-ordinary-branch"]);
    let b = clone(&a, "b");
    b.write("scope.toml", setting);
    has!(pull(&b), "Adopted 3 events");
}

#[test]
fn a_withdrawal_reaches_the_ref_from_before_the_branch_prefix() {
    let a = first(1);
    decide(&a, SECRET);
    push(&a);
    a.write("scope.toml", "[share]\nbranch_prefix = \"claude/scope/\"\n");
    push(&a);
    a.feed(&["redact"], SECRET).ok();
    a.run(&["push", "--withdraw"]).ok();
    assert!(remote_has(&a, "Goal 1") && !remote_has(&a, SECRET));
}

#[test]
fn a_hook_pushes_only_if_the_users_own_settings_say_so() {
    let a = first(1);
    let (s1, refs) = (a.by("s1"), || remote(&a).git(&["for-each-ref", "refs/scope"]));
    a.write("scope.toml", "[share]\nauto_push = true\n");
    s1.hook("Stop", json!({}));
    s1.hook("SessionEnd", json!({}));
    has!(a.run(&["push"]).fails(1), "unknown field `auto_push`");
    a.write("scope.toml", "");
    a.git(&["config", "--global", "scope.autoPush", "true"]);
    s1.edit("a.txt");
    assert_eq!(refs(), "");
    s1.call("next_goal", json!({}));
    s1.hook("Stop", json!({}));
    wait_for(|| !refs().is_empty());
}

fn wait_for(is_done: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_done() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[cfg(unix)]
#[test]
fn it_works_over_the_network_and_holds_no_lock_meanwhile() {
    let a = first(2);
    // A server that accepts and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let url = format!("git://127.0.0.1:{port}/remote.git");
    for command in ["push", "pull"] {
        let mut waiting = a.command(&[command, &url]).spawn().unwrap();
        let connection = silent.accept().unwrap();
        decide(&a, &format!("Made during a {command}"));
        drop(connection);
        assert_eq!(waiting.wait().unwrap().code(), Some(1));
    }
    drop(silent);

    // `git daemon` would start this as a child, which killing it leaves behind.
    let mut daemon = a.program(format!("{}/git-daemon", a.git(&["--exec-path"]).trim()));
    daemon.args(["--listen=127.0.0.1", "--export-all", "--enable=receive-pack", "--reuseaddr"]);
    daemon.arg(format!("--port={port}")).arg(format!("--base-path={}", a.home.display()));
    let mut daemon = daemon.stderr(Stdio::null()).spawn().unwrap();
    wait_for(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    let b = clone(&a, "b");
    let (pushed, pulled) = (a.run(&["push", &url]), b.run(&["pull", &url]));
    daemon.kill().and_then(|()| daemon.wait()).unwrap();
    has!(pushed.ok() + &pulled.ok(), "Pushed 5 events", "Adopted 5 events");
}

#[test]
fn a_pull_that_is_killed_loses_nothing_and_repeats_nothing() {
    let a = first(1);
    for n in 0..5 {
        a.call("add_scope_addendum", json!({"text": format!("{n} {}", "word ".repeat(250_000))}));
    }
    push(&a);
    let b = clone(&a, "b");
    let mut pulling = b.command(&["pull"]).spawn().unwrap();
    wait_for(|| b.json(&["remote", "status"])["events"] != 0);
    pulling.kill().and_then(|()| pulling.wait()).unwrap();
    pull(&b);
    assert_eq!(b.json(&["verify"])["origins"], json!({"checked": 8, "unchecked": 0}));
}

#[test]
fn projects_in_one_repository_stay_apart() {
    let a = first(1);
    let b = clone(&a, "b");
    let [inner_a, inner_b] = [&a, &b].map(|it| it.at("tools"));
    [&inner_a, &inner_b].iter().for_each(|it| _ = it.run(&["init", "--here"]).ok());
    decide(&inner_a, "Of the tools");
    decide(&a, "Of the whole");
    [&a, &inner_a].iter().for_each(|it| _ = push(it));
    [&b, &inner_b].iter().for_each(|it| _ = pull(it));
    assert_eq!([decisions(&b), decisions(&inner_b)], [["Of the whole"], ["Of the tools"]]);
}

#[test]
fn what_cannot_be_exchanged_says_why() {
    has!(Project::new().planned(1).run(&["push"]).fails(1), "not a git repository");
    has!(Project::repo().run(&["push"]).fails(1), "nothing to push");
    let a = first(1);
    has!(pull(&a), "No other clone has pushed to origin");
    for command in ["push", "pull"] {
        has!(
            a.run(&[command, "nowhere"]).fails(1),
            "git cannot",
            "'nowhere' does not appear to be a git repository"
        );
        a.run(&[command, "--", "--upload-pack=touch made"]).fails(1);
    }
    assert!(!a.dir.join("made").exists());
}
