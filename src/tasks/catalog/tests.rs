use super::*;

fn catalog(files: &[(&str, &str)]) -> Catalog {
    let root = tempfile::tempdir().unwrap();
    for (file, text) in files {
        let path = root.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    Catalog::discover(&Workspace::imaginary(root.path().to_str().unwrap()))
}

fn planned(catalog: &Catalog, file: &str, goal: PlanGoal) -> String {
    let plan = catalog.plan(Some(&[file.into()]), goal);
    plan.tasks.iter().map(|(task, _)| task.id.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn node_plans_dependents_in_place_of_a_fan_out() {
    let found = catalog(&[
        (
            "package.json",
            r#"{"workspaces":["p/!(x)"],"scripts":{"test":"yarn workspaces run test"}}"#,
        ),
        ("yarn.lock", ""),
        (
            "p/a/package.json",
            r#"{"name":"a","dependencies":{"b":"*"},"scripts":{"test":"jest","build":"tsc"}}"#,
        ),
        (
            "p/b/package.json",
            r#"{"name":"b","devDependencies":{"a":"*"},"scripts":{"build":"tsc","test":"true"}}"#,
        ),
        ("p/c/package.json", "\u{feff}{}"),
        ("p/x/package.json", "broken"),
    ]);
    assert_eq!(found.diagnostics, []);
    assert_eq!(planned(&found, "p/b/i.js", PlanGoal::Verify), "node:test@p/a");
    assert_eq!(planned(&found, "p/c/i.js", PlanGoal::Verify), "node:test");
    assert_eq!(planned(&found, "p/a/i.js", PlanGoal::Build), "node:build@p/b node:build@p/a");
    assert_eq!(found.task("node:test").unwrap().command, ["yarn", "run", "test"]);
    assert!(found.task("node:test@p/b").unwrap().unrunnable.is_some());
}

#[test]
fn hazards_are_found_through_calls_by_whole_words() {
    let scripts = r#"{"scripts":{"test":"npm run w","w":"jest --watch","test-watchman":"ng test --watch false","test:e2e:ui":"x","test-release-workflow":"x","lint":"eslint","prelint":"prettier --write .","typecheck":"npm run typecheck"}}"#;
    assert_eq!(
        planned(&catalog(&[("package.json", scripts)]), "a", PlanGoal::All),
        "node:test-watchman"
    );
}

#[test]
fn make_follows_includes_and_forces_recipes() {
    let rules = "include Makefile\nunit:\n\tpytest\nfmt:\n\tcargo fmt\n";
    let text =
        ".PHONY: test check build\ninclude a.mk\ntest: unit\nlint: fmt\n\tx\nbuild:\n\t@echo hi\n";
    let found = catalog(&[("Makefile", text), ("a.mk", rules)]);
    assert_eq!(planned(&found, "a", PlanGoal::All), "make:test");
    let test = found.task("make:test").unwrap();
    assert_eq!(test.command, ["make", "-B", "test"]);
    let saved = catalog(&[("Makefile", &text.replace('\n', "\r\n\r\n")), ("a.mk", rules)]);
    assert_eq!(saved.task("make:test").unwrap().manifest_digest, test.manifest_digest);
}

#[test]
fn just_runs_recipes_with_optional_parameters() {
    let text = "x := 'a:b'\ntest f='a: b' *rest:\n  t\nlint file:\n  l\nbuild: w\n  b\nw:\n  cargo watch\n";
    assert_eq!(planned(&catalog(&[("justfile", text)]), "a", PlanGoal::All), "just:test");
}

#[test]
fn ecosystems_mix_and_plans_agree_with_inputs() {
    let found = catalog(&[
        ("Cargo.toml", "[workspace]\nmembers=['a']\n[workspace.dependencies]\nb={path='b'}"),
        ("a/Cargo.toml", "[package]\nname='a'\n[dependencies]\nb.workspace=true"),
        ("b/Cargo.toml", "[package]\nname='b'"),
        ("go.work", "use (\n./g\n./h\n)"),
        ("g/go.mod", "module g\nrequire h v1"),
        ("h/go.mod", "module h"),
        ("pyproject.toml", "[tool.uv.workspace]\nmembers=['y']"),
        ("y/pyproject.toml", "[dependency-groups]\ndev=['pytest>=8']"),
    ]);
    assert_eq!(planned(&found, "b/x", PlanGoal::Build), "cargo:build@a cargo:build@b");
    assert_eq!(planned(&found, "h/x", PlanGoal::Build), "go:build@g go:build@h");
    assert_eq!(planned(&found, "uv.lock", PlanGoal::All), "python:pytest@y");
    for file in ["a/x", "b/x", "g/x", "h/x", "y/x", "x", "Cargo.lock", "go.sum"] {
        let plan = planned(&found, file, PlanGoal::All);
        for task in &found.tasks {
            let input = found.inputs(task).contains(&found.part(file).unwrap());
            assert_eq!(input, plan.split(' ').any(|id| task.id == id), "{file} {}", task.id);
        }
    }
}

#[test]
fn settings_declare_require_and_ignore() {
    let text = "[tasks]\nrequire=['scope:a']\nignore=['*.md','*.toml']\n[[tasks.declare]]\nname='a'\ncommand='x'\npurpose='test'\n[[tasks.declare]]\nname='b'\ncommand=['y']\npurpose='lint'";
    let found = catalog(&[("scope.toml", text)]);
    assert_eq!(planned(&found, "a.md", PlanGoal::Verify), "scope:a");
    assert_eq!(planned(&found, "scope.toml", PlanGoal::Verify), "scope:b scope:a");
}

#[test]
fn diagnostics_name_the_file_and_quote_no_command() {
    for (file, text) in [
        ("package.json", "{\0}\0"),
        ("Cargo.toml", "secret secret"),
        ("scope.toml", "[tasks]\ndeclare='secret'"),
        ("scope.toml", "[tasks]\nrequires=[]"),
        ("scope.toml", "[tasks]\nrequire=['none']"),
    ] {
        let found = catalog(&[(file, text)]).diagnostics;
        assert!(found.len() == 1 && found[0].file == file, "{found:?}");
        assert!(!found[0].message.contains("secret"), "{found:?}");
    }
}

#[test]
fn long_chains_are_followed() {
    let chain: String = (0..10_000).map(|at| format!("t{at}: t{}\n", at + 1)).collect();
    let found = catalog(&[("Makefile", &format!("test: t0\n{chain}t10000: test\n\tx\n"))]);
    assert_eq!(planned(&found, "a", PlanGoal::All), "make:test");
}

fn workspace(test: &str) -> Catalog {
    let root = serde_json::json!({"workspaces": ["p/*"], "scripts": {"test": test}});
    catalog(&[
        ("package.json", &root.to_string()),
        ("p/a/package.json", r#"{"scripts":{"test":"jest","rel":"npm publish"}}"#),
        ("p/b/package.json", r#"{"scripts":{"test":"jest"}}"#),
    ])
}

#[test]
fn a_root_script_is_dropped_only_if_it_just_fans_out_to_all() {
    for test in ["npm test --workspaces", "pnpm -r test", "echo go && pnpm -r test"] {
        assert_eq!(planned(&workspace(test), "p/a/x", PlanGoal::Verify), "node:test@p/a", "{test}");
    }
    for test in [
        "npm test --workspaces && npm test --prefix e2e",
        "npm test --workspaces && nx run-many -t e2e",
        "npm test --workspaces -- --coverage",
        "npm test -w p/b",
        "pnpm --filter=b test",
        "yarn workspace b test",
        "lerna run test --scope b",
        "nx test b",
        "cd e2e && pnpm -r test",
    ] {
        let plan = planned(&workspace(test), "p/a/x", PlanGoal::Verify);
        assert_eq!(plan, "node:test node:test@p/a", "{test}");
    }
}

#[test]
fn hazards_are_found_across_tools_and_folders() {
    let chosen = |body: &str| {
        let scripts = serde_json::json!({"check": body, "rel": "npm publish", "unit": "jest"});
        let root = serde_json::json!({"workspaces": ["p/*"], "scripts": scripts});
        let make =
            format!("ship:\n\tgit push --tags\nvia:\n\tjust out\nok:\n\tx\ncheck:\n\t{body}\n");
        let just = format!("out:\n  npm run rel\ntidy:\n  cargo fmt\ncheck:\n  {body}\n");
        let found = catalog(&[
            ("package.json", &root.to_string()),
            ("p/a/package.json", r#"{"scripts":{"up":"npm publish","rel":"tsc"}}"#),
            ("Makefile", &make),
            ("justfile", &just),
        ]);
        ["node:check", "make:check", "just:check"].map(|id| found.task(id).unwrap().automatic)
    };
    for body in [
        "make ship",
        "make -j 2",
        "make via",
        "make deploy",
        "npm run rel",
        "just tidy",
        "just fmt",
        "cd p/a && npm run up",
        "(cd p/a && npm run rel) && npm run rel",
        "npm --prefix p/a run up",
        "npm run up -w p/a",
        "cd elsewhere && npm run release",
        "sh -c \"npm run rel\"",
        "timeout 60 pnpm exec make ship",
        "$(MAKE) -C docs publish",
        "git -C . push",
        "(cd docs && git push)",
        "pnpm -r publish",
    ] {
        assert_eq!(chosen(&format!("x && {body}")), [false; 3], "{body}");
    }
    for body in [
        "make ok",
        "npm run unit",
        "cd p/a && npm run rel",
        "make -C docs ship",
        "make -C deploy html",
        "just fmt-check",
        "echo make ship",
        "git -C push status",
    ] {
        assert_eq!(chosen(&format!("x && {body}")), [true; 3], "{body}");
    }
}

#[test]
fn a_longer_name_stands_in_for_one_that_another_tool_makes_hazardous() {
    let scripts = r#"{"scripts":{"test":"make deploy","test:unit":"jest"}}"#;
    assert_eq!(
        planned(&catalog(&[("package.json", scripts)]), "a", PlanGoal::All),
        "node:test:unit"
    );
}

#[test]
fn an_optional_call_of_a_missing_script_runs_nothing() {
    let runs = |test| workspace(test).task("node:test").unwrap().unrunnable.is_none();
    assert!(!runs("npm run unit --if-present"));
    assert!(!runs("npm run unit --workspaces --if-present"));
    assert!(runs("npm run test --workspaces --if-present"));
    assert!(runs("npm run unit --if-present --prefix e2e"));
    assert!(runs("npm run unit --if-present && jest"));
}

fn only_diagnostic(files: &[(&str, &str)]) -> String {
    let found = catalog(files).diagnostics;
    assert_eq!(found.len(), 1, "{found:?}");
    format!("{}: {}", found[0].file, found[0].message)
}

#[test]
fn letter_case_in_scope_toml_means_nothing() {
    let clean = "[checks]\nenv=['Url']\n[tasks]\nignore=['Docs']\n\
                 [[tasks.declare]]\nname='A'\ncommand='X'\npurpose='test'\nenv=['key']";
    let loud = "[Checks]\nENV=['Url']\n[TASKS]\nIgnore=['Docs']\n\
                [[TASKS.Declare]]\nName='A'\nCommand='X'\nPurpose=' Test'\nEnv=['key']";
    let [clean, loud] = [clean, loud].map(|text| {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("scope.toml"), text).unwrap();
        let found = Catalog::discover(&Workspace::imaginary(root.path().to_str().unwrap()));
        assert_eq!(found.diagnostics, []);
        assert_eq!(planned(&found, "docs/a", PlanGoal::Verify), "scope:A");
        assert_eq!(planned(&found, "Docs/a", PlanGoal::Verify), "");
        assert_eq!(Vec::from_iter(found.variables(&found.tasks[0])), ["Url", "key"]);
        assert_eq!(crate::workspace::config::needed_variables(root.path()), ["Url", "key"]);
        crate::tasks::settings::read(root.path())
    });
    assert_eq!(clean, loud);
    let duplicates = only_diagnostic(&[("scope.toml", "[tasks]\nignore=[]\nIgnore=[]")]);
    assert!(duplicates.contains("`ignore` is written in two ways"), "{duplicates}");
    if cfg!(target_os = "linux") {
        let misnamed = only_diagnostic(&[("Scope.toml", "")]);
        assert_eq!(misnamed, "Scope.toml: it is read only under the name scope.toml");
    }
}

#[test]
fn a_wrong_list_of_variables_is_named_and_not_quoted() {
    for (env, why) in [
        ("['URL=secret']", "only the names of variables"),
        ("'secret'", "in [checks], a value is wrong"),
        ("{URL='secret'}", "in [checks], a value is wrong"),
    ] {
        let found = only_diagnostic(&[("scope.toml", &format!("[checks]\nenv={env}"))]);
        assert!(found.contains(why) && !found.contains("secret"), "{found}");
    }
}

#[test]
fn plain_names_are_unlimited_and_globs_are_counted_before_they_are_compiled() {
    let list = |key: &str, count: usize, end: &str| {
        let patterns: Vec<_> = (0..count).map(|at| format!("d{at}{end}")).collect();
        format!("[tasks]\n{key}={patterns:?}")
    };
    let plain = catalog(&[("scope.toml", &list("ignore", 20_000, "/x/"))]);
    assert_eq!(plain.diagnostics, []);
    let parts = ["d19999/x", "d7/x/y/z", "d7/xy", "a/d7/x"].map(|file| plain.part(file));
    assert_eq!(parts, [None, None, Some("."), Some(".")]);
    for key in ["ignore", "outputs", "exclude"] {
        let found = only_diagnostic(&[("scope.toml", &list(key, 10_001, "/*"))]);
        assert!(found.contains("over the limit of 10,000"), "{found}");
    }
    let workspaces: Vec<_> = (0..1_001).map(|at| format!("p{at}/*")).collect();
    let root = serde_json::json!({"workspaces": workspaces}).to_string();
    assert!(only_diagnostic(&[("package.json", &root)]).contains("over the limit of 1,000"));
}

#[test]
fn globs_of_ids_choose_exclude_and_order() {
    let text = "[tasks]\nexclude=['[','make:l*']\nrequire=['make:{lint,test}']\n\
                [[tasks.declare]]\nname='a'\ncommand='x'\npurpose='test'\ndepends_on=['*:build']";
    let found = catalog(&[("scope.toml", text), ("Makefile", "build lint test:\n\tx\n")]);
    assert_eq!(planned(&found, "a", PlanGoal::Verify), "make:build make:test scope:a");
    assert!(found.task("make:test").unwrap().required);
    let messages: Vec<_> = found.diagnostics.iter().map(|it| &it.message).collect();
    assert_eq!(messages, ["\"[\" is not a valid glob"]);
}

#[test]
fn a_rule_that_links_many_to_many_is_refused() {
    let names: String = (0..1_500).map(|at| format!("t{at} ")).collect();
    let found = only_diagnostic(&[("Makefile", &format!("{names}: {names}\n"))]);
    assert_eq!(found, "Makefile: the project is over the limit of 2,000,000 dependencies");
}

#[test]
fn a_prerequisite_is_made_by_the_first_pattern_rule_that_fits() {
    let text = "test: a.out\nlint: éb.x\né%.x:\n\tcargo publish\n%.out:\n\tx\na%:\n\tnpm publish\n";
    assert_eq!(planned(&catalog(&[("Makefile", text)]), "a", PlanGoal::All), "make:test");
}

#[test]
fn a_build_follows_the_nearest_builds_and_sees_its_whole_chain() {
    let member = |name: &str, next: &str, script: &str| {
        serde_json::json!({"name": name, "dependencies": {next: "*"}, "scripts": {script: "x"}})
            .to_string()
    };
    let found = catalog(&[
        ("package.json", r#"{"workspaces":["*"]}"#),
        ("z/package.json", &member("z", "b", "build")),
        ("b/package.json", &member("b", "m", "test")),
        ("m/package.json", &member("m", "d", "build")),
        ("d/package.json", &member("d", "none", "build")),
    ]);
    let [last, middle] = ["node:build@z", "node:build@m"].map(|id| found.task(id).unwrap());
    assert_eq!(last.depends_on, ["node:build@m"]);
    assert_eq!(found.inputs(middle), [".", "d", "lock:node", "m"]);
    assert_eq!(found.inputs_of_any([middle, last]), [".", "b", "d", "lock:node", "m", "z"]);
}
