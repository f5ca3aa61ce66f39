//! Keeps the manual true: its generated tables, its transcripts and its links.
//! `UPDATE_SNAPSHOTS=1 cargo test --test it docs::` rewrites the tables and any output that
//! differs.

use std::path::{Path, PathBuf};
use std::{env, fs, iter};

use regex::Regex;
use serde_json::Value;
use similar::TextDiff;

use crate::support::{Project, SCOPE, commands_in, parse, steady};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let files = ignore::WalkBuilder::new(ROOT).require_git(false).build();
    let paths = files.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

fn read(page: &Path) -> String {
    fs::read_to_string(page).unwrap()
}

fn expect_page(page: &Path, wanted: &str) {
    let found = read(page);
    if found == wanted {
        return;
    }
    assert!(
        env::var_os("UPDATE_SNAPSHOTS").is_some(),
        "{} is out of date. UPDATE_SNAPSHOTS=1 makes this change:\n{}",
        page.display(),
        TextDiff::from_lines(found.as_str(), wanted).unified_diff()
    );
    fs::write(page, wanted).unwrap();
}

/// Checks the table between `<!-- generated: NAME -->` and the next `<!-- end -->`.
fn expect_table(page: &str, name: &str, heading: [&str; 3], rows: &[[String; 3]]) {
    let page = Path::new(ROOT).join(page);
    let (text, marker) = (read(&page), format!("<!-- generated: {name} -->\n"));
    let (before, rest) = text.split_once(&marker).expect("the table's marker");
    let (_, after) = rest.split_once("<!-- end -->").expect("the table's end");
    let mut table = format!("| {} |\n|---|---|---|\n", heading.join(" | "));
    for row in rows {
        table += &format!("| {} |\n", row.each_ref().map(|it| it.replace('|', "\\|")).join(" | "));
    }
    expect_page(&page, &format!("{before}{marker}\n{table}\n<!-- end -->{after}"));
}

/// The names and explanations under one heading of a help text.
fn entries<'a>(help: &'a str, heading: &str) -> Vec<(&'a str, &'a str)> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1).map(str::trim);
    let pairs = lines.take_while(|line| !line.is_empty());
    let pairs = pairs.map(|line| line.split_once("  ").unwrap_or((line, "")));
    pairs.map(|(name, meaning)| (name, meaning.trim())).collect()
}

#[test]
fn the_tables_of_commands_match_the_help() {
    let project = Project::new().with("COLUMNS", "1000");
    let help = |words: &str| project.run(&words.split(' ').skip(1).collect::<Vec<_>>()).ok();
    let top = help("scope -h");
    let global = entries(&top, "Options:");
    let (mut commands, mut options, mut waiting) = (vec![], vec![], vec!["scope".to_owned()]);
    while let Some(command) = waiting.pop() {
        let help = help(&format!("{command} -h"));
        let inner = commands_in(&help);
        waiting.extend(inner.iter().rev().map(|name| format!("{command} {name}")));
        if inner.is_empty() {
            let example = help.split_once("Example:\n").unwrap().1.lines().next().unwrap().trim();
            let purpose = help.lines().next().unwrap().to_owned();
            commands.push([format!("`{command}`"), purpose, format!("`{example}`")]);
        }
        for (name, meaning) in [entries(&help, "Arguments:"), entries(&help, "Options:")].concat() {
            if command == "scope" || global.iter().all(|(global, _)| *global != name) {
                options.push([format!("`{command}`"), format!("`{name}`"), meaning.to_owned()]);
            }
        }
    }
    let page = "docs/reference/commands.md";
    expect_table(page, "commands", ["Command", "What it does", "Example"], &commands);
    expect_table(page, "options", ["Command", "Argument", "Meaning"], &options);
}

/// An object's properties, required ones first, without the two that every tool takes.
fn arguments(schema: &Value) -> Vec<(String, &Value)> {
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let properties = schema["properties"].as_object().into_iter().flatten();
    let mut found: Vec<_> = properties
        .filter(|(name, _)| !["session_id", "workspace"].contains(&name.as_str()))
        .map(|(name, it)| (!required.contains(&name.as_str().into()), name, it))
        .collect();
    found.sort_by_key(|(optional, name, _)| (*optional, *name));
    let mark = |optional| if optional { "?" } else { "" };
    found.into_iter().map(|(optional, name, it)| (name.clone() + mark(optional), it)).collect()
}

/// A row for each argument whose schema says more than its name does.
fn explain(tool: &str, prefix: &str, schema: &Value, rows: &mut Vec<[String; 3]>) {
    for (name, schema) in arguments(schema) {
        let name = format!("{prefix}{name}");
        let kind = match (schema["enum"].as_array(), schema["items"]["type"].as_str()) {
            (Some(values), _) => {
                let values: Vec<_> = values.iter().map(|value| format!("`{value}`")).collect();
                format!("One of {}", values.join(", "))
            }
            (_, Some(item)) => format!("List of {item}s"),
            _ => heck::AsTitleCase(schema["type"].as_str().unwrap()).to_string(),
        };
        let meaning =
            schema["description"].as_str().map_or(kind.clone(), |it| format!("{kind}. {it}"));
        if meaning != "String" || !prefix.is_empty() {
            rows.push([tool.to_owned(), format!("`{name}`"), meaning]);
        }
        explain(tool, &format!("{}[].", name.trim_end_matches('?')), &schema["items"], rows);
    }
}

#[test]
fn the_tables_of_tools_match_the_schema() {
    let schema = parse(include_str!("../../schema/tools.json"));
    let (mut tools, mut details) = (vec![], vec![]);
    for tool in schema["tools"].as_array().unwrap() {
        let name = format!("`{}`", tool["name"].as_str().unwrap());
        let given = arguments(&tool["inputSchema"]);
        let given: Vec<_> = given.iter().map(|(name, _)| format!("`{name}`")).collect();
        explain(&name, "", &tool["inputSchema"], &mut details);
        tools.push([name, given.join(", "), tool["description"].as_str().unwrap().to_owned()]);
    }
    let page = "docs/reference/tools.md";
    expect_table(page, "tools", ["Tool", "Arguments", "Description"], &tools);
    expect_table(page, "arguments", ["Tool", "Argument", "Type and meaning"], &details);
}

/// A command of a `console` block, with the page's text up to its output, and that output.
#[derive(Default)]
struct Step {
    text: String,
    command: String,
    shown: String,
}

/// A command goes on while a quotation or a `<<'EOF'` document is open.
fn is_unfinished(command: &str) -> bool {
    if command.contains("<<'EOF'") {
        !command.ends_with("\nEOF\n")
    } else {
        shlex::split(command).is_none()
    }
}

/// Also gives the text after the last output.
fn steps(page: &str) -> (Vec<Step>, String) {
    let (mut steps, mut text, mut in_block) = (Vec::<Step>::new(), String::new(), false);
    let mut lines = page.split_inclusive('\n');
    while let Some(line) = lines.next() {
        if !in_block || line.starts_with("```") {
            in_block = line == "```console\n";
            text += line;
        } else if let Some(first) = line.strip_prefix("$ ") {
            let mut command = first.to_owned();
            while is_unfinished(&command) {
                command += lines.next().expect("the end of the command");
            }
            let text = format!("{}$ {command}", std::mem::take(&mut text));
            steps.push(Step { text, command, ..Step::default() });
        } else {
            steps.last_mut().expect("a command before its output").shown += line;
        }
    }
    (steps, text)
}

/// What each command prints, in one shell that starts in an empty home.
fn run(steps: &[Step]) -> Vec<String> {
    const END: &str = r#"s=$?; [ $s = 0 ] || echo "[exit $s]"; printf '\0'"#;
    let script: String = steps.iter().map(|step| format!("{}{END}\n", step.command)).collect();
    let project = Project::new().at("..");
    let path = env::var_os("PATH").unwrap();
    let path = iter::once(Path::new(SCOPE).with_file_name("")).chain(env::split_paths(&path));
    project.write(".gitconfig", "[user]\nname = You\nemail = you@example.invalid\n");
    let mut shell = project.program("sh");
    shell.env("PATH", env::join_paths(path).unwrap()).env_remove("SCOPE_DB");
    let output = shell.arg("-c").arg(format!("exec 2>&1\n{script}")).output().unwrap();
    let output = String::from_utf8(output.stdout).unwrap();
    let output = output.replace(project.home.to_str().unwrap(), "/home/you");
    assert_eq!(output.matches('\0').count(), steps.len(), "the shell stopped early:\n{output}");
    output.split_terminator('\0').map(str::to_owned).collect()
}

/// Times and hashes may differ. `...` stands for lines if it is alone on one, and else for part of
/// a line. It never stands for a failure.
fn agrees(shown: &str, printed: &str) -> bool {
    let status =
        |text: &str| text.lines().last().filter(|it| it.starts_with("[exit ")).map(str::to_owned);
    let line = |line: &str| match line.trim() {
        "..." => r"(.*\n)*".to_owned(),
        _ => regex::escape(line).replace(r"\.\.\.", ".*") + r"\n",
    };
    let pattern: String = steady(shown).lines().map(line).collect();
    let pattern = Regex::new(&format!("^{pattern}$")).unwrap();
    status(shown) == status(printed) && pattern.is_match(&steady(printed))
}

#[test]
fn the_transcripts_show_what_their_commands_print() {
    let is_guide = |page: &PathBuf| page.starts_with(Path::new(ROOT).join("docs/guides"));
    for page in pages().into_iter().filter(is_guide).chain([Path::new(ROOT).join("README.md")]) {
        let (steps, rest) = steps(&read(&page));
        let mut wanted = String::new();
        for (step, printed) in steps.iter().zip(run(&steps)) {
            wanted += &step.text;
            wanted += if agrees(&step.shown, &printed) { &step.shown } else { &printed };
        }
        expect_page(&page, &(wanted + &rest));
    }
}

/// A page without its fenced blocks.
fn prose(page: &Path) -> String {
    read(page).split("\n```").step_by(2).collect()
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_relative_link_resolves() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let mut broken = vec![];
    for page in pages() {
        for found in link.captures_iter(&prose(&page)) {
            let target = match &found[1] {
                "" => page.clone(),
                path => page.with_file_name(path),
            };
            let has = |anchor: regex::Match| anchors(&target).contains(&anchor.as_str().into());
            if !target.exists() || !found.get(2).is_none_or(has) {
                broken.push(format!("{}: {}", page.display(), &found[0][1..]));
            }
        }
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}
