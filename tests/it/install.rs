//! Installing into a throw-away home. `tests/harnesses` runs the real programs.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::mcp::converse;
use crate::support::{Project, SCOPE, has, parse, together};

const ALL: [&str; 5] = ["install", "claude", "codex", "gemini", "dsh"];

const HAND_FORMATTED: [(&str, &str); 6] = [
    (".claude.json", "{\"numStartups\":3,  \"mcpServers\":{\"other\":{\"command\":\"x\"}}}"),
    (
        ".claude/settings.json",
        "\u{feff}{\r\n\t\"zeta\": 1.50,\r\n\t\"hooks\": { \"Stop\": [ {\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]} ] },\r\n\t\"permissions\": {}\r\n}\r\n",
    ),
    (
        ".codex/config.toml",
        "# my settings\r\nmodel   = 'x'  # aligned\r\n\r\n[mcp_servers.other]\r\ncommand = \"y\"",
    ),
    (".codex/hooks.json", ""),
    (".gemini/settings.json", "{\n    // my theme\n    \"theme\": \"dark\" /* keep */\n}\n"),
    (".dsh/cordis.patch.yml", "# my rows\n  - id: other\n    config: {key: !!js process.env.KEY}"),
];

/// Everything under the home but `scope`'s own state.
fn contents(project: &Project) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let files =
        project.files().into_iter().filter(|path| !path.starts_with(project.home.join(".local")));
    files.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

fn read(project: &Project, path: &str) -> String {
    fs::read_to_string(project.home.join(path)).unwrap()
}

fn configured() -> Project {
    let project = Project::new();
    for (path, text) in HAND_FORMATTED {
        project.write(&format!("../{path}"), text);
    }
    project
}

/// Runs a hook's command as a harness would.
fn run_hook(project: &Project, table: &Value, event: &str) -> (Option<i32>, String) {
    let command = table["hooks"][event].as_array().unwrap().last().unwrap()["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let mut shell = project
        .program("/bin/sh")
        .args(["-c", command])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = write!(
        shell.stdin.take().unwrap(),
        "{}",
        json!({"hook_event_name": event, "session_id": "s"})
    );
    let output = shell.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn install_merges_repeats_as_nothing_and_is_undone_to_the_byte() {
    for project in [configured(), Project::new()] {
        let before = contents(&project);
        has!(
            project.run(&[&ALL[..], &["--dry-run"]].concat()).ok(),
            "+[mcp_servers.scope]",
            "dry run"
        );
        assert!(contents(&project) == before && !project.home.join(".local").exists());
        let report = project.json(&ALL);
        assert!(
            report["harnesses"].as_array().unwrap().iter().all(|harness| harness["level"] == "A"),
            "{report}"
        );
        has!(read(&project, ".claude/settings.json"), "mcp__scope__next_goal"; not "task_run");
        has!(read(&project, ".gemini/settings.json") + &read(&project, ".codex/config.toml"); not "trust", "approv");
        let installed = contents(&project);
        has!(project.run(&["install"]).ok(), "unchanged", "/hooks in Codex"; not "updated", "created");
        assert!(contents(&project) == installed);
        project.run(&["uninstall"]).ok();
        assert!(contents(&project) == before, "{:?}", contents(&project).keys());
    }
}

#[test]
fn what_the_user_wrote_before_and_after_survives() {
    let project = configured();
    let report = project.json(&ALL);
    assert_eq!(
        fs::read_to_string(report["harnesses"][0]["files"][0]["backup"].as_str().unwrap()).unwrap(),
        HAND_FORMATTED[0].1
    );
    let edits = [
        ("\"numStartups\":3", "\"numStartups\":4"),
        ("1.50", "2.50"),
        ("'x'", "'z'"),
        ("{", "{\"mine\": 1,"),
        ("dark", "light"),
        ("id: other", "id: later"),
    ];
    for ((path, _), (old, new)) in HAND_FORMATTED.iter().zip(edits) {
        project.write(&format!("../{path}"), read(&project, path).replacen(old, new, 1));
    }
    project.run(&["uninstall"]).ok();
    for ((path, _), (_, new)) in HAND_FORMATTED.iter().zip(edits) {
        has!(read(&project, path), new.trim_end_matches(','); not "scope");
    }
    has!(read(&project, ".claude/settings.json"), "\u{feff}{\r\n\t\"zeta", "say done");
    has!(read(&project, ".codex/config.toml"), "# aligned\r\n", "[mcp_servers.other]");
    has!(read(&project, ".gemini/settings.json"), "// my theme", "/* keep */");
}

#[test]
fn a_file_that_cannot_be_merged_is_left_alone_and_named() {
    let project = Project::new();
    let broken = [
        (".claude/settings.json", "{\"a\": 1 \"b\": 2}"),
        (".claude/skills/resume-work/SKILL.md", "My own skill"),
        (".codex/config.toml", "key = \"secret"),
        (".gemini/settings.json", "{\"mcpServers\": {\"scope\": {\"command\": \"telescope\"}}}"),
        (".dsh/cordis.patch.yml", "[{id: a}]"),
    ];
    broken.iter().for_each(|(path, text)| _ = project.write(&format!("../{path}"), text));
    let report = project.run(&["install"]).fails(1);
    has!(report, "claude: level B", "codex: not attached"; not "secret");
    for (path, text) in broken {
        has!(report, format!("left alone {}", project.home.join(path).display()));
        assert_eq!(read(&project, path), text);
    }
}

#[test]
fn symlinks_permissions_and_moved_homes_are_kept() {
    let project = Project::new().with("GEMINI_CLI_HOME", "~/elsewhere");
    let real = project.write("../dotfiles/gemini.json", "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let link = project.at("../elsewhere/.gemini").dir.join("settings.json");
    symlink(&real, &link).unwrap();
    project.run(&["install", "gemini"]).ok();
    has!(fs::read_to_string(&real).unwrap(), "BeforeTool", "15000");
    assert!(link.is_symlink() && fs::metadata(real).unwrap().permissions().mode() & 0o777 == 0o640);
}

#[test]
fn a_dsh_profile_gets_its_own_rows() {
    let project = Project::new();
    project.write("../.dsh/profiles/web/cordis.patch.yml", "# Your rows\n[]\n");
    has!(project.run(&["install", "--profile", "../x"]).fails(1), "no profile", "web");
    project.run(&["install", "dsh", "--profile", "web"]).ok();
    project.run(&["install", "dsh"]).ok();
    has!(read(&project, ".dsh/profiles/web/cordis.patch.yml"), "# Your rows", "id: hooks-scope"; not "[]");
    assert!(!project.home.join(".dsh/cordis.patch.yml").exists());
    project.run(&["uninstall"]).ok();
    assert_eq!(read(&project, ".dsh/profiles/web/cordis.patch.yml"), "# Your rows\n[]\n");
}

#[test]
fn an_odd_path_works_and_doctor_catches_its_move() {
    let project = Project::new().planned(1);
    let odd = project.at("../it's a \"$dir\"").dir.join("scope");
    assert!(project.program("cp").arg(SCOPE).arg(&odd).status().unwrap().success());
    assert!(project.program(&odd).args(ALL).output().unwrap().status.success());
    let table = parse(&read(&project, ".gemini/settings.json"));
    assert_eq!(table["mcpServers"]["scope"]["command"], json!(odd));
    has!(run_hook(&project, &table, "SessionStart").1, "Build the thing");

    fs::remove_file(&odd).unwrap();
    assert_eq!(run_hook(&project, &table, "BeforeTool"), (Some(0), String::new()));
    assert_eq!(
        project
            .run(&["doctor"])
            .fails(1)
            .matches("has been moved or removed. Run `scope install")
            .count(),
        7
    );
    project.run(&ALL).ok();
    assert_eq!(
        parse(&read(&project, ".gemini/settings.json"))["hooks"]["BeforeTool"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    has!(project.run(&["doctor"]).fails(1), "not trusted"; not "moved");
    project.run(&["uninstall"]).ok();
    assert!(!project.home.join(".gemini").exists() && project.log().exists());
}

#[test]
fn doctor_catches_hooks_that_never_fire() {
    let project = Project::new();
    project.run(&["install", "codex"]).ok();
    let trust = format!(
        "[hooks.state.\"{}:stop:0:0\"]\ntrusted_hash = \"outdated\"\n",
        project.home.join(".codex/hooks.json").display()
    );
    project.write("../.codex/config.toml", read(&project, ".codex/config.toml") + &trust);
    has!(project.run(&["doctor"]).ok(), "level A", "hook fired never");
    converse(&project, &[], [json!({"name": "status"})]);
    has!(project.run(&["doctor"]).fails(1), "its hooks have never fired", "/hooks");
    run_hook(&project, &parse(&read(&project, ".codex/hooks.json")), "Stop");
    assert!(project.json(&["doctor"])["harnesses"][1]["hook_last_fired_at"].is_string());
}

#[test]
fn project_files_are_portable_and_three_installs_give_one_brief() {
    let project = Project::repo().planned(1);
    project.run(&[&ALL[..], &["--project"]].concat()).ok();
    project.commit();
    assert!(!project.home.join(".claude").exists());
    has!(project.git(&["show", "HEAD"]), ".mcp.json", ".codex/hooks.json"; not project.home.display(), SCOPE, ".bak");
    let shared = parse(&read(&project, "my project/.claude/settings.json"));
    assert_eq!(
        run_hook(&project.with("PATH", "/nowhere"), &shared, "PreToolUse"),
        (Some(0), String::new())
    );

    project.run(&["install", "claude"]).ok();
    let tables = [
        shared,
        parse(&read(&project, ".claude/settings.json")),
        parse(include_str!("../../hooks/hooks.json")),
    ];
    let on_path = project.with("PATH", std::path::Path::new(SCOPE).parent().unwrap());
    let replies = together(3, |n| run_hook(&on_path, &tables[n], "SessionStart").1);
    assert_eq!(replies.concat().matches("Build the thing").count(), 1);
}

#[test]
fn other_clients_and_shells_are_served() {
    let project = Project::new();
    assert_eq!(
        parse(&project.run(&["install", "--print"]).ok())["mcpServers"]["scope"],
        json!({"command": SCOPE, "args": ["serve"]})
    );
    has!(project.with("PATH", "/nowhere").run(&["install"]).fails(1), "no harness was found");
    has!(project.run(&["completions", "fish"]).ok(), "complete -c scope", "replay");
    assert_eq!(
        parse(include_str!("../../.claude-plugin/plugin.json"))["version"],
        env!("CARGO_PKG_VERSION")
    );
}
