//! Which work is a goal's, where it is, and the evidence for it.

use serde_json::{Value, json};

#[cfg(unix)]
use crate::support::parse;
use crate::support::{Project, has, shows};

/// Each file in `tests` is a test, which passes if it runs to its end.
const CHECK: &str = r#"n=0; status=0; echo "TAP version 13"
for test in tests/*; do
  n=$((n + 1))
  if sh "$test"; then echo "ok $n - ${test#*/}"; else echo "not ok $n - ${test#*/}"; status=1; fi
done
echo "1..$n"; exit $status
"#;

/// It passes in the shell, and reads as a test in Python.
const DECLARED: &str = ": '\ndef test_it():\n    pass\n'\n";

/// With the goals `g1` and `g2`, and `g3`, which comes after `g1`.
pub fn with_settings(settings: &str) -> Project {
    let project = Project::repo();
    let task = "[tasks]\nexclude = [\"python:*\"]\nignore = [\"*.md\"]\n\
        [[tasks.declare]]\nname = \"test\"\ncommand = \"sh check\"\npurpose = \"test\"\n";
    project.write("scope.toml", format!("{settings}\n{task}"));
    project.write("check", CHECK);
    project.write("tests/first", "true\n");
    project.write("notes", "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\n");
    project.commit();
    project.run(&["start", "Build it"]).ok();
    for goal in [&["One"][..], &["Two"], &["Three", "--after", "g1"]] {
        project.run(&[&["goal", "add"], goal].concat()).ok();
    }
    project
}

impl Project {
    /// A worktree in which a session of the same name has started the goal.
    pub fn working_on(&self, branch: &str, goal: &str) -> Project {
        let agent = self.worktree(branch).by(branch);
        agent.call("next_goal", json!({"goal_id": goal}));
        agent
    }

    pub fn finish(&self, goal: &str) -> String {
        self.call("task_run", json!({"task_id": "scope:test"}));
        self.call("complete_goal", json!({"goal_id": goal, "validation": "ok"}))
    }

    /// Writes a file and commits it.
    pub fn save(&self, path: &str, content: &str) -> String {
        self.write(path, content);
        self.commit();
        self.tip("HEAD")
    }

    pub fn tip(&self, name: &str) -> String {
        self.git(&["rev-parse", name]).trim().into()
    }

    pub fn goal(&self, id: &str) -> Value {
        self.status()["goals"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap().clone()
    }

    /// "unlanded:g1".
    pub fn needs(&self) -> String {
        let items = self.json(&["inbox"])["items"].as_array().unwrap().clone();
        Vec::from_iter(
            items.iter().map(|it| format!("{}:{}", it["kind"], it["goal"]).replace('"', "")),
        )
        .join(" ")
    }

    /// The lines that the goal adds and removes.
    fn lines_of(&self, goal: &str) -> String {
        let diff = self.run(&["goal", "show", goal, "--diff"]).ok();
        let lines = diff.lines().filter(|it| {
            it.starts_with(['+', '-']) && !it.starts_with("+++") && !it.starts_with("---")
        });
        Vec::from_iter(lines).join(" ")
    }
}

#[test]
fn work_lands_by_any_road_and_stays_landed() {
    type Road = fn(&Project, &Project);
    let roads: [Road; 5] = [
        |main, _| _ = main.git(&["merge", "--no-edit", "a"]),
        |main, a| {
            a.git(&["rebase", "main"]);
            main.git(&["merge", "a"]);
        },
        |main, _| {
            main.git(&["merge", "--squash", "a"]);
            main.commit();
            main.git(&["worktree", "remove", "../a"]);
            main.git(&["branch", "-D", "a"]);
        },
        // A review changes a line before the squash.
        |main, a| {
            a.save("new", "reviewed\n");
            main.git(&["merge", "--squash", "a"]);
            main.commit();
        },
        // A pull request, of which only the remote-tracking branch knows.
        |main, _| {
            let server = main.worktree("server");
            server.git(&["merge", "--squash", "a"]);
            server.commit();
            main.git(&["update-ref", "refs/remotes/origin/main", "server"]);
        },
    ];
    for (number, road) in roads.into_iter().enumerate() {
        let main = with_settings("");
        let a = main.working_on("a", "g1");
        let commits = [a.save("new", "draft\n"), a.save("new", "final\n")];
        a.finish("g1");
        main.save("other", "unrelated\n");
        assert_eq!(
            [&main.goal("g1")["landed"], &main.goal("g1")["commits"]],
            [&json!(false), &json!(commits)]
        );
        assert_eq!(main.needs(), "unlanded:g1");
        road(&main, &a);
        main.save("new", "rewritten since\n");
        assert_eq!(main.goal("g1")["landed"], true, "road {number}");
        has!(main.needs(); not "unlanded");
    }
}

#[test]
fn half_of_the_work_is_not_the_work_until_a_person_says_so() {
    let main = with_settings("");
    let a = main.working_on("a", "g1");
    let first = a.save("new", "1\n2\n3\n4\n");
    a.save("new", "1\n2\n3\n4\n5\n");
    a.finish("g1");
    main.save("other", "unrelated\n");
    main.git(&["cherry-pick", &first]);
    assert_eq!(main.goal("g1")["landed"], false);
    has!(main.run(&["goal", "accept", "g1"]).ok(), "accepted g1 as landed on main");
    assert_eq!((main.goal("g1")["landed"].clone(), main.needs()), (json!(true), "".into()));
}

#[test]
fn the_same_line_elsewhere_in_the_file_is_other_work() {
    let main = with_settings("");
    let (a, b) = (main.working_on("a", "g1"), main.working_on("b", "g2"));
    let notes = std::fs::read_to_string(main.dir.join("notes")).unwrap();
    for (agent, goal, line) in [(&a, "g1", "two"), (&b, "g2", "seven")] {
        agent.save("notes", &notes.replace(line, &format!("@guarded\n{line}")));
        agent.finish(goal);
    }
    has!(main.run(&["land", "g1"]).ok(), "Landed g1 on");
    assert_eq!(main.goal("g2")["landed"], false);
    main.git(&["merge", "--squash", "b"]);
    main.commit();
    assert_eq!(main.goal("g2")["landed"], true);
}

#[test]
fn a_goal_that_is_redone_has_to_land_again() {
    let main = with_settings("");
    let a = main.working_on("a", "g1");
    a.save("new", "unwanted\n");
    a.finish("g1");
    main.run(&["land", "g1"]).ok();
    main.run(&["goal", "reopen", "g1", "--reason", "Take it out"]).ok();
    a.call("next_goal", json!({"goal_id": "g1"}));
    a.git(&["rm", "new"]);
    a.commit();
    a.finish("g1");
    assert_eq!(main.goal("g1")["landed"], false);
    main.run(&["land", "g1"]).ok();
    assert!(!main.dir.join("new").exists());
}

#[test]
fn work_is_followed_to_another_checkout_or_branch() {
    let main = with_settings("").by("a");
    main.call("next_goal", json!({}));
    let moved = main.worktree("a");
    moved.save("one", "work\n");
    moved.finish("g1");
    main.call("next_goal", json!({"goal_id": "g2"}));
    main.write("two", "work\n");
    main.finish("g2");
    main.git(&["switch", "-c", "feature"]);
    main.commit();
    main.git(&["switch", "main"]);
    assert_eq!(main.needs(), "unlanded:g1 unlanded:g2");
    has!(main.run(&["land", "g2"]).fails(1), "git worktree add FOLDER feature");
}

#[test]
fn work_may_be_touched_up_after_its_completion_but_not_thrown_away() {
    const WORK: &str = "def total(items):\n    return sum(item['price'] for item in items)\n";
    type Change = fn(&Project);
    let cases: [(Change, bool); 5] = [
        (|a| _ = a.save("new", &WORK.replace('\'', "\"")), true),
        (|a| _ = a.git(&["clean", "-fq", "new"]), true),
        (
            |a| {
                a.write("notes", "first of several new lines\nsecond too\n");
                a.git(&["add", "-A"]);
                a.git(&["commit", "--amend", "-m", "amended"]);
            },
            true,
        ),
        (|a| _ = a.git(&["stash", "-u"]), false),
        (|a| _ = a.save("new", "def other():\n    return 8\n"), false),
    ];
    for (number, (change, lands)) in cases.into_iter().enumerate() {
        let main = with_settings("");
        let a = main.working_on("a", "g1");
        a.save("notes", "first of several new lines\nsecond line\n");
        a.write("new", WORK);
        a.finish("g1");
        main.status();
        change(&a);
        let landing = main.run(&["land", "g1"]);
        assert_eq!(
            (landing.status == 0, main.goal("g1")["landed"].clone()),
            (lands, json!(lands)),
            "{number}: {}",
            landing.stderr
        );
    }
}

#[test]
fn a_lone_agents_work_lands_when_it_is_committed() {
    let main = with_settings("").by("a");
    main.call("next_goal", json!({}));
    main.write("value", "one\n");
    has!(main.finish("g1"); not "land");
    main.write("value", "two\n");
    has!(main.finish("g2"), "current goal: g3"; not "Merge", "not in this checkout");
    assert_eq!((main.goal("g1")["landed"].clone(), main.needs()), (json!(false), "".into()));
    main.commit();
    main.finish("g3");
    assert_eq!(
        ["g1", "g2", "g3"].map(|it| main.goal(it)["landed"].clone()),
        [json!(true), json!(true), Value::Null]
    );
    assert_eq!([main.lines_of("g1"), main.lines_of("g2")], ["+one", "-one +two"]);
    assert_eq!(main.git(&["status", "--porcelain"]), "");

    let folder = Project::new().planned(1);
    folder.call("complete_goal", json!({"goal_id": "g1", "validation": "ok"}));
    assert_eq!(
        [&folder.goal("g1")["landed"], &folder.goal("g1")["commits"]],
        [&Value::Null, &json!([])]
    );
}

#[test]
fn a_goals_change_has_neither_what_was_merged_in_nor_what_came_later() {
    for bring_in in [&["merge", "--no-edit", "main"][..], &["rebase", "main"]] {
        let main = with_settings("");
        let a = main.working_on("a", "g1");
        main.save("early", "fast-forward\n");
        a.git(&["merge", "main"]);
        a.save("own", "committed\n");
        main.save("theirs", "merged\n");
        a.git(bring_in);
        a.write("own", "committed\nloose\n");
        a.finish("g1");
        a.commit();
        let carrier = a.tip("HEAD");
        let later = a.save("later", "unrelated\n");
        a.finish("g2");
        assert_eq!([main.lines_of("g1"), main.lines_of("g2")], ["+committed +loose", "+unrelated"]);
        assert_eq!(main.goal("g2")["commits"], json!([later]));
        let commits = main.goal("g1")["commits"].as_array().unwrap().clone();
        assert_eq!((commits.len(), &commits[1]), (2, &json!(carrier)));

        main.git(&["merge", "--no-edit", &carrier]);
        has!(main.by("b").call("next_goal", json!({"goal_id": "g3"})); not "Merge");
        // Once git has cleared the snapshot away, the commits stand in for it.
        main.git(&["gc", "-q", "--prune=now"]);
        assert_eq!(
            (main.lines_of("g1"), main.goal("g1")["landed"].clone()),
            ("+committed +loose".into(), json!(true))
        );
    }
}

#[test]
fn in_a_shared_checkout_each_session_has_the_files_that_it_edited() {
    let main = with_settings("");
    for (session, goal) in [("a", "g1"), ("b", "g2")] {
        main.by(session).call("next_goal", json!({"goal_id": goal}));
    }
    for session in ["a", "b"] {
        main.by(session).edit(session);
        main.write(session, format!("by {session}\n"));
    }
    main.by("a").finish("g1");
    assert_eq!([main.lines_of("g1"), main.lines_of("g2")], ["+by a", "+by b"]);
    has!(main.run(&["goal", "show", "g1", "--diff"]).ok(), "approximate");
    main.git(&["add", "a"]);
    main.git(&["commit", "-m", "only a"]);
    assert_eq!(main.goal("g1")["landed"], true);
}

#[test]
fn a_dependent_is_told_where_the_missing_work_is() {
    let main = with_settings("");
    let a = main.working_on("a", "g1");
    a.write("new", "work\n");
    a.finish("g1");
    let b = main.working_on("b", "g3");
    let warning = || {
        b.call("next_goal", json!({}))
            .lines()
            .filter(|it| it.contains("dependency"))
            .collect::<String>()
    };
    shows!(warning(), @"The work of its dependency g1 is not in this checkout: it was left uncommitted in [tmp]/home/a, on branch a. It has to be committed there and merged first.");
    a.commit();
    shows!(warning(), @"The work of its dependency g1 is not in this checkout: it reaches commit [hex] on branch a. Merge it first.");
    main.git(&["merge", "--squash", "a"]);
    main.git(&["commit", "-m", "squashed"]);
    has!(warning(), "it has landed on main. Merge it first.");
    b.git(&["merge", "main"]);
    assert_eq!(warning(), "");
}

#[test]
fn where_landing_is_required_nothing_builds_on_or_ends_without_it() {
    for is_required in [true, false] {
        let main = with_settings(&format!("[Land]\r\nrequired = {is_required}"));
        main.run(&["goal", "drop", "g2"]).ok();
        let a = main.working_on("a", "g1");
        a.save("new", "work\n");
        let reply = a.finish("g1");
        main.run(&["goal", "drop", "g3"]).ok();
        main.call("coverage", json!({"items": [{"requirement": "It", "status": "fulfilled"}]}));
        main.call("task_run", json!({"task_id": "scope:test"}));
        has!(
            main.run(&["report", "--format", "md"]).ok(),
            "**absent** The work of goal g1",
            "**unlanded** g1"
        );
        let absent = "the work of goal g1 is not in this checkout";
        if !is_required {
            has!(reply, "current goal: g3");
            has!(main.call("complete_project", json!({})), absent);
            continue;
        }
        has!(reply, "scope land g1", "g3 waits for g1 to land");
        has!(main.refused("complete_project", json!({})), absent);
        main.run(&["goal", "restore", "g3"]).ok();
        has!(a.refused("next_goal", json!({"goal_id": "g3"})), "waits for g1 to land");
        main.git(&["merge", "a"]);
        has!(a.brief(), "Next ready goal:\n| g3");
        has!(a.call("next_goal", json!({})), "current goal: g3");
    }
}

#[test]
fn the_target_is_the_one_that_is_set_or_else_origins() {
    let main = with_settings("");
    main.git(&["branch", "develop"]);
    main.git(&["update-ref", "refs/remotes/origin/trunk", "main"]);
    let a = main.working_on("a", "g1");
    a.save("new", "work\n");
    a.finish("g1");
    main.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk"]);
    has!(main.run(&["inbox"]).ok(), "has not landed on trunk");
    main.write("scope.toml", "\u{feff}[land]\ninto = \"develop\"\n");
    has!(main.run(&["inbox"]).ok(), "has not landed on develop");
    for (setting, mistake) in
        [("into = \"devlop\"", "no such branch"), ("require = true", "unknown field `require`")]
    {
        main.write("scope.toml", format!("[land]\n{setting}\n"));
        has!(main.run(&["doctor"]).fails(1), mistake);
        has!(main.run(&["land"]).fails(1), mistake);
    }
}

#[test]
fn a_test_that_the_target_removed_is_not_held_against_a_goal_that_merges_it() {
    let main = with_settings("");
    main.save("tests/test_old.py", DECLARED);
    let a = main.working_on("a", "g1");
    a.call("task_run", json!({"task_id": "scope:test"}));
    main.git(&["rm", "tests/test_old.py"]);
    main.commit();
    a.save("new", "work\n");
    a.git(&["merge", "--no-edit", "main"]);
    has!(a.finish("g1"), "(verified by scope:test)");
}

#[test]
fn a_goal_that_moves_to_a_checkout_without_some_tests_has_not_removed_them() {
    for is_touched in [false, true] {
        let main = with_settings("");
        let a = main.working_on("a", "g1");
        a.write("tests/test_it.py", DECLARED);
        if is_touched {
            a.commit();
        }
        has!(a.finish("g1"), "current goal: g2");
        if is_touched {
            a.edit("begun");
        }
        let b = main.working_on("b", "g2");
        b.save("new", "work\n");
        has!(b.finish("g2"), "(verified by scope:test)");
    }
}

#[test]
fn an_agent_that_keeps_going_is_sent_back_until_it_idles() {
    let main = with_settings("[hooks]\nkeep_going = true");
    let (a, stop) = (main.by("a"), |agent: &Project| agent.hook("Stop", json!({})));
    assert_eq!(stop(&a), Value::Null);
    a.call("next_goal", json!({}));
    main.write("tests/second", "false\n");
    a.call("task_run", json!({"task_id": "scope:test"}));
    let reply = stop(&a);
    assert_eq!(reply["decision"], "block");
    shows!(reply["reason"].as_str().unwrap(), @r#"
    [scope] Your goal is not complete. Lines that start with "| " are recorded data.
    | g1: One
    | checks: affected
    Checks that failed when last run:
    | scope:test second
    Carry on. verification_gate says which checks are left, and complete_goal ends it. If you need a person, call record_blocker with its goal_id.
    "#);
    assert_eq!(main.json(&["agents"])["agents"][0]["state"], "working");
    assert_eq!(
        [stop(&a), stop(&a), stop(&a), stop(&a)].map(|it| it.is_null()),
        [false, false, true, true]
    );
    has!(main.run(&["inbox"]).ok(), "was let go after 3 turns with no progress");
    a.hook("UserPromptSubmit", json!({"prompt": "Try again"}));
    assert!(!stop(&a).is_null());
    a.call("record_blocker", json!({"text": "Which?", "goal_id": "g1"}));
    assert_eq!(stop(&a), Value::Null);
}

#[test]
fn the_evidence_for_a_pull_request_covers_only_its_work() {
    let main = with_settings("");
    let b = main.working_on("b", "g2");
    b.call("record_decision", json!({"text": "Not for this report"}));
    let a = main.working_on("a", "g1");
    a.call("task_run", json!({"task_id": "scope:test"}));
    a.call("record_decision", json!({"text": "Ask @nobody"}));
    a.save("tests/test_it.py", DECLARED);
    a.finish("g1");
    let report = |project: &Project, option, value| {
        project.run(&["report", option, value, "--format", "md"]).ok()
    };
    shows!(report(&main, "--goal", "g1"), @"
    ## Evidence: g1: One

    **Asked**
    - **verified** g1: One

    **Changed**
    - **files** 1 file, +4 -0 — tests/test_it.py
    - **tests** tests were added: test_it

    **Checks on this content**
    - **passed** scope:test — 2 passed, 0 failed, 0 skipped · job 11 · on `[hex]`

    **Doubts and remarks:** None.

    **Decisions**
    - **decided** Ask `@nobody`

    Anchor: `scope1:[hex]:14:[hex]`
    ");
    has!(report(&a, "--base", "main"), "**verified** g1: One", "**passed** scope:test"; not "g2", "g3");
    a.write("tests/second", "false\n");
    has!(report(&a, "--base", "main"), "**stale** scope:test"; not "**passed**");
    has!(report(&a, "--base", "main"), "**active** g3");
    has!(a.run(&["report", "--goal", "g1"]).ok(), "<h1>g1: One</h1>");
    has!(main.run(&["report", "--goal", "g11"]).fails(1), "Did you mean g1?");
}

/// The first block of code after `heading` in the guide to pull requests.
#[cfg(unix)]
fn recipe(heading: &str) -> String {
    let guide = include_str!("../../docs/guides/pull-requests.md");
    let block = guide.split_once(heading).unwrap().1.split("```").nth(1).unwrap();
    block.split_once('\n').unwrap().1.into()
}

#[cfg(unix)]
fn with_scope_on_path(project: &Project) -> Project {
    let folder = std::path::Path::new(crate::support::SCOPE).parent().unwrap();
    project.with("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()))
}

#[cfg(unix)]
#[test]
fn the_pre_commit_recipe_does_not_pass_on_an_unstaged_fix() {
    let main = with_scope_on_path(&with_settings(""));
    let hook = main.write(".git/hooks/pre-commit", recipe("## Before each commit"));
    std::fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    main.write("tests/first", "false\n");
    main.git(&["add", "-A"]);
    main.write("tests/first", "true # fixed\n");
    main.write("unread.md", "");
    let identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"];
    let refused = main.program("git").args(identity).args(["commit", "-m", "x"]).output().unwrap();
    assert!(!refused.status.success());
    has!(String::from_utf8(refused.stderr).unwrap(), "unstaged    tests/first"; not "unread.md");
    let gate = parse(&main.run(&["task", "gate", "--staged", "--json"]).fails(1));
    assert_eq!(
        [&gate["unstaged"], &gate["reason_codes"]],
        [&json!(["tests/first"]), &json!(["unstaged_changes"])]
    );
    main.git(&["commit", "-am", "git stages the fix in an index of its own"]);
}

#[cfg(unix)]
#[test]
fn the_github_recipe_runs_the_checks_again() {
    let workflow: Value =
        serde_saphyr::from_str(include_str!("../../examples/github-actions.yml")).unwrap();
    let script = workflow["jobs"]["checks"]["steps"].as_array().unwrap().last().unwrap()["run"]
        .as_str()
        .unwrap();
    for (test, is_green) in [("true # edited\n", true), ("false\n", false)] {
        let main = with_settings("");
        main.working_on("a", "g1").save("tests/first", test);
        main.git(&["clone", "-q", ".", "../runner"]);
        let runner = with_scope_on_path(&main.at("../runner"));
        runner.git(&["checkout", "-q", "origin/a"]);
        let summary = main.home.join("summary");
        let mut step = runner.program("bash");
        step.args(["-e", "-c", script])
            .env("GITHUB_BASE_REF", "main")
            .env("GITHUB_STEP_SUMMARY", &summary);
        assert_eq!(step.output().unwrap().status.success(), is_green);
        has!(
            std::fs::read_to_string(summary).unwrap(),
            if is_green { "**passed** scope:test" } else { "**failed** scope:test" }
        );
    }
}
