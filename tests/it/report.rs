//! The report, as a page and as Markdown.

use std::fs;

use serde_json::json;

use crate::support::{Project, has, shows};

fn page(project: &Project) -> String {
    project.run(&["report"]).ok()
}

fn markdown(project: &Project) -> String {
    project.run(&["report", "--format", "markdown"]).ok()
}

#[test]
fn an_empty_project_has_a_report_and_nothing_is_created() {
    let project = Project::repo();
    let before = project.files();
    has!(page(&project), "No project is recorded", "default-src 'none'"; not "<script", "http:", "https:");
    shows!(markdown(&project), @"
    # Report: No project is recorded here yet

    Once an agent calls `init_project`, its work appears here.
    ");
    shows!(
        project.run(&["report", "--json"]).fails(2),
        @"scope: a report is HTML or Markdown. For JSON, use `scope status --json`"
    );
    assert_eq!(project.files(), before);
}

#[cfg(unix)]
#[test]
fn it_leads_with_what_needs_the_person() {
    let project = Project::repo().planned(3);
    let task = |name, command| {
        format!("[[tasks.declare]]\nname = '{name}'\ncommand = '{command}'\npurpose = 'test'\n")
    };
    project.write("scope.toml", task("old", "test -e scope.toml") + &task("red", "test -e absent"));
    let goals =
        json!([{"id": "g1", "checks": ["scope:red"]}, {"id": "g2", "checks": ["scope:old"]}]);
    project.call("set_goals", json!({"merge": true, "goals": goals}));
    project.call("next_goal", json!({}));
    project.run(&["task", "run", "scope:old"]).ok();
    project.write("edited", "");
    project.run(&["task", "run", "scope:red"]).fails(1);
    project.call("complete_goal", json!({"goal_id": "g1", "validation": "fine", "force": true}));
    project.call("set_goals", json!({"merge": true, "goals": [{"id": "g2", "checks": []}]}));
    project.call("record_blocker", json!({"text": "Needs a key", "goal_id": "g3"}));
    project.call("coverage", json!({"items": [{"requirement": "Export", "status": "missing"}]}));
    project.call("add_scope_addendum", json!({"text": "More"}));
    project.call("record_decision", json!({"text": "Use A"}));
    project.call("record_decision", json!({"text": "Use B", "supersedes": 1}));
    project.by("one").edit("a.txt");
    project.by("two").edit("a.txt");

    let text = markdown(&project);
    let (lead, rest) = text.split_once("## Progress").unwrap();
    let items = project.json(&["inbox"])["items"].as_array().unwrap().len();
    assert_eq!(lead.matches("\n- **").count(), items);
    has!(lead, "**question**", "Needs a key", "**override** g1", "is under way with weakened");
    has!(rest, "**missing** Export", "**failed** scope:red", "edited changed", "**stale**");
    has!(rest, "**superseded** Use A", "**stands** Use B", "two on main was kept off the work of");
    has!(
        page(&project),
        "Needs a key",
        "<svg",
        project.json(&["verify"])["head"].as_str().unwrap()
    );
}

#[test]
fn stored_text_stays_text() {
    let (project, text) =
        (Project::new(), "<i>x</i> ![a](//b) https://c.test @d #1 | `e`\n# f\u{1b}");
    project.call("init_project", json!({"objective": text}));
    project.call("record_scope", json!({"text": text, "title": "<i>"}));
    project.call("set_goals", json!({"goals": [{"id": "<i>\"", "title": text}]}));
    project.by("<i>").call("record_decision", json!({"text": text}));
    project.call("record_blocker", json!({"text": text}));
    project.call(
        "coverage",
        json!({"items": [{"requirement": text, "status": "missing", "note": text}]}),
    );
    has!(page(&project), "&lt;i&gt;x"; not "<i>", "\u{1b}");
    let span = "`` <i>x</i> ![a](//b) https://c.test @d #1 | `e` # f\\u001b ``";
    has!(markdown(&project), format!("no session id: {span}"), format!("**stands** {span}"); not "\n# f");
}

#[test]
fn a_long_chain_stays_small_and_every_goal_is_on_the_page() {
    let project = Project::new().planned(1);
    let goal = |n: usize| {
        let after: Vec<_> = (n > 1).then(|| format!("g{}", n - 1)).into_iter().collect();
        json!({"id": format!("g{n}"), "title": "Step", "depends_on": after})
    };
    project.call("set_goals", json!({"goals": (1..=5_000).rev().map(goal).collect::<Vec<_>>()}));
    let (page, text) = (page(&project), markdown(&project));
    assert_eq!(page.matches(": Step</span><small>after").count(), 4_999);
    assert!(page.len() < 1_000_000 && page.contains("Goals 4,501–5,000"));
    assert!(text.len() < 65_536 && text.contains(" of 5,000.\n"));
}

#[test]
fn it_shows_the_chosen_track() {
    let project = Project::repo().planned(1);
    project.by("other").call("init_project", json!({"objective": "Side work", "track": "side"}));
    has!(project.run(&["report", "--track", "default"]).ok(), "Build the thing"; not "Side work");
    has!(project.run(&["report", "--track", "side"]).ok(), "Side work"; not "Build the thing");
    project.run(&["report", "--track", "absent"]).fails(1);
}

#[test]
fn the_output_is_never_a_log() {
    let project = Project::repo().planned(1);
    let (log, other) = (project.log(), project.at("../other").planned(1).log());
    fs::hard_link(&log, project.dir.join("link")).unwrap();
    for path in [log.to_str().unwrap(), other.to_str().unwrap(), "link", ".git/scope/log.redb.lock"]
    {
        has!(project.run(&["report", "-o", path]).fails(1), "belongs to a log");
    }
    has!(
        project.run(&["report", "-o", "no/such.html"]).fails(1),
        "cannot write the report to no/such.html"
    );
    project.run(&["report", "-o", "report.html"]).ok();
    has!(fs::read_to_string(project.dir.join("report.html")).unwrap(), "Build the thing");
}

#[test]
fn a_damaged_log_is_reported_as_far_as_it_holds() {
    let project = Project::new().planned(1);
    project.call("record_decision", json!({"text": "Original words"}));
    project.call("record_decision", json!({"text": "Later words"}));
    let (log, wanted) = (project.log(), b"Original words");
    let mut bytes = fs::read(&log).unwrap();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(wanted) {
            bytes[at] = b'X';
        }
    }
    fs::write(&log, bytes).unwrap();
    has!(project.run(&["report"]).fails(1), "The log fails verification"; not "Xriginal", "Later words");
}

#[test]
fn a_blocker_on_another_track_needs_the_person_too() {
    let project = Project::repo().planned(1);
    let other = project.worktree("feature");
    other.call("init_project", json!({"objective": "Side work", "track": "side"}));
    other.call("record_blocker", json!({"text": "Waiting for a key"}));
    let report = project.run(&["report", "--format", "markdown"]).ok();
    has!(report, "Waiting for a key", "scope --track=side answer 1");
}
