//! Reading each test's result from the real runners, which `.ci/runners` installs.
//!
//! Every project has three tests: `adds` passes, `breaks` fails with the message "wanted three",
//! and `waits` is skipped.

use std::env;

use serde_json::{Value, json};

use crate::support::{Project, has, parse};

/// Files as "=== NAME" and then their lines, which keep their indentation.
pub fn with_files(files: &str) -> Project {
    let passed_on = ["RUSTUP_HOME", "CARGO_HOME", "PYENV_ROOT"].into_iter();
    let passed_on = passed_on.filter_map(|name| Some((name, env::var_os(name)?)));
    let project = Project::repo().with("RUSTUP_HOME", env::home_dir().unwrap().join(".rustup"));
    let project = passed_on.fold(project, |project, (name, value)| project.with(name, value));
    let project = project.with("npm_config_update_notifier", "false");
    project.write(".gitignore", "node_modules\ntarget\nCargo.lock\n.phpunit*\n");
    write_files(&project, files);
    #[cfg(unix)]
    if let Some(modules) = env::var_os("SCOPE_NODE_RUNNERS") {
        std::os::unix::fs::symlink(modules, project.dir.join("node_modules")).unwrap();
    }
    project.commit();
    project
}

pub fn write_files(project: &Project, files: &str) {
    for file in files.split("=== ").skip(1) {
        let (name, text) = file.split_once('\n').unwrap();
        project.write(name, text);
    }
}

fn declared(command: &str, files: &str) -> Project {
    let task = format!("[[tasks.declare]]\nname = 'test'\npurpose = 'test'\ncommand = {command:?}");
    with_files(&format!("=== scope.toml\n{task}\n{files}"))
}

#[track_caller]
fn reads(project: &Project, task: &str, failed: &str) -> Value {
    let receipt = parse(&project.run(&["task", "run", task, "--json"]).stdout);
    let tests = json!({"passed": 1, "failed": 1, "skipped": 1, "failed_names": [failed]});
    assert_eq!(receipt["tests"], tests, "{receipt:#}");
    assert_eq!(project.git(&["status", "--porcelain", "--", ".", ":!*cache*"]), "");
    receipt
}

#[track_caller]
fn explains(project: &Project, task: &str, failed: &str) {
    has!(reads(project, task, failed)["failures"][0]["message"].to_string(), "wanted three");
}

const PYTHON: &str = "=== test_sum.py
import unittest
class Sum(unittest.TestCase):
    def test_adds(self):
        '''It has a docstring.'''
        print('and some output')
    def test_breaks(self): self.fail('wanted three')
    @unittest.skip('later')
    def test_waits(self): pass
";

#[test]
#[ignore = "needs pytest"]
fn pytest_through_make_twice_and_beside_a_report_of_its_own() {
    let make = "=== Makefile\ntest:\n\tpytest -q -k 'not breaks'\n\tpytest -q -k breaks\n";
    explains(&with_files(&format!("{PYTHON}{make}")), "make:test", "test_sum.Sum > test_breaks");

    let own = declared(
        "pytest",
        &format!("{PYTHON}=== pytest.ini\n[pytest]\naddopts = --junitxml=../own.xml\n"),
    );
    let receipt = parse(&own.run(&["task", "run", "scope:test", "--json"]).stdout);
    assert_eq!(
        receipt["tests"],
        json!({"passed": 1, "failed": 1, "skipped": 1, "failed_names": []})
    );
    assert!(own.home.join("own.xml").exists());
}

#[test]
#[ignore = "needs pytest"]
fn a_runner_that_a_test_starts_is_no_part_of_the_results() {
    let files = "=== test_outer.py\nimport subprocess\ndef test_outer(tmp_path):\n    \
        (tmp_path / 'test_in.py').write_text('def test_in(): assert 0')\n    \
        assert subprocess.run(['pytest'], cwd=tmp_path).returncode == 1\n";
    let tests = declared("pytest", files).json(&["task", "run", "scope:test"])["tests"].clone();
    assert_eq!([&tests["passed"], &tests["failed"]], [1, 0]);
}

#[test]
#[ignore = "needs Python"]
fn unittest() {
    let failed = "test_sum.Sum > test_breaks";
    explains(&declared("python3 -m unittest", PYTHON), "scope:test", failed);
    let make = format!("{PYTHON}=== Makefile\ntest:\n\tpython3 -m unittest\n");
    explains(&with_files(&make), "make:test", failed);
}

const RUST: &str = "=== Cargo.toml
[package]
name = 'sum'
edition = '2021'
=== src/lib.rs
#[test] fn adds() {}
#[test] fn breaks() { panic!(\"wanted three\") }
#[test] #[ignore = \"later\"] fn waits() {}
";

#[test]
#[ignore = "needs cargo"]
fn cargo() {
    explains(&with_files(RUST), "cargo:test", "sum src/lib.rs > breaks");
    explains(&declared("cargo test -q", RUST), "scope:test", "breaks");
}

#[test]
#[ignore = "needs nextest"]
fn more_nextest() {
    reads(&declared("cargo nextest run --no-fail-fast", RUST), "scope:test", "sum > breaks");
}

fn node(script: &str, import: &str) -> Project {
    let tests = "describe('sum', () => {
        it('adds', () => {});
        it('breaks', () => { throw new Error('wanted three') });
        it.skip('waits', () => {});
    });";
    let package = json!({"scripts": {"test": script}});
    with_files(&format!("=== package.json\n{package}\n=== test/sum.test.js\n{import}\n{tests}\n"))
}

#[test]
#[ignore = "needs jest, vitest and mocha"]
fn node_runners_inside_a_compound_script() {
    for runner in ["jest", "vitest run --globals", "mocha"] {
        let project = node(&format!("{runner} && echo done"), "");
        explains(&project, "node:test", "test/sum.test.js > sum > breaks");
    }
    let project = node("node --test", "const { describe, it } = require('node:test');");
    explains(&project, "node:test", "sum > breaks");
}

#[test]
#[ignore = "needs Go"]
fn more_go() {
    let files = "=== go.mod\nmodule sum\ngo 1.20\n=== sum_test.go
package sum
import \"testing\"
func TestAdds(t *testing.T) {}
func TestBreaks(t *testing.T) { t.Error(\"wanted three\") }
func TestWaits(t *testing.T) { t.Skip() }
";
    explains(&with_files(files), "go:test", "sum > TestBreaks");
    explains(&declared("go test -json ./...", files), "scope:test", "sum > TestBreaks");
}

#[test]
#[ignore = "needs rspec"]
fn more_rspec() {
    let files = "=== spec/sum_spec.rb
RSpec.describe 'sum' do
  it('adds') { }
  it('breaks') { raise 'wanted three' }
  xit('waits') { }
end
";
    explains(&declared("rspec", files), "scope:test", "spec/sum_spec.rb > sum > breaks");
}

#[test]
#[ignore = "needs phpunit"]
fn more_phpunit() {
    let files = "=== tests/SumTest.php
<?php class SumTest extends PHPUnit\\Framework\\TestCase {
  function testAdds() { $this->assertTrue(true); }
  function testBreaks() { $this->fail('wanted three'); }
  function testWaits() { $this->markTestSkipped(); }
}
";
    explains(&declared("phpunit tests", files), "scope:test", "SumTest > testBreaks");
    let behind_make = with_files(&format!("{files}=== Makefile\ntest:\n\tphpunit tests\n"));
    let receipt = parse(&behind_make.run(&["task", "run", "make:test", "--json"]).stdout);
    assert_eq!(
        receipt["tests"],
        json!({"passed": 1, "failed": 1, "skipped": 1, "failed_names": []})
    );
}
