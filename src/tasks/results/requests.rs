//! Asking each runner to name its tests. Most requests go by the environment, so that they reach a
//! runner behind make or npm. None is made where it would displace a setting of the project's.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::base::limits;
use crate::tasks::catalog::Task;

const PYTEST_FILES: &str = "pytest.ini .pytest.ini pytest.toml pyproject.toml tox.ini setup.cfg";

/// Sets the variables. Reports are to go into `folder`, where the reporter for Node is.
pub fn by_environment(command: &mut Command, task: &Task, root: &Path, folder: &Path) {
    let mentions =
        |files, variable, words: &[&str]| mentions(task, root, files, Some(variable), words);
    let mut append = |variable: &str, inherited: Option<String>, flags: String| {
        let mut value = env::var_os(variable).or(inherited.map(Into::into)).unwrap_or_default();
        value.push(if value.is_empty() { flags } else { format!(" {flags}") });
        command.env(variable, value);
    };
    let file = |name: &str| folder.join(name).to_string_lossy().into_owned();
    let quoted = |name: &str| shlex::try_quote(&file(name)).map(String::from).unwrap_or_default();

    if !mentions(PYTEST_FILES, "PYTEST_ADDOPTS", &["junitxml", "junit-xml"]) {
        append("PYTEST_ADDOPTS", None, format!("--junitxml={}", quoted("pytest.xml")));
    }
    if !mentions(".rspec .rspec-local Rakefile", "SPEC_OPTS", &["--out ", "--out=", " -o "]) {
        let flags = format!("--format progress --format json --out {}", quoted("rspec.json"));
        append("SPEC_OPTS", None, flags);
    }
    append("NODE_OPTIONS", None, format!("--require {}", serde_json::json!(file("reporter.cjs"))));
    append("GOFLAGS", saved_go_flags(), "-v".into());
    if env::var_os("NEXTEST_STATUS_LEVEL").is_none() {
        command.env("NEXTEST_STATUS_LEVEL", "all");
    }
}

/// Whether the task's manifest, one of `files` beside it or at the root, or the variable has any
/// of `words`.
fn mentions(task: &Task, root: &Path, files: &str, variable: Option<&str>, words: &[&str]) -> bool {
    let dirs = [root.join(&task.workspace), root.to_owned()];
    let files = dirs.iter().flat_map(|dir| files.split(' ').map(|file| dir.join(file)));
    let files = files.chain([root.join(&task.manifest)]).filter(|it| it.is_file());
    let read = |path| limits::read_text(fs::File::open(path).ok()?, limits::MANIFEST).ok();
    let mut texts = files.filter_map(read).chain(variable.and_then(|it| env::var(it).ok()));
    texts.any(|text| words.iter().any(|word| text.contains(word)))
}

/// What `go env -w` saved, which the variable would hide.
fn saved_go_flags() -> Option<String> {
    let folder = || match env::consts::OS {
        "windows" => env::var_os("APPDATA").map(Into::into),
        "macos" => Some(env::home_dir()?.join("Library/Application Support")),
        _ => env::var_os("XDG_CONFIG_HOME")
            .map(Into::into)
            .or(Some(env::home_dir()?.join(".config"))),
    };
    let file = env::var_os("GOENV").map(Into::into).or_else(|| Some(folder()?.join("go/env")));
    let saved = fs::read_to_string::<std::path::PathBuf>(file?).ok()?;
    saved.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(Into::into)
}

/// The task's command, with a flag for a runner that no variable reaches.
pub fn by_arguments(task: &Task, root: &Path, folder: &Path) -> Vec<String> {
    let mut command = task.command.clone();
    // Only a script that is one plain command can be added to.
    let is_plain = |c: char| c.is_alphanumeric() || " -_./=:,'\"".contains(c);
    let script = match &command[..] {
        [shell, _, script] if shell == "sh" && script.chars().all(is_plain) => shlex::split(script),
        _ => None,
    };
    let words = script.as_ref().unwrap_or(&command);
    let has = |start: &str| words.iter().any(|word| word.starts_with(start));
    let runs = |first: &str, second: &str| {
        words.windows(2).any(|two| two[0].ends_with(first) && two[1] == second)
    };
    let is_phpunit = words.iter().take(2).any(|word| word.rsplit('/').next() == Some("phpunit"));
    let flag = match () {
        _ if has("-v") || has("--verbos") || words.iter().any(|word| word == "--") => {
            return command;
        }
        _ if runs("-m", "unittest") => "-v".to_owned(),
        _ if runs("manage.py", "test") => "--verbosity=2".to_owned(),
        _ if is_phpunit
            && !mentions(task, root, "phpunit.xml phpunit.xml.dist", None, &["junit"]) =>
        {
            format!("--log-junit={}", folder.join("phpunit.xml").display())
        }
        _ => return command,
    };
    match script {
        Some(_) => command[2] += &format!(" {}", shlex::try_quote(&flag).unwrap_or_default()),
        None => command.push(flag),
    }
    command
}
