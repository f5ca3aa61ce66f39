//! The one way in which a Python project's tests are run.

use serde_json::Value;

use super::environment::Environment;
use crate::tasks::catalog::files::{Files, downwards, entries, inside, strings};
use crate::tasks::catalog::layout;
use crate::tasks::catalog::scripts::words;

/// Past this many test files, pytest is taken without looking for what unittest would miss.
const SAMPLED: usize = 2_000;
/// Where a project without `pyproject.toml` lists what it needs.
const LISTS: &str = "setup.py setup.cfg Pipfile";

pub struct Suite<'a> {
    pub files: &'a Files<'a>,
    pub dir: &'a str,
    pub manifest: &'a Value,
    pub environment: &'a Environment<'a>,
    /// Its test files, from the top of the project.
    pub tests: &'a [&'a str],
    /// Whether `pyproject.toml`, or a file of pytest's beside it, calls for pytest.
    pub is_pytest: bool,
}

pub fn is_test_file(file: &str) -> bool {
    let stem = layout::file_name(file).strip_suffix(".py").unwrap_or("");
    stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests"
}

pub fn is_django(files: &Files, dir: &str) -> bool {
    files.peek(&inside(dir, "manage.py")).contains("DJANGO_SETTINGS_MODULE")
}

impl Suite<'_> {
    /// The name of the tool, and the command. The more that a project says, the sooner it is heard.
    pub fn command(&self) -> Option<(&'static str, Vec<String>)> {
        let Suite { environment, is_pytest, .. } = *self;
        let is_declared = self.declares_pytest();
        let pytest = || ("pytest", environment.tool(&["pytest"], is_pytest));
        let is_managed = environment.is_managed() && is_declared;
        if let Some(command) =
            self.hatch().filter(|_| !is_managed && environment.prefers("hatch", is_pytest))
        {
            return Some(("hatch", command));
        } else if is_pytest && (is_declared || environment.can_run("pytest")) {
            return Some(pytest());
        } else if words::can_be_chosen(&script(&self.manifest["tool"]["pdm"]["scripts"]["test"])) {
            return Some(("pdm", ["pdm", "run", "test"].map(Into::into).into()));
        } else if is_declared && !self.tests.is_empty() {
            return Some(pytest());
        }
        let is_configured = is_pytest
            || self.files.first(self.dir, "pytest.ini .pytest.ini").is_some()
            || self.says("setup.cfg", "[tool:pytest]")
            || self.says("tox.ini", "[pytest]");
        let needs_pytest = is_configured || self.has_pytest_tests();
        if is_django(self.files, self.dir) && !needs_pytest {
            Some(("django", environment.python(&["manage.py", "test", "--noinput"])))
        } else if self.has_tox() {
            Some(("tox", environment.launcher(&["tox", "-e", "py"])))
        } else if let Some(session) = self.nox_session() {
            Some(("nox", environment.launcher(&["nox", "-s", session])))
        } else if let Some(start) = self.unittest_start().filter(|_| !needs_pytest) {
            Some(("unittest", environment.python(&["-m", "unittest", "discover", "-s", start])))
        } else {
            (is_pytest || !self.tests.is_empty()).then(pytest)
        }
    }

    fn says(&self, file: &str, text: &str) -> bool {
        self.files.peek(&inside(self.dir, file)).contains(text)
    }

    fn declares_pytest(&self) -> bool {
        let tool = &self.manifest["tool"];
        let names = self.files.names_in(self.dir).into_iter();
        let is_list = |it: &String| {
            words::is_among(LISTS, it) || (it.contains("requirements") && it.contains('.'))
        };
        let mut lists = Vec::from_iter(names.filter(is_list).map(|it| inside(self.dir, &it)));
        lists.extend(self.files.beneath(&inside(self.dir, "requirements")).map(Into::into));
        let names_it =
            |line: &str| line.contains("pytest") && !line.trim_start().starts_with(['#', '[']);
        super::requirements(self.manifest).iter().any(|name| name.starts_with("pytest"))
            || ["poetry", "pdm"]
                .iter()
                .any(|it| tool[it]["dev-dependencies"].to_string().contains("pytest"))
            || lists.iter().any(|file| self.files.peek(file).lines().any(names_it))
    }

    /// Hatch keeps the tests' dependencies in an environment that only it knows.
    fn hatch(&self) -> Option<Vec<String>> {
        let own: Value =
            toml::from_str(&self.files.peek(&inside(self.dir, "hatch.toml"))).unwrap_or_default();
        let envs = own.get("envs").unwrap_or(&self.manifest["tool"]["hatch"]["envs"]);
        let run = |target: String| Some(vec!["hatch".into(), "run".into(), target]);
        if !envs["hatch-test"].is_null() {
            return Some(vec!["hatch".into(), "test".into()]);
        }
        for (env, name) in
            [("default", "test"), ("test", "test"), ("test", "run"), ("tests", "run")]
        {
            if words::can_be_chosen(&script(&envs[env]["scripts"][name])) {
                return run(if env == "default" { name.into() } else { format!("{env}:{name}") });
            }
        }
        let has_pytest =
            |env: &Value| strings(&env["dependencies"]).any(|it| it.starts_with("pytest"));
        let with_pytest =
            entries(envs).filter(|(name, env)| has_pytest(env) && !name.starts_with('-'));
        match with_pytest.min_by_key(|(name, _)| !name.starts_with("test")) {
            Some((env, _)) => run(format!("{env}:pytest")),
            // This is how a new Hatch project is tested, with no word of it in its settings.
            None => {
                let is_plain = !envs.is_null() && !self.tests.is_empty() && !self.declares_pytest();
                is_plain.then(|| vec!["hatch".into(), "test".into()])
            }
        }
    }

    fn has_tox(&self) -> bool {
        let section = |file| {
            let text = self.files.peek(&inside(self.dir, file));
            let own = text.split("\n[").chain(text.get(1..)).find(|it| it.starts_with("testenv]"));
            own.is_some_and(|it| it.contains("commands"))
        };
        section("tox.ini")
            || section("setup.cfg")
            || self.says("tox.toml", "commands")
            || self.manifest["tool"]["tox"].to_string().contains("commands")
    }

    fn nox_session(&self) -> Option<&'static str> {
        let text = self.files.peek(&inside(self.dir, "noxfile.py"));
        ["tests", "test", "unit", "pytest"]
            .into_iter()
            .find(|it| text.contains(&format!("def {it}(")))
    }

    /// Whether any test is written in a way that unittest would pass over in silence.
    fn has_pytest_tests(&self) -> bool {
        let is_pytests = |line: &str| {
            ["def test", "async def test", "import pytest", "from pytest"]
                .iter()
                .any(|it| line.starts_with(it))
                || (line.starts_with("class Test")
                    && (!line.contains('(') || line.contains("(object)")))
        };
        self.tests.iter().take(SAMPLED).any(|file| self.files.peek(file).lines().any(is_pytests))
    }

    /// The folder from which unittest finds every test. It goes only into packages.
    fn unittest_start(&self) -> Option<&'static str> {
        let finds = |start: &str, file: &str| {
            let prefix =
                if start == "." { downwards(self.dir) } else { inside(self.dir, start) + "/" };
            let mut folders = file.match_indices('/').filter(|(at, _)| *at >= prefix.len());
            file.starts_with(&prefix)
                && layout::file_name(file).starts_with("test")
                && folders.all(|(at, _)| self.files.has(&inside(&file[..at], "__init__.py")))
        };
        let is_known = (1..=SAMPLED).contains(&self.tests.len());
        [".", "tests", "test"]
            .into_iter()
            .find(|it| is_known && self.tests.iter().all(|file| finds(it, file)))
    }
}

/// The commands of a script, which may be a text, a list of them, or a table with one.
fn script(value: &Value) -> String {
    let values = entries(value).map(|(_, it)| it).chain([value]);
    Vec::from_iter(values.flat_map(|it| strings(it).chain(it.as_str()))).join("\n")
}
