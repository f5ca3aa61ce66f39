//! What differs on Windows. These need no git, so they run in Wine too. As under many MCP
//! clients, `scope` is given no `PATHEXT`.

use serde_json::json;

use crate::support::{Project, has};

fn with_task(command: &str, more: &str) -> Project {
    let project = Project::new();
    project.run(&["init", "--here"]).ok();
    project.write(
        "scope.toml",
        format!(
            "[[tasks.declare]]\nname = \"it\"\npurpose = \"other\"\ncommand = {command}\n{more}"
        ),
    );
    project
}

fn run(project: &Project) -> crate::support::Ran {
    project.run(&["task", "run", "scope:it"])
}

#[test]
fn cmd_gets_a_command_with_its_own_quotes() {
    let project = with_task(r#"'type "src\a b.txt" && echo "done"'"#, "");
    project.write("src/a b.txt", "The content");
    run(&project).ok();
    has!(project.run(&["task", "output", "1"]).ok(), "The content", "\"done\"");
}

#[test]
fn a_cmd_launcher_is_found_without_its_extension() {
    let project = with_task(r#"["./tool", "two words"]"#, "");
    project.write("tool", "#!/bin/sh\n");
    project.write("tool.cmd", "@echo Given %1\r\n@exit /b 3\r\n");
    has!(run(&project).fails(1), "Given \"two words\"");
}

#[test]
fn a_task_that_times_out_ends_with_all_that_it_started() {
    // The board is just a program that runs until it is ended, and shows whether it does.
    let board = format!(r#"'"{}" board --no-open'"#, crate::support::SCOPE);
    let output = run(&with_task(&board, "timeout_seconds = 10")).fails(1);
    has!(output, "timed out");
    let address = output.split("http://").nth(1).unwrap().split('/').next().unwrap();
    assert!(std::net::TcpStream::connect(address).is_err());
}

#[test]
fn a_path_as_git_bash_writes_it_is_guarded() {
    let project = Project::new();
    project.run(&["init", "--here"]).ok();
    project.by("holder").edit("a.txt");
    let path = format!("/{}/a.txt", project.dir.display()).replace(':', "").replace('\\', "/");
    let other = project.by("other");
    has!(other.before_tool("Bash", json!({"command": format!("rm '{path}'")})), "session holder");
    has!(other.edit(&path), "session holder");
}
