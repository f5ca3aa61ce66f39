//! Installs that are not Claude Code's table of hooks: flat tables, a plugin and `AGENTS.md`.
#![cfg(unix)]

use std::fs;

use serde_json::json;

use crate::install::{contents, read};
use crate::support::{Project, SCOPE, has, parse};

const NAMES: [&str; 6] = ["copilot", "opencode", "qwen", "cursor", "vscode", "agents-md"];

fn on_path(project: &Project) -> Project {
    let folder = std::path::Path::new(SCOPE).parent().unwrap().display();
    project.with("PATH", format!("{folder}:/usr/bin:/bin"))
}

#[test]
fn each_install_repeats_as_nothing_is_healthy_and_is_undone_to_the_byte() {
    for place in [&[][..], &["--project"]] {
        let project = on_path(&Project::repo());
        project.write("AGENTS.md", "\u{feff}# Rules\r\n\r\nBe kind");
        project
            .write("../.cursor/hooks.json", r#"{"version":1,"hooks":{"stop":[{"command":"x"}]}}"#);
        project
            .write("../.config/opencode/opencode.jsonc", "{\n  // mine\n  \"model\": \"m\",\n}\n");
        let (before, command) = (contents(&project), |verb| [&[verb][..], &NAMES, place].concat());
        let report = project.json(&command("install"));
        let levels =
            report["harnesses"].as_array().unwrap().iter().map(|it| it["level"].as_str().unwrap());
        assert_eq!(String::from_iter(levels), "AAAAAD");
        has!(project.run(&command("install")).ok(); not "updated", "created");
        has!(project.run(&["doctor"]).ok(), "has not been run in this program", "level D");
        project.run(&command("uninstall")).ok();
        assert!(contents(&project) == before, "{:?}", contents(&project).keys());
    }
}

#[test]
fn what_has_not_been_run_is_installed_only_when_named() {
    let project = Project::repo();
    for folder in [".cursor", ".config/Code/User", ".agents", ".qwen", "my project/.github"] {
        project.write(&format!("../{folder}/x"), "");
    }
    has!(project.run(&["install"]).ok(), "qwen"; not "cursor", "vscode", "agents-md", "copilot");
    has!(project.run(&["install", "--project"]).ok(); not "copilot", "agents-md");
    project.run(&["install", "cursor"]).ok();
    has!(project.run(&["uninstall"]).ok(), "cursor: not attached");
}

#[test]
fn a_teammate_can_take_a_projects_install_out() {
    let project = Project::repo();
    let before = contents(&project);
    let command = |verb| [&[verb][..], &NAMES, &["--project"]].concat();
    project.run(&command("install")).ok();
    fs::remove_dir_all(project.home.join(".local")).unwrap();
    project.run(&["uninstall", "--project"]).ok();
    for (path, text) in contents(&project).iter().filter(|it| !before.contains_key(it.0)) {
        has!(String::from_utf8_lossy(text.as_deref().unwrap_or_default()); not "scope", "version");
        has!(path.file_name().unwrap().display(); not "scope");
    }
}

#[test]
fn anothers_flat_hooks_keep_their_version() {
    let project = Project::new();
    project.run(&["install", "cursor"]).ok();
    let mut file = parse(&read(&project, ".cursor/hooks.json"));
    let command = file["hooks"]["stop"][0]["command"].as_str().unwrap().replace(SCOPE, "/gone");
    let without_binary = project.program("/bin/sh").args(["-c", &command]).output().unwrap();
    assert_eq!(without_binary.stdout, b"{}\n");

    file["hooks"]["stop"].as_array_mut().unwrap().push(json!({"command": "mine"}));
    project.write("../.cursor/hooks.json", file.to_string());
    project.run(&["uninstall", "cursor"]).ok();
    let left = json!({"version": 1, "hooks": {"stop": [{"command": "mine"}]}});
    assert_eq!(parse(&read(&project, ".cursor/hooks.json")), left);
}

#[test]
fn shared_skills_go_with_the_last_install() {
    let project = Project::new();
    let skill = project.home.join(".copilot/skills/resume-work/SKILL.md");
    project.run(&["install", "copilot", "vscode"]).ok();
    has!(project.run(&["uninstall", "copilot"]).ok(), "The skills stay");
    assert!(skill.exists());
    project.run(&["uninstall", "vscode"]).ok();
    assert!(!skill.exists());
}

#[test]
fn the_section_of_agents_md_keeps_edits_and_a_broken_one_is_left_alone() {
    let (project, file) = (Project::repo(), "my project/AGENTS.md");
    project.run(&["install", "agents-md"]).ok();
    let edited =
        format!("Before\n\n{}After\n", read(&project, file).replace("Take work", "Find work"));
    project.write("AGENTS.md", &edited);
    has!(project.run(&["install", "agents-md"]).ok(), "were kept");
    assert_eq!(read(&project, file), edited);

    project.write("AGENTS.md", edited.replace("<!-- scope:end -->", ""));
    has!(project.run(&["uninstall", "agents-md"]).fails(1), "left alone", "scope:end");
    project.write("AGENTS.md", &edited);
    project.run(&["uninstall", "agents-md"]).ok();
    assert_eq!(read(&project, file), "Before\nAfter\n");

    let example = "```\n<!-- scope:begin -->\nmine\n<!-- scope:end -->\n```\n";
    project.write("AGENTS.md", example);
    project.run(&["install", "agents-md"]).ok();
    has!(read(&project, file), example, "Take work");
}

#[test]
fn a_binary_in_a_cache_is_copied_and_every_entry_follows_it() {
    let project = Project::new();
    project.run(&["install", "opencode", "copilot"]).ok();
    let cached = project.at("../.npm/_npx/1").dir.join("scope");
    // A copy made by this process could still be open in a child that another test has forked.
    assert!(project.program("cp").arg(SCOPE).arg(&cached).status().unwrap().success());
    let install =
        |more: &[&str]| project.program(&cached).arg("install").args(more).output().unwrap();
    let kept = project.home.join(".local/share/scope/bin/scope");
    assert!(install(&["--dry-run"]).status.success() && !kept.exists());
    assert!(install(&[]).status.success());
    fs::remove_file(&cached).unwrap();
    for file in [
        ".config/opencode/opencode.json",
        ".config/opencode/plugins/scope.js",
        ".copilot/hooks/scope.json",
    ] {
        has!(read(&project, file), kept.display(); not SCOPE, "_npx");
    }
    assert!(project.program(&kept).arg("doctor").output().unwrap().status.success());
}
