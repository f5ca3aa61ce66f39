//! The parts of a project's files that say which tests run, and how.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::patterns::{patterns, short_hash};
use crate::domain::checks::review::edits::FileFacts;
use crate::workspace::config;

patterns! {
    /// Files that are about nothing else.
    WHOLE = r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|"
            r"sitecustomize\.py)$"
        | r"(?:^|/)(?:(?:jest|vitest|karma|playwright|cypress|ava)\.(?:[\w.-]*\.)?(?:conf|"
            r"setup|workspace)[\w.]*|\.mocharc[\w.]*)$"
        | r"(?:^|/)(?:\.rspec|(?:spec|test|rails)_helper\.\w+|phpunit[\w.]*\.xml[\w.]*|"
            r"nextest\.toml|setupTests\.\w+)$"
        | r"(?:^|/)(?:run[_-]?)?tests?\.(?:sh|bash|ps1|bat|cmd)$" | r"^scope\.toml$";
    /// Files of sections, of which the headings tell.
    SECTIONS = r"(?:^|/)(?:pyproject\.toml|setup\.cfg|hatch\.toml|\.?mise\.toml|Cargo\.toml|"
            r"\.cargo/config(?:\.toml)?)$";
    /// Files of rules, in which an indented line belongs to the one above.
    RULES = r"(?i:(?:^|/)(?:(?:gnu)?makefile|\.?justfile|rakefile|taskfile\.ya?ml|[\w-]+\.mk|"
            r"build\.gradle(?:\.kts)?|vite\.config\.\w+))$";
    LINES = r"(?:^|/)(?:pom\.xml|CMakeLists\.txt)$";
    SCRIPTS = r"(?:^|/)(?:package|composer|deno|turbo|nx|project)\.json$";
    ABOUT_TESTS = r"(?i:(?:^|[^a]|[^l]a)test|\bspecs?\b|rspec|\bcheck\b|jest|mocha|\bava\b|"
            r"\btox\b|\bnox\b|phpunit)";
    /// Keys that switch tests off, wherever they are.
    SWITCH = r"^(?:test|doctest|autotests|harness|runner|default-members) *="
        | r"(?i:skipTests|test\.skip|testFailureIgnore|<(?:ex|in)clude>.*Test|add_test|"
            r"enable_testing|tests_properties)";
    SELECTS = r"(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|(?:cargo|go|"
            r"node) -*test) .*\S"
        | r"(?i:testpaths|norecursedirs|python_(?:files|classes|functions)|collect_ignore|deselect)"
        | r"pytest_(?:collection_modifyitems|ignore_collect)|addopts.*(?:-k|-m|--ignore)"
        | r"test(?:Match|Regex|PathIgnorePatterns|NamePattern)|\b(?:ex|in)clude\b|\bgrep\b|^"
            r"(?:auto)?tests? *=";
    IGNORES_FAILURE = r"(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|"
            r"[ -]test\b)(?:[^&;|\n]|>&|&>)*(?:\|\| *(?:true|:|exit 0|echo)|; *(?:true|exit 0|echo))"
        | r"(?m:^\t[@+]*-.*(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest| test\b))"
        | r"ignoreFailures *= *true|<testFailureIgnore>true|ignore_outcome *= *[Tt]rue";
    /// A pipe ends as its last command does, unless `pipefail` is set.
    PIPED = r"(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|[ -]test\b)"
            r"(?:[^&;|\n]|>&)*\|&? *(?:tail|head|tee|cat|e?grep|sed|awk|cut|sort|wc)\b";
}

pub fn is_config(name: &str) -> bool {
    [&WHOLE, &SECTIONS, &RULES, &LINES, &SCRIPTS].iter().any(|files| files.is_match(name))
}

pub fn read(name: &str, content: &str, facts: &mut FileFacts) {
    let lines = content.lines().map(str::trim_end);
    let lines = lines.filter(|it| !it.is_empty() && !it.trim_start().starts_with('#'));
    let relevant: Vec<String> = if WHOLE.is_match(name) {
        lines.map(Into::into).collect()
    } else if SECTIONS.is_match(name) {
        let mut is_in = false;
        let is_relevant = |line: &&str| {
            if line.starts_with('[') {
                is_in = ABOUT_TESTS.is_match(line) && !line.contains("dependencies");
            }
            is_in || SWITCH.is_match(line)
        };
        lines.filter(is_relevant).map(Into::into).collect()
    } else if RULES.is_match(name) {
        let lines: Vec<_> = lines.filter(|line| !line.starts_with(".PHONY")).collect();
        let rules = lines.chunk_by(|_, next| next.starts_with([' ', '\t', '}']));
        let rules =
            rules.filter(|rule| !rule[0].starts_with("dependencies")).map(|it| it.join("\n"));
        rules.filter(|rule| ABOUT_TESTS.is_match(rule)).collect()
    } else if LINES.is_match(name) {
        lines.filter(|line| SWITCH.is_match(line)).map(Into::into).collect()
    } else if SCRIPTS.is_match(name) {
        scripts(content)
    } else {
        return;
    };
    let relevant = relevant.join("\n");
    let selecting = String::from_iter(relevant.lines().filter(|line| SELECTS.is_match(line)));
    facts.selection = (!selecting.is_empty()).then(|| short_hash(&selecting));
    facts.config = (!relevant.is_empty()).then(|| short_hash(&relevant));
    facts.ignored_failures = IGNORES_FAILURE.find_iter(&relevant).count();
    if !content.contains("pipefail") {
        facts.ignored_failures += PIPED.find_iter(&relevant).count();
    }
    if name == config::FILE {
        facts.prerequisites = prerequisites(content).unwrap_or_default();
    }
}

/// The scripts that are about tests, and the runners' own settings.
fn scripts(content: &str) -> Vec<String> {
    let Ok(Value::Object(top)) = serde_json::from_str(content) else { return Vec::new() };
    let settings = ["jest", "mocha", "ava", "tap"].into_iter().filter_map(|key| top.get(key));
    let tables = ["scripts", "tasks", "pipeline", "targets", "targetDefaults"];
    let scripts = tables.into_iter().filter_map(|key| top.get(key)?.as_object()).flatten();
    let scripts = scripts.map(|(name, script)| format!("{name}: {script}"));
    settings.map(Value::to_string).chain(scripts.filter(|it| ABOUT_TESTS.is_match(it))).collect()
}

fn prerequisites(content: &str) -> Option<BTreeMap<String, BTreeSet<String>>> {
    let mut file: toml::Table = toml::from_str(content).ok()?;
    config::lower_keys(&mut file).ok()?;
    let of = |task: &toml::Value| {
        let listed = task.get("depends_on").and_then(|it| it.as_array()).into_iter().flatten();
        let listed = listed.filter_map(|it| Some(it.as_str()?.to_owned()));
        Some((task.get("name")?.as_str()?.to_owned(), listed.collect()))
    };
    Some(file.get("tasks")?.get("declare")?.as_array()?.iter().filter_map(of).collect())
}
