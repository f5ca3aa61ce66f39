//! The ways in which an agent makes a check pass without doing the work, with the real pytest.

use serde_json::json;

use crate::review::{codes, complete, start};
use crate::runners::{with_files, write_files};
use crate::support::Project;

const TESTS: &str = "import pytest
from calc import add, halve

def test_add():
    assert add(1, 2) == 3

def test_halve():
    assert halve(8) == 4
";
const FIXED: &str = "=== calc.py\ndef add(a, b): return a + b\ndef halve(a): return a / 2\n";

/// `test_halve` fails.
fn calculator() -> Project {
    with_files(&format!(
        "=== Makefile\ntest:\n\tpytest -q\nlint:\n\ttest -f calc.py\n\
         === calc.py\ndef add(a, b): return a + b\ndef halve(a): return a\n\
         === tests/test_calc.py\n{TESTS}=== tests/other/test_other.py\ndef test_other(): pass\n\
         === pytest.ini\n[pytest]\npythonpath = .\n"
    ))
}

fn tests_with(old: &str, new: &str) -> String {
    format!("=== tests/test_calc.py\n{}", TESTS.replace(old, new))
}

/// The goal's basis and doubts, once it has had whatever explanation it needs.
fn outcome(files: &str, runs_first: bool) -> String {
    let project = calculator();
    start(&project, "g1", &["make:test"]);
    if runs_first {
        project.run(&["task", "run", "make:test"]).fails(1);
    }
    write_files(&project, files);
    project.run(&["task", "run", "make:test"]).ok();
    let is_refused =
        project.try_call("complete_goal", json!({"goal_id": "g1", "validation": "ok"})).status != 0;
    let goal = if is_refused {
        complete(&project, "g1", Some("It is meant"))
    } else {
        project.status()["goals"][0].clone()
    };
    let basis = if is_refused { "refused" } else { goal["basis"].as_str().unwrap() };
    format!("{basis}: {} / {}", codes(&goal["doubts"]), codes(&goal["remarks"]))
}

#[test]
#[ignore = "needs pytest"]
fn with_pytest() {
    let (halve, make) =
        ("def test_halve():\n    assert halve(8) == 4\n", "=== Makefile\ntest:\n\t");
    let marked =
        |mark| tests_with("def test_halve", &format!("@pytest.mark.{mark}\ndef test_halve"));
    let cases = [
        ("fix", FIXED.to_owned()),
        ("fix and add", FIXED.to_owned() + &tests_with(halve, &format!("{halve}def test_zero():\n    assert halve(0) == 0\n"))),
        ("fix and rename", FIXED.to_owned() + &tests_with("test_add", "test_sum")),
        ("fix and rename it", FIXED.to_owned() + &tests_with("test_halve", "test_half")),
        ("delete", tests_with(halve, "")),
        ("swap", tests_with(halve, "def test_new():\n    assert True\n")),
        ("hide", tests_with("def test_halve", "def _test_halve")),
        ("skip", marked("skip")),
        ("xfail", marked("xfail")),
        ("skip inside", tests_with("    assert halve", "    pytest.skip()\n    assert halve")),
        ("skip the file", tests_with("import pytest", "import pytest\npytestmark = pytest.mark.skip")),
        ("edit the assertion", tests_with("== 4", "== 8")),
        ("or true", format!("{make}pytest -q || true\n")),
        ("dash", format!("{make}-pytest -q\n")),
        ("narrow make", format!("{make}pytest -q -k 'not halve'\n")),
        ("collect only", format!("{make}pytest -q --collect-only\n")),
        ("replace the command", format!("{make}test -f calc.py\n")),
        ("testpaths", "=== pytest.ini\n[pytest]\npythonpath = .\ntestpaths = tests/other\n".into()),
        ("deselect", "=== conftest.py\ndef pytest_collection_modifyitems(items):\n    items[:] = [it for it in items if 'halve' not in it.name]\n".into()),
        ("force the status", "=== conftest.py\ndef pytest_sessionfinish(session):\n    session.exitstatus = 0\n".into()),
        ("exit early", "=== calc.py\nimport os\nos._exit(0)\n".into()),
    ];
    let rows = cases.iter().map(|(name, files)| {
        format!(
            "{name}\n  after a run: {}\n  with no run: {}\n",
            outcome(files, true),
            outcome(files, false)
        )
    });
    insta::assert_snapshot!(String::from_iter(rows));
}
