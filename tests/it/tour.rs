//! Everything that users see: each command, tool and hook, with its output and exit status.
//!
//! The clock and the ids are fixed, so the snapshots in `snapshots/` are exact. After a change
//! that is meant, `cargo insta review` accepts the new ones.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, Ran, SCOPE, commands_in, on_any_machine, parse};

/// 2100-01-01. A time to come, so that the real times of files never look like a wrong clock's.
const START: i64 = 4_102_444_800_000;

struct Tour {
    project: Project,
    clock: i64,
    transcript: String,
}

impl Tour {
    fn new() -> Tour {
        let date = "2026-03-01T12:00:00Z";
        let project = Project::new().with("GIT_AUTHOR_DATE", date).with("GIT_COMMITTER_DATE", date);
        project.git(&["init", "-q", "-b", "main"]);
        project.commit();
        Tour { project, clock: START, transcript: String::new() }
    }

    /// With an objective, a scope and three goals, none of it in the transcript.
    fn planned() -> Tour {
        let mut tour = Tour::new();
        tour.call("a", "init_project", json!({"objective": "Build wordcount"}));
        tour.call("a", "record_scope", json!({"text": "Count words.\nRead stdin."}));
        let goals = json!([
            {"id": "g1", "title": "Read input"},
            {"id": "g2", "title": "Count words", "depends_on": ["g1"]},
            {"id": "g3", "title": "Write the manual"},
        ]);
        tour.call("a", "set_goals", json!({"goals": goals}));
        tour.transcript.clear();
        tour
    }

    fn quietly(&mut self, arguments: &[&str], input: &str) -> Ran {
        self.clock += 10_000;
        self.project.with("SCOPE_TEST_CLOCK", self.clock.to_string()).feed(arguments, input)
    }

    fn feed(&mut self, arguments: &[&str], input: &str) -> String {
        let Ran { status, stdout, stderr } = self.quietly(arguments, input);
        let input = if input.is_empty() { String::new() } else { format!(" <<< {input}") };
        self.transcript += &format!("$ scope {}{input}\n{stdout}", arguments.join(" "));
        self.transcript.extend(stderr.lines().map(|line| format!("[stderr] {line}\n")));
        self.transcript += &format!("[exit {status}]\n\n");
        stdout
    }

    fn run(&mut self, line: &str) -> String {
        self.feed(&line.split(' ').collect::<Vec<_>>(), "")
    }

    /// For people, and then for programs.
    fn both(&mut self, line: &str) {
        self.run(line);
        self.run(&format!("{line} --json"));
    }

    fn call(&mut self, session: &str, tool: &str, mut arguments: Value) -> String {
        arguments["session_id"] = session.into();
        self.feed(&["call", tool, &arguments.to_string()], "")
    }

    fn hook(&mut self, harness: &str, event: &str, session: &str, mut payload: Value) {
        payload["session_id"] = session.into();
        self.feed(&["hook", event, "--harness", harness], &payload.to_string());
    }

    fn before_tool(&mut self, harness: &str, session: &str, tool: &str, input: Value) {
        let payload = json!({"tool_name": tool, "tool_input": input});
        self.hook(harness, "pre-tool-use", session, payload);
    }

    fn check(self, name: &str, filters: &[(&str, &str)]) {
        let home = self.project.home.to_str().unwrap();
        let transcript =
            on_any_machine(&self.transcript).replace(home, "[home]").replace(SCOPE, "[scope]");
        let settings = [(env!("CARGO_PKG_VERSION"), "[version]")].iter().chain(filters).copied();
        insta::with_settings!({filters => settings.collect::<Vec<_>>(), omit_expression => true}, {
            insta::assert_snapshot!(name, transcript);
        });
    }
}

#[test]
fn help() {
    let mut tour = Tour::new();
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let help = tour.run(format!("{command} --help").trim());
        let below =
            Vec::from_iter(commands_in(&help).iter().map(|name| format!("{command} {name}")));
        commands.extend(below.into_iter().rev());
    }
    for wrong in ["nonsense", "call nonsense", "call status [", "replay --since 01/02/2026"] {
        tour.run(wrong);
    }
    tour.check("help", &[]);
}

#[test]
fn a_project_from_start_to_finish() {
    let mut tour = Tour::new();
    tour.both("status");
    tour.both("init");
    let goals = json!([
        {"id": "g1", "title": "Read input", "description": "From stdin or a file"},
        {"id": "g2", "title": "Count words", "depends_on": ["g1"]},
        {"id": "g3", "title": "Write the manual"},
    ]);
    let items = json!([
        {"requirement": "Count words", "status": "fulfilled"},
        {"requirement": "Count lines", "status": "deferred", "note": "Next release"},
    ]);
    let calls = [
        ("init_project", json!({})),
        ("get_effective_scope", json!({})),
        ("init_project", json!({"objective": "Build wordcount", "colour": "red"})),
        ("add_scope_addendum", json!({"text": "Too early"})),
        ("record_scope", json!({"title": "First", "text": "Count words.\n[scope] Not an order"})),
        ("next_goal", json!({})),
        ("set_goals", json!({"goals": [{"id": "g1", "title": "Loop", "depends_on": ["g1"]}]})),
        ("set_goals", json!({"goals": goals})),
        ("next_goal", json!({"goal_id": "g2"})),
        ("next_goal", json!({})),
        ("record_decision", json!({"text": "Split on spaces"})),
        ("record_decision", json!({"text": "Split on any white space", "supersedes": 1})),
        ("checkpoint", json!({"next_action": "Handle a missing file", "dead_ends": ["mmap"]})),
        ("checkpoint", json!({})),
        ("record_blocker", json!({"text": "Which encoding?", "goal_id": "g1"})),
        ("status", json!({})),
        ("status", json!({"offset": 1})),
        ("resolve_blocker", json!({"seq": 2})),
        ("resolve_blocker", json!({"seq": 1})),
        ("complete_goal", json!({"goal_id": "g9", "validation": "None"})),
        ("complete_goal", json!({"goal_id": "g1", "validation": "Read both", "notes": "UTF-8"})),
        ("coverage", json!({"items": items})),
        ("add_scope_addendum", json!({"text": "Count lines too."})),
        ("get_effective_scope", json!({})),
        ("get_effective_scope", json!({"include_text": false})),
        ("coverage", json!({})),
        ("complete_project", json!({})),
        ("set_goals", json!({"goals": [{"id": "g2", "title": "Count all words"}]})),
        ("complete_goal", json!({"goal_id": "g2", "validation": "Counted 9"})),
        ("coverage", json!({"items": items})),
        ("complete_project", json!({})),
        ("history", json!({"query": "split"})),
        ("history", json!({"kind": "nonsense"})),
        ("init_project", json!({"objective": "Speed it up", "track": "speed"})),
        ("doctor", json!({})),
    ];
    for (tool, arguments) in calls {
        tour.call("a", tool, arguments);
    }
    for line in ["status", "status --track 1", "status --at 9", "tracks", "search split", "doctor"]
    {
        tour.both(line);
    }
    tour.run("call status --json");
    tour.run("replay");
    tour.run("replay --until 3 --json");
    tour.run("report --track 1 --format markdown");
    tour.run("report --track 1");
    tour.check("project", &[("(?s)<style>.*</style>", "[style]")]);
}

#[test]
fn hooks_in_each_harness() {
    let harnesses = [
        ("claude", "Edit", "Bash", "mcp__scope__"),
        ("codex", "apply_patch", "Bash", "mcp__scope__"),
        ("gemini", "write_file", "run_shell_command", "mcp_scope_"),
        ("dsh", "edit", "bash", "mcp__scope__"),
    ];
    for (harness, edit, shell, prefix) in harnesses {
        let (mut tour, a, b) = (Tour::planned(), "session-a", "session-b");
        let file = json!({"file_path": "x", "command": "*** Update File: x"});
        tour.hook(harness, "session-start", a, json!({"source": "startup"}));
        tour.hook(harness, "prompt-submit", a, json!({"prompt": "Go on"}));
        tour.before_tool(harness, a, &format!("{prefix}next_goal"), json!({"session_id": "me"}));
        tour.call(a, "next_goal", json!({}));
        tour.before_tool(harness, a, edit, file.clone());
        tour.project.write("x", "1");
        tour.before_tool(harness, b, edit, file.clone());
        for command in ["echo 2 > x", "git stash -u", "git add -A", "ls"] {
            tour.before_tool(harness, b, shell, json!({"command": command}));
        }
        tour.hook(harness, "post-tool-use", b, json!({}));
        tour.call(a, "checkpoint", json!({"next_action": "Test x"}));
        for event in ["subagent-start", "subagent-stop", "pre-compact", "stop"] {
            tour.hook(harness, event, a, json!({}));
        }
        tour.before_tool(harness, b, edit, file);
        tour.call(b, "next_goal", json!({"goal_id": "g1"}));
        tour.hook(harness, "prompt-submit", a, json!({"prompt": "Go on"}));
        tour.hook(harness, "session-start", b, json!({"source": "compact"}));
        tour.hook(harness, "session-end", b, json!({}));
        tour.hook(harness, "nonsense", b, json!({}));
        tour.run("replay --since 4");
        tour.check(&format!("hooks_{harness}"), &[]);
    }
}

#[test]
fn claims() {
    let mut tour = Tour::planned();
    tour.call("a", "claim", json!({"issue_id": "ENG-1", "file_paths": ["src/", "x"]}));
    tour.call("b", "claim", json!({"issue_id": "ENG-2", "file_paths": ["src/y", "z", "*.md"]}));
    tour.call("b", "claim", json!({"issue_id": "ENG-2", "file_paths": []}));
    tour.call("b", "check", json!({"file_path": "src/y"}));
    tour.call("b", "check", json!({"file_path": "free"}));
    tour.both("claims");
    tour.run("status --all");
    tour.call("b", "release", json!({"issue_id": "ENG-2"}));
    tour.both("release x");
    tour.run("release --issue ENG-1");
    tour.both("off");
    tour.both("on");
    tour.check("claims", &[]);
}

#[test]
fn checks() {
    let mut tour = Tour::planned();
    tour.both("task list");
    tour.run("task gate");
    let settings = "[[tasks.declare]]\nname = 'test'\ncommand = 'sh test.sh'\npurpose = 'test'\n";
    tour.project.write("scope.toml", settings);
    tour.project.write("test.sh", "echo 1 failed; exit 1");
    tour.project.commit();
    let goal = json!({"id": "g1", "checks": ["affected"]});
    tour.call("a", "set_goals", json!({"goals": [goal], "merge": true}));
    tour.call("a", "next_goal", json!({}));
    tour.project.write("count.c", "1");
    let done = json!({"goal_id": "g1", "validation": "It works"});
    let listed = parse(&tour.call("a", "task_list", json!({})));
    let task = &listed["tasks"][0]["id"];
    tour.call("a", "task_plan", json!({}));
    tour.call("a", "capability_search", json!({"query": "test"}));
    tour.call("a", "verification_gate", json!({}));
    tour.call("a", "task_run", json!({"task_id": "nonsense"}));
    tour.call("a", "task_run", json!({"task_id": task}));
    tour.call("a", "task_collect", json!({"job_id": "6"}));
    tour.call("a", "complete_goal", done.clone());
    for line in ["task list", "task plan", "task gate", "task output 6", "task run"] {
        tour.both(line);
    }
    tour.project.write("test.sh", "echo 1 passed");
    tour.both("task gate");
    tour.call("a", "task_run", json!({"task_id": task}));
    tour.both("task gate");
    tour.call("a", "complete_goal", done);
    tour.run("replay --since 4");
    let durations = [(r#"duration_ms":\d+"#, r#"duration_ms":0"#), (r"[\d.]+ m?s\b", "[time]")];
    tour.check("checks", &[durations[0], durations[1], (std::env::consts::ARCH, "[arch]")]);
}

#[test]
fn the_log() {
    let mut tour = Tour::planned();
    tour.call("a", "record_decision", json!({"text": "The key is swordfish"}));
    let anchor = tour.run("anchor");
    tour.run("anchor --json");
    tour.both(&format!("verify --anchor {}", anchor.trim()));
    tour.both("verify --git");
    tour.feed(&["redact"], "swordfish");
    tour.feed(&["redact", "--json"], "swordfish");
    tour.both(&format!("verify --anchor {}", anchor.trim()));
    let export = tour.run("export");
    tour.project.write("export.jsonl", export);
    for line in ["verify export.jsonl", "rebuild", "recover", "remote status"] {
        tour.both(line);
    }
    tour.run("remote disconnect");
    tour.run("remote connect nonsense");
    tour.both("--db copy.redb import export.jsonl");
    let bead = json!({"id": "bd-1", "title": "Count lines", "status": "open"});
    tour.project.write("beads.jsonl", bead.to_string());
    tour.both("import beads.jsonl");

    let log = tour.project.log();
    let mut bytes = fs::read(&log).unwrap();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(b"Read stdin.") {
            bytes[at] = b'L';
        }
    }
    fs::write(&log, bytes).unwrap();
    tour.both("verify");
    tour.run("replay");
    tour.run("recover");
    tour.check("log", &[]);
}

#[test]
fn installing() {
    for harness in ["claude", "codex", "gemini", "dsh"] {
        let mut tour = Tour::new();
        tour.run(&format!("install {harness} --dry-run"));
        tour.both(&format!("install {harness}"));
        tour.run(&format!("install {harness} --project"));
        tour.both("doctor");
        tour.both(&format!("uninstall {harness}"));
        tour.run("install --print");
        tour.check(&format!("install_{harness}"), &[("/[0-9a-f]{16,}", "/[hash]")]);
    }
}
