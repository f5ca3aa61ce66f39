//! Real repositories' manifests, against what their own tools report. `SCOPE_CORPUS` is a folder of
//! cases, each with a `tree/` and an `expected.json`.

use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use crate::support::{Project, parse};

fn copy(from: &Path, project: &Project, prefix: &str) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().to_str().unwrap());
        if entry.path().is_dir() {
            copy(&entry.path(), project, &format!("{name}/"));
        } else {
            project.write(&name, fs::read(entry.path()).unwrap());
        }
    }
}

/// Sorted, and without the root.
fn folders(list: &Value) -> Vec<&str> {
    let all = list
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each.get("dir").unwrap_or(each).as_str().unwrap());
    let mut folders: Vec<_> = all.filter(|folder| *folder != ".").collect();
    folders.sort();
    folders
}

#[test]
#[ignore = "needs SCOPE_CORPUS"]
fn members_and_affected_members_match() {
    let cases = fs::read_dir(env::var_os("SCOPE_CORPUS").unwrap())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cases: Vec<_> = cases.filter(|case| case.join("expected.json").exists()).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let (project, expected) =
            (Project::new(), parse(&fs::read_to_string(case.join("expected.json")).unwrap()));
        copy(&case.join("tree"), &project, "");
        let listed = project.json(&["task", "list"]);
        assert_eq!(folders(&listed["members"]), folders(&expected["members"]), "{case:?}");
        assert_eq!(listed["diagnostics"], Value::Array(Vec::new()), "{case:?}");
        for sample in expected["affected"].as_array().unwrap() {
            let plan = project
                .json(&[&["task", "plan", "--changed"], &folders(&sample["changed"])[..]].concat());
            assert_eq!(
                folders(&plan["affected_workspaces"]),
                folders(&sample["members"]),
                "{case:?} {}",
                sample["changed"]
            );
        }
    }
}
