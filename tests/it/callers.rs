//! Telling who really runs a hook, and answering Copilot CLI, Qwen Code, Cursor and VS Code. The
//! last two cannot be run here, so their payloads are written in the documented shape.

use serde_json::{Value, json};

use crate::payloads::{captured, send_to};
use crate::support::{Project, has};

fn hook(project: &Project, installed_for: &str, event: &[&str], payload: &Value) -> Value {
    let command = ["hook", "--harness", installed_for, "--origin", "project"];
    send_to(project, &[&command[..], event].concat(), payload)
}

fn all_held() -> Project {
    let project = Project::repo().planned(1);
    project.by("holder").call("claim", json!({"issue_id": "ENG-1", "file_paths": ["."]}));
    project
}

fn denied_harnesses(project: &Project) -> Vec<Value> {
    let events = project.events(&["--kind", "edit_denied"]);
    let mut names = Vec::from_iter(events.iter().map(|event| event["harness"].clone()));
    names.dedup();
    names
}

/// As its command line sends them: no folder but the workspace's.
fn cursor(event: &str, tool: &str, input: Value) -> Value {
    json!({"conversation_id": "c", "cursor_version": "1", "workspace_roots": ["/ws"], "cwd": "",
        "hook_event_name": event, "tool_name": tool, "tool_input": input})
}

fn vscode(event: &str, tool: &str, input: Value) -> Value {
    json!({"timestamp": "2026-02-09T10:30:00.000Z", "cwd": "/ws", "sessionId": "v",
        "hookEventName": event, "tool_name": tool, "tool_input": input})
}

const PATCH: &str = "*** Begin Patch\n*** Add File: p.txt\n+x\n*** End Patch\n";

#[test]
fn copilot_is_denied_through_its_own_hooks_and_through_claudes() {
    for (installed_for, payloads) in [("copilot", "copilot"), ("claude", "copilot-as-claude")] {
        let (project, payloads) = (all_held(), captured(payloads));
        let is_edit =
            |name: &str| name.to_lowercase().starts_with("pretool") && !name.contains("mcp");
        for (name, payload) in payloads.as_object().unwrap().iter().filter(|it| is_edit(it.0)) {
            let reply = hook(&project, installed_for, &["pre-tool-use"], payload);
            assert_eq!(reply["permissionDecision"], "deny", "{name}");
            has!(reply["permissionDecisionReason"], "session holder");
        }
        assert_eq!(denied_harnesses(&project), ["copilot"]);
    }
}

#[test]
fn two_installs_give_copilot_one_brief_and_another_after_a_compaction() {
    let (project, own) = (Project::repo().planned(1), captured("copilot"));
    let borrowed = hook(&project, "claude", &[], &captured("copilot-as-claude")["SessionStart"]);
    has!(borrowed["additionalContext"], "Build the thing");
    assert_eq!(hook(&project, "copilot", &["sessionStart"], &own["sessionStart"]), Value::Null);

    let after_tool = || hook(&project, "copilot", &["postToolUse"], &own["postToolUse.create"]);
    assert_eq!(after_tool(), Value::Null);
    hook(&project, "copilot", &["preCompact"], &own["preCompact"]);
    has!(after_tool()["additionalContext"], "Build the thing");
    assert_eq!(after_tool(), Value::Null);
}

#[test]
fn a_copilot_subagent_belongs_to_its_parent() {
    let (project, mut call) =
        (Project::repo(), captured("copilot")["preToolUse.mcp.subagent"].clone());
    call["toolName"] = "scope-claim".into();
    call["toolArgs"] = json!({"issue_id": "I"}).to_string().into();
    let id = ["parentAgentId", "agentId"].map(|key| call[key].as_str().unwrap()).join("#");
    let input = &hook(&project, "copilot", &["preToolUse"], &call)["modifiedArgs"];
    assert_eq!((&input["session_id"], &input["issue_id"]), (&json!(id), &json!("I")));
}

#[test]
fn claude_code_is_not_taken_for_the_copilot_that_started_it() {
    let project = all_held().with("COPILOT_CLI", "1");
    hook(&project, "claude", &[], &captured("claude")["PreToolUse.Write"]);
    assert_eq!(denied_harnesses(&project), ["claude"]);
}

#[test]
fn qwen_hears_news_after_a_tool_and_names_itself_only_where_its_server_cannot() {
    let (project, payloads) = (Project::repo().planned(1), captured("qwen"));
    let send = |payload: &Value| send_to(&project, &["hook"], payload);
    has!(send(&payloads["SessionStart"]), "Build the thing"; not "Pass {");
    project.run(&["amend", "Accept Latin too"]).ok();
    has!(send(&payloads["UserPromptSubmit.after-tool"]), "Accept Latin too");
    assert_eq!(send(&payloads["UserPromptSubmit.after-tool"]), Value::Null);

    let mut call = payloads["PreToolUse.mcp"].clone();
    call["tool_name"] = "mcp__scope__claim".into();
    assert_eq!(send(&call), Value::Null);
    has!(send(&payloads["SessionStart.resume"]), "Pass {");
    has!(send(&call), "deny", call["session_id"].as_str().unwrap());
}

#[test]
fn cursor_is_denied_in_both_forms_and_always_gets_json_that_approves_nothing() {
    for installed_for in ["cursor", "claude"] {
        let project = all_held();
        // Its hooks do not start in the project.
        let outside = project.at("..");
        let send = |project: &Project, event, tool, input| {
            let payload = cursor(event, tool, input)
                .to_string()
                .replace("\"/ws\"", &json!(outside.dir.join("my project")).to_string());
            hook(project, installed_for, &[], &crate::support::parse(&payload))
        };
        for (tool, input) in [
            ("Write", json!({"file_path": "a.txt"})),
            ("StrReplace", json!({"path": "a.txt"})),
            ("Delete", json!({"file_path": "a.txt"})),
            ("ApplyPatch", json!(PATCH)),
            ("Shell", json!({"command": "echo x > a.txt", "cwd": ""})),
        ] {
            let reply = send(&outside, "preToolUse", tool, input);
            assert_eq!(
                [&reply["permission"], &reply["hookSpecificOutput"]["permissionDecision"]],
                ["deny"; 2]
            );
            has!(reply["agent_message"], "session holder");
        }
        assert_eq!(denied_harnesses(&project), ["cursor"]);
        for project in [outside.clone(), outside.with("SCOPE_OFF", "1")] {
            assert_eq!(send(&project, "preToolUse", "Read", json!({})), json!({}));
        }
        has!(
            send(&outside, "sessionStart", "", json!({}))["additional_context"],
            "Build the thing",
            "Pass {"
        );
        has!(send(&outside, "preToolUse", "MCP:claim", json!({"issue_id": "I"})), "call it again");
        // This one is another server's.
        assert_eq!(send(&outside, "preToolUse", "MCP:release", json!({"tag": "v1"})), json!({}));
    }
}

#[test]
fn what_may_be_dropped_at_a_prompt_comes_again_after_a_tool() {
    let project = Project::repo().planned(1);
    let send = |event| hook(&project, "cursor", &[], &cursor(event, "Read", json!({})));
    send("sessionStart");
    project.run(&["amend", "Accept Latin too"]).ok();
    has!(send("beforeSubmitPrompt"), "Accept Latin too", r#""continue":true"#);
    has!(send("postToolUse")["additional_context"], "Accept Latin too");
    assert_eq!(send("postToolUse"), json!({}));
}

#[test]
fn cursor_hears_news_before_a_tool_where_it_has_only_claudes_hooks() {
    let project = Project::repo().planned(1);
    let send =
        |event| hook(&project, "claude", &[], &cursor(event, "Shell", json!({"command": "ls"})));
    send("sessionStart");
    project.run(&["amend", "Accept Latin too"]).ok();
    has!(send("preToolUse")["additional_context"], "Accept Latin too");
    has!(send("beforeSubmitPrompt"); not "Latin");
}

#[test]
fn a_hook_that_names_no_harness_knows_copilot_by_its_payload() {
    let project = all_held();
    send_to(&project, &["hook"], &captured("copilot-as-claude")["PreToolUse.Edit"]);
    assert_eq!(denied_harnesses(&project), ["copilot"]);
}

#[test]
fn vscode_is_denied_whoever_the_hook_was_installed_for() {
    for installed_for in ["vscode", "claude", "copilot"] {
        let project = all_held();
        for (tool, input) in [
            ("create_file", json!({"filePath": "a.txt"})),
            ("multi_replace_string_in_file", json!({"replacements": [{"filePath": "a.txt"}]})),
            ("editFiles", json!({"files": ["a.txt"]})),
            ("apply_patch", json!({"input": PATCH})),
            ("run_in_terminal", json!({"command": "rm a.txt"})),
        ] {
            let mut payload = vscode("PreToolUse", tool, input);
            for _spelling in 0..2 {
                let reply = hook(&project, installed_for, &["pre-tool-use"], &payload);
                assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny", "{tool}");
                (payload["session_id"], payload["hookEventName"]) = (json!("v"), Value::Null);
            }
        }
        assert_eq!(denied_harnesses(&project), ["vscode"], "{installed_for}");
    }
}

#[test]
fn cursor_and_vscode_are_sent_back_in_their_own_forms() {
    let stops = [
        (cursor("stop", "", json!({})), "c", "/followup_message"),
        (vscode("Stop", "", json!({})), "v", "/hookSpecificOutput/reason"),
    ];
    for (stop, session, reason) in stops {
        let project = Project::repo().planned(1);
        project.write("scope.toml", "[hooks]\nkeep_going = true\n");
        project.by(session).call("next_goal", json!({}));
        has!(hook(&project, "claude", &[], &stop).pointer(reason).unwrap(), "not complete");
    }
}

#[test]
fn a_powershell_tool_is_guarded() {
    let command = json!({"command": r"'x' | Set-Content .\a.txt"});
    has!(all_held().by("other").before_tool("PowerShell", command), "session holder");
}
