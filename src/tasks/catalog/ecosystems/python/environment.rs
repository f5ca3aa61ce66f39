//! How to get at a Python project's packages: through its manager, its virtual environment, or
//! PATH.

use serde_json::Value;

use crate::base::graph;
use crate::tasks::catalog::files::{Files, entries, inside, is_installed, strings};

const BIN: &str = if cfg!(windows) { "Scripts" } else { "bin" };
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

pub struct Environment<'a> {
    files: &'a Files<'a>,
    dir: &'a str,
    manifest: &'a Value,
    manager: Option<&'static str>,
    /// The way from `dir` to a virtual environment's programs.
    venv: Option<String>,
}

impl<'a> Environment<'a> {
    /// `top` is the manifest of the workspace.
    pub fn new(files: &'a Files, dir: &'a str, manifest: &'a Value, top: &Value) -> Self {
        // A folder with a manifest of its own is not managed by a project that happens to hold it.
        let is_inner = !std::ptr::eq(manifest, top) || manifest.is_null();
        let has = |file| {
            files.has(&inside(dir, file)) || (is_inner && files.nearest(dir, file).is_some())
        };
        let (tool, pdm) = (&top["tool"], &top["tool"]["pdm"]);
        let managers = [
            ("uv", has("uv.lock") || !tool["uv"].is_null()),
            ("poetry", has("poetry.lock")),
            ("pdm", has("pdm.lock")),
            ("pipenv", has("Pipfile")),
            ("poetry", !tool["poetry"].is_null()),
            ("pdm", !pdm["dev-dependencies"].is_null() || !pdm["scripts"].is_null()),
        ];
        let manager = managers.into_iter().find(|(_, is_it)| *is_it).map(|(name, _)| name);
        let venvs =
            [".venv", "venv"].iter().filter_map(|it| files.nearest(dir, &format!("{it}/{BIN}")));
        Environment { files, dir, manifest, manager, venv: venvs.min_by_key(String::len) }
    }

    pub fn is_managed(&self) -> bool {
        self.manager.is_some()
    }

    fn is_on_path(&self, program: &str) -> bool {
        is_installed(program, &self.files.root.join(self.dir))
    }

    fn in_venv(&self, program: &str) -> Option<String> {
        let way = format!("{}/{program}", self.venv.as_ref()?);
        self.files
            .has(&inside(self.dir, &format!("{way}{}", std::env::consts::EXE_SUFFIX)))
            .then_some(way)
    }

    pub fn can_run(&self, tool: &str) -> bool {
        self.is_managed() || self.in_venv(tool).is_some() || self.is_on_path(tool)
    }

    /// Whether to go through `manager`: always, unless it is missing and the tests can do without.
    pub fn prefers(&self, manager: &str, is_configured: bool) -> bool {
        let can_do_without =
            || self.in_venv("pytest").is_some() || (is_configured && self.is_on_path("pytest"));
        self.is_on_path(manager) || !can_do_without()
    }

    /// Whether the project's manager is the only way to the versions that it has locked.
    fn is_pinned(&self) -> bool {
        let has_lock = || self.files.nearest(self.dir, "poetry.lock").is_some();
        self.manager.is_some_and(|it| it == "uv" || (it == "poetry" && has_lock()))
    }

    /// What a receipt for `words` is bound to. Where a tool is installed is left out, so that a
    /// server, a shell and another worktree agree.
    pub fn identity<'w>(&self, words: &[&'w str]) -> Vec<&'w str> {
        let manager = self.manager.filter(|_| self.is_pinned());
        manager.into_iter().flat_map(|it| [it, "run"]).chain(words.iter().copied()).collect()
    }

    /// The manager's way to run `words`, unless the manager is missing and there is another way.
    fn managed(&self, words: &[&str], is_configured: bool) -> Option<Vec<String>> {
        let manager = self.manager?;
        let has_other_way = || {
            self.in_venv(words[0]).is_some()
                || (is_configured && !self.is_pinned() && self.is_on_path(words[0]))
        };
        let options = if manager == "uv" { self.uv_options(words[0]) } else { Vec::new() };
        let command = [manager, "run"].into_iter().chain(options).chain(words.iter().copied());
        (self.is_on_path(manager) || !has_other_way()).then(|| command.map(Into::into).collect())
    }

    /// Runs a tool that needs the project's packages. `is_configured` if `pyproject.toml` calls for
    /// it.
    pub fn tool(&self, words: &[&str], is_configured: bool) -> Vec<String> {
        let (tool, arguments) = (words[0], words[1..].iter().map(|it| it.to_string()));
        let direct = match (self.in_venv(tool), self.in_venv("python")) {
            (Some(tool), python) if is_configured || python.is_none() => vec![tool],
            (_, python) if is_configured && (python.is_none() || self.is_on_path(tool)) => {
                vec![tool.into()]
            }
            // This also puts the project on the path, for tests that import it uninstalled.
            (_, python) => vec![python.unwrap_or(PYTHON.into()), "-m".into(), tool.into()],
        };
        self.managed(words, is_configured)
            .unwrap_or_else(|| direct.into_iter().chain(arguments).collect())
    }

    pub fn python(&self, arguments: &[&str]) -> Vec<String> {
        let direct = || {
            let python = self.in_venv("python").unwrap_or(PYTHON.into());
            [python].into_iter().chain(arguments.iter().map(|it| it.to_string())).collect()
        };
        self.managed(&[&["python"], arguments].concat(), false).unwrap_or_else(direct)
    }

    /// Runs a tool that makes its own environments, and so need not be in the project's.
    pub fn launcher(&self, words: &[&str]) -> Vec<String> {
        let is_required =
            super::requirements(self.manifest).iter().any(|it| it.starts_with(words[0]));
        let direct = || {
            let program = self.in_venv(words[0]).unwrap_or(words[0].into());
            [program].into_iter().chain(words[1..].iter().map(|it| it.to_string())).collect()
        };
        self.managed(words, false).filter(|_| is_required).unwrap_or_else(direct)
    }

    /// What makes `uv run` install `tool`, if that is only in an extra or a group that it leaves
    /// out.
    fn uv_options(&self, tool: &str) -> Vec<&str> {
        let (project, uv) = (&self.manifest["project"], &self.manifest["tool"]["uv"]);
        let groups = &self.manifest["dependency-groups"];
        let has_tool = |list: &Value| {
            strings(list)
                .map(super::name)
                .any(|it| it == tool || it.starts_with(&format!("{tool}-")))
        };
        let mut defaults: Vec<_> = strings(&uv["default-groups"]).collect();
        defaults.extend(uv["default-groups"].is_null().then_some("dev"));
        let included = |group: &str| {
            groups[group]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|it| it["include-group"].as_str())
        };
        let is_installed = has_tool(&project["dependencies"])
            || has_tool(&uv["dev-dependencies"])
            || (uv["default-groups"] == "all" && entries(groups).any(|(_, list)| has_tool(list)))
            || graph::reach(defaults, included).any(|(group, _)| has_tool(&groups[group]));
        let lists = [("--group", groups), ("--extra", &project["optional-dependencies"])];
        let lists = lists
            .into_iter()
            .flat_map(|(option, table)| entries(table).map(move |it| (option, it)));
        let with_tool = lists.filter(|(_, (_, list))| !is_installed && has_tool(list));
        let best = with_tool.min_by_key(|(_, (name, _))| !name.starts_with("test"));
        best.map_or(Vec::new(), |(option, (name, _))| vec![option, name])
    }
}
