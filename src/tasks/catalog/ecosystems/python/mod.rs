//! Python projects, with or without `pyproject.toml`, and uv workspaces.

mod environment;
mod suite;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use self::environment::Environment;
use self::suite::Suite;
use super::Ecosystem;
use crate::tasks::catalog::discovery::Discovery;
use crate::tasks::catalog::files::{
    Files, downwards, entries, inside, neighbours, strings, upwards,
};
use crate::tasks::catalog::{Member, Profile, Purpose, Task, layout};

const FILE: &str = "pyproject.toml";
/// What makes a folder a project. One with only `tests/` is a project unless it is inside another.
const MARKERS: &str = "pyproject.toml setup.py setup.cfg manage.py requirements.txt Pipfile \
                       tox.ini noxfile.py pytest.ini";
/// Each tool with its arguments and the files that configure it.
const LINTERS: [(&[&str], Purpose, &str); 2] = [
    (&["ruff", "check", "--no-fix", "."], Purpose::Lint, "ruff.toml .ruff.toml"),
    (&["mypy", "."], Purpose::Typecheck, "mypy.ini .mypy.ini"),
];

/// The normalised name at the start of a requirement.
fn name(requirement: &str) -> String {
    let words = requirement.trim().split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    words.take(1).collect::<String>().to_lowercase().replace(['_', '.'], "-")
}

fn requirements(manifest: &Value) -> BTreeSet<String> {
    let (project, tool) = (&manifest["project"], &manifest["tool"]);
    let groups =
        entries(&project["optional-dependencies"]).chain(entries(&manifest["dependency-groups"]));
    let lists = [
        &project["dependencies"],
        &tool["uv"]["dev-dependencies"],
        &manifest["build-system"]["requires"],
    ];
    let poetry = entries(&tool["poetry"]["group"]).map(|(_, group)| group).chain([&tool["poetry"]]);
    let poetry =
        poetry.flat_map(|group| entries(&group["dependencies"])).map(|(key, _)| key.as_str());
    groups.map(|(_, list)| list).chain(lists).flat_map(strings).chain(poetry).map(name).collect()
}

pub struct Python;

static PROFILE: Profile = Profile {
    name: "python",
    manifests: "pyproject.toml setup.py manage.py requirements.txt Pipfile tox.ini noxfile.py \
                pytest.ini tests/ test/",
    lockfiles: "uv.lock poetry.lock",
    sources: "py pyi",
    programs: "pytest py.test unittest tox nox hatch:test manage.py:test",
    by_products: "**/__pycache__ **/.pytest_cache **/.mypy_cache **/.ruff_cache **/.venv **/.tox \
                  **/.nox **/*.egg-info",
    answers_for_root: true,
    ..Profile::PLAIN
};

impl Ecosystem for Python {
    fn profile(&self) -> &Profile {
        &PROFILE
    }

    fn read(&self, found: &mut Discovery, top: &str) {
        let file = inside(top, FILE);
        let mut members = vec![(top.to_owned(), found.files.table(&file).unwrap_or_default())];
        let workspace = members[0].1["tool"]["uv"]["workspace"].clone();
        let files = &mut found.files;
        let [listed, excluded] = ["members", "exclude"].map(|key| {
            let patterns = files.patterns(&file, &workspace[key]).into_iter();
            BTreeSet::from_iter(patterns.flat_map(|pattern| files.expand(&file, pattern)))
        });
        for dir in listed.difference(&excluded).filter(|dir| *dir != top) {
            if let Some(manifest) = files.table(&inside(dir, FILE))
                && files.admit(dir, &file)
            {
                members.push((dir.clone(), manifest));
            }
        }
        if !workspace.is_null() {
            found.close(top);
        }
        let name_of = |manifest: &Value| manifest["project"]["name"].as_str().map(name);
        let named: HashMap<_, _> =
            members.iter().filter_map(|(dir, it)| Some((name_of(it)?, dir))).collect();
        members.iter().for_each(|(dir, _)| _ = found.unread.remove(dir));
        let dirs: HashSet<_> = members.iter().map(|(dir, _)| dir.as_str()).collect();
        for (dir, manifest) in &members {
            let tests = own_tests(found, dir, &dirs);
            let files = &found.files;
            let tasks = tasks(files, dir, manifest, &members[0].1, &tests);
            if manifest.is_null() && tasks.is_empty() && !files.has(&inside(dir, "setup.py")) {
                continue;
            }
            let mut member = Member { is_local: manifest.is_null(), ..Member::new(dir, &PROFILE) };
            let by_name = requirements(manifest).into_iter().filter_map(|name| named.get(&name));
            let paths = entries(&manifest["tool"]["uv"]["sources"])
                .filter_map(|(_, it)| it["path"].as_str());
            member.needs.extend(by_name.map(|dir| dir.to_string()));
            member.needs.extend(paths.filter_map(|path| files.locate(dir, path, FILE)));
            let poetry = manifest["tool"]["poetry"]["name"].as_str().map(name);
            member.name = name_of(manifest).or(poetry);
            member.uses.extend(requirements(manifest));
            let text = [FILE, "requirements.txt", "Pipfile"].map(|it| files.peek(&inside(dir, it)));
            member.reads.extend(neighbours(dir, &text.join("\n")));
            found.tasks.extend(tasks);
            found.add(member);
        }
    }
}

/// The test files that belong to the project in `dir`, and not to one nested in it.
fn own_tests<'a>(found: &mut Discovery<'a>, dir: &str, members: &HashSet<&str>) -> Vec<&'a str> {
    let files = &found.files;
    let (is_marked, start) = (files.first(dir, MARKERS).is_some(), downwards(dir).len());
    let mut nested = found.unread_beneath(dir);
    let has_pytest = || {
        files.peek(&inside(dir, FILE)).contains("pytest") || files.has(&inside(dir, "pytest.ini"))
    };
    let stands_alone = |it: &str| match files.first(it, MARKERS).as_deref().map(layout::file_name) {
        Some(FILE) => true,
        // The pytest around a Django site runs its tests, and `manage.py test` would repeat them.
        _ if suite::is_django(files, it) => !has_pytest(),
        // In a package, `setup.py` is a module like any other.
        marker => marker.is_some() && !files.has(&inside(it, "__init__.py")),
    };
    let is_apart =
        |it: &&String| !layout::is_in_tests(&it[start..]) && (!is_marked || stands_alone(it));
    let apart: HashSet<_> = nested.iter().filter(is_apart).cloned().collect();
    let is_own = |path: &str| {
        let mut around = upwards(path).take_while(|it| it.len() >= start);
        !around.any(|it| apart.contains(it) || members.contains(it))
    };
    // With nothing to mark a project, only tests in the usual places show that there is one.
    let is_usual =
        |rest: &str| rest.split_once('/').is_none_or(|it| ["tests", "test"].contains(&it.0));
    let tests = files.beneath(dir).filter(|file| suite::is_test_file(file) && is_own(file));
    let tests = tests.filter(|file| !layout::is_set_aside(layout::parent(&file[start..])));
    let tests = tests.filter(|file| is_marked || is_usual(&file[start..])).collect();
    nested.retain(|it| is_own(it));
    nested.iter().for_each(|it| _ = found.unread.remove(it));
    tests
}

fn tasks(files: &Files, dir: &str, manifest: &Value, top: &Value, tests: &[&str]) -> Vec<Task> {
    let (environment, required) =
        (&Environment::new(files, dir, manifest, top), requirements(manifest));
    let is_configured = |tool: &str, settings| {
        let has_settings =
            !manifest["tool"][tool].is_null() || files.first(dir, settings).is_some();
        !manifest.is_null() && (has_settings || required.contains(tool))
    };
    let file =
        files.first(dir, MARKERS).or(tests.first().map(|it| it.to_string())).unwrap_or_default();
    let task = |words: &[&str], purpose, command| {
        let (name, identity) = (words[0], environment.identity(words));
        let task = Task::new(&PROFILE, name, dir, &file, purpose);
        let task = task.running(&identity, &manifest["tool"][name].to_string());
        let package_name = manifest["project"]["name"].as_str().map(Into::into);
        Task { package_name, command, ..task }
    };
    let mut tasks = Vec::new();
    let is_pytest = is_configured("pytest", "pytest.ini pytest.toml conftest.py");
    if let Some((tool, command)) =
        (Suite { files, dir, manifest, environment, tests, is_pytest }).command()
    {
        // The id of a project that calls for pytest does not depend on what starts it.
        let test = task(&[if is_pytest { "pytest" } else { tool }], Purpose::Test, command);
        tasks.push(Task { is_local: !is_pytest, ..test });
    }
    for (words, purpose, _) in LINTERS.into_iter().filter(|it| is_configured(it.0[0], it.2)) {
        // A path would override the ones that mypy is configured with.
        let has_paths = ["files", "packages", "modules"]
            .iter()
            .any(|it| !manifest["tool"]["mypy"][it].is_null());
        let words = if words[0] == "mypy" && has_paths { &words[..1] } else { words };
        tasks.push(task(words, purpose, environment.tool(words, true)));
    }
    tasks
}
