//! Hooks that run side by side, and hooks that are kept waiting.

use serde_json::json;

use crate::support::{Project, shows, together};

#[test]
fn hooks_of_one_session_lose_none_of_each_others_notes() {
    let project = Project::repo().planned(1).by("a");
    project.brief();
    project.call("next_goal", json!({}));
    project.call("checkpoint", json!({"next_action": "Edit"}));
    project.edit("file");
    together(8, |_| (0..5).for_each(|_| assert_eq!(project.edit("file"), "")));
    shows!(
        project.context("UserPromptSubmit"),
        @"[scope] Your saved next action was written [just now], and you have made 41 edits to 1 file since. Call checkpoint with a new next_action."
    );
}

#[test]
#[cfg(unix)]
fn a_hook_gives_up_on_a_git_that_hangs_and_says_so() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::repo();
    project.by("a").edit("file");
    let git = project.write("../bin/git", "#!/bin/sh\nexec sleep 600\n");
    std::fs::set_permissions(&git, std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", git.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}});
    let reply = project.by("b").with("PATH", path).try_hook("PreToolUse", call).fails(0);
    shows!(reply, @r#"
    scope hook: git did not answer in time
    {"systemMessage":"A scope hook failed and let the work go on: git did not answer in time. See `scope doctor`."}
    "#);
}
