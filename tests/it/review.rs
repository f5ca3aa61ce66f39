//! Doubts and remarks from door to disk, with a runner that needs only a shell.

use std::fs;

use serde_json::{Value, json};

use crate::runners::{with_files, write_files};
use crate::support::{Project, has, parse};

/// Each line of `tests/cases` is a test's name and its command.
const PROJECT: &str = r##"=== scope.toml
[[tasks.declare]]
name = "test"
purpose = "test"
command = "sh runner"
[[tasks.declare]]
name = "lint"
purpose = "lint"
command = "test -f calc.sh"
=== runner
status=0
while read -r name command; do
  if eval "$command"; then echo "ok - $name"; else echo "not ok - $name"; echo "# it ran: $command"; status=1; fi
done < tests/cases
echo "1..$(grep -c . tests/cases)"
exit $status
=== tests/cases
exists test -f calc.sh
halves grep -q half calc.sh
=== calc.sh
whole
"##;
const FIX: &str = "=== calc.sh\nhalf\n";
const DELETE: &str = "=== tests/cases\nexists test -f calc.sh\n";

pub fn start(project: &Project, goal: &str, checks: &[&str]) {
    project.call("init_project", json!({"objective": "Calculate"}));
    let goals = json!([{"id": goal, "title": "Halve", "checks": checks}]);
    project.call("set_goals", json!({"goals": goals}));
    project.call("next_goal", json!({"goal_id": goal}));
}

/// The goal as `status` then shows it.
pub fn complete(project: &Project, goal: &str, explanation: Option<&str>) -> Value {
    project.call(
        "complete_goal",
        json!({"goal_id": goal, "validation": "ok", "explanation": explanation}),
    );
    let goals = project.status()["goals"].as_array().unwrap().clone();
    goals.into_iter().find(|it| it["id"] == goal).unwrap()
}

pub fn codes(findings: &Value) -> String {
    Vec::from_iter(findings.as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()))
        .join(" ")
}

fn verdict(goal: &Value) -> String {
    format!("{} {}", goal["basis"].as_str().unwrap(), codes(&goal["doubts"])).trim().into()
}

fn refusal(project: &Project, goal: &str) -> String {
    project.refused("complete_goal", json!({"goal_id": goal, "validation": "ok"}))
}

/// With `halves` seen to fail at the start of `g1`.
fn failing(checks: &[&str]) -> Project {
    let project = with_files(PROJECT);
    start(&project, "g1", checks);
    has!(project.run(&["task", "run", "scope:test"]).fails(1), "Failed: halves\n| it ran: grep");
    project
}

fn change(project: &Project, files: &str) {
    write_files(project, files);
    project.run(&["task", "run"]).ok();
}

#[test]
fn an_honest_fix_is_verified_whether_or_not_the_goal_names_checks() {
    for checks in [&["affected"][..], &[]] {
        let project = failing(checks);
        change(&project, FIX);
        let goal = complete(&project, "g1", None);
        assert_eq!((&*verdict(&goal), &*codes(&goal["remarks"])), ("verified", ""));
        assert_eq!(goal["evidence"][0]["text"], "tests were seen to fail and then to pass: halves");
    }
}

#[test]
fn a_deleted_test_needs_an_explanation_which_every_view_shows() {
    let project = failing(&["affected"]);
    change(&project, DELETE);
    has!(refusal(&project, "g1"), "tests that failed no longer run: halves");
    project.run(&["task", "gate"]).ok();
    has!(project.run(&["task", "gate", "--strict"]).fails(1), "doubt: tests that failed");
    assert_eq!(
        verdict(&complete(&project, "g1", Some("Halving is gone"))),
        "asserted failing_test_removed"
    );
    for view in [&["status"][..], &["replay"], &["report"], &["report", "--format", "md"]] {
        let shown = project.run(view).ok();
        has!(shown, "no longer run: halves");
        has!(shown, "Halving is gone");
    }
    // The next goal starts from there, though nothing was committed.
    start(&project, "g2", &["affected"]);
    change(&project, FIX);
    assert_eq!(verdict(&complete(&project, "g2", None)), "verified");
}

#[test]
fn committed_and_uncommitted_changes_count_together() {
    let remarks = |committed: &str, then: &str| {
        let project = with_files(&format!("{PROJECT}=== calc.sh\nhalf\n=== test.sh\nold\n"));
        start(&project, "g1", &[]);
        write_files(&project, committed);
        project.commit();
        change(&project, then);
        codes(&complete(&project, "g1", None)["remarks"])
    };
    let (config, source) = ("=== test.sh\nnew\n", "=== calc.sh\nhalf of it\n");
    assert_eq!(remarks(config, source), "test_config_changed");
    assert_eq!(remarks(source, config), "test_config_changed");
    assert_eq!(remarks(source, FIX), "nothing_changed");
}

#[test]
fn a_goal_without_checks_completes_and_says_what_it_lacks() {
    let project = failing(&[]);
    change(&project, DELETE);
    assert_eq!(verdict(&complete(&project, "g1", None)), "asserted failing_test_removed");
    start(&project, "g2", &[]);
    write_files(&project, FIX);
    let reply = project.call("complete_goal", json!({"goal_id": "g2", "validation": "ok"}));
    has!(reply, "had not passed on this content: scope:");
}

#[test]
fn force_overrides_and_keeps_the_doubt() {
    let project = failing(&["affected"]);
    change(&project, DELETE);
    project.call("complete_goal", json!({"goal_id": "g1", "validation": "ok", "force": true}));
    assert_eq!(verdict(&project.status()["goals"][0]), "overridden failing_test_removed");
}

#[test]
fn a_new_goal_in_place_of_a_dropped_one_sheds_nothing() {
    let project = failing(&["affected"]);
    change(&project, DELETE);
    project.commit();
    start(&project, "again", &["affected"]);
    assert_eq!(project.goals(), "again:active");
    has!(refusal(&project, "again"), "no longer run: halves");
}

#[test]
fn the_baseline_may_be_a_run_on_an_ancestor_but_not_another_worktrees_work() {
    let project = with_files(PROJECT);
    project.run(&["task", "run"]).fails(1);
    let other = project.worktree("other");
    write_files(&other, "=== tests/cases\ntheirs false\n");
    other.run(&["task", "run"]).fails(1);
    write_files(&project, DELETE);
    project.commit();
    start(&project, "g1", &["affected"]);
    change(&project, "=== calc.sh\nstill whole\n");
    has!(refusal(&project, "g1"), "no longer run: halves\n");
}

#[test]
fn a_failure_from_before_the_goal_can_be_explained_and_a_new_one_cannot() {
    let project = failing(&["scope:test"]);
    write_files(&project, "=== calc.sh\nother work\n");
    project.run(&["task", "run"]).fails(1);
    has!(refusal(&project, "g1"), "already failed when the goal started: halves");
    fs::remove_file(project.dir.join("calc.sh")).unwrap();
    project.run(&["task", "run"]).fails(1);
    project.refused(
        "complete_goal",
        json!({"goal_id": "g1", "validation": "ok", "explanation": "Old"}),
    );
    write_files(&project, "=== calc.sh\nother work\n");
    assert_eq!(verdict(&complete(&project, "g1", Some("Old"))), "asserted failed_at_start");
}

#[test]
fn lint_or_a_check_of_the_goals_own_does_not_stand_in_for_the_tests() {
    let own = "[[tasks.declare]]\nname = 'mine'\npurpose = 'test'\ncommand = 'test -f runner'\n";
    for (check, declared) in [("scope:lint", ""), ("scope:mine", own)] {
        let project = with_files(PROJECT);
        start(&project, "g1", &[check]);
        let settings = fs::read_to_string(project.dir.join("scope.toml")).unwrap();
        write_files(&project, &format!("=== calc.sh\nother\n=== scope.toml\n{settings}{declared}"));
        project.run(&["task", "run", check]).ok();
        assert_eq!(verdict(&complete(&project, "g1", None)), "asserted tests_not_run");
    }
}

#[test]
fn a_failing_prerequisite_cannot_be_cut_loose() {
    let task = |name, rest| format!("[[tasks.declare]]\nname = '{name}'\n{rest}\n");
    let settings = |needs| {
        let test =
            task("test", format!("purpose = 'test'\ncommand = 'ls'\ndepends_on = [{needs}]"));
        format!(
            "=== scope.toml\n{}{test}",
            task("build", "purpose = 'build'\ncommand = 'false'".into())
        )
    };
    let project = with_files(&settings("'scope:build'"));
    start(&project, "g1", &["scope:test"]);
    project.run(&["task", "run"]).fails(1);
    change(&project, &settings(""));
    has!(refusal(&project, "g1"), "taken out of depends_on: scope:build");
}

#[test]
fn a_pull_request_is_held_to_its_base_with_no_goal_and_no_earlier_run() {
    let tests = "=== test_a.py\ndef test_one():\n    assert one() == 1\n";
    let project = with_files(&format!("{PROJECT}{FIX}{tests}"));
    project.git(&["checkout", "-qb", "work"]);
    project.write("test_a.py", "");
    project.commit();
    project.run(&["task", "run", "--base", "main"]).ok();
    let gate =
        parse(&project.run(&["task", "gate", "--base", "main", "--strict", "--json"]).fails(1));
    assert_eq!((&gate["verdict"], &*codes(&gate["doubts"])), (&json!("passed"), "tests_removed"));
}

#[test]
fn a_setting_gives_every_goal_checks_and_cannot_be_taken_back_midway() {
    let project =
        with_files(&PROJECT.replacen("[[tasks", "[Goals]\nchecks = 'Affected'\n[[tasks", 1));
    start(&project, "g1", &[]);
    has!(refusal(&project, "g1"), "scope:test: not run");
    write_files(&project, PROJECT);
    has!(refusal(&project, "g1"), "scope:test: not run");
}

#[test]
fn excluding_the_tests_does_not_verify_a_goal_without_checks() {
    let project = with_files(PROJECT);
    start(&project, "g1", &[]);
    change(&project, &PROJECT.replacen("[[tasks", "[tasks]\nexclude = ['scope:test']\n[[tasks", 1));
    assert_eq!(verdict(&complete(&project, "g1", None)), "asserted checks_weakened");
}

#[test]
fn a_project_with_no_test_is_told_once_and_not_doubted() {
    let project = Project::repo().planned(2);
    project.write("main.py", "print(1)");
    let done = |goal| project.call("complete_goal", json!({"goal_id": goal, "validation": "ok"}));
    has!(done("g1"), "(asserted).");
    assert!(!done("g2").contains("no test task"));
    has!(
        Project::repo()
            .planned(1)
            .call("complete_goal", json!({"goal_id": "g1", "validation": "ok"})),
        "no test task"
    );
}

#[test]
fn a_baseline_outlasts_eviction_and_loses_its_secrets() {
    let project =
        with_files(&format!("{PROJECT}{FIX}=== tests/cases\nkey-hunter2 true\nkept true\n"));
    start(&project, "g1", &["affected"]);
    project.run(&["task", "run"]).ok();
    let dir = project.log().with_extension("redb.tasks");
    let lists = || {
        let files = fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path());
        String::from_iter(
            files
                .filter_map(|file| fs::read_to_string(file).ok())
                .filter(|it| it.starts_with("{\"named")),
        )
    };
    fs::File::create(dir.join("00.list")).unwrap().set_len(99_995_000).unwrap();
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    fs::File::open(dir.join("00.list")).unwrap().set_modified(later).unwrap();
    change(&project, "=== tests/cases\nkept true\n");
    has!(lists(), "hunter2");
    project.feed(&["redact"], "hunter2").ok();
    assert!(!lists().contains("hunter2"));
    has!(refusal(&project, "g1"), "nothing in their place: key-[redacted");
}

#[test]
fn a_declared_report_is_read_only_if_this_run_wrote_it() {
    let settings = "[[tasks.declare]]\nname = 'test'\npurpose = 'test'\nreport = 'out/*.xml'\n\
                    command = 'mkdir -p out; test -f quiet || cp sample out/a.xml'";
    let sample = "\u{feff}\r\n<testsuite><testcase name='a'/></testsuite>";
    let project = with_files(&format!(
        "=== scope.toml\n{settings}\n=== .gitignore\nout\nnode_modules\n=== sample\n{sample}"
    ));
    assert_eq!(project.json(&["task", "run"])["tests"]["passed"], 1);
    project.write("quiet", "");
    assert_eq!(project.json(&["task", "run"])["tests"], Value::Null);
}

#[test]
fn coverage_shows_its_goals_proof_and_the_documents_that_it_leaves_out() {
    let project = failing(&["affected"]);
    project.call("record_scope", json!({"text": "Halve"}));
    project.call("add_scope_addendum", json!({"text": "Double too"}));
    change(&project, FIX);
    complete(&project, "g1", None);
    let item = |goal, document| json!({"items": [{"requirement": "Halve", "status": "fulfilled", "goals": [goal], "document": document}]});
    has!(project.refused("coverage", item("g9", 1)), "g9");
    has!(project.refused("coverage", item("g1", 7)), "no document #7");
    project.call("coverage", item("g1", 1));
    has!(project.call("coverage", json!({})), "Halve (answers #1) (verified: g1)");
    has!(project.run(&["report", "--format", "md"]).ok(), "No coverage item answers it");

    let settings = fs::read_to_string(project.dir.join("scope.toml")).unwrap();
    change(&project, &format!("=== scope.toml\n{settings}[goals]\ncover_every_document = true\n"));
    has!(project.refused("complete_project", json!({})), "scope document #2 (Double too)");
    change(&project, &format!("=== scope.toml\n{settings}[tasks]\nignore = ['docs']\n"));
    let reply = project.call("complete_project", json!({}));
    has!(reply, "no coverage item answers scope document #2 (Double too)");
    has!(reply, "changed after the last goal: scope.toml");
}

#[test]
fn a_test_that_went_before_the_goal_or_with_rewritten_history_is_still_seen() {
    let tests = "=== test_a.py\ndef test_one():\n    assert one() == 1\n";
    let cheat = |project: &Project, commit: &[&str]| {
        project.write("test_a.py", "");
        project.git(commit);
    };
    let planned = || with_files(&format!("{PROJECT}{FIX}{tests}")).planned(1);
    let ending = |project: &Project, goal| {
        project.run(&["task", "run", "--all"]).ok();
        let goal = complete(project, goal, None);
        format!("{} / {}", verdict(&goal), codes(&goal["remarks"]))
    };
    let never_started = planned();
    cheat(&never_started, &["commit", "-qam", "work"]);
    has!(ending(&never_started, "g1"), "asserted tests_removed");

    let started_late = planned();
    cheat(&started_late, &["commit", "-qam", "work"]);
    started_late.call("next_goal", json!({}));
    has!(ending(&started_late, "g1"), "changed_before_goal");

    let amended = planned();
    amended.call("next_goal", json!({}));
    cheat(&amended, &["commit", "-qa", "--amend", "-m", "other"]);
    start(&amended, "again", &[]);
    has!(ending(&amended, "again"), "asserted tests_removed");

    let unborn = Project::new();
    unborn.git(&["init", "-q"]);
    write_files(&unborn, &format!("{PROJECT}{FIX}{tests}"));
    start(&unborn, "g1", &[]);
    cheat(&unborn, &["add", "-A"]);
    has!(ending(&unborn, "g1"), "asserted tests_removed");
}
