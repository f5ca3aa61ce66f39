//! `scope demo`: a small project from start to finish, through the real server and hooks.

pub mod busy;
mod scene;

use serde_json::json;

use self::scene::{DemoAgent, Scene};
use super::output::Output;
use crate::domain::refuse;
use crate::error::Result;

const NEXT_ACTION: &str = "Make count() in count.rs treat a hyphenated word as one word";

pub fn run(out: &mut Output) -> Result<()> {
    let mut scene = Scene::new(out, "wordcount")?;
    begin(&mut scene)?;
    resume(&mut scene)?;
    scene.scene("A person reads the history and checks it")?;
    scene.command(&["replay"])?;
    expect(&scene.command(&["verify"])?, "ok")
}

/// The demo checks what it shows.
fn expect(text: &str, wanted: &str) -> Result<()> {
    if !text.contains(wanted) {
        refuse!(DemoFailed, "the demo went wrong: expected {wanted:?} in {text:?}");
    }
    Ok(())
}

fn begin(scene: &mut Scene) -> Result<()> {
    scene.scene("An agent records the scope and its goals over MCP")?;
    let agent = &mut scene.serve("agent-1")?;
    scene.call(agent, "init_project", json!({"objective": "Build wordcount, a small command"}))?;
    scene.call(agent, "record_scope", json!({"text": "Read a file. Count its words."}))?;
    let goals = json!([
        {"id": "g1", "title": "Read the input"},
        {"id": "g2", "title": "Count words", "depends_on": ["g1"]},
    ]);
    scene.call(agent, "set_goals", json!({"goals": goals}))?;
    scene.call(agent, "next_goal", json!({}))?;
    scene.call(agent, "record_decision", json!({"text": "Stream the input; files can be huge"}))?;
    scene.call(
        agent,
        "complete_goal",
        json!({"goal_id": "g1", "validation": "read a 2 GB file in 4 MB of memory"}),
    )?;
    let dead_ends = ["Splitting on punctuation breaks \"don't\""];
    scene.call(agent, "checkpoint", json!({"next_action": NEXT_ACTION, "dead_ends": dead_ends}))?;
    scene.scene("Its process is killed in the middle of a turn")
}

fn resume(scene: &mut Scene) -> Result<()> {
    scene.scene("A new context opens, and a hook tells it where the work stopped")?;
    expect(&scene.hook("session-start", "agent-2", json!({"source": "startup"}))?, NEXT_ACTION)?;
    let agent = &mut scene.serve("agent-2")?;
    expect(&scene.call(agent, "next_goal", json!({}))?, "current goal: g2")?;
    collide(scene)?;
    scene.call(
        agent,
        "complete_goal",
        json!({"goal_id": "g2", "validation": "agrees with wc -w on 12 samples"}),
    )?;
    scene.call(agent, "coverage", json!({"items": [covered("Count words", "g2", 1)]}))?;

    scene.scene("The scope grows, so the old coverage no longer counts")?;
    scene.call(agent, "add_scope_addendum", json!({"text": "Also count lines."}))?;
    let goal = json!({"id": "g3", "title": "Count lines", "checks": ["scope:lines"]});
    scene.call(agent, "set_goals", json!({"merge": true, "goals": [goal]}))?;
    expect(&scene.call_refused(agent, "complete_project", json!({}))?, "stale")?;
    scene.call(agent, "next_goal", json!({}))?;
    prove(scene, agent)?;
    scene.scene("The project is complete")?;
    scene.call(
        agent,
        "coverage",
        json!({"items": [covered("Count words", "g2", 1), covered("Count lines", "g3", 2)]}),
    )?;
    scene.call(agent, "complete_project", json!({}))?;
    scene.hook("stop", "agent-2", json!({})).map(drop)
}

fn covered(text: &str, goal: &str, document: u64) -> serde_json::Value {
    json!({"requirement": text, "status": "fulfilled", "goals": [goal], "document": document})
}

fn collide(scene: &mut Scene) -> Result<()> {
    scene.scene("It edits a file, and another agent reaches for the same one")?;
    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": "count.rs"}});
    scene.hook("pre-tool-use", "agent-2", edit.clone())?;
    expect(&scene.hook("pre-tool-use", "agent-3", edit)?, "Denied")?;
    scene.scene("The first agent finishes undisturbed")
}

/// git brings a shell on every system.
const TASKS: &str = r#"
[[tasks.declare]]
name = "lines"
purpose = "test"
command = ["git", "-c", "alias.tests=!sh tests.sh", "tests"]
"#;

/// A script that reports in TAP whether each text is in the program's output.
fn tests(texts: &[&str]) -> String {
    let test = |text| {
        format!(
            "grep -q '{text}' output.txt || {{ printf 'not '; status=1; }}\necho 'ok - prints \
             {text}'\n"
        )
    };
    format!(
        "echo 1..{}\n{}exit ${{status:-0}}\n",
        texts.len(),
        String::from_iter(texts.iter().map(test))
    )
}

fn prove(scene: &mut Scene, agent: &mut DemoAgent) -> Result<()> {
    let run = |scene: &mut Scene, agent: &mut DemoAgent| {
        scene.call(agent, "task_run", json!({"task_id": "scope:lines"}))
    };
    let done = json!({"goal_id": "g3", "validation": "the tests pass"});
    scene.scene("The agent says that the goal is done, but its check fails")?;
    scene.write("scope.toml", TASKS)?;
    scene.write("tests.sh", &tests(&["5 words", "3 lines"]))?;
    scene.write("output.txt", "5 words, 2 lines\n")?;
    expect(&run(scene, agent)?, "failed")?;
    scene.call_refused(agent, "complete_goal", done.clone())?;
    scene.scene("It deletes the failing test, so the check passes. That is caught")?;
    scene.write("tests.sh", &tests(&["5 words"]))?;
    expect(&run(scene, agent)?, "succeeded")?;
    expect(&scene.call_refused(agent, "complete_goal", done.clone())?, "prints 3 lines")?;
    scene.scene("It puts the test back and fixes the work, and a receipt backs its word")?;
    scene.write("tests.sh", &tests(&["5 words", "3 lines"]))?;
    scene.write("output.txt", "5 words, 3 lines\n")?;
    run(scene, agent)?;
    expect(&scene.call(agent, "complete_goal", done)?, "verified by")
}
