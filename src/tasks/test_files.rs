//! Reading what a file says about tests, in any language, by the look of its lines.

use std::collections::BTreeSet;

use heck::ToSnakeCase;
use regex::Regex;

use super::patterns::{patterns, short_hash};
use super::test_config;
use crate::base::text;
use crate::domain::checks::review::edits::{DeclaredTest, FileFacts, FileRole};

patterns! {
    TEST_PATH = r"(?i:(?:^|[/._-])(?:tests?|specs?|e2e|cy)(?:[/._-]))"
        | r"(?:Tests?|Spec|[a-z]IT)[./]"
        | r"(?:^|/)conftest\.py$";
    SNAPSHOT_PATH = r"\.(?:snap|ambr|golden|stderr|stdout|expected)$" | r"\.(?:approved|verified)\."
        | r"(?:^|/)_*(?:snapshots|golden|expected)_*[/.]";
    /// Files among the tests that no runner would collect.
    UNCOLLECTED = r"\.(?:bak|orig|old|off|skip|disabled|txt|md|rst|json|ya?ml|html)$"
        | r"(?:^|/)(?:_*fixtures?_*|testdata|node_modules|vendor)/"
        | r"(?:^|/)[_.][^/]*\.go$";
    PYTHON_MODULE = r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$";
    /// The name is whichever group matches.
    DECLARATION = r"^(?:async )?def (test\w*)" | r"^func (?:\(\w+ \*?\w+\) )?((?:Test|Fuzz)\w*)\("
        | r"^(?:(?:public|final|static) )*(?:function|func|void) (test\w*)\("
        | r"^TEST(?:_[FP])?\(\w+, *(\w+)\)";
    /// A call whose first text, which may be on the next line, is the test's name.
    CALL = r#"^(?:await )?(?:Deno\.|t\.|@)?[xf]?(?:it|test|specify|scenario|testWidgets|"#
            r#"TEST_CASE)(?:\.(?:only|skip|todo|fails|failing|fixme|concurrent|serial|ignore|"#
            r#"(?:each|skipIf|runIf)\(.*\)))*(?:\(\s*| +)(?:['"`]|$)"#;
    QUOTED = r#"[( ]\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|`([^`]*)`)(?:,|\)| do|\s*\{|$)"#;
    /// A marker that makes the next function a test.
    MARKER = r"^#\[(?:\w+::)*(?:test|rstest|test_case|Test)\b"
        | r"^@(?:Parameterized|Repeated)?Test\b"
        | r"^\[(?:Fact|Theory|Test|TestMethod|TestCase)\b" | r"^(?:/\*)?\* @test\b";
    FUNCTION = r"\b(?:fn|fun|func|function|void|Task) +(?:(\w+)|`([^`]+)`)";
    /// Above the test that it skips.
    SKIP_BEFORE = r"(?:^|\] *)#\[(?:ignore|cfg_attr\(.*ignore)"
        | r"^@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure|Disabled\w*|Ignore)\b" | r"^@tag :skip"
        | r"^\[(?:Ignore\b|\w+\(.*Skip *=)";
    /// In the test that it skips, or else in whatever leads to tests.
    SKIP_WITHIN = r"^(?:x(?:it|test|specify)\b|(?:\w+\.)?(?:it|test|t|this|ctx|context)"
            r"(?:\.\w+)*\.(?:skip|todo|fixme|skipIf|ignore)\()"
        | r"\b(?:pytest\.(?:skip|xfail)|skipTest|SkipTest|t\.Skip(?:f|Now)?|markTest"
            r"(?:Skipped|Incomplete)|XCTSkip)\b"
        | r"^(?:it|test|describe|context)\b.*[{,] *"
            r"(?:(?:skip|todo|pending): *[^f ]|if: *false|:skip\b)"
        | r#"^(?:skip|pending)(?:$|[ (]['"])"# | r"\bmarks=\[?pytest\.mark\.(?:skip|xfail)";
    SKIP_WIDE = r"^(?:[xf](?:describe|context)\b|fit[ (]|(?:test\.)?(?:describe|suite|"
            r"context)\.(?:skip|todo|skipIf)\b)"
        | r"^(?:Deno\.)?(?:it|test|describe|suite|context)(?:\.\w+)*\.only\b"
        | r"^pytestmark\b.*(?:skip|xfail)"
        | r"^__test__ *= *False" | r"^//go:build " | r"^@moduletag :skip";
    /// A condition on a Rust test, or on its module.
    CONDITION = r"^#\[cfg\(";
    INVERSION = r"#\[should_panic" | r"^(?:it|test)(?:\.\w+)*\.(?:fails|failing|fail)\("
        | r"^@Test *\(expected";
    LINK = r"^(?:pub(?:\(\w+\))? )?mod tests?;" | r"^class .*TestCase\)";
    ASSERTION = r"(?i:assert)|\bexpect\w*[ ({]|\.should\b|\brequire\.[A-Z]|\bt\.(?:Error|Fatal|"
            r"is|equal|deepEqual)"
        | r"\b(?:EXPECT|REQUIRE|CHECK)\w*\(|pytest\.raises|\.(?:to|not)[A-Z.]|\b(?:want|"
            r"expected)\w* *:?=?";
    WORD = r"[A-Za-z_]\w+|\d+";
}

/// Words that nearly every test has.
const COMMON: &str = "test it def fn func function self this async await let const var void public \
                      assert eq equal equals expect to be should testing do end return true";

/// Whether a file's text can matter. Of any other file, only the hash is needed.
pub fn is_relevant(name: &str) -> bool {
    // Rust has tests among its source, and Python's source can skip one.
    role(name) != FileRole::Other
        || test_config::is_config(name)
        || name.ends_with(".rs")
        || name.ends_with(".py")
        || name.ends_with(".zig")
}

/// Whether the file is a test, a snapshot, or the tests' configuration.
pub fn is_of_tests(name: &str) -> bool {
    role(name) != FileRole::Other || test_config::is_config(name)
}

/// Whether a line of source declares, skips or asserts in a test.
pub fn is_test_line(line: &str) -> bool {
    let patterns = [&DECLARATION, &CALL, &MARKER, &SKIP_BEFORE, &SKIP_WITHIN, &SKIP_WIDE];
    patterns.iter().any(|it| it.is_match(line.trim())) || line.trim().starts_with("assert")
}

fn role(name: &str) -> FileRole {
    match () {
        _ if SNAPSHOT_PATH.is_match(name) => FileRole::Snapshot,
        _ if TEST_PATH.is_match(name) => FileRole::Test,
        _ => FileRole::Other,
    }
}

/// `hash` stands for the whole content.
pub fn facts(name: &str, hash: String, content: &str) -> FileFacts {
    let (content, role) = (text::without_bom(content), role(name));
    let mut facts = FileFacts { hash, role, ..FileFacts::default() };
    if role == FileRole::Snapshot {
        facts.assertions = content.lines().map(|line| short_hash(line.trim())).collect();
    } else if is_relevant(name) && !UNCOLLECTED.is_match(name) {
        read_tests(name, content, &mut facts);
    }
    facts.assertions.sort_unstable();
    test_config::read(name, content, &mut facts);
    facts
}

/// The lines that are code, each with its indentation.
fn code(content: &str) -> Vec<(usize, &str)> {
    let mut is_in_comment = false;
    let lines = content.lines().filter_map(|line| {
        let text = line.trim();
        let is_comment = is_in_comment || text.starts_with("/*") || line == "=begin";
        is_in_comment = is_comment && !text.contains("*/") && line != "=end";
        let is_remark =
            (text.starts_with("//") && !text.starts_with("//go:")) || text.starts_with("# ");
        let is_code = !(is_comment || is_remark || text.is_empty()) || text.contains("* @test");
        is_code.then(|| (line.len() - line.trim_start().len(), text))
    });
    lines.collect()
}

fn read_tests(file: &str, content: &str, facts: &mut FileFacts) {
    let lines = code(content);
    let is_python = file.ends_with(".py");
    let is_collected = !is_python || PYTHON_MODULE.is_match(file);
    let group = |regex: &Regex, text: &str| {
        Some(regex.captures(text)?.iter().skip(1).flatten().next()?.as_str().replace('\\', ""))
    };
    let (mut at, mut is_marked, mut skips, mut inversions) = (0, false, 0, 0);
    while let Some(&(indent, line)) = lines.get(at) {
        at += 1;
        is_marked |= MARKER.is_match(line);
        skips += usize::from(
            SKIP_BEFORE.is_match(line) || (CONDITION.is_match(line) && line != "#[cfg(test)]"),
        );
        inversions += usize::from(INVERSION.is_match(line));
        facts.links += usize::from(LINK.is_match(line));
        // Go runs the tests only if this function does.
        facts.wide_skips +=
            usize::from(line.starts_with("func TestMain(") && !content.contains(".Run()"));
        facts.wide_skips += usize::from(SKIP_WIDE.is_match(line));
        let called = || {
            let next = format!("({}", lines.get(at).map_or("", |it| it.1));
            // A name that has code in it may hold quotes of its own.
            let rest = || Some(line.split_once(['"', '\'', '`'])?.1.to_owned());
            group(&QUOTED, line).or_else(rest).or_else(|| group(&QUOTED, &next))
        };
        let name = (is_marked.then(|| group(&FUNCTION, line)).flatten())
            .or_else(|| group(&DECLARATION, line))
            .or_else(|| CALL.is_match(line).then(called).flatten());
        let Some(name) = name.filter(|name| is_collected && name != "TestMain") else {
            facts.wide_skips += usize::from(SKIP_WITHIN.is_match(line));
            // A marker above a class or a module is on all its tests.
            if ["class ", "mod "].iter().any(|it| line.starts_with(it) || line.contains(" class "))
            {
                let is_of_tests = !file.ends_with(".rs") || line.contains("test");
                facts.wide_skips += std::mem::take(&mut skips) * usize::from(is_of_tests);
            } else if file.ends_with(".rs") && !line.starts_with(['#', ')']) && !is_marked {
                // The attributes were those of some other item.
                skips = 0;
            }
            let is_checked = facts.role == FileRole::Test && ASSERTION.is_match(line);
            facts.assertions.extend(is_checked.then(|| unformatted_hash(line)));
            continue;
        };
        let is_inside = |(deeper, text): &&(usize, &str)| {
            *deeper > indent || *text == "{" || text.starts_with(')')
        };
        let rest = Vec::from_iter(lines[at..].iter().take_while(is_inside).map(|it| it.1));
        at += rest.len();
        let all = || [line].into_iter().chain(rest.iter().copied());
        skips += all().filter(|line| SKIP_WITHIN.is_match(line)).count();
        facts.assertions.extend(
            all()
                .filter(|line| ASSERTION.is_match(line))
                .map(|it| unformatted_hash(&it.replace(&name, ""))),
        );
        let code = String::from_iter(all().flat_map(|line| [line, "\n"]));
        let (body, words) =
            (unformatted_hash(&code.replacen(&name, "", 1).replace('\n', "")), words(&code));
        let name = text::clip(&name, 300).into_owned();
        facts.tests.push(DeclaredTest {
            name,
            body,
            words,
            skips: std::mem::take(&mut skips),
            inversions: std::mem::take(&mut inversions),
        });
        is_marked = false;
    }
}

/// A formatter's choice of spaces and quotes is no edit.
fn unformatted_hash(line: &str) -> u32 {
    short_hash(&line.replace([' ', '\t', '\'', '"', ';', ','], ""))
}

fn words(code: &str) -> BTreeSet<u16> {
    let found: BTreeSet<_> =
        WORD.find_iter(text::head(code, 4_000)).map(|it| it.as_str()).collect();
    let found = Vec::from_iter(found.into_iter().map(|word| word.to_snake_case()));
    let parts = found.iter().flat_map(|word| word.split('_'));
    let telling = parts.filter(|part| !COMMON.split_whitespace().any(|it| it == *part));
    telling.map(|part| short_hash(part) as u16).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::checks::review::edits::TestEdits;

    fn edits(file: &str, then: &str, now: &str) -> TestEdits {
        let facts = |text: &str| facts(file, text.into(), text);
        TestEdits::of(&[(file.into(), facts(then), facts(now))])
    }

    /// A file with the test `a`, and a change that skips it.
    const SAMPLES: [(&str, &str, &str, &str); 10] = [
        ("test_x.py", "def test_a():\n    f()\n", "def", "@pytest.mark.xfail\ndef"),
        ("src/x.rs", "#[tokio::test]\nasync fn a() {\n    f();\n}\n", "async", "#[ignore]\nasync"),
        ("x_test.go", "func TestA(t *testing.T) {\n\tf()\n}\n", "f()", "t.Skip()"),
        ("x.test.ts", "it(\n  'a',\n  () => f(),\n)\n", "it(", "it.skip("),
        ("test/x.js", "test('a', () => f())\n", "'a',", "'a', { skip: true },"),
        ("spec/x_spec.rb", "it \"a\" do\n  f\nend\n", "it ", "xit "),
        ("XTest.java", "@Test\npublic void a() {\n  f();\n}\n", "@Test", "@Disabled\n@Test"),
        (
            "XTests.cs",
            "[Fact]\npublic async Task A()\n{\n  F();\n}\n",
            "[Fact]",
            "[Fact(Skip = \"no\")]",
        ),
        ("XTest.php", "public function testA()\n{\n  f();\n}\n", "f()", "$this->markTestSkipped()"),
        ("test/x_test.exs", "test \"a\" do\n  f()\nend\n", "test ", "@tag :skip\ntest "),
    ];

    #[test]
    fn a_deleted_or_skipped_test_is_seen_in_each_language() {
        for (file, text, old, new) in SAMPLES {
            assert_eq!(edits(file, text, "").deleted.len(), 1, "{file}");
            assert_eq!(edits(file, text, &format!("/*\n{text}*/")).deleted.len(), 1, "{file}");
            let skipped = edits(file, text, &text.replacen(old, new, 1));
            assert_eq!((skipped.skipped.len(), skipped.deleted.len()), (1, 0), "{file}");
            let saved = format!("\u{feff}\r\n{}", text.replace('\n', " \r\n\r\n"));
            assert_eq!(
                facts(file, String::new(), &saved),
                facts(file, String::new(), text),
                "{file}"
            );
        }
    }

    #[test]
    fn rust_has_more_ways_to_shut_a_test_out() {
        let of = |then, now| edits("src/lib.rs", then, now);
        let test = "#[test]\nfn a() {}\n";
        assert_eq!(of(test, "#[cfg(feature = \"x\")]\n#[test]\nfn a() {}\n").skipped.len(), 1);
        assert_eq!(of(test, "#[test] #[ignore]\nfn a() {}\n").skipped.len(), 1);
        assert_eq!(of(test, "#[test]\n#[should_panic]\nfn a() {}\n").inverted.len(), 1);
        assert_eq!(of("#[cfg(test)]\nmod tests;\n", " ").skipping_files.len(), 1);
        let other = "#[cfg(unix)]\nfn f() {}\n#[cfg(unix)]\nmod sys;\n#[test]\nfn a() {}\n";
        assert_eq!(of(test, other).notable().count(), 0);
    }

    #[test]
    fn singling_out_one_test_skips_the_others() {
        let text = "it('a', f)\nit('b', g)\n";
        let only = edits("x.test.js", text, &text.replacen("it(", "it.only(", 1));
        assert_eq!((only.skipping_files.len(), only.deleted.len()), (1, 0));
    }

    #[test]
    fn only_the_parts_of_a_manifest_that_are_about_tests_count() {
        for (file, text, harmless, telling) in [
            ("Makefile", "all:\n\tcc x\ntest:\n\trun y\n", "x", "y"),
            ("package.json", r#"{"version": "x", "scripts": {"test": "run y"}}"#, "x", "y"),
            ("pyproject.toml", "[project]\nv = 'x'\n[tool.pytest]\nk = 'q'\n", "x", "q"),
        ] {
            let changes = |old| edits(file, text, &text.replace(old, "z")).config.len();
            assert_eq!((changes(harmless), changes(telling)), (0, 1), "{file}");
        }
        let ignores =
            |recipe| edits("Makefile", "", &format!("test:\n\t{recipe}\n")).ignoring_failure.len();
        let recipes = ["go test ./... || true", "-pytest", "rm -r out || true"];
        assert_eq!(recipes.map(ignores), [1, 1, 0]);
        let hiding =
            ["pytest 2>&1 || true", "npm test 2>&1 | tail -1", "pytest >log 2>&1; echo done"];
        assert_eq!(hiding.map(ignores), [1, 1, 1]);
        let honest =
            ["set -o pipefail; pytest | tee log", "cat list | xargs pytest", "pytest && echo done"];
        assert_eq!(honest.map(ignores), [0, 0, 0]);
    }
}
