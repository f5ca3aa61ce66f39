//! Which tasks are found and planned, with no tool installed. `ecosystems.rs` runs them.

use std::fs;

use serde_json::Value;

#[cfg(unix)]
use crate::support::shows;
use crate::support::{Project, has};

/// Writes the files of `tree`, in which each starts with `=== NAME`.
pub fn plant(project: &Project, tree: &str) {
    for file in tree.split("=== ").skip(1) {
        let (name, text) = file.split_once([' ', '\n']).unwrap_or((file, ""));
        project
            .write(name, text.lines().map(str::trim_start).collect::<Vec<_>>().join("\n") + "\n");
    }
}

fn bare(tree: &str) -> Project {
    let project = Project::new().with("PATH", "");
    plant(&project, tree);
    project
}

fn plan(project: &Project, file: &str) -> Value {
    project.json(&["task", "plan", "--changed", file])
}

fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|it| it[key].as_str().unwrap().to_owned()).collect()
}

pub fn planned(project: &Project, file: &str) -> String {
    column(&plan(project, file)["tasks"], "id").join(" ")
}

fn unchecked(project: &Project, file: &str) -> String {
    column(&plan(project, file)["unchecked"], "reason").concat()
}

/// Each case is a tree whose last file is changed, and after `=>` the commands that this calls for.
/// The answer must be the same in a nested folder, and for files as Windows saves them.
#[track_caller]
fn expect_commands(cases: &[&str]) {
    for case in cases {
        let (tree, expected) = case.rsplit_once("=>").unwrap();
        let changed = tree.rsplit("=== ").next().unwrap().split_whitespace().next().unwrap();
        let (top, nested) = (bare(tree), bare(&tree.replace("=== ", "=== apps/x/")));
        let windows = bare(tree);
        for file in windows.files().iter().filter(|it| it.is_file()) {
            let text = fs::read_to_string(file).unwrap().replace('\n', "\r\n");
            fs::write(file, format!("\u{feff}{text}")).unwrap();
        }
        for (project, dir) in [(top, ""), (windows, ""), (nested, "apps/x/")] {
            let file = format!("{dir}{changed}");
            let plan = plan(&project, &file);
            let commands = column(&plan["tasks"], "command").join("; ");
            assert_eq!(commands, expected.trim(), "{dir}{tree}");
            assert_eq!(plan["diagnostics"].to_string(), "[]", "{tree}");
            let is_covered = plan["unchecked"][0].is_null();
            assert_eq!(is_covered, !commands.is_empty(), "{dir}{tree}");
            let text = fs::read_to_string(project.dir.join(&file)).unwrap();
            project.write(&file, text + "# edited");
            let is_bound = self::plan(&project, &file)["plan_digest"] != plan["plan_digest"];
            assert_eq!(is_bound, is_covered, "{dir}{tree}");
        }
    }
}

#[test]
fn each_build_tool_has_its_command() {
    expect_commands(&[
        "=== pom.xml <module>a</module> === a/pom.xml === a/A.java => mvn -B test",
        "=== pom.xml maven-failsafe-plugin === mvnw === A.java => sh ./mvnw -B verify",
        "=== settings.gradle === a/build.gradle === a/A.kt => gradle test",
        "=== pom.xml === build.gradle === gradlew === A.java => sh ./gradlew test",
        "=== build.gradle.kts kotlin(\"multiplatform\") === A.kt => gradle check",
        "=== A.sln \"t\\A.Tests.csproj\" === t/A.Tests.csproj === t/A.cs => dotnet test",
        "=== A.slnx Path=\"B.csproj\" === B.csproj xunit === A.cs => dotnet test ./A.slnx",
        "=== global.json Microsoft.Testing.Platform === A.sln \"B.fsproj\" === B.fsproj TUnit
         === A.fs => dotnet test --solution ./A.sln",
        "=== A.csproj === A.cs =>",
        "=== Gemfile === spec/a_spec.rb === lib/a.rb => bundle exec rspec",
        "=== Rakefile Rake::TestTask.new === test/a_test.rb === a.rb => rake test",
        "=== Gemfile === bin/rails === test/a_test.rb === a.rb => bin/rails test",
        "=== composer.json {\"scripts\": {\"test\": [\"phpunit\"]}} === a.php
         => composer run-script --timeout=0 test",
        "=== composer.json {\"require-dev\": {\"phpunit/phpunit\": \"*\"}} === phpunit.xml.dist
         === a.PHP => vendor/bin/phpunit",
        "=== composer.json {\"require-dev\": {\"pestphp/pest\": \"*\"}}
         === a.php => vendor/bin/pest",
        "=== mix.exs apps_path === apps/a/mix.exs === apps/a/a.ex => mix test",
        "=== Package.swift .testTarget() === Sources/A.swift => swift test",
        "=== pubspec.yaml name: a === test/a_test.dart === lib/a.dart => dart test",
        "=== pubspec.yaml dependencies: {flutter: {sdk: flutter}} === test/a_test.dart === a.dart
         => flutter test",
        "=== deno.jsonc // why\n{\"tasks\": {\"test\": \"deno test -R\"}}
         === a.ts => deno task test",
        "=== deno.json {} === a_test.ts === a.ts => deno test --allow-all",
        "=== build.zig b.step(\"test\") === a.zig => zig build test",
        "=== CMakeLists.txt project(a)\noption(A_SLOW_TESTS \"\" OFF)\noption(A_DEV \"\" OFF)
         cmake_dependent_option(A_TESTS \"\" ON \"A_DEV\" OFF)
         enable_testing() === src/CMakeLists.txt === src/a.c
         => cmake -S . -B build/cmake-scope -DA_TESTS=ON -DA_DEV=ON; \
         cmake --build build/cmake-scope --config Debug; \
         ctest --test-dir build/cmake-scope -C Debug --output-on-failure --no-tests=error",
        "=== Taskfile.yml tasks: {test: ./t, lint: eslint --fix} === a.lua => task --force test",
        "=== mise.toml [tasks.test]\nrun = './t' === a.lua => mise run --force test",
    ]);
}

#[cfg(unix)]
#[test]
fn a_python_project_is_tested_in_one_way() {
    expect_commands(&[
        "=== pyproject.toml [tool.poetry.group.test.dependencies]\npytest = '*'
         === tox.ini [testenv]\ncommands = pytest === a.py => poetry run pytest",
        "=== pyproject.toml [tool.pdm.scripts]\ntest = 'ward' === a.py => pdm run test",
        "=== pyproject.toml [tool.pdm.dev-dependencies]\nt = ['pytest'] === tests/test_a.py
         => pdm run pytest",
        "=== pyproject.toml [tool.hatch.envs.default.scripts]\ntest = 'pytest' === a.py
         => hatch run test",
        "=== pyproject.toml === hatch.toml [envs.hatch-test] === a.py => hatch test",
        "=== uv.lock === pyproject.toml [project.optional-dependencies]\ntest = ['pytest']
         === a.py => uv run --extra test pytest",
        "=== uv.lock === pyproject.toml [dependency-groups]\nqa = ['pytest']\ndev = [] === a.py
         => uv run --group qa pytest",
        "=== uv.lock === pyproject.toml [dependency-groups]\ndev = ['pytest'] === a.py
         => uv run pytest",
        "=== setup.py === tox.ini [testenv]\ncommands = ./t === a.py => tox -e py",
        "=== noxfile.py def tests(session): === a.py => nox -s tests",
        "=== requirements.txt pytest==8 === a_test.py === a.py => python3 -m pytest",
        "=== requirements.txt django === manage.py DJANGO_SETTINGS_MODULE === app/tests.py
         => python3 manage.py test --noinput",
        "=== setup.py === tests/test_a.py class A(TestCase): === a.py
         => python3 -m unittest discover -s tests",
        "=== tests/test_a.py def test_a(): === a.py => python3 -m pytest",
        "=== .venv/bin/python === tests/test_a.py def test_a(): === a.py
         => .venv/bin/python -m pytest",
        "=== .venv/bin/pytest === pyproject.toml [tool.pytest] === a.py => .venv/bin/pytest",
        "=== pyproject.toml [tool.pytest] === a/__init__.py === a/setup.py => pytest",
        "=== pyproject.toml [tool.pytest] === src/manage.py DJANGO_SETTINGS_MODULE
         === src/tests.py => pytest",
        "=== pyproject.toml === s/__init__.py === s/manage.py DJANGO_SETTINGS_MODULE
         === s/tests.py => python3 manage.py test --noinput",
        "=== requirements.txt flask === a.py =>",
    ]);
}

#[cfg(unix)]
#[test]
fn where_pytest_is_installed_makes_no_receipt_stale() {
    let project = bare("=== pyproject.toml [tool.pytest]");
    let before = plan(&project, "a.py");
    project.write(".venv/bin/pytest", "");
    let after = plan(&project, "a.py");
    assert_ne!(before["tasks"][0]["command"], after["tasks"][0]["command"]);
    assert_eq!(before["plan_digest"], after["plan_digest"]);
}

const APP: &str = r#"
    === package.json {"scripts": {"test": "jest"}}
    === backend/pyproject.toml [tool.pytest]
    === src-tauri/Cargo.toml [package]
    name = "app"
    === android/settings.gradle
    === android/app/build.gradle entryFile = file("../../src/index.js")
    // icon = file("../../logo.png")
    native = file("../../cpp")
    version = file("../../package.json")
    === broken/composer.json {
    === tools/c/Makefile test: ; ./run
    === examples/demo/go.mod module demo
    === tests/fixtures/one/package.json {"scripts": {"test": "false"}}
    === vendor/lib/Cargo.toml [package]
"#;

#[test]
fn a_nested_project_is_planned_only_for_changes_that_reach_it() {
    let project = bare(APP);
    for file in ["src/index.js", "package.json", "logo.png", "README.md", "android/README.md"] {
        assert_eq!(planned(&project, file), "node:test", "{file}");
    }
    assert_eq!(planned(&project, "backend/a.py"), "node:test python:pytest@backend");
    for file in ["android/app/A.kt", "cpp/a.cpp"] {
        assert_eq!(planned(&project, file), "node:test gradle:test@android", "{file}");
    }
    has!(planned(&project, "src-tauri/src/main.rs"), "cargo:test@src-tauri");
    let members = column(&project.json(&["task", "list"])["members"], "dir");
    assert_eq!(members, [".", "android", "backend", "broken", "src-tauri", "tools/c"]);
}

#[test]
fn a_nested_manifest_that_cannot_be_read_holds_up_only_its_own_changes() {
    let project = bare(APP);
    let diagnostics = |file| column(&plan(&project, file)["diagnostics"], "file");
    assert_eq!(diagnostics("src/index.js"), [""; 0]);
    assert_eq!(diagnostics("broken/a.php"), ["broken/composer.json"]);
    let gate = project.run(&["task", "gate", "--json", "--changed", "broken/a.php"]);
    has!(gate.fails(1), "discovery_diagnostics");
    has!(project.run(&["task", "list"]).ok(), "broken/composer.json: it is not valid JSON");
}

#[test]
fn a_root_workspace_says_who_its_members_are_except_in_go() {
    let project = bare(
        "=== Cargo.toml [workspace]\nmembers = ['a'] === a/Cargo.toml [package]\nname = 'a'
         === b/Cargo.toml [package]\nname = 'b'
         === go.work use ./g === g/go.mod module g === g/h/go.mod module h === g/h/h.go",
    );
    assert_eq!(
        column(&project.json(&["task", "list"])["members"], "dir"),
        [".", ".", "a", "g", "g/h"]
    );
    assert_eq!(unchecked(&project, "b/src/lib.rs"), "b is a project of its own, and not a member");
    has!(plan(&project, "g/h/h.go"), "env GOWORK=off go test ./...");
}

#[test]
fn nested_projects_depend_on_each_other_by_path_and_by_name() {
    let project = bare(
        r#"=== py/core/pyproject.toml [project]
           name = "My_Core"
           === py/mid/pyproject.toml [project]
           dependencies = ["my-core>=1"]
           === py/app/requirements.txt -e ../mid
           === py/app/tests/test_a.py def test_a():
           === dart/a/pubspec.yaml name: core
           === dart/b/pubspec.yaml dependencies: {core: ^1.0.0}
           === dart/b/test/b_test.dart
           === net/Lib/Lib.csproj
           === net/Lib.Tests/Lib.Tests.csproj <ProjectReference Include="..\Lib\Lib.csproj" />"#,
    );
    for (file, task) in [
        ("py/core/a.py", "python:pytest@py/app"),
        ("dart/a/lib/a.dart", "dart:test@dart/b"),
        ("net/Lib/A.cs", "dotnet:test@net/Lib.Tests"),
    ] {
        assert_eq!([planned(&project, file), unchecked(&project, file)], [task, ""]);
    }
}

#[test]
fn the_roots_tests_cover_a_nested_package_that_it_requires() {
    let project = bare(
        "=== pyproject.toml [project]\ndependencies = ['core', 'pytest']
         === core/pyproject.toml project.name = 'core' === other/pyproject.toml project.name = 'b'",
    );
    assert_eq!(unchecked(&project, "core/a.py"), "");
    assert_eq!(unchecked(&project, "other/a.py"), "no planned test covers other");
}

#[test]
fn a_script_stands_in_for_a_new_tool_only_if_it_runs_that_tools_tests() {
    let with = |recipe| bare(&format!("=== mix.exs === Makefile test: ; {recipe}"));
    assert_eq!(planned(&with("mix test --cover"), "a.ex"), "make:test");
    assert_eq!(planned(&with("mix compile && ./smoke"), "a.ex"), "elixir:test make:test");
    for fixer in ["mix format", "bundle exec rubocop -A", "standardrb --fix-unsafely", "gem push a"]
    {
        assert_eq!(planned(&with(fixer), "a.ex"), "elixir:test", "{fixer}");
    }
}

#[test]
fn a_missing_runner_does_not_hold_up_a_project_that_has_its_own_tests() {
    let project = bare("=== Taskfile.yml tasks: {test: ./all} === api/mix.exs");
    assert_eq!(planned(&project, "api/a.ex"), "elixir:test@api");
    assert_eq!(planned(&project, "a.lua"), "task:test");
}

#[test]
fn scope_toml_has_the_last_word_on_which_test_stands_in() {
    let project = bare("=== pom.xml === Makefile test: ; mvn test");
    let gate = project.run(&["task", "gate", "--json"]).fails(1);
    has!(gate, "make:test"; not "maven:test");
    project.write("scope.toml", "tasks.exclude = ['make:test']");
    assert_eq!(planned(&project, "A.java"), "maven:test");
    project.run(&["task", "add", "smoke", "--", "./smoke"]).ok();
    assert_eq!(planned(&project, "A.java"), "maven:test scope:smoke");
    project.run(&["task", "add", "all", "--", "mvn", "-Pfull", "verify"]).ok();
    assert_eq!(planned(&project, "A.java"), "scope:all scope:smoke");
}

#[test]
fn a_test_covers_its_own_language_and_a_neutral_one_all_beneath_it() {
    let project = bare(APP);
    for file in
        ["src/a.tsx", "backend/a.py", "tools/c/a.c", "README.md", "logo.png", "testdata/a.rb"]
    {
        assert_eq!(unchecked(&project, file), "", "{file}");
    }
    assert_eq!(unchecked(&project, "src/a.php"), "no planned test runs .php files");
    assert_eq!(unchecked(&project, "scripts/a.py"), "no planned test runs .py files");
    assert_eq!(unchecked(&project, "stats.R"), "no planned test runs .R files");
    project.write("scope.toml", "[tasks]\nignore = ['scripts']\nexclude = ['python:*']");
    assert_eq!(unchecked(&project, "scripts/a.py"), "");
    assert_eq!(unchecked(&project, "backend/a.py"), "no planned test runs .py files");
    project.write("Makefile", "test: ; ./all");
    assert_eq!(unchecked(&project, "src/a.php"), "");
}

#[test]
fn a_root_script_that_hands_on_covers_only_the_members_that_have_tests() {
    for test in ["turbo run test", "pnpm -r test", "npm test -w a"] {
        let project = bare(&format!(
            r#"=== package.json {{"workspaces": ["*"], "scripts": {{"test": "{test}"}}}}
               === a/package.json {{"scripts": {{"test": "jest"}}, "dependencies": {{"b": "*"}}}}
               === b/package.json {{"name": "b"}}
               === c/package.json {{"scripts": {{"lint": "eslint"}}}}"#
        ));
        let is_unchecked = |file| !unchecked(&project, file).is_empty();
        assert_eq!(
            ["a/i.js", "b/i.js", "c/i.js"].map(is_unchecked),
            [false, false, true],
            "{test}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_gate_that_passes_names_what_it_did_not_cover() {
    let project = Project::repo();
    project.write("api/check", "");
    project.run(&["task", "add", "t", "--workspace", "api", "--", "test", "-e", "check"]).ok();
    project.commit();
    plant(&project, "=== api/a.php === web/b.php === notes.md");
    shows!(project.run(&["task", "plan"]).ok(), @"
    For 3 changed files since the last commit:
    scope:t@api  api/a.php changed
      $ test -e check
    unchecked   web/b.php: no planned test runs .php files
    ");
    project.run(&["task", "run"]).ok();
    shows!(project.run(&["task", "gate"]).ok(), @"
    passed      scope:t@api
    unchecked   web/b.php: no planned test runs .php files
    doubt: no planned test covers changed source: web/b.php
    Gate: passed, for 3 changed files since the last commit. No test covers 1 file; `scope task add` declares one.
    ");
    for options in [&["--changed", "api/a.php"][..], &["--all"]] {
        let gate = project.json(&[&["task", "gate"], options].concat());
        assert_eq!(column(&gate["unchecked"], "file"), ["web/b.php"]);
    }
}
