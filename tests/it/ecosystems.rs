//! A failing and a passing project of each ecosystem, with its real tools. `.ci/ecosystems`
//! installs those and runs this.
#![cfg(unix)]

use std::env;

use serde_json::json;

use crate::discovery::plant;
use crate::real_tools::{BUILT_SIBLING, fail_fix_pass_edit_stale_undo_pass};
use crate::support::{Project, has};

/// The tools fetch packages as this machine is set up to, but keep nothing in its home.
fn project(tree: &str) -> Project {
    let is_passed_on = |name: &str| {
        "PIP_ UV_ PDM_ DOTNET_ MISE_ NX_ TURBO_ DENO_ SSL_"
            .split(' ')
            .any(|start| name.starts_with(start))
    };
    let variables = env::vars().filter(|(name, _)| is_passed_on(name));
    let project = variables.fold(Project::repo(), |it, (name, value)| it.with(&name, value));
    plant(&project, tree);
    project.with("LANG", "C.UTF-8").with("GRADLE_USER_HOME", project.home.join("gradle"))
}

/// The last file of `tree` is the one that changes, and its test passes when `VALUE` is 2.
#[track_caller]
fn prove_in(project: &Project, task: &str, tree: &str) {
    let last = tree.rsplit("=== ").next().unwrap();
    let (file, template) = last.split_once(' ').unwrap();
    fail_fix_pass_edit_stale_undo_pass(project, file, &format!("{template}\n"));
    has!(project.run(&["task", "gate"]).ok(), format!("passed      {task}\n"); not "unchecked");
}

macro_rules! prove {
    ($($name:ident: $task:literal, $($tree:expr),+;)*) => {$(
        #[test]
        #[ignore = "needs the tools of .ci/ecosystems"]
        fn $name() {
            let tree = [$($tree),+].concat();
            prove_in(&project(&tree), $task, &tree);
        }
    )*};
}

const JUNIT: &str = "
    === src/test/java/SumTest.java public class SumTest {
    @org.junit.Test public void sum() { org.junit.Assert.assertEquals(2, Sum.get()); } }
    === src/main/java/Sum.java class Sum { static int get() { return VALUE; } }";
const PYTEST: &str = "
    === tests/__init__.py
    === tests/test_a.py import a\ndef test_a(): assert a.n == 2
    === a.py n = VALUE";
const UNITTEST: &str = "
    === tests/__init__.py
    === tests/test_a.py import a, unittest
    class A(unittest.TestCase): test_a = lambda self: self.assertEqual(a.n, 2)
    === a.py n = VALUE";
const PYPROJECT: &str = "=== .gitignore *.lock\n.pdm-python
    === pyproject.toml [project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.9'\n";
const SHELL: &str = "=== a.sh test VALUE = 2";

prove! {
    maven: "maven:test", "
        === .mvn/maven.config --settings=settings.xml -Dmaven.repo.local=../jars
        === settings.xml <settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf>
        <url>file:///usr/share/maven-repo</url></mirror></mirrors></settings>
        === pom.xml <project><modelVersion>4.0.0</modelVersion>
        <groupId>a</groupId><artifactId>a</artifactId><version>1</version>
        <properties><maven.compiler.release>11</maven.compiler.release></properties>
        <dependencies><dependency>
        <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
        </dependency></dependencies>
        <build><plugins>
        <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
        <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
        <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
        </plugins></build></project>", JUNIT;
    gradle: "gradle:test", "
        === gradle.properties org.gradle.daemon=false
        === build.gradle plugins { id 'java' }
        dependencies {
        testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
        }", JUNIT;
    // No test framework comes without NuGet, so the project runs itself as its test.
    dotnet: "dotnet:test", r#"
        === nuget.config <configuration><packageSources><clear /></packageSources></configuration>
        === A.slnx <Solution><Project Path="t/A.Tests.csproj" /></Solution>
        === t/A.Tests.csproj <Project><Import Project="Sdk.props" Sdk="Microsoft.NET.Sdk" />
        <PropertyGroup><OutputType>Exe</OutputType><UseAppHost>false</UseAppHost>
        <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
        </PropertyGroup><Import Project="Sdk.targets" Sdk="Microsoft.NET.Sdk" />
        <Target Name="VSTest" DependsOnTargets="Build">
        <Exec Command="dotnet &quot;$(TargetPath)&quot;" /></Target></Project>
        === t/A.cs return VALUE - 2;"#;
    rspec: "ruby:test:rspec", "=== .gitignore *.lock === Gemfile gem 'rspec'
        === spec/a_spec.rb require 'a'\ndescribe('a') { it { expect(N).to eq 2 } }
        === lib/a.rb N = VALUE";
    rake: "ruby:test", "=== Rakefile require 'rake/testtask'\nRake::TestTask.new", MINITEST;
    minitest: "ruby:test", "=== a.gemspec", MINITEST;
    phpunit: "php:test", "=== composer.json {}", PHPUNIT;
    composer: "php:test", r#"=== composer.json {"scripts": {"test": "phpunit tests"}}"#, PHPUNIT;
    elixir: "elixir:test", r#"
        === mix.exs defmodule A.Project do
        use Mix.Project
        def project, do: [app: :a, version: "1.0.0"]
        end
        === test/test_helper.exs ExUnit.start()
        === test/a_test.exs defmodule ATest do
        use ExUnit.Case
        test "a", do: assert(A.n() == 2)
        end
        === lib/a.ex defmodule A, do: def(n, do: VALUE)"#;
    cmake: "cmake:test", "
        === CMakeLists.txt cmake_minimum_required(VERSION 3.20)\nproject(a C)
        option(A_BUILD_TESTS \"\" OFF)\nif(A_BUILD_TESTS)\nenable_testing()
        add_executable(a a.c)\nadd_test(NAME a COMMAND a)\nendif()
        === a.c int main(void) { return VALUE - 2; }";
    deno: "deno:test", "=== deno.json {}
        === a_test.ts Deno.test('a', () => { if (1 + 1 != VALUE) throw 'wrong' })";
    zig: "zig:test", r#"
        === build.zig pub fn build(b: *@import("std").Build) void {
        const a = b.createModule(.{ .root_source_file = b.path("a.zig"), .target = b.graph.host });
        b.step("test", "").dependOn(&b.addRunArtifact(b.addTest(.{ .root_module = a })).step);
        }
        === a.zig test { try @import("std").testing.expect(1 + 1 == VALUE); }"#;
    go_work: "go:test@b", r#"
        === go.work go 1.21
        use ./a
        use ./b
        === a/go.mod module x.test/a
        === b/go.mod module x.test/b
        === b/b_test.go package b
        import ("testing"; "x.test/a")
        func TestA(t *testing.T) { if a.N != 2 { t.Fail() } }
        === a/a.go package a; const N = VALUE"#;
    taskfile: "task:test", "=== Taskfile.yml version: '3'
        tasks: {test: {sources: [Taskfile.yml], cmds: [sh a.sh]}}", SHELL;
    mise: "mise:test",
        "=== mise.toml [tasks.test]\nsources = ['mise.toml']\nrun = 'sh a.sh'", SHELL;
    unconfigured_tests: "python:pytest", PYTEST;
    unittest: "python:unittest", "=== setup.py", UNITTEST;
    django: "python:django", "=== requirements.txt django
        === settings.py SECRET_KEY = 'a'
        === manage.py import os, django.core.management as m
        os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nm.execute_from_command_line()", UNITTEST;
    tox: "python:tox",
        "=== tox.ini [testenv]\nskip_install = true\ncommands = python -m unittest", UNITTEST;
    nox: "python:nox", "=== noxfile.py import nox\n@nox.session
        def tests(session): session.run('python', '-m', 'unittest')", UNITTEST;
    uv_extra: "python:pytest",
        PYPROJECT, "optional-dependencies.test = ['pytest']\n[tool.uv]", PYTEST;
    hatch: "python:hatch", PYPROJECT, "[tool.hatch.envs.default]\nskip-install = true
        scripts.test = 'python -m unittest'", UNITTEST;
    poetry: "python:unittest", PYPROJECT, "[tool.poetry]\npackage-mode = false", UNITTEST;
    pdm: "python:pdm", PYPROJECT, "[tool.pdm.scripts]\ntest = 'python -m unittest'", UNITTEST;
}

const MINITEST: &str = "
    === test/test_a.rb require 'minitest/autorun'\nrequire 'a'
    class A < Minitest::Test\ndef test_a\nassert_equal 2, N\nend\nend
    === lib/a.rb N = VALUE";
const PHPUNIT: &str = r"
    === tests/ATest.php <?php class ATest extends PHPUnit\Framework\TestCase {
    function testA() { $this->assertSame(2, require 'a.php'); } }
    === a.php <?php return VALUE;";

#[test]
#[ignore = "needs the tools of .ci/ecosystems"]
fn just() {
    let project = project(SHELL);
    project.write("justfile", "test:\n  sh a.sh\n");
    prove_in(&project, "just:test", SHELL);
}

#[test]
#[ignore = "needs the tools of .ci/ecosystems"]
fn a_virtual_environment_that_is_not_activated() {
    let tree =
        format!("=== .gitignore .venv {}", UNITTEST.replace("import a,", "import only_here, a,"));
    let project = project(&tree);
    let set_up =
        "python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages && touch only_here.py";
    assert!(project.program("sh").args(["-c", set_up]).status().unwrap().success());
    prove_in(&project, "python:unittest", &tree);
}

/// Each starts with a `dist/` that would pass, whatever the source says.
fn prove_orchestrator(test: &str, task: &str, settings: &str) {
    let tree = format!("{BUILT_SIBLING}{settings}=== p/lib/i.js module.exports = VALUE");
    let project = project(&tree).with("npm_config_update_notifier", "false");
    let root = json!({
        "name": "root",
        "packageManager": "npm@10.0.0",
        "workspaces": ["p/*"],
        "scripts": {"test": test},
    });
    project.write("package.json", root.to_string());
    let link = project.program("npm").args(["install", "--offline", "--silent"]).status();
    assert!(link.unwrap().success());
    let tools = env::var("SCOPE_NODE_TOOLS").unwrap();
    for name in [".bin", "nx", "lerna"] {
        let link = project.dir.join("node_modules").join(name);
        std::os::unix::fs::symlink(format!("{tools}/{name}"), link).unwrap();
    }
    prove_in(&project, task, &tree);
}

const NX: &str = r#"=== nx.json {"defaultProject": "lib",
    "targetDefaults": {"test": {"dependsOn": ["^build"]}}}"#;

#[test]
#[ignore = "needs the tools of .ci/ecosystems"]
fn turbo() {
    let settings = r#"=== turbo.json {"tasks": {"build": {"outputs": ["dist/**"]},
        "test": {"dependsOn": ["^build"]}}}"#;
    prove_orchestrator("turbo run test", "node:test", settings);
}

#[test]
#[ignore = "needs the tools of .ci/ecosystems"]
fn nx() {
    prove_orchestrator("nx build", "node:nx:test", NX);
}

#[test]
#[ignore = "needs the tools of .ci/ecosystems"]
fn lerna() {
    let settings = format!(r#"{NX} === lerna.json {{"version": "1.0.0"}}"#);
    prove_orchestrator("lerna run test", "node:test", &settings);
}
