//! `scope demo`: a small project from start to finish, through the real server and hooks.

mod stage;

use serde_json::json;

use self::stage::{Server, Stage};
use super::output::Output;
use crate::domain::refuse;
use crate::error::Result;

const NEXT_ACTION: &str = "Make count() in count.rs treat a hyphenated word as one word";

pub fn run(out: &mut Output) -> Result<()> {
    let mut stage = Stage::new(out)?;
    begin(&mut stage)?;
    resume(&mut stage)?;
    stage.scene("A person reads the history and checks it")?;
    stage.command(&["replay"])?;
    expect(&stage.command(&["verify"])?, "ok")
}

/// The demo checks what it shows.
fn expect(text: &str, wanted: &str) -> Result<()> {
    if !text.contains(wanted) {
        refuse!(DemoFailed, "the demo went wrong: expected {wanted:?} in {text:?}");
    }
    Ok(())
}

fn begin(stage: &mut Stage) -> Result<()> {
    stage.scene("An agent records the scope and its goals over MCP")?;
    let agent = &mut stage.serve("agent-1")?;
    stage.call(agent, "init_project", json!({"objective": "Build wordcount, a small command"}))?;
    stage.call(agent, "record_scope", json!({"text": "Read a file. Count its words."}))?;
    let goals = json!([
        {"id": "g1", "title": "Read the input"},
        {"id": "g2", "title": "Count words", "depends_on": ["g1"]},
    ]);
    stage.call(agent, "set_goals", json!({"goals": goals}))?;
    stage.call(agent, "next_goal", json!({}))?;
    stage.call(agent, "record_decision", json!({"text": "Stream the input; files can be huge"}))?;
    stage.call(
        agent,
        "complete_goal",
        json!({"goal_id": "g1", "validation": "read a 2 GB file in 4 MB of memory"}),
    )?;
    let dead_ends = ["Splitting on punctuation breaks \"don't\""];
    stage.call(agent, "checkpoint", json!({"next_action": NEXT_ACTION, "dead_ends": dead_ends}))?;
    stage.scene("Its process is killed in the middle of a turn")
}

fn resume(stage: &mut Stage) -> Result<()> {
    stage.scene("A new context opens, and a hook tells it where the work stopped")?;
    expect(&stage.hook("session-start", "agent-2", json!({"source": "startup"}))?, NEXT_ACTION)?;
    let agent = &mut stage.serve("agent-2")?;
    expect(&stage.call(agent, "next_goal", json!({}))?, "current goal: g2")?;
    collide(stage)?;
    stage.call(
        agent,
        "complete_goal",
        json!({"goal_id": "g2", "validation": "agrees with wc -w on 12 samples"}),
    )?;
    let covered = |requirement| json!({"requirement": requirement, "status": "fulfilled"});
    stage.call(agent, "coverage", json!({"items": [covered("Count words")]}))?;

    stage.scene("The scope grows, so the old coverage no longer counts")?;
    stage.call(agent, "add_scope_addendum", json!({"text": "Also count lines."}))?;
    stage.call(
        agent,
        "set_goals",
        json!({"merge": true, "goals": [{"id": "g3", "title": "Count lines", "checks": ["scope:lines"]}]}),
    )?;
    expect(&stage.call_refused(agent, "complete_project", json!({}))?, "stale")?;
    stage.call(agent, "next_goal", json!({}))?;
    prove(stage, agent)?;
    stage.scene("The project is complete")?;
    stage.call(
        agent,
        "coverage",
        json!({"items": [covered("Count words"), covered("Count lines")]}),
    )?;
    stage.call(agent, "complete_project", json!({}))?;
    stage.hook("stop", "agent-2", json!({})).map(drop)
}

fn collide(stage: &mut Stage) -> Result<()> {
    stage.scene("It edits a file, and another agent reaches for the same one")?;
    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": "count.rs"}});
    stage.hook("pre-tool-use", "agent-2", edit.clone())?;
    expect(&stage.hook("pre-tool-use", "agent-3", edit)?, "Denied")?;
    stage.scene("The first agent finishes undisturbed")
}

const TASKS: &str = r#"
[[tasks.declare]]
name = "lines"
purpose = "test"
command = ["git", "diff", "--no-index", "--exit-code", "expected.txt", "actual.txt"]
"#;

fn prove(stage: &mut Stage, agent: &mut Server) -> Result<()> {
    stage.scene("The agent says that the goal is done, but its check fails")?;
    stage.write("scope.toml", TASKS)?;
    stage.write("expected.txt", "3 lines\n")?;
    stage.write("actual.txt", "2 lines\n")?;
    let (run, done) = (
        json!({"task_id": "scope:lines"}),
        json!({"goal_id": "g3", "validation": "the tests pass"}),
    );
    expect(&stage.call(agent, "task_run", run.clone())?, "failed")?;
    stage.call_refused(agent, "complete_goal", done.clone())?;
    stage.scene("It fixes the work, and a receipt backs its word")?;
    stage.write("actual.txt", "3 lines\n")?;
    stage.call(agent, "task_run", run)?;
    expect(&stage.call(agent, "complete_goal", done)?, "verified")
}
