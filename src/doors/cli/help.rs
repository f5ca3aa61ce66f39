//! The help that clap cannot make: commands grouped by job, and a tool's arguments.

use clap::CommandFactory;
use serde_json::Value;

use super::args::Cli;
use crate::ops::operation::Tool;

const GROUPS: [(&str, &str); 8] = [
    ("Set up", "install uninstall init doctor off on remote completions demo"),
    ("Plan", "start goal amend decide tracks track"),
    ("Follow", "board status inbox agents claims report"),
    ("Steer", "answer tell stop resume release"),
    ("Check", "task land"),
    ("Share", "push pull settle"),
    ("History", "replay search verify anchor export import redact recover rebuild"),
    ("For agents", "serve hook call"),
];

pub fn command() -> clap::Command {
    let cli = Cli::command();
    let mut listing = String::new();
    for (job, names) in GROUPS {
        listing += &format!("{job}:\n");
        for command in names.split(' ').filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            listing += &format!("  {:12} {about}\n", command.get_name());
        }
        listing += "\n";
    }
    cli.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} \
         {{usage}}\n\n{listing}Options:\n{{options}}{{after-help}}"
    ))
}

pub fn of_tool(tool: &Tool) -> String {
    let (name, about, lines) = (tool.name, tool.about, arguments(&tool.schema(), ""));
    format!("{about}\n\nUsage: scope call {name} [JSON]\n\nThe keys of the JSON object:\n{lines}")
}

fn arguments(schema: &Value, prefix: &str) -> String {
    let line = |(key, it): (&String, &Value)| {
        let kind = |it: &Value| match it["enum"].as_array() {
            Some(words) => Vec::from_iter(words.iter().filter_map(Value::as_str)).join("|"),
            None => it["type"].as_str().unwrap_or_default().to_owned(),
        };
        let kind = it.get("items").map_or(kind(it), |item| format!("list of {}", kind(item)));
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&key.as_str().into()));
        let (need, about) =
            (if is_required { ", required" } else { "" }, it["description"].as_str());
        let about = about.map(|it| format!(". {it}")).unwrap_or_default();
        let name = format!("{prefix}{key}");
        format!(
            "  {name:22} {kind}{need}{about}\n{}",
            arguments(&it["items"], &format!("{name}[]."))
        )
    };
    schema["properties"].as_object().into_iter().flatten().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let cli = Cli::command();
        let mut all = Vec::from_iter(cli.get_subcommands().map(|it| it.get_name()));
        let mut grouped = Vec::from_iter(GROUPS.iter().flat_map(|it| it.1.split(' ')));
        all.sort();
        grouped.sort();
        assert_eq!(grouped, all);
    }
}
